"""A row under `names` finds the source's value under a secret's name, and nothing shows that value."""

import json
import shutil

import pytest

from fixtures.informatica.builder import export, zipped
from tests.atlas.support import entity, members, write_zip
from tests.informatica.assets import package as task_and_mapping
from tests.support import FIXTURES
from tests.trifacta.build import file_input, flow_of, nested

KEY, PROD_KEY = "q7Zk41xw", "m3Vb92rt"
TABLE = "source: dev\nenvironments: [prod]\nplaces:\n  names: [{{dev: {}, prod: {}}}]\n"


def trifacta(project, value, field=lambda value: {"credentials": {"value": value}}):
    definition = nested(file_input("s3://lake-dev/a.csv"))
    flow_of(definition)["extras"] = field(value)
    project.write("flow.json", json.dumps(definition))
    return "  storage: ['s3://lake-{{ env }}']\npackage: flow.json\nderive: true\n"


def trifacta_pair(project, value):
    return trifacta(project, value, lambda value: [{"key": "api_token", "value": value}])


def atlas(project, value):
    path = entity("hdfs_path", "/in@cl1", name="in", path="/in") | {"customAttributes": {"apiKey": value}}
    file = write_zip(project.path, members([path]))
    return f"  storage: [{{shared: /in}}]\n  clusters: [{{shared: cl1}}]\npackage: {file.name}\n"


def datahub(project, value):
    hub = shutil.copytree(FIXTURES / "datahub/library-6x", project.path / "hub", dirs_exist_ok=True)
    with (hub / "gradle.properties").open("a") as file:
        file.write(f"mlPassword={value}\n")
    return (
        "  databases: [{dev: library-STAGING, prod: library-prod-STAGING}, "
        "{dev: library-FINAL, prod: library-prod-FINAL}]\n  storage: ['/srv/library-{{ env }}']\n"
        "package: hub\nrules: {properties: {environmentName: prod}}\n"
    )


def informatica(project, value, keys=lambda value: {"credentials": {"value": value}}):
    (project.path / "export.zip").write_bytes(zipped(export(task_and_mapping(file=None, keys=keys(value)))))
    return "  runtimes: [{dev: Dev_Agents, prod: Prod_Agents}]\npackage: export.zip\nderive: true\n"


def informatica_property(project, value):
    properties = {"sessionPropertiesList": [{"name": "Proxy Password", "value": value}]}
    return informatica(project, value, lambda _: properties)


PACKAGES = pytest.mark.parametrize(
    "package", [trifacta, trifacta_pair, atlas, datahub, informatica, informatica_property]
)


def write_case(project, package, value, row=(KEY, PROD_KEY)):
    project.write("a.flowmap.yaml", TABLE.format(*row) + package(project, value))


@PACKAGES
def test_the_sources_value_is_found_and_not_shown(project, package):
    write_case(project, package, f"Yy8Yy8.{KEY}")
    reports = [f"report.{ending}" for ending in ("json", "html", "md", "sarif")]
    output = project.fails("-v", *(f"--flowmap-report={name}" for name in reports))
    assert "error leftover" in output and "looks like a secret" in output
    output += "".join((project.path / name).read_text(encoding="utf-8") for name in reports)
    output += project.flowmap("explain", "a.flowmap.yaml").output
    assert [piece for piece in (KEY, PROD_KEY, "Yy8Yy8") if piece in output] == []


@PACKAGES
@pytest.mark.parametrize("value", [PROD_KEY, "a.lake-dev.library-FINAL"], ids=["its own", "a place's name"])
def test_another_secret_passes(project, package, value):
    write_case(project, package, value)
    assert "leftover" not in project.passes()


def test_one_plain_word_only_warns(project):
    write_case(project, datahub, "heron-77", ("heron-77", "egret-88"))
    assert "heron" not in project.fails()
    write_case(project, datahub, "heron", ("heron", "egret"))
    output = project.passes()
    assert "warning leftover: property:mlPassword" in output and "heron" not in output


def test_a_row_that_gives_two_environments_one_secret(project):
    write_case(project, datahub, KEY, (KEY, KEY))
    output = project.fails()
    assert "error invalid-row" in output and KEY not in output
