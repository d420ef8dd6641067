"""Follows an endpoint to all that it reads or writes: its files, its table, and those in its SQL."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.model.locations import Access
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.uris import has_scheme, without_scheme
from pytest_flowmap.platforms.informatica.apply.sqltexts import clause_in, files_of, reading_in, statements_of
from pytest_flowmap.platforms.informatica.apply.state import Address, Effective, Level, Run
from pytest_flowmap.platforms.informatica.package.connectors import connector_of
from pytest_flowmap.platforms.informatica.package.mappings import NEW_TARGET
from pytest_flowmap.platforms.informatica.package.names import is_built_in, names_in
from pytest_flowmap.platforms.sql import is_system_catalogue
from pytest_flowmap.platforms.sqlfiles import File

_SURELY_A_FILE = lazy_regex(r"%2F|\.(csv|tsv|txt|parquet|pqt|avro|gz|xlsx?)$", re.IGNORECASE)
_PERHAPS_A_FILE = lazy_regex(r"\.(json|xml|orc|zip|dat|out)$", re.IGNORECASE)
_ENCODED_SLASH = lazy_regex("%2F/?")
_ROOT_OR_DRIVE = lazy_regex(r"(?:[A-Za-z]:)?[/\\]")
# Where every agent looks for parameter files, unless the task says otherwise.
_AGENTS_OWN = lazy_regex(r"Data_Integration_Server[/\\]data[/\\]userparameters[/\\]?$")
# A scheme, which may be a parameter.
_UP_TO_THE_BUCKET = lazy_regex(r"^[^/]*://")
_LEVELS = ("table", "schema", "database")
_OBJECT_TYPES = ("TABLE", "VIEW", "SYNONYM")
_QUOTES = lazy_regex(r'["`\[\]]')


def addresses_of(run: Run, endpoint: Effective) -> list[Address]:
    """Leaves out what is in SQL that cannot be parsed whole. `code.py` reads that SQL's parameters."""
    return [address for address in every_address_of(run, endpoint) if not address.is_in_unread_sql]


def every_address_of(run: Run, endpoint: Effective) -> list[Address]:
    key = id(endpoint.saved), endpoint.connector, endpoint.object, endpoint.query
    if key not in run.addresses:
        run.addresses[key] = [address for address in _addresses(run, endpoint) if address]
    return run.addresses[key]


def _addresses(run: Run, endpoint: Effective) -> Iterator[Address | None]:
    properties, statements = endpoint.saved.properties, statements_of(endpoint)
    if _stores_files(endpoint):
        yield _with_mode(_Storage(run, endpoint).file(), endpoint)
    else:
        if "query" not in statements and "sqlOverride" not in statements:
            yield _with_mode(_table_address(run, endpoint), endpoint)
        if "bucket" in properties:
            yield _Storage(run, endpoint).staging_bucket()
    for key in ("rejectFolder", "stagingFolder"):
        if key in properties:
            yield folder_address(run, key, properties[key], "write")
    for key, text in statements.items():
        yield from _addresses_in_sql(run, endpoint, key, text)


def _with_mode(address: Address | None, endpoint: Effective) -> Address | None:
    saved = endpoint.saved
    if address and address.kind == "storage" and not saved.connector.stores_files:
        # The connector does not say that this is a file, but the object's name does.
        saved = replace(saved, connector=connector_of("Flat File"))
    return address and replace(address, mode=saved.mode)


def effective_object(run: Run, endpoint: Effective) -> str | None:
    """The endpoint's object, after its properties have replaced the bucket, database, schema or table."""
    if not endpoint.object or not endpoint.saved.properties:
        return endpoint.object
    if _stores_files(endpoint):
        return _Storage(run, endpoint).effective_object()
    return _effective_table(run, endpoint)


def paired(before: list[Address], after: list[Address]) -> list[tuple[Address | None, Address | None]]:
    """Pairs each new address with an old one: one that is written the same, or else the next in its field."""
    unpaired = {(old.field, old.access, old.template): old for old in before}
    alike = [unpaired.pop((new.field, new.access, new.template), None) for new in after]
    waiting: dict[tuple[str, str, str], deque[Address]] = {}
    for old in unpaired.values():
        waiting.setdefault((old.field, old.access, old.kind), deque()).append(old)
    pairs: list[tuple[Address | None, Address | None]] = []
    for same, new in zip(alike, after, strict=True):
        others = waiting.get((new.field, new.access, new.kind))
        pairs.append((same or (others.popleft() if others else None), new))
    return pairs + [(old, None) for others in waiting.values() for old in others]


