"""The SQL scripts that run before and after a job."""

import json

import pytest

from pytest_flowmap import run
from pytest_flowmap.api import case_from_python
from pytest_flowmap.checks.goldens.formats import OlderDocument
from pytest_flowmap.cli.selection import select_test
from pytest_flowmap.engine import verdict_of
from pytest_flowmap.engine.dryrun import dry_run
from pytest_flowmap.engine.verifying import verify_export
from tests.support import codes
from tests.trifacta.build import (
    DEV_UUID,
    PROD_UUID,
    WAREHOUSE,
    cases,
    file_input,
    file_output,
    flow_of,
    nested,
    object_rule,
    parameter,
    said,
    sql_input,
    table_output,
    value_rule,
)
from tests.trifacta.test_advice import followed

PLACES = {
    "storage": ["gs://lake-{{ env }}", {"shared": "gs://reference"}],
    "databases": [
        {"dev": "EDW_DEV", "prod": "EDW_PROD"},
        {"dev": "lab", "prod": "live"},
        {"dev": "SHOP.TRIAL", "prod": "SHOP.SALES"},
        {"shared": "REF.GEO"},
        {"shared": "EDW_DEV.RATES"},
    ],
    "connections": [{"dev": "warehouse", "prod": PROD_UUID}],
}
DERIVED = {"source": "dev", "environment": "prod", "derive": True}
NOT_PARSED = "the tables in SQL that cannot be parsed"


def flow_with(sql, *parts, **fields):
    files = file_input("gs://lake-dev/a"), file_output("gs://lake-dev/o")
    definition = nested(*files, *parts, connections=[WAREHOUSE])
    flow_of(definition)["outputobjects"][0]["sqlscripts"] = [{"sqlScript": sql, "connectionId": 7} | fields]
    return definition


def changes(*pairs):
    return {"manualChanges": [{"from": old, "to": new} for old, new in pairs]}


@pytest.fixture
def promoted(saved):
    def promote(sql, fields=None, **keys):
        return run(saved(flow_with(sql, **fields or {})), **{"places": PLACES} | DERIVED | keys)

    return promote


@pytest.fixture
def case_file(saved, tmp_path):
    def write(sql, fields=None, **keys):
        package = saved(flow_with(sql, **fields or {}))
        case = {"package": package.name, "source": "dev", "environments": ["prod"]}
        path = tmp_path / "a.flowmap.json"
        path.write_text(json.dumps(case | {"derive": True, "places": PLACES} | keys))
        return select_test(str(path), ())

    return write


@cases(
    "sql, expected",
    reads_a_shared_table=("insert into t select * from REF.GEO.COUNTRIES", []),
    writes_a_shared_table=("delete from REF.GEO.COUNTRIES", ["misplaced"]),
    after_use=("use REF.GEO; delete from COUNTRIES", ["misplaced"]),
    a_database_without_a_row=("delete from OTHER.S.T", ["unplaced"]),
    behind_its_connection=("delete from s.t", []),
    a_schema_with_the_sources_name=("truncate table SALES_DEV.T", ["leftover"]),
    the_sources_database=("delete from EDW_DEV.S.T", ["leftover"]),
    a_database_of_one_word=("delete from lab.t", ["leftover"]),
    two_causes=("delete from EDW_DEV.S.T; delete from EDW_DEV.RATES.T", ["leftover", "misplaced"]),
    reads_a_shared_file=("copy t from 'gs://reference/a.csv'", []),
    loads_a_shared_table=("copy REF.GEO.COUNTRIES (id, name) from 'gs://reference/a.csv'", ["misplaced"]),
    exports_to_a_shared_folder=("export data options(uri='gs://reference/x/*') as select 1", ["misplaced"]),
    unloads_to_a_shared_folder=("unload ('select 1; ') to 'gs://reference/x'", ["misplaced"]),
    copies_to_a_bucket_without_a_row=("begin; copy into 'gs://exports/x' from t", ["unplaced"]),
    loads_from_one=("load data into t from files(uris=['gs://reference/a', 'gs://b/c'])", ["unplaced"]),
    exports_to_the_sources_bucket=("export data options(uri='gs://lake-dev/*') as select 1", ["leftover"]),
    a_uri_that_is_only_data=("delete from t where file is distinct from 'gs://other/a'", []),
)
def test_what_a_script_names_is_checked_like_any_location(promoted, sql, expected):
    result = promoted(sql)
    assert sorted(codes(result.findings)) == sorted(codes(result.errors)) == expected
    assert not any(finding.rule for finding in result.findings)


