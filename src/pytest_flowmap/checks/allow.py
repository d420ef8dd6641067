"""Applies `allow`, which takes accepted findings out of the result."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pytest_flowmap.cases.schema import Allowance
from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.allowindex import FindingIndex, matches_glob
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.dryrun import Allowed
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding, finding_on
from pytest_flowmap.model.secrets import masked_text
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import did_you_mean, listed

_SUGGESTIONS = 10


class Entry(NamedTuple):
    allowance: Allowance
    node: Node
    accepted: list[Finding]
    unused: Finding | None


class Acceptance(NamedTuple):
    remaining: list[Finding]
    """The findings that were not accepted, and a warning for each entry that accepts nothing."""
    allowed: list[Allowed]
    entries: list[Entry]
    """The entries that apply in the test's environment."""


def apply_allowances(
    findings: list[Finding], test: Test, locations: Callable[[], list[Location]], only_code: str | None = None
) -> Acceptance:
    index = FindingIndex(findings, locations)
    allowed: dict[int, Allowed] = {}
    entries: list[Entry] = []
    unused: list[Finding] = []
    for allowance, node in test.allow:
        if not _applies_in(test, allowance) or only_code not in (None, allowance.code):
            continue
        named = index.named_by(allowance) if _is_for(test.package, allowance, node) else []
        accepted = [finding for finding in named if allowance.accepts_errors or finding.severity != "error"]
        _refuse_too_wide(allowance, node, accepted)
        if not accepted:
            nearby = index.subjects_near(allowance) if len(unused) < _SUGGESTIONS else []
            unused.append(_unused_allowance(allowance, node, nearby, names_an_error=bool(named)))
        entries.append(Entry(allowance, node, accepted, None if accepted else unused[-1]))
        for finding in accepted:
            allowed.setdefault(id(finding), Allowed(finding, allowance.reason))
    remaining = [finding for finding in findings if id(finding) not in allowed]
    return Acceptance(remaining + unused, list(allowed.values()), entries)


def _applies_in(test: Test, allowance: Allowance) -> bool:
    """An exception to a policy applies only in the environments where the policy does."""
    limits = [allowance.environments]
    if allowance.code == "policy":
        limits += (policy.environments for policy, _ in test.policies if policy.name == allowance.rule)
    return all(not names or test.environment in names for names in limits)


def _unused_allowance(
    allowance: Allowance, node: Node, subjects: list[str], *, names_an_error: bool
) -> Finding:
    glob = allowance.subject or "*"
    narrowed = f" at `{allowance.location}`" if allowance.location else ""
    narrowed += f" for the rule `{allowance.rule}`" if allowance.rule else ""
    narrowed += f" in `{allowance.package}`" if allowance.package else ""
    advice = did_you_mean(glob, [subject for subject in subjects if subject != glob]) or " Remove the entry."
    if names_an_error:
        advice = " There is an error, which `severity: warning` does not accept."
    what = "finding" if allowance.accepts_errors else "warning"
    message = f"No `{allowance.code}` {what} has a subject like `{glob}`{narrowed}.{advice}"
    subject = Subject("allow", f"{allowance.code} {allowance.subject or allowance.rule or glob}")
    return finding_on("warning", "unused-allow", subject, message, position=node.position)


def _is_for(package: Path, allowance: Allowance, node: Node) -> bool:
    if allowance.package is None:
        return True
    glob = allowance.package.replace("\\", "/")
    whole = Path(os.path.abspath(node.origin.folder / glob)).as_posix()
    return matches_glob(glob, package.name) or matches_glob(whole, Path(os.path.abspath(package)).as_posix())


def names_one_thing(allowance: Allowance) -> bool:
    return (
        bool(allowance.subject) and not allowance.location and not re.search(r"[*?]", allowance.subject or "")
    )


def exported_at(finding: Finding) -> str | None:
    """Returns the exported location of the finding's subject, if it is known."""
    if finding.location:
        return finding.location.before
    match = re.fullmatch(r" \((.*)\)(?: #\d+)?", finding.suffix)
    return match[1] if match else None


def too_many_things(subject: str | None, befores: set[str], node: Node) -> FlowmapError:
    places = sorted(map(masked_text, befores))
    return node.error(
        f"`{subject}` names more than one thing: {listed(places)}. "
        f"Say which is accepted, as in `location: {places[0]}`."
    )


def _refuse_too_wide(allowance: Allowance, node: Node, accepted: list[Finding]) -> None:
    error = next((finding for finding in accepted if finding.severity == "error"), None)
    names_a_policy = allowance.code == "policy" and allowance.rule
    if error and not (allowance.subject or allowance.location or names_a_policy):
        raise node.error(
            f"`{error.code}` is an error here, so its `allow` needs a `subject`, such as `{error.subject}`."
            + (" To accept all that is at one place, give a `location` instead." if error.location else "")
        )
    befores = {before for finding in accepted if (before := exported_at(finding))}
    if names_one_thing(allowance) and len(befores) > 1:
        raise too_many_things(allowance.subject, befores, node)
