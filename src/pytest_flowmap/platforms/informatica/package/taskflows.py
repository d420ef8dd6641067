"""Reads which tasks a taskflow starts, and what it hands them."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.assets import guid_in, main_object

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Value = str | None
"""A text that may refer to fields, as `{$input.Region}`. None if the value is known only at run time."""
Sets = Literal["parameter", "connection", "object", "parameterFileName", "parameterFileDir"]

_FIELD = lazy_regex(r"\{\$((?:input|temp)\.[\w-]+)\}")
_INPUT = lazy_regex(r"\binput\.([\w-]+)")
_FILE = lazy_regex(r"/taskProperties(?:\[1\])?/(parameterFileName|parameterFileDir)$")
_ENDPOINT = lazy_regex(r"/input(?:\[1\])?/(source|target|lookup)(?:\[1\])?/([^/\[]+)(?:\[1\])?/(\w+)$")
_PARAMETER = lazy_regex(r"/(?:input|inout)(?:\[1\])?/([^/\[]+)(?:\[1\])?$")
_OPERATIONS = "{*}serviceInput/{*}parameter/{*}operation"
_DATA_TASK = "ICSExecuteDataTask"
_CALL = lazy_regex(r"\w+:[\w-]+\(")
_LONGEST_VALUE = 100_000


class Assignment(NamedTuple):
    sets: Sets
    value: Value
    name: str = ""
    """The parameter, or the transformation whose connection or object it sets."""
    role: str = ""


class Step(NamedTuple):
    """One start of a task."""

    guid: str | None = None
    task_name: str | None = None
    assignments: tuple[Assignment, ...] = ()


class Subflow(NamedTuple):
    guid: str
    inputs: dict[str, Value]


class Taskflow(Struct, frozen=True):
    steps: list[Step]
    subflows: list[Subflow] = []
    inputs: dict[str, Value] = {}
    """Each input's initial value."""
    assigned: dict[str, Value] = {}
    """The fields that the taskflow sets itself, as `temp.Folder`. One that gets several values has None."""
    parameter_set: str | None = None
    commands: list[tuple[str, str]] = []
    """The title of a step that runs a command or calls a service, and each value that it is given."""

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
    filled = _FIELD.sub(lambda match: match[0] if (value := fields.get(match[1])) is None else value, text)
    return text if len(filled) > _LONGEST_VALUE else filled


def evaluated(value: Value, fields: dict[str, Value]) -> Value:
    if value is None or any(fields.get(name) is None for name in _FIELD.findall(value)):
        return None
    text = _FIELD.sub(lambda match: fields[match[1]] or "", value)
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
    flow = _flow_in(root)
    steps, services = [], _all_named("service", flow)
    prepared = _prepared(flow)
    # Looking for parents is slow, and most taskflows have no subflow.
    subflows = flow.iterfind(".//{*}subflowGUID/..") if _all_named("subflowGUID", flow) else ()
    for service in services:
        if _starts_a_task(service):
            given = {item.get("name"): _text(item) for item in service.iterfind("{*}serviceInput/*")}
            steps.append(Step(given.get("GUID"), given.get("Task Name"), _assignments(service, prepared)))
    return Taskflow(
        steps,
        subflows=list(map(_subflow, subflows)),
        inputs={item.get("name", ""): _initial(item) for item in flow.iterfind("{*}input/{*}parameter")},
        assigned=_assigned(flow),
        parameter_set=flow.findtext("{*}parameterSet", "").strip() or None,
        commands=[command for service in services for command in _commands(service)],
    )


def _flow_in(root: "Element") -> "Element":
    """The taskflow, without the envelope in which it may be exported."""
    flow = root.find(".//{*}taskflow")
    return root if flow is None else flow


def _all_named(name: str, flow: "Element") -> "list[Element]":
    """The elements of that name in any namespace. `iterfind` takes three times as long."""
    candidates = [element for element in flow.iter() if name in element.tag]
    return [element for element in candidates if element.tag.rpartition("}")[2] == name]


class Followed(NamedTuple):
    elements: "set[Element]"
    other_inputs: set[str]
    """The inputs whose values go somewhere else too, or nowhere. Their values in force must be searched."""


def followed_in(root: "Element") -> Followed:
    """The elements whose values a run of the taskflow takes, whole, to its tasks and commands.

    A formula, or a field that gets several values, is known only at run time. It must still be searched.
    """
    flow = _flow_in(root)
    assigned = _assigned(flow)
    unknown = {name for name, value in assigned.items() if value is None or name.startswith("input.")}
    handed_on = list(root.iterfind(".//{*}subflowGUID/../{*}input/*"))
    commands: list[Element] = []
    for service in _all_named("service", root):
        if _starts_a_task(service):
            handed_on += filter(_assignment, service.iterfind(_OPERATIONS))
        elif _commands(service):
            commands += service.iterfind("{*}serviceInput")
    followed = [*filter(_is_known_beforehand, handed_on), *commands]
    values = [_value(item) or "" for element in followed for item in element.iter()]
    fields = set(_FIELD.findall(" ".join(values))) - unknown
    setters = [item for item in _all_named("operation", root) if item.get("to") in fields]
    setters = list(filter(_is_known_beforehand, setters))
    fields.update(set(_FIELD.findall(" ".join(_value(item) or "" for item in setters))) - unknown)
    inputs = list(flow.iterfind("{*}input/{*}parameter"))
    temporary = (item for item in root.iterfind(".//{*}tempFields/*") if f"temp.{item.get('name')}" in fields)
    elements = {*followed, *setters, *filter(_starts_as_a_constant, [*inputs, *temporary])}
    in_others = set(_INPUT.findall(" ".join(_texts_outside(root, elements))))
    names = {item.get("name", "") for item in inputs}
    return Followed(elements, {name for name in names if name in in_others or f"input.{name}" not in fields})