def _stores_files(endpoint: Effective) -> bool:
    """Whether the endpoint is a file. The connector can be outdated or unknown, so the name counts too."""
    name, connector = endpoint.object or "", endpoint.connector
    if connector.has_topics:
        return False
    if connector.stores_files or _SURELY_A_FILE.search(name):
        return True
    has_path = "folder" in endpoint.saved.properties or "file" in endpoint.saved.properties
    # A table has at most a database and a schema above it.
    is_deep = len([part for part in name.split("/") if part and part not in _OBJECT_TYPES]) > len(_LEVELS)
    return not connector.is_named and (has_path or is_deep or _PERHAPS_A_FILE.search(name) is not None)


def is_absolute(path: str) -> bool:
    return has_scheme(path) or _ROOT_OR_DRIVE.match(path) is not None


def folder_address(run: Run, field: str, folder: str, access: Access) -> Address:
    """A folder on the Secure Agent."""
    filled = run.fill(folder)
    text, is_approximate = _resolved(run, [folder], "/", needs_start=True)
    parameters = parameters_in(run, folder)
    return Address(
        field,
        "storage",
        access,
        folder,
        text,
        parameters,
        root=Level(),
        middle=Level(filled, parameters),
        is_relative=bool(text) and (not is_absolute(filled) or bool(_AGENTS_OWN.search(filled))),
        is_approximate=is_approximate,
        is_on_agent=True,
    )


class _Storage:
    def __init__(self, run: Run, endpoint: Effective) -> None:
        self._run, self._endpoint = run, endpoint
        self._properties = endpoint.saved.properties
        connector, written = endpoint.connector, endpoint.object or ""
        # The folders of an object in a bucket are saved as `name%2F/`.
        is_encoded = "%2F" in written
        self._has_buckets = connector.has_buckets or connector.is_unnamed_add_on or is_encoded
        self._own_bucket = ""
        self._own_folder, _, self._own_file = _ENCODED_SLASH.sub("/", written).rpartition("/")
        # A target that is created at run time lies in the connection's folder.
        is_new = endpoint.saved.fixed_object == NEW_TARGET and not is_encoded
        if self._has_buckets and not is_new and not written.startswith("/"):
            self._own_bucket, _, self._own_folder = without_scheme(self._own_folder).partition("/")

    def effective_object(self) -> str | None:
        written, bucket = self._endpoint.object, self._run.fill(self._bucket_and_folder()[0])
        is_replaced = self._own_bucket and bucket
        return written.replace(self._own_bucket, bucket, 1) if written and is_replaced else written

    def file(self) -> Address | None:
        bucket, folder = self._bucket_and_folder()
        file = self._properties.get("file", self._own_file)
        if not (bucket or folder or file):
            return None
        return self._address("object", _access_of(self._endpoint), bucket, folder, file)

    def staging_bucket(self) -> Address:
        """The bucket through which a warehouse such as Redshift loads and unloads its tables."""
        return self._address(
            "bucket", "write", self._properties["bucket"], self._properties.get("folder", ""), ""
        )

    def _bucket_and_folder(self) -> tuple[str, str]:
        bucket, folder = self._own_bucket, self._properties.get("folder", self._own_folder)
        if "bucket" in self._properties:
            return self._properties["bucket"], folder
        is_s3 = self._endpoint.connector.family == "s3" or self._endpoint.connector.is_unnamed_add_on
        if (
            is_s3
            and "folder" in self._properties
            and not self._run.fill(folder).startswith(("/", ".", "$PM"))
        ):
            # S3's `Folder Path` starts with the bucket, unless it starts with a slash.
            bucket, _, folder = without_scheme(folder).partition("/")
        return bucket, folder

    def _address(self, field: str, access: Access, bucket: str, folder: str, file: str) -> Address:
        run = self._run
        parts = [part for part in (bucket, folder, file) if part]
        template = _joined(parts, "/")
        text, is_approximate = _resolved(run, parts, "/", needs_start=bool(bucket or folder))
        is_overridden = "folder" in self._properties and "file" in self._properties
        uses_object = field == "object" and (not is_overridden or bool(bucket and bucket == self._own_bucket))
        from_object = _object_parameter(self._endpoint) if uses_object else ()
        root = Level()
        if bucket:
            name = without_scheme(_filled_name(run, bucket)).strip("/").partition("/")[0]
            root = Level(
                name, parameters_in(run, bucket) + (from_object if bucket == self._own_bucket else ())
            )
        # A dynamic file name is an expression.
        is_worked_out = self._endpoint.saved.has_dynamic_name or "||" in file
        # A folder on an FTP server or in a data lake lies wherever its connection does.
        connector = self._endpoint.connector
        is_remote = self._has_buckets or (connector.stores_files and connector.family != "flatfile")
        is_on_a_disk = not bucket and not is_remote and is_absolute(text or "/")
        return Address(
            field,
            "storage",
            access,
            template,
            text,
            parameters_in(run, template) + from_object,
            root,
            middle=Level(run.fill(folder), parameters_in(run, folder)),
            is_relative=not bucket and not is_on_a_disk,
            is_approximate=is_approximate or (field == "object" and (not file or is_worked_out)),
            is_on_agent=connector.family == "flatfile" and (is_on_a_disk or "$PM" in template),
        )


