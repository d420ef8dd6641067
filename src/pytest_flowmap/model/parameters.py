"""Compares the parameters in a location with the rows of places that name them."""

import re
from collections.abc import Iterator

from pytest_flowmap.model.locations import Kind, Location, Move
from pytest_flowmap.model.places import Places, Row
from pytest_flowmap.model.prefixes import is_a_windows_path, parts_of
from pytest_flowmap.model.uris import without_scheme

_SLASHES = "/\\"


def _values_in(location: Location) -> dict[str, str | None]:
    return dict(zip(location.parameters, location.parameter_values, strict=False))


def has_value(location: Location, row: Row, value: str) -> bool:
    """Whether the row's parameter has this value. It may decide any part of the location."""
    text = _values_in(location).get(row.parameter or "")
    if text == "" or _runs_on(location, value):
        return False
    if text and is_a_windows_path(location.after or ""):
        text, value = text.casefold(), value.casefold()
    wanted = parts_of(location.kind, value, location.keeps_case).names
    given = parts_of(location.kind, text or "", location.keeps_case).names
    if value in location.after_aliases or given[: len(wanted)] == wanted:
        return True
    # The row's value may be longer than the parameter's, and include the text that follows the parameter.
    names = parts_of(location.kind, location.after or "", location.keeps_case).names
    is_in_text = any(names[at : at + len(wanted)] == wanted for at in range(len(names)))
    return wanted[: len(given)] == given and is_in_text


def _runs_on(location: Location, value: str) -> bool:
    """Whether a whole path runs into the word after it, as `s3://lake` does in `lakein/a.csv`."""
    if location.kind != "storage" or not value.rstrip(_SLASHES)[-1:].isalnum():
        return False
    wanted = parts_of("storage", value)
    names = parts_of("storage", location.after or "").names[: len(wanted.names)]
    is_whole = wanted.is_rooted or is_a_windows_path(value)
    if not is_whole or len(names) < len(wanted.names) or names[:-1] != wanted.names[:-1]:
        return False
    word = names[-1].removeprefix(wanted.names[-1])
    return word != names[-1] and word[:1].isalnum() and not _was_joined(word, len(names), location)


def _was_joined(word: str, depth: int, location: Location) -> bool:
    """Whether the word ends the same folder's name in the source too, as `01` does in `/data/batch01`."""
    before, after = (parts_of("storage", text or "").names for text in (location.before, location.after))
    # Count from the end, since a row may change the number of folders at the start.
    index = len(before) - (len(after) - depth) - 1
    return index >= 0 and before[index] != word and before[index].endswith(word)


def decides_start(location: Location, parameter: str) -> bool:
    """Whether the parameter sets the location's start, and not only a folder or a table after it."""
    return not _part_in_the_template(location, parameter)


def parts_with(location: Location, parameter: str) -> list[int]:
    """The numbers of the parts in which the location spells out the parameter. The start is part 0."""
    name = re.compile(re.escape(parameter) + r"\b")
    parts = _split(location.kind, location.template or "")
    return [number for number, part in enumerate(parts) if name.search(part)]


def _split(kind: Kind, text: str) -> list[str]:
    separator = r"\." if kind == "database" else r"[/\\]+"
    return re.split(separator, without_scheme(text).lstrip(_SLASHES))


def move_by(row: Row, location: Location, places: Places, value: str) -> Move:
    """The move that gives the row's parameter a value which starts with `value`."""
    given = _values_in(location).get(row.parameter or "")
    wanted = with_start(location.kind, given or "", row.values.get(places.source), value)
    separator = "." if location.kind == "database" else "/"
    if wanted == value and _runs_on(location, value) and _spells(given or "", value):
        wanted = value if value.endswith(tuple(_SLASHES)) else value + _slash_in(value)
    incomplete = f"{value.rstrip(_SLASHES)}{separator}…"
    return Move(location, places.rename_of(row), wanted or incomplete, is_complete=wanted is not None)


def _slash_in(path: str) -> str:
    return "\\" if "\\" in path else "/"


def _spells(text: str, path: str) -> bool:
    return parts_of("storage", text).names == parts_of("storage", path).names


