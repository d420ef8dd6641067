"""What only several tests or several files show: unused rows, a broken table, and inherited `derive`."""

import json

import pytest

from pytest_flowmap import run, run_case
from tests.support import FIXTURES
from tests.trifacta import build

TABLE = """\
source: dev
environments: [prod]
derive: true
target: {deployment: 4}
places:
  storage:
    - s3://lake-{{ env }}
    - s3://reports-{{ env }}
"""
SPARE = "    - s3://spare-{{ env }}\n"
UNUSED = "invalid-row: place:s3://spare-dev"


def write_flow(project, name, *uris):
    source, output = uris or ("s3://lake-dev/in/a.csv", f"s3://reports-dev/{name}.csv")
    flow = build.nested(build.file_input(source), build.file_output(output))
    project.write(f"exports/{name}.json", json.dumps(flow))


@pytest.fixture
def team(project):
    write_flow(project, "a")
    write_flow(project, "b", "s3://lake-dev/in/b.csv", "s3://lake-dev/out/b.csv")
    return project


def write_project(team, table):
    team.write("flowmap.yaml", table)
    for name in "ab":
        team.write(f"{name}.flowmap.yaml", f"package: exports/{name}.json")


def two_environments(text):
    return text.replace("[prod]", "{staging: {id: 3}, prod: {id: 4}}").replace(
        "deployment: 4", "deployment: '{{ id }}'"
    )


@pytest.mark.parametrize(
    ("text", "count"),
    [
        pytest.param("package: exports/a.json\n" + TABLE, 1, id="a lone case"),
        pytest.param("package: exports/a.json\n" + two_environments(TABLE), 3, id="two environments"),
        pytest.param("package: exports/*.json\n" + TABLE, 3, id="a glob"),
        pytest.param("package: exports/*.json\n" + two_environments(TABLE), 7, id="both"),
    ],
)
def test_a_row_that_no_package_of_a_case_uses_is_one_warning(team, text, count):
    team.write("a.flowmap.yaml", text)
    team.passes("--flowmap-strict", count=count)
    team.write("a.flowmap.yaml", text + SPARE)
    assert UNUSED in team.passes(count=count)
    team.fails("--flowmap-strict", passed=count - 1)


@pytest.mark.parametrize("arguments", [(), ("-n", "2")], ids=["one process", "xdist"])
def test_a_row_that_no_package_of_a_project_uses_is_one_warning(team, arguments):
    write_project(team, TABLE + SPARE)
    output = team.fails("--flowmap-strict", *arguments, passed=2)
    assert f"flowmap.yaml:9: warning {UNUSED}" in output and "place:s3://reports-dev" not in output


def test_a_row_that_another_case_uses_is_not_unused_when_one_case_is_selected(team):
    write_project(team, TABLE)
    team.passes("--flowmap-strict", "b.flowmap.yaml")
    team.passes("--flowmap-strict", "flowmap.yaml")


def test_shared_rows_and_names_may_match_nothing(team):
    write_project(team, TABLE + "    - shared: s3://ref\n  names: ['vpc-{{ env }}']")
    team.passes("--flowmap-strict", count=3)


def test_an_unused_row_can_be_allowed(team):
    allow = "allow: [{code: invalid-row, subject: 'place:s3://spare-dev', reason: For next month.}]\n"
    write_project(team, allow + TABLE + SPARE)
    team.passes("--flowmap-strict", count=3)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("{dev: tbd, prod: sales}", "is a placeholder"),
        ("{dev: s_prod, staging: s, prod: s_prod}", "is a copy"),
    ],
)
def test_a_row_that_matches_nothing_since_its_source_value_is_spoilt_fails(team, row, said):
    write_project(team, f"{TABLE}  databases: [{row}]")
    assert said in team.fails(passed=2)


@pytest.mark.parametrize("arguments", [(), ("-n", "2")], ids=["one process", "xdist"])
def test_a_table_that_cannot_be_read_fails_once(team, arguments):
    write_project(team, two_environments(TABLE) + "    - {dev: s3://x, staging: s3://y, prod: }")
    result = team.pytest(*arguments)
    result.assert_outcomes(failed=1, skipped=4)
    assert "flowmap.yaml:9: `s3://x` has no value for `prod`" in result.stdout.str()


def test_a_table_that_cannot_be_read_fails_whichever_tests_are_selected(team):
    write_project(team, TABLE + "    - {dev: s3://x, prod: }")
    team.fails("b.flowmap.yaml")


def test_a_cases_row_replaces_the_inherited_one(team):
    write_project(team, TABLE)
    team.write(
        "a.flowmap.yaml", "package: exports/a.json\nplaces: {storage: [{dev: s3://lake-dev, prod: s3://own}]}"
    )
    assert run_case("a.flowmap.yaml").find("$.inputs[*].bucket") == ["own"]
    assert run_case("b.flowmap.yaml").find("$.inputs[*].bucket") == ["lake-prod"]


LAKE_ONLY = (
    "package: exports/a.json\nrules: {valueImportRules: [{type: s3Bucket, on: lake-dev, with: lake-prod}]}\n"
)


def test_a_case_with_its_own_rules_does_not_inherit_derive(team):
    write_project(team, TABLE)
    team.write("a.flowmap.yaml", LAKE_ONLY)
    output = team.fails("a.flowmap.yaml")
    assert "error misplaced: output:" in output and "does not inherit `derive`" in output
    team.write("a.flowmap.yaml", LAKE_ONLY + "derive: true")
    team.passes("a.flowmap.yaml")


