import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_flowmap import Finding, engine, run
from pytest_flowmap.cases.loader import load_tests
from pytest_flowmap.cases.schema import Allowance
from pytest_flowmap.checks.allowindex import FindingIndex, matches_glob
from pytest_flowmap.model.usage import Usage
from tests.harness.sample import definition

ONLY_CONNECTION = "cases:\n- rules: {valueImportRules: []}\n"
UNUSED = "    - {type: fileLocation, on: /archive, with: /old}\n"


def test_a_case_without_assertions_gates_on_the_dry_run(project):
    project.case()
    project.passes()
    project.case(ONLY_CONNECTION)
    assert "error untouched: input:orders.csv" in project.fails()


def test_a_rule_without_a_hit_fails_at_its_line(project):
    file = project.case()
    file.write_text(file.read_text() + UNUSED)
    assert "orders.flowmap.yaml:7: error unused-rule" in project.fails()


@pytest.mark.parametrize(
    ("entry", "subjects"),
    [
        ("lake", []),
        ("prod", []),
        ("bucket", []),
        ("sales", ["input:rates"]),
        ("7", ["connection:warehouse", "input:rates"]),
        ("s3://lake-prod/out/", ["output:Clean orders"]),
        ({"matches": "^/in/c"}, ["input:customers.csv"]),
    ],
)
def test_forbid_takes_whole_words_or_patterns(project, entry, subjects):
    rules = {
        "valueImportRules": [{"type": "s3Bucket", "on": "lake-dev", "with": "lake-prod"}],
        "objectImportRules": [
            {"tableName": "connections", "onCondition": {"id": 24}, "withCondition": {"id": 7}}
        ],
    }
    result = run("flow.json", rules=rules, forbid=[entry])
    assert sorted(finding.subject for finding in result.errors if finding.code == "forbidden") == subjects


def test_allow_accepts_only_its_subjects(project):
    project.case(ONLY_CONNECTION + "allow: [{code: untouched, subject: 'input:*', reason: shared}]")
    output = project.fails()
    assert "untouched: output:Clean orders" in output and "untouched: input" not in output
    project.case(ONLY_CONNECTION + "allow: [{code: untouched, subject: '*put:*', reason: shared}]")
    assert "Allowed: 3 findings." in project.passes("--flowmap-strict")


def test_allowing_an_error_needs_a_subject(project):
    project.case(ONLY_CONNECTION + "allow: [{code: untouched, reason: shared}]")
    assert "needs a `subject`" in project.fails()


def test_a_subject_with_brackets_can_be_allowed(project):
    file = project.case()
    allow = "allow: [{code: unused-rule, subject: 'rule:valueImportRules[1]', reason: later}]"
    file.write_text(file.read_text() + UNUSED + allow)
    project.passes("--flowmap-strict")


def test_a_warning_is_summarised_and_fails_under_strict(project):
    project.case("allow: [{code: untouched, subject: 'input:gone', reason: shared}]")
    assert "orders.flowmap.yaml:7: warning unused-allow" in project.passes()
    assert "unused-allow" in project.fails("--flowmap-strict")


def test_a_flood_is_folded_only_in_print_and_allow_comes_first(project):
    project.write("flow.json", json.dumps(definition(extra_files=40)))
    allow = [{"code": "forbidden", "subject": "input:1?.csv", "reason": "r"}]
    result = run("flow.json", forbid=["in"], allow=allow)
    assert len(result.find("$.findings[?(@.code == 'forbidden')]")) == 32
    assert result.find("$.findings[?(@.subject == 'input:33.csv')].code") == ["forbidden"]
    project.case(f"forbid: [in]\nallow: {allow}")
    assert "error forbidden: input:*\n    32 similar findings. For `input:orders.csv`" in project.fails()


def test_fails_with_wants_exactly_its_codes(project):
    project.case(ONLY_CONNECTION + "fails_with: [untouched]")
    project.passes()
    project.case("fails_with: [untouched]")
    assert ":7: `fails_with` expects `untouched`, but the dry run gave no error" in project.fails()
    project.case(ONLY_CONNECTION + "fails_with: [untouched]\nforbid: [sales]")
    assert "error forbidden" in project.fails()
    project.case(ONLY_CONNECTION + "fails_with: [untouched]\nexpect: [{path: $.nothing}]")
    assert "matches nothing" in project.fails()


