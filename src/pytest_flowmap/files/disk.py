"""Reads and writes whole files."""

import errno
import json
import os
import stat
from pathlib import Path

from pytest_flowmap.files import limits
from pytest_flowmap.files.source import current_source
from pytest_flowmap.model.errors import FlowmapError, Position, display_path
from pytest_flowmap.model.text import did_you_mean

_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read_bytes(path: Path | str, named_at: Position | None = None) -> bytes:
    """The file's content. `named_at` is the line that names the file, to be shown in an error."""
    current_source().need(path)
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise FlowmapError(f"`{display_path(Path(path))}` is not a file.", named_at)
        if status.st_size > limits.FILE_BYTES:
            raise FlowmapError(
                f"The file is past the limit of {limits.FILE_BYTES >> 20} MiB.", Position(Path(path))
            )
        data = _content_of(path, status.st_size)
    except (OSError, ValueError) as error:
        path = Path(path)
        # Windows calls a name with `*` invalid, where other systems say that it is missing.
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.EINVAL):
            raise FlowmapError(_missing(path), named_at) from None
        raise FlowmapError(f"Cannot read `{display_path(path)}`: {_reason(error)}.", named_at) from None
    if data.startswith(b"version https://git-lfs"):
        raise FlowmapError(
            "This is a Git LFS pointer, not the file. Run `git lfs pull`.", Position(Path(path))
        )
    return data


def _content_of(path: Path | str, size: int) -> bytes:
    """Uses `os.read`, because for small files `open` costs more than the read, and there can be thousands."""
    descriptor = os.open(path, _READ_BINARY)
    try:
        data = b""
        while piece := os.read(descriptor, size + 1):
            data += piece
        return data
    finally:
        os.close(descriptor)


def _missing(path: Path) -> str:
    if os.path.islink(path):
        return f"`{display_path(path)}` is a link to `{os.readlink(path)}`, which does not exist."
    try:
        siblings = os.listdir(path.parent)
    except OSError:
        siblings = []
    return f"`{display_path(path)}` does not exist.{did_you_mean(path.name, siblings)}"


def decode(data: bytes, file: Path) -> str:
    """UTF-8, UTF-16 or UTF-32 text, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FlowmapError("The text is not UTF-8. Save the file as UTF-8.", Position(file, line)) from None


def write_atomically(path: Path, data: bytes) -> None:
    """Writes the file so that even after a crash it is either the whole old file or the whole new one."""
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".flowmap-{os.urandom(8).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(scratch, data)
            if path.exists():
                scratch.chmod(stat.S_IMODE(path.stat().st_mode))
            os.replace(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)
    except (OSError, ValueError) as error:
        raise FlowmapError(f"Cannot write `{display_path(path)}`: {_reason(error)}.") from None


def write_durably(path: Path | str, data: bytes) -> None:
    """Writes a new file and flushes it to disk, so that it is safe to rename afterwards."""
    with open(path, "xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
