import pytest

from fixtures.informatica.builder import Connection, Mapping, Task, export
from tests.informatica.assets import FILES, ORACLE, REDSHIFT, S3, SNOWFLAKE, package, places, source, target
from tests.informatica.support import found, only

IN_TASK = {"in_task": {"oprRuntimeAttrs": {"schemaName": "OF_TASK", "database": ""}}}
WHERE_DATA_LIES = {
    "object": (target(SNOWFLAKE, "DB/S/T"), [("write", "DB.S.T")]),
    "JDBC object": (source(ORACLE, "hr/TABLE/t"), [("read", "hr.t")]),
    "overrides": (target(SNOWFLAKE, "DB/S/T", {"Database": "$$x", "Table Name": "U"}), [("write", "X.S.U")]),
    "the task's value wins": (
        target(SNOWFLAKE, "T", {"Database": "D", "Schema Name": "S"}, **IN_TASK),
        [("write", "D.OF_TASK.T")],
    ),
    "input parameter": (target(ORACLE, "T", {"Schema": "$x$"}), [("write", "X.T")]),
    "query": (source(ORACLE, "DUMMY", query="SELECT * FROM $$x.A, B"), [("read", "X.A"), ("read", "B")]),
    "omitted schema": (source(ORACLE, "D", query="SELECT * FROM $$x..A"), [("read", "X..A")]),
    "object without a schema": (target(SNOWFLAKE, "DB..T"), [("write", "DB..T")]),
    "override of an omitted schema": (target(SNOWFLAKE, "DB..T", {"Schema": "S"}), [("write", "DB.S.T")]),
    "SQL override": (source(ORACLE, "T", sql_override="SELECT * FROM S.U"), [("read", "S.U")]),
    "pre- and post-SQL": (
        target(ORACLE, "T", {"Pre-SQL": "DELETE FROM S.A", "postSql": "INSERT INTO S.A SELECT * FROM B"}),
        [("write", "T"), ("write", "S.A"), ("read", "B")],
    ),
    "optional clause": (source(ORACLE, "D", query="SELECT 1 FROM A a\n$$empty\nWHERE 1=1"), [("read", "A")]),
    "S3 object": (source(S3, "lake/in%2F/a.csv"), [("read", "lake/in/a.csv")]),
    "S3 folder": (source(S3, "lake/in%2F/a.csv", {"Folder Path": "/b/"}), [("read", "lake/b/a.csv")]),
    "S3 folder with bucket": (source(S3, "lake/a.csv", {"Folder Path": "$$x/b"}), [("read", "X/b/a.csv")]),
    "staging bucket": (
        source(REDSHIFT, "s/t", {"S3 Bucket Name": "$$x"}),
        [("read", "s.t"), ("write", "X")],
    ),
    "empty bucket": (
        source(REDSHIFT, "s/t", {"S3 Bucket Name": "$$empty"}),
        [("read", "s.t"), ("write", None)],
    ),
    "flat file": (
        target(FILES, "a.csv", {"Output file directory": "D:\\out\\", "Output filename": "b.csv"}),
        [("write", "D:\\out/b.csv")],
    ),
    "a flat file's property on S3": (
        source(S3, "lake/a.csv", {"Source filename": "$Old"}),
        [("read", "lake/a.csv")],
    ),
    "scratch space": (source(ORACLE, "T", {"Cache Directory": "/tmp"}), [("read", "T")]),
}


@pytest.mark.parametrize(("step", "expected"), WHERE_DATA_LIES.values(), ids=WHERE_DATA_LIES)
def test_where_data_lies(check, step, expected):
    result = check(assets=package(step, x="X", empty=""))
    assert places(result) == [(access, text, text) for access, text in expected]
    assert found(result) == []


def test_a_task_runs_somewhere_and_reads_its_file_from_somewhere(check):
    keys = {"parameterFileDir": "/params/dev", "postProcessingCmd": "cp a $$to"}
    result = check("$$to=/prod", assets=package(keys=keys, to="/dev"))
    assert places(result, "runtime", "storage") == [
        (None, "Dev_Agents", "Dev_Agents"),
        ("read", "/params/dev", "/params/dev"),
    ]
    assert result.find("$.tasks[0].commands.postProcessing") == ["cp a /prod"]


