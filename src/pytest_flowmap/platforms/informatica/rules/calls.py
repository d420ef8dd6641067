"""One run of a taskflow: the values that its steps hand on, in the target and in the source."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytest_flowmap.model.log import Log
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Value, evaluated
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Step, Taskflow
from pytest_flowmap.platforms.informatica.rules.field_secrets import secrets_of
from pytest_flowmap.platforms.informatica.rules.source_paths import (
    Assignments,
    counterparts,
    deciding_in_source,
    is_name_of,
)

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


class Inputs(NamedTuple):
    """What a taskflow is started with. An input that is left out has its initial value."""

    given: dict[str, Value]
    exported: dict[str, Value]
    """What it is started with in the source."""
    certain: dict[str, Value]
    """The values that every start has. Only these may decide a Decision step."""
    may_come_from_a_set: bool = False
    """Whether a parameter set may replace the initial values without flowmap seeing it."""


def inputs_of_a_case(
    flow: Taskflow, given: dict[str, Value], environment: str | None, *, has_set: bool
) -> Inputs:
    """Any request may replace an initial value such as `full_load=false`, so those are not certain.

    The tested environment's own name is, since no start there has a reason to give another.
    """
    if flow.parameter_set and not has_set:
        return Inputs(given, {}, given, may_come_from_a_set=True)
    naming_it = {name: value for name, value in flow.inputs.items() if is_name_of(environment, value)}
    return Inputs(given, {}, naming_it | given)


def inputs_from_a_step(subflow: Taskflow, handed: Inputs) -> Inputs:
    """Only the step that starts a sub-taskflow can give it inputs, unless there is a parameter set."""
    if subflow.parameter_set:
        return handed._replace(may_come_from_a_set=True)
    initial = {name: evaluated(value or "", {}) for name, value in subflow.inputs.items()}
    certain = handed.certain if handed.may_come_from_a_set else initial | handed.certain
    return handed._replace(given=initial | handed.given, exported=initial | handed.exported, certain=certain)


class Call:
    def __init__(
        self, flow: Taskflow, inputs: Inputs, read_xml: "Callable[[], Element] | None", log: Log
    ) -> None:
        """Without `read_xml`, the run takes every path."""
        self.flow = flow.started_with(inputs.certain, read_xml) if read_xml else flow
        """The taskflow, without the paths that this run cannot take."""
        self.fields = self.flow.fields(inputs.given)
        self._whole, self._inputs, self._places = flow, inputs, log.places
        self._exported = self.flow.fields(inputs.exported)
        self.in_source = self.flow
        """The taskflow, without the paths that the source's run cannot take."""
        if read_xml and self.flow.is_decided:
            exported = flow.starting_values(inputs.exported)
            deciding = {
                name: value and deciding_in_source(name, value, exported.get(name), self.flow.compared, log)
                for name, value in inputs.certain.items()
            }
            self.in_source = flow.started_with(deciding, read_xml)
        is_same = self.in_source is self.flow
        self._source_fields = self._exported if is_same else self.in_source.fields(inputs.exported)

    @property
    def is_narrowed(self) -> bool:
        return self.flow is not self._whole

    def secrets(self) -> Iterator[str]:
        states = self.fields, self._exported, self._source_fields
        return secrets_of(self._whole, self._inputs.given, states)

    def inputs_in_force(self) -> Iterator[tuple[str, str]]:
        """The inputs whose starting values a step may read, with those values."""
        for name, value in self.flow.starting_values(self._inputs.given).items():
            if name not in self.flow.unread_inputs:
                yield name, value or ""

    def tasks(self) -> Iterator[tuple[Step, Assignments, Assignments]]:
        """Each step that starts a task, with what it hands on here and in the source."""
        return self._handed(self.flow.steps, self.in_source.steps)

    def subflows(self) -> Iterator[tuple[Step, Inputs]]:
        # A field that the taskflow sets may not have that value yet, or not on every path.
        certain = {f"input.{name}": value for name, value in self._inputs.certain.items()}
        certain |= dict.fromkeys(self.flow.assigned)
        for step, given, exported in self._handed(self.flow.subflows, self.in_source.subflows):
            values = _by_name(given), _by_name(exported), _by_name(handed_by(step, certain))
            yield step, Inputs(*values, self._inputs.may_come_from_a_set)

    def _handed(
        self, here: Sequence[Step], in_source: Sequence[Step]
    ) -> Iterator[tuple[Step, Assignments, Assignments]]:
        for index, step in enumerate(here):
            exported = handed_by(step, self._exported)
            if self.in_source is not self.flow:
                exported = self._on_the_sources_path(index, here, in_source)
            yield step, handed_by(step, self.fields), exported

    def _on_the_sources_path(
        self, index: int, here: Sequence[Step], in_source: Sequence[Step]
    ) -> Assignments:
        """The source takes another path, so the values come from its step that starts the same thing."""
        step = here[index]
        own, given = handed_by(step, self._exported), handed_by(step, self.fields)
        ours = [handed_by(each, self.fields) for each in here if each.starts_the_same_as(step)]
        theirs = [handed_by(each, self._source_fields) for each in in_source if each.starts_the_same_as(step)]
        earlier = sum(each.starts_the_same_as(step) for each in here[:index])
        paired = counterparts(ours, theirs, self._places)[earlier]
        if paired is None:
            agreed = set(own).intersection(*theirs) if theirs else set()
            paired = tuple(item if item in agreed else item._replace(value=None) for item in own)
        # A value that an input changes on this very path says best what it replaces.
        return (*paired, *(item for item in own if item not in given))


def handed_by(step: Step, fields: dict[str, Value]) -> Assignments:
    return tuple(item._replace(value=evaluated(item.value, fields)) for item in step.assignments)


def _by_name(assignments: Assignments) -> dict[str, Value]:
    return {item.name: item.value for item in assignments}
