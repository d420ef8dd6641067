"""The dry run of one test. Findings flow one way: the checks, `allow`, the baseline, precedence."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.across.links import Writes
from pytest_flowmap.checks.allow import apply_allowances
from pytest_flowmap.checks.baseline import Entries, Sorted, entry_for, sort_out
from pytest_flowmap.checks.precedence import one_for_each_cause, without_inputs_written_elsewhere
from pytest_flowmap.engine.checking import Checked, check
from pytest_flowmap.engine.predicting import open_test, predict_test
from pytest_flowmap.engine.settings import keys_from_project
from pytest_flowmap.engine.usage import hand_over, uses_of
from pytest_flowmap.files.jsontext import gc_paused
from pytest_flowmap.model.dryrun import DryRun, Real
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding, errors_first
from pytest_flowmap.platforms.registry import Opened


def dry_run(test: Test, package: Opened | None = None) -> DryRun:
    """Runs the test. If an identical package is already parsed, it can be passed as `package`."""
    with bulk_work(test):
        checked = check(test, package)
        result = _decided(test, checked)
        # Trying the rules that a message suggests takes more dry runs. Accepted findings do not need them.
        wanted = result.real.prediction.log.wants_trials
        if any(finding.subject in wanted for finding in result.real.before_precedence):
            result = _decided(test, check(test, package, checked))
        return result


def _decided(test: Test, checked: Checked) -> DryRun:
    evidence, unweighed, policies = checked
    real = unweighed.real
    acceptance = apply_allowances(real.findings, test, lambda: real.prediction.locations)
    findings = without_inputs_written_elsewhere(acceptance.remaining, partial(_another_package_writes, test))
    result = unweighed.with_findings(findings, acceptance.allowed)
    own = hand_over(evidence, result, acceptance, keys_from_project(test), policies)
    new, known = _new_and_known(test, result, own)
    result.real = replace(
        result.real,
        findings=errors_first(one_for_each_cause(new)),
        known=one_for_each_cause(known),
        before_baseline=own,
        before_precedence=new,
    )
    return result


def _new_and_known(test: Test, result: DryRun, findings: list[Finding]) -> Sorted:
    baseline = test.baseline()
    if baseline is None:
        return Sorted(findings, [])
    entries, log = baseline_entries(test, result, findings), result.real.prediction.log
    return sort_out(entries, test.id_in_project, baseline, is_complete=log.ran_to_its_end)


def baseline_entries(test: Test, result: DryRun, findings: Iterable[Finding]) -> Entries:
    id, rules = test.id_in_project, result.real.prediction.log.rules
    return [(finding, entry_for(finding, id, result.masker, rules)) for finding in findings]


def _another_package_writes(test: Test, location: Location) -> bool:
    """Whether another package writes the location.

    Other tests are run if needed, so that the verdict does not depend on which tests were selected.
    """
    group = test.group
    if group is None:
        return False
    if test.environment not in group.writes:
        writes: Writes[Test] = Writes()
        for other in group.sound_members:
            if other.environment == test.environment:
                # A test that cannot be read reports its own error, and counts as writing nothing.
                with suppress(FlowmapError):
                    usage = group.usages.get(other)
                    writes.add(other, usage.uses if usage else uses_of(_unchecked_run(other)))
        group.writes[test.environment] = writes
    return any(
        writer.package != test.package
        for writer, _ in group.writes[test.environment].read_by(location, "after")
    )


def _unchecked_run(test: Test) -> DryRun:
    opened, rules, target = open_test(test)
    prediction, placements = predict_test(test, opened, rules, target)
    return DryRun(opened.platform_name, Real(prediction, [], [], placements))


@contextmanager
def bulk_work(test: Test) -> Iterator[None]:
    try:
        with gc_paused():
            yield
    except MemoryError:
        raise FlowmapError("This case needs more memory than the process has.", test.position) from None
