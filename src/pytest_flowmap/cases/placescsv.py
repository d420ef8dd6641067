"""A table of places that is kept in a spreadsheet, and saved as CSV."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from pytest_flowmap.files.disk import decode
from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.places import SECTIONS, SHARED
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import unknown_name

_KIND = "kind"
_KEYWORDS = (_KIND, SHARED, "same", "parameter")
_FOR_PEOPLE = ("", "note", "notes", "comment", "comments", "description", "owner", "status")
_ROUNDED_NUMBER = lazy_regex(r"\d[.,]\d+E\+\d+")
_SAME_FOR_SOME = lazy_regex(r"(?s)\s*environments:\s*\[(?P<names>[^\]]*)\]\s*,\s*reason:(?P<reason>.*)")
_SECTIONS: dict[str, str] = {name: section for section, kind in SECTIONS.items() for name in (section, kind)}
_YES, _NO = ("yes", "y", "x", "true", "1"), ("no", "n", "false", "0")


class Sheet(NamedTuple):
    separator: str
    rows_above_the_header: int
    lines: list[tuple[int, list[str]]]
    """The header and the rows below it, each with its line number."""


def read_places_csv(node: Node, environments: Collection[str]) -> Node:
    """Reads the file into the form that `places` has in a case file. Each row keeps its line number."""
    file = node.path()
    (header_line, header), *lines = from_the_header(decode(node.read_bytes(), file), file).lines
    columns = _column_names(header, environments, Position(file, header_line))
    sections: dict[str, list[dict[str, Any]]] = {}
    line_numbers: dict[Steps, int] = {(): header_line}
    for number, fields in lines:
        if any(fields[len(columns) :]):
            message = (
                "This row has more values than the header has columns. Quote a value that has a separator."
            )
            raise FlowmapError(message, Position(file, number))
        row = {name: field for name, field in zip(columns, fields, strict=False) if field and name}
        if row.get("same", "").lower() in _NO:
            del row["same"]
        if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, row.values()), None):
            message = (
                f"The spreadsheet has rounded an id to `{rounded}`. Format it as text, and type it again."
            )
            raise FlowmapError(message, Position(file, number))
        if row and fields != header:
            section = _section_of(row.pop(_KIND, ""), Position(file, number))
            rows = sections.setdefault(section, [])
            line_numbers[section, len(rows)] = number
            rows.append(_with_same_read(_with_shared_value(row, environments), Position(file, number)))
    if not sections:
        raise FlowmapError("The table has no rows below its header.", Position(file, header_line))
    return Node(sections, Origin(file.parent, file, lambda: line_numbers))


def from_the_header(text: str, file: Path) -> Sheet:
    """The header is the first row with the column `kind`. It also shows which separator the file uses."""
    for separator in ",;\t":
        for index, (_, fields) in enumerate(_lines_of(text, file, separator, strict=False)):
            if _KIND in map(str.lower, fields) and len(fields) > 1:
                # Parse again strictly, since a quote that is never closed would swallow all later rows.
                return Sheet(separator, index, _lines_of(text, file, separator, strict=True)[index:])
    message = (
        "The table needs a header with the column `kind`, and one for each environment: `kind,dev,prod`."
    )
    raise FlowmapError(message, Position(file, 1))


def _lines_of(text: str, file: Path, separator: str, *, strict: bool) -> list[tuple[int, list[str]]]:
    # Spaces after a closing quote are harmless, although a strict reader refuses them.
    text = re.sub(rf'" +(?=[{separator}\r\n]|\Z)', '"', text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    lines: list[tuple[int, list[str]]] = []
    try:
        lines.extend((reader.line_num, [field.strip() for field in fields]) for fields in reader)
    except csv.Error as error:
        message = f"This is not valid CSV: {error}. Look for a quote that is not closed."
        raise FlowmapError(message, Position(file, lines[-1][0] + 1 if lines else 1)) from None
    return lines


def _column_names(header: list[str], environments: Collection[str], position: Position) -> list[str]:
    """The name of each column, ignoring case. A column for people, such as `notes`, gets an empty name."""
    known = dict.fromkeys(_FOR_PEOPLE, "") | {name.lower(): name for name in (*_KEYWORDS, *environments)}
    columns = [
        heading if heading in environments else known.get(heading.lower(), heading) for heading in header
    ]
    for index, name in enumerate(columns):
        if name and name in columns[:index]:
            raise FlowmapError(f"The header has the column `{name}` twice. Remove one.", position)
    return columns


def _section_of(kind: str, position: Position) -> str:
    if not kind:
        raise FlowmapError("This row has no `kind`. Fill it in, as in `storage`.", position)
    if kind.lower() not in _SECTIONS:
        raise FlowmapError(unknown_name("kind of place", kind, SECTIONS), position)
    return _SECTIONS[kind.lower()]


def _with_same_read(row: dict[str, str], position: Position) -> dict[str, Any]:
    """Reads `{environments: [dev, test], reason: …}` under `same`, as a case file has it."""
    text = row.get("same", "")
    if not text.startswith(("{", "environments:")):
        return row
    match = _SAME_FOR_SOME.fullmatch(text[1:].removesuffix("}") if text.startswith("{") else text)
    if match is None:
        message = "Under `same`, write a reason, or else `{environments: [dev, test], reason: One lab.}`."
        raise FlowmapError(message, position)
    columns = {name.lower(): name for name in row}
    names = [name.strip().strip("'\"") for name in match["names"].split(",")]
    environments = [name if name in row else columns.get(name.lower(), name) for name in names]
    return row | {"same": {"environments": environments, "reason": match["reason"].strip().strip("'\"")}}


def _with_shared_value(row: dict[str, str], environments: Collection[str]) -> dict[str, str]:
    """Reads the column `shared`. It has the place itself, or a tick if the other columns have the place."""
    tick = row.get(SHARED, "no").lower()
    if tick in _NO:
        return {name: value for name, value in row.items() if name != SHARED}
    # In a shared row, any column that is not an environment is taken for a note, and dropped.
    own = {name: value for name, value in row.items() if name in environments}
    if tick in _YES and len(set(own.values())) == 1:
        return {SHARED: next(iter(own.values()))}
    return {SHARED: row[SHARED], **own}
