"""The ids that the server gave to a package's recipes and datasets. They are looked up, never guessed."""

from typing import Any

from pytest_flowmap.live.client import Server, ServerError
from pytest_flowmap.platforms.trifacta.model import Flow, Id, Package, Place, Recipe

Row = dict[str, Any]


def _rows(value: Any) -> list[Row]:
    """A list comes bare or under `data`."""
    items = value.get("data") if isinstance(value, dict) else value
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def checked_id(value: Any) -> Id | None:
    """An id, bare or in its object, that is fit to go into a URL."""
    value = value.get("id") if isinstance(value, dict) else value
    is_id = type(value) is int or (isinstance(value, str) and value.isascii() and value.isalnum())
    return value if is_id else None


class Imported:
    def __init__(self, server: Server, package: Package, reply: Row) -> None:
        self._server, self._package, self._reply = server, package, reply
        self._recipes: dict[Recipe, Id] = {}

    def recipe_id(self, recipe: Recipe) -> Id:
        if recipe not in self._recipes:
            self._recipes[recipe] = self._find_recipe(recipe)
        return self._recipes[recipe]

    def _find_recipe(self, recipe: Recipe) -> Id:
        found = self._mapped(recipe.id, "flownodes") or self._named(self._reply, "flownodes", recipe)
        if not found and (flow := self._flow_id(recipe.flow)):
            reply = self._server.call("GET", f"/v4/flows/{flow}", params={"embed": "flownodes.recipe"})
            found = self._named(reply if isinstance(reply, dict) else {}, "flownodes", recipe)
        return _only(found, f"recipe `{recipe.name}`")

    def dataset_id(self, dataset: Place) -> Id:
        found = self._mapped(dataset.id, "datasources") or self._named(self._reply, "datasources", dataset)
        if not found and (flow := self._flow_id(dataset.flow)):
            reply = {"datasources": self._server.call("GET", f"/v4/flows/{flow}/inputs")}
            found = self._named(reply, "datasources", dataset)
        return _only(found, f"dataset `{dataset.name}`")

    def _mapped(self, old: Id | None, table: str) -> list[Id]:
        tables = self._reply.get("createdObjectMapping")
        for name, ids in tables.items() if isinstance(tables, dict) else ():
            is_table = name.lower().removesuffix("s") == table.removesuffix("s") and isinstance(ids, dict)
            if is_table and (new := checked_id(ids.get(str(old)))) is not None:
                return [new]
        return []

    def _named(self, reply: Row, table: str, wanted: Recipe | Place) -> list[Id]:
        """A node or a dataset bears the name of its script, which a reply embeds or lists apart."""
        scripts = {checked_id(row): row.get("name") for row in _rows(reply.get("recipes"))}
        flow, found = self._flow_id(wanted.flow), []
        for row in _rows(reply.get(table)):
            keys = ("recipe", "scriptId", "parsingRecipe", "parsingScriptId")
            script = next((row[key] for key in keys if row.get(key)), None)
            embedded = script.get("name") if isinstance(script, dict) else None
            name = row.get("name") or embedded or scripts.get(checked_id(script) or "")
            owner = checked_id(row.get("flow") or row.get("flowId"))
            is_elsewhere = owner is not None and flow is not None and str(owner) != str(flow)
            if name == wanted.name and row.get("wrangled") is not False and not is_elsewhere:
                found.append(checked_id(row))
        return [id for id in dict.fromkeys(found) if id is not None]

    def _flow_id(self, flow: Flow) -> Id | None:
        named = [checked_id(row) for row in _rows(self._reply.get("flows")) if row.get("name") == flow.name]
        primary = self._reply.get("primaryFlowIds")
        if not named and len(self._package.flows) == 1 and isinstance(primary, list):
            named = list(map(checked_id, primary))
        ids = self._mapped(flow.id, "flows") or named
        return ids[0] if len(ids) == 1 else None


def _only(ids: list[Id], what: str) -> Id:
    if len(ids) > 1:
        raise ServerError(f"The server has several ids for the {what}: {ids}. Give it a name of its own.")
    if not ids:
        raise ServerError(f"The server's replies do not say which id the {what} has.")
    return ids[0]
