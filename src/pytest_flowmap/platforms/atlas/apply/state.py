"""One import, as far as the server gets with it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from propcache import cached_property

from pytest_flowmap.model.rules import Rule
from pytest_flowmap.platforms.atlas.apply.handlers import HANDLERS, OLD_HANDLERS, SPECIAL_KEYS, Handler
from pytest_flowmap.platforms.atlas.apply.tables import Row, Table, Write
from pytest_flowmap.platforms.atlas.apply.types import TypeChanges
from pytest_flowmap.platforms.atlas.package.entities_by_type import Batch
from pytest_flowmap.platforms.atlas.package.model import Entity
from pytest_flowmap.platforms.atlas.package.reader import Contents, Export
from pytest_flowmap.platforms.atlas.package.typedefs import Registry
from pytest_flowmap.platforms.atlas.rules.reader import Rules
from pytest_flowmap.platforms.atlas.rules.transformers import Clause
from pytest_flowmap.platforms.atlas.rules.transforms import Verb
from pytest_flowmap.platforms.atlas.target import Target

VerbsByKey = dict[str, list[Verb]]


class Overwrite(NamedTuple):
    row: Row
    existing: Entity
    """The target's entity."""
    found_by: str
    """How Atlas found it: `guid`, or the name of a unique attribute."""


class Loss(NamedTuple):
    """Something that one of the target's entities has before the import, and not after it."""

    overwrite: Overwrite
    noun: str
    """What is lost, such as `classification`, or the type of an owned entity."""
    name: str


@dataclass
class Effects:
    created: list[Row] = field(default_factory=list)
    overwritten: list[Overwrite] = field(default_factory=list)
    """An imported entity is listed twice if its guid matches one of the target's, and its name another."""
    deleted: list[Entity] = field(default_factory=list)
    """The target's active entities that are deleted afterwards."""
    unlisted_tables: list[Entity] = field(default_factory=list)
    """The tables in `deleted` that a replication deletes."""
    tables_at_risk: list[Entity] = field(default_factory=list)
    """Tables of other databases that the replication's search may also find and delete."""
    losses: list[Loss] = field(default_factory=list)


@dataclass(eq=False)
class State:
    """The state of one import. After an abort it has no entities."""

    export: Export
    rules: Rules
    target: Target
    types: TypeChanges
    contents: Contents
    batch: Batch
    """The entries that remain after the start options have skipped some."""
    tables: dict[str, Table] = field(default_factory=dict)
    verbs_by_type: dict[str, VerbsByKey] = field(default_factory=dict)
    """The legacy verbs of each type, including those that it gets from its supertypes."""
    action_writes: dict[tuple[Rule, Clause], list[Write]] = field(default_factory=dict)
    """The writes of each action of `transformers`, one for each type that it reaches."""
    effects: Effects | None = None
    """The effects on the target's entities. None without `target.entities`."""
    has_aborted: bool = False
    is_transformed_first: bool = False
    """Whether Atlas gets the zip of `emit --package`, which has the classic layout and renamed items."""

    @property
    def target_types(self) -> Registry:
        """The target's types before the package's are applied. Atlas resolves rules against these."""
        return self.types.before

    def is_entity_type(self, name: str) -> bool:
        return self.target_types.category(name) == "entity"

    @cached_property
    def handler_keys(self) -> dict[str, Rule]:
        """The action keys that switch on a handler, each with its first rule.

        The rule need not match anything.
        """
        keys: dict[str, Rule] = {}
        for rule, _, actions in self.rules.transformers:
            keys |= {action.key: rule for action in actions if action.key not in keys}
        return {key: rule for key, rule in keys.items() if key in SPECIAL_KEYS}

    @cached_property
    def handlers(self) -> dict[str, Handler]:
        """The handlers that are switched on, by type."""
        known = HANDLERS if self.target.has("table suffixes") else OLD_HANDLERS
        return {name: handler for name, handler in known.items() if self.handler_keys.keys() & handler.keys}

    def is_special(self, clause: Clause) -> bool:
        return any(clause.key in handler.keys for handler in self.handlers.values())

    def is_switched_off(self, type_name: str) -> bool:
        """Whether `transformers` skips this type.

        Once any handler is on, types without one get no rule at all.
        """
        return bool(self.handlers) and type_name not in self.handlers

    def covers(self, clause: Clause, type_name: str) -> bool:
        """Whether the clause's key applies to this type. A key whose type the target lacks applies to all."""
        if clause.type_name is None or not self.is_entity_type(clause.type_name):
            return True
        return clause.type_name in self.target_types.lineage(type_name)

    def entry_of(self, type_name: str) -> str | None:
        """The type under which this type's legacy verbs are listed.

        A new entry would switch off inherited ones.
        """
        listed = self.verbs_by_type.get(type_name, {}).values()
        return next((verbs[0].type_name for verbs in listed), None)

    @property
    def writes(self) -> list[Write]:
        return [write for table in self.tables.values() for write in table.writes]

    def row_at(self, place: int) -> Row:
        table = self.tables[self.batch.entities[place].get("typeName", "")]
        return Row(table, bisect_left(table.group.places, place))

    def row_of(self, guid: str) -> Row | None:
        place = self.batch.last_places.get(guid)
        return None if place is None else self.row_at(place)

    @cached_property
    def entities(self) -> list[Entity]:
        """The entities after the last rule, in the order of `batch.entities`."""
        entities = list(self.batch.entities)
        for table in self.tables.values():
            for place, entity in zip(table.group.places, table.entities, strict=True):
                entities[place] = entity
        return entities

    def stored_rows(self) -> Iterator[Row]:
        """Each entity once, in the last copy that is passed to the store."""
        rows: dict[int, Row] = {}
        for table in self.tables.values():
            rows.update(zip(table.group.places, map(partial(Row, table), table.rows), strict=True))
        return map(rows.__getitem__, self.batch.last_places.values())
