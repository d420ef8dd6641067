"""Finds the goldens that no case declares, and those that two tests would share."""

import os
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_flowmap.cases.discovery import may_be_ours, stem_of
from pytest_flowmap.cases.test import Test
from pytest_flowmap.model.errors import FlowmapError, display_path

Load = Callable[[Path], list[Test]]


def undeclared_goldens(files: Collection[Path], used_keys: Container[str], tests_in: Load) -> list[Path]:
    """Looks in `golden/` beside the case files that ran. The goldens of other case files are skipped.

    `used_keys` are those of the tests that ran. With them, xdist's controller need not load every case.
    """
    beside = [file for folder in sorted({file.parent for file in files}) for file in folder.iterdir()]
    case_files = sorted(filter(stem_of, beside), key=lambda file: file not in files)
    # Skip the folders of Python tests, since there is no way to tell which goldens those use.
    unknown = {_folder_of(file) for file in beside if file.suffix == ".py"}
    unknown |= {_folder_of(file) for file in case_files if file not in files}
    stored = {
        key: Path(file)
        for folder in beside
        if folder.name == "golden"
        for file in _json_files(folder, unknown)
        if (key := golden_key(file)) not in used_keys
    }
    # Any case may name any file as its golden, so read case files until every golden has an owner.
    for file in case_files:
        if not stored:
            break
        try:
            for test in tests_in(file):
                stored.pop(golden_key(test.golden.file) if test.golden else "", None)
        except FlowmapError:
            stored = {key: golden for key, golden in stored.items() if golden.parent != _folder_of(file)}
    return sorted(stored.values())


def _folder_of(file: Path) -> Path:
    return file.parent / "golden" / (stem_of(file) or file.stem)


def _json_files(folder: Path, leaving_out: Collection[Path]) -> Iterator[str]:
    left_out = set(map(str, leaving_out))
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if os.path.join(parent, name) not in left_out]
        yield from (os.path.join(parent, name) for name in names if name.endswith(".json"))


def has_only_goldens(folder: Path) -> bool:
    """Whether all that is in the folder are the default goldens of the case files beside it."""
    try:
        stems = {stem_of(file) for file in folder.parent.iterdir()}
        own = os.listdir(folder)
        names = [name for stem in own if stem in stems for name in os.listdir(os.path.join(folder, stem))]
    except OSError:
        return False
    return stems.issuperset(own) and all(name.endswith(".json") and not may_be_ours(name) for name in names)


def namesake_tests(files: Iterable[Path], others: Iterable[Path], tests_in: Load) -> list[Test]:
    """The tests in `others` whose file has the same stem as one of `files`, and so the same golden folder."""

    folders = {golden_key(_folder_of(file)) for file in files}
    tests = []
    for file in sorted(others):
        if golden_key(_folder_of(file)) in folders:
            with suppress(FlowmapError):
                tests += tests_in(file)
    return tests


def golden_key(file: Path | str) -> str:
    """Returns equal keys for two paths that some file system treats as the same file."""
    return unicodedata.normalize("NFC", os.path.abspath(file)).casefold()


def shared_goldens(tests: list[Test]) -> Iterator[tuple[Test, FlowmapError]]:
    """Finds the tests whose golden is also the golden of another test."""
    owners: dict[str, list[tuple[Test, Path]]] = {}
    for test in tests:
        if test.golden:
            owners.setdefault(golden_key(test.golden.file), []).append((test, test.golden.file))
    for sharing in owners.values():
        for index, (test, file) in enumerate(sharing if len(sharing) > 1 else []):
            other = sharing[index - 1][0]
            message = (
                f"The tests `{test.name}` and `{other.name}` ({other.position}) would share the golden "
                f"`{display_path(file)}`. Rename one, or give each its own `golden.file`."
            )
            yield test, FlowmapError(message, test.position)
