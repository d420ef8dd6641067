"""The released formats of goldens. An older golden is compared with what its own release would have stored.

When results gain a field or a finding code, raise `FORMAT` and add a row to `ADDITIONS`.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from pytest_flowmap.checks.document import Document
from pytest_flowmap.model.dryrun import DryRun
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding, grouped

FORMAT = 5
SORTED_SINCE = 2
"""From this format on, the default golden is sorted and has no server ids, and findings are not grouped."""
MASKED_SINCE = 3
"""Earlier formats defined secrets differently, so they may mask other parts of a text."""
IN_TEXTS_SINCE = 4
"""From this format on, `locations` includes those in texts, such as the tables of Trifacta's scripts."""

TOP = ""


class Addition(NamedTuple):
    format: int
    platform: str | None
    """None stands for every platform."""
    under: str
    """The nearest key above the new fields in the result document."""
    fields: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()
    """The first words of generated texts whose wording this format changed."""
    files_in_texts: tuple[str, ...] = ()
    """The starts of the URIs in SQL that became locations. The empty text stands for all."""


ADDITIONS = (
    Addition(2, None, TOP, ("locations",)),
    Addition(2, None, "findings", codes=("empty-rules", "misplaced", "unplaced", "broken-link", "uncovered")),
    Addition(2, "trifacta", "outputs", ("externalLocation",)),
    Addition(2, "datahub", TOP, ("existing",)),
    Addition(2, "datahub", "package", rewritten=("// Runs a Data Hub 4 input flow as an ingestion step.",)),
    Addition(2, "informatica", "tasks", ("parameterFileDir", "runtime", "commands")),
    *(Addition(2, "informatica", key, ("properties",)) for key in ("sources", "targets", "lookups", "sql")),
    Addition(3, None, "findings", codes=("invalid-row", "policy", "unused-baseline")),
    Addition(3, "datahub", "findings", codes=("changed-behaviour",)),
    Addition(3, None, "locations", ("mode",)),
    Addition(3, "trifacta", "findings", codes=("manual-step",)),
    Addition(3, "informatica", "tasks", ("type",)),
    Addition(3, "informatica", "findings", codes=("carried-over",)),
    Addition(5, "informatica", "locations", files_in_texts=("",)),
    Addition(5, "trifacta", "locations", files_in_texts=("azure://",)),
)


def additions_after(format: int, platform: str) -> list[Addition]:
    return [each for each in ADDITIONS if each.format > format and each.platform in (None, platform)]


class OlderDocument(Document):
    """The result document as an older format had it, without later fields and codes."""

    def __init__(self, dry_run: DryRun, format: int) -> None:
        super().__init__(dry_run)
        self._format = format
        self._later_fields: dict[str, set[str]] = {}
        self._later_codes: set[str] = set()
        self._later_files: tuple[str, ...] = ()
        for addition in additions_after(format, dry_run.platform):
            for field in addition.fields:
                self._later_fields.setdefault(addition.under, set()).add(field)
            self._later_codes.update(addition.codes)
            self._later_files += addition.files_in_texts
        self._keys = [key for key in self._keys if key not in self._later_fields.get(TOP, ())]

    @property
    def view(self) -> dict[str, Any]:
        view: dict[str, Any] = _without_fields(self.prediction.view, TOP, self._later_fields)
        return view

    def _built(self, key: str) -> Any:
        if key == "findings":
            part = [finding.as_json() for finding in self._findings()]
        elif key == "locations":
            part = [each.as_json() for each in self.prediction.locations if self._has(each)]
        elif key == "changes" and self._format < SORTED_SINCE:
            part = self._with_plain_subjects(super()._built(key))
        else:
            part = super()._built(key)
        # The package is the vendor's own JSON, to which flowmap adds nothing.
        return part if key == "package" else _without_fields(part, key, self._later_fields)

    def _shown_findings(self) -> list[Finding]:
        return list(map(self.dry_run.masker.finding, self._findings()))

    def _has(self, location: Location) -> bool:
        if not self.prediction.is_in_a_text(location):
            return True
        is_later_file = location.kind == "storage" and (location.after or "").startswith(self._later_files)
        return self._format >= IN_TEXTS_SINCE and not is_later_file

    def _findings(self) -> list[Finding]:
        findings = [each for each in self.dry_run.real.findings if each.code not in self._later_codes]
        if self._format >= SORTED_SINCE:
            return findings
        return grouped(replace(each, subject=each.subject.removesuffix(each.suffix)) for each in findings)

    def _with_plain_subjects(self, changes: list[dict[str, Any]]) -> list[dict[str, Any]]:
        plain = {str(place.subject): place.subject.plain for place in self.prediction.locations}
        return [change | {"subject": plain.get(change["subject"], change["subject"])} for change in changes]


def _without_fields(value: Any, key: str, later: Mapping[str, Collection[str]]) -> Any:
    if not later:
        return value
    if isinstance(value, list):
        return [_without_fields(item, key, later) for item in value]
    if not isinstance(value, dict):
        return value
    left_out = later.get(key, ())
    return {name: _without_fields(item, name, later) for name, item in value.items() if name not in left_out}
