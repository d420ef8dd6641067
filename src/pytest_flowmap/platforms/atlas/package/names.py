"""The parts of a qualified name, and the attributes that repeat them."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.uris import Uri, parse_uri
from pytest_flowmap.platforms.atlas.package.typedefs import Registry

NAME = "qualifiedName"
STORAGE_SUFFIX = "_storage"
REPEATING_ATTRIBUTES = (
    "name",
    "clusterName",
    "path",
    "topic",
    "nameServiceId",
    "bucketName",
    "objectPrefix",
    "prefix",
    "url",
)
"""The attributes that usually repeat a part of `qualifiedName`."""
PART_NOUNS = {"cluster": "cluster", "db": "database", "table": "table", "column": "column"}
"""What messages call each part of a Hive name."""

_LOCATION_ATTRIBUTE = re.compile(r"(?:location|path|uri|url)$", re.IGNORECASE)
_STORAGE_SCHEME = re.compile(r"(?:s3[an]?|abfss?|wasbs?|adl|gc?s|o3?fs|(?:web)?hdfs|viewfs)://")
_ADLS_DOMAIN = ".dfs.core.windows.net"
# The name of a process continues after the cluster: `sales.orders@cl1:17->:sales.daily@cl1:18`. A cluster may
# have several words, as `Cluster 1` does, so a space ends it only before another name.
_AT_CLUSTER = r"@(?P<cluster>[^@:/\n,>]+?)(?=(?:_storage)?(?:[:\n,]| ?->| ?$|\s[^@:/\n,>]{0,200}[@/]))"
CLUSTER = re.compile(_AT_CLUSTER)
_PROCESS_NAME = re.compile(r"@[^@:/]+(?::|->)")
_PROCESS_TYPE = re.compile(r"Process(?:Execution)?|\w+_(?:process|process_execution|column_lineage)")
HIVE_NAME = re.compile(
    r"(?<![^:>,\s])(?P<db>[^.@:/>,\s]+)(?:\.(?P<table>[^.@:/]{1,512}))?(?:\.(?P<column>[^@:/]{1,512}))?"
    + _AT_CLUSTER
)


class HiveName(Struct, frozen=True, gc=False):
    """`db@cluster`, `db.table@cluster` or `db.table.column@cluster`."""

    db: str
    table: str | None
    column: str | None
    cluster: str

    def dotted(self, parts: tuple[str, ...]) -> str:
        return ".".join(filter(None, (getattr(self, part) for part in parts)))

    def __str__(self) -> str:
        return self.dotted(("db", "table", "column")) + f"@{self.cluster}"


def is_process(type_name: str, types: Registry) -> bool:
    return any(map(_PROCESS_TYPE.fullmatch, types.lineage(type_name)))


def is_hive_type(type_name: str, types: Registry) -> bool:
    return any(above.startswith("hive_") for above in types.lineage(type_name))


def is_named_as_a_process(name: str) -> bool:
    return _PROCESS_NAME.search(name) is not None


def is_hive_named(type_name: str, types: Registry, name: str) -> bool:
    """Whether the name has Hive's form.

    Other engines' processes do, but a topic `sales.events@cl1` does not.
    """
    return is_hive_type(type_name, types) or is_named_as_a_process(name)


def hive_names_in(name: str) -> list[HiveName]:
    return [HiveName(*match.groups()) for match in HIVE_NAME.finditer(name)]


def table_of(column: str) -> str:
    """`sales.orders@cl1` for `sales.orders.id@cl1`."""
    stem, at, cluster = column.partition("@")
    return f"{stem.rpartition('.')[0]}{at}{cluster}"


def database_with_cluster(table: str) -> str:
    """`sales@cl1` for `sales.orders@cl1`."""
    stem, at, cluster = table.partition("@")
    return f"{stem.partition('.')[0]}{at}{cluster}"


def cluster_of(name: str) -> str | None:
    clusters = clusters_in(name)
    return clusters[-1] if clusters else None


def clusters_in(name: str) -> list[str]:
    return _clusters_after_the_stem(name.partition("@")[2])


# Most names of an export end alike.
@lru_cache(maxsize=4096)
def _clusters_after_the_stem(ending: str) -> list[str]:
    return CLUSTER.findall(f"@{ending}")


def stem_of(name: str) -> str:
    """The name without its `@cluster`. In `abfs://container@account/folder`, the `@` starts no cluster."""
    stem, at, cluster = name.rpartition("@")
    return stem if at and "/" not in cluster else name


def has_clusters(type_name: str) -> bool:
    """Whether the type's names end in a cluster. In a glossary term's name, the glossary follows the `@`."""
    return not type_name.startswith("AtlasGlossary")


@lru_cache(maxsize=4096)
def is_location(attribute: str) -> bool:
    return _LOCATION_ATTRIBUTE.search(attribute) is not None


def contains_a_name(attribute: str) -> bool:
    return attribute in (NAME, *REPEATING_ATTRIBUTES) or is_location(attribute)


def host_of(uri: str) -> str:
    """The URI's scheme, host and port. Empty for a bare path."""
    parsed = parse_uri(uri)
    return parsed.root if parsed else ""


