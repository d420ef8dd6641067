"""A Decision may lack the tested environment's branch, or have a branch that only the source takes."""

import pytest

from tests.informatica.support import errors_of, found, only
from tests.informatica.test_taskflow_order import assign, databases, jump
from tests.informatica.test_taskflow_paths import (
    INNER,
    TABLE,
    call,
    decision,
    inputs,
    load,
    run,
    taskflow,
    temporary,
)

RIGHT = load("{$input.to}")
ELSEWHERE = taskflow("elsewhere", RIGHT, inputs(to="DEV_DW"))
LOADS = {"dev": load("DEV_DW"), "test": load("TEST_DW")}


def in_prod(folder, steps, *others, **rules):
    flow = taskflow("tf", steps, inputs(env="dev", to="", mode="") + temporary(db=""))
    given = {"env": "prod", "to": "PROD_DW", "mode": "none"}
    return run(folder, flow, ELSEWHERE, *others, inputs=given, **rules)


def only_for(value, steps, otherwise=""):
    return decision("input.env", {value: steps}, otherwise)


WITHOUT_A_BRANCH = {
    "one after the other": only_for("dev", LOADS["dev"]) + only_for("test", LOADS["test"]),
    "nested": only_for("dev", LOADS["dev"], only_for("test", LOADS["test"])),
    "beside another decision for it": decision("input.env", LOADS, "") + only_for("prod", ""),
    "no other path": decision("input.env", LOADS),
    "an empty other path": decision("input.env", LOADS, ""),
    "another path that fails": decision("input.env", LOADS, "<throw/>"),
    "another word for it": decision("input.env", {"dev": load("DEV_DW"), "live": RIGHT}, ""),
    "a second load": RIGHT + decision("input.env", LOADS, ""),
}


@pytest.mark.parametrize("way", WITHOUT_A_BRANCH)
def test_a_decision_without_a_branch_for_the_environment(tmp_path, way):
    words = "The Decision step `Where` of `tf` starts `mt` in other environments, but has no branch for prod."
    finding = only(in_prod(tmp_path, WITHOUT_A_BRANCH[way]), "error", "dropped", words)
    assert finding.subject == "taskflow:tf"


def test_a_sub_taskflow_that_no_branch_calls_here(tmp_path):
    steps = decision("input.env", {"dev": call(INNER, db="DEV_DW"), "test": call(INNER, db="TEST_DW")}, "")
    result = in_prod(tmp_path, call(INNER, db="{$input.to}") + steps, INNER)
    only(result, "error", "dropped", "starts `inner`")


FOR_DEV = taskflow("for_dev", load("DEV_DW"))
MIDDLE = taskflow("middle", call(INNER, db="{$input.db}"), inputs(db=""))
CALL_INNER = call(INNER, db="{$input.to}")
OTHER_BRANCHES = {
    "a sub-taskflow": (CALL_INNER, [INNER]),
    "two deep": (call(MIDDLE, db="{$input.to}"), [MIDDLE, INNER]),
    "the task itself": (RIGHT, []),
}


@pytest.mark.parametrize(("other", "flows"), OTHER_BRANCHES.values(), ids=OTHER_BRANCHES)
@pytest.mark.parametrize(("value", "expected"), [("prod", []), ("prdo", ["dropped"]), ("live", ["dropped"])])
def test_branches_that_start_one_task_through_different_sub_taskflows(
    tmp_path, other, flows, value, expected
):
    steps = decision("input.env", {"dev": call(FOR_DEV), value: other}, "")
    assert errors_of(in_prod(tmp_path, steps, FOR_DEV, *flows)) == expected


def test_a_later_step_that_starts_the_task_in_another_way(tmp_path):
    steps = decision("input.env", LOADS, "") + only_for("prod", CALL_INNER)
    assert errors_of(in_prod(tmp_path, steps, INNER)) == []


@pytest.mark.parametrize(("value", "expected"), [("prdo", ["dropped"]), ("prod2", []), ("preprod", [])])
def test_a_misspelt_branch_that_is_the_only_one(tmp_path, value, expected):
    assert errors_of(in_prod(tmp_path, only_for(value, CALL_INNER), INNER)) == expected


def with_one_branch(folder, branch, given, after="", **options):
    flow = taskflow("tf", RIGHT + only_for(branch, CALL_INNER) + after, inputs(env="dev", to=""))
    return errors_of(run(folder, flow, INNER, inputs={"env": given, "to": "PROD_DW"}, **options))


