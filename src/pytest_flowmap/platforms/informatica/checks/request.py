"""What the import leaves out, and what it brings along from the source."""

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.text import listed
from pytest_flowmap.platforms.informatica.apply.state import Run, State
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.assets import Export
from pytest_flowmap.platforms.informatica.package.model import Asset
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.package.task_kinds import TASK_KINDS
from pytest_flowmap.platforms.informatica.rules.findings import error_if, report_on
from pytest_flowmap.platforms.informatica.rules.import_mapping import (
    FOR_EXISTING,
    FOR_NEW,
    KEEPING_FLAGS,
    RELAXED,
    REQUEST,
    ImportRule,
    Selected,
)

_CONTAINERS = ("Project", "Folder")


def check_request(state: State, log: Log) -> None:
    _check_reuse(state, log)
    _check_selected(state, log)
    _check_resolutions(state, log)
    request = state.rules.request
    if request and not request.is_pull and request.resolution is None:
        log.not_checked("whether the import overwrites assets, since it has no defaultConflictResolution")
    if any(asset.kind == kinds.APP_CONNECTION for asset in state.replaced):
        log.not_checked("whether the import maps an app connection as it maps other connections")
    if state.rules.maps_import or log.environment:
        for run in state.runs:
            _check_carried_values(run, state, log)


def _check_selected(state: State, log: Log) -> None:
    """A request may bring only a part of the package, but it must bring some of it."""
    request, export = state.rules.request, state.package.export
    if request is None or request.selected is None:
        return
    key = "objects" if request.is_pull else "includeObjects"
    # A tree's sidecars do not give the id of every project and folder, but an export lists all ids.
    if export.is_tree and any(each.id and each.id not in export.by_guid for each in request.selected):
        log.not_checked(f"which assets the ids in {key} stand for")
        return
    brought: set[Asset] = set()
    unmatched = []
    for entry in request.selected:
        assets = _assets_of(entry, export)
        brought.update(assets)
        if not assets:
            unmatched.append(entry.id or "/".join(entry.path or ()))
    if unmatched:
        effect = "brings nothing from there" if brought else "would bring none of the package"
        message = (
            f"`{key}` names {listed(unmatched, 3)}, where the package has no such asset, so the request "
            f"{effect}. Check the {'path and the type' if request.is_pull else 'id'}."
        )
        report_on(request.rule, log, error_if(not brought), "invalid-rule", message)
    if left_out := [export.label(task) for task in state.selection.tasks if task not in brought]:
        log.not_checked(f"whether the target gets {listed(left_out, 5)}, which {key} does not name")
    if not unmatched and request.is_pull and not request.is_relaxed:
        _check_pairs_are_pulled(state, brought, log)


def _check_pairs_are_pulled(state: State, brought: set[Asset], log: Log) -> None:
    """A pull is refused if it maps a connection or runtime that none of its assets uses."""
    used = _guids_used_by(brought, state.package)
    if used is None:
        return
    pulled = {mapped.rule.name for mapped in state.mapped if mapped.source_id in used}
    for mapped in state.mapped:
        if mapped.rule.kind == REQUEST and mapped.rule.name not in pulled:
            message = (
                f"None of the assets in `objects` uses `{mapped.old}`, so Informatica refuses the pull. "
                f"Remove this pair, or set `{RELAXED}` to `true`."
            )
            report_on(mapped.rule, log, "error", "invalid-rule", message, "not pulled")


def _guids_used_by(brought: set[Asset], package: Package) -> set[str | None] | None:
    """What the assets refer to, also through other assets. None if one of them may use anything."""
    export, assets, seen = package.export, list(brought), set(brought)
    used: set[str | None] = set()
    for asset in assets:
        if asset not in export.references:
            return None
        used.update([export.guids.get(asset)], export.references[asset])
        for task in package.tasks_of(asset) if package.kind_of(asset) == "task" else ():
            used.update([task.runtime_id], (endpoint.connection_id for endpoint in task.endpoints))
        for guid in export.references[asset].keys() - export.places.keys():
            if (linked := export.linked(guid, asset)) and linked not in seen:
                seen.add(linked)
                assets.append(linked)
    return used


