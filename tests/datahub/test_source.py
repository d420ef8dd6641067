"""What the source environment has, and what another environment may not keep of it."""

import json

import pytest
from pytest import param

from pytest_flowmap import run
from pytest_flowmap.api import case_from_python
from pytest_flowmap.cases.loader import load_tests
from pytest_flowmap.engine import dry_run, verdict_of
from tests.datahub.support import CUSTOM_STEP, edited, flow, found, only, write
from tests.datahub.test_places import PLACES, promote
from tests.datahub.test_shared_cluster import own

DEV = "mlStagingDbName=library-STAGING\nmlFinalDbName=library-FINAL\ninputFolder=/srv/library-dev/inbox\n"
PROD = DEV.replace("library-", "library-prod-").replace("-prod-dev", "-prod")
DEV_HAS_A_FILE = {"gradle.properties": "mlDHFVersion=6.0.0", "gradle-dev.properties": DEV}


def before(result):
    return set(result.find("$.locations[*].before"))


def test_before_is_what_the_sources_file_sets(project):
    result = promote(project, DEV_HAS_A_FILE)
    assert before(result) == {"library-STAGING", "library-FINAL", "/srv/library-dev/inbox/books"}
    assert found(result) == []


def test_the_sources_file_wins_over_the_checkouts_environment(project):
    files = DEV_HAS_A_FILE | {"gradle-local.properties": "mlFinalDbName=mine"}
    assert "mine" not in before(promote(project, files))


def test_a_source_without_a_file_is_the_checkout(project):
    assert "mine" in before(promote(project, {"gradle-local.properties": "mlFinalDbName=mine"}))


def test_a_case_without_a_source_starts_from_the_checkout(project):
    result = run(write(project, DEV_HAS_A_FILE), rules={"properties": {"environmentName": "prod"}})
    assert before(result) == {"data-hub-STAGING", "data-hub-FINAL", None}


def test_the_sources_file_is_in_the_folder_that_the_rules_name(project):
    files = {"gradle.properties": "", "env/gradle-dev.properties": DEV, "env/gradle-prod.properties": PROD}
    rules = {"properties": {"environmentName": "prod", "environmentFileDir": "env"}}
    assert "library-FINAL" in before(promote(project, files, rules=rules))


@pytest.mark.parametrize("more", [{}, flow("Book/harmonize/tidy")], ids=["project", "upgrade"])
def test_swapped_databases_are_misplaced(project, more):
    swapped = PROD + "mlStagingDbName=library-prod-FINAL\nmlFinalDbName=library-prod-STAGING"
    result = promote(project, DEV_HAS_A_FILE | more | {"gradle-prod.properties": swapped})
    assert {error.code for error in result.errors} == {"misplaced"}


def test_the_source_itself_passes(project):
    rules = {"properties": {"environmentName": "dev"}}
    result = run(write(project, DEV_HAS_A_FILE), rules=rules, source="dev", environment="dev", places=PLACES)
    assert found(result) == []


def test_a_password_of_the_source_is_masked(project):
    files = edited(project, "steps/ingestion/loadBooks.step.json", "inputFilePath", "/srv/%%feedPassword%%")
    files |= DEV_HAS_A_FILE | {"gradle-dev.properties": f"{DEV}feedPassword=hunter2hunter2"}
    assert "hunter2" not in repr(promote(project, files).document)


def apart(project, in_dev="", in_prod="", *, environment="prod", servers="separate"):
    """A promotion to another server, without a table."""
    files = {
        "gradle.properties": "inputFolder=/srv/inbox",
        "gradle-dev.properties": f"mlHost=lab\n{in_dev}",
        "gradle-staging.properties": own("stg"),
        f"gradle-{environment}.properties": f"mlHost=live\n{in_prod}",
    }
    rules = {"properties": {"environmentName": environment}}
    return run(write(project, files), rules=rules, source="dev", environment=environment, servers=servers)


SHARED_WITH_STAGING = {"dev": "lab", "staging": "live", "prod": "live"}


@pytest.mark.parametrize("servers", ["separate", SHARED_WITH_STAGING])
@pytest.mark.parametrize(
    "setting", ["mlFinalDbName=library-dev-FINAL", "inputFolder=/srv/dev", "inputFolder=//nas/inbox"]
)
def test_without_a_table_the_sources_own_places_must_change(project, setting, servers):
    errors = apart(project, setting, setting, servers=servers).errors
    assert {(error.code, error.position.line) for error in errors} == {("untouched", 2)}
    assert f"Set `{setting.partition('=')[0]}` in `gradle-prod.properties`" in errors[0].message


