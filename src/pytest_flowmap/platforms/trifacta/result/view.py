"""The predicted state after the import, in a form for people to read."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from pytest_flowmap.model.records import Change
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.trifacta.apply.parameters import shown_value
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.model import (
    TABLE_FIELDS,
    Endpoint,
    Flow,
    Parameter,
    Webhook,
    primary_inputs,
)

_LOCATION = ("kind", "uri", "bucket", "host", "userinfo", "path")
_TABLE = (*TABLE_FIELDS, "externalLocation")
FIELDS = {
    "inputs": ("flow", "id", "name", *_LOCATION, "template", *TABLE_FIELDS, "sql", "project", "connection"),
    "outputs": ("flow", "recipe", *_LOCATION, *_TABLE, "action", "options", "connection"),
    "recipes": ("flow", "id", "name", "primaryInput"),
    "connections": ("id", "uuid", "name", "vendor"),
    "parameters": ("flow", "owner", "name", "type", "value", "environment"),
    "webhooks": ("flow", *Webhook.__struct_fields__),
}


class Item(Struct, frozen=True):
    """An object of the predicted state, in the list under `key`."""

    key: str
    subject: Subject
    fields: dict[str, Any]
    changes: tuple[Change, ...] | None = None
    """The item's changes. None if they can be looked up in the log by its subject."""
    is_new: bool = False


def view_items(state: State) -> Iterator[Item]:
    for endpoint in state.endpoints:
        fields = _fields_of(endpoint)
        yield Item(f"{endpoint.role}s", endpoint.subject, fields, endpoint.changes, endpoint.origin is None)
        for parameter in endpoint.parameters:
            yield _parameter(endpoint.flow, endpoint.subject.plain, parameter)
    for recipe, primary in primary_inputs(state.package.recipes, state.endpoints, state.edges).items():
        fields = {"flow": recipe.flow.name, "id": recipe.id, "name": recipe.name, "primaryInput": primary}
        yield Item("recipes", recipe.subject, fields)
    for source, target in state.connections.items():
        fields = {key: getattr(target, key) for key in FIELDS["connections"]}
        yield Item("connections", state.package.connection_subjects[source], fields)
    for flow, parameters in state.parameters.items():
        for parameter in parameters:
            yield _parameter(flow, None, parameter)
        for hook in flow.webhooks:
            changed = {
                setting.key: text for setting, text in state.settings.items() if setting.owner == hook.at
            }
            yield Item("webhooks", hook.subject, {"flow": flow.name, **asdict(hook.fields), **changed})


def _fields_of(endpoint: Endpoint) -> dict[str, Any]:
    own_project = endpoint.dbPath[0] if endpoint.dbPath and endpoint.kind == "bigquery" else None
    fields = {
        "flow": endpoint.flow.name,
        "recipe": endpoint.name,
        "template": endpoint.templates.get("path"),
        "project": endpoint.project or own_project,
        "externalLocation": endpoint.external_location,
        "connection": endpoint.connection.id if endpoint.connection else None,
    }
    return {
        key: fields[key] if key in fields else getattr(endpoint, key) for key in FIELDS[f"{endpoint.role}s"]
    }


def _parameter(flow: Flow, owner: str | None, parameter: Parameter) -> Item:
    fields = {
        "flow": flow.name,
        "owner": owner,
        "name": parameter.name,
        "type": parameter.type,
        "value": shown_value(parameter.value),
        "environment": parameter.is_environment,
    }
    return Item("parameters", parameter.subject, fields, parameter.changes)


def without_server_ids(view: dict[str, Any]) -> dict[str, Any]:
    """Removes the ids that a new export changes. A connection's id stays, since an object rule sets it."""
    stable = dict(view)
    for key in ("inputs", "recipes", "webhooks"):
        if isinstance(view.get(key), list):
            stable[key] = [_without_id(item) for item in view[key]]
    return stable


def _without_id(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    rest = dict(item)
    rest.pop("id", None)
    return rest
