"""One cause gives one finding. This runs after `allow`, so an allowed finding hides no other.

For example, a misspelt line of a parameter file is an `ignored-rule`, and leaves its database `untouched`.
Only the first is shown. Allow that one, and the second appears.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding

Keys = Callable[[Finding], Iterable[Hashable]]


class Relation(NamedTuple):
    """How to tell that two findings have the same cause: they share one of the keys that these give."""

    of_hidden: Keys
    of_shown: Keys


def _subject(finding: Finding) -> list[str]:
    return [finding.subject]


def _subject_and_old_name(finding: Finding) -> list[Hashable]:
    return [(finding.subject, finding.cause)]


def _subject_and_causes(finding: Finding) -> list[str]:
    return [finding.subject, *map(str, finding.location.depends_on if finding.location else ())]


def _subject_and_effects(finding: Finding) -> list[str]:
    return [finding.subject, *finding.explains]


def _connection_behind(finding: Finding) -> list[Hashable]:
    location = finding.location
    behind = location.behind if location and not location.is_global else None
    return [(behind.subject, behind.kind, behind.after)] if behind else []


def _location(finding: Finding) -> list[Hashable]:
    return [(each.subject, each.kind, each.after) for each in (finding.location,) if each]


def _unmoved_connection(finding: Finding) -> list[str]:
    is_one = finding.location and finding.location.kind == "connection" and not finding.rule
    return _subject_and_causes(finding) if is_one else []


def _line_that_sent_it(finding: Finding) -> list[Hashable]:
    is_from_a_line = finding.rule and finding.location and finding.location.parameters
    return [(finding.rule, finding.cause)] if is_from_a_line else []


ANYWHERE = Relation(lambda _: [True], lambda _: [True])
SAME_SUBJECT = Relation(_subject, _subject)
SAME_SUBJECT_AND_NAME = Relation(_subject_and_old_name, _subject_and_old_name)
SAME_ROW = Relation(lambda finding: [finding.cause], lambda finding: [finding.cause])
SAME_LOCATION = Relation(_location, _location)
WHAT_IT_DEPENDS_ON = Relation(_subject_and_causes, _subject_and_effects)
ITS_PARAMETER = Relation(lambda finding: _subject_and_causes(finding)[1:], lambda finding: finding.explains)
ITS_CONNECTION = Relation(_connection_behind, _location)
A_USE_OF_IT = Relation(_subject, _unmoved_connection)
ANY_USE_OF_IT = Relation(_subject, _subject_and_causes)
SAME_LINE = Relation(_line_that_sent_it, _line_that_sent_it)
ANY_OTHER = "*"
THE_FIRST = "first"
"""Of the findings that have the same cause, the first hides the others."""
A_FAULTY_LINE = "ignored-rule unused-rule invalid-value missing-connection missing-reference"


class Row(NamedTuple):
    hidden: str
    """The findings to hide: a code, or `code/tag`."""
    by: str
    """The findings that hide them: codes or `code/tag`, separated by spaces. Or `THE_FIRST` alone.

    A warning never hides an error.
    """
    relation: Relation


PRECEDENCE = (
    Row("empty-rules/nothing-read", "invalid-rule ignored-rule would-abort", ANYWHERE),
    Row("ignored-rule/attribute", "ignored-rule incomplete-target", SAME_SUBJECT),
    Row("dropped/attribute", "ignored-rule incomplete-target", SAME_SUBJECT),
    Row("uncertain/attribute", "ignored-rule incomplete-target", SAME_SUBJECT),
    Row("unmapped-connection", "misplaced", A_USE_OF_IT),
    Row("unmapped-connection", "missing-connection/namesake", A_USE_OF_IT),
    Row("manual-step/source-setting", "leftover/in-text leftover/unread", SAME_SUBJECT),
    Row("missing-connection/in-a-line", "invalid-value", SAME_SUBJECT),
    Row("invalid-value/handed-on", "invalid-value", WHAT_IT_DEPENDS_ON),
    Row("invalid-value/space-after-equals", "ignored-rule unused-rule", SAME_SUBJECT),
    Row("unmapped-connection/rule-is-ignored", "ignored-rule", ANYWHERE),
    Row("missing-input/in-target", "ignored-rule", WHAT_IT_DEPENDS_ON),
    Row("missing-reference/in-target", "ignored-rule", WHAT_IT_DEPENDS_ON),
    Row("permission-denied/in-target", "ignored-rule", WHAT_IT_DEPENDS_ON),
    Row("untouched", ANY_OTHER, WHAT_IT_DEPENDS_ON),
    Row("invalid-value/connection-form", "invalid-value/placeholder", ANY_USE_OF_IT),
    Row("invalid-value/name-form", "invalid-value/placeholder broken-path/in-name", SAME_LOCATION),
    Row("broken-path/missing-part", "broken-path/in-name", SAME_LOCATION),
    Row("broken-path/in-name", "invalid-value/placeholder", SAME_LOCATION),
    Row("invalid-value/placeholder", "invalid-value", SAME_SUBJECT),
    Row("invalid-value/placeholder", "invalid-value/property", WHAT_IT_DEPENDS_ON),
    Row("dropped/stale-database", "invalid-value", SAME_SUBJECT),
    Row("invalid-value/other-environment", "misplaced", SAME_LOCATION),
    Row("broken-path/result", "broken-path side-effect", SAME_SUBJECT),
    Row("side-effect/form", "broken-path side-effect", SAME_SUBJECT),
    Row("uncertain/first-match", "side-effect/part-of-name", SAME_SUBJECT),
    Row("side-effect/part-of-name", "broken-path", SAME_SUBJECT),
    Row("leftover/preview", "leftover/override", SAME_SUBJECT),
    Row("collision/shared-place", "misplaced", ITS_CONNECTION),
    Row("misplaced/shared-place", "misplaced", ITS_CONNECTION),
    Row("invalid-row/other-name", "invalid-row/equal-values invalid-row/crossed collision", SAME_ROW),
    Row("invalid-row/equal-values", "collision/shared-place", SAME_ROW),
    Row("missing-connection/namesake", "missing-connection unmapped-connection", WHAT_IT_DEPENDS_ON),
    Row("missing-reference/namesake", "missing-reference", WHAT_IT_DEPENDS_ON),
    Row("leftover/unread", "leftover", SAME_SUBJECT_AND_NAME),
    Row("leftover/unread", "leftover/disagreement", SAME_SUBJECT),
    Row("leftover/source-name", "misplaced unplaced", SAME_SUBJECT),
    Row("leftover/source-name", "leftover", SAME_SUBJECT),
    Row("leftover/old-name", "broken-path side-effect invalid-value leftover/disagreement", SAME_SUBJECT),
    Row("leftover/disagreement", "broken-path side-effect invalid-value", SAME_SUBJECT),
    Row("leftover/disagreement", "misplaced", SAME_LOCATION),
    Row("leftover/in-text", "leftover", SAME_SUBJECT_AND_NAME),
    Row("leftover/in-text", "misplaced/parameter", SAME_SUBJECT),
    Row("misplaced/parameter", "misplaced", ANY_USE_OF_IT),
    Row("invalid-value/placeholder", "invalid-value", ITS_PARAMETER),
    Row("incomplete-target", "missing-reference/unset", WHAT_IT_DEPENDS_ON),
    Row("misplaced", A_FAULTY_LINE, ITS_PARAMETER),
    Row("misplaced", THE_FIRST, SAME_LINE),
)


def without_inputs_written_elsewhere(
    findings: list[Finding], is_written_elsewhere: Callable[[Location], bool]
) -> list[Finding]:
    """Drops `missing-input` for inputs that another package of the project will write."""
    return [
        finding
        for finding in findings
        if not (
            finding.code == "missing-input" and finding.location and is_written_elsewhere(finding.location)
        )
    ]


def one_for_each_cause(findings: list[Finding]) -> list[Finding]:
    """Applies the rows in order. A hidden finding hides no other, so at least one error always remains."""
    present = {name for finding in findings for name in (finding.code, f"{finding.code}/{finding.tag}")}
    for row in PRECEDENCE:
        if len(findings) > 1 and row.hidden in present:
            findings = _without_hidden(findings, row)
    return findings


def _without_hidden(findings: list[Finding], row: Row) -> list[Finding]:
    candidates = {id(finding) for finding in findings if _is_named(finding, row.hidden)}
    if not candidates:
        return findings
    keys: dict[str, set[Hashable]] = {"error": set(), "warning": set()}
    for finding in findings:
        if id(finding) in candidates and row.by == THE_FIRST:
            own = set(row.relation.of_shown(finding))
            if own.isdisjoint(keys[finding.severity]):
                candidates.remove(id(finding))
                keys[finding.severity].update(own)
        elif id(finding) not in candidates and any(_is_named(finding, name) for name in row.by.split()):
            keys["warning"].update(row.relation.of_shown(finding))
            if finding.severity == "error":
                keys["error"].update(row.relation.of_shown(finding))
    return [
        finding
        for finding in findings
        if id(finding) not in candidates or keys[finding.severity].isdisjoint(row.relation.of_hidden(finding))
    ]


def _is_named(finding: Finding, name: str) -> bool:
    if name == ANY_OTHER:
        return finding.code != "policy"  # a policy's finding is never the cause of another
    return name in (finding.code, f"{finding.code}/{finding.tag}")
