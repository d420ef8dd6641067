"""The branch from which a location's `before` comes."""

import pytest

from tests.informatica.assets import rows
from tests.informatica.support import errors_of
from tests.informatica.test_taskflow_order import task
from tests.informatica.test_taskflow_paths import (
    TABLE,
    call,
    decision,
    inputs,
    load,
    run,
    switching,
    taskflow,
)

PLACES = TABLE | rows(databases={"DEV_DW": "PROD_DW", "DEV_AUD": "PROD_AUD"})


def moves(result):
    tables = [location for location in result.locations if location.kind == "database"]
    return [(each.before.removesuffix(".S.A"), each.after.removesuffix(".S.A")) for each in tables]


@pytest.mark.parametrize(
    ("initial", "in_source", "given"),
    [
        *((initial, "dev", "prod") for initial in ("dev", "prod", "", "none")),
        ("", "DEV", "PROD"),
        ("sandbox", "sandbox", "prod"),
        ("dev", "dev", "live"),
    ],
)
@pytest.mark.parametrize("is_called", [False, True])
def test_a_branch_that_writes_to_another_row(tmp_path, initial, in_source, given, is_called):
    flows = [switching(decision("input.env", {in_source: load("DEV_DW")}, load("PROD_AUD")), initial)]
    if is_called:
        flows.append(taskflow("outer", call(flows[0], env="{$input.env}"), inputs(env=initial)))
    result = run(tmp_path, *flows, places=PLACES, inputs={"env": given})
    assert (errors_of(result), moves(result)) == (["misplaced"], [("DEV_DW", "PROD_AUD")])


@pytest.mark.parametrize(
    ("name", "initial", "given"),
    [
        ("target", "development", "production"),
        ("is_prod", "false", "true"),
        ("runEnv", "sandbox", "live"),
    ],
)
@pytest.mark.parametrize(("database", "expected"), [("PROD_DW", []), ("PROD_AUD", ["misplaced"])])
def test_other_words_for_the_environment(tmp_path, name, initial, given, database, expected):
    steps = decision(f"input.{name}", {given: load(database)}, load("DEV_DW"))
    result = run(
        tmp_path, taskflow("tf", steps, inputs(**{name: initial})), places=PLACES, inputs={name: given}
    )
    assert (errors_of(result), moves(result)) == (expected, [("DEV_DW", database)])


def test_a_row_gives_the_sources_word(tmp_path):
    flow = switching(decision("input.env", {"sandbox": load("DEV_DW")}, load("PROD_AUD")), "")
    result = run(tmp_path, flow, places=PLACES | rows(names={"sandbox": "live"}), inputs={"env": "live"})
    assert (errors_of(result), moves(result)) == (["misplaced"], [("DEV_DW", "PROD_AUD")])


def test_a_decision_on_something_else_is_no_move(tmp_path):
    steps = decision("input.mode", {"archive": load("ARCHIVE")}, load("{$input.db}"))
    flow = taskflow("tf", steps, inputs(mode="daily", db="DEV_DW"))
    archive = {"dev": "ARCHIVE", "prod": "ARCHIVE", "same": "one archive for all"}
    places = TABLE | {"databases": [*TABLE["databases"], archive]}
    result = run(tmp_path, flow, places=places, inputs={"mode": "archive", "db": "PROD_DW"})
    assert (errors_of(result), moves(result)) == ([], [("ARCHIVE", "ARCHIVE")])


def test_only_the_environments_input_differs_in_the_source(tmp_path):
    audit = decision("input.env", {"prod": load("PROD_AUD")}, load("DEV_AUD"))
    flow = taskflow(
        "tf", decision("input.mode", {"audit": audit}, load("DEV_DW")), inputs(mode="x", env="dev")
    )
    result = run(tmp_path, flow, places=PLACES, inputs={"mode": "audit", "env": "prod"})
    assert (errors_of(result), moves(result)) == ([], [("DEV_AUD", "PROD_AUD")])


def switched(folder, in_prod, in_dev):
    flow = switching(decision("input.env", {"prod": in_prod}, in_dev))
    return run(folder, flow, places=PLACES, inputs={"env": "prod"})


def test_branches_may_start_a_task_in_another_order(tmp_path):
    result = switched(tmp_path, load("PROD_DW") + load("PROD_AUD"), load("DEV_AUD") + load("DEV_DW"))
    assert (errors_of(result), moves(result)) == ([], [("DEV_DW", "PROD_DW"), ("DEV_AUD", "PROD_AUD")])


def test_a_step_that_was_pasted_over_another(tmp_path):
    result = switched(tmp_path, load("PROD_DW") + load("PROD_DW"), load("DEV_DW") + load("DEV_AUD"))
    assert "misplaced" in errors_of(result)
    assert moves(result) == [("DEV_DW", "PROD_DW"), ("DEV_AUD", "PROD_DW")]


def test_two_steps_with_each_others_database(tmp_path):
    def step(db, part):
        operation = '<operation source="constant" to="task/inout[1]/{}">{}</operation>'
        return task(operation.format("db", db) + operation.format("part", part))

    in_prod, in_dev = step("PROD_AUD", 1) + step("PROD_DW", 2), step("DEV_DW", 1) + step("DEV_AUD", 2)
    assert errors_of(switched(tmp_path, in_prod, in_dev)) == ["misplaced", "misplaced"]
