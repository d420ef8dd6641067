"""Splits an SQL script into statements. sqlglot cannot, since it refuses a script for one unknown part."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sql import COMMENT, LONGEST, STRING, Reading, Tables, reading_of, tables_in

_FLAGS = re.IGNORECASE | re.DOTALL
# BigQuery has strings in three quotes. Elsewhere, three quotes start a string whose first character is one.
_LONG_STRING = r"\"{3}.*?\"{3}|'{3}.*?'{3}"
_BODY = r"\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
_QUOTED = rf"""{_BODY}|{STRING}|"[^"]*"|`[^`\n]*`|\[[^\]\n']*\]"""
# In a path, as in `REMOVE @stage/in/*`, `/*` and `--` start no comment.
_PATH = r"""(?:@[\w.%~$]+|\w+:/)/[^\s;'")]*"""
# On a line by itself, SQL Server's `GO` ends a statement, and so does Oracle's `/` after a block.
_END = r"\n[ \t]*GO(?=[ \t\r]*(?:\n|\Z))|;\s*\n[ \t]*/(?=[ \t\r]*(?:\n|\Z))"
_TOKEN = rf"{_QUOTED}|{_PATH}|(?P<end>{_END})|(?P<comment>{COMMENT})|[\w$@.]+|."
_MYSQL_TOKEN = rf"{_QUOTED}|(?P<comment>{COMMENT}|#[^\n]*)|[\w$@.]+|."
_TOKENS = {"bigquery": f"{_LONG_STRING}|{_MYSQL_TOKEN}", "mysql": _MYSQL_TOKEN}
# `$$BEGIN` and `$$DECLARE` start the body of a procedure.
_PARAMETER = r"\$\$(?!(?:BEGIN|DECLARE)\s)[^\W\d][\w$@.]*"
_STAND_INS = {"comment": " ", "end": ";"}

_CONTROL_WORD = lazy_regex(
    r"\s*(?:\w+\s*:\s*)?(?:BEGIN|END|DECLARE|IF|ELSE|ELSE?IF|CASE|WHEN|WHILE|FOR|LOOP|REPEAT|EXCEPTION)\b",
    _FLAGS,
)
_FIRST_WORD = lazy_regex(
    r"SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|TRUNCATE|CREATE|ALTER|DROP|USE|COPY|UNLOAD|EXPORT|LOAD"
    r"|GRANT|REVOKE|EXPLAIN",
    _FLAGS,
)
_STARTS_A_BLOCK = lazy_regex(r"\bDECLARE\b|\bBEGIN\b(?!\s*(?:;|TRAN(?:SACTION)?\b|WORK\b))", _FLAGS)
# A name with three parts is always a table.
_INTO_A_SHORT_NAME = lazy_regex(
    r"\s*(?:SELECT|WITH)\b.*?(?<!INSERT)(?<!MERGE)\s++INTO\s++(?!TEMP\b|#|[^\s.,]+\.[^\s.,]*\.)", _FLAGS
)


class Statement(NamedTuple):
    text: str
    """Without comments."""
    may_set_a_variable: bool
    """In a block, the `n` of `SELECT … INTO n` is a variable in most databases, and a table in others."""


@lru_cache(maxsize=1024)
def reading_of_all(script: str, dialect: str | None) -> Reading:
    """The script's tables. A statement that is not understood hides only its own."""
    if len(script) > LONGEST:
        return Reading(Tables(), {}, is_complete=False)
    if tables_in(script, dialect) is not None:
        return reading_of([script], dialect)
    statements = statements_in(script, dialect)
    certain = [statement.text for statement in statements if not statement.may_set_a_variable]
    reading = reading_of(certain, dialect)
    return reading if len(certain) == len(statements) else reading._replace(is_complete=False)


@lru_cache(maxsize=1024)
def statements_in(script: str, dialect: str | None, *, has_parameters: bool = False) -> list[Statement]:
    """The statements, also those inside blocks, conditions and loops. A string is never split.

    With `has_parameters`, `$$name` is a parameter, and does not start a body between two `$$`.
    """
    matches = _token_of(dialect or "", has_parameters).finditer(script)
    tokens = [_STAND_INS.get(match.lastgroup or "", match[0]) for match in matches]
    texts = ["".join(part) for run in between_semicolons(tokens) for part in _control_and_statement(run)]
    has_block = _STARTS_A_BLOCK.search("".join(token for token in tokens if token[0] != "'")) is not None
    return [
        Statement(text, has_block and _INTO_A_SHORT_NAME.match(text) is not None)
        for text in texts
        if text.strip()
    ]


@cache
def _token_of(dialect: str, has_parameters: bool) -> re.Pattern[str]:
    token = _TOKENS.get(dialect, _TOKEN)
    return re.compile(f"{_PARAMETER}|{token}" if has_parameters else token, _FLAGS)


def between_semicolons(tokens: list[str]) -> Iterator[list[str]]:
    start, ended = 0, [*tokens, ";"]
    while start < len(tokens):
        end = ended.index(";", start)
        yield tokens[start:end]
        start = end + 1


def _control_and_statement(tokens: list[str]) -> list[list[str]]:
    """No semicolon comes before the first statement of a block, as in `IF a THEN DELETE FROM t`."""
    if not _CONTROL_WORD.match("".join(tokens)):
        return [tokens]
    depth = 0
    for index, token in enumerate(tokens):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        elif depth == 0 and _FIRST_WORD.fullmatch(token):
            return [tokens[:index], tokens[index:]]
    return [tokens]
