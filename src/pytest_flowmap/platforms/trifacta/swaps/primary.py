"""A new primary input for a recipe."""

from msgspec.structs import replace

from pytest_flowmap.model.text import listed
from pytest_flowmap.platforms.trifacta.model import URI_FIELDS, Edge, Place, Recipe
from pytest_flowmap.platforms.trifacta.rules import Rule
from pytest_flowmap.platforms.trifacta.run import Run
from pytest_flowmap.platforms.trifacta.schema import NewDataset, Swap
from pytest_flowmap.platforms.trifacta.swaps.bodies import BadSwap, created, from_inventory
from pytest_flowmap.platforms.trifacta.swaps.common import check_written, given_keys, note
from pytest_flowmap.platforms.trifacta.templates import (
    previews,
)


def swap_primary(run: Run, rule: Rule[Swap], recipe: Recipe, body: NewDataset) -> Place:
    flow, edges = recipe.flow, run.edges[recipe.flow]
    edge = next((one for one in edges if one.reader == recipe.id and one.port is None), None)
    old = next((one for one in run.inputs() if edge and one.flow is flow and one.node == edge.source), None)
    before = run.primary_inputs().get(recipe)
    blank = Place(role="input", flow=flow, name="", node=rule.name, is_structured=bool(body.detectStructure))
    new = _existing(run, rule, blank, body) if body.importedDataset else _new(run, rule, blank, body, old)
    if new not in run.places:
        new.swapped = (*URI_FIELDS, "dbPath", "table")
        run.places.append(new)
        run.record(rule, new, "table" if new.uri is None else "uri", None, new.uri or new.table)
    kept = [one for one in edges if one is not edge]
    run.edges[flow] = [*kept, Edge(new.node, recipe.id, None, edge.at if edge else ())]
    run.record_for(rule, recipe, "primaryInput", before, new.name)
    if old and all(one.source != old.node for one in run.edges[flow]):
        run.places.remove(old)
        run.dropped.append(old)
    if old and old.is_structured and new.is_structured is False and new.path is not None:
        message = (
            f"`{old.name}` had parsing steps, but a dataset made through "
            "the API is unstructured, so the recipe "
            "gets one column of raw text. Set `detectStructure: true`, or "
            "start the recipe with the parsing steps."
        )
        note(run, rule, new.subject, "dropped", message, "warning")
    return new


def _new(run: Run, rule: Rule[Swap], blank: Place, body: NewDataset, old: Place | None) -> Place:
    if body.connectionId is not None:
        blank.connection = run.target.connection(body.connectionId)
        held = run.target.connections
        if held and not held.shortfall and blank.connection not in held.items:
            raise BadSwap(f"The target has no connection with id {body.connectionId}.", "missing-connection")
    body = replace(body, tableName=body.tableName or body.table)
    place = created(blank, body, old, run.package.cloud_edition)
    if body.dynamicPath is not None and not body.path:
        place.path = dict(previews(place))["path"]
        place.uri = place.joined_uri()
    place.name = body.name or place.table or (place.path or "").rstrip("/").rpartition("/")[2] or rule.name
    if not body.name:
        note(
            run,
            rule,
            place.subject,
            "uncertain",
            "The server may refuse a dataset with no `name`.",
            "warning",
        )
    check_written(run, rule, replace(place, bucket=None, host=None, path=None, table=None), place)
    return place


def _existing(run: Run, rule: Rule[Swap], blank: Place, body: NewDataset) -> Place:
    if len(given_keys(body)) > 1 or body.importedDataset is None:
        raise BadSwap("`importedDataset` names a dataset that exists, so it takes no other key beside it.")
    wanted, held = body.importedDataset.id, run.target.datasets
    blank = replace(blank, id=wanted, name=f"importedDataset {wanted}", is_structured=None)
    for place in run.inputs():
        if place.origin is None and place.flow is blank.flow and str(place.id) == str(wanted):
            return place
    if held is None:
        message = f"Nothing says where dataset {wanted} points. Give `target.importedDatasets`."
        note(run, rule, blank.subject, "incomplete-target", message, "warning")
        return blank
    saved = next((one for one in held.items if str(one.id) == str(wanted)), None)
    if saved is None:
        labels = listed([f"{one.name} (id {one.id})" for one in held.items], 10) or "none"
        message = (
            f"The target lists no imported dataset with id {wanted}. {held.shortfall or f'It has {labels}.'}"
        )
        raise BadSwap(message, "incomplete-target" if held.shortfall else "missing-input")
    connection = saved.connection.id if saved.connection else saved.connectionId
    blank.connection = None if connection is None else run.target.connection(connection)
    return from_inventory(blank, saved)
