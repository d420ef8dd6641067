"""What cannot happen in a run of a taskflow is not reported, and all that can happen is."""

import pytest

from fixtures.informatica.builder import export
from tests.informatica.assets import SNOWFLAKE, Other, package, rows, run_on, target
from tests.informatica.support import errors_of, found
from tests.informatica.test_taskflow_order import after_success, assign, branches, databases, jump, task

TABLE = rows(
    connections={SNOWFLAKE.name: "Prod_Snowflake"},
    runtimes={"Dev_Agents": "Prod_Agents"},
    databases={"DEV_DW": "PROD_DW"},
)
TASK = package(target(SNOWFLAKE, "A", {"Database": "$$db", "Schema": "S"}), file=None, db="DEV_DW")


def declared(tag, values):
    options = '<options><option name="initialvalue">{}</option></options>'
    return "".join(f'<{tag} name="{name}">{options.format(text)}</{tag}>' for name, text in values.items())


def inputs(**initial):
    return f"<input>{declared('parameter', initial)}</input>"


def temporary(**initial):
    return f"<tempFields>{declared('field', initial)}</tempFields>"


def taskflow(name, steps, above=""):
    return Other(name, "xml", f"<taskflow>{above}<flow>{steps}</flow></taskflow>", kind="TASKFLOW")


def load(value):
    return task(f'<operation source="constant" to="task/inout[1]/db">{value}</operation>')


def compute(field, formula):
    operation = f'<operation source="formula" to="{field}"><expression>{formula}</expression></operation>'
    return f"<assignment><title>Work out</title>{operation}</assignment>"


def call(flow, **given):
    values = "".join(
        f'<parameter name="{name}" source="constant">{given[name]}</parameter>' for name in given
    )
    return f"<subflow><subflowGUID>{flow.guid}</subflowGUID><input>{values}</input></subflow>"


def decision(field, paths, otherwise=None, function="string-equals"):
    """As the designer writes it: the paths, and then a link with a condition to each."""
    flows = links = ""
    for number, (value, steps) in enumerate(paths.items()):
        arguments = f'<arg name="left">{{${field}}}</arg><arg name="right">{value}</arg>'
        condition = (
            f'<condition source="formula"><function name="{function}">{arguments}</function></condition>'
        )
        flows += f'<flow id="path {number}">{steps}</flow>'
        links += f'<link targetId="path {number}" type="containerLink">{condition}</link>'
    if otherwise is not None:
        flows += f'<flow id="else">{otherwise}</flow>'
        links += '<link targetId="else" type="containerLink"/>'
    return f'<container id="where" type="exclusive"><title>Where</title>{flows}{links}</container>'


def run(folder, *flows, places=TABLE, **rules):
    rules.setdefault("taskflow", "*")
    return run_on(folder, export([*TASK, *flows]), places=places, derive=True, rules=rules)


INNER = taskflow("inner", load("{$input.db}"), inputs(db="DEV_DW"))
OUTER = taskflow("outer", call(INNER, db="PROD_DW"))


@pytest.mark.parametrize("names", ["*", ["inn*", "outer"], ["outer", "*"]])
def test_a_glob_runs_a_sub_taskflow_only_as_its_caller_does(tmp_path, names):
    outer = taskflow("outer", call(INNER, db="{$input.to}"), inputs(to="DEV_DW"))
    result = run(tmp_path, INNER, outer, taskflow=names, inputs={"to": "PROD_DW"})
    assert (found(result), databases(result)) == ([], ["PROD_DW"])
    assert any("`inner`" in line for line in result.unchecked)


@pytest.mark.parametrize("names", [["*", "inner"], "inn*"])
def test_a_sub_taskflow_that_is_named_or_has_no_tested_caller_runs_alone(tmp_path, names):
    assert "misplaced" in errors_of(run(tmp_path, INNER, OUTER, taskflow=names))


def test_a_sub_taskflow_with_a_parameter_set_also_runs_alone(tmp_path):
    inner = taskflow("inner", load("{$input.db}"), "<parameterSet>set</parameterSet>" + inputs(db=""))
    (tmp_path / "set").write_text("[Global]\n$$db=DEV_DW")
    assert "misplaced" in errors_of(run(tmp_path, inner, taskflow("outer", call(inner)), parameterSet="set"))


BINDINGS = {
    '<event eventSource="fileListenerTask:fl_orders"/>': ["misplaced"],
    "<rest><allowedUsers><user>scheduler</user></allowedUsers></rest>": ["misplaced"],
    "<rest><allowAnonymousAccess/></rest>": ["misplaced"],
    "<rest> <allowedGroups/> </rest><emailProperties><emailTo>team</emailTo></emailProperties>": [],
}


