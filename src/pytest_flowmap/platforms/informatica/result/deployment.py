"""The files that go to the Secure Agent, and the request that imports or pulls the package."""

from collections.abc import Collection, Iterator
from hashlib import sha256
from typing import Any

from pytest_flowmap.files.jsontext import pretty
from pytest_flowmap.model.text import listed
from pytest_flowmap.model.usage import InstalledFile
from pytest_flowmap.platforms.informatica.apply.state import State
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.rules.import_mapping import KEEPING_FLAGS, RELAXED, REQUEST
from pytest_flowmap.platforms.informatica.rules.shipped import leaf_of

_USUAL_FOLDER = "apps/Data_Integration_Server/data/userparameters"
_MERGING = (
    "Write one file with the lines of both, and name it as `parameterFile` in both cases. "
    "`flowmap emit` shows the lines that each needs."
)


def deployment_of(state: State) -> dict[str, bytes]:
    files = _shipped(state)
    for name, data in state.rules.set_files.contents.items():
        files[f"parameter-set/{name}"] = data
    mapping: dict[str, dict[str, str]] = {}
    for rule in state.rules.imports:
        if rule.kind != REQUEST and rule.group and rule.old and rule.new:
            mapping.setdefault(rule.group, {})[rule.old] = rule.new
    if mapping:
        files["import-mapping.json"] = pretty(mapping)
    request = state.rules.request
    if not (request and request.is_pull) and (body := _import_request(state)):
        files["import-request.json"] = pretty(body)
    if state.is_pulled and (request or mapping):
        files["pull-request.json"] = pretty(_pull_request(state))
    return files


def steps_for(state: State, files: Collection[str]) -> list[str]:
    """What a person does with the files, in order."""
    rules, steps = state.rules, list(_copying(state))
    if "pull-request.json" in files:
        written = rules.request.node.value if rules.request else {"objects": []}
        route = "pull" if "objects" in written else "pullByCommitHash"
        commit = "" if "commitHash" in written else ". First add the `commitHash` that was tested"
        steps.append(f"POST /public/core/v3/{route} with pull-request.json{commit}.")
    elif "import-request.json" in files:
        steps.append("POST /public/core/v3/import/package with the export's zip.")
        steps.append("POST /public/core/v3/import/{the jobId in the answer} with import-request.json.")
    else:
        steps.append("Pull the assets." if state.is_pulled else "Import the export.")
        if "import-mapping.json" in files:
            steps[-1] += " Choose the connections and runtime environments that import-mapping.json gives."
        if any(run.carried_values for run in state.runs):
            steps[-1] += " Choose to retain the target's in-out values."
    steps += [f"Upload parameter-set/{name} as the parameter set." for name in rules.set_files.contents]
    flows = state.package.export.members if state.selection.is_whole_package else state.selection.flows
    if names := [flow.name for flow in flows if flow.kind in ("TASKFLOW", "PROCESS")]:
        steps.append(f"Publish {listed(names, 10)}.")
    if rules.inputs:
        # The values are left out, since any of them may be a secret.
        names = list(rules.inputs)
        steps.append(
            f"Give {listed(names, len(names))} in each request or schedule that starts the taskflows, with "
            "the values that the case has under `rules.inputs`."
        )
    if rules.passed_file:
        steps.append(f"Name {rules.passed_file} in each request that starts a task without its own file.")
    return [f"{number}. {step}" for number, step in enumerate(steps, 1)]


def installed_files(state: State) -> Iterator[InstalledFile]:
    shipped = _shipped(state)
    for name, folder, runtime in dict.fromkeys(_files_read(state)):
        if name in shipped:
            digest = sha256(shipped[name].replace(b"\r\n", b"\n").strip()).digest()
            yield InstalledFile(name, folder, runtime, digest, _MERGING)


def _files_read(state: State) -> Iterator[tuple[str, str, str | None]]:
    """The name, the folder and the runtime of each parameter and override file that a task reads."""
    for run in state.runs:
        if run.scope:
            override = run.scope.override.value.partition(":")[2] if run.scope.override else ""
            for name in (leaf_of(run.file_name or ""), override):
                yield name, run.file_folder or _USUAL_FOLDER, run.runtime


