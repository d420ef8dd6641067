"""Changes a field's text through its template or its parameters, and renames the tables in a query."""

import re
from os.path import commonprefix
from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sql import with_plain_names
from pytest_flowmap.platforms.trifacta.package.model import Endpoint, Parameter, Slot
from pytest_flowmap.platforms.trifacta.package.templates import Piece, field_of, pieces_of

_PART = r"""`[^`]*`|"[^"]*"|\[[^\]]*\]|(?:(?<=\.)%)?[\w$*]+"""
# BigQuery also takes a project's hyphens without quotes.
_BIGQUERY_PART = r"""`[^`]*`|[\w*]+(?:-[\w*]+)*"""
# The schema of `db..orders`.
_OMITTED = r"(?<=\.)(?=\.)"
_STRING_OR_COMMENT = r"""'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/"""
_QUOTES = {"`": "`", '"': '"', "[": "]"}
_PLAIN_NAME = lazy_regex(r"[^\W\d][\w$]*")


class Edit(NamedTuple):
    """A replacement in a field's text, with its parameters filled in."""

    start: int
    old: str
    new: str

    def narrowed(self) -> "Edit":
        """The same edit, without the start and the end that the two texts share."""
        shared_end = len(commonprefix([self.old[::-1], self.new[::-1]]))  # noqa: RUF071 (no paths)
        old, new = self.old[: len(self.old) - shared_end], self.new[: len(self.new) - shared_end]
        shared_start = len(commonprefix([old, new]))  # noqa: RUF071
        return Edit(self.start + shared_start, old[shared_start:], new[shared_start:])


def segment_edits(old: str, new: str, separator: str = "/", start: int = 0) -> list[Edit]:
    """One edit for each segment that differs, since there may be a parameter between two segments."""
    old_segments, new_segments = old.split(separator), new.split(separator)
    if len(old_segments) != len(new_segments):
        return [Edit(start, old, new)]
    edits = []
    for old_segment, new_segment in zip(old_segments, new_segments, strict=True):
        if old_segment != new_segment:
            edits.append(Edit(start, old_segment, new_segment))
        start += len(old_segment) + len(separator)
    return edits


def edit_field(endpoint: Endpoint, field: str, edits: list[Edit]) -> bool:
    """Applies the edits.

    False if one touches a parameter that no rule can set, or crosses a parameter's edge.
    """
    pieces = pieces_of(endpoint, field)
    # Work from the right, so that the remaining edits keep their offsets.
    for edit in sorted(edits, reverse=True):
        if not _apply(edit, pieces, endpoint) and not _apply(edit.narrowed(), pieces, endpoint):
            return False
    template = "".join(piece.text for piece in pieces if piece.parameter is None)
    if field in endpoint.templates:
        endpoint.templates = {**endpoint.templates, field: template}
    else:
        setattr(endpoint, field, template)
    endpoint.parameters = tuple(
        _as_in(pieces, parameter) if field_of(parameter, endpoint) == field else parameter
        for parameter in endpoint.parameters
    )
    return True


def _can_change(parameter: Parameter, endpoint: Endpoint) -> bool:
    """Whether a rule can set the parameter: by one mapping for an environment's, or by a swap of an input."""
    if parameter.text is None or parameter.override is not None:
        return False
    return not parameter.changes if parameter.is_environment else endpoint.role == "input"


def _apply(edit: Edit, pieces: list[Piece], endpoint: Endpoint) -> bool:
    start = edit.start
    for index, piece in enumerate(pieces):
        end = start + len(edit.old)
        is_inside = start >= 0 and end <= len(piece.text)
        if is_inside and (piece.parameter is None or _can_change(piece.parameter, endpoint)):
            pieces[index] = piece._replace(text=piece.text[:start] + edit.new + piece.text[end:])
            return True
        start -= len(piece.text)
    return False


def _as_in(pieces: list[Piece], parameter: Parameter) -> Parameter:
    """The parameter with the offsets and the value that it has among the edited pieces."""
    offset = 0
    offsets = []
    for piece in pieces:
        if piece.parameter is None:
            offset += len(piece.text)
        elif (piece.parameter.name, piece.parameter.slots) == (parameter.name, parameter.slots):
            offsets.append(offset)
            text = piece.text
    slots = tuple(
        Slot(offset, slot.order) for offset, slot in zip(offsets, sorted(parameter.slots), strict=False)
    )
    if offsets and parameter.text not in (None, text):
        return replace(parameter, slots=slots, value={"variable": {"value": text}})
    return replace(parameter, slots=slots)


def table_edits(sql: str, renames: dict[str, str], is_bigquery: bool) -> list[Edit]:
    """The edits that rename tables in the SQL, also before a column, as in `sales.orders.id`."""
    part = _BIGQUERY_PART if is_bigquery else _PART
    sql = with_plain_names(sql)
    edits = []
    whole_name = rf"(?:{part})(?:\.+(?:{part}))*"
    for dotted in re.finditer(rf"{_STRING_OR_COMMENT}|(?P<name>{whole_name})", sql, re.DOTALL):
        written = re.findall(rf"{part}|{_OMITTED}", dotted["name"] or "")
        for length in range(len(written), 0, -1):
            name = ".".join(map(_unquoted, written[:length]))
            if name in renames and _is_surely_a_table(name, renames[name], sql):
                new = _spelled(renames[name], written[:length], is_bigquery)
                edits += segment_edits(".".join(written[:length]), new, ".", dotted.start())
                break
    return edits


def quoted_names(sql: str) -> set[str]:
    """The names that the SQL has in quotes, without the quotes."""
    found = re.findall(rf"{_STRING_OR_COMMENT}|{_PART}", with_plain_names(sql), re.DOTALL)
    return {_unquoted(part) for part in found if part[0] in _QUOTES}


def _unquoted(part: str) -> str:
    return part[1:-1] if part[:1] in _QUOTES else part


def _is_surely_a_table(old: str, new: str, sql: str) -> bool:
    """Whether renaming is safe. It is not if the name may be a column's, or is used as in `orders.id`."""
    own_name = old.rpartition(".")[2]
    bare_uses = re.findall(rf"(?<![\w.]){re.escape(own_name)}\b", sql, re.IGNORECASE)
    if old == own_name:
        return len(bare_uses) == 1
    return new.endswith(f".{own_name}") or not bare_uses


def _spelled(dotted: str, like: list[str], is_bigquery: bool) -> str:
    """The dotted name, with each part quoted as the old one was. Quotes are added where a part needs them."""
    if "." in like[0]:
        return f"`{dotted}`"
    names = dotted.split(".")
    models = [like[0]] * (len(names) - len(like)) + like[-len(names) :]
    parts = []
    for name, model in zip(names, models, strict=True):
        opening = model[0] if name and model[:1] in _QUOTES else ""
        if not opening and name not in (model, "") and not _PLAIN_NAME.fullmatch(name):
            opening = "`" if is_bigquery else '"'
        parts.append(opening + name + _QUOTES.get(opening, ""))
    return ".".join(parts)
