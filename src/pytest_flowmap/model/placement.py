"""Decides where one location belongs, and whether it is there."""

from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.locations import ON_A_SERVER, Location, Move
from pytest_flowmap.model.parameters import decides_start, has_value, move_by, unmet_later_rows
from pytest_flowmap.model.places import NO_MATCH, SHARED, Matches, Places, Row, Table, Value
from pytest_flowmap.model.prefixes import end_of_prefix, form_of, parts_of, with_prefix
from pytest_flowmap.model.servers import (
    ONE_SERVER,
    belongs_to_its_server,
    is_mapped_to_a_namesake,
    keeps_its_name,
)
from pytest_flowmap.model.text import has_word
from pytest_flowmap.model.uris import parse_uri

Result = Literal["placed", "needs no row", "misplaced", "unplaced", "unknown"]


class Placement(Struct, frozen=True, gc=False):
    location: Location
    result: Result
    row: Row | None = None
    """The row that the location belongs to, or if there is none, the row that it ends up in."""
    found: Matches = NO_MATCH
    """The table's values that match the location's `after`."""
    move: Move | None = None
    host_row: Row | None = None
    """The row of the location's host, if `row` matches only its path."""
    has_namesake: bool = False
    """Whether it keeps its name, which in this environment means another connection, runtime or path."""

    @property
    def rows(self) -> list[Row]:
        rows = [self.row] if self.row else []
        return [*rows, self.host_row] if self.host_row and self.host_row is not self.row else rows


class Identity(NamedTuple):
    """What identifies a connection, whichever form a row uses for it: its uuid, or an id on its server."""

    key: str
    value: Value


class Placements:
    """Matches each location of one dry run to the table, once."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self._by_identity: dict[int, Placement] = {}

    def of(self, location: Location) -> Placement:
        placement = self._by_identity.get(id(location))
        if placement is None:
            # The placement keeps the location alive, so Python cannot reuse its `id`.
            placement = self._by_identity[id(location)] = _placement_of(location, self.places)
        return placement

    def of_all(self, locations: list[Location]) -> list[Placement]:
        return [self.of(location) for location in locations if not location.is_removed]

    def are_two_objects(self, location: Location, first: str, second: str) -> bool:
        """Whether two environments that use one name for the location still reach different objects."""
        if belongs_to_its_server(location):
            is_numbered = location.kind == "connection" and self._has_ids(location, first, second)
            return (
                is_numbered
                or self.places.servers.are_apart(first, second)
                or is_mapped_to_a_namesake(location)
            )
        placement = self.of(location)
        if placement.host_row:
            return placement.host_row.values.get(first) != placement.host_row.values.get(second)
        behind = location.behind
        if behind is None or location.is_global:
            return False
        # Separate servers often lead to the same cloud account, whatever they call their connections.
        if location.is_hosted and placement.row and self.places.servers.are_apart(first, second):
            return False
        through = self.of(behind)
        row, is_in_both = through.row, through.found.of(first) and through.found.of(second)
        if row and row.values.get(first) != row.values.get(second) and not is_in_both:
            return True
        # On one server or in one cloud account, connections of the same name reach the same place.
        if placement.row and (location.is_hosted or self.places.servers.are_together(first, second)):
            return False
        says_same = row is not None and row.may_share(first, second)
        return behind.kind in ON_A_SERVER and (says_same or self.are_two_objects(behind, first, second))

    def _has_ids(self, connection: Location, first: str, second: str) -> bool:
        """Whether the row gives these environments numeric ids. Each server numbers its own connections."""
        row = self.of(connection).row
        is_numbered = row is not None and all(row.values.get(name, "").isdigit() for name in (first, second))
        return is_numbered and not self.places.servers.are_together(first, second)

    def identities_of(self, placement: Placement) -> Iterator[Identity]:
        """The uuids and ids that the package and the target show for the values of a connection's row."""
        location, row, places = placement.location, placement.row, self.places
        if location.kind != "connection" or row is None:
            return
        exported = places.table.matches(location, location.before, location.before_aliases).of(places.source)
        if exported:
            aliases = (alias for alias in location.before_aliases if form_of(alias) != "name")
            yield from (Identity(alias, exported) for alias in aliases)
        own = Value(row, places.environment)
        if placement.result == "placed" and own in placement.found.longest:
            uuids = (alias for alias in location.after_aliases if form_of(alias) == "uuid")
            yield from (Identity(uuid, own) for uuid in uuids)


