"""The elements of a taskflow's XML, and the values that they give."""

import re
from collections.abc import Iterator, Set
from typing import TYPE_CHECKING, Literal, NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.taskflows.fallbacks import preferred_by

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Value = str | None
"""A text that may refer to fields, as `{$input.Region}`. None if the value is known only at run time."""
Sets = Literal["parameter", "connection", "object", "parameterFileName", "parameterFileDir"]

RUNTIME_OF_A_STEP = "Runtime Environment"
OPERATIONS = "{*}serviceInput/{*}parameter/{*}operation"
_LONGEST_VALUE = 100_000
FIELD = lazy_regex(r"\{\$((?:input|temp)\.[\w-]+)\}")
_FILE = lazy_regex(r"/taskProperties(?:\[1\])?/(parameterFileName|parameterFileDir)$")
_ENDPOINT = lazy_regex(r"/input(?:\[1\])?/(source|target|lookup)(?:\[1\])?/([^/\[]+)(?:\[1\])?/(\w+)$")
_PARAMETER = lazy_regex(r"/(?:input|inout)(?:\[1\])?/([^/\[]+)(?:\[1\])?$")
_DATA_TASK = "ICSExecuteDataTask"
_CALL = lazy_regex(r"\w+:[\w-]+\(")
_PIECE = r"""'[^']*'|"[^"]*"|\$(?:input|temp)\.[\w-]+"""
_CONCAT = lazy_regex(rf"(?:fn:)?concat\s*\((?:\s*(?:{_PIECE})\s*,)+\s*(?:{_PIECE})\s*\)")


class Assignment(NamedTuple):
    sets: Sets
    value: Value
    name: str = ""
    """The parameter, or the transformation whose connection or object it sets."""
    role: str = ""


class Setter(NamedTuple):
    """A value that a taskflow gives to one of its own fields."""

    value: Value
    step: str = ""
    """The title of the Assignment step. An initial value has none."""


class Started(NamedTuple):
    """How a step names the task or sub-taskflow that it starts."""

    guid: str | None
    task_name: str | None = None


def flow_in(root: "Element") -> "Element":
    """The taskflow, without the envelope in which it may be exported."""
    flow = root.find(".//{*}taskflow")
    return root if flow is None else flow


def name_of(element: "Element") -> str:
    return element.tag.rpartition("}")[2]


def all_named(name: str, flow: "Element") -> "list[Element]":
    """The elements of that name in any namespace. `iterfind` takes three times as long."""
    candidates = [element for element in flow.iter() if name in element.tag]
    return [element for element in candidates if name_of(element) == name]


def in_steps(name: str, part: "Element") -> "Iterator[Element]":
    """Like `all_named`, and much faster, but only in the part's own namespace."""
    return part.iter(part.tag.removesuffix(name_of(part)) + name)


def title_of(step: "Element") -> str:
    return step.findtext("{*}title", "").strip()


def starts_a_task(service: "Element") -> bool:
    name = service.findtext("{*}serviceName", "").strip()
    return name == _DATA_TASK or name.startswith("DIExecuteServiceTask")


def started_by(step: "Element") -> Started | None:
    if name_of(step) == "service" and starts_a_task(step):
        given = {item.get("name"): text_of(item) for item in step.iterfind("{*}serviceInput/*")}
        return Started(given.get("GUID"), given.get("Task Name"))
    guid = step.findtext("{*}subflowGUID")
    return None if guid is None else Started(guid.strip())


def assignment_by(operation: "Element", unreached: "Set[Element]" = frozenset()) -> Assignment | None:
    """What the operation sets in a task, if anything."""
    path, value = operation.get("to", ""), value_in_a_run(operation, unreached)
    if match := _FILE.search(path):
        return Assignment(
            "parameterFileName" if match[1] == "parameterFileName" else "parameterFileDir", value
        )
    if (match := _ENDPOINT.search(path)) and match[3] in ("connection", "object"):
        return Assignment("connection" if match[3] == "connection" else "object", value, match[2], match[1])
    match = _PARAMETER.search(path)
    return Assignment("parameter", value, match[1]) if match else None


def handed_on_by(step: "Element") -> "list[Element]":
    """The elements with which the step gives values to the task or sub-taskflow that it starts."""
    if name_of(step) == "service" and starts_a_task(step):
        return list(filter(assignment_by, step.iterfind(OPERATIONS)))
    return [] if step.find("{*}subflowGUID") is None else step.findall("{*}input/{*}parameter")


