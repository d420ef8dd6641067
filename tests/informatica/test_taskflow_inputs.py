"""An input keeps development's initial value unless the case gives it, under the right name."""

import pytest

from fixtures.informatica.builder import export, zipped
from tests.informatica.support import found, only
from tests.informatica.test_taskflow_paths import TASK, inputs, load, run, taskflow

OWN_SECTION = "#USE_SECTIONS\n[Sales].[Loads].[tf]\n"


def with_a_set(folder, text, **rules):
    above = "<parameterSet>set</parameterSet>" + inputs(to="DEV_DW", region="eu")
    (folder / "set").write_text(text)
    return run(folder, taskflow("tf", load("{$input.to}"), above), parameterSet="set", **rules)


@pytest.mark.parametrize("heading", ["", OWN_SECTION])
@pytest.mark.parametrize("name", ["$$regn", "area"])
def test_a_line_that_names_no_input_while_one_keeps_its_value(tmp_path, heading, name):
    result = with_a_set(tmp_path, f"{heading}$$to=PROD_DW\n{name}=us")
    only(result, "error", "unused-rule", f"has an input `{name}`, and nothing sets `region`")


@pytest.mark.parametrize(
    "text",
    [
        "[Global]\n$$to=PROD_DW\n$$area=us",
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


def test_an_input_of_the_project_that_another_package_spells_differently(pytester):
    (pytester.path / "flowmap.yaml").write_text("rules: {taskflow: tf, inputs: {region: us}}")
    for name, spelling in {"first": "region", "second": "Region"}.items():
        flow = taskflow("tf", load(name), inputs(**{spelling: "eu"}))
        (pytester.path / f"{name}.zip").write_bytes(zipped(export([*TASK, flow])))
        (pytester.path / f"{name}.flowmap.yaml").write_text(f"package: {name}.zip")
    result = pytester.runpytest("--flowmap", ".")
    result.stdout.fnmatch_lines(["*unused-rule*", "*Did you mean `Region`?*", "FAILED second.flowmap.yaml*"])
