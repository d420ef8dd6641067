"""The clusters, Hive databases and storage that an export's entities name.

To infer a table of places, the core also asks what the rules moved, and where an old name may remain. An
export can have 100,000 entities, so those functions first rule out whole columns.
"""

import dataclasses
import re
from collections.abc import Collection, Iterator
from itertools import product

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.locations import DecidingText, Edit, Location
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import whole_word
from pytest_flowmap.model.uris import has_scheme
from pytest_flowmap.platforms.atlas.apply.edits import edits_to
from pytest_flowmap.platforms.atlas.apply.handlers import SPECIAL_KEYS
from pytest_flowmap.platforms.atlas.apply.locations import (
    cluster_location,
    database_location,
    is_storage,
    names_a_database,
    storage_attributes,
    storage_location,
)
from pytest_flowmap.platforms.atlas.apply.state import State
from pytest_flowmap.platforms.atlas.apply.tables import Replacement, Row, Table, Write
from pytest_flowmap.platforms.atlas.findings import Abort
from pytest_flowmap.platforms.atlas.package.entities_by_type import Column
from pytest_flowmap.platforms.atlas.package.names import (
    CLUSTER,
    NAME,
    REPEATING_ATTRIBUTES,
    containers_of,
    is_location,
    repeats,
)
from pytest_flowmap.platforms.atlas.rules.standing import MARK
from pytest_flowmap.platforms.atlas.rules.transformers import Clause

_WORD = re.compile(r"[^/.@:]+")


def all_locations(state: State) -> Iterator[Location]:
    database_types = {name for name in state.tables if names_a_database(name, state.types.after())}
    storage = {name: storage_attributes(table) for name, table in state.tables.items()}
    nested = _nested_names(state, [name for name, attributes in storage.items() if NAME in attributes])
    for row in state.stored_rows():
        found = [cluster_location(row)]
        if row.table.type_name in database_types:
            found.append(database_location(row))
        for name in storage[row.table.type_name]:
            location = storage_location(row, name)
            if location and name == NAME and _ends(location) in nested:
                location = replace(location, is_relative=True)
            found.append(location)
        yield from filter(None, found)


def _nested_names(state: State, type_names: list[str]) -> set[tuple[str, str]]:
    """Each account, bucket and folder that has an entity inside it, before and after the rules.

    Hooks make an entity for each level of a path. The levels above a row's folder need no rows of their own.
    """
    nested: set[tuple[str, str]] = set()
    for name in type_names:
        for row in state.tables[name].last_rows():
            if location := storage_location(row, NAME):
                before, after = map(containers_of, _ends(location))
                nested.update(product(before[:-1], after[:-1]))
    return nested


def _ends(location: Location) -> tuple[str, str]:
    return (location.before or "").rstrip("/"), (location.after or "").rstrip("/")


def _exported_locations(state: State) -> Iterator[Location]:
    """The locations as exported, which are still known after an abort."""
    try:
        batch = state.export.contents(state.export.looks_direct).batch
    except Abort:
        return
    tables = {name: Table(group) for name, group in batch.groups.items()}
    for location in all_locations(dataclasses.replace(state, batch=batch, tables=tables)):
        yield replace(location, after=None)