def test_the_view_shows_what_an_override_leaves_of_the_object(check):
    assets = package(target(SNOWFLAKE, "DEV_DB/CORE/FACTS", {"Database": "$$db"}), db="DEV_DB")
    [view] = check("$$db=PROD_DB", assets=assets).find("$.tasks[0].targets[*]")
    assert (view["object"], view["properties"]) == ("PROD_DB/CORE/FACTS", {"database": "PROD_DB"})


def test_a_file_replaces_a_whole_query(check):
    assets = package(source(ORACLE, "", query="SELECT * FROM DEV.A", object_parameter="q"))
    result = check("$$q=SELECT * FROM PROD.A JOIN B USING (K)", assets=assets)
    assert places(result) == [("read", "DEV.A", "PROD.A"), ("read", None, "B")]


def test_the_mappings_fixed_query_is_the_one_that_runs(check):
    step = source(ORACLE, "D", query="SELECT * FROM DEV.A", in_task={"customQuery": "SELECT * FROM PROD.A"})
    result = check(assets=package(step))
    only(result, "warning", "uncertain", "has another query")
    assert places(result) == [("read", "DEV.A", "DEV.A")]


def test_a_secret_that_is_filled_into_sql_stays_masked(check):
    assets = package(target(ORACLE, "T", {"Pre SQL": "CALL login('$$db_password')"}))
    result = check("$$db_password=hunter2", assets=assets)
    assert result.find("$.tasks[0].targets[0].properties.preSql") == ["CALL login('********')"]


MOVED = "[Global]\n$$c=Prod_Snowflake\n"
STAYING = {
    "database": (
        target(SNOWFLAKE, "T", {"Database": "$$x"}, connection_parameter="c"),
        MOVED,
        "database `DEV`",
    ),
    "database, repeated": (target(SNOWFLAKE, "T", {"Database": "$$x"}), "$$x=dev", "repeats that value"),
    "database in SQL": (source(SNOWFLAKE, "D", query="SELECT * FROM $$x.S.T"), "$PMx=1", "database `DEV`"),
    "bucket": (
        target(REDSHIFT, "T", {"S3 Bucket Name": "acme-$$x"}),
        "$PMx=1",
        '"acme-DEV". `$$x` keeps its value, which gives `mt` that bucket',
    ),
    "object with a bucket": (
        source(S3, "lake-dev/a.csv", object_parameter="o"),
        "$PMx=1",
        "bucket `lake-dev`",
    ),
    "schema": (target(ORACLE, "T", {"Schema": "$$x"}), "$PMx=1", "schema `DEV`"),
    "folder": (source(S3, "lake/a.csv", {"Folder Path": "/$$x"}), "$PMx=1", "folder `/DEV`"),
}


@pytest.mark.parametrize(("step", "text", "words"), STAYING.values(), ids=STAYING)
def test_a_parameter_that_keeps_its_value(check, step, text, words):
    finding = only(check(text, assets=package(step, x="DEV")), "error", "untouched", words)
    assert finding.subject.startswith("parameter:mt/$$")


MAY_STAY = {
    "schema behind a moved connection": (
        target(SNOWFLAKE, "T", {"Schema": "$$x"}, connection_parameter="c"),
        MOVED,
    ),
    "schema in a moved database": (target(SNOWFLAKE, "T", {"Schema": "$$x", "Database": "$$y"}), "$$y=PROD"),
    "folder in a moved bucket": (source(S3, "b/a.csv", {"Folder Path": "$$y/$$x"}), "$$y=PROD"),
    "one of two parts of a name": (target(REDSHIFT, "T", {"S3 Bucket Name": "$$x-$$y"}), "$$y=PROD"),
    "table": (target(ORACLE, "T", {"Table Name": "$$x"}), "$PMx=1"),
}


@pytest.mark.parametrize(("step", "text"), MAY_STAY.values(), ids=MAY_STAY)
def test_a_parameter_that_may_keep_its_value(check, step, text):
    assert found(check(text, assets=package(step, x="SALES", y="DEV2"))) == []


