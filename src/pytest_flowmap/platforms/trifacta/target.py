"""Reads `target`. Saved replies may contain any other fields, and none of those is ever copied."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.files.disk import decode
from pytest_flowmap.files.jsontext import conflict_error
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import counted, unknown_name
from pytest_flowmap.platforms.protocol import Settings
from pytest_flowmap.platforms.trifacta import schema
from pytest_flowmap.platforms.trifacta.package import vendor_json
from pytest_flowmap.platforms.trifacta.package.model import Connection, Endpoint, Id
from pytest_flowmap.platforms.trifacta.package.uris import FileUri

T = TypeVar("T")
Listed = TypeVar("Listed", Connection, "SavedDataset")


class Parameters(Struct):
    data: list[vendor_json.RunParameter] = []


class SavedDataset(vendor_json.Datasource):
    """An imported dataset, as the server lists it or as `flowmap pull` saved it."""

    name: str | None = None
    uri: str | None = None
    storageLocation: vendor_json.Storage | None = None
    connection: vendor_json.Named | None = None
    relationalSource: vendor_json.Relational | None = None
    jdbcPath: list[str] | None = None
    jdbcTable: str | None = None
    relationalPath: list[str] | None = None
    tableName: str | None = None
    raw: list[str] | str | None = None
    runParameters: list[vendor_json.RunParameter] | Parameters | None = None
    importedDataset: "SavedDataset | None" = None
    """The dataset library wraps each dataset in an entry, which has the name."""

    def unwrapped(self) -> "SavedDataset":
        inner = self.importedDataset
        return replace(inner, name=inner.name or self.name) if inner else self

    @property
    def connection_id(self) -> Id | None:
        return self.connection.id if self.connection else self.connectionId

    def endpoint(self, empty: Endpoint) -> Endpoint:
        """A copy of `empty` with this dataset's location."""
        endpoint = replace(empty, name=self.name or empty.name, is_structured=self.hasStructuring)
        source, storage = self, self.storageLocation or vendor_json.Storage(fullUri=self.uri)
        whole = FileUri.parse(self.path or "")
        # Some releases give the whole URI as the path.
        if whole.kind:
            source, storage = replace(self, path=whole.path), replace(storage, fullUri=self.path)
        vendor_json.locate(endpoint, source, storage, self._relational())
        rows = self.runParameters.data if isinstance(self.runParameters, Parameters) else self.runParameters
        endpoint.parameters = tuple(row.parameter() for row in rows or ())
        return endpoint

    def _relational(self) -> vendor_json.Relational | None:
        source = self.relationalSource or vendor_json.Relational()
        path = source.relationalPath or self.jdbcPath or self.relationalPath
        table = source.tableName or self.jdbcTable or self.tableName
        sql = source.raw or self.raw
        return vendor_json.Relational(path, table, sql) if table or sql else None


class Saved(NamedTuple, Generic[T]):
    """A saved list. `total` is how many items the server said that it has."""

    key: str
    items: list[T]
    total: int
    node: Node

    @property
    def shortfall(self) -> str | None:
        if len(self.items) >= self.total:
            return None
        return (
            f"`target.{self.key}` is only one page of the list: it has {counted(len(self.items), 'item')}, "
            f"and its `count` is {self.total:,}. Save every page, as `flowmap pull` does."
        )