def _placement_of(location: Location, places: Places) -> Placement:
    placement = _place(location, places, places.table)
    row = placement.row
    if row and row.kind == "storage" and places.table.hosts.rows:
        column = SHARED if row.is_shared else places.environment
        if column in row.values and Value(row, column).is_path:
            placement = _with_host(placement, places)
    if location.parameters and places.table.by_parameter and placement.result in ("placed", "needs no row"):
        placement = _with_later_parameters(placement, places)
    return _with_namesake(placement, places) if belongs_to_its_server(location) else placement


def _with_host(by_path: Placement, places: Places) -> Placement:
    """Adds the host's row to a placement by path. A path matches on any host, so both rows apply."""
    location = by_path.location
    if not any(parts_of("storage", text).host for text in (location.before, location.after) if text):
        return by_path
    # Ignore the access: the path tells the environments apart, so writing to a shared host is fine.
    by_host = replace(_place(replace(location, access=None), places, places.table.hosts), location=location)
    if by_host.result != "misplaced":
        return replace(by_path, host_row=by_host.row)
    if by_path.result != "misplaced":
        move = by_host.move and replace(by_host.move, location=location)
        return replace(by_host, move=move, host_row=by_host.row)
    move = by_path.move
    if move and by_host.move:
        new_host, new_path = parse_uri(by_host.move.wanted), parse_uri(move.wanted)
        wanted = new_host.root + new_path.path if new_host and new_path else move.wanted
        move = replace(move, wanted=wanted, has_stayed=move.has_stayed and by_host.move.has_stayed)
    return replace(by_path, move=move, host_row=by_host.row)


def _with_later_parameters(placement: Placement, places: Places) -> Placement:
    """Adds the rows of parameters beyond the location's own row, such as `$$env` in `EDW.S.STG_$$env`."""
    location = placement.location
    unmet = next(unmet_later_rows(location, placement.found.end, places), None)
    if unmet is None:
        return placement
    row, move = unmet
    return replace(placement, result="misplaced", row=row, move=move)


def _with_namesake(placement: Placement, places: Places) -> Placement:
    """Accepts a connection, runtime or local path that keeps its name, if it is on another server."""
    location, row, servers = placement.location, placement.row, places.servers
    source, environment = places.source, places.environment
    if not (location.after and keeps_its_name(location)) and placement.result != "placed":
        return placement
    is_mapped = is_mapped_to_a_namesake(location)
    if row is None:
        if not location.before or has_word(location.before, source):
            return placement
        if source == environment and servers != ONE_SERVER:
            return Placement(location, "needs no row")
        # The server must be this environment's alone. Two environments on it would reach the same object.
        if is_mapped or servers.has_its_own(environment):
            return Placement(location, "needs no row", has_namesake=True)
        return placement
    is_equal = source != environment and row.values.get(source) == row.values.get(environment)
    is_meant = is_mapped or servers.are_apart(source, environment) or row.may_share(source, environment)
    if is_equal and is_meant and placement.result in ("placed", "unknown"):
        return replace(placement, result="placed", move=None, has_namesake=True)
    return placement


def _place(location: Location, places: Places, table: Table) -> Placement:
    before = table.matches(location, location.before, location.before_aliases)
    after = table.matches(location, location.after, location.after_aliases)
    source = before.of(places.source)
    if source:
        return _in_its_row(location, source, before, after, places)
    rows = [row for name in location.parameters if (row := table.by_parameter.get((location.kind, name)))]
    rows = [row for row in rows if places.environment in row.values]
    if rows:
        placement = _by_parameters(location, rows, after, places)
        is_whole = location.is_relative or any(decides_start(location, row.parameter or "") for row in rows)
        if is_whole or placement.result != "placed":
            return placement
    shared = before.of(SHARED)
    if location.after is None:
        return Placement(location, "needs no row" if location.is_relative else "unknown")
    if own := after.of(places.environment):
        return Placement(location, "misplaced" if _differs(location, own) else "placed", own.row, after)
    if shared:
        stays = shared in after.longest and location.access != "write"
        return Placement(location, "placed" if stays else "misplaced", shared.row, after)
    if after.longest:
        is_read = after.of(SHARED) is not None and location.access != "write"
        return Placement(location, "placed" if is_read else "misplaced", after.longest[0].row, after)
    if location.is_relative:
        return Placement(location, "needs no row")
    return Placement(location, "unknown" if _lacks_a_form(location, places) else "unplaced")


