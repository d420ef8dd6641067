"""Finds the operations that give a task its values: those of its step, and those of Assignment steps."""

from collections.abc import Set
from typing import TYPE_CHECKING

from propcache import cached_property

from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    FIELD,
    OPERATIONS,
    Assignment,
    all_named,
    assignment_by,
    initial_value,
    only_values,
    setters_in,
    text_of,
    value_of,
)
from pytest_flowmap.platforms.informatica.package.taskflows.order import Order

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


class Handovers:
    def __init__(self, flow: "Element", unreached: "Set[Element]") -> None:
        self._flow, self._unreached = flow, unreached
        self.setters = setters_in(flow, unreached)
        self.assigned = only_values(self.setters)
        self._parts: dict[str, dict[Assignment, dict[Element, Element]]] = {}
        """By field and by what they set in a task: the Assignment steps, each with its operation.

        `temp.Load[1]/inout[1]/db` sets a parameter for the step that is later given `temp.Load`.
        """
        self._setters: dict[str, list[Element]] = {}
        """By field, the Assignment steps that set all of it."""
        for step in all_named("assignment", flow):
            for operation in step:
                if operation in unreached:
                    continue
                field, slash, _ = operation.get("to", "").partition("/")
                if not slash:
                    self._setters.setdefault(field, []).append(step)
                elif assignment := assignment_by(operation):
                    by_target = self._parts.setdefault(field.removesuffix("[1]"), {})
                    by_target.setdefault(assignment._replace(value=None), {})[step] = operation

    def starts_by(self, service: "Element") -> "list[list[Element]]":
        """The operations in force, in order, for each way in which the step may start its task.

        There are several ways if an Assignment step is in a branch. Each possible value is in one of them.
        """
        own = service.findall(OPERATIONS)
        choices: list[list[Element | None]] = []
        for field in dict.fromkeys(map(text_of, own)):
            for by_step in self._parts.get(field, {}).values():
                steps = self._order.last_before(service, by_step)
                choices.append([None if step is None else by_step[step] for step in steps])
        for operation in own:
            choices.append([operation, None] if self._may_be_empty(operation, service) else [operation])
        ways = range(max(map(len, choices), default=1))
        chosen = [[options[min(way, len(options) - 1)] for options in choices] for way in ways]
        return [[operation for operation in each if operation is not None] for each in chosen]

    def _may_be_empty(self, operation: "Element", service: "Element") -> bool:
        """Whether its value is a temporary field that the Assignment steps may not have set by then."""
        field = FIELD.fullmatch(value_of(operation) or "") if self._empty_at_first else None
        if field is None or field[1] not in self._empty_at_first:
            return False
        return None in self._order.last_before(service, self._setters[field[1]])

    @cached_property
    def _empty_at_first(self) -> set[str]:
        """The temporary fields that start empty, and whose later value is known before the run."""
        fields = {
            f"temp.{field.get('name')}": field for field in self._flow.iterfind("{*}tempFields/{*}field")
        }
        empty = [name for name in self._setters if name in fields and not initial_value(fields[name])]
        known = {name: value for name in empty if (value := self.assigned.get(name)) is not None}
        return {name for name, value in known.items() if "{$" not in FIELD.sub("", value)}

    @cached_property
    def _order(self) -> Order:
        return Order(self._flow, self._unreached)
