"""Judges a test under the command line's options, and turns the verdict into pytest's result."""

import pytest

from pytest_flowmap.cases.test import Test
from pytest_flowmap.engine import judge
from pytest_flowmap.model.verdict import Verdict
from pytest_flowmap.reports.failure import failure_report


def judge_for(config: pytest.Config, test: Test) -> Verdict:
    return judge(test, strict=config.option.flowmap_strict, update=config.option.flowmap_update)


def conclude(item: pytest.Item, test: Test | None, verdict: Verdict) -> None:
    if not verdict.passed:
        pytest.fail(failure_report(verdict), pytrace=False)
