"""A package's files, whether it is a zip, a folder or one bare file."""

import errno
import io
import os
import unicodedata
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from propcache import cached_property

from pytest_flowmap.files import limits
from pytest_flowmap.files.disk import read_bytes
from pytest_flowmap.files.source import current_source
from pytest_flowmap.model.errors import FlowmapError, Position, display_path

_NEVER_CONTENT = frozenset({"__MACOSX", ".git"})
_DESKTOP_FILES = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_QUOTED_BYTES = 300
_UTF8_FLAG = 0x800
_UNIX_SYSTEMS = (3, 19)  # the zip format's numbers for Unix and macOS


class Archive(ABC):
    """Names are relative and use `/`. The top folder is the empty name."""

    path: Path
    content: bytes | None = None
    """The bytes of the zip or bare file. None for a folder."""
    _last_path: tuple[str | None, Path] = None, Path()

    @abstractmethod
    def listdir(self, folder: str = "") -> dict[str, bool]:
        """The folder's entries, sorted by name, and whether each is a folder.

        Empty if the folder is missing.
        """

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    def is_current(self) -> bool:
        """Whether everything that was read so far is unchanged on the disk."""
        try:
            return read_bytes(self.path) == self.content
        except FlowmapError:
            return False

    def is_file(self, name: str) -> bool:
        folder, _, leaf = name.rpartition("/")
        return self.listdir(folder).get(leaf) is False

    def is_dir(self, name: str) -> bool:
        folder, _, leaf = name.rpartition("/")
        return self.listdir(folder).get(leaf) is True

    def walk(self, folder: str = "", skipping: Collection[str] = ()) -> Iterator[str]:
        """Lists every file below `folder`, except the folders in `skipping` and clutter such as
        `.DS_Store`.
        """
        pending = [folder]
        while pending:
            current = pending.pop()
            if current in skipping:
                continue
            entries = _content(self.listdir(current))
            prefix = f"{current}/" if current else ""
            yield from (prefix + name for name, is_dir in entries.items() if not is_dir)
            pending += [prefix + name for name, is_dir in reversed(entries.items()) if is_dir]

    def find_root(self, is_root: Callable[[dict[str, bool]], bool]) -> str | None:
        """The prefix, empty or ending in `/`, of the first folder whose entries pass `is_root`.

        The search descends while a folder contains only one other folder, as zipping an unpacked export
        gives.
        """
        prefix = ""
        while not is_root(entries := self._content_at(prefix)):
            if len(entries) != 1 or not any(entries.values()):
                return None
            prefix += f"{next(iter(entries))}/"
        return prefix

    def _content_at(self, prefix: str) -> dict[str, bool]:
        """The folder's entries without clutter. Cached, since every platform searches for its own root."""
        if prefix not in self._contents:
            self._contents[prefix] = _content(self.listdir(prefix.removesuffix("/")))
        return self._contents[prefix]

    @cached_property
    def _contents(self) -> dict[str, dict[str, bool]]:
        return {}

    def position(self, name: str, line: int | None = None) -> Position:
        # Reading a member asks for its path several times, and joining a `Path` is slow.
        last = self._last_path
        if last[0] != name:
            last = self._last_path = name, self.path / name.lstrip("/")
        return Position(last[1], line)

    def nested(self, name: str) -> "ZipArchive":
        """The zip that is stored under `name`."""
        return ZipArchive(self.position(name).file, self.read(name))


def _content(entries: dict[str, bool]) -> dict[str, bool]:
    return {
        name: is_dir
        for name, is_dir in entries.items()
        if name not in _NEVER_CONTENT and name not in _DESKTOP_FILES and not name.startswith("._")
    }


class BareFile(Archive):
    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.content = self._content = content

    def listdir(self, folder: str = "") -> dict[str, bool]:
        return {} if folder else {self.path.name: False}

    def read(self, name: str) -> bytes:
        return self._content

    def position(self, name: str, line: int | None = None) -> Position:
        return Position(self.path, line)


