"""Atlas's handlers for five types.

Each splits a name into working values, and rebuilds it after the rules. Here each does so for all the
entities of its type at once.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from pytest_flowmap.platforms.atlas.java import trim

Texts = Sequence[str | None]
"""A value for each entity."""


class Parts(Struct, frozen=True):
    """The working values of a type's entities. Each handler uses some of them."""

    db: Texts = ()
    cluster: Texts = ()
    table: Texts = ()
    name: Texts = ()
    """The name of a column or a path."""
    location: Texts = ()
    path: Texts = ()
    kept: Texts = ()
    """The table's name in its qualified name, if that differs from its `name`. Rules do not change it."""
    lead: Sequence[str] = ()
    """The part of a path before its `name`."""
    written_paths: Collection[int] = ()
    """The rows in which a rule has written `path`."""


class Crash(Exception):
    """The server's handler would throw an exception."""

    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row = row


class Handler(NamedTuple):
    keys: dict[str, str]
    """The special keys, such as `hive_db.name`, each with the working value that it reads and writes."""
    reads: tuple[str, ...]
    """The attributes that `take_apart` is given. Each value must be text or null."""
    take_apart: Callable[..., Parts]
    builders: dict[str, Callable[[Parts], Texts]]
    """The attributes that a rebuild writes."""
    rebuilds: dict[str, tuple[str, ...]]
    """For each working value, the attributes that are built from it."""


def _printed(values: Texts) -> list[str]:
    return ["null" if value is None else value for value in values]


def _printed_rows(*parts: Texts) -> Iterator[tuple[str, ...]]:
    return zip(*map(_printed, parts), strict=True)


def _clusters(qualified_names: Texts) -> list[str]:
    return [name.rpartition("@")[2] if name and "@" in name else "" for name in qualified_names]


def _dbs_and_tables(qualified_names: Texts) -> tuple[list[str], list[str]]:
    """The texts before the first dot, and those between that and the last `@`."""
    dbs, tables = [], []
    for row, qualified in enumerate(name or "" for name in qualified_names):
        dot, at = qualified.find("."), qualified.rfind("@")
        if 0 <= at < dot:
            raise Crash(row, "the first `.` of its `qualifiedName` comes after the `@`")
        dbs.append(qualified[: max(dot, 0)])
        tables.append(qualified[dot + 1 : max(at, 0)])
    return dbs, tables


def _database_parts(qualified_names: Texts, names: Texts) -> Parts:
    return Parts(db=names, cluster=_clusters(qualified_names))


def _database_names(parts: Parts) -> Texts:
    return [f"{db}@{cluster}" for db, cluster in _printed_rows(parts.db, parts.cluster)]


def _table_parts(qualified_names: Texts, names: Texts) -> Parts:
    dbs, tables = _dbs_and_tables(qualified_names)
    kept = [
        table if qualified is not None and table != name else None
        for qualified, table, name in zip(qualified_names, tables, names, strict=True)
    ]
    return Parts(db=dbs, cluster=_clusters(qualified_names), table=names, kept=kept)


def _table_parts_from_name(qualified_names: Texts, names: Texts) -> Parts:
    dbs = [name.partition(".")[0] if name and "." in name else "" for name in qualified_names]
    return Parts(db=dbs, cluster=_clusters(qualified_names), table=names, kept=[None] * len(names))


def _table_names(parts: Parts) -> Texts:
    tables = [table if kept is None else kept for table, kept in zip(parts.table, parts.kept, strict=True)]
    return [
        f"{db}.{table}@{cluster}" for db, table, cluster in _printed_rows(parts.db, tables, parts.cluster)
    ]


def _column_parts(qualified_names: Texts, names: Texts) -> Parts:
    # Most values repeat, and with the cache they also share one string.
    trimmed = cache(trim)
    dbs, tables = [], []
    for qualified in qualified_names:
        pieces = (qualified or "").split(".", 2)
        dbs.append(trimmed(pieces[0]) if len(pieces) > 1 else "")
        tables.append(trimmed(pieces[1]) if len(pieces) > 2 else "")
    clusters = list(map(trimmed, _clusters(qualified_names)))
    return Parts(db=dbs, cluster=clusters, table=tables, name=names)


def _column_names(parts: Parts) -> Texts:
    printed = _printed_rows(parts.db, parts.table, parts.name, parts.cluster)
    return [f"{db}.{table}.{name}@{cluster}" for db, table, name, cluster in printed]


