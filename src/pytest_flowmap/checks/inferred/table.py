"""Infers a table of places from what the rules did.

If the rules move `s3://lake-dev/dev/a.csv` to `s3://lake-prod/prod/a.csv`, the table gets two rows: the
bucket `lake-dev` becomes `lake-prod`, and the folder `/dev` becomes `/prod`.
"""

from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.checks.blame import rule_that_removed
from pytest_flowmap.checks.inferred.names import STORES, Names, names_of
from pytest_flowmap.model.locations import Location, Move, Rename
from pytest_flowmap.model.placeholders import placeholder_in
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Details, Finding, Severity, finding_at
from pytest_flowmap.model.rules import Rule

FOLDER = "folder"


class InferredRow(Struct, frozen=True, gc=False):
    level: str
    """Which part of a location is renamed, such as `bucket`, `folder` or `schema`."""
    old: str
    new: str
    location: Location
    """A location whose move this row was inferred from."""
    scopes: frozenset[Hashable] | None
    """The buckets, connections or schemas in which the row applies. None means everywhere."""
    is_in_catalogue: bool = False
    """The row is about a cluster or folder that the package describes, but does not read or write."""

    @property
    def moved_by(self) -> str:
        return self.location.rule.name if self.location.rule else "The import"

    @property
    def is_narrow(self) -> bool:
        """Whether the row applies only to the catalogue's folders or entities that were moved.

        A rule may move one folder to another host, and mean to leave the other folders.
        """
        return self.scopes is not None and self.is_in_catalogue

    def with_its_rule(self, prediction: Prediction) -> "InferredRow":
        """The row with the rule that removed its old name.

        The location's last rule may have changed another part.
        """
        rule = rule_that_removed(self.old, self.location, prediction)
        return replace(self, location=replace(self.location, rule=rule))

    def leftover(
        self,
        location: Location,
        severity: Severity,
        message: str,
        rule: Rule | None = None,
        other_rule: Rule | None = None,
    ) -> Finding:
        details = Details(
            rule=rule or self.location.rule, other_rule=other_rule, cause=self.old, tag="old-name"
        )
        return finding_at(location, severity, "leftover", message, **details)

    def is_about(self, location: Location, names: Names) -> bool:
        if self.scopes is None:
            return True
        if self.is_narrow:
            around = (replace(names, folders=names.folders[:end]) for end in range(len(names.folders) + 1))
            return any(_narrow_scope(location, folder) in self.scopes for folder in around)
        return scope_of(self.level, location, names) in self.scopes

    def move_for(self, location: Location) -> Move | None:
        """Applies this row's move to another location of a catalogue. None if that starts differently."""
        if self.is_narrow or not self.is_in_catalogue:
            return None
        old, new = (self.location.before or "").split("/"), (self.location.after or "").split("/")
        while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
            del old[-1], new[-1]
        present = (location.after or "").split("/")
        if present[: len(old)] != old:
            return None
        rename = Rename(location.kind, "/".join(old), "/".join(new))
        return Move(location, rename, "/".join(new + present[len(old) :]))


def key_of(level: str, name: str, location: Location) -> tuple[str, str]:
    """A key that is equal for two names of the same thing. A host counts as a bucket, as schemes differ."""
    ignores_case = level in ("bucket", "host") or (location.kind == "database" and not location.keeps_case)
    return "bucket" if level == "host" else level, name.casefold() if ignores_case else name


def scope_of(level: str, location: Location, names: Names) -> Hashable:
    connection = location.behind.before if location.behind else None
    if level == FOLDER:
        return names.store or connection
    if level == "container":
        return names.by_level.get("host")
    return connection, names.by_level.get("schema", "").casefold() if level == "table" else None


def _narrow_scope(location: Location, names: Names) -> Hashable:
    """The scope of a row in a catalogue: the folder that was moved, or the entity whose cluster
    was renamed.
    """
    if location.kind == "cluster":
        return location.subject
    return names.store or (location.behind.before if location.behind else None), names.folders


def folder_path(folders: Iterable[str]) -> str:
    return "/".join(("", *folders))


