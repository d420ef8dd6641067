"""What each environment reads and writes, in the reports and in `flowmap explain`."""

import json
import re
import shutil

import pytest

from pytest_flowmap.reports import maplocations, record
from tests.harness.sample import MOVES_ALL, PLACES, definition
from tests.support import FIXTURES

BY_ENVIRONMENT = MOVES_ALL.replace("lake-prod", '"lake-{{ env }}"')


def environments(project, *arguments):
    project.pytest("--flowmap-report=r.json", *arguments)
    data = json.loads((project.path / "r.json").read_text(encoding="utf-8"))
    return {environment["name"]: environment for environment in data["environments"]}


def counts(environment):
    return {
        place["cell"]: (place["writes"], place["reads"], place["uses"]) for place in environment["places"]
    }


def faults(environment):
    locations = [location for place in environment["places"] for location in place["locations"]]
    return [(each["severity"], each["code"], each["after"]) for each in locations if each["code"]]


@pytest.mark.parametrize("rest", [PLACES, "environments: [staging, prod]"], ids=["places", "no places"])
def test_each_environment_has_its_places_and_a_table_lies_in_its_connection(project, rest):
    project.write("a.flowmap.yaml", BY_ENVIRONMENT + rest)
    found = environments(project)
    for name in ("staging", "prod"):
        bucket, connection = found[name]["places"]
        assert (bucket["place"], bucket["cell"]) == ("s3://lake-dev", f"s3://lake-{name}")
        assert (bucket["writes"], bucket["reads"]) == (1, 2)
        assert bucket["locations"][0]["after"] == f"s3://lake-{name}/out/clean.csv"
        assert (connection["kind"], connection["place"]) == ("connection", "warehouse")
        assert [(each["access"], each["after"]) for each in connection["locations"]] == [
            ("read", "sales.rates")
        ]


def test_a_misplaced_location_shows_where_it_really_lands(project):
    project.write("a.flowmap.yaml", MOVES_ALL.replace("lake-prod", "lake-staging") + PLACES)
    prod = environments(project, "--flowmap-report=r.md")["prod"]
    assert "s3://lake-prod" not in counts(prod) and counts(prod)["s3://lake-staging"] == (1, 2, 0)
    assert faults(prod)[0] == ("error", "misplaced", "s3://lake-staging/out/clean.csv")
    row = "| ❌ **prod** | 1 failed | <code>s3://lake-staging</code> (1, create) ❌ misplaced |"
    assert row in (project.path / "r.md").read_text(encoding="utf-8")


def test_a_collision_between_packages_is_on_the_map(project):
    project.write("other.json", json.dumps(definition(bucket="pond-dev")))
    project.write("flowmap.yaml", "environments: [prod]")
    project.case()
    project.write(
        "b.flowmap.yaml", MOVES_ALL.replace("flow.json", "other.json").replace("lake-dev", "pond-dev")
    )
    assert ("error", "collision", "s3://lake-prod/out/clean.csv") in faults(environments(project)["prod"])


def test_a_broken_link_is_marked_only_in_its_environment(project):
    reader = definition(first_path="/out/clean.csv")
    reader["data"]["flows"][0]["outputobjects"] = []
    project.write("reader.json", json.dumps(reader))
    project.write("flowmap.yaml", "environments: [staging, prod]")
    project.write("writer.flowmap.yaml", MOVES_ALL.replace("lake-prod", "lake-staging"))
    project.write("reader.flowmap.yaml", BY_ENVIRONMENT.replace("flow.json", "reader.json"))
    found = environments(project)
    assert ("error", "broken-link", "s3://lake-prod/out/clean.csv") in faults(found["prod"])
    assert "broken-link" not in [code for _, code, _ in faults(found["staging"])]


def test_only_what_would_be_deployed_counts_and_only_once(project):
    project.case("""
        environments: [prod]
        cases:
          - {name: a}
          - {name: again, forbid: [customers]}
          - {name: mistake, rules: {valueImportRules: []}, fails_with: [untouched]}
          - {name: known, rules: {valueImportRules: []}, marks: [xfail]}
          - {name: unreadable, package: missing.json}
    """)
    prod = environments(project)["prod"]
    assert counts(prod)["s3://lake-prod"] == (1, 2, 0) and "s3://lake-dev" not in counts(prod)
    assert (prod["status"], prod["tests_left_out"]) == ("failed", 2)


