"""A whole run, in an order that does not depend on which worker finished first."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.differences import Base
from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.records import Finding, RuleUse
from pytest_flowmap.model.text import counted
from pytest_flowmap.reports.record import Record, tally_of


class Coverage:
    """Each rule's hits over the whole run, added up as the tests end."""

    def __init__(self) -> None:
        self._hits: Counter[tuple[Position | None, str, str]] = Counter()

    def take(self, record: Record) -> None:
        """Adds the record's hits and then removes its rules, since a record can have thousands."""
        for rule in record.rules:
            # In a test with `fails_with`, a rule without hits may be the very mistake that it expects.
            if rule.hits or not record.fails_with:
                self._hits[rule.position or record.position, rule.name, rule.summary] += rule.hits
        record.rules = []

    def rules(self) -> list[RuleUse]:
        rules = (
            RuleUse(name, summary, hits, position) for (position, name, summary), hits in self._hits.items()
        )
        return sorted(rules, key=_written_order)


def _written_order(rule: RuleUse) -> tuple[str, int, int, str, str]:
    file, line = rule.position or ("", 0)
    return str(file), line or 0, len(rule.name), rule.name, rule.summary


class Session:
    def __init__(
        self,
        records: list[Record],
        coverage: Coverage,
        undeclared_goldens: list[Path],
        *,
        pytest_passed: bool,
        is_verbose: bool = False,
        wants_only_checks_across: bool = False,
    ) -> None:
        self.records = sorted(records, key=_file_order)
        self.coverage = coverage.rules()
        self.undeclared_goldens = undeclared_goldens
        self.is_verbose = is_verbose
        self.base: Base | None = None
        self.counts: Counter[str] = Counter(record.status for record in self.records)
        self.checks_left_out = _note_checks_left_out(self.records)
        self.checked_something = _checked_something(self.records, wants_only_checks_across)
        self.passed = pytest_passed and self.checked_something and not self.counts["failed"]

    @property
    def tally(self) -> str:
        tally = tally_of(self.records) or "no case ran"
        if not self.passed and self.counts["passed"] and not self.counts["failed"]:
            if not self.checked_something:
                return f"{tally}; no case passed"
            return f"{tally}; pytest failed elsewhere, or was stopped"
        return tally

    @property
    def failed_first(self) -> list[Record]:
        return sorted(self.records, key=lambda record: (record.status != "failed", bool(record.fails_with)))

    @property
    def coverage_line(self) -> str:
        used = sum(1 for rule in self.coverage if rule.hits)
        hits = counted(sum(rule.hits for rule in self.coverage), "hit")
        return f"{used:,} of {counted(len(self.coverage), 'rule')} matched, {hits}"

    @property
    def unused_first(self) -> list[RuleUse]:
        return sorted(self.coverage, key=lambda rule: rule.hits > 0)

    @property
    def change_count(self) -> int:
        return sum(record.plan.count for record in self.records if record.plan and not record.fails_with)

    @cached_property
    def notes(self) -> dict[str, list[str]]:
        """Each note with the ids of its tests. The most common note is first."""
        ids: dict[str, list[str]] = {}
        for record in self.records:
            for note in record.notes:
                ids.setdefault(note, []).append(record.id)
        return {note: sorted(ids[note]) for note in sorted(ids, key=lambda note: (-len(ids[note]), note))}

    @property
    def allowed_count(self) -> int:
        kept = sum(allowed.finding.count for record in self.records for allowed in record.allowed)
        return kept + sum(record.counts_left_out.get("allowed", 0) for record in self.records)

    @property
    def known_count(self) -> int:
        return sum(record.known_count for record in self.records)

    @cached_property
    def unchecked(self) -> dict[str, int]:
        """What was not checked, and in how many tests."""
        counts = Counter(
            part for record in self.records if not record.fails_with for part in record.unchecked
        )
        commonest = sorted(counts, key=lambda part: (-counts[part], part))
        # These come first, so that a list that is cut short still has them.
        return {part: counts[part] for part in (*self.checks_left_out, *commonest) if counts[part]}

    @cached_property
    def warnings(self) -> list[Finding]:
        """Lists a warning once, even if several tests have it."""
        first: dict[Finding, Finding] = {}
        for record in self.records:
            for finding in record.warnings:
                first.setdefault(replace(finding, position=None), finding)
        return list(first.values())


def _note_checks_left_out(records: list[Record]) -> list[str]:
    """Lists each check across tests that did not run under "Not checked" in the tests that it covers."""
    ran = {check for record in records if record.is_across for check in record.checks_across}
    left_out: dict[str, str] = {}
    for record in records:
        for check in record.checks_across:
            if check not in ran:
                left_out[check] = f"the checks across tests, since `{check}` did not run"
                record.unchecked = [left_out[check], *record.unchecked]
    return list(left_out.values())


def _checked_something(records: list[Record], wants_only_checks_across: bool) -> bool:
    """A check across tests does not make up for cases that were skipped or deselected."""
    passed = [record for record in records if record.status == "passed"]
    if any(record.platform for record in passed):
        return True
    return wants_only_checks_across and 0 < len(passed) == len(records)


def _file_order(record: Record) -> tuple[str, int, str]:
    return record.id.partition("::")[0], (record.position and record.position.line) or 0, record.id
