"""Tasks other than mapping tasks, unpacked trees, and connections with two names."""

import json

import pytest

from fixtures.informatica.builder import Connection, Mapping, export, zipped
from pytest_flowmap.engine.packages import compare_packages
from pytest_flowmap.platforms.registry import open_package
from tests.informatica.assets import (
    AGENTS,
    ORACLE,
    S3,
    SNOWFLAKE,
    FullTask,
    Other,
    handle,
    members_of,
    package,
    rows,
    run_on,
    source,
    target,
    tree_of,
)
from tests.informatica.support import found, only

CRM = Connection("Dev_CRM")
USED = (ORACLE, CRM, AGENTS)
TABLE = rows(
    connections={"Dev_Oracle": "Prod_Oracle", "Dev_CRM": "Prod_CRM"}, runtimes={"Dev_Agents": "Prod_Agents"}
)
ENDS = {
    "sourceConnectionId": f"@{ORACLE.guid}",
    "targetConnectionId": f"@{CRM.guid}",
    "runtimeEnvironmentId": f"@{AGENTS.guid}",
}
WORKFLOW = """<POWERMART><MAPPING>
<INSTANCE NAME="In" TRANSFORMATION_NAME="A" TRANSFORMATION_TYPE="Source Definition"/>
<INSTANCE NAME="SQ" TRANSFORMATION_TYPE="Source Qualifier"><ASSOCIATED_SOURCE_INSTANCE NAME="In"/></INSTANCE>
<INSTANCE NAME="Out" TRANSFORMATION_NAME="B" TRANSFORMATION_TYPE="Target Definition"/></MAPPING>
<SESSION><SESSIONEXTENSION SINSTANCENAME="Out"><ATTRIBUTE NAME="Truncate target table option" VALUE="NO"/>
</SESSIONEXTENSION></SESSION>
<TASKINSTANCE><SESSIONEXTENSION SINSTANCENAME="Out">
<ATTRIBUTE NAME="Truncate target table option" VALUE="YES"/></SESSIONEXTENSION></TASKINSTANCE></POWERMART>"""


def synchronization(**keys):
    body = ENDS | {"sourceObjects": [{"name": "A"}], "targetObject": "B", "operation": "Insert"} | keys
    return Other("st", "zip", {"dssTask.json": [body]}, USED, kind="DSS")


def dat(kind, body):
    return Other("t", "dat", {"runtimeEnvironmentId": handle(AGENTS)} | body, USED, kind=kind)


def binding(name, **keys):
    return {"paramDefn": name, **keys}


POWERCENTER = {
    "runtimeEnvironmentId": f"@{AGENTS.guid}",
    "connections": [{"name": each.name, "connectionId": f"@{each.guid}"} for each in (ORACLE, CRM)],
    "transformations": [
        {"name": "SQ", "connectionRef": "Dev_Oracle"},
        {"name": "Out", "connectionRef": "Dev_CRM"},
    ],
}
REPLICATION = ENDS | {"replicationObjects": ["A"], "tablePrefix": "SF_"}
MASKING = ENDS | {"sourceObjects": [{"name": "A"}], "sourceObjectName": "A", "operation": "Update"}
TRANSFER = [
    {"name": "In", "type": "SOURCE", "connectionId": handle(ORACLE), "object": {"name": "A"}},
    {"type": "TARGET", "connectionId": handle(CRM), "targetObject": "B", "operationType": "Insert"},
]
KINDS = {
    "synchronization": (synchronization(truncateTarget=True), "B", "replace"),
    "replication": (Other("t", "zip", {"drsTask.json": [REPLICATION]}, USED, kind="DRS"), "SF_A", "merge"),
    "masking": (Other("t", "zip", {"dMaskTask.json": [MASKING]}, USED, kind="DMASK"), "A", "merge"),
    "PowerCenter": (
        Other("t", "zip", {"pcsTask.json": [POWERCENTER], "bin/@1.bin": WORKFLOW}, USED, kind="PCS"),
        "B",
        "replace",
    ),
    "data transfer": (dat("DTT", {"properties": TRANSFER}), "B", "append"),
}


