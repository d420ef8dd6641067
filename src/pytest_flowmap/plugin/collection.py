"""Finds case files, and makes sure that a run cannot pass by testing nothing."""

import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_flowmap.cases.discovery import PROJECT_FILE, case_files_below, misnamed, stem_of
from pytest_flowmap.cases.goldenfiles import has_only_goldens, namesake_tests, shared_goldens
from pytest_flowmap.cases.loader import Suite
from pytest_flowmap.cases.test import Test
from pytest_flowmap.cases.variables import parse_assignments, refuse_misspelt
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.plugin.items import BROKEN_ITEMS, BrokenItem, CaseFile, CaseItem
from pytest_flowmap.plugin.running import uses_fixture
from pytest_flowmap.plugin.selection import is_never_collected, settings_deselect

_NO_CASES = (
    "--flowmap found no case. Case files are named *.flowmap.yaml, *.flowmap.yml or *.flowmap.json. "
    "Name their folder on the command line, or write one with `flowmap init PACKAGE`."
)


def _case_files_of(project_file: Path) -> Iterator[Path]:
    with suppress(FlowmapError):  # the project's own test then runs, and says what is wrong
        yield from case_files_below(project_file.parent)


def _let_environments_select_projects(cases: list[CaseItem]) -> None:
    """Lets `-k prod` also select the project's checks across tests, since CI jobs choose an
    environment so.
    """
    for project in (item for item in cases if item.path.name == PROJECT_FILE):
        members = (item.test for item in cases if item.test.group is project.test.group)
        project.extra_keyword_matches.update(test.environment for test in members if test.environment)


def _fail_once_for_each_broken_file(items: list[pytest.Item]) -> None:
    """Lets only the first test that needs a broken table or baseline fail with its error.

    The rest are skipped.
    """
    first: dict[str, CaseItem] = {}
    for item in items:
        if isinstance(item, CaseItem) and not item.test.is_set_aside and (error := _shared_error(item.test)):
            failing = first.setdefault(str(error), item)
            if failing is not item:
                item.add_marker(pytest.mark.skip(reason=f"Same error as {failing.nodeid}."))


def _shared_error(test: Test) -> FlowmapError | None:
    try:
        members = test.group.members if test.group and test.is_across else [test]
    except FlowmapError:
        return None  # the error is in a case file, and the test itself reports it
    try:
        for member in members:
            member.table()
        test.baseline()
    except FlowmapError as error:
        return error
    return None


class Collection:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self.variables = parse_assignments(config.option.flowmap_var)
        except FlowmapError as error:
            raise pytest.UsageError(f"--flowmap-var: {error}") from None
        self.suite = Suite(self.variables)
        self._seen: set[Path] = set()

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Looking for tests among the goldens would take pytest longer than collecting the cases."""
        return True if collection_path.name == "golden" and has_only_goldens(collection_path) else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        if stem_of(file_path):
            self._seen.add(file_path)
            return CaseFile.from_parent(parent, path=file_path, suite=self.suite)
        if file_path.name == PROJECT_FILE:
            return CaseFile.from_parent(parent, path=file_path, suite=self.suite)
        if error := misnamed(file_path):
            return CaseFile.from_parent(parent, path=file_path, suite=self.suite, error=error)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Reports a broken link to a case file, which pytest would ignore."""
        report = yield
        if isinstance(collector, pytest.Directory) and report.passed:
            with os.scandir(collector.path) as entries:
                links = sorted(Path(entry.path) for entry in entries if entry.is_symlink())
            for path in links:
                is_dangling = (stem_of(path) or path.name == PROJECT_FILE) and not os.path.exists(path)
                if is_dangling and not collector.ihook.pytest_ignore_collect(
                    collection_path=path, config=collector.config
                ):
                    report.result.append(CaseFile.from_parent(collector, path=path, suite=self.suite))
        return report

    # This wrapper is outermost, so that no other plugin's selection can drop a broken file.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        items += self._uncollected_projects(session, items)
        # A project's checks come last, where they can reuse the dry runs of the others.
        items.sort(key=lambda item: isinstance(item, CaseItem) and item.path.name == PROJECT_FILE)
        cases = [item for item in items if isinstance(item, CaseItem)]
        _let_environments_select_projects(cases)
        files = {item.path for item in cases}
        self._mark_clashes(cases, files)
        broken = list(session.config.stash.get(BROKEN_ITEMS, {}).values())
        try:
            refuse_misspelt(self.variables, files)
            if not (
                cases
                or broken
                or any(map(uses_fixture, items))
                or self._skipped_by_last_failed(session.config)
            ):
                raise FlowmapError(_NO_CASES)
        except FlowmapError as error:
            broken.append(BrokenItem.from_parent(session, name="--flowmap", error=error))
        # The names and marks in a broken file are not known, so -k and -m must not deselect it.
        items[:] = [item for item in items if not isinstance(item, BrokenItem)]
        yield
        self._mark_tests_that_never_run(session, cases, items)
        _fail_once_for_each_broken_file(items)
        items[:0] = broken

    def _uncollected_projects(self, session: pytest.Session, items: list[pytest.Item]) -> list[pytest.Item]:
        """Adds the checks of a project file above the given folder, if all its cases run, as with
        `pytest cases/`.
        """
        tests = [item.test for item in items if isinstance(item, CaseItem)]
        collected = {test.file for test in tests}
        names_tests = any("::" in argument for argument in session.config.args)
        added: list[pytest.Item] = []
        for file in sorted({test.project_file for test in tests if test.project_file} - collected):
            others = (each for each in _case_files_of(file) if each not in collected)
            if names_tests or not all(self._never_runs(session, each, file) for each in others):
                continue
            nodeid = Path(os.path.relpath(file, session.config.rootpath)).as_posix()
            added += CaseFile.from_parent(session, path=file, nodeid=nodeid, suite=self.suite).collect()
        return added

    def _mark_tests_that_never_run(
        self, session: pytest.Session, before: list[CaseItem], after: list[pytest.Item]
    ) -> None:
        """Records the tests that pytest's settings exclude.

        `before` and `after` are the items around selection.
        """
        kept = set(after) if settings_deselect(session.config) else set(before)
        deselected = {item.test for item in before if item not in kept}
        for item in before:
            if item.path.name == PROJECT_FILE and (group := item.test.group):
                files = {
                    file for file in _case_files_of(item.path) if self._never_runs(session, file, item.path)
                }
                with suppress(FlowmapError):  # the project's own test says what is wrong
                    tests = group.tests_below if files or deselected else []
                    group.never_run = {test for test in tests if test.file in files or test in deselected}

    def _never_runs(self, session: pytest.Session, file: Path, project_file: Path) -> bool:
        return file not in self._seen and is_never_collected(session, file, project_file.parent)

    def _mark_clashes(self, cases: list[CaseItem], files: set[Path]) -> None:
        by_test = {id(item.test): item for item in cases}
        tests = [item.test for item in cases] + namesake_tests(files, self._seen - files, self.suite.tests_in)
        for test, error in shared_goldens(tests):
            if id(test) in by_test:
                by_test[id(test)].clash = error

    def _skipped_by_last_failed(self, config: pytest.Config) -> bool:
        """Whether --lf skipped the case files. It does not open those in which nothing failed."""
        asked = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
        return config.getoption("lf", False) and any(
            file.resolve().is_relative_to(path) for file in self._seen for path in asked
        )
