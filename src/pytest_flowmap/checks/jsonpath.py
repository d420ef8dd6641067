"""A JSONPath as a list of jsonpath-ng's steps, so that a miss can be traced to one of them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jsonpath_ng import Child, DatumInContext, Descendants, Fields, Index, JSONPath, Root, This
from jsonpath_ng.ext.filter import And, Expression, Filter, Or
from jsonpath_ng.ext.iterable import Len

from pytest_flowmap.checks.pathsyntax import parse
from pytest_flowmap.checks.patterns import searcher
from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.model.errors import FlowmapError

Match = DatumInContext


class _Search(Expression):
    """`=~`, under the time limit."""

    def find(self, datum: Any) -> list[Match]:
        search = searcher(self.value)
        return [
            found for found in self.target.find(datum) if isinstance(found.value, str) and search(found.value)
        ]


class Query:
    def __init__(self, text: str) -> None:
        self.text = text
        tree = parse(text)
        self.steps = steps_of(tree)
        self.is_singular = is_singular(tree)
        self.filters = list(_filters(self.steps))
        operands = [
            operand for each in self.filters for test in tests_of(each) for operand in operands_of(test)
        ]
        for each in self.filters:
            each.expressions = [_vetted(expression) for expression in each.expressions]
        starts = [steps_of(path)[:1] for path in (tree, *operands) if starts_at_root(path)]
        first_steps = [start[0] for start in starts if start and isinstance(start[0], Fields)]
        self.top_keys = (
            {key for step in first_steps for key in step.fields} if len(first_steps) == len(starts) else None
        )
        """The only keys of the document that it can read, or None for any."""

    def trail(self, data: Any) -> list[list[Match]]:
        """The matches before the first step, and after each."""
        return follow(self.steps, [Match(data)])


@lru_cache(maxsize=512)
def compile_path(text: str) -> Query:
    try:
        return Query(text)
    except FlowmapError as error:
        raise FlowmapError(f"Cannot read the path `{text}`. {error.message}") from None
    except RecursionError:
        raise FlowmapError("The path is too long.") from None


def follow(steps: list[JSONPath], start: list[Match]) -> list[list[Match]]:
    trail = [start]
    for step in steps:
        trail.append([found for match in trail[-1] for found in step.find(match)])
    return trail


def steps_of(path: JSONPath) -> list[JSONPath]:
    if isinstance(path, Child):
        return steps_of(path.left) + steps_of(path.right)
    if isinstance(path, Descendants):
        first, *rest = steps_of(path.right)
        return [*steps_of(path.left), Descendants(This(), first), *rest]
    return [] if isinstance(path, Root | This) else [path]


def starts_at_root(path: JSONPath) -> bool:
    return starts_at_root(path.left) if isinstance(path, Child | Descendants) else isinstance(path, Root)


def is_singular(path: JSONPath) -> bool:
    return all(
        (isinstance(step, Fields) and len(step.fields) == 1)
        or (isinstance(step, Index) and len(step.indices) == 1)
        or isinstance(step, Len)
        for step in steps_of(path)
    )


def tests_of(node: JSONPath) -> Iterator[Expression]:
    """The comparisons and existence tests of one filter."""
    if isinstance(node, Expression):
        yield node
    elif isinstance(node, Filter | And | Or):
        for part in node.expressions if isinstance(node, Filter) else node.operands:
            yield from tests_of(part)


def operands_of(test: Expression) -> list[JSONPath]:
    return [test.target, test.value] if isinstance(test.value, JSONPath) else [test.target]


def _filters(steps: list[JSONPath]) -> Iterator[Filter]:
    for step in steps:
        selector = step.right if isinstance(step, Descendants) else step
        if isinstance(selector, Filter):
            yield selector
            for test in tests_of(selector):
                yield from _filters(steps_of(test.target))


def _vetted(node: JSONPath) -> JSONPath:
    if isinstance(node, And | Or):
        node.operands = [_vetted(operand) for operand in node.operands]
    if not isinstance(node, Expression) or node.op in (None, "!"):
        return node
    if not is_singular(node.target):
        raise FlowmapError(
            "A comparison takes one value, and this one could be given several. "
            "To ask for some item of a list, write `[?(@.list[?(@ == 'x')])]`."
        )
    if node.op != "=~":
        return node
    searcher(node.value)
    return _Search(node.target, node.op, node.value)


def location(match: Match) -> Steps:
    """The keys and indexes that lead to a match."""
    steps: list[str | int] = []
    while match.context is not None:
        if isinstance(match.path, Fields):
            steps.append(match.path.fields[0])
        elif isinstance(match.path, Index):
            steps.append(match.path.indices[0] % len(match.context.value))
        match = match.context
    return tuple(reversed(steps))
