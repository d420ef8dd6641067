"""YAML 1.2 as JSON data, with the line of each value. PyYAML's own resolver speaks YAML 1.1."""

import math
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from pytest_flowmap.files import limits
from pytest_flowmap.files.jsontext import Steps, conflict_error
from pytest_flowmap.model.errors import FlowmapError, Position

# The C parser keeps the classes of the first `import yaml`, and pytester imports modules anew for each run.
# So the classes come from the parser's own module.
yaml: Any = import_module("yaml._yaml")

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<integer>[-+]?[0-9]{1,400})|(?P<based>0x[0-9a-fA-F]{1,400}|0o[0-7]{1,400})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)


class YamlFile:
    """`value` is the data. `spellings` holds the typed text of each scalar that is not a string."""

    def __init__(self, text: str, file: Path) -> None:
        self.lines: dict[Steps, int] = {}
        self.spellings: dict[Steps, str] = {}
        self._file = file
        self._anchors: dict[str, tuple[Any, Steps]] = {}
        self._aliased = 0
        self._next: Callable[[], Any] = yaml.CParser(text).get_event
        try:
            self.value = self._stream()
        except yaml.YAMLError as error:
            raise conflict_error(text, file) or self._syntax_error(error) from None
        except FlowmapError as error:
            raise conflict_error(text, file) or error from None

    def _stream(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            raise FlowmapError("The file is empty.", Position(self._file))
        first = self._next()
        self.lines[()] = first.start_mark.line + 1
        value = self._value(first, ())
        self._next()
        if not isinstance(extra := self._next(), yaml.StreamEndEvent):
            raise self._error("A second YAML document starts here. Keep one in each file.", extra)
        return value

    def _value(self, event: Any, steps: Steps) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._error(
                    f"`*{event.anchor}` names no anchor. If it is text, put it in quotes.", event
                )
            return self._copy(*self._anchors[event.anchor], steps, event)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error("YAML tags are not read. If this is text, put it in quotes.", event)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag else _resolve(event.value)
            if type(value) is not str:
                self.spellings[steps] = event.value
        elif len(steps) >= limits.DEPTH:
            raise self._error(f"The YAML is nested past the limit of {limits.DEPTH} levels.", event)
        else:
            value = self._mapping(steps) if kind is yaml.MappingStartEvent else self._sequence(steps)
        if event.anchor:
            self._anchors[event.anchor] = (value, steps)
        return value

    def _sequence(self, steps: Steps) -> list[Any]:
        items: list[Any] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            child = (*steps, len(items))
            self.lines[child] = event.start_mark.line + 1
            items.append(self._value(event, child))
        return items

    def _mapping(self, steps: Steps) -> dict[str, Any]:
        items: dict[str, Any] = {}
        merge = None
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise self._error('A key must be text. Put a variable in quotes: "{{ name }}".', event)
            key = event.value
            child = (*steps, key)
            if key in items:
                raise self._error(f"The key `{key}` is repeated from line {self.lines[child]}.", event)
            self.lines[child] = event.start_mark.line + 1
            items[key] = self._value(self._next(), child)
            if key == "<<" and not event.style:
                merge = event
        if merge:
            self._merge(items, steps, merge)
        return items

    def _merge(self, items: dict[str, Any], steps: Steps, event: Any) -> None:
        merged, at = items.pop("<<"), (*steps, "<<")
        sources = (
            [(one, (*at, i)) for i, one in enumerate(merged)] if type(merged) is list else [(merged, at)]
        )
        for source, source_steps in sources:
            if not isinstance(source, dict):
                raise self._error("`<<` merges only mappings.", event)
            for key, value in source.items():
                if key not in items:
                    items[key] = self._copy(value, (*source_steps, key), (*steps, key), event)

    def _copy(self, value: Any, source: Steps, steps: Steps, event: Any) -> Any:
        # A long text costs as much as many values wherever the data is written out.
        self._aliased += 1 + (len(value) // 100 if isinstance(value, str) else 0)
        if self._aliased > limits.YAML_VALUES or len(steps) > limits.DEPTH:
            limit = f"{limits.YAML_VALUES:,} values or {limits.DEPTH} levels"
            raise self._error(f"YAML aliases expand past the limit of {limit}.", event)
        self.lines.setdefault(steps, self.lines[source])
        if isinstance(value, dict):
            return {
                key: self._copy(item, (*source, key), (*steps, key), event) for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._copy(item, (*source, i), (*steps, i), event) for i, item in enumerate(value)]
        if source in self.spellings:
            self.spellings[steps] = self.spellings[source]
        return value

    def _error(self, message: str, event: Any) -> FlowmapError:
        return FlowmapError(message, Position(self._file, event.start_mark.line + 1))

    def _syntax_error(self, error: Any) -> FlowmapError:
        if getattr(error, "problem_mark", None) is None:
            return FlowmapError("Invalid YAML: the file holds a control character.", Position(self._file))
        problem = str(error.problem)
        if "nesting depth" in problem:
            problem, advice = f"it is nested past the limit of {limits.DEPTH} levels", ""
        elif "escape" in problem or "hexdecimal" in problem:
            advice = " Backslashes stay as typed inside single quotes."
        elif "cannot start any token" in problem or "tab" in problem:
            advice = " Indent with spaces, and put text that starts with a sign in quotes."
        else:
            advice = " Check the indentation, and put text that holds `: `, or `[` inside `{ }`, in quotes."
        return FlowmapError(
            f"Invalid YAML: {problem}.{advice}", Position(self._file, error.problem_mark.line + 1)
        )


def _resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number.lastgroup:
        return int(text, 10 if number.lastgroup == "integer" else 0)
    # JSON has no infinity, and an id such as 12e4567 is not meant as one.
    return float(text) if math.isfinite(float(text)) else text
