"""Says how a location can be moved. The rule that it offers is what `derive` writes for that one row."""

from collections.abc import Iterator

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.escapes import escaped_like, unescaped
from pytest_flowmap.model.locations import DecidingText, Location, Move, Rename
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.places import Places, Row, Table
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.model.uris import has_scheme, without_scheme
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.derive.goals import Goal, goal_of, goals_for
from pytest_flowmap.platforms.trifacta.derive.rules import (
    SwapWriter,
    connection_rules,
    offer,
    parameter_mappings,
    why_no_uuid,
)
from pytest_flowmap.platforms.trifacta.derive.scripts import how_to_move_in_a_script, quoted_like
from pytest_flowmap.platforms.trifacta.derive.value_rules import ValueRules
from pytest_flowmap.platforms.trifacta.package.model import Endpoint, Setting
from pytest_flowmap.platforms.trifacta.package.uris import S3_KINDS
from pytest_flowmap.platforms.trifacta.result.prediction import TrifactaPrediction

# Deriving value rules for a row reads every location, so it is limited. Further rows are offered swaps.
_ROWS_WITH_VALUE_RULES = 20


class PredictionWithAdvice(TrifactaPrediction):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._value_rules: dict[Rename, ValueRules] = {}

    @cached_property
    def _endpoints(self) -> dict[Subject, Endpoint]:
        return {endpoint.subject: endpoint for endpoint in self._state.endpoints}

    @cached_property
    def _swap_writer(self) -> SwapWriter:
        return SwapWriter(self._state)

    def starter_notes(self) -> Iterator[str]:
        if self._state.package.connections:
            yield "In a connection's row, write each target's uuid. To write names instead, save each"
            yield "target's reply to GET /v4/connections in a file, and add:"
            yield 'target: {connections: "connections/{{ env }}.json"}'
        if self._state.package.cloud_edition is None:
            yield "To get a deployment's import rules in place of swaps, add `deployment: ID` under `target`."

    @cached_property
    def _script_by_identity(self) -> dict[int, Setting]:
        return {id(each.location): each.script for each in self._in_scripts}

    def rule_keys_for(self, location: Location) -> tuple[str, ...]:
        if id(location) in self._script_by_identity:
            return ("manualChanges",)
        endpoint = self._endpoints.get(location.subject)
        if endpoint is None or location.kind == "connection":
            return "objectImportRules", "connectionIdMapping"
        if any(parameter.is_environment for parameter in endpoint.parameters):
            return "environmentParameterMapping", "swaps"
        if endpoint.skipped_as or not self._state.takes_import_rules:
            return ("swaps",)
        if endpoint.kind == "gs":
            return "swaps", "valueImportRules"  # no value rule reaches its bucket
        return "valueImportRules", "swaps"

    def how_to_move(self, location: Location, move: Move | None) -> str:
        if script := self._script_by_identity.get(id(location)):
            return how_to_move_in_a_script(self._state, script, move)
        endpoint = self._endpoints.get(location.subject)
        if endpoint is None or location.kind == "connection":
            return self._connection_rule(move) if move else "Map the connection"
        if location.kind == "storage" and endpoint.path is None:
            return (
                "No rule or swap reaches an external table's location. Change it in the flow and export again"
            )
        if move is None:
            return self._kind_of_rule(endpoint)
        if location.rule and not move.has_stayed:
            return f"Correct that rule, so that it gives {shown(move.wanted)}"
        goal = goal_of(endpoint, [move])
        return self._rule_for(endpoint, goal, move.row) if goal else _change_in_the_flow(endpoint, move)

    def how_to_change(self, text: DecidingText, old: str, new: str | None) -> str:
        if new is None or (text.subject, text.field) not in self._settings:
            return super().how_to_change(text, old, new)
        # Leave out the row's scheme if the text names the bucket without one.
        new = new if has_scheme(unescaped(old)) else without_scheme(new)
        new = quoted_like(old, new) if text.role == "code" else new
        change = {"from": old, "to": escaped_like(old, new.rstrip("/"))}
        return (
            f"No rule reaches it, so change it by hand after the import. {offer('manualChanges', [change])}"
        )

    @cached_property
    def _settings(self) -> set[tuple[Subject, str]]:
        return {(setting.subject, setting.field) for setting in self._state.package.settings}

    def _connection_rule(self, move: Move) -> str:
        state, wanted = self._state, move.row.new
        if move.location.rule:
            return f"Correct that rule, so that it gives `{wanted}`"
        as_object_rules = bool(state.target.deployment or state.rules.objects)
        if rules := connection_rules(state, [move], as_object_rules=as_object_rules):
            return offer("objectImportRules" if as_object_rules else "connectionIdMapping", rules)
        if state.target.connections:
            return why_no_uuid(wanted, state.target)
        return (
            "A mapping needs that connection's uuid. Write the uuid in the row in place of the name, or "
            "list the target's connections in `target.connections`, as `flowmap pull` saves them"
        )

    def _rule_for(self, endpoint: Endpoint, goal: Goal, row: Rename) -> str:
        if goal.environment_values:
            mapping = offer("environmentParameterMapping", parameter_mappings([goal]))
            swap = self._swap_writer.swap(_after_the_mapping(endpoint, goal), goal)
            return f"Moving it takes two rules. {mapping}. {offer('swaps', [swap])}" if swap else mapping
        # Use a swap if there are parameters, since a value rule would not update their offsets.
        if self._state.takes_import_rules and not endpoint.parameters and not endpoint.skipped_as:
            value_rules = self._value_rules_of(row)
            if value_rules and (rules := value_rules.moving(endpoint, goal)):
                return offer("valueImportRules", rules)
        return offer("swaps", [self._swap_writer.swap(endpoint, goal)])

    def _value_rules_of(self, row: Rename) -> ValueRules | None:
        if row not in self._value_rules and len(self._value_rules) < _ROWS_WITH_VALUE_RULES:
            goals = goals_for(self._state, _moves_by(row, self.locations_outside_texts))
            self._value_rules[row] = ValueRules(self._state, goals)
        return self._value_rules.get(row)

    def _kind_of_rule(self, endpoint: Endpoint) -> str:
        if any(parameter.is_environment for parameter in endpoint.parameters):
            return (
                "Map its parameter in `environmentParameterMapping`, "
                "give the target's own value in `target.environmentParameters`"
            )
        if not self._state.takes_import_rules:
            return "Move it with a swap"
        if endpoint.skipped_as:
            return f"Rules skip {endpoint.skipped_as}, so move it with a swap"
        if endpoint.path is None:
            return "Move it with a `dbPath` or `dbTableName` rule"
        if endpoint.kind == "gs":
            return "An `s3Bucket` rule does not reach `gs`, so move it with a swap or a `fileLocation` rule"
        if endpoint.kind in S3_KINDS:
            return "Move it with an `s3Bucket` or `fileLocation` rule"
        if endpoint.host:
            return "Move it with a `host` or `fileLocation` rule"
        return "Move it with a `fileLocation` rule"