def test_the_sources_file_says_what_the_values_were(check, tmp_path):
    (tmp_path / "dev.param").write_text("$$bucket=acme-dev")
    keys = {"assets": package(target(REDSHIFT, "T", {"S3 Bucket Name": "$$bucket"}), bucket="")}
    assert places(check("$$bucket=acme-dev", **keys), "storage") == [("write", None, "acme-dev")]
    keys["sourceParameterFile"] = tmp_path / "dev.param"
    only(check("$$bucket=acme-dev", **keys), "error", "untouched", 'still uses "acme-dev"', 1)
    result = check("$$bucket=acme-prod", **keys)
    assert (found(result), places(result, "storage")) == ([], [("write", "acme-dev", "acme-prod")])


def test_a_source_folder_that_lacks_the_tasks_file(check, tmp_path):
    (tmp_path / "dev").mkdir()
    result = check("$$x=1", assets=package(x=""), sourceParameterFile=tmp_path / "dev")
    only(result, "error", "missing-reference", "not in the folder `dev`")


UNSET = {
    "in a query": (source(ORACLE, "D", query="SELECT * FROM T WHERE D > '$$since'"), "nothing defines it"),
    "a file's name": (source(FILES, "a.csv", {"Source filename": "$InputFile_a"}), "nothing defines it"),
    "an empty bucket": (target(REDSHIFT, "T", {"S3 Bucket Name": "$$empty"}), "saved value is empty"),
    "an empty schema in SQL": (source(ORACLE, "D", query="SELECT * FROM $$empty.T"), "saved value is empty"),
}


@pytest.mark.parametrize(("step", "words"), UNSET.values(), ids=UNSET)
def test_a_name_that_nothing_sets(check, step, words):
    only(check("$PMx=1", assets=package(step, empty="")), "error", "missing-reference", words)
    assert found(check(assets=package(step, empty=""))) == []


def test_names_that_need_no_value(check):
    query = "SELECT '$$empty' FROM V$SESSION WHERE D > $LastRunTime -- $$old"
    step = source(ORACLE, "D", {"Reject file directory": "$PMBadFileDir"}, query=query)
    assert found(check("$PMx=1", assets=package(step, keys={"preProcessingCmd": "ls $HOME"}, empty=""))) == []


def test_values_that_name_each_other(check):
    assets = package(target(ORACLE, "T", {"Table Name": "$$a"}), a="")
    assert places(check("$$a=$$b\n$$b=U", assets=assets)) == [("write", "$$a", "U")]
    assert places(check("$$a=$$b\n$$b=$$a", assets=assets)) == [("write", "$$a", "$$a")]


def test_saved_defaults_that_differ_are_no_collision(check):
    assets = package(source(ORACLE, "T", {"Schema": "$$s"}), s="OLD")
    assets.append(Task("mt_2", assets[-2], "sales.param", {"s": ("STRING", "OLDER")}))
    assert found(check("$$s=PROD", assets=assets)) == []


def test_the_tasks_own_type_beats_a_stale_one_in_the_mapping(check):
    stale = Connection("Saved", "Oracle")
    step = source(stale, "T", connection_parameter="c", in_task={"uiProperties": {"cnxtype": "SqlServer"}})
    assets = package(step)[1:]
    assert found(check("$$c=New", assets=assets, target=[{"name": "New", "type": "SQL Server"}])) == []
    only(check("$$c=Prod_Oracle", assets=assets), "error", "wrong-connection", "`mt/In` needs `SqlServer`")


def test_a_mapping_and_a_task_of_one_name_have_their_own_subjects(check):
    assets = [*package(source(ORACLE, "T")), Mapping("mt", [source(ORACLE, "U")])]
    subjects = check(members=export(assets)).find("$.locations[?(@.kind == 'database')].subject")
    assert subjects == ["source:mt/In", "source:mt/In (mapping)"]


def test_mappings_of_one_name_and_size_keep_their_own_properties(check):
    assets = []
    for folder in ("A", "B"):
        path = f"/Explore/{folder}"
        mapping = Mapping("m", [target(SNOWFLAKE, "S/T", {"Database": folder})], path=path)
        assets += [mapping, Task("mt", mapping, path=path)]
    assert [after for _, _, after in places(check(assets=[SNOWFLAKE, *assets]))] == ["A.S.T", "B.S.T"]
