"""Replaces one set of files in a folder with another: all of them, or none."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from pytest_flowmap.files.disk import write_durably
from pytest_flowmap.model.errors import FlowmapError, display_path

_WRITERS = 16


def swap_files(folder: Path, old: Sequence[str], new: Mapping[str, bytes]) -> None:
    """Removes the `old` files, then adds the `new` ones, each in the given order.

    After a failure, everything is undone. If the process is killed while it renames, part of one set may be
    left, but never a mix of both.
    """
    # Paths are texts here. For thousands of files, making each `Path` takes as long as writing the file.
    scratch = os.path.join(folder, f".flowmap-{os.urandom(8).hex()}.tmp")
    staged = {os.path.join(folder, name): f"{scratch}/new-{number}" for number, name in enumerate(new)}
    try:
        with ExitStack() as undo:
            _make_folders(scratch, undo)
            undo.callback(_remove_files, staged.values())
            _write_all(list(zip(staged.values(), new.values(), strict=True)))
            for target, file in staged.items():
                if os.path.isfile(target):
                    shutil.copymode(target, file)
            for number, name in enumerate(old):
                _move(os.path.join(folder, name), f"{scratch}/old-{number}", undo)
            for target, file in staged.items():
                _make_folders(os.path.dirname(target), undo)
                _move(file, target, undo)
            undo.pop_all()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FlowmapError(f"Cannot write to `{display_path(folder)}`: {reason}.") from None
    shutil.rmtree(scratch, ignore_errors=True)
    _remove_emptied_folders(folder, old)


def _write_all(files: list[tuple[str, bytes]]) -> None:
    """Writes in threads, because each write waits for the disk and there may be thousands."""

    def write_share(first: int) -> None:
        for file, content in files[first::_WRITERS]:
            write_durably(file, content)

    with ThreadPoolExecutor(_WRITERS) as writers:
        list(writers.map(write_share, range(_WRITERS)))


def _remove_files(files: Iterable[str]) -> None:
    for file in filter(os.path.exists, files):
        os.unlink(file)


def _move(source: str, target: str, undo: ExitStack) -> None:
    os.replace(source, target)
    undo.callback(os.replace, target, source)


def _make_folders(folder: str, undo: ExitStack) -> None:
    if not os.path.isdir(folder):
        # The parent of a relative name is empty, and that of a missing drive is the drive itself.
        if (parent := os.path.dirname(folder)) not in ("", folder):
            _make_folders(parent, undo)
        os.mkdir(folder)
        undo.callback(os.rmdir, folder)


def _remove_emptied_folders(folder: Path, names: Iterable[str]) -> None:
    for parent in sorted(folders_above(names), reverse=True):
        with suppress(OSError):  # the folder is not empty
            os.rmdir(os.path.join(folder, parent))


def folders_above(names: Iterable[str]) -> set[str]:
    """`a/b/c.json` has the folders `a` and `a/b` above it."""
    folders: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    return folders
