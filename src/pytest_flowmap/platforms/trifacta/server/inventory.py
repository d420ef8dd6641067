"""`flowmap pull`: reads what the server has, as a `target`. Only the fields that flowmap uses are kept."""

from typing import Any

from msgspec import to_builtins

from pytest_flowmap.model.secret_data import masked
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.platforms.trifacta.package.model import Connection
from pytest_flowmap.platforms.trifacta.server.client import Server, ServerError
from pytest_flowmap.platforms.trifacta.server.replies import EnvironmentParameter
from pytest_flowmap.platforms.trifacta.target import SavedDataset

_NO_SUCH_ROUTE = (404, 405, 410)
_FORBIDDEN = 403


def pull_target(server: Server) -> tuple[dict[str, list[Any]], list[str]]:
    """The target, and notes on what it leaves out."""
    lists: dict[str, Any] = {
        "connections": _sorted_by_id(server.every_item("/v4/connections", Connection), "connection"),
        "importedDatasets": _sorted_by_id(_datasets(server), "dataset"),
    }
    notes = []
    try:
        lists["environmentParameters"] = _parameters(server)
    except ServerError as fault:
        # An older release has no environment parameters, and only an administrator may be allowed to list
        # them.
        if fault.status not in (*_NO_SUCH_ROUTE, _FORBIDDEN):
            raise
        notes.append(f"The server answered {fault.status} for environment parameters, so they are left out.")
    return {key: masked(key, _without_nulls(to_builtins(items))) for key, items in lists.items()}, notes


def _datasets(server: Server) -> list[SavedDataset]:
    try:
        return server.every_item("/v4/importedDatasets", SavedDataset)
    except ServerError as fault:
        if fault.status not in _NO_SUCH_ROUTE:
            raise
    entries = server.every_item("/v4/datasetLibrary", SavedDataset, datasetsFilter="imported")
    return [entry.unwrapped() for entry in entries]


def _parameters(server: Server) -> list[EnvironmentParameter]:
    parameters = server.every_item("/v4/environmentParameters", EnvironmentParameter)
    for parameter in parameters:
        if is_secret(parameter.overrideKey):
            parameter.value = None
    return sorted(parameters, key=lambda parameter: parameter.overrideKey)


def _sorted_by_id(items: list[Connection] | list[SavedDataset], noun: str) -> list[Any]:
    if any(item.id is None for item in items):
        raise ServerError(f"The server lists a {noun} without its `id`.")
    # Sort by length first, so that 9 comes before 10.
    return sorted(items, key=lambda item: (len(str(item.id)), str(item.id)))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    return value
