"""Names in SQL that look like a table or a database, and are something else."""

import pytest

from fixtures.informatica.builder import Connection
from tests.informatica.assets import ORACLE, REDSHIFT, SNOWFLAKE, package, source, target
from tests.informatica.support import errors_of, found
from tests.informatica.test_derive import derived, row
from tests.support import codes

SQL_SERVER = Connection("Dev_SqlServer", "SqlServer")
PLACES = {"databases": [row("EDW_DEV", "EDW_PROD"), row("STAGING", "STAGING_PROD"), {"shared": "REF"}]}


@pytest.fixture
def promoted(tmp_path):
    def promote(sql, connection=SNOWFLAKE, **properties):
        assets = package(source(connection, "S/T", {"Pre SQL": sql, **properties}), db="EDW_DEV")
        return derived(tmp_path, assets, PLACES)

    return promote


def written_by(result):
    return [each.after for each in result.locations if each.access == "write"]


@pytest.mark.parametrize("ending", ["", "; CALL tidy()"])
@pytest.mark.parametrize(
    ("connection", "sql"),
    [
        (SNOWFLAKE, "CREATE TEMP TABLE tmp AS SELECT 1; DELETE FROM tmp; DROP TABLE tmp"),
        (SNOWFLAKE, "CREATE TEMP TABLE REF.S.tmp (a INT)"),
        (REDSHIFT, "CREATE TABLE #tmp (a INT); DELETE FROM #tmp"),
        (SQL_SERVER, "SELECT * INTO #tmp FROM t; DELETE FROM #tmp"),
        (SQL_SERVER, "SELECT * INTO ##tmp FROM t; DROP TABLE ##tmp"),
        (SQL_SERVER, "DROP INDEX ix ON #tmp; DROP INDEX #tmp.ix; DROP INDEX tempdb..##tmp.ix"),
        (Connection("Dev_Odbc", "ODBC"), "DROP INDEX ix ON #tmp; DROP INDEX #tmp.ix"),
    ],
)
def test_a_temporary_table_writes_to_no_shared_database(promoted, connection, sql, ending):
    result = promoted(sql + ending, connection, Database="REF")
    assert (result.findings, written_by(result)) == ([], [])


def test_a_temporary_table_may_be_named_like_a_database(promoted):
    assert promoted("CREATE TEMP TABLE staging (a INT); DROP TABLE staging").findings == []


@pytest.mark.parametrize(
    "sql", ["CREATE TEMP TABLE EDW_DEV.S.tmp (a INT)", "USE DATABASE EDW_DEV; CREATE TEMP TABLE tmp (a INT)"]
)
def test_the_database_of_a_temporary_table_is_still_checked(promoted, sql):
    assert errors_of(promoted(sql)) == ["leftover"]
    result = promoted(sql.replace("EDW_DEV", "$$db"))
    assert result.findings == []
    assert b"$$db=EDW_PROD" in result.real.prediction.deployment()["sales.param"]


def test_a_lasting_table_of_the_same_name_counts(promoted):
    result = promoted("DELETE FROM tmp; CREATE TEMP TABLE tmp (a INT)", Database="REF")
    assert codes(result.findings) == ["misplaced"]


@pytest.mark.parametrize(
    ("connection", "index", "written", "expected"),
    [
        (SQL_SERVER, "dbo.U.ix", "dbo.U", []),
        (Connection("Dev_Odbc", "ODBC"), "dbo.U.ix", "dbo.U", []),
        (SQL_SERVER, "U.ix", "U", []),
        (SNOWFLAKE, "REF.S.U.ix", "REF.S.U", ["misplaced"]),
        (Connection("Dev_Odbc", "ODBC"), "OTHER.S.ix", "OTHER.S.ix", ["unplaced"]),
        (Connection("Dev_Pg", "TOOLKIT_CCI", "PostgreSQL"), "OTHER.S.ix", "OTHER.S.ix", ["unplaced"]),
        (REDSHIFT, "REF.S.ix", "REF.S.ix", ["misplaced"]),
        (SQL_SERVER, "sales.U.ix", "sales.U", []),
        (SQL_SERVER, "ix ON dbo.U", "dbo.U", []),
        (SQL_SERVER, "IF EXISTS ix ON REF.dbo.U", "REF.dbo.U", ["misplaced"]),
        (SQL_SERVER, "[ix] ON [REF].[dbo].[U] WITH ( ONLINE = OFF )", "REF.dbo.U", ["misplaced"]),
        (SQL_SERVER, "a ON REF.dbo.U, b ON REF.dbo.U", "REF.dbo.U", ["misplaced"]),
        (ORACLE, "EDW_DEV.ix", "EDW_DEV.ix", ["misplaced"]),
    ],
)
def test_an_index_that_follows_its_table(promoted, connection, index, written, expected):
    result = promoted(f"DROP INDEX {index}", connection)
    assert (codes(result.findings), written_by(result)) == (expected, [written])


@pytest.mark.parametrize("statement", ["CREATE INDEX ix ON {} (a)", "ALTER INDEX ALL ON {} REBUILD"])
@pytest.mark.parametrize(("table", "expected"), [("REF.dbo.U", ["misplaced"]), ("dbo.U", []), ("S.T", [])])
def test_a_change_of_an_index_writes_its_table(promoted, statement, table, expected):
    result = promoted(statement.format(table), SQL_SERVER)
    assert (codes(result.findings), written_by(result)) == (expected, [table])


ENVIRONMENTS = {"databases": [{"dev": "DEV", "staging": "STAGING", "prod": "PROD"}]}


def with_a_database(folder, step, places=ENVIRONMENTS, **parameters):
    assets = package(source(SQL_SERVER, "S/T", {"Database": "$$db"}), step, db="DEV", **parameters)
    names = places["databases"][0]
    servers = {
        "connections": [{name: f"{name.title()}_SqlServer" for name in names}],
        "runtimes": [{name: f"{name.title()}_Agents" for name in names}],
    }
    return derived(folder, assets, places | servers)


@pytest.mark.parametrize(
    "step, parameters",
    [
        (target(SQL_SERVER, "STAGING"), {}),
        (target(SQL_SERVER, "U", {"Table Name": "$$table"}), {"table": "STAGING"}),
        (target(SQL_SERVER, "U", {"Pre SQL": "TRUNCATE TABLE staging"}), {}),
    ],
)
def test_a_table_named_like_a_database_does_not_follow_that_row(tmp_path, step, parameters):
    assert with_a_database(tmp_path, step, **parameters).findings == []


def test_a_table_named_like_the_sources_database_keeps_its_name_with_a_warning(tmp_path):
    result = with_a_database(tmp_path, target(SQL_SERVER, "U", {"Table Name": "$$table"}), table="DEV")
    assert (found(result), written_by(result)) == ([("warning", "leftover")], ["DEV"])


@pytest.mark.parametrize("sql", ["DROP SCHEMA STAGING", "DROP DATABASE DEV", "CREATE DATABASE STAGING"])
def test_the_database_itself_follows_its_row(tmp_path, sql):
    assert "misplaced" in errors_of(with_a_database(tmp_path, target(SQL_SERVER, "U", {"Pre SQL": sql})))


def test_a_row_may_be_about_a_table(tmp_path):
    places = {"databases": [row("DEV", "PROD"), row("STAGING", "ORDERS")]}
    result = with_a_database(
        tmp_path, target(SQL_SERVER, "U", {"Table Name": "$$table"}), places, table="STAGING"
    )
    assert (result.findings, written_by(result)) == ([], ["ORDERS"])