@pytest.mark.parametrize(("binding", "expected"), BINDINGS.items())
def test_a_sub_taskflow_that_starts_by_itself_also_runs_alone(tmp_path, binding, expected):
    inner = taskflow(
        "inner", load("{$input.db}"), inputs(db="DEV_DW") + f"<deployment>{binding}</deployment>"
    )
    assert errors_of(run(tmp_path, inner, taskflow("outer", call(inner, db="PROD_DW")))) == expected


def test_a_subject_stays_the_same_when_the_tasks_other_starts_are_ruled_out(tmp_path):
    def subjects(*flows, **rules):
        return [finding.subject for finding in run(tmp_path, *flows, **rules).findings]

    outer = taskflow("outer", call(INNER, db="DEV_DW"))
    assert subjects(INNER, outer) == ["target:mt/Out (inner)"]
    assert subjects(INNER, outer, taskflow="outer") == ["target:mt/Out"]
    assert subjects(switching(SWITCHES["two steps"]), inputs={"env": "dev"}) == ["target:mt/Out (tf)"]


def test_a_glob_need_not_match_the_taskflow_in_between(tmp_path):
    middle = taskflow("middle", call(INNER, db="{$input.to}"), inputs(to=""))
    outer = taskflow("outer", call(middle, to="{$input.to}"), inputs(to="DEV_DW"))
    assert found(run(tmp_path, INNER, middle, outer, taskflow="*er", inputs={"to": "PROD_DW"})) == []


def test_taskflows_that_only_call_each_other_are_run(tmp_path):
    first = taskflow("first", call(taskflow("second", "")))
    second = taskflow("second", call(first) + load("DEV_DW"))
    assert "misplaced" in errors_of(run(tmp_path, first, second))


def test_an_input_that_only_a_sub_taskflow_has(tmp_path):
    result = run(tmp_path, INNER, OUTER, inputs={"db": "PROD_DW"})
    [finding] = [each for each in result.findings if each.code == "unused-rule"]
    assert "add `inner` to `rules.taskflow`" in finding.message


def right(field):
    """Sets the field to the database that the test is given."""
    return assign("{$input.to}", field)


def overwritten(field):
    fix, use = right(field), load(f"{{${field}}}")
    command = f'<service><serviceInput><parameter source="field">{field}</parameter></serviceInput></service>'
    return {
        "at once": (fix + use, True),
        "twice": (assign("DEV_DW", field) + fix + use, True),
        "in every branch": (branches(fix, fix) + use, True),
        "in the only branch that goes on": (branches(fix, "<throw/>") + use, True),
        "in a path that has ended": (branches(fix, "", kind="parallel") + use, True),
        "before a loop": (fix + use + branches(jump("task"), ""), True),
        "too late": (use + fix, False),
        "in one branch": (branches(fix, "") + use, False),
        "in a path beside the task": (branches(fix, use, kind="parallel"), False),
        "unless a task fails": (after_success(fix, "") + use, False),
        "unless it is jumped over": (branches(jump("task"), "") + fix + use, False),
        "after a command has used it": (command + fix + use, False),
        "after it was copied": (compute("temp.copy", f"fn:trim(${field})") + fix + use, False),
        "from itself": (compute(field, f"fn:trim(${field})") + use, False),
        "and set back in a loop": (fix + use + branches(assign("DEV_DW", field) + jump("task"), ""), False),
        "and set back beside the task": (
            branches(fix + use, assign("DEV_DW", field), kind="parallel"),
            False,
        ),
    }


@pytest.mark.parametrize("way", overwritten(""))
@pytest.mark.parametrize("field", ["input.db", "temp.db"])
def test_a_default_that_is_overwritten(tmp_path, field, way):
    steps, is_right = overwritten(field)[way]
    above = inputs(to="", db="DEV_DW") if field == "input.db" else inputs(to="") + temporary(db="DEV_DW")
    result = run(tmp_path, taskflow("tf", steps, above), inputs={"to": "PROD_DW"})
    if is_right:
        assert (found(result), databases(result)) == ([], ["PROD_DW"])
    else:
        assert errors_of(result)


def test_a_tasks_parameter_that_is_overwritten(tmp_path):
    steps = assign("DEV_DW") + assign("{$input.to}") + task()
    assert found(run(tmp_path, taskflow("tf", steps, inputs(to="")), inputs={"to": "PROD_DW"})) == []


def test_a_formula_leaves_out_the_spaces_of_a_fields_name(tmp_path):
    copy = compute("temp.copy", "fn:trim($temp.mydb)")
    steps = copy + assign("{$input.to}", "temp.my db") + compute("temp.b", "temp.my db") + load("{$input.to}")
    flow = taskflow("tf", steps, inputs(to="") + temporary(**{"my db": "DEV_DW"}))
    assert errors_of(run(tmp_path, flow, inputs={"to": "PROD_DW"})) == ["leftover"]


