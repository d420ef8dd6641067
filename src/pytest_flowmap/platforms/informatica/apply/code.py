"""The buckets and databases that commands and SQL name, other than in the tables of a parsed statement.

A command, a call of a procedure or a function's name does not say what is read or written, so these are
no locations.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.apply.sqltexts import statements_of, tables_of
from pytest_flowmap.platforms.informatica.apply.state import Effective, Run
from pytest_flowmap.platforms.sql import Tables, without_comments
from pytest_flowmap.platforms.sqlnames import BUCKET_SCHEME
from pytest_flowmap.platforms.sqlrest import rest_of

_PART = r'(?:"[^"\n]{1,128}"|\[[^\]\n]{1,128}\]|[\w$#]+)'
_BUCKET = lazy_regex(rf"""\b{BUCKET_SCHEME}([^/\s'"]+)[^\s'"]*""", re.IGNORECASE)
_THREE_PARTS = rf"({_PART})\.{_PART}?\.{_PART}"
_TWO_DOTS = lazy_regex(rf"\.{_PART}?\.")
# Elsewhere, a name with three parts is as likely to be a column of a table in a schema.
_AFTER_A_KEYWORD = lazy_regex(
    rf"(?:\b(?:FROM|JOIN|INTO|UPDATE|TABLE|VIEW|USING|COPY|CALL|EXEC|EXECUTE)\s+'?@?|\bIDENTIFIER\s*\(\s*')"
    rf"{_THREE_PARTS}",
    re.IGNORECASE,
)
_FUNCTION = lazy_regex(rf"(?<![\w$#.]){_THREE_PARTS}(?=\(|\.NEXTVAL\b)", re.IGNORECASE)
_USE = lazy_regex(rf"\bUSE\s+(?:DATABASE\s+)?(?!(?:SCHEMA|ROLE|WAREHOUSE)\b)({_PART})", re.IGNORECASE)


class Named(NamedTuple):
    """A bucket or database that code names. Its parameters are not filled in."""

    field: str
    what: Literal["bucket", "database"]
    root: str
    """The bucket or the database."""
    text: str


def sql_of(endpoint: Effective) -> dict[str, str]:
    """Its statements and its filter, by property."""
    condition = endpoint.saved.properties.get("filter")
    return statements_of(endpoint) | ({"filter": condition} if condition else {})


def decided_in_code(run: Run) -> Iterator[Named]:
    """The buckets and databases in the task's commands and SQL whose names contain a parameter."""
    found: list[Named] = []
    for when, command in run.task.commands.items():
        found += _buckets(when, command)
    for endpoint in run.endpoints:
        for key, text in sql_of(endpoint).items():
            found += named_in_sql(run, endpoint, key, text)
    return (named for named in found if "$" in named.root)


def named_in_sql(run: Run, endpoint: Effective, key: str, text: str) -> list[Named]:
    tables = (tables_of(run, endpoint, text) if key != "filter" else None) or Tables()
    # The database at the start of a table's name is part of that table's location.
    of_tables = {name.partition(".")[0].casefold() for name in (*tables.read, *tables.written)}
    candidates = _named_in(key, text)
    if candidates and of_tables:
        # In `o.doc.value('a')`, the first word is a table's alias.
        of_tables |= rest_of(text, tables).aliases
    return [
        named
        for named in candidates
        if named.what == "bucket"
        or of_tables.isdisjoint((named.root.casefold(), run.fill(named.root).casefold()))
    ]


@lru_cache(maxsize=4096)
def _named_in(key: str, sql: str) -> list[Named]:
    """The result is kept, since many tasks have the same SQL and each is looked at several times."""
    code = without_comments(sql)
    matches = list(_USE.finditer(code)) if "USE" in code.upper() else []
    if _TWO_DOTS.search(code):
        matches = [*_AFTER_A_KEYWORD.finditer(code), *_FUNCTION.finditer(code), *matches]
    databases = [Named(key, "database", match[1].strip('"[]'), match[0]) for match in matches]
    return _buckets(key, code) + databases


def _buckets(field: str, code: str) -> list[Named]:
    return [
        Named(field, "bucket", match[1], match[0])
        for match in _BUCKET.finditer(code if "://" in code else "")
    ]
