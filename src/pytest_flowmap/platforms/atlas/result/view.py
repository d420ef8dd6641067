"""The entities after the import, what changed in them, and their lineage for the HTML report."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, Literal

from pytest_flowmap.model.diagrams import Box, FlowDiagram
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.text import shown
from pytest_flowmap.platforms.atlas.apply.state import Effects, State
from pytest_flowmap.platforms.atlas.apply.tables import EntityField, Row
from pytest_flowmap.platforms.atlas.package.model import Entity, plain_subject

TARGET_FIELDS = ("created", "overwritten", "deleted")


def parts_of_the_view(state: State) -> dict[str, Callable[[], Any]]:
    """For each key of the view, a function that makes its value once."""
    makers: dict[str, Callable[[], Any]] = {
        "entities": partial(_stored_entities, state),
        "types": state.types.summary,
    }
    if state.target.entities is not None:
        makers["target"] = partial(_on_target, state.effects or Effects())
    return {key: cache(make) for key, make in makers.items()}


def _stored_entities(state: State) -> list[Entity]:
    return [state.entities[place] for place in state.batch.last_places.values()]


def _on_target(effects: Effects) -> dict[str, list[str]]:
    """The effects on the target. Created entities have their new names, and the others have the target's."""
    deleted = {entity["guid"]: entity for entity in effects.deleted}
    found = {existing["guid"]: existing for _, existing, _ in effects.overwritten}
    return {
        "created": _subjects(row.entity for row in effects.created),
        "overwritten": _subjects(entity for guid, entity in found.items() if guid not in deleted),
        "deleted": _subjects(deleted.values()),
    }


def _subjects(entities: Iterable[Entity]) -> list[str]:
    return sorted(str(plain_subject(entity)) for entity in entities)


def changes_in(row: Row, *, of_every_rule: bool) -> Iterator[Change]:
    """One change for each value that differs from the export: under its last rule, or under every rule."""
    for field in row.table.values.written:
        if row.number not in row.table.changed_rows(field):
            continue
        before, after = row.before(field), row.after(field)
        if field is EntityField.CLASSIFICATIONS:
            before, after = _names(before), _names(after)
        spelled = field.value if isinstance(field, EntityField) else f"attributes.{field}"
        rules = row.writers(field)
        for rule in rules if of_every_rule else rules[-1:]:
            yield Change(rule.name, str(row.subject), spelled, before, after)


def _names(classifications: list[dict[str, Any]] | None) -> list[str | None] | None:
    if classifications is None:
        return None
    return [classification.get("typeName") for classification in classifications]


_MOST_PROCESSES = 20


def lineage_diagrams(state: State) -> list[FlowDiagram]:
    processes = [
        row for row in _processes(state) if _ends(row, "inputs", state) or _ends(row, "outputs", state)
    ]
    edges: list[tuple[Row, Row]] = []
    for process in processes[:_MOST_PROCESSES]:
        edges += [(source, process) for source in _ends(process, "inputs", state)]
        edges += [(process, result) for result in _ends(process, "outputs", state)]
    starts, ends = {start for start, _ in edges}, {end for _, end in edges}
    steps = set(processes) | (starts & ends)
    boxes = []
    for row in dict.fromkeys(row for edge in edges for row in edge):
        role: Literal["input", "step", "output"] = "input" if row in starts else "output"
        boxes.append(_box(row, "step" if row in steps else role))
    title = "Lineage"
    if len(processes) > _MOST_PROCESSES:
        title += f": the first {_MOST_PROCESSES} of {len(processes):,} processes"
    return [FlowDiagram(title, boxes, [(start.guid, end.guid) for start, end in edges])] if boxes else []


def _processes(state: State) -> Iterator[Row]:
    """The processes to draw. Column lineage is left out, since it would hide the rest."""
    for name, table in state.tables.items():
        has_ends = any(column.name in ("inputs", "outputs") for column in table.linking_columns)
        if has_ends and not name.endswith("column_lineage"):
            yield from table.last_rows()


def _ends(row: Row, name: str, state: State) -> list[Row]:
    references: Any = row.after(name) or row.source.get("relationshipAttributes", {}).get(name)
    if not isinstance(references, list):
        return []
    guids = [str(reference.get("guid")) for reference in references if isinstance(reference, dict)]
    return list(filter(None, map(state.row_of, dict.fromkeys(guids))))


def _box(row: Row, role: Literal["input", "step", "output"]) -> Box:
    # Shorten the name, since that of a process may be its whole query.
    label = shown(str(row.before("name") or row.table.type_name), 62)[1:-1]
    before, after = (str(name or "") for name in (row.before("qualifiedName"), row.after("qualifiedName")))
    return Box(row.guid, role, label, str(row.subject), before, after)
