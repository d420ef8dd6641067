"""Finds the files in buckets that SQL loads or exports. sqlglot parses few such statements."""

import re
from typing import NamedTuple

from pytest_flowmap.model.locations import Access, Mode
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sqlnames import BUCKET_SCHEME

_FLAGS = re.IGNORECASE | re.DOTALL
# A parameter may supply the scheme.
_QUOTED = rf"""['"](?:{BUCKET_SCHEME}|\$)[^'"]+['"]"""
# Snowflake needs no quotes. Without a slash, a parameter there is more likely a table.
_UNQUOTED = rf"""(?<=\s)(?:{BUCKET_SCHEME}|\$[^\s'"(),/]++/)[^\s'"(),]*"""
_STRING = r"""(?:'[^']*'|"[^"]*")"""
_CONCAT = rf"CONCAT\s*\(\s*{_STRING}(?:\s*,\s*{_STRING})*+\s*[,)]"
_WRITES_FILES = lazy_regex(
    rf"\s*(?:EXPORT\s+DATA\b.*?\buri\s*=|(?:UNLOAD|COPY)\b.*?\bTO|COPY\s+INTO)\s*({_QUOTED}|{_UNQUOTED}|{_CONCAT})",
    _FLAGS,
)
_READS_FILES = lazy_regex(
    rf"\s*(?:COPY\b.*?\bFROM\s*('[^']*'|{_UNQUOTED})|LOAD\s+DATA\b.*?\buris\s*=\s*(\[[^\]]*)"
    # Hive's and Aurora's forms.
    rf"|LOAD\s+(?:DATA|XML)\s+(?:INPATH|(?:FROM\s+)?S3(?:\s+(?:FILE|PREFIX|MANIFEST))?)\s*({_STRING}))",
    _FLAGS,
)
_URI = lazy_regex(rf"{_CONCAT}|{_QUOTED}|^(?:{BUCKET_SCHEME}|\$).+", _FLAGS)
_STRINGS = lazy_regex(_STRING)
_IN_A_BUCKET = lazy_regex(BUCKET_SCHEME, _FLAGS)
_OVERWRITES = lazy_regex(r"\b(?:overwrite\s*=\s*true|ALLOWOVERWRITE|CLEANPATH)\b", _FLAGS)


class File(NamedTuple):
    uri: str
    """As it is written, with any parameters still in it."""
    access: Access
    mode: Mode | None = None


def files_in(statement: str) -> list[File]:
    """The files of one statement without comments. One that starts with a parameter may be in no bucket."""
    if written := _WRITES_FILES.match(statement):
        mode: Mode | None = "replace" if _OVERWRITES.search(statement) else None
        return [File(uri, "write", mode) for uri in _uris_in(written[1])]
    if read := _READS_FILES.match(statement):
        return [File(uri, "read") for uri in _uris_in(read[1] or read[2] or read[3])]
    return []


def is_in_a_bucket(uri: str) -> bool:
    return _IN_A_BUCKET.match(uri) is not None


def _uris_in(clause: str) -> list[str]:
    uris = [
        _joined(each) if each.upper().startswith("CONCAT") else each.strip("'\"")
        for each in _URI.findall(clause)
    ]
    return [uri for uri in uris if uri.startswith("$") or is_in_a_bucket(uri)]


def _joined(concat: str) -> str:
    """The strings at the start of a `CONCAT`. If more follows, only their whole folders are known."""
    start = "".join(string[1:-1] for string in _STRINGS.findall(concat))
    if concat.endswith(")"):
        return start
    folder = start.rpartition("/")[0]
    return f"{folder}/" if folder and not folder.endswith(":/") else ""