def test_a_flood_of_readers_hides_no_writer_and_no_other_place(project):
    project.write("flow.json", json.dumps(definition(extra_files=1000)))
    project.case()
    bucket, connection = environments(project)[None]["places"]
    assert (bucket["writes"], bucket["reads"], len(bucket["locations"])) == (1, 1002, 299)
    assert bucket["locations"][0]["access"] == "write" and connection["locations"]


def test_explain_prints_the_map_over_several_tests(project):
    project.write("a.flowmap.yaml", BY_ENVIRONMENT + PLACES)
    project.write("other.json", json.dumps(definition()).replace("clean.csv", "other.csv"))
    project.write("b.flowmap.yaml", BY_ENVIRONMENT.replace("flow.json", "other.json") + PLACES)
    only_map = project.flowmap("explain", ".", "--env", "prod", "--map").stdout
    assert only_map.splitlines()[:6] == [
        "prod: 2 tests",
        "",
        "Writes in prod",
        "  s3://lake-prod  (storage, was s3://lake-dev)",
        "    …/out/clean.csv  output:Clean orders  create  (a[prod])",
        "    …/out/other.csv  output:Clean orders  create  (b[prod])",
    ]
    assert project.flowmap("explain", ".", "--env", "prod").stdout.endswith(only_map)


def test_the_map_alone_does_not_hide_errors(project):
    project.case("forbid: [sales]")
    result = project.flowmap("explain", ".", "--map")
    assert result.exit_code == 1 and "which `flowmap explain` lists without --map" in result.stdout


def test_no_map_is_made_unless_a_report_is_asked_for(project, monkeypatch):
    monkeypatch.delattr(maplocations, "_groups_of")
    project.case()
    project.passes()
    project.passes("--flowmap-report=r.sarif")
    project.pytest("--flowmap-report=r.md").assert_outcomes(failed=1)


@pytest.mark.parametrize("rest", [PLACES, "environments: [prod]"], ids=["misplaced", "untouched"])
def test_a_missing_rule_is_reported_in_the_file_where_it_belongs(project, rest):
    other = {"tableName": "connections", "onCondition": {"uuid": "other"}, "withCondition": {"id": 7}}
    project.write("objects.json", f"[\n{json.dumps(other)}]")
    project.write("values.json", '[{"type": "fileLocation", "on": "/orders/", "with": "sold"}]')
    rules = "rules:\n  objectImportRules: objects.json\n  valueImportRules: values.json\n"
    project.write("a.flowmap.yaml", f"package: flow.json\n{rules}{rest}")
    lines = project.fails("-k", "prod").splitlines()
    assert any(line.startswith("objects.json:1: error") for line in lines)
    assert any(line.startswith("values.json:1: error") and "output:Clean orders" in line for line in lines)


def marked(environment):
    """Of each location that has an error: its place, and where it points."""
    return {
        (place["place"], each["after"])
        for place in environment["places"]
        for each in place["locations"]
        if each["severity"] == "error"
    }


@pytest.mark.parametrize(
    "rule",
    ["", "    - {type: s3Bucket, on: lake-dve, with: lake-prod}"],
    ids=["no rule", "a rule that matches nothing"],
)
def test_without_a_table_all_that_stays_in_development_is_marked(project, rule):
    project.write("a.flowmap.yaml", f"package: flow.json\nrules:\n  valueImportRules:\n{rule or '    []'}")
    with (project.path / "a.flowmap.yaml").open("a") as case:
        case.write("\n  objectImportRules: []\nenvironments: [prod]\ntarget: {deployment: 1}")
    prod = environments(project)["prod"]
    everything = {(place["place"], each["after"]) for place in prod["places"] for each in place["locations"]}
    assert marked(prod) == everything and len(everything) == 4


def test_a_connection_that_is_reported_once_marks_each_table_behind_it(project):
    project.write(
        "a.flowmap.yaml",
        f"""
        package: {json.dumps(str(FIXTURES / "informatica/export"))}
        environments: [prod]
        rules:
          importMapping:
            connections: {{Sandbox_Files: Prod_Files, Sandbox_Snowflake: Prod_Snowflake}}
        """,
    )
    prod = environments(project, "--flowmap-report=r.html")["prod"]
    (oracle,) = (place for place in prod["places"] if place["place"] == "Sandbox_Oracle")
    assert {each["code"] for each in oracle["locations"]} == {"untouched"}
    assert "Sandbox_Files" not in {place for place, _ in marked(prod)}
    the_map = (
        (project.path / "r.html")
        .read_text(encoding="utf-8")
        .partition('id="map"')[2]
        .partition("</section>")[0]
    )
    assert all(f">{each['after']}</a>" in the_map for each in oracle["locations"])


