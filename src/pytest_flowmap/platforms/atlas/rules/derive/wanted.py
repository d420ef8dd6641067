"""What each name and location of an entity should become.

A name follows the rows of `places`, and otherwise the new name of its database or table. `derive` writes
rules that make it so. checks/agreement.py uses this without any rows, and compares the result with each name.
"""

import re
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.platforms.atlas.apply.tables import Row, Table
from pytest_flowmap.platforms.atlas.package.entities_by_type import linked_guids
from pytest_flowmap.platforms.atlas.package.names import (
    CLUSTER,
    HIVE_NAME,
    NAME,
    HiveName,
    clusters_in,
    has_clusters,
    is_hive_type,
    is_location,
    is_named_as_a_process,
    repeated_part,
    repeats,
    with_short_account,
    with_whole_account,
    without_host,
)
from pytest_flowmap.platforms.atlas.rules.derive.destinations import (
    Destinations,
    Pair,
    places_of,
    without_common_end,
)
from pytest_flowmap.platforms.atlas.rules.derive.owners import OWNED_PARTS, Owners

# In `abfs://container@account/folder@cluster`, the first `@` belongs to the location.
_START = r"(?:abfs|wasb)s?://[^@/:]*@(?=[^@/:]*[/@])|[A-Za-z][\w+.-]*://|(?<!:)/|/(?!/)"
# In the name of a process, a location follows a `:` or a `>`.
_LOCATION = re.compile(rf"(?:^|(?<=[:>]))(?:{_START})(?:(?!->)[^@])*")
_START_OF_AN_EDIT = attrgetter("start")

_EditKind = Literal["cluster", "name", "storage"]
_Parts = tuple[str, ...]


class Edit(Struct, frozen=True, gc=False):
    """One part of a value that is to change."""

    kind: _EditKind
    start: int
    old: str
    new: str

    def pair(self, value: str) -> Pair:
        """The edit with the character on each side, which keeps it from matching inside a longer name."""
        end = self.start + len(self.old)
        before = value[self.start - 1] if self.start else ""
        # Take no character after a cluster. Many different ones follow, and each would need a verb.
        after = "" if self.kind == "cluster" else value[end : end + 1]
        return Pair(before + self.old + after, before + self.new + after)


def edited(value: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, key=_START_OF_AN_EDIT, reverse=True):
        value = value[: edit.start] + edit.new + value[edit.start + len(edit.old) :]
    return value


