"""An `allow` entry with `severity: warning` must not accept a later error."""

import json

import pytest

from tests.trifacta.build import file_input, file_output, nested


def write_case(project, prod, allow, output="s3://lake-dev/out.csv"):
    project.write("flow.json", json.dumps(nested(file_input("s3://lake-dev/a.csv"), file_output(output))))
    project.write(
        "a.flowmap.yaml",
        "package: flow.json\nsource: dev\nenvironments: [prod]\nderive: true\n"
        f"places: {{storage: [{{dev: s3://lake-dev, prod: {prod}}}]}}\n"
        f"allow: [{{{allow}, reason: It is an old name.}}]\n",
    )


ROW = "code: invalid-row, subject: 'place:s3://lake-dev'"


@pytest.mark.parametrize("severity", ["", ", severity: warning", ", severity: error"])
def test_an_entry_accepts_a_rows_warning(project, severity):
    write_case(project, "s3://acmedev", ROW + severity)
    assert "warning invalid-row" not in project.passes("--flowmap-strict")


@pytest.mark.parametrize("allow", [ROW, "code: invalid-row"])
def test_it_does_not_accept_the_rows_later_error(project, allow):
    write_case(project, "s3://tbd", allow + ", severity: warning")
    output = project.fails()
    assert "error invalid-row" in output and "`severity: warning` does not" in output


def test_a_rows_error_can_be_accepted_on_purpose(project):
    write_case(project, "s3://tbd", ROW)
    project.passes()


def test_an_entry_for_any_code_can_be_limited_to_warnings(project):
    entry = "code: unplaced, subject: 'output:*'"
    write_case(project, "s3://lake-prod", entry, "s3://audit/out.csv")
    project.passes()
    write_case(project, "s3://lake-prod", entry + ", severity: warning", "s3://audit/out.csv")
    assert "error unplaced" in project.fails()