def test_the_locations_have_an_access_and_a_mode(promoted):
    result = promoted("truncate table EDW_DEV.S.T; select * from u", rules=changes(("EDW_DEV", "EDW_PROD")))
    assert result.findings == []
    assert [list(each.values())[1:] for each in result.find("$.locations[?(@.subject =~ '^script:')]")] == [
        ["read", "database", "u", "u", None],
        ["write", "database", "EDW_DEV.S.T", "EDW_PROD.S.T", "replace"],
    ]


def test_a_script_may_not_write_through_a_shared_connection(promoted):
    keys = {"places": PLACES | {"connections": [{"shared": "warehouse"}]}}
    keys["target"] = {"connections": [WAREHOUSE]}
    assert promoted("select * from countries", **keys).findings == []
    assert codes(promoted("truncate table countries", **keys).findings) == ["misplaced"]


SHARED_CONNECTION = {
    "places": PLACES | {"connections": [{"shared": "warehouse"}]},
    "target": {"connections": [WAREHOUSE]},
}
DELETE = "delete from REF.GEO.COUNTRIES"


def tables_of(result):
    return result.find("$.locations[?(@.subject =~ '^script:' && @.kind == 'database')].after")


@cases(
    "sql",
    before_a_grant=f"{DELETE}; grant select on s.t to bob",
    after_analyze=f"analyze s.t; {DELETE}",
    before_a_copy=f"{DELETE}; copy (select 1) to stdout csv",
    after_use="use REF; vacuum; use schema GEO; alter session set timezone = 'UTC'; delete from COUNTRIES",
    after_a_comment_with_a_quote=f"call a()--don't\n; {DELETE}; call b('x')",
    after_a_path=f"remove @landing/in/*; {DELETE}; remove @landing/*/old",
    after_a_body=f"do $x$ it's; $$ $x$; {DELETE}; call b('x')",
    after_a_quote_in_a_string=f"call a(''''); {DELETE}; call b('''')",
    first_in_a_block=f"begin {DELETE}; call a(); end",
    in_a_condition=f"if exists (select 1) then {DELETE}; end if",
    in_the_other_branch=f"if a then call b(); else {DELETE}; end if",
    in_a_handler=f"begin call a(); exception when others then {DELETE}; end",
    made_in_a_block="begin select * into REF.GEO.COUNTRIES from #t; exec a; end",
)
def test_a_statement_that_is_not_understood_hides_no_other(case_file, promoted, sql):
    result = promoted(sql)
    assert (codes(result.errors), tables_of(result)) == (["misplaced"], ["REF.GEO.COUNTRIES"])
    assert NOT_PARSED in dry_run(case_file(sql)).real.prediction.log.unchecked


@cases(
    "sql, vendor, tables",
    a_string=(f"call a('; {DELETE}; ')", "postgres", []),
    a_body=(f"do $$ begin null; {DELETE}; end $$", "postgres", []),
    a_long_string=(f"execute immediate '''select 'a; {DELETE}; '\n'''", "bigquery", []),
    a_comment=(f"call a()-- ; {DELETE}", "postgres", []),
    a_bigquery_comment=(f"call a() #old; {DELETE}", "bigquery", []),
    a_variable=("declare n int; begin null; select 1 into n from t; end", "oracle", []),
    a_returned_value=("begin null; delete from t returning a into n; end", "oracle", ["t"]),
    a_table_variable=("declare @t table (a int); insert into @t select 1; delete from @t", "sqlserver", []),
    a_privilege=("begin grant delete on REF.GEO.COUNTRIES to bob; end", "postgres", []),
    an_unknown_database=("use REF.GEO; use identifier($db); delete from t", "snowflake", ["t"]),
)
def test_splitting_a_script_invents_no_table(saved, sql, vendor, tables):
    definition = flow_with(sql, vendor=vendor, connectionId=None)
    assert tables_of(run(saved(definition), places=PLACES, **DERIVED)) == tables


