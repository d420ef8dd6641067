"""The locations that an entity names, before and after the rules."""

from collections.abc import Callable
from typing import Any

from pytest_flowmap.model.locations import Kind, Location
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.uris import has_scheme, parse_uri
from pytest_flowmap.platforms.atlas.apply.tables import Row, Table
from pytest_flowmap.platforms.atlas.package.names import (
    NAME,
    cluster_of,
    has_clusters,
    is_location,
    repeats,
    stem_of,
    storage_in,
)
from pytest_flowmap.platforms.atlas.package.typedefs import Registry

_ALWAYS_STORAGE = ("location", "path")
_DATABASE_TYPES = ("hive_db", "hive_table")


def names_a_database(type_name: str, types: Registry) -> bool:
    return any(name in types.lineage(type_name) for name in _DATABASE_TYPES)


def cluster_location(row: Row) -> Location | None:
    if not has_clusters(row.table.type_name):
        return None
    return _location(row, "cluster", "qualifiedName", cluster_of)


def database_location(row: Row) -> Location | None:
    """The location of a Hive database or table."""
    return _location(row, "database", "qualifiedName", stem_of, cluster_location(row))


def storage_attributes(table: Table) -> list[str]:
    """The attributes that may be locations. An S3 or ADLS entity has its location only in its name."""
    has_uris = NAME in table.columns and "://" in table.columns[NAME].text
    return [name for name in table.columns if is_location(name) or (name == NAME and has_uris)]


def is_storage(row: Row, attribute: str) -> bool:
    if attribute in _ALWAYS_STORAGE:
        return True
    return is_location(attribute) and any(map(_is_path_or_uri, (row.before(attribute), row.after(attribute))))


def _is_path_or_uri(value: Any) -> bool:
    """Whether the value of an attribute such as `locationUri` is storage. A web address is only a link."""
    if not isinstance(value, str):
        return False
    uri = parse_uri(value)
    if uri is None:
        return value.startswith("/")
    # A scheme such as `jdbc:hive2` names a connection.
    return uri.scheme.lower() not in ("http", "https") and ":" not in uri.scheme


def storage_location(row: Row, attribute: str) -> Location | None:
    if attribute == NAME:
        has_its_path = repeats("path", row.before("path"), row.before(NAME))
        return None if has_its_path else _location(row, "storage", NAME, storage_in)
    if not is_storage(row, attribute):
        return None
    # A path with neither a bucket nor a host is on the entity's cluster.
    is_bare = not has_scheme(str(row.after(attribute) or row.before(attribute)))
    return _location(row, "storage", attribute, str, cluster_location(row) if is_bare else None)


def _location(
    row: Row, kind: Kind, attribute: str, part_of: Callable[[str], str | None], behind: Location | None = None
) -> Location | None:
    before, after = _part(row.before(attribute), part_of), _part(row.after(attribute), part_of)
    if before is None and after is None:
        return None
    return Location(
        row.subject,
        None,
        kind,
        before,
        after,
        rule=_mover(row, kind, attribute, part_of, after) if before != after else None,
        is_removed=after is None,
        behind=behind,
        is_relative=behind is not None and kind == "database",
    )


def _part(value: Any, part_of: Callable[[str], str | None]) -> str | None:
    return (part_of(value) or None) if isinstance(value, str) else None


def _mover(
    row: Row, kind: Kind, attribute: str, part_of: Callable[[str], str | None], after: str | None
) -> Rule | None:
    """The rule that moved this part. A name has a database and a cluster, which different rules may move."""
    for write in reversed(row.table.writes):
        if row.number not in write.replaced or attribute not in write.attributes:
            continue
        if write.rebuilds and (write.field == "cluster") == (kind == "cluster"):
            return write.rule
        if not write.rebuilds and _part(write.replaced[row.number], part_of) != after:
            return write.rule
    return row.last_writer(attribute)