def test_a_given_input_that_is_overwritten_with_the_sources_value(tmp_path):
    flow = taskflow("tf", assign("DEV_DW", "input.db") + load("{$input.db}"), inputs(db=""))
    assert errors_of(run(tmp_path, flow, inputs={"db": "PROD_DW"})) == ["misplaced"]


DEV, PROD = assign("DEV_DW", "temp.db"), assign("PROD_DW", "temp.db")
USE = load("{$temp.db}")
SWITCHES = {
    "a field": decision("input.env", {"prod": PROD}, DEV) + USE,
    "the other way round": decision("input.env", {"dev": DEV}, PROD) + USE,
    "no other path": decision("input.env", {"dev": DEV, "prod": PROD}) + USE,
    "a default": DEV + decision("input.env", {"prod": PROD}, "") + USE,
    "a parameter": decision("input.env", {"prod": assign("PROD_DW")}, assign("DEV_DW")) + task(),
    "two steps": decision("input.env", {"prod": load("PROD_DW")}, load("DEV_DW")),
    "a copy": assign("{$input.env}", "temp.env") + decision("temp.env", {"prod": PROD}, DEV) + USE,
    "an early end": decision("input.env", {"prod": load("PROD_DW") + "<end/>"}, "") + load("DEV_DW"),
    "a jump": PROD + decision("input.env", {"prod": jump("task")}, "") + DEV + USE,
}


def switching(steps, env="dev"):
    return taskflow("tf", steps, inputs(env=env) + temporary(db="", env=""))


@pytest.mark.parametrize("initial", ["dev", "", "prod"])
@pytest.mark.parametrize("way", SWITCHES)
def test_a_decision_on_a_given_input(tmp_path, way, initial):
    flow = switching(SWITCHES[way], initial)
    result = run(tmp_path, flow, inputs={"env": "prod"})
    assert (found(result), databases(result)) == ([], ["PROD_DW"])
    [table] = [location for location in result.locations if location.kind == "database"]
    assert table.before == "DEV_DW.S.A"
    assert errors_of(run(tmp_path, flow, inputs={"env": "dev"})) == ["misplaced"]
    assert bool(errors_of(run(tmp_path, flow))) == (initial != "prod")


UNDECIDED = {
    "another function": decision("input.env", {"prod": PROD}, DEV, "contains") + USE,
    "another case": decision("input.env", {"PROD": DEV}, PROD) + USE,
    "a task's result": decision("temp.Load[1]/output[1]/Task_Status", {"1": PROD}, DEV) + USE,
    "a formula": compute("input.env", "util:stage()") + SWITCHES["a field"],
    "a value of one branch": branches(assign("dev", "input.env"), "") + SWITCHES["a field"],
    "a value of a parallel path": branches(assign("dev", "input.env"), SWITCHES["a field"], kind="parallel"),
    "a value of a later round": assign("1", "temp.env")
    + decision("temp.env", {"1": PROD}, DEV)
    + USE
    + branches(assign("2", "temp.env") + jump("where"), ""),
    "a jump into the path": branches(jump("DEV_DW"), "") + SWITCHES["a field"],
}


@pytest.mark.parametrize("way", UNDECIDED)
def test_every_other_decision_takes_all_its_paths(tmp_path, way):
    assert errors_of(run(tmp_path, switching(UNDECIDED[way]), inputs={"env": "prod"}))


def test_a_path_that_sets_nothing_leaves_the_saved_value(tmp_path):
    flow = switching(decision("input.env", {"live": PROD}, "") + USE)
    assert errors_of(run(tmp_path, flow, inputs={"env": "prod"})) == ["misplaced"]


def test_a_start_may_replace_an_initial_value_so_that_decides_nothing(tmp_path):
    steps = decision("input.full", {"yes": load("DEV_DW")}, load("{$input.db}"))
    flow = taskflow("tf", steps, inputs(full="no", db=""))
    result = run(tmp_path, flow, inputs={"db": "PROD_DW"})
    assert errors_of(result) == ["misplaced"]
    outer = taskflow("outer", call(flow, full="{$input.full}", db="{$input.db}"), inputs(full="no", db=""))
    assert errors_of(run(tmp_path, flow, outer, inputs={"db": "PROD_DW"})) == ["misplaced"]


def test_an_initial_value_that_is_the_environments_name_decides(tmp_path):
    assert databases(run(tmp_path, switching(SWITCHES["a field"], "prod"))) == ["PROD_DW"]