class Locations(Prediction):
    """The part of the prediction that is about locations."""

    def __init__(self, state: State, log: Log) -> None:
        super().__init__(log)
        self._state = state
        self._rows_by_subject: dict[str, dict[Subject, Row]] = {}
        self._conditions = {rule: conditions for rule, conditions, _ in state.rules.transformers}

    def find_locations(self) -> Iterator[Location]:
        return _exported_locations(self._state) if self._state.has_aborted else all_locations(self._state)

    def deciding_texts(self) -> Iterator[DecidingText]:
        """Attributes that say where data is but are not locations, and names with several clusters."""
        for table in self._state.tables.values():
            for name, column in table.columns.items():
                if is_location(name):
                    for row, text in column.texts():
                        if column.values[row] != text or not _is_checked(Row(table, row), name):
                            yield DecidingText(table.subject(row), name, text)
                elif name == "qualifiedName":
                    for row, text in column.texts():
                        if text.count("@") > 1 and len(set(CLUSTER.findall(text))) > 1:
                            yield DecidingText(table.subject(row), name, text)

    def locations_with(self, names: Collection[str]) -> Iterator[Location]:
        for type_name, table in self._state.tables.items():
            has_database = names_a_database(type_name, self._state.types.after())
            storage = storage_attributes(table)
            # A qualified name has only the first part of an ADLS account's host.
            starts = [name.partition(".")[0] for name in names]
            for attribute, column in table.columns.items():
                if attribute in storage:
                    rows = _texts_with(table, column, starts if attribute == NAME else names)
                    yield from filter(None, (storage_location(row, attribute) for row, _ in rows))
                if attribute == NAME and (own := self._state.batch.rows_with_a_name_of_their_own(type_name)):
                    # Only a database or a table has a location before the `@`.
                    start = "" if has_database else r"@[^@:/]*?"
                    for row, name in _texts_with(table, column, names, start):
                        if row.number not in own:
                            continue  # the column must agree with its table, whose location is checked
                        yield from _clusters_of(row, name)
                        yield from filter(None, [database_location(row) if has_database else None])

    def texts_with(self, names: Collection[str]) -> Iterator[DecidingText]:
        """Any attribute that mentions an old name, as a query does. A name that a rule wrote is intended."""
        for table in self._state.tables.values():
            for attribute, column in table.columns.items():
                if attribute == NAME and "/" not in column.text:
                    continue
                for row, text in _texts_with(table, column, names):
                    is_new = row.is_changed(attribute) and not any(
                        name in str(row.before(attribute)) for name in names
                    )
                    if not is_new and not _is_part_of_the_name(row, attribute, text):
                        yield DecidingText(row.subject, attribute, text, role="hint")

    def edits_of(self, location: Location) -> list[Edit]:
        if MARK in (location.after or ""):
            return []  # the rule that takes the mark out again is missing
        row = self._row_named(location.subject)
        return (row and edits_to(location, row)) or super().edits_of(location)

    def _row_named(self, subject: Subject) -> Row | None:
        if subject.kind not in self._rows_by_subject:
            table = self._state.tables.get(subject.kind)
            rows = table.last_rows() if table else []
            self._rows_by_subject[subject.kind] = {row.subject: row for row in rows}
        return self._rows_by_subject[subject.kind].get(subject)

    def distinct_locations(self) -> list[Location]:
        return self._moved

    @cached_property
    def _moved(self) -> list[Location]:
        return list(self._moves())

    def _moves(self) -> Iterator[Location]:
        """The moved locations.

        Of names that change in the same way under the same rules, only one is given.
        """
        state = self._state
        for type_name, table in state.tables.items():
            # Skip columns. Their only location is the cluster, which their table has too.
            if table.is_written(NAME) and not (type_name == "hive_column" and "hive_table" in state.tables):
                has_database = names_a_database(type_name, state.types.after())
                for row in _distinct_renames(table):
                    yield from self._marked(cluster_location(row), table, NAME)
                    if has_database:
                        yield from filter(None, [database_location(row)])
            for attribute in filter(table.is_written, storage_attributes(table)):
                for row in table.last_rows():
                    if row.is_changed(attribute):
                        yield from self._marked(_as_the_rules_meant(row, attribute), table, attribute)

    def _marked(self, location: Location | None, table: Table, attribute: str) -> Iterator[Location]:
        """Sets the rule's `is_pattern` for the action that made this move, since a rule can have several."""
        if location is None or location.rule is None:
            yield from filter(None, [location])
            return
        writes = [
            write for write in table.writes if write.rule is location.rule and attribute in write.attributes
        ]
        is_pattern = any(self._moves_a_whole_place(write, location) for write in writes)
        yield replace(location, rule=replace(location.rule, is_pattern=is_pattern))

    def _moves_a_whole_place(self, write: Write, location: Location) -> bool:
        """Whether the write moves a whole place, such as `@cl1` or `hdfs://nn`, and not a part such as
        `sales@cl1`.
        """
        replacement = write.operation.replacement
        if self._picks_entities(write):
            return False
        if location.kind == "cluster":
            return write.field == "cluster" or (replacement is not None and "@" not in replacement.old[1:])
        return replacement is not None and len(parts_of("storage", replacement.old).names) == 1

    def _picks_entities(self, write: Write) -> bool:
        return not all(_is_general(condition, write) for condition in self._conditions.get(write.rule, ()))

    def skipped_moves(self) -> Iterator[Location]:
        """Locations with a rule's old text, in an attribute that it does not reach or in another case."""
        writes_by_rule: dict[tuple[Rule, Replacement], list[Write]] = {}
        for write in self._state.writes:
            replacement = write.operation.replacement
            if replacement and is_location(str(write.field)) and not self._picks_entities(write):
                writes_by_rule.setdefault((write.rule, replacement), []).append(write)
        for (rule, replacement), writes in writes_by_rule.items():
            ignores_case = any(each.name.endswith("IGNORE_CASE") for each in self._conditions.get(rule, ()))
            if re.search(r"\w\w", replacement.old) and (
                ignores_case or any(map(self._has_moved_any, writes))
            ):
                yield from self._skipped_by(rule, replacement, ignores_case or has_scheme(replacement.old))

    def _has_moved_any(self, write: Write) -> bool:
        """Whether any of the write's changes remains. A handler or a later rule may undo them."""
        table = self._state.tables[write.type_name]
        return any(Row(table, number).is_changed(write.field) for number in write.replaced)

    def _skipped_by(self, rule: Rule, replacement: Replacement, ignores_case: bool) -> Iterator[Location]:
        pattern = re.compile(whole_word(replacement.old).pattern, re.IGNORECASE if ignores_case else 0)
        find = pattern.match if replacement.is_prefix else pattern.search
        for table in self._state.tables.values():
            for attribute in filter(is_location, table.columns):
                for row, text in _texts_with(table, table.columns[attribute], [replacement.old]):
                    match = find(text) if text == row.before(attribute) else None
                    # Skip a value that this rule did replace. A later rule has restored it on purpose.
                    is_put_back = rule in row.writers(attribute)
                    if match and not is_put_back and (location := storage_location(row, attribute)):
                        after = text[: match.start()] + replacement.new + text[match.end() :]
                        yield replace(location, after=after, rule=rule)


