"""The result of a dry run, whether or not it rehearsed the upgrade."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from propcache import cached_property

from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.comparisons import Comparison
from pytest_flowmap.model.diagrams import Diagram
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.locations import DecidingText, Edit, Location, Movable, Move
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.secrets import SecretKeys
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import has_word
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.platforms.datahub.apply.run import State, apply
from pytest_flowmap.platforms.datahub.apply.source import source_left_behind
from pytest_flowmap.platforms.datahub.package.model import BUILT_IN_DEFINITIONS
from pytest_flowmap.platforms.datahub.result.advice import how_to_change, how_to_move, line_in_properties
from pytest_flowmap.platforms.datahub.result.comparisons import comparison
from pytest_flowmap.platforms.datahub.result.diagram import diagrams
from pytest_flowmap.platforms.datahub.result.locations import deciding_texts, locations_by_field
from pytest_flowmap.platforms.datahub.result.unread import unread_parts

_STEP_FIELDS = re.findall(
    r"\w+",
    """
    acceptsBatch additionalCollections attachSourceDocument batchSize collections customHook description
    headers inputFilePath interceptors isUpgradedLegacyFlow lang lastUpdated name namespaces options
    outputURIPrefix outputURIReplacement permissions processors properties provenanceGranularityLevel
    retryLimit selectedSource separator sourceDatabase sourceFormat sourceModule sourceQuery
    sourceQueryIsModule sourceQueryIsScript sourceRecordScope stepDefinitionName stepDefinitionType stepId
    stepUpdate targetDatabase targetEntity targetEntityType targetFormat threadCount uriExpression
    validateEntity version
    """,
)
_INNER_FIELDS = re.findall(
    r"\w+",
    """
    dataFormat entity fileLocations flow functionName inputFileType language mainModuleUri mapping module
    modulePath outputFormat parameters path runBefore sourcedFrom type user vars when
    """,
)
_FLOW_FIELDS = re.findall(r"\w+", "name description steps options batchSize threadCount stopOnError version")
_VIEW_KEYS = {"steps": "steps", "step-definitions": "stepDefinitions", "flows": "flows"}


class DataHubPrediction(Prediction):
    # In a mapping of an entity's `password`, `sourcedFrom` names the source field. It is not a secret.
    secret_keys = SecretKeys(never=frozenset({"sourcedFrom"}))

    def __init__(self, state: State, log: Log) -> None:
        super().__init__(log)
        self._state = state

    @cached_property
    def view(self) -> dict[str, Any]:
        """The predicted state: what the upgrade writes, or else all that the project deploys."""
        state = self._state
        view: dict[str, Any] = {"steps": [], "stepDefinitions": [], "flows": [], "moved": {}, "existing": {}}
        if state.aborts:
            return view
        artifacts = state.deployment.artifacts
        existing = {
            "steps": [step.data for step in artifacts.steps],
            "stepDefinitions": [definition.node.value for definition in artifacts.definitions],
            "flows": [flow.data for flow in artifacts.flows if flow.path not in state.written],
        }
        if not state.upgrade:
            return view | existing
        for path, content in state.written.items():
            if key := _VIEW_KEYS.get(path.partition("/")[0]):
                view[key].append(content)
        return view | {"moved": state.moved, "existing": existing}

    @cached_property
    def _locations(self) -> list[tuple[str, Location]]:
        return locations_by_field(self._state)

    @property
    def server_name(self) -> str | None:
        gradle = self._state.gradle
        return gradle.cluster if gradle.has_its_own_host else None

    def find_locations(self) -> Iterator[Location]:
        return (location for _, location in self._locations)

    def movable(self) -> Iterator[Movable]:
        """The locations that are still the source's own: they have its name, or are on the network.

        Others may stay, since `mlHost` can lead to another cluster, unless the source is known to share it.
        """
        source = source_left_behind(self.log)
        has_its_host = any(each.name == source and each.is_certain for each in self._state.neighbours)
        is_beside_it = self.log.is_on_the_source_server or has_its_host
        for location in self.locations:
            is_shared = location.access == "write" and is_beside_it
            is_its_own = source and (
                is_shared or not location.is_local or has_word(location.after or "", source)
            )
            if is_its_own and not location.has_moved:
                yield Movable(location, position=self.line_to_edit(location))

    @cached_property
    def changes(self) -> list[Change]:
        moves = [
            Change(location.rule.name, str(location.subject), field, location.before, location.after)
            for field, location in self._locations
            if location.rule
        ]
        return [] if self._state.aborts else self.log.changes + moves

    def package(self) -> dict[str, Any]:
        return self._state.written

    def rerun_on(self, export: Any) -> "DataHubPrediction":
        """Checks an exported project as it is. The properties fill in its tokens, but it is not upgraded."""
        log, no_upgrade = Log(), Node(False, Origin(Path()))
        rules = self._state.rules._replace(upgrade=no_upgrade, manual_steps=None)
        return DataHubPrediction(apply(export, rules, self._state.release, log), log)

    def deployment(self) -> dict[str, bytes]:
        upgrade = self._state.upgrade
        for path in self.package():
            # An entity's name may contain a backslash on Linux, which is a separator on Windows.
            if "\\" in path:
                raise FlowmapError(f"`{path}` is not safe to write. Rename the entity's folder.")
        return {path: upgrade.workspace.read(path) for path in self.package()} if upgrade else {}

    def deciding_texts(self) -> Iterable[DecidingText]:
        return deciding_texts(self._state)

    def unread_parts(self, names: NameIndex | None) -> Iterable[UnreadPart]:
        return unread_parts(self._state, self.locations, names)

    def how_to_move(self, location: Location, move: Move | None) -> str:
        return how_to_move(self._state, location, move)

    def how_to_change(self, text: DecidingText, old: str, new: str | None) -> str:
        return how_to_change(self._state, text, old)

    def starter_rules(self) -> Iterable[str]:
        return "properties:", '  environmentName: "{{ env }}"'

    def edits_of(self, location: Location) -> list[Edit]:
        """No rule is blamed if the value comes from the environment's file, even if a rule chose it."""
        return [] if self.line_to_edit(location) else super().edits_of(location)

    def line_to_edit(self, location: Location, move: Move | None = None) -> Position | None:
        return line_in_properties(self._state, location, move)

    def diagrams(self) -> Iterable[Diagram]:
        return diagrams(self._state, self.locations)

    def comparisons(self) -> Iterable[Comparison]:
        return map(comparison, self._state.migrations)

    def subject_of(self, key: str, item: dict[str, Any]) -> Subject | None:
        name, kind, step_id = item.get("name"), item.get("type"), item.get("stepId")
        if key == "steps" and isinstance(step_id, str):
            return Subject("step", step_id)
        if key == "stepDefinitions" and isinstance(name, str) and isinstance(kind, str):
            return Subject("stepDefinition", f"{name}-{kind.lower()}")
        return Subject("flow", name) if key == "flows" and isinstance(name, str) else None

    @cached_property
    def uniform_keys(self) -> Mapping[str, Collection[str]]:
        """The usual fields of steps and flows, and any others that the project's files have."""
        return {
            key: sorted(set(usual).union(*self.view[key], *self.view["existing"].get(key, ())))
            for key, usual in (("steps", _STEP_FIELDS), ("flows", _FLOW_FIELDS))
        }

    @property
    def data_keys(self) -> Mapping[str, str]:
        by_path = dict.fromkeys(("moved", "package"), ".+/.+")
        by_any_name = dict.fromkeys(("headers", "namespaces", "properties"), ".*")
        return {**by_path, **by_any_name, "steps": r"\d+"}

    def vocabulary(self) -> Collection[str]:
        return {*_STEP_FIELDS, *_FLOW_FIELDS, *_INNER_FIELDS}

    def known_values(self, field: str) -> Collection[str]:
        return tuple(BUILT_IN_DEFINITIONS) if field == "stepDefinitionType" else ()

    def without_server_ids(self, view: dict[str, Any]) -> dict[str, Any]:
        """Removes `lastUpdated`, which Hub Central sets in each file that it saves."""
        return {key: _without_stamps(value) for key, value in view.items()}


def _without_stamps(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_stamps(item) for item in value]
    if not isinstance(value, dict):
        return value
    stamp = "lastUpdated" if isinstance(value.get("lastUpdated"), str) and "name" in value else None
    return {key: _without_stamps(item) for key, item in value.items() if key != stamp}