@pytest.mark.parametrize(
    ("branch", "given", "expected"),
    [
        ("production", "prod", ["dropped"]),
        ("PRODUCTION", "Prod", ["dropped"]),
        ("live", "prod", ["dropped"]),
        ("prd", "prod", ["dropped"]),
        ("prod", "production", ["dropped"]),
        ("production", "production", []),
        ("development", "prod", []),
        ("non-production", "prod", []),
        ("production_eu", "prod", []),
        ("live", "rehearsal", []),
        ("prod", "none", []),
    ],
)
def test_a_lone_branch_for_another_name_of_the_environment(tmp_path, branch, given, expected):
    assert with_one_branch(tmp_path, branch, given) == expected


def test_another_name_of_the_environment_beside_a_branch_that_does_the_same(tmp_path):
    assert with_one_branch(tmp_path, "production", "prod", only_for("prod", CALL_INNER)) == []


def test_a_usual_name_that_is_an_environment_of_its_own(tmp_path):
    places = {
        kind: [row | {"live": f"Live_{kind}"} for row in table_rows] for kind, table_rows in TABLE.items()
    }
    assert with_one_branch(tmp_path, "live", "prod", places=places) == []


def test_a_decision_in_a_sub_taskflow(tmp_path):
    inner = taskflow("inner", decision("input.env", LOADS, ""), inputs(env="dev"))
    only(in_prod(tmp_path, call(inner, env="{$input.env}"), inner), "error", "dropped", "of `inner`")


MEANT = {
    "the last of several": only_for("dev", LOADS["dev"])
    + only_for("test", LOADS["test"])
    + only_for("prod", ""),
    "the innermost": only_for("dev", LOADS["dev"], only_for("test", LOADS["test"], only_for("prod", ""))),
    "the innermost other path": only_for("dev", LOADS["dev"], only_for("test", LOADS["test"], RIGHT)),
    "two steps for the source only": only_for("dev", LOADS["dev"]) * 2,
    "two fields": only_for("dev", LOADS["dev"]) + decision("input.mode", {"full": RIGHT}, ""),
    "an empty branch": decision("input.env", LOADS | {"prod": ""}, ""),
    "the other path": decision("input.env", LOADS, RIGHT),
    "a later decision": decision("input.env", LOADS, "") + decision("input.env", {"prod": RIGHT}, ""),
    "the steps after it": decision("input.env", {name: LOADS[name] + "<end/>" for name in LOADS}, "") + RIGHT,
    "a jump": decision("input.env", LOADS, jump("last")) + RIGHT.replace('id="task"', 'id="last"'),
    "a step for the source only": decision("input.env", {"dev": load("DEV_DW")}, ""),
    "an input that is no environment": decision("input.mode", {"full": RIGHT, "delta": RIGHT}, ""),
    "a default": assign("{$input.to}", "temp.db")
    + decision("input.env", {"dev": assign("DEV_DW", "temp.db"), "test": assign("TEST_DW", "temp.db")}, "")
    + load("{$temp.db}"),
}


@pytest.mark.parametrize("way", MEANT)
def test_a_decision_that_needs_no_further_branch(tmp_path, way):
    assert found(in_prod(tmp_path, MEANT[way])) == []


def only_in_dev(flow):
    return decision("input.env", {"dev": call(flow)}, RIGHT)


@pytest.mark.parametrize("names", ["*", "tf"])
def test_a_sub_taskflow_that_only_the_sources_branch_calls(tmp_path, names):
    middle = taskflow("middle", call(INNER) + load("DEV_DW"))
    flow = taskflow("tf", only_in_dev(middle), inputs(env="dev", to=""))
    result = run(tmp_path, INNER, middle, flow, taskflow=names, inputs={"env": "prod", "to": "PROD_DW"})
    assert (found(result), databases(result)) == ([], ["PROD_DW"])
    assert any("the paths of `tf`" in line for line in result.unchecked)


def test_it_runs_if_it_is_named(tmp_path):
    assert errors_of(in_prod(tmp_path, only_in_dev(INNER), INNER, taskflow=["*", "inner"])) == ["misplaced"]


@pytest.mark.parametrize(("names", "code"), [("*", "misplaced"), (["tf", "elsewhere"], "leftover")])
def test_it_is_checked_if_something_else_can_start_it(tmp_path, names, code):
    listening = taskflow("listening", load("DEV_DW"), "<deployment><event/></deployment>")
    assert errors_of(in_prod(tmp_path, only_in_dev(listening), listening, taskflow=names)) == [code]
    caller = taskflow("caller", call(INNER))
    assert errors_of(in_prod(tmp_path, only_in_dev(INNER), INNER, caller, taskflow=names)) == [code]


def test_its_task_is_still_checked(tmp_path):
    flow = taskflow("tf", decision("input.env", {"dev": call(INNER)}, ""), inputs(env="dev"))
    assert "misplaced" in errors_of(run(tmp_path, INNER, flow, inputs={"env": "prod"}))
