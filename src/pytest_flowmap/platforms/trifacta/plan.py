"""What is to be deployed: `flowmap emit` writes it, and `flowmap promote` sends it."""

from typing import Any, NamedTuple

from msgspec import to_builtins

from pytest_flowmap.files.jsontext import pretty
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.text import printable
from pytest_flowmap.platforms.trifacta.model import Package
from pytest_flowmap.platforms.trifacta.run import Run
from pytest_flowmap.platforms.trifacta.swaps import Done
from pytest_flowmap.platforms.trifacta.templates import where

RULE_LISTS = ("objectImportRules", "valueImportRules")


class Plan(NamedTuple):
    package: Package
    deployment: str | None
    rules: dict[str, list[Any]]
    """Both lists, also when empty: rules that a deployment keeps from before were not tested."""
    mappings: dict[str, list[Any]]
    swaps: list[Done]

    @property
    def manual_swaps(self) -> list[Done]:
        return [swap for swap in self.swaps if swap.rule.body.output is not None]


def plan_of(run: Run, swaps: list[Done]) -> Plan:
    rules = run.rules
    if rules.findings or len(swaps) < len(rules.swaps) or not run.is_complete:
        raise FlowmapError("A rule could not be applied, so it cannot be deployed, even under an `allow`.")
    lists: list[list[Any]] = [rules.objects, rules.values, rules.connections, rules.parameters]
    objects, values, connections, parameters = (to_builtins([rule.body for rule in one]) for one in lists)
    mappings = {"connectionIdMapping": connections, "environmentParameterMapping": parameters}
    return Plan(
        run.package,
        run.target.deployment,
        dict(zip(RULE_LISTS, (objects, values), strict=True)),
        {name: mapping for name, mapping in mappings.items() if mapping},
        swaps,
    )


def body_of(swap: Done) -> dict[str, Any]:
    body: dict[str, Any] = to_builtins(swap.rule.body.primaryInput or swap.rule.body.set)
    return body


def manual_step(swap: Done) -> str:
    targets = " and ".join(dict.fromkeys(map(where, swap.places)))
    return (
        f"By hand: in the flow `{swap.places[0].flow.name}`, point the "
        f"output of `{swap.places[0].name}` at {targets}"
    )


def files_of(plan: Plan) -> dict[str, bytes]:
    """The request bodies, and `steps.txt`, which says where each goes."""
    has_rules = plan.deployment is not None or any(plan.rules.values())
    bodies: dict[str, Any] = {**(plan.rules if has_rules else {}), **plan.mappings}
    base = f"/v4/deployments/{plan.deployment or '{id}'}"
    steps = [f"PATCH {base}/{name} with {name}.json" for name in RULE_LISTS if has_rules]
    upload = f"{base}/releases" if has_rules else "/v4/flows/package"
    fields = "".join(f", and {name}.json in the field `{name}`" for name in plan.mappings)
    steps += [
        f"POST {path} with the package in the field `data`{fields}" for path in (f"{upload}/dryRun", upload)
    ]
    for index, swap in enumerate(plan.swaps):
        name = f"swaps/{index}"
        if swap.rule.body.output is not None:
            steps.append(manual_step(swap))
            continue
        bodies[name] = body_of(swap)
        if swap.recipe is None:
            steps.append(f"PUT /v4/importedDatasets/{{id of `{swap.rule.body.dataset}`}} with {name}.json")
            continue
        put = f"PUT /v4/wrangledDatasets/{{id of `{swap.recipe.name}`}}/primaryInputDataset"
        if "importedDataset" in bodies[name]:
            steps.append(f"{put} with {name}.json")
        else:
            steps += [f"POST /v4/importedDatasets with {name}.json", f"{put} with the new dataset's id"]
    listing = "".join(f"{number}. {printable(step)}\n" for number, step in enumerate(steps, 1))
    return {f"{name}.json": pretty(body) for name, body in bodies.items()} | {"steps.txt": listing.encode()}
