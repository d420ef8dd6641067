"""Derives the lines of parameter files, and the import mapping for what no file can set."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pytest_flowmap.model.locations import Move, Rename
from pytest_flowmap.model.parameters import with_start
from pytest_flowmap.model.places import Places, Row
from pytest_flowmap.model.uris import has_scheme
from pytest_flowmap.platforms.informatica.apply.code import decided_in_code
from pytest_flowmap.platforms.informatica.apply.state import Run, State
from pytest_flowmap.platforms.informatica.result.prediction import InformaticaPrediction
from pytest_flowmap.platforms.informatica.rules.derive import fixes
from pytest_flowmap.platforms.informatica.rules.parameter_file import GLOBAL, OVERRIDE, contains_a_secret
from pytest_flowmap.platforms.protocol import Trial

_MOST_ROUNDS = 4
_Reader = tuple[str, str]
"""A file's name, and the heading of a task that reads it."""


def derive_rules(try_rules: Callable[[dict[str, Any]], Trial[State]]) -> dict[str, Any]:
    trial = try_rules({})
    plan = _Plan(trial.state)
    if plan.copy_source_lines():
        trial = try_rules(plan.rules())
    plan.rename_other_values(trial)
    plan.add_fixes(trial, trial.moves)
    # A location with several parameter rows shows only one of them at a time.
    rules = plan.rules()
    for _ in range(_MOST_ROUNDS):
        trial, tried = try_rules(rules), rules
        if moves := [move for move in trial.moves if move.row.parameter]:
            plan.add_fixes(trial, moves)
            rules = plan.rules()
        if rules == tried:
            break
    return rules


def _by_its_row(row: Row, old_value: str, places: Places) -> str:
    """The value stays if it is not clear how much of it the row replaces. The check then reports it."""
    value = with_start(
        row.kind, old_value.strip("'"), row.values.get(places.source), row.values[places.environment]
    )
    if value is None:
        return old_value
    if row.kind != "storage" and has_scheme(old_value.lstrip("'\"")):
        return f"'{value}'" if old_value.startswith("'") else value  # the row gives the whole text
    return fixes.written_like(old_value, value)


@lru_cache(maxsize=16)
def _starts_of_rows(places: Places) -> tuple[list[tuple[str, Rename]], list[tuple[str, Rename]]]:
    """Each row with its bucket or database, and then only the rows that are more than one plain word."""
    rows = [row for row in places.renames if row.old and row.kind in ("storage", "database")]
    starts = [(fixes.first_segment(row).casefold(), row) for row in rows]
    return starts, [(start, row) for start, row in starts if not (row.old or "").isalnum()]


def _rows_in(value: str, candidates: list[tuple[str, Rename]]) -> list[Rename]:
    folded = value.casefold()
    return [row for start, row in candidates if start in folded]


