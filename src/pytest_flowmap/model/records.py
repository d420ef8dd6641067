"""What a dry run reports: changes, findings and the use of each rule."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict, Unpack

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject, kind_of_subject
from pytest_flowmap.model.text import listed

Severity = Literal["error", "warning"]
FINDING_FIELDS = ("code", "severity", "message", "subject", "rule", "count", "examples")
"""The fields of a finding in the result document."""


class Change(Struct, frozen=True, gc=False):
    """One value that one rule rewrote. `field` is the dotted path from the subject's object in `view`."""

    rule: str
    subject: str
    field: str
    before: Any
    after: Any


class LikeChanges(Struct):
    """The changes of one rule to one field of one kind of subject."""

    rule: str
    kind: str
    field: str
    count: int
    examples: list[Change]

    @property
    def left_out(self) -> int:
        return self.count - len(self.examples)


class OtherRule(Struct, frozen=True, gc=False):
    name: str
    position: Position | None


class Finding(Struct, frozen=True, gc=False):
    """One thing that is wrong with one subject. The message says what happens, and how to fix it."""

    code: str
    severity: Severity
    message: str
    subject: str
    rule: str | None = None
    position: Position | None = None
    cause: str | None = None
    count: int = 1
    examples: tuple[str, ...] = ()
    suffix: str = ""
    """The end of `subject`, which distinguishes it from others with the same name."""
    location: Location | None = None
    tag: str = ""
    """Names the check that reported the finding, for the table of precedence. Checks may share a code."""
    explains: tuple[str, ...] = ()
    """Other subjects that this finding explains, such as the parameter that a misspelt line was meant to
    set."""
    lands_at: str | None = None
    """For a finding across tests: the masked location after the rules, which places it on the map."""
    folded_landings: tuple[tuple[str, str], ...] = ()
    """The subject and `lands_at` of each finding that was grouped into this one."""
    found: Any = None
    """JSON data that a baseline stores to identify the finding, if the check gives any."""
    environments: tuple[str, ...] = ()
    """For a row of places: those whose values are faulty. A baseline stores them."""
    other_rule: OtherRule | None = None
    """A second rule that may have the mistake, where nothing says which of the two is right."""

    @property
    def full_message(self) -> str:
        """With the other rule's line, which a golden must not store."""
        if self.other_rule is None:
            return self.message
        where = f" ({self.other_rule.position})" if self.other_rule.position else ""
        return f"{self.message} The mistake may instead be in {self.other_rule.name}{where}."

    @property
    def group_key(self) -> tuple[str, str, str | None, str]:
        # Ignore the rule if it is the subject, so that the same mistake in many rules is one group.
        rule = None if self.subject == f"rule:{self.rule}" else self.rule
        return self.code, self.severity, rule, self.cause or self.message

    def as_json(self) -> dict[str, Any]:
        return {**{name: getattr(self, name) for name in FINDING_FIELDS}, "examples": list(self.examples)}


class Details(TypedDict, total=False):
    """The optional fields of a finding."""

    rule: Rule | None
    position: Position | None
    """The line to edit. The default is the rule's."""
    other_rule: Rule | None
    """A rule that disagrees with `rule`, and may be the wrong one of the two."""
    cause: str | None
    """Many findings with one code, rule and cause are printed as one. The default is the message."""
    location: Location | None
    """The location that the finding is about. `allow` can select the finding by it."""
    tag: str
    """Lets a row of precedence select only some of the findings with this code."""
    found: Any
    """What identifies the finding in a baseline. The default is the values in its first sentence."""


def finding_on(
    severity: Severity, code: str, subject: Subject, message: str, **details: Unpack[Details]
) -> Finding:
    rule, other = details.get("rule"), details.get("other_rule")
    position = details.get("position") or (rule.position if rule else None)
    if other and rule and (other.name, other.position) == (rule.name, position):
        other = None
    return Finding(
        code,
        severity,
        message,
        str(subject),
        rule=rule.name if rule else None,
        position=position,
        cause=details.get("cause"),
        suffix=subject.suffix,
        location=details.get("location"),
        tag=details.get("tag", ""),
        found=details.get("found"),
        other_rule=OtherRule(other.name, other.position) if other else None,
    )


def finding_at(
    location: Location, /, severity: Severity, code: str, message: str, **details: Unpack[Details]
) -> Finding:
    details["location"] = location
    return finding_on(severity, code, location.subject, message, **details)


class RuleUse(Struct, frozen=True, gc=False):
    """One rule and the number of things that it matched, for coverage."""

    name: str
    summary: str
    hits: int
    position: Position | None = None


GROUP_ABOVE = 10
_EXAMPLES = 5


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """The findings with errors first. Many with one cause become one finding, with a count and examples."""
    groups: dict[tuple[str, str, str | None, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.group_key, []).append(finding)
    result: list[Finding] = []
    for group in groups.values():
        result += [_as_one_finding(group)] if len(group) > GROUP_ABOVE else group
    return errors_first(result)


def errors_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")


def _as_one_finding(group: list[Finding]) -> Finding:
    first = group[0]
    kinds = {kind_of_subject(finding.subject) for finding in group}
    others = [finding.subject for finding in group[1:]]
    return replace(
        first,
        subject=f"{kinds.pop()}:*" if len(kinds) == 1 else "*",
        message=(
            f"{len(group):,} similar findings. For `{first.subject}`: {first.message} "
            f"Others: {listed(others, 2)}."
        ),
        count=len(group),
        examples=(first.subject, *others[: _EXAMPLES - 1]),
        folded_landings=tuple((each.subject, each.lands_at) for each in group if each.lands_at),
    )
