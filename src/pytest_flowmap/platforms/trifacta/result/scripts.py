"""An SQL script as the core sees it: the locations that it names, and a text to search."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.model.locations import DecidingText, Location
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.platforms.sql import Tables
from pytest_flowmap.platforms.sqldatabases import Databases
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.locations import table_locations, table_names
from pytest_flowmap.platforms.trifacta.package.model import Connection, Setting
from pytest_flowmap.platforms.trifacta.package.scripts import code_of, files_in_script, reading_of_script
from pytest_flowmap.platforms.trifacta.result.locations import mapped_connection


class InScript(NamedTuple):
    location: Location
    script: Setting
    text: DecidingText


def text_of_script(state: State, script: Setting) -> DecidingText:
    text = state.text_of(script)
    tables = reading_of_script(script, text).tables
    # An inferred row may be about a schema of the same name on another connection, so that stays doubtful.
    names = (*tables.read, *tables.written) if state.log.places else ()
    databases = (table_names(name)[0] for name in names if "." in name)
    return DecidingText(
        script.subject,
        script.field,
        code_of(script, text),
        role="code",
        databases=tuple(dict.fromkeys(databases)),
        before=code_of(script, script.text) if script in state.settings else None,
    )


def locations_in_scripts(state: State) -> Iterator[InScript]:
    for script in state.package.settings:
        if script.script:
            text = text_of_script(state, script)
            for location in locations_in_script(state, script, state.text_of(script)):
                yield InScript(replace(location, rule=_moved_by(state, script, location)), script, text)


def locations_in_script(state: State, script: Setting, text: str) -> Iterator[Location]:
    """The locations of the script if its text becomes `text`."""
    assert script.script is not None
    connection, vendor, _ = script.script
    # A subject of its own, since no rule or swap for the job's output moves these.
    subject = replace(script.subject, kind="script")
    common = Location(
        subject,
        None,
        "database",
        None,
        None,
        behind=_location_of(state, connection) if connection else None,
        keeps_case=vendor == "bigquery",
        is_hosted=vendor in ("bigquery", "snowflake"),
    )
    reading = reading_of_script(script, text)
    before, after = reading_of_script(script, script.text).tables.lasting, reading.tables.lasting
    # A script runs on a connection even if the export does not say on which.
    databases = Databases(state.log.places, partial(_exported_names, state, before))
    for table in table_locations(common, before, after, reading.modes, has_connection=True):
        yield table if table.after in after.databases else databases.kept_apart(table)
    exported, files = files_in_script(script, script.text), files_in_script(script, text)
    for index, (uri, access, mode) in enumerate(files):
        old = exported[index].uri if len(exported) == len(files) else None
        yield Location(subject, access, "storage", old, uri, is_global=True, mode=mode)


def _exported_names(state: State, script: Tables) -> list[str | None]:
    tables = [each for own in state.locations.values() for each in own if each.kind == "database"]
    return [*script.read, *script.written, *(table.before for table in tables)]


def _location_of(state: State, connection: Connection) -> Location:
    """The connection as it is listed among the locations: for an endpoint that uses it, or else by itself."""
    for endpoint, locations in state.locations.items():
        if endpoint.origin and endpoint.origin.connection == connection:
            return locations[-1]
    return mapped_connection(state, connection)


def _moved_by(state: State, script: Setting, location: Location) -> Rule | None:
    """The last manual change whose new text is in the location, or else the script's last."""
    rules = state.changed_by.get(script, []) if location.has_moved else []
    writers = [rule for rule in rules if rule.parsed.new in (location.after or "")] or rules
    return writers[-1] if writers else None
