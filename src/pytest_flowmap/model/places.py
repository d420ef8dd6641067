"""The table of places: what each environment calls the same thing."""

from collections.abc import Collection, Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.model.azure import SNOWFLAKES_SCHEME, as_snowflake_spells
from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import Kind, Location, Rename
from pytest_flowmap.model.prefixes import BUCKET_SCHEMES, Parts, default_prefix, end_of_prefix, parts_of
from pytest_flowmap.model.secret_data import secrets_in
from pytest_flowmap.model.secrets import masked_text
from pytest_flowmap.model.servers import ONE_SERVER, Servers
from pytest_flowmap.model.text import has_word
from pytest_flowmap.model.uris import parse_uri

SHARED = "shared"
SECTIONS: dict[str, Kind] = {
    "storage": "storage",
    "databases": "database",
    "connections": "connection",
    "clusters": "cluster",
    "runtimes": "runtime",
    "names": "name",
}
"""The keys of `places`."""
SECTION_OF = {kind: section for section, kind in SECTIONS.items()}


class Same(NamedTuple):
    """A row's `same`: why environments may use one place."""

    reason: str
    environments: frozenset[str] | None = None
    """The environments that may share the place. None means all of them."""


class Row(Struct, frozen=True, eq=False, dict=True):
    kind: Kind
    name: str
    """The row's name in reports: the source's value, the shared value, or the parameter."""
    values: dict[str, str]
    """The value for each environment. A shared row has the one key `shared`."""
    parameter: str | None = None
    same: Same | None = None
    position: Position | None = None
    is_implied: bool = False
    """True for a row that flowmap adds, such as one for the bucket around a folder that has a row."""

    @property
    def is_shared(self) -> bool:
        return SHARED in self.values

    @property
    def key(self) -> Hashable:
        """Identifies the row across the tables of several cases, each of which has its own copy."""
        return self.kind, self.name, self.position

    @cached_property
    def parts(self) -> dict[str, Parts]:
        """The parts of each environment's value."""
        return {environment: parts_of(self.kind, text) for environment, text in self.values.items()}

    @cached_property
    def has_several_schemes(self) -> bool:
        return len({parts.written_scheme for parts in self.parts.values()} - {None}) > 1

    def may_share(self, *environments: str) -> bool:
        return self.same is not None and (self.same.environments or {*environments}).issuperset(environments)


class Value(Struct, frozen=True, gc=False):
    """One environment's entry in a row."""

    row: Row
    environment: str

    @property
    def text(self) -> str:
        return self.row.values[self.environment]

    @property
    def parts(self) -> Parts:
        return self.row.parts[self.environment]

    @property
    def is_path(self) -> bool:
        """Whether the value is a path without a host. Such a value matches on any host."""
        parts = self.parts
        return parts.is_rooted and not parts.host

    @property
    def root(self) -> str | None:
        """The bucket, host or database that the value starts with. None for a path, and for other kinds."""
        kind, parts = self.row.kind, self.parts
        if kind not in ("storage", "database") or not parts.names:
            return None
        starts_with_a_drive = parts.names[0].endswith(":")
        if self.is_path or starts_with_a_drive or self.text.startswith("$"):
            return None
        return default_prefix(kind, self.text)

    @property
    def root_key(self) -> Hashable:
        return self.root and (self.row.kind, self.parts.names[0])

    def differs_from(self, after: Parts, before: Parts | None) -> bool:
        """Whether a location that this value matches has another port or scheme than the row states."""
        own = self.parts
        has_another_scheme = after.scheme and own.scheme and after.written_scheme != own.written_scheme
        if has_another_scheme and self.row.has_several_schemes:
            return True
        if not own.host or not after.scheme or after.port == own.port:
            return False
        had_a_port = before is not None and bool(before.port)
        if len({value.port for value in self.row.parts.values()}) > 1:
            return True
        if own.port:
            return had_a_port  # an export that names no port relies on the default one
        return after.scheme in BUCKET_SCHEMES and (before is None or before.scheme != after.scheme)


