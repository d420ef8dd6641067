"""The Python interface."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from propcache import cached_property

from pytest_flowmap.cases.loader import load_tests
from pytest_flowmap.cases.places import written_places
from pytest_flowmap.cases.reading import without
from pytest_flowmap.cases.test import Layer, Test, golden_of, merged
from pytest_flowmap.cases.variables import text_variables
from pytest_flowmap.checks.document import Document
from pytest_flowmap.checks.jsonpath import compile_path
from pytest_flowmap.engine import dry_run
from pytest_flowmap.files.jsontext import plain_copy
from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.dryrun import DryRun
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.records import Change, Finding
from pytest_flowmap.model.text import counted, listed

FilePath = str | os.PathLike[str]


class Result:
    """The result of a dry run. Its lists and data are copies, so the caller may edit them."""

    def __init__(self, result: DryRun) -> None:
        self._document = Document(result)
        self.findings: list[Finding] = list(result.findings)
        self.errors: list[Finding] = [finding for finding in result.findings if finding.severity == "error"]

    @cached_property
    def document(self) -> dict[str, Any]:
        document: dict[str, Any] = plain_copy(self._document.whole())
        return document

    @cached_property
    def changes(self) -> list[Change]:
        return msgspec.convert(plain_copy(self._document.dry_run.changes), list[Change])

    def find(self, path: str) -> list[Any]:
        values: list[Any] = plain_copy(self._document.find(compile_path(path)))
        return values

    def __repr__(self) -> str:
        changes = counted(len(self._document.prediction.changes), "change")
        codes = sorted({finding.code for finding in self.findings})
        return f"<Result {self._document.dry_run.platform}: {changes}, findings {codes}>"


def find(path: str, data: Any) -> list[Any]:
    """The values that a JSONPath selects."""
    return [match.value for match in compile_path(path).trail(data)[-1]]


def run(
    package: FilePath,
    *,
    rules: Mapping[str, Any] | FilePath | None = None,
    platform: str | None = None,
    target: Mapping[str, Any] | FilePath | None = None,
    forbid: Sequence[str | Mapping[str, str]] | None = None,
    allow: Sequence[Mapping[str, Any]] | None = None,
    policies: Sequence[Mapping[str, Any]] | None = None,
    places: Mapping[str, Any] | FilePath | None = None,
    source: str | None = None,
    environment: str | None = None,
    servers: str | Mapping[str, str] | None = None,
    derive: bool = False,
) -> Result:
    """Applies the rules offline. Paths start from the working folder.

    Findings are returned. FlowmapError is raised only for input that cannot be read.
    """
    keys: dict[str, Any] = {"package": package, "rules": rules, "platform": platform, "target": target}
    keys |= {"forbid": forbid, "allow": allow, "places": places, "source": source, "derive": derive}
    keys |= {"environment": environment, "servers": servers, "policies": policies}
    return Result(dry_run(case_from_python("run", keys, Path.cwd())))


def run_case(test_id: str, variables: Mapping[str, str] | None = None) -> Result:
    """The dry run of one test in a case file: `orders.flowmap.yaml::orders[prod]`.

    The name may be left out where the file has one test.
    """
    file, _, name = os.fspath(test_id).partition("::")
    tests = [test for test in load_tests(Path(file), variables or {}) if not test.is_across]
    chosen = [test for test in tests if name in ("", test.name)]
    if len(chosen) != 1:
        choices = listed([f"{file}::{test.name}" for test in tests], 20)
        advice = f"Choose from {choices}." if tests else "Checks across tests have no result document."
        raise FlowmapError(f"`{test_id}` must name one test with one package. {advice}")
    return Result(dry_run(chosen[0]))


def case_from_python(
    name: str,
    keys: Mapping[str, Any],
    folder: Path,
    caller: Position | None = None,
    goldens: Path | None = None,
) -> Test:
    """Makes a test from a case's keys, with `environment` in place of `environments`.

    `goldens` is the default folder for its golden.
    """
    root = _node_from_python(keys, folder, caller)
    named = root.get("environment")
    environment = named.text() if named else None
    variables = {environment: text_variables({"env": environment}, root.origin)} if environment else {}
    layers = [Layer.read(without(root, "environment", "places"))]
    test = merged(name, layers, environment, written_places([root], variables, {}))
    test.golden = golden_of(layers, goldens or folder, name)
    return test


def _node_from_python(keys: Mapping[str, Any], folder: Path, caller: Position | None) -> Node:
    def as_json(value: Any) -> Any:
        return dict(value) if isinstance(value, Mapping) else os.fspath(value)

    try:
        data = msgspec.json.decode(
            msgspec.json.encode(
                {key: value for key, value in keys.items() if value is not None}, enc_hook=as_json
            )
        )
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise FlowmapError(f"Arguments must be JSON data or paths: {error}.") from None
    origin = Origin(folder, caller.file, lambda: {(): caller.line or 1}) if caller else Origin(folder)
    return Node(data, origin)