def located(result, *kinds):
    entries = result.real.part("locations")
    return [(each["access"], each["after"], each["mode"]) for each in entries if each["kind"] in kinds]


@pytest.mark.parametrize(("task", "written", "mode"), KINDS.values(), ids=KINDS)
def test_each_kind_is_followed_to_its_tables(tmp_path, task, written, mode):
    result = run_on(tmp_path, tree_of([task]), places=TABLE, derive=True)
    assert found(result) == []
    assert [name for _, name, _ in located(result, "connection", "runtime")] == [
        "Prod_Agents",
        "Prod_Oracle",
        "Prod_CRM",
    ]
    assert located(result, "database") == [("read", "A", None), ("write", written, mode)]

    mapping = {"connections": {"Dev_Oracle": "Prod_Oracle"}, "runtimes": {"Dev_Agents": "Prod_Agents"}}
    result = run_on(tmp_path, tree_of([task]), places=TABLE, rules={"importMapping": mapping})
    assert found(result) == [("error", "misplaced")]
    assert "Dev_CRM" in result.findings[0].message


def test_a_synchronization_task_reads_its_parameter_file(tmp_path):
    task = synchronization(parameterFileName="p", preProcessingCmd="aws s3 rm s3://$$bucket/old")
    (tmp_path / "p").write_text("#USE_SECTIONS\n[Sales].[Loads].[st]\n$$bucket=lake-prod")
    result = run_on(tmp_path, export([*USED, task]), rules={"parameterFile": "p"})
    assert result.real.part("tasks")[0]["commands"] == {"preProcessing": "aws s3 rm s3://lake-prod/old"}


def test_file_ingestion_with_a_stale_id(tmp_path):
    body = {
        "agentGroup": handle(AGENTS),
        "sourceConnection": {"type": "AmazonS3", "name": S3.name, "connId": "01STALE"},
        "targetConnection": {"type": "local"},
        "sourceOptions": {"s3SourceLocation": "lake-dev/in"},
        "targetOptions": {"tgt.download.path": "/data/in", "fileExistsAction": "OVERWRITE"},
    }
    result = run_on(tmp_path, tree_of([Other("t", "dat", body, (S3, AGENTS), kind="MI_TASK")]), rules={})
    assert located(result, "connection", "storage") == [
        (None, "Dev_S3", None),
        ("read", "lake-dev/in", None),
        ("write", "/data/in", "replace"),
    ]


def test_each_job_of_a_dynamic_mapping_task_has_its_own_settings(tmp_path):
    mapping = Mapping("m", [target(ORACLE, "T", connection_parameter="c")])
    jobs = [
        {"jobName": "one", "jobParamBindings": []},
        {"jobName": "two", "jobParamBindings": [binding("Out:c", connectionId=handle(CRM))]},
        {"jobType": "DEFAULT", "jobParamBindings": [binding("Out:c", connectionId=handle(ORACLE))]},
    ]
    declared = [{"uniqueName": "Out:c", "name": "c", "txName": "Out", "type": "TARGET_CONNECTION"}]
    task = dat("BATCH_MAPPING", {"mappingId": handle(mapping), "params": declared, "jobs": jobs})
    task.refers_to = (*USED, mapping)
    entries = run_on(tmp_path, tree_of([task, mapping]), rules={}).real.part("locations")
    connections = {each["subject"]: each["after"] for each in entries if each["kind"] == "connection"}
    assert connections == {"target:t/one/Out": "Dev_Oracle", "target:t/two/Out": "Dev_CRM"}