def test_after_an_abort_assertions_and_golden_are_not_judged(project):
    project.case("target: {release: 7.1}\nfails_with: would-abort\ngolden: true\nexpect: [{path: $.nothing}]")
    project.passes("--flowmap-update")
    assert not (project.path / "golden").exists()


def test_under_a_glob_a_rule_must_match_in_some_package(project):
    project.write("flows/a.json", json.dumps(definition()))
    project.write("flows/b.json", json.dumps(definition(first_path="/archive/orders.csv")))
    file = project.case()
    file.write_text(file.read_text().replace("flow.json", "flows/*.json") + UNUSED)
    project.passes(count=3)
    project.write("flows/b.json", json.dumps(definition()))
    output = project.fails(passed=2)
    assert "FAILED orders.flowmap.yaml::orders[all packages]" in output
    assert project.flowmap("emit", "orders.flowmap.yaml::orders[a.json]", "--out", "out").exit_code == 1
    file.write_text(file.read_text() + "fails_with: [unused-rule]")
    project.passes(count=3)


@pytest.mark.parametrize("severities", [("warning", "error"), ("error", "warning")], ids="-then-".join)
def test_under_a_glob_an_error_outweighs_a_warning_in_any_order(project, severities):
    project.write("flows/a.json", "{}")
    project.write("flows/b.json", "{}")
    *tests, check = load_tests(project.write("a.flowmap.yaml", "package: flows/*\nrules: {}"), {})
    for test, severity in zip(tests, severities, strict=True):
        idle = {"r": Finding("unused-rule", severity, "Unused.", "rule:r")}
        check.group.usages[test] = Usage([], None, unused=idle)
    assert [finding.severity for finding in engine.verdict_of(check).failing] == ["error"]


def test_untouched_is_not_raised_beside_forbidden(project):
    project.case(ONLY_CONNECTION + "forbid: [lake-dev]\nfails_with: [forbidden]")
    project.passes()
    allow = "allow: [{code: forbidden, subject: '*', reason: r}]"
    project.case(ONLY_CONNECTION + f"forbid: [lake-dev]\n{allow}\nfails_with: [untouched]")
    project.passes()


def two_outputs(project):
    data = definition()
    settings = data["data"]["flows"][0]["outputobjects"][0]["writesettings"]
    settings[0]["path"] = "s3://reports-dev/clean.csv"
    settings.append({**settings[0], "id": 2, "path": "s3://audit/clean.csv"})
    project.write("flow.json", json.dumps(data))


def test_a_subject_without_a_wildcard_accepts_one_thing(project):
    two_outputs(project)
    entry = "allow: [{code: untouched, reason: r, %s}]"
    project.case(entry % "subject: 'output:Clean orders'")
    assert "Say which is accepted, as in `location: s3://audit/clean.csv`" in project.fails()
    for narrowed in (
        "subject: 'output:Clean orders', location: s3://audit",
        "location: 's3://aud*'",
        "subject: 'output:Clean orders (s3://audit/clean.csv)'",
    ):
        project.case(entry % narrowed)
        output = project.fails()
        assert "untouched: output:Clean orders (s3://reports-dev/clean.csv)" in output
        assert "Allowed: 1 finding." in output


def test_allow_can_be_narrowed_to_environments(project):
    text = "environments: [staging, prod]\nforbid: [customers.csv]\n"
    text += "allow: [{code: forbidden, subject: '*', reason: r, environments: [%s]}]"
    project.case(text % "staging")
    assert "FAILED orders.flowmap.yaml::orders[prod]" in project.fails("-k", "not all", passed=1)
    project.case(text % "stagin")
    assert "Unknown environment `stagin`. Did you mean `staging`?" in project.fails()


def test_an_allowed_error_does_not_hide_untouched(project):
    text = "target: {storage: {files: [s3://x/y]}}\nallow: [{code: missing-input, subject: '*', reason: r}]"
    project.case(ONLY_CONNECTION + text)
    assert "untouched: input:orders.csv" in project.fails()


@given(
    st.lists(st.text("ab.:[]", min_size=1, max_size=6), max_size=6),
    st.text("ab.:[]*?", min_size=1, max_size=5),
)
def test_the_index_finds_what_trying_every_subject_would(subjects, glob):
    findings = [Finding("untouched", "error", "", subject) for subject in subjects]
    accepted = FindingIndex(findings, list).named_by(Allowance("untouched", "r", glob))
    assert {finding.subject for finding in accepted} == {
        subject for subject in subjects if matches_glob(glob, subject)
    }
