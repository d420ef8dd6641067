"""JSON text: strict parsing with the line of a fault, and canonical writing."""

import gc
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from pytest_flowmap.files import limits
from pytest_flowmap.files.disk import decode
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.regexes import lazy_regex

Steps = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_TOKEN = lazy_regex(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},\n]|[^\s\[\]{},:"]++')
_CONFLICT = lazy_regex(r"^<{7}(?: |\r?$)", re.MULTILINE)
CONTAINERS = (dict, list)


class InvalidJson(FlowmapError):
    """A platform reports this as a finding if the file is one that would be deployed."""


class ExactFloat(float):
    """A number that remembers its spelling: `1.50`, `1e3`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _encode_other(value: Any) -> float:
    if isinstance(value, ExactFloat):
        return float(value)
    raise TypeError(f"{type(value).__name__} is not JSON data")


_DECODERS = {False: msgspec.json.Decoder(), True: msgspec.json.Decoder(float_hook=ExactFloat)}
_CANONICAL = msgspec.json.Encoder(enc_hook=_encode_other, order="sorted")
_AS_ORDERED = msgspec.json.Encoder(enc_hook=_encode_other)


def parse_json(data: bytes | str, file: Path, *, exact_floats: bool = False) -> Any:
    """Parses strict JSON in any Unicode encoding. If a key is repeated, the last value wins."""
    text = data if isinstance(data, str) else decode(data, file)
    try:
        value = _DECODERS[exact_floats].decode(text)
    except RecursionError:
        raise _too_deep(file) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise _explain(text, file, error) from None
    check_depth(value, file)
    return value


def check_depth(value: Any, file: Path) -> None:
    """Refuses parsed data that is nested past the limit, so that all later code may recurse."""
    level = [value]
    for _ in range(limits.DEPTH):
        # A loop over every item would take as long as the parse. The collector knows which objects can have
        # others in them, and lists their items.
        nesting = [item for item in filter(gc.is_tracked, level) if type(item) in CONTAINERS]
        if not nesting:
            return
        level = gc.get_referents(*nesting)
    if any(type(item) in CONTAINERS for item in level):
        raise _too_deep(file)


def _too_deep(file: Path) -> FlowmapError:
    return FlowmapError(f"The JSON is nested past the limit of {limits.DEPTH} levels.", Position(file))


def conflict_error(text: str, file: Path) -> InvalidJson | None:
    if marker := _CONFLICT.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        return InvalidJson("The file has merge-conflict markers. Finish the merge.", Position(file, line))
    return None


def _explain(text: str, file: Path, error: Exception) -> InvalidJson:
    if not text.strip():
        return InvalidJson("The file is empty.", Position(file))
    if conflict := conflict_error(text, file):
        return conflict
    try:
        # The standard parser is slower, but gives the position of the fault.
        json.loads(text)
    except json.JSONDecodeError as fault:
        offset, reason = _syntax_fault(text, fault)
        return InvalidJson(f"Invalid JSON: {reason}.", Position(file, text.count("\n", 0, offset) + 1))
    except (ValueError, RecursionError):
        pass
    # Some faults, such as NaN, are refused only by msgspec, which gives a byte offset.
    reason, _, byte = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
    line = text.encode().count(b"\n", 0, int(byte[:-1])) + 1 if byte else None
    return InvalidJson(f"Invalid JSON: {reason}.", Position(file, line))


def _syntax_fault(text: str, fault: json.JSONDecodeError) -> tuple[int, str]:
    """Where the fault is, and what to do about it."""
    before, after = text[: fault.pos].rstrip(), text[fault.pos :]
    reason = fault.msg.removesuffix(" at").removesuffix(" starting").lower()
    if "trailing comma" in reason or (before.endswith(",") and after.startswith(("]", "}"))):
        return text.rfind(",", 0, fault.pos + 1), "a trailing comma. Remove it"
    if after.startswith(("//", "/*", "#")):
        reason = "JSON has no comments. Remove this one"
    elif "escape" in reason:
        reason = r"a lone backslash. Write `\\` for each one, as in `\\.`"
    elif after.startswith(("'", "“", "”")):
        reason = "text needs straight double quotes"
    elif not after.strip():
        reason = "the file is cut off"
    return fault.pos, reason


def walk_lines(text: str) -> Iterator[tuple[Steps, int]]:
    """The path and line of each value in valid JSON, in file order. A repeated key is yielded again."""
    line = 1
    steps: list[str | int] = []
    starts_entry = False  # whether the next token is a key, or an item of a list
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token == ",":
            starts_entry = True
        elif token in ("]", "}"):
            steps.pop()
            starts_entry = False
        else:
            if starts_entry:
                previous = steps[-1]
                steps[-1] = previous + 1 if isinstance(previous, int) else json.loads(token)
                yield tuple(steps), line
            starts_entry = token in ("[", "{")
            if starts_entry:
                steps.append(-1 if token == "[" else "")


def children(container: dict[str, Any] | list[Any]) -> Iterable[tuple[Any, Any]]:
    """Each key or index, with its value."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def canonical(value: Any) -> bytes:
    """Compact UTF-8 with sorted keys."""
    return _CANONICAL.encode(value)


def pretty(value: Any, *, sort_keys: bool = False) -> bytes:
    """Indented UTF-8 that ends in a newline."""
    return msgspec.json.format((_CANONICAL if sort_keys else _AS_ORDERED).encode(value)) + b"\n"


def plain_copy(value: Any) -> Any:
    """A deep copy made only of dict, list, str, int, float, bool and None."""
    with gc_paused():
        return msgspec.json.decode(_AS_ORDERED.encode(value))


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses garbage collection, which doubles the time of a large parse. JSON data has no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