class _Plan:
    def __init__(self, state: State) -> None:
        self._state = state
        self._values: dict[_Reader, dict[str, str]] = {}
        self._mapping: dict[str, dict[str, str]] = {}

    def _reader(self, run: Run) -> _Reader | None:
        file = self._state.rules.files.name_for(run.file_name)
        return (file, run.start.task.section) if run.start and file and file.strip(".") else None

    def _set(self, run: Run, name: str, value: str) -> None:
        reader = self._reader(run)
        if reader and len(value.splitlines()) == 1:
            self._values.setdefault(reader, {})[name] = value

    def copy_source_lines(self) -> bool:
        """A file that flowmap writes whole needs the source's other settings too, but for its secrets."""
        if self._state.rules.files.is_given:
            return False
        for run in filter(fixes.reads_a_file, self._state.runs):
            for name, line in run.before.winners.items():
                is_in_force = name in run.before.parameters and run.before.parameters[name].rule is line
                if is_in_force and not line.has_a_secret:
                    self._set(run, name, line.value)
            if run.before.scope and run.before.scope.override:
                self._set(run, OVERRIDE, run.before.scope.override.value)
        return bool(self._values)

    def rename_other_values(self, trial: Trial[State]) -> None:
        """A parameter that is part of no location may still name a place, for a command or an expression.

        One plain word could mean anything there, unless code uses it as a bucket or database.
        """
        assert isinstance(trial.prediction, InformaticaPrediction)
        places = trial.placements.places
        starts, unmistakable = _starts_of_rows(places)
        by_parameter = {
            name: row
            for (_, name), row in places.table.by_parameter.items()
            if places.environment in row.values
        }
        for run, origins in trial.prediction.origins.items():
            parsed = (origin for origin in origins if not origin.is_in_unread_sql)
            in_locations = {name for origin in parsed for name in origin.location.parameters}
            in_code = {name for named in decided_in_code(run) for name in run.names_behind(named.root)}
            for name in sorted(run.parameters.keys() - in_locations - run.bound.keys()):
                value = fixes.written_value(run, name)
                named = _rows_in(value, starts if name in in_code else unmistakable)
                new = fixes.renamed(value, named) if named else value
                if name in by_parameter and (value or name in run.task.mentions):
                    new = _by_its_row(by_parameter[name], value, places)
                may_change = fixes.is_settable(run, name, may_edit=False)
                if new != value and may_change and not contains_a_secret(name, value):
                    self._set(run, name, new)

    def add_fixes(self, trial: Trial[State], moves: list[Move]) -> None:
        assert isinstance(trial.prediction, InformaticaPrediction)
        rows: dict[tuple[Run, str], list[Rename]] = {}
        for move in moves:
            origin = trial.prediction.origin_of(move.location)
            fix = fixes.fix_for(origin, move, may_edit=False) if origin else None
            if origin is None or fix is None or not move.is_complete:
                continue
            for name, value in fix.values.items():
                self._set(origin.run, name, value)
            if fix.to_rewrite:
                renames = rows.setdefault((origin.run, fix.to_rewrite), [])
                renames.append(move.row)
                if origin.is_in_unread_sql:  # the other statements name places too
                    _, unmistakable = _starts_of_rows(trial.placements.places)
                    renames += _rows_in(fixes.written_value(origin.run, fix.to_rewrite), unmistakable)
            if fix.mapping:
                group, old, new = fix.mapping
                self._mapping.setdefault(group, {}).setdefault(old, new)
        for (run, name), renames in rows.items():
            self._set(run, name, fixes.on_one_line(fixes.renamed(fixes.written_value(run, name), renames)))

    def rules(self) -> dict[str, Any]:
        lines = sorted(self._lines(), key=lambda line: (line[0], line[1] != GLOBAL, line))
        keys = ("file", "section", "name", "value")
        rules = {
            "parameterFile": [dict(zip(keys, line, strict=True)) for line in lines],
            "importMapping": {group: dict(sorted(names.items())) for group, names in self._mapping.items()},
        }
        derived = {key: value for key, value in rules.items() if value}
        # Even without a rule, the run must know that its files and its request are flowmap's.
        has_more = self._state.rules.source_files.is_given or any(
            run.carried_values for run in self._state.runs
        )
        return derived or ({"parameterFile": []} if has_more else {})

    def _lines(self) -> set[tuple[str, str, str, str]]:
        shared = self._shared_values() if self._state.selection.is_whole_package else {}
        return {
            (file, GLOBAL if shared.get((file, name)) == value else heading, name, value)
            for (file, heading), values in self._values.items()
            for name, value in values.items()
        }

    def _shared_values(self) -> dict[tuple[str, str], str | None]:
        """By file and name, the value that most tasks need, unless some task must keep its own."""
        wishes: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
        for run in self._state.runs:
            if reader := self._reader(run):
                values = self._values.get(reader, {})
                for name in {*run.task.mentions, *run.bound, *run.winners, *run.task.variables, *values}:
                    is_used = name in run.task.mentions or name in run.bound or fixes.written_value(run, name)
                    if name in values or is_used:
                        wishes[reader[0], name][values.get(name)] += 1
        shared = {}
        for key, counts in wishes.items():
            value, count = counts.most_common(1)[0]
            # An override counts only in a task's own section.
            if None not in counts and (count > 1 or len(counts) == 1) and key[1] != OVERRIDE:
                shared[key] = value
        return shared
