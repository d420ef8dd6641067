"""References that the store drops, and referred entities that it never reaches."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pytest_flowmap.model.records import Finding
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.platforms.atlas.columns import Batch, Column, Table
from pytest_flowmap.platforms.atlas.entries import Entry
from pytest_flowmap.platforms.atlas.report import Report
from pytest_flowmap.platforms.atlas.secrets import masked
from pytest_flowmap.platforms.atlas.typedefs import Registry

_UNREACHED = (
    "No reference leads here from the entry's main entity, so Atlas does not store this one. Keep the "
    "reference, or export the entity on its own."
)

Links = dict[int, list[str]]
"""The guids that each entity refers to, by its place among all entities."""


def _columns(table: Table) -> tuple[Column, ...]:
    return (*table.columns.values(), *table.group.relationships.values())


def check_guids(batch: Batch, tables: list[Table], earlier: set[str]) -> list[Finding]:
    """`earlier` are the guids of entries that a start option skips: the target is taken to hold them."""
    if not all(_keeps_links(table, name) for table in tables for name in table.columns):
        return _follow(batch, _links(tables), earlier)
    if batch.reference_findings is None:
        batch.reference_findings = _follow(batch, _links(tables), earlier)
    return batch.reference_findings


def _keeps_links(table: Table, name: str) -> bool:
    exported = table.group.columns.get(name)
    return (
        exported is None
        or exported is table.columns[name]
        or exported.nested.guids == table.columns[name].nested.guids
    )


def _links(tables: list[Table]) -> Links:
    links: Links = defaultdict(list)
    for table in tables:
        places = table.group.places
        for column in _columns(table):
            for row, guid in column.nested.guids:
                links[places[row]].append(guid)
    return links


def _follow(batch: Batch, links: Links, earlier: set[str]) -> list[Finding]:
    """Goes through the entries as the store does."""
    report, stored = Report(), set(earlier)
    unreached: dict[str, int] = {}
    dangling: dict[int, list[str]] = {}
    places: dict[str, int] = {}
    start = 0
    for entry in batch.entries:
        reached, rest = _reach(entry, start, links)
        start += len(reached) + len(rest)
        stored.update(reached)
        places.update(reached)
        unreached.update(rest)
        for place in reached.values():
            if place in links and not stored.issuperset(links[place]):
                dangling[place] = [guid for guid in links[place] if guid not in stored]
    for guid, place in unreached.items():
        if guid not in stored:
            report.on_entity(batch.entities[place], "dropped", _UNREACHED, severity="warning")
    _report_dangling(batch, dangling, links, places, report)
    return report.findings


def _reach(entry: Entry, start: int, links: Links) -> tuple[dict[str, int], dict[str, int]]:
    """The places of the entities that the main one leads to, and of the others, by guid."""
    reached = {entry["entity"]["guid"]: start}
    referred = entry.get("referredEntities")
    if not referred:
        return reached, {}
    rest = dict(zip(referred, range(start + 1, start + 1 + len(referred)), strict=True))
    pending = [start]
    for place in pending:
        if not rest:
            break
        for guid in links.get(place, ()):
            if guid in rest and guid not in reached:
                reached[guid] = rest.pop(guid)
                pending.append(reached[guid])
    return reached, rest


def _report_dangling(
    batch: Batch, dangling: dict[int, list[str]], links: Links, places: dict[str, int], report: Report
) -> None:
    referring: dict[int, set[str]] = {}
    for place, guids in dangling.items():
        entity, lost = batch.entities[place], []
        for guid in dict.fromkeys(guids):
            # A later entity that refers back restores the relationship from its own end.
            other = places.get(guid, -1)
            if other not in referring:
                referring[other] = set(links.get(other, ()))
            if entity["guid"] not in referring[other]:
                lost.append(guid)
        if lost:
            message = (
                f"It refers to {listed(lost, 2)}, which no earlier entry holds. Unless the target has that "
                "entity, Atlas drops the reference. Import it first."
            )
            report.on_entity(entity, "dropped", message, None, "warning", "dangling")


def check_names(tables: list[Table], types: Registry, is_old: Callable[[str], bool], report: Report) -> None:
    """A reference without a guid is looked up by name, and no rule rewrites it."""
    index = _Names(tables, types)
    for table, row, field, reference in _by_name(tables):
        wanted = reference.get("uniqueAttributes")
        if not isinstance(wanted, dict) or index.holds(reference.get("typeName"), wanted, exported=False):
            continue
        source, name = table.drafts[row].source, shown(masked("", wanted), 120)
        lookup = f"`{field}` refers to {name} with no guid"
        if index.holds(reference.get("typeName"), wanted, exported=True) or any(
            is_old(str(v)) for v in wanted.values()
        ):
            message = (
                f"{lookup}, and rules do not rename references. Atlas fails (REFERENCED_ENTITY_NOT_FOUND), "
                "or links to an entity that still has the old name. Export with guids."
            )
            report.on_entity(source, "leftover", message, cause="reference")
        else:
            message = f"{lookup}. The import fails unless the target holds that entity: check that it does."
            report.on_entity(source, "missing-reference", message, None, "warning", "reference")


def _by_name(tables: list[Table]) -> Iterator[tuple[Table, int, str, dict[str, Any]]]:
    for table in tables:
        for column in _columns(table):
            for row, reference in column.nested.by_name:
                yield table, row, column.name, reference


class _Names:
    def __init__(self, tables: list[Table], types: Registry) -> None:
        self._tables = tables
        self._types = types
        self._values: dict[tuple[str, str, bool], set[str]] = {}

    def holds(self, type_name: Any, wanted: dict[str, Any], *, exported: bool) -> bool:
        return all(str(value) in self._of(str(type_name), field, exported) for field, value in wanted.items())

    def _of(self, type_name: str, field: str, exported: bool) -> set[str]:
        if (type_name, field, exported) not in self._values:
            tables = [table for table in self._tables if type_name in self._types.lineage(table.type_name)]
            columns = [(table.group.columns if exported else table.columns).get(field) for table in tables]
            self._values[type_name, field, exported] = {str(v) for one in columns if one for v in one.values}
        return self._values[type_name, field, exported]