def _as_the_rules_meant(row: Row, attribute: str) -> Location | None:
    """The location without a handler's change to its last folder, which says nothing about other
    locations.
    """
    location, rebuild = storage_location(row, attribute), row.table.rebuild
    if location and rebuild and (row.table.type_name, attribute) == ("hive_storagedesc", "location"):
        return replace(location, after=rebuild.after.location[row.number])
    return location


def _is_general(condition: Clause, write: Write) -> bool:
    """Whether the condition passes for all entities that have the cluster or the text which the write
    replaces.
    """
    if condition.name == "ALL":
        return True
    if SPECIAL_KEYS.get(condition.key) == "cluster":
        return not is_location(str(write.field))
    replacement = write.operation.replacement
    if replacement is None or condition.attribute != write.field:
        return False
    return replacement.old.lower().startswith((condition.operand or "").lower())


def _distinct_renames(table: Table) -> list[Row]:
    first_rows: dict[tuple[frozenset[str], tuple[bool, ...]], int] = {}
    writes = [write for write in table.writes if NAME in write.attributes]
    for number, (old, new) in enumerate(zip(table.exported(NAME), table.values.of(NAME), strict=True)):
        if old != new and isinstance(new, str):
            words = frozenset(_WORD.findall(new)).symmetric_difference(_WORD.findall(str(old)))
            first_rows.setdefault((words, tuple(number in write.replaced for write in writes)), number)
    return [Row(table, number) for number in first_rows.values()]


def _clusters_of(row: Row, name: str) -> Iterator[Location]:
    """The entity's cluster, and any other unchanged clusters in the name of a process."""
    location = cluster_location(row)
    if location is None:
        return
    yield location
    for old, new in zip(CLUSTER.findall(str(row.before(NAME))), CLUSTER.findall(name), strict=False):
        if old == new != location.after:
            yield replace(location, before=old, after=new, rule=None)


def _is_part_of_the_name(row: Row, attribute: str, text: str) -> bool:
    """Whether the text is already checked as a location: a name without a path, or what repeats a
    part of it.
    """
    if attribute == NAME:
        return "/" not in text or storage_location(row, NAME) is not None
    return attribute in REPEATING_ATTRIBUTES and repeats(attribute, row.before(attribute), row.before(NAME))


def _texts_with(
    table: Table, column: Column, names: Collection[str], start: str = ""
) -> Iterator[tuple[Row, str]]:
    """The texts that contain one of the names, directly after a match of the pattern `start`."""
    lower = column.text.lower()
    present = [name for name in names if name.lower() in lower]
    if present:
        pattern = re.compile(f"{start}(?:{'|'.join(map(re.escape, present))})", re.IGNORECASE)
        yield from ((Row(table, number), text) for number, text in column.texts() if pattern.search(text))


def _is_checked(row: Row, attribute: str) -> bool:
    """Whether the value is a location, or a `url` that must agree with the location in the qualified name."""
    return is_storage(row, attribute) or (
        attribute == "url" and repeats(attribute, row.before(attribute), row.before(NAME))
    )
