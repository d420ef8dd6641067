"""The verbs of the legacy `transforms`, parsed as the server parses them."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.files.node import kind_of
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.secret_data import secrets_in
from pytest_flowmap.model.text import nearest
from pytest_flowmap.platforms.atlas.findings import Abort, report_ignored, report_on_rule
from pytest_flowmap.platforms.atlas.rules.request import Document
from pytest_flowmap.platforms.atlas.rules.standing import Standing
from pytest_flowmap.platforms.atlas.target import LATEST, Release

WHOLE_ENTITY = "*"
TEXT_VERBS = ("lowercase", "uppercase", "replace")
_WITH_OPERANDS = ("replace", "clearAttrValue", "addClassification", "removeClassification", "add")
_NAMES = (*TEXT_VERBS, "setDeleted", *_WITH_OPERANDS[1:])
_HEAD = re.compile(r"[~:\\]*(?P<name>[^~:\\]*)(?P<separator>[~:\\]?)")
SEPARATORS = {"~": re.compile("~"), ":": re.compile(r"[:\\]")}
"""For each separator, the characters at which its releases split a verb."""


class Verb(NamedTuple):
    rule: Rule
    type_name: str
    key: str
    name: str
    operands: tuple[str, ...]
    rest: str
    """The operands, joined again."""
    text: str

    @property
    def is_misplaced(self) -> bool:
        return (self.name in TEXT_VERBS) == (self.key == WHOLE_ENTITY)

    @property
    def is_top_level(self) -> bool:
        return self.name == "addClassification" and self.operands[1:] == ("topLevel",)

    @property
    def clears(self) -> bool:
        return self.name in ("clearAttrValue", "removeClassification")

    @property
    def assignment(self) -> list[str]:
        """The attribute and the value of an `add`."""
        return [piece for piece in self.rest.split("=") if piece] if "=" in self.rest else []


def parse_transforms(document: Document, release: Release | None, standing: Standing, log: Log) -> list[Verb]:
    """The verbs that the server keeps."""
    verbs = []
    for type_name, by_key in document.value.items():
        for key, written in _shaped(by_key, dict, document, (type_name,)).items():
            texts = _shaped(written, list, document, (type_name, key))
            twins = _twins(texts)
            for index, text in enumerate(texts):
                summary = f"{type_name}.{key}: {text}"
                rule = document.rule((type_name, key, index), summary, {type_name: {key: [text]}})
                if isinstance(text, str) and text not in standing:
                    _declare_secrets(key, _HEAD.sub("", text, count=1), log)
                own_release = (release or LATEST) if index in twins else release
                # Of two twins, skip the one that this release drops. It is not a separate rule.
                if own_release is None or twins.get(index, own_release.separator) == own_release.separator:
                    verbs.append(_parse_verb(text, log.add_rule(rule), type_name, key, own_release, log))
    return [verb for verb in verbs if verb]


def _twins(texts: list[Any]) -> dict[int, str]:
    """Finds twins: a verb with `~` that is followed by the same verb with `:`. Maps each to its separator.

    Every release runs one of the two and drops the other.
    """
    twins: dict[int, str] = {}
    for index, (first, second) in enumerate(pairwise(texts)):
        is_plain = isinstance(first, str) and "~" in first and not SEPARATORS[":"].search(first)
        if is_plain and second == first.replace("~", ":"):
            twins |= {index: "~", index + 1: ":"}
    return twins


def _shaped(value: Any, shape: type, document: Document, steps: Steps) -> Any:
    if isinstance(value, shape | None):
        return value or shape()
    form = '`{"TYPE": {"ATTRIBUTE": ["VERB"]}}`'
    message = f"`{steps[-1]}` contains {kind_of(value)}, which crashes Atlas. Write {form}."
    raise Abort.by_rule(document.rule(steps, "", value), message)


def _parse_verb(
    text: Any, rule: Rule, type_name: str, key: str, release: Release | None, log: Log
) -> Verb | None:
    """Parses one verb. None if the server would drop it."""
    if not isinstance(text, str):
        raise Abort.by_rule(rule, f"This verb is {kind_of(text)}, which crashes Atlas. Write it as text.")
    head = _HEAD.match(text)
    assert head is not None
    separator = release.separator if release else _guessed_separator(head, rule, log)
    parts = [part for part in SEPARATORS[separator].split(text) if part]
    if not parts or parts[0] not in _NAMES:
        report_ignored(log, rule, f"Atlas drops this verb. {_spelling(head['name'], separator)}")
        return None
    name, *operands = parts
    verb = Verb(rule, type_name, key, name, tuple(operands), separator.join(operands), text)
    if name == "addClassification" and not operands:
        raise Abort.by_rule(rule, f"`addClassification` without a name crashes Atlas. Add `{separator}NAME`.")
    if name == "add" and len(verb.assignment) == 1:
        message = f"`add` without a value crashes Atlas. Write `add{separator}ATTRIBUTE=VALUE`."
        raise Abort.by_rule(rule, message)
    fault = _misplaced(verb) or _misread(verb, text, separator)
    if fault:
        report_ignored(log, rule, fault)
    return verb


def _declare_secrets(key: str, operands: str, log: Log) -> None:
    """Marks secret operands now, since messages quote them without the name that shows them to be secret."""
    for pattern in SEPARATORS.values():
        for secret in secrets_in({key: pattern.split(operands)}):
            log.secret(secret)


def _guessed_separator(head: re.Match[str], rule: Rule, log: Log) -> str:
    if head["separator"] and head["name"] in _NAMES:
        message = (
            "Atlas 2.4 separates a verb's operands with `:`, later releases with `~`, and each drops the "
            "other form silently. Set `target.version`."
        )
        report_on_rule(log, rule, "incomplete-target", message)
    return ":" if head["separator"] in (":", "\\") else "~"


def _spelling(name: str, separator: str) -> str:
    if name in _NAMES:
        example = separator.join(("replace", "OLD", "NEW") if name == "replace" else (name, "OPERAND"))
        return f"The target's version separates operands with `{separator}`: write `{example}`."
    meant = nearest(name.strip(), _NAMES)
    if meant:
        return f"Write `{meant[0]}`, with exactly these capitals and no spaces."
    return f"Atlas knows only {', '.join(_NAMES)}."


def _misplaced(verb: Verb) -> str | None:
    if not verb.is_misplaced:
        return None
    if verb.key == WHOLE_ENTITY:
        return f"`{verb.name}` does nothing under `*`. List it under each attribute that it should change."
    return f"`{verb.name}` does nothing under an attribute. List it under `*`."


def _misread(verb: Verb, text: str, separator: str) -> str | None:
    name, operands = verb.name, verb.operands
    if (name in _WITH_OPERANDS) != bool(operands):
        return (
            f"`{name}` takes no operand, and ignores it. Remove the operand."
            if operands
            else f"`{name}` needs an operand. Add one."
        )
    if name == "replace" and len(operands) > 2:
        advice = " Before Atlas 2.5 an operand cannot contain a URL's colon." if separator == ":" else ""
        return f"`replace` cuts its text at every `{separator}`, and uses only the first two parts.{advice}"
    if name == "replace" and text.startswith(f"replace{separator * 2}"):
        return "Atlas discards the empty operand, so this verb deletes the text that it was meant to insert."
    if name == "addClassification" and len(operands) > 1 and not verb.is_top_level:
        return (
            f"Atlas tags every entity unless the verb is exactly `{name}{separator}NAME{separator}topLevel`."
        )
    if name == "clearAttrValue" and any(attribute != attribute.strip() for attribute in verb.rest.split(",")):
        return "`clearAttrValue` treats spaces as part of a name. Separate the names with commas alone."
    if name == "add" and not verb.assignment:
        return f"`add` does nothing without `=`. Write `add{separator}ATTRIBUTE=VALUE`."
    if name == "add" and len(verb.assignment) > 2:
        return "`add` loses everything from the second `=` on. Use `SET:` in `transformers`."
    return None
