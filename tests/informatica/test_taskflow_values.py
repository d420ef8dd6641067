"""An input's value in force is checked wherever a taskflow takes it, and a replaced default is not."""

import pytest

from fixtures.informatica.builder import export
from tests.informatica.assets import ORACLE, FullTaskflow, package, rows, run_on, source
from tests.informatica.support import errors_of, found

TABLE = rows(
    connections={"Dev_Oracle": "Prod_Oracle"},
    runtimes={"Dev_Agents": "Prod_Agents"},
    databases={"DEV_DW": "PROD_DW"},
)
INPUT = """<input><parameter name="db">
<options><option name="initialvalue">DEV_DW</option></options></parameter></input>"""
USES = {
    "an Assignment step": """<assignment>
<operation source="field" to="temp.Load[1]/inout[1]/db">input.db</operation></assignment>""",
    "a formula": """<assignment><operation source="formula" to="temp.other">
<expression>fn:upper-case($input.db)</expression></operation></assignment>""",
    "a field's initial value": """<tempFields><field name="other"><options>
<option name="initialvalue"><expression>$input.db</expression></option></options></field></tempFields>""",
    "a command with an unknown field": """<service><title>Clean</title><serviceInput>
<parameter name="arguments" source="constant">{$input.db}.S.T_{$temp.day}</parameter>
</serviceInput></service>""",
}


def errors_with(folder, use, given):
    saved = "DEV_DW" if use == "an Assignment step" else "PROD_DW"
    assets = package(source(ORACLE, "A", {"Database": "$$db", "Schema": "S"}), file=None, db=saved)
    flow = FullTaskflow("tf", assets[-1:], {"": "temp.Load"}, xml=INPUT + USES[use])
    rules = {"taskflow": "tf", "inputs": {"db": given}} if given else {"taskflow": "tf"}
    result = run_on(folder, export([*assets, flow]), places=TABLE, derive=True, rules=rules)
    return {finding.code for finding in result.real.findings if finding.severity == "error"}


@pytest.mark.parametrize("use", USES)
def test_the_value_in_force_decides(tmp_path, use):
    assert errors_with(tmp_path, use, "PROD_DW") == set()
    code = "misplaced" if use == "an Assignment step" else "leftover"
    assert errors_with(tmp_path, use, "DEV_DW") == {code}
    assert errors_with(tmp_path, use, None) == {code}


def run_flows(folder, *flows_for, file=None, **rules):
    """Each of `flows_for` makes a taskflow from the asset before it. The last one is run."""
    assets = package(source(ORACLE, "A", {"Database": "$$db", "Schema": "S"}), file=file, db="DEV_DW")
    for make in flows_for:
        assets.append(make(assets[-1]))
    rules["taskflow"] = assets[-1].name
    return run_on(folder, export(assets), places=TABLE, derive=True, rules=rules)


def from_an_input(task):
    return FullTaskflow(
        "tf", [task], {"inout[1]/db": "input.db"}, xml='<input><parameter name="db"/></input>'
    )


def test_an_input_that_a_sub_taskflow_is_not_given_is_empty(tmp_path):
    result = run_flows(tmp_path, from_an_input, lambda inner: FullTaskflow("outer", [inner]))
    assert errors_of(result) == ["misplaced"]


def test_the_steps_name_the_inputs_that_the_test_relies_on(tmp_path):
    result = run_flows(tmp_path, from_an_input, inputs={"db": "PROD_DW"})
    assert errors_of(result) == []
    assert b"Give `db` in each request" in result.real.prediction.deployment()["steps.txt"]


def test_the_runtime_of_a_command_step_is_left_to_the_import(tmp_path):
    command = """<service><serviceInput>
<parameter name="Runtime Environment" source="constant">01A:Dev_Agents</parameter></serviceInput></service>"""
    result = run_flows(
        tmp_path, lambda task: FullTaskflow("tf", [task], {"inout[1]/db": "PROD_DW"}, xml=command)
    )
    assert errors_of(result) == []


@pytest.mark.parametrize(
    ("in_the_task", "severity"), [("sales_prod.param", "error"), ("sales.param", "warning")]
)
def test_a_step_that_asks_for_the_sources_parameter_file(tmp_path, in_the_task, severity):
    (tmp_path / "sales_prod.param").write_text("$$db=PROD_DW")
    sets = {"taskProperties[1]/parameterFileName": "sales_dev.param"}
    result = run_flows(
        tmp_path,
        lambda task: FullTaskflow("tf", [task], sets),
        file=in_the_task,
        parameterFile="sales_prod.param",
    )
    assert found(result) == [(severity, "leftover")]
