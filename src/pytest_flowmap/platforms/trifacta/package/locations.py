"""An input or output as the core's locations: its file or tables, and its connection."""

from collections.abc import Iterator
from itertools import zip_longest

from msgspec.structs import astuple, replace

from pytest_flowmap.model.locations import Access, Location, Mode
from pytest_flowmap.model.places import Places
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.sql import Tables, is_system_catalogue, tables_in
from pytest_flowmap.platforms.sqldatabases import Databases
from pytest_flowmap.platforms.sqlstatements import reading_of_all
from pytest_flowmap.platforms.trifacta.package.model import Connection, Endpoint
from pytest_flowmap.platforms.trifacta.package.templates import WILDCARD, is_approximate, resolved, where

_UNKNOWN_VALUE = "${unknown}"
MODES: dict[str | None, Mode] = {
    "create": "create",
    "createAndLoad": "create",
    "append": "append",
    "load": "append",
    "overwrite": "replace",
    "replace": "replace",
    "truncateAndLoad": "replace",
    "dropAndLoad": "replace",
    "upsert": "merge",
    "merge": "merge",
}
"""The write mode for each `action` of an output."""


def tables_in_query(endpoint: Endpoint) -> Tables | None:
    """The tables of custom SQL, with `*` for a value that only the job knows. None if it cannot be read."""
    tables = tables_in(*_query_and_dialect(endpoint))
    return None if tables is None else _with_wildcards(tables)


def known_tables_of(endpoint: Endpoint) -> Tables:
    """Like `tables_in_query`, but a statement that cannot be read hides only its own tables."""
    reading = reading_of_all(*_query_and_dialect(endpoint))
    return _with_wildcards(reading.tables if reading.is_complete else reading.tables.lasting)


def _with_wildcards(tables: Tables) -> Tables:
    return Tables(*(tuple(name.replace(_UNKNOWN_VALUE, "*") for name in names) for names in astuple(tables)))


def _query_and_dialect(endpoint: Endpoint) -> tuple[str, str | None]:
    text = WILDCARD.sub(_UNKNOWN_VALUE, resolved(endpoint).sql or "")
    return text, "bigquery" if endpoint.kind == "bigquery" else None


def has_unread_query(endpoint: Endpoint) -> bool:
    return endpoint.sql is not None and tables_in_query(endpoint) is None


def table_names(dotted: str) -> list[str]:
    """Splits a dotted name. Dots in a BigQuery project's domain do not split: `example.com:project`."""
    domain, colon, rest = dotted.rpartition(":")
    first, *others = rest.split(".")
    return [domain + colon + first, *others]


def connection_location(
    subject: Subject, before: Connection | None, after: Connection, rule: Rule | None
) -> Location:
    if before and before.uuid and before.uuid == after.uuid:
        after = before  # the same connection, whatever id the target gives it
    return Location(
        subject,
        None,
        "connection",
        before.label if before else None,
        after.label,
        rule=rule,
        before_aliases=before.aliases if before else (),
        after_aliases=after.aliases,
    )


def locations_of(endpoint: Endpoint, depends_on: tuple[Subject, ...] = ()) -> list[Location]:
    """The endpoint's locations, with its connection last."""
    origin = endpoint.origin
    connection = None
    if endpoint.connection:
        exported = origin.connection if origin else None
        connection = connection_location(
            endpoint.subject, exported, endpoint.connection, endpoint.connected_by
        )
        connection = replace(connection, depends_on=depends_on, replaces=_replaced_connection(endpoint))
    common = _common_to_all(endpoint, connection, depends_on)
    if endpoint.sql is not None:
        found = [] if has_unread_query(endpoint) else list(_query_locations(endpoint, common))
    elif endpoint.path is not None:
        before = where(origin) if origin else None
        is_global = bool(endpoint.bucket or endpoint.host)
        found = [replace(common, before=before, after=where(endpoint), is_global=is_global)]
    else:
        # For a dataset that the target has, only the id may be known.
        after = where(endpoint) if endpoint.table is not None else None
        before = (where(origin) or None) if origin else None
        found = [_table_location(common, before, after, has_connection=connection is not None)]
    if endpoint.external_location:
        folder = endpoint.external_location
        found.append(
            Location(endpoint.subject, "write", "storage", folder, folder, is_global=True, mode=common.mode)
        )
    return [*found, connection] if connection else found


def apart_from_databases(
    found: dict[Endpoint, list[Location]], places: Places | None
) -> dict[Endpoint, list[Location]]:
    """A table that is named like a database does not follow that database's row."""

    def exported_names() -> list[str | None]:
        return [each.before for own in found.values() for each in own if each.kind == "database"]

    def kept_apart(location: Location, endpoint: Endpoint) -> Location:
        if location.kind != "database":
            return location
        apart = databases.kept_apart(location)
        is_a_database = apart.matches_no_row and location.after in known_tables_of(endpoint).databases
        return location if is_a_database else apart

    databases = Databases(places, exported_names)
    return {endpoint: [kept_apart(each, endpoint) for each in own] for endpoint, own in found.items()}


