"""Rows of different cases that give one bucket, host, cloud database or connection to two environments."""

from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.across.members import Member
from pytest_flowmap.checks.places.invalid import given_to_two
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.places import Places, Row, Table, Value
from pytest_flowmap.model.prefixes import form_of, parts_of
from pytest_flowmap.model.records import Finding

_ONE_ON_EACH_SERVER = ("connection", "runtime", "cluster")

_Located = list[tuple[Placements, Location]]


class _User(NamedTuple):
    """The first test that uses a row."""

    test: Test
    places: Places


def between_tables(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    """Rows that meet in one table are left to the tests that use that table."""
    users: dict[Hashable, _User] = {}
    for member in members:
        if places := member.test.table():
            for key in member.usage.rows:
                users.setdefault(key, _User(member.test, places))
    tables = dict.fromkeys(user.places.table for user in users.values())
    if len(tables) < 2:
        return
    keys_in = {table: {row.key for row in _with_replaced(table)} for table in tables}
    rows = {row.key: row for table in tables for row in table.rows if row.key in users}
    projects, in_cloud = _projects_of(members), _cloud_databases(members)

    def is_in_table_of(row: Row, other: Row) -> bool:
        return row.key in keys_in[users[other.key].places.table]

    def are_two_objects(value: Value, other: Value) -> bool:
        names, keys = (value.environment, other.environment), (value.row.key, other.row.key)
        if value.row.kind in _ONE_ON_EACH_SERVER:
            return any(users[key].test.servers.are_apart(*names) for key in keys)
        if value.row.kind != "database" or value.parts.names[0] in projects:
            return False
        return not all(_is_in_one_account(in_cloud[key], *names) for key in keys)

    for values in _by_place(rows.values(), projects, in_cloud):
        # Compare with one value for each environment, since a thousand cases may repeat a row.
        earlier: dict[str, Value] = {}
        for value in values:
            for other in (other for other in earlier.values() if _disagree(value, other)):
                do_meet = is_in_table_of(value.row, other.row) or is_in_table_of(other.row, value.row)
                if not do_meet and not are_two_objects(value, other):
                    yield users[value.row.key].test, given_to_two(value, other)
            earlier.setdefault(value.environment, value)


def _with_replaced(table: Table) -> list[Row]:
    return table.rows + (table.replaced.rows if table.replaced else [])


def _projects_of(members: list[Member]) -> set[str]:
    """The first names of the databases that mean the same behind every connection, as in BigQuery."""
    locations = (use.location for member in members for use in member.usage.uses)
    texts = {each.after for each in locations if each.kind == "database" and each.is_global and each.after}
    return {name for text in texts for name in parts_of("database", text).names[:1]}


def _cloud_databases(members: list[Member]) -> dict[Hashable, _Located]:
    """The tables in a warehouse such as Snowflake, by the key of their row."""
    by_row: dict[Hashable, _Located] = {}
    for member in members:
        if places := member.test.table():
            placements = Placements(places)
            for location in (use.location for use in member.usage.uses if use.location.is_hosted):
                if row := placements.of(location).row:
                    by_row.setdefault(row.key, []).append((placements, location))
    return by_row


def _is_in_one_account(tables: _Located, first: str, second: str) -> bool:
    return not all(placements.are_two_objects(table, first, second) for placements, table in tables)


def _by_place(
    rows: Collection[Row], projects: Collection[str], in_cloud: Collection[Hashable]
) -> Collection[list[Value]]:
    """Paths and other databases are left out, since two cases may reach them through two connections."""
    by_place: dict[Hashable, list[Value]] = {}
    for row in (row for row in rows if not row.is_shared):
        for environment, parts in row.parts.items():
            is_named = row.kind in _ONE_ON_EACH_SERVER and form_of(row.values[environment]) != "id"
            is_in_a_project = row.kind == "database" and parts.names[0] in projects
            if parts.host or is_named or is_in_a_project or row.key in in_cloud:
                place = row.kind, parts.scheme, parts.port, parts.names
                by_place.setdefault(place, []).append(Value(row, environment))
    return by_place.values()


def _disagree(value: Value, other: Value) -> bool:
    names = {value.environment, other.environment}
    rows = value.row, other.row
    if len(names) == 1 or any(row.may_share(*names) for row in rows):
        return False
    # Two cases may call one environment by different names, so one of the rows must know both.
    knowing = [row for row in rows if names <= row.values.keys()]
    # A row that gives the value to both is checked by the tests that use it.
    return bool(knowing) and all(len({row.values[name] for name in names}) == 2 for row in knowing)