class _Name(NamedTuple):
    parts: list[str]
    has_database: bool | None
    """Whether the first part is a database. None means that it is one if the name has three parts."""
    spelled_in: tuple[str, ...]
    """The parameters whose values contain this name, such as one that holds a whole query."""


def _effective_table(run: Run, endpoint: Effective) -> str:
    written = endpoint.object or ""
    separator = "/" if "/" in written else "."
    parts = written.split(separator)
    for level, index in _levels_in(parts, separator).items():
        parts[index] = run.fill(endpoint.saved.properties.get(level, "")) or parts[index]
    return separator.join(parts)


def _levels_in(parts: list[str], separator: str) -> dict[str, int]:
    """Where the table, schema and database stand. JDBC objects are saved as `schema/TABLE/name`."""
    # The empty schema of `db..orders` is a level too.
    inner = range(1, len(parts) - 1) if separator == "." else ()
    indexes = [index for index, part in enumerate(parts) if part or index in inner]
    if len(indexes) > 2 and parts[indexes[-2]] in _OBJECT_TYPES:
        del indexes[-2]
    return dict(zip(_LEVELS, reversed(indexes), strict=False))


def _table_address(run: Run, endpoint: Effective) -> Address | None:
    properties = endpoint.saved.properties
    written = properties.get("procedure", endpoint.object or "")
    separator = "/" if "/" in written else "."
    own = written.split(separator)
    named = {level: own[index] for level, index in _levels_in(own, separator).items()} | properties
    parts = [named[level] for level in reversed(_LEVELS) if level in named]
    if not parts:
        return None
    # If slashes separate the levels, a dot is part of a name, as in the Kafka topic `Topics/shop.orders`.
    has_database = "database" in named or (False if "/" in written and "$" not in ".".join(parts) else None)
    name = _Name(parts, False if endpoint.connector.has_topics else has_database, _object_parameter(endpoint))
    address = _database_address(run, endpoint, "object", _access_of(endpoint), name)
    return replace(address, is_a_table="table" in named)


def _addresses_in_sql(run: Run, endpoint: Effective, field: str, text: str) -> Iterator[Address]:
    tables, modes, is_complete = reading_in(run, endpoint, text)
    tables = tables.lasting
    clauses = {name: clause for name in parameters_in(run, text) if (clause := clause_in(run, name))}
    from_object = _object_parameter(endpoint) if field == "query" else ()
    accesses: dict[Access, tuple[str, ...]] = {"read": tables.read, "write": tables.written}
    for access, names in accesses.items():
        for name in names:
            table = name.rpartition(".")[2]
            spelled_in = (
                *(parameter for parameter, clause in clauses.items() if table in clause),
                *from_object,
            )
            address = _database_address(
                run, endpoint, field, access, _completed(run, endpoint, name, spelled_in)
            )
            mode = modes.get(name) if access == "write" else None
            is_a_table = name not in tables.databases
            yield replace(address, mode=mode, is_in_unread_sql=not is_complete, is_a_table=is_a_table)
    # No statement that loads or exports files can be parsed.
    for file in () if is_complete else files_of(run, endpoint, text):
        holders = (name for name in parameters_in(run, text) if file.uri in (run.value_of(name) or ""))
        yield _file_address(run, field, file, (*holders, *from_object))


