"""A development value is found in the fields that flowmap does not read, in every kind of asset."""

import pytest

from benchmarks import without_search
from fixtures.informatica.builder import export
from tests.informatica.assets import (
    AGENTS,
    ORACLE,
    FullTaskflow,
    Other,
    package,
    rows,
    run_on,
    source,
    target,
    tree_of,
)

URI, QUERY = "s3://lake-dev/a.csv", "SELECT ID FROM DEV_DW.SALES.ORDERS"
TABLE = rows(
    connections={"Dev_Oracle": "Prod_Oracle"},
    runtimes={"Dev_Agents": "Prod_Agents"},
    storage={"s3://lake-dev": "s3://lake-prod"},
    databases={"DEV_DW": "PROD_DW"},
)
SYNCHRONIZATION = {"sourceConnectionId": f"@{ORACLE.guid}", "sourceObjects": [{"name": "A"}]}


def findings(folder, members, **case):
    result = run_on(folder, members, **({"places": TABLE, "derive": True} | case))
    return [(finding.code, finding.message.split("`")[1]) for finding in result.real.findings]


def tree_with(kind, extension, body):
    return tree_of([Other("o", extension, body, (ORACLE, AGENTS), kind=kind)])


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"sourceObjects": [{"name": "A", "customQuery": QUERY}]}, "sourceObjects[0].customQuery"),
        ({"sourceObjects": [{"name": "A", "dbSchema": "DEV_DW"}]}, "sourceObjects[0].dbSchema"),
        ({"lookupAttrs": {"S3 Bucket Name": "lake-dev"}}, "lookupAttrs.S3 Bucket Name"),
        ({"preProcessingCmd": f"aws s3 rm {URI}"}, "preProcessing"),
        ({"paths": {URI: "x"}}, "paths"),
    ],
)
def test_a_synchronization_task(tmp_path, keys, field):
    members = tree_with("DSS", "zip", {"dssTask.json": [SYNCHRONIZATION | keys]})
    assert findings(tmp_path, members) == [("leftover", field)]


@pytest.mark.parametrize(
    ("entries", "field"),
    [
        ([f"<variables><v>{URI}</v></variables>"], "variables.v"),
        ([f'<parameter name="bucket">{URI}</parameter>'], "parameter.bucket"),
        ([f"<script><br/>{URI}</script>"], "script.#text"),
        (["", f"<script>{URI}</script>"], "[1].script"),
    ],
)
def test_a_process(tmp_path, entries, field):
    items = "".join(f"<Item><Entry><process>{entry}</process></Entry></Item>" for entry in entries)
    assert findings(tmp_path, tree_with("PROCESS", "xml", f"<all>{items}</all>")) == [("leftover", field)]


@pytest.mark.parametrize(
    ("name", "value", "field"),
    [
        ("Staging Bucket", "lake-dev", "sessionPropertiesList[0].Staging Bucket"),
        ("spark.hadoop.fs.s3a.bucket.lake-dev.endpoint", "x", "sessionPropertiesList[0].name"),
    ],
)
def test_a_session_property(tmp_path, name, value, field):
    keys = {"sessionPropertiesList": [{"name": name, "value": value}]}
    assert findings(tmp_path, export(package(file=None, keys=keys))) == [("leftover", field)]


def test_a_function_in_a_schema(tmp_path):
    assets = package(source(ORACLE, "A", query="SELECT DEV_DW.clean(NAME), ID FROM T"), file=None)
    assert findings(tmp_path, export(assets)) == [("leftover", "query")]


@pytest.mark.parametrize(
    "join", [lambda both: {"objects": both}, lambda both: {"object": both[0] | {"children": both[1:]}}]
)
def test_a_joined_object(tmp_path, join):
    def joining(name):
        in_task = {"extendedObject": join([{"name": "A"}, {"name": name}])}
        return findings(tmp_path, export(package(source(ORACLE, "A", in_task=in_task), file=None)))

    assert joining("DEV_DW/SALES/CUSTOMERS") == [("leftover", "joined objects")]
    assert joining("SALES/CUSTOMERS") == []


def temporary_field(initial):
    option = f'<options><option name="initialvalue">{initial}</option></options>'
    return f'<tempFields><field name="out">{option}</field></tempFields>'


def test_the_initial_value_of_a_temporary_field(tmp_path):
    members = tree_with("PROCESS", "xml", f"<process>{temporary_field(URI)}</process>")
    assert findings(tmp_path, members) == [("leftover", "tempFields.field.options.option.initialvalue")]


SET_OUT = '<operation source="constant" to="temp.out">{}</operation>'


