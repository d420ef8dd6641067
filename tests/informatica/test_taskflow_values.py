"""An input's value in force is checked wherever a taskflow takes it, and a replaced default is not."""

import pytest

from fixtures.informatica.builder import export
from tests.informatica.assets import ORACLE, FullTaskflow, package, rows, run_on, source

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
