"""Input parameters of a mapping: those that it uses, and those that it only declares."""

import json
from dataclasses import dataclass, field

import pytest

from fixtures.informatica.builder import Mapping, as_json, export, zipped
from tests.informatica.assets import (
    FILES,
    ORACLE,
    FullTask,
    members_of,
    package,
    rows,
    run_on,
    source,
    target,
)
from tests.informatica.support import errors_of, found

TABLE = rows(storage={"s3://lake-dev": "s3://lake-prod"}, connections={"Dev_Oracle": "Prod_Oracle"})
WITH_ITS_OWN_ROW = TABLE | {
    "storage": [*TABLE["storage"], {"parameter": "$$bucket", "prod": "s3://other-prod"}]
}


@dataclass
class WithInputs(Mapping):
    inputs: dict = field(default_factory=dict)
    step: dict = field(default_factory=dict)

    def content(self):
        members = members_of(super().content())
        model = json.loads(members["bin/@3.bin"])
        for number, (name, value) in enumerate(self.inputs.items(), 70):
            parameter = {"$$ID": number, "name": name, "defaultValue": {"valueLiteral": value}}
            model["content"]["parameters"].append(parameter)
        model["content"]["transformations"].append({"name": "Expression", **self.step})
        return zipped(members | {"bin/@3.bin": as_json(model)})


def members(step, inputs=None, file=None, **task):
    mapping = WithInputs("m", [source(ORACLE, "T")], inputs=inputs or {"bucket": "lake-dev"}, step=step)
    keys = {"runtimeEnvironmentId": None, **task}
    return export([ORACLE, mapping, FullTask("mt", mapping, file, keys=keys)])


def expression(text):
    return {"fields": [{"name": "path", "expression": text}]}


USES = {
    "as a whole expression": members(expression("$bucket$")),
    "inside an expression": members(expression("'$bucket$' || '/a'")),
    "with two dollar signs": members(expression("$$bucket")),
    "by its id": members({"condition$": {"##ID": 70}}),
    "by its id, in a column": members({"fields": [{"expression": "", "expression$": {"##ID": 70}}]}),
    "in the task's command": members({}, postProcessingCmd="aws s3 ls $$bucket"),
    "in another parameter": members(expression("$path$"), {"bucket": "lake-dev", "path": "$$bucket/a"}),
}


@pytest.mark.parametrize("exported", USES.values(), ids=USES)
def test_the_value_of_a_used_parameter_is_an_error(tmp_path, exported):
    assert ("error", "leftover") in found(run_on(tmp_path, exported, places=TABLE, derive=True))


def test_the_value_of_an_unused_parameter_is_a_warning(tmp_path):
    result = run_on(tmp_path, members({}), places=WITH_ITS_OWN_ROW, derive=True)
    assert errors_of(result) == []
    [finding] = [finding for finding in result.findings if finding.code == "leftover"]
    assert "Nothing in the mapping uses this parameter" in finding.message


def test_the_advice_is_for_a_task_that_names_no_file(tmp_path):
    [finding] = run_on(tmp_path, members(expression("$bucket$")), places=TABLE, derive=True).findings
    assert "Name a parameter file in the task" in finding.message


def test_a_wrong_value_that_two_rows_show_is_one_fault(tmp_path):
    result = run_on(tmp_path, members(expression("$bucket$")), places=WITH_ITS_OWN_ROW, derive=True)
    assert found(result) == [("error", "misplaced")]


def test_a_line_for_an_input_parameter_that_only_the_sources_file_has(tmp_path):
    (tmp_path / "dev.param").write_text("$$region=EU\n")
    (tmp_path / "sales.param").write_text("$$other=1\n")
    exported = members(expression("$region$"), {"region": ""}, file="sales.param")
    rules = {"parameterFile": "sales.param", "sourceParameterFile": "dev.param"}
    assert ("error", "missing-reference") in found(run_on(tmp_path, exported, rules=rules))


@pytest.mark.parametrize(
    ("is_dynamic", "finding"), [(False, ("error", "missing-reference")), (True, ("warning", "uncertain"))]
)
def test_an_undefined_name_in_a_file_name_that_a_dynamic_one_may_replace(tmp_path, is_dynamic, finding):
    *assets, task = package(target(FILES, "a.csv", {"Output filename": "$ParamName"}), file=None)
    [saved] = json.loads(members_of(task.content())["mtTask.json"])
    task.keys = {"parameters": [entry | {"dynamicFileName": is_dynamic} for entry in saved["parameters"]]}
    table = rows(connections={"Dev_Files": "Prod_Files"}, runtimes={"Dev_Agents": "Prod_Agents"})
    result = run_on(tmp_path, export([*assets, task]), places=table, derive=True)
    assert found(result) == [finding]
    assert "in `file` of `Out`" in result.findings[0].message
