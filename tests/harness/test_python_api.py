import json
import os
import zipfile

import pytest

from pytest_flowmap import FlowmapError, run
from tests.harness.sample import definition
from tests.support import codes

RULES = {
    "objectImportRules": [
        {"tableName": "connections", "onCondition": {"uuid": "c-dev"}, "withCondition": {"id": 7}}
    ],
    "valueImportRules": [{"type": "s3Bucket", "on": "lake-dev", "with": "lake-prod"}],
}


def test_run_returns_findings_and_a_plain_document(project):
    values = project.write("values.json", json.dumps(RULES["valueImportRules"]))
    result = run(package=project.path / "flow.json", rules={"valueImportRules": values})
    assert codes(result.errors) == ["unmapped-connection"]
    assert result.find("$.outputs[*].uri") == ["s3://lake-prod/out/clean.csv"]
    assert (result.changes[0].subject, result.changes[0].after) == ("input:orders.csv", "lake-prod")
    assert json.loads(json.dumps(result.document)) == result.document
    assert list(result.document)[:2] == ["platform", "inputs"]
    assert result.document["changes"][0].keys() == {"rule", "subject", "field", "before", "after"}


def test_what_is_handed_out_is_the_callers_to_edit(project):
    first = run("flow.json")
    expected = json.dumps(first.document)
    first.document["package"][0]["data"].clear()
    first.find("$.inputs[2].dbPath")[0].append("x")
    first.findings.clear()
    assert json.dumps(run("flow.json").document) == expected


@pytest.mark.parametrize("package", ["flow.json", "folder", "flow.zip"])
def test_an_edited_package_is_never_served_from_the_cache(project, package):
    for bucket in ("lake-aaa", "lake-bbb"):
        text = json.dumps(definition(bucket))
        files = [project.write("flow.json", text), project.write("folder/flow.json", text)]
        with zipfile.ZipFile("flow.zip", "w") as archive:
            archive.writestr("flow.json", text)
        for file in (*files, "flow.zip"):
            os.utime(file, (0, 0))
        assert run(package).find("$.inputs[0].bucket") == [bucket]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"package": "flo.json"}, "Did you mean `flow.json`"),
        ({"rules": {"valueRules": []}}, "Did you mean `valueImportRules`"),
        ({"rules": {"valueImportRules": object()}}, "JSON data or paths"),
        ({"rules": [1]}, "`rules` must be an object or text"),
    ],
)
def test_unreadable_input_raises(project, arguments, said):
    with pytest.raises(FlowmapError, match=said):
        run(**{"package": "flow.json", **arguments})


def test_the_fixture_needs_no_flag_and_reads_from_the_tests_folder(project):
    project.write(
        "sub/test_orders.py",
        f"""
        RULES = {RULES}
        def test_good(flowmap):
            result = flowmap("../flow.json", rules=RULES, expect=[{{"path": "$.inputs[*]", "count": 3}}])
            assert result.find("$.inputs[0].bucket") == ["lake-prod"]
        def test_finding(flowmap):
            flowmap(package="../flow.json")
        def test_assertion(flowmap):
            flowmap(package="../flow.json", rules=RULES, expect=[{{"path": "$.inputs[*]", "count": 2}}])
        def test_typo(flowmap):
            flowmap(package="../flow.json", rules=RULES, expects=[])
        """,
    )
    result = project.pytest(flag=None)
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines(
        ["*error unmapped-connection*", "*expected 2 matches*", "*Did you mean `expect`*"]
    )


def test_the_fixtures_goldens(project):
    header = f"import pytest\ndef check(flowmap): flowmap('flow.json', rules={RULES}, golden=True)\n"
    project.write("test_orders.py", header + "def test_view(flowmap): check(flowmap)")
    project.fails()
    project.passes("--flowmap-update")
    assert (project.path / "golden/test_orders/test_view.json").is_file()
    assert "no case declares" not in project.passes()
    project.write(
        "test_orders.py",
        header + "def test_twice(flowmap): check(flowmap); check(flowmap)\n"
        "@pytest.mark.parametrize('name', ['a', 'A'])\ndef test_each(flowmap, name): check(flowmap)",
    )
    assert project.fails("--flowmap-update", count=3).count("\ntest_orders.py:") == 3
