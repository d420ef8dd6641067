"""A rule that one case does not use may be another case's."""

import json

import pytest

from tests.trifacta.build import file_input, nested

RULES = [{"type": "s3Bucket", "on": f"{name}-dev", "with": f"{name}-prod"} for name in ("lake", "mart")]
IN_A_FILE = "rules: {valueImportRules: values.json}\n"
ADVICE = "name the file in `flowmap.yaml`"


@pytest.fixture
def write_cases(project):
    def write_cases(rules):
        project.write("values.json", json.dumps(RULES))
        for name in ("lake", "mart"):
            project.write(f"{name}.json", json.dumps(nested(file_input(f"s3://{name}-dev/a.csv"))))
            project.write(f"{name}.flowmap.yaml", f"package: {name}.json\n{rules}")

    return write_cases


def words(output):
    return " ".join(output.split())


def test_the_advice_is_given_and_works(project, write_cases):
    write_cases(IN_A_FILE)
    assert ADVICE in words(project.fails(count=2))
    write_cases("")
    project.write("flowmap.yaml", IN_A_FILE)
    project.passes(count=3)


def test_a_rule_that_no_case_uses_still_fails_and_gets_no_such_advice(project, write_cases):
    write_cases("")
    project.write("flowmap.yaml", IN_A_FILE)
    project.write("values.json", json.dumps([*RULES, RULES[0] | {"on": "gone-dev"}]))
    output = words(project.fails(passed=2))
    assert "error unused-rule" in output and ADVICE not in output


def test_a_rule_in_the_case_file_gets_none(project, write_cases):
    write_cases(f"rules: {{valueImportRules: {json.dumps(RULES)}}}\n")
    assert ADVICE not in words(project.fails(count=2))
