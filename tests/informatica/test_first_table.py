"""The rows that `init` writes, and what a filled table then reports."""

import json

import pytest

from fixtures.informatica.builder import Connection, Mapping, export, zipped
from pytest_flowmap.cli.starting.rows import Survey, draft_rows
from pytest_flowmap.platforms.informatica.package.columns import without_columns
from pytest_flowmap.platforms.registry import open_package
from tests.informatica.assets import (
    FILES,
    S3,
    SNOWFLAKE,
    FullStep,
    FullTask,
    package,
    rows,
    run_on,
    target,
    tree_of,
)
from tests.informatica.support import errors_of


def needed_rows(folder, members):
    (folder / "package.zip").write_bytes(zipped(members))
    survey = Survey()
    survey.add(folder / "package.zip", open_package(folder / "package.zip"), None)
    needed = [row for row in draft_rows(survey.locations, "dev") if row.is_needed]
    return [
        (row.kind, row.source_value or row.parameter) for row in needed if row.kind in ("storage", "database")
    ]


def archiving(file):
    step = target(S3, "lake/a.csv", {"Folder Path": "$$folder", "File Name": "$$file"})
    return export(package(step, file=file, keys={"runtimeEnvironmentId": None}, folder=""))


def test_a_file_name_gets_no_row(tmp_path):
    assert needed_rows(tmp_path, archiving("sales.param")) == [("storage", "$$folder")]


def test_pieces_of_one_name_need_no_rows(tmp_path):
    step = target(S3, "lake/a.csv", {"Folder Path": "$$prefix-$$day"})
    assert needed_rows(tmp_path, export(package(step))) == []


def test_the_object_gets_no_row_where_another_parameter_gives_its_database(tmp_path):
    step = target(SNOWFLAKE, "DW/PUBLIC/T", {"Database": "$$db"}, object_parameter="table")
    assert needed_rows(tmp_path, export(package(step, db=""))) == [("database", "$$db")]


def test_a_path_of_four_levels_is_no_table(tmp_path):
    step = target(Connection("Add_On", "TOOLKIT"), "lake/internal/agencies/Test")
    assert needed_rows(tmp_path, export(package(step))) == [("storage", "lake")]


def test_a_folder_is_no_bucket_where_a_parameter_has_a_stale_type(tmp_path):
    stale = Connection(FILES.name, S3.type, S3.product)
    steps = [
        FullStep("Source", "A", FILES, "a.txt"),
        FullStep("Source", "B", FILES, "b.txt"),
        FullStep("Source", "C", stale, "temp/c.txt", "files"),
    ]
    mapping = Mapping("m", steps)
    assert needed_rows(tmp_path, tree_of([FILES, mapping, FullTask("mt", mapping)])) == []


def test_a_bucket_that_nothing_sets_is_one_fault(tmp_path):
    step = target(S3, "lake/a.csv", {"Folder Path": "$$folder"})
    members = export(package(step, file=None, keys={"runtimeEnvironmentId": None}, folder=""))
    table = {
        "storage": [{"parameter": "$$folder", "prod": "live"}],
        "connections": [{"dev": "Dev_S3", "prod": "Prod_S3"}],
    }
    assert errors_of(run_on(tmp_path, members, places=table, derive=True)) == ["missing-reference"]


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        ('FROM "DEV_DW"."SALES".T', ["leftover"]),
        ("cd\nD:\\new\\temp\\in", ["leftover"]),
        ("a\n/opt/informatica/in", ["leftover"]),
        ("com.informatica.options", []),
    ],
)
def test_an_unknown_setting_is_searched_for_each_spelling_of_a_row(tmp_path, text, errors):
    members = export(package(file=None, keys={"runtimeEnvironmentId": None, "unknownSetting": text}))
    table = rows(
        databases={"DEV_DW.SALES": "DW.LIVE"},
        storage={"D:\\new\\temp": "E:\\live", "/opt/informatica": "/live"},
    )
    assert errors_of(run_on(tmp_path, members, places=table)) == errors


def test_of_a_models_columns_only_the_code_is_kept():
    columns = [{"name": "plain", "label": "x"}, {"name": "worked_out", "expression": "'s3://lake'"}]
    step = {"outputGroups": [{"fields": columns}], "dataAdapter": {"outputFields": columns}}
    text = without_columns(json.dumps({"content": {"transformations": [step]}, "metadata": {}}))
    assert (text.count("s3://lake"), text.count("plain")) == (2, 0)


@pytest.mark.parametrize(("in_prod", "codes"), [(SNOWFLAKE.name, ["collision"]), ("Other_Account", [])])
def test_an_export_that_already_writes_to_the_targets_snowflake_database(tmp_path, in_prod, codes):
    members = export(package(target(SNOWFLAKE, "SALES_PROD/PUBLIC/OUT"), file=None))
    table = rows(databases={"SALES_DEV": "SALES_PROD"}, runtimes={"Dev_Agents": "Prod_Agents"})
    reason = {"same": "Both use one account."} if in_prod == SNOWFLAKE.name else {}
    table["connections"] = [{"dev": SNOWFLAKE.name, "prod": in_prod, **reason}]
    assert errors_of(run_on(tmp_path, members, places=table, derive=True)) == codes
