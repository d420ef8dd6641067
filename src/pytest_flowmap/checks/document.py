"""Builds the result document part by part, and names the values in it."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from propcache import cached_property

from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.model.dryrun import DryRun
from pytest_flowmap.model.locations import DOCUMENT_FIELDS
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import FINDING_FIELDS, Change, Finding
from pytest_flowmap.model.subjects import Subject

if TYPE_CHECKING:
    from pytest_flowmap.checks.jsonpath import Match, Query

OWN_FIELDS = {
    "locations": DOCUMENT_FIELDS,
    "changes": Change.__struct_fields__,
    "findings": FINDING_FIELDS,
}


Keys = tuple[str | None, ...] | None
"""The keys that lead to a value, with None for a step into a list. None as a whole if they can vary."""


class Document:
    """The result document. Paths are evaluated on real values, and matches are masked when shown."""

    def __init__(self, dry_run: DryRun) -> None:
        self.dry_run = dry_run
        self.prediction = dry_run.real.prediction
        self._keys = ["platform", *self.prediction.view_keys, *OWN_FIELDS, "package"]
        self._parts: dict[str, Any] = {"platform": dry_run.platform}

    @property
    def view(self) -> dict[str, Any]:
        return self.prediction.view

    def data(self, query: "Query | None" = None) -> dict[str, Any]:
        """The document with all its keys. Parts that the query cannot read are None, since some are large."""
        for key in self._keys:
            if key not in self._parts and (query is None or query.top_keys is None or key in query.top_keys):
                self._parts[key] = self._built(key)
        return {key: self._parts.get(key) for key in self._keys}

    def masked(self, match: "Match") -> Any:
        """Returns a masked copy of the match's value, which is safe to show."""
        # Imported here, so that a golden of the whole state does not have to load jsonpath-ng.
        from pytest_flowmap.checks.jsonpath import location

        steps = location(match)
        value: Any = self._parts
        for step in steps:
            value = value[step]
        if steps and value is not match.value:
            return match.value  # a computed length or key, not a value of the document
        if not steps:
            return self.whole() if isinstance(match.value, dict) else match.value
        data = self._masked_findings if steps[0] == "findings" else self._parts
        return self.dry_run.masker.at(data, steps)

    def whole(self) -> dict[str, Any]:
        """A masked copy of the document."""
        return dict(self.masked_parts())

    def masked_parts(self) -> Iterator[tuple[str, Any]]:
        """Yields the masked parts one at a time, since each can be large."""
        for key in self._keys:
            part = self._masked_findings if key == "findings" else {key: self._part(key)}
            yield key, self.dry_run.masker.at(part, (key,))

    def _part(self, key: str) -> Any:
        return self._parts[key] if key in self._parts else self._built(key)

    def _built(self, key: str) -> Any:
        return self.dry_run.real.part(key)

    @cached_property
    def _masked_findings(self) -> dict[str, Any]:
        return {"findings": [finding.as_json() for finding in self._shown_findings()]}

    def _shown_findings(self) -> list[Finding]:
        return self.dry_run.findings

    def find(self, query: "Query") -> list[Any]:
        """The masked values that the path selects."""
        return [self.masked(match) for match in query.trail(self.data(query))[-1]]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self._keys).union(*OWN_FIELDS.values(), self.prediction.vocabulary())

    def fields_under(self, keys: Keys) -> list[str]:
        """The fields that objects under these keys can have. Empty if they are not known."""
        match keys:
            case (str(top), None) if top in OWN_FIELDS:
                return list(OWN_FIELDS[top])
            case (*_, str(key)) if key in self.prediction.data_keys:
                return []
            case (*_, str(key), None) | (*_, str(key)) if keys and keys[0] in self.prediction.view_keys:
                return list(self.prediction.uniform_keys.get(key, ()))
        return []


class DocumentPath(NamedTuple):
    """Where a value is. `field` starts at the subject's object, or at the top if there is no subject."""

    subject: Subject | None
    item: dict[str, Any]
    field: Steps

    def __str__(self) -> str:
        if self.subject is None:
            return "$" + spelled(self.field)
        name = f"{self.subject.kind} `{self.subject.name}{self.subject.suffix}`"
        return f"{name}: {spelled(self.field).removeprefix('.')}" if self.field else name


def path_of(data: Any, steps: Steps, prediction: Prediction, key: str = "") -> DocumentPath:
    """Names the innermost subject on the way to a value. `key` is the nearest key above `data`."""
    place = DocumentPath(None, {}, steps)
    for depth in range(len(steps) + 1):
        if key and isinstance(data, dict) and (subject := prediction.subject_of(key, data)):
            place = DocumentPath(subject, data, steps[depth:])
        if depth < len(steps):
            step = steps[depth]
            data, key = data[step], step if isinstance(step, str) else key
    return place


def nearest_key(steps: Steps) -> str:
    return next((step for step in reversed(steps) if isinstance(step, str)), "")


@lru_cache(maxsize=1024)
def spelled(steps: Steps) -> str:
    return "".join(
        f".{step}"
        if isinstance(step, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in steps
    )
