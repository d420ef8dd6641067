"""The CASE argument: a file, or a test id."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from pytest_flowmap.cases.loader import load_tests
from pytest_flowmap.cases.test import Test
from pytest_flowmap.cases.variables import parse_assignments
from pytest_flowmap.model.errors import FlowmapError

Command = TypeVar("Command", bound=Callable[..., Any])


def takes_case(command: Command) -> Command:
    """Adds the parameters `case` and `variables`."""
    variables = click.option(
        "--var", "--flowmap-var", "variables", multiple=True, metavar="NAME=VALUE", help="Set a variable."
    )
    return click.argument("case")(variables(command))


def select_tests(case: str, variables: tuple[str, ...]) -> list[Test]:
    """As in pytest, a name without its brackets selects every environment and package."""
    file, _, name = case.partition("::")
    tests = load_tests(Path(file).absolute(), parse_assignments(variables))
    exact = [test for test in tests if test.name == name]
    chosen = exact or [test for test in tests if not name or test.name.startswith(f"{name}[")]
    if not chosen:
        raise _choices(f"`{file}` has no test `{name}`. Its tests:", file, tests)
    return chosen


def select_test(case: str, variables: tuple[str, ...]) -> Test:
    tests = [test for test in select_tests(case, variables) if not test.all_packages]
    if len(tests) != 1:
        file = case.partition("::")[0]
        choices = tests or select_tests(file, variables)
        raise _choices(f"`{case}` must name exactly one test with one package. Choose from:", file, choices)
    return tests[0]


def _choices(message: str, file: str, tests: list[Test]) -> FlowmapError:
    error = FlowmapError(message)
    for test in tests:
        if not test.all_packages:
            error.add_note(f"{file}::{test.name}")
    return error
