"""Checks on locations that run with or without a table of places."""

from collections.abc import Iterator

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.evidence import Evidence
from pytest_flowmap.model.locations import Address, Location
from pytest_flowmap.model.placeholders import dangling_name_in, placeholder_in
from pytest_flowmap.model.records import Finding, Severity, finding_at
from pytest_flowmap.model.text import shown


def unfilled_placeholders(evidence: Evidence) -> Iterator[Finding]:
    """Locations and ids into which a rule put a placeholder, or half a name."""
    for location in evidence.prediction.distinct_locations():
        if location.has_moved and (finding := _placeholder_finding(location, evidence)):
            yield finding


def _placeholder_finding(location: Location, evidence: Evidence) -> Finding | None:
    severity: Severity = "error"
    old = " ".join((location.before or "", *location.before_aliases))
    for new in (location.after or "", *location.after_aliases):
        if found := placeholder_in(new, old, evidence.prediction.parameter_syntax):
            problem = f"`{found}` was never filled in. Write the real value."
            if found.startswith("{{"):
                problem += " Variables are filled in only in the case file, not in the files that it names."
        elif (found := dangling_name_in(new, old)) and not _is_meant(found, evidence.test):
            problem = f"`{found}` looks incomplete. Check for an empty variable."
            if "--" in found.strip("-") and f"://{found}" in new:
                severity = "warning"
                problem += " A bucket may have two hyphens. If this one does, write it in `places`."
        else:
            continue
        rule, message = location.rule, f"The location becomes {shown(new)}, in which {problem}"
        return finding_at(
            location, severity, "invalid-value", message, rule=rule, cause=found, tag="placeholder"
        )
    return None


def _is_meant(name: str, test: Test) -> bool:
    """Whether two hyphens in a name are intended, because the table of places has them too."""
    places = test.places.for_environment(test.environment) if test.places else None
    return "--" in name and places is not None and any(name in rename.new for rename in places.renames)


def collisions(evidence: Evidence) -> Iterator[Finding]:
    """Reports different locations of one package that the rules turn into the same one."""
    if evidence.prediction.is_catalogue:
        return
    # A text may well name the target's place already, since no rule reaches it.
    locations = evidence.prediction.locations_outside_texts
    located = [(at, at.address_after) for at in locations if at.access and at.after]
    first: dict[tuple[str | None, Address | None], Location] = {}
    for location, address in located:
        if location.before:
            other = first.setdefault((location.access, address), location)
            if other is not location and _were_apart(location, other):
                message = (
                    f"{shown(location.whole_before)} and {shown(other.whole_before)} (`{other.subject}`) "
                    f"both become {shown(location.whole_after)}. Change the rules, so that the two stay "
                    "different."
                )
                yield _collision(location, other, message, "merged")
    read = {address: location for location, address in located if location.access == "read"}
    for location, address in located:
        source = read.get(address) if location.access == "write" else None
        if source and not _may_have_been_one(location, source):
            message = (
                f"This {location.subject.kind} writes to {shown(location.whole_after)}, which is read as "
                f"`{source.subject}`. Each run would change its own input, so write elsewhere."
            )
            yield _collision(location, source, message, "lands on an input")


def _were_apart(location: Location, other: Location) -> bool:
    if location.access == "read" and location.before == other.before:
        return False  # two connections to one source may well become one
    if location.access == "read" and location.template and location.template == other.template:
        return False  # only the saved defaults of their parameters differed
    return location.address_before != other.address_before


def _may_have_been_one(output: Location, source: Location) -> bool:
    # A parameter's saved value can be empty. Then the location in the source environment is not known.
    is_unknown = any(not location.before and location.parameters for location in (output, source))
    return is_unknown or (bool(output.before) and output.address_before == source.address_before)


def _collision(location: Location, other: Location, message: str, cause: str) -> Finding:
    rule = location.rule or other.rule
    if location.is_approximate or other.is_approximate:
        message = f"Depending on the values of its parameters: {message}"
        return finding_at(location, "warning", "collision", message, rule=rule, cause=cause)
    return finding_at(location, "error", "collision", message, rule=rule, cause=cause)
