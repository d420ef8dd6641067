"""Finds the files that go to the Secure Agent: parameter files, and the override files beside them."""

import os
from pathlib import Path

from pytest_flowmap.files.archive import Folder
from pytest_flowmap.files.disk import read_bytes
from pytest_flowmap.files.node import Node
from pytest_flowmap.files.source import current_source
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.text import Suggester
from pytest_flowmap.platforms.informatica.rules.findings import report_on, stand_in
from pytest_flowmap.platforms.informatica.rules.override_file import Override, read_overrides
from pytest_flowmap.platforms.informatica.rules.parameter_file import (
    Line,
    ParameterFile,
    Row,
    WrongEncoding,
    garbled_rows,
    rows_in,
    with_lines,
)

SOURCE = "sourceParameterFile"
_PREFIX = "FILE:"
_NO_PATH = Path()

DerivedRows = dict[str, dict[str, list[Row]]]
"""By the file's name, and then by heading."""


def leaf_of(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


class ShippedFiles:
    """What one key of `rules` names. Names are matched with their case, as an agent on Linux does."""

    def __init__(
        self,
        key: str,
        node: Node | None,
        log: Log,
        derived: DerivedRows | None = None,
        source: "ShippedFiles | None" = None,
    ) -> None:
        """Files that flowmap writes whole take their override files from `source`."""
        self._source = source if node is None else None
        self.rule = stand_in(key, key, node.position if node else None)
        self.is_given = node is not None
        self._log, self._derived = log, derived or {}
        self.path = node.path() if node else _NO_PATH
        if node:
            current_source().need(self.path)
        self.is_single = node is not None and not os.path.isdir(self.path)
        self._folder = self.path.parent if self.is_single else self.path
        self._found = {self.path.name: True} if self.is_single else {}
        self._listing: set[str] = set()
        self._suggest = Suggester()
        self.files: dict[tuple[str, str], ParameterFile] = {}
        """Those that were read, by name and encoding."""
        self.contents: dict[str, bytes] = {}
        """Each file that was read, as it is shipped."""
        self._overrides: dict[str, list[Override]] = {}
        if node and self.is_single:
            self.contents[self.path.name] = node.read_bytes()

    @property
    def _beside(self) -> "ShippedFiles":
        return self._source or self

    def name_for(self, asked: str | None) -> str | None:
        """The name here of the file that a task asks for. A single file stands in for any."""
        if not asked:
            return None
        return self.path.name if self.is_single else leaf_of(asked)

    def single_file(self, encoding: str) -> ParameterFile | None:
        return self.file_for(self.path.name, encoding) if self.is_single else None

    def file_for(self, asked: str | None, encoding: str) -> ParameterFile | None:
        name = self.name_for(asked)
        if name is None or not (self._is_in_folder(name) or name in self._derived):
            return None
        if (name, encoding) not in self.files:
            self.files[name, encoding] = self._read(name, encoding)
        return self.files[name, encoding]

    def advice_on(self, missing: str) -> str:
        return self._suggest(missing, Folder(self._folder).listdir())

    def unread_beside_derived(self) -> dict[str, list[str]]:
        """For each file that `derive` writes from nothing, the files of the folder that nothing reads."""
        absent = [name for name in self._derived if not self._is_in_folder(name)]
        if not self.is_given or self.is_single or not absent:
            return {}
        listed = Folder(self._folder).listdir()
        files = [name for name, is_folder in listed.items() if not is_folder and not name.startswith(".")]
        unread = [name for name in files if name not in self.contents]
        return dict.fromkeys(absent, unread)

    def _is_listed(self, name: str) -> bool:
        """In this very case, which some file systems ignore. A revision's files appear as they are needed."""
        if name not in self._listing:
            self._listing = set(os.listdir(self._folder))
        return name in self._listing

    def _is_in_folder(self, name: str) -> bool:
        if self.is_given and name not in self._found:
            path = self._folder / name
            current_source().need(path)
            self._found[name] = os.path.isfile(path) and self._is_listed(name)
        return self._found.get(name, False)

    def _read(self, name: str, encoding: str) -> ParameterFile:
        path, kind = self._folder / name, self.rule.kind
        rows: list[Row] = []
        try:
            if self._is_in_folder(name):
                self.contents[name] = read_bytes(path, self.rule.position)
                rows = rows_in(self.contents[name], path, encoding)
                self._check_encoding(rows, path, encoding)
            if name in self._derived:
                rows = with_lines(rows, self._derived[name])
                self.contents[name] = _encoded(rows, name, encoding)
        except FlowmapError as error:
            code = "ignored-rule" if isinstance(error, WrongEncoding) else "invalid-rule"
            self._report(name, code, error.message, error.position)
            if kind != SOURCE:  # the source's file moves nothing, so the rules still apply
                self._log.is_complete = False
            rows = []
        return ParameterFile(rows, path, kind)

    def _check_encoding(self, rows: list[Row], path: Path, encoding: str) -> None:
        if garbled := garbled_rows(rows, encoding):
            message = (
                f"This line is UTF-8, but `{path.name}` is read as {encoding}, so the task gets other "
                f"characters. Save the file as {encoding}, or choose UTF-8 in the task."
            )
            self._report(path.name, "invalid-value", message, Position(path, garbled[0].number))

    def _report(self, name: str, code: str, message: str, position: Position | None) -> None:
        """The source's file often has the same name as the shipped one, so it is called by its key."""
        rule = stand_in(self.rule.kind, SOURCE if self.rule.kind == SOURCE else name, position)
        report_on(rule, self._log, "error", code, message)

    def overrides(self, line: Line) -> list[Override]:
        name = line.value.removeprefix(_PREFIX)
        if not line.value.startswith(_PREFIX):
            message = f"The value must be `{_PREFIX}` and the file's name, as in `{_PREFIX}partitions.json`."
            report_on(line, self._log, "error", "invalid-rule", message)
        elif "/" in name or "\\" in name:
            message = (
                f"`{name}` must be in the same folder as the parameter file. Put it there, and give only "
                "its name."
            )
            report_on(line, self._log, "error", "invalid-rule", message, "not beside")
        elif name in self._overrides:
            return self._overrides[name]
        elif not self._beside._is_in_folder(name):
            message = f"There is no `{name}` beside the parameter file.{self._beside.advice_on(name)}"
            report_on(line, self._log, "error", "missing-reference", message, "no override file")
        else:
            path = self._beside._folder / name
            self.contents[name] = read_bytes(path, line.position)
            self._overrides[name] = read_overrides(self.contents[name], path, self._log)
            return self._overrides[name]
        return []


def _encoded(rows: list[Row], name: str, encoding: str) -> bytes:
    try:
        return "\n".join(row.text for row in rows).encode(encoding)
    except (LookupError, ValueError):
        raise FlowmapError(
            f"`{name}` is read as {encoding}, which cannot encode the derived lines."
        ) from None
