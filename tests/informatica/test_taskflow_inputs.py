"""An input keeps development's initial value unless the case gives it, under the right name."""

import pytest

from fixtures.informatica.builder import export, zipped
from tests.informatica.support import errors_of, found, only
from tests.informatica.test_taskflow_order import assign, branches, databases, task
from tests.informatica.test_taskflow_paths import (
    TASK,
    USE,
    call,
    compute,
    decision,
    inputs,
    load,
    run,
    taskflow,
    temporary,
)

OWN_SECTION = "#USE_SECTIONS\n[Sales].[Loads].[tf]\n"


def with_a_set(folder, text, **rules):
    above = "<parameterSet>set</parameterSet>" + inputs(to="DEV_DW", region="eu")
    (folder / "set").write_text(text)
    return run(folder, taskflow("tf", load("{$input.to}"), above), parameterSet="set", **rules)


@pytest.mark.parametrize("heading", ["", "#USE_SECTIONS\n", OWN_SECTION])
@pytest.mark.parametrize("name", ["$$regn", "area"])
def test_a_line_that_names_no_input_while_one_keeps_its_value(tmp_path, heading, name):
    result = with_a_set(tmp_path, f"{heading}$$to=PROD_DW\n{name}=us")
    only(result, "error", "unused-rule", f"has an input `{name}`, and nothing sets `region`")


@pytest.mark.parametrize(
    "text",
    [
        "[Global]\n$$to=PROD_DW\n$$area=us",
        "#USE_SECTIONS\n$$to=PROD_DW\n[Global]\n$$area=us",
        "#USE_SECTIONS\n$$to=PROD_DW\n$$area=us\n[Payroll].[Monthly].[tf_pay]\n$$day=1",
        "[Global]\n$$to=PROD_DW\n$$region=us\n$$regions=us",
        f"{OWN_SECTION}$$to=PROD_DW\n$$region=us\n$$area=us",
    ],
)
def test_a_line_that_is_for_others_or_does_no_harm(tmp_path, text):
    assert found(with_a_set(tmp_path, text)) == []


@pytest.mark.parametrize("heading", ["", "[Global]\n", OWN_SECTION])
def test_a_line_that_the_cases_inputs_replace(tmp_path, heading):
    assert found(with_a_set(tmp_path, f"{heading}$$to=TEST_DW", inputs={"to": "PROD_DW"})) == []


@pytest.mark.parametrize("spelling", ["Sales_Region", "salesregion"])
def test_an_input_that_another_taskflow_spells_differently(tmp_path, spelling):
    first = taskflow("first", load("{$input.to}"), inputs(to="", sales_region="eu"))
    second = taskflow("second", load("{$input.to}"), inputs(to="", **{spelling: "eu"}))

    def given(**values):
        return run(tmp_path, first, second, inputs={"to": "PROD_DW", **values})

    only(given(sales_region="us"), "error", "unused-rule", f"Did you mean `{spelling}`?")
    assert found(given(sales_region="us", **{spelling: "us"})) == []
    assert found(given(sales_region="eu")) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$$region=us", ["unused-rule"]),
        ("[Global]\n$$region=us", ["unused-rule"]),
        ("[Global]\n$$region=eu", []),
        ("[Global]\n$$region=us\n$$Region=us", []),
        (f"{OWN_SECTION}$$region=us", []),
        ("#USE_SECTIONS\n$$region=us\n[Sales].[Loads].[second]\n$$Region=eu", []),
    ],
)
def test_a_line_of_the_set_that_another_taskflow_spells_differently(tmp_path, text, expected):
    has_a_set = "<parameterSet>set</parameterSet>"
    first = taskflow("tf", load("{$input.to}"), has_a_set + inputs(to="", region="eu"))
    second = taskflow("second", load("{$input.to}"), has_a_set + inputs(to="", Region="eu"))
    without_a_set = taskflow("third", load("{$input.to}"), inputs(to="", REGION="eu"))
    (tmp_path / "set").write_text(text)
    result = run(tmp_path, first, second, without_a_set, parameterSet="set", inputs={"to": "PROD_DW"})
    assert errors_of(result) == expected


def beside_an_untested_taskflow(folder, text, its_set="set"):
    tested = "<parameterSet>set</parameterSet>" + inputs(to="", region="eu")
    untested = f"<parameterSet>{its_set}</parameterSet>" + inputs(batch="1", regions="all", Region="eu")
    (folder / "set").write_text(text)
    flows = taskflow("tf", load("{$input.to}"), tested), taskflow("second", "", untested)
    return run(folder, *flows, parameterSet="set", taskflow="tf", inputs={"to": "PROD_DW"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$$batch=500", []),
        ("batch=500", []),
        ("#USE_SECTIONS\n$$batch=500", []),
        ("$$regions=us\n$$region=us", []),
        ("$$regions=us", ["unused-rule"]),
        ("$$Region=us", ["unused-rule"]),
        ("$$batch=500\n$$area=us", ["unused-rule"]),
        (f"{OWN_SECTION}$$batch=500", ["unused-rule"]),
    ],
)
def test_a_line_that_is_an_input_of_an_untested_taskflow(tmp_path, text, expected):
    assert errors_of(beside_an_untested_taskflow(tmp_path, text)) == expected


