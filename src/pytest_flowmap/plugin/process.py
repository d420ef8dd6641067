"""Settings of the process that make a run faster. They are put back for a caller of `pytest.main`."""

import gc
import sys
from collections.abc import Generator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import pytest

# Python's default is 700. A run makes far more objects than that for each test, and few are in cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _PlainImports:
    """Imports flowmap without pytest's assert rewriting, which would recompile it in each fresh CI job."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.startswith("pytest_flowmap.") else None


def _is_the_program(config: pytest.Config) -> bool:
    """Whether this run is the command `pytest` or `python -m pytest` itself, or one of xdist's workers."""
    if hasattr(config, "workerinput"):
        return True
    script = Path(sys.argv[0])
    has_its_name = script.name == "pytest" or script.parts[-2:] == ("pytest", "__main__.py")
    return has_its_name and tuple(sys.argv[1:]) == config.invocation_params.args


class Process:
    def __init__(self, config: pytest.Config) -> None:
        self._finder = _PlainImports()
        # Do not freeze if the caller has frozen objects, since `gc.unfreeze` would release those too.
        self._may_freeze = gc.get_freeze_count() == 0
        self._has_python_tests = False
        self._thresholds = gc.get_threshold()
        if self._thresholds[0]:  # with 0, the caller has switched collection off
            gc.set_threshold(max(self._thresholds[0], _OBJECTS_BETWEEN_COLLECTIONS))
        sys.meta_path.insert(0, self._finder)
        self._is_the_program = _is_the_program(config)
        # If the process ends with this run, putting things back would only cost one more collection.
        if not self._is_the_program:
            config.add_cleanup(self._put_back)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Hides the modules and tests from the garbage collector, which would walk them again and again."""
        self._has_python_tests = any(isinstance(item, pytest.Function) for item in session.items)
        if self._may_freeze:
            gc.freeze()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Spares the last case a collection, which would walk its whole package just before the run ends."""
        from pytest_flowmap.files.jsontext import gc_paused
        from pytest_flowmap.plugin.items import CaseItem

        # The checks across tests may make many dry runs, so they still need the collector.
        is_last = item is item.session.items[-1] and isinstance(item, CaseItem) and not item.test.is_across
        if not is_last or not self._may_freeze or self._has_python_tests:
            return (yield)
        with gc_paused():
            try:
                return (yield)
            finally:
                gc.freeze()

    def pytest_sessionfinish(self) -> None:
        """pytest ends with full collections, to find what Python tests left unclosed. Cases need none."""
        from pytest_flowmap.platforms.registry import abandon_packages, forget_packages

        may_skip_them = self._may_freeze and not self._has_python_tests
        if may_skip_them and self._is_the_program:
            abandon_packages()
        # Those collections would walk every cached package.
        forget_packages()
        if may_skip_them:
            gc.freeze()

    def _put_back(self) -> None:
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)
        gc.set_threshold(*self._thresholds)
        if self._may_freeze:
            gc.unfreeze()
