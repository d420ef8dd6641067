"""A value of a taskflow's field with a secret's name stays masked wherever a step hands it."""

import json

import pytest

from fixtures.informatica.builder import export
from pytest_flowmap.checks.document import Document
from tests.informatica.assets import SNOWFLAKE, package, rows, run_on, target
from tests.informatica.test_taskflow_order import assign, branches, task
from tests.informatica.test_taskflow_paths import (
    TABLE,
    call,
    compute,
    decision,
    inputs,
    taskflow,
    temporary,
)

SECRET = "ZqMark42pw"
TASK = package(target(SNOWFLAKE, "A", {"Database": "$$db", "Schema": "S"}), file=None, db="DEV_DW", arg="")


def use(field):
    """Hands the field to a task, and to a command that a finding quotes."""
    given = f'<parameter name="Input Arguments" source="constant">DEV_DW {{${field}}}</parameter>'
    handed = f'<operation source="constant" to="task/inout[1]/arg">{{${field}}}</operation>'
    return f"<service><serviceInput>{given}</serviceInput></service>" + task(handed)


def only(steps, above):
    return [taskflow("tf", steps, above)]


def with_inner(name, value, above=""):
    inner = taskflow("inner", use(f"input.{name}"), inputs(**{name: ""}))
    return [inner, taskflow("outer", call(inner, **{name: value}), above)]


SET, USE, EMPTY = assign(SECRET, "temp.password"), use("temp.password"), temporary(password="", copy="")
OTHER = assign("something else", "temp.password")
WAYS = {
    "a field's initial value": only(USE, temporary(password=SECRET)),
    "an input's initial value": only(use("input.password"), inputs(password=SECRET)),
    "an assignment": only(SET + USE, EMPTY),
    "an overwritten default": only(SET + USE, temporary(password="changeme")),
    "this branch": only(decision("input.env", {"prod": SET}, OTHER) + USE, inputs(env="prod") + EMPTY),
    "the source's branch": only(
        decision("input.env", {"prod": OTHER}, SET) + USE, inputs(env="prod") + EMPTY
    ),
    "a copy": only(SET + compute("temp.copy", "fn:concat('-p', $temp.password)") + use("temp.copy"), EMPTY),
    "pieces": only(compute("temp.password", "fn:concat('ZqMark', $input.a)") + USE, inputs(a="42pw") + EMPTY),
    "a sub-taskflow's input": with_inner("password", SECRET),
    "the caller's input": with_inner("text", "{$input.password}", inputs(password=SECRET)),
}
SEARCHED = {
    "a value": only(branches(assign(f"dev-login {SECRET}", "temp.password"), OTHER), EMPTY),
    "a field's default": only("", temporary(password=f"dev-login {SECRET}")),
    "an input's default": only("", inputs(other="", password=f"dev-login {SECRET}")),
    "a formula": only(compute("temp.password", f"fn:trim('dev-login {SECRET}')"), EMPTY),
}


def shown(folder, flows, places=TABLE, **rules):
    result = run_on(folder, export([*TASK, *flows]), places=places, derive=True, rules=rules)
    return json.dumps(Document(result).whole())


@pytest.mark.parametrize("way", WAYS)
def test_a_secret_that_is_handed_on(tmp_path, way):
    assert "ZqMark" not in shown(tmp_path, WAYS[way], taskflow="*")


@pytest.mark.parametrize("rules", [{}, {"taskflow": "*"}])
@pytest.mark.parametrize("way", SEARCHED)
def test_a_secret_in_which_the_search_finds_a_name(tmp_path, way, rules):
    text = shown(tmp_path, SEARCHED[way], TABLE | rows(names={"dev-login": "prod-login"}), **rules)
    assert "leftover" in text and "ZqMark" not in text


@pytest.mark.parametrize("above", [inputs(password=SECRET), temporary(password=SECRET)])
def test_a_copy_in_a_taskflow_that_is_not_run(tmp_path, above):
    given = f'<parameter name="Input Arguments" source="constant">DEV_DW {SECRET}</parameter>'
    text = shown(tmp_path, only(f"<service><serviceInput>{given}</serviceInput></service>", above))
    assert "DEV_DW ********" in text and "ZqMark" not in text


def test_a_secret_that_the_case_gives(tmp_path):
    flows = only(use("input.password"), "<parameterSet>set</parameterSet>" + inputs(password=""))
    (tmp_path / "set").write_text(f"[Global]\n$$password={SECRET}")
    assert "ZqMark" not in shown(tmp_path, flows, taskflow="*", parameterSet="set")
    assert "ZqMark" not in shown(tmp_path, flows, taskflow="*", inputs={"password": SECRET})


@pytest.mark.parametrize(("name", "value"), [("region", SECRET), ("use_password", "true")])
def test_other_values_stay_readable(tmp_path, name, value):
    flows = only(use(f"input.{name}"), inputs(**{name: value}))
    assert f"DEV_DW {value}" in shown(tmp_path, flows, taskflow="*")
