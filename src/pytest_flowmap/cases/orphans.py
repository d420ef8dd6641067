"""Goldens that no case declares. Worked out from the files, so that a partial run blames none wrongly."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_flowmap.cases.loader import golden_key, load_tests, stem_of
from pytest_flowmap.cases.test import Test
from pytest_flowmap.model.errors import FlowmapError


def golden_files(tests: list[Test]) -> set[str]:
    return {golden_key(test.golden.file) for test in tests if test.golden}


def undeclared_goldens(
    folders: Iterable[Path], variables: Mapping[str, str], known: Mapping[Path, set[str]]
) -> list[Path]:
    """Looks under `golden/` in each folder. `known` holds the goldens of case files already loaded."""
    folders = sorted(folders)
    stored = [file for folder in folders for file in sorted((folder / "golden").rglob("*.json"))]
    declared: set[str] = set()
    # A Python test or a broken case file does not say which goldens it has.
    unknown: set[Path] = set()
    for file in (file for folder in folders if stored for file in folder.iterdir()):
        if file.suffix == ".py":
            unknown.add(file.parent / "golden" / file.stem)
        elif stem := stem_of(file):
            try:
                declared |= known[file] if file in known else golden_files(load_tests(file, variables))
            except FlowmapError:
                unknown.add(file.parent / "golden" / stem)
    return [file for file in stored if golden_key(file) not in declared and file.parent not in unknown]
