"""Reads the model of a mapping or mapplet."""

from collections.abc import Callable, Container
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.jsontext import parse_json
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.assets import MAPPINGS, decoded, guid_in, json_in, text_in
from pytest_flowmap.platforms.informatica.package.columns import without_columns
from pytest_flowmap.platforms.informatica.package.connectors import connector_of, most_exact
from pytest_flowmap.platforms.informatica.package.model import (
    FIXED,
    KEY_RANGE,
    PASS_THROUGH,
    Binding,
    Column,
    Endpoint,
    KeyRange,
    Partitions,
    Role,
    Variable,
    is_on,
)
from pytest_flowmap.platforms.informatica.package.names import mentions_in, substituted
from pytest_flowmap.platforms.informatica.package.properties import deciding, file_mode, is_query, truncates
from pytest_flowmap.platforms.informatica.package.strings import Strings, strings_in

_ROLES: dict[str, Role] = {
    "TmplSource": "source",
    "TmplTarget": "target",
    "TmplLookup": "lookup",
    "TmplSql": "sql",
}
MULTIPLE, FILE_LIST, NEW_TARGET = "made of several objects", "a file list", "created at run time"
_REFERENCE = lazy_regex(r'"##ID"\s*:\s*(\d+)')


class Node(Struct):
    """An object in the model.

    `kind` is the number of its class, and each file numbers classes differently.
    """

    kind: int | None = field(default=None, name="$$class")
    name: str | None = None


class Link(Struct):
    id: int | None = field(default=None, name="##ID")
    type: str = field(default="", name="##SID")


class Field(Node):
    platformType: Link | None = None
    scale: int | None = None
    nullable: str | bool | None = None


class Property(Node):
    value: Any = None


class Joined(Node):
    """An object of a source. A task has the objects that are joined to it under `children`."""

    children: "list[Joined] | None" = None
    relatedObjects: "list[Joined] | None" = None


def joined_to_the_first(objects: list[Joined]) -> tuple[str, ...]:
    every = list(objects)
    for each in every:
        every += *(each.children or ()), *(each.relatedObjects or ())
    return tuple(dict.fromkeys(each.name for each in every if each.name and each.name != objects[0].name))


class Object(Joined):
    customQuery: str | None = None
    fields: list[Field] = []


class Properties(Struct):
    attributes: list[Property] = []


class ReadOptions(Struct):
    advancedFilterCondition: str | None = None
    filterConditions: list[Node] | None = None


class WriteOptions(Struct):
    operations: list[str] | None = None
    truncate: str | bool | None = None


class Adapter(Struct):
    writeOptions: WriteOptions | None = None
    runtimeAttributes: Properties | None = None
    oprRuntimeAttributes: Properties | None = None
    readOptions: ReadOptions | None = None
    useDynamicFileName: str | bool | None = None
    sql: str | None = None
    sqlType: str | None = None
    connectionId: str | None = None
    typeSystem: str | None = None
    objectType: str | None = None
    object: Object | None = None
    connection_parameter: Link | None = field(default=None, name="connectionId$")
    object_parameter: Link | None = field(default=None, name="object$")


class Range(Struct):
    start: str | None = None
    end: str | None = None


class Partitioning(Node):
    numOfPartitions: int | None = None
    columnName: str | None = None
    keyRanges: list[Range] = []


class Transformation(Node):
    dataAdapter: Adapter | None = None
    fields: list[Field] = []
    advancedProperties: list[Property] = []
    sessionProperties: list[Property] = []
    partitioning: Partitioning | None = None
    createTarget: str | bool | None = None
    saasMappletId: str | None = None


class ParameterType(Node):
    connectionType: str | None = None


class Parameter(Field):
    id: int | None = field(default=None, name="$$ID")
    allowRuntimeOverride: str | bool | None = None
    anonymousType: ParameterType | None = None
    precision: int | None = None
    defaultValue: Any = None

    @property
    def default(self) -> str | None:
        value = self.defaultValue
        value = value.get("valueLiteral") if isinstance(value, dict) else value
        return value if isinstance(value, str) else None


class Content(Struct):
    transformations: list[Transformation] = []
    parameters: list[Parameter] = []
    variables: list[Parameter] = []


class Classes(Struct):
    names: dict[str, str] = field(name="$$classInfo")


class Model(Struct):
    content: Content
    metadata: Classes

    def class_of(self, node: Node | None) -> str:
        return self.metadata.names.get(str(node.kind), "").rpartition(".")[2] if node else ""


class _FileRecord(Struct):
    id: str
    type: str | None = None


class Mapping(NamedTuple):
    """Connections are known only by their ids. `mapplets` has a GUID for each instance's name."""

    endpoints: list[Endpoint]
    variables: dict[str, Variable]
    mapplets: dict[str, str | None]
    mentions: frozenset[str]
    transformations: frozenset[str]
    strings: Strings


