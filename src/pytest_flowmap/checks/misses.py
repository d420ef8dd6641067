"""Why a path matches nothing, and the typos that would let a check pass for ever."""

from collections.abc import Iterator
from typing import Any

from jsonpath_ng import Descendants, Fields, Index, JSONPath, Slice, This, Wildcard
from jsonpath_ng.ext.filter import Expression, Filter

from pytest_flowmap.checks.document import Document
from pytest_flowmap.checks.jsonpath import (
    Match,
    Query,
    follow,
    location,
    operands_of,
    starts_at_root,
    steps_of,
    tests_of,
)
from pytest_flowmap.checks.places import nearest_key, spelled
from pytest_flowmap.checks.values import json_type, same
from pytest_flowmap.files.node import kind_of
from pytest_flowmap.model.catalogue import CATALOGUE
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.text import counted, did_you_mean, listed, nearest, shown, unknown_name

_FINDING_VALUES = {"@.code": list(CATALOGUE), "@.severity": ["error", "warning"]}


def explain_miss(query: Query, trail: list[list[Match]]) -> list[str]:
    """The last step that did match, and what is there."""
    reached = max(index for index, matches in enumerate(trail) if matches)
    matches, step = trail[reached], query.steps[reached]
    prefix = "$" + "".join(map(_written, query.steps[:reached]))
    lines = [f"{prefix} matches {counted(len(matches), 'value')}, but {_written(step)} finds nothing there."]
    if isinstance(step, Descendants):
        matches, step = _below(matches), step.right
    if isinstance(step, Filter):
        return lines + list(_compared_values(step, _children(matches)))
    if isinstance(step, Fields) and (keys := _keys(matches)):
        close = nearest(step.fields[0], keys, 3)
        return [*lines, f"Nearest keys: {listed(close)}." if close else f"Keys there: {listed(keys, 20)}."]
    if advice := _wrong_container(step, matches):
        return [*lines, advice]
    return [*lines, f"It holds {shown(matches[0].value, 100)}."]


def _written(step: JSONPath) -> str:
    if isinstance(step, Descendants):
        return ".." + _written(step.right).removeprefix(".")
    if isinstance(step, Fields) and len(step.fields) == 1:
        return spelled(step.fields)
    return "[*]" if isinstance(step, Wildcard) else str(step)


def _compared_values(step: Filter, candidates: list[Match]) -> Iterator[str]:
    for test in tests_of(step):
        steps = steps_of(test.target)
        values = list(dict.fromkeys(shown(match.value, 80) for match in follow(steps, candidates)[-1]))
        if test.op not in (None, "!") and values:
            ranked = list(dict.fromkeys(nearest(shown(test.value), values, 3) + values))
            more = f" and {len(ranked) - 6:,} more" if len(ranked) > 6 else ""
            yield f"@{''.join(map(_written, steps))} is {', '.join(ranked[:6])}{more}."


def refuse_typos(query: Query, trail: list[list[Match]], document: Document, *, negative: bool) -> None:
    """Checks every filter, and in a negative check every step."""
    if negative or query.filters or any(map(_is_union, query.steps)):
        _TypoCheck(query, document, trail[0]).path(query.steps, trail, negative)


def _is_union(step: JSONPath) -> bool:
    """One name of several can be misspelt while the path still matches."""
    selector = step.right if isinstance(step, Descendants) else step
    return isinstance(selector, Fields) and len(selector.fields) > 1