def without_host(uri: str) -> str:
    return uri.removeprefix(host_of(uri))


def storage_in(name: str) -> str | None:
    """The location in a qualified name such as `s3a://lake/raw/@cl1`, as a table of places spells it."""
    if not _STORAGE_SCHEME.match(name) or _PROCESS_NAME.search(name):
        return None
    return with_whole_account(stem_of(name))


def with_whole_account(location: str) -> str:
    """Adds the domain that hooks leave out: `abfs://data@acme` is `abfs://data@acme.dfs.core.windows.net`."""
    uri = _adls_uri(location)
    return str(replace(uri, host=uri.host + _ADLS_DOMAIN)) if uri and "." not in uri.host else location


def with_short_account(location: str) -> str:
    uri = _adls_uri(location)
    return str(replace(uri, host=uri.host.partition(".")[0])) if uri else location


def _adls_uri(location: str) -> Uri | None:
    return parse_uri(location) if location.startswith("abfs") else None


def containers_of(location: str) -> list[str]:
    """The account, the bucket or container, and each folder on the way to a URI, with the URI itself last."""
    uri = parse_uri(location.rstrip("/"))
    if uri is None:
        return []
    folders = uri.path.split("/")
    account = [replace(uri, login=None).root] if uri.login and uri.scheme.startswith("abfs") else []
    return account + [uri.root + "/".join(folders[:end]) for end in range(1, len(folders) + 1)]


def short_names(location: str) -> dict[str, str]:
    """The part of the location that each attribute of a storage entity has. Empty where it does not apply."""
    uri = parse_uri(with_whole_account(location)) or Uri("", None, "", "", location)
    is_adls = uri.scheme.startswith("abfs")
    top = (uri.login or uri.host.partition(".")[0]) if is_adls else uri.host
    return {
        "name": uri.path.rstrip("/").rpartition("/")[2] or top,
        "nameServiceId": uri.host if uri.scheme == "hdfs" and not uri.port else "",
        "bucketName": uri.host if uri.scheme.startswith("s3") else "",
        "objectPrefix": uri.path,
        "prefix": uri.path,
        "url": f"https://{uri.host}/{uri.login}{uri.path}" if is_adls and uri.login else "",
    }


def _short_name(attribute: str, name: str, like: str) -> str | None:
    """The attribute's part of the location in `name`. It starts or ends with `/` only if `like` does."""
    short = short_names(stem_of(name)).get(attribute) if _STORAGE_SCHEME.match(name) else None
    if not short or attribute == "name":
        return short
    return "/" * like.startswith("/") + short.strip("/") + "/" * like[1:].endswith("/")


def repeats(attribute: str, value: Any, qualified_name: Any) -> bool:
    """Whether the value of one of the repeating attributes is that part of the qualified name."""
    if not isinstance(value, str) or not isinstance(qualified_name, str) or not value:
        return False
    if attribute == "clusterName":
        return value == cluster_of(qualified_name)
    stem = stem_of(qualified_name)
    if value in (stem, qualified_name):
        return True
    may_be_its_end = attribute in ("name", "topic") and stem.endswith(value)
    if may_be_its_end and (value.startswith("/") or stem[-len(value) - 1] in "./:"):
        return True
    return value == _short_name(attribute, qualified_name, value)


def repeated_part(attribute: str, value: str, old_name: str, new_name: str) -> str:
    """The new value for an attribute that repeats a part of the qualified name, when that name changes."""
    if attribute == "clusterName":
        return cluster_of(new_name) or ""
    if value == old_name:
        return new_name
    old_stem, new_stem = stem_of(old_name), stem_of(new_name)
    if value == old_stem:
        return new_stem
    if value == _short_name(attribute, old_name, value):
        return _short_name(attribute, new_name, value) or ""
    if value == without_host(old_stem):
        return without_host(new_stem) or "/"
    if repeats(attribute, value, new_name):
        return value
    if value.startswith("/"):
        return without_host(new_stem)
    separator = old_stem[-len(value) - 1]
    return new_stem.rpartition(separator)[2]
