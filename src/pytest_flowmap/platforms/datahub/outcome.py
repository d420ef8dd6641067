"""The result of either route."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from pytest_flowmap.model.diagrams import Box, Diagram, FlowDiagram
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.outcome import Outcome
from pytest_flowmap.model.records import Finding, RuleUse
from pytest_flowmap.platforms.datahub.names import LegacyFlow

_FIELDS = frozenset(
    re.findall(
        r"\w+",
        """
        acceptsBatch additionalCollections batchSize collections customHook dataFormat description entity
        fileLocations flow functionName headers inputFilePath inputFileType interceptors
        isUpgradedLegacyFlow lang language mainModuleUri mapping module modulePath name options outputFormat
        outputURIPrefix outputURIReplacement parameters path permissions processors properties
        provenanceGranularityLevel retryLimit runBefore selectedSource separator sourceDatabase sourceFormat
        sourceModule sourceQuery sourceQueryIsModule sourceQueryIsScript sourcedFrom stepDefinitionName
        stepDefinitionType stepId steps stopOnError targetDatabase targetEntity targetEntityType
        targetFormat threadCount type user validateEntity vars version when
        """,
    )
)


class Replacement(NamedTuple):
    flow: LegacyFlow
    step: dict[str, Any]


class HubOutcome(Outcome):
    """Starts as a run that did nothing, which is also the result of an abort."""

    def __init__(self) -> None:
        self.view = {"steps": [], "stepDefinitions": [], "flows": [], "moved": {}}
        self.changes = []
        self.findings = []
        self.rules = []
        self.unchecked = []
        self.contents: dict[str, Any] = {}
        self.files: dict[str, bytes] = {}
        self.replacements: list[Replacement] = []
        self.left_out: list[LegacyFlow] = []

    def add_rules(self, uses: Iterable[tuple[RuleUse, Finding | None]]) -> None:
        for use, finding in uses:
            self.rules.append(use)
            if finding:
                self.findings.append(finding)

    def package(self) -> dict[str, Any]:
        return self.contents

    def deployment(self) -> dict[str, bytes]:
        for path in self.files:
            # An entity's name may hold a backslash on Linux, which is a separator on Windows.
            if "\\" in path:
                raise FlowmapError(f"`{path}` is not safe to write. Rename the entity's folder.")
        return dict(self.files)

    def subject_of(self, key: str, item: dict[str, Any]) -> str | None:
        name, kind, step_id = item.get("name"), item.get("type"), item.get("stepId")
        if key == "steps" and isinstance(step_id, str):
            return f"step:{step_id}"
        if key == "stepDefinitions" and isinstance(name, str) and isinstance(kind, str):
            return f"stepDefinition:{name}-{kind.lower()}"
        return f"flow:{name}" if key == "flows" and isinstance(name, str) else None

    def vocabulary(self) -> Collection[str]:
        return _FIELDS

    def untouched(self) -> Iterator[tuple[str, str]]:
        return ((flow.subject, flow.folder) for flow in self.left_out)

    def diagrams(self) -> Iterator[Diagram]:
        drawn: dict[str, tuple[dict[str, Box], dict[tuple[str, str], None]]] = {}
        for flow, step in [*self.replacements, *((flow, None) for flow in self.left_out)]:
            boxes, edges = drawn.setdefault(flow.entity, ({}, {}))
            chain = list(_boxes(flow, step))
            boxes |= {box.id: box for box in chain}
            edges |= {(chain[index].id, box.id): None for index, box in enumerate(chain[1:])}
        for entity, (boxes, edges) in drawn.items():
            yield FlowDiagram(entity, list(boxes.values()), list(edges))


def _boxes(flow: LegacyFlow, step: dict[str, Any] | None) -> Iterator[Box]:
    """The legacy flow, its step, and the database that the step writes."""
    after = step["stepId"] if step else flow.label
    yield Box(flow.subject, "input", flow.name, flow.subject, flow.label, after)
    if step:
        yield Box(f"step:{after}", "step", after, f"step:{after}")
        if database := step.get("targetDatabase"):
            yield Box(f"database:{database}", "output", str(database))