def test_one_database_that_moves_does_not_excuse_the_steps_other(project):
    kept = "mlFinalDbName=dev-FINAL\nmlStagingDbName="
    errors = apart(project, f"{kept}dev-STAGING", f"{kept}live-STAGING").errors
    assert "step:mapBooks-mapping" in {error.subject for error in errors}


@pytest.mark.parametrize("servers", ["separate", SHARED_WITH_STAGING])
@pytest.mark.parametrize(("in_dev", "in_prod"), [("a-FINAL",) * 2, ("devices",) * 2, ("a-dev", "a")])
def test_without_a_table_other_names_may_stay(project, in_dev, in_prod, servers):
    assert found(apart(project, f"mlFinalDbName={in_dev}", f"mlFinalDbName={in_prod}", servers=servers)) == []


@pytest.mark.parametrize("environment", ["local", "development", "eu-dev"])
def test_another_development_environment_may_keep_the_name(project, environment):
    settings = "mlFinalDbName=a-dev\nmlJobDbName=a-dev-JOBS"
    assert found(apart(project, settings, settings, environment=environment)) == []


@pytest.mark.parametrize("host", ["lab", "LAB "])
def test_a_separate_server_may_not_have_the_sources_host(project, host):
    finding = only(apart(project, in_prod=f"mlHost={host}"))
    assert (finding.severity, finding.subject, finding.position.line) == ("warning", "property:mlHost", 2)
    assert "as it is in `dev`" in finding.message


def test_one_host_is_fine_on_one_server_or_on_this_machine(project):
    own_databases = f"mlHost=lab\n{own('own')}"
    assert found(apart(project, in_prod=own_databases, servers={"dev": "lab", "prod": "lab"})) == []
    assert found(apart(project, "mlHost=localhost", "mlHost=localhost")) == []


def test_on_the_sources_server_a_written_database_must_change(project):
    in_prod = "mlHost=lab\nmlModulesDbName=own-MODULES"
    errors = apart(project, in_prod=in_prod, servers={"dev": "lab", "prod": "lab"}).errors
    assert {error.code for error in errors} == {"untouched"}


@pytest.mark.parametrize(
    ("hosts", "servers", "severities"),
    [
        (("live", "live"), None, ["error", "warning"]),
        (("live", "live"), "separate", ["warning"]),
        (("stg", "live"), "separate", []),
        (("localhost", "localhost"), "separate", []),
        (("a", "b"), {"dev": "lab", "staging": "live", "prod": "live"}, ["error", "warning"]),
    ],
)
def test_two_environments_on_one_cluster_may_not_write_one_database(project, hosts, servers, severities):
    names = ("staging", "prod")
    files = {f"gradle-{name}.properties": f"mlHost={host}" for name, host in zip(names, hosts, strict=True)}
    package = write(project, files | {"gradle.properties": DEV.replace("library-dev", "library")})
    rules = {"properties": {"environmentName": "{{ env }}"}}
    case = {
        "package": str(package),
        "source": "dev",
        "environments": names,
        "servers": servers,
        "rules": rules,
    }
    (file := package.parent / "a.flowmap.json").write_text(json.dumps(case))
    verdicts = map(verdict_of, load_tests(file, {}))
    findings = [finding for verdict in verdicts for finding in (*verdict.failing, *verdict.tolerated)]
    assert {(each.severity, each.code) for each in findings} == {(each, "collision") for each in severities}


ARCHIVE = {"src/main/ml-config/databases/archive.json": {"database-name": "%%archive%%"}}


@pytest.mark.parametrize(
    ("key", "more"), [("mlModulesDbName", {}), ("mlFinalSchemasDbName", {}), ("archive", ARCHIVE)]
)
def test_a_database_that_no_step_uses_keeps_the_sources_name(project, key, more):
    finding = only(promote(project, more | {"gradle.properties": f"{DEV}{key}=library-dev-X"}))
    assert (finding.severity, finding.code, finding.subject) == ("warning", "leftover", f"property:{key}")
    assert found(promote(project, {"gradle-prod.properties": f"{PROD}{key}=library-prod-X"})) == []


