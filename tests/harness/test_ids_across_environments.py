"""One id or uuid cannot be right for two environments."""

import json

from tests.trifacta.build import PROD_UUID, WAREHOUSE, cases, file_input, file_output, nested, table_input
from tests.trifacta.test_settings import NEXT_FLOW, PARTS, with_settings

CASE = "package: flow.json\nsource: dev\nderive: true\n"


@cases("staging, is_reported", one_id=(87, True), two_ids=(86, False))
def test_a_manual_change(project, staging, is_reported):
    project.write("flow.json", json.dumps(with_settings(nested(*PARTS), url=NEXT_FLOW)))
    project.write(
        "a.flowmap.yaml",
        CASE + f"environments: {{staging: {{next: {staging}}}, prod: {{next: 87}}}}\n"
        "places: {storage: ['gs://lake-{{ env }}']}\n"
        "rules: {manualChanges: [{from: flows/12, to: 'flows/{{ next }}'}]}\n",
    )
    assert ("warning collision: webhook:Next" in project.passes(count=3)) == is_reported


@cases("staging, is_reported", one_list=(PROD_UUID, True), two_lists=(PROD_UUID.replace("2", "3"), False))
def test_the_connections_of_separate_servers(project, staging, is_reported):
    project.write("flow.json", json.dumps(nested(table_input("s.t"))))
    for name, uuid in (("staging", staging), ("prod", PROD_UUID)):
        project.write(f"{name}.json", json.dumps([WAREHOUSE | {"uuid": uuid}]))
    project.write(
        "a.flowmap.yaml",
        CASE + "environments: [staging, prod]\nservers: separate\nplaces: {}\n"
        "target: {connections: '{{ env }}.json'}\n",
    )
    assert ("warning collision" in project.passes(count=3)) == is_reported


def deployed(project, servers, staging=4, rest="derive: true\nplaces: {storage: ['s3://lake-{{ env }}']}\n"):
    parts = file_input("s3://lake-dev/a.csv"), file_output("s3://lake-dev/b.csv")
    project.write("flow.json", json.dumps(nested(*parts)))
    project.write(
        "a.flowmap.yaml",
        f"package: flow.json\nsource: dev\nenvironments: {{staging: {{id: {staging}}}, prod: {{id: 4}}}}\n"
        f"servers: {servers}\ntarget: {{deployment: '{{{{ id }}}}'}}\n{rest}",
    )


ONE_SERVER = "{dev: lab, staging: live, prod: live}"


def test_one_deployment_for_two_environments_on_one_server(project):
    deployed(project, ONE_SERVER)
    assert "a.flowmap.yaml:5: error collision: deployment:4" in project.fails(passed=2)


def test_one_deployment_only_warns_where_the_servers_are_not_known(project):
    deployed(project, "null")
    assert "warning collision: deployment:4" in project.passes(count=3)


@cases("servers, staging", two_ids=(ONE_SERVER, 5), two_servers=("separate", 4))
def test_two_deployments(project, servers, staging):
    deployed(project, servers, staging)
    assert "collision" not in project.passes(count=3)


def test_equal_ids_on_two_servers_do_not_excuse_a_shared_output(project):
    rules = "rules: {valueImportRules: [{type: s3Bucket, on: lake-dev, with: lake-live}]}\n"
    deployed(project, "separate", rest=rules)
    assert "error collision: output:" in project.fails(passed=2)
