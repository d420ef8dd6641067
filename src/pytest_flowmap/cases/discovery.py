"""Finds case files and project files, and files that were meant as one but would never run."""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NoReturn

from pytest_flowmap.cases.baseline import BASELINE_FILE
from pytest_flowmap.cases.schema import CaseFile, ProjectFile
from pytest_flowmap.files.disk import decode, read_bytes
from pytest_flowmap.model.errors import FlowmapError, Position, display_path
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.typos import mistyped

PROJECT_FILE = "flowmap.yaml"
TOGETHER = "together"
"""The name of the project file's own test."""

_CASE_FILE = lazy_regex(r"(?!\.)(.+)\.flowmap\.(?:ya?ml|json)", re.IGNORECASE)
# Backups and templates, such as `.yaml.bak` and `.yaml.j2`, are not meant to run.
_DATA_ENDING = lazy_regex(r"\.(flowmap|ya?ml?|json[5c]?|toml|txt)\s*$", re.IGNORECASE)
_WORD = lazy_regex(r"[a-z]+")
_KEY = lazy_regex(r"""(?:^|[{,])[ \t]*["']?(\w+)["']?[ \t]*[:=]""", re.MULTILINE)
# pytest skips these folders too.
_OTHER_PEOPLES_FOLDERS = (".*", "node_modules", "venv", "build", "dist", "__pycache__", "__MACOSX")
_ONLY_IN_A_PROJECT = frozenset({"source", "environments", "places", "exports", "derive", "servers"})


def stem_of(file: Path) -> str | None:
    """`orders` for `orders.flowmap.yaml`. None if the file is not a case file."""
    match = _CASE_FILE.fullmatch(file.name)
    return match[1] if match else None


def project_file_for(folder: Path) -> Path | None:
    """Returns the nearest project file. The search stops at the root of a git repository."""
    for parent in folders_upward(folder):
        if os.path.lexists(parent / PROJECT_FILE):
            return parent / PROJECT_FILE
        for name in _names_in(parent):
            if name[:1] in ".fF" and _is_misnamed_project_file(parent / name):
                raise _misnamed_project_file(parent / name)
    return None


def folders_upward(folder: Path) -> Iterator[Path]:
    """The folder and those above it, up to the root of a git repository."""
    start = Path(os.path.abspath(folder))
    for parent in (start, *start.parents):
        yield parent
        if os.path.lexists(parent / ".git"):
            return


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []  # a folder far above the cases need not be readable


def may_be_ours(name: str) -> bool:
    """Whether a file's name may be that of a case file or a project file, even a misspelt one."""
    words = _WORD.findall(name.lower())
    return "flowmap" in "".join(words) or any(map(_is_flowmap_misspelt, words))


def our_files_below(folder: Path, skipping: Collection[str] = _OTHER_PEOPLES_FOLDERS) -> Iterator[Path]:
    """Lists the files that `may_be_ours`. Folders with third-party files, as `node_modules`, are skipped."""
    for parent, folders, names in os.walk(folder, onerror=_refuse_unlistable, followlinks=True):
        folders[:] = sorted(name for name in folders if may_contain_cases(Path(parent, name), skipping))
        yield from (Path(parent, name) for name in sorted(filter(may_be_ours, names)))


def case_files_below(folder: Path) -> Iterator[Path]:
    """The case files in or below the folder. Raises for a case file whose name is misspelt."""
    for file in our_files_below(folder):
        if stem_of(file):
            yield file
        elif error := misnamed(file):
            raise error


def may_contain_cases(folder: Path, skipping: Collection[str] = _OTHER_PEOPLES_FOLDERS) -> bool:
    name = folder.name
    if any(fnmatchcase(name, glob) for glob in skipping):
        return False
    leads_back = folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
    return not leads_back and not os.path.exists(folder / "pyvenv.cfg")


def _refuse_unlistable(error: OSError) -> NoReturn:
    raise FlowmapError(f"Cannot list `{display_path(Path(error.filename))}`: {error.strerror}.")


def misnamed(file: Path) -> FlowmapError | None:
    """Returns an error if the file looks like a case file or a project file, but has a misspelt name."""
    if not _is_named_after_flowmap(file):
        return None
    if _is_misnamed_project_file(file):
        return _misnamed_project_file(file)
    keys = [] if file.name.startswith(".") else _keys_in(file)
    if "package" in keys and keys[0] in CaseFile.__struct_fields__:
        advice = "A case file's name ends in `.flowmap.yaml`, `.flowmap.yml` or `.flowmap.json`."
        return FlowmapError(f"This looks like a case file, but would never run. {advice}", Position(file))
    return None


def _is_named_after_flowmap(file: Path) -> bool:
    name = file.name.lower()
    if file.name in (PROJECT_FILE, BASELINE_FILE) or not (_DATA_ENDING.search(name) or name == "flowmap"):
        return False
    return may_be_ours(name)


@lru_cache(maxsize=4096)
def _is_flowmap_misspelt(word: str) -> bool:
    return mistyped(word, ["flowmap"]) is not None


def _is_misnamed_project_file(file: Path) -> bool:
    if not _is_named_after_flowmap(file) or stem_of(file):
        return False
    keys = _keys_in(file)
    if not keys or keys[0] not in ProjectFile.__struct_fields__ or "package" in keys:
        return False
    if file.name.lower().lstrip(".").startswith("flowmap."):
        return True
    # `flowmap-rules.yml` may be another tool's, and `flowmap-old.yaml` beside a real one is a copy.
    return not _ONLY_IN_A_PROJECT.isdisjoint(keys) and not os.path.lexists(file.with_name(PROJECT_FILE))


def _misnamed_project_file(file: Path) -> FlowmapError:
    message = f"This looks like a project file, but only `{PROJECT_FILE}` is read. Rename it."
    return FlowmapError(message, Position(file))


def _keys_in(file: Path) -> list[str]:
    """Finds the keys without parsing, since the file may be TOML, or any dialect of JSON or YAML."""
    try:
        text = decode(read_bytes(file), file)
    except FlowmapError:
        return []
    return _KEY.findall(re.sub(r"(?m)^[ \t]*(#|//).*", "", text))
