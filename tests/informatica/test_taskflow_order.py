"""An Assignment step gives a task a value only if it runs before that task."""

import pytest

from fixtures.informatica.builder import export
from tests.informatica.assets import ORACLE, Other, package, rows, run_on, source

TABLE = rows(
    connections={"Dev_Oracle": "Prod_Oracle"},
    runtimes={"Dev_Agents": "Prod_Agents"},
    databases={"DEV_DW": "PROD_DW"},
)


def task(given='<operation source="field" to="task">temp.Load</operation>', to=""):
    return f"""<eventContainer id="task"><service><serviceName>ICSExecuteDataTask</serviceName><serviceInput>
<parameter name="Task Name">mt</parameter><parameter name="taskField">{given}</parameter>
</serviceInput></service>{link(to)}</eventContainer>"""


def link(to):
    return f'<link targetId="{to}"/>' if to else ""


def assign(value, field="temp.Load[1]/inout[1]/db", to=""):
    operation = f'<operation source="constant" to="{field}">{value}</operation>'
    return f'<assignment id="{value}">{operation}{link(to)}</assignment>'


def branches(*flows, kind="exclusive"):
    return f'<container type="{kind}">{"".join(f"<flow>{steps}</flow>" for steps in flows)}</container>'


def after_success(steps, on_error):
    flows = f'<flow id="ok">{steps}</flow><flow>{on_error}</flow>'
    return f'<eventContainer>{flows}<link targetId="ok" type="containerLink"/></eventContainer>'


def jump(to):
    return f"<jumpTo>{link(to)}</jumpTo>"


def run(folder, steps, above=""):
    assets = package(source(ORACLE, "A", {"Database": "$$db", "Schema": "S"}), file=None, db="DEV_DW")
    flow = Other("tf", "xml", f"<taskflow>{above}<flow>{steps}</flow></taskflow>", kind="TASKFLOW")
    return run_on(folder, export([*assets, flow]), places=TABLE, derive=True, rules={"taskflow": "tf"})


def databases(result):
    tables = [location for location in result.locations if location.kind == "database"]
    return sorted(str(table.after).partition(".")[0] for table in tables)


PROD, TEST = assign("PROD_DW"), assign("TEST_DW")
FLOWS = {
    "before the task": (PROD + task(), ["PROD_DW"]),
    "after the task": (task() + PROD, ["DEV_DW"]),
    "linked before the task": (task() + assign("PROD_DW", to="task"), ["PROD_DW"]),
    "linked after the task": (PROD + task(to="PROD_DW"), ["DEV_DW"]),
    "replaced by a later one": (TEST + PROD + task(), ["PROD_DW"]),
    "in another branch": (branches(PROD, task()), ["DEV_DW"]),
    "in a path beside the task": (branches(PROD, task(), kind="parallel"), ["DEV_DW"]),
    "in a path that has ended": (branches(PROD, "", kind="parallel") + task(), ["PROD_DW"]),
    "in one earlier branch": (branches(PROD, "") + task(), ["DEV_DW", "PROD_DW"]),
    "in every earlier branch": (branches(PROD, TEST) + task(), ["PROD_DW", "TEST_DW"]),
    "in nested branches": (branches(branches(PROD, PROD), PROD) + task(), ["PROD_DW"]),
    "in the only branch that goes on": (branches(PROD, "<end/>") + task(), ["PROD_DW"]),
    "before the task's branch": (PROD + branches(TEST, task()), ["PROD_DW"]),
    "perhaps replaced": (PROD + branches(TEST, "") + task(), ["PROD_DW", "TEST_DW"]),
    "after a success, if an error ends the run": (after_success(PROD, "<throw/>") + task(), ["PROD_DW"]),
    "after a success, if an error does not": (after_success(PROD, "") + task(), ["DEV_DW", "PROD_DW"]),
    "jumped over": (branches(jump("task"), "") + PROD + task(), ["DEV_DW", "PROD_DW"]),
    "jumped to": (branches(jump("PROD_DW"), "") + PROD + task(), ["PROD_DW"]),
    "before a jump back": (PROD + task() + branches(TEST + jump("task"), ""), ["PROD_DW", "TEST_DW"]),
    "in an error handler": (
        f"<eventContainer><flow>{PROD}</flow></eventContainer>{task()}",
        ["DEV_DW", "PROD_DW"],
    ),
}


@pytest.mark.parametrize(("steps", "expected"), FLOWS.values(), ids=FLOWS)
def test_each_value_that_can_be_in_force_is_checked(tmp_path, steps, expected):
    result = run(tmp_path, steps)
    assert databases(result) == expected
    assert any(finding.severity == "error" for finding in result.findings) == (expected != ["PROD_DW"])


FROM_A_FIELD = task('<operation source="field" to="task/inout[1]/db">temp.db</operation>')
FIELD = '<tempFields><field name="db"/></tempFields>'


def test_a_temporary_field_that_may_still_be_empty(tmp_path):
    setter = assign("PROD_DW", "temp.db")
    assert databases(run(tmp_path, setter + FROM_A_FIELD, FIELD)) == ["PROD_DW"]
    assert databases(run(tmp_path, branches(setter, "") + FROM_A_FIELD, FIELD)) == ["DEV_DW", "PROD_DW"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("fn:concat($input.stage, '_DW')", "DEV_DW"),
        ("concat('PROD', \"_\",\n'DW')", "PROD_DW"),
        ("fn:concat(fn:upper-case($input.stage), '_DW')", "None"),
    ],
)
def test_a_formula_that_joins_texts_and_fields(tmp_path, formula, expected):
    stage = '<options><option name="initialvalue">DEV</option></options>'
    given = (
        f'<operation source="formula" to="task/inout[1]/db"><expression>{formula}</expression></operation>'
    )
    result = run(tmp_path, task(given), f'<input><parameter name="stage">{stage}</parameter></input>')
    assert databases(result) == [expected]
