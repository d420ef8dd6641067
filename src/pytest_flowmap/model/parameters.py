"""Compares the parameters in a location with the rows of places that name them."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.places import Places, Row
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.uris import without_scheme

_SLASHES = "/\\"


def has_value(location: Location, row: Row, value: str) -> bool:
    """Whether the row's parameter has this value. It may decide any part of the location."""
    values = dict(zip(location.parameters, location.parameter_values, strict=False))
    text = values.get(row.parameter or "")
    if text == "":
        return False
    wanted = parts_of(location.kind, value, location.keeps_case).names
    given = parts_of(location.kind, text or "", location.keeps_case).names
    if value in location.after_aliases or given[: len(wanted)] == wanted:
        return True
    # The row's value may be longer than the parameter's, and include the text that follows the parameter.
    names = parts_of(location.kind, location.after or "", location.keeps_case).names
    is_in_text = any(names[at : at + len(wanted)] == wanted for at in range(len(names)))
    return wanted[: len(given)] == given and is_in_text


def decides_start(location: Location, parameter: str) -> bool:
    """Whether the parameter sets the location's start, and not only a folder or a table after it."""
    parts = parts_with(location, parameter)
    return not parts or parts[0] == 0


def parts_with(location: Location, parameter: str) -> list[int]:
    """The numbers of the parts in which the location spells out the parameter. The start is part 0."""
    separator = r"\." if location.kind == "database" else r"[/\\]"
    template = without_scheme(location.template or "").lstrip("/\\")
    name = re.compile(re.escape(parameter) + r"\b")
    return [number for number, part in enumerate(re.split(separator, template)) if name.search(part)]


def unmet_later_rows(location: Location, end: int, places: Places) -> Iterator[tuple[Row, str]]:
    """The rows of parameters after offset `end` that have a wrong value, each with the right one."""
    by_parameter, covered = places.table.by_parameter, (location.after or "")[:end]
    start = parts_of(location.kind, covered).names if covered else ()
    for name, text in zip(location.parameters, location.parameter_values, strict=False):
        row = by_parameter.get(("name", name)) or by_parameter.get((location.kind, name))
        if row is None or text is None or places.environment not in row.values:
            continue
        number = _number_of_its_part(location, name, text)
        if number is None or number < len(start):
            continue
        value = _as_a_later_part(row, places.environment, start if number == len(start) else None)
        if value and not has_value(location, row, value):
            old = _as_a_later_part(row, places.source, None) or value
            yield row, _with_start(text, old, value) if location.kind == row.kind == "storage" else value


def _number_of_its_part(location: Location, parameter: str, text: str) -> int | None:
    """The first part of `after` that the parameter sets. The other parameters may each fill several."""
    values = dict(zip(location.parameters, location.parameter_values, strict=False))
    others = {name: value for name, value in values.items() if value and name != parameter}
    filled = location.template or ""
    for name, value in others.items():
        filled = value.join(re.split(re.escape(name) + r"\b", filled))
    if numbers := parts_with(replace(location, template=re.sub(r"(?<!:)[/\\]{2,}", "/", filled)), parameter):
        return numbers[0]
    # It is inside the value of another parameter, so only its own value shows where it is.
    names = parts_of(location.kind, location.after or "", keeps_case=True).names
    return next((number for number, name in enumerate(names) if text and text in name), None)


def _as_a_later_part(row: Row, environment: str, start: tuple[str, ...] | None) -> str | None:
    """`EDW.sales` is `sales` directly after the `start` `EDW`. After any other, it is not about this use."""
    value = row.values.get(environment, "")
    parts = parts_of(row.kind, value)
    is_a_whole_place = parts.is_rooted if row.kind == "storage" else len(parts.names) > 1
    if not is_a_whole_place:
        return value
    if not start or parts.names[: len(start)] != start:
        return None
    return value[parts.ends[len(start) - bool(parts.host)] :].lstrip("./\\")


def _with_start(path: str, old: str, new: str) -> str:
    """The path with `new` for as many folders as `old` has: `in_dev/orders` becomes `in/orders`."""
    inner = path.lstrip(_SLASHES)
    ends = parts_of("storage", inner).ends
    end = ends[min(len(parts_of("storage", old).names), len(ends) - 1)]
    return path.removesuffix(inner) + new.rstrip(_SLASHES) + inner[end:] if inner else new
