"""Where the table of places sends each cluster, Hive name and storage location."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.locations import Kind, Location, Rename
from pytest_flowmap.model.placement import Placement, Placements
from pytest_flowmap.model.places import Places, Row, Table
from pytest_flowmap.model.prefixes import end_of_prefix, parts_of
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.atlas.package.names import (
    HiveName,
    containers_of,
    host_of,
    with_short_account,
    with_whole_account,
)
from pytest_flowmap.platforms.atlas.rules.derive.known import known_values

_WITH_AN_ENTITY_FOR_EACH_FOLDER = ("s3", "abfs", "gs", "ofs", "o3fs")


class Pair(NamedTuple):
    old: str
    new: str


def places_of(renames: Iterable[Rename]) -> Places:
    """A table with only these rows, for a case that has no table."""
    rows = [Row(each.kind, each.old, {"old": each.old, "new": each.new}) for each in renames if each.old]
    return Places(Table(rows), source="old", environment="new", position=None)


class Destinations:
    def __init__(
        self,
        places: Places,
        kinds: Collection[Kind] = ("cluster", "database", "storage"),
        within: str | None = None,
    ) -> None:
        """Only rows of these `kinds` move anything. With `within`, only the places in that text do."""
        self._places = places
        self._kinds = kinds
        self._within = within and within.lower()
        self._placements = Placements(places)
        self.known = known_values(places)
        clusters = self.known.cluster_renames if "cluster" in kinds else {}
        databases = self.known.database_renames if "database" in kinds else {}
        self.clusters = {old: new for old, new in clusters.items() if self._occurs(old)}
        self.databases = {old: new for old, new in databases.items() if self._occurs(old)}
        self.moves_storage = "storage" in kinds and self.known.moves_storage

    def _occurs(self, place: str) -> bool:
        if self._within is None:
            return True
        return place.lower() in self._within or with_short_account(place).lower() in self._within

    def may_follow(self, exported: HiveName, part: str) -> bool:
        """Whether this part may follow a written rule's rename of its parent.

        It may not if it has its own row.
        """
        if part == "cluster":
            return "cluster" in self._kinds and exported.cluster not in self.clusters
        row = exported.dotted(("db", "table") if part == "table" else ("db",)).lower()
        return "database" in self._kinds and row not in self.databases

    def of_cluster(self, exported: str, present: str) -> str:
        """The cluster's new name. One that a written rule has already changed stays as that rule left it."""
        return self.clusters.get(exported, present) if present == exported else present

    def of_hive_name(self, exported: HiveName, name: HiveName) -> HiveName:
        """The name that the table asks for.

        A table's row wins over its database's row, and case is ignored.
        """
        name = replace(name, cluster=self.of_cluster(exported.cluster, name.cluster))
        if not self.databases:
            return name
        for parts in (("db", "table"), ("db",)) if exported.table else (("db",),):
            if new := self.databases.get(exported.dotted(parts).lower()):
                new_parts = dict(zip(parts, new.split("."), strict=False))
                kept = {part for part in new_parts if getattr(name, part) == getattr(exported, part)}
                return replace(name, **{part: new_parts[part] for part in kept})
        return name

    def of_storage(self, exported: str, present: str) -> Pair | None:
        """The start of `present` that must change, and its replacement. Its port and its `s3a` are kept."""
        whole = with_whole_account(present)
        location = Location(Subject("place", present), None, "storage", with_whole_account(exported), whole)
        move = self._placements.of(location).move if self.moves_storage else None
        if move is None:
            return None
        end = end_of_prefix(parts_of("storage", move.row.old or ""), parts_of("storage", whole))
        if end is None:
            return None  # a written rule has sent it elsewhere
        pair = without_common_end(whole, move.wanted, len(whole[:end].split("/")))
        return pair if whole == present else Pair(*map(with_short_account, pair))

    def folders(self, roots: Iterable[str]) -> dict[str, str]:
        """Each spelling of each storage value, with its new name. A folder may stay while its parent moves.

        `roots` are the hosts and buckets as the export spells them.
        """
        folders: dict[str, str] = {}
        for old in sorted(self.known.spellings(roots, self._occurs), key=len):
            new = self._moved(old)
            above = next(
                (old[:end] for end in reversed(range(len(old))) if old[end] == "/" and old[:end] in folders),
                None,
            )
            if new != (old if above is None else folders[above] + old[len(above) :]):
                folders[old] = new
        return folders

    @cached_property
    def containers(self) -> dict[str, str]:
        every = _all_containers(self._places) if self.moves_storage else {}
        return {old: new for old, new in every.items() if self._occurs(old)}

    def agreed_containers(self) -> dict[str, str]:
        """The accounts, buckets and folders above the rows' values, if all rows agree on their new names."""
        new_names: dict[str, set[str]] = defaultdict(set)
        for old in self.known.spellings((), self._occurs):
            if parts_of("storage", old).scheme not in _WITH_AN_ENTITY_FOR_EACH_FOLDER:
                continue
            before, after = containers_of(old), containers_of(self._moved(old))
            for level, container in enumerate(before[:-1]):
                is_root = container == host_of(container)
                is_alike = level < len(after) and (after[level] == host_of(after[level])) == is_root
                has_counterpart = is_alike and (is_root or len(before) == len(after))
                if not self._is_in_a_row(container) and not self._is_the_targets(old):
                    new_names[container].add(after[level] if has_counterpart else container)
        return {old: min(new) for old, new in new_names.items() if len(new) == 1 and old not in new}

    def _placement(self, text: str) -> Placement:
        return self._placements.of(Location(Subject("place", text), None, "storage", text, text))

    def _is_in_a_row(self, text: str) -> bool:
        return self._placement(text).row is not None

    def _is_the_targets(self, text: str) -> bool:
        return all(
            value.environment == self._places.environment for value in self._placement(text).found.longest
        )

    def _moved(self, text: str) -> str:
        move = self._placement(text).move
        return move.wanted.rstrip("/") if move else text


@lru_cache(maxsize=16)
def _all_containers(places: Places) -> dict[str, str]:
    return Destinations(places).agreed_containers()


def without_common_end(old_path: str, new_path: str, fewest_segments: int) -> Pair:
    """Drops the last folders that both paths share, so that one rule moves all paths with that start."""
    old, new = old_path.split("/"), new_path.split("/")
    while len(old) > fewest_segments and len(new) > 1 and old[-1] == new[-1]:
        del old[-1], new[-1]
    return Pair("/".join(old), "/".join(new))
