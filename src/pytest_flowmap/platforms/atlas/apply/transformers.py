"""Runs `transformers`. Atlas treats each entity separately, so a rule can run on a whole type at once."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from msgspec.structs import replace

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.platforms.atlas.apply.handlers import Crash, Handler, Parts
from pytest_flowmap.platforms.atlas.apply.operations import operation_of, top_level_rows, value_test
from pytest_flowmap.platforms.atlas.apply.state import State
from pytest_flowmap.platforms.atlas.apply.tables import EntityField, Rebuild, Table, Values, Write
from pytest_flowmap.platforms.atlas.findings import Abort, report_on_rule
from pytest_flowmap.platforms.atlas.rules.transformers import Clause


def create_classifications(state: State) -> None:
    """Creates the classifications that rules name. The server does that even if the rules match nothing."""
    for rule, _, actions in state.rules.transformers:
        for action in actions:
            if action.name == "ADD_CLASSIFICATION":
                state.types.create_classification(action.operand or "", rule)


def run_transformers(state: State, log: Log) -> None:
    for table in state.tables.values():
        if not state.is_switched_off(table.type_name):
            for key, write in TableRun(table, state, log).run().items():
                state.action_writes.setdefault(key, []).append(write)


class TableRun:
    """Runs all the rules on the entities of one type."""

    def __init__(self, table: Table, state: State, log: Log) -> None:
        self._table = table
        self._state = state
        self._log = log
        self._handler = state.handlers.get(table.type_name)
        self._special_keys = self._handler.keys if self._handler else {}
        self._parts = parts = self._taken_apart(self._handler) if self._handler else Parts()
        self._working = Values(lambda part: getattr(parts, str(part)))

    def run(self) -> dict[tuple[Rule, Clause], Write]:
        writes = {}
        for rule, conditions, actions in self._state.rules.transformers:
            rows: Sequence[int] = self._table.rows
            for condition in conditions:
                rows = self._passing(condition, rows, rule) if rows else rows
            if not rows and rule in self._state.rules.standing:
                continue  # a standing rule may match nothing, so nothing needs recording
            hits = []
            for action in actions:
                write = self._write_of(action, rule)
                if write:
                    write.run(self._working if write.rebuilds else self._table.values, rows)
                    hits.append(write.hit)
                    writes[rule, action] = write
                    self._table.writes.append(write)
            self._log.hit(rule, len(_union(hits)))
        if self._handler:
            self._rebuild(self._handler, list(writes.values()))
        return writes

    def _passing(self, condition: Clause, rows: Sequence[int], rule: Rule) -> Sequence[int]:
        if condition.is_top_level:
            return top_level_rows(self._state.contents.items, self._table, rows, rule, self._log)
        if not condition.reads_key:
            return rows
        if condition.key in self._special_keys:
            values = self._working.of(self._special_keys[condition.key])
        elif self._state.covers(condition, self._table.type_name):
            values = self._table.values.of(condition.attribute)
            if condition.name in ("EQUALS", "STARTS_WITH"):
                rows = self._table.values.may_have(condition.attribute, condition.shown, rows)
        else:
            return []
        test = value_test(condition)
        passing = [row for row in rows if values[row] is not None and test(values[row])]
        if condition.name == "HAS_VALUE" and any(_looks_empty(values[row]) for row in passing):
            message = (
                f"`HAS_VALUE` also matches where `{condition.attribute}` is `[]`, `{{}}`, `0`, `false` or a "
                "space, as it is here. Add a condition if those entities are not meant."
            )
            report_on_rule(self._log, rule, "side-effect", message, "warning")
        return passing

    def _write_of(self, action: Clause, rule: Rule) -> Write | None:
        type_name = self._table.type_name
        if not action.reads_key:
            return Write(rule, type_name, EntityField.CLASSIFICATIONS, operation_of(action))
        if self._handler and action.key in self._special_keys:
            part = self._special_keys[action.key]
            return Write(rule, type_name, part, operation_of(action), self._handler.rebuilds[part])
        if self._state.covers(action, type_name):
            return Write(rule, type_name, action.attribute, operation_of(action))
        return None

    def _taken_apart(self, handler: Handler) -> Parts:
        # These are copies, since rules may go on to write the attributes themselves.
        columns = [list(self._table.values.of(attribute)) for attribute in handler.reads]
        for attribute, values in zip(handler.reads, columns, strict=True):
            if not set(map(type, values)) <= {str, type(None)}:
                row = next(row for row, value in enumerate(values) if not isinstance(value, str | None))
                raise self._crash(handler, row, f"its `{attribute}` is not text")
        try:
            return handler.take_apart(*columns)
        except Crash as crash:
            raise self._crash(handler, crash.row, str(crash)) from None

    def _crash(self, handler: Handler, row: int, reason: str) -> Abort:
        key, rule = next(pair for pair in self._state.handler_keys.items() if pair[0] in handler.keys)
        message = (
            f"The key `{key}` makes Atlas rebuild qualified names, and that crashes on this entity, whether "
            f"or not a rule matches: {reason}. Fix the entity, or use the legacy `transforms`."
        )
        return Abort(self._table.subject(row), message, rule=rule)

    def _rebuild(self, handler: Handler, writes: list[Write]) -> None:
        written = self._working.written
        new_parts = {str(part): self._working.of(part) for part in written}
        after = replace(self._parts, **new_parts, written_paths=written.get("path", ()))
        # Atlas does not rebuild an entity for a new location alone, so that write is lost.
        rows = _union([written[part] for part in written if part != "location"])
        attributes = self._table.values
        overwritten = {attribute: list(attributes.of(attribute)) for attribute in handler.builders}
        for attribute, build in handler.builders.items():
            attributes.store(attribute, rows, map(build(after).__getitem__, rows))
        self._table.rebuild = Rebuild(handler, writes, self._parts, after, rows, overwritten)


def _union(sets: list[set[int]]) -> set[int]:
    """Copies no more than it must, since a set can have every row. Do not change the result."""
    return reduce(lambda union, rows: union if rows <= union else union | rows, sets) if sets else set()


def _looks_empty(value: Any) -> bool:
    return not value or (isinstance(value, str) and value.isspace())