def test_a_fault_of_a_row_marks_what_lands_there(project):
    project.write("flowmap.yaml", PLACES.replace("s3://lake-prod", "s3://lake-staging") + "derive: true")
    project.write("a.flowmap.yaml", "package: flow.json")
    assert ("error", "invalid-row", "s3://lake-staging/in/orders.csv") in faults(
        environments(project)["prod"]
    )


def test_a_connection_that_keeps_its_name_on_another_server_says_so(project):
    package = json.dumps(str(FIXTURES / "informatica/export"))
    project.write("a.flowmap.yaml", f"package: {package}\nenvironments: [prod]\nservers: separate")
    project.pytest("--flowmap-report=r.html")
    page = (project.path / "r.html").read_text(encoding="utf-8")
    assert "on a server of its own" in page and "its server's own" in page


def test_every_collision_of_a_folded_finding_is_marked(project):
    project.write("flowmap.yaml", "environments: [prod]")
    for number in range(13):
        for side in ("lake", "pond"):
            flow = json.dumps(definition(bucket=f"{side}-dev")).replace("clean.csv", f"clean{number}.csv")
            project.write(f"{side}{number}.json", flow)
            rules = MOVES_ALL.replace("flow.json", f"{side}{number}.json").replace("lake-dev", f"{side}-dev")
            project.write(f"{side}{number}.flowmap.yaml", rules)
    marked = {after for _, code, after in faults(environments(project)["prod"]) if code == "collision"}
    assert marked == {f"s3://lake-prod/out/clean{number}.csv" for number in range(13)}


def test_a_faulty_place_is_marked_however_many_places_a_test_has(project, monkeypatch):
    monkeypatch.setattr(record, "_LOCATIONS_KEPT", 2)
    text = json.dumps(definition(extra_files=4))
    for number in range(5, 9):
        text = text.replace(
            f'"lake-dev", "path": "/in/{number}.csv"', f'"b{number}", "path": "/in/{number}.csv"'
        )
        text = text.replace(f"s3://lake-dev/in/{number}.csv", f"s3://b{number}/in/{number}.csv")
    project.write("flow.json", text)
    project.case()
    marked = {after for _, _, after in faults(environments(project)[None])}
    assert marked >= {f"s3://b{number}/in/{number}.csv" for number in range(5, 9)}


def test_the_map_counts_a_case_file_that_cannot_be_read(project):
    project.case("environments: [prod]")
    project.write("broken.flowmap.yaml", "rulez: 1")
    project.pytest("--flowmap-report=r.html")
    assert "Not on the map: 1 test" in (project.path / "r.html").read_text(encoding="utf-8")


def a_table_that_two_packages_now_write(project, rest=""):
    for name in ("Sandbox", "Scratch"):
        folder = shutil.copytree(FIXTURES / "informatica/export", project.path / name)
        for file in (file for file in folder.rglob("*") if file.is_file()):
            file.write_bytes(file.read_bytes().replace(b"Sandbox_", f"{name}_".encode()))
            file.rename(file.with_name(file.name.replace("Sandbox_", f"{name}_")))
        mapping = {f"{name}_{kind}": f"Prod_{kind}" for kind in ("Files", "Oracle", "Snowflake")}
        rules = json.dumps({"importMapping": {"connections": mapping}})
        project.write(f"{name}.flowmap.yaml", f"package: {name}\nrules: {rules}\n")
    project.write("flowmap.yaml", f"environments: [prod]\n{rest}")


@pytest.mark.parametrize(
    ("rest", "severity"),
    [("", "error"), ("allow: [{code: collision, subject: '*', reason: Meant.}]", "allowed")],
)
def test_a_fault_across_tests_marks_a_table_behind_a_connection(project, rest, severity):
    a_table_that_two_packages_now_write(project, rest)
    places = environments(project)["prod"]["places"]
    (snowflake,) = (place for place in places if place["place"] == "Scratch_Snowflake")
    assert (severity, "collision") in {(each["severity"], each["code"]) for each in snowflake["locations"]}


def test_an_entity_is_not_labelled_with_the_cluster_that_it_has_left(project):
    case = f"{FIXTURES}/atlas/replication.flowmap.yaml::everything moves to dr"
    project.pytest(case, "--flowmap-report=r.html")
    page = (project.path / "r.html").read_text(encoding="utf-8")
    labels = re.findall(r">([^<]*)</a>", page.partition('id="map"')[2].partition("</section>")[0])
    assert any(label.startswith("stocks") for label in labels) and not any(
        "@cl1" in label for label in labels
    )
