"""Finds a package's platform, and keeps the last few parsed packages."""

import atexit
import gc
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any, NamedTuple

from pytest_flowmap.files.archive import Archive, open_archive
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.installed import installed_platforms
from pytest_flowmap.model.text import listed, unknown_name
from pytest_flowmap.platforms.protocol import AnyPlatform, PlatformEntry

_KEPT = 3
_loaded = cache(EntryPoint.load)


class Opened(NamedTuple):
    platform_name: str
    platform: AnyPlatform
    archive: Archive
    package: Any


_recent: dict[tuple[Path, str | None], Opened] = {}


def platform_names() -> list[str]:
    return sorted(installed_platforms())


def _entry(name: str) -> PlatformEntry:
    entry: PlatformEntry = _loaded(installed_platforms()[name])
    return entry


def load_platform(name: str) -> AnyPlatform:
    return _entry(name).load()


def is_a_package(path: Path) -> bool:
    """Whether the path is one package.

    False for a folder of packages, even if a case could name that folder.
    """
    archive = open_archive(path)
    entries = [_entry(name) for name in platform_names()]
    if path.is_dir():
        entries = [entry for entry in entries if getattr(entry, "is_one_package", entry.detect)(archive)]
    return any(entry.detect(archive) for entry in entries)


def open_package(path: Path, platform: str | None = None, named_at: Position | None = None) -> Opened:
    opened = _recent.pop((path, platform), None)
    if opened is None or not opened.archive.is_current():
        while len(_recent) >= _KEPT:
            del _recent[next(iter(_recent))]
        archive = open_archive(path, named_at)
        name = _choose(archive, platform, named_at)
        chosen = load_platform(name)
        opened = Opened(name, chosen, archive, chosen.read_package(archive))
    _recent[path, platform] = opened
    return opened


# Free the packages before exit. Otherwise Python would search them for cycles, which is slow for large ones.
@atexit.register
def forget_packages() -> None:
    _recent.clear()


def abandon_packages() -> None:
    """For a process that is about to end. Freeing a large package takes a tenth as long as its dry run."""
    never_freed: list[object] = [*_recent.values()]
    never_freed.append(never_freed)
    gc.freeze()


def _choose(archive: Archive, wanted: str | None, named_at: Position | None) -> str:
    names = platform_names()
    if wanted is not None and wanted not in names:
        raise FlowmapError(unknown_name("platform", wanted, names), named_at)
    if wanted is not None and _entry(wanted).detect(archive):
        return wanted
    detected = [name for name in names if _entry(name).detect(archive)]
    if wanted is not None and not detected:
        # Let the platform's own reader fail, since it can say best what is missing.
        return wanted
    if wanted is None and len(detected) == 1:
        return detected[0]
    if wanted is not None:
        problem = f"This is a package for {listed(detected)}, but `platform` says `{wanted}`."
    elif detected:
        problem = f"This could be a package for {listed(detected)}. Say which with `platform`."
    elif not archive.listdir():
        problem = "The package is empty."
    else:
        entries = listed(list(archive.listdir()))
        problem = f"This is not a package for any of {listed(names, 10)}. It contains {entries}."
    raise FlowmapError(problem, Position(archive.path))
