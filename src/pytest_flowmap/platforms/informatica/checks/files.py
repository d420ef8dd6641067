"""Whether the package's files can be read, each task gets a parameter file, and each such file a task."""

from collections.abc import Iterable

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import DERIVED
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import has_word, listed
from pytest_flowmap.model.typos import mistyped
from pytest_flowmap.platforms.informatica.apply.state import Run, Scope, State
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.assets import Export
from pytest_flowmap.platforms.informatica.package.model import Asset, Fault
from pytest_flowmap.platforms.informatica.rules.findings import error_if, report_on, stand_in
from pytest_flowmap.platforms.informatica.rules.parameter_file import Line
from pytest_flowmap.platforms.informatica.rules.shipped import SOURCE, ShippedFiles, leaf_of

_PASSING = "If the request that starts the task names the file, write `passParameterFile: true` in `rules`."


def check_package(state: State, log: Log) -> None:
    package = state.package
    faults = [*package.checksum_faults, *state.selection.faults]
    if state.selection.is_whole_package:
        for asset in package.export.of_kind(*kinds.TASKFLOWS):
            package.taskflow(asset, faults)
        if not package.export.members:
            message = (
                "The package has no asset that flowmap recognises, so nothing would be checked. "
                "Name the whole export, or the folder that contains `Explore`."
            )
            position = Position(package.export.archive.path)
            log.error("invalid-package", Subject("file", position.file.name), message, position=position)
    report_faults([*faults, *(fault for run in state.runs for fault in run.task.faults)], log)
    unknown = [run.task.label for run in state.runs if run.start and _lacks_connections(run, package.export)]
    if unknown:
        log.not_checked(f"connections that the package does not name, of {listed(unknown, 20)}")
    for run in state.runs:
        for endpoint in run.endpoints:
            if endpoint.saved.ignored_query:
                message = (
                    f"`{run.task.name}` has another query for `{endpoint.saved.name}` than its mapping, and "
                    "flowmap assumes that the mapping's query runs. Make them agree, or make the query a "
                    "parameter."
                )
                position = run.task.position
                log.warning("uncertain", endpoint.subject, message, position=position, cause="two queries")


def _lacks_connections(run: Run, export: Export) -> bool:
    """Whether the task should have connections but names none, or has a connection parameter with no value.

    A task that watches a local folder needs none.
    """
    task = run.task
    is_named = any(endpoint.connection or endpoint.connector.is_file for endpoint in run.endpoints)
    has_none = not task.endpoints and task.asset in export.references and task.asset.kind != kinds.TASK
    has_a_gap = any(each.saved.connection_parameter and not each.connection for each in run.endpoints)
    return run.is_imported and (has_a_gap or not (is_named or has_none))


def report_faults(faults: Iterable[Fault], log: Log) -> None:
    for fault in faults:
        cause = "missing asset" if fault.code == "missing-reference" else None
        log.report(
            fault.severity, fault.code, fault.subject, fault.message, position=fault.position, cause=cause
        )


def check_files(state: State, log: Log) -> None:
    files = state.rules.files
    runs = [run for run in state.runs if run.start]
    for run in runs:
        if run.task.mode == kinds.SQL_ELT:
            _check_sql_elt(run, files, log)
        elif run.scope is None:
            _check_missing_file(run, files, log)
        if run.names_no_file and run.task.mode != kinds.SQL_ELT:
            _check_without_a_file(run, files, log)
    _check_use(files, runs, state, log)
    _check_names_of_files(files, runs, log)
    _check_source_files(state, runs, log)
    _check_passed_over(files, log)
    _check_other_readers(state, log)


