import random
import subprocess
import sys

import pytest

from pytest_flowmap.platforms import sql
from pytest_flowmap.platforms.sql import LONGEST, Tables, reading_of, tables_in

READ_AND_WRITTEN = {
    "join": ("SELECT * FROM db.s.a JOIN b ON a.id = b.id", ["db.s.a", "b"], []),
    "quotes": ('SELECT * FROM "My DB"."s"."t"', ["My DB.s.t"], []),
    "brackets": ("SELECT TOP 5 * FROM [db].[dbo].[t] WITH (NOLOCK)", ["db.dbo.t"], []),
    "backticks": ("SELECT * FROM `acme-dev.sales.orders`", ["acme-dev.sales.orders"], []),
    "hyphen in a project": ("SELECT * FROM acme-dev.sales.orders", ["acme-dev.sales.orders"], []),
    "omitted schema": ("SELECT * FROM db..t JOIN [my db]..[u] ON 1 = 1", ["db..t", "my db..u"], []),
    "omitted schema in a write": ("USE other; DELETE FROM db..t", [], ["db..t"]),
    "omitted parts on a server": ("SELECT * FROM srv.db..t, srv...u, ..v", ["srv.db..t", "srv...u", "v"], []),
    "linked server": ("SELECT * FROM srv.db.dbo.t", ["srv.db.dbo.t"], []),
    "cte": ("WITH c AS (SELECT * FROM s.t), d AS (SELECT * FROM c) SELECT * FROM d", ["s.t"], []),
    "cte ends with its query": ("SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) x, t", ["t"], []),
    "cte named as a table": ("WITH t AS (SELECT * FROM s.t) SELECT * FROM t", ["s.t"], []),
    "comment and string": ("SELECT 'FROM dev.x' FROM t -- FROM dev.y", ["t"], []),
    "worked-out columns": (
        "SELECT f(a, 'FROM x,'), CASE WHEN b THEN 1 END c, (SELECT d FROM u), e FROM t",
        ["u", "t"],
        [],
    ),
    "columns and INTO": ("SELECT a, b INTO n FROM t, v", ["t", "v"], ["n"]),
    "plain columns": ("SELECT a, t.b AS c, (SELECT d FROM u), e FROM t, v, w", ["u", "t", "v", "w"], []),
    "trailing comma": ("SELECT a, f(b, 'x') c, FROM t, u", ["t", "u"], []),
    "select in a comment": ("SELECT 1 FROM t, -- select a,\n u, v", ["t", "u", "v"], []),
    "conditions": (
        "SELECT a FROM t JOIN u ON t.a = u.a AND LEFT(b, 1) IN ('FROM x') LEFT JOIN v ON (1 = 1), w WHERE c",
        ["t", "u", "v", "w"],
        [],
    ),
    "subquery in a condition": ("DELETE FROM t WHERE a = 1 AND b IN (SELECT b FROM u)", ["u"], ["t"]),
    "distinct from": ("SELECT a IS DISTINCT FROM b FROM t WHERE a IS DISTINCT FROM c", ["t"], []),
    "columns named as keywords": ("SELECT 1 FROM t JOIN u ON t.a = u.left WHERE t.full", ["t", "u"], []),
    "straight join": ("SELECT 1 FROM t JOIN u ON a = b STRAIGHT_JOIN (v) WHERE c", ["t", "u", "v"], []),
    "grouped and sorted": (
        "SELECT 1 FROM t GROUP BY a, f(b) ORDER BY a DESC, (SELECT c FROM u)",
        ["t", "u"],
        [],
    ),
    "FROM in a function": ("SELECT TRIM(BOTH 'a' FROM b), (SELECT c FROM u) FROM t", ["u", "t"], []),
    "index": ("CREATE INDEX i ON s.t (a);", [], ["s.t"]),
    "trailing comment": ("DELETE FROM t; -- done", [], ["t"]),
    "dual": ("SELECT 1 FROM dual", [], []),
    "dollar in a name": ("SELECT * FROM V$SESSION", ["V$SESSION"], []),
    "informatica": ("SELECT * FROM $$db.S_$$env.t WHERE d > $$since", ["$$db.S_$$env.t"], []),
    "trifacta": ("SELECT * FROM `${env.project}.sales.t_${day}`", ["${env.project}.sales.t_${day}"], []),
    "insert": ("INSERT INTO s.t (a) SELECT a FROM s.u", ["s.u"], ["s.t"]),
    "update by alias": ("UPDATE o SET a = 1 FROM s.orders o JOIN s.u ON 1 = 1", ["s.u"], ["s.orders"]),
    "merge": ("MERGE INTO s.t USING s.u ON 1 = 1 WHEN MATCHED THEN UPDATE SET a = 1", ["s.u"], ["s.t"]),
    "several": ("TRUNCATE TABLE s.a; DROP TABLE s.b; DELETE FROM s.c;", [], ["s.a", "s.b", "s.c"]),
    "create": ("CREATE TABLE s.t AS SELECT * FROM s.u", ["s.u"], ["s.t"]),
    "select into": ("SELECT a INTO s.t FROM s.u", ["s.u"], ["s.t"]),
    "read and written": ("INSERT INTO t SELECT * FROM t", ["t"], ["t"]),
    "use": ("USE DATABASE dev; DELETE FROM s.t; SELECT * FROM x.s.u", ["x.s.u"], ["dev.s.t"]),
    "empty": (" ; ", [], []),
    "use a role": ("USE SECONDARY ROLES ALL; USE SECONDARY ROLES a, b; USE ROLE r; DELETE FROM t", [], ["t"]),
    "use two schemas": ("USE SCHEMA a; USE SCHEMA b; SELECT * FROM t, s.u", ["b.t", "s.u"], []),
    "use a catalog": ("USE CATALOG dev; USE s; SELECT * FROM t", ["dev.s.t"], []),
    "use an identifier": ("USE SCHEMA IDENTIFIER('dev.s'); SELECT * FROM t", ["dev.s.t"], []),
    "identifier": ("INSERT INTO identifier('D.S.T') (a) SELECT 1 FROM IDENTIFIER( 'U' )", ["U"], ["D.S.T"]),
    "table literal": ("SELECT * FROM TABLE('\"My DB\".S.T') t, TABLE($$D.S.U$$)", ["My DB.S.T", "D.S.U"], []),
    "parameter in an identifier": ("SELECT * FROM IDENTIFIER('$$db.S.${t}')", ["$$db.S.${t}"], []),
    "identifier of a column": ("SELECT IDENTIFIER('a'), IDENTIFIER($b) FROM t", ["t"], []),
    "table function": ("SELECT * FROM t, TABLE(FLATTEN(input => t.a)), TABLE(s.f(1))", ["t"], []),
    "collection": ("SELECT * FROM s.t o, TABLE(o.items)", ["s.t"], []),
    "lock by alias": ("SELECT * FROM s.orders o FOR UPDATE OF o", ["s.orders"], []),
    "lock by column": ("SELECT * FROM s.orders o FOR UPDATE OF o.amount NOWAIT", ["s.orders"], []),
    "cte named as its own table": ("WITH t AS (SELECT * FROM t) SELECT * FROM t", ["t"], []),
    "cte starts from its namesake": ("WITH t AS (SELECT * FROM t UNION SELECT 1) SELECT 1", ["t"], []),
    "recursive cte": ("WITH t AS (SELECT a FROM u UNION ALL SELECT a FROM t) SELECT * FROM t", ["u"], []),
    "cte named as the target": ("WITH t AS (SELECT 1) INSERT INTO t SELECT * FROM t", [], ["t"]),
    "swap": ("ALTER TABLE s.a SWAP WITH s.b", [], ["s.a", "s.b"]),
    "into a variable": ("SELECT a INTO @x FROM t", ["t"], []),
}


