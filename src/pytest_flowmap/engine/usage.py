"""Passes the results of a dry run to the checks across tests."""

from collections.abc import Collection, Hashable

from pytest_flowmap.cases.schema import Allowance
from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.allow import Acceptance, exported_at, names_one_thing
from pytest_flowmap.checks.evidence import Evidence, TableEvidence
from pytest_flowmap.checks.places.unused import rows_in_use
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.dryrun import DryRun
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.records import Finding
from pytest_flowmap.model.rules import DERIVED
from pytest_flowmap.model.usage import LocationUse, Usage

CODES_ACROSS_TESTS = ("collision", "broken-link", "uncovered", "invalid-row")
_IN_A_WRONG_PLACE = ("misplaced", "untouched", "leftover", "broken-path", "invalid-value")


def uses_of(result: DryRun) -> list[LocationUse]:
    prediction, masker = result.real.prediction, result.masker
    if prediction.is_catalogue or not prediction.log.ran_to_its_end:
        return []
    lines = {
        _key(finding.location): finding.position
        for finding in reversed(result.real.findings)
        if finding.location and finding.code in _IN_A_WRONG_PLACE and finding.severity == "error"
    }
    # What stays in a text is reported by the search of that text.
    moved_in_texts = [location for location, _ in prediction.locations_in_texts() if location.has_moved]
    return [
        LocationUse(
            location,
            masker.text(str(location.subject)),
            masker.json(location.whole_before),
            masker.json(location.whole_after),
            _says_same(location, result.real.placements),
            (lines.get(_key(location)) or lines.get(_key(location.behind))) if lines else None,
        )
        for location in prediction.locations_outside_texts + moved_in_texts
        if location.access
    ]


def _key(location: Location | None) -> Hashable:
    return location and (location.subject, location.kind, location.after)


def _says_same(location: Location, placements: Placements | None) -> bool:
    row = placements.of(location).row if placements and location.access == "write" else None
    return bool(row and placements and row.may_share(placements.places.environment))


def allowance_key(test: Test, allowance: Allowance, node: Node) -> Hashable | None:
    """Tests with equal keys share an `allow` entry, which must match in one of them.

    None means that it must match in this test.
    """
    entry = node.origin.file, node.steps
    if test.project_file and node.origin.file == test.project_file:
        return entry
    if test.group and allowance.code in CODES_ACROSS_TESTS:
        return entry
    return (entry, test.file, test.glob_name) if test.glob_name else None


def hand_over(
    evidence: Evidence,
    result: DryRun,
    acceptance: Acceptance,
    project_keys: Collection[str],
    policies: list[str],
) -> list[Finding]:
    """Stores the test's usage for the checks across tests, and returns the findings that remain its own.

    An unused rule or `allow` entry that another test may use is left to those checks.
    """
    test, findings = evidence.test, result.real.findings
    if test.group is None and test.project_file is None:
        return findings
    prediction = result.real.prediction
    usage = Usage(uses_of(result), prediction.deployment_name, list(prediction.installed_files()))
    usage.server = prediction.server_name
    usage.called_objects = list(prediction.called_objects())
    usage.entity_names = list(prediction.entity_names())
    texts = {text for names in usage.entity_names for text in names.texts()}
    usage.masked_names = {text: masked for text in texts if (masked := result.masker.text(text)) != text}
    if isinstance(evidence, TableEvidence):
        usage.rows = {row.key for row in rows_in_use(evidence)}
    keys = _rule_keys(test, result, project_keys)
    if test.project_file:
        keys |= {
            policy.name: (policy.name, node.position)
            for policy, node in test.policies
            if policy.name in policies
        }
    # A shared rule or `allow` entry may match in another test, so only the checks across tests can report
    # it as unused. This maps each such finding to the key of its rule or entry.
    deferred = {id(found): keys.get(found.rule) for found in findings if found.code == "unused-rule"}
    offered = set(keys.values())
    for entry in acceptance.entries:
        key = allowance_key(test, entry.allowance, entry.node)
        offered.add(key)
        if entry.unused:
            deferred[id(entry.unused)] = key
        elif key and names_one_thing(entry.allowance) and not entry.allowance.package:
            befores = filter(None, map(exported_at, entry.accepted))
            usage.accepted[key] = set(map(result.masker.text, befores))
    own = []
    for finding in findings:
        if key := deferred.get(id(finding)):
            usage.unused[key] = result.masker.finding(finding)
        else:
            own.append(finding)
    usage.used = offered - usage.unused.keys()
    every = [*findings, *(allowed.finding for allowed in acceptance.allowed)]
    usage.known_as_shared = {found.subject for found in every if found.code in ("untouched", "collision")}
    if test.group:
        test.group.usages[test] = usage
    return own


def _rule_keys(test: Test, result: DryRun, project_keys: Collection[str]) -> dict[str | None, Hashable]:
    """Returns, by name, the rules that have to match in only one of the group's tests."""
    keys: dict[str | None, Hashable] = {}
    for rule in result.real.prediction.log.rules.values():
        if rule.kind in project_keys:
            keys[rule.name] = rule.name, rule.position
        elif test.glob_name and rule.kind != DERIVED:
            keys[rule.name] = rule.name, rule.position, test.file, test.glob_name
    return keys
