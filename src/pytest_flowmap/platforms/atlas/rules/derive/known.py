"""What `derive` needs to know of the table as a whole. All the tests of one environment share it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.locations import Kind
from pytest_flowmap.model.places import SHARED, Places
from pytest_flowmap.model.prefixes import end_of_prefix, parts_of
from pytest_flowmap.model.uris import parse_uri
from pytest_flowmap.platforms.atlas.package.names import host_of, with_short_account

_SCHEME_SPELLINGS = {"s3": ("s3", "s3a", "s3n"), "abfs": ("abfs", "abfss"), "wasb": ("wasb", "wasbs")}


class KnownValues:
    """The table's values that an export may contain, or that the rules may write."""

    def __init__(self, places: Places) -> None:
        self.clusters = _values_of(places, "cluster")
        self.databases = _values_of(places, "database")
        self._storage = _values_of(places, "storage")
        self.moves_storage = any(row.kind == "storage" for row in places.renames)
        renames = [(row.kind, row.old, row.new) for row in places.renames if row.old]
        self.cluster_renames = {old: new for kind, old, new in renames if kind == "cluster"}
        databases = {
            _hive_spelling(old): _hive_spelling(new) for kind, old, new in renames if kind == "database"
        }
        # In Hive only a column's name has three parts, so a row with three is not meant for Atlas.
        self.database_renames = {
            old: new for old, new in databases.items() if old != new and old.count(".") < 2
        }

    @property
    def names(self) -> list[str]:
        """The clusters, databases, hosts and folders in the values."""
        names = {*self.clusters, *map(_hive_spelling, self.databases)}
        for value in self._storage:
            names.update(parts_of("storage", value).names)
            names.update(parts_of("storage", with_short_account(value)).names)
        return sorted(names)

    @cached_property
    def schemes(self) -> set[str | None]:
        return {parts_of("storage", value).scheme for value in self._storage}

    @cached_property
    def hosts(self) -> set[str | None]:
        return {parts_of("storage", value).host for value in self._storage}

    @cached_property
    def short_accounts(self) -> set[str]:
        """Such as `data@acme`, for `abfs://data@acme.dfs.core.windows.net`."""
        hosts = (parts_of("storage", with_short_account(value)).host for value in self._storage)
        return {host for host in hosts if host and "@" in host}

    def spellings(self, exported_roots: Iterable[str], occurs: Callable[[str], bool]) -> list[str]:
        """Each way to write a storage value, with the hosts as the table or the export spells them."""
        roots = {root: host for root, host in self._roots.items() if occurs(root)}
        roots |= _spelled_roots(exported_roots)
        # A path matches on any host, and without one.
        candidates = {(root + path, path) for path in self._paths for root in ("", *roots)}
        for root, host in roots.items():
            candidates.update((root + path, value) for value, path in self._by_host.get(host, ()))
        return sorted({text for text, value in candidates if occurs(text) and _is_matched(text, value)})

    @cached_property
    def _roots(self) -> dict[str, str | None]:
        return _spelled_roots(host_of(value.rstrip("/")) for value in self._storage)

    @cached_property
    def _paths(self) -> list[str]:
        return [value.rstrip("/") for value in self._storage if _is_a_path(value.rstrip("/"))]

    @cached_property
    def _by_host(self) -> dict[str | None, list[tuple[str, str]]]:
        """The values that have a host, each with its folders."""
        by_host: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
        for value in (value.rstrip("/") for value in self._storage):
            if not _is_a_path(value):
                host, *folders = parts_of("storage", value).names
                by_host[host.lower()].append((value, "".join(f"/{folder}" for folder in folders)))
        return by_host


known_values = lru_cache(maxsize=16)(KnownValues)


def _values_of(places: Places, kind: Kind) -> list[str]:
    environments = (places.source, SHARED, places.environment)
    values = (value for value in places.table.values if value.row.kind == kind)
    return sorted({value.text for value in values if value.environment in environments})


def _spelled_roots(roots: Iterable[str]) -> dict[str, str | None]:
    """Each root with every spelling of its scheme, and its host."""
    spelled = {}
    for uri in filter(None, map(parse_uri, roots)):
        parts = parts_of("storage", uri.root)
        for scheme in _SCHEME_SPELLINGS.get(parts.scheme or "", (uri.scheme,)):
            spelled[replace(uri, scheme=scheme).root] = parts.host
    return spelled


def _is_a_path(value: str) -> bool:
    parts = parts_of("storage", value or "/")
    return parts.is_rooted and not parts.host


def _is_matched(text: str, value: str) -> bool:
    return end_of_prefix(parts_of("storage", value or "/"), parts_of("storage", text or "/")) is not None


def _hive_spelling(name: str) -> str:
    """The name in lower case, as Hive's hook writes it. The hook would not find an entity with capitals."""
    return ".".join(parts_of("database", name, keeps_case=True).segments).lower()
