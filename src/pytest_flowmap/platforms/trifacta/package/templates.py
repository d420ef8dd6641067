"""Fills in parameters, to give a job's real location. They are inserted at offsets, not at placeholders."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.trifacta.package.model import STORE_FIELDS, URI_FIELDS, Endpoint, Parameter
from pytest_flowmap.platforms.trifacta.package.uris import store_of

# Wildcards in a filled-in text: any characters within one folder, and any characters across folders.
WITHIN, ACROSS = "\ue000", "\ue001"
WILDCARD = lazy_regex(f"[{WITHIN}{ACROSS}]+")


class Piece(NamedTuple):
    """A part of a filled-in field: the template's own text, or what a parameter inserts."""

    text: str
    parameter: Parameter | None = None


def field_of(parameter: Parameter, endpoint: Endpoint) -> str:
    if parameter.type in STORE_FIELDS:
        return parameter.type
    if endpoint.sql is not None:
        return "sql"
    return "table" if endpoint.path is None else "path"


def template_of(endpoint: Endpoint, field: str) -> str:
    return endpoint.templates.get(field, getattr(endpoint, field)) or ""


def _wildcard(parameter: Parameter) -> str | None:
    pattern = parameter.value.get("pattern") if isinstance(parameter.value, dict) else None
    if isinstance(pattern, dict) and "wildcard" in pattern:
        return ACROSS if pattern.get("recursive") else WITHIN
    return None


def _inserted_text(parameter: Parameter) -> str:
    if parameter.text is not None:
        return parameter.text
    return _wildcard(parameter) or ACROSS


def is_approximate(endpoint: Endpoint) -> bool:
    """Whether a date, a regex or an unknown value has been taken as a wildcard."""
    return any(parameter.text is None and not _wildcard(parameter) for parameter in endpoint.parameters)


def pieces_of(endpoint: Endpoint, field: str) -> list[Piece]:
    """The template's text and its parameters in order. The list starts and ends with text."""
    # Drop repeats, since some exports list one parameter twice.
    parameters = {
        (slot, parameter.name or ""): parameter
        for parameter in endpoint.parameters
        if field_of(parameter, endpoint) == field
        for slot in parameter.slots
    }
    template = template_of(endpoint, field)
    pieces, done = [], 0
    for slot, name in sorted(parameters):
        parameter = parameters[slot, name]
        pieces += [Piece(template[done : slot.offset]), Piece(_inserted_text(parameter), parameter)]
        done = slot.offset
    return [*pieces, Piece(template[done:])]


def spliced(endpoint: Endpoint, field: str) -> str:
    return "".join(piece.text for piece in pieces_of(endpoint, field))


def resolved(endpoint: Endpoint) -> Endpoint:
    """The endpoint with its parameters filled in."""
    if not endpoint.parameters and not endpoint.templates:
        return endpoint
    fields = {*endpoint.templates, *(field_of(parameter, endpoint) for parameter in endpoint.parameters)}
    values = {field: spliced(endpoint, field) for field in fields}
    filled = replace(endpoint, templates={}, parameters=(), **values)
    if filled.path is not None:
        filled.uri = filled.joined_uri()
    return filled


def previews(endpoint: Endpoint) -> Iterator[tuple[str, str]]:
    """Each parameterised field of an input, with its parameters filled in."""
    for field in URI_FIELDS:
        if field in endpoint.templates:
            yield field, readable(spliced(endpoint, field))


def readable(text: str) -> str:
    return text if text.isascii() else WILDCARD.sub("*", text)


def matcher(text: str) -> re.Pattern[str]:
    """A regex for a filled-in location, which also matches everything below it if it is a folder."""
    parts = re.split(f"({WILDCARD.pattern})", text.removesuffix("/"))
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [".*" if ACROSS in wildcard else "[^/]*" for wildcard in parts[1::2]]
    ending = "/" if text.endswith("/") else "(?:/|$)"
    return re.compile("".join(parts) + ending)


def stored_at(endpoint: Endpoint) -> str:
    """A file's URI in the normal form that is used for comparing, with its wildcards."""
    file = resolved(endpoint)
    return store_of(file.kind, file.userinfo, file.bucket or file.host) + (file.path or "")


def where(endpoint: Endpoint) -> str:
    """The location as a person would write it, without any password."""
    endpoint = resolved(endpoint)
    if endpoint.userinfo and ":" in endpoint.userinfo:
        return readable(replace(endpoint, userinfo=endpoint.userinfo.partition(":")[0]).joined_uri())
    if endpoint.uri is not None:
        return readable(endpoint.uri)
    return readable(endpoint.sql or ".".join([*(endpoint.dbPath or ()), endpoint.table or ""]))


def with_placeholders(endpoint: Endpoint) -> str:
    """The location with `{name}` where a named parameter goes in, much as the application shows it."""
    named = (
        replace(parameter, value=f"{{{parameter.name}}}", override=None) if parameter.name else parameter
        for parameter in endpoint.parameters
    )
    has_location = endpoint.path is not None or endpoint.table is not None or endpoint.sql is not None
    return where(replace(endpoint, parameters=tuple(named))) if has_location else ""


def moved_offset(before: str, after: str, offset: int) -> int | None:
    """The offset in `after` that has the same text around it as `offset` in `before`.

    None if that is gone.
    """
    head, tail = before[:offset], before[offset:]
    keeps_head, keeps_tail = after.startswith(head), after.endswith(tail)
    start_of_tail = len(after) - len(tail)
    if keeps_head and keeps_tail:
        # New text right at the offset goes before the parameter if it adds a folder or continues a prefix.
        added = after[offset:start_of_tail]
        extends_head = "/" in added or (added != "" and head.endswith(added[-1]))
        return start_of_tail if extends_head else offset
    if keeps_head:
        return offset
    if keeps_tail:
        return start_of_tail
    from difflib import SequenceMatcher

    for old, new, size in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks():
        if size and old <= offset <= old + size:
            return new + offset - old
    return offset if len(before) == len(after) else None
