"""Entities by type, and their attributes by column.

Rules and checks work on a whole column at a time, which is what keeps an export of 100,000 entities quick.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress, repeat
from sys import intern
from typing import Any

from propcache import cached_property

from pytest_flowmap.model.nameindex import ascii_words
from pytest_flowmap.model.subjects import Subject, made_unique
from pytest_flowmap.platforms.atlas.package.model import (
    FREE_FORM_FIELDS,
    Entity,
    Entry,
    entities_of,
    is_reference,
    label_of,
)
from pytest_flowmap.platforms.atlas.package.names import NAME, table_of

_NOTHING: dict[str, Any] = {}
_CONTAINERS = frozenset({dict, list})


class Nested:
    """The contents of a column's lists and objects. Each item comes with its row, in ascending order."""

    def __init__(self) -> None:
        self.guids: list[str] = []
        self.guid_rows: list[int] = []
        self.by_name: list[tuple[int, dict[str, Any]]] = []
        """References without a guid."""
        self.texts: list[tuple[int, str]] = []
        """The texts outside references. A map's entry is given as `key=value`."""

    def add(self, rows_and_values: Iterable[tuple[int, Any]], key: str = "") -> None:
        for row, value in rows_and_values:
            if type(value) is list:
                if value:
                    self.add(zip(repeat(row), value), key)
            elif type(value) is not dict:
                if value is not None:
                    self.texts.append((row, f"{key}{value}"))
            elif not is_reference(value):
                for name, item in value.items():
                    self.add([(row, item)], f"{key}{name}=")
            elif (guid := value.get("guid")) and type(guid) is str:
                self.guids.append(guid)
                self.guid_rows.append(row)
            else:
                self.by_name.append((row, value))

    def links(self) -> Iterator[tuple[int, str]]:
        return zip(self.guid_rows, self.guids, strict=True)

    def guids_in(self, row: int) -> list[str]:
        return self.guids[bisect_left(self.guid_rows, row) : bisect_right(self.guid_rows, row)]


class Column:
    """One attribute of all the entities of one type. An entity that lacks it has None."""

    def __init__(self, name: str, values: list[Any]) -> None:
        self.name = name
        self.values = values
        self.kinds: set[type] = set(map(type, values))
        self.has_containers = dict in self.kinds or list in self.kinds

    @cached_property
    def nested(self) -> Nested:
        nested = Nested()
        if self.has_containers:
            is_container = map(_CONTAINERS.__contains__, map(type, self.values))
            nested.add(compress(enumerate(self.values), is_container))
        return nested

    @property
    def has_gaps(self) -> bool:
        return type(None) in self.kinds

    @cached_property
    def scalars(self) -> Collection[Any]:
        """The distinct values, without lists and objects."""
        if self.kinds <= _CONTAINERS:
            return ()
        values = self.values
        if self.has_containers:
            values = [value for value in values if type(value) not in _CONTAINERS]
        return dict.fromkeys(values)

    def rows_without_text(self) -> set[int]:
        if self.kinds == {str}:
            return set()
        return {row for row, value in enumerate(self.values) if type(value) is not str}

    def texts(self) -> Iterator[tuple[int, str]]:
        yield from ((row, value) for row, value in enumerate(self.values) if type(value) is str)
        yield from self.nested.texts

    @cached_property
    def text(self) -> str:
        """All of `texts` joined by line breaks, so that one search can rule out the whole column."""
        own = [value for value in self.scalars if type(value) is str] if str in self.kinds else []
        nested = dict.fromkeys(text for _, text in self.nested.texts)
        return "\n".join([*own, *nested])

    @cached_property
    def words(self) -> set[bytes]:
        return ascii_words(self.text)

    @cached_property
    def table_names(self) -> list[str]:
        """For the qualified names of Hive columns: that of each one's table."""
        # Interning keeps one string for all the columns of a table.
        return list(map(intern, map(table_of, map(str, self.values))))


def _columns_of(rows: list[dict[str, Any]]) -> dict[str, Column]:
    names = sorted(set().union(*rows))
    return {name: Column(name, list(map(dict.get, rows, repeat(name)))) for name in names}


def filled_rows(values: list[Any]) -> Iterator[int]:
    """The rows whose value is neither None nor empty."""
    return compress(range(len(values)), values)


def linked_guids(columns: Iterable[Column], row: int) -> list[str]:
    return [guid for column in columns for guid in column.nested.guids_in(row)]


