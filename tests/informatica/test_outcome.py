import json

import pytest

from benchmarks.inputs_informatica import write_case
from fixtures.informatica.builder import Task, export, zipped
from fixtures.informatica.sales_export import FOLDER, database, orders
from pytest_flowmap import run
from pytest_flowmap.model.diagrams import Span
from pytest_flowmap.platforms.informatica.secrets import is_secret
from pytest_flowmap.platforms.registry import open_package
from tests.informatica.support import MOVED, outcome_of

HERE = FOLDER.parent


def test_diagrams():
    outcome = outcome_of(HERE, "export", parameterFile="mistakes/ranges.param", tasks="mt_orders")
    flow, ranges = outcome.diagrams()
    assert [(box.role, box.before, box.after) for box in flow.boxes[1:]] == [
        ("input", "Sandbox_Oracle: ORDERS", "Prod_Oracle: ORDERS"),
        ("output", "Sandbox_Snowflake: FACT_ORDERS", "Prod_Snowflake: FACT_ORDERS"),
    ]
    assert flow.edges == [(flow.boxes[1].id, flow.boxes[0].id), (flow.boxes[0].id, flow.boxes[2].id)]
    assert flow.boxes[1].subject in {finding.subject for finding in outcome.findings}
    assert ranges.bounds == ["30000", "30001", "59000", "60000"]
    assert ranges.spans[2:] == [
        Span("partition", "partition 3", 2, None),
        Span("gap", "key 30000", 0, 1),
        Span("overlap", "keys 59000 to 59999", 2, 3),
    ]


def test_coverage_and_what_is_left():
    outcome = outcome_of(
        HERE, "export", parameterFile="mistakes/forgotten.param", tasks=["mt_orders", "mt_staff"]
    )
    assert (outcome.rules[-1].name, outcome.rules[-1].hits) == ("forgotten.param [Global] $$database", 2)
    assert ("target:mt_orders/Facts", "Sandbox_Snowflake: FACT_ORDERS") in outcome.untouched()
    assert json.loads(outcome.deployment()["effective-parameters.json"])["tasks"] == outcome.view["tasks"]
    assert "parameter file sales.param" in outcome_of(HERE, "export").unchecked


def test_a_connection_that_is_left_marks_its_boxes():
    outcome = outcome_of(HERE, "export", parameterFile="mistakes/forgotten.param", tasks="mt_orders")
    faulty = {finding.subject for finding in outcome.findings if finding.severity == "error"}
    assert [box.label for box in next(outcome.diagrams()).boxes if box.subject in faulty] == ["Facts"]
    assert outcome.rules[-1].summary == "= Prod_Oracle"


@pytest.mark.parametrize(("rules", "is_noted"), [({}, True), ({"parameterFile": "prod"}, False)])
def test_saved_connections_that_the_target_lacks_are_not_checked(rules, is_noted):
    outcome = outcome_of(HERE, "export", {"connections": "prod/connections.yaml"}, **rules)
    assert any("the target lacks" in what for what in outcome.unchecked) == is_noted


def test_the_lines_of_other_tasks_are_no_part_of_coverage():
    outcome = outcome_of(HERE, "export", parameterFile="prod", tasks="mt_rates")
    assert [rule.hits for rule in outcome.rules if "[mt_" in rule.name] == [1, 1]


def test_a_forbidden_name_is_put_down_to_its_source():
    result = run(FOLDER, rules={"tasks": "mt_orders"}, forbid=["Sandbox_Oracle"])
    assert {f.subject for f in result.errors} == {"source:mt_orders/Orders", "parameter:mt_orders/$$database"}


@pytest.mark.parametrize(
    "name", ["$$DB_PASSWORD", "$$dbPwd", "$$db_pass", "$$ApiKey", "$Token", "$$s3_secret"]
)
def test_names_of_secrets(name):
    assert is_secret(name)


@pytest.mark.parametrize("name", ["$$bypass", "$$partition_key", "$$author", "$$PASS_THROUGH", "$$tokenized"])
def test_names_of_other_things(name):
    assert not is_secret(name)


def test_secrets_are_masked_everywhere(tmp_path):
    in_out = {"password": ("INTEGER", "hunter2-saved"), "url": ("STRING", "x://me:hunter2@host")}
    (tmp_path / "e.zip").write_bytes(zipped(export([database, orders, Task("mt", orders, "p", in_out)])))
    lines = [
        "$$password='hunter2'",
        "$$password=hunter2",
        "$$url=a;pwd=hunter2;b",
        "$$secret hunter2=",
        "hunter2==",
    ]
    (tmp_path / "p").write_text(MOVED + "\n".join([*lines, "[x] $$token=hunter2"]))
    for outcome in (outcome_of(tmp_path, "e.zip", parameterFile="p"), outcome_of(tmp_path, "e.zip")):
        parts = [outcome.view, outcome.changes, outcome.findings, outcome.rules, outcome.package()]
        everything = repr([*parts, outcome.deployment(), list(outcome.diagrams())])
        assert "hunter2" not in everything
        assert "x://me:********@host" in everything
    opened = open_package(tmp_path / "e.zip")
    assert "$$password=********" in opened.platform.starter(opened.package)


def test_the_starter_runs_as_it_stands_and_with_its_rules_filled_in(pytester):
    opened = open_package(FOLDER)
    starter = opened.platform.starter(opened.package)
    assert "$$Mapplet_files=Sandbox_Files" in starter
    head = f"package: {json.dumps(str(FOLDER))}\n"
    rules = starter.split("\n\n")[1].replace("# ", "", 1).replace("\n# ", "\n")
    (pytester.path / "a.flowmap.yaml").write_text(head + starter)
    (pytester.path / "b.flowmap.yaml").write_text(
        head + rules.replace("prod", json.dumps(str(HERE / "prod")))
    )
    pytester.runpytest_subprocess("--flowmap").assert_outcomes(passed=2)


def test_the_fixtures_and_the_benchmark_pass_without_warnings(pytester):
    case = write_case(pytester.path, 3)
    result = pytester.runpytest_subprocess("--flowmap-strict", "-p", "no:cacheprovider", case, HERE)
    result.assert_outcomes(passed=9)
