"""A Data Hub project as it is on disk. Each file is listed or parsed once, and only when it is asked for."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from propcache import cached_property

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.disk import decode
from pytest_flowmap.files.node import Node, json_node
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.nameindex import NameIndex, ascii_words
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.platforms.datahub.package.build_script import BuildScript, applied_in, read_build_script
from pytest_flowmap.platforms.datahub.package.code import (
    JAVASCRIPT_SUFFIXES,
    XQUERY_SUFFIXES,
    Code,
    read_code,
)
from pytest_flowmap.platforms.datahub.package.lexing import without_comments
from pytest_flowmap.platforms.datahub.package.names import ENTITIES, STEP_TYPES, LegacyFlow, file_subject
from pytest_flowmap.platforms.datahub.package.properties import Properties, parse_properties

NO_EFFECT = ("description", "lastUpdated")
"""Keys of JSON files whose values have no effect on a deployment."""
_LINE_COMMENT = lazy_regex(r"^[ \t]*(?:[#!]|--).*", re.MULTILINE)
_HAS_LINE_COMMENTS = (".properties", ".yaml", ".yml", ".sql", ".sparql", ".rq", ".ttl", ".rules", ".sh")
_JSON_ESCAPE = lazy_regex(rb"\\.")
_XML_COMMENT = lazy_regex(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SURROGATE = lazy_regex("[\ud800-\udfff]")


class Project:
    """All paths are relative to the project's top folder."""

    def __init__(self, archive: Archive, root: str) -> None:
        self._archive = archive
        self._root = root
        self._contents: dict[str, bytes] = {}
        self._json: dict[tuple[str, str], Node] = {}
        self._properties: dict[str, Properties] = {}
        self._words: dict[bytes, set[bytes]] = {}
        self._unread: dict[str, UnreadPart] = {}
        self._code: dict[tuple[str, str], Code] = {}

    def listdir(self, folder: str = "") -> dict[str, bool]:
        """A folder's entries, and whether each is a folder."""
        return self._archive.listdir((self._root + folder).removesuffix("/"))

    def is_file(self, path: str) -> bool:
        return self._is_folder(path) is False

    def is_dir(self, path: str) -> bool:
        return self._is_folder(path) is True

    def _is_folder(self, path: str) -> bool | None:
        """None if the path does not exist. Case must match, even if the file system ignores it."""
        names = path.split("/")
        for depth, name in enumerate(names):
            is_folder = self.listdir("/".join(names[:depth])).get(name)
            if is_folder is None:
                return None
        return is_folder

    def folders(self, folder: str) -> list[str]:
        return [self._readable(folder, name) for name, is_dir in self.listdir(folder).items() if is_dir]

    def walk(self, folder: str, but: Collection[str] = ()) -> Iterator[str]:
        """Every file below `folder`, except those in the folders `but` and clutter such as `.DS_Store`."""
        if not folder or self.is_dir(folder):
            skipped = {self._root + name for name in but}
            for path in self._archive.walk((self._root + folder).removesuffix("/"), skipped):
                yield self._readable(folder, path.removeprefix(self._root))

    def _readable(self, folder: str, name: str) -> str:
        if not name.isascii() and _SURROGATE.search(name):
            raise FlowmapError("A name in this folder is not UTF-8. Rename it.", self.position(folder))
        return name

    def position(self, path: str, line: int | None = None) -> Position:
        return self._archive.position(self._root + path, line)

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = self.read_once(path)
        return self._contents[path]

    def read_once(self, path: str) -> bytes:
        """Reads a file without caching it, since a project may contain a lot of data."""
        return self._archive.read(self._root + path)

    def text(self, path: str) -> str:
        return decode(self.read(path), self.position(path).file)

    def script(self, path: str) -> str:
        """The text of a code file. Bytes that are not UTF-8 are replaced, since they may be in a comment."""
        return self.read(path).decode("utf-8-sig", "replace")

    def uncommented(self, path: str) -> str:
        """The text of any file, without comments. Every line keeps its number."""
        text = self.script(path)
        if path.endswith(XQUERY_SUFFIXES):
            return self.code(path, text).text
        if path.endswith((*JAVASCRIPT_SUFFIXES, ".json", ".gradle", ".kts", ".css")):
            return without_comments(text)
        comment = _LINE_COMMENT if path.endswith(_HAS_LINE_COMMENTS) else _XML_COMMENT
        return comment.sub(lambda match: "\n" * match[0].count("\n"), text)

    def may_contain(self, path: str, names: NameIndex) -> bool:
        """Whether the file has the words of one of these names."""
        data = self.read(path)
        if b"\\" in data and path.endswith(".json"):
            if b"\\u" in data:
                return True  # such an escape can spell any letter
            data = _JSON_ESCAPE.sub(b" ", data)
        # Cache by content: scaffolded flows have many identical files, and each environment asks again.
        if data not in self._words:
            self._words[data] = ascii_words(data)
        return bool(names.among(self._words[data]))

    def unread(self, path: str) -> UnreadPart:
        """The file as it is written, for the search for other environments' names."""
        if path not in self._unread:
            data = text = self.uncommented(path)
            if path.endswith(".json"):
                # With a token outside quotes, the file is not JSON until it is deployed. Search it as text.
                with suppress(FlowmapError):
                    data = self.json(path, text).value
            self._unread[path] = UnreadPart(file_subject(path), data, NO_EFFECT, self.position(path, 1))
        return self._unread[path]

    def json(self, path: str, text: str | None = None) -> Node:
        """The file as JSON. If a deployment changes the content first, pass the result as `text`."""
        key = path, self.text(path) if text is None else text
        if key not in self._json:
            self._json[key] = json_node(key[1], self.position(path).file)
        return self._json[key]

    def code(self, path: str, text: str) -> Code:
        """Parses a module's deployed text.

        Cached by text, since scaffolded flows have many identical modules.
        """
        key = path.rpartition(".")[2], text
        if key not in self._code:
            self._code[key] = read_code(path, text)
        return self._code[key]

    def properties(self, path: str, encoding: str = "latin-1") -> Properties | None:
        if path not in self._properties and self.is_file(path):
            self._properties[path] = parse_properties(self.read(path), self.position(path).file, encoding)
        return self._properties.get(path)

    @cached_property
    def build_script(self) -> BuildScript:
        for path in ("build.gradle", "build.gradle.kts"):
            if self.is_file(path):
                paths = [path, *filter(self.is_file, applied_in(self.script(path)))]
                return read_build_script({each: self.script(each) for each in paths})
        return BuildScript()

    @cached_property
    def flow_folders(self) -> list[LegacyFlow]:
        """Every folder `plugins/entities/<entity>/<kind>/<name>`, whether or not it is really a flow."""
        return [
            LegacyFlow(entity, kind, name)
            for entity in self.folders(ENTITIES)
            for kind in STEP_TYPES
            for name in self.folders(f"{ENTITIES}/{entity}/{kind}")
        ]

    @cached_property
    def legacy_flows(self) -> list[LegacyFlow]:
        """The folders that 4.3 itself runs as flows."""
        return [
            flow for flow in self.flow_folders if flow.name != "REST" and self.is_file(flow.properties_file)
        ]

    @cached_property
    def has_artifacts(self) -> bool:
        """Whether the project contains a flow, a step or a definition of 5.x or 6.x."""
        paths = (path for folder in ("flows", "steps", "step-definitions") for path in self.walk(folder))
        return any(path.endswith((".flow.json", ".step.json")) for path in paths)