class _TypoCheck:
    def __init__(self, query: Query, document: Document, root: list[Match]) -> None:
        self._top_keys = query.top_keys
        self._document = document
        self._root = root

    def path(self, steps: list[JSONPath], trail: list[list[Match]], every_step: bool) -> None:
        for step, matches in zip(steps, trail, strict=False):
            selector = step.right if isinstance(step, Descendants) else step
            if not every_step and not isinstance(selector, Filter) and not _is_union(step):
                continue
            if selector is not step:
                matches = _below(matches)
            elif advice := _wrong_container(step, matches):
                raise FlowmapError(f"{_written(step)} could never match. {advice}")
            if isinstance(selector, Filter):
                candidates = _children(matches)
                for test in tests_of(selector):
                    self._test(test, candidates)
                    if selector is step:
                        _refuse_filter_on_object(test, matches, candidates)
            elif isinstance(selector, Fields):
                for name in selector.fields:
                    self._name(name, matches)

    def _test(self, test: Expression, candidates: list[Match]) -> None:
        sides = []
        for operand in operands_of(test):
            steps = steps_of(operand)
            trail = follow(steps, self._root if starts_at_root(operand) else candidates)
            self.path(steps, trail, True)
            sides.append([match.value for match in trail[-1] if match.value is not None])
        if test.op not in (None, "!") and test.value is not None:
            field = "@" + "".join(map(_written, steps_of(test.target)))
            if field in _FINDING_VALUES and isinstance(test.value, str) and test.op in ("==", "!="):
                self._finding_value(field, test.value)
            for other in sides[1][:1] if len(sides) > 1 else [test.value]:
                _refuse_mismatch(field, sides[0], str(test.op), other)

    def _finding_value(self, field: str, value: str) -> None:
        if self._top_keys == {"findings"} and value not in _FINDING_VALUES[field]:
            raise FlowmapError(unknown_name(field.removeprefix("@."), value, _FINDING_VALUES[field]))

    def _name(self, name: str, matches: list[Match]) -> None:
        objects = [match for match in matches if isinstance(match.value, dict)]
        if any(name in match.value for match in objects):
            return
        keys = _keys(objects)
        if objects and all(map(self._is_uniform, objects)):
            advice = did_you_mean(name, keys) or f" The fields are {listed(keys, 20)}."
            raise FlowmapError(f"The objects there have no field `{name}`, so it could never match.{advice}")
        for match in objects:
            for key, child in match.value.items():
                if isinstance(child, dict) and name in child:
                    raise FlowmapError(f"`{name}` lies one level down. Write `{spelled((key, name))}`.")
        vocabulary = self._document.vocabulary
        if name not in vocabulary and name not in (known := _all_keys(self._root[0].value)):
            advice = did_you_mean(name, keys) or did_you_mean(name, sorted(vocabulary | known))
            raise FlowmapError(f"Neither the data nor the platform knows a field `{name}`.{advice}")

    def _is_uniform(self, match: Match) -> bool:
        steps = location(match)
        if not steps or (len(steps) == 2 and steps[0] in ("changes", "findings")):
            return True
        in_view = steps[0] in self._document.outcome.view
        return in_view and nearest_key(steps) in self._document.outcome.uniform_keys


def _refuse_filter_on_object(test: Expression, matches: list[Match], candidates: list[Match]) -> None:
    first = next(iter(steps_of(test.target)), None)
    if (
        isinstance(first, Fields)
        and (name := first.fields[0]) in _keys(matches)
        and name not in _keys(candidates)
    ):
        raise FlowmapError(
            f"The filter could never match: it looks for `{name}` inside the values of an object that has "
            f"`{name}` itself. Put one filter on the list, as in `$.list[?(@.a == 1 && @.b.c == 2)]`."
        )


def _refuse_mismatch(field: str, values: list[Any], operator: str, other: Any) -> None:
    unlike = [value for value in values if json_type(value) != json_type(other)]
    for value in unlike:
        if isinstance(value, list) and (
            len(unlike) == len(values) or any(same(item, other) for item in value)
        ):
            raise FlowmapError(
                f"The filter compares the list {field} with {kind_of(other)}. "
                f"To ask for some item of it, write `[?({field}[?(@ {operator} {shown(other)})])]`."
            )
        never_fits = len(unlike) == len(values) and (
            operator not in ("==", "!=") or isinstance(value, dict) or isinstance(other, list | dict)
        )
        if never_fits or shown(value).strip('"') == shown(other).strip('"'):
            raise FlowmapError(
                f"The filter compares {field}, which is {kind_of(value)} ({shown(value, 60)}), "
                f"with {kind_of(other)}. Values of different types never match."
            )


def _wrong_container(step: JSONPath, matches: list[Match]) -> str | None:
    """Says so when no match is a kind of value that the step can look into."""
    wanted: Any = (
        dict if isinstance(step, Fields) else list if isinstance(step, Index | Slice) else dict | list
    )
    values = [match.value for match in matches if match.value is not None]
    if not isinstance(step, Fields | Index | Slice | Filter | Wildcard) or not values:
        return None
    if any(isinstance(value, wanted) for value in values):
        return None
    if all(isinstance(value, list) for value in values):
        return "It is applied to a list: put `[*]` before it."
    return f"It is applied to {kind_of(values[0])}. A filter goes on the list: `$.list[?(@.name == 'x')]`."


def _below(matches: list[Match]) -> list[Match]:
    return follow([Descendants(This(), This())], matches)[-1]


def _children(matches: list[Match]) -> list[Match]:
    return follow([Wildcard()], matches)[-1]


def _keys(matches: list[Match]) -> list[str]:
    return list(
        dict.fromkeys(key for match in matches if isinstance(match.value, dict) for key in match.value)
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
