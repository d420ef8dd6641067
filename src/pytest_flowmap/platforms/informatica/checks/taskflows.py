"""What taskflows hand to their tasks, where that is unknown, ignored or undocumented."""

from collections.abc import Container

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import did_you_mean, listed
from pytest_flowmap.platforms.informatica.apply.parameters import (
    endpoints_set_by,
    is_ignored,
    variable_set_by,
)
from pytest_flowmap.platforms.informatica.apply.state import Run, State
from pytest_flowmap.platforms.informatica.package.model import Asset
from pytest_flowmap.platforms.informatica.rules.findings import report_on, stand_in
from pytest_flowmap.platforms.informatica.rules.selection import Start
from pytest_flowmap.platforms.informatica.rules.shipped import leaf_of

_FILE = ("parameterFileName", "parameterFileDir")


def check_taskflows(state: State, log: Log) -> None:
    flows, rules = state.selection.flows, state.rules
    for asset, flow in flows.items():
        if flow.parameter_set and rules.parameter_set is None:
            message = (
                f"`{asset.name}` takes values from the parameter set `{flow.parameter_set}`, which is not in "
                "the export. Give its file as `rules.parameterSet`."
            )
            position = state.package.export.position(asset)
            subject = Subject("taskflow", state.package.export.label(asset))
            log.warning("uncertain", subject, message, position=position, cause="parameter set")
    if rules.parameter_set and flows and not any(flow.parameter_set for flow in flows.values()):
        message = "No tested taskflow names a parameter set, so none reads this one. Name it in the taskflow."
        report_on(rules.set_files.rule, log, "error", "ignored-rule", message)
    _check_inputs(state, log)
    _check_shared_lines(state, log)
    for run in state.runs:
        if run.start and run.start.flows:
            _check_step(run, run.start, state, log)
            _check_precedence(run, run.start, log)
    _check_untested_starts(state, log)
    _check_decisions(state, log)


def _check_inputs(state: State, log: Log) -> None:
    flows = state.selection.flows
    known = {name for flow in flows.values() for name in flow.inputs}
    for name, rule in state.rules.inputs.items():
        if missed := _spelt_otherwise(name, rule.value, flows, state):
            flow, meant = missed
            message = f"`{flow.name}` has no input `{name}`. Did you mean `{meant}`? Nothing sets that."
            # Without the rule, the finding stays even if another test of the project uses the input.
            log.error("unused-rule", rule.subject, message, position=rule.position)
            log.excuse(rule)
        elif not log.hits(rule):
            message = f"No tested taskflow has an input `{name}`.{did_you_mean(name, known - {name})}"
            if inner := next((asset for asset, flow in flows.items() if name in flow.inputs), None):
                message = (
                    f"`{name}` is an input of `{inner.name}`, which gets its inputs from the step that calls "
                    f"it. Remove the input, or add `{inner.name}` to `rules.taskflow` if it also runs by "
                    "itself."
                )
            log.unused(rule, message)


def _check_shared_lines(state: State, log: Log) -> None:
    """A line of the parameter set that one taskflow uses may be meant for another taskflow too."""
    parameter_set = state.rules.parameter_set
    if parameter_set is None:
        return
    readers = {asset for asset, flow in state.selection.flows.items() if flow.parameter_set}
    lines = (line for section in parameter_set.shared_sections for line in section.lines.values())
    for line in filter(log.hits, lines):
        name = line.parameter.lstrip("$")
        if missed := _spelt_otherwise(name, line.value, readers, state):
            flow, meant = missed
            message = f"`{flow.name}` has no input `{name}`, and nothing sets `{meant}`. Add `$${meant}` too."
            log.error("unused-rule", line.subject, message, position=line.position)


def _spelt_otherwise(
    name: str, value: str, flows: Container[Asset], state: State
) -> tuple[Asset, str] | None:
    """A taskflow and its input that keeps another value, because it has other capitals or underscores."""
    letters = name.replace("_", "").casefold()
    for flow, defaults in state.selection.defaults.items():
        if flow not in flows or name in state.selection.flows[flow].inputs:
            continue
        for other, default in defaults.items():
            if other.replace("_", "").casefold() == letters and default != value:
                return flow, other
    return None


def _check_decisions(state: State, log: Log) -> None:
    export = state.package.export
    for (flow, title), dropped in state.selection.dropped.items():
        step = f"The Decision step `{title}`" if title else "A Decision step"
        names, here = listed([asset.name for asset in dropped]), log.environment or "the target"
        message = (
            f"{step} of `{flow.name}` starts {names} in other environments, but has no branch for {here}. "
            f"Add one, or correct the input that it tests. If nothing should run in {here}, add an empty "
            "branch for it."
        )
        subject, position = Subject("taskflow", export.label(flow)), export.position(flow)
        log.error("dropped", subject, message, position=position, cause="no branch")


