"""The order in which a taskflow runs its steps. Links give that order, and the XML may have another."""

from collections.abc import Iterable, Set
from typing import TYPE_CHECKING

from pytest_flowmap.platforms.informatica.package.taskflows.elements import name_of

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# A `container` is a Decision or Parallel Paths step. An `eventContainer` has a task and its error handlers.
_WITH_BRANCHES = ("container", "eventContainer")
_WITH_STEPS = ("flow", *_WITH_BRANCHES)
LEAVING = ("end", "throw", "jumpTo")


class Order:
    def __init__(self, taskflow: "Element", unreached: "Set[Element]") -> None:
        self._unreached = unreached
        self._parent: dict[Element, Element] = {}
        self._rank: dict[Element, int] = {}
        """Of two steps of which one runs before the other, that one has the lower rank."""
        pending = [taskflow]
        while pending:
            element = pending.pop()
            self._rank[element] = len(self._rank)
            if element is taskflow or name_of(element) in _WITH_STEPS:
                self._parent |= dict.fromkeys(element, element)
                pending += reversed(as_linked(element))
        by_id = {element.get("id"): element for element in self._rank}
        self._jumps = {
            jump: by_id[link.get("targetId")]
            for jump in self._rank
            if name_of(jump) == "jumpTo" and jump not in unreached
            for link in jump.iterfind("{*}link[@targetId]")
            if link.get("targetId") in by_id
        }
        """The step at which each Jump step goes on."""

    def last_before(self, step: "Element", candidates: "Iterable[Element]") -> "list[Element | None]":
        """The candidates that can be the last to run before the step, and None if perhaps none has run."""
        known = [each for each in candidates if each in self._rank]
        found = self._last_without_jumps(step, known)
        earliest = min(-1 if each is None else self._rank[each] for each in found)
        for jump, target in self._jumps.items():
            if earliest < self._rank[target] <= self._rank.get(step, 0):
                found += self._last_without_jumps(jump, known)
        return list(dict.fromkeys(found))

    def _last_without_jumps(self, step: "Element", candidates: "list[Element]") -> "list[Element | None]":
        earlier = [each for each in candidates if self._rank[each] < self._rank.get(step, 0)]
        around_the_step, certain = set(self._with_parents(step)), self._sure_to_run_one(earlier)
        found: list[Element | None] = []
        decided_in = None
        for candidate in sorted(earlier, key=self._rank.__getitem__, reverse=True):
            outermost = [each for each in self._with_parents(candidate) if each not in around_the_step][-1]
            if decided_in is not None and outermost is not decided_in:
                break
            is_in_another_branch = name_of(self._parent[outermost]) in _WITH_BRANCHES
            if not is_in_another_branch:
                found.append(candidate)
                decided_in = outermost if outermost in certain else None
        return found if decided_in is not None else [*found, None]

    def _with_parents(self, element: "Element") -> "list[Element]":
        chain = [element]
        while chain[-1] in self._parent:
            chain.append(self._parent[chain[-1]])
        return chain

    def _sure_to_run_one(self, steps: "list[Element]") -> "set[Element]":
        """The steps, and each element around them that cannot be passed without running one."""
        certain: set[Element] = set()
        for step in steps:
            for element in self._with_parents(step):
                ways = (way for way in _ways_through(element) if way not in self._unreached)
                if not certain.issuperset(ways):
                    break
                certain.add(element)
        return certain


def _ways_through(element: "Element") -> "list[Element]":
    """A Decision's branches, or a task's paths for success and errors, that lead to the next step."""
    if name_of(element) not in _WITH_BRANCHES or element.get("type") == "parallel":
        return []
    branches = element.findall("{*}flow")
    ways = [branch for branch in branches if not any(name_of(step) in LEAVING for step in branch)]
    # An error handler's link is in its `catch`. Without a path for success, the task itself leads on.
    linked = {link.get("targetId") for link in element.iterfind("{*}link[@targetId]")}
    has_no_path = name_of(element) == "eventContainer" and linked.isdisjoint(
        each.get("id") for each in branches
    )
    return [*ways, element] if has_no_path else ways


def as_linked(parent: "Element") -> "list[Element]":
    """The children, with each one followed by the one that it links to."""
    by_id = {child.get("id"): child for child in parent}
    following = {
        child: by_id[link.get("targetId")]
        for child in parent
        if name_of(child) != "jumpTo"
        for link in child.iterfind("{*}link[@targetId]")
        if link.get("targetId") in by_id and link.get("type") != "containerLink"
    }
    linked_to = set(following.values())
    ordered: dict[Element, None] = {}
    for first in sorted(parent, key=linked_to.__contains__):
        step: Element | None = first
        while step is not None and step not in ordered:
            ordered[step] = None
            step = following.get(step)
    return list(ordered)
