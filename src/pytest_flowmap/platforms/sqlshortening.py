"""Shortens SQL before it is parsed. Most of a real query is columns and conditions, which name no table."""

import re
from functools import cache

# A column or condition that contains one of these words might contain a table, or be something else.
_KEYWORDS = (
    "SELECT|FROM|INTO|JOIN|STRAIGHT_JOIN|TABLE|WITH|WHERE|UNION|GROUP|ORDER(?! BY)|SET|USE|INSERT"
    "|UPDATE|DELETE|MERGE|TRUNCATE|DROP|CREATE|ALTER|CALL|EXEC|EXECUTE|DECLARE|GRANT|REVOKE|COPY"
)
# Dialects disagree on what a backslash does, so quoted text that has one is left to the parser.
_QUOTED = r"""'[^'\\]*+'|"[^"\\]*+"|`[^`\\]*+`|\[[\w ]++\]"""
_COMMENT = r"--[^\n]*+|/\*[^*]*+\*/"
_TOKEN = rf"[\s.+*%=<>!|:]++|(?!(?:{_KEYWORDS})\b)\w++|{_QUOTED}|{_COMMENT}|-|/(?![*/])"
# As in `EXTRACT(YEAR FROM day)`. A subquery has `SELECT` before its `FROM`, and so never gets this far.
_ONLY_IN_BRACKETS = r"""(?<=[\w'")]\s)FROM\b|,"""
_DEEPEST_BRACKETS = 8

_OPERATOR = r"(?:AND|OR|NOT|IN|IS|LIKE|ILIKE|BETWEEN|CASE|WHEN|THEN|ELSE|END|ASC|DESC)\b"
_NEXT_CLAUSE = r"(?<!\.)(?:(?:LEFT|RIGHT)(?!\s*+\()|INNER|FULL|CROSS|JOIN|WHERE|GROUP|ORDER|LIMIT|UNION)\b"
# Two names with nothing between them may start another statement, since T-SQL needs no semicolon.
_TWO_NAMES = rf"""(?!{_OPERATOR})\w++(?:\s|{_COMMENT})++(?!{_OPERATOR}|{_NEXT_CLAUSE})[\w'"`\[]"""
# `ON` is also followed by a table, as in `CREATE INDEX i ON t`.
_START_OF_A_CONDITION = r"WHERE\s|ON\s(?=[\s(]*+[\w.]++\s*+=)"


def shortened(sql: str) -> str:
    """`SELECT a, f(b) FROM t WHERE c = 1 GROUP BY a, b` becomes `SELECT 1 FROM t WHERE 1 GROUP BY 1`.

    A clause with a subquery is kept. So is a column with one, and the columns after it.
    """
    return _needless_parts().sub(_replacement, sql)


def _replacement(match: re.Match[str]) -> str:
    if match["last_column"] or match["clause"]:
        return f"{match['select'] or match['clause']}1 "
    return match["kept"] or match["select"]


@cache
def _needless_parts() -> re.Pattern[str]:
    """The pattern is slow to compile, so only a package that has SQL pays for it."""
    part = _TOKEN
    for _ in range(_DEEPEST_BRACKETS):
        part = rf"{_TOKEN}|\((?:{part}|{_ONLY_IN_BRACKETS})*+\)"
    last_column = rf"(?P<last_column>(?:(?!DISTINCT\b)(?:{part}))++(?<!\.)(?=FROM\b))"
    columns = rf"(?P<select>SELECT\s)(?:(?:{part})++,)*+{last_column}?"
    term = rf"(?!{_NEXT_CLAUSE}|{_TWO_NAMES}|ON\b)(?:{part})"
    # After a condition, a comma starts the next table.
    start = rf"(?P<clause>{_START_OF_A_CONDITION}|(?P<list>(?:GROUP|ORDER)\s++BY\s))"
    clause = rf"{start}(?:{term}|(?(list),|(?!)))++(?={_NEXT_CLAUSE}|[);]|\Z)"
    # Comments and strings are matched too, and kept, so that a `SELECT` inside one is ignored.
    kept = rf"(?P<kept>(?:--|#|//).*|{_COMMENT}|{_QUOTED})"
    return re.compile(rf"{kept}|\b(?:{columns}|{clause})", re.IGNORECASE)
