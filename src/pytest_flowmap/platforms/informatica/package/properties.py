"""The advanced properties that decide where data lies, under one name each.

A property has a display name and an internal one, and connectors differ in case, spaces and hyphens.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from pytest_flowmap.model.locations import Mode
from pytest_flowmap.platforms.informatica.package.connectors import Connector
from pytest_flowmap.platforms.informatica.package.model import is_on

_SPELLINGS = {
    "bucket": "s3bucketname bucketname bucket blobcontaineroverride containernameoverride "
    "filesystemnameoverride googlecloudstoragebucket stagingbucket s3sourcelocation s3location",
    "folder": "folderpath s3folderpath directoryoverride blobfolderoverride googlecloudstoragepath "
    "srcdownloadpath tgtdownloadpath adlsgen2sourcelocation adlsgen2targetlocation",
    "flatFileFolder": "outputfiledirectory sourcefiledirectory lookupsourcefiledirectory",
    "file": "filename filenameoverride blobnameoverride filepattern",
    "flatFileName": "sourcefilename outputfilename lookupsourcefilename",
    "rejectFolder": "rejectfiledirectory errorfiledirectory",
    "stagingFolder": "stagingdirectorylocation",
    "database": "database databasename databasenameoverride",
    "schema": "schema schemaname schemanameoverride sourcedatasetid targetdatasetid "
    "targetschemaname ownername tablenameprefix",
    "table": "tablename tablenameoverride sourcetablename targettablename",
    "sqlOverride": "sqloverride sqlquery lookupsqloverride sqloverridequery",
    "targetQuery": "overridetargetquery updateoverride copycommand",
    "preSql": "presql",
    "postSql": "postsql",
    "filter": "sourcefilter lookupsourcefilter lookupdatafilter",
    "procedure": "procedurename storedprocedurename",
    "warehouse": "warehouse",
    "role": "role",
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}

FOR_FLAT_FILES = {"flatFileFolder": "folder", "flatFileName": "file"}
KEYS = ("query", *(key for key in _SPELLINGS if key not in FOR_FLAT_FILES))
STATEMENTS = ("query", "sqlOverride", "targetQuery", "preSql", "postSql")
SQL = (*STATEMENTS, "filter")
PLACES = ("bucket", "folder", "file", "rejectFolder", "stagingFolder", "database", "schema", "table")


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


@lru_cache(maxsize=4096)
def key_of(name: str) -> str | None:
    return _KEYS.get(_plain(name))


def in_force(properties: dict[str, str], connector: Connector) -> dict[str, str]:
    """Drops a flat file's properties if the connection is of another kind. They stay saved but are unused."""
    others = {key: text for key, text in properties.items() if key not in FOR_FLAT_FILES}
    if connector.is_named and not connector.is_file:
        return others
    return {name: properties[key] for key, name in FOR_FLAT_FILES.items() if key in properties} | others


def is_query(value: str) -> bool:
    """An object's parameter can contain a query in place of a name."""
    return re.match(r"\s*(select|with)\s", value, re.IGNORECASE) is not None


def deciding(pairs: Iterable[tuple[str | None, Any]]) -> dict[str, str]:
    """The properties that have a value. Of two spellings, the later one counts."""
    found = {}
    for name, value in pairs:
        key = key_of(name or "")
        if key and isinstance(value, str) and value.strip():
            found[key] = value.strip()
    return found


def truncates(pairs: Iterable[tuple[str | None, Any]]) -> bool:
    """Many connectors have their own switch, such as `Truncate Target Table Before Data Upload`."""
    return any(is_on(value) for name, value in pairs if name and name[:8].lower() == "truncate")


def file_mode(pairs: Iterable[tuple[str | None, Any]]) -> Mode | None:
    """None where no property says what happens to a file that is there."""
    given = {_plain(name or ""): str(value).lower() for name, value in pairs if value}
    choice = given.get("writestrategy") or given.get("fileexistsaction") or ""
    if is_on(given.get("appendifexists")) or choice == "append":
        return "append"
    if "timestamp" in choice:
        return "create"
    return "replace" if "appendifexists" in given or choice.startswith("overwrite") else None
