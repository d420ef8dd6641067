"""The result of one Trifacta dry run."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.diagrams import FlowDiagram
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.locations import DecidingText, Edit, Kind, Location, Movable
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.secrets import SecretKeys
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.model.usage import CalledObject
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package import vendor_json
from pytest_flowmap.platforms.trifacta.package.model import URI_FIELDS
from pytest_flowmap.platforms.trifacta.package.settings import source_values
from pytest_flowmap.platforms.trifacta.result.locations import (
    all_locations,
    edits_by_subject,
    skipped_moves,
    unparsed_queries,
)
from pytest_flowmap.platforms.trifacta.result.scripts import InScript, locations_in_scripts
from pytest_flowmap.platforms.trifacta.result.texts import deciding_texts, in_unread_queries
from pytest_flowmap.platforms.trifacta.result.unread import unread_parts
from pytest_flowmap.platforms.trifacta.result.view import FIELDS, Item, view_items, without_server_ids

if TYPE_CHECKING:
    from pytest_flowmap.platforms.trifacta.result.deployment import Plan
    from pytest_flowmap.platforms.trifacta.result.inferences import Inferences

_MADE_FROM = {"uri": ("kind", *URI_FIELDS), "project": ("dbPath",)}
_FIELD_SETS = {key: frozenset(fields) for key, fields in FIELDS.items()}
_MAY_CONTAIN_SECRETS = ("uri", "template", "sql", "externalLocation", "options")
_ROW_TYPES = (
    vendor_json.Datasource,
    vendor_json.Relational,
    vendor_json.WriteSetting,
    vendor_json.Publication,
    vendor_json.TableOptions,
    vendor_json.RunParameter,
)
_VOCABULARY = frozenset(
    {field for fields in FIELDS.values() for field in fields}
    | {field for row in _ROW_TYPES for field in row.__struct_fields__}
    | {"storageLocation", "relationalsource", "convertedSource", "runParameters", "runParameterEdit"}
    | {"datasources", "writesettings", "publications", "sqlscripts", "webhookflowtasks"}
    | {"pattern", "wildcard", "recursive"}
    | {"region", "zone", "machineType", "network", "subnetwork", "serviceAccount", "usePublicIps"}
    | {"autoscalingAlgorithm", "numWorkers", "maxNumWorkers", "hostProjectId"}
)


class TrifactaPrediction(Prediction):
    secret_keys = SecretKeys(always=frozenset({"headers"}))
    # No rule can set the project that exported a dataset. A table's own project is also in `dbPath`.
    harmless_fields = ("project",)

    def __init__(self, state: State) -> None:
        super().__init__(state.log)
        self._state = state

    @cached_property
    def _items(self) -> dict[int, Item]:
        """Two items can be equal in every field, so they are looked up by their identity."""
        return {id(item.fields): item for item in view_items(self._state)}

    @cached_property
    def view(self) -> dict[str, Any]:
        lists: dict[str, Any] = {key: [] for key in FIELDS}
        for item in self._items.values():
            lists[item.key].append(item.fields)
        return lists

    def secret_holders(self) -> Iterable[Any]:
        """Only fields that can have secrets, to save time.

        A file's `uri` includes its other location fields.
        """
        for key, items in self.view.items():
            if key in ("inputs", "outputs"):
                yield [
                    {field: item[field] for field in _MAY_CONTAIN_SECRETS if item.get(field)}
                    for item in items
                ]
            elif key != "recipes":
                yield {key: items}
        yield [plan for plan, _ in self._state.package.plans.values()]
        # The searched text of a script has no comments, but a comment may show that a value is a secret.
        for script in (setting for setting in self._state.package.settings if setting.script):
            yield [{"sql": script.text}, {"sql": self._state.text_of(script)}]

    @cached_property
    def _edits(self) -> dict[Subject, list[Edit]]:
        return edits_by_subject(self._state)

    def edits_of(self, location: Location) -> list[Edit]:
        exact = [] if location.kind == "connection" else self._edits.get(location.subject, [])
        if any(edit.rule is location.rule for edit in exact):
            return exact
        # The location's rule mapped a parameter. It is blamed for whatever no other rule explains.
        return [*super().edits_of(location), *exact]

    def find_locations(self) -> Iterable[Location]:
        return [*all_locations(self._state), *(location for location, _ in self._in_texts)]

    @cached_property
    def _in_scripts(self) -> list[InScript]:
        return list(locations_in_scripts(self._state))

    @cached_property
    def _in_texts(self) -> list[tuple[Location, DecidingText]]:
        return [*((each.location, each.text) for each in self._in_scripts), *in_unread_queries(self._state)]

    def locations_in_texts(self) -> Iterable[tuple[Location, DecidingText]]:
        return self._in_texts

    @cached_property
    def _texts(self) -> list[DecidingText]:
        return list(deciding_texts(self._state))

    def deciding_texts(self) -> Iterable[DecidingText]:
        return self._texts

    def unread_parts(self, names: NameIndex | None) -> Iterable[UnreadPart]:
        return unread_parts(self._state, names)

    def names_in_target(self, kind: Kind) -> Collection[str] | None:
        saved = self._state.target.connections
        if kind != "connection" or saved is None or saved.shortfall:
            return None
        return [connection.name for connection in saved.items if connection.name]

    @cached_property
    def connection_names(self) -> Mapping[str, str]:
        listed = self._state.target.listed_connections
        return {alias: each.name for each in listed if each.name for alias in each.aliases}

    def unexpected_settings(self, export: Prediction) -> Iterable[Difference]:
        # What only commands and reports need is imported where it is used, so that tests start sooner.
        from pytest_flowmap.platforms.trifacta.result.verifying import unexpected_settings

        assert isinstance(export, TrifactaPrediction)
        return unexpected_settings(self._state, export._state)

    def movable(self) -> Iterable[Movable]:
        return (*super().movable(), *map(Movable, unparsed_queries(self._state)))

    def skipped_moves(self) -> Iterable[Location]:
        return skipped_moves(self._state)

    @property
    def deployment_name(self) -> str | None:
        return self._state.target.deployment

    def called_objects(self) -> Iterable[CalledObject]:
        state = self._state
        for setting, text in state.settings.items():
            # Two environments may well share a job's network or account.
            ids = [] if setting.kind == "job" else source_values(replace(setting, text=text))
            for id in (id for id in ids if id not in source_values(setting)):
                lines = (rule.position for rule in state.rules.manual if rule.parsed.new in id)
                yield CalledObject(setting.subject, id, next(lines, None))

    @cached_property
    def _inferences(self) -> "Inferences":
        from pytest_flowmap.platforms.trifacta.result.inferences import Inferences

        return Inferences(self._state)

    def disproved_by(self, location: Location, exported: str) -> Iterable[str]:
        return self._inferences.disproved_by(location, exported)

    def package(self) -> Any:
        from pytest_flowmap.platforms.trifacta.result.definitions import rewritten

        return rewritten(self._state)

    def plan(self, masker: Masker) -> "Plan":
        from pytest_flowmap.platforms.trifacta.result.deployment import Plan

        return Plan(self._state, masker)

    def deployment(self) -> dict[str, bytes]:
        from pytest_flowmap.platforms.trifacta.result.deployment import files_of

        return files_of(self.plan(self.masker()))

    def diagrams(self) -> Iterable[FlowDiagram]:
        from pytest_flowmap.platforms.trifacta.result.diagram import diagram_of

        return [diagram_of(self._state, flow) for flow in self._state.package.flows]

    def subject_of(self, key: str, item: dict[str, Any]) -> Subject | None:
        if id(item) in self._items:
            return self._items[id(item)].subject
        name = item.get("recipe" if key == "outputs" else "name") or item.get("id")
        is_of_the_view = key in FIELDS and _FIELD_SETS[key].issuperset(item)
        if is_of_the_view and isinstance(name, str | int):
            return Subject(key.removesuffix("s"), str(name))
        return None

    def vocabulary(self) -> Collection[str]:
        return _VOCABULARY

    @property
    def uniform_keys(self) -> Mapping[str, Collection[str]]:
        return FIELDS

    @property
    def data_keys(self) -> Mapping[str, str]:
        return {"headers": ".*", "options": r"\w+\..*"}

    def without_server_ids(self, view: dict[str, Any]) -> dict[str, Any]:
        return without_server_ids(view)

    def writers(self, subject: Subject, item: dict[str, Any], field: str) -> list[Change]:
        own = self._items.get(id(item))
        if own is None or own.changes is None:
            return super().writers(subject, item, field)
        field = field.partition(".")[0]
        fields = (field, *_MADE_FROM.get(field, ()))
        found = [change for change in own.changes if change.field in fields]
        # The swap that adds a dataset counts as the writer of all its fields.
        return list(own.changes[:1]) if own.is_new and not found else found
