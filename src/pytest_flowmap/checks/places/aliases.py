"""Rows that give one connection or runtime to two environments, under two of its names or ids."""

from collections.abc import Iterator
from itertools import combinations

from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.checks.places.invalid import row_fault
from pytest_flowmap.checks.places.rows import how_to_share
from pytest_flowmap.model.locations import ON_A_SERVER
from pytest_flowmap.model.placement import Placement
from pytest_flowmap.model.places import SHARED, Places, Row, Value
from pytest_flowmap.model.prefixes import form_of
from pytest_flowmap.model.records import Finding


def one_object_under_two_names(evidence: TableEvidence) -> Iterator[Finding]:
    for row, placements in evidence.uses.items():
        yield from _old_and_new_name(row, placements, evidence.places)
    yield from _connections_in_two_forms(evidence)


def _old_and_new_name(row: Row, placements: list[Placement], places: Places) -> Iterator[Finding]:
    """Reports a row in which two environments have two names of one renamed connection or runtime."""
    source = places.source
    if row.kind not in ON_A_SERVER or source not in row.values or form_of(row.values[source]) != "name":
        return
    current = {each.location.before for each in placements}
    former = {name for each in placements for name in each.location.before_aliases if form_of(name) == "name"}
    for environment in sorted(row.values) if former else ():
        value = Value(row, environment)
        names = source, value.environment
        if value.text == row.values[source] or row.may_share(*names) or places.servers.are_apart(*names):
            continue
        if value.text in current:
            yield _same_connection(Value(row, source), value, places, is_certain=True)
        elif value.text in former:
            message = (
                f"The value for {value.environment} is `{value.text}`, which is also a former name of "
                f"{source}'s `{row.values[source]}`. Check that another {row.kind} has that name now."
            )
            yield row_fault(row, "warning", message, "equal-values")


def _connections_in_two_forms(evidence: TableEvidence) -> Iterator[Finding]:
    """Reports one connection that two environments have in different forms, such as its name and its uuid."""
    places = evidence.places
    by_key: dict[str, dict[Value, None]] = {}
    for placement in evidence.placed:
        for key, value in evidence.placements.identities_of(placement):
            if key not in by_key:
                written = places.table.matches(placement.location, key, ()).longest
                by_key[key] = dict.fromkeys(written)
            by_key[key][value] = None
    with_uuid = {value for key, values in by_key.items() if form_of(key) == "uuid" for value in values}
    for key, values in by_key.items():
        # The source's value comes first and this environment's last, which is the likeliest to be wrong.
        order = {places.source: 0, places.environment: 2}
        ranked = sorted(values, key=lambda each: (order.get(each.environment, 1), each.environment))
        for owner, value in combinations(ranked, 2):
            names = owner.environment, value.environment
            is_meant = SHARED in names or owner.row.may_share(*names) or value.row.may_share(*names)
            if (
                is_meant
                or names[0] == names[1]
                or owner.text == value.text
                or places.servers.are_apart(*names)
            ):
                continue
            if form_of(key) == "uuid":
                yield _same_connection(owner, value, places, is_certain=True)
            elif owner.environment == places.source and _is_only_an_id(value, with_uuid, evidence):
                is_certain = places.servers.are_together(*names)
                yield _same_connection(owner, value, places, is_certain=is_certain)


def _is_only_an_id(value: Value, with_uuid: set[Value], evidence: TableEvidence) -> bool:
    """Whether this environment's value is an id for which the target gives no uuid. A uuid would decide."""
    return value.environment == evidence.places.environment and value not in with_uuid


def _same_connection(owner: Value, value: Value, places: Places, *, is_certain: bool) -> Finding:
    start = f"The value for {value.environment} is `{value.text}`, which is"
    whose = f"{owner.environment}'s own {owner.row.kind} `{owner.text}`"
    if is_certain:
        message = f"{start} {whose}. {how_to_share(value.row, places)}"
        return row_fault(value.row, "error", message, "equal-values", [owner, value])
    message = (
        f"{start} also the id of {whose}. If both are on one server, correct the row. "
        "If not, say so with `servers`, or list the target's connections in `target.connections`."
    )
    return row_fault(value.row, "warning", message, "equal-values")
