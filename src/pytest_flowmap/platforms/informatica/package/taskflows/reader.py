"""Reads a taskflow's steps, inputs and fields."""

from collections.abc import Callable, Mapping, Set
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.platforms.informatica.package.assets import guid_in, main_object
from pytest_flowmap.platforms.informatica.package.taskflows.decisions import compared_in
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    Assignment,
    Setter,
    Started,
    Value,
    all_named,
    assignment_by,
    commands_of,
    evaluated,
    flow_in,
    handed_on_by,
    initial_value,
    name_of,
    started_by,
    title_of,
    value_in_a_run,
)
from pytest_flowmap.platforms.informatica.package.taskflows.gaps import Gap, gaps_in, starts_in
from pytest_flowmap.platforms.informatica.package.taskflows.handovers import Handovers
from pytest_flowmap.platforms.informatica.package.taskflows.reach import (
    Unreached,
    may_have_unreached_parts,
    unreached_in,
)

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Known = frozenset[tuple[str, str]]
"""The names and values of the inputs by which a taskflow's Decision steps were evaluated."""


class Step(NamedTuple):
    """One start of a task, or of a sub-taskflow, whose inputs are then the assignments."""

    guid: str | None = None
    task_name: str | None = None
    assignments: tuple[Assignment, ...] = ()
    depends_on_a_branch: bool = False
    """Whether the same step starts the task with other values after another branch."""
    title: str = ""

    def starts_the_same_as(self, other: "Step") -> bool:
        return (self.guid, self.task_name) == (other.guid, other.task_name)


class Taskflow(Struct, frozen=True):
    """All that a taskflow may do. `started_with` narrows that down to what one run can do."""

    steps: list[Step]
    subflows: list[Step] = []
    inputs: dict[str, Value] = {}
    """Each input's initial value."""
    unread_inputs: frozenset[str] = frozenset()
    """The inputs that are overwritten before any step reads them, or are read only on a path not taken."""
    assigned: dict[str, Value] = {}
    """The fields that the taskflow sets itself."""
    setters: dict[str, list[Setter]] = {}
    parameter_set: str | None = None
    starts_by_itself: bool = False
    """Whether its XML shows a way to start it without a calling taskflow."""
    commands: list[tuple[str, str]] = []
    """Each value that a command or a service is given, after the title of its step."""
    is_decided: bool = False
    """Whether the conditions of some Decision step were evaluated."""
    compared: frozenset[str] = frozenset()
    """If so, the texts that its Decision steps test for."""
    gaps: tuple[Gap, ...] = ()
    start_counts: dict[Started, int] = {}
    """If a Decision step was evaluated, how many steps of this run start each task and sub-taskflow."""
    known: Known = frozenset()
    may_be_narrowed: bool = False
    narrowed: "dict[Known, Taskflow]" = {}

    @property
    def runs_alone(self) -> bool:
        # A parameter set gives its values only to a taskflow that is started by itself.
        return self.starts_by_itself or self.parameter_set is not None

    def started_with(self, certain: Mapping[str, Value], read_xml: "Callable[[], Element]") -> "Taskflow":
        """Without the paths that a run with these inputs cannot take, and the values that no step reads.

        The XML is too large to keep, and few taskflows need it again.
        """
        if not self.may_be_narrowed:
            return self
        known = frozenset((name, value) for name, value in certain.items() if value)
        if known not in self.narrowed:
            self.narrowed[known] = read_taskflow(read_xml(), known)
        return self.narrowed[known]

    def starting_values(self, given: dict[str, Value]) -> dict[str, Value]:
        return {name: given.get(name, evaluated(initial, {})) for name, initial in self.inputs.items()}

    def fields(self, given: dict[str, Value]) -> dict[str, Value]:
        """Its fields' values, in a run that is given these inputs."""
        starting = self.starting_values(given).items()
        read = {f"input.{name}": value for name, value in starting if name not in self.unread_inputs}
        fields = read | dict.fromkeys(self.assigned)
        for name, value in self.assigned.items():
            # An input that is read both before and after it is set has two values.
            fields[name] = None if name in read else evaluated(value, fields)
        return fields


class _LinearStep(Struct):
    taskId: str | None = None
    name: str | None = None


class _Linear(Struct):
    tasks: list[_LinearStep] = []


def read_linear_taskflow(asset: Archive) -> Taskflow:
    tasks = main_object(asset, "workflow.json").convert(_Linear).tasks
    return Taskflow([Step(guid_in(task.taskId), task.name) for task in tasks])


def read_taskflow(root: "Element", known: Known | None = None) -> Taskflow:
    """With `known`, only what a run with those inputs can reach."""
    flow = flow_in(root)
    left_out = Unreached() if known is None else unreached_in(flow, dict(known))
    unreached, is_decided = left_out.elements, left_out.is_decided
    services = [service for service in all_named("service", flow) if service not in unreached]
    handovers = Handovers(flow, unreached)
    steps = []
    # Looking for parents is slow, and most taskflows have no subflow.
    subflows = flow.iterfind(".//{*}subflowGUID/..") if all_named("subflowGUID", flow) else ()
    for service in services:
        if started := started_by(service):
            starts = handovers.starts_by(service)
            for operations in starts:
                # Real taskflows write each value twice, under two paths.
                assignments = dict.fromkeys(
                    filter(None, (assignment_by(each, unreached) for each in operations))
                )
                has_branches = len(starts) > 1
                steps.append(Step(*started, tuple(assignments), has_branches, title_of(service)))
    inputs = {item.get("name", ""): item for item in flow.iterfind("{*}input/{*}parameter")}
    return Taskflow(
        steps,
        subflows=[_subflow(element, unreached) for element in subflows if element not in unreached],
        inputs={name: initial_value(item) for name, item in inputs.items()},
        unread_inputs=frozenset(name for name, item in inputs.items() if item in unreached),
        assigned=handovers.assigned,
        setters=handovers.setters,
        parameter_set=flow.findtext("{*}parameterSet", "").strip() or None,
        starts_by_itself=_starts_by_itself(flow),
        commands=[command for service in services for command in commands_of(service)],
        is_decided=is_decided,
        compared=compared_in(flow) if is_decided else frozenset(),
        gaps=tuple(gaps_in(left_out)),
        start_counts=starts_in(flow, unreached) if is_decided else {},
        known=known or frozenset(),
        may_be_narrowed=known is None and may_have_unreached_parts(flow),
    )


def _starts_by_itself(flow: "Element") -> bool:
    """An event such as a file listener starts it, or someone is allowed to start it by a request."""
    for binding in flow.iterfind("{*}deployment/*"):
        # The designer writes an empty `rest` for every taskflow that has no event.
        is_open = binding.find("{*}allowAnonymousAccess") is not None
        has_callers = name_of(binding) == "rest" and (is_open or "".join(binding.itertext()).strip())
        if has_callers or name_of(binding) == "event":
            return True
    return False


def _subflow(element: "Element", unreached: "Set[Element]") -> Step:
    given = handed_on_by(element)
    inputs = tuple(
        Assignment("parameter", value_in_a_run(item, unreached), item.get("name", "")) for item in given
    )
    return Step(element.findtext("{*}subflowGUID", "").strip(), assignments=inputs, title=title_of(element))
