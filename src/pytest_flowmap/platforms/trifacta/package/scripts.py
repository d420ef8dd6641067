"""Reads the SQL scripts that run before and after a job: their tables, their files and their code."""

import re

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sql import STRING, Reading, Tables, tables_in, without_comments
from pytest_flowmap.platforms.sqlfiles import File, files_in, is_in_a_bucket
from pytest_flowmap.platforms.sqlstatements import reading_of_all, statements_in
from pytest_flowmap.platforms.trifacta.package.model import Setting

# In another dialect, SQL Server's table variable `@t` would be a stage.
_DIALECTS = {"bigquery": "bigquery", "mysql": "mysql", "sqlserver": "tsql"}
_QUOTED = rf"""{STRING}|"[^"]*"|`[^`\n]*`"""
# In an unknown statement, `/*` and `--` may be part of a path, as in `REMOVE @stage/in/*`.
_CERTAIN_COMMENT = lazy_regex(rf"({_QUOTED})|(?<![^\s;(),])(?:--[^\n]*|/\*(?!!).*?\*/)", re.DOTALL)


def _dialect(script: Setting) -> str | None:
    return _DIALECTS.get(script.script.vendor) if script.script else None


def _has_parameters(script: Setting) -> bool:
    """The stored text leaves out the parameters, so the names in it may be incomplete."""
    return script.script is not None and script.script.has_parameters


def reading_of_script(script: Setting, text: str) -> Reading:
    """`text` is the script's, before or after the manual changes."""
    if _has_parameters(script):
        return Reading(Tables(), {}, is_complete=False)
    return reading_of_all(text, _dialect(script))


def code_of(script: Setting, text: str) -> str:
    """The text without its comments."""
    if not _has_parameters(script) and tables_in(text, _dialect(script)) is not None:
        return without_comments(text)
    return _CERTAIN_COMMENT.sub(lambda match: match[1] or " ", text)


def files_in_script(script: Setting, text: str) -> list[File]:
    """The files that it loads or exports."""
    statements = () if _has_parameters(script) else statements_in(text, _dialect(script))
    files = (file for statement in statements for file in files_in(statement.text))
    return [file for file in files if is_in_a_bucket(file.uri)]