def _check_names_of_files(files: ShippedFiles, runs: list[Run], log: Log) -> None:
    """Reports a task that asks for a file such as `sales_dev.param` outside the source."""
    source, environment = log.source, log.environment
    if not (source and environment) or has_word(environment, source):
        return
    for run in runs:
        name = leaf_of(run.file_name or "")
        if not has_word(name, source):
            continue
        saved_name = leaf_of(run.task.file_name or "")
        tests_the_saved_file = files.is_single and files.path.name == saved_name
        if tests_the_saved_file and name != saved_name:
            message = (
                f"A taskflow's step gives `{run.task.name}` the parameter file `{name}`, in place of "
                f"`{saved_name}`, which is the one that you test. Change the step."
            )
            log.error("leftover", run.subject, message, cause=name, tag="file-name")
        else:
            message = (
                f"`{run.task.name}` reads the parameter file `{name}`, which has the name `{source}`. "
                f"Check that {environment}'s agent has its own values in that file."
            )
            log.warning("leftover", run.subject, message, cause=name, tag="file-name")


def _check_passed_over(files: ShippedFiles, log: Log) -> None:
    """Reports a file that was probably meant for the tasks, where `derive` writes a new one instead."""
    for name, unread in files.unread_beside_derived().items():
        typo = mistyped(name, unread)
        # A folder with many files may serve other packages.
        if meant := typo or (unread[0] if len(unread) == 1 else None):
            message = (
                f"The tasks read `{name}`, which is not in the folder `{files.path.name}`. So `derive` "
                f"writes a new file, without the lines of `{meant}`. If that file is meant, rename it."
            )
            report_on(files.rule, log, error_if(typo), "missing-reference", message, "passed over")


def _check_other_readers(state: State, log: Log) -> None:
    """A file that `derive` writes whole has no lines for the tasks that `rules.tasks` leaves out."""
    files, selection, package = state.rules.files, state.selection, state.package
    if files.is_given or not files.contents:
        return
    chosen = set(selection.tasks)
    readers: dict[str, list[Asset]] = {}
    for task in package.task_assets:
        if task not in chosen and (name := leaf_of(package.parameter_file_of(task))) in files.contents:
            readers.setdefault(name, []).append(task)
    for name, tasks in readers.items():
        started = [task for task in tasks if task in selection.started_tasks]
        labels = list(map(package.export.label, started or tasks))
        message = (
            f"`{name}` is also read by {listed(labels, 3)}, which `rules.tasks` leaves out. The derived "
            "file replaces it, and has lines only for the tested tasks. Test those tasks too, or give "
            "their lines in a `parameterFile`, to which `derive` then adds."
        )
        log.report(error_if(started), "dropped", Subject("file", name), message, cause="other readers")


def _check_without_a_file(run: Run, files: ShippedFiles, log: Log) -> None:
    """Warns that the file's shared lines do not reach a task that names no parameter file."""
    shared = [section for file in files.files.values() for section in file.shared_sections]
    lines = [section.lines[name] for section in shared for name in run.declared if name in section.lines]
    lines = [line for line in lines if line.kind != DERIVED and not run.is_set(line.parameter)]
    if names := [line.parameter for line in lines if line.value != run.parameters[line.parameter].value]:
        message = (
            f"`{run.task.name}` names no parameter file and no taskflow supplies one, so it keeps its saved "
            f"{listed(names, 3)}. Name the file in the task. {_PASSING}"
        )
        log.warning("manual-step", run.subject, message, rule=files.rule, cause="names no file")


def _takes_values(run: Run) -> bool:
    return bool(run.overrides) or any(not name.startswith("$PM") for name in run.winners)


def _check_sql_elt(run: Run, files: ShippedFiles, log: Log) -> None:
    file = files.file_for(run.file_name, run.task.encoding)
    if file is None or run.start is None:
        return
    scope = Scope(file, run.start)
    if scope.own or any(map(scope.lines, run.parameters)):
        message = (
            f"`{run.task.name}` is in SQL ELT mode, and reads no parameter file. Set its values in the task."
        )
        rule = scope.own.rule if scope.own else files.rule
        log.error("ignored-rule", run.subject, message, rule=rule, cause="SQL ELT")


def _check_missing_file(run: Run, files: ShippedFiles, log: Log) -> None:
    if run.chooses_file_late and not run.file_name:
        log.not_checked("parameter files that a taskflow chooses at run time")
    elif run.file_name and not files.is_given:
        log.not_checked(f"parameter file {run.file_name}")
    elif run.file_name:
        _report_missing(run, run.file_name, files, log, "no parameter file")
        log.explains(run.subject, run.subject)


