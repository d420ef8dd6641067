"""The parts of a location's text, and whether a value of the table of places is a prefix of it."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.azure import SNOWFLAKES_SCHEME, as_snowflake_spells
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import has_word
from pytest_flowmap.model.uris import Uri, parse_uri, without_scheme

_DRIVE = lazy_regex(r"[A-Za-z]:[/\\]")
_WINDOWS_ROOT = lazy_regex(r"[A-Za-z]:(?:[/\\]|$)|\\\\|//(?!/)")
# The schema of `db..orders` is an empty part, so that `db` still counts as a database.
_DATABASE_PART = lazy_regex(r'"[^"]*"|`[^`]*`|\[[^\]]*\]|[^./\\:]+|(?<=\.)(?=\.)')
_UUID = lazy_regex(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Schemes that name the same store: those of Hadoop's connectors, and the secure forms.
_SAME_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "wasbs": "wasb", "abfss": "abfs"}
BUCKET_SCHEMES = ("s3", "gs", "wasb", "abfs", "oss")
# With these schemes, the part before the `@` is a container, and not a user.
_WITH_CONTAINER = ("wasb", "abfs")


class Parts(Struct, frozen=True, gc=False):
    scheme: str | None
    host: str | None
    """A URI's bucket or host."""
    segments: tuple[str, ...]
    ends: tuple[int, ...]
    """Offsets in the text: where the host ends (0 if there is none), and then where each segment ends."""
    is_rooted: bool
    """Whether the path is absolute: it starts at a host's top folder."""
    port: str = ""
    written_scheme: str | None = None
    """The scheme as written, such as `s3a` where `scheme` is `s3`."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.host, *self.segments) if self.host else self.segments


def parts_of(kind: str, text: str, keeps_case: bool = False) -> Parts:
    """Databases and Windows's paths ignore case, so their names are in lower case unless `keeps_case`."""
    return _parts_of(kind, text, keeps_case and (kind == "database" or is_a_windows_path(text)))


def is_a_windows_path(text: str) -> bool:
    """Whether the text starts with a drive or a network share."""
    return _WINDOWS_ROOT.match(text) is not None


@lru_cache(maxsize=65536)
def _parts_of(kind: str, text: str, keeps_case: bool) -> Parts:
    if kind == "storage":
        parts = _storage_parts(text.replace("\\", "/"))
        if parts.scheme or keeps_case or not is_a_windows_path(text):
            return parts
        return replace(parts, segments=tuple(map(str.casefold, parts.segments)))
    if kind != "database":
        return Parts(None, None, (text,), (0, len(text)), False)
    found = list(_DATABASE_PART.finditer(text))
    names = [match[0].strip('"`[]') for match in found]
    segments = tuple(name if keeps_case else name.casefold() for name in names)
    return Parts(None, None, segments, (0, *(match.end() for match in found)), False)


def _storage_parts(text: str) -> Parts:
    scheme = host = None
    start = 0
    if uri := parse_uri(text):
        scheme = _SAME_SCHEMES.get(uri.scheme.lower(), uri.scheme.lower())
        host = f"{uri.login}@{uri.host}" if uri.login and scheme in _WITH_CONTAINER else uri.host
        start = len(uri.root)
    segments: list[str] = []
    ends = [start]
    end = start - 1
    for segment in text[start:].split("/"):
        end += len(segment) + 1
        if segment == ".." and segments:
            del segments[-1], ends[-1]
        elif segment not in ("", "."):
            segments.append(segment)
            ends.append(end)
    if uri is None:
        return Parts(None, None, tuple(segments), tuple(ends), text.startswith("/"))
    host = host.lower() if host else None
    return Parts(scheme, host, tuple(segments), tuple(ends), True, uri.port, uri.scheme.lower())


