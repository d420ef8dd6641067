"""Finds the texts that only a person can change: job settings, SQL scripts, webhooks and a plan's tasks."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pytest_flowmap.files.jsontext import Steps, children
from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.trifacta.package import vendor_json
from pytest_flowmap.platforms.trifacta.package.model import Connection, Flow, Id, Package, Script, Setting
from pytest_flowmap.platforms.trifacta.package.vendor_json import Rows, rows_under, typed

JOB_SETTINGS = ("outputobjectdataflowoptions", "outputobjectsparkoptions")
PLANS_KEYS_WITHOUT_EFFECT = ("description", "createdAt", "updatedAt")
_CALLED_BY_ID = lazy_regex(r"/v[34]/(?:flow|plan|deployment|wrangledDataset|outputObject)s/\d+(?![\w-])")
_RECIPE_BY_ID = lazy_regex(r"""wrangledDataset["']?\s*:\s*\{\s*["']?id["']?\s*:\s*["']?\d+""")
_OF_THE_SOURCES_PROJECT = ("network", "subnetwork", "hostProjectId", "serviceAccount")


def settings_of(package: Package) -> Iterator[Setting]:
    yield from _of_jobs(package)
    for flow in package.flows:
        for hook in flow.webhooks:
            for key, text in (("url", hook.fields.url), ("body", hook.fields.body)):
                if text and isinstance(text, str):
                    at = (*hook.at, key)
                    yield Setting(
                        kind="webhook",
                        subject=hook.subject,
                        key=key,
                        text=text,
                        at=at,
                        owner=hook.at,
                        flow=flow,
                    )
            named = {f"header {name}": text for name, text in hook.fields.named_headers if is_secret(name)}
            for key, text in (named | {"secret key": hook.fields.secretKey}).items():
                if text and isinstance(text, str):
                    yield Setting(kind="webhook", subject=hook.subject, key=key, text=text, is_secret=True)
    # The subject does not use the plan's file name, which has an id that an import changes.
    for plan, at in package.plans.values():
        for steps, text in _strings(_own_parts(plan, is_definition=bool(at)), ()):
            key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
            yield Setting(
                kind="plan",
                subject=Subject("plan", "tasks"),
                key=key,
                text=text,
                at=at and at + steps,
                is_secret=any(is_secret(str(step)) for step in steps),
            )


def _of_jobs(package: Package) -> Iterator[Setting]:
    """The settings of each job. A job with no destination of its own still uses its settings."""
    outputs = {end.rows["job"]: end for end in reversed(package.endpoints) if end.role == "output"}
    recipes = {(recipe.flow, recipe.id): recipe for recipe in package.recipes}
    for flow in package.flows:
        tables = Node(package.definitions, Origin(Path()))
        rows = Rows(tables[flow.at[0]]["data"])
        for step in flow.at:
            tables = tables[step]
        for job in rows_under(tables, "outputobjects"):
            fields = typed(job, vendor_json.OutputObject)
            owner = outputs.get(job.steps) or recipes.get((flow, fields.flowNodeId))  # type: ignore[arg-type]
            if owner and owner.flow is flow:
                for setting in _of_job(job, rows, flow, owner.subject, package):
                    yield replace(setting, is_scheduled=fields.isAdhoc is False)


def _of_job(job: Node, rows: Rows, flow: Flow, subject: Subject, package: Package) -> Iterator[Setting]:
    common = Setting(kind="job", subject=subject, key="", text="", owner=job.steps, flow=flow)
    for row in (row for table in JOB_SETTINGS for row in rows.children(job, table, "outputObjectId")):
        option = typed(row, vendor_json.Option)
        if option.value and isinstance(option.value, str):
            at = (*row.steps, "value")
            yield replace(common, key=option.key, text=option.value, at=at, is_secret=is_secret(option.key))
    for row in rows.children(job, "sqlscripts", "outputObjectId"):
        fields = typed(row, vendor_json.SqlScript)
        if fields.sqlScript:
            connection = _connection_with(fields.connectionId, package, flow)
            vendor = (connection and connection.vendor) or fields.vendor or ""
            has_parameters = any(rows.children(row, "runParameters", "sqlScriptId"))
            script, at = Script(connection, vendor.lower(), has_parameters), (*row.steps, "sqlScript")
            yield replace(common, kind="script", key="sqlScript", text=fields.sqlScript, at=at, script=script)


def _connection_with(id: Id | None, package: Package, flow: Flow) -> Connection | None:
    """The connection with this id in the flow's own definition. Another may give the id to another one."""
    for connection, rows in package.connections.items() if id is not None else ():
        is_in_definition = not rows or any(steps[0] == flow.at[0] for steps in rows)
        if str(connection.id) == str(id) and is_in_definition:
            return connection
    return None


def _own_parts(plan: Any, *, is_definition: bool) -> Any:
    """The plan without any flows and connections in its file. Those are read separately."""
    if not is_definition:
        return plan
    data = {key: value for key, value in plan["data"].items() if key not in ("flows", "connections")}
    return {key: value for key, value in plan.items() if key not in ("metadata", "hash")} | {"data": data}


def _strings(value: Any, steps: Steps) -> Iterator[tuple[Steps, str]]:
    """Every string in a plan. No real export of a plan has been seen, so no layout is assumed."""
    if isinstance(value, str) and value:
        yield steps, value
    elif isinstance(value, dict | list):
        for step, item in children(value):
            if step not in PLANS_KEYS_WITHOUT_EFFECT:
                yield from _strings(item, (*steps, step))


def source_values(setting: Setting) -> list[str]:
    """The parts of the setting's text that are valid only where the flow was exported."""
    if setting.kind == "job":
        if setting.key not in _OF_THE_SOURCES_PROJECT:
            return []
        # Every project has its own network called `default`, so that name is valid anywhere.
        is_default = re.fullmatch(r"(?:regions/[\w-]+/subnetworks/)?default", setting.text) is not None
        return [] if is_default else [setting.text]
    if setting.kind == "script":
        return []
    called = [match[0].split("/", 2)[2] for match in _CALLED_BY_ID.finditer(setting.text)]
    return called + [match[0] for match in _RECIPE_BY_ID.finditer(setting.text)]
