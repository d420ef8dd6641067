"""Checks locations that match the table, but whose place is shared or missing on the target."""

from collections.abc import Iterator
from itertools import chain, islice

from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.model.locations import ON_A_SERVER, Location
from pytest_flowmap.model.placement import Placement
from pytest_flowmap.model.places import SECTION_OF, SHARED, Places, Row, Value
from pytest_flowmap.model.prefixes import form_of
from pytest_flowmap.model.records import Details, Finding, finding_at
from pytest_flowmap.model.servers import ONE_SERVER
from pytest_flowmap.model.text import shown


def how_to_share(row: Row, places: Places) -> str:
    advice = "Give each environment its own value. If they may share it, add `same: REASON` to the row."
    if row.kind in ON_A_SERVER and places.servers == ONE_SERVER:
        advice += " If each environment has its own server, write `servers: separate`."
    return advice


def shared_with_another_environment(evidence: TableEvidence) -> Iterator[Finding]:
    """Reports outputs that are in the right place, if the table gives that place to another
    environment too.
    """
    for placement in evidence.placed:
        if placement.result in ("placed", "needs no row") and placement.location.access == "write":
            findings = chain(
                _shared_write(placement, evidence), _write_on_one_connection(placement, evidence)
            )
            yield from islice(findings, 1)


def _shared_write(placement: Placement, evidence: TableEvidence) -> Iterator[Finding]:
    location, placements, places = placement.location, evidence.placements, evidence.places
    connection = placements.of(location.behind) if location.behind and not location.is_global else None
    # A location without its own row is in the place of its connection.
    deciding = placement if placement.row else connection
    if deciding is None or deciding.row is None:
        return
    details = Details(position=deciding.row.position, cause=deciding.row.name, tag="shared-place")
    if deciding.found.of(SHARED) and not deciding.row.same:
        section = SECTION_OF[location.kind]
        message = (
            f"{_writes_to(location)}, and every environment would write there. "
            f"Give it its own row under `{section}`."
        )
        yield finding_at(location, "error", "misplaced", message, **details)
        return
    for other in sorted(deciding.found.longest, key=lambda value: value.environment):
        names = places.environment, other.environment
        is_meant = deciding.row.may_share(*names) or other.row.may_share(*names)
        if len(set(names)) == 2 and not is_meant and not placements.are_two_objects(location, *names):
            message = f"{_writes_to(location)}, and `{other.text}` is {other.environment}'s place too. "
            yield finding_at(
                location, "error", "collision", message + how_to_share(other.row, places), **details
            )
            return


def _writes_to(location: Location) -> str:
    return f"This {location.subject.kind} writes to {shown(location.whole_after)}"


def _write_on_one_connection(placement: Placement, evidence: TableEvidence) -> Iterator[Finding]:
    """Warns where only a connection's `same` lets two environments change each other's data.

    That `same` may be meant only for the server, and not for each table on it.
    """
    location, own_row, environment = placement.location, placement.row, evidence.places.environment
    if location.behind is None or location.is_global or location.mode not in ("replace", "merge"):
        return
    connection = evidence.placements.of(location.behind)
    if connection.row is None or connection.row.same is None or connection.result != "placed":
        return
    for other in sorted(connection.found.longest, key=lambda value: value.environment):
        names = environment, other.environment
        is_settled = own_row and (own_row.may_share(*names) or not placement.found.of(other.environment))
        is_excused = len(set(names)) == 2 and connection.row.may_share(*names)
        if is_excused and not is_settled and _is_that_very_connection(other, connection, evidence.places):
            message = (
                f"This {location.subject.kind} overwrites data in {shown(location.whole_after)}, "
                f"and so does {other.environment}, since the two share that connection. Give each its own "
                f"place in a row under `{SECTION_OF[location.kind]}`. If they may share this data too, "
                "add `same: REASON` to that row."
            )
            row = own_row or connection.row
            yield finding_at(location, "warning", "collision", message, position=row.position, cause=row.name)


def _is_that_very_connection(other: Value, connection: Placement, places: Places) -> bool:
    """Whether a uuid or `servers` shows it. Otherwise `same` may also mean that each server has its own."""
    location = connection.location
    if places.servers.are_apart(places.environment, other.environment):
        return False
    if places.servers.are_together(places.environment, other.environment):
        return True
    is_kept = other.environment == places.source and not location.has_moved
    has_uuid = any(form_of(alias) == "uuid" for alias in location.after_aliases)
    return form_of(other.text) == "uuid" or (is_kept and has_uuid)


def _is_reached_from_the_source(location: Location, evidence: TableEvidence) -> bool:
    """Whether the name means the same object in the source, as a bucket's does."""
    environments = evidence.places.source, evidence.places.environment
    in_one_account = location.is_hosted and not evidence.placements.are_two_objects(location, *environments)
    return location.is_global or in_one_account


def written_there_in_the_source(evidence: TableEvidence) -> Iterator[Finding]:
    """Reports an output that is already in the target's place when it is exported.

    For example, the row is `{dev: s3://lake, prod: s3://lake/daily}`, and the export writes below `daily`.
    """
    places = evidence.places
    for placement in evidence.placed if places.source != places.environment else ():
        location, row = placement.location, placement.row
        if location.access != "write" or row is None or not _is_reached_from_the_source(location, evidence):
            continue
        exported = places.table.matches(location, location.before, location.before_aliases)
        own = exported.of(places.environment)
        if (
            own
            and not exported.of(places.source)
            and not own.row.may_share(places.source, places.environment)
        ):
            message = (
                f"This {location.subject.kind} already writes to {shown(location.before)} in "
                f"{places.source}, and `{own.text}` is {places.environment}'s place. "
                "Correct the row, or change it in the source."
            )
            position = own.row.position
            yield finding_at(location, "error", "collision", message, position=position, cause=own.row.name)
