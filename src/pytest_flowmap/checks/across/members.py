"""One of the tests that a check across tests compares."""

from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.cases.test import Test
from pytest_flowmap.model.errors import Position, display_path
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding, Severity, finding_on
from pytest_flowmap.model.rules import DERIVED, Rule
from pytest_flowmap.model.usage import LocationUse, Usage


class Member(NamedTuple):
    test: Test
    usage: Usage

    @property
    def package(self) -> str:
        return display_path(self.test.package)

    @property
    def in_environment(self) -> str:
        return f"In {self.test.environment}, " if self.test.environment else "After the promotion, "

    def masked(self, entity_name: str) -> str:
        return self.usage.masked_names.get(entity_name, entity_name)

    def names_the_same_server_as(self, other: "Member") -> bool:
        return self.usage.server is not None and self.usage.server == other.usage.server

    def shares_deployment_with(self, other: "Member") -> bool:
        """Whether both go to one deployment.

        It has one active release, so the two never run at the same time.
        """
        deployment = self.usage.deployment
        if deployment is None or deployment != other.usage.deployment:
            return False
        names = self.test.environment, other.test.environment
        if names[0] != names[1] and self.test.servers.are_apart(*names):
            return False
        # A deployment in the project file is only a default. It does not mean that one package replaces the
        # other.
        return self.test.package == other.test.package or (self._has_own_target and other._has_own_target)

    @property
    def _has_own_target(self) -> bool:
        return any(layer.origin.file != self.test.project_file for layer in self.test.target)

    def finding(
        self, severity: Severity, code: str, use: LocationUse, other: LocationUse, message: str
    ) -> tuple[Test, Finding]:
        """A finding about `use`, which disagrees with `other` in another test."""
        location = use.location
        position, other_rule = _line_to_edit(use, other)
        finding = finding_on(
            severity,
            code,
            location.subject,
            message,
            rule=location.rule,
            position=position or self.test.position,
            other_rule=other_rule,
            cause=f"{code} {self.test.environment}",
            location=location,
        )
        return self.test, replace(finding, lands_at=use.after)


def _line_to_edit(use: LocationUse, other: LocationUse) -> tuple[Position | None, Rule | None]:
    """The line that is likelier to be wrong, and the other side's rule if nothing says which is right."""
    if known := use.faulty_line or other.faulty_line:
        return known, None
    rule, its_rule = _rule_of(use.location), _rule_of(other.location)
    written = its_rule if its_rule and its_rule.kind != DERIVED else None
    if written and rule and rule.kind == DERIVED:
        return written.position, None  # a derived rule only follows the table
    position = rule.position if rule else None
    return position, written if written and written.position != position else None


def _rule_of(location: Location) -> Rule | None:
    return location.rule or (location.behind.rule if location.behind else None)
