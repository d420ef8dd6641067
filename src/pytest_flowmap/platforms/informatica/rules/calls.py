"""One run of a taskflow: the values that its steps hand on, in the target and in the source."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytest_flowmap.model.log import Log
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Assignment, Value, evaluated
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Step, Taskflow

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Assignments = tuple[Assignment, ...]


class Inputs(NamedTuple):
    """What a taskflow is started with. An input that is left out has its initial value."""

    given: dict[str, Value]
    exported: dict[str, Value]
    """What it is started with in the source."""
    certain: dict[str, Value]
    """The values that every start has. Only these may decide a Decision step."""


def inputs_of_a_case(flow: Taskflow, given: dict[str, Value], environment: str | None) -> Inputs:
    """Any request may replace an initial value such as `full_load=false`, so those are not certain.

    The tested environment's own name is, since no start there has a reason to give another.
    """
    naming_it = {name: value for name, value in flow.inputs.items() if _names(value, environment)}
    return Inputs(given, {}, naming_it | given)


def inputs_from_a_step(subflow: Taskflow, handed: Inputs) -> Inputs:
    """Only the step that starts a sub-taskflow can give it inputs, unless it has a parameter set."""
    if subflow.parameter_set:
        return handed
    initial = {name: evaluated(value or "", {}) for name, value in subflow.inputs.items()}
    return Inputs(initial | handed.given, initial | handed.exported, initial | handed.certain)


class Call:
    def __init__(self, flow: Taskflow, inputs: Inputs, read_xml: "Callable[[], Element]", log: Log) -> None:
        self.flow = flow.started_with(inputs.certain, read_xml)
        """The taskflow, without the paths that this run cannot take."""
        self.fields = self.flow.fields(inputs.given)
        self._inputs = inputs
        self._exported = self.flow.fields(inputs.exported)
        self._in_source = self.flow
        # Without a table, another path with another value passes as a move. So there it must be clear that
        # the input is about the environment, and not about the kind of load.
        may_switch = log.places or any(_names(value, log.environment) for value in inputs.certain.values())
        if self.flow.is_decided and may_switch:
            self._in_source = flow.started_with(flow.starting_values(inputs.exported), read_xml)
        is_same = self._in_source is self.flow
        self._source_fields = self._exported if is_same else self._in_source.fields(inputs.exported)

    def inputs_in_force(self) -> Iterator[tuple[str, str]]:
        """The inputs whose starting values a step may read, with those values."""
        for name, value in self.flow.starting_values(self._inputs.given).items():
            if name not in self.flow.unread_inputs:
                yield name, value or ""

    def tasks(self) -> Iterator[tuple[Step, Assignments, Assignments]]:
        """Each step that starts a task, with what it hands on here and in the source."""
        for step in self.flow.steps:
            as_exported = self._as_exported(step, self.flow.steps, self._in_source.steps)
            yield step, handed_by(step, self.fields), as_exported

    def subflows(self) -> Iterator[tuple[Step, Inputs]]:
        flow = self.flow
        # A field that the taskflow sets may not have that value yet, or not on every path.
        certain = {f"input.{name}": value for name, value in self._inputs.certain.items()}
        certain |= dict.fromkeys(flow.assigned)
        for step in flow.subflows:
            as_exported = self._as_exported(step, flow.subflows, self._in_source.subflows)
            handed = handed_by(step, self.fields), as_exported, handed_by(step, certain)
            yield step, Inputs(*({item.name: item.value for item in items} for items in handed))

    def _as_exported(self, step: Step, here: Sequence[Step], in_source: Sequence[Step]) -> Assignments:
        """If the source takes another path, the values come from its step that starts the same thing."""
        own = handed_by(step, self._exported)
        if self._in_source is self.flow:
            return own
        ours = [each for each in here if each.starts_the_same_as(step)]
        theirs = [handed_by(each, self._source_fields) for each in in_source if each.starts_the_same_as(step)]
        if len(ours) == len(theirs):
            paired = theirs[ours.index(step)]
        else:
            agreed = set(own).intersection(*theirs) if theirs else set()
            paired = tuple(item if item in agreed else item._replace(value=None) for item in own)
        # A value that an input changes on this very path says best what it replaces.
        given = handed_by(step, self.fields)
        return (*paired, *(item for item in own if item not in given))


def handed_by(step: Step, fields: dict[str, Value]) -> Assignments:
    return tuple(item._replace(value=evaluated(item.value, fields)) for item in step.assignments)


def _names(value: Value, environment: str | None) -> bool:
    return bool(value and environment and value.lower() == environment.lower())
