"""Apache Atlas: an export, the import request, and what the server makes of the two."""

from typing import TYPE_CHECKING

from pytest_flowmap.files.archive import Archive

if TYPE_CHECKING:
    from pytest_flowmap.platforms.atlas.platform import Atlas

ORDER = "atlas-export-order.json"
TYPES = "atlas-typesdef.json"
INFO = "atlas-export-info.json"
ENTITIES = "entities.json"
MEMBERS = frozenset((ORDER, TYPES, INFO, ENTITIES))


def find_export(archive: Archive) -> str | None:
    """The folder that holds the export's members, as a prefix."""
    return archive.find_root(lambda entries: any(entries.get(name) is False for name in MEMBERS))


def detect(archive: Archive) -> bool:
    return find_export(archive) is not None


def load() -> "Atlas":
    from pytest_flowmap.platforms.atlas.platform import Atlas

    return Atlas()
