"""Derives the rules that bring each location to its place: import rules where possible, or else swaps."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from propcache import cached_property

from pytest_flowmap.model.locations import Move, Rename
from pytest_flowmap.model.prefixes import form_of
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.platforms.protocol import Trial
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.derive.goals import Goal, goals_for
from pytest_flowmap.platforms.trifacta.derive.value_rules import ValueRules
from pytest_flowmap.platforms.trifacta.package.model import (
    STORE_FIELDS,
    TEMPLATE_KEYS,
    URI_FIELDS,
    Connection,
    Endpoint,
    Id,
    Parameter,
    Slot,
)
from pytest_flowmap.platforms.trifacta.package.templates import readable, resolved, where
from pytest_flowmap.platforms.trifacta.target import Target

Body = dict[str, Any]

_LONGEST_OFFER = 2000


def derive_rules(try_rules: Callable[[dict[str, Any]], Trial[State]]) -> dict[str, Any]:
    trial = try_rules({})
    has_deployment = trial.state.target.deployment is not None
    goals = goals_for(trial.state, trial.moves)
    connection_key = "objectImportRules" if has_deployment else "connectionIdMapping"
    rules = {
        connection_key: connection_rules(
            trial.state, [*_to_namesakes(trial), *trial.moves], as_object_rules=has_deployment
        ),
        "valueImportRules": ValueRules(trial.state, goals).all() if has_deployment else [],
        "environmentParameterMapping": parameter_mappings(list(goals.values())),
    }
    rules = {key: found for key, found in rules.items() if found}
    swaps = _swaps(try_rules(rules).state, goals)
    return {**rules, "swaps": swaps} if swaps else rules


def _to_namesakes(trial: Trial[State]) -> Iterator[Move]:
    """Moves for connections that keep their name on another server.

    Trifacta matches by uuid, so they need rules.
    """
    target = trial.state.target
    for location in trial.namesakes:
        source = trial.state.exported_connections.get(location.subject)
        if source is None or source.name is None or target.connection_with_uuid(source.uuid):
            continue
        if target.connections is None or target.connections_called(source.name):
            yield Move(location, Rename("connection", source.name, source.name), source.name)


def offer(key: str, rules: list[Any]) -> str:
    return f"Add to `{key}`: " + ", ".join(shown(rule, _LONGEST_OFFER) for rule in rules)


def parameter_mappings(goals: list[Goal]) -> list[dict[str, Any]]:
    values = {name: value for goal in goals for name, value in goal.environment_values.items()}
    return [
        {"overrideKey": name, "mappedValue": {"variable": {"value": values[name]}}} for name in sorted(values)
    ]


def _swaps(state: State, goals: dict[Subject, Goal]) -> list[dict[str, Any]]:
    """The swaps, sorted by subject so that a new export gives the same order. One swap may move several."""
    writer = SwapWriter(state)
    swaps = {}
    for endpoint in sorted(state.endpoints, key=lambda endpoint: str(endpoint.subject)):
        swap = writer.swap(endpoint, goals[endpoint.subject]) if endpoint.subject in goals else None
        if swap:
            swaps[repr(swap)] = swap
    return list(swaps.values())


def connection_rules(state: State, moves: list[Move], *, as_object_rules: bool) -> list[dict[str, Any]]:
    wanted = {
        state.exported_connections.get(move.location.subject): move.row.new
        for move in moves
        if move.location.kind == "connection"
    }
    rules = []
    for source in sorted(filter(None, wanted), key=lambda source: source.label):
        # Skip a connection that a written rule maps. Only the first matching rule applies.
        if state.package.connection_subjects[source] not in state.connection_rules:
            rules.append(
                connection_rule(source, wanted[source], state.target, as_object_rule=as_object_rules)
            )
    return [rule for rule in rules if rule]


def connection_rule(source: Connection, wanted: str, target: Target, *, as_object_rule: bool) -> Body | None:
    return (_object_rule if as_object_rule else _connection_mapping)(source, wanted, target)


def _only_match(value: str, target: Target) -> Connection | None:
    found = target.connections_called(value)
    return found[0] if len(found) == 1 else None


def why_no_uuid(value: str, target: Target) -> str:
    """Why `target.connections` does not give the uuid of the connection that a row names."""
    found = target.connections_called(value)
    if found:
        problem = "several connections of that name" if len(found) > 1 else "it without its uuid"
        return f"`target.connections` lists {problem}. Write the uuid in the row"
    names = listed([connection.label for connection in target.listed_connections]) or "none"
    return (
        f"`target.connections` has no such connection. The target has {names}. "
        "Correct the row, or create the connection and save that list again"
    )


def _object_rule(source: Connection, value: str, target: Target) -> dict[str, Any] | None:
    found = _only_match(value, target)
    to: dict[str, Any] = {form_of(value): int(value) if value.isdecimal() else value}
    if found and found.id is not None:
        to = {"id": found.id}
    on = {"uuid": source.uuid} if source.uuid else {"id": source.id}
    return {"tableName": "connections", "onCondition": on, "withCondition": to}


def _connection_mapping(source: Connection, value: str, target: Target) -> dict[str, Any] | None:
    """The `connectionIdMapping` entry, or None unless both uuids are known."""
    found = _only_match(value, target)
    uuid = value if form_of(value) == "uuid" else found and found.uuid
    if source.uuid and uuid:
        return {"connectionUuid": source.uuid, "mappedConnectionUuid": uuid}
    return None


class SwapWriter:
    """Writes the swap that brings an input or output to its goal."""

    def __init__(self, state: State) -> None:
        self._endpoints = state.endpoints

    @cached_property
    def _ids(self) -> dict[tuple[str, str], set[Id | None]]:
        ids: dict[tuple[str, str], set[Id | None]] = defaultdict(set)
        for endpoint in self._endpoints:
            id = _id_of(endpoint)
            ids[endpoint.role, endpoint.name].add(id)
            ids[endpoint.role, str(id)].add(id)
        return ids

    @cached_property
    def _destinations(self) -> dict[tuple[Id | None, bool], set[str]]:
        destinations: dict[tuple[Id | None, bool], set[str]] = defaultdict(set)
        for output in (endpoint for endpoint in self._endpoints if endpoint.role == "output"):
            destinations[_id_of(output), output.path is None].add(where(output.origin or output))
        return destinations

    def swap(self, endpoint: Endpoint, goal: Goal) -> Body | None:
        """None if the endpoint is already where the goal wants it."""
        if endpoint.role == "input":
            body = _dataset_body(endpoint, goal.wanted)
        else:
            body = _output_body(endpoint, goal.wanted)
        return self._setting(endpoint, body) if body else None

    def restating(self, output: Endpoint) -> Body:
        """A swap that sets an output to its predicted location."""
        return self._setting(output, _whole_location(output))

    def _setting(self, endpoint: Endpoint, body: Body) -> Body:
        id = _id_of(endpoint)
        name = endpoint.name if len(self._ids[endpoint.role, endpoint.name]) == 1 else id
        if endpoint.role == "input":
            return {"dataset": name, "set": body}
        if len(self._destinations[id, endpoint.path is None]) > 1:
            return {"output": name, "at": where(endpoint.origin or endpoint), "set": body}
        return {"output": name, "set": body}


def _id_of(endpoint: Endpoint) -> Id | None:
    """The id by which a swap names the endpoint. For an output, that is its recipe's."""
    return endpoint.id if endpoint.role == "input" else endpoint.node