def _copying(state: State) -> Iterator[str]:
    folders: dict[str, set[str]] = {}
    for name, folder, _ in _files_read(state):
        folders.setdefault(name, set()).add(folder)
    for name in _shipped(state):
        for folder in sorted(folders.get(name, [_USUAL_FOLDER])):
            yield f"Copy {name} to {folder} on each Secure Agent."
    secrets = {line.parameter for _, line in state.lines_left_out() if line and line.has_a_secret}
    if secrets:
        yield f"Add the values of {listed(sorted(secrets), 20)} to the parameter file. They are secrets."


def _shipped(state: State) -> dict[str, bytes]:
    """The files for the agent. A single parameter file is written under each name that the tasks ask for."""
    shipped = state.rules.files
    files = dict(shipped.contents)
    asked_for = {leaf_of(run.file_name) for run in state.runs if run.scope and run.file_name}
    asked_for -= {"", ".", ".."}
    if shipped.is_single and asked_for:
        files |= dict.fromkeys(sorted(asked_for), files.pop(shipped.path.name))
    return files


def _import_request(state: State) -> dict[str, Any] | None:
    """The body of the import. None if it would be empty, or if the target does not give the ids it needs."""
    export, written = state.package.export, state.rules.request.node.value if state.rules.request else None
    added = [mapped for mapped in state.mapped if mapped.rule.kind != REQUEST]
    keeping = [run.task.asset for run in state.runs if state.adds_flags_for(run)]
    if not added and not keeping:
        return written
    if state.lacks_target_ids:
        return None
    request = written or {"name": export.archive.path.stem}
    specification = request.get("importSpecification") or {"defaultConflictResolution": "OVERWRITE"}
    entries = {entry["sourceObjectId"]: entry for entry in specification.get("objectSpecification") or []}
    for mapped in added:
        entries[mapped.source_id] = {"sourceObjectId": mapped.source_id, "targetObjectId": mapped.target_id}
    flags = [{"key": key, "value": value} for key, value in KEEPING_FLAGS.items()]
    for guid in filter(None, map(export.guids.get, keeping)):
        entry = entries.get(guid) or {"sourceObjectId": guid}
        entries[guid] = entry | {"additionalProviderFlags": flags}
    return {
        **request,
        "importSpecification": {**specification, "objectSpecification": list(entries.values())},
    }


def _pull_request(state: State) -> dict[str, Any]:
    """Without a written body, the `commitHash` is left to the pipeline, which knows what it has tested."""
    export = state.package.export
    request = state.rules.request
    body: dict[str, Any] = request.node.value if request else {"objects": _pulled(state)}
    items = list(body.get("objectSpecification") or [])
    for mapped in state.mapped:
        if mapped.rule.kind == REQUEST:
            continue
        asset = export.by_guid.get(mapped.source_id or "")
        kind = asset.kind if asset else kinds.RUNTIME if mapped.group == "runtimes" else kinds.CONNECTION
        folder = list(asset.heading[:-1]) if asset and kind == kinds.APP_CONNECTION else []
        source = {"path": [*folder, asset.name], "type": kind} if asset else {"id": mapped.source_id}
        # An app connection keeps its folder, unless the new name includes another.
        *new_folder, new = str(mapped.new).split("/") if folder else [mapped.new]
        item = {"source": source, "target": {"path": [*(new_folder or folder), new], "type": kind}}
        if item not in items:
            items.append(item)
            # The package may name a connection that none of the pulled assets uses.
            body = body | {RELAXED: body.get(RELAXED, True)}
    return {**body, "objectSpecification": items}


def _pulled(state: State) -> list[dict[str, Any]]:
    """The pull's `objects`: every project, or else the chosen tasks and taskflows with their designs."""
    if state.selection.is_whole_package:
        headings = [asset.heading for asset in state.package.export.members if asset.path != "/SYS"]
        return [{"path": [name], "type": "Project"} for name in sorted({heading[0] for heading in headings})]
    assets = [asset for run in state.runs for asset in (run.task.asset, *run.task.designs)]
    assets += state.selection.flows
    return [{"path": list(asset.heading), "type": asset.kind} for asset in sorted(set(assets))]
