"""Reads a parameter file as the Secure Agent would. What it would ignore is kept for the checks."""

import codecs
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from propcache import cached_property

from pytest_flowmap.files.jsontext import conflict_error
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.rules import DERIVED, Rule
from pytest_flowmap.model.secrets import is_secret_setting, secret_spans
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.typos import TypoIndex
from pytest_flowmap.platforms.informatica.rules.findings import stand_in

MARKER = "#USE_SECTIONS"
GLOBAL = "[Global]"
OVERRIDE = "$$mtTaskOverride.path"
NO_HEADING = "(no section)"

_LINE_END = lazy_regex(r"\r\n|\r|\n")
# The second line of a broken value, such as SQL or a Base64 key, must not be shown as an assignment.
_ASSIGNMENT = lazy_regex(r"\$[^\s=]*\s*=|[^\s=]+\s*=+[^=]")
_POWERCENTER = lazy_regex(r"\.(WF|WT|ST):|^\[Service:", re.I)
_LIKE_A_COMMENT = lazy_regex(r"--|;|/\*|(?i:rem)\b|[^\w()']+$")
_UNFINISHED_SQL = lazy_regex(r"\b(?:select|from|join|where)\s*$", re.IGNORECASE)
_LIKE_THE_OVERRIDE = TypoIndex(("mtTaskOverride.path", "mtTaskOverride", "mtOverride.path"))
_NO_PART_OF_A_NAME = lazy_regex(r"[^\w.-]")


class Row(NamedTuple):
    """One line of text. A line that flowmap derived has the name of its rule, and no line number."""

    text: str
    number: int | None = None
    derived_as: str | None = None


def contains_a_secret(name: str, value: str) -> bool:
    return is_secret_setting(name, value) or bool(secret_spans(name, value))


class Line(Rule, frozen=True, kw_only=True):
    """One assignment. The parameter and the value keep their spaces and quotes."""

    parameter: str
    value: str
    section: str

    @property
    def is_meant_as_override(self) -> bool:
        name = loose(self.parameter)
        spellings = (name, name.partition(".")[0])
        return name.startswith("mt") and any(map(_LIKE_THE_OVERRIDE.meant_by, spellings))

    @property
    def is_empty(self) -> bool:
        """An empty value leaves the saved one in force."""
        return self.value in ("", "<null>")

    @property
    def has_a_secret(self) -> bool:
        return contains_a_secret(self.parameter, self.value)

    @property
    def where(self) -> str:
        number = self.position.line if self.position else None
        return f"line {number}" if number else f"`{self.name}`"


class Section:
    def __init__(self, heading: str, kind: str, position: Position) -> None:
        self.heading = heading
        self.parts = tuple(heading[1:-1].split("].["))
        file = position.file.name
        self.rule = stand_in(kind, f"{file} {heading}" if heading.startswith("[") else file, position)
        self.lines: dict[str, Line] = {}

    @cached_property
    def alike(self) -> dict[str, list[Line]]:
        """The lines, grouped by their names as `loose` simplifies them."""
        alike: dict[str, list[Line]] = {}
        for name, line in self.lines.items():
            alike.setdefault(loose(name), []).append(line)
        return alike

    @cached_property
    def system_names(self) -> list[str]:
        """The agent's own variables, which apply to every task."""
        return [name for name in self.lines if name.startswith("$PM")]


class Skipped(NamedTuple):
    section: Section
    reason: Literal["malformed", "powercenter", "repeated", "no marker"]
    first: Section | None = None
    """The earlier section with the same heading, if there is one."""


def loose(name: str) -> str:
    """The name in lower case, without spaces, dollar signs, quotes and brackets."""
    return _NO_PART_OF_A_NAME.sub("", name).casefold()


@lru_cache(maxsize=1024)
def parameter_subject(name: str) -> Subject:
    """Links a faulty line to the parameter that it was meant to set, in any task and any spelling."""
    return Subject("parameter", loose(name))


class WrongEncoding(FlowmapError):
    pass


def rows_in(data: bytes, path: Path, encoding: str) -> list[Row]:
    problem = (
        f"`{path.name}` is read as {encoding}, and is not plain text in that encoding, so its lines do not "
        f"take effect. Save it as {encoding} without a byte-order mark (BOM)."
    )
    try:
        text = data.decode(encoding)
    except (LookupError, ValueError) as error:
        number = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise WrongEncoding(problem, Position(path, number)) from None
    if data.startswith(codecs.BOM_UTF8) or "\0" in text:
        raise WrongEncoding(problem, Position(path, 1))
    if conflict := conflict_error(text, path):
        raise conflict
    return [Row(line, number) for number, line in enumerate(_LINE_END.split(text), 1)]


def garbled_rows(rows: list[Row], encoding: str) -> list[Row]:
    """The lines that were saved as UTF-8, and that the task's encoding would turn into other characters."""
    garbled = []
    for row in rows:
        if row.text.isascii() or row.text.lstrip().startswith(("#", "//")):
            continue
        try:
            meant = row.text.encode(encoding).decode("utf-8")
        except ValueError:
            # In a file that is really in this encoding, a short value can be valid UTF-8 by chance.
            return []
        if meant != row.text and not meant.isascii():
            garbled.append(row)
    return garbled


