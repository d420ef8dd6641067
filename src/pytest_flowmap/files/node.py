"""A value that a user wrote, together with where it was written."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

import msgspec

from pytest_flowmap.files.disk import decode, read_bytes
from pytest_flowmap.files.jsontext import ExactFloat, Steps, children, parse_json, walk_lines
from pytest_flowmap.files.source import current_source
from pytest_flowmap.model.errors import FlowmapError, Position

T = TypeVar("T")


class Origin(NamedTuple):
    """Where values come from: a file, or a call from Python."""

    folder: Path
    file: Path | None = None
    lines: Callable[[], Mapping[Steps, int]] = dict
    spellings: Callable[[], Mapping[Steps, str]] = dict


class Node:
    """`value` is JSON data that may be cached and shared: never change it."""

    __slots__ = ("origin", "steps", "value")

    def __init__(self, value: Any, origin: Origin, steps: Steps = ()) -> None:
        self.value = value
        self.origin = origin
        self.steps = steps

    def __getitem__(self, step: str | int) -> "Node":
        return Node(self.value[step], self.origin, (*self.steps, step))

    def get(self, key: str) -> "Node | None":
        """The value under `key`, unless it is absent or null."""
        return self[key] if isinstance(self.value, dict) and self.value.get(key) is not None else None

    def get_unless_blank(self, key: str, consequence: str) -> "Node | None":
        """Like `get`, but refuses a key with nothing after it: its list was probably commented out."""
        if key in self.value and self.value[key] is None and self[key].spelling == "":
            raise self[key].error(f"`{key}` is empty, so {consequence}. Fill it in, or remove the key.")
        return self.get(key)

    def __iter__(self) -> Iterator["Node"]:
        if not isinstance(self.value, list):
            raise self.mismatch("a list")
        return (self[index] for index in range(len(self.value)))

    def entries(self) -> dict[str, "Node"]:
        if not isinstance(self.value, dict):
            raise self.mismatch("an object")
        origin, steps = self.origin, self.steps
        return {key: Node(value, origin, (*steps, key)) for key, value in self.value.items()}

    @property
    def position(self) -> Position | None:
        """The value's file and line. For a value from a variable, this is the line that uses the variable."""
        if self.origin.file is None:
            return None
        lines, steps = self.origin.lines(), self.steps
        while steps and steps not in lines:
            steps = steps[:-1]
        return Position(self.origin.file, lines.get(steps))

    @property
    def spelling(self) -> str | None:
        """How a scalar that is not a string was typed, where that is known."""
        return self.origin.spellings().get(self.steps)

    @property
    def label(self) -> str:
        """The value's key, with any indexes after it: `expect[2]`."""
        label = ""
        for step in reversed(self.steps):
            if isinstance(step, str):
                return step + label
            label = f"[{step}]{label}"
        return label

    @property
    def title(self) -> str:
        """The value's name at the start of a message."""
        return f"`{self.label}`" if self.steps else "The file"

    def error(self, message: str) -> FlowmapError:
        return FlowmapError(message, self.position)

    def mismatch(self, wanted: str) -> FlowmapError:
        # The value itself is left out, since it may be a secret.
        return self.error(f"{self.title} must be {wanted}, not {kind_of(self.value)}.")

    def text(self) -> str:
        """A scalar as it was typed: `9.10` is not `9.1`."""
        if isinstance(self.value, str):
            return self.value
        if self.value is None or isinstance(self.value, dict | list):
            raise self.mismatch("text")
        return self.spelling or json.dumps(self.value)

    def path(self) -> Path:
        """The path that this text names, relative to the folder of the file that it is written in."""
        return current_source().path_of(_joined(self.origin.folder, self.text()))

    def read_bytes(self) -> bytes:
        """The content of the file that this text names."""
        return read_bytes(self.path(), self.position)

    def load(self) -> "Node":
        """This list or object, or the content of the JSON or YAML file that this text names.

        An unchanged file gives the same Node object again, so callers can use the node as a cache key.
        """
        return parse_file(self.read_bytes(), self.path()) if isinstance(self.value, str) else self

    @overload
    def convert(self, kind: type[T]) -> T: ...
    @overload
    def convert(self, kind: Any) -> Any: ...
    def convert(self, kind: Any) -> Any:
        """The value as a msgspec type. Scalars become text where text is wanted; a fault names its line."""
        try:
            return msgspec.convert(self.value, kind)
        except msgspec.ValidationError:
            from pytest_flowmap.files.conform import conform

            return conform(self, kind)


def kind_of(value: Any) -> str:
    if value is None:
        return "null"
    kinds = ((bool, "a boolean"), (int | float, "a number"), (str, "text"), (list, "a list"))
    return next((name for kind, name in kinds if isinstance(value, kind)), "an object")


@lru_cache(maxsize=256)
def _joined(folder: Path, relative: str) -> Path:
    return folder / relative.replace("\\", "/")


@lru_cache(maxsize=16)
def parse_file(data: bytes, file: Path) -> Node:
    """Parses a `.yaml` or `.yml` file as YAML, and any other file as strict JSON."""
    text = decode(data, file)
    if file.suffix.lower() not in (".yaml", ".yml"):
        return json_node(text, file)
    from pytest_flowmap.files.yamltext import YamlFile

    parsed = YamlFile(text, file)
    return Node(parsed.value, Origin(file.parent, file, lambda: parsed.lines, lambda: parsed.spellings))


def json_node(text: str, file: Path) -> Node:
    """Parses strict JSON. Line numbers and spellings are computed only when they are needed."""
    lines = cache(lambda: {(): 1, **dict(walk_lines(text))})
    spellings = cache(lambda: dict(_decimals(parse_json(text, file, exact_floats=True), ())))
    return Node(parse_json(text, file), Origin(file.parent, file, lines, spellings))


def _decimals(value: Any, steps: Steps) -> Iterator[tuple[Steps, str]]:
    if isinstance(value, ExactFloat):
        yield steps, value.text
    elif isinstance(value, dict | list):
        for step, item in children(value):
            yield from _decimals(item, (*steps, step))