@pytest.mark.parametrize("its_set", ["", "another"])
def test_a_line_is_not_for_a_taskflow_that_does_not_read_the_set(tmp_path, its_set):
    assert errors_of(beside_an_untested_taskflow(tmp_path, "$$batch=500", its_set)) == ["unused-rule"]


def test_an_input_of_the_project_that_another_package_spells_differently(pytester):
    (pytester.path / "flowmap.yaml").write_text("rules: {taskflow: tf, inputs: {region: us}}")
    for name, spelling in {"first": "region", "second": "Region"}.items():
        flow = taskflow("tf", load(name), inputs(**{spelling: "eu"}))
        (pytester.path / f"{name}.zip").write_bytes(zipped(export([*TASK, flow])))
        (pytester.path / f"{name}.flowmap.yaml").write_text(f"package: {name}.zip")
    result = pytester.runpytest("--flowmap", ".")
    result.stdout.fnmatch_lines(["*unused-rule*", "*Did you mean `Region`?*", "FAILED second.flowmap.yaml*"])


REPLACE = assign("{$input.to}", "temp.db")
IS_SET = '<function name="set"><arg name="field">{$input.to}</arg></function>'
IF_SET = f"""<container type="exclusive"><flow id="set">{REPLACE}</flow><flow id="else"/>
<link targetId="set" type="containerLink"><condition>{IS_SET}</condition></link></container>"""
IF_GIVEN = {
    "equals nothing": decision("input.to", {"": ""}, REPLACE),
    "a default in the branch": decision("input.to", {"": assign("DEV_DW", "temp.db")}, REPLACE),
    "is set": IF_SET,
    "a formula": compute("temp.db", "if ($input.to != '') then $input.to else 'DEV_DW'"),
    "the other way round": compute("temp.db", 'if($input.to = "")\nthen $temp.db\nelse $input.to'),
    "the field alone": compute("temp.db", "if ($input.to) then $input.to else 'DEV_DW'"),
    "not the field": compute("temp.db", "if (not($input.to)) then 'DEV_DW' else $input.to"),
    "brackets": compute("temp.db", "if ((string-length($input.to) != 0)) then ($input.to) else ('DEV_DW')"),
    "two tests": compute(
        "temp.db", "if (empty($input.to) or\n($input.to = '')) then 'DEV_DW' else $input.to"
    ),
    "trimmed": compute("temp.db", "if (fn:normalize-space($input.to) != '') then $input.to else 'DEV_DW'"),
    "its trimmed length": compute(
        "temp.db", "if (string-length(normalize-space( $input.to )) = 0) then 'DEV_DW' else $input.to"
    ),
    "its length": compute("temp.db", "if (fn:string-length($input.to) > 0) then $input.to else $temp.db"),
}


def with_a_default(steps):
    return taskflow("tf", steps + USE, inputs(to="", other="") + temporary(db="DEV_DW"))


@pytest.mark.parametrize("way", IF_GIVEN)
def test_a_default_that_a_given_input_replaces(tmp_path, way):
    flow = with_a_default(IF_GIVEN[way])
    result = run(tmp_path, flow, inputs={"to": "PROD_DW"})
    assert (found(result), databases(result)) == ([], ["PROD_DW"])
    assert "misplaced" in errors_of(run(tmp_path, flow, inputs={"to": "DEV_DW"}))


@pytest.mark.parametrize("way", IF_GIVEN)
def test_a_default_that_nothing_replaces(tmp_path, way):
    flow = with_a_default(IF_GIVEN[way])
    assert "leftover" in errors_of(run(tmp_path, flow))
    assert "leftover" in errors_of(run(tmp_path, flow, inputs={"to": ""}))
    outer = taskflow("outer", call(flow, to="{$input.to}") + call(flow), inputs(to=""))
    assert "leftover" in errors_of(run(tmp_path, flow, outer, inputs={"to": "PROD_DW"}))


