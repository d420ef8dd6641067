import os
import sys
from collections import Counter

import click

from pytest_flowmap.cases.baseline import BASELINE_FILE, KnownError, write_baseline
from pytest_flowmap.cases.discovery import PROJECT_FILE
from pytest_flowmap.cases.test import Group, Test
from pytest_flowmap.cli.selection import select, takes_environment, takes_variables
from pytest_flowmap.cli.terminal import working
from pytest_flowmap.engine import check_together, dry_run
from pytest_flowmap.engine.dryrun import baseline_entries
from pytest_flowmap.model.errors import FlowmapError, display_path
from pytest_flowmap.model.text import counted, listed, printable


@click.command()
@click.argument("folder", default=".")
@takes_variables
@takes_environment
@click.option("--add", is_flag=True, help="Also add the errors that the baseline does not have yet.")
def baseline(folder: str, variables: tuple[str, ...], environment: str | None, add: bool) -> None:
    """Record today's errors, so that only new ones fail. Run again, it removes those that are fixed."""
    chosen = [entry.test for entry in select(folder, variables, environment).chosen]
    projects: dict[Group, list[Test]] = {}
    for test in chosen:
        if test.group and test.group.project_file and not test.is_across:
            projects.setdefault(test.group, []).append(test)
    if not projects:
        raise FlowmapError(
            f"A baseline belongs beside a project file, and no case in `{folder}` has one. "
            f"Write `{PROJECT_FILE}` with `flowmap init --project`."
        )
    # Read every baseline first, so that an unreadable one stops the command before any file is written.
    updates = [_Update(group, tests) for group, tests in projects.items()]
    sys.exit(max(update.carry_out(add=add) for update in updates))


class _Update:
    """Updates one project's baseline. An entry is not removed if its test stopped early."""

    def __init__(self, project: Group, tests: list[Test]) -> None:
        assert project.project_file is not None
        self._file = project.project_file.with_name(BASELINE_FILE)
        self._project, self._tests = project, tests
        by_test = project.baseline.by_test if project.baseline else {}
        self._stored = Counter(entry for entries in by_test.values() for entry in entries)
        self._today: Counter[KnownError] = Counter()
        self._finished: set[str] = set()
        self._finished_together: str | None = None
        self._aborting: list[str] = []
        self._errors: dict[str, None] = {}

    def carry_out(self, *, add: bool) -> int:
        """Runs the tests, writes the baseline and returns the exit status."""
        is_new = self._project.baseline is None
        for test in self._tests:
            with working(test.id):
                self._run(test)
        if self._errors and not self._finished:
            return self._say_what_still_fails()
        self._run_together()
        existing = {
            test.id_in_project
            for test in (*self._project.checks, *self._project.tests_below)
            if test.project_file == self._project.project_file
        }
        stored = self._in_the_present_format()
        gone = (stored - self._today).elements()
        removed = Counter(entry for entry in gone if self._may_remove(entry, existing))
        new = self._today - stored
        added = new if add or is_new else Counter()
        entries = stored - removed + added
        if is_new or entries != self._stored:
            write_baseline(self._file, entries.elements())
        _say(
            f"{display_path(self._file)} has {counted(entries.total(), 'entry', 'entries')}: "
            f"{added.total():,} added, {removed.total():,} removed."
        )
        if new and not added:
            _say(f"Not added: {counted(new.total(), 'new error')}. Fix each, or accept them with --add.")
        return self._say_what_still_fails()

    def _in_the_present_format(self) -> Counter[KnownError]:
        """The stored entries. An older one that accepts one of today's errors is replaced by that error's."""
        unused, present = self._stored.copy(), Counter[KnownError]()
        for entry in self._today.elements():
            if unused[kept := entry.as_kept_in(unused)]:
                unused[kept] -= 1
                present[entry] += 1
        return present + unused

    def _run(self, test: Test) -> None:
        try:
            result = dry_run(test)
        except FlowmapError as error:
            self._errors[str(error)] = None
            return
        entries = baseline_entries(test, result, result.real.before_baseline)
        self._today.update(entry for _, entry in entries if entry)
        if result.real.prediction.log.ran_to_its_end:
            self._finished.add(test.id_in_project)
        if result.real.prediction.log.aborts:
            self._aborting.append(test.id)

    def _run_together(self) -> None:
        """Runs the checks across tests.

        If only some tests are chosen, only the findings about those count.
        """
        (check,) = self._project.checks
        try:
            entries = check_together(check).entries
        except FlowmapError as error:
            self._errors = self._errors or {str(error): None}
            return
        chosen = {test.id_in_project for test in self._tests}
        self._today.update(entry for entry in entries if self._is_whole or entry.member in chosen)
        self._finished_together = check.id_in_project

    @property
    def _is_whole(self) -> bool:
        return len(self._tests) == len(self._project.members)

    def _may_remove(self, entry: KnownError, existing: set[str]) -> bool:
        if entry.test == self._finished_together:
            return self._is_whole or entry.member in self._finished
        return entry.test in self._finished or (self._is_whole and entry.test not in existing)

    def _say_what_still_fails(self) -> int:
        for error in self._errors:
            click.echo(printable(f"error: {error}"), err=True)
        if self._aborting:
            message = f"error: The platform would refuse the package of {listed(self._aborting)}."
            click.echo(printable(message), err=True)
        if self._errors or self._aborting:
            again = "again with --add" if os.path.lexists(self._file) else "again"
            advice = f"A baseline cannot accept such an error. Fix it, and run `flowmap baseline` {again}."
            click.echo(advice, err=True)
        return 2 if self._errors else 1 if self._aborting else 0


def _say(line: str) -> None:
    click.echo(printable(line))
