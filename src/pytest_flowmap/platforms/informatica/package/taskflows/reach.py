"""Finds what has no effect on a run of a taskflow: paths that it cannot take, and values that no step reads.

These parts are not checked, so in every doubt a part counts as reached.
"""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.taskflows.decisions import (
    compares_fields,
    conditions_of,
    paths_taken,
)
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    FIELD,
    Value,
    assignment_by,
    declared_in,
    evaluated,
    handed_on_by,
    in_steps,
    initial_value,
    name_of,
    value_of,
)
from pytest_flowmap.platforms.informatica.package.taskflows.fallbacks import counts_as_given, preferred_by
from pytest_flowmap.platforms.informatica.package.taskflows.order import LEAVING, as_linked

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MENTION = lazy_regex(r"(?:input|temp)\.\w*")
_NO_STEPS = ("link", "start", "end")

_Values = dict[str, frozenset[tuple["Element", Value]]]
"""By field: each declaration or operation that may have set it last, with the value that it gave."""


class Unreached(NamedTuple):
    elements: "frozenset[Element]" = frozenset()
    """With their descendants. A field's declaration is here if no step reads its starting value.

    The formula of a step that runs is here if its default is never needed.
    """
    matched: "tuple[Element, ...]" = ()
    """The Decision steps in which a condition is true."""
    unmatched: "tuple[Element, ...]" = ()
    """The Decision steps in which no condition is true."""
    tested: "Mapping[Element, frozenset[str]]" = MappingProxyType({})
    """For each of those Decision steps, the values that its fields have."""

    @property
    def is_decided(self) -> bool:
        """Whether the conditions of some Decision step were evaluated."""
        return bool(self.matched or self.unmatched)


def may_have_unreached_parts(taskflow: "Element") -> bool:
    """A quick test, which most taskflows fail."""
    if compares_fields(taskflow) or _sets_a_field_again(taskflow):
        return True
    return any(preferred_by(each) for name in ("operation", "parameter") for each in in_steps(name, taskflow))


def unreached_in(taskflow: "Element", known: Mapping[str, str]) -> Unreached:
    """`known` has the inputs that are sure to have these values when the taskflow starts."""
    main = taskflow.find("{*}flow")
    if main is None or not may_have_unreached_parts(taskflow):
        return Unreached()
    try:
        if not _has_plain_links(main):
            return Unreached()
        walk = _Walk(taskflow, main, known, decides=True)
        # A step that no path leads to shows that the links mean something that is not understood here.
        if walk.skipped and _Walk(taskflow, main, known, decides=False).skipped:
            return Unreached()
    except RecursionError:
        return Unreached()
    parts = [*walk.skipped, *walk.unread(), *walk.unused_defaults]
    matched, unmatched = [], []
    for decision, taken in walk.decided.items():
        conditions = conditions_of(decision)
        if all(conditions[path] is None for path in taken):
            unmatched.append(decision)
        else:
            matched.append(decision)
        for path, condition in conditions.items():
            if condition is not None:
                parts.append(condition)
            # A Jump step may still lead into a path that the condition rules out.
            if path not in taken and walk.reached.isdisjoint(path):
                parts.append(path)
    elements = frozenset(element for part in parts for element in part.iter())
    return Unreached(elements, tuple(matched), tuple(unmatched), walk.tested)