@pytest.mark.parametrize(
    "steps",
    [
        compute("temp.db", "if ($input.to = '') then $input.to else 'DEV_DW'"),
        compute("temp.db", "if ($input.other != '') then $input.to else 'DEV_DW'"),
        compute("temp.db", "if ($input.to != '' and util:isLive()) then $input.to else 'DEV_DW'"),
        branches(assign("", "input.to"), "") + IF_GIVEN["a formula"],
        branches(assign("", "input.to"), "") + IF_SET,
        compute("temp.db", "if (not($input.to)) then $input.to else 'DEV_DW'"),
        compute("temp.db", "if ($input.to and $input.other) then $input.to else 'DEV_DW'"),
        compute("temp.db", "if (not($input.to or $input.to)) then $input.to else 'DEV_DW'"),
        compute("temp.db", "if (string-length($input.to) != 7) then $input.to else 'DEV_DW'"),
        compute("temp.db", "if ($input.to2) then $input.to else 'DEV_DW'"),
        assign("false", "input.to") + IF_GIVEN["the field alone"],
        assign("0", "input.to") + IF_GIVEN["the field alone"],
        compute("input.to", "' '") + IF_GIVEN["trimmed"],
        compute("temp.db", "if (normalize-space($input.other) != '') then $input.to else 'DEV_DW'"),
        compute("temp.db", "if (normalize-space($input.to) = '') then $input.to else 'DEV_DW'"),
    ],
)
def test_a_default_that_may_still_be_used(tmp_path, steps):
    assert "leftover" in errors_of(run(tmp_path, with_a_default(steps), inputs={"to": "PROD_DW"}))


def in_the_step(formula, to="task/inout[1]/db"):
    return task(f'<operation source="formula" to="{to}"><expression>{formula}</expression></operation>')


def for_a_sub_taskflow(formula):
    given = f'<parameter name="db" source="formula"><expression>{formula}</expression></parameter>'
    return f"<subflow><subflowGUID>{CALLED.guid}</subflowGUID><input>{given}</input></subflow>"


CALLED = taskflow("called", load("{$input.db}"), inputs(db=""))
OR_DEV = "if ($input.to != '') then $input.to else 'DEV_DW'"
HANDING_ON = {
    "a task's step": in_the_step,
    "a sub-taskflow's step": for_a_sub_taskflow,
    "a part of the task's field": lambda formula: compute("temp.Load[1]/inout[1]/db", formula) + task(),
}


def run_steps(folder, steps, *, default="", **given):
    flow = taskflow("tf", steps, inputs(to="", other="") + temporary(db=default))
    return run(folder, flow, CALLED, taskflow="tf", inputs=given)


@pytest.mark.parametrize("step", HANDING_ON.values(), ids=HANDING_ON)
def test_a_default_in_the_value_that_a_step_hands_on(tmp_path, step):
    result = run_steps(tmp_path, step(OR_DEV), to="PROD_DW")
    assert (found(result), databases(result)) == ([], ["PROD_DW"])
    assert "misplaced" in errors_of(run_steps(tmp_path, step(OR_DEV), to="DEV_DW"))
    or_a_field = step(OR_DEV.replace("'DEV_DW'", "$temp.db"))
    assert found(run_steps(tmp_path, or_a_field, default="DEV_DW", to="PROD_DW")) == []
    assert "leftover" in errors_of(run_steps(tmp_path, or_a_field, default="DEV_DW"))
    assert errors_of(run_steps(tmp_path, or_a_field + USE, default="DEV_DW", to="PROD_DW")) == ["misplaced"]


@pytest.mark.parametrize("step", HANDING_ON.values(), ids=HANDING_ON)
@pytest.mark.parametrize(
    ("before", "formula", "given"),
    [
        ("", OR_DEV, {}),
        ("", OR_DEV, {"to": ""}),
        ("", OR_DEV.replace("!=", "="), {"to": "PROD_DW"}),
        ("", OR_DEV.replace("($input.to", "($input.other"), {"to": "PROD_DW"}),
        (branches(assign("", "input.to"), ""), OR_DEV, {"to": "PROD_DW"}),
    ],
)
def test_a_default_that_a_step_may_still_hand_on(tmp_path, step, before, formula, given):
    assert "leftover" in errors_of(run_steps(tmp_path, before + step(formula), **given))


@pytest.mark.parametrize("step", HANDING_ON.values(), ids=HANDING_ON)
def test_a_given_input_that_is_changed_after_the_step(tmp_path, step):
    assert errors_of(run_steps(tmp_path, step(OR_DEV) + assign("PROD_DW", "input.to"), to="DEV_DW"))


@pytest.mark.parametrize(
    "steps", [in_the_step(OR_DEV, "task/other"), compute("temp.Load[1]/other", OR_DEV) + task()]
)
def test_a_formula_whose_value_is_not_followed_is_still_searched(tmp_path, steps):
    assert "leftover" in errors_of(run_steps(tmp_path, steps, to="PROD_DW"))