def model_member(asset: Archive) -> str:
    index = "fileRecord.json"
    records: list[_FileRecord] = decoded(text_in(asset, index), asset.position(index), list[_FileRecord])
    # The other record is a picture, and their numbers vary.
    member = next((f"bin/{record.id}.bin" for record in records if record.type == "IMFOBJECT"), None)
    if member is None:
        raise FlowmapError("`fileRecord.json` names no model. Export the asset again.", Position(asset.path))
    return member


def model_without_columns(asset: Archive, member: str) -> str:
    text = text_in(asset, member)
    try:
        return without_columns(text)
    except (msgspec.DecodeError, RecursionError) as error:
        # This raises an error that names the line, unless the fault is in a part that `Model` leaves out.
        position = asset.position(member)
        decoded(text, position, Model)
        raise FlowmapError(f"The model cannot be read: {error}. Export the asset again.", position) from None


def read_mapping(asset: Archive, member: str, reopen: Callable[[], Archive]) -> Mapping:
    """Only the checks of partitions need the columns, so those are read later, through `reopen`."""
    text = model_without_columns(asset, member)
    try:
        data = msgspec.json.decode(text)
        model = msgspec.convert(data, Model)
        strings = strings_in(data["content"], MAPPINGS[0])
    except (msgspec.DecodeError, RecursionError):
        # Only the whole file can give an error with the right line. This also converts numbers to text.
        model = json_in(asset, member).convert(Model)
        strings = strings_in(parse_json(text, asset.path)["content"], MAPPINGS[0])
    steps = [(model.class_of(step), step) for step in model.content.transformations]
    parameters = {parameter.id: parameter for parameter in model.content.parameters}
    columns = cache(lambda: _columns_by_step(reopen(), member))
    endpoints = [
        _endpoint(_ROLES[kind], step, parameters, model, partial(_item, columns, index))
        for index, (kind, step) in enumerate(steps)
        if kind in _ROLES
    ]
    return Mapping(
        endpoints,
        _variables(model),
        {step.name or "": guid_in(step.saasMappletId) for kind, step in steps if kind == "TmplMapplet"},
        _mentions(model, text, lambda: text_in(asset, member)),
        frozenset(kind for kind, _ in steps),
        strings,
    )


def _columns_by_step(asset: Archive, member: str) -> list[tuple[Column, ...]]:
    model: Model = decoded(text_in(asset, member), asset.position(member), Model)
    return [_columns(step) for step in model.content.transformations]


def _item(read: Callable[[], list[tuple[Column, ...]]], index: int) -> tuple[Column, ...]:
    return read()[index]


def _mentions(model: Model, text: str, whole_text: Callable[[], str]) -> frozenset[str]:
    """A mapping may refer to an input parameter as `$name$` or by its id, while a file calls it `$$name`."""
    mentions = mentions_in(text)
    others = [each for each in _inputs(model) if f"$${each.name}" not in mentions]
    if any(f"${each.name}$" not in text for each in others):
        # Its only use may be in a column or a link, and `text` lacks those.
        text = whole_text()
        ids = set(_REFERENCE.findall(text))
        others = [each for each in others if f"${each.name}$" in text or str(each.id) in ids]
    return mentions.union(f"$${each.name}" for each in others)


def _inputs(model: Model) -> list[Parameter]:
    """The input parameters, without those that stand for a connection or an object."""
    return [
        parameter
        for parameter in model.content.parameters
        if model.class_of(parameter.anonymousType) not in ("ConnectionParamType", "DataObjectParamType")
    ]


def _variables(model: Model) -> dict[str, Variable]:
    inputs = {f"$${parameter.name}": Variable(parameter.default) for parameter in _inputs(model)}
    in_outs = {}
    for variable in model.content.variables:
        datatype = _type_of(variable).replace("/", "").upper()
        in_outs[f"$${variable.name}"] = Variable(variable.default, datatype, variable.precision)
    return inputs | in_outs