def test_an_unknown_kind_has_its_references_and_is_searched(tmp_path):
    task = Other("t", "dat", {"stage": "s3://lake-dev/x"}, (CRM, AGENTS), kind="DBMI_TASK")
    table = TABLE | rows(storage={"s3://lake-dev": "s3://lake-prod"})
    result = run_on(tmp_path, tree_of([task]), places=table, derive=True)
    assert [name for _, name, _ in located(result, "connection", "runtime")] == ["Prod_Agents", "Prod_CRM"]
    assert [(each.code, each.subject) for each in result.findings if each.severity == "error"] == [
        ("leftover", "task:t")
    ]


def process(agent, url="a"):
    xml = (
        f"<process><deployment><targetLocation>{agent}</targetLocation></deployment><flow id='a'>"
        f"<service id='b'><title>Call</title><url>{url}</url></service></flow></process>"
    )
    return Other("p", "xml", xml, kind="PROCESS")


def test_no_import_moves_the_agent_of_a_process(tmp_path):
    result = run_on(tmp_path, tree_of([process("Dev_Agents"), synchronization()]), places=TABLE, derive=True)
    assert [(finding.code, finding.subject) for finding in result.findings] == [("misplaced", "task:p")]


@pytest.mark.parametrize("suffix", ["", ".nzip", "_unpacked"])
def test_a_tree_of_unpacked_zips(tmp_path, suffix):
    members = tree_of([*package(source(ORACLE, "A"), target(CRM, "B"), file=None), synchronization()])
    unpacked = {name: data for name, data in members.items() if not name.endswith(".zip")}
    for name in members.keys() - unpacked.keys():
        unpacked |= {f"{name}{suffix}/{inner}": data for inner, data in members_of(members[name]).items()}
    expected = run_on(tmp_path, members, rules={}).real.part("locations")
    assert len(expected) == 10
    assert run_on(tmp_path, unpacked, rules={}).real.part("locations") == expected


def test_a_package_without_any_asset_fails(tmp_path):
    assert found(run_on(tmp_path, {"Explore/readme.txt": b"x"}, rules={})) == [("error", "invalid-package")]


def renamed(old):
    """The sidecar of `st` is older than the connection's name, `Dev_Oracle`."""
    newer = tree_of(package(source(ORACLE, "A"), file=None), time="2026-01-01")
    return newer | tree_of([synchronization()], {"Dev_Oracle": old}, "2024-01-01")


@pytest.mark.parametrize("name", ["Dev_Oracle", "Old"])
def test_one_row_with_either_name_moves_a_renamed_connection(tmp_path, name):
    table = TABLE | rows(connections={name: "Prod_Oracle", "Dev_CRM": "Prod_CRM"})
    result = run_on(tmp_path, renamed("Old"), places=table, derive=True)
    assert found(result) == []
    before = {each["before"] for each in result.real.part("locations") if each["after"] == "Prod_Oracle"}
    assert before == {"Dev_Oracle"}


def test_a_connection_that_once_had_productions_name_has_not_moved(tmp_path):
    mapping = {"connections": {"Dev_CRM": "Prod_CRM"}, "runtimes": {"Dev_Agents": "Prod_Agents"}}
    result = run_on(tmp_path, renamed("Prod_Oracle"), places=TABLE, rules={"importMapping": mapping})
    assert set(found(result)) == {("error", "misplaced"), ("warning", "invalid-row")}


def test_a_row_with_the_old_and_the_new_name_of_one_connection(tmp_path):
    table = TABLE | rows(connections={"Old": "Dev_Oracle", "Dev_CRM": "Prod_CRM"})
    result = run_on(tmp_path, renamed("Old"), places=table, derive=True)
    assert any("dev's own connection `Old`" in finding.message for finding in result.findings)
    assert ("error", "invalid-row") in found(result)