def _whole_location(output: Endpoint) -> Body:
    if output.path is not None:
        return {"uri": output.joined_uri()}
    return {"dbPath": output.dbPath, "table": output.table} if output.dbPath else {"table": output.table}


def _output_body(output: Endpoint, wanted: Endpoint) -> Body:
    # The vendor does not say whether rules reach an output that has parameters, so a swap makes sure.
    if output.parameters and any(change.field != "connection" for change in output.changes):
        return _whole_location(wanted)
    # A rule that changes a text's length leaves its offsets wrong. The swap then sets the same text again.
    has_stale_offsets = _values_and_offsets(output) != _values_and_offsets(wanted)
    if output.path is not None:
        uri = wanted.joined_uri()
        return {"uri": uri} if uri != output.joined_uri() or has_stale_offsets else {}
    body: Body = {"dbPath": wanted.dbPath} if wanted.dbPath != output.dbPath else {}
    if wanted.table != output.table or has_stale_offsets:
        body["table"] = wanted.table
    return body


def _dataset_body(dataset: Endpoint, wanted: Endpoint) -> Body:
    if dataset.path is None:
        old, new = _table_body(dataset), _table_body(wanted)
        body = {key: value for key, value in new.items() if value != old[key]}
    else:
        body = _file_body(dataset, wanted)
    if _values_and_offsets(dataset) != _values_and_offsets(wanted):
        body["runParameters"] = [_parameter_body(parameter) for parameter in wanted.parameters]
    return body


def _table_body(dataset: Endpoint) -> Body:
    return {"relationalPath": dataset.dbPath, "tableName": dataset.table, "raw": dataset.sql}


def _file_body(dataset: Endpoint, wanted: Endpoint) -> Body:
    loses_a_part = any(getattr(dataset, field) and not getattr(wanted, field) for field in STORE_FIELDS)
    body: Body = {}
    if loses_a_part or (dataset.kind, dataset.port) != (wanted.kind, wanted.port):
        body["uri"] = readable(resolved(wanted).joined_uri())
    for field in URI_FIELDS:
        if field in wanted.templates:
            if wanted.templates[field] != dataset.templates.get(field):
                body[TEMPLATE_KEYS[field]] = wanted.templates[field]
        elif "uri" not in body and getattr(dataset, field) != getattr(wanted, field):
            body[field] = getattr(wanted, field)
    return body


def _values_and_offsets(endpoint: Endpoint) -> list[tuple[str | None, list[Slot]]]:
    return [(parameter.text, sorted(parameter.slots)) for parameter in endpoint.parameters]


def _parameter_body(parameter: Parameter) -> Body:
    body = {
        "type": parameter.type,
        "overrideKey": parameter.name,
        "value": parameter.value,
        "insertionIndices": parameter.insertion_indices,
        "isEnvironmentParameter": parameter.is_environment or None,
    }
    return {key: value for key, value in body.items() if value is not None}
