"""A row of one case must not give a place to another environment than a row elsewhere does."""

import json

import pytest

from fixtures.informatica.builder import Connection, export, zipped
from tests.informatica.assets import package, target

SNOWFLAKE = Connection("Warehouse", "TOOLKIT_CCI", "Snowflake Data Cloud")
SQL_SERVER = Connection("Warehouse", "SqlServer")

PROJECT = """\
source: dev
environments: [staging, prod]
derive: true
places:
  storage: [{dev: s3://lake-dev, staging: s3://uat, prod: s3://live}]
  connections: [{dev: warehouse, staging: %s, prod: %s}]
"""
WITH_SERVERS = """\
source: dev
environments: [staging, prod]
derive: true
servers: %s
places:
  runtimes: [{dev: Dev_Agents, staging: Staging_Agents, prod: Prod_Agents}]
  connections: [{dev: Warehouse, staging: Warehouse_2, prod: Warehouse_3}]
"""
FIRST, SECOND, THIRD = (f"00000000-0000-4000-8000-00000000000{number}" for number in (1, 2, 3))
CASE = "package: flow.json\nenvironments: [%s]\nplaces: {%s}\n"
ROWS = {
    "staging's bucket": ("storage: [{dev: s3://lake-dev, prod: s3://uat}]", False),
    "staging's connection": (f"connections: [{{dev: warehouse, prod: {FIRST}}}]", False),
    "a bucket of its own": ("storage: [{dev: s3://lake-dev, prod: s3://other}]", True),
    "with a reason": ("storage: [{dev: s3://lake-dev, prod: s3://uat, same: A trial.}]", True),
}


@pytest.mark.parametrize(("places", "is_right"), ROWS.values(), ids=ROWS)
def test_a_row_that_replaces_the_projects(project, places, is_right):
    project.write("flowmap.yaml", PROJECT % (FIRST, SECOND))
    project.write("a.flowmap.yaml", CASE % ("prod", places))
    if is_right:
        project.passes(count=2)
    else:
        output = project.fails(passed=1)
        assert "a.flowmap.yaml:3: error invalid-row" in output
        assert "is the value for prod here, and for staging in the row" in output


@pytest.mark.parametrize(("servers", "failures"), [("", 1), ("servers: separate", 0)])
def test_one_connection_in_the_rows_of_two_cases(project, servers, failures):
    project.write("flowmap.yaml", f"source: dev\nenvironments: [staging, prod]\nderive: true\n{servers}")
    places = "storage: ['s3://lake-{{ env }}'], connections: [{dev: warehouse, staging: %s, prod: %s}]"
    project.write("a.flowmap.yaml", CASE % ("staging", places % (FIRST, SECOND)))
    project.write("b.flowmap.yaml", CASE % ("prod", places % (THIRD, FIRST)))
    result = project.pytest()
    result.assert_outcomes(passed=3 - failures, failed=failures)
    assert (f"`{FIRST}` is the value for prod here" in result.stdout.str()) == bool(failures)


def test_a_known_fault_of_a_row_is_new_in_another_environment(project):
    table = PROJECT % (FIRST, SECOND)
    project.write("flowmap.yaml", table.replace("s3://uat", "tbd"))
    project.write("a.flowmap.yaml", "package: flow.json\nenvironments: [prod]")
    project.flowmap("baseline")
    project.passes(count=2)
    project.write("flowmap.yaml", table.replace("s3://live", "tbd"))
    assert "The value for prod is `tbd`" in project.fails(passed=1)


def test_a_baseline_of_format_1_still_accepts_a_faulty_row_and_gains_the_environments(project):
    project.write("flowmap.yaml", (PROJECT % (FIRST, SECOND)).replace("s3://uat", "tbd"))
    project.write("a.flowmap.yaml", "package: flow.json\nenvironments: [prod]")
    entry = {"test": "a.flowmap.yaml::a[prod]", "code": "invalid-row", "subject": "place:s3://lake-dev"}
    entry["found"] = "tbd"
    file = project.write("flowmap-baseline.json", json.dumps({"format": 1, "entries": [entry]}))
    assert "unused-baseline" not in project.passes(count=2)
    assert "0 added, 0 removed" in project.flowmap("baseline").stdout
    assert json.loads(file.read_text()) == {"format": 2, "entries": [entry | {"environments": ["staging"]}]}
    assert "unused-baseline" not in project.passes(count=2)


@pytest.mark.parametrize(
    ("connection", "servers", "production", "failures"),
    [
        (SNOWFLAKE, "separate", "UAT", 1),
        (SNOWFLAKE, "separate", "FINANCE", 0),
        (SNOWFLAKE, "separate", "UAT, same: A trial.", 0),
        (SQL_SERVER, "separate", "UAT", 0),
        (SNOWFLAKE, "{dev: one, staging: one, prod: one}", "UAT", 0),
    ],
    ids=["one account", "two databases", "with a reason", "two servers", "two connections"],
)
def test_one_database_in_the_rows_of_two_cases(project, connection, servers, production, failures):
    project.write("flowmap.yaml", WITH_SERVERS % servers)
    rows = {"a": "{dev: A, staging: UAT, prod: SALES}", "b": f"{{dev: B, staging: QA, prod: {production}}}"}
    for name, row in rows.items():
        step = target(connection, f"S/{name}", {"Database": "$$db"})
        files = export(package(step, file=f"{name}.param", db=name.upper()))
        (project.path / f"{name}.zip").write_bytes(zipped(files))
        project.write(f"{name}.flowmap.yaml", f"package: {name}.zip\nplaces: {{databases: [{row}]}}")
    result = project.pytest()
    result.assert_outcomes(passed=5 - failures, failed=failures)
    assert ("`UAT` is the value for prod here, and for staging" in result.stdout.str()) == bool(failures)