def test_a_manual_change_is_checked_beside_a_statement_that_is_not_understood(promoted):
    sql = "delete from EDW_DEV.S.T; grant select on EDW_DEV.S.T to bob"
    assert codes(promoted(sql).findings) == ["leftover"]
    assert codes(promoted(sql, rules=changes(("EDW_DEV", "EDW_PRD"))).findings) == ["misplaced"]
    assert promoted(sql, rules=changes(("EDW_DEV", "EDW_PROD"))).findings == []


@cases(
    "sql, expected",
    created=("create temporary table tmp as select * from countries", []),
    used_and_dropped=("create temp table tmp (a int); insert into TMP values (1); drop table tmp", []),
    selected_into=("select * into temp tmp from countries; delete from tmp", []),
    named_like_its_source=("create temp table countries as select * from countries", []),
    in_the_sessions_schema=("drop table if exists pg_temp.tmp", []),
    written_before=("delete from t; create temp table t (a int)", ["misplaced"]),
    written_after_its_drop=("create temp table t (a int); drop table t; delete from t", ["misplaced"]),
    created_again=("create temp table t (a int); create table t (a int)", ["misplaced"]),
    in_another_schema=("create temp table t (a int); delete from s.t", ["misplaced"]),
    a_lasting_definition=("create global temporary table t (a int)", ["misplaced"]),
)
def test_a_temporary_table_needs_no_row(promoted, saved, sql, expected):
    assert codes(promoted(sql, **SHARED_CONNECTION).findings) == expected
    assert codes(promoted(f"{sql}; vacuum", **SHARED_CONNECTION).findings) == expected
    query = saved(flow_with("", sql_input(f"{sql}; select 1")))
    assert codes(run(query, **DERIVED | SHARED_CONNECTION).errors) == expected


@cases(
    "sql, expected",
    in_a_shared_schema=("use REF.GEO; create temp table t (a int); delete from t", []),
    not_understood=("create or replace local temporary table OTHER.S.T (a int); delete from OTHER.S.T", []),
    in_the_sources_database=("create temp table EDW_DEV.S.T (a int)", ["leftover"]),
    copied_from_a_table_without_a_row=("create temp table t like OTHER.S.T", ["unplaced"]),
)
def test_a_scripts_temporary_table_is_only_searched(promoted, sql, expected):
    assert codes(promoted(sql).findings) == expected


@cases(
    "table, expected",
    of_a_region=("`region-us`.INFORMATION_SCHEMA.JOBS", []),
    of_an_account=("snowflake.account_usage.query_history", []),
    of_a_server=("master.sys.databases", []),
    without_its_schema=("msdb..sysjobs", []),
    of_a_workspace=("system.billing.usage", []),
    of_the_sources_database=("EDW_DEV.INFORMATION_SCHEMA.TABLES", ["leftover"]),
    of_a_database_without_a_row=("OTHER.INFORMATION_SCHEMA.TABLES", ["unplaced"]),
    of_a_project_without_a_row=("other.`region-us`.INFORMATION_SCHEMA.JOBS", ["unplaced"]),
    an_ordinary_table=("master.dbo.customers", ["unplaced"]),
)
def test_a_system_catalogue_needs_no_row(promoted, saved, table, expected):
    sql = f"select * from {table}"
    assert codes(promoted(sql).findings) == expected
    result = run(saved(flow_with("", sql_input(sql))), places=PLACES, **DERIVED)
    # `derive` moves the source's database in custom SQL.
    assert codes(result.errors) == [code for code in expected if code != "leftover"]
    assert "EDW_DEV" not in str(result.find("$.inputs[*].sql"))


@cases(
    "table, expected",
    of_a_dataset=("sales.INFORMATION_SCHEMA.TABLES", []),
    of_the_sources_dataset=("sales_dev.INFORMATION_SCHEMA.TABLES", ["leftover"]),
    of_a_project=("other.INFORMATION_SCHEMA.SCHEMATA", ["unplaced"]),
)
def test_a_bigquery_catalogue_may_start_with_a_dataset(promoted, table, expected):
    fields = {"vendor": "bigquery", "connectionId": None}
    assert codes(promoted(f"select * from {table}", fields).findings) == expected


