"""Tells a table that is called `STAGING` from the database of that name, which has a row of places."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.places import Places, Row
from pytest_flowmap.model.prefixes import parts_of


class Databases:
    """A row of single words may be about a table. It is not if a dotted name starts with one of its words."""

    def __init__(self, places: Places | None, exported_names: Callable[[], Iterable[str | None]]) -> None:
        self._places, self._exported_names = places, exported_names

    def kept_apart(self, table: Location) -> Location:
        """The table's location, which matches no row if its whole name is that of a database or schema."""
        name = table.after
        if self._places is None or not name or "." in name or table.has_moved:
            return table
        values = self._places.table.matches(table, name, ()).longest
        is_named_like_one = bool(values) and all(self._is_about_a_database(value.row) for value in values)
        return replace(table, matches_no_row=True) if is_named_like_one else table

    def _is_about_a_database(self, row: Row) -> bool:
        return any(parts.names in self._first_names for parts in row.parts.values())

    @cached_property
    def _first_names(self) -> set[tuple[str, ...]]:
        dotted = {name for name in self._exported_names() if name and "." in name}
        return {parts_of("database", name).names[:1] for name in dotted}
