"""Collects the findings on one test: the platform's, the core's, and those of the team's policies."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.evidence import Evidence, TableEvidence
from pytest_flowmap.checks.policyuse import policies_that_never_apply
from pytest_flowmap.checks.run import findings_of_the_core
from pytest_flowmap.engine.predicting import open_test, predict_test
from pytest_flowmap.engine.settings import empty_rules, with_advice_on_shared_files, with_rule_files
from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.dryrun import DryRun, Real
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.log import Trials
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Finding
from pytest_flowmap.platforms.protocol import Settings
from pytest_flowmap.platforms.registry import Opened

if TYPE_CHECKING:
    from pytest_flowmap.checks.policies import Outcome


class Checked(NamedTuple):
    evidence: Evidence
    result: DryRun
    """Has every finding, before `allow`, the baseline and precedence."""
    policies: list[str]
    """The names of the policies that this test used, or found to be unused."""


def check(test: Test, package: Opened | None = None, earlier: Checked | None = None) -> Checked:
    """Given the `earlier` result of the same test, the platform may try rules in order to suggest them."""
    evidence, result = _before_policies(test, package, earlier)
    findings, policies = list(result.real.findings), []
    for name, outcome in _policy_outcomes(test, result).items():
        if outcome.is_of_use or outcome.findings:
            policies.append(name)
        if outcome.is_of_use or not any(_has_a_use_for(other, name) for other in test.neighbours):
            findings += outcome.findings
    findings += (finding for first, finding in policies_that_never_apply(test.neighbours) if first is test)
    return Checked(evidence, result.with_findings(findings, []), policies)


def _before_policies(
    test: Test, package: Opened | None = None, earlier: Checked | None = None
) -> tuple[Evidence, DryRun]:
    opened, rules, target = open_test(test, package)

    def errors_under(other_rules: dict[str, Any]) -> list[Finding]:
        layer = Node(other_rules, Origin(Path()))
        other, settings = replace(test, rules=[layer], derive=None), layer.entries()
        trial = predict_test(other, opened, settings, target)
        return _errors_of(_reported(other, opened, settings, *trial)[1].real)

    trials = Trials(_errors_of(earlier.result.real), errors_under) if earlier else None
    return _reported(test, opened, rules, *predict_test(test, opened, rules, target, trials))


def _errors_of(real: Real) -> list[Finding]:
    return [finding for finding in real.findings if finding.severity == "error"]


def _reported(
    test: Test, opened: Opened, rules: Settings, prediction: Prediction, placements: Placements | None
) -> tuple[Evidence, DryRun]:
    evidence = TableEvidence(test, prediction, placements) if placements else Evidence(test, prediction)
    reported = [
        *prediction.log.reported(),
        *empty_rules(test, rules, opened, prediction.log),
        *findings_of_the_core(evidence),
    ]
    for value in evidence.secret_values() if isinstance(evidence, TableEvidence) else ():
        prediction.log.secret(value)
    if reported:
        reported = with_rule_files(reported, prediction, rules, test.rules)
        reported = with_advice_on_shared_files(reported, test, prediction.log)
    return evidence, DryRun(opened.platform_name, Real(prediction, reported, [], placements))


def _policy_outcomes(test: Test, checked: DryRun) -> "dict[str, Outcome]":
    if not test.policies or checked.real.prediction.log.aborts:
        return {}
    # These load jsonpath-ng, which most cases do not need.
    from pytest_flowmap.checks.document import Document
    from pytest_flowmap.checks.policies import check_policies

    outcomes = check_policies(test, Document(checked))
    test.useful_policies = {name for name, outcome in outcomes.items() if outcome.is_of_use}
    return outcomes


def _has_a_use_for(test: Test, policy: str) -> bool:
    """Whether another test uses the policy.

    It is run if needed, so that selecting tests changes no verdict.
    """
    if test.useful_policies is None:
        test.useful_policies = set()
        with suppress(FlowmapError):  # that test reports its own error
            _policy_outcomes(test, _before_policies(test)[1])
    return policy in test.useful_policies
