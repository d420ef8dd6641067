"""Separates the errors that are in the baseline from new ones."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pytest_flowmap.cases.baseline import Baseline, KnownError
from pytest_flowmap.files.jsontext import canonical
from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.prefixes import form_of
from pytest_flowmap.model.records import Finding
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.rules import Rule

_VALUE = lazy_regex(
    r"""
      `\w+:[^`/]+`                             # another subject, of which a message names only a few
    | \[\d+\] | (?:\b(?:lines?|id)\ |\S:)\d+   # a rule's number, a line or an id
    | and\ [\d,]+\ more
    | `([^`]+)` | "((?:[^"\\]|\\.)*)" | \b(\d[\d.,:T-]*)\b
    | (\.(?:\ |$))                             # the end of the sentence
    """,
    re.VERBOSE,
)
# Matches a path inside a package. Whether such a file is found on disk depends on the working folder.
_FILE_OF_A_PACKAGE = lazy_regex(r"[^/:][^:]*\.(?:json5?|ya?ml|properties|gradle|xml|xq[my]?|[ms]?js|zip|dat)")
_NAMESAKE_NUMBER = lazy_regex(r" #\d+$")

Entries = list[tuple[Finding, KnownError | None]]
"""Findings, each with its baseline entry, or None if a baseline cannot accept it."""


class Sorted(NamedTuple):
    new: list[Finding]
    """The findings that are not in the baseline, and a warning for each entry that no longer occurs."""
    known: list[Finding]


def entry_for(
    finding: Finding, test: str, masker: Masker, rules: Mapping[str, Rule], member: str = ""
) -> KnownError | None:
    """The finding's baseline entry. None for warnings and `would-abort`, which a baseline never accepts.

    The entry includes the values, so a fault that gets worse no longer matches it.
    """
    if finding.severity != "error" or finding.code == "would-abort":
        return None
    masked, location = masker.finding(finding), finding.location
    subject = _NAMESAKE_NUMBER.sub("", masked.subject)
    policy = finding.rule if finding.code == "policy" else None
    before = after = ""
    if location:
        # Leave out a connection's id from the export, which may differ next time. An id from a rule is
        # stable.
        is_numbered = location.kind == "connection" and form_of(location.before or "") == "id"
        before = "" if is_numbered else masker.json(location.before or "")
        after = "" if is_numbered and not location.has_moved else masker.json(location.after or "")
    if finding.subject == f"rule:{finding.rule}" and (rule := rules.get(finding.rule or "")):
        # Identify the rule by its content, since its number changes when another is added before it.
        subject, found = f"rule:{rule.kind}", canonical(masker.json(rule.body)).decode()
    else:
        found = found_in(finding, masker, rules)
    mode = (location.mode if location else None) or ""
    return KnownError(
        test, finding.code, subject, policy or "", before, after, mode, found, member, finding.environments
    )


def found_in(finding: Finding, masker: Masker, rules: Mapping[str, Rule]) -> str:
    """The text that tells this finding apart from others with the same code, subject and location."""
    if finding.found is not None:
        found = masker.json(finding.found)
        return found if isinstance(found, str) else canonical(found).decode()
    values = () if finding.location else _values_in(masker.message(finding.message))
    return ", ".join(sorted(set(values).difference(rules)))


def _values_in(message: str) -> Iterable[str]:
    """The values in the message's first sentence, which says what was found. Later ones only give advice."""
    for match in _VALUE.finditer(message):
        *values, end = match.groups()
        if end:
            return
        value = next(filter(None, values), None)
        if value:
            yield value.rpartition("/")[2] if _names_a_file(value) else value


def _names_a_file(value: str) -> bool:
    """Whether the value is a file's path.

    Only its name is kept, since the path depends on the working folder.
    """
    return _FILE_OF_A_PACKAGE.fullmatch(value) is not None or ("." in value and os.path.isfile(value))


def sort_out(entries: Entries, test: str, baseline: Baseline, *, is_complete: bool) -> Sorted:
    """Splits the findings into new and known ones. One entry accepts one finding.

    Unused entries are reported only if the test ran to its end.
    """
    left = Counter(baseline.by_test.get(test, ()))
    outcome = Sorted([], [])
    for finding, entry in entries:
        kept = entry.as_kept_in(left) if entry else None
        if kept and left[kept]:
            left[kept] -= 1
            outcome.known.append(finding)
        else:
            outcome.new.append(finding)
    for entry in left.elements() if is_complete else ():
        message = (
            f"The baseline has the error `{entry.code}` here, but that error is gone or has changed. "
            "Run `flowmap baseline` to remove the entry."
        )
        position = Position(baseline.file)
        outcome.new.append(
            Finding("unused-baseline", "warning", message, entry.subject, position=position, cause="gone")
        )
    return outcome
