"""The entities of one type, and the writes that `transforms` and `transformers` make to them."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum
from functools import partial
from itertools import compress
from operator import ne
from typing import Any, NamedTuple, cast

from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.atlas.apply.handlers import Handler, Parts
from pytest_flowmap.platforms.atlas.java import as_text
from pytest_flowmap.platforms.atlas.package.entities_by_type import Column, Group, linked_guids
from pytest_flowmap.platforms.atlas.package.model import Entity


class EntityField(Enum):
    """The fields outside `attributes` that rules can write."""

    CLASSIFICATIONS = "classifications"
    STATUS = "status"


Field = str | EntityField
"""A string is the name of an attribute, or of a handler's working value."""


class Values:
    """The fields of some entities, each as a list with a row for each entity."""

    def __init__(self, original: Callable[[Field], list[Any]]) -> None:
        self._original = original
        self._copies: dict[Field, list[Any]] = {}
        self._texts: dict[Field, str] = {}
        self.written: dict[Field, set[int]] = {}

    def of(self, field: Field) -> list[Any]:
        """The field's values. Do not change the list: only `store` may."""
        return self._copies[field] if field in self._copies else self._original(field)

    def may_have(self, field: Field, text: str, rows: Sequence[int]) -> Sequence[int]:
        """Returns `rows`, or no rows if one quick search shows that no value of the field has the text."""
        if len(rows) < 2:
            return rows
        if field not in self._texts:
            self._texts[field] = "\n".join(as_text(value) for value in self.of(field) if value is not None)
        return rows if text in self._texts[field] else ()

    def store(self, field: Field, rows: Collection[int], new_values: Iterable[Any]) -> None:
        if not rows:
            return
        if field not in self._copies:
            self._copies[field] = list(self._original(field))
            self.written[field] = set()
        self._texts.pop(field, None)
        values = self._copies[field]
        for row, value in zip(rows, new_values, strict=True):
            values[row] = value
        self.written[field].update(rows)


class Replacement(NamedTuple):
    old: str
    new: str
    is_prefix: bool


class Operation(NamedTuple):
    applies: Callable[[Any], bool]
    """Whether the operation acts on this value."""
    result: Callable[[Any], Any]
    replacement: Replacement | None = None


@dataclasses.dataclass(eq=False)
class Write:
    """One action or verb, applied to the entities of one type."""

    rule: Rule
    type_name: str
    field: Field
    operation: Operation
    rebuilds: tuple[str, ...] = ()
    """If `field` is a handler's working value: the attributes that the handler builds from it."""
    hit: set[int] = dataclasses.field(default_factory=set)
    """The rows that the write acted on."""
    replaced: dict[int, Any] = dataclasses.field(default_factory=dict)
    """The old value in each row that the write changed."""

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """The attributes that this write can change."""
        if isinstance(self.field, EntityField):
            return ()
        return self.rebuilds or (self.field,)

    def run(self, values: Values, rows: Sequence[int]) -> tuple[list[int], bool]:
        """Applies the write. Returns the rows that it acted on, and whether it changed any."""
        if self.operation.replacement:
            rows = values.may_have(self.field, self.operation.replacement.old, rows)
        present = values.of(self.field) if rows else []
        applies = self.operation.applies
        hit = [row for row in rows if applies(present[row])]
        before = [present[row] for row in hit]
        after = list(map(self.operation.result, before))
        differs = list(map(ne, before, after))
        values.store(self.field, hit, after)
        self.hit.update(hit)
        self.replaced.update(compress(zip(hit, before, strict=True), differs))
        return hit, any(differs)


class Rebuild(Struct):
    """What a handler did to the entities of its type."""

    handler: Handler
    writes: list[Write]
    """The writes of `transformers`, which run between splitting a name and rebuilding it."""
    before: Parts
    after: Parts
    rows: set[int]
    """The rows that the handler rebuilt."""
    overwritten: dict[str, list[Any]]
    """The attributes' values just before the rebuild."""


def _exported(group: Group, field: Field) -> list[Any]:
    return group.values(field) if isinstance(field, str) else group.field(field.value)


