"""Finds Decision steps that start one task in several paths, but have no such path for this run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import TYPE_CHECKING, NamedTuple

from pytest_flowmap.platforms.informatica.package.taskflows.decisions import conditions_of
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    Started,
    all_named,
    started_by,
    title_of,
)

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


class Gap(NamedTuple):
    title: str
    started: tuple[Started, ...]
    """What several of its paths start. What only one starts is a special step for that path's case."""


def gaps_in(unmatched: "Iterable[Element]") -> Iterator[Gap]:
    """`unmatched` has the Decision steps in which no condition is true."""
    for decision in unmatched:
        conditions = conditions_of(decision)
        if any(_leads_to_work(path) for path, condition in conditions.items() if condition is None):
            continue
        path_counts = Counter(started for path in conditions for started in starts_in(path))
        if repeated := tuple(started for started, count in path_counts.items() if count > 1):
            yield Gap(title_of(decision), repeated)


def starts_in(part: "Element", unreached: "Set[Element]" = frozenset()) -> Counter[Started]:
    """How many steps start each task and sub-taskflow."""
    steps = (element for element in part.iter() if element not in unreached)
    return Counter(filter(None, map(started_by, steps)))


def _leads_to_work(path: "Element") -> bool:
    return bool(starts_in(path) or all_named("jumpTo", path))
