"""What judging one test gives."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.outcome import Outcome
from pytest_flowmap.model.records import Finding


class Problem(Struct, frozen=True):
    """A reason to fail that is not a finding."""

    kind: Literal["input", "assertion", "golden", "fails_with", "live", "other"]
    title: str
    position: Position | None = None
    details: tuple[str, ...] = ()

    @classmethod
    def from_error(cls, error: FlowmapError, fallback: Position | None) -> "Problem":
        return cls("input", error.message, error.position or fallback)


class Allowed(Struct, frozen=True):
    finding: Finding
    reason: str


class DryRun(NamedTuple):
    """An outcome after `forbid`, `allow` and folding."""

    platform: str
    outcome: Outcome
    findings: list[Finding]
    allowed: list[Allowed]
    unfolded: list[Finding]

    def keys(self) -> list[str]:
        return ["platform", *self.outcome.view, "changes", "findings", "package"]

    def part(self, key: str) -> Any:
        """One key of the result document. It shares structure with the cached package."""
        match key:
            case "platform":
                return self.platform
            case "changes":
                return [
                    {
                        "rule": c.rule,
                        "subject": c.subject,
                        "field": c.field,
                        "before": c.before,
                        "after": c.after,
                    }
                    for c in self.outcome.changes
                ]
            case "findings":
                return [finding.as_json() for finding in self.findings]
            case "package":
                return self.outcome.package()
        return self.outcome.view[key]


class Verdict(Struct):
    problems: list[Problem] = []
    failing: list[Finding] = []
    """The findings that fail the test."""
    tolerated: list[Finding] = []
    """Warnings, and the errors that `fails_with` expects."""
    dry_run: DryRun | None = None
    golden_written: Path | None = None
    notes: list[str] = []
    """Sentences for the summary."""

    @property
    def is_unreadable(self) -> bool:
        return any(problem.kind == "input" for problem in self.problems)

    @property
    def passed(self) -> bool:
        return not self.problems and not self.failing