def test_the_connection_of_a_business_service_that_is_not_in_the_tree(tmp_path):
    service = Other("bs", "xml", "<service/>", (CRM,), kind="BSERVICE")
    *assets, task = package(source(ORACLE, "A"), file=None)
    members = tree_of([*assets, CRM, service, task])
    without = {name: data for name, data in members.items() if "bs.BSERVICE" not in name}
    assert "Dev_CRM" in {location.before for location in run_on(tmp_path, without).locations}


def test_the_agent_of_an_app_connection_counts_unless_the_import_replaces_it(tmp_path):
    app = Other("Dev_App", "xml", "<connection><agent>Dev_Agents</agent></connection>", kind="AI_CONNECTION")
    process = Other("p", "xml", "<process/>", (app,), kind="PROCESS")
    for assets, errors in (([app], [("error", "misplaced")]), ([app, process], [])):
        table = rows(connections={"Dev_App": "Prod_App"}, runtimes={"Dev_Agents": "Prod_Agents"})
        result = run_on(tmp_path, tree_of(assets), places=table, derive=True)
        assert [each for each in found(result) if each[0] == "error"] == errors


def test_a_connection_parameter_without_a_value_is_listed_as_not_checked(tmp_path):
    step = target(CRM, "B", connection_parameter="out")
    *assets, task = package(source(ORACLE, "A"), step)
    [saved] = json.loads(members_of(task.content())["mtTask.json"])
    entries = [entry | {"targetConnectionId": None} for entry in saved["parameters"]]
    task.keys = {"parameters": entries}
    result = run_on(tmp_path, export([*assets, task]))
    assert "connections that the package does not name, of `mt`" in result.unchecked


@pytest.mark.parametrize("topic", ["Topics/shop.orders", "shop.orders.v1", "Topics/orders.json"])
def test_a_topic_is_no_database(tmp_path, topic):
    kafka = Connection("Dev_Kafka", "TOOLKIT_CCI", "Kafka")
    table = rows(connections={"Dev_Kafka": "Prod_Kafka"}, runtimes={"Dev_Agents": "Prod_Agents"})
    assert found(run_on(tmp_path, export(package(source(kafka, topic))), places=table, derive=True)) == []


def test_a_separate_server_needs_rows_only_for_what_servers_share(tmp_path):
    warehouse = Connection("Warehouse", SNOWFLAKE.type, SNOWFLAKE.product)
    steps = source(Connection("Orders"), "A"), target(warehouse, "SALES_DW/S/T")
    members = export(package(*steps, file=None, keys={"runtimeEnvironmentId": None}))
    case = {"servers": "separate", "derive": True}
    assert found(run_on(tmp_path, members, places={"databases": []}, **case)) == [("error", "unplaced")]
    table = {"databases": [{"dev": "SALES_DW", "prod": "SALES_DW", "same": "Two accounts."}]}
    assert found(run_on(tmp_path, members, places=table, **case)) == []
    result = run_on(tmp_path, members, places=table, target={"connections": [{"name": "Orders"}]}, **case)
    assert found(result) == [("error", "missing-connection")]


def differences(folder, old, new):
    for name, members in {"old.zip": old, "new.zip": new}.items():
        (folder / name).write_bytes(zipped(members))
    comparison = compare_packages(open_package(folder / "old.zip"), open_package(folder / "new.zip"))
    return [(each.field, each.before, each.after) for each in comparison]


def test_diff_shows_a_renamed_connection_once(tmp_path):
    assets = [synchronization(), *package(source(ORACLE, "A"), target(ORACLE, "B"))]
    old, new = tree_of(assets, {"Dev_Oracle": "Old"}), tree_of(assets)
    assert differences(tmp_path, old, new) == [("name", "Old", "Dev_Oracle")]


def test_diff_leaves_out_the_defaults_of_a_new_release(tmp_path):
    def saved(**keys):
        return export([FullTask("mt", Mapping("m", []), keys=keys)])

    defaults = {"optimizationPlan": "NONE", "paramFileType": "PARAM_FILE_LOCAL", "verbose": False}
    assert differences(tmp_path, saved(), saved(**defaults)) == []
    changed = differences(tmp_path, saved(), saved(**defaults | {"optimizationPlan": "FULL"}))
    assert changed == [("optimizationPlan", None, "FULL")]


