"""Finds the table that a statement writes from its first words, where the parser refuses the rest."""

import re

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sqlnames import PART, TABLE

_NO_TABLE = r"(?:TABLE|ONLY|IF|FROM|INTO|DIRECTORY|IDENTIFIER|OPEN(?:QUERY|ROWSET|DATASOURCE))(?![\w.$])"
_NAME = rf"(?P<name>(?!{_NO_TABLE}){TABLE})(?![^\s(])"
# A name without a dot may be an alias here, as in SQL Server's `UPDATE o SET … FROM orders o`.
_DOTTED_NAME = rf"(?={PART}\.){_NAME}"
_TEMPORARY = r"(?:(?:LOCAL|SET|MULTISET)\s+)?(?:TEMP|TEMPORARY|VOLATILE)\s+(?:(?:MULTI)?SET\s+)?TABLE"
# `COPY t TO 'file'` only reads the table.
_LOADS = r"COPY\s+(?:INTO\s+|(?=[^\s(]++\s*(?:\([^()]*\)\s*)?FROM\b))"
_PLAIN_FORMS = {
    rf"CREATE\s+(?:OR\s+REPLACE\s+)?{_TEMPORARY}\s+(?:IF\s+NOT\s+EXISTS\s+)?+{_NAME}": "CREATE TEMP TABLE {}",
    rf"TRUNCATE\s+TABLE\s+(?:IF\s+EXISTS\s+)?+{_NAME}": "TRUNCATE TABLE {}",
    rf"DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?+{_NAME}": "DROP TABLE {}",
    rf"DROP\s+INDEX\s+(?:IF\s+EXISTS\s+)?+{PART}\s+ON\s+(?P<name>{TABLE})(?![^\s,])": "DROP INDEX i ON {}",
    rf"(?:{_LOADS}|INS(?:ERT)?\s+INTO\s+|BULK\s+INSERT\s+){_NAME}": "INSERT INTO {} VALUES (1)",
    rf"(?:DEL(?:ETE)?\s+FROM|MERGE\s+INTO)\s+{_NAME}": "DELETE FROM {}",
    rf"(?:UPD(?:ATE)?|DEL(?:ETE)?|MERGE)\s+{_DOTTED_NAME}": "DELETE FROM {}",
}
_PATTERNS = [(lazy_regex(rf"\s*{start}", re.IGNORECASE), plain) for start, plain in _PLAIN_FORMS.items()]


def plain_form_of(statement: str) -> str | None:
    """A simple statement that writes the same table in the same mode. None if the first words name none."""
    for pattern, plain in _PATTERNS:
        if match := pattern.match(statement):
            return plain.format(match["name"])
    return None
