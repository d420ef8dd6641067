"""Gathers what a dry run finds."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.records import Change, Finding, Severity
from pytest_flowmap.model.text import Suggester

_WHOLE_FILE = "parameterFile"
_FLOOD = 10


class Source(Protocol):
    """Where a finding is mended."""

    @property
    def rule(self) -> str | None: ...
    @property
    def position(self) -> Position | None: ...


class At(NamedTuple):
    rule: str | None
    position: Position | None


class Report:
    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.hits: Counter[str] = Counter()
        self.unchecked: dict[str, None] = {}
        self._findings: dict[tuple[str, str, str], Finding] = {}
        self.suggest = Suggester()

    def error(self, code: str, at: Source, message: str, subject: str = "", *, cause: str = "") -> None:
        self.add("error", code, at, message, subject, cause=cause)

    def warn(self, code: str, at: Source, message: str, subject: str = "", *, cause: str = "") -> None:
        self.add("warning", code, at, message, subject, cause=cause)

    def add(
        self, severity: Severity, code: str, at: Source, message: str, subject: str = "", *, cause: str = ""
    ) -> None:
        """Without a subject, the finding is about the rule itself."""
        subject = subject or f"rule:{at.rule}"
        self.extend([Finding(code, severity, message, subject, at.rule, at.position, cause or None)])

    def extend(self, findings: Iterable[Finding]) -> None:
        """Many tasks meet the same line or the same damaged asset. It is reported once."""
        for finding in findings:
            self._findings.setdefault((finding.code, finding.subject, finding.message), finding)

    def skip(self, what: str) -> None:
        self.unchecked[what] = None

    @property
    def found(self) -> list[Finding]:
        return list(self._findings.values())

    def findings(self) -> list[Finding]:
        """A warning gives way to an error with its code, subject and line.

        Only findings of one rule are folded, so one mistake made on many lines is put down to the file.
        `unused-rule` always is, since it must look the same in each package under a glob.
        """
        causes = Counter((f.code, f.cause or f.message) for f in self._findings.values())
        errors = {(f.code, f.subject, f.position) for f in self._findings.values() if f.severity == "error"}
        return [
            replace(f, rule=_WHOLE_FILE)
            if f.rule and f.cause and (f.code == "unused-rule" or causes[f.code, f.cause] > _FLOOD)
            else f
            for f in self._findings.values()
            if f.severity == "error" or (f.code, f.subject, f.position) not in errors
        ]