def _check_untested_starts(state: State, log: Log) -> None:
    """A taskflow that the case does not name is promoted too, and may give a task other values."""
    runs: dict[Asset, list[Run]] = {}
    for run in state.runs:
        runs.setdefault(run.task.asset, []).append(run)
    export = state.package.export
    for start in state.selection.untested_starts():
        log.not_checked("how tasks are started by taskflows that rules.taskflow does not name")
        flow = start.flows[0]
        difference = _difference_from(runs[start.task], start)
        if difference and log.environment and state.rules.files.contents:
            message = (
                f"`{flow.name}` starts `{start.task.name}` {difference}, and that run is not checked. "
                f'Add `{flow.name}` to `rules.taskflow`, or write `taskflow: "*"` for all taskflows.'
            )
            subject, position = Subject("taskflow", export.label(flow)), export.position(flow)
            log.warning("uncertain", subject, message, position=position, cause="not named")


def _difference_from(tested: list[Run], start: Start) -> str | None:
    """Says why the start does not read the lines that the tested runs of its task read."""
    asked = [leaf_of(item.value or "") for item in start.assignments if item.sets == "parameterFileName"]
    known = {"", *(leaf_of(run.file_name or "") for run in tested)}
    if other := next((name for name in asked if name not in known), None):
        return f"with the parameter file `{other}`"
    for run in tested:
        used = {line.section for line in run.winners.values()}
        for section in run.scope.flows if run.scope else ():
            if section.heading in used:
                return f"without the lines under {section.heading}"
    return None


def _check_step(run: Run, start: Start, state: State, log: Log) -> None:
    flow = start.flows[0]
    rule = stand_in("taskflow", "taskflow", state.package.export.position(flow))
    if run.chooses_file_late:
        unknown = next(item for item in start.assignments if item.value is None and item.sets in _FILE)
        message = (
            f"`{flow.name}` chooses the parameter file of `{run.task.name}` at run time, so it may read "
            f"another than the one checked here. {state.selection.explain(start, unknown, 'it')}."
        )
        log.warning("uncertain", run.subject, message, rule=rule, cause="run-time file")
    for assignment in start.assignments:
        if assignment.value == "":
            continue
        if assignment.value is None and variable_set_by(assignment, run):
            log.not_checked("values that a taskflow works out at run time, or takes from an input not given")
        for endpoint, field in endpoints_set_by(assignment, run):
            if is_ignored(endpoint, field):
                message = (
                    f"`{flow.name}` sets the connection of `{endpoint.label}`, but one that can be "
                    "overridden at run time takes its value only from a parameter file. Set it there."
                )
                log.warning("ignored-rule", endpoint.subject, message, rule=rule, cause="overridable")
            elif assignment.value is None:
                log.not_checked("connections and objects that a taskflow works out at run time")


def _check_precedence(run: Run, start: Start, log: Log) -> None:
    """Warns where a value depends on an order of precedence that Informatica does not document."""
    from_step = {variable_set_by(item, run): item.value for item in start.assignments if item.value != ""}
    for assignment in start.assignments:
        for endpoint, field in endpoints_set_by(assignment, run):
            if field in endpoint.set_by_step:
                from_step[endpoint.saved.parameter(field)] = assignment.value
    is_nested = len(start.flows) > 1
    nested_headings = {section.heading for section in run.scope.flows} if run.scope and is_nested else set()
    task = run.task.name
    for name, line in run.winners.items():
        if name in from_step and line.value == from_step[name]:
            continue
        if line.kind == "parameterSet":
            cause = "parameter set"
            message = (
                f"No step hands `{name}` to `{task}`, and flowmap assumes that the task still gets it from "
                "the parameter set. Check that once on the platform, or set it in the task's parameter "
                "file."
            )
        elif name in from_step:
            cause = "step and file"
            message = (
                f"A step sets `{name}` of `{task}` too, and flowmap assumes that the file's value is used. "
                "Set it in one place."
            )
        elif line.section in nested_headings:
            cause = "sub-taskflow"
            message = (
                f"`{task}` runs in a sub-taskflow, and which taskflow's section gives `{name}` is not "
                "documented. Set it in the task's own section."
            )
        else:
            continue
        log.warning("uncertain", run.subject, message, rule=line, cause=cause)