def test_diff_shows_a_mode_and_the_steps_of_a_process(tmp_path):
    old = tree_of([synchronization(), process("A")])
    new = tree_of([synchronization(truncateTarget=True), process("A", url="b")])
    shown = differences(tmp_path, old, new)
    assert shown[0] == ("mode", "append", "replace")
    assert "url = b" in str(shown)


def test_a_file_name_that_is_worked_out_at_run_time(tmp_path):
    step = target(S3, "lake/NAME || '.csv'", in_task={"dynamicFileName": True})
    [*_, written] = run_on(tmp_path, export(package(step)), rules={}).real.prediction.locations
    assert (written.mode, written.is_approximate) == ("create", True)


def test_a_query_that_is_not_read_is_searched(tmp_path):
    task = synchronization(advancedFilterExpression="ID IN (SELECT ID FROM SALES_DEV.S.KEEP)")
    table = TABLE | rows(databases={"SALES_DEV": "SALES"})
    result = run_on(tmp_path, tree_of([task]), places=table, derive=True)
    assert [(each.code, each.severity) for each in result.findings] == [("leftover", "error")]


def test_a_synchronization_task_needs_the_type_that_mapping_tasks_give_its_connection(tmp_path):
    members = tree_of([synchronization(), *package(source(ORACLE, "A"))])
    mapping = {"connections": {"Dev_Oracle": "P", "Dev_CRM": "Q"}, "runtimes": {"Dev_Agents": "R"}}
    listed = [{"name": "P", "type": "Flat File"}, {"name": "Q", "type": "Salesforce"}]
    rules = {"importMapping": mapping, "tasks": ["st"]}
    result = run_on(tmp_path, members, rules=rules, target={"connections": listed})
    assert [(each.code, each.subject) for each in result.findings] == [("wrong-connection", "source:st/A")]
    assert "types of connections that the package does not give" in result.real.prediction.log.unchecked


def test_the_folder_of_a_file_listener_that_is_a_source_needs_no_row(tmp_path):
    body = {"sourceType": "FILE_LISTENER", "sourceOptions": {"src.download.path": "/pickup/extracts"}}
    task = Other("t", "dat", body | {"agentGroup": handle(AGENTS)}, (AGENTS,), kind="MI_TASK")
    table = rows(runtimes={"Dev_Agents": "Prod_Agents"})
    assert found(run_on(tmp_path, tree_of([task]), places=table, derive=True)) == []


def test_a_task_without_a_mapping_is_changed_in_the_task(tmp_path):
    members = tree_of([synchronization(targetObject="DEV.S.B")])
    result = run_on(tmp_path, members, places=TABLE | rows(databases={"DEV": "PROD"}), derive=True)
    only(result, "error", "misplaced", "Change it in the task")


def test_diff_shows_the_agent_of_a_process_once(tmp_path):
    def saved(agent, switches="", attribute=""):
        xml = (
            f"<process {attribute}><tags>.agent:{agent},sales</tags><extData>{switches}</extData>"
            f"<deployment><targetLocation>{agent}</targetLocation></deployment></process>"
        )
        return tree_of([Other("p", "xml", xml, kind="PROCESS")])

    newer = saved("B", "<treatEmpty>false</treatEmpty>", "overrideAPIName='false'")
    assert differences(tmp_path, saved("A"), newer) == [("runtime", "A", "B")]
    assert len(differences(tmp_path, saved("A"), saved("A", "<treatEmpty>true</treatEmpty>"))) == 1


