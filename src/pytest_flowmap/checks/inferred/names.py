"""A location as a list of names, such as its bucket and its folders, and the words in a name."""

from functools import lru_cache

from msgspec import Struct

from pytest_flowmap.model.locations import Kind, Location
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.text import words_of
from pytest_flowmap.model.uris import has_scheme, parse_uri

_BUCKET_SCHEMES = ("s3", "gs", None)
_DATABASE_LEVELS = ("table", "schema", "database")
# The level of a one-part name, by what it is behind. A Hive database on a cluster is like a schema in SQL.
_LONE_NAME = {"connection": "table", "cluster": "schema", None: "database"}

STORES = ("bucket", "host", "container")


class Names(Struct, frozen=True, gc=False):
    """`s3://lake/in/a.csv` has the bucket `lake`, the folder `in` and the file `a.csv`."""

    by_level: dict[str, str]
    """The name at each level, such as `bucket`, `schema` or `connection`, from the outermost to the
    innermost.
    """
    folders: tuple[str, ...] = ()
    file: str = ""

    @property
    def with_levels(self) -> list[tuple[str, str]]:
        """Each level with its name, and then each folder. The file is left out."""
        return [*self.by_level.items(), *(("folder", name) for name in self.folders)]

    @property
    def path(self) -> str:
        return "/".join((*self.folders, self.file))

    @property
    def store(self) -> tuple[str, ...]:
        return tuple(name for level, name in self.by_level.items() if level in STORES)


def names_of(location: Location, text: str, *, is_catalogue: bool = False) -> Names:
    """Splits a location's text into names.

    In a catalogue, the last name is taken for a folder, not a file.
    """
    names = _names(location.kind, text, location.behind.kind if location.behind else None, location.is_global)
    return Names(names.by_level, (*names.folders, names.file)) if is_catalogue and names.file else names


@lru_cache(maxsize=65536)
def _names(kind: Kind, text: str, behind: Kind | None, is_global: bool) -> Names:
    if kind == "storage":
        # A platform may write a bucket without its scheme.
        return _storage_names(f"s3://{text.lstrip('/')}" if is_global and not has_scheme(text) else text)
    if kind != "database":
        return Names({kind: text})
    names = parts_of(kind, text, keeps_case=True).segments
    if not names[1:]:
        return Names({_LONE_NAME[behind]: "".join(names)})
    return Names(dict(reversed(list(zip(_DATABASE_LEVELS, reversed(names), strict=False)))))


def _storage_names(text: str) -> Names:
    parts = parts_of("storage", text, keeps_case=True)
    uri = parse_uri(text.replace("\\", "/"))
    # A login's user is treated like an Azure container, since it too can differ between environments.
    host, container = (uri.host, (uri.login or "").partition(":")[0]) if uri else ("", "")
    levels = {"bucket" if parts.scheme in _BUCKET_SCHEMES else "host": host, "container": container}
    *folders, file = parts.segments or ("",)
    return Names({level: name for level, name in levels.items() if name}, tuple(folders), file)


def replaced_words(old_name: str, new_name: str) -> dict[str, str]:
    """Pairs each word of the old name with the word that replaces it in the new name."""
    old, new = words_of(old_name), words_of(new_name)
    gone = [word for word in old if word not in new]
    added = [word for word in new if word not in old]
    if len(gone) == len(old) > 1:
        return {}  # if every word changes, there is no telling which replaces which
    if len(old) == len(new):
        return {word: other for word, other in zip(old, new, strict=True) if word != other and other in added}
    return {gone[0]: added[0]} if len(gone) == 1 and added else {}