def _starts_as_a_constant(field: "Element") -> bool:
    return "{$" not in (_initial(field) or "") and field.find(".//{*}expression") is None


def _texts_outside(root: "Element", skipped: "set[Element]") -> Iterator[str]:
    pending = [root]
    for element in pending:
        pending += (child for child in element if child not in skipped)
        yield element.text or ""


def _is_known_beforehand(element: "Element") -> bool:
    """Whether it is a plain text or just one field. A text with fields in it is lost if one is unknown."""
    value = _value(element)
    return value is not None and ("{$" not in value or _FIELD.fullmatch(value) is not None)


def _starts_a_task(service: "Element") -> bool:
    name = service.findtext("{*}serviceName", "").strip()
    return name == _DATA_TASK or name.startswith("DIExecuteServiceTask")


def _prepared(flow: "Element") -> "dict[str, list[Element]]":
    """The operations of Assignment steps that set a part of a field, by that field.

    `temp.Load[1]/inout[1]/db` sets a parameter for the step that is later given `temp.Load`.
    """
    by_field: dict[str, list[Element]] = {}
    for operation in (each for step in _all_named("assignment", flow) for each in step):
        field, slash, _ = operation.get("to", "").partition("/")
        if slash:
            by_field.setdefault(field.removesuffix("[1]"), []).append(operation)
    return by_field


def _assignments(service: "Element", prepared: "dict[str, list[Element]]") -> tuple[Assignment, ...]:
    """The values that a step sets, without repeats. Real taskflows write each one twice, under two paths."""
    operations = list(service.iterfind(_OPERATIONS))
    earlier: dict[Assignment, Value] = {}
    before = [operation for own in operations for operation in prepared.get(_text(own), ())]
    for item in filter(None, map(_assignment, before)):
        # Which of several Assignment steps comes last is known only at run time.
        target = item._replace(value=None)
        earlier[target] = item.value if earlier.get(target, item.value) == item.value else None
    first = (target._replace(value=value) for target, value in earlier.items())
    return tuple(dict.fromkeys([*first, *filter(None, map(_assignment, operations))]))


def _assignment(operation: "Element") -> Assignment | None:
    path, value = operation.get("to", ""), _value(operation)
    if match := _FILE.search(path):
        return Assignment(
            "parameterFileName" if match[1] == "parameterFileName" else "parameterFileDir", value
        )
    if (match := _ENDPOINT.search(path)) and match[3] in ("connection", "object"):
        return Assignment("connection" if match[3] == "connection" else "object", value, match[2], match[1])
    match = _PARAMETER.search(path)
    return Assignment("parameter", value, match[1]) if match else None


def _commands(service: "Element") -> list[tuple[str, str]]:
    if (
        _starts_a_task(service)
        or service.findtext("{*}serviceName", "").strip() == "emailNotificationService"
    ):
        return []
    title = service.findtext("{*}title", "").strip() or "command"
    given = [
        item for item in service.iterfind("{*}serviceInput//*") if item.get("source") not in (None, "nested")
    ]
    return [(title, _value(item) or "".join(item.itertext()).strip()) for item in given]


def _subflow(element: "Element") -> Subflow:
    inputs = {item.get("name", ""): _value(item) for item in element.iterfind("{*}input/{*}parameter")}
    return Subflow(element.findtext("{*}subflowGUID", "").strip(), inputs)


def _assigned(flow: "Element") -> dict[str, Value]:
    values: dict[str, set[Value]] = {}
    for field in flow.iterfind("{*}tempFields/{*}field"):
        if initial := _initial(field):
            values[f"temp.{field.get('name')}"] = {initial}
    for operation in _all_named("operation", flow):
        if "/" not in operation.get("to", "/"):
            values.setdefault(operation.get("to", ""), set()).add(_value(operation))
    return {name: next(iter(found)) if len(found) == 1 else None for name, found in values.items()}


def _initial(field: "Element") -> Value:
    text = field.findtext("{*}options/{*}option[@name='initialvalue']", "").strip()
    if _CALL.match(text):
        return f"{{${text}}}"
    return text or None


def _value(element: "Element") -> Value:
    match element.get("source"):
        case "constant":
            return _text(element)
        case "field":
            return f"{{${_text(element)}}}"
    formula = element.findtext("{*}expression", "").strip()
    if re.fullmatch(r"""'[^']*'|"[^"]*\"""", formula):
        return formula[1:-1]
    return f"{{{formula}}}" if formula.startswith("$") else None


def _text(element: "Element") -> str:
    return (element.text or "").strip()
