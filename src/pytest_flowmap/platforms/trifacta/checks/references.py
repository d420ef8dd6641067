"""Looks up in `target.tables` each table that must exist."""

import re

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import Suggester
from pytest_flowmap.platforms.sql import is_system_catalogue
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.derive.edits import quoted_names
from pytest_flowmap.platforms.trifacta.package.locations import (
    has_unread_query,
    known_tables_of,
    locations_in_unread_query,
)
from pytest_flowmap.platforms.trifacta.package.model import Endpoint
from pytest_flowmap.platforms.trifacta.package.scripts import reading_of_script
from pytest_flowmap.platforms.trifacta.package.templates import where
from pytest_flowmap.platforms.trifacta.target import tables

_NEED_THEIR_TABLE = ("load", "append", "upsert", "merge")
_QUOTES_KEEP_CASE = ("snowflake", "postgres", "postgresql", "oracle", "db2")
# The system catalogues. Every database has them, so `target.tables` need not list them.
_CATALOGUES = lazy_regex(r"(?:^|\.)(?:information_schema|pg_catalog|sys)\.", re.IGNORECASE)


class _TargetTables:
    """Each table's name, with the ids of the connections that have it. None stands for every connection."""

    def __init__(self, node: Node) -> None:
        self.by_name: dict[str, set[str | None]] = {}
        self._by_lower_name: dict[str, set[str | None]] = {}
        self.spellings: dict[str, list[str]] = {}
        for dotted, connection in tables(node):
            id = None if connection is None else str(connection)
            parts = dotted.split(".")
            # `warehouse.sales.orders` also matches a flow that says `sales.orders`.
            for start in range(len(parts)):
                name = ".".join(parts[start:])
                self.spellings.setdefault(name.casefold(), []).append(name)
                self.by_name.setdefault(name, set()).add(id)
                self._by_lower_name.setdefault(name.casefold(), set()).add(id)

    def has(self, name: str, endpoint: Endpoint) -> bool:
        in_target = self.by_name
        if endpoint.sql is not None and endpoint.kind != "bigquery":
            in_target, name = self._by_lower_name, name.casefold()
        if "*" in name or ".." in name:
            # Only the database knows which schema `db..orders` means, so any will do.
            pattern = re.escape(name).replace(r"\*", ".*").replace(r"\.\.", r"\.[^.]*\.")
            matches = re.compile(pattern).fullmatch
            connections = {id for known in filter(matches, in_target) for id in in_target[known]}
        else:
            connections = in_target.get(name, set())
        own = endpoint.connection.id if endpoint.connection else None
        return bool(connections) and (own is None or None in connections or str(own) in connections)


def _needed(state: State, endpoint: Endpoint) -> list[Location]:
    found = [location for location in state.locations[endpoint] if location.kind == "database"]
    if has_unread_query(endpoint):
        found = list(locations_in_unread_query(endpoint, None, ()))
    if not found:
        return []
    if endpoint.role == "output":
        return found if endpoint.action in _NEED_THEIR_TABLE else []
    # A query may create a table and then read it, so that table need not exist.
    made = {location.after for location in found if location.access == "write"}
    if endpoint.sql:
        stages = known_tables_of(endpoint).stages
        found = [location for location in found if location.after not in stages]
    return [
        location
        for location in found
        if location.after and location.after not in made and not _is_catalogue(location.after)
    ]


def _is_catalogue(name: str) -> bool:
    return is_system_catalogue(name) or _CATALOGUES.search(name) is not None


def _check_case(state: State, dataset: Endpoint, location: Location, in_target: _TargetTables) -> None:
    """Warns if a rule wrote a quoted name in another case than the list has. The list may be inexact."""
    if dataset.sql is None or not location.has_moved or dataset.vendor not in _QUOTES_KEEP_CASE:
        return
    name = location.after or ""
    new_names = quoted_names(where(dataset)).difference((location.before or "").split("."))
    quoted = {index: part for index, part in enumerate(name.split(".")) if part in new_names}
    listed = in_target.spellings.get(name.casefold(), [])
    if listed and not any(quoted.items() <= dict(enumerate(each.split("."))).items() for each in listed):
        message = (
            f"The query has `{name}` with quotes, so its case matters, but the target has `{listed[0]}`. "
            "Write the name as the database has it."
        )
        state.report("warning", "uncertain", dataset, message, "case", location=location)


def check_tables(state: State) -> None:
    scripts = (setting for setting in state.package.settings if setting.script)
    readings = [reading_of_script(script, state.text_of(script)) for script in scripts]
    has_unread_script = not all(reading.is_complete for reading in readings)
    if has_unread_script or any(map(has_unread_query, state.endpoints)):
        state.log.not_checked("the tables in SQL that cannot be parsed")
    needed = [(endpoint, location) for endpoint in state.endpoints for location in _needed(state, endpoint)]
    if "tables" not in state.target.settings:
        if needed:
            state.log.not_checked("target.tables")
        return
    if any(reading.tables.read or reading.tables.written for reading in readings):
        state.log.not_checked("whether target.tables has the tables of SQL scripts")
    in_target, suggest = _TargetTables(state.target.settings["tables"]), Suggester()
    for endpoint, location in needed:
        name = location.after or ""
        if in_target.has(name, endpoint):
            _check_case(state, endpoint, location, in_target)
            continue
        fix = " Correct the rule, or create the table."
        if endpoint.connection and name in in_target.by_name:
            message = f"The target has no table `{name}` on connection {endpoint.connection.id}.{fix}"
        else:
            message = f"The target has no table `{name}`.{suggest(name, in_target.by_name) or fix}"
        code = "missing-input" if endpoint.role == "input" else "missing-reference"
        state.report("error", code, endpoint, message, "table", location=location, tag="in-target")
