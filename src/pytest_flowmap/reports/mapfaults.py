"""Decides which finding marks each location on the map."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from propcache import cached_property

from pytest_flowmap.model.dryrun import Real
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding
from pytest_flowmap.reports.places import SEVERITIES


class Fault(NamedTuple):
    """The smaller of two faults is the one to show."""

    gravity: int
    """The index of `severity` in `SEVERITIES`."""
    is_hidden: bool
    """The test lists another finding with the same cause instead. The location is wrong all the same."""
    code: str
    severity: str


class Faults:
    def __init__(self, real: Real) -> None:
        self._by_key: dict[Hashable, Fault] = {}
        self._locations, self._placements = real.prediction.locations, real.placements
        listed = {id(finding) for finding in (*real.findings, *real.known)}
        new = {id(finding) for finding in (*real.findings, *real.before_precedence)}
        for finding in (*real.findings, *real.before_baseline):
            severity = finding.severity if id(finding) in new else "baseline"
            self._add(finding, severity, is_hidden=id(finding) not in listed)
        for allowed in real.allowed:
            self._add(allowed.finding, "allowed", is_hidden=False)

    @cached_property
    def _on_the_map(self) -> set[Hashable]:
        return set(map(_exact_key, self._locations))

    def gravest(self, locations: tuple[Location, ...]) -> Fault | None:
        by_key = self._by_key
        if not by_key:
            return None
        faults = [by_key[key] for location in locations for key in self._keys_of(location) if key in by_key]
        return min(faults) if faults else None

    def _add(self, finding: Finding, severity: str, *, is_hidden: bool) -> None:
        fault = Fault(SEVERITIES.index(severity), is_hidden, finding.code, severity)
        for key in self._keys_marked_by(finding):
            self._by_key[key] = min(self._by_key.get(key, fault), fault)

    def _keys_marked_by(self, finding: Finding) -> Iterator[Hashable]:
        location = finding.location
        yield _exact_key(location) if location else finding.subject
        if finding.code == "untouched" or (location is None and finding.severity == "error"):
            # One finding on a connection or a parameter also marks each unmoved location that depends on it.
            yield "stays", finding.subject
        if finding.code == "untouched" and location and _exact_key(location) not in self._on_the_map:
            # Informatica reports a connection under a subject of its own, so only its name can be compared.
            yield _name_key(location)
            yield from (("stays", name) for name in location.parameters)

    def _keys_of(self, location: Location) -> list[Hashable]:
        subject = str(location.subject)
        keys: list[Hashable] = [subject, (subject, location.kind, location.after), _name_key(location)]
        if self._placements:
            # A fault in a row, such as another environment's value, marks all the locations of that row.
            keys += (f"place:{row.name}" for row in self._placements.of(location).rows)
        if not location.has_moved:
            keys += (("stays", str(each)) for each in (subject, *location.depends_on, *location.parameters))
        return keys


def _exact_key(location: Location) -> Hashable:
    return str(location.subject), location.kind, location.after


def _name_key(location: Location) -> Hashable:
    return location.kind, (location.after or "").strip().casefold()