def test_a_parameter_set_that_is_not_read_leaves_a_decision_open(tmp_path):
    named = "<parameterSet>set</parameterSet>"
    flow = taskflow("tf", SWITCHES["two steps"], named + inputs(env="prod"))
    assert errors_of(run(tmp_path, flow)) == ["misplaced"]
    assert errors_of(run(tmp_path, flow, inputs={"env": "prod"})) == []
    (tmp_path / "set").write_text("[Global]\n$$env=prod")
    assert errors_of(run(tmp_path, flow, parameterSet="set")) == []


def test_a_callers_parameter_set_that_is_not_read_leaves_a_decision_open(tmp_path):
    inner = switching(SWITCHES["two steps"], "prod")
    assert errors_of(run(tmp_path, inner, taskflow("outer", call(inner)))) == []
    outer = taskflow("outer", call(inner), "<parameterSet>set</parameterSet>")
    assert errors_of(run(tmp_path, inner, outer)) == ["misplaced"]


def test_a_decision_on_a_number(tmp_path):
    flow = switching(decision("input.env", {"{1}": PROD}, DEV, "equals") + USE, "0")
    assert found(run(tmp_path, flow, inputs={"env": "1"})) == []
    assert errors_of(run(tmp_path, flow, inputs={"env": "2"})) == ["misplaced"]


def test_each_call_of_a_sub_taskflow_takes_its_own_path(tmp_path):
    inner = switching(SWITCHES["a field"])
    given, handed_on = {"env": "prod"}, call(inner, env="{$input.env}")
    once = taskflow("outer", handed_on, inputs(env="dev"))
    assert found(run(tmp_path, inner, once, inputs=given)) == []
    twice = taskflow("outer", handed_on + call(inner), inputs(env="dev"))
    assert "misplaced" in errors_of(run(tmp_path, inner, twice, inputs=given))


def test_a_decision_between_two_calls_of_a_sub_taskflow(tmp_path):
    steps = decision("input.env", {"prod": call(INNER, db="PROD_DW")}, call(INNER, db="DEV_DW"))
    result = run(tmp_path, INNER, switching(steps), inputs={"env": "prod"})
    assert (found(result), databases(result)) == ([], ["PROD_DW"])


def test_a_field_that_may_be_empty_decides_nothing_in_a_sub_taskflow(tmp_path):
    inner = switching(SWITCHES["a field"])
    steps = branches(assign("prod", "temp.env"), "") + call(inner, env="{$temp.env}")
    assert errors_of(run(tmp_path, inner, taskflow("outer", steps, temporary(env=""))))


@pytest.mark.parametrize(("chosen", "expected"), [("prod", []), ("full", ["untouched"])])
def test_without_a_table_only_the_environments_name_makes_another_path_a_move(tmp_path, chosen, expected):
    flow = switching(decision("input.env", {chosen: load("B_DW")}, load("A_DW")))
    mapping = {"connections": {SNOWFLAKE.name: "Prod_Snowflake"}, "runtimes": {"Dev_Agents": "Prod_Agents"}}
    rules = {"taskflow": "tf", "inputs": {"env": chosen}, "importMapping": mapping}
    result = run_on(tmp_path, export([*TASK, flow]), source="dev", environment="prod", rules=rules)
    assert errors_of(result) == expected


def test_a_decided_condition_may_name_the_sources_place(tmp_path):
    flow = switching(decision("input.env", {"DEV_DW": DEV}, PROD) + USE, "DEV_DW")
    assert found(run(tmp_path, flow, inputs={"env": "PROD_DW"})) == []


UNKNOWN = {
    "a formula": (
        compute("temp.db", "fn:upper-case($input.env)") + USE,
        "from `temp.db`, which is set in `Work out` by a formula that flowmap cannot follow. Use a constant",
    ),
    "several values": (
        branches(compute("temp.db", "'A'"), compute("temp.db", "'B'")) + USE,
        "from `temp.db`, which has several values, set in `Work out`. If an input decides",
    ),
    "an input": (
        assign("{$input.env}_DW", "temp.db") + USE,
        "from the input `env`, which has no known value. Give `env` in `rules.inputs`",
    ),
    "a task's result": (load("{$temp.Find[1]/inout[1]/db}"), "from a formula or a task's result"),
}


@pytest.mark.parametrize(("steps", "words"), UNKNOWN.values(), ids=UNKNOWN)
def test_the_advice_on_an_unknown_value_names_the_taskflow_and_the_step(tmp_path, steps, words):
    steps = steps.replace("<service>", "<service><title>Load</title>")
    result = run(tmp_path, switching(steps, ""))
    assert found(result) == [("warning", "incomplete-target")]
    message = result.findings[0].message
    assert "The step `Load` of the taskflow `tf` takes `$$db` " in message and words in message