def _check_resolutions(state: State, log: Log) -> None:
    request = state.rules.request
    for rule in request.rules if request else ():
        asset = state.package.export.by_guid.get(rule.source_id or "")
        differs = request is not None and rule.resolution not in (None, request.resolution)
        if asset and asset.kind in _CONTAINERS and differs:
            message = (
                f"`{rule.resolution}` has no effect on the assets in `{asset.name}`, since a project or "
                "folder does not hand it on. Give each asset an entry of its own."
            )
            report_on(rule, log, "warning", "ignored-rule", message, "container")


def _assets_of(entry: Selected, export: Export) -> list[Asset]:
    """The asset that the entry names, or all the assets in its project or folder."""
    named = export.by_guid.get(entry.id or "")
    if named and named.kind not in _CONTAINERS:
        return [named]
    if entry.id and named is None:
        return []
    path = (named.full_name if named else "/".join(entry.path or ())).casefold().removeprefix("explore/")
    kind = (entry.type or "").upper()
    # Some kinds of asset have several names in the API, so only those of tasks are compared.
    is_a_task = kind in (kinds.TASK, *TASK_KINDS)
    return [
        asset
        for asset in export.members
        if f"{asset.full_name.casefold()}/".startswith(f"{path}/") and (asset.kind == kind or not is_a_task)
    ]


def _check_reuse(state: State, log: Log) -> None:
    perhaps: dict[str, tuple[Rule, dict[str, None]]] = {}
    for run in state.runs:
        has_it = state.target.has_task(run.task.asset)
        if has_it is None:
            for asset, rule in run.reused.items():
                perhaps.setdefault(rule.name, (rule, {}))[1][asset.name] = None
        elif has_it and run.reused:
            asset, rule = next(iter(run.reused.items()))
            message = (
                f"The target already has `{run.task.name}`, so with `REUSE` the import leaves out "
                f"`{asset.name}`. The target keeps its own version and that version's connections. "
                "To promote it, use `OVERWRITE`."
            )
            # If the request says `REUSE` for this one asset, the user probably means it.
            severity = error_if(not isinstance(rule, ImportRule))
            log.report(severity, "dropped", run.subject, message, rule=rule, cause="reused")
    for rule, names in perhaps.values():
        message = (
            f"With `REUSE`, an asset that the target already has is not imported, and keeps its connections. "
            f"That may be {listed(list(names), 3)}. Use `OVERWRITE`, or list the target's tasks in "
            "`target.tasks`. There, the name of a whole project ends in `/`, as in `Sales/`."
        )
        report_on(rule, log, "warning", "uncertain", message)


def _check_carried_values(run: Run, state: State, log: Log) -> None:
    names, request = run.carried_values, state.rules.request
    flags = run.import_entry.flags if run.import_entry else {}
    has_it = state.target.has_task(run.task.asset)
    may_be_new = has_it is None and flags.get(FOR_NEW) not in (None, KEEPING_FLAGS[FOR_NEW])
    key = FOR_NEW if has_it is False or may_be_new else FOR_EXISTING
    if not names or flags.get(key) == KEEPING_FLAGS[key]:
        return
    setting = f'`{{"key": "{key}", "value": "{KEEPING_FLAGS[key]}"}}`'
    if state.is_pulled:
        advice = (
            "flowmap knows no setting of a pull that prevents this. Reset the values before you commit the "
            "task."
        )
    elif state.adds_flags_for(run) and state.lacks_target_ids:
        advice = (
            "Choose to retain the values when you import by hand. Or give the ids of the connections and "
            "runtimes in `target`, so that `flowmap emit` writes a request that retains them."
        )
    elif state.adds_flags_for(run):
        advice = (
            f"The request that `flowmap emit` writes prevents that with {setting}. Send that request, or "
            "choose to retain the values when you import by hand."
        )
    else:
        advice = f"Add {setting} to `additionalProviderFlags` in the task's entry of the request."
    message = (
        f"`{run.task.name}` was exported with the value from its last run in {listed(names, 3)}. If the "
        f"task starts from that value in the target, it may skip rows. {advice}"
    )
    position = request.rule.position if request else run.task.position
    log.warning("carried-over", run.subject, message, position=position, cause="in-out values")
