"""A definition's rows, and the fields that flowmap reads from them. Keys come and go between releases."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from pytest_flowmap.files.node import Node, kind_of
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.platforms.trifacta.package.model import TEMPLATE_KEYS, Endpoint, Id, Parameter, Slot
from pytest_flowmap.platforms.trifacta.package.uris import FileUri

T = TypeVar("T")


def _damaged(node: Node, problem: str) -> FlowmapError:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in node.steps[1:])
    return node.error(f"The definition is damaged at `{path[1:]}`: {problem}. Export the flow again.")


def typed(node: Node, kind: type[T]) -> T:
    try:
        return msgspec.convert(node.value, kind)
    except msgspec.ValidationError as error:
        raise _damaged(node, str(error)) from None


def rows_under(owner: Node, key: str) -> list[Node]:
    """The objects under a key whose value is a list of them, one of them, or nothing."""
    node = owner.get(key)
    if node is None:
        return []
    rows = list(node) if isinstance(node.value, list) else [node]
    for row in rows:
        if not isinstance(row.value, dict):
            raise _damaged(row, f"expected an object, got {kind_of(row.value)}")
    return rows


class Rows:
    """A definition's `data`.

    Before 6.8 it has flat tables that are joined by ids. Later exports nest the rows.
    """

    def __init__(self, data: Node) -> None:
        self.data = data
        self.is_flat = "flownodes" in data.value
        self._indexes: dict[tuple[str, str], dict[str, list[Node]]] = {}

    def joined(self, table: str, column: str, value: Any) -> list[Node]:
        """The rows of a flat table that have this value in that column."""
        if (table, column) not in self._indexes:
            index = self._indexes[table, column] = {}
            for row in rows_under(self.data, table):
                index.setdefault(str(row.value.get(column)), []).append(row)
        return [] if value is None else self._indexes[table, column].get(str(value), [])

    def children(self, owner: Node, key: str, column: str, table: str | None = None) -> list[Node]:
        """The owner's child rows. Nested ones are under `key`. Flat ones have the owner's id in `column`."""
        if self.is_flat:
            return self.joined(table or key.lower(), column, owner.value.get("id"))
        return rows_under(owner, key)

    def referred(self, owner: Node, key: str) -> Node | None:
        """The row that the owner refers to: nested under `key`, or by an id such as `storageLocationId`."""
        if self.is_flat:
            rows = self.joined(f"{key.lower()}s", "id", owner.value.get(f"{key}Id"))
        else:
            rows = rows_under(owner, key)
        return rows[0] if rows else None


class Metadata(Struct):
    trifactaVersion: str | None = None
    edition: str | None = None


class Named(Struct):
    id: Id | None = None
    name: str | None = None


class Script(Named):
    steps: list[Any] | None = None


class StepLink(Struct):
    """In the flat layout, a step's position in one edit of a recipe."""

    index: int = 0


class FlowNode(Struct):
    id: Id
    scriptId: Id | None = None
    wrangled: bool | None = None


class FlowEdge(Struct):
    inFlowNodeId: Id | None = None
    outFlowNodeId: Id | None = None
    outPortId: Id | None = None


class Insertion(Struct):
    index: Annotated[int, Meta(ge=0)]
    order: int | None = None


class RunParameter(Struct):
    type: str | None = None
    overrideKey: str | None = None
    value: Any = None
    insertionIndices: list[Insertion] | None = None
    isEnvironmentParameter: bool | None = None

    def parameter(self) -> Parameter:
        return Parameter(
            name=self.overrideKey,
            type=self.type,
            value=self.value,
            slots=tuple(Slot(at.index, at.order or 0) for at in self.insertionIndices or ()),
            is_environment=bool(self.isEnvironmentParameter) or (self.overrideKey or "").startswith("env."),
        )


class Storage(Struct):
    """A storage location, and the copies of its fields that a dataset keeps."""

    type: str | None = None
    fullUri: str | None = None
    path: str | None = None
    bucket: str | None = None
    host: str | None = None
    blobHost: str | None = None
    userinfo: str | None = None
    container: str | None = None


class Datasource(Storage):
    id: Id | None = None
    parsingScriptId: Id | None = None
    connectionId: Id | None = None
    cpProject: str | None = None
    isDynamic: bool | None = None
    isConverted: bool | None = None
    hasStructuring: bool | None = None
    dynamicPath: str | None = None
    dynamicBucket: str | None = None
    dynamicHost: str | None = None
    dynamicUserInfo: str | None = None


class Relational(Struct):
    relationalPath: list[str] | None = None
    tableName: str | None = None
    raw: list[str] | str | None = None


class OutputObject(Struct):
    isAdhoc: bool | None = None
    flowNodeId: Id | None = None


class WriteSetting(Struct):
    path: str
    action: str | None = None
    connectionId: Id | None = None


class TableOptions(Struct):
    isExternalTable: bool | str | None = None
    externalTableLocation: str | None = None

    @property
    def external_location(self) -> str | None:
        is_switched_off = self.isExternalTable in (False, "false")
        return None if is_switched_off else self.externalTableLocation or None


class Publication(Struct):
    path: list[str] | None = None
    tableName: str | None = None
    targetType: str | None = None
    parameters: TableOptions | None = None
    action: str | None = None
    connectionId: Id | None = None


class Option(Struct):
    key: str
    value: Any = None


class SqlScript(Struct):
    sqlScript: str | None = None
    connectionId: Id | None = None
    vendor: str | None = None


def sql_text(raw: list[str] | str | None) -> str | None:
    return ("\n".join(raw) if isinstance(raw, list) else raw) or None


def locate(endpoint: Endpoint, source: Datasource, storage: Storage, relational: Relational | None) -> None:
    """Sets the location fields of an input from the vendor's rows."""
    kind = source.type or storage.type
    # A database input has JSON text where a file has its URI.
    if relational or (storage.fullUri or "").startswith("{") or kind in ("jdbc", "bigquery"):
        relational = relational or Relational()
        endpoint.kind, endpoint.sql = kind, sql_text(relational.raw)
        endpoint.dbPath, endpoint.table = relational.relationalPath, relational.tableName
        return
    # Each field of a file has several copies, and releases differ in which they fill.
    bare_uri = f"{kind}://" if kind else ""
    uri = FileUri.parse(storage.fullUri or bare_uri)
    endpoint.point_at(uri)
    endpoint.kind = uri.kind or kind
    endpoint.path = next(path for path in (storage.path, source.path, uri.path) if path is not None)
    endpoint.bucket = storage.bucket or source.bucket or uri.bucket
    endpoint.host = storage.host or source.host or storage.blobHost or source.blobHost or uri.host
    container = storage.container or source.container
    endpoint.userinfo = storage.userinfo or source.userinfo or container or uri.userinfo
    if endpoint.host and endpoint.host.endswith(uri.port):
        endpoint.port = ""
    endpoint.uri = storage.fullUri or endpoint.joined_uri()
    if source.isDynamic or source.dynamicPath:
        endpoint.templates = {"path": endpoint.path}
        for field, key in TEMPLATE_KEYS.items():
            if getattr(source, key) is not None:
                endpoint.templates[field] = getattr(source, key)