def _report_missing(run: Run, asked: str, files: ShippedFiles, log: Log, cause: str) -> None:
    name = leaf_of(asked)
    advice = files.advice_on(name) or " Add it, or narrow `rules.tasks`."
    message = f"`{run.task.name}` reads `{name}`, which is not in the folder `{files.path.name}`.{advice}"
    log.error("missing-reference", run.subject, message, rule=files.rule, cause=cause)


def _check_use(files: ShippedFiles, runs: list[Run], state: State, log: Log) -> None:
    asked_for = list(dict.fromkeys(run.file_name for run in runs if run.file_name and _takes_values(run)))
    if files.is_single and len(asked_for) > 1:
        message = (
            f"The tasks ask for different files, {listed(asked_for)}, and flowmap has used this one for all "
            "of them. Give `parameterFile` their folder, or narrow `tasks`."
        )
        report_on(files.rule, log, "warning", "uncertain", message)
    if runs or state.selection.is_whole_package:
        _check_asked_for(files, runs, log)
    for file in files.files.values():
        is_empty = not (file.skipped or file.unread_rows or any(section.lines for section in file.sections))
        if file.rows and is_empty:
            message = f"`{file.path.name}` sets no parameter, so it would move nothing."
            report_on(file.top.rule, log, "error", "empty-rules", message)


def _check_source_files(state: State, runs: list[Run], log: Log) -> None:
    source = state.rules.source_files
    if not source.is_given:
        return
    for run in runs:
        asked = run.before.file_name
        if asked and run.before.scope is None and run.task.mode != kinds.SQL_ELT:
            _report_missing(run, asked, source, log, "no source file")
    for position, line in state.lines_left_out():
        _report_left_out(position, line, log)
    if state.copies_source_files:
        _check_copied_watermarks(runs, log)
    if runs:
        _check_asked_for(source, [run.before for run in runs], log)


def _check_asked_for(files: ShippedFiles, runs: list[Run], log: Log) -> None:
    if files.is_given and not files.files and not any(run.file_name for run in runs):
        message = f"None of the tested tasks names a parameter file, so this file is never read. {_PASSING}"
        report_on(files.rule, log, "error", "unused-rule", message)


def _check_copied_watermarks(runs: list[Run], log: Log) -> None:
    """A line beats the value that the target has kept, so the flags of the import do not help here."""
    stated = {row.parameter for row in log.places.table.by_parameter.values()} if log.places else set()
    for run in runs if log.environment != log.source else ():
        for name, line in run.winners.items():
            original = run.before.winners.get(name)
            if original is None or original.value != line.value or line.is_empty or name in stated:
                continue
            if run.may_be_a_watermark(name):
                message = (
                    f"The derived file copies the source's value of the in-out parameter `{name}`. If that "
                    "is a watermark, the task starts from it in the target, and may skip rows. Remove the "
                    "line from the source's file, or write the target's own values in a `parameterFile`."
                )
                subject, position = run.subject_of("parameter", name), original.position
                log.warning("carried-over", subject, message, position=position, cause="copied line")


def _report_left_out(position: Position, line: Line | None, log: Log) -> None:
    rule = stand_in(SOURCE, f"{SOURCE} {line.name if line else f'line {position.line}'}", position)
    if line and line.has_a_secret:
        message = (
            f"`{line.parameter}` is a secret, so the derived file does not have it. "
            "Add this environment's value when you deploy the file."
        )
        report_on(rule, log, "warning", "manual-step", message, "secret")
    else:
        what = f"`{line.parameter}` in {line.section}" if line else "this line"
        message = (
            f"The derived file leaves out {what}, since none of the tested tasks uses it. If other tasks "
            "need it, write it in a `parameterFile`, to which `derive` then adds."
        )
        report_on(rule, log, "warning", "dropped", message, "left out")
