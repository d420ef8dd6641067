"""An import's result, in the form that checks and reports read."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, get_args

from propcache import cached_property

from pytest_flowmap.model.diagrams import Diagram
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.locations import DecidingText, Location, Move
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.prediction import Prediction, overlap
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.secrets import is_secret, may_hold_secret
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.model.usage import NamesOfAType
from pytest_flowmap.platforms.atlas.apply.state import State
from pytest_flowmap.platforms.atlas.apply.tables import Row
from pytest_flowmap.platforms.atlas.package.model import (
    FREE_FORM_FIELDS,
    REFERENCE_FIELDS,
    Classification,
    Entity,
    Entry,
    Status,
    is_reference,
    plain_subject,
)
from pytest_flowmap.platforms.atlas.package.typedefs import Attribute
from pytest_flowmap.platforms.atlas.result.deployment import (
    REQUEST_FILE,
    STEPS_FILE,
    imported_entries,
    steps,
    transformed_export,
)
from pytest_flowmap.platforms.atlas.result.entity_names import entity_names
from pytest_flowmap.platforms.atlas.result.locations import Locations
from pytest_flowmap.platforms.atlas.result.parts import WithoutIds
from pytest_flowmap.platforms.atlas.result.unread import unread_parts
from pytest_flowmap.platforms.atlas.result.verifying import unexpected_settings
from pytest_flowmap.platforms.atlas.result.view import (
    TARGET_FIELDS,
    changes_in,
    lineage_diagrams,
    parts_of_the_view,
)
from pytest_flowmap.platforms.atlas.rules.derive import whole_request
from pytest_flowmap.platforms.atlas.rules.derive.advice import MoveAdvice
from pytest_flowmap.platforms.atlas.rules.request import DOCUMENTS
from pytest_flowmap.platforms.atlas.rules.standing import MARK, STANDING

_FIELDS: dict[str, Collection[str]] = {
    "entities": tuple(Entity.__annotations__),
    "classifications": tuple(Classification.__annotations__),
    "validityPeriods": ("startTime", "endTime", "timeZone"),
    "types": ("created", "updated"),
}
_TERM_FIELDS = ("termGuid", "relationGuid", "description", "expression", "steward", "source", "confidence")


class AtlasPrediction(Locations):
    is_catalogue = True

    def __init__(self, state: State, log: Log) -> None:
        super().__init__(state, log)
        self._types = state.types.after()
        self._advice = MoveAdvice(state, log)
        self._view_parts = parts_of_the_view(state)

    @cached_property
    def view(self) -> dict[str, Any]:
        return {key: self.view_part(key) for key in self.view_keys}

    @property
    def view_keys(self) -> Collection[str]:
        return self._view_parts.keys()

    def view_part(self, key: str) -> Any:
        return self._view_parts[key]()

    @cached_property
    def changes(self) -> list[Change]:
        return [
            change for row in self._state.stored_rows() for change in changes_in(row, of_every_rule=False)
        ]

    def writers(self, subject: Subject, item: dict[str, Any], field: str) -> list[Change]:
        row = self._state.row_of(str(item.get("guid")))
        if row is None:
            return []
        return [change for change in changes_in(row, of_every_rule=True) if overlap(change.field, field)]

    def why_unchanged(self, rule: str) -> str:
        for write in self._state.writes:
            if write.rule.name == rule and write.replaced:
                row = Row(self._state.tables[write.type_name], next(iter(write.replaced)))
                if write.rebuilds and not row.is_rebuilt:
                    return "Atlas throws the new value away, since the entity's name is not rebuilt"
                field = write.attributes[0] if write.rebuilds else write.field
                later = row.last_writer(field)
                if later and row.is_changed(field):
                    return f"{later.name} changes the same values afterwards, and is shown with the result"
                return "a handler or a later rule puts the exported values back"
        return "the values are already what the rule makes them"

    def unread_parts(self, names: NameIndex | None) -> Iterable[UnreadPart]:
        # `names` is None only for `forbid`, which finds all of this in the predicted state.
        return unread_parts(self._state, names) if names else ()

    def package(self) -> Any:
        return imported_entries(self._state)

    def deployment(self) -> dict[str, bytes]:
        return {
            REQUEST_FILE: whole_request(self._state, self.log.places),
            STEPS_FILE: steps(self._state, self._state.export.subject.name),
        }

    def import_options(self) -> Mapping[str, str | None]:
        options = self._state.rules.request.options
        return {name: option.text for name, option in options.items() if name not in (*DOCUMENTS, STANDING)}

    def transformed_package(self) -> dict[str, bytes]:
        return transformed_export(self._state)

    def entity_names(self) -> Iterable[NamesOfAType]:
        return entity_names(self._state) if self.log.ran_to_its_end else ()

    def how_to_move(self, location: Location, move: Move | None) -> str:
        if MARK in (location.after or ""):
            return f"The derived request has lost the rule that takes `{MARK}` out again. Emit it anew"
        return self._advice.for_move(move) if move else super().how_to_move(location, move)

    def how_to_change(self, text: DecidingText, old: str, new: str | None) -> str:
        table = self._state.tables.get(text.subject.kind)
        column = table.columns.get(text.field) if table else None
        if column is None or column.has_containers:
            return "No rule can change a part of this value, so change it in the source"
        return f"Change it with a rule of your own on `{text.subject.kind}.{text.field}`, or in the source"

    def unexpected_settings(self, export: Prediction) -> Iterable[Difference]:
        assert isinstance(export, AtlasPrediction)
        return unexpected_settings(self._state, export._state.export.whole_contents().batch)

    def starter_notes(self) -> Iterable[str]:
        return (
            "Say what the target is, so that more can be checked:",
            "target:",
            '  version: "3.0"',
            "  types: typedefs.json  # the saved reply of GET /api/atlas/v2/types/typedefs",
            "  entities: target.zip  # an export of the entities that it already has",
        )

    def rule_keys_for(self, location: Location) -> tuple[str, ...]:
        of_last_rule = [location.rule.kind] if location.rule else []
        return (*self._advice.lists_for(location), *of_last_rule, "transformers", "transforms", "request")

    def diagrams(self) -> Iterable[Diagram]:
        return lineage_diagrams(self._state)

    def secret_holders(self) -> Iterator[Any]:
        """The columns that may contain a secret, and the rules, which have any other value that they can
        write.
        """
        for table in self._state.tables.values():
            for column in table.group.columns.values():
                if is_secret(column.name) or may_hold_secret(_distinct_parts(column.text)):
                    for each in dict.fromkeys((column, table.columns[column.name])):
                        # One list of all the values would be searched as the lines of one text.
                        yield [{column.name: value} for value in each.values if value is not None]
            yield {name: column.values for name, column in table.columns.items() if is_secret(name)}
            for key in table.group.keys.intersection(FREE_FORM_FIELDS):
                yield list(filter(None, table.group.field(key)))
        rules = self._state.rules
        texts = {name: option.text for name, option in rules.request.options.items()}
        if rules.standing:
            # Skip derived rules, in which a prefix such as `hdfs://nn:8020@` would be taken for a login.
            texts = {name: text for name, text in texts.items() if name not in DOCUMENTS}
            yield [rule.body for rule in self.log.rules.values() if rule not in rules.standing]
        yield texts

    def subject_of(self, key: str, item: dict[str, Any]) -> Subject | None:
        guid = item.get("guid")
        if key not in ("entities", "entity", guid) or is_reference(item):
            return None
        row = self._state.row_of(str(guid))
        if row:
            return row.subject
        subject = _subject_in_golden(item)
        return self._subjects_by_new_name.get(subject, subject)

    @cached_property
    def _subjects_by_new_name(self) -> dict[Subject, Subject]:
        """Finds subjects by name, since a golden has no guids. Names that repeat are left out."""
        subjects: dict[Subject, list[Subject]] = {}
        for row in self._state.stored_rows():
            subjects.setdefault(plain_subject(row.entity), []).append(row.subject)
        return {name: found[0] for name, found in subjects.items() if len(found) == 1}

    def without_server_ids(self, view: dict[str, Any]) -> dict[str, Any]:
        entities = view.get("entities")
        if not isinstance(entities, list) or not all(isinstance(entity, dict) for entity in entities):
            return view
        names = {str(entity.get("guid")): str(_subject_in_golden(entity)) for entity in entities}
        return {**view, "entities": list(map(WithoutIds(names).of_entity, entities))}

    @cached_property
    def _attributes(self) -> list[Attribute]:
        definitions = [entry.definition for entry in self._types.types.values()]
        return [attribute for definition in definitions for attribute in definition.attribute_defs or ()]

    @cached_property
    def uniform_keys(self) -> Mapping[str, Collection[str]]:
        names = {attribute.name for attribute in self._attributes}
        names.update(end.name for ends in self._types.ends.values() for end, _ in ends if end.name)
        for table in self._state.tables.values():
            names.update(table.columns, table.group.relationships)
        on_target = {"target": TARGET_FIELDS} if self._state.target.entities is not None else {}
        return {**_FIELDS, **on_target, "attributes": sorted(names)}

    @cached_property
    def data_keys(self) -> Mapping[str, str]:
        maps = [attribute.name for attribute in self._attributes if attribute.type_name.startswith("map<")]
        free = dict.fromkeys(("customAttributes", "businessAttributes", "parameters", *maps), ".*")
        # An entity's terms are listed both in `meanings` and among its relationships.
        return free | {"relationshipAttributes": "meanings"}

    def vocabulary(self) -> Collection[str]:
        return REFERENCE_FIELDS.union(Entry.__annotations__, _TERM_FIELDS, *self.uniform_keys.values())

    def known_values(self, field: str) -> Collection[str]:
        if field.endswith("typeName"):
            return {*self._types.types, *self._state.tables}
        is_status = field.removeprefix("entity.") in ("status", "entityStatus", "relationshipStatus")
        return get_args(Status) if is_status else ()

    def is_harmless(self, item: dict[str, Any]) -> bool:
        """A reference with a guid is harmless: the store follows the guid, and ignores the names
        beside it.
        """
        return (bool(item.get("guid")) and is_reference(item)) or item is self.view.get("target")


def _subject_in_golden(entity: dict[str, Any]) -> Subject:
    """The subject of an entity from a golden, in which any key may be missing or of another type."""
    attributes = entity["attributes"] if isinstance(entity.get("attributes"), dict) else {}
    return plain_subject(
        {"guid": "", "typeName": str(entity.get("typeName") or ""), "attributes": attributes}
    )


def _distinct_parts(text: str) -> str:
    """Names repeat their database, table and cluster, and none of the signs of a secret has a dot in it."""
    return "\n".join(set(text.replace(".", "\n").split("\n")))
