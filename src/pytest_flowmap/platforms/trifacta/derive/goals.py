"""What an input or output must become, field by field, to be where the table of places says."""

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.locations import Move
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.derive.edits import (
    edit_field,
    quoted_names,
    segment_edits,
    table_edits,
)
from pytest_flowmap.platforms.trifacta.derive.spelling import wanted_in_exported_case
from pytest_flowmap.platforms.trifacta.package.locations import has_unread_query, known_tables_of, table_names
from pytest_flowmap.platforms.trifacta.package.model import URI_FIELDS, Endpoint
from pytest_flowmap.platforms.trifacta.package.templates import readable, resolved, spliced, where
from pytest_flowmap.platforms.trifacta.package.uris import FileUri


class Goal(Struct, frozen=True):
    wanted: Endpoint
    old_prefix: str
    """The source's value in the endpoint's row."""
    environment_values: dict[str, str]
    """The values that the endpoint's environment parameters must be mapped to."""


def goals_for(state: State, moves: list[Move]) -> dict[Subject, Goal]:
    by_subject: dict[Subject, list[Move]] = {}
    for move in moves:
        by_subject.setdefault(move.location.subject, []).append(move)
    goals = {}
    for endpoint in state.endpoints:
        if goal := goal_of(endpoint, by_subject.get(endpoint.subject, [])):
            goals[endpoint.subject] = goal
    return goals


def goal_of(endpoint: Endpoint, moves: list[Move]) -> Goal | None:
    """None if the endpoint need not move, or if no rule or swap can move it."""
    # Ignore a table's storage location. Only an external table has one, and no rule or swap can move it.
    kind = "database" if endpoint.path is None else "storage"
    moves = [move for move in moves if move.location.kind == kind and move.row.old is not None]
    if not moves:
        return None
    wanted = replace(endpoint)
    if endpoint.sql is not None:
        is_possible = _move_query(wanted, moves)
    elif endpoint.path is not None:
        is_possible = _move_file(wanted, moves[0].wanted)
    else:
        is_possible = _move_table(wanted, wanted_in_exported_case(moves[0]))
    if not is_possible:
        return None
    values = {
        after.name: after.text
        for before, after in zip(endpoint.parameters, wanted.parameters, strict=True)
        if after.is_environment and after.name and after.text and after.text != before.text
    }
    return Goal(wanted, moves[0].row.old or "", values)


def _set(endpoint: Endpoint, field: str, text: str) -> bool:
    edits = segment_edits(readable(spliced(endpoint, field)), text)
    return edit_field(endpoint, field, edits) and readable(spliced(endpoint, field)) == text


def _move_file(file: Endpoint, text: str) -> bool:
    now, uri = FileUri.parse(where(file)), FileUri.parse(text)
    if uri.kind is None:
        return False
    if file.host and not file.port and uri.host:
        # A `host` rule keeps a port that is stored separately. If there is none, it can set both host and
        # port.
        now = now._replace(host=f"{now.host}{now.port}")
        uri = uri._replace(host=uri.host + uri.port, port="")
    file.kind, file.scheme, file.port = uri.kind, uri.scheme, uri.port
    for field in URI_FIELDS:
        value = getattr(uri, field)
        if value == getattr(now, field):
            continue
        if value is None:
            setattr(file, field, None)
        elif not _set(file, field, value):
            return False
    return True


def _move_table(table: Endpoint, dotted: str) -> bool:
    own_name = readable(resolved(table).table or "")
    if dotted.endswith(f".{own_name}"):
        table.dbPath = table_names(dotted.removesuffix(f".{own_name}"))
        return True
    *table.dbPath, name = table_names(dotted)
    return _set(table, "table", name)


def _wanted_in_query(dataset: Endpoint, move: Move) -> str:
    """The row's own spelling, unless case may matter: in quotes, or in a parameter that others use too."""
    is_quoted = not quoted_names(where(dataset)).isdisjoint(table_names(move.location.after or ""))
    return wanted_in_exported_case(move) if is_quoted or dataset.parameters else move.wanted


def _move_query(dataset: Endpoint, moves: list[Move]) -> bool:
    renames = {move.location.after: _wanted_in_query(dataset, move) for move in moves if move.location.after}
    before, was_unread = known_tables_of(dataset), has_unread_query(dataset)
    edits = table_edits(readable(spliced(dataset, "sql")), renames, dataset.kind == "bigquery")
    if not edit_field(dataset, "sql", edits):
        return False
    # The edits were made in the text, to keep the author's formatting. Parse the result to confirm them.
    after = known_tables_of(dataset)
    expected = {renames.get(name, name) for name in (*before.read, *before.written)}
    return has_unread_query(dataset) == was_unread and {*after.read, *after.written} == expected