class Target:
    """What the target has. A list that the case does not give is None."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.connections = self._saved("connections", Connection, lambda connection: connection)
        self.datasets = self._saved("importedDatasets", SavedDataset, SavedDataset.unwrapped)
        self.deployment = _deployment(settings["deployment"]) if "deployment" in settings else None

    def _saved(
        self, key: str, kind: type[Listed], unwrap: Callable[[Listed], Listed]
    ) -> Saved[Listed] | None:
        if key not in self.settings:
            return None
        reply = self.settings[key].load()
        rows, total = _page(reply, key)
        items = [unwrap(item) for item in rows.convert(list[kind])]  # type: ignore[valid-type]
        for index, item in enumerate(items):
            if item.id is None and getattr(item, "uuid", None) is None:
                raise rows[index].error(f"Each item of `target.{key}` needs its `id`.")
        return Saved(key, items, total, reply)

    @cached_property
    def datasets_by_id(self) -> dict[str, SavedDataset]:
        saved = self.datasets.items if self.datasets else []
        return {str(dataset.id): dataset for dataset in saved}

    @cached_property
    def parameters(self) -> Saved[tuple[str, Any]] | None:
        """Each environment parameter's name, with its value if that is given."""
        key = "environmentParameters"
        if key not in self.settings:
            return None
        reply = self.settings[key].load()
        if isinstance(reply.value, dict) and not isinstance(reply.value.get("data"), list):
            pairs = [(name, _parameter_value(node)) for name, node in reply.entries().items()]
            return Saved(key, pairs, 0, reply)
        items, total = _page(reply, key)
        return Saved(key, [_named_parameter(item) for item in items], total, reply)

    def report_cut_off_pages(self, log: Log) -> None:
        for saved in (self.connections, self.datasets, self.parameters):
            if saved and saved.shortfall:
                subject = Subject("target", saved.key)
                log.warning("incomplete-target", subject, saved.shortfall, position=saved.node.position)

    @property
    def listed_connections(self) -> list[Connection]:
        return self.connections.items if self.connections else []

    def connection(self, id: Id) -> Connection:
        return next((each for each in self.listed_connections if str(each.id) == str(id)), Connection(id))

    def connections_called(self, name: str) -> list[Connection]:
        return [each for each in self.listed_connections if name in (each.name, *each.aliases)]

    def connection_with_uuid(self, uuid: str | None) -> Connection | None:
        return next((each for each in self.listed_connections if uuid and each.uuid == uuid), None)


def _page(reply: Node, key: str) -> tuple[Node, int]:
    if not isinstance(reply.value, dict):
        return reply, 0
    if "data" not in reply.value:
        raise reply.error(f"`target.{key}` must be a list, or a saved reply with the list under `data`.")
    count = reply.get("count")
    # The dataset library has a separate count for each kind of entry.
    if count and isinstance(count.value, dict):
        count = count.get("imported")
    return reply["data"], count.convert(int) if count else 0


def _parameter_value(node: Node | None) -> Any:
    if node is None or node.value is None:
        return None
    return node.value if isinstance(node.value, dict) else {"variable": {"value": node.text()}}


def _named_parameter(item: Node) -> tuple[str, Any]:
    if not isinstance(item.value, dict):
        return item.text(), None
    name = item.get("overrideKey") or item.get("name")
    if name is None:
        raise item.error(unknown_name("key", next(iter(item.value), ""), ["overrideKey", "value"]))
    return name.text(), _parameter_value(item.get("value"))


def _deployment(node: Node) -> str:
    text = node.text()
    if not re.fullmatch(r"[\w-]+", text, re.ASCII) or isinstance(node.value, bool):
        raise node.error("`deployment` must be the deployment's id, such as `4`.")
    return text


def entries_of(node: Node, kind: Any) -> tuple[Any, ...]:
    """A list's items, or the lines of the named text file without empty ones and `#` comments."""
    if isinstance(node.value, str) and node.path().suffix.lower() not in (".json", ".yaml", ".yml"):
        return _lines(node.read_bytes(), node.path())
    return tuple(node.load().convert(list[kind]))


@lru_cache(maxsize=4)
def _lines(content: bytes, file: Path) -> tuple[str, ...]:
    text = decode(content, file)
    if conflict := conflict_error(text, file):
        raise FlowmapError(conflict.message, conflict.position)
    lines = (line.strip() for line in re.split(r"[\r\n]", text))
    return tuple(line for line in lines if line and not line.startswith("#"))


def tables(node: Node) -> Iterator[tuple[str, Id | None]]:
    """Each table's dotted name, and its connection's id if that is given."""
    for entry in entries_of(node, str | schema.Table):
        if isinstance(entry, str):
            yield entry.strip("/").replace("/", "."), None
        else:
            yield ".".join([*entry.dbPath, entry.table]), entry.connection