class InferredTable:
    def __init__(self, rows: Iterable[InferredRow]) -> None:
        self._rows: dict[tuple[str, str], dict[Hashable, InferredRow]] = {}
        for row in _with_narrow_rows_merged(rows):
            same_old = self._rows.setdefault(key_of(row.level, row.old, row.location), {})
            same_old.setdefault((row.new, row.scopes), row)
        self._kept = {
            key: [row for row in rows.values() if not self._is_undone(row)]
            for key, rows in self._rows.items()
        }
        self.rows = [row for rows in self._kept.values() for row in rows]

    def rows_for(self, level: str, name: str, location: Location) -> list[InferredRow]:
        """Returns the rows whose old name is this name."""
        return self._kept.get(key_of(level, name, location), [])

    def _is_undone(self, row: InferredRow) -> bool:
        """Whether another row does the reverse, as when blue and green are swapped.

        Both names then remain.
        """
        reverse = self._rows.get(key_of(row.level, row.new, row.location), {}).values()
        return any(other.new.casefold() == row.old.casefold() for other in reverse)


def _with_narrow_rows_merged(rows: Iterable[InferredRow]) -> Iterator[InferredRow]:
    """Merges narrow rows that differ only in scope.

    One rule may move thousands of folders in the same way.
    """
    narrow: dict[Hashable, list[InferredRow]] = {}
    for row in rows:
        if row.is_narrow:
            narrow.setdefault((row.level, row.old, row.new, row.moved_by), []).append(row)
        else:
            yield row
    for alike in narrow.values():
        yield replace(alike[0], scopes=frozenset(scope for row in alike for scope in row.scopes or ()))


def rows_shown_by(moves: Iterable[Location], *, is_catalogue: bool) -> list[InferredRow]:
    return [row for location in moves for row in _rows_of(location, is_catalogue=is_catalogue)]


def _rows_of(location: Location, *, is_catalogue: bool) -> Iterator[InferredRow]:
    before = location.before or location.replaces
    if not before or not location.after or before == location.after or placeholder_in(location.after, before):
        return
    old, new = (names_of(location, text, is_catalogue=is_catalogue) for text in (before, location.after))
    is_in_catalogue = is_catalogue and location.kind != "database"
    renamed = [(level, name, _counterpart(level, new)) for level, name in old.by_level.items()]
    renamed.append((FOLDER, *_moved_folders(old, new)))
    for level, old_name, new_name in renamed:
        if old_name in ("", new_name):
            continue
        if key_of(level, old_name, location) == key_of(level, new_name, location):
            continue
        # Skip a name that the new location omits, such as a table's database. Its new value is not known.
        if new_name or level == FOLDER or level in STORES:
            scopes = _scopes(level, location, (old, new), is_in_catalogue=is_in_catalogue)
            yield InferredRow(level, old_name, new_name, location, scopes, is_in_catalogue)


def _counterpart(level: str, names: Names) -> str:
    if level in ("bucket", "host"):
        return names.by_level.get("bucket") or names.by_level.get("host", "")
    return names.by_level.get(level, "")


def _moved_folders(old: Names, new: Names) -> tuple[str, str]:
    """The start of each path, without the folders that both end with."""
    old_folders, new_folders = list(old.folders), list(new.folders)
    while old_folders and old_folders[-1:] == new_folders[-1:]:
        old_folders.pop()
        new_folders.pop()
    return folder_path(old_folders), folder_path(new_folders)


def _scopes(
    level: str, location: Location, old_and_new: tuple[Names, Names], *, is_in_catalogue: bool
) -> frozenset[Hashable] | None:
    """Where the inferred row applies. None means everywhere.

    For example, a swap of one table says nothing about a schema of the same name on another connection.
    """
    if location.rule is not None and location.rule.is_pattern:
        return None
    if is_in_catalogue:
        return frozenset(_narrow_scope(location, names) for names in old_and_new)
    if level in (FOLDER, "container", "schema", "table"):
        return frozenset(scope_of(level, location, names) for names in old_and_new)
    return None
