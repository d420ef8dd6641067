"""Goldens that earlier releases recorded pass while the prediction is the same."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_flowmap.cases.loader import load_tests
from pytest_flowmap.engine import dry_run, verdict_of
from tests.support import FIXTURES

HERE = Path(__file__).parent
RECORDED = [
    (format, test.name)
    for format in (1, 2)
    for file in sorted(HERE.glob(f"format{format}/*.yaml"))
    for test in load_tests(file, {})
]


@pytest.fixture
def folder(tmp_path, format):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    return shutil.copytree(HERE / f"format{format}", tmp_path / "tests/comparing/recorded")


def case(folder, name):
    return next(test for file in folder.glob("*.yaml") for test in load_tests(file, {}) if test.name == name)


def replace_everywhere(folder, old, new):
    for file in folder.glob("*.*"):
        file.write_text(file.read_text().replace(old, new))


def golden_failure(test):
    (problem,) = verdict_of(test).problems
    assert problem.kind == "golden"
    return "\n".join(problem.details)


@pytest.mark.parametrize(("format", "name"), RECORDED)
def test_it_passes_unchanged_and_only_an_update_rewrites_it(folder, format, name):
    test = case(folder, name)
    stored = test.golden.file.read_bytes()
    verdict = verdict_of(test)
    assert (verdict.problems, verdict.failing) == ([], [])
    assert test.golden.file.read_bytes() == stored and json.loads(stored)["format"] == format
    # Locations have gained the field `mode`, and Informatica's tasks `type`.
    gains = format == 1 or b"********" in stored or b'"access"' in stored or name == "informatica"
    # An update also stores a reworded message.
    gains = gains or name == "folded findings"
    assert verdict_of(test, update=True).golden_written == (test.golden.file if gains else None)
    assert json.loads(test.golden.file.read_bytes())["format"] == (5 if gains else 2)
    assert "left-in-clear" not in test.golden.file.read_text()
    assert verdict_of(test).passed


@pytest.mark.parametrize(("format", "name"), RECORDED)
def test_it_fails_for_a_changed_case(folder, name):
    replace_everywhere(folder, "lake-prod", "lake-live")
    assert "lake-live" in golden_failure(case(folder, name))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("&to=sales", "&to=others", "to=others"),
        ("&to=sales", "&from=dev&to=sales", "from=dev"),
        ("left-in-clear-then", "changed-since-then", "a secret changed"),
    ],
    ids=["beside a mask", "after a mask", "once in clear text"],
)
@pytest.mark.parametrize("format", [1])
def test_a_mask_hides_no_change_and_a_failure_shows_no_secret(folder, old, new, said):
    replace_everywhere(folder, old, new)
    details = golden_failure(case(folder, "secrets"))
    assert said in details
    assert "-then" not in details and "not-a-real-token" not in details


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize("is_updated", [False, True], ids=["as released", "in today's format"])
@pytest.mark.parametrize(
    ("message", "passes"),
    [
        ("In other words, `X-Author` is exposed.", True),
        ("A header is exposed. Remove it.", True),
        ('`headers` has "text" under X-Author. Remove it.', True),
        ("In other words, `X-Other` is exposed.", False),
        ("In other words, `X-Auth` is exposed.", False),
    ],
    ids=[
        "other words",
        "a value was added since",
        "values were dropped since",
        "a value was replaced",
        "a value has grown",
    ],
)
def test_a_message_may_be_reworded_while_it_is_about_the_same_thing(folder, is_updated, message, passes):
    test = case(folder, "whole")
    if is_updated:
        test.golden.file.unlink()
        assert verdict_of(test, update=True).golden_written
    stored = json.loads(test.golden.file.read_bytes())
    stored["value"]["findings"][0]["message"] = message
    test.golden.file.write_text(json.dumps(stored))
    assert verdict_of(test).passed == passes


@pytest.mark.parametrize(("name", "passes"), [("Orders", True), ("Returns", False), ("ders", False)])
def test_format_1_named_a_source_without_its_task(tmp_path, name, passes):
    rules = {"parameterFile": str(FIXTURES / "informatica/mistakes/ranges.param"), "tasks": ["mt_orders"]}
    path = "$.findings[?(@.code == 'range-gap')].message"
    content = {"package": str(FIXTURES / "informatica/export"), "rules": rules, "golden": {"path": path}}
    (tmp_path / "a.flowmap.yaml").write_text(json.dumps(content))
    test = case(tmp_path, "a")
    (message,) = [finding.message for finding in dry_run(test).findings if finding.code == "range-gap"]
    assert "`mt_orders/Orders`" in message
    test.golden.file.parent.mkdir(parents=True)
    stored = {"format": 1, "value": [message.replace("mt_orders/Orders", name)]}
    test.golden.file.write_text(json.dumps(stored))
    assert (verdict_of(test).problems == []) == passes


@pytest.mark.parametrize("format", [2])
@pytest.mark.parametrize(
    ("real", "stored"),
    [
        ("/auth=sso/out.csv", "/auth=********"),
        ("/out.csv?to=ftp://a@b:secret1@h", "/out.csv?to=ftp://a@b:secret1@h"),
    ],
    ids=["masked then and not now", "masked now and not then"],
)
def test_a_mask_that_has_moved_since_is_no_difference(folder, real, stored):
    replace_everywhere(folder, "/out/clean.csv", real)
    test = case(folder, "trifacta")
    golden = test.golden.file.read_text()
    assert "/out/clean.csv" in golden
    test.golden.file.write_text(golden.replace("/out/clean.csv", stored))
    assert verdict_of(test).problems == []
