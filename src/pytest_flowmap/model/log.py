"""Records the changes and findings of a dry run."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, Unpack

from msgspec.structs import replace

from pytest_flowmap.model.places import Places
from pytest_flowmap.model.records import Change, Details, Finding, Severity, finding_on
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.servers import ONE_SERVER
from pytest_flowmap.model.subjects import Subject

_REFUSALS = ("invalid-rule", "ignored-rule", "incomplete-target", "would-abort")
AnyRule = TypeVar("AnyRule", bound=Rule)


class Trials(NamedTuple):
    """Lets a platform try rules before a message suggests them."""

    errors: list[Finding]
    """The errors of the test as it is written."""
    errors_under: Callable[[dict[str, Any]], list[Finding]]
    """Runs the test again with other `rules`, and returns the errors of that separate dry run."""


class Log:
    """A platform writes real values here, and never reads a finding back. The engine masks them later."""

    def __init__(
        self, environment: str | None = None, *, source: str | None = None, is_on_another_server: bool = False
    ) -> None:
        self.source = source
        """The environment that the package comes from, if the case names one."""
        self.environment = environment
        """The environment that the package is promoted to, if the case names one."""
        self.is_on_another_server = is_on_another_server
        """True if the case's `servers` puts this environment on another server than the source."""
        self.is_on_the_source_server = False
        """True if the case's `servers` names one server for this environment and the source."""
        self.servers = ONE_SERVER
        """The case's `servers`."""
        self.ships_transformed_package = False
        """True if the target gets the prediction's `transformed_package`, in place of package and rules."""
        self.deployed_keys: set[str] = set()
        """The keys of `rules` whose documents are deployed as written, even if they contain no rule."""
        self.places: Places | None = None
        """The table of places. A platform may use it to suggest rules, but only the core checks locations."""
        self.trials: Trials | None = None
        """None at first. If a finding on one of `wants_trials` remains, the test is run again with trials."""
        self.wants_trials: set[str] = set()
        """The subjects for which the platform could suggest rules, if it may try them."""
        self.rules: dict[str, Rule] = {}
        self.changes: list[Change] = []
        self.unchecked: list[str] = []
        self.notes: list[str] = []
        """Sentences for the summary."""
        self.secrets: set[str] = set()
        self.replacements: list[tuple[str, str]] = []
        """Old and new texts of rules that can reach a secret. If one is a secret, so is the other."""
        self.is_complete = True
        """False once a rule could not be read or applied. The locations are then not reliable."""
        self.aborts = False
        """True once the platform would refuse the package or crash."""
        self._hits: Counter[str] = Counter()
        self._excused: set[str] = set()
        self._refused: set[str] = set()
        self._unused: list[Finding] = []
        self._explained: dict[str, dict[str, None]] = {}
        self._findings: dict[tuple[str, str, str, str | None], Finding] = {}

    @property
    def ran_to_its_end(self) -> bool:
        return self.is_complete and not self.aborts

    def add_rule(self, rule: AnyRule) -> AnyRule:
        self.rules[rule.name] = rule
        return rule

    def hit(self, rule: Rule, count: int = 1) -> None:
        self._hits[rule.name] += count

    def hits(self, rule: Rule) -> int:
        return self._hits[rule.name]

    def excuse(self, rule: Rule) -> None:
        """Lets the rule match nothing without an `unused-rule` finding."""
        self._excused.add(rule.name)

    def unused(self, rule: Rule, message: str, severity: Severity = "error") -> None:
        """Says why a rule, or a part of it, matches nothing."""
        self._unused.append(finding_on(severity, "unused-rule", rule.subject, message, rule=rule))
        self.excuse(rule)

    def change(self, rule: Rule, subject: Subject, field: str, before: Any, after: Any) -> None:
        self.changes.append(Change(rule.name, str(subject), field, before, after))

    def error(self, code: str, subject: Subject, message: str, **details: Unpack[Details]) -> None:
        self.report("error", code, subject, message, **details)

    def warning(self, code: str, subject: Subject, message: str, **details: Unpack[Details]) -> None:
        self.report("warning", code, subject, message, **details)

    def report(
        self, severity: Severity, code: str, subject: Subject, message: str, **details: Unpack[Details]
    ) -> None:
        """Records a finding, unless it is a repeat."""
        finding = finding_on(severity, code, subject, message, **details)
        self._findings.setdefault((code, finding.subject, message, finding.rule), finding)
        self.aborts |= code == "would-abort"
        if severity == "error" and finding.rule:
            self._refused.add(finding.rule)

    def explains(self, cause: Subject, effect: Subject) -> None:
        """Records that an error on `cause` explains why locations that depend on `effect` have not moved."""
        self._explained.setdefault(str(cause), {})[str(effect)] = None

    def not_checked(self, what: str) -> None:
        """Records that something was not checked. `what` is a short name, such as `target.storage`."""
        if what not in self.unchecked:
            self.unchecked.append(what)

    def secret(self, value: str) -> None:
        """Marks a value as secret, for when a rule or parameter copies it to a field with an
        ordinary name.
        """
        self.secrets.add(value)

    def reported(self) -> Iterator[Finding]:
        """For the engine: all that the platform has reported, and then the rules that matched nothing."""
        for finding in self._findings.values():
            effects = self._explained.get(finding.subject)
            yield replace(finding, explains=tuple(effects)) if effects else finding
        # A rule that the platform refuses was never tried. It is not also unused, even if its error is
        # allowed.
        never_tried = {
            rule for code, _, _, rule in self._findings if code in _REFUSALS and rule in self._refused
        }
        unused = [finding for finding in self._unused if finding.rule not in never_tried]
        yield from dict.fromkeys(unused)
        for name, rule in self.rules.items() if self.ran_to_its_end else ():
            if not self._hits[name] and name not in self._excused and name not in self._refused:
                message = "The rule matches nothing. Correct it or remove it."
                yield finding_on("error", "unused-rule", rule.subject, message, rule=rule)