def _common_to_all(
    endpoint: Endpoint, connection: Location | None, depends_on: tuple[Subject, ...]
) -> Location:
    is_bigquery = endpoint.kind == "bigquery"
    return Location(
        endpoint.subject,
        "read" if endpoint.role == "input" else "write",
        "database" if endpoint.path is None else "storage",
        None,
        None,
        rule=endpoint.moved_by,
        replaces=_replaced_location(endpoint),
        must_move=endpoint.origin is not None or _replaced_location(endpoint) is not None,
        depends_on=depends_on,
        behind=connection,
        is_approximate=is_approximate(endpoint),
        keeps_case=is_bigquery,
        is_hosted=endpoint.path is None and (is_bigquery or endpoint.vendor == "snowflake"),
        is_local=endpoint.kind == "file" and not endpoint.host,
        mode=MODES.get(endpoint.action),
    )


def _replaced_location(dataset: Endpoint) -> str | None:
    """The location of the dataset that this one replaces, if both are files or both are tables."""
    old = None if dataset.origin else dataset.replaces
    if old is None or old.sql is not None or dataset.sql is not None:
        return None
    return where(old) if (old.path is None) == (dataset.path is None) else None


def _replaced_connection(dataset: Endpoint) -> str | None:
    old = None if dataset.origin else dataset.replaces
    if old is None or old.connection is None or dataset.connection is None:
        return None
    is_the_same = old.connection.uuid is not None and old.connection.uuid == dataset.connection.uuid
    return (dataset.connection if is_the_same else old.connection).label


def _table_location(
    common: Location, before: str | None, after: str | None, *, has_connection: bool
) -> Location:
    name = after or before or ""
    if common.access == "read" and is_system_catalogue(name):
        return replace(common, before=before, after=after, is_relative=True)
    names_a_database = _names_a_database(name, is_bigquery=common.keeps_case)
    return replace(
        common,
        before=before,
        after=after,
        is_relative=has_connection and not names_a_database,
        is_global=common.keeps_case and names_a_database,
    )


def _names_a_database(name: str, *, is_bigquery: bool) -> bool:
    names = table_names(name.upper())
    # BigQuery's `sales.INFORMATION_SCHEMA.TABLES` starts with a dataset. Only `SCHEMATA` is a project's.
    if is_bigquery and len(names) == 3 and names[1] == "INFORMATION_SCHEMA":
        return names[2].startswith("SCHEMATA")
    return len(names) > 2


def locations_in_unread_query(
    endpoint: Endpoint, connection: Location | None, depends_on: tuple[Subject, ...]
) -> Iterator[Location]:
    """The tables of the statements that can be parsed, in custom SQL that also has others."""
    return _query_locations(endpoint, _common_to_all(endpoint, connection, depends_on))


def _query_locations(endpoint: Endpoint, common: Location) -> Iterator[Location]:
    before = known_tables_of(endpoint.origin) if endpoint.origin else Tables()
    after, in_query = known_tables_of(endpoint), reading_of_all(*_query_and_dialect(endpoint)).modes
    modes = {name.replace(_UNKNOWN_VALUE, "*"): mode for name, mode in in_query.items()}
    return table_locations(common, before, after, modes, has_connection=common.behind is not None)


def table_locations(
    common: Location, before: Tables, after: Tables, modes: dict[str, Mode], *, has_connection: bool
) -> Iterator[Location]:
    """A location for each table in SQL. `common` has what they all share."""
    lists: list[tuple[Access, tuple[str, ...], tuple[str, ...], tuple[str, ...]]] = [
        ("read", before.read, after.read, after.temporary_read),
        ("write", before.written, after.written, after.temporary_written),
    ]
    for access, exported, predicted, temporary in lists:
        for old, new in paired_tables(exported, predicted):
            mode = modes.get(new or "") if access == "write" else None
            own = replace(common, access=access, is_removed=new is None, mode=mode)
            if new in temporary:
                # It belongs to one session, so environments do not share it even on a shared connection.
                yield replace(own, before=old, after=new, is_relative=True, behind=None)
            else:
                yield _table_location(own, old, new, has_connection=has_connection)


def paired_tables(before: tuple[str, ...], after: tuple[str, ...]) -> list[tuple[str | None, str | None]]:
    """Pairs each table of a query with its replacement: the one of the same name, or else by order in the
    text.
    """
    if list(map(_own_name, before)) == list(map(_own_name, after)):
        return list(zip(before, after, strict=True))
    kept = set(before) & set(after)
    pairs: list[tuple[str | None, str | None]] = [(name, name) for name in before if name in kept]
    gone = sorted((name for name in before if name not in kept), key=_own_name)
    new = sorted((name for name in after if name not in kept), key=_own_name)
    if list(map(_own_name, gone)) != list(map(_own_name, new)):
        gone, new = sorted(gone, key=before.index), sorted(new, key=after.index)
    return pairs + list(zip_longest(gone, new))


def _own_name(dotted: str) -> str:
    return dotted.rpartition(".")[2].casefold()
