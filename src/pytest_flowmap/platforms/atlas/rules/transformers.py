"""The rules of `transformers`, parsed as the server parses them."""

from typing import Any, NamedTuple

from pytest_flowmap.files.node import kind_of
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.secret_data import secrets_in
from pytest_flowmap.model.text import nearest
from pytest_flowmap.platforms.atlas.findings import report_ignored
from pytest_flowmap.platforms.atlas.java import as_text, trim
from pytest_flowmap.platforms.atlas.rules.request import Document
from pytest_flowmap.platforms.atlas.rules.standing import Standing

VALUE_TESTS = ("EQUALS", "EQUALS_IGNORE_CASE", "STARTS_WITH", "STARTS_WITH_IGNORE_CASE", "HAS_VALUE")
CONDITIONS = (*VALUE_TESTS, "ALL", "TOPLEVEL", "OBJECTID")
ACTIONS = ("SET", "CLEAR", "TO_LOWER", "TO_UPPER", "REPLACE_PREFIX", "ADD_CLASSIFICATION")
ANY_TYPE = "__entity"
FOR_ONE_ENTITY = {"comment": "flowmap: for one entity of one export"}
"""Marks a derived rule that is for a single entity. Atlas ignores the field."""
_MOST_KEYS_SHOWN = 3
_SECTIONS = ("conditions", "action")


class Clause(NamedTuple):
    """One condition or action."""

    key: str
    type_name: str | None
    attribute: str
    name: str
    operand: str | None
    is_bare: bool
    """Whether the value has no keyword that the server knows, so that all of it is the operand."""

    @property
    def is_top_level(self) -> bool:
        return self.name == "TOPLEVEL" or (self.name == "OBJECTID" and self.operand != "ALL")

    @property
    def reads_key(self) -> bool:
        return self.name not in ("ALL", "TOPLEVEL", "OBJECTID", "ADD_CLASSIFICATION")

    @property
    def clears(self) -> bool:
        return self.name == "CLEAR" or (self.name == "SET" and self.operand is None)

    @property
    def shown(self) -> str:
        return "null" if self.operand is None else self.operand

    def __str__(self) -> str:
        words = [self.key] if self.reads_key else []
        return " ".join(filter(None, [*words, self.name, self.shown]))


class Transformer(NamedTuple):
    rule: Rule
    conditions: list[Clause]
    actions: list[Clause]

    @property
    def is_for_one_entity(self) -> bool:
        return all(self.rule.body.get(key) == text for key, text in FOR_ONE_ENTITY.items())


def parse_clause(key: str, value: Any, names: tuple[str, ...]) -> Clause:
    """Parses a condition or an action. A value without a keyword means the first of `names`."""
    key = trim(key)
    left, dot, right = key.partition(".")
    type_name = trim(left) if dot else None
    attribute = trim(right) if dot else key
    if value is None:
        return Clause(key, type_name, attribute, names[0], operand=None, is_bare=True)
    text = as_text(value)
    keyword, colon, operand = text.partition(":")
    name = trim(keyword).upper()
    if colon and name in names:
        return Clause(key, type_name, attribute, name, trim(operand), is_bare=False)
    return Clause(key, type_name, attribute, names[0], trim(text), is_bare=True)


def split_prefixes(operand: str) -> tuple[str, str]:
    """What `REPLACE_PREFIX` looks for, and what it puts there."""
    separator, colon, rest = operand.partition(":")
    if not colon:
        return operand, ""
    if not trim(separator):
        return "", rest
    old, _, new = rest.partition(trim(separator))
    return old, new


def parse_transformers(document: Document, standing: Standing, log: Log) -> list[Transformer]:
    """The rules that the server keeps."""
    kept = []
    for index, item in enumerate(document.value):
        fault = _shape_fault(item)
        if fault:
            rule = log.add_rule(document.rule((index,), "dropped by Atlas", item))
            report_ignored(log, rule, f"Atlas drops this rule: {fault}")
            continue
        conditions = _clauses(item.get("conditions"), CONDITIONS)
        actions = _clauses(item.get("action"), ACTIONS)
        if item not in standing:
            _declare_secrets([*conditions, *actions], log)
        rule = log.add_rule(document.rule((index,), _summary(conditions, actions), item))
        _check_fields(item, rule, log)
        kept.append(Transformer(rule, conditions, actions))
    return kept


def _clauses(section: dict[str, Any] | None, names: tuple[str, ...]) -> list[Clause]:
    return [parse_clause(key, value, names) for key, value in (section or {}).items()]


def _declare_secrets(clauses: list[Clause], log: Log) -> None:
    """Marks secret operands now, since messages quote them without the name that shows them to be secret."""
    for clause in clauses:
        for secret in secrets_in({clause.attribute if clause.reads_key else "": clause.operand}):
            log.secret(secret)


def _summary(conditions: list[Clause], actions: list[Clause]) -> str:
    effect = ", ".join(map(str, actions)) or "nothing"
    if len(actions) > _MOST_KEYS_SHOWN and len({(action.name, action.operand) for action in actions}) == 1:
        effect = f"{actions[0]}, and the same for {len(actions) - 1} more keys"
    return f"if {' and '.join(map(str, conditions))}: {effect}" if conditions else effect


def _shape_fault(item: Any) -> str | None:
    if not isinstance(item, dict):
        return f'it is {kind_of(item)}. Write `{{"conditions": {{...}}, "action": {{...}}}}`.'
    for section in _SECTIONS:
        clauses = item.get(section)
        if not isinstance(clauses, dict | None):
            return f"`{section}` is {kind_of(clauses)}. Make it one object of keys and values."
        for key, value in (clauses or {}).items():
            if isinstance(value, list | dict):
                return f"the value of `{key}` is {kind_of(value)}. Write it as text, in quotes."
    return None


def _check_fields(item: dict[str, Any], rule: Rule, log: Log) -> None:
    has_error = False
    for key in [key for key in item if key not in _SECTIONS and {key: item[key]} != FOR_ONE_ENTITY]:
        meant = nearest(key, _SECTIONS)
        is_comment = not meant and _is_comment(key, item)
        has_error = has_error or not is_comment
        if meant:
            message = (
                f"Atlas ignores the field `{key}` and {_effect_without(meant[0], item)}. Write `{meant[0]}`."
            )
        else:
            message = f"Atlas ignores the field `{key}`. A rule has only `conditions` and `action`."
        report_ignored(log, rule, message, "warning" if is_comment else "error")
    if not item.get("action") and not has_error:
        report_ignored(
            log, rule, "The rule has no `action`, so it does nothing. Add one, or remove the rule."
        )


def _effect_without(section: str, item: dict[str, Any]) -> str:
    if section in item:
        return "reads only the other"
    return "runs the rule unconditionally" if section == "conditions" else "does nothing with it"


def _is_comment(key: str, item: dict[str, Any]) -> bool:
    """Whether the field is a comment: a text beside a complete rule, or under a key such as `comment`."""
    is_whole = all(section in item for section in _SECTIONS)
    is_labelled = key.strip("_$/#").lower() in ("", "comment", "description")
    return isinstance(item[key], str) and (is_whole or is_labelled)