@pytest.mark.parametrize(
    ("sql", "vendor", "written"),
    [
        ("delete top (100) from REF.GEO.T where a < 1", "sqlserver", ["REF.GEO.T"]),
        ("UPDATE TOP(5) PERCENT REF.GEO.T SET a = 1", "sqlserver", ["REF.GEO.T"]),
        ("exec tidy\r\nGO\r\ndelete from REF.GEO.T\r\ngo", "sqlserver", ["REF.GEO.T"]),
        ("begin null; end;\n/\ndelete from REF.GEO.T;", "oracle", ["REF.GEO.T"]),
        ("call a(); update REF.GEO.T set a = b\n/\n2", "oracle", ["REF.GEO.T"]),
        ("#old: call a(); delete from REF.GEO.T;\ncall b();", "mysql", []),
        ("create multiset volatile table t, no log (a int); delete from t", "teradata", []),
        ("create multiset volatile table t as (select 1 a) with data; delete from t", "teradata", []),
    ],
)
def test_what_a_dialects_own_syntax_writes(promoted, sql, vendor, written):
    result = promoted(sql, {"vendor": vendor, "connectionId": None})
    assert [each["after"] for each in result.find("$.locations[?(@.kind == 'database')]")] == written
    assert codes(result.errors) == ["misplaced"] * len(written)


def test_a_table_named_like_a_database_does_not_follow_that_row(saved):
    package = saved(flow_with("delete from lab", table_output("lab.sales.out")))
    assert run(package, places=PLACES, **DERIVED).errors == []


def test_a_short_name_needs_no_row_if_the_export_names_no_connection(promoted):
    assert promoted("delete from s.t", {"connectionId": None}).findings == []


@cases(
    "sql, moved",
    plain=("delete from EDW_DEV.S.T", "delete from EDW_PROD.S.T"),
    quoted=('delete from "SHOP"."TRIAL".T', 'delete from "SHOP"."SALES".T'),
    in_brackets=("delete from [SHOP].[TRIAL].T", "delete from [SHOP].[SALES].T"),
    without_a_schema=("delete from EDW_DEV..T", "delete from EDW_PROD..T"),
    after_use=("use SHOP; delete from TRIAL.T", "use SHOP; delete from SALES.T"),
)
def test_the_advice_is_a_manual_change_that_works(promoted, sql, moved):
    [finding] = promoted(sql, target={"deployment": 1}).findings
    result = promoted(sql, rules=followed(finding, {}), target={"deployment": 1})
    assert (result.findings, result.find("$.package..sqlScript")) == ([], [moved])


@cases("sql", shared="delete from REF.GEO.COUNTRIES", without_a_row="delete from OTHER.S.T")
def test_advice_for_a_row_says_that_a_manual_change_must_follow(promoted, sql):
    [finding] = promoted(sql).findings
    assert finding.subject == "script:Clean orders"
    assert "No rule or swap reaches a script" in finding.message and "`manualChanges`" in finding.message


def test_the_suggested_row_leads_to_a_manual_change_that_passes(promoted):
    sql, row = "delete from OTHER.S.T", {"dev": "OTHER", "prod": "OTHER_PROD"}
    assert "{dev: OTHER, prod: …}" in said(promoted(sql), "unplaced")
    places = PLACES | {"databases": [row]}
    [finding] = promoted(sql, places=places).findings
    assert promoted(sql, places=places, rules=followed(finding, {})).findings == []


@cases(
    "old, new, code",
    to_a_misspelt_database=("EDW_DEV", "EDW_PRD", "misplaced"),
    to_a_shared_place=("EDW_DEV.S", "REF.GEO", "misplaced"),
    to_a_name_without_a_schema=("EDW_DEV.S", "EDW_PROD", "misplaced"),
)
def test_a_wrong_manual_change_is_one_error(promoted, old, new, code):
    assert codes(promoted("delete from EDW_DEV.S.T", rules=changes((old, new))).findings) == [code]


