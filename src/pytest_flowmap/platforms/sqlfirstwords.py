"""Finds the table that a statement writes from its first words, where the parser refuses the rest."""

import re
from collections.abc import Iterator

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sqlnames import PART, TABLE

_NO_TABLE = r"(?:TABLE|ONLY|IF|FROM|INTO|DIRECTORY|IDENTIFIER|OPEN(?:QUERY|ROWSET|DATASOURCE))(?![\w.$])"
_NAME = rf"(?P<name>(?!{_NO_TABLE}){TABLE})(?![^\s(])"
# A name without a dot may be an alias here, as in SQL Server's `UPDATE o SET … FROM orders o`.
_DOTTED_NAME = rf"(?={PART}\.){_NAME}"
_TEMPORARY = r"(?:(?:LOCAL|SET|MULTISET)\s+)?(?:TEMP|TEMPORARY|VOLATILE)\s+(?:(?:MULTI)?SET\s+)?TABLE"
# `COPY t TO 'file'` only reads the table.
_LOADS = r"COPY\s+(?:INTO\s+|(?=[^\s(]++\s*(?:\([^()]*\)\s*)?FROM\b))"
_INDEX = (
    r"(?:CREATE\s+(?:(?:UNIQUE|BITMAP|(?:NON)?CLUSTERED|COLUMNSTORE|FULLTEXT|SPATIAL)\s+)*+|(?:ALTER|DROP)\s+)"
    r"INDEX\b\s*+(?:CONCURRENTLY\s+)?+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?+"
)
# Teradata has the columns before the table, and PostgreSQL's index needs no name.
_ON_A_TABLE = rf"(?:{TABLE}\s*)??(?:\([^()]*\)\s*)?\bON\s+(?:(?:ONLY|TABLE|CLUSTER)\s+)?+"
_PLAIN_FORMS = {
    rf"CREATE\s+(?:OR\s+REPLACE\s+)?{_TEMPORARY}\s+(?:IF\s+NOT\s+EXISTS\s+)?+{_NAME}": "CREATE TEMP TABLE {}",
    rf"TRUNCATE\s+TABLE\s+(?:IF\s+EXISTS\s+)?+{_NAME}": "TRUNCATE TABLE {}",
    rf"DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?+{_NAME}": "DROP TABLE {}",
    rf"{_INDEX}{_ON_A_TABLE}{_NAME}": "DROP INDEX i ON {}",
    rf"(?!CREATE){_INDEX}{_DOTTED_NAME}": "DROP INDEX {}",
    rf"(?:{_LOADS}|INS(?:ERT)?\s+INTO\s+|BULK\s+INSERT\s+){_NAME}": "INSERT INTO {} VALUES (1)",
    rf"(?:DEL(?:ETE)?\s+FROM|MERGE\s+INTO)\s+{_NAME}": "DELETE FROM {}",
    rf"(?:UPD(?:ATE)?|DEL(?:ETE)?|MERGE)\s+{_DOTTED_NAME}": "DELETE FROM {}",
}
_PATTERNS = [(lazy_regex(rf"\s*{start}", re.IGNORECASE), plain) for start, plain in _PLAIN_FORMS.items()]
_START_OF_A_LIST = lazy_regex(r"\s*(?:DROP|TRUNCATE)\s+(?:INDEX|TABLE)\s+(?:IF\s+EXISTS\s+)?", re.IGNORECASE)
_ITEM_BEFORE_A_COMMA = lazy_regex(
    rf"({TABLE}(?:\s+ON\s+{TABLE})?)(?:\s+WITH\s*\([^()]*\))?\s*,\s*", re.IGNORECASE
)


def plain_form_of(statement: str) -> str | None:
    """Simple SQL that writes the same tables in the same mode. None if the first words name none."""
    return "; ".join(filter(None, map(_plain_form_of_one, _one_for_each_table(statement)))) or None


def _one_for_each_table(statement: str) -> Iterator[str]:
    """`DROP TABLE a, b PURGE` becomes `DROP TABLE a` and `DROP TABLE b PURGE`."""
    start = _START_OF_A_LIST.match(statement)
    if start is None:
        yield statement
        return
    offset = start.end()
    while item := _ITEM_BEFORE_A_COMMA.match(statement, offset):
        yield start[0] + item[1]
        offset = item.end()
    yield start[0] + statement[offset:]


def _plain_form_of_one(statement: str) -> str | None:
    for pattern, plain in _PATTERNS:
        if match := pattern.match(statement):
            return plain.format(match["name"])
    return None
