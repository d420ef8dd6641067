"""Joins a PowerCenter task's connections with the sources and targets in its workflow's XML."""

from itertools import chain
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.node import Node
from pytest_flowmap.platforms.informatica.package.assets import parse_xml

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_TYPES = {
    "Source Definition": "SOURCE",
    "Target Definition": "TARGET",
    "Lookup Procedure": "LOOKUP",
    "Stored Procedure": "SQL",
}


class _Connection(Struct):
    name: str | None = None
    subType: str | None = None
    connectionId: str | None = None


class _Transformation(Struct):
    name: str
    connectionRef: str | None = None


class _Task(Struct):
    connections: list[_Connection] = []
    transformations: list[_Transformation] = []


def with_workflow(node: Node, asset: Archive) -> dict[str, Any]:
    """The task's JSON, with one item under `steps` for each instance that reads or writes.

    The parameters of the workflow and its mapping are under `values`.
    """
    task = node.convert(_Task)
    connections = {connection.name: connection for connection in task.connections}
    connection_of = {step.name: connections.get(step.connectionRef) for step in task.transformations}
    steps = []
    values: list[dict[str, str | None]] = []
    for member in asset.walk("bin"):
        root = parse_xml(asset, member, is_shared=True)
        attributes = _attributes(root)
        # The workflow's variables with one dollar sign are PowerCenter's own.
        added = [each for each in root.iter("WORKFLOWVARIABLE") if each.get("NAME", "").startswith("$$")]
        values += map(_as_a_parameter, (*added, *root.iter("MAPPINGVARIABLE")))
        for instance, reader, kind in _instances(root):
            name = instance.get("NAME", "")
            connection = connection_of.get(reader) or connection_of.get(name) or _Connection()
            own = attributes.get(name, {}) | attributes.get(reader, {})
            table = instance.get("TRANSFORMATION_NAME") if kind in ("SOURCE", "TARGET") else None
            steps.append(
                {
                    "name": name,
                    "type": kind,
                    "connectionId": connection.connectionId,
                    "connectionType": connection.subType,
                    "object": own.get("Lookup table name") or table,
                    "attributes": own,
                    "operationType": attributes.get("", {}).get("Treat source rows as"),
                }
            )
    return {**node.value, "steps": steps, "values": values}


def workflow_text(asset: Archive) -> str:
    """The values and texts in the workflow's XML, one on each line."""
    roots = (parse_xml(asset, member, is_shared=True) for member in asset.walk("bin"))
    texts: list[str] = []
    for element in chain.from_iterable(root.iter() for root in roots):
        texts += element.attrib.values()
        texts.append(element.text or "")
    return "\n".join(texts)


def _as_a_parameter(variable: "Element") -> dict[str, str | None]:
    """A parameter or variable, as a mapping task saves one."""
    return {
        "name": variable.get("NAME", "").lstrip("$"),
        "type": "STRING",
        "text": variable.get("DEFAULTVALUE"),
    }


def _instances(root: "Element") -> "list[tuple[Element, str, str]]":
    """Each instance, with its type and the instance that has its connection: for a source, its qualifier."""
    instances = list(root.iter("INSTANCE"))
    qualifiers = {
        source.get("NAME"): instance.get("NAME", "")
        for instance in instances
        for source in instance.iter("ASSOCIATED_SOURCE_INSTANCE")
    }
    return [
        (instance, qualifiers.get(instance.get("NAME")) or instance.get("NAME", ""), kind)
        for instance in instances
        if (kind := _TYPES.get(instance.get("TRANSFORMATION_TYPE", "")))
    ]


def _attributes(root: "Element") -> dict[str, dict[str, str]]:
    """The attributes of each instance.

    The session's own have the empty name. A workflow's value wins over a session's, and a session's over a
    mapping's.
    """

    def values_in(element: "Element") -> dict[str, str]:
        items = [*element.findall("TABLEATTRIBUTE"), *element.findall("ATTRIBUTE")]
        return {item.get("NAME", ""): item.get("VALUE", "") for item in items if item.get("VALUE")}

    defined = {element.get("NAME"): values_in(element) for element in root.iter("TRANSFORMATION")}
    defined |= {
        element.get("NAME"): {"Schema": element.get("OWNERNAME", "")} for element in root.iter("SOURCE")
    }
    found = {
        instance.get("NAME", ""): defined.get(instance.get("TRANSFORMATION_NAME"), {}) | values_in(instance)
        for instance in root.iter("INSTANCE")
    }
    for holder in (*root.iter("SESSION"), *root.iter("TASKINSTANCE")):
        for element in (holder, *holder.iterfind("*[@SINSTANCENAME]")):
            name = element.get("SINSTANCENAME", "")
            found[name] = found.get(name, {}) | values_in(element)
    return found