def test_a_wrong_change_of_one_table_is_found_beside_a_right_one(promoted):
    rules = changes(("EDW_DEV.A", "EDW_PRD.A"), ("EDW_DEV.B", "EDW_PROD.B"))
    [finding] = promoted("delete from EDW_DEV.A.T; delete from EDW_DEV.B.U", rules=rules).findings
    assert (finding.code, finding.rule) == ("misplaced", "manualChanges[0]")


def test_one_allow_accepts_a_table_that_stays_in_the_source(case_file):
    allow = [{"code": "leftover", "subject": "output:Clean orders", "reason": "One log for all."}]
    assert verdict_of(case_file("insert into EDW_DEV.S.LOG values (1)", allow=allow)).passed
    assert not verdict_of(case_file("delete from EDW_DEV.S.LOG; drop table REF.GEO.T", allow=allow)).passed


@cases(
    "sql, expected",
    writes_a_shared_table=(f"call a(); {DELETE}; select * from t", ["misplaced"]),
    reads_a_shared_table=("call a(); select * from REF.GEO.COUNTRIES", []),
    has_no_row=("call a(); select * from OTHER.S.T", ["unplaced"]),
    derive_moves_it=("call a(); select * from EDW_DEV.S.T", []),
    calls_into_it=("call EDW_DEV.S.P(); select * from EDW_DEV.S.T", ["leftover"]),
)
def test_custom_sql_is_also_read_statement_by_statement(saved, sql, expected):
    definition = nested(sql_input(sql), file_output("gs://lake-dev/o"), connections=[WAREHOUSE])
    assert codes(run(saved(definition), places=PLACES, **DERIVED).findings) == expected


def test_an_older_golden_has_no_locations_of_scripts(case_file):
    locations = OlderDocument(dry_run(case_file("delete from t")), 3).data()["locations"]
    assert {each["subject"].partition(":")[0] for each in locations} == {"input", "output", "connection"}


@cases(
    "sql",
    a_line="-- tested on EDW_DEV.S.T\ndelete from t",
    a_block="delete from t /* not gs://lake-dev,\nnor EDW_DEV */",
    in_a_script_that_is_not_parsed="-- don't use EDW_DEV\ncall tidy() /* EDW_DEV */",
    a_whole_statement="-- unload ('select 1') to 'gs://reference/a'\ncall tidy()",
)
def test_a_comment_has_no_effect(promoted, sql):
    assert promoted(sql).findings == []


@cases(
    "sql",
    in_a_string="call run('-- ', 'EDW_DEV')",
    in_a_path="remove @landing/in/*; call EDW_DEV.S.TIDY(); remove @landing/*/old",
)
def test_what_only_looks_like_a_comment_is_searched(promoted, sql):
    assert codes(promoted(sql).errors) == ["leftover"]


@cases(
    "sql, pairs",
    in_a_line=("-- loader password: Zq81marker\ncall EDW_DEV.S.F('loader', 'Zq81marker')", []),
    in_a_block=("/* f(password => 'Zq81marker') */\ndelete from EDW_DEV.S.T where a = 'Zq81marker'", []),
    after_a_statement=("call f() -- token=Zq81marker\n; call g('EDW_DEV', 'Zq81marker')", []),
    before_a_change=("-- password: Zq81marker\ncall EDW_DEV.S.F('Zq81marker')", [("password", "see")]),
    after_a_change=("-- password: unset\ncall EDW_DEV.S.F('unset')", [("unset", "Zq81marker")]),
)
def test_a_secret_that_only_a_comment_names_is_masked_in_the_code(promoted, sql, pairs):
    result = promoted(sql, rules=changes(*pairs), target={"deployment": 1})
    assert "********" in said(result, "leftover")
    assert "Zq81marker" not in str(result.find("$"))


def test_a_manual_change_still_reaches_a_comment(promoted):
    result = promoted("-- on EDW_DEV\ndelete from t", rules=changes(("EDW_DEV", "production")))
    assert (result.findings, result.find("$.package..sqlScript")) == ([], ["-- on production\ndelete from t"])


