"""Sets accepted findings aside, and folds floods of like ones."""

import re
from fnmatch import translate

from msgspec.structs import replace

from pytest_flowmap.cases.schema import Allowance
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.records import Finding, warning
from pytest_flowmap.model.text import did_you_mean, listed
from pytest_flowmap.model.verdict import Allowed

FOLD_ABOVE = 10
_EXAMPLES = 5


def apply_allowances(
    findings: list[Finding], allowances: list[tuple[Allowance, Node]]
) -> tuple[list[Finding], list[Allowed]]:
    """The findings that remain and those that are accepted. Only the accepted ones are folded yet."""
    remaining, allowed, unused = findings, [], []
    for allowance, node in allowances:
        glob = allowance.subject or "*"
        # Subjects hold brackets more often than globs do, so both readings count.
        fits = re.compile(f"{translate(glob)}|{translate(glob.replace('[', '[[]'))}").match
        of_code = [finding for finding in findings if finding.code == allowance.code]
        accepted = {id(finding): finding for finding in of_code if fits(finding.subject)}
        for finding in accepted.values():
            if finding.severity == "error" and not allowance.subject:
                raise node.error(
                    f"`{finding.code}` is an error here, so its `allow` needs a `subject`, "
                    f"such as `{finding.subject}`."
                )
        if not accepted:
            advice = (
                did_you_mean(glob, [finding.subject for finding in of_code[:1000]]) or " Remove the entry."
            )
            message = f"No `{allowance.code}` finding has a subject like `{glob}`.{advice}"
            unused.append(
                warning("unused-allow", f"allow:{allowance.code} {glob}", message, position=node.position)
            )
        newly = [finding for finding in remaining if id(finding) in accepted]
        allowed += [Allowed(finding, allowance.reason) for finding in fold(newly)]
        remaining = [finding for finding in remaining if id(finding) not in accepted]
    return remaining + unused, allowed


def without_needless_untouched(findings: list[Finding]) -> list[Finding]:
    """`forbidden` says more. Platforms themselves hold `untouched` back beside their other errors."""
    flagged = {finding.subject for finding in findings if finding.code == "forbidden"}
    return [finding for finding in findings if finding.code != "untouched" or finding.subject not in flagged]


def fold(findings: list[Finding]) -> list[Finding]:
    """Errors first. Many findings with one cause become one, with a count and examples."""
    groups: dict[tuple[str, str, str | None, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.fold_key, []).append(finding)
    folded: list[Finding] = []
    for group in groups.values():
        folded += [_folded(group)] if len(group) > FOLD_ABOVE else group
    return sorted(folded, key=lambda finding: finding.severity != "error")


def _folded(group: list[Finding]) -> Finding:
    first = group[0]
    kinds = {finding.subject.partition(":")[0] for finding in group}
    others = [finding.subject for finding in group[1:]]
    return replace(
        first,
        subject=f"{kinds.pop()}:*" if len(kinds) == 1 else "*",
        message=f"{len(group):,} alike. For `{first.subject}`: {first.message} Others: {listed(others, 2)}.",
        count=len(group),
        examples=(first.subject, *others[: _EXAMPLES - 1]),
    )