class ParameterFile:
    """`top` has the lines above the first heading. `shared` and `named` are the sections that are read."""

    def __init__(self, rows: list[Row], path: Path, kind: str) -> None:
        self.rows, self.path, self._kind = rows, path, kind
        self.has_marker = bool(rows) and rows[0].text.rstrip() == MARKER
        self.has_headings = False
        self.top = Section(MARKER if self.has_marker else NO_HEADING, kind, Position(path, 1))
        self.shared: Section | None = None
        self.named: dict[tuple[str, ...], Section] = {}
        self.skipped: list[Skipped] = []
        self.unread_rows: list[tuple[Row, Line | None]] = []
        """Each row that is not a comment, heading or assignment, with the line that it seems to continue."""
        self.repeats: list[tuple[Line, Line]] = []
        """Pairs of lines with the same name in one section: the line that counts, and the repeat."""
        self.padded: list[Section] = []
        """The sections whose headings have spaces around them."""
        self._read()
        if not self.has_marker:
            self.skipped += [Skipped(section, "no marker") for section in self.named.values()]
            self.named = {}

    @property
    def shared_sections(self) -> list[Section]:
        return [self.top, self.shared] if self.shared else [self.top]

    @property
    def sections(self) -> list[Section]:
        return [*self.shared_sections, *self.named.values()]

    def _read(self) -> None:
        section = self.top
        last: Line | None = None
        for row in self.rows:
            text = row.text.strip()
            is_sentence = last is not None and " " in last.value.strip()
            if not text or text.startswith(("#", "//")):
                last = last if is_sentence else None
            elif last and text.startswith("[") and is_sentence and _UNFINISHED_SQL.search(last.value):
                # SQL Server's `[dbo].[Orders]` looks like a heading.
                self.unread_rows.append((row, last))
                last = None
            elif text.startswith("["):
                section, last = self._open(row), None
            elif _ASSIGNMENT.match(text) and (text.startswith("$") or not is_sentence):
                last = self._assign(section, row)
            else:
                stands_alone = text.startswith("$") or _LIKE_A_COMMENT.match(text)
                self.unread_rows.append((row, None if stands_alone else last))

    def _open(self, row: Row) -> Section:
        """Starts a section. The lines below a skipped heading still belong to that section."""
        self.has_headings = True
        heading = row.text.strip()
        position = Position(self.path, row.number)
        if not heading.endswith("]") or "=" in heading:
            # What follows a broken heading is left out, since it may be a value.
            section = Section(f"[line {row.number}]", self._kind, position)
            self.skipped.append(Skipped(section, "malformed"))
            return section
        section = Section(heading, self._kind, position)
        is_global = heading.casefold() == GLOBAL.casefold()
        first = self.shared if is_global else self.named.get(section.parts)
        if _POWERCENTER.search(heading):
            self.skipped.append(Skipped(section, "powercenter"))
        elif first:
            self.skipped.append(Skipped(section, "repeated", first))
        elif is_global:
            self.shared = section
        else:
            self.named[section.parts] = section
        if row.text != heading:
            self.padded.append(section)
        return section

    def _assign(self, section: Section, row: Row) -> Line:
        # Thousands of sections repeat the same names and values.
        name, _, value = map(sys.intern, row.text.partition("="))
        line = Line(
            kind=DERIVED if row.derived_as else self._kind,
            name=row.derived_as or f"{section.rule.name} {name}",
            summary=f"{section.rule.name} {name} = `{value}`" if row.derived_as else f"= `{value}`",
            body={"file": self.path.name, "section": section.heading, "sets": {name: value}},
            position=None if row.derived_as else Position(self.path, row.number),
            parameter=name,
            value=value,
            section=section.heading,
        )
        first = section.lines.setdefault(name, line)
        if first is not line:
            self.repeats.append((first, line))
        return line


def with_lines(rows: list[Row], added: dict[str, list[Row]]) -> list[Row]:
    """Adds the lines, each below its heading. A file that has no headings does not get any."""
    rows = list(rows) or [Row(MARKER)]
    has_marker = rows[0].text.rstrip() == MARKER
    has_headings = any(row.text.lstrip().startswith("[") for row in rows)
    while len(rows) > 1 and not rows[-1].text:
        rows.pop()
    if set(added) == {GLOBAL} and not has_marker and not has_headings:
        return [*rows, *added[GLOBAL], Row("")]
    merged = [] if has_marker or set(added) == {GLOBAL} else [Row(MARKER)]
    pending = dict(added)
    for row in rows:
        heading = row.text.strip()
        merged += [row, *pending.pop(GLOBAL if heading.casefold() == GLOBAL.casefold() else heading, [])]
    for heading, lines in pending.items():
        merged += [Row(""), Row(heading), *lines]
    return [*merged, Row("")]
