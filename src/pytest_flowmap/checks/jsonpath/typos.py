"""Finds mistakes in a path that would make a check always pass."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, get_args

from jsonpath_ng import Fields, JSONPath
from jsonpath_ng.ext.filter import Expression

from pytest_flowmap.cases.schema import Assertion
from pytest_flowmap.cases.searchtext import equality_fault
from pytest_flowmap.checks.document import OWN_FIELDS, Document, Keys, nearest_key, spelled
from pytest_flowmap.checks.jsonpath.filters import is_comparison, operand_values, operands_of, tests_of
from pytest_flowmap.checks.jsonpath.misses import keys_in, written, wrong_container
from pytest_flowmap.checks.jsonpath.query import Query
from pytest_flowmap.checks.jsonpath.steps import (
    Below,
    Candidates,
    Match,
    follow,
    follow_lazily,
    is_a_choice,
    is_union,
    location,
    starts_at_root,
)
from pytest_flowmap.checks.nearmisses import refuse_missed_pattern, refuse_missed_text
from pytest_flowmap.files.jsontext import CONTAINERS
from pytest_flowmap.files.jsonvalues import json_type, same
from pytest_flowmap.files.node import kind_of
from pytest_flowmap.model.catalogue import CATALOGUE
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.locations import Access, Kind, Mode
from pytest_flowmap.model.text import did_you_mean, listed, shown, unknown_name
from pytest_flowmap.model.typos import mistyped

_OWN_VALUES = {
    "findings": {"@.code": list(CATALOGUE), "@.severity": ["error", "warning"]},
    "locations": {
        "@.kind": [kind for kind in get_args(Kind) if kind != "name"],
        "@.access": list(get_args(Access)),
        "@.mode": list(get_args(Mode)),
    },
}


def refuse_typos(query: Query, trail: list[list[Match]], document: Document, *, negative: bool) -> None:
    """Raises for a typo. Filters are always checked. In a negative assertion, every step is."""
    if negative or query.has_choices:
        _TypoCheck(query, document, trail[0]).path(query.steps, trail, negative)


def refuse_unknown_operands(assertion: Assertion, query: Query, fields: Collection[str]) -> None:
    """Raises for a value that the field never has. `not_equals: overwrite` on a `mode` could never fail."""
    last = query.steps[-1] if len(query.steps) == 3 else None
    field = last.fields[0] if isinstance(last, Fields) else ""
    if field not in fields:
        return
    top = next(iter(query.top_keys or ()), "")
    known = _OWN_VALUES.get(top, {}).get(f"@.{field}")
    one_of = assertion.one_of if isinstance(assertion.one_of, list) else []
    for value in (assertion.equals, assertion.not_equals, *one_of) if known else ():
        if isinstance(value, str) and value not in (known or ()):
            raise FlowmapError(unknown_name(field, value, known or ()))


def _keys_after(step: JSONPath, above: Keys) -> Keys:
    if above is None or isinstance(step, Below) or is_union(step):
        return None
    if isinstance(step, Fields):
        return (*above, step.fields[0])
    # A second `[*]` or filter in a row goes into an object's values, whose keys are not known.
    return (*above, None) if above and above[-1] is not None else None


class _TypoCheck:
    def __init__(self, query: Query, document: Document, root: list[Match]) -> None:
        self._top_keys = query.top_keys
        self._steps_of = query.steps_of
        self._document = document
        self._root = root

    def path(
        self, steps: list[JSONPath], trail: Sequence[Iterable[Match]], every_step: bool, above: Keys = ()
    ) -> None:
        for index, (step, matches) in enumerate(zip(steps, trail, strict=False)):
            here, above = above, _keys_after(step, above)
            if not (every_step or is_a_choice(step)):
                continue
            is_deep = index > 0 and isinstance(steps[index - 1], Below)
            if not is_deep and (advice := wrong_container(step, matches)):
                raise FlowmapError(f"{written([step])} could never match. {advice}")
            for test in tests_of(step):
                self._test(test, matches, above)
                if not is_deep:
                    _refuse_filter_on_object(self._steps_of(test.target), matches)
            if isinstance(step, Fields):
                for name in step.fields:
                    self._name(name, matches, here)

    def _test(self, test: Expression, parents: Iterable[Match], above: Keys) -> None:
        for operand in operands_of(test):
            steps = self._steps_of(operand)
            if starts_at_root(operand):
                self.path(steps, follow_lazily(steps, self._root), True)
            else:
                self.path(steps, follow_lazily(steps, Candidates(parents)), True, above)
        if not is_comparison(test) or test.value is None:
            return
        target = self._steps_of(test.target)
        values = self._values(test.target, parents)
        if isinstance(test.value, str) and test.op in ("==", "!=") and test.value not in values:
            field = f"@{written(target)}"
            self._value(field, test.value)
            refuse_missed_text(test.value, values, f"{field} =~ {{}}", whole=True)
        elif test.op == "=~":
            refuse_missed_pattern(test.value, values, self._document.prediction)
        others = self._values(test.value, parents) if isinstance(test.value, JSONPath) else [test.value]
        if others:
            _refuse_mismatch(target, values, str(test.op), others[0])

    def _values(self, operand: JSONPath, parents: Iterable[Match]) -> list[Any]:
        steps = self._steps_of(operand)
        if starts_at_root(operand):
            values = [match.value for match in follow(steps, self._root)[-1]]
        else:
            values = operand_values(steps, parents)
        return [value for value in values if value is not None]

    def _value(self, field: str, value: str) -> None:
        if fault := equality_fault(value, "==", f"{field} =~ {{}}"):
            raise FlowmapError(fault)
        own = next((values for key, values in _OWN_VALUES.items() if self._top_keys == {key}), None)
        if own is None:
            _refuse_mistyped(value, self._document.prediction.known_values(field.removeprefix("@.")))
        elif field in own and value not in own[field]:
            raise FlowmapError(unknown_name(field.removeprefix("@."), value, own[field]))

    def _name(self, name: str, matches: Iterable[Match], above: Keys) -> None:
        if _some_has(matches, name):
            return
        fields = self._document.fields_under(above)
        if name in fields:
            return
        objects = [match for match in matches if isinstance(match.value, dict)]
        _refuse_one_level_down(name, objects)
        keys = list(dict.fromkeys([*keys_in(objects), *fields]))
        pattern = self._document.prediction.data_keys.get(above[-1] or "") if above else None
        if pattern and re.fullmatch(pattern, name):
            _refuse_mistyped(name, keys)
            return
        if keys and all(map(self._is_uniform, objects)):
            advice = did_you_mean(name, keys) or f" The fields are {listed(keys, 20)}."
            raise FlowmapError(f"The objects there have no field `{name}`, so it could never match.{advice}")
        if above and above[-2:-1] == (None,) and name in self._document.fields_under(above[:-1]):
            raise FlowmapError(f"`{name}` is one level up, beside `{above[-1]}` and not in it.")
        vocabulary = self._document.vocabulary
        if name not in vocabulary and name not in (known := _all_keys(self._root[0].value)):
            advice = did_you_mean(name, keys) or did_you_mean(name, sorted(vocabulary | known))
            raise FlowmapError(f"Neither the data nor the platform knows a field `{name}`.{advice}")

    def _is_uniform(self, match: Match) -> bool:
        steps = location(match)
        if not steps or (len(steps) == 2 and steps[0] in OWN_FIELDS):
            return True
        in_view = steps[0] in self._document.prediction.view_keys
        return in_view and nearest_key(steps) in self._document.prediction.uniform_keys


def _some_has(matches: Iterable[Match], name: str) -> bool:
    return any(isinstance(match.value, dict) and name in match.value for match in matches)


def _refuse_one_level_down(name: str, objects: list[Match]) -> None:
    for match in objects:
        for key, child in match.value.items():
            if isinstance(child, dict) and name in child:
                raise FlowmapError(f"`{name}` is one level down. Write `{spelled((key, name))}`.")


def _refuse_mistyped(name: str, known: Collection[str]) -> None:
    if name not in known and (meant := mistyped(name, known)):
        raise FlowmapError(
            f"`{name}` matches nothing, and looks misspelt. Did you mean `{meant}`? "
            "If not, test for it with a pattern."
        )


def _refuse_filter_on_object(steps: list[JSONPath], parents: Iterable[Match]) -> None:
    if not steps or not isinstance(steps[0], Fields):
        return
    name = steps[0].fields[0]
    if _some_has(parents, name) and not _some_has(Candidates(parents), name):
        raise FlowmapError(
            f"The filter could never match: it looks for `{name}` inside the values of an object that has "
            f"`{name}` itself. Put one filter on the list, as in `$.list[?(@.a == 1 && @.b.c == 2)]`."
        )


def _refuse_mismatch(target: list[JSONPath], values: list[Any], operator: str, other: Any) -> None:
    samples = dict(zip(map(type, values), values, strict=True)).values()
    unlike_kinds = {type(sample) for sample in samples if json_type(sample) != json_type(other)}
    if not unlike_kinds:
        return
    field = f"@{written(target)}"
    unlike = [value for value in values if type(value) in unlike_kinds]
    none_is_alike = len(unlike) == len(values)
    for value in unlike:
        if isinstance(value, list) and (none_is_alike or any(same(item, other) for item in value)):
            raise FlowmapError(
                f"The filter compares the list {field} with {kind_of(other)}. "
                f"To ask for some item of it, write `[?({field}[?(@ {operator} {shown(other)})])]`."
            )
        is_container = isinstance(value, CONTAINERS) or isinstance(other, CONTAINERS)
        never_matches = none_is_alike and (operator not in ("==", "!=") or is_container)
        differs_by_quotes = not is_container and shown(value).strip('"') == shown(other).strip('"')
        if never_matches or differs_by_quotes:
            raise FlowmapError(
                f"The filter compares {field}, which is {kind_of(value)}, "
                f"with {kind_of(other)}. Values of different types never match."
            )


def _all_keys(data: Any) -> set[str]:
    keys: set[str] = set()
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            keys.update(value)
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    return keys