def test_diff_compares_the_field_maps_by_their_target_field(tmp_path):
    def saved(**expressions):
        maps = [{"targetField": {"name": name}, "expression": text} for name, text in expressions.items()]
        return tree_of([synchronization(fieldMaps=maps)])

    shown = differences(tmp_path, saved(a="A", b="B"), saved(b="B", a="UPPER(A)"))
    assert shown == [("fieldMaps.a.expression", "A", "UPPER(A)")]


def powercenter_errors(
    folder, query, parameter_file="", around="{}", declared="MAPPINGVARIABLE", encoding="utf-8"
):
    attribute = around.format(f'<ATTRIBUTE NAME="Sql Query" VALUE="SELECT * FROM {query}"/>')
    session = f'<SESSION><SESSTRANSFORMATIONINST SINSTANCENAME="SQ">{attribute}</SESSTRANSFORMATIONINST>'
    variable = f'<{declared} NAME="$$db" DEFAULTVALUE="DEV_DW"/>' if declared and "$$" in query else ""
    workflow = WORKFLOW.replace("<SESSION>", session).replace("</MAPPING>", f"{variable}</MAPPING>")
    workflow = workflow.encode(encoding)
    body = {"pcsTask.json": [POWERCENTER | {"parameterFileName": "a.param"}], "bin/@1.bin": workflow}
    (folder / "a.param").write_text(parameter_file)
    case = {"rules": {"parameterFile": "a.param"}} if parameter_file else {}
    case["places"] = TABLE | rows(databases={"DEV_DW": "PROD_DW"})
    result = run_on(folder, tree_of([Other("t", "zip", body, USED, kind="PCS")]), derive=True, **case)
    return [finding.code for finding in result.real.findings if finding.severity == "error"]


@pytest.mark.parametrize("declared", ["MAPPINGVARIABLE", "WORKFLOWVARIABLE", None])
def test_a_powercenter_parameter_that_only_the_xml_has(tmp_path, declared):
    assert powercenter_errors(tmp_path, "$$db.S.T", "$$db=PROD_DW", declared=declared) == []
    assert powercenter_errors(tmp_path, "$$db.S.T", "$$db=DEV_DW", declared=declared) == ["misplaced"]


@pytest.mark.parametrize("declared", ["MAPPINGVARIABLE", None])
@pytest.mark.parametrize(("value", "errors"), [("PROD_DW", []), ("DEV_DW", ["misplaced"])])
def test_a_powercenter_workflow_in_utf_16(tmp_path, declared, value, errors):
    saved = {"declared": declared, "encoding": "utf-16"}
    assert powercenter_errors(tmp_path, "$$db.S.T", f"$$db={value}", **saved) == errors


def test_a_powercenter_parameter_that_nothing_sets(tmp_path):
    assert "missing-reference" in powercenter_errors(tmp_path, "$$db.S.T", "$$other=1", declared=None)


def test_the_query_of_a_powercenter_partition(tmp_path):
    partition = '<PARTITION NAME="Partition #1">{}</PARTITION>'
    assert powercenter_errors(tmp_path, "PROD_DW.S.T", around=partition) == []
    assert powercenter_errors(tmp_path, "DEV_DW.S.T", around=partition) == ["leftover"]


def test_the_table_of_a_powercenter_lookup_is_one_fault(tmp_path):
    lookup = """<TRANSFORMATION NAME="L"><TABLEATTRIBUTE NAME="Lookup table name" VALUE="DEV_DW.S.L"/>
</TRANSFORMATION><INSTANCE NAME="L" TRANSFORMATION_NAME="L" TRANSFORMATION_TYPE="Lookup Procedure"/>"""
    body = {
        "pcsTask.json": [POWERCENTER],
        "bin/@1.bin": WORKFLOW.replace("</MAPPING>", f"{lookup}</MAPPING>"),
    }
    table = TABLE | rows(databases={"DEV_DW": "PROD_DW"})
    result = run_on(tmp_path, tree_of([Other("t", "zip", body, USED, kind="PCS")]), places=table, derive=True)
    assert found(result) == [("error", "misplaced")]