def _file_address(run: Run, field: str, file: File, spelled_in: tuple[str, ...]) -> Address:
    """`spelled_in` has the parameters whose values contain the whole URI."""
    rest = _UP_TO_THE_BUCKET.sub("", file.uri)
    scheme = run.fill(file.uri.removesuffix(rest))
    bucket, _, path = rest.partition("/")
    folder = path.rpartition("/")[0]
    text, is_approximate = _resolved(run, [bucket, path] if path else [bucket], "/", needs_start=True)
    bucket_name = without_scheme(_filled_name(run, bucket)).partition("/")[0]
    return Address(
        field,
        "storage",
        file.access,
        file.uri,
        text and scheme + text,
        parameters_in(run, file.uri) + spelled_in,
        root=Level(bucket_name, parameters_in(run, bucket) or spelled_in),
        middle=Level(run.fill(folder), parameters_in(run, folder)),
        is_relative=False,
        is_approximate=is_approximate,
        mode=file.mode,
        is_in_unread_sql=True,
    )


def _completed(run: Run, endpoint: Effective, name: str, spelled_in: tuple[str, ...]) -> _Name:
    """Completes a short table name with the schema and database from the endpoint's properties."""
    properties, parts = endpoint.saved.properties, name.split(".")
    count = len(run.fill(name).split("."))
    if count == 1 and "schema" in properties:
        parts.insert(0, properties["schema"])
    takes_database = count < 3 and "database" in properties
    if takes_database:
        parts.insert(0, properties["database"])
    return _Name(parts, takes_database or None, spelled_in)


def _database_address(run: Run, endpoint: Effective, field: str, access: Access, name: _Name) -> Address:
    parts, template = name.parts, ".".join(name.parts)
    has_database = len(run.fill(template).split(".")) > 2 if name.has_database is None else name.has_database
    text, is_approximate = _resolved(run, parts, ".", needs_start=len(parts) > 1)
    if has_database and access == "read" and is_system_catalogue(_QUOTES.sub("", template)):
        has_database = False  # its name is the same on every server, so no row can move it
    root = Level()
    if has_database:
        is_overridden = parts[0] == endpoint.saved.properties.get("database")
        deciding = parameters_in(run, parts[0]) or (() if is_overridden else name.spelled_in)
        root = Level(_QUOTES.sub("", _filled_name(run, parts[0])).partition(".")[0], deciding)
    schema = ".".join(parts[1:-1] if has_database else parts[:-1])
    return Address(
        field,
        "database",
        access,
        template,
        text and _QUOTES.sub("", text),
        parameters_in(run, template) + name.spelled_in,
        root,
        middle=Level(run.fill(schema), parameters_in(run, schema)),
        is_relative=not has_database,
        is_approximate=is_approximate,
    )


def _access_of(endpoint: Effective) -> Access:
    return "write" if endpoint.saved.role in ("target", "sql") else "read"


def _object_parameter(endpoint: Effective) -> tuple[str, ...]:
    """The parameter through which a file can set its object, if there is one."""
    name = endpoint.saved.parameter("object")
    return (name,) if name and endpoint.saved.why_fixed("object") is None else ()


def parameters_in(run: Run, text: str) -> tuple[str, ...]:
    return tuple(name for name in run.names_behind(text) if not is_built_in(name) or name in run.parameters)


def _filled_name(run: Run, part: str) -> str:
    """The part with its parameters filled in, and without the quotes that saved values often have."""
    return run.fill(part).strip().strip("'")


def _resolved(run: Run, parts: list[str], separator: str, *, needs_start: bool) -> tuple[str | None, bool]:
    """The text, and whether a parameter is still in it. The text is None if its required start is unknown."""
    text = _joined([_filled_name(run, part) or part for part in parts], separator)
    unknown = [name for name in names_in(text) if not is_built_in(name)]
    first = (text.replace("\\", "/") if separator == "/" else text).partition(separator)[0]
    if needs_start and any(name in first for name in unknown):
        return None, False
    return text, bool(unknown)


def _joined(parts: list[str], separator: str) -> str:
    text = parts[0]
    for part in parts[1:]:
        text = text.rstrip("/\\") + separator + part.lstrip("/\\")
    return text
