"""JSONPath filters. jsonpath-ng evaluates each test, and these subclasses avoid evaluating one twice."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from itertools import takewhile
from typing import Any

from jsonpath_ng import Child, Fields, JSONPath, Root, This
from jsonpath_ng.ext.filter import And, Expression, Filter, Or
from propcache import cached_property

from pytest_flowmap.checks.jsonpath.steps import (
    Match,
    Member,
    follow,
    is_one_name,
    is_singular,
    starts_at_root,
    steps_of,
)
from pytest_flowmap.checks.patterns import compiled, occurs
from pytest_flowmap.files.jsontext import CONTAINERS, children
from pytest_flowmap.model.errors import FlowmapError


class _Search(Expression):
    """The operator `=~`, with a time limit."""

    def find(self, datum: Any) -> list[Match]:
        found = self.target.find(datum)  # finds at most one value
        return (
            found if found and isinstance(found[0].value, str) and occurs(self.value, found[0].value) else []
        )


class _FieldTest(Expression):
    """A test of one field. Answers are cached, since many candidates have the same value in that field."""

    def __init__(self, test: Expression) -> None:
        super().__init__(test.target, test.op, test.value)
        self._names, rest = _split_at_field(steps_of(test.target))
        self._if_absent = test.find(None)
        self._decide = type(test)(_joined(This(), rest), test.op, test.value).find
        self._decide_scalar = lru_cache(maxsize=256, typed=True)(self._decide)

    def find(self, datum: Any) -> list[Match]:
        for name in self._names:
            if not isinstance(datum, dict) or name not in datum:
                return self._if_absent
            datum = datum[name]
        return self._decide(datum) if isinstance(datum, CONTAINERS) else self._decide_scalar(datum)


class _All(And):
    """The operator `&&`. It stops at the first operand that finds nothing."""

    def find(self, datum: Any) -> list[Match]:
        for operand in self.operands:
            found = operand.find(datum)
            if not found:
                break
        return found


class _LocalFilter(Filter):
    """A filter that does not use `$`. Its tests need only a candidate's value, and not its path."""

    def find(self, datum: Any) -> list[Match]:
        if not isinstance(datum.value, CONTAINERS):
            return []
        passes, wanted = self._test.find, self._kinds_worth_testing
        return [
            Member(child, key, datum)
            for key, child in children(datum.value)
            if isinstance(child, wanted) and passes(child)
        ]

    @cached_property
    def _test(self) -> JSONPath:
        return _All(self.expressions) if len(self.expressions) > 1 else self.expressions[0]

    @cached_property
    def _kinds_worth_testing(self) -> type:
        """`dict` if only objects can pass the filter, because it tests only fields. Otherwise `object`."""
        operands = [steps_of(operand) for test in tests_of(self) for operand in operands_of(test)]
        reads_only_fields = all(steps and isinstance(steps[0], Fields) for steps in operands)
        return dict if reads_only_fields and not self._test.find(None) else object


def prepared(step: JSONPath) -> JSONPath:
    """The step, ready to run. Raises for a filter that the library would misread."""
    if not isinstance(step, Filter):
        return step
    is_local = not any(map(starts_at_root, operands_below([step])))
    tests = [_prepared_test(test, is_local) for test in step.expressions]
    return _LocalFilter(tests) if is_local else Filter(tests)


def _prepared_test(test: JSONPath, is_local: bool) -> JSONPath:
    if isinstance(test, And | Or):
        operands = [_prepared_test(operand, is_local) for operand in test.operands]
        return _All(operands) if isinstance(test, And) else Or(operands)
    assert isinstance(test, Expression)
    steps = steps_of(test.target)
    if is_comparison(test) and not is_singular(steps):
        raise FlowmapError(
            "A comparison takes one value, and this one could be given several. "
            "To ask for some item of a list, write `[?(@.list[?(@ == 'x')])]`."
        )
    start = Root() if starts_at_root(test.target) else This()
    target = _joined(start, map(prepared, steps))
    if test.op == "=~":
        compiled(test.value)
    test = (_Search if test.op == "=~" else Expression)(target, test.op, test.value)
    return _FieldTest(test) if is_local and not isinstance(test.value, JSONPath) else test


def is_comparison(test: Expression) -> bool:
    return test.op not in (None, "!")


def tests_of(node: JSONPath) -> Iterator[Expression]:
    """The comparisons and existence tests of one filter."""
    if isinstance(node, Expression):
        yield node
    elif isinstance(node, Filter | And | Or):
        for part in node.expressions if isinstance(node, Filter) else node.operands:
            yield from tests_of(part)


def operands_of(test: Expression) -> list[JSONPath]:
    return [test.target, test.value] if isinstance(test.value, JSONPath) else [test.target]


def operands_below(steps: list[JSONPath]) -> Iterator[JSONPath]:
    """The paths in the steps' filters, and in the filters of those paths."""
    for step in steps:
        for test in tests_of(step):
            for operand in operands_of(test):
                yield operand
                yield from operands_below(steps_of(operand))


def operand_values(steps: list[JSONPath], parents: Iterable[Match]) -> list[Any]:
    """The values of an operand such as `@.name`, for all the children of `parents`."""
    containers = [parent.value for parent in parents if isinstance(parent.value, CONTAINERS)]
    values: Iterable[Any] = (
        child for value in containers for child in (value.values() if isinstance(value, dict) else value)
    )
    names, rest = _split_at_field(steps)
    for name in names:
        values = [value[name] for value in values if isinstance(value, dict) and name in value]
    if not rest:
        return list(values)
    return [match.value for match in follow(rest, [Match(value) for value in values])[-1]]


def _split_at_field(steps: list[JSONPath]) -> tuple[list[str], list[JSONPath]]:
    """Splits the steps into the plain field names at their start, and the rest."""
    names = [step.fields[0] for step in takewhile(is_one_name, steps) if isinstance(step, Fields)]
    return names, steps[len(names) :]


def _joined(start: JSONPath, steps: Iterable[JSONPath]) -> JSONPath:
    return reduce(Child, steps, start)
