"""`flowmap baseline`: old faults pass, and new ones fail."""

import json
import re

import pytest
from pytest import param

from tests.harness.sample import definition

FILE = "flowmap-baseline.json"
PROJECT = """\
source: dev
environments: [staging, prod]
servers: separate
places: {storage: ['s3://lake-{{ env }}'], connections: [{dev: warehouse, staging: 7, prod: 8}]}
rules:
  objectImportRules: [{tableName: connections, onCondition: {uuid: c-dev}, withCondition: {id: 7}}]
"""


@pytest.fixture
def team(project):
    """Nothing moves the bucket, and prod gets staging's connection."""
    project.write("flowmap.yaml", PROJECT)
    project.write("cases/a.flowmap.yaml", "package: ../flow.json")
    assert "added, 0 removed" in project.flowmap("baseline").stdout
    return project


def entries(project):
    return json.loads((project.path / FILE).read_text())["entries"]


def test_known_errors_pass_and_are_counted_apart_from_allowed_ones(team):
    output = team.passes(
        "--flowmap-report=r.json", "--flowmap-report=r.html", "--flowmap-report=r.md", count=3
    )
    assert "In the baseline: 8 errors." in output and "Allowed" not in output
    tests = json.loads((team.path / "r.json").read_text())["tests"]
    assert [(len(test["baseline"]), test["allowed"]) for test in tests] == [(4, []), (3, []), (1, [])]
    assert "in the baseline</a></dt><dd>8</dd>" in (team.path / "r.html").read_text(encoding="utf-8")
    assert "**In the baseline:** 8 errors" in (team.path / "r.md").read_text(encoding="utf-8")
    assert {
        "test": "cases/a.flowmap.yaml::a[prod]",
        "code": "misplaced",
        "subject": "input:orders.csv",
        "before": "s3://lake-dev/in/orders.csv",
        "after": "s3://lake-dev/in/orders.csv",
    } in entries(team)


def test_a_new_fault_fails_and_is_added_only_on_request(team):
    team.write("flow.json", json.dumps(definition(extra_files=1)))
    assert "input:5.csv" in team.fails(count=2, passed=1)
    before = entries(team)
    assert "Not added: 2 new errors" in team.flowmap("baseline").stdout and entries(team) == before
    team.flowmap("baseline", "--add", "--env", "prod")
    assert re.search(r"a\[staging\] _+\nmisplaced", team.fails(passed=2))


def test_a_known_fault_that_gets_worse_is_new(team):
    team.write(
        "flowmap.yaml", PROJECT + "  valueImportRules: [{type: s3Bucket, on: lake-dev, with: lake-staging}]"
    )
    assert re.search(r"a\[prod\] _+\nmisplaced", team.pytest().stdout.str())


def test_an_entry_that_is_gone_warns_and_is_removed_only_if_its_test_ran(team):
    rule = "  valueImportRules: [{type: s3Bucket, on: lake-dev, with: 'lake-{{ env }}'}]"
    team.write("flowmap.yaml", PROJECT + rule)
    assert "warning unused-baseline: input:" in team.passes(count=3)
    team.flowmap("baseline", "--env", "staging")
    assert {entry["test"] for entry in entries(team)} == {
        "cases/a.flowmap.yaml::a[prod]",
        "flowmap.yaml::together",
    }
    team.flowmap("baseline")
    assert [entry["subject"] for entry in entries(team)] == ["input:rates"]
    assert "unused-baseline" not in team.passes("--flowmap-strict", count=3)


def test_an_unreadable_test_keeps_its_entries(team):
    team.write("cases/b.flowmap.yaml", "package: ../other.json")
    team.write("other.json", json.dumps(definition()))
    team.flowmap("baseline", "--add")
    before = entries(team)
    team.write("other.json", "{")
    result = team.flowmap("baseline", "--add")
    assert result.exit_code == 2 and "other.json" in result.stderr and entries(team) == before
    (team.path / "cases/b.flowmap.yaml").unlink()
    team.flowmap("baseline")
    assert "b.flowmap" not in str(entries(team))


def test_it_does_not_depend_on_the_folder_on_lines_or_on_ids(team, monkeypatch):
    stored = (team.path / FILE).read_bytes()
    flow = definition()
    flow["data"]["connections"][0]["id"] = flow["data"]["flows"][0]["datasources"][2]["connectionId"] = 99
    flow["data"]["flows"][0]["datasources"].reverse()
    team.write("flow.json", json.dumps(flow, indent=1))
    team.write("flowmap.yaml", f"# A comment.\n{PROJECT}")
    (team.path / FILE).unlink()
    monkeypatch.chdir(team.path / "cases")
    team.flowmap("baseline", "..")
    assert (team.path / FILE).read_bytes() == stored
    team.pytest("..", "-n2").assert_outcomes(passed=3)


