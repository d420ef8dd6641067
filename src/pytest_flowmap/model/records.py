"""What a dry run reports: changes, findings and the use of each rule."""

from functools import partial
from typing import Any, Literal

from msgspec import Struct

from pytest_flowmap.model.errors import Position

Severity = Literal["error", "warning"]

MASK = "********"
"""Stands in for every secret."""


class Change(Struct, frozen=True, gc=False):
    """One value that one rule rewrote. `field` is the dotted path from the subject's object in the view."""

    rule: str
    subject: str
    field: str
    before: Any
    after: Any


class Finding(Struct, frozen=True, gc=False):
    """One thing that is wrong with one subject. The message says what happens, and how to mend it."""

    code: str
    severity: Severity
    message: str
    subject: str
    rule: str | None = None
    position: Position | None = None
    # Findings with one code, rule and cause are folded when they are many. The message is the default.
    cause: str | None = None
    count: int = 1
    examples: tuple[str, ...] = ()

    @property
    def fold_key(self) -> tuple[str, str, str | None, str]:
        return self.code, self.severity, self.rule, self.cause or self.message

    def as_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "subject": self.subject,
            "rule": self.rule,
            "count": self.count,
            "examples": list(self.examples),
        }


class RuleUse(Struct, frozen=True, gc=False):
    """One rule and the number of things that it matched, for coverage."""

    name: str
    summary: str
    hits: int
    position: Position | None = None


def _finding(
    severity: Severity,
    code: str,
    subject: str,
    message: str,
    *,
    rule: str | None = None,
    position: Position | None = None,
    cause: str | None = None,
) -> Finding:
    return Finding(code, severity, message, subject, rule, position, cause)


error = partial(_finding, "error")
warning = partial(_finding, "warning")
