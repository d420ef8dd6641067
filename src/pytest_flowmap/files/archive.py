"""A package's files, whether it is a zip, a folder or one bare file."""

import io
import os
import struct
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from pytest_flowmap.files import limits
from pytest_flowmap.files.disk import read_bytes
from pytest_flowmap.model.errors import FlowmapError, Position, display_path

_NEVER_CONTENT = frozenset({"__MACOSX", ".git"})
_DESKTOP_FILES = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
# The fixed part of a member's own header: its signature, and the lengths of its name and extra field.
_MEMBER_HEADER = struct.Struct("<4s22xHH")


class Archive(ABC):
    """Names are relative and use `/`. The top folder is the empty name."""

    path: Path
    content: bytes | None = None
    """The bytes of the zip or bare file. A folder has none."""

    @abstractmethod
    def listdir(self, folder: str = "") -> dict[str, bool]:
        """Each entry's name, ascending, and whether it is a folder. A missing folder has none."""

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    def is_current(self) -> bool:
        """Whether everything read so far is still what the disk holds."""
        return self.path.is_file() and read_bytes(self.path) == self.content

    def is_file(self, name: str) -> bool:
        folder, _, leaf = name.rpartition("/")
        return self.listdir(folder).get(leaf) is False

    def is_dir(self, name: str) -> bool:
        folder, _, leaf = name.rpartition("/")
        return self.listdir(folder).get(leaf) is True

    def walk(self, folder: str = "") -> Iterator[str]:
        """Every file below `folder`, but for what desktops and Git leave behind."""
        pending = [folder]
        while pending:
            current = pending.pop()
            entries = _content(self.listdir(current))
            prefix = f"{current}/" if current else ""
            yield from (prefix + name for name, is_dir in entries.items() if not is_dir)
            pending += [prefix + name for name, is_dir in reversed(entries.items()) if is_dir]

    def find_root(self, is_root: Callable[[dict[str, bool]], bool]) -> str | None:
        """The prefix, empty or ending in `/`, of the first listing that passes the test.

        It looks through lone folders, which is what zipping an unpacked export adds.
        """
        prefix = ""
        while not is_root(entries := _content(self.listdir(prefix.removesuffix("/")))):
            if len(entries) != 1 or not any(entries.values()):
                return None
            prefix += f"{next(iter(entries))}/"
        return prefix

    def position(self, name: str, line: int | None = None) -> Position:
        return Position(self.path / name.lstrip("/"), line)

    def nested(self, name: str) -> "ZipArchive":
        """The zip that is stored under `name`."""
        return ZipArchive(self.position(name).file, self.read(name))


def _content(entries: dict[str, bool]) -> dict[str, bool]:
    # Most listings are clean, and a large one is asked for by every platform in turn.
    names = entries.keys()
    if names.isdisjoint(_NEVER_CONTENT | _DESKTOP_FILES) and "/._" not in "/" + "/".join(names):
        return entries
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
            raise FlowmapError(f"Cannot list the folder: {error.strerror}.", self.position(folder)) from None

    def read(self, name: str) -> bytes:
        # A read that fails leaves None, so that its error is not kept once the file is mended.
        self._digests[name] = None
        data = read_bytes(self.path / name)
        self._digests[name] = hash(data)
        return data

    def is_current(self) -> bool:
        try:
            return all(self._scan(folder) == listing for folder, listing in self._listings.items()) and all(
                hash(read_bytes(self.path / name)) == digest for name, digest in self._digests.items()
            )
        except FlowmapError:
            return False


class _Tally:
    """The unpacked size of a zip and the zips in it. One that is opened twice counts once."""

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
        self.content = self._content = content
        self._depth: int = outer._depth + 1 if outer else 1
        # Shared with the outer zip, so that nesting cannot multiply the limit.
        self._tally: _Tally = outer._tally if outer else _Tally()
        if self._depth > limits.ZIP_NESTING:
            raise self._error(f"Zips are nested past the limit of {limits.ZIP_NESTING} levels.")
        # Counted in the raw bytes, since reading a huge directory is itself the cost.
        if content.count(b"PK\x01\x02") > limits.MEMBERS:
            raise self._error(f"The zip is past the limit of {limits.MEMBERS:,} members.")
        try:
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        except _ZIP_FAULTS:
            problem = "is cut off or damaged" if content.startswith(b"PK") else "is not a zip"
            raise self._error(f"The file {problem if content else 'is empty'}. Export it again.") from None
        if self._tally.add(path, sum(member.file_size for member in members)) > limits.UNPACKED_BYTES:
            raise self._error(f"The zip unpacks past the limit of {limits.UNPACKED_BYTES >> 30} GiB.")
        if any(member.flag_bits & 1 for member in members):
            raise self._error("The zip is encrypted. Zip it again without a password.")
        self.stored_names = [member.filename for member in members]
        """Every member as the zip has it: in order, with repeats, folders and litter."""
        self._members = {name: member for member in members if (name := _tidy(member))}

    @cached_property
    def _listings(self) -> dict[str, dict[str, bool]]:
        listings = {"": {name: False for name in self._members if "/" not in name}}
        for name in (name for name in self._members if "/" in name):
            is_dir, name = name.endswith("/"), name.rstrip("/")
            while name:
                folder, _, leaf = name.rpartition("/")
                is_known = folder in listings
                listings.setdefault(folder, {})[leaf] = is_dir
                name, is_dir = "" if is_known else folder, True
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
            return _unpack(self._content, member)
        except (*_ZIP_FAULTS, struct.error):
            raise self._error(f"`{name}` is damaged. Export the package again.") from None

    def nested(self, name: str) -> "ZipArchive":
        return ZipArchive(self.position(name).file, self.read(name), self)

    def _error(self, message: str) -> FlowmapError:
        return FlowmapError(message, Position(self.path))


def _unpack(content: bytes, member: zipfile.ZipInfo) -> bytes:
    """Three times as fast as `ZipFile.read` on small members, of which an export can have 100,000."""
    signature, name_length, extra_length = _MEMBER_HEADER.unpack_from(content, member.header_offset)
    start = member.header_offset + _MEMBER_HEADER.size + name_length + extra_length
    # Deflate adds little to any data, so a larger claim is no reason to copy more.
    data = content[start : start + min(member.compress_size, 2 * member.file_size + 1024)]
    if member.compress_type == zipfile.ZIP_DEFLATED:
        # With a size given, a member that lies about its own cannot fill the memory.
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, member.file_size + 1)
    if signature != b"PK\x03\x04" or len(data) != member.file_size or zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile
    return data


def _tidy(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not name.isascii() and not member.flag_bits & 0x800:
        # macOS and Info-ZIP write UTF-8 names without saying so.
        meant = name.encode("cp437", "replace").decode(errors="replace")
        name = name if "\ufffd" in meant else meant
    return name.replace("\\", "/").removeprefix("./").lstrip("/")


def open_archive(path: Path, named_at: Position | None = None) -> Archive:
    if os.path.isdir(path):
        return Folder(path)
    content = read_bytes(path, named_at)
    if content.startswith(b"PK") or path.suffix.lower() == ".zip":
        return ZipArchive(path, content)
    if not content:
        raise FlowmapError(f"`{display_path(path)}` is empty.", named_at)
    return BareFile(path, content)