class _Walk:
    """Goes along every path that a run can take, and keeps the values that each field may have."""

    def __init__(
        self, taskflow: "Element", main: "Element", known: Mapping[str, str], *, decides: bool
    ) -> None:
        self._taskflow, self._main, self._decides = taskflow, main, decides
        self._declared = declared_in(taskflow)
        self._untraced = _untraced_in(taskflow, main, self._declared)
        self._at_jumps: dict[str | None, _Values | None] = {}
        """What Jump steps bring to the step with each id."""
        self._read: set[Element] = set()
        self.reached: set[Element] = set()
        self.skipped: list[Element] = []
        self.decided: dict[Element, list[Element]] = {}
        """The paths taken by each Decision step that could be evaluated."""
        self.tested: dict[Element, frozenset[str]] = {}
        self.unused_defaults: set[Element] = set()
        """The formulas whose preferred field is sure to have a value."""
        start = self._at_the_start(known)
        # A jump back brings new values to steps that were already passed.
        earlier = None
        while earlier != self._at_jumps:
            earlier, self.skipped, self.decided = dict(self._at_jumps), [], {}
            self.unused_defaults = set()
            self._along(main, start)

    def unread(self) -> "list[Element]":
        """The declarations and operations whose values no step reads, though the field is in use.

        A field that nothing mentions may have an effect that flowmap does not know.
        """
        outside = _mentioned_in(part for part in self._taskflow if part is not self._main)
        in_use = _mentioned_in([self._main]) - outside
        setters = [(_target_of(each), each) for each in _assigning_in(self._main)]
        return [
            element
            for field, element in [*self._declared.items(), *setters]
            if element not in self._read and _stem(field) in in_use and _stem(field) not in self._untraced
        ]

    def _at_the_start(self, known: Mapping[str, str]) -> _Values:
        values: _Values = {}
        for field, element in self._declared.items():
            scope, _, name = field.partition(".")
            value = known.get(name) if scope == "input" else evaluated(initial_value(element), {})
            values[field] = frozenset({(element, value)})
        return values

    def _along(self, path: "Element", values: _Values | None) -> _Values | None:
        """The values after the path's last step. None if no run gets there."""
        for step in as_linked(path):
            values = _joined([values, self._at_jumps.get(step.get("id"))])
            if values is not None:
                self.reached.add(step)
            values = self._after(step, values)
        return values

    def _after(self, step: "Element", values: _Values | None) -> _Values | None:
        kind, paths = name_of(step), step.findall("{*}flow")
        own_parts = [part for part in step if part not in paths]
        if values is None:
            if kind not in _NO_STEPS:
                self.skipped += own_parts if paths else [step]
            return _joined([self._along(path, None) for path in paths])
        if kind == "assignment":
            return self._after_assigning(step, values)
        # A step that starts something may be inside a container with its error handlers.
        for part in (step, *own_parts):
            for element in handed_on_by(part):
                self._preferred_value(element, values)
        self._note_reading(own_parts, values)
        if kind == "jumpTo":
            for link in step.iterfind("{*}link[@targetId]"):
                target = link.get("targetId")
                self._at_jumps[target] = _joined([self._at_jumps.get(target), values])
        if kind in LEAVING:
            return None
        if kind == "container" and step.get("type") == "exclusive":
            return self._after_deciding(step, values)
        for path in paths:
            # Parallel paths all run. Any other path, such as an error handler, may or may not.
            after = self._along(path, values)
            is_sure = after is not None and step.get("type") == "parallel"
            values = after if is_sure else _joined([values, after])
        return values

    def _after_assigning(self, step: "Element", values: _Values) -> _Values:
        for operation in step:
            value = self._given_by(operation, values)
            if field := _target_of(operation):
                values = values | {field: frozenset({(operation, value)})}
        return values

    def _given_by(self, operation: "Element", values: _Values) -> Value:
        # A formula whose value is not followed must stay in the search.
        is_followed = "/" not in operation.get("to", "/") or assignment_by(operation)
        if is_followed and (value := self._preferred_value(operation, values)):
            return value
        self._note_reading([operation], values)
        value = value_of(operation)
        return evaluated(value, self._known(values, FIELD.findall(value or "")))

    def _preferred_value(self, element: "Element", values: _Values) -> Value:
        """The value of a formula that is sure not to need its default. Notes that, and what it reads."""
        preferred = preferred_by(element)
        value = self._known(values, [preferred]).get(preferred) if preferred else None
        if not (preferred and value and counts_as_given(value)):
            return None
        self._read.update(setter for setter, _ in values[preferred])
        self.unused_defaults.update(element.findall("{*}expression"))
        return value

    def _after_deciding(self, decision: "Element", values: _Values) -> _Values | None:
        conditions = conditions_of(decision)
        texts = (text for each in conditions.values() if each is not None for text in each.itertext())
        known = self._known(values, FIELD.findall(" ".join(texts)))
        taken = paths_taken(decision, known) if self._decides else None
        if taken is None:
            taken, may_take_none = list(conditions), None not in conditions.values()
        else:
            self.decided[decision], may_take_none = taken, not taken
            self.tested[decision] = frozenset(filter(None, known.values()))
        ends = [self._along(path, values if path in taken else None) for path in conditions]
        return _joined([*ends, values] if may_take_none else ends)

    def _known(self, values: _Values, fields: list[str]) -> dict[str, Value]:
        known: dict[str, Value] = {}
        for field in fields:
            possible = {value for _, value in values.get(field, ())}
            if len(possible) == 1 and field in self._declared and _stem(field) not in self._untraced:
                known[field] = possible.pop()
        return known

    def _note_reading(self, parts: "list[Element]", values: _Values) -> None:
        mentioned = _mentioned_in(parts, self.unused_defaults)
        for field, setters in values.items() if mentioned else ():
            if _stem(field) in mentioned:
                self._read.update(element for element, _ in setters)