@pytest.mark.parametrize("setting", ["mlModulesDbName=library-MODULES", "team=dev", "mlJobDbName=devices"])
def test_other_inherited_values_may_stay(project, setting):
    files = edited(project, CUSTOM_STEP, "options", {"a": f"%%{setting.partition('=')[0]}%%"})
    assert found(promote(project, files | {"gradle.properties": DEV + setting})) == []


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        param({"prod": "jobs"}, [("error", "leftover", "property:mlJobDbName")], id="own"),
        param({"prod": "dev-JOBS", "same": "One history for all."}, [], id="same"),
    ],
)
def test_a_row_decides_about_such_a_database(project, row, expected):
    places = {**PLACES, "databases": [*PLACES["databases"], {"dev": "dev-JOBS", **row}]}
    result = promote(project, {"gradle.properties": f"{DEV}mlJobDbName=dev-JOBS"}, places=places)
    assert [each for each in found(result) if each[1] == "leftover"] == expected


def test_a_test_that_deploys_another_environment(project):
    finding = only(run(project, rules={"properties": {"environmentName": "staging"}}, environment="prod"))
    assert (finding.severity, finding.subject) == ("warning", "property:environmentName")


@pytest.mark.parametrize(("environment", "in_gradle"), [("live", "prod"), ("prod", "prod-eu")])
def test_gradle_may_have_another_name_for_the_environment(project, environment, in_gradle):
    write(project, {"gradle-prod-eu.properties": f"mlHost=eu\n{PROD}"})
    rules = {"properties": {"environmentName": in_gradle}}
    assert found(run(project, rules=rules, environment=environment)) == []


def test_the_source_may_have_any_name_and_needs_neither_a_table_nor_servers(project):
    files = {"gradle-qa.properties": "mlFinalDbName=qa-FINAL", "gradle-prod.properties": "mlHost=live"}
    rules = {"properties": {"environmentName": "prod"}}
    result = run(write(project, files), rules=rules, source="qa", environment="prod")
    assert "qa-FINAL" in before(result)
    assert result.errors == []
    write(project, {"gradle-prod.properties": "mlFinalDbName=qa-FINAL"})
    result = run(project, rules=rules, source="qa", environment="prod")
    assert {error.code for error in result.errors} == {"untouched"}


ONLY_GIVEN = {"gradle.properties": "mlDHFVersion=6.0.0", "dev.properties": DEV}


def dry_run_with(project, files, rules):
    keys = {"source": "dev", "environment": "prod", "places": PLACES, "rules": rules}
    return dry_run(case_from_python("test", {"package": write(project, files), **keys}, project))


def given(text):
    return dict(line.split("=") for line in text.splitlines())


FOR_PROD = given(PROD) | {"environmentName": "prod"}
SWAPPED = FOR_PROD | {"mlStagingDbName": "library-prod-FINAL", "mlFinalDbName": "library-prod-STAGING"}


@pytest.mark.parametrize(
    "files", [{}, {"gradle-dev.properties": "mlFinalDbName=old"}], ids=["no file", "a file"]
)
def test_values_that_the_source_is_given_decide_the_row(project, files):
    rules = {"properties": FOR_PROD, "sourceProperties": given(DEV)}
    right = dry_run_with(project, ONLY_GIVEN | files, rules)
    assert right.findings == [] and "sourceProperties" not in str(right.unchecked)
    wrong = promote(project, rules=rules | {"properties": SWAPPED})
    assert {finding.code for finding in wrong.errors} == {"misplaced"}


def test_the_sources_values_may_be_in_a_file(project):
    rules = {"properties": FOR_PROD, "sourceProperties": str(project / "dev.properties")}
    assert "library-FINAL" in before(promote(project, ONLY_GIVEN, rules=rules))


def test_without_the_sources_values_the_rows_are_listed_as_not_checked(project):
    result = dry_run_with(project, ONLY_GIVEN, {"properties": FOR_PROD})
    assert result.findings == []
    assert len([note for note in result.unchecked if "`rules.sourceProperties`" in note]) == 3


def test_the_advice_on_a_build_script_is_a_property_and_not_a_token(project):
    (error,) = promote(project, {"build.gradle": 'task load { database = "library-FINAL" }'}).errors
    assert "Read it with `project.property(…)`" in error.message
    assert not promote(project, {"build.gradle": 'task load { database = project.property("db") }'}).errors
