"""Environments that are, or may be, deployed to one cluster need databases of their own."""

import pytest

from pytest_flowmap.api import case_from_python
from pytest_flowmap.engine import dry_run
from tests.datahub.support import found, write

BASE = "mlDHFVersion=6.0.0\ninputFolder=inbox\n"
MODULES = "property:mlModulesDbName"
OTHERS = [f"ml{part}{kind}DbName" for part in ("Staging", "Final") for kind in ("Schemas", "Triggers")]


def own(name, *, but=()):
    """The lines that give an environment its own databases."""
    keys = ("mlStagingDbName", "mlFinalDbName", "mlModulesDbName", *OTHERS)
    return "".join(f"{key}={name}-{key[2:-6]}\n" for key in keys if key not in but)


IN_THE_LAB = f"mlHost=lab\n{own('a')}"


def deploy(project, base="", dev=IN_THE_LAB, staging="", prod="", given=None, **case):
    files = {"gradle.properties": BASE + base}
    for name, text in {"dev": dev, "staging": staging, "prod": prod}.items():
        files[f"gradle-{name}.properties"] = f"team=books\n{text}"
    rules = {"properties": {"environmentName": "prod", **(given or {})}}
    keys = {"package": write(project, files), "rules": rules, "source": "dev", "environment": "prod", **case}
    return dry_run(case_from_python("test", keys, project))


def table(*more):
    rows = [
        {"dev": f"a-{kind}", "staging": f"b-{kind}", "prod": f"c-{kind}"} for kind in ("Staging", "Final")
    ]
    return {"databases": [*rows, *more]}


@pytest.mark.parametrize(
    ("hosts", "words"),
    [
        ({}, "Neither names its cluster"),
        ({"base": "mlHost=localhost"}, "Neither names its cluster"),
        ({"staging": "mlHost=CHANGEME", "prod": "mlHost=CHANGEME"}, "Neither names its cluster"),
        ({"base": "mlHost=live"}, "from `gradle.properties`"),
        ({"base": "mlHost=live", "prod": "mlHost=LIVE"}, "from `gradle.properties`"),
    ],
)
def test_the_same_databases_where_the_files_do_not_show_two_clusters(project, hosts, words):
    result = deploy(project, **hosts)
    assert found(result) == [("warning", "collision", "property:mlHost")]
    assert words in result.findings[0].message and "`staging`" in result.findings[0].message
    assert "collision" not in str(found(deploy(project, servers="separate", **hosts)))
    assert found(deploy(project, given={"mlHost": "another"}, **hosts)) == []
    allow = [{"code": "collision", "subject": "property:mlHost", "reason": "The pipeline gives the host."}]
    assert found(deploy(project, allow=allow, **hosts)) == []


def test_the_source_counts_even_without_a_file(project):
    write(project, {"gradle.properties": BASE, "gradle-prod.properties": "a=b"})
    keys = {"package": project, "rules": {"properties": {"environmentName": "prod"}}, "source": "qa"}
    result = dry_run(case_from_python("test", keys | {"environment": "prod"}, project))
    assert found(result) == [("warning", "collision", "property:mlHost")]


def test_a_step_that_stays_on_the_host_that_the_source_sets(project):
    steps = ("mlStagingDbName", "mlFinalDbName")
    files = {"dev": f"mlHost=lab\n{own('a', but=steps)}", "prod": f"mlHost=lab\n{own('c', but=steps)}"}
    assert {each[:2] for each in found(deploy(project, **files))} == {("error", "untouched")}
    assert {each[0] for each in found(deploy(project, servers="separate", **files))} == {"warning"}


def one_modules_database(host="mlHost=live\n", key="mlModulesDbName"):
    return {"staging": host + own("b", but=[key]), "prod": host + own("c", but=[key])}


@pytest.mark.parametrize("case", [{}, {"places": table()}], ids=["no table", "table"])
def test_one_modules_database_on_one_host(project, case):
    result = deploy(project, **one_modules_database(), **case)
    assert found(result) == [("error", "collision", MODULES)]
    assert "Set `mlModulesDbName` in `gradle-prod.properties`" in result.findings[0].message
    assert found(deploy(project, given={"mlModulesDbName": "c"}, **one_modules_database(), **case)) == []


@pytest.mark.parametrize(
    ("files", "servers", "severities"),
    [
        (one_modules_database(""), {"dev": "lab", "staging": "live", "prod": "live"}, ["error"]),
        (one_modules_database(), "separate", ["warning"]),
        (one_modules_database(""), "separate", []),
        (one_modules_database("") | {"base": "mlHost=live"}, None, ["warning"]),
        (one_modules_database() | {"staging": "mlHost=other"}, None, []),
    ],
)
@pytest.mark.parametrize("case", [{}, {"places": table()}], ids=["no table", "table"])
def test_how_sure_it_is_that_the_modules_are_shared(project, files, servers, severities, case):
    result = deploy(project, servers=servers, **case, **files)
    assert found(result) == [(severity, "collision", MODULES) for severity in severities]


def test_modules_on_a_host_that_no_file_names_are_listed_as_not_checked(project):
    result = deploy(project, **one_modules_database(""))
    assert found(result) == []
    assert any("modules database" in line and "`staging`" in line for line in result.unchecked)


def test_the_sources_modules_database_gives_one_finding(project):
    dev, prod = (f"mlHost=lab\n{own(name)}mlModulesDbName=dev-MODULES" for name in "ac")
    assert found(deploy(project, dev=dev, prod=prod)) == [("error", "collision", MODULES)]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"shared": "data-hub-MODULES"}, []),
        ({"same": "One release for both."}, []),
        ({"same": {"environments": ["dev", "prod"], "reason": "An old habit."}}, ["collision"]),
    ],
)
def test_a_row_may_say_that_the_modules_are_shared(project, row, expected):
    values = {"dev": "a-Modules", "staging": "data-hub-MODULES", "prod": "data-hub-MODULES"}
    result = deploy(project, places=table(row if "shared" in row else values | row), **one_modules_database())
    assert [finding.code for finding in result.findings if finding.subject == MODULES] == expected


def test_a_file_with_the_same_host_and_databases_may_be_for_the_same_environment(project):
    lines = f"mlHost=live\n{own('c')}"
    assert found(deploy(project, staging=lines, prod=lines)) == [("warning", "collision", MODULES)]


def test_schemas_and_triggers_are_deployed_too(project):
    files = one_modules_database(key="mlFinalSchemasDbName")
    assert found(deploy(project, **files)) == [("warning", "collision", "property:mlFinalSchemasDbName")]
