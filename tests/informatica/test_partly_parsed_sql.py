"""SQL in which some statements can be parsed and others, such as a call, cannot."""

import json

import pytest

from fixtures.informatica.builder import export, zipped
from pytest_flowmap.checks.goldens.formats import OlderDocument
from tests.informatica.assets import SNOWFLAKE, package, target
from tests.informatica.test_derive import derived, row
from tests.support import codes

PLACES = {"databases": [row("EDW_DEV", "EDW_PROD"), {"shared": "REF"}], "storage": ["s3://lake-{{ env }}"]}
DELETE = "DELETE FROM REF.GEO.COUNTRIES"


@pytest.fixture
def promoted(tmp_path):
    def promote(sql, after="", **parameters):
        properties = {"Database": "$$db", "Pre SQL": sql, "Post SQL": after}
        assets = package(target(SNOWFLAKE, "S/T", properties), db="EDW_DEV", **parameters)
        return derived(tmp_path, assets, PLACES)

    return promote


def tables_of(result):
    return {each.after: each.mode for each in result.locations if each.kind == "database"}


VERDICTS = {
    "a shared table before a call": (f"{DELETE}; CALL tidy()", ["misplaced"]),
    "a shared table after a grant": (f"GRANT SELECT ON t TO r; {DELETE}", ["misplaced"]),
    "between two parameters": (f"CALL $$db.S.P(); {DELETE}; CALL $$db.S.Q()", ["misplaced"]),
    "in a block": (f"BEGIN tidy()\\; {DELETE}\\; END\\;", ["misplaced"]),
    "loaded by a copy": ("COPY INTO REF.GEO.COUNTRIES FROM @landing", ["misplaced"]),
    "with a bound field": ("SELECT a FROM OTHER.S.U WHERE a = ?id?", ["unplaced"]),
    "no row": ("CALL tidy(); TRUNCATE TABLE OTHER.S.U", ["unplaced"]),
    "the source's database": ("CALL tidy(); TRUNCATE TABLE EDW_DEV.S.U", ["leftover"]),
    "only read": ("CALL tidy(); INSERT INTO $$db.S.U SELECT * FROM REF.GEO.COUNTRIES", []),
    "unloaded by a copy": ("COPY INTO @landing FROM REF.GEO.COUNTRIES", []),
    "in a string": (f"CALL run('a; {DELETE}; b')", []),
    "in a body": (f"DO $$BEGIN NULL; {DELETE}; END$$", []),
}


@pytest.mark.parametrize(("sql", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_the_other_statements_are_checked(promoted, sql, expected):
    result = promoted(sql)
    assert codes(result.findings) == expected
    assert any("cannot be parsed" in each for each in result.real.prediction.log.unchecked)


def test_a_parameter_may_hold_the_statements(promoted):
    assert codes(promoted("$$tidy", tidy=f"CALL tidy(); {DELETE}").findings) == ["misplaced"]


@pytest.mark.parametrize("sql", ["CALL tidy(); DELETE FROM $$log.S.U", "COPY INTO $$log.S.U FROM @landing"])
def test_derive_moves_their_tables(promoted, sql):
    result = promoted(sql, log="EDW_DEV")
    assert (result.findings, set(tables_of(result))) == ([], {"EDW_PROD.S.T", "EDW_PROD.S.U"})


def test_a_truncate_beside_a_call_decides_the_mode(promoted):
    assert tables_of(promoted("TRUNCATE TABLE $$db.S.T; CALL tidy()")) == {"EDW_PROD.S.T": "replace"}


def test_an_older_golden_does_not_have_their_tables(promoted):
    locations = OlderDocument(promoted("CALL tidy(); DELETE FROM $$db.S.U"), 3).data()["locations"]
    assert [each["after"] for each in locations if each["kind"] == "database"] == ["EDW_PROD.S.T"]


def test_a_table_that_is_also_in_parsed_sql_counts_as_that(promoted):
    result = promoted("DELETE FROM $$db.S.U; CALL tidy()", after="INSERT INTO $$db.S.U VALUES (1)")
    assert "EDW_PROD.S.U" in [each["after"] for each in OlderDocument(result, 3).data()["locations"]]


def test_derive_moves_every_place_in_a_parameter_that_holds_the_statements(promoted):
    result = promoted("$$load", load="COPY INTO EDW_DEV.S.U FROM 's3://lake-dev/u'")
    assert result.findings == []
    assert b"INTO EDW_PROD.S.U FROM 's3://lake-prod/u'" in result.real.prediction.deployment()["sales.param"]


def test_a_parameter_in_a_tables_name_may_have_other_uses(promoted):
    findings = promoted("COPY INTO $$db.S.U_$$env FROM @landing/$$env/", env="dev").findings
    assert [each.subject for each in findings if each.severity == "error"] == ["parameter:mt/$$env"]


@pytest.mark.parametrize("sql", ["DELETE FROM $$db.S.$$table", "CALL tidy(); DELETE FROM $$db.S.$$table"])
def test_an_empty_table_is_reported_and_not_derived(promoted, sql):
    assert codes(promoted(sql, table="").findings) == ["missing-reference"]


def test_their_tables_are_compared_across_tests(pytester):
    writes = {"a": ("S/A", "TRUNCATE TABLE $$db.S.TOTALS; CALL tidy()"), "b": ("S/TOTALS", "")}
    for name, (table, sql) in writes.items():
        endpoint = target(SNOWFLAKE, table, {"Database": "$$db", "Pre SQL": sql})
        assets = package(endpoint, file=f"{name}.param", db=f"{name}_DEV")
        (pytester.path / f"{name}.zip").write_bytes(zipped(export(assets)))
        (pytester.path / f"{name}.flowmap.yaml").write_text(f"package: {name}.zip")
    places = {
        "databases": [row("a_DEV", "EDW"), row("b_DEV", "EDW")],
        "connections": [row("Dev_Snowflake", "Prod_Snowflake")],
        "runtimes": [row("Dev_Agents", "Prod_Agents")],
    }
    project = {"source": "dev", "environments": ["prod"], "derive": True, "places": places}
    (pytester.path / "flowmap.yaml").write_text(json.dumps(project))
    result = pytester.runpytest("--flowmap")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*both write to*EDW.S.TOTALS*"])