def test_an_entry_about_a_package_s_file_is_the_same_from_inside_the_package(project, monkeypatch):
    project.write("hub/flowmap.yaml", "environments: [prod]")
    project.write("hub/hub.flowmap.yaml", "package: .\nrules: {properties: {environmentName: prod}}")
    project.write("hub/flows/a.flow.json", '{"name": "a", "steps": {}}')
    project.write("hub/gradle.properties", "mlHost=localhost")
    project.write("hub/gradle-prod.properties", "# nothing")
    project.flowmap("baseline", "hub")
    assert "gradle-prod.properties" in (project.path / "hub" / FILE).read_text()
    assert "unused-baseline" not in project.passes("hub", count=2)
    monkeypatch.chdir(project.path / "hub")
    assert "unused-baseline" not in project.passes(count=2)


def test_a_known_unused_rule_keeps_its_entry_when_another_is_put_before_it(project):
    unused = "{type: s3Bucket, on: nowhere, with: x}"
    moves = "{type: s3Bucket, on: lake-dev, with: lake-prod}"
    project.write("flowmap.yaml", "golden: false")
    project.write("a.flowmap.yaml", f"package: flow.json\nrules: {{valueImportRules: [{moves}, {unused}]}}")
    project.flowmap("baseline")
    project.write("a.flowmap.yaml", f"package: flow.json\nrules: {{valueImportRules: [{unused}, {moves}]}}")
    project.passes("--flowmap-strict", count=2)


def test_an_entry_of_a_policy_has_its_name_and_the_value(project):
    policy = "{name: ours, reason: Because., path: '$.outputs[*].bucket', equals: x}"
    project.write("flowmap.yaml", f"policies: [{policy}]")
    project.write("a.flowmap.yaml", "package: flow.json")
    project.flowmap("baseline")
    (entry,) = (entry for entry in entries(project) if entry["code"] == "policy")
    assert (entry["policy"], entry["found"]) == ("ours", "lake-dev")
    project.passes(count=2)
    project.write("flow.json", json.dumps(definition(bucket="other")))
    project.fails(passed=1)


def test_it_has_no_secret(team):
    team.write("flow.json", json.dumps(definition(first_path="/in/a.csv?password=hunter2xyz")))
    team.flowmap("baseline", "--add")
    assert "password=" in str(entries(team)) and "hunter2" not in str(entries(team))


def test_emit_refuses_a_test_that_passes_only_through_it(team):
    result = team.flowmap("emit", "cases/a.flowmap.yaml", "--env", "prod", "--out", "out")
    assert result.exit_code == 1 and "only through the baseline" in result.stderr
    assert "input:orders.csv" in result.stderr and not (team.path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        param('{"format": 1, "entries": [', "left as it is", id="cut off"),
        param("", "left as it is", id="empty"),
        param('{"format": 1, "entries": [{"test": "a"}]}', "left as it is", id="an entry lacks keys"),
        param('{"format": 3, "known": []}', "format 3", id="a later format"),
    ],
)
def test_a_damaged_one_is_refused_once_and_never_overwritten(team, text, message):
    team.write(FILE, text)
    result = team.flowmap("baseline", "--add")
    assert result.exit_code == 2 and message in result.stderr
    assert (team.path / FILE).read_text() == text
    team.pytest().assert_outcomes(failed=1, skipped=2)


def test_it_needs_a_project_file(project):
    project.case()
    assert "flowmap init --project" in project.flowmap("baseline").stderr


def with_webhook(project, **fields):
    flow = definition()
    flow["data"]["flows"][0]["webhookflowtasks"] = [{"id": 1, "name": "Notify", "url": "https://a", **fields}]
    project.write("flow.json", json.dumps(flow))


def test_one_more_mention_in_a_long_text_is_a_new_fault(team):
    padding = "x " * 200
    with_webhook(team, body=f"s3://lake-dev/a {padding} {padding}")
    team.flowmap("baseline", "--add")
    with_webhook(team, body=f"s3://lake-dev/a {padding} and some other words {padding}")
    team.passes(count=3)
    with_webhook(team, body=f"s3://lake-dev/a {padding} s3://lake-dev/b {padding}")
    assert "error leftover: webhook:Notify" in team.fails(count=2, passed=1)


def test_an_output_that_now_overwrites_is_a_new_fault(team):
    team.write("flow.json", json.dumps(definition()).replace('"create"', '"overwrite"'))
    assert "error misplaced: output:Clean orders" in team.pytest().stdout.str()


def test_a_policy_on_findings_tells_them_apart_and_one_on_objects_ignores_their_ids(project):
    paths = ["$.findings[?(@.code == 'exposed-secret')]", "$.webhooks[*]"]
    policies = [{"name": path, "reason": "No.", "path": path, "absent": True} for path in paths]
    project.write("flowmap.yaml", json.dumps({"policies": policies}))
    project.write("a.flowmap.yaml", "package: flow.json")
    headers = {"Authorization": "Bearer abcdef123456"}
    with_webhook(project, headers=headers)
    project.flowmap("baseline")
    with_webhook(project, headers=headers, id=77)
    project.passes(count=2)
    with_webhook(project, headers=headers, secretKey="another-one")
    project.fails(passed=1)