class Wanted:
    def __init__(
        self, owners: Owners, destinations: Destinations | None = None, *, is_deriving: bool = False
    ) -> None:
        """Without `destinations`, the only aim is that the names agree with each other."""
        self.owners = owners
        self._state = owners.state
        self._types = owners.state.types.after()
        self._is_deriving = is_deriving
        self._destinations = destinations or Destinations(places_of([]))
        self._hive_types = {name for name in self._state.tables if is_hive_type(name, self._types)}
        self._renames: dict[tuple[Table, _Parts, _Parts], list[tuple[_EditKind, str, str]]] = {}

    def hive_name(self, exported: HiveName, present: HiveName, table: Table | None = None) -> HiveName:
        """The wanted name for a database or table in an entity of `table`.

        `present` is it after the rules.
        """
        parts = dict(self._parts_from_owners(exported, present, table)) if self.owners.mentions else {}
        return self._destinations.of_hive_name(exported, replace(present, **parts))

    def _parts_from_owners(
        self, exported: HiveName, present: HiveName, table: Table | None
    ) -> Iterator[tuple[str, str]]:
        for part in OWNED_PARTS:
            owner = self.owners.of(exported, part, table)
            if owner is None:
                continue
            # `derive` does not undo a written rule, or rename a database just because one of its columns was
            # renamed.
            is_left_behind = owner.kind == "parent" and getattr(present, part) == getattr(exported, part)
            if not self._is_deriving or (is_left_behind and self._destinations.may_follow(exported, part)):
                yield part, getattr(owner.new, part)

    def name_edits(self, row: Row, exported: str, present: str) -> list[Edit]:
        """The edits for a qualified name, which the case's own rules may have changed already."""
        destinations, type_name = self._destinations, row.table.type_name
        edits: list[Edit] = []
        may_be_renamed = destinations.databases or self.owners.mentions
        if may_be_renamed and (type_name in self._hive_types or is_named_as_a_process(exported)):
            edits += self._hive_edits(row.table, exported, present)
        may_move = not destinations.clusters.keys().isdisjoint(clusters_in(present)) and has_clusters(
            type_name
        )
        if may_move and present.count("@") > [edit.kind for edit in edits].count("cluster"):
            edits += self._cluster_edits(exported, present)
        if destinations.moves_storage and "/" in present:
            edits += self._storage_edits(exported, present)
        if column := self.renamed_outputs.get(row):
            old, new = column.before("name"), column.after("name")
            if present.endswith(f":{old}"):
                edits.append(Edit("name", len(present) - len(old), old, new))
        return list(dict.fromkeys(edits))

    def _cluster_edits(self, exported: str, present: str) -> Iterator[Edit]:
        for old, found in zip(CLUSTER.finditer(exported), CLUSTER.finditer(present), strict=False):
            wanted = self._destinations.of_cluster(old["cluster"], found["cluster"])
            if wanted != found["cluster"]:
                yield Edit("cluster", found.start("cluster"), found["cluster"], wanted)

    def _storage_edits(self, exported: str, present: str) -> Iterator[Edit]:
        for old, found in zip(_LOCATION.finditer(exported), _LOCATION.finditer(present), strict=False):
            folder = found[0].rstrip("/")
            container = self._destinations.containers.get(with_whole_account(folder))
            if pair := self._destinations.of_storage(old[0], found[0]):
                yield Edit("storage", found.start(), *pair)
            elif container and old[0] == found[0] and found.start() == 0:
                is_short = folder != with_whole_account(folder)
                yield Edit("storage", 0, folder, with_short_account(container) if is_short else container)

    def _hive_edits(self, table: Table, exported: str, present: str) -> Iterator[Edit]:
        for old, match in zip(HIVE_NAME.finditer(exported), HIVE_NAME.finditer(present), strict=False):
            # The columns of one table share the answer.
            key = table, old.group("db", "table", "cluster"), match.group("db", "table", "cluster")
            if key not in self._renames:
                self._renames[key] = list(
                    self._renames_in(table, _without_column(old), _without_column(match))
                )
            for kind, found, wanted in self._renames[key]:
                yield Edit(kind, match.start("cluster" if kind == "cluster" else "db"), found, wanted)

    def _renames_in(
        self, table: Table, old: HiveName, found: HiveName
    ) -> Iterator[tuple[_EditKind, str, str]]:
        wanted = self.hive_name(old, found, table)
        if wanted.cluster != found.cluster:
            yield "cluster", found.cluster, wanted.cluster
        if (wanted.db, wanted.table) != (found.db, found.table):
            parts = ("db",) if wanted.table == found.table else ("db", "table")
            yield "name", found.dotted(parts), wanted.dotted(parts)

    @cached_property
    def renamed_outputs(self) -> dict[Row, Row]:
        """Each column lineage whose name ends in the name of a renamed column, with that column."""
        columns = self._state.tables.get("hive_column")
        if columns is None or not columns.is_written("name"):
            return {}
        renamed = {}
        for table in self._state.tables.values():
            outputs = [column for column in table.linking_columns if column.name == "outputs"]
            for number in table.rows if table.type_name.endswith("column_lineage") else ():
                row = Row(table, number)
                for column in filter(None, map(self._state.row_of, linked_guids(outputs, number))):
                    old, new = column.before("name"), column.after("name")
                    are_texts = isinstance(old, str) and isinstance(new, str)
                    if are_texts and old != new and str(row.before(NAME)).endswith(f":{old}"):
                        renamed[row] = column
        return renamed

    def attribute_edits(
        self, row: Row, attribute: str, value: str, wanted_name: str | None, name_edits: list[Edit]
    ) -> list[Edit]:
        """The edits for a location, or for an attribute that repeats a part of the qualified name."""
        exported, old_name = row.before(attribute), row.before(NAME)
        if self._is_deriving and is_location(attribute) and not value.startswith("https:"):
            pair = self._destinations.of_storage(str(exported), value)
            return [Edit("storage", 0, *pair)] if pair else []
        if attribute == "clusterName" and exported == value and value in self._destinations.clusters:
            return [Edit("cluster", 0, value, self._destinations.clusters[value])]
        if value == row.after(NAME) and exported == old_name:
            return name_edits
        if wanted_name is None or ("/" not in value and repeats(attribute, value, wanted_name)):
            return []
        # A value that a written rule has changed on its own is left to that rule.
        follows_name = value == exported or repeats(attribute, value, row.after(NAME))
        if not follows_name or not repeats(attribute, exported, old_name):
            return []
        wanted = repeated_part(attribute, exported, old_name, wanted_name)
        return [_repeating_edit(value, wanted, name_edits)] if wanted else []


def _repeating_edit(value: str, wanted: str, name_edits: list[Edit]) -> Edit:
    """The edit for a repeating value. A path's `name` is its location, and can move with its folder."""
    for edit in name_edits:
        for old, new in ((edit.old, edit.new), (without_host(edit.old), without_host(edit.new))):
            if edit.kind == "storage" and old and value.startswith(old) and new + value[len(old) :] == wanted:
                return Edit("storage", 0, old, new)
    return Edit("name", 0, *without_common_end(value, wanted, 2))


def _without_column(match: re.Match[str]) -> HiveName:
    return HiveName(match["db"], match["table"], None, match["cluster"])
