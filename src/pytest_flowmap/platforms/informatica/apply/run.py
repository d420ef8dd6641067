"""Starts each chosen task on paper: the import, then the taskflow's step, then the parameter file."""

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.subjects import Subject, made_unique
from pytest_flowmap.platforms.informatica.apply.imports import Import
from pytest_flowmap.platforms.informatica.apply.parameters import (
    FROM_STEP,
    apply_lines,
    apply_overrides,
    apply_step,
)
from pytest_flowmap.platforms.informatica.apply.state import Run, Scope, Setting, State
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.connectors import most_exact
from pytest_flowmap.platforms.informatica.package.model import Task
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.rules.parameter_file import OVERRIDE
from pytest_flowmap.platforms.informatica.rules.reader import Rules
from pytest_flowmap.platforms.informatica.rules.selection import Selection, Start
from pytest_flowmap.platforms.informatica.rules.shipped import ShippedFiles
from pytest_flowmap.platforms.informatica.target import Target


def apply_rules(package: Package, rules: Rules, target: Target, log: Log) -> State:
    selection = Selection(package, rules, log)
    chosen: list[tuple[Task, Start | None]] = [
        (task, start) for start in selection.starts for task in package.tasks_of(start.task)
    ]
    others = list(selection.flows)
    if selection.is_whole_package:
        chosen += [(mapping, None) for mapping in package.lone_mappings]
        others = package.export.of_kind(*kinds.TASKFLOWS, kinds.APP_CONNECTION, kinds.BUSINESS_SERVICE)
    chosen += [(task, None) for task in package.beside_tasks(others)]
    the_import = Import(package, rules, target, log)
    runs = []
    for (task, start), suffix in zip(chosen, _suffixes(chosen, selection), strict=True):
        run = Run(task, start, suffix)
        if rules.can_move or rules.source_files.is_given:
            run.exported = _as_exported(task, start, suffix, rules)
        the_import.apply(run)
        if start:
            apply_step(run, start.assignments)
            run.file_name = run.file_name or rules.passed_file
            _apply_files(run, start, rules, log)
        _correct_stale_connectors(run, package)
        _complete_connectors(run, target)
        _share_addresses(run, package)
        _share_addresses(run.before, package)
        runs.append(run)
    the_import.explain_unused(rules)
    _add_lines(rules, package, selection, log)
    for file in rules.files.files.values():
        # An override file that is named above the first heading is shipped, even if no task takes it.
        if line := file.top.lines.get(OVERRIDE):
            rules.files.overrides(line)
    mapped = list(the_import.by_guid.values())
    replaced = {asset for each in mapped if (asset := package.export.by_guid.get(each.source_id or ""))}
    # An app connection that the import replaces does not arrive in the target, and neither does its agent.
    runs = [run for run in runs if run.task.asset not in replaced]
    return State(package, rules, target, selection, mapped, replaced, runs)


def _suffixes(chosen: list[tuple[Task, Start | None]], selection: Selection) -> list[str]:
    """Suffixes that tell apart several starts of one task, and a mapping from a task of the same name."""
    things: list[tuple[Subject, str | None]] = []
    for task, start in chosen:
        flow = start.flows[0].name if start and start.flows else None
        family = "task" if task.kind == "mapping" else task.kind
        things.append((Subject(family, task.label), flow if start else task.kind))
    # A baseline or `allow` names the subject, so a start keeps its suffix when the others are ruled out.
    ruled_out = [
        (subject, None)
        for (subject, _), (_, start) in zip(things, chosen, strict=True)
        if start and start.task in selection.with_other_starts
    ]
    return [subject.suffix for subject in made_unique([*things, *ruled_out])[: len(things)]]


def _as_exported(task: Task, start: Start | None, suffix: str, rules: Rules) -> Run:
    run = Run(task, start, suffix)
    if start:
        apply_step(run, start.as_exported)
        run.file_name = run.file_name or rules.passed_file
        run.scope = _scope(run, start, rules.source_files)
        if run.scope:
            run.winners = apply_lines(run, run.scope, Log())
    return run


def _scope(run: Run, start: Start, files: ShippedFiles) -> Scope | None:
    encoding = run.task.encoding
    file = files.single_file(encoding) if run.chooses_file_late else None
    file = file or files.file_for(run.file_name, encoding)
    return Scope(file, start) if file and run.task.mode != kinds.SQL_ELT else None


def _apply_files(run: Run, start: Start, rules: Rules, log: Log) -> None:
    run.scope = scope = _scope(run, start, rules.files)
    if scope and scope.override:
        run.overrides = rules.files.overrides(scope.override)
        run.parameters[scope.override.parameter] = Setting(scope.override.value, scope.override.section)
        log.hit(scope.override)
    if rules.parameter_set and start.flows:
        from_step = {name for name, setting in run.parameters.items() if setting.section == FROM_STEP}
        run.winners |= apply_lines(run, Scope(rules.parameter_set, start), log, but_for=from_step)
    if scope:
        run.winners |= apply_lines(run, scope, log)
        apply_overrides(run, log)


def _share_addresses(run: Run, package: Package) -> None:
    """Every trial of derived rules, in every environment, starts from the same addresses."""
    settings = run.parameters.items()
    if not run.overrides and not any(setting.rule for _, setting in settings):
        run.addresses = package.addresses.setdefault((id(run.task), *settings), run.addresses)


def _correct_stale_connectors(run: Run, package: Package) -> None:
    """A connection parameter keeps its type when a task gives it a connection of another type.

    That would make a bucket of the folder in `temp/a.txt`, so the connection's other uses decide.
    """
    for endpoint, before in zip(run.endpoints, run.before.endpoints, strict=True):
        saved = endpoint.saved
        may_be_a_folder = "/" in (saved.object or "") and "%2F" not in (saved.object or "")
        has_buckets = saved.connector.has_buckets or saved.connector.is_unnamed_add_on
        if saved.connection and saved.connection_parameter and has_buckets and may_be_a_folder:
            usual = package.connector_named(saved.connection, [])
            if usual and usual.is_file:
                endpoint.connector = before.connector = usual


def _complete_connectors(run: Run, target: Target) -> None:
    """Takes a connection's type from `target.connections` if the package does not give it."""
    for endpoint, before in zip(run.endpoints, run.before.endpoints, strict=True):
        for name in (endpoint.saved.connection, endpoint.connection):
            known = target.named("connections", name)
            if known and not known.connector.differs_from(endpoint.connector):
                endpoint.connector = before.connector = most_exact(endpoint.connector, known.connector)


def _add_lines(rules: Rules, package: Package, selection: Selection, log: Log) -> None:
    """Adds the lines to the log, except those of tasks that were not chosen. The checks find unused ones."""
    left_out = {asset.heading for asset in set(package.task_assets) - set(selection.tasks)}
    for file in rules.parameter_files:
        sections = [section for section in file.sections if section.parts not in left_out]
        for section in sections:
            for line in section.lines.values():
                log.excuse(log.add_rule(line))