class Table:
    """The entities of one type in one run. The export is shared between runs, so writes are kept separately.

    Read what is cached only after the last rule has run.
    """

    def __init__(self, group: Group) -> None:
        self.group = group
        self.type_name = group.type_name
        self.rows = group.rows
        self.values = Values(partial(_exported, group))
        self.writes: list[Write] = []
        """The writes, in the order in which they run."""
        self.rebuild: Rebuild | None = None
        """What the type's handler did, if it has one."""
        self._changed_rows: dict[Field, set[int]] = {}
        self._writes_to: dict[Field, list[Write]] = {}

    def exported(self, field: Field) -> list[Any]:
        return _exported(self.group, field)

    def last_rows(self) -> list["Row"]:
        return [Row(self, number) for number in self.group.last_rows.values()]

    def is_written(self, field: Field) -> bool:
        return field in self.values.written

    def writes_to(self, field: Field) -> list[Write]:
        if field not in self._writes_to:
            aimed = (write for write in self.writes if write.field is field or field in write.attributes)
            self._writes_to[field] = list(aimed)
        return self._writes_to[field]

    def changed_rows(self, field: Field) -> set[int]:
        """The rows in which the field differs from the export."""
        if field not in self._changed_rows:
            self._changed_rows[field] = self._find_changed_rows(field)
        return self._changed_rows[field]

    def _find_changed_rows(self, field: Field) -> set[int]:
        before, after = self.exported(field), self.values.of(field)
        written = self.values.written.get(field, ())
        changed = {row for row in written if before[row] != after[row]}
        if isinstance(field, str):
            # Writing null adds the attribute to an entity that lacked it.
            nulls = (row for row in written if after[row] is None)
            entities = self.group.entities
            changed.update(row for row in nulls if field not in entities[row].get("attributes", ()))
        return changed

    def subject(self, row: int) -> Subject:
        return self.group.subject(row)

    @cached_property
    def columns(self) -> dict[str, Column]:
        columns = dict(self.group.columns)
        for name in self.values.written:
            if isinstance(name, EntityField):
                continue
            values = self.values.of(name)
            # A handler writes back many values as they were. Their column then keeps what it has cached.
            if name not in columns or values != columns[name].values:
                columns[name] = Column(name, values)
        return columns

    @cached_property
    def linking_columns(self) -> list[Column]:
        columns = (*self.columns.values(), *self.group.relationships.values())
        return [column for column in columns if column.nested.guids or column.nested.by_name]

    @cached_property
    def entities(self) -> list[Entity]:
        """The entities after the rules.

        Those that no rule wrote to are the export's own objects, not copies.
        """
        entities: list[Any] = list(self.group.entities)
        for row in set().union(*self.values.written.values()):
            entity = entities[row] = entities[row].copy()
            if "attributes" in entity:
                entity["attributes"] = entity["attributes"].copy()
        for field, rows in self.values.written.items():
            values = self.values.of(field)
            if isinstance(field, EntityField):
                for row in rows:
                    entities[row][field.value] = values[row]
            else:
                for row in rows:
                    entities[row].setdefault("attributes", {})[field] = values[row]
        return cast(list[Entity], entities)


class Row(Struct, frozen=True):
    """One entity after the rules."""

    table: Table
    number: int

    @property
    def source(self) -> Entity:
        return self.table.group.entities[self.number]

    @property
    def entity(self) -> Entity:
        return self.table.entities[self.number]

    @property
    def guid(self) -> str:
        return self.source["guid"]

    @property
    def subject(self) -> Subject:
        return self.table.group.subject(self.number)

    def before(self, field: Field) -> Any:
        if isinstance(field, str):
            column = self.table.group.columns.get(field)
            return None if column is None else column.values[self.number]
        return self.source.get(field.value)

    def after(self, field: Field) -> Any:
        values = self.table.values
        return values.of(field)[self.number] if field in values.written else self.before(field)

    def links(self) -> list[str]:
        """The guids that the entity refers to."""
        return linked_guids(self.table.linking_columns, self.number)

    @property
    def is_rebuilt(self) -> bool:
        return self.table.rebuild is not None and self.number in self.table.rebuild.rows

    def part_writes(self) -> list[Write]:
        """The writes to its handler's working values."""
        return [write for write in self.table.writes if write.rebuilds and self.number in write.hit]

    def writers(self, field: Field) -> list[Rule]:
        """The rules that wrote a field, in order."""
        row = self.number
        if row not in self.table.values.written.get(field, ()):
            return []
        is_rebuilt = self.is_rebuilt
        aimed = self.table.writes_to(field)
        if not is_rebuilt:
            aimed = [write for write in aimed if not write.rebuilds]
        writes = [write for write in aimed if row in write.replaced]
        if not writes and self.is_changed(field):
            # No rule changed it directly. A handler can change other fields too, and writing null can add a
            # key.
            by_the_handler = self.part_writes() if is_rebuilt else []
            writes = by_the_handler or [write for write in aimed if row in write.hit]
        return list({write.rule: None for write in writes})

    def last_writer(self, field: Field) -> Rule | None:
        writers = self.writers(field)
        return writers[-1] if writers else None

    def is_changed(self, field: Field) -> bool:
        return self.number in self.table.changed_rows(field)