@pytest.mark.parametrize(("text", "read", "written"), READ_AND_WRITTEN.values(), ids=READ_AND_WRITTEN)
def test_tables(text, read, written):
    assert tables_in(text) == Tables(tuple(read), tuple(written))


MODES = {
    "INSERT INTO t SELECT * FROM u": "append",
    "INSERT OVERWRITE INTO t SELECT 1": "replace",
    "INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 1": "merge",
    "UPDATE o SET a = 1 FROM t o": "merge",
    "DELETE FROM t WHERE a = 1": "merge",
    "TRUNCATE TABLE t; INSERT INTO t SELECT 1": "replace",
    "CREATE TABLE t AS SELECT 1": "create",
    "CREATE TABLE IF NOT EXISTS t (a int); INSERT INTO t SELECT 1": "append",
    "CREATE OR REPLACE TABLE t AS SELECT 1": "replace",
    "ALTER TABLE t ADD COLUMN a int": None,
    "DROP INDEX t": None,
    "TRUNCATE TABLE t DROP STORAGE": "replace",
    "DROP TABLE IF EXISTS t\nEND": "replace",
    "INSERT INTO t EXEC p": "append",
    "BULK INSERT t FROM 'a.csv'": "append",
    "COPY INTO IDENTIFIER('t') FILE_FORMAT = (TYPE = CSV)": "append",
    "COPY INTO [t] (a, b) FROM 'a.csv'": "append",
    "COPY t (a, b) FROM 'a.csv'": "append",
    "DEL FROM t ALL": "merge",
    "COPY t TO 'a.csv'": None,
    "COPY INTO @t FROM u": None,
    "COPY INTO IDENTIFIER(?) FROM @u": None,
    "INSERT INTO #t EXEC p": None,
    "UPDATE o SET a = 1 FROM u o END END": None,
}


@pytest.mark.parametrize(("text", "mode"), MODES.items())
def test_modes(text, mode):
    assert reading_of([text]).modes == ({"t": mode} if mode else {})