@cases(
    "sql, fields, is_listed",
    parsed=("delete from t", {}, False),
    a_block_of_known_statements=("begin delete from t; delete from u; end", {}, False),
    a_procedure=("call tidy()", {}, True),
    a_variable_or_a_table=("begin select 1 into n from t; end", {}, True),
    with_a_parameter=("delete from EDW_.S.T", {"runParameters": [parameter("env", "DEV", 16, "sql")]}, True),
)
def test_a_script_whose_tables_are_unknown_is_listed_as_not_checked(case_file, sql, fields, is_listed):
    test = case_file(sql, fields)
    assert verdict_of(test).passed
    assert (NOT_PARSED in dry_run(test).real.prediction.log.unchecked) == is_listed


def test_verify_reports_a_skipped_change_once(case_file, saved):
    sql = "delete from EDW_DEV.S.T"
    test = case_file(sql, rules=changes(("EDW_DEV", "EDW_PROD")))
    mismatches = verify_export(test, saved(flow_with(sql))).mismatches
    assert sum("EDW_PROD" in str(each.difference.before) for each in mismatches) == 1


@cases(
    "sql, expected",
    another_table=("insert into ops.audit.runs select * from REF.GEO.T", []),
    a_schema_that_a_rule_renames=("delete from sales_dev.out", ["leftover"]),
    the_name_in_the_target=("delete from sales.out", []),
    only_in_a_comment=("delete from t -- sales_dev.out", []),
)
def test_without_a_table_a_script_is_only_searched(saved, sql, expected):
    rules = {
        "objectImportRules": [object_rule(uuid=DEV_UUID)],
        "valueImportRules": [
            value_rule("dbPath", "sales_dev", "sales"),
            value_rule("fileLocation", "/^/(a|o)$/", "/prod/$1"),
        ],
    }
    result = run(saved(flow_with(sql, table_output("sales_dev.out"))), rules=rules)
    assert codes(result.errors) == expected
    assert ("an SQL script" in said(result, "leftover")) == bool(expected)


def test_a_file_on_azure_is_a_location_from_format_5_on(promoted, case_file):
    sql = "copy into 'azure://acme.blob.core.windows.net/out' from t; copy u from 'gs://reference/a'"
    assert codes(promoted(sql).findings) == ["unplaced"]
    older = [each["after"] for each in OlderDocument(dry_run(case_file(sql)), 4).data()["locations"]]
    assert "gs://reference/a" in older and not any("azure" in each for each in older)


@cases(
    "sql, expected",
    a_table=("select * from lab", "lab"),
    named_like_the_targets=("select * from live", "live"),
    the_database=("drop schema lab", "live"),
)
def test_derive_renames_no_table_that_is_named_like_a_database(saved, sql, expected):
    definition = nested(sql_input(sql), table_output("lab.out"), connections=[WAREHOUSE])
    result = run(saved(definition), places=PLACES, **DERIVED)
    assert result.errors == []
    assert result.find("$.locations[?(@.kind == 'database')].after") == [expected, "live.out"]


def test_a_script_that_drops_the_sources_database(saved):
    package = saved(flow_with("drop database lab", table_output("lab.sales.out")))
    assert run(package, places=PLACES, **DERIVED).errors


@cases(
    "sql, expected",
    listed=("call tidy(); select * from s.u", []),
    missing=("call tidy(); select * from s.t", ["missing-input"]),
    created=("call tidy(); create table s.t (a int); select * from s.t", []),
    temporary=("call tidy(); create temp table t (a int); select * from t", []),
    a_stage=("call tidy(); select * from @s.landing", []),
)
def test_the_target_must_have_the_tables_of_partly_parsed_sql(saved, sql, expected):
    definition = nested(sql_input(sql), file_output("gs://lake-dev/o"), connections=[WAREHOUSE])
    result = run(saved(definition), places=PLACES, target={"tables": ["s.u"]}, **DERIVED)
    assert codes(result.findings) == expected


def test_a_scripts_tables_are_not_looked_up_and_the_summary_says_so(saved, tmp_path):
    keys = {"package": str(saved(flow_with("delete from s.t"))), "rules": {}, "target": {"tables": ["s.u"]}}
    result = dry_run(case_from_python("test", keys, tmp_path))
    assert "whether target.tables has the tables of SQL scripts" in result.unchecked
