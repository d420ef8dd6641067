"""The ids that the server gave to a package's flows, recipes and datasets. They are never guessed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from propcache import cached_property

from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.model import Endpoint, Flow, Id, Recipe
from pytest_flowmap.platforms.trifacta.package.templates import where
from pytest_flowmap.platforms.trifacta.server.client import Server, ServerError
from pytest_flowmap.platforms.trifacta.server.readback import Place, place_of, read_dataset
from pytest_flowmap.platforms.trifacta.server.replies import (
    FlowPart,
    FlowParts,
    ImportReply,
    ServerId,
    id_of,
    items_of,
)

Imported = dict[Flow, "ImportedFlow"]
IdsByName = dict[str | None, list[ServerId]]

# The name of each table in a package, and its name in the API.
_FLOWS = ("flow",)
_RECIPES = ("flownode", "wrangleddataset")
_DATASETS = ("datasource", "importeddataset")


def unknown_id(what: str) -> ServerError:
    return ServerError(f"The server does not say which id {what} has now, so this call was not made.")


def are_alike(twins: list[Endpoint]) -> bool:
    """Whether these endpoints are interchangeable: the same location before and after, and one connection."""
    outcomes = {(where(twin.as_imported), where(twin), twin.connection) for twin in twins}
    return len(outcomes) == 1


def imported_flows(server: Server, state: State, reply: ImportReply) -> Imported:
    return {flow: ImportedFlow(server, state, flow, _reply_for(flow, reply)) for flow in state.package.flows}


def _reply_for(flow: Flow, reply: ImportReply) -> ImportReply:
    replies = reply.flow_replies
    if len(replies) > 1:
        replies = [part for part in replies if any(row.name == flow.name for row in items_of(part.flows))]
    return replies[0] if len(replies) == 1 else ImportReply()


class ImportedFlow:
    """Finds the new ids in one flow: from `createdObjectMapping`, or else by name in the reply or the API."""

    def __init__(self, server: Server, state: State, flow: Flow, reply: ImportReply) -> None:
        self._server, self._state, self._flow, self._reply = server, state, flow, reply
        self._namesakes_by_place: dict[str, dict[Place, list[ServerId]]] = {}

    @cached_property
    def _id(self) -> ServerId | None:
        ids = [row.id for row in items_of(self._reply.flows) if row.name == self._flow.name]
        if not ids and len(self._state.package.flows) == 1:
            ids = list(self._reply.primaryFlowIds or ())
        return self._mapped(self._flow.id, _FLOWS) or (ids[0] if len(ids) == 1 else None)

    @property
    def path(self) -> str:
        if self._id is None:
            raise unknown_id(f"the flow `{self._flow.name}`")
        return f"/v4/flows/{self._id}"

    def _mapped(self, old: Id | None, table_names: tuple[str, ...]) -> ServerId | None:
        for name, ids in (self._reply.createdObjectMapping or {}).items():
            if name.lower().removesuffix("s") in table_names and isinstance(ids, dict):
                return _checked_id(ids.get(str(old)))
        return None

    def recipe_id(self, recipe: Recipe) -> ServerId:
        if (mapped := self._mapped(recipe.id, _RECIPES)) is not None:
            return mapped
        ids = self._listed_recipes.get(recipe.name) or self._asked_recipes.get(recipe.name)
        if not ids:
            raise unknown_id(f"the recipe `{recipe.name}`")
        # A name that the package uses twice identifies no recipe, even if the server lists it once.
        if len(ids) > 1 or self._recipe_names[recipe.name] > 1:
            raise _shared_name("recipe", recipe.name)
        return ids[0]

    def dataset_id(self, dataset: Endpoint) -> ServerId:
        if (mapped := self._mapped(dataset.id, _DATASETS)) is not None:
            return mapped
        name, place = dataset.as_imported.name, place_of(dataset.as_imported)
        ids = self._listed_datasets.get(name) or self._asked_datasets.get(name)
        if not ids:
            raise unknown_id(f"the dataset `{name}`")
        twins = self._exported_datasets[name][place]
        if len(ids) == len(twins) == len(self._exported_datasets[name]) == 1:
            return ids[0]
        ids = self._by_place(name, ids).get(place, [])
        if len(ids) != len(twins) or not are_alike(twins):
            raise _shared_name("dataset", name)
        return ids[twins.index(dataset)]

    def _by_place(self, name: str, ids: list[ServerId]) -> dict[Place, list[ServerId]]:
        """Groups datasets of one name by location.

        Cached, so that it shows them before any swap moved them.
        """
        if name not in self._namesakes_by_place:
            places = defaultdict(list)
            for id in ids:
                places[place_of(read_dataset(self._server, id, self._flow).endpoint)].append(id)
            self._namesakes_by_place[name] = places
        return self._namesakes_by_place[name]

    @cached_property
    def _recipe_names(self) -> Counter[str]:
        return Counter(recipe.name for recipe in self._state.package.recipes if recipe.flow is self._flow)

    @cached_property
    def _exported_datasets(self) -> dict[str, dict[Place, list[Endpoint]]]:
        """The package's datasets by name, and then by their location after the import."""
        by_name: dict[str, dict[Place, list[Endpoint]]] = defaultdict(dict)
        for dataset in (*self._state.inputs(), *self._state.dropped):
            if dataset.origin and dataset.flow is self._flow:
                place = place_of(dataset.as_imported)
                by_name[dataset.origin.name].setdefault(place, []).append(dataset)
        return by_name

    @cached_property
    def _listed_recipes(self) -> IdsByName:
        return self._recipes_among(self._listed("flownodes"))

    @cached_property
    def _asked_recipes(self) -> IdsByName:
        flow = self._server.get(self.path, FlowParts, embed="flownodes.recipe")
        return self._recipes_among(items_of(flow.flownodes))

    @cached_property
    def _listed_datasets(self) -> IdsByName:
        return self._by_name(self._listed("datasources"))

    @cached_property
    def _asked_datasets(self) -> IdsByName:
        return self._by_name(self._server.whole_list(f"{self.path}/inputs", FlowPart))

    def _listed(self, table: str) -> list[FlowPart]:
        """This flow's rows in the import's reply."""
        rows: list[FlowPart] = items_of(getattr(self._reply, table))
        rows = [row for row in rows if self._is_own(id_of(row.flow, row.flowId))]
        flows = [flow for flow in items_of(self._reply.flows) if self._is_own(flow.id)]
        return rows or [row for flow in flows for row in items_of(getattr(flow, table))]

    def _is_own(self, flow_id: ServerId | None) -> bool:
        return flow_id is None or self._id is None or str(flow_id) == str(self._id)

    def _recipes_among(self, nodes: list[FlowPart]) -> IdsByName:
        """The recipes' ids by name.

        Datasets' nodes are left out, since a recipe often has its dataset's name.
        """
        parsing_scripts = {dataset.script.id for dataset in self._listed("datasources")} - {None}
        return self._by_name(
            node for node in nodes if node.wrangled is not False and node.script.id not in parsing_scripts
        )

    def _by_name(self, rows: Iterable[FlowPart]) -> IdsByName:
        script_names = {script.id: script.name for script in self._listed("recipes")}
        names = {row.id: row.name or row.script.name or script_names.get(row.script.id) for row in rows}
        ids = defaultdict(list)
        for id, name in names.items():
            if id is not None:
                ids[name].append(id)
        return ids


def _checked_id(value: Any) -> ServerId | None:
    try:
        id: ServerId = msgspec.convert(value.get("id") if isinstance(value, dict) else value, ServerId)
    except msgspec.ValidationError:
        return None
    return id


def _shared_name(kind: str, name: str) -> ServerError:
    return ServerError(
        f"The {kind} `{name}` shares its name, so its new id is not known. Rename it in the flow."
    )
