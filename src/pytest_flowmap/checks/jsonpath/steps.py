"""A path as a list of steps, and the subclasses of jsonpath-ng's steps that a large document needs.

The library builds two objects for every value that it looks at. These subclasses build one, and only for a
value that matches.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from jsonpath_ng import Child, DatumInContext, Descendants, Fields, Index, JSONPath, Root, This, Wildcard
from jsonpath_ng.ext.filter import Filter
from jsonpath_ng.ext.iterable import Len

from pytest_flowmap.files.jsontext import CONTAINERS, Steps, children

Match = DatumInContext


class Member(Match):
    """A match under a key or index. Its `path` is built only when it is needed."""

    __slots__ = ("context", "key", "value")

    def __init__(self, value: Any, key: str | int, context: Match) -> None:
        self.value = value
        self.key = key
        self.context = context

    @property
    def path(self) -> JSONPath:  # type: ignore[override]
        return Index(self.key) if isinstance(self.key, int) else _names(self.key)


class Names(Fields):
    """The steps `.name` and `['one', 'other']`."""

    def find(self, datum: Any) -> list[Match]:
        value = datum.value
        if not isinstance(value, dict):
            return []
        return [Member(value[name], name, datum) for name in self.fields if name in value]


class Every(Wildcard):
    """The step `[*]`."""

    def find(self, datum: Any) -> list[Match]:
        if not isinstance(datum.value, CONTAINERS):
            return []
        return [Member(child, key, datum) for key, child in children(datum.value)]


class Below(JSONPath):
    """The step `..`: finds the value and every list or object in it. The next step selects from those."""

    def find(self, datum: Any) -> list[Match]:
        found = [datum]

        def descend(parent: Match) -> None:
            for key, child in children(parent.value):
                if isinstance(child, CONTAINERS):
                    member = Member(child, key, parent)
                    found.append(member)
                    if child:
                        descend(member)

        if isinstance(datum.value, CONTAINERS):
            descend(datum)
        return found


def _names(*names: str) -> Names:
    # Bypass the library's constructor, which would take the name `*` for a wildcard.
    step = Names()
    step.fields = names
    return step


def steps_of(path: JSONPath) -> list[JSONPath]:
    """The path as a flat list of steps, without the `$` or `@` at its start."""
    if isinstance(path, Child):
        return steps_of(path.left) + steps_of(path.right)
    if isinstance(path, Descendants):
        return [*steps_of(path.left), Below(), *steps_of(path.right)]
    if isinstance(path, Fields):
        return [_names(*path.fields)]
    if isinstance(path, Wildcard):
        return [Every()]
    return [] if isinstance(path, Root | This) else [path]


def starts_at_root(path: JSONPath) -> bool:
    return starts_at_root(path.left) if isinstance(path, Child | Descendants) else isinstance(path, Root)


def is_singular(steps: list[JSONPath]) -> bool:
    """Whether the steps can find one value at most."""
    return all(
        is_one_name(step) or (isinstance(step, Index) and len(step.indices) == 1) or isinstance(step, Len)
        for step in steps
    )


def is_union(step: JSONPath) -> bool:
    return isinstance(step, Fields) and len(step.fields) > 1


def is_a_choice(step: JSONPath) -> bool:
    """Whether the step can still match if a name in it is misspelt."""
    return isinstance(step, Filter) or is_union(step)


def is_one_name(step: JSONPath) -> bool:
    return isinstance(step, Fields) and len(step.fields) == 1


def follow(steps: list[JSONPath], start: list[Match]) -> list[list[Match]]:
    """The matches before the first step, and after each."""
    trail = [start]
    for step in steps:
        trail.append([found for match in trail[-1] for found in step.find(match)])
    return trail


class _Reached:
    """The matches of a step, found lazily, since most callers need only the first."""

    def __init__(self, start: Iterable[Match], step: JSONPath) -> None:
        self._start = start
        self._step = step

    def __iter__(self) -> Iterator[Match]:
        return (found for match in self._start for found in self._step.find(match))


class Candidates:
    """The values that a filter chooses from, found lazily."""

    def __init__(self, parents: Iterable[Match]) -> None:
        self._parents = parents

    def __iter__(self) -> Iterator[Match]:
        for parent in self._parents:
            if isinstance(parent.value, CONTAINERS):
                yield from (Member(child, key, parent) for key, child in children(parent.value))


def follow_lazily(steps: list[JSONPath], start: Iterable[Match]) -> list[Iterable[Match]]:
    trail = [start]
    for step in steps:
        trail.append(_Reached(trail[-1], step))
    return trail


def location(match: Match) -> Steps:
    """The keys and indexes that lead to a match."""
    steps: list[str | int] = []
    while match.context is not None:
        path = match.path
        if isinstance(path, Fields):
            steps.append(path.fields[0])
        elif isinstance(path, Index):
            steps.append(path.indices[0] % len(match.context.value))
        match = match.context
    return tuple(reversed(steps))
