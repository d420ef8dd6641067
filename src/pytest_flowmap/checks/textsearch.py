"""Finds names of places in code, commands, parameters and SQL."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.escapes import AFTER_AN_ESCAPE, ESCAPE, SLASHES, pattern_for, unescaped
from pytest_flowmap.model.locations import DecidingText, Kind
from pytest_flowmap.model.nameindex import NameIndex, ascii_words
from pytest_flowmap.model.places import Row
from pytest_flowmap.model.prefixes import is_a_windows_path
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import masked_text

Owner = TypeVar("Owner")
# A shorter number could be a port or a size.
_SHORTEST_ID = 8
_WORD = lazy_regex(r"\w+")
_HOST = lazy_regex(r"^(?:\w+://[^/]*|[\w-]+(?:\.[\w-]+)+)")
_WHOLE_BUCKET = lazy_regex(r"(?:s3[an]?|gs)://[^/]+$")
_A_LOGIN = lazy_regex(r"(?i)(?:^|\.)(?:user[ _]?(?:name|id)?|login)$")
_MORE_OF_A_NAME = lazy_regex(r"\.\w")


class Name(Struct, Generic[Owner], frozen=True, gc=False):
    text: str
    kind: Kind
    owner: Owner | None
    """Whose name it is. None if the name is allowed here, such as this environment's own."""
    row: Row | None = None


class Mention(NamedTuple, Generic[Owner]):
    name: str
    """The name as the text spells it."""
    owner: Owner
    line: str
    position: Position | None
    is_certain: bool
    """Whether the word almost certainly means this place, and is not just an ordinary word."""


class TextSearch(Generic[Owner]):
    """Searches texts for names.

    The longest wins, so `lake-prod` is not taken for another environment's `lake`.
    """

    def __init__(self, names: Iterable[Name[Owner]]) -> None:
        self._names: dict[str, list[Name[Owner]]] = {}
        for name in names:
            self._names.setdefault(name.text.lower(), []).append(name)
        self.names = NameIndex(self._names)

    def names_in(self, text: DecidingText) -> Iterator[Name[Owner]]:
        return (name for _, names in self._matches(text) for name in names)

    def _matches(self, text: DecidingText) -> Iterator[tuple[re.Match[str], list[Name[Owner]]]]:
        present = candidates_in(text.text, self.names)
        if not present:
            return
        longest_first = tuple(sorted(present, key=len, reverse=True))
        databases = tuple(name for name in present if self._names[name][0].kind == "database")
        for match in _any_of(longest_first, databases).finditer(text.text):
            assert match.lastindex is not None
            spelled = unescaped(match[match.lastindex])
            names = [
                each for each in self._names[longest_first[match.lastindex - 1]] if _is_spelled(each, spelled)
            ]
            if not _goes_on_in_another_bucket(match):
                yield match, [each for each in names if not (text.is_data and each.kind == "database")]

    def mentions_in(
        self, text: DecidingText, belongs_here: Callable[[Owner], bool] = lambda owner: False
    ) -> Iterator[Mention[Owner]]:
        """The first mention of each name that does not belong here."""
        seen = set()
        for match, names in self._matches(text):
            group = match.lastindex or 0
            spelled = match[group]
            owners = [name.owner for name in names if name.owner is not None and not belongs_here(name.owner)]
            if owners and len(owners) == len(names) and group not in seen:
                seen.add(group)
                line, position = _line_at(text, match.start(group)), _position_at(text, match.start(group))
                yield Mention(spelled, owners[0], line, position, _is_certain(spelled, names, text))


# Each environment's test asks about the same texts.
@lru_cache(maxsize=1024)
def candidates_in(text: str, names: NameIndex) -> tuple[str, ...]:
    """The names whose words are all in the text. Most texts have none."""
    return tuple(names.among(_words_in(text)))


@lru_cache(maxsize=256)
def _words_in(text: str) -> set[bytes]:
    without_escapes, count = ESCAPE.subn(" ", text)
    return ascii_words(f"{text} {without_escapes}" if count else text)


def _is_spelled(name: Name[Owner], spelled: str) -> bool:
    """Whether the match has the name's case. Case is ignored for databases, hosts and Windows's paths."""
    if name.kind == "database" or (name.kind == "storage" and is_a_windows_path(name.text)):
        return True
    words, found = (
        _WORD.findall(_HOST.sub(lambda host: host[0].lower(), each)) for each in (name.text, spelled)
    )
    return set(words) <= set(found)


def _goes_on_in_another_bucket(match: re.Match[str]) -> bool:
    """Whether the match is only the start of another bucket's name, as in `s3://lake-dev.vendor.com`."""
    before = match.string[max(match.start() - len("s3a://"), 0) : match.end()]
    return bool(_WHOLE_BUCKET.search(before) and _MORE_OF_A_NAME.match(match.string, match.end()))


@lru_cache(maxsize=256)
def _any_of(names: tuple[str, ...], databases: tuple[str, ...]) -> re.Pattern[str]:
    """A regex that matches any of the names, with one group for each."""
    choices = "|".join(f"({_pattern_for(name, is_database=name in databases)})" for name in names)
    # A path may follow a host or a shell's `:-`, but not another folder.
    start = rf"(?:(?<![\w-])|(?<=:-)|{AFTER_AN_ESCAPE}|://[^/\s]+(?=/))"
    return re.compile(rf"{start}(?:{choices})(?![\w-])", re.IGNORECASE)


def _pattern_for(name: str, *, is_database: bool) -> str:
    """The regex for a name.

    Code may quote the parts of a database's name, add a port, or use other slashes.
    """
    if is_database:
        return r"""["`\]]?\.["`\[]?""".join(map(re.escape, name.split(".")))
    first, *rest = map(pattern_for, re.split(r"[/\\]+", name))
    return first + "".join(rf"(?::\d+)?{SLASHES}{part}" if first else f"{SLASHES}{part}" for part in rest)


def _is_certain(spelled: str, names: list[Name[Owner]], text: DecidingText) -> bool:
    """Whether the match is certain.

    A plain word such as `dr` is only if it is used as a database or bucket.
    """
    kinds = {name.kind for name in names}
    if kinds == {"storage"} and _A_LOGIN.search(text.field) and spelled == text.text:
        return False  # a user may well be named like a bucket
    is_an_id = "name" in kinds and len(spelled) >= _SHORTEST_ID and not spelled.isalpha()
    is_a_known_name = "name" in kinds and spelled in text.names
    if is_an_id or is_a_known_name or not spelled.isalnum():
        return True
    if text.role in ("unread", "secret"):
        return False
    leads_a_name = re.search(rf"(?<![\w.-])(?<!://){spelled}\.\w+(?:\.\w|\()", text.text)
    is_a_database = "database" in kinds and (spelled in text.databases or leads_a_name)
    return bool(is_a_database or ("storage" in kinds and re.search(rf"://{spelled}(?![\w.-])", text.text)))


def _line_at(text: DecidingText, start: int) -> str:
    return (text.text[:start].rpartition("\n")[2] + text.text[start:].partition("\n")[0]).strip()


def _position_at(text: DecidingText, start: int) -> Position | None:
    if text.position is None:
        return None
    return Position(text.position.file, (text.position.line or 1) + text.text.count("\n", 0, start))


def mentions_of(name: str, text: DecidingText) -> str:
    """What a baseline keeps, so that one more mention, or another statement in code, is a new fault."""
    counted = f"{name} x{text.text.lower().count(name.lower())}"
    lines = masked_text(text.text).splitlines() if text.role == "code" else []
    return " | ".join([counted, *(" ".join(line.split()) for line in lines if name.lower() in line.lower())])