class Matches(Struct, frozen=True, gc=False):
    """The table's values that match one location."""

    longest: list[Value]
    end: int
    """The offset in the location's text at which the longest values end."""
    every: list[Value]

    def of(self, environment: str) -> Value | None:
        for value in self.longest:
            if value.environment == environment:
                return value
        return None


NO_MATCH = Matches([], 0, [])


class Table:
    """The rows, with an index of their values."""

    def __init__(self, rows: list[Row], replaced: list[Row] | None = None) -> None:
        self.rows = rows
        self.replaced = Table(replaced) if replaced else None
        """The inherited rows that a case has replaced. They still say whose their places are."""
        self.values = [Value(row, environment) for row in rows for environment in row.values]
        self.by_parameter: dict[tuple[Kind, str], Row] = {
            (row.kind, row.parameter): row for row in rows if row.parameter
        }
        self._filed: dict[tuple[Kind, tuple[str, ...]], list[Value]] = {}
        for value in self.values:
            self._filed.setdefault((value.row.kind, value.parts.names), []).append(value)
        self._lengths = sorted({len(names) for _, names in self._filed})
        # Each environment asks about the same exported locations, and `derive` asks on each trial.
        self._prefixes_of = lru_cache(maxsize=4096)(self._find_prefixes)
        self._named = lru_cache(maxsize=4096)(self._find_named)

    @cached_property
    def hosts(self) -> "Table":
        """The rows that move a host or bucket, and no folder."""
        return Table([row for row in self.rows if row.kind == "storage" and _moves_only_hosts(row)])

    @cached_property
    def implied_values(self) -> list[Value]:
        """The parts of values that belong to an environment by themselves, although they have no row.

        With `{dev: acme-dev.sales, prod: acme-prod.sales}`, all of `acme-dev` is development's. With
        `{dev: EDW.SALES_DEV, prod: EDW.SALES}`, so is `SALES_DEV` where a text leaves out the database.
        """
        implied: dict[Hashable, Value] = {}
        with_parts = (row for row in self.rows if any(len(parts.names) > 1 for parts in row.parts.values()))
        for row in sorted((row for row in with_parts if not row.is_shared), key=lambda row: row.name):
            for values, owners in (*_roots_of(row), *_inner_names_of(row)):
                part = Row(row.kind, row.name, values, position=row.position, is_implied=True)
                for name in owners:
                    key = row.kind, part.parts[name].names
                    if key not in self._filed:
                        implied.setdefault((key, name), Value(part, name))
        return list(implied.values())

    def equal_to(self, value: Value) -> list[Value]:
        """The values that name the very same place, in any row."""
        filed = self._filed.get((value.row.kind, value.parts.names), ())
        return [other for other in filed if other.is_path == value.is_path and _agree(value, other)]

    @cached_property
    def name_rows(self) -> list[tuple[str, ...]]:
        """The values of each row under `names`."""
        return [tuple(row.values.values()) for row in self.rows if row.kind == "name"]

    @cached_property
    def secrets_of_parameters(self) -> set[str]:
        """The values that their row's parameter shows to be secrets, as `$$db_password` does."""
        values = (value for value in self.values if value.row.parameter)
        return secrets_in(*({value.row.parameter: value.text} for value in values))

    @cached_property
    def values_with_secrets(self) -> list[str]:
        return [value.text for value in self.values if masked_text(value.text) != value.text]

    def matches(self, location: Location, text: str | None, aliases: tuple[str, ...]) -> Matches:
        """`text` is the location's `before` or `after`."""
        if not text or location.matches_no_row:
            return NO_MATCH
        if location.kind not in ("storage", "database"):
            return self._named(location.kind, text, aliases)
        return self._prefixes_of(location.kind, text, location.keeps_case)

    def _find_named(self, kind: Kind, text: str, aliases: tuple[str, ...]) -> Matches:
        names = dict.fromkeys((text, *aliases))
        values = [value for name in names for value in self._filed.get((kind, (name,)), ())]
        return Matches(values, len(text), values)

    def _find_prefixes(self, kind: Kind, text: str, keeps_case: bool) -> Matches:
        parts = parts_of(kind, text, keeps_case)
        candidates = self._candidates(kind, parts_of(kind, text) if keeps_case else parts)
        respelt = self._as_snowflake_spells if parts.scheme == SNOWFLAKES_SCHEME else {}
        ranks = {}
        for value in (*candidates, *respelt):
            own = parts_of(kind, respelt.get(value, value.text), keeps_case)
            if (end := end_of_prefix(own, parts)) is not None:
                # Of two that end at the same point, prefer the one with a host, and then the one with a port.
                ranks[value] = end, not value.is_path, own.port == parts.port
        if not ranks:
            return NO_MATCH
        best = max(ranks.values())
        return Matches([value for value, rank in ranks.items() if rank == best], best[0], list(ranks))

    @cached_property
    def _as_snowflake_spells(self) -> dict[Value, str]:
        """The values that name an Azure container."""
        spellings = {value: as_snowflake_spells(value.text) for value in self.values if value.parts.host}
        return {value: text for value, text in spellings.items() if text != value.text}

    def _candidates(self, kind: Kind, parts: Parts) -> list[Value]:
        """The values that start with the same names. One may be listed twice."""
        values: list[Value] = []
        for names in (parts.names, parts.segments) if parts.host else (parts.segments,):
            for length in self._lengths:
                values += self._filed.get((kind, names[:length]), ()) if length <= len(names) else ()
        return values


