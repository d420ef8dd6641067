"""Gives a task its values: from a taskflow's step, then from a parameter file and its override file."""

from collections.abc import Container

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.text import listed
from pytest_flowmap.platforms.informatica.apply.state import Effective, Run, Scope, Setting
from pytest_flowmap.platforms.informatica.package.model import Field
from pytest_flowmap.platforms.informatica.package.names import names_in
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Assignment
from pytest_flowmap.platforms.informatica.rules.findings import error_if
from pytest_flowmap.platforms.informatica.rules.override_file import Override
from pytest_flowmap.platforms.informatica.rules.parameter_file import Line

FROM_STEP = "(taskflow step)"


def apply_step(run: Run, assignments: tuple[Assignment, ...]) -> None:
    for assignment in assignments:
        value = assignment.value
        if value == "":
            continue
        if assignment.sets == "parameterFileName":
            run.file_name = value or run.file_name
            run.chooses_file_late |= value is None
        elif assignment.sets == "parameterFileDir":
            run.file_folder = value
            run.chooses_file_late |= value is None
        elif name := variable_set_by(assignment, run):
            run.parameters[name] = Setting(value, FROM_STEP, is_unknown=value is None)
        else:
            for endpoint, field in endpoints_set_by(assignment, run):
                _set(run, endpoint, field, value)


def variable_set_by(assignment: Assignment, run: Run) -> str | None:
    name = f"$${_underscored(assignment.name)}"
    return name if assignment.sets == "parameter" and name in run.task.variables else None


def endpoints_set_by(assignment: Assignment, run: Run) -> list[tuple[Effective, Field]]:
    """A step names a transformation, or else the parameter that stands for its connection or object."""
    name = _underscored(assignment.name)
    by_parameter = run.bound.get(f"$${name}") or run.bound.get(f"${name}") or []
    if assignment.sets == "parameter":
        return by_parameter
    if assignment.sets != "connection" and assignment.sets != "object":
        return []
    of_role = [endpoint for endpoint in run.endpoints if endpoint.saved.role == assignment.role]
    named = [endpoint for endpoint in of_role if _underscored(endpoint.saved.name) == name]
    named = named or [endpoint for endpoint, _ in by_parameter if endpoint in of_role]
    return [(endpoint, assignment.sets) for endpoint in named]


def is_ignored(endpoint: Effective, field: Field) -> bool:
    """Whether a step's value is ignored.

    Users report this for connections that a file can override. They report it for objects too, but real
    taskflows often set such objects.
    """
    binding = endpoint.saved.binding(field)
    return field == "connection" and binding is not None and binding.overridable


def _set(run: Run, endpoint: Effective, field: Field, value: str | None) -> None:
    if is_ignored(endpoint, field):
        return
    if field == "connection":
        endpoint.connection = value
    else:
        endpoint.set_object(value)
    endpoint.set_by_step.add(field)
    if name := endpoint.saved.parameter(field):
        run.parameters[name] = Setting(value, FROM_STEP, is_unknown=value is None)


def _underscored(name: str) -> str:
    """A taskflow's XML may have a hyphen where the task has an underscore."""
    return name.replace("-", "_")


def apply_lines(run: Run, scope: Scope, log: Log, but_for: Container[str] = ()) -> dict[str, Line]:
    """Applies the file, and gives the winning line for each name. A later call overrides an earlier one."""
    winners = {name: line for name, line in _winners(run, scope).items() if name not in but_for}
    for name, line in winners.items():
        if line.is_empty:
            continue
        if name in run.bound:
            moved = [_move(endpoint, field, line, log) for endpoint, field in run.bound[name]]
            if not any(moved):
                continue
        else:
            _log_change(run, line, log)
        run.parameters[name] = Setting(line.value, line.section, line)
        log.hit(line)
    return winners


def _winners(run: Run, scope: Scope) -> dict[str, Line]:
    in_overrides = [name for override in run.overrides for name in names_in(str(override.partitions))]
    system = [name for section in scope.sections for name in section.system_names]
    names = [*run.declared, *sorted(run.task.mentions), *in_overrides, *system]
    winners: dict[str, Line] = {}
    for name in names:
        lines = [] if name in winners else scope.lines(name)
        if lines:
            winners[name] = lines[0]
            # A value can use other parameters, as in `$PMRootDir/logs`.
            names += names_in(lines[0].value)
    return winners


def _log_change(run: Run, line: Line, log: Log) -> None:
    setting = run.before.setting(line.parameter)
    before = setting.value if setting else None
    if line.value != before:
        log.change(line, run.subject_of("parameter", line.parameter), "value", before, line.value)


def _move(endpoint: Effective, field: Field, line: Line, log: Log) -> bool:
    saved = endpoint.saved
    if reason := saved.why_fixed(field):
        message = f"`{line.parameter}` does not set the {field} of `{endpoint.label}`: {reason}."
        severity = error_if(line.value != getattr(endpoint, field))
        log.report(severity, "ignored-rule", endpoint.subject, message, rule=line, cause=reason)
        return False
    shown_field = "query" if field == "object" and saved.query else field
    before = getattr(endpoint, shown_field)
    if field == "connection":
        endpoint.connection = line.value
    else:
        endpoint.set_object(line.value)
    endpoint.rules[field] = line
    if line.value != before:
        log.change(line, endpoint.subject, shown_field, before, line.value)
    return True


def apply_overrides(run: Run, log: Log) -> None:
    by_name = {f"${source.saved.name}$": source for source in run.sources}
    for override in run.overrides:
        source = by_name.get(override.source)
        if source is None:
            message = f"Informatica ignores `{override.source}`: {_why_unknown(override.source, run)}"
            log.error("ignored-rule", run.subject, message, rule=override, cause="unknown source")
        elif problem := _unmet_precondition(source):
            message = f"The override of `{source.label}` has no effect: {problem}"
            log.error("ignored-rule", source.subject, message, rule=override, cause=problem)
        else:
            _apply(override, source, log)


def _apply(override: Override, source: Effective, log: Log) -> None:
    before = source.shown(source.partitions)
    source.override = override
    log.hit(override)
    after = source.shown(source.partitions)
    if after != before:
        log.change(override, source.subject, "partitions", before, after)


def _why_unknown(name: str, run: Run) -> str:
    bare = name.strip().strip("$")
    for source in (endpoint.saved for endpoint in run.sources):
        if source.name == bare:
            return f"a source's name needs one `$` on each side. Write `${bare}$`."
        if source.inner_name and (bare == source.inner_name or bare.endswith(f"_{source.inner_name}")):
            return f"a source in a mapplet takes the name of the mapplet's instance. Write `${source.name}$`."
    for other in run.task.endpoints:
        if other.name == bare:
            return f"it is a {other.role} transformation, and only sources have partitions to override."
    names = [f"${source.saved.name}$" for source in run.sources]
    advice = f" Choose from {listed(names, 10)}." if names else ""
    return f"task `{run.task.name}` has no such source.{advice}"


def _unmet_precondition(source: Effective) -> str | None:
    if not source.saved.overridable:
        return (
            "neither its connection nor its object is a parameter that can be overridden at run time. "
            "Make one of them such a parameter in the mapping."
        )
    if source.saved.partitions is None and source.saved.described:
        return "it has no default partitions. Configure some in the mapping or the task."
    return None