def end_of_prefix(prefix: Parts, location: Parts) -> int | None:
    """Where the prefix ends in the location's text, or None if it does not match.

    Only whole segments match: `s3://lake` matches `s3://lake/a.csv`, but not `s3://lake-dev/a.csv`.
    """
    if prefix.scheme and location.scheme and prefix.scheme != location.scheme:
        return None
    if prefix.port and location.port and prefix.port != location.port:
        return None
    if prefix.is_rooted and not prefix.host:
        # A path matches on any host.
        matches = location.is_rooted and location.segments[: len(prefix.segments)] == prefix.segments
        return location.ends[len(prefix.segments)] if matches else None
    if location.is_rooted and not location.host:
        return None
    names = prefix.names
    if not names or location.names[: len(names)] != names:
        return None
    return location.ends[len(names) - bool(location.host)]


def form_of(name: str) -> str:
    """Whether this text is a connection's `name`, its `uuid` or its `id`."""
    return "id" if name.isdigit() else "uuid" if _UUID.fullmatch(name) else "name"


def default_prefix(kind: str, text: str, *, source: str | None = None, has_project: bool = False) -> str:
    """The prefix that a person would write for a location: its bucket, host or database, and not its file."""
    parts = parts_of(kind, text, keeps_case=True)
    if kind == "database":
        length = 2 if has_project and len(parts.segments) > 2 else 1
    elif parts.host:
        return _without_login(text[: parts.ends[0]])
    elif parts.is_rooted:
        length = _folders_in_prefix(parts.segments, source)
    elif _DRIVE.match(text):
        length = 1 + _folders_in_prefix(parts.segments[1:], source)
    else:
        length = 1
    return text[: parts.ends[min(length, len(parts.segments))]] or text


def _folders_in_prefix(segments: tuple[str, ...], source: str | None) -> int:
    """How many folders to take: up to the one that is named after the source, or else the first two."""
    folders = segments[:-1] if segments and "." in segments[-1] else segments
    for index, folder in enumerate(folders):
        if source and has_word(folder, source):
            return index + 1
    return min(len(folders), 2) or 1


def _without_login(start: str) -> str:
    uri = parse_uri(start)
    if uri and not uri.scheme.lower().startswith(_WITH_CONTAINER):
        return str(replace(uri, login=None))
    return start


def with_prefix(kind: str, text: str, end: int, old: str, new: str) -> str:
    """The text with its prefix `old`, which ends at `end`, replaced by `new`."""
    rest = text[end:]
    if kind != "storage":
        return new + rest
    if parts_of(kind, text).scheme == SNOWFLAKES_SCHEME:
        old, new = as_snowflake_spells(old), as_snowflake_spells(new)
    new = new.rstrip("/\\")
    uri, new_uri = parse_uri(text), parse_uri(new)
    if uri is None:
        # If the text has no scheme, add none. But a path needs the scheme when it gains a host.
        is_path = text.startswith("/") and new_uri is not None and bool(new_uri.host)
        return (new if is_path else without_scheme(new)) + rest
    if new_uri is None:
        return (uri.root if new.startswith("/") else f"{uri.scheme}://") + new + rest
    stated = parse_uri(old) or Uri("", None, "", "", "")
    if not new_uri.host and not stated.host and stated.scheme in ("", new_uri.scheme):
        return uri.root + new_uri.path + rest  # `hdfs:///data` names no host, so keep the text's
    if parts_of(kind, new).scheme != parts_of(kind, text).scheme:
        return new + rest
    # Keep what neither prefix mentions: a login, a port, or `s3a` for `s3`.
    scheme = uri.scheme if stated.scheme == new_uri.scheme else new_uri.scheme
    login = new_uri.login or (None if stated.login else uri.login or None)
    is_bucket = parts_of(kind, new).scheme in BUCKET_SCHEMES
    port = new_uri.port or ("" if stated.port or is_bucket else uri.port)
    if new_uri.port == stated.port and not uri.port:
        port = ""  # the text relies on the default port, so add none
    return str(Uri(scheme, login, new_uri.host, port, new_uri.path + rest))