_Part = tuple[dict[str, str], Collection[str]]
"""One part of each value of a row, and the environments that have theirs to themselves."""


def _roots_of(row: Row) -> Iterator[_Part]:
    roots = {name: root for name in row.values if (root := Value(row, name).root)}
    # `raw` in `{dev: raw.totals, prod: mart.totals}` may be a schema that every environment has.
    if row.kind != "database" or any(has_word(root, name) for name, root in roots.items()):
        yield roots, roots


def _inner_names_of(row: Row) -> Iterator[_Part]:
    """Only a schema or table with its environment's name counts, since other databases may have the rest."""
    dotted = row.values.items() if row.kind == "database" else ()
    names = {name: parts_of("database", text, keeps_case=True).segments for name, text in dotted}
    for level in range(1, max(map(len, names.values()), default=0)):
        inner = {name: parts[level] for name, parts in names.items() if level < len(parts)}
        telling = {text.casefold() for name, text in inner.items() if has_word(text, name)}
        if telling:
            yield inner, [name for name, text in inner.items() if text.casefold() in telling]


def _agree(value: Value, other: Value) -> bool:
    """Whether the values agree in scheme, port and user. A part that only one of them has is ignored."""
    first, second = parse_uri(value.text), parse_uri(other.text)
    if first is None or second is None:
        return True
    stated = (
        (value.parts.scheme, other.parts.scheme),
        (first.port, second.port),
        (first.login, second.login),
    )
    return all(one == another or not (one and another) for one, another in stated)


def _moves_only_hosts(row: Row) -> bool:
    parts = list(row.parts.values())
    # A bucket may be written without its scheme.
    return all(
        (value.host or not value.is_rooted) and value.names[1:] == parts[0].names[1:] for value in parts
    )


class Places(Struct, frozen=True, eq=False, dict=True):
    """The table of places, with one test's source and environment."""

    table: Table
    source: str
    environment: str
    position: Position | None
    servers: Servers = ONE_SERVER
    environments: tuple[str, ...] = ()
    """The environments that a new row needs a value for, the source first."""

    def rename_of(self, row: Row) -> Rename:
        old = row.values.get(self.source)
        return Rename(row.kind, old, row.values[self.environment], row.parameter, row.position)

    @cached_property
    def renames(self) -> list[Rename]:
        rows = [row for row in self.table.rows if self.environment in row.values and row.kind != "name"]
        return [rename for rename in map(self.rename_of, rows) if rename.old != rename.new]
