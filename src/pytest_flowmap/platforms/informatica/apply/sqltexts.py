"""An endpoint's SQL, with as many of its parameters filled in as the parser needs."""

import re
from collections.abc import Container

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.apply.state import Effective, Run
from pytest_flowmap.platforms.informatica.package.names import is_built_in, names_in, substituted
from pytest_flowmap.platforms.informatica.package.properties import STATEMENTS
from pytest_flowmap.platforms.informatica.rules.override_file import QUERY
from pytest_flowmap.platforms.sql import LONGEST, Reading, Tables, is_known, reading_of, tables_in
from pytest_flowmap.platforms.sqlfiles import File, files_in, is_in_a_bucket
from pytest_flowmap.platforms.sqlstatements import Statement, reading_of_all, statements_in

# A SQL transformation's `?id?` stands for the value of a field.
_BOUND_PORT = lazy_regex(r"\?\w+\?")
_MAY_HAVE_FILES = lazy_regex("COPY|LOAD|EXPORT", re.IGNORECASE)
_MAY_OMIT_QUOTES = lazy_regex(r"\s*(?:COPY|UNLOAD)\b", re.IGNORECASE)
# A parameter that is a word or an argument by itself.
_ALONE = lazy_regex(r"(?<![^\s=(\[,])\$[\w$]++(?![^\s)\],;\\])")
_OPTIONAL_CLAUSE = lazy_regex(r"(?<=\n)[ \t]*(\$\$\w+)(?=[ \t]*(?:--|\r|$))", re.MULTILINE)


def statements_of(endpoint: Effective) -> dict[str, str]:
    """The SQL that it runs, by property. An override takes the place of the query."""
    texts = {"query": endpoint.query or "", **endpoint.saved.properties}
    if "sqlOverride" in texts:
        del texts["query"]
    statements = {key: texts[key] for key in filter(texts.get, STATEMENTS)}
    partitions = endpoint.partitions
    for number, attributes in enumerate((partitions and partitions.passThroughAttributes) or [], 1):
        statements |= {f"partition {number}": item.value for item in attributes if item.name == QUERY}
    return statements


def tables_of(run: Run, endpoint: Effective, text: str) -> Tables | None:
    """The names that need no search. None if any statement cannot be parsed: then the whole text does."""
    tables = tables_in(_as_parsed(run, endpoint, text), endpoint.connector.dialect)
    if tables is None or tables == tables.lasting:
        return tables
    # A temporary table is no location, so the database and the schema before its name are still searched.
    own_names = (name.rpartition(".")[2] for name in (*tables.temporary_read, *tables.temporary_written))
    return Tables(tables.lasting.read, (*tables.lasting.written, *own_names))


def reading_in(run: Run, endpoint: Effective, text: str) -> Reading:
    """Complete if the text can be parsed whole. Otherwise it has the tables of the statements that can."""
    parsed, dialect = _as_parsed(run, endpoint, text), endpoint.connector.dialect
    if len(parsed) > LONGEST or tables_in(parsed, dialect) is not None:
        return reading_of_all(parsed, dialect)
    statements = _statements_in(run, endpoint, text)
    certain = [statement.text for statement in statements if not statement.may_set_a_variable]
    reading = reading_of([each if is_known(each, dialect) else run.fill(each) for each in certain], dialect)
    return reading._replace(is_complete=False)


def files_of(run: Run, endpoint: Effective, text: str) -> list[File]:
    """The files that the SQL loads or exports, if they are in a bucket or may be."""
    if len(text) > LONGEST or not _MAY_HAVE_FILES.search(run.fill(text)):
        return []
    with_strings = _ALONE.sub(lambda parameter: _own_string(run, parameter[0]), text)
    statements = _statements_in(run, endpoint, with_strings)
    files = (file for statement in statements for file in files_in(statement.text))
    return [file for file in files if _may_be_in_a_bucket(run, file.uri)]


def _may_be_in_a_bucket(run: Run, uri: str) -> bool:
    # A saved value is often written as a string literal.
    return is_in_a_bucket(run.fill(uri).lstrip("'")) or has_an_unknown_start(run, uri)


def has_an_unknown_start(run: Run, uri: str) -> bool:
    """Whether the URI's scheme would come from a parameter that has no value."""
    start = run.fill(uri.partition("/")[0])
    return not start or (start.startswith("$") and not all(map(is_built_in, names_in(start)[:1])))


def _own_string(run: Run, parameter: str) -> str:
    """The parameter's value, if it brings its own quotes."""
    value = run.fill(parameter)
    return value if value.startswith("'") else parameter


def _with_quoted_uris(run: Run, statement: Statement) -> Statement:
    """In `COPY INTO $$path FROM t`, only the value shows that the parameter is a file and not a table."""

    def quoted(parameter: re.Match[str]) -> str:
        return f"'{parameter[0]}'" if is_in_a_bucket(run.fill(parameter[0])) else parameter[0]

    if not _MAY_OMIT_QUOTES.match(statement.text):
        return statement
    return statement._replace(text=_ALONE.sub(quoted, statement.text))


def _statements_in(run: Run, endpoint: Effective, text: str) -> list[Statement]:
    # Inside a block, Informatica wants a backslash before each semicolon.
    script = with_clauses(run, _without_empty_clauses(run, text)).replace("\\;", ";")
    statements = statements_in(_BOUND_PORT.sub("?", script), endpoint.connector.dialect, has_parameters=True)
    return [_with_quoted_uris(run, statement) for statement in statements]


def _as_parsed(run: Run, endpoint: Effective, text: str) -> str:
    """The SQL to parse. One-word parameters are not filled in, so that all runs can share one parse."""
    text = _without_empty_clauses(run, text)
    partly_filled = with_clauses(run, text)
    return partly_filled if tables_in(partly_filled, endpoint.connector.dialect) else run.fill(text)


def _without_empty_clauses(run: Run, text: str) -> str:
    def without_empty(line: re.Match[str]) -> str:
        return "" if run.value_of(line[1]) == "" else line[0]

    has_empty = any(run.value_of(name) == "" for name in names_in(text))
    return _OPTIONAL_CLAUSE.sub(without_empty, text) if has_empty else text


def with_clauses(run: Run, text: str, but_for: Container[str] = ()) -> str:
    """The SQL, with the values of the parameters that have several words."""
    return substituted(text, lambda name: None if name in but_for else clause_in(run, name))


def clause_in(run: Run, name: str) -> str | None:
    """The parameter's value, if it has several words."""
    value = run.value_of(name)
    return value if value and len(value.split()) > 1 else None