def commands_of(service: "Element") -> list[tuple[str, str]]:
    """The title of a step that runs a command or calls a service, with each value that it is given."""
    if starts_a_task(service) or service.findtext("{*}serviceName", "").strip() == "emailNotificationService":
        return []
    title = title_of(service) or "command"
    given = [
        item
        for item in service.iterfind("{*}serviceInput//*")
        # The step's runtime environment is a location, which the import maps.
        if item.get("source") not in (None, "nested") and item.get("name") != RUNTIME_OF_A_STEP
    ]
    return [(title, value_of(item) or "".join(item.itertext()).strip()) for item in given]


def declared_in(flow: "Element") -> "dict[str, Element]":
    """The inputs and temporary fields, as `input.Region` and `temp.Folder`."""
    inputs = {f"input.{item.get('name', '')}": item for item in flow.iterfind("{*}input/{*}parameter")}
    return inputs | {f"temp.{item.get('name')}": item for item in flow.iterfind("{*}tempFields/{*}field")}


def setters_in(flow: "Element", unreached: "Set[Element]") -> dict[str, list[Setter]]:
    """The values that the taskflow itself gives to each of its fields."""
    setters: dict[str, list[Setter]] = {}
    temporary = {f"temp.{item.get('name')}": item for item in flow.iterfind("{*}tempFields/{*}field")}
    for name, field in temporary.items():
        if field not in unreached and (initial := initial_value(field)):
            setters[name] = [Setter(initial)]
    steps = {operation: step for step in in_steps("assignment", flow) for operation in step}
    operations = [each for each in all_named("operation", flow) if "/" not in each.get("to", "/")]
    for operation in operations:
        if operation not in unreached:
            title = title_of(steps[operation]) if operation in steps else ""
            setters.setdefault(operation.get("to", ""), []).append(
                Setter(value_in_a_run(operation, unreached), title)
            )
    for operation in operations:
        # A field stays empty if none of the steps that set it runs in time.
        name = operation.get("to", "")
        if name not in setters and name in temporary and temporary[name].find(".//{*}expression") is None:
            setters[name] = [Setter("")]
    return setters


def value_in_a_run(element: "Element", unreached: "Set[Element]") -> Value:
    """Like `value_of`, but a formula whose default the run never needs is just its preferred field."""
    needs_no_default = bool(unreached) and element.find("{*}expression") in unreached
    return f"{{${preferred_by(element)}}}" if needs_no_default else value_of(element)


def only_values(setters: dict[str, list[Setter]]) -> dict[str, Value]:
    """Each field's value. One that gets several has None."""
    values = {name: {each.value for each in found} for name, found in setters.items()}
    return {name: next(iter(found)) if len(found) == 1 else None for name, found in values.items()}


def initial_value(field: "Element") -> Value:
    text = field.findtext("{*}options/{*}option[@name='initialvalue']", "").strip()
    if _CALL.match(text):
        return f"{{${text}}}"
    return text or None


def value_of(element: "Element") -> Value:
    match element.get("source"):
        case "constant":
            return text_of(element)
        case "field":
            return f"{{${text_of(element)}}}"
    formula = element.findtext("{*}expression", "").strip()
    if re.fullmatch(_PIECE, formula) or _CONCAT.fullmatch(formula):
        pieces = re.findall(_PIECE, formula)
        return "".join(f"{{{piece}}}" if piece.startswith("$") else piece[1:-1] for piece in pieces)
    return f"{{{formula}}}" if formula.startswith("$") else None


def filled_in(text: str, fields: dict[str, Value]) -> str:
    """The text with the values of the fields that are known."""
    filled = FIELD.sub(lambda match: match[0] if (value := fields.get(match[1])) is None else value, text)
    return text if len(filled) > _LONGEST_VALUE else filled


def evaluated(value: Value, fields: dict[str, Value]) -> Value:
    if value is None or any(fields.get(name) is None for name in FIELD.findall(value)):
        return None
    text = FIELD.sub(lambda match: fields[match[1]] or "", value)
    return None if "{$" in text or len(text) > _LONGEST_VALUE else text


def text_of(element: "Element") -> str:
    return (element.text or "").strip()
