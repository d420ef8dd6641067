"""Removes the descriptions of columns from a mapping's model. They are nine tenths of its text."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

_Object = dict[str, Raw]
"""Its values are not parsed yet."""


_Scalar = str | int | float | bool | None
_Opened = dict[str, list[_Object | _Scalar | list[Raw]] | _Object | _Scalar]
"""An object whose own objects are split into their keys too. That spares a second pass over their text."""


class _Model(Struct):
    content: _Opened
    metadata: Raw


class _Column(Struct, omit_defaults=True, gc=False):
    name: Any = None
    expression: Any = None
    defaultValue: Any = None


_MODEL = msgspec.json.Decoder(_Model)
_OBJECT = msgspec.json.Decoder(_Object | None)
_OBJECTS = msgspec.json.Decoder(list[_Object] | None)
_COLUMNS = msgspec.json.Decoder(list[_Column] | None)


def without_columns(text: str) -> str:
    """Keeps only the columns that have an expression or a default value.

    It also drops the canvas, and the rules that select and link columns.
    """
    model = _MODEL.decode(text)
    steps = list(
        map(_step, msgspec.convert(model.content.get("transformations") or [], list[dict[str, Any]]))
    )
    content = {**model.content, "transformations": steps, "annotations": None, "links": None}
    return msgspec.json.encode({"content": content, "metadata": model.metadata}).decode()


def _step(step: _Object) -> dict[str, Any]:
    groups, outputs = (_OBJECTS.decode(step.get(key, b"null")) or () for key in ("groups", "outputGroups"))
    return {
        **step,
        "annotations": None,
        "modelString": None,
        "fields": _with_code(step.get("fields")),
        "manualMappings": None,
        "groups": [{**group, "rules": None} for group in groups],
        "outputGroups": [{**group, "fields": _with_code(group.get("fields"))} for group in outputs],
        "dataAdapter": _adapter(step.get("dataAdapter")),
    }


def _adapter(text: Raw | None) -> dict[str, Any] | None:
    adapter = _OBJECT.decode(text or b"null")
    if adapter is None:
        return None
    table = _OBJECT.decode(adapter.get("object", b"null"))
    return {
        **adapter,
        "object": table and {**table, "fields": []},
        "outputFields": _with_code(adapter.get("outputFields")),
    }


def _with_code(text: Raw | None) -> list[_Column]:
    columns = _COLUMNS.decode(text or b"null") or ()
    return [column for column in columns if column.expression or column.defaultValue]
