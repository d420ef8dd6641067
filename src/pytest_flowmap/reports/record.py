"""What is kept of one test for the summary and the reports."""

from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_flowmap.cases.goldenfiles import golden_key
from pytest_flowmap.cases.test import Test
from pytest_flowmap.files.jsontext import gc_paused
from pytest_flowmap.model.diagrams import Diagram
from pytest_flowmap.model.differences import SinceBase
from pytest_flowmap.model.dryrun import Allowed, DryRun
from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.records import Finding, RuleUse
from pytest_flowmap.model.verdict import Problem, Verdict
from pytest_flowmap.reports.places import Place
from pytest_flowmap.reports.plan import Plan, plan_of

Status = Literal["passed", "failed", "skipped", "xfailed"]

_FINDINGS_KEPT = 200
_CHANGES_KEPT = 300
_LOCATIONS_KEPT = 300


class PolicyUse(Struct, frozen=True):
    name: str
    reason: str
    position: Position | None
    is_checked: bool
    """False if the policy is for another environment or platform, or matches nothing."""


class Record(Struct, omit_defaults=True):
    id: str
    status: Status = "passed"
    position: Position | None = None
    platform: str | None = None
    package: Path | None = None
    environment: str | None = None
    server: str | None = None
    """What `servers` calls the environment's server. It is empty for `servers: separate`."""
    is_across: bool = False
    checks_across: list[str] = []
    """The ids of the checks across tests that cover this test. Such a check has its own id here."""
    fails_with: list[str] = []
    problems: list[Problem] = []
    failing: list[Finding] = []
    tolerated: list[Finding] = []
    allowed: list[Allowed] = []
    known: list[Finding] = []
    """The errors that the baseline has."""
    known_count: int = 0
    findings_left_out: int = 0
    counts_left_out: dict[str, int] = {}
    """The number of findings that were not kept, by label, such as `warning`. A group counts in full."""
    rules: list[RuleUse] = []
    unchecked: list[str] = []
    notes: list[str] = []
    golden_key: str = ""
    golden_written: Path | None = None
    since_base: SinceBase | None = None
    # The rest is filled in only when a report is asked for.
    plan: Plan | None = None
    places: list[Place] = []
    policies: list[PolicyUse] = []
    diagrams: list[Diagram] = []
    diagrams_left_out: int = 0
    marks: dict[str, str] = {}
    """For each drawn subject with a finding: `error`, `warning` or `allowed`."""

    @property
    def is_mapped(self) -> bool:
        """Whether the test is on the map. It must have a dry run, and must not be expected to fail."""
        return self.platform is not None and self.status in ("passed", "failed") and not self.fails_with

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.tolerated if finding.severity == "warning"]

    @property
    def error_count(self) -> int:
        kept = sum(finding.count for finding in self.failing)
        return kept + self.counts_left_out.get("error", 0) + len(self.problems)

    @property
    def expected(self) -> list[Finding]:
        return [finding for finding in self.tolerated if finding.severity == "error"]


def tally_of(records: list[Record]) -> str:
    counts = Counter(record.status for record in records)
    statuses: tuple[Status, ...] = ("failed", "passed", "skipped", "xfailed")
    return ", ".join(f"{counts[status]:,} {status}" for status in statuses if counts[status])


def record_of(test_id: str, test: Test | None, verdict: Verdict, *, detailed: bool) -> Record:
    lists = (verdict.failing, verdict.tolerated)
    record = Record(
        test_id,
        position=test.position if test else None,
        problems=verdict.problems,
        failing=verdict.failing[:_FINDINGS_KEPT],
        tolerated=verdict.tolerated[:_FINDINGS_KEPT],
        findings_left_out=sum(max(0, len(findings) - _FINDINGS_KEPT) for findings in lists),
        counts_left_out=_counts_left_out(verdict),
        allowed=verdict.allowed[:_FINDINGS_KEPT],
        known=verdict.known[:_FINDINGS_KEPT],
        known_count=sum(finding.count for finding in verdict.known),
        notes=verdict.notes,
        golden_written=verdict.golden_written,
    )
    if test:
        record.golden_key = golden_key(test.golden.file) if test.golden else ""
        record.environment, record.is_across = test.environment, test.is_across
        record.checks_across = [check.id for check in ([test] if test.is_across else test.checks_across)]
    if test and (result := verdict.dry_run):
        record.platform, record.package = result.platform, test.package
        record.fails_with = sorted(test.fails_with)
        record.rules, record.unchecked = result.rules, result.unchecked
        if detailed:
            with gc_paused():
                _add_details(record, test, result)
    return record


def _add_details(record: Record, test: Test, result: DryRun) -> None:
    from pytest_flowmap.reports.diagrams import choose_diagrams
    from pytest_flowmap.reports.maplocations import places_of

    record.plan = plan_of(result).shortened(_CHANGES_KEPT)
    record.places = places_of(result, _LOCATIONS_KEPT)
    record.diagrams, record.diagrams_left_out, record.marks = choose_diagrams(result)
    record.server, record.policies = _server_of(test, result), _policies_of(test, result)


def _counts_left_out(verdict: Verdict) -> dict[str, int]:
    counts: dict[str, int] = defaultdict(int)
    for finding in verdict.failing[_FINDINGS_KEPT:]:
        counts["error"] += finding.count
    for finding in verdict.tolerated[_FINDINGS_KEPT:]:
        counts["expected" if finding.severity == "error" else "warning"] += finding.count
    for finding in verdict.known[_FINDINGS_KEPT:]:
        counts["baseline"] += finding.count
    for allowed in verdict.allowed[_FINDINGS_KEPT:]:
        counts["allowed"] += allowed.finding.count
    return dict(counts)


def _server_of(test: Test, result: DryRun) -> str | None:
    if test.servers.by_environment is None:
        return ""
    name = dict(test.servers.by_environment).get(test.environment or "")
    return name and result.masker.text(name)


def _policies_of(test: Test, result: DryRun) -> list[PolicyUse]:
    checked, mask = test.useful_policies or set(), result.masker.message
    return [
        PolicyUse(policy.name, mask(policy.reason), node.position, policy.name in checked)
        for policy, node in test.policies
    ]


def _encode_other(value: Any) -> Any:
    return float(value) if isinstance(value, float) else str(value)


_path = lru_cache(maxsize=1024)(Path)
_ENCODER = msgspec.json.Encoder(enc_hook=_encode_other)
_DECODER = msgspec.json.Decoder(list[Record], dec_hook=lambda kind, text: _path(text))


def encode_records(records: list[Record]) -> str:
    return _ENCODER.encode(records).decode()


def decode_records(text: str) -> list[Record]:
    return _DECODER.decode(text)
