"""SQL in which some statements can be parsed and others, such as a call, cannot."""

import pytest

from pytest_flowmap.checks.goldens.formats import OlderDocument
from tests.informatica.assets import SNOWFLAKE, package, target
from tests.informatica.test_derive import derived, row
from tests.support import codes

PLACES = {"databases": [row("EDW_DEV", "EDW_PROD"), {"shared": "REF"}]}
DELETE = "DELETE FROM REF.GEO.COUNTRIES"


@pytest.fixture
def promoted(tmp_path):
    def promote(sql, **parameters):
        properties = {"Database": "$$db", "Pre SQL": sql}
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
