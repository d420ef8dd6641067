"""A development name is found wherever SQL can have it, and the same SQL with production's name passes."""

import json

import pytest

from fixtures.informatica.builder import export
from pytest_flowmap import run
from tests.informatica.assets import ORACLE, package, rows, run_on, target
from tests.trifacta.build import nested, sql_input

PLACES = {"databases": {"SALES_DEV": "SALES_PROD"}, "names": {"THING_DEV": "THING_PROD"}}
AGENTS = {"runtimes": {"Dev_Agents": "Prod_Agents"}}
HIDING = [
    "SELECT SALES_DEV, SALES_DEV.UTIL.CLEAN(SALES_DEV) FROM ORDERS",
    "SELECT ID FROM ORDERS@THING_DEV",
    "SELECT ID FROM APP.ORDERS@THING_DEV.WORLD",
    "SELECT ID, ORDER_SEQ.NEXTVAL@THING_DEV FROM ORDERS",
    "SELECT * FROM OPENQUERY(THING_DEV, 'SELECT * FROM ORDERS')",
    "SELECT ID, SALES_DEV.ORDER_SEQ.NEXTVAL FROM ORDERS",
    "SELECT ID, SALES_DEV.PUBLIC.SEQ1.NEXTVAL FROM ORDERS",
    "SELECT NEXT VALUE FOR SALES_DEV.dbo.Seq1 FROM ORDERS",
    "SELECT ID FROM ORDERS WHERE D > SALES_DEV.GET_CUTOFF",
    "SELECT ID FROM ORDERS o WHERE o.D/SALES_DEV.UTIL.RATE (1) > 0",
    'SELECT ID FROM ORDERS WHERE D > "SALES_DEV"."GET_CUTOFF"(1)',
    "SELECT A FROM ORDERS WHERE `SALES_DEV.util.ok`(A)",
    "SELECT A FROM ORDERS WHERE N = 'O\\'Neil -- ' AND S = 'THING_DEV'",
    "SELECT A FROM ORDERS WHERE N = 'C:\\' AND S = 'THING_DEV' -- it's old",
    "SELECT A FROM ORDERS // it's new\nWHERE S = 'a -- THING_DEV'",
    "USE SCHEMA SALES_DEV.PUBLIC",
    "USE WAREHOUSE THING_DEV; SELECT A FROM ORDERS",
    "SET search_path = SALES_DEV; SELECT A FROM ORDERS",
    "SET t = 'SALES_DEV.PUBLIC.ORDERS'",
]
HARMLESS = [
    "SELECT sales_dev.doc.value('a') FROM ORDERS sales_dev",
    "SELECT sales_dev, o.sales_dev AS sales_dev FROM ORDERS o",
    "WITH sales_dev AS (SELECT A FROM ORDERS) SELECT sales_dev.A FROM sales_dev",
    "SELECT A FROM ORDERS // was FROM SALES_DEV.PUBLIC.X",
    "SELECT A FROM ORDERS # was FROM SALES_DEV.PUBLIC.X",
    "SELECT A FROM ORDERS /* THING_DEV */",
]


def informatica(folder, sql):
    members = export(package(target(ORACLE, "OUT", {"Pre SQL": sql}), file=None))
    table = rows(**PLACES, **AGENTS, connections={"Dev_Oracle": "Prod_Oracle"})
    return run_on(folder, members, places=table, derive=True).findings


def trifacta(folder, sql):
    (folder / "flow.json").write_text(json.dumps(nested(sql_input(sql))))
    case = {"source": "dev", "environment": "prod", "servers": "separate", "derive": True}
    return run(folder / "flow.json", places=rows(**PLACES), **case).findings


def codes(findings):
    return [finding.code for finding in findings if finding.code in ("leftover", "misplaced", "unplaced")]


@pytest.mark.parametrize("platform", [informatica, trifacta])
@pytest.mark.parametrize("sql", HIDING)
def test_a_name_is_one_leftover(tmp_path, platform, sql):
    assert codes(each for each in platform(tmp_path, sql) if each.severity == "error") == ["leftover"]
    assert codes(platform(tmp_path, sql.replace("_DEV", "_PROD"))) == []


@pytest.mark.parametrize("platform", [informatica, trifacta])
@pytest.mark.parametrize("sql", HARMLESS)
def test_a_column_an_alias_and_a_comment_are_no_places(tmp_path, platform, sql):
    assert codes(platform(tmp_path, sql)) == []