@pytest.mark.parametrize(
    ("value", "xml"),
    [
        (f"{URI}/{{$input.day}}", ""),
        ("temp.out", SET_OUT.format(URI) + SET_OUT.format("other")),
        ("temp.out", temporary_field(URI) + SET_OUT.format("other")),
        ("temp.out", temporary_field(f"fn:concat('{URI}', 1)")),
        ("FORMULA", ""),
    ],
    ids=["beside an unknown input", "in one branch", "initial", "initial formula", "formula"],
)
def test_a_value_that_a_named_taskflow_works_out_at_run_time(tmp_path, value, xml):
    assets = package(file=None, folder="x")
    members = export([*assets, FullTaskflow("tf", assets[-1:], {"inout[1]/folder": value}, xml=xml)])
    formula = f"<expression>fn:concat('{URI}', $input.day)</expression>".encode()
    for name in (name for name in members if name.endswith(".xml") and value == "FORMULA"):
        members[name] = (
            members[name].replace(b"FORMULA", formula).replace(b'"constant" to=', b'"formula" to=')
        )
    del members["exportPackage.chksum"]
    result = run_on(tmp_path, members, places=TABLE, derive=True, rules={"taskflow": "tf"})
    assert [(each.code, each.subject) for each in result.real.findings if each.severity == "error"] == [
        ("leftover", "taskflow:tf")
    ]


def test_a_command_that_writes_a_parameter_file_uses_no_parameter(tmp_path):
    def running(command):
        return findings(tmp_path, export(package(file=None, keys={"preProcessingCmd": command})))

    assert running("echo '$$day='$(date) > a.param") == []
    assert running("echo '$$day' > a.txt") == [("missing-reference", "mt")]


def test_a_new_target_that_has_its_own_name_as_its_object(tmp_path):
    assets = package(target(ORACLE, "LOG", in_task={"targetObject": "$Out"}), file=None)
    result = run_on(tmp_path, export(assets), places=TABLE, derive=True)
    assert result.real.findings == []
    assert result.real.part("tasks")[0]["targets"][0]["object"] == "LOG"


def test_one_wrong_line_is_one_finding(tmp_path):
    in_database = {"Database": "$$db", "Schema": "S"}
    assets = package(source(ORACLE, "A", in_database), target(ORACLE, "B", in_database), db="DEV_DW")
    (tmp_path / "sales.param").write_text("$$db=OTHER_DW")
    mapping = {"connections": {"Dev_Oracle": "Prod_Oracle"}, "runtimes": {"Dev_Agents": "Prod_Agents"}}
    case = {"rules": {"parameterFile": "sales.param", "importMapping": mapping}, "places": TABLE}

    def subjects(**more):
        return [finding.subject for finding in run_on(tmp_path, export(assets), **case, **more).real.findings]

    assert subjects() == ["source:mt/In"]
    allowed = {"code": "misplaced", "subject": "source:mt/In", "reason": "It only reads test data."}
    assert subjects(allow=[allowed]) == ["target:mt/Out"]


@pytest.mark.parametrize(("field", "severity"), [("username", "warning"), ("bucketName", "error")])
def test_a_user_that_is_named_like_a_bucket(tmp_path, field, severity):
    members = tree_with("PROCESS", "xml", f'<process><attribute name="{field}" value="lake-dev"/></process>')
    [finding] = run_on(tmp_path, members, places=TABLE, derive=True).real.findings[:1]
    assert (finding.code, finding.severity) == ("leftover", severity)


def test_two_spellings_of_a_database_in_one_text_are_one_finding(tmp_path):
    members = tree_with("PROCESS", "xml", "<process><sql>DEV_DW.A.B, Dev_Dw.A.C</sql></process>")
    assert findings(tmp_path, members) == [("leftover", "sql")]


def test_a_tasks_property_is_called_by_its_name(tmp_path):
    keys = {"taskProperties": [{"name": "cloudParamFile", "currentValue": "lake-dev/a.param"}]}
    members = export(package(source(ORACLE, "A"), keys=keys))
    assert findings(tmp_path, members) == [("leftover", "taskProperties[0].cloudParamFile")]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM snowflake.account_usage.query_history", []),
        ("SELECT * FROM master.sys.tables", []),
        ("DELETE FROM snowflake.account_usage.query_history", ["unplaced"]),
        ("SELECT * FROM DEV_DW.INFORMATION_SCHEMA.TABLES", ["misplaced"]),
    ],
)
def test_a_system_catalogue_that_is_read_needs_no_row(tmp_path, sql, expected):
    members = export(package(source(ORACLE, "T", sql_override=sql)))
    assert [code for code, _ in findings(tmp_path, members)] == expected


def test_the_benchmark_can_switch_the_search_off(tmp_path, monkeypatch):
    without_search.switch_off(monkeypatch)
    members = tree_with("DSS", "zip", {"dssTask.json": [SYNCHRONIZATION | {"paths": {URI: "x"}}]})
    assert findings(tmp_path, members) == []