def _in_its_row(
    location: Location, source: Value, before: Matches, after: Matches, places: Places
) -> Placement:
    row, own = source.row, Value(source.row, places.environment)
    # The location may also match a longer value of this environment, such as `s3://lake/eu` below
    # `s3://lake`.
    is_in_longer_value = location.has_moved and own in after.every and after.of(places.environment)
    is_there = own in after.longest or is_in_longer_value
    if location.kind in ON_A_SERVER and location.before == location.after and not location.rule:
        # A connection that no rule maps is still the source's, even if it once had this environment's name.
        is_there = is_there and (own.text == source.text or form_of(own.text) != form_of(source.text))
    if is_there and location.kind == "database" and _has_lost_its_schema(location, source, own):
        is_there = False
    if is_there and (own == source or not _differs(location, own)):
        return Placement(location, "placed", row, after)
    end = after.end if source in after.longest else _end_if_half_moved(location, source, own, after)
    has_stayed = end is not None
    text, end = (location.before, before.end) if end is None else (location.after, end)
    wanted = with_prefix(row.kind, text or "", end, source.text, own.text)
    # `wanted` is the whole location, and so is no value for the parameter that the row may also name.
    rename = replace(places.rename_of(row), parameter=None) if row.parameter else places.rename_of(row)
    move = Move(location, rename, wanted, has_stayed or location.rule is None)
    is_comparable = bool(after.longest) or form_of(own.text) in _forms(location.after, location.after_aliases)
    is_unknown = location.after is None or (location.after_is_id and not after.longest)
    if is_unknown or (location.kind == "connection" and not is_comparable):
        return Placement(location, "unknown", row, after, move)
    return Placement(location, "misplaced", row, after, move)


def _has_lost_its_schema(location: Location, source: Value, own: Value) -> bool:
    """Whether `Sales_Dev..Orders` became `Sales.Orders`. There, `Sales` is a schema and not the database."""
    # BigQuery, which alone keeps case, has a check of its own for the length of a path.
    if location.keeps_case or not location.after or location.after.count(".") != 1:
        return False
    names_only_databases = len(source.parts.segments) == len(own.parts.segments) == 1
    return names_only_databases and len(parts_of("database", location.before or "").segments) > 2


def _end_if_half_moved(location: Location, source: Value, own: Value, after: Matches) -> int | None:
    """Where the row's value ends in the location, if rules changed only some of its names. Otherwise None."""
    old, new = source.parts, own.parts
    now = parts_of(location.kind, location.after or "")
    if old.host and new.host:
        halves = [replace(old, segments=new.segments), replace(new, segments=old.segments)]
    elif location.kind == "database" and len(old.segments) == len(new.segments):
        halves = [
            replace(old, segments=names) for names in product(*zip(old.segments, new.segments, strict=True))
        ]
    else:
        return None
    ends = (end_of_prefix(half, now) for half in halves if half.names not in (old.names, new.names))
    # If another value of the table matches just as far, the location is in that place instead.
    return next((end for end in ends if end and end > after.end), None)


def _differs(location: Location, value: Value) -> bool:
    if location.kind != "storage":
        return False
    before = parts_of("storage", location.before) if location.before else None
    return value.differs_from(parts_of("storage", location.after or ""), before)


def _by_parameters(location: Location, rows: list[Row], after: Matches, places: Places) -> Placement:
    """Places a location by the rows of its parameters. A parameter may set any part, not only the start."""
    for row in rows:
        value = row.values[places.environment]
        if location.after is None:
            return Placement(location, "unknown", row, after, move_by(row, location, places, value))
        is_others = any(found.row is row for found in after.longest) and not after.of(places.environment)
        if is_others or not has_value(location, row, value):
            return Placement(location, "misplaced", row, after, move_by(row, location, places, value))
    if after.longest and not after.of(places.environment) and not after.of(SHARED):
        return Placement(location, "misplaced", after.longest[0].row, after)
    return Placement(location, "placed", rows[0], after)


def _forms(text: str | None, aliases: tuple[str, ...]) -> set[str]:
    return {form_of(name) for name in (text, *aliases) if name}


def _lacks_a_form(location: Location, places: Places) -> bool:
    """Whether the package gives only the connection's id or uuid, while some row uses another form."""
    if location.kind != "connection" or not location.before:
        return False
    known = _forms(location.before, location.before_aliases)
    values = (row.values.get(places.source) for row in places.table.rows if row.kind == "connection")
    return "name" not in known and any(value and form_of(value) not in known for value in values)
