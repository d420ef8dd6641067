"""The state of one import, as the rules change it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.escapes import unescaped
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.places import SHARED
from pytest_flowmap.model.records import Change, Severity
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import whole_word
from pytest_flowmap.platforms.trifacta.package.locations import apart_from_databases, locations_of
from pytest_flowmap.platforms.trifacta.package.model import (
    TABLE_FIELDS,
    URI_FIELDS,
    Connection,
    Endpoint,
    Package,
    Recipe,
    Setting,
)
from pytest_flowmap.platforms.trifacta.package.settings import source_values
from pytest_flowmap.platforms.trifacta.rules.javascript import Hit, Pattern
from pytest_flowmap.platforms.trifacta.rules.reader import ParsedRule, Rules, given_fields
from pytest_flowmap.platforms.trifacta.schema import ManualChange, Swap, ValueRule
from pytest_flowmap.platforms.trifacta.target import Target


class Rewrite(NamedTuple):
    """One value that a value rule matched."""

    endpoint: Endpoint
    hit: Hit
    earlier: str | None
    """The name of the rule that last wrote this field, before this one."""


class OtherReading(NamedTuple):
    """Where an output ends up if `fileLocation` rules apply to its whole URI, and not only to its path."""

    uri: str
    since: "AppliedRule"
    """The first rule after which this URI differs from the predicted one."""


class AppliedRule(NamedTuple):
    """A value rule, and what it did."""

    rule: ParsedRule[ValueRule]
    pattern: Pattern
    field: str
    hits: dict[str, Hit]
    rewrites: list[Rewrite]


class AppliedSwap(NamedTuple):
    """A swap, with the recipe and endpoints that it names. A swap of an output may move several."""

    rule: ParsedRule[Swap]
    recipe: Recipe | None
    endpoints: list[Endpoint]
    results: tuple[Endpoint, ...] = ()
    """Copies of the endpoints as this swap left them. A later swap may move them again."""


class State:
    def __init__(self, package: Package, rules: Rules, target: Target, log: Log) -> None:
        self.package, self.rules, self.target, self.log = package, rules, target, log
        self.endpoints = [replace(endpoint, origin=endpoint) for endpoint in package.endpoints]
        self.dropped: list[Endpoint] = []
        """The datasets that swaps have taken out of their flows."""
        self.connections = {connection: connection for connection in package.connections}
        """Maps each of the package's connections to the one that it has become."""
        self.connection_rules: dict[Subject, Rule] = {}
        self.parameters = {flow: flow.parameters for flow in package.flows}
        self.edges = {flow: flow.edges for flow in package.flows}
        self.settings: dict[Setting, str] = {}
        """The new text of each setting that a manual change has matched."""
        self.changed_by: dict[Setting, list[ParsedRule[ManualChange]]] = {}
        self.kept: dict[Setting, list[str]] = {}
        """For each setting, the texts in it that a manual change keeps on purpose."""
        self.applied: list[AppliedRule] = []
        self.other_readings: dict[Endpoint, OtherReading] = {}
        self.swaps: list[AppliedSwap] = []
        self.has_failed_swap = False

    @property
    def takes_import_rules(self) -> bool:
        """Whether import rules apply. The cloud editions have none, unless the case names a deployment."""
        return self.target.deployment is not None or self.package.cloud_edition is None

    @cached_property
    def ignored_rules(self) -> list[Rule]:
        return [] if self.takes_import_rules else [*self.rules.objects, *self.rules.values]

    @cached_property
    def exported_connections(self) -> dict[Subject, Connection | None]:
        """The exported connection of each endpoint and each connection, by its subject."""
        found = {endpoint.subject: endpoint.connection for endpoint in self.package.endpoints}
        return found | {subject: each for each, subject in self.package.connection_subjects.items()}

    @cached_property
    def _set_by_swaps(self) -> set[tuple[Endpoint, str]]:
        bodies = ((swap.endpoints, swap.rule.parsed.set) for swap in self.swaps)
        return {(end, key) for ends, body in bodies if body for end in ends for key in given_fields(body)}

    def is_set_by_a_swap(self, output: Endpoint, field: str) -> bool:
        """Whether a swap sets this field, even if only to the value that a rule already wrote."""
        return (output, "uri" if field in URI_FIELDS else field) in self._set_by_swaps

    def text_of(self, setting: Setting) -> str:
        return self.settings.get(setting, setting.text)

    def source_values_in(self, setting: Setting) -> list[str]:
        """The values in the setting that are valid only in the source, and that no manual change
        has handled.
        """
        exported = source_values(setting)
        if not exported:
            return []
        now = source_values(replace(setting, text=self.text_of(setting)))
        kept = [*self.kept.get(setting, ()), *self._own_names]
        return [text for text in exported if text in now and not any(_overlap(text, name) for name in kept)]

    @cached_property
    def _own_names(self) -> list[str]:
        """The values under `names` in the table of places that are right in this environment."""
        places = self.log.places
        if places is None:
            return []
        values = (value for value in places.table.values if value.row.kind == "name")
        return [value.text for value in values if value.environment in (places.environment, SHARED)]

    @cached_property
    def names_in_secrets(self) -> dict[Setting, list[str]]:
        """The secrets that contain values under `names` in the table of places, each with those values."""
        places, secrets = self.log.places, self.package.secret_settings
        values = places.table.values if places and secrets else []
        names = [value.text for value in values if value.row.kind == "name"]
        found: dict[Setting, list[str]] = {}
        for setting in secrets:
            text = f"{setting.text} {unescaped(setting.text)}"
            if own := [name for name in names if name in text and whole_word(name).search(text)]:
                found[setting] = own
        return found

    def inputs(self) -> Iterator[Endpoint]:
        return (endpoint for endpoint in self.endpoints if endpoint.role == "input")

    def write(self, rule: Rule, endpoint: Endpoint, field: str, value: Any) -> None:
        before = getattr(endpoint, field)
        if before != value:
            setattr(endpoint, field, value)
            if field in URI_FIELDS:
                endpoint.uri = endpoint.joined_uri()
            self.record(rule, endpoint, field, before, value)

    def overwrite(self, rule: Rule, endpoint: Endpoint, after: Endpoint) -> None:
        """Copies a swap's result, `after`, into the endpoint, and records each change."""
        endpoint.before_swaps = endpoint.before_swaps or replace(endpoint)
        endpoint.scheme, endpoint.port = after.scheme, after.port
        for field in ("kind", *URI_FIELDS, *TABLE_FIELDS, "sql"):
            if getattr(after, field) != getattr(endpoint, field):
                endpoint.swapped += (field,)
                self.write(rule, endpoint, field, getattr(after, field))
        if after.templates != endpoint.templates:
            self.record(
                rule, endpoint, "template", endpoint.templates.get("path"), after.templates.get("path")
            )
        if after.parameters != endpoint.parameters:
            endpoint.swapped += ("parameters",)
            endpoint.moved_by = rule
        endpoint.templates, endpoint.parameters = after.templates, after.parameters
        if endpoint.path is not None:
            endpoint.uri = endpoint.joined_uri()

    def record(self, rule: Rule, endpoint: Endpoint, field: str, before: Any, after: Any) -> None:
        self.log.change(rule, endpoint.subject, field, before, after)
        endpoint.changes += (Change(rule.name, str(endpoint.subject), field, before, after),)
        if field not in ("connection", "name"):
            endpoint.moved_by = rule

    @cached_property
    def locations(self) -> dict[Endpoint, list[Location]]:
        """The locations of each endpoint.

        This is cached, so read it only after every rule has been applied.
        """
        found = {endpoint: locations_of(endpoint, self.causes_of(endpoint)) for endpoint in self.endpoints}
        return apart_from_databases(found, self.log.places)

    def causes_of(self, endpoint: Endpoint) -> tuple[Subject, ...]:
        """The subjects on which an error would explain why the endpoint has not moved."""
        causes = [parameter.subject for parameter in endpoint.parameters]
        if endpoint.origin and endpoint.origin.connection:
            causes.append(self.package.connection_subjects[endpoint.origin.connection])
        if self.ignored_rules:
            causes.append(self.ignored_rules[0].subject)
        return tuple(causes)

    def report(
        self,
        severity: Severity,
        code: str,
        endpoint: Endpoint,
        message: str,
        cause: str,
        *,
        rule: Rule | None = None,
        location: Location | None = None,
        tag: str = "",
    ) -> None:
        """Reports a finding about an endpoint's location.

        By default it points at the last rule that moved it.
        """
        rule = rule or endpoint.moved_by or endpoint.connected_by
        location = location or next(iter(self.locations[endpoint]), None)
        self.log.report(
            severity, code, endpoint.subject, message, rule=rule, cause=cause, location=location, tag=tag
        )


def _overlap(text: str, other: str) -> bool:
    return bool(whole_word(text).search(other) or whole_word(other).search(text))
