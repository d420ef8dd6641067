"""Finds case files, and sees to it that a run cannot pass by testing nothing."""

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_flowmap.cases.loader import shared_goldens, stem_of
from pytest_flowmap.cases.variables import parse_assignments
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.plugin.items import BrokenItem, CaseFile, CaseItem

_NO_CASES = (
    "--flowmap found no case. Case files are named *.flowmap.yaml, *.flowmap.yml or *.flowmap.json. "
    "Name their folder on the command line, or write one with `flowmap init PACKAGE`."
)


class Collection:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self.variables = parse_assignments(config.option.flowmap_var)
        except FlowmapError as error:
            raise pytest.UsageError(f"--flowmap-var: {error}") from None
        self._saw_case_file = False

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        if stem_of(file_path) is None:
            return None
        self._saw_case_file = True
        return CaseFile.from_parent(parent, path=file_path, variables=self.variables)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        cases = {id(item.test): item for item in items if isinstance(item, CaseItem)}
        for test, error in shared_goldens([item.test for item in cases.values()]):
            cases[id(test)].clash = error
        broken = [item for item in items if isinstance(item, BrokenItem)]
        uses_fixture = any("flowmap" in getattr(item, "fixturenames", ()) for item in items)
        # --lf does not open the files in which nothing failed.
        passed_over = self._saw_case_file and config.getoption("lf", False)
        if not (cases or broken or uses_fixture or passed_over):
            error = FlowmapError(_NO_CASES)
            broken = [BrokenItem.from_parent(session, name="--flowmap", error=error)]
        # Nobody knows the names or marks in a broken file, so -k and -m may not deselect it.
        items[:] = [item for item in items if not isinstance(item, BrokenItem)]
        yield
        items[:0] = broken