def test_the_projects_own_rules_do_not_stop_derive(team):
    write_project(team, TABLE + LAKE_ONLY.partition("\n")[2])
    team.passes(count=3)


def derived(project, rows, *rules):
    return run(
        project.path / "exports/a.json",
        rules={"valueImportRules": [build.value_rule(*rule) for rule in rules]},
        target={"deployment": 4},
        places={"storage": rows},
        source="dev",
        environment="prod",
        derive=True,
    )


def test_derive_moves_the_bucket_while_a_written_rule_renames_a_folder(team):
    rows = ["s3://lake-{{ env }}", "s3://reports-{{ env }}"]
    result = derived(team, rows, ("fileLocation", "/^/in//", "/landing/"))
    assert (result.errors, result.find("$.inputs[*].uri")) == ([], ["s3://lake-prod/landing/a.csv"])


@pytest.mark.parametrize("folder", [[], ["/{{ env }}"]], ids=["alone", "beside a derived rule"])
def test_derive_does_not_undo_a_written_rule(project, folder):
    write_flow(project, "a", "s3://lake-dev/dev/a.csv", "s3://reports-dev/dev/b.csv")
    rows = [
        {"dev": "s3://lake-dev", "staging": "s3://lake-stg", "prod": "s3://lake-prod"},
        "s3://reports-{{ env }}",
    ]
    result = derived(project, rows + folder, ("s3Bucket", "lake-dev", "lake-stg"))
    assert [(error.code, error.subject) for error in result.errors] == [("misplaced", "input:a.csv")]
    assert result.find("$.inputs[*].bucket") == ["lake-stg"]
    assert "derived" not in result.errors[0].message


def test_derive_satisfies_a_hosts_row_and_a_folders_row(project):
    write_flow(project, "a", "hdfs:///data/dev/a.csv", "hdfs://nn1:8020/data/dev/b.csv")
    result = derived(
        project, ["hdfs:///data/{{ env }}", {"dev": "hdfs://nn1:8020", "prod": "hdfs://nn2:8020"}]
    )
    assert (result.errors, result.find("$.outputs[*].uri")) == ([], ["hdfs://nn2:8020/data/prod/b.csv"])


def test_derive_is_not_blamed_where_one_table_has_a_row_of_its_own(project):
    tables = [build.table_input(f"sandbox.web.{name}", None, kind="bigquery") for name in ("events", "users")]
    project.write("a.json", json.dumps(build.nested(*tables)))
    rows = [{"dev": "sandbox", "prod": "live"}, {"dev": "sandbox.web.events", "prod": "live.tracking.events"}]
    result = run("a.json", places={"databases": rows}, source="dev", environment="prod", derive=True)
    assert (result.errors, result.find("$.locations[*].after")) == (
        [],
        ["live.tracking.events", "live.web.users"],
    )


def with_script(project, script, *uris):
    flow = build.nested(build.file_input(uris[0]), build.file_output(uris[1]))
    build.flow_of(flow)["outputobjects"][0]["sqlscripts"] = [{"sqlScript": script, "type": "post"}]
    project.write("exports/a.json", json.dumps(flow))


def test_a_script_may_read_a_shared_folder_of_a_bucket_that_moves(project):
    with_script(project, "copy t from 's3://lake/ref/a'", "s3://lake/work/a.csv", "s3://lake/work/b.csv")
    rows = [{"dev": "s3://lake/work", "prod": "s3://prodlake/work"}, {"shared": "s3://lake/ref"}]
    assert derived(project, rows).errors == []


def test_a_script_is_searched_where_the_bucket_keeps_the_name_of_the_source(project):
    with_script(project, "unload ('select 1') to 's3://x-stg/a'", "s3://acme-dev/dev/a.csv", "s3://x-d/b.csv")
    rows = ["s3://acme-dev/{{ env }}", {"dev": "s3://x-d", "staging": "s3://x-stg", "prod": "s3://x-prod"}]
    (error,) = derived(project, rows).errors
    assert "s3://x-stg" in error.message and "staging's" in error.message


@pytest.mark.parametrize("new", ["hdfs://nn-east:9820", "s3a://lake"])
def test_derive_changes_a_port_or_drops_it(new):
    places = {
        "clusters": [{"dev": "cl1", "prod": "dr"}],
        "storage": [{"dev": "hdfs://nn-east:8020", "prod": new}],
    }
    keys = {"places": places, "source": "dev", "environment": "prod", "derive": True}
    result = run(FIXTURES / "atlas/stocks", target=FIXTURES / "atlas/target.yaml", **keys)
    (location,) = result.find("$.entities[?(@.typeName == 'hive_db')].attributes.location")
    assert (result.errors, location) == ([], f"{new}/warehouse/stocks.db")


def test_a_setting_is_no_rule_of_its_own(project):
    places = "{clusters: [{dev: CL1, prod: a}, {dev: CL2, prod: b}], storage: [{dev: /aa/bb, prod: /xx}]}"
    project.write("flowmap.yaml", f"source: dev\nenvironments: [prod]\nderive: true\nplaces: {places}")
    case = {"package": str(FIXTURES / "atlas/landing"), "target": str(FIXTURES / "atlas/target.yaml")}
    project.write(
        "a.flowmap.json", json.dumps(case | {"rules": {"options": {"updateTypeDefinition": "true"}}})
    )
    project.passes(count=2)
