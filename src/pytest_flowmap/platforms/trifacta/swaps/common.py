"""What the three kinds of swap share: naming a thing, and writing to it."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import asdict

from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.text import did_you_mean, listed, shown
from pytest_flowmap.platforms.trifacta.damage import corruption
from pytest_flowmap.platforms.trifacta.model import URI_FIELDS, Id, Place, Recipe
from pytest_flowmap.platforms.trifacta.rules import Rule
from pytest_flowmap.platforms.trifacta.run import Run
from pytest_flowmap.platforms.trifacta.schema import NewDataset, Swap, SwapBody
from pytest_flowmap.platforms.trifacta.swaps.bodies import BadSwap

Named = TypeVar("Named", Place, Recipe)


def given_keys(body: Swap | NewDataset | SwapBody) -> set[str]:
    return {key for key, value in asdict(body).items() if value is not None}


def pick(kind: str, wanted: Id, candidates: Sequence[Named]) -> list[Named]:
    """One thing, as each flow that has it sees it."""
    text = str(wanted)
    found = [one for one in candidates if one.name == text or str(one.id) == text]
    if len({one.id or id(one) for one in found}) == 1:
        return found
    labels = listed(list(dict.fromkeys(f"{one.name} (id {one.id})" for one in found or candidates)), 25)
    if found:
        raise BadSwap(f"The {kind} `{wanted}` is ambiguous. Give the id of one of {labels}.")
    advice = did_you_mean(text, [one.name for one in candidates[:500]])
    raise BadSwap(f"There is no {kind} `{wanted}`.{advice} The candidates are {labels or 'none'}.")


def note(run: Run, rule: Rule[Swap], subject: str, code: str, message: str, severity: Severity) -> None:
    run.findings.append(rule.finding(code, message, subject, severity))


def take(run: Run, rule: Rule[Swap], place: Place, after: Place) -> None:
    check_written(run, rule, place, after)
    place.scheme, place.port = after.scheme, after.port
    for field in ("kind", *URI_FIELDS, "dbPath", "table", "sql"):
        if getattr(after, field) != getattr(place, field):
            place.swapped += (field,)
            run.write(rule, place, field, getattr(after, field))
    if after.templates != place.templates:
        run.record(rule, place, "template", place.templates.get("path"), after.templates.get("path"))
    if after.parameters != place.parameters:
        place.swapped += ("parameters",)
    place.templates, place.parameters = after.templates, after.parameters
    if place.path is not None:
        place.uri = place.joined_uri()


def check_written(run: Run, rule: Rule[Swap], before: Place, after: Place) -> None:
    for field in (*URI_FIELDS, "table"):
        old, new = getattr(before, field) or "", getattr(after, field)
        if new is None or new == old:
            continue
        if damage := corruption(field, old, new):
            problem = f"{damage.problem}. {damage.mend}"
        elif field == "path" and not new.startswith("/"):
            problem = f"a path starts with `/`. Write `/{new}`."
        else:
            continue
        note(run, rule, after.subject, "broken-path", f"The swap gives {shown(new)}: {problem}", "error")