class Group:
    """The exported entities of one type. An entity that several entries contain has a row for each."""

    def __init__(self, type_name: str, places: list[int], entities: list[Entity]) -> None:
        self.type_name = type_name
        self.places = places
        """The index of each entity among all entities of the batch."""
        self.entities = entities
        self.rows = list(range(len(entities)))
        """A list, so that the many sets of rows share its numbers. A range would make new ones for each."""
        self.guids = [entity["guid"] for entity in entities]
        self.columns = _columns_of([entity.get("attributes", _NOTHING) for entity in entities])
        self.relationships = _columns_of(
            [entity.get("relationshipAttributes", _NOTHING) for entity in entities]
        )
        self.keys: set[str] = set().union(*entities)
        self._fields: dict[str, list[Any]] = {}

    def values(self, attribute: str) -> list[Any]:
        column = self.columns.get(attribute)
        return column.values if column else [None] * len(self.entities)

    def field(self, key: str) -> list[Any]:
        """Each entity's value of a field outside `attributes`, or None."""
        if key not in self.keys:
            return [None] * len(self.entities)
        if key not in self._fields:
            self._fields[key] = [entity.get(key) for entity in self.entities]
        return self._fields[key]

    def free_form_values(self) -> list[Any]:
        """The lists and objects whose shape the decoder has not checked."""
        values = []
        for column in (*self.columns.values(), *self.relationships.values()):
            if column.has_containers:
                values += column.values
        for key in self.keys.intersection(FREE_FORM_FIELDS):
            values += self.field(key)
        return list(filter(None, values))

    @cached_property
    def last_rows(self) -> dict[str, int]:
        """The row of each guid's last copy, which is the one that stays in the store."""
        return dict(zip(self.guids, self.rows, strict=True))

    def last_among(self, rows: Iterable[int]) -> list[int]:
        """Those of the rows that are last copies, in ascending order."""
        return sorted(row for row in rows if self.last_rows[self.guids[row]] == row)

    @cached_property
    def table_names(self) -> list[str]:
        """For Hive columns: the qualified name of each one's table."""
        names = self.columns.get(NAME) or Column(NAME, self.values(NAME))
        return names.table_names

    def subject(self, row: int) -> Subject:
        """The subject is made from the exported name, so that it does not change with the rules."""
        return self._subjects[self.guids[row]]

    @cached_property
    def _subjects(self) -> dict[str, Subject]:
        """By guid. Entities that share their name get a suffix."""
        entities = [self.entities[row] for row in self.last_rows.values()]
        labels = list(map(label_of, entities))
        plain = map(Subject, repeat(self.type_name or "entity"), labels)
        subjects = dict(zip(self.last_rows, plain, strict=True))
        uses = Counter(labels)
        namesakes = [entity for entity, label in zip(entities, labels, strict=True) if uses[label] > 1]
        unique = made_unique((subjects[entity["guid"]], storage_of(entity)) for entity in namesakes)
        subjects.update(zip((entity["guid"] for entity in namesakes), unique, strict=True))
        return subjects


def storage_of(entity: Entity) -> str | None:
    attributes = entity.get("attributes", _NOTHING)
    storage = attributes.get("location") or attributes.get("path")
    return storage if isinstance(storage, str) else None


class Batch:
    """The entries that the server reads, before any rule."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.entities = [entity for entry in entries for entity in entities_of(entry)]
        places_by_type: dict[str, list[int]] = defaultdict(list)
        for place, entity in enumerate(self.entities):
            places_by_type[entity.get("typeName", "")].append(place)
        self.groups: Mapping[str, Group] = {
            type_name: Group(type_name, places, [self.entities[place] for place in places])
            for type_name, places in places_by_type.items()
        }

    @cached_property
    def last_places(self) -> dict[str, int]:
        """The index of each guid's last copy. The guids are in the order of their first copies."""
        return {entity["guid"]: place for place, entity in enumerate(self.entities)}

    @cached_property
    def _columns_without_a_table(self) -> set[int]:
        tables = set(map(str, self.groups["hive_table"].values(NAME)))
        return {row for row, name in enumerate(self.groups["hive_column"].table_names) if name not in tables}

    def rows_with_a_name_of_their_own(self, type_name: str) -> Collection[int]:
        """The type's rows, except columns of exported tables: their names must agree with the table's."""
        if type_name == "hive_column" and "hive_table" in self.groups:
            return self._columns_without_a_table
        return range(len(self.groups[type_name].entities))

    @cached_property
    def by_guid(self) -> dict[str, Entity]:
        """The last copy of each entity."""
        return {entity["guid"]: entity for entity in self.entities}
