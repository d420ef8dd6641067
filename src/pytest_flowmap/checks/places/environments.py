"""Gives a row's connections the names that show which environment they belong to."""

from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.model.environments import environments_named_in
from pytest_flowmap.model.placement import Placement
from pytest_flowmap.model.places import Row
from pytest_flowmap.model.prefixes import form_of


def with_connection_names(row: Row, placements: list[Placement], evidence: TableEvidence) -> Row:
    """The row with each uuid or id replaced by its connection's name, since only a name shows whose it is."""
    places, prediction = evidence.places, evidence.prediction
    forms = {name: form_of(text) for name, text in row.values.items()} if row.kind == "connection" else {}
    if set(forms.values()) <= {"name"} or prediction.connection_names is None:
        return row
    listed, values = prediction.connection_names, dict(row.values)
    own_name = listed.get(row.values.get(places.environment, ""), row.values.get(places.environment, ""))
    # Each server has its own ids. So another environment's id is looked up only if the list seems to have
    # other environments' connections.
    is_mixed = bool(environments_named_in(own_name, tuple(row.values)).keys() - {places.environment})
    for environment, text in row.values.items():
        is_on_this_server = is_mixed and not places.servers.are_apart(environment, places.environment)
        if forms[environment] == "name":
            continue
        if environment == places.source:
            exported = (each.location for each in placements if text in each.location.before_aliases)
            values[environment] = next((location.before or text for location in exported), text)
        elif forms[environment] == "uuid" or environment == places.environment or is_on_this_server:
            values[environment] = listed.get(text, text)
    return row if values == row.values else Row(row.kind, row.name, values, None, row.same, row.position)