class Folder(Archive):
    """Lists and reads only what is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listings: dict[str, dict[str, bool]] = {}
        self._digests: dict[str, int | None] = {}
        self._members = 0
        # Joining a `Path` for each file would cost half as much as reading the file.
        self._prefix = os.path.join(path, "")

    def listdir(self, folder: str = "") -> dict[str, bool]:
        if folder not in self._listings:
            self._listings[folder] = self._scan(folder)
            self._members += len(self._listings[folder])
            if self._members > limits.MEMBERS:
                raise FlowmapError(
                    f"The folder is past the limit of {limits.MEMBERS:,} files.", Position(self.path)
                )
        return self._listings[folder]

    def _scan(self, folder: str) -> dict[str, bool]:
        try:
            with os.scandir(os.path.join(self.path, folder)) as entries:
                return dict(sorted((entry.name, entry.is_dir()) for entry in entries))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}
        except OSError as error:
            if error.errno == errno.EINVAL:  # Windows's error for a file's name, or an invalid name
                return {}
            raise FlowmapError(f"Cannot list the folder: {error.strerror}.", self.position(folder)) from None

    def read(self, name: str) -> bytes:
        # If the read fails, None stays. Then `is_current` is False once the file has been fixed.
        self._digests[name] = None
        data = read_bytes(self._prefix + name)
        self._digests[name] = hash(data)
        return data

    def is_current(self) -> bool:
        try:
            if any(self._scan(folder) != listing for folder, listing in self._listings.items()):
                return False
            return all(
                hash(read_bytes(self._prefix + name)) == digest for name, digest in self._digests.items()
            )
        except FlowmapError:
            return False


class _Tally:
    """Adds up the unpacked size of a zip and the zips in it. A zip that is opened twice counts once."""

    def __init__(self) -> None:
        self._counted: set[Path] = set()
        self._total = 0

    def add(self, path: Path, size: int) -> int:
        if path not in self._counted:
            self._counted.add(path)
            self._total += size
        return self._total


class ZipArchive(Archive):
    def __init__(self, path: Path, content: bytes, outer: "ZipArchive | None" = None) -> None:
        self.path = path
        self.content = content
        self._depth: int = outer._depth + 1 if outer else 1
        # Shared with the outer zip, so that nesting cannot multiply the limit.
        self._tally: _Tally = outer._tally if outer else _Tally()
        if self._depth > limits.ZIP_NESTING:
            raise self._error(f"Zips are nested past the limit of {limits.ZIP_NESTING} levels.")
        # Count members by their signature in the raw bytes, since parsing a huge directory is already too
        # slow.
        if len(content) > limits.MEMBERS and content.count(b"PK\x01\x02") > limits.MEMBERS:
            raise self._error(f"The zip is past the limit of {limits.MEMBERS:,} members.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except _ZIP_FAULTS:
            raise self._error(f"The file {_not_a_zip(content)}. Export it again.") from None
        members = self._zip.infolist()
        if self._tally.add(path, sum(member.file_size for member in members)) > limits.UNPACKED_BYTES:
            raise self._error(f"The zip unpacks past the limit of {limits.UNPACKED_BYTES >> 30} GiB.")
        if any(member.flag_bits & 1 for member in members):
            raise self._error("The zip is encrypted. Zip it again without a password.")
        self.stored_names = [member.filename for member in members]
        """The raw name of every member, in order, including repeats, folders and clutter."""
        self._members = {_name_of(member): member for member in members}

    @cached_property
    def _listings(self) -> dict[str, dict[str, bool]]:
        listings: dict[str, dict[str, bool]] = {"": {}}
        for member in self._members:
            name, is_dir = member.rstrip("/"), member.endswith("/")
            # A zip need not list its folders, so add the folders above each name too.
            while name:
                folder, _, leaf = name.rpartition("/")
                is_listed = folder in listings
                listings.setdefault(folder, {})[leaf] = is_dir
                if is_listed:
                    break
                name, is_dir = folder, True
        return {
            folder: {name: entries[name] for name in sorted(entries)} for folder, entries in listings.items()
        }

    def listdir(self, folder: str = "") -> dict[str, bool]:
        return self._listings.get(folder, {})

    def read(self, name: str) -> bytes:
        member = self._members.get(name)
        if member is None:
            raise self._error(f"The zip has no member `{name}`.")
        if member.file_size > limits.FILE_BYTES:
            raise self._error(f"`{name}` is past the limit of {limits.FILE_BYTES >> 20} MiB.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self._error(f"`{name}` is not compressed with Deflate. Zip it again with default settings.")
        try:
            with self._zip.open(member) as file:
                # Read at most this size, so that a member with a false size cannot fill the memory.
                return file.read(member.file_size + 1)
        except _ZIP_FAULTS:
            raise self._error(f"`{name}` is damaged. Export the package again.") from None

    def fingerprint(self, name: str) -> tuple[int, int, int] | None:
        """A value that is equal for members with equal content. It needs no unpacking."""
        member = self._members.get(name)
        return (member.CRC, member.file_size, member.compress_size) if member else None

    def nested(self, name: str) -> "ZipArchive":
        return ZipArchive(self.position(name).file, self.read(name), self)

    def _error(self, message: str) -> FlowmapError:
        return FlowmapError(message, Position(self.path))


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    is_unflagged = not name.isascii() and not member.flag_bits & _UTF8_FLAG
    if is_unflagged and member.create_system in _UNIX_SYSTEMS:
        # `zipfile` decodes a name without the UTF-8 flag as DOS text, but Unix and macOS write UTF-8.
        name = name.encode("cp437").decode(errors="replace")
    # macOS stores `é` as `e` plus an accent. NFC joins them again.
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").lstrip("/")


def _not_a_zip(content: bytes) -> str:
    if not content:
        return "is empty"
    if content.startswith(b"PK"):
        return "is cut off or damaged"
    # A failed download saves the server's answer, which says why it failed.
    start = " ".join(content[:_QUOTED_BYTES].decode(errors="replace").split())
    return f"is not a zip. It starts with `{start}`" if start.isprintable() else "is not a zip"


def open_archive(path: Path, named_at: Position | None = None) -> Archive:
    current_source().need_matches(path, "**")
    if os.path.isdir(path):
        return Folder(path)
    content = read_bytes(path, named_at)
    if content.startswith(b"PK") or path.suffix.lower() == ".zip":
        return ZipArchive(path, content)
    if not content:
        raise FlowmapError(f"`{display_path(path)}` is empty.", named_at)
    return BareFile(path, content)