def _joined(ways: list[_Values | None]) -> _Values | None:
    """The values where several ways meet."""
    open_ways = [values for values in ways if values is not None]
    if len(open_ways) < 2:
        return open_ways[0] if open_ways else None
    joined = dict(open_ways[0])
    for values in open_ways[1:]:
        for field, setters in values.items():
            joined[field] = joined.get(field, setters) | setters
    return joined


def _sets_a_field_again(taskflow: "Element") -> bool:
    counts = Counter(map(_target_of, _assigning_in(taskflow)))
    declared = declared_in(taskflow) if counts else {}
    for field in counts.keys() & declared.keys():
        if field.startswith("input.") or initial_value(declared[field]):
            return True
    return any(count > 1 for count in counts.values())


def _has_plain_links(main: "Element") -> bool:
    """Whether each step leads to at most one other in its own path, and each jump to a step."""
    paths = [list(path) for path in in_steps("flow", main)]
    every_id = {step.get("id") for steps in paths for step in steps}
    for steps in paths:
        free = {step.get("id") for step in steps}
        for step in steps:
            links = [link for link in step.iterfind("{*}link") if link.get("type") != "containerLink"]
            targets = {link.get("targetId") for link in links}
            if name_of(step) == "jumpTo":
                if not targets or not targets <= every_id:
                    return False
            elif len(targets) > 1 or not targets <= free:
                return False
            else:
                free -= targets
    return True


def _untraced_in(taskflow: "Element", main: "Element", declared: Iterable[str]) -> set[str]:
    """The fields that may change at any time: outside Assignment steps, or in a path beside their use."""
    traced = set(_assigning_in(main))
    others = (_target_of(each) for each in in_steps("operation", taskflow) if each not in traced)
    # A task's results are parts of its field, and are not what an Assignment step sets.
    untraced = {_stem(field) for field in others if "/output" not in field}
    # A formula spells `temp.Data Task 1` as `$temp.DataTask1`, so its uses cannot all be found.
    names = (_target_of(each).partition("/")[0] for each in traced)
    untraced.update(_stem(name) for name in (*names, *declared) if _stem(name) != name)
    for container in in_steps("container", main):
        paths = container.findall("{*}flow") if container.get("type") == "parallel" else []
        written = [{_stem(_target_of(each)) for each in _assigning_in(path)} for path in paths]
        if not any(written):
            continue
        uses = Counter[str]()
        for path, fields in zip(paths, written, strict=True):
            uses.update(fields | _mentioned_in([path]))
        may_be_cut_short = any(name_of(element) in LEAVING for element in container.iter())
        for fields in written:
            untraced.update(field for field in fields if may_be_cut_short or uses[field] > 1)
    return untraced


def _assigning_in(part: "Element") -> "list[Element]":
    return [operation for step in in_steps("assignment", part) for operation in step if operation.get("to")]


def _target_of(operation: "Element") -> str:
    return operation.get("to", "").replace("[1]", "")


@lru_cache(maxsize=4096)
def _stem(field: str) -> str:
    """The field as `_mentioned_in` gives it. Empty for an output, which the taskflow's caller reads."""
    match = _MENTION.match(field)
    return match[0] if match else ""


def _mentioned_in(parts: "Iterable[Element]", left_out: "Container[Element]" = ()) -> set[str]:
    elements = (element for part in parts for element in part.iter() if element not in left_out)
    return set(
        _MENTION.findall(" ".join(text for each in elements for text in (each.text, each.tail) if text))
    )