def _after_the_mapping(endpoint: Endpoint, goal: Goal) -> Endpoint:
    parameters = (
        replace(now, value=wanted.value) if now.is_environment else now
        for now, wanted in zip(endpoint.parameters, goal.wanted.parameters, strict=True)
    )
    return replace(endpoint, parameters=tuple(parameters))


def _change_in_the_flow(endpoint: Endpoint, move: Move) -> str:
    if endpoint.sql is not None:
        return f"Set `raw` with a swap, to a query that names {shown(move.wanted)}"
    names = [parameter.name or "a pattern" for parameter in endpoint.parameters]
    if not names:
        return f"Move it to {shown(move.wanted)} with a swap"
    return (
        f"What must change comes from a parameter ({listed(names)}) that no rule can set here. "
        "Use an environment parameter in the flow, with no override, and export again"
    )


def _moves_by(row: Rename, locations: list[Location]) -> list[Move]:
    """The moves that a table with only this row would ask for."""
    table = Table([Row(row.kind, row.new, {"old": row.old or "", "new": row.new})])
    # First keep only the locations that contain the value's last name. That test is much faster.
    name = "".join(parts_of(row.kind, row.old or "").names[-1:]).casefold()
    candidates = [location for location in locations if name in (location.before or "").casefold()]
    placements = Placements(Places(table, "old", "new", None)).of_all(candidates)
    return [placement.move for placement in placements if placement.move]
