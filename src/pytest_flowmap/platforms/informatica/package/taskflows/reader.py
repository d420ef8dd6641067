"""Reads a taskflow's steps, inputs and fields."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.platforms.informatica.package.assets import guid_in, main_object
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    FIELD,
    Assignment,
    Value,
    all_named,
    assignment_by,
    commands_of,
    flow_in,
    initial_value,
    starts_a_task,
    text_of,
    value_of,
)
from pytest_flowmap.platforms.informatica.package.taskflows.handovers import Handovers

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_LONGEST_VALUE = 100_000


class Step(NamedTuple):
    """One start of a task."""

    guid: str | None = None
    task_name: str | None = None
    assignments: tuple[Assignment, ...] = ()
    depends_on_a_branch: bool = False
    """Whether the same step starts the task with other values after another branch."""


class Subflow(NamedTuple):
    guid: str
    inputs: dict[str, Value]


class Taskflow(Struct, frozen=True):
    steps: list[Step]
    subflows: list[Subflow] = []
    inputs: dict[str, Value] = {}
    """Each input's initial value."""
    assigned: dict[str, Value] = {}
    """The fields that the taskflow sets itself."""
    parameter_set: str | None = None
    commands: list[tuple[str, str]] = []
    """Each value that a command or a service is given, after the title of its step."""

    def fields(self, given: dict[str, Value]) -> dict[str, Value]:
        """Its fields' values, in a run that is given these inputs."""
        fields = {
            f"input.{name}": given.get(name, evaluated(initial, {})) for name, initial in self.inputs.items()
        }
        for name, value in self.assigned.items():
            fields[name] = None if name in fields else evaluated(value, fields)
        return fields


def filled_in(text: str, fields: dict[str, Value]) -> str:
    """The text with the values of the fields that are known."""
    filled = FIELD.sub(lambda match: match[0] if (value := fields.get(match[1])) is None else value, text)
    return text if len(filled) > _LONGEST_VALUE else filled


def evaluated(value: Value, fields: dict[str, Value]) -> Value:
    if value is None or any(fields.get(name) is None for name in FIELD.findall(value)):
        return None
    text = FIELD.sub(lambda match: fields[match[1]] or "", value)
    return None if "{$" in text or len(text) > _LONGEST_VALUE else text


class _LinearStep(Struct):
    taskId: str | None = None
    name: str | None = None


class _Linear(Struct):
    tasks: list[_LinearStep] = []


def read_linear_taskflow(asset: Archive) -> Taskflow:
    tasks = main_object(asset, "workflow.json").convert(_Linear).tasks
    return Taskflow([Step(guid_in(task.taskId), task.name) for task in tasks])


def read_taskflow(root: "Element") -> Taskflow:
    flow = flow_in(root)
    steps, services = [], all_named("service", flow)
    handovers = Handovers(flow)
    # Looking for parents is slow, and most taskflows have no subflow.
    subflows = flow.iterfind(".//{*}subflowGUID/..") if all_named("subflowGUID", flow) else ()
    for service in services:
        if starts_a_task(service):
            given = {item.get("name"): text_of(item) for item in service.iterfind("{*}serviceInput/*")}
            starts = handovers.starts_by(service)
            for operations in starts:
                # Real taskflows write each value twice, under two paths.
                assignments = dict.fromkeys(filter(None, map(assignment_by, operations)))
                steps.append(
                    Step(given.get("GUID"), given.get("Task Name"), tuple(assignments), len(starts) > 1)
                )
    return Taskflow(
        steps,
        subflows=list(map(_subflow, subflows)),
        inputs={item.get("name", ""): initial_value(item) for item in flow.iterfind("{*}input/{*}parameter")},
        assigned=handovers.assigned,
        parameter_set=flow.findtext("{*}parameterSet", "").strip() or None,
        commands=[command for service in services for command in commands_of(service)],
    )


def _subflow(element: "Element") -> Subflow:
    inputs = {item.get("name", ""): value_of(item) for item in element.iterfind("{*}input/{*}parameter")}
    return Subflow(element.findtext("{*}subflowGUID", "").strip(), inputs)
