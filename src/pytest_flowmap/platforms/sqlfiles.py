"""Finds the files in buckets that SQL loads or exports. sqlglot parses few such statements."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pytest_flowmap.model.locations import Access, Mode
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sqlnames import BUCKET_SCHEME

_FLAGS = re.IGNORECASE | re.DOTALL
# A parameter may supply the scheme.
_URI = rf"""['"]((?:{BUCKET_SCHEME}|\$)[^'"]+)['"]"""
_WRITES_FILES = lazy_regex(
    rf"\s*(?:EXPORT\s+DATA\b.*?\buri\s*=|(?:UNLOAD|COPY)\b.*?\bTO|COPY\s+INTO)\s*{_URI}", _FLAGS
)
_READS_FILES = lazy_regex(
    r"\s*(?:COPY\b.*?\bFROM\s*('[^']*')|LOAD\s+DATA\b.*?\buris\s*=\s*(\[[^\]]*))", _FLAGS
)
_QUOTED_URI = lazy_regex(_URI, _FLAGS)
_IN_A_BUCKET = lazy_regex(BUCKET_SCHEME, _FLAGS)
_OVERWRITES = lazy_regex(r"\b(?:overwrite\s*=\s*true|ALLOWOVERWRITE|CLEANPATH)\b", _FLAGS)


class File(NamedTuple):
    uri: str
    """As it is written, with any parameters still in it."""
    access: Access
    mode: Mode | None = None


def files_in(statement: str, fill: Callable[[str], str] = str) -> list[File]:
    """The files of one statement without comments. `fill` gives a text with its parameters' values."""
    files = []
    if written := _WRITES_FILES.match(statement):
        files = [File(written[1], "write", "replace" if _OVERWRITES.search(statement) else None)]
    elif read := _READS_FILES.match(statement):
        files = [File(uri, "read") for uri in _QUOTED_URI.findall(read[1] or read[2])]
    return [file for file in files if _IN_A_BUCKET.match(fill(file.uri))]
