"""The result of a dry run. Everything that leaves the engine is masked here."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace
from propcache import cached_property

from pytest_flowmap.model.comparisons import Comparison
from pytest_flowmap.model.diagrams import Diagram, with_faults
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Change, Finding, LikeChanges, RuleUse, grouped
from pytest_flowmap.model.subjects import kind_of_subject

_WHOLE_UP_TO = 12
_EXAMPLES = 3


class Allowed(Struct, frozen=True):
    finding: Finding
    reason: str


class Real(Struct, frozen=True):
    """The result with real, unmasked values. Checks read this, and reports never do."""

    prediction: Prediction
    findings: list[Finding]
    """The findings after `allow`, with errors first, and not grouped."""
    allowed: list[Allowed]
    placements: Placements | None = None
    """None without a table of places."""
    known: Sequence[Finding] = ()
    """The errors that the baseline accepts."""
    before_baseline: Sequence[Finding] = ()
    """The findings that remain after `allow`, including those that precedence would hide."""
    before_precedence: Sequence[Finding] = ()
    """The findings of `before_baseline` that the baseline does not accept."""

    def part(self, key: str) -> Any:
        """The value of any key of the result document except `platform`.

        It is shared, so do not change it.
        """
        match key:
            case "locations":
                return [location.as_json() for location in self.prediction.locations]
            case "changes":
                return [asdict(change) for change in self.prediction.changes]
            case "findings":
                return [finding.as_json() for finding in self.findings]
            case "package":
                return self.prediction.package()
        return self.prediction.view_part(key)


def _secret_holders(prediction: Prediction, placements: Placements | None) -> Iterator[Any]:
    yield from prediction.secret_holders()
    # Search whole texts, since a message may quote a secret's line without the line that names it.
    yield from {each.text for each in prediction.deciding_texts()}
    yield [rule.body for rule in prediction.log.rules.values()]
    if placements:
        yield placements.places.table.values_with_secrets
    # Search the changes too, since a secret that a rule replaced is not in the predicted state.
    yield [asdict(change) for change in prediction.log.changes]


class DryRun:
    """The result of a dry run. Every member except `real` is masked."""

    def __init__(self, platform: str, real: Real, masker: Masker | None = None) -> None:
        self.platform = platform
        self.real = real
        self._log = real.prediction.log
        self.unchecked = self._log.unchecked
        holders = partial(_secret_holders, real.prediction, real.placements)
        self.masker = masker or real.prediction.masker(holders)

    def with_findings(self, findings: list[Finding], allowed: list[Allowed]) -> "DryRun":
        """The same run with other findings. It keeps the masker, so secrets are searched for only once."""
        return DryRun(self.platform, replace(self.real, findings=findings, allowed=allowed), self.masker)

    @cached_property
    def findings(self) -> list[Finding]:
        return [self.masker.finding(finding) for finding in self.real.findings]

    @cached_property
    def grouped_findings(self) -> list[Finding]:
        return [self.masker.finding(finding) for finding in grouped(self.real.findings)]

    @cached_property
    def allowed(self) -> list[Allowed]:
        """The accepted findings, grouped separately for each reason."""
        by_reason: dict[str, list[Finding]] = {}
        for allowed in self.real.allowed:
            by_reason.setdefault(allowed.reason, []).append(allowed.finding)
        return [
            Allowed(self.masker.finding(finding), reason)
            for reason, findings in by_reason.items()
            for finding in grouped(findings)
        ]

    @cached_property
    def known(self) -> list[Finding]:
        return [self.masker.finding(finding) for finding in grouped(self.real.known)]

    @cached_property
    def allowed_subjects(self) -> set[str]:
        return {self.masker.text(allowed.finding.subject) for allowed in self.real.allowed}

    def why_unchanged(self, rule: str) -> str:
        return self.masker.message(self.real.prediction.why_unchanged(rule))

    @cached_property
    def rules(self) -> list[RuleUse]:
        return [
            RuleUse(rule.name, self.masker.message(rule.summary), self._log.hits(rule), rule.position)
            for rule in self._log.rules.values()
        ]

    @cached_property
    def changes(self) -> list[Change]:
        return [self.masker.change(change) for change in self.real.prediction.changes]

    def like_changes(self, *, whole: bool) -> list[LikeChanges]:
        """The changes, grouped by rule, kind and field. Only the examples are masked, to save time."""
        like: dict[tuple[str, str, str], list[Change]] = {}
        for change in self.real.prediction.changes:
            like.setdefault((change.rule, kind_of_subject(change.subject), change.field), []).append(change)
        groups = []
        for key, changes in like.items():
            examples = changes if whole or len(changes) <= _WHOLE_UP_TO else changes[:_EXAMPLES]
            groups.append(LikeChanges(*key, len(changes), list(map(self.masker.change, examples))))
        return groups

    @cached_property
    def locations(self) -> list[Location]:
        return [self.masker.location(location) for location in self.real.prediction.locations]

    def diagrams(self) -> list[Diagram]:
        faulty = {finding.subject for finding in self.real.findings if finding.severity == "error"}
        return [self.masker.diagram(with_faults(each, faulty)) for each in self.real.prediction.diagrams()]

    def comparisons(self) -> Iterator[Comparison]:
        mask = self.masker.text
        for old, new, rows in self.real.prediction.comparisons():
            masked_rows = [(aspect, mask(before), mask(after)) for aspect, before, after in rows]
            yield Comparison(mask(old), mask(new), masked_rows)

    def unmoved(self) -> list[tuple[str, str]]:
        """The subjects with no moved location, each with its first location."""
        locations = self.real.prediction.locations
        moved = {location.subject for location in locations if location.has_moved}
        first: dict[str, str] = {}
        for location in locations:
            if location.subject not in moved and location.after:
                first.setdefault(self.masker.text(str(location.subject)), self.masker.text(location.after))
        return list(first.items())
