"""Sorts what is left of parsed SQL beside its tables, so that all of it can be searched."""

import re
from functools import lru_cache
from itertools import compress, count
from typing import NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sql import PARAMETER, STRING, Tables, with_plain_names, without_comments
from pytest_flowmap.platforms.sqlstatements import between_semicolons

_TOKEN = lazy_regex(rf"""{STRING}|(?:[^\s,;()=<>+*|'"`\[]++|"[^"]*+"|`[^`]*+`|\[[^\]]*+\])++|;""")
_QUOTES = str.maketrans("", "", '"`[]')
_PLAIN_PARTS = lazy_regex(r"[\w$#. ]+")
# In these statements, a word by itself is a column, an alias or a keyword. In `USE a` it is a database.
_ON_ROWS = lazy_regex(
    r"(?:select|with|insert|update|delete|merge|create (?:\w+ ){0,3}?(?:table|view))\b", re.IGNORECASE
)
_TELLING_WORDS = 5


class Rest(NamedTuple):
    strings: list[str]
    """The string literals of queries and of statements that change rows, with their quotes."""
    names: list[str]
    """What may name a database: functions, sequences, links, and all of a `USE` or `SET`."""
    words: list[str]
    """Columns, aliases and keywords. These name no database, but one may be a server or a role."""
    aliases: set[str]
    """The words that follow a table, in lower case."""


@lru_cache(maxsize=4096)
def rest_of(sql: str, tables: Tables) -> Rest:
    tokens = _TOKEN.findall(with_plain_names(without_comments(sql)))
    on_rows, others = _by_kind_of_statement(tokens)
    of_tables = {part for name in (*tables.read, *tables.written) for part in _runs_of_parts(name)}
    own_names = {_plain(name).rpartition(".")[2] for name in (*tables.read, *tables.written)}
    rest = Rest([], [], [], _aliases_in(tokens, {token for token in on_rows if _plain(token) in of_tables}))
    # `a.b` is a column if `a` occurs by itself. `a.b.c` is a column's field only if `a` stands for a table.
    of_fields = own_names | rest.aliases
    of_columns = of_fields.union(_plain(token) for token in on_rows if "." not in token)
    for token in on_rows | others:
        if token.startswith("'"):
            (rest.names if token in others else rest.strings).append(token)
            continue
        name, link = _name_and_link(token) if "@" in token else (token, "")
        if link:
            rest.names.append(link)
        plain = _plain(name)
        if plain in of_tables or plain.rpartition(".")[0] in of_tables:
            continue
        first, dot, inner = plain.partition(".")
        qualifiers = of_fields if "." in inner else of_columns
        if token in others or (dot and not (first in qualifiers and _PLAIN_PARTS.fullmatch(plain))):
            rest.names.append(name)
        elif "$" not in name or not PARAMETER.fullmatch(name):  # a parameter's value is searched by itself
            rest.words.append(name)
    return rest


def _aliases_in(tokens: list[str], tables: set[str]) -> set[str]:
    aliases = set()
    for index in compress(count(1), map(tables.__contains__, tokens)):
        following = [_plain(token) for token in tokens[index : index + 2]]
        aliases.update(following[1:] if following[:1] == ["as"] else following[:1])
    return aliases


def _by_kind_of_statement(tokens: list[str]) -> tuple[dict[str, None], dict[str, None]]:
    """The distinct tokens of the statements on rows, and those of the other statements."""
    on_rows: dict[str, None] = {}
    others: dict[str, None] = {}
    for statement in between_semicolons(tokens):
        kind = on_rows if _ON_ROWS.match(" ".join(statement[:_TELLING_WORDS])) else others
        kind.update(dict.fromkeys(statement))
    return on_rows, others


@lru_cache(maxsize=16384)
def _plain(name: str) -> str:
    return name.partition("@")[0].translate(_QUOTES).replace("..", ".").casefold()


def _runs_of_parts(table: str) -> list[str]:
    """`a`, `a.b` and `b` for `a.b`. After `USE`, the SQL has a table's name in pieces."""
    parts = _plain(table).split(".")
    return [".".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)]


def _name_and_link(token: str) -> tuple[str, str]:
    """Splits a table from its link, as in `a.b@link`, or a stage from its folder, as in `@a.b/folder`."""
    name, _, rest = token.lstrip("@").partition("/" if token.startswith("@") else "@")
    return name, rest