def _storage_parts(qualified_names: Texts, locations: Texts) -> Parts:
    dbs, tables = _dbs_and_tables(qualified_names)
    tables = [
        table if "." in (name or "") else "" for name, table in zip(qualified_names, tables, strict=True)
    ]
    clusters = [ending.rpartition("_storage")[0] for ending in _clusters(qualified_names)]
    return Parts(db=dbs, cluster=clusters, table=tables, location=locations)


def _storage_names(parts: Parts) -> Texts:
    printed = _printed_rows(parts.db, parts.table, parts.cluster)
    return [f"{db}.{table}@{cluster}_storage" for db, table, cluster in printed]


def _storage_locations(parts: Parts) -> Texts:
    return [
        f"{location.rpartition('/')[0]}/{table}" if location and "/" in location else location
        for location, table in zip(parts.location, _printed(parts.table), strict=True)
    ]


def _path_parts(qualified_names: Texts, names: Texts, paths: Texts) -> Parts:
    leads = list(map(_lead, qualified_names, names, paths))
    return Parts(cluster=_clusters(qualified_names), name=names, path=paths, lead=leads)


def _lead(qualified: str | None, name: str | None, path: str | None) -> str:
    if qualified is None or name is None or path is None:
        return ""
    return path[: max(path.find(name), 0)]


def _paths(parts: Parts) -> Texts:
    paths = [
        lead + printed if lead else name
        for lead, name, printed in zip(parts.lead, parts.name, _printed(parts.name), strict=True)
    ]
    for row in parts.written_paths:
        paths[row] = parts.path[row]
    return paths


def _path_names(parts: Parts) -> Texts:
    paths = _paths(parts)
    return [
        f"{printed}@{cluster}" if cluster else path
        for path, printed, cluster in zip(paths, _printed(paths), parts.cluster, strict=True)
    ]


_DB_KEYS = {"hive_db.name": "db", "hive_db.clusterName": "cluster"}
_TABLE_KEYS = {**_DB_KEYS, "hive_table.name": "table"}
_QUALIFIED = ("qualifiedName",)
_NAMED = ("qualifiedName", "name")
_CLUSTER = ("qualifiedName", "clusterName")

HANDLERS = {
    "hive_db": Handler(
        keys=_DB_KEYS,
        reads=_NAMED,
        take_apart=_database_parts,
        builders={
            "name": lambda parts: parts.db,
            "clusterName": lambda parts: parts.cluster,
            "qualifiedName": _database_names,
        },
        rebuilds={"db": _NAMED, "cluster": _CLUSTER},
    ),
    "hive_table": Handler(
        keys=_TABLE_KEYS,
        reads=_NAMED,
        take_apart=_table_parts,
        builders={"name": lambda parts: parts.table, "qualifiedName": _table_names},
        rebuilds={"db": _QUALIFIED, "cluster": _QUALIFIED, "table": _NAMED},
    ),
    "hive_column": Handler(
        keys={**_TABLE_KEYS, "hive_column.name": "name"},
        reads=_NAMED,
        take_apart=_column_parts,
        builders={"name": lambda parts: parts.name, "qualifiedName": _column_names},
        rebuilds={"db": _QUALIFIED, "cluster": _QUALIFIED, "table": _QUALIFIED, "name": _NAMED},
    ),
    "hive_storagedesc": Handler(
        keys={**_TABLE_KEYS, "hive_storagedesc.location": "location"},
        reads=("qualifiedName", "location"),
        take_apart=_storage_parts,
        builders={"qualifiedName": _storage_names, "location": _storage_locations},
        rebuilds={
            "db": _QUALIFIED,
            "cluster": _QUALIFIED,
            "table": ("qualifiedName", "location"),
            "location": ("location",),
        },
    ),
    "hdfs_path": Handler(
        keys={"hdfs_path.name": "name", "hdfs_path.path": "path", "hdfs_path.clusterName": "cluster"},
        reads=(*_NAMED, "path"),
        take_apart=_path_parts,
        builders={
            "clusterName": lambda parts: parts.cluster,
            "name": lambda parts: parts.name,
            "path": _paths,
            "qualifiedName": _path_names,
        },
        rebuilds={"name": (*_NAMED, "path"), "path": (*_QUALIFIED, "path"), "cluster": _CLUSTER},
    ),
}

OLD_HANDLERS = HANDLERS | {"hive_table": HANDLERS["hive_table"]._replace(take_apart=_table_parts_from_name)}
SPECIAL_KEYS = {key: part for handler in HANDLERS.values() for key, part in handler.keys.items()}