WRITTEN = {
    "CREATE UNIQUE NONCLUSTERED INDEX i ON s.t (a) INCLUDE (b) WITH (ONLINE = ON)": ["s.t"],
    "CREATE BITMAP INDEX s.i ON s.t (a) NOLOGGING PARALLEL 4": ["s.t"],
    "CREATE INDEX CONCURRENTLY IF NOT EXISTS i ON ONLY s.t USING btree (a)": ["s.t"],
    "CREATE INDEX ON s.t (a)": ["s.t"],
    "CREATE INDEX i (a) ON s.t": ["s.t"],
    "CREATE INDEX i ON TABLE s.t (a) AS 'COMPACT'": ["s.t"],
    "ALTER INDEX ALL ON s.t REBUILD": ["s.t"],
    "ALTER INDEX s.i UNUSABLE": ["s.i"],
    "ALTER INDEX ALL ON #t REBUILD": [],
    "CREATE TEMP TABLE t (a int); CREATE INDEX i ON t (a)": [],
    "DROP INDEX a ON s.t WITH (ONLINE = ON, MAXDOP = 2), b ON s.u": ["s.t", "s.u"],
    "DROP INDEX s.a, s.b": ["s.a", "s.b"],
    "TRUNCATE TABLE s.t, s.u REUSE STORAGE": ["s.t", "s.u"],
    "DROP TABLE t SELECT a, b FROM u": ["t"],
}


@pytest.mark.parametrize(("text", "written"), WRITTEN.items())
def test_what_an_index_or_a_list_writes(text, written):
    assert reading_of([text]).tables.lasting == Tables(written=tuple(written))


STAGES = {
    "with a folder": ("SELECT $1 FROM @DEV.S.landing/in/a.csv", ["DEV.S.landing"]),
    "in quotes": ("SELECT $1 FROM '@\"My DB\".S.landing/a b'", ["My DB.S.landing"]),
    "with options": ("USE DEV; SELECT $1 FROM @S.landing (PATTERN => '@a.*')", ["DEV.S.landing"]),
    "of a table": ("SELECT $1 FROM @DEV.S.%orders", ["DEV.S.%orders"]),
    "its directory": ("SELECT * FROM DIRECTORY(@DEV.S.landing)", ["DEV.S.landing"]),
    "with a parameter": ("SELECT $1 FROM @$$db.S.landing", ["$$db.S.landing"]),
    "of the user": ("SELECT $1 FROM @~/in", []),
}


@pytest.mark.parametrize(("text", "stages"), STAGES.values(), ids=STAGES)
def test_a_stage_is_read_as_a_table_is(text, stages):
    found = tables_in(text)
    assert list(found.read) == stages
    assert list(found.stages) == stages


UNPARSED = {
    "a name in a variable": "SET t = 'DEV.S.T'; SELECT * FROM IDENTIFIER($t)",
    "a table in a variable": "SELECT * FROM TABLE($t)",
    "a name that is bound": "SELECT * FROM TABLE(?)",
    "a name that is put together": "SELECT * FROM IDENTIFIER('DEV' || '.S.T')",
    "a database in a variable": "USE DATABASE IDENTIFIER($db); SELECT * FROM t",
    "a session's schema": "ALTER SESSION SET CURRENT_SCHEMA = dev; SELECT * FROM t",
    "broken": "SELECT * FROM (",
    "a word": "orders",
    "a parameter": "$$query",
    "a procedure": "CALL dev.refresh('secret')",
    "exec": "EXEC dev.refresh",
    "a statement after a condition": "DELETE FROM t WHERE a = 1\nGO\ndev.dbo.refresh",
    "nested too deeply": "SELECT " + "(" * 5000 + "1" + ")" * 5000,
    "too long": "SELECT 1" + " " * LONGEST,
}


@pytest.mark.parametrize("text", UNPARSED.values(), ids=UNPARSED)
def test_what_cannot_be_parsed_is_said_quietly(text, caplog):
    assert tables_in(text) is None
    assert caplog.records == []


def test_sqlglot_is_loaded_only_for_sql():
    script = "import sys, pytest_flowmap.platforms.sql; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def jumbles(count):
    texts = [case[0] for case in (*READ_AND_WRITTEN.values(), *STAGES.values())]
    words, chance = " ".join(texts).split(), random.Random(1)
    for _ in range(count):
        jumbled = chance.choice(texts).split()
        at = chance.randrange(len(jumbled))
        jumbled[at : at + chance.randrange(3)] = chance.sample(words, chance.randrange(2))
        yield " ".join(jumbled)


def test_no_jumble_of_words_crashes_the_reader():
    assert 100 < sum(tables_in(text) is not None for text in jumbles(400)) < 400


def test_shortening_loses_no_table(monkeypatch):
    uses_in = sql._statements_in.__wrapped__
    with_shortening = {text: uses_in(text, None) for text in jumbles(400)}
    monkeypatch.setattr(sql, "shortened", str)
    for text, uses in with_shortening.items():
        assert uses_in(text, None) in (uses, None), text
