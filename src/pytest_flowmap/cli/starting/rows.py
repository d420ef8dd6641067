"""The rows of a first table: one for each bucket, and not for each file."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from pytest_flowmap.engine.predicting import predict_as_exported
from pytest_flowmap.model.locations import Access, Kind, Location
from pytest_flowmap.model.parameters import decides_start, parts_with
from pytest_flowmap.model.places import Places
from pytest_flowmap.model.prefixes import default_prefix, end_of_prefix, parts_of
from pytest_flowmap.model.servers import ONE_SERVER, belongs_to_its_server
from pytest_flowmap.model.text import has_word
from pytest_flowmap.platforms.registry import Opened


class DraftRow(Struct):
    kind: Kind
    source_value: str | None
    parameter: str | None
    """The parameter that names the place, if the export has no value for it."""
    is_needed: bool = False
    uses: Counter[Access | None] = field(default_factory=Counter)


class Survey:
    """What the packages read, write and run on, as they were exported."""

    def __init__(self, source: str | None = None) -> None:
        self._source = source
        self.locations: list[Location] = []
        """The locations that have no row yet, with secrets masked."""
        self.rules: dict[Path, list[str]] = {}
        """The lines that each package's case needs under `rules`."""
        self._notes: dict[str, list[str]] = {}

    @property
    def notes(self) -> list[str]:
        return [note for notes in self._notes.values() for note in notes]

    def add(self, package: Path, opened: Opened, known: Places | None) -> None:
        prediction = predict_as_exported(opened, self._source)
        self.rules[package] = list(prediction.starter_rules())
        masker = prediction.masker()
        self.locations += [
            replace(location, before=masker.json(location.before))
            for location in prediction.locations
            if not (known and _is_settled(location, known))
        ]
        if not self._notes.get(opened.platform_name):
            self._notes[opened.platform_name] = list(prediction.starter_notes())


def _is_settled(location: Location, places: Places) -> bool:
    may_keep_its_name = belongs_to_its_server(location) and places.servers != ONE_SERVER
    if may_keep_its_name and not has_word(location.before or "", places.source):
        return True
    by_parameter = places.table.by_parameter
    if not location.before and location.parameters:
        return all((location.kind, name) in by_parameter for name in _parameters_at_the_start(location))
    return bool(places.table.matches(location, location.before, location.before_aliases).longest)


def draft_rows(locations: Iterable[Location], source: str) -> list[DraftRow]:
    """The rows that these locations need, sorted by name."""
    rows: dict[object, DraftRow] = {}
    for location in locations:
        for row in _rows_for(location, source):
            name = parts_of(row.kind, row.source_value or "", location.keeps_case)
            row = rows.setdefault((row.kind, row.parameter, name.scheme, name.names, name.is_rooted), row)
            row.uses[location.access] += 1
            row.is_needed |= _needs(row, location, source)
    ordered = sorted(
        rows.values(), key=lambda row: (row.source_value is None, row.source_value or row.parameter)
    )
    return _without_nested_folders(_without_bare_buckets(ordered))


def _needs(row: DraftRow, location: Location, source: str) -> bool:
    if row.parameter:
        # In `$$prefix-$$day.$$suffix`, no single parameter is a place.
        return not location.is_relative and len(_parameters_at_the_start(location)) == 1
    # A schema behind a connection needs a row only if its name has the source's, as in `sales_dev`.
    return not location.is_relative or has_word(row.source_value or "", source)


def _rows_for(location: Location, source: str) -> list[DraftRow]:
    if location.before:
        prefix = default_prefix(
            location.kind, location.before, source=source, has_project=location.keeps_case
        )
        # A single file or table behind a connection needs no row.
        is_leaf = location.is_relative and location.access and prefix == location.before
        return [] if is_leaf else [DraftRow(location.kind, prefix, None)]
    return [DraftRow(location.kind, None, parameter) for parameter in _parameters_at_the_start(location)]


def _parameters_at_the_start(location: Location) -> list[str]:
    """In `$$folder/$$file`, only the folder is a place."""
    deciding = [name for name in location.parameters if decides_start(location, name)]
    spelled_out = [name for name in deciding if parts_with(location, name)]
    return spelled_out or deciding or list(location.parameters)


def _without_bare_buckets(rows: list[DraftRow]) -> list[DraftRow]:
    """Merges the row `lake` into the row `s3://lake`, which matches that name too."""
    by_host = {parts_of(row.kind, row.source_value or "").host: row for row in rows}
    kept = []
    for row in rows:
        bucket_row = by_host.get(row.source_value) if row.kind == "storage" and row.source_value else None
        if bucket_row:
            bucket_row.uses.update(row.uses)
        else:
            kept.append(row)
    return kept


def _without_nested_folders(rows: list[DraftRow]) -> list[DraftRow]:
    kept: list[DraftRow] = []
    folders: list[DraftRow] = []
    for row in rows:
        parts = parts_of(row.kind, row.source_value or "")
        is_folder = row.kind == "storage" and parts.is_rooted and not parts.host and row.is_needed
        parents = [
            folder
            for folder in (folders if is_folder else [])
            if end_of_prefix(parts_of("storage", folder.source_value or ""), parts)
        ]
        if parents:
            parents[0].uses.update(row.uses)
            continue
        kept.append(row)
        if is_folder:
            folders.append(row)
    return kept