def _endpoint(
    role: Role,
    step: Transformation,
    parameters: dict[int | None, Parameter],
    model: Model,
    read_columns: Callable[[], tuple[Column, ...]],
) -> Endpoint:
    adapter = step.dataAdapter or Adapter()
    table = adapter.object or Object()
    by_connection = parameters.get(adapter.connection_parameter.id) if adapter.connection_parameter else None
    by_object = parameters.get(adapter.object_parameter.id) if adapter.object_parameter else None
    declared = by_connection.anonymousType if by_connection else None
    name, query = table.name or (by_object.default if by_object else None), table.customQuery or None
    if name and is_query(name):
        name, query = None, name
    written, listed = adapter.writeOptions or WriteOptions(), _properties(step, adapter)
    shapes = {"MULTIPLE": MULTIPLE, "FILE_LIST": FILE_LIST}
    return Endpoint(
        role,
        step.name or "",
        connection_id=guid_in(adapter.connectionId),
        # `typeSystem` can be stale, after the connection was made a parameter of another type.
        connector=most_exact(
            connector_of(declared.connectionType if declared else None), connector_of(adapter.typeSystem)
        ),
        object=name,
        joined_objects=joined_to_the_first([table]),
        query=query,
        properties=deciding(listed),
        connection_parameter=_binding(by_connection),
        object_parameter=_binding(by_object),
        fixed_object=NEW_TARGET if is_on(step.createTarget) else shapes.get(adapter.objectType or ""),
        described=True,
        file_mode=file_mode(listed) if role == "target" else None,
        has_dynamic_name=is_on(adapter.useDynamicFileName),
        has_simple_filter=bool(adapter.readOptions and adapter.readOptions.filterConditions),
        operation=next(iter(written.operations or ()), None),
        truncates=is_on(written.truncate) or truncates(listed),
        read_columns=read_columns if role == "source" else tuple,
        partitions=_partitions(step.partitioning, model) if role == "source" else None,
    )


def _properties(step: Transformation, adapter: Adapter) -> list[tuple[str | None, Any]]:
    listed = [*step.advancedProperties, *step.sessionProperties]
    for group in (adapter.oprRuntimeAttributes, adapter.runtimeAttributes):
        if group:
            listed += group.attributes
    pairs = [("Procedure Name" if adapter.sqlType == "STORED_PROCEDURE" else "SQL Query", adapter.sql)]
    if adapter.readOptions:
        pairs.append(("Source Filter", adapter.readOptions.advancedFilterCondition))
    return [*pairs, *((item.name, item.value) for item in listed if item.value)]


def _binding(parameter: Parameter | None) -> Binding | None:
    return Binding(parameter.name or "", is_on(parameter.allowRuntimeOverride)) if parameter else None


def _columns(step: Transformation) -> tuple[Column, ...]:
    table = (step.dataAdapter and step.dataAdapter.object) or Object()
    nullable = {column.name for column in table.fields if is_on(column.nullable)}
    # A column that the source leaves out is still in its table.
    names = {column.name for column in step.fields}
    unused = [column for column in table.fields if names and column.name not in names]
    return tuple(
        Column(column.name or "", _type_of(column), column.scale or 0, column.name in nullable)
        for column in (*step.fields, *unused)
    )


def _partitions(saved: Partitioning | None, model: Model) -> Partitions | None:
    if saved is None:
        return None
    match model.class_of(saved):
        case "PassThroughPartitioning":
            return Partitions(FIXED, numOfPartitions=saved.numOfPartitions)
        case "KeyRangePartitioning":
            ranges = [KeyRange(bounds.start or "", bounds.end or "") for bounds in saved.keyRanges]
            return Partitions(KEY_RANGE, columnName=saved.columnName, ranges=ranges)
        case "PassThroughStrategyPartitioning":
            return Partitions(PASS_THROUGH)
    return None


def _type_of(column: Field) -> str:
    return column.platformType.type.rpartition("typesystem/")[2] if column.platformType else ""


def as_instance(prefix: str, endpoint: Endpoint) -> Endpoint:
    """Prefixes a mapplet's transformation and its parameters with the instance's name, as a task does."""

    def renamed(binding: Binding | None) -> Binding | None:
        return binding._replace(name=prefix + binding.name) if binding else None

    if not prefix:
        return endpoint
    return replace(
        endpoint,
        name=prefix + endpoint.name,
        inner_name=endpoint.name,
        connection_parameter=renamed(endpoint.connection_parameter),
        object_parameter=renamed(endpoint.object_parameter),
    )


def with_prefixed_names(endpoint: Endpoint, variables: Container[str]) -> Endpoint:
    """Its query and properties, with the mapplet's parameters as a parameter file spells them."""
    if not endpoint.inner_name:
        return endpoint
    prefix = endpoint.name.removesuffix(endpoint.inner_name)

    def outer_name(name: str) -> str | None:
        prefixed = f"$${prefix}{name[2:]}"
        return prefixed if prefixed in variables else None

    query = endpoint.query and substituted(endpoint.query, outer_name)
    # The task's copy of the query already has these names.
    is_same = substituted(endpoint.ignored_query or "", outer_name).split() == (query or "").split()
    return replace(
        endpoint,
        query=query,
        ignored_query=None if is_same else endpoint.ignored_query,
        properties={key: substituted(text, outer_name) for key, text in endpoint.properties.items()},
    )