def with_start(kind: Kind, text: str, old: str | None, new: str) -> str | None:
    """The text with `new` in place of `old` at its start: `in_dev/orders` becomes `in/orders`.

    A text that does not start with `old` is replaced whole. None if that could lose a folder or a table.
    """
    if kind not in ("storage", "database") or not text.strip(_SLASHES):
        return new
    given, wanted, start = (parts_of(kind, each) for each in (text, new, old or ""))
    starts = (each.names for each in (start, wanted) if each.names)
    count = next((len(names) for names in starts if given.names[: len(names)] == names), None)
    if count is None and len(given.names) > len(wanted.names):
        return None
    rest = text[given.ends[(count or len(given.names)) - bool(given.host)] :]
    slashes = "" if _is_absolute(new) or new[:1] in _SLASHES else text.removesuffix(text.lstrip(_SLASHES))
    return slashes + (new.rstrip(_SLASHES) + rest if rest else new)


def _is_absolute(path: str) -> bool:
    return parts_of("storage", path).host is not None or is_a_windows_path(path)


def unmet_later_rows(location: Location, end: int, places: Places) -> Iterator[tuple[Row, Move]]:
    """The parameters' rows that reach beyond offset `end` and are not met, each with its move."""
    by_parameter, covered = places.table.by_parameter, (location.after or "")[:end]
    depth = len(parts_of(location.kind, covered).names) if covered else 0
    for name, text in _values_in(location).items():
        row = by_parameter.get(("name", name)) or by_parameter.get((location.kind, name))
        if row is None or text is None or places.environment not in row.values:
            continue
        number = _number_of_its_part(location, name, text)
        if number is None:
            continue
        value = _as_a_later_part(row.values[places.environment], location, number, text)
        if not value or (number < depth and not _continues(value, text, depth - number, location)):
            continue
        if not has_value(location, row, value):
            yield row, move_by(row, location, places, value)


def _continues(value: str, text: str, covered: int, location: Location) -> bool:
    """Whether a row's value has the `covered` first parts of the parameter's text, and then goes on.

    The location's own row decides those parts, so a row that disagrees with it is about something else.
    """
    if is_a_windows_path(location.after or ""):
        value, text = value.casefold(), text.casefold()
    wanted, given = (parts_of(location.kind, each, location.keeps_case).names for each in (value, text))
    return len(wanted) > covered and wanted[:covered] == given[:covered]


def _number_of_its_part(location: Location, parameter: str, text: str) -> int | None:
    """The first part of `after` that the parameter sets."""
    number = _part_in_the_template(location, parameter)
    if number is not None or not text:
        return number
    # It is inside the value of another parameter, so only its own value shows where it is.
    before, found, _ = without_scheme(location.after or "").partition(
        without_scheme(text).strip(_SLASHES) or text
    )
    return len(_split(location.kind, before)) - 1 if found else None


def _part_in_the_template(location: Location, parameter: str) -> int | None:
    """The number of the part in which it starts. The parameters before it may each fill several."""
    template, values = location.template or "", _values_in(location)
    own = re.search(re.escape(parameter) + r"\b", template)
    if own is None:
        return None
    names = "|".join(map(re.escape, location.parameters))
    # All are filled in at once, since a value may run into the name before it.
    before = re.sub(rf"(?:{names})\b", lambda name: values.get(name[0]) or name[0], template[: own.start()])
    if (values.get(parameter) or "").startswith(tuple(_SLASHES)):
        before += "/"  # in `$$bucket$$folder`, it brings its own slash
    return len(_split(location.kind, before)) - 1


def _as_a_later_part(value: str, location: Location, number: int, text: str) -> str | None:
    """What the row's value asks of a parameter that sets the location's part `number` to `text`.

    In `EDW.$$schema`, the value `EDW.sales` asks for `sales`. A value such as `s3://other` gives None, since
    it can only be the start of a location.
    """
    if location.kind not in ("storage", "database") or not number:
        return value
    parts = parts_of(location.kind, value)
    before = parts_of(location.kind, location.after or "").names[:number]
    if len(parts.names) > number and parts.names[:number] == before:
        return value[parts.ends[number - bool(parts.host)] :].lstrip(f".{_SLASHES}")
    if location.kind == "database":
        is_a_start = len(parts.names) > max(len(parts_of("database", text).names), 1)
    else:
        is_a_start = _is_absolute(value) or (parts.is_rooted and not parts_of("storage", text).is_rooted)
    return None if is_a_start else value
