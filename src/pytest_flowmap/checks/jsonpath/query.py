"""A parsed path."""

from functools import lru_cache
from typing import Any

from jsonpath_ng import Fields, JSONPath

from pytest_flowmap.checks.jsonpath.filters import operands_below, prepared
from pytest_flowmap.checks.jsonpath.steps import (
    Match,
    follow,
    is_a_choice,
    is_singular,
    starts_at_root,
    steps_of,
)
from pytest_flowmap.checks.jsonpath.syntax import parse
from pytest_flowmap.model.errors import FlowmapError


class Query:
    """A path that is run step by step, so that it can say which step found nothing."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps = [prepared(step) for step in steps_of(parse(text))]
        self.is_singular = is_singular(self.steps)
        self.top_keys = _top_keys(self.steps)
        """The top-level keys of the document that the path can read. None means any."""
        self.has_choices = any(map(is_a_choice, self.steps))
        self._operand_steps = {id(operand): steps_of(operand) for operand in operands_below(self.steps)}

    def steps_of(self, operand: JSONPath) -> list[JSONPath]:
        """The steps of a path inside one of this path's filters."""
        return self._operand_steps[id(operand)]

    def trail(self, data: Any) -> list[list[Match]]:
        """The matches before the first step, and after each."""
        return follow(self.steps, [Match(data)])


def _top_keys(steps: list[JSONPath]) -> set[str] | None:
    from_root = [steps_of(operand) for operand in operands_below(steps) if starts_at_root(operand)]
    keys: set[str] = set()
    for path in (steps, *from_root):
        if not path or not isinstance(path[0], Fields):
            return None
        keys.update(path[0].fields)
    return keys


@lru_cache(maxsize=512)
def compile_path(text: str) -> Query:
    try:
        return Query(text)
    except FlowmapError as error:
        raise FlowmapError(f"Cannot read the path `{text}`. {error.message}") from None
    except RecursionError:
        raise FlowmapError("The path is too long.") from None
