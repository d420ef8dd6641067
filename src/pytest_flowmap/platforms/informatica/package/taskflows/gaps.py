"""Finds Decision steps that have branches for other values of a field, but none for this run's."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from pytest_flowmap.platforms.informatica.package.taskflows.decisions import conditions_of, tested_by
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    Started,
    all_named,
    started_by,
    title_of,
)
from pytest_flowmap.platforms.informatica.package.taskflows.reach import Unreached

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


class Gap(NamedTuple):
    title: str
    branches: dict[str, list[Started]]
    """What is started for each value that is tested for."""
    given: frozenset[str]
    """The values that the tested fields have in this run."""


def gaps_in(unreached: Unreached) -> Iterator[Gap]:
    """Decision steps on one field count as one, since they may be nested or follow each other."""
    with_a_branch = {field for decision in unreached.matched for field in _fields_of(decision)}
    by_fields: dict[frozenset[str], list[Element]] = {}
    for decision in unreached.unmatched:
        if _otherwise_leads_on(decision, unreached):
            continue
        fields = _fields_of(decision)
        if fields.isdisjoint(with_a_branch):
            by_fields.setdefault(fields, []).append(decision)
        else:
            yield _gap_of([decision], unreached)
    yield from (_gap_of(decisions, unreached) for decisions in by_fields.values())


def _gap_of(decisions: "Sequence[Element]", unreached: Unreached) -> Gap:
    branches: dict[str, list[Started]] = {}
    for decision in decisions:
        for path, condition in conditions_of(decision).items():
            if condition is not None:
                branches.setdefault(tested_by(condition)[1], []).extend(starts_in(path))
    given = frozenset(value for decision in decisions for value in unreached.tested[decision])
    return Gap(title_of(decisions[0]), branches, given)


def _fields_of(decision: "Element") -> frozenset[str]:
    return frozenset(tested_by(each)[0] for each in conditions_of(decision).values() if each is not None)


def starts_in(part: "Element", unreached: "Set[Element]" = frozenset()) -> Counter[Started]:
    """How many steps start each task and sub-taskflow."""
    steps = (element for element in part.iter() if element not in unreached)
    return Counter(filter(None, map(started_by, steps)))


def _otherwise_leads_on(decision: "Element", unreached: Unreached) -> bool:
    """Whether this run starts something in `Otherwise`, jumps from there, or finds its own branch there."""
    for path, condition in conditions_of(decision).items():
        if condition is None:
            jumps = set(all_named("jumpTo", path)) - unreached.elements
            has_its_branch = not set(unreached.matched).isdisjoint(path.iter())
            if jumps or has_its_branch or starts_in(path, unreached.elements):
                return True
    return False
