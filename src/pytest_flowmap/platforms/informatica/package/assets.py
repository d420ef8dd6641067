"""Which assets a package contains, and how they refer to each other. No asset is opened here."""

import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, field
from propcache import cached_property

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.disk import decode
from pytest_flowmap.files.node import Node, json_node
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.informatica import METADATA, find_root
from pytest_flowmap.platforms.informatica.package.model import Asset, Fault
from pytest_flowmap.platforms.informatica.package.task_kinds import TASK_KINDS

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

TASK, MAPPLET, CONNECTION, RUNTIME = "MTT", "DMAPPLET", "Connection", "AgentGroup"
ADVANCED, SQL_ELT = "AtScaleDTemplate", "EcosystemDTemplate"
MAPPINGS = ("DTEMPLATE", ADVANCED, SQL_ELT)
TASKFLOWS = ("TASKFLOW", "WORKFLOW")
APP_CONNECTION = "AI_CONNECTION"
BUSINESS_SERVICE = "BSERVICE"
CONNECTIONS = (CONNECTION, APP_CONNECTION)
PLACES = (*CONNECTIONS, RUNTIME)

_KINDS = {kind.lower(): kind for kind in (TASK, MAPPLET, CONNECTION, *MAPPINGS, *TASKFLOWS, *TASK_KINDS)}
_KINDS |= {"agentgroup": RUNTIME, "saas_runtime_environment": RUNTIME}
# Names contain dots, so the type is found from the right.
_ASSET_FILE = lazy_regex(r"(?P<name>[^.].*)\.(?P<kind>[A-Za-z_]+)\.(?P<extension>\w+)")
# A zip that was unpacked into a folder. Programs add a suffix of their own, as in `X.MTT.zip.nzip`.
_UNPACKED = lazy_regex(r"(?P<zip>.+\.[A-Za-z_]+\.zip)(?P<suffix>[._-]\w+)?/", re.IGNORECASE)
_ABOUT_OTHER_FILES = lazy_regex(r"metadata\.meta|fileRecord\.json|mapp(ing|let)Template\.json")


class _Handle(Struct):
    repoHandle: str | None = None


class _Details(Struct):
    repoInfo: _Handle | None = None
    objectRefs: list[str] | None = None


class _Exported(Struct):
    objectGuid: str
    objectName: str
    objectType: str
    path: str | None = None
    metadata: _Details | None = None


class _Metadata(Struct):
    exportedObjects: list[_Exported]


class _Reference(_Exported):
    objectGuid: str = field(name="id")
    objectName: str = field(name="name")
    objectType: str = field(name="type")


class _Sidecar(Struct):
    objectInfo: _Reference
    objectRefs: list[_Reference] | None = None
    updateTime: str | None = None


class _Unpacked(Archive):
    """A folder that stands for an asset's zip."""

    def __init__(self, outer: Archive, folder: str) -> None:
        self._outer, self._folder = outer, folder
        self.path = outer.position(folder).file

    def listdir(self, folder: str = "") -> dict[str, bool]:
        return self._outer.listdir(f"{self._folder}/{folder}".removesuffix("/"))

    def read(self, name: str) -> bytes:
        return self._outer.read(f"{self._folder}/{name}")


class Export:
    """An export, zipped or not, or a source-controlled tree."""

    def __init__(self, archive: Archive) -> None:
        root = find_root(archive)
        if root is None:
            raise FlowmapError(
                f"This is not an Informatica package: it has no `{METADATA}` and no `Explore` folder. "
                "Name the whole export, or the top folder of the source-controlled tree.",
                Position(archive.path),
            )
        self.archive, self.root = archive, root
        self.files = dict(map(self._entry, self._names()))
        """Each member's name in the archive, by its name from the root. An unpacked zip is one member."""
        self.is_tree = METADATA not in self.files
        """It is under source control, and is pulled rather than imported."""
        self.by_guid: dict[str, Asset] = {}
        """Everything that is referred to, whether or not the package contains it."""
        self.members: dict[Asset, str] = {}
        self.faults: dict[Asset, Fault] = {}
        """Sidecars that cannot be read. They matter only to a run that needs the asset."""
        self.references: dict[Asset, dict[str, Asset]] = {}
        """What each asset refers to, and what it calls the GUIDs. Sidecars of different ages disagree."""
        self.guids: dict[Asset, str] = {}
        """Of the members."""
        self.handles: dict[str, str] = {}
        """The GUID for each id that a `.dat` file may have."""
        self._sightings: dict[str, dict[Asset, list[str]]] = {}
        """For each connection and runtime: its names, and the time of each sidecar that has that name."""
        self._digests: dict[str, str] = {}
        if not self.is_tree:
            self._read_metadata()
        self._index()
        for guid, names in self._sightings.items():
            if self.by_guid[guid] not in self.members:
                self.by_guid[guid] = max(names, key=lambda name: (max(names[name]), len(names[name]), name))
        self._name_counts = Counter((_family(asset), asset.name) for asset in self.members)

    def of_kind(self, *kinds: str) -> list[Asset]:
        return [asset for asset in self.members if asset.kind in kinds]

    @cached_property
    def places(self) -> dict[str, Asset]:
        """The connections and runtime environments, by GUID."""
        return {guid: asset for guid, asset in self.by_guid.items() if asset.kind in PLACES}

    @cached_property
    def _names_in_use(self) -> Counter[tuple[bool, str]]:
        return Counter((asset.kind == RUNTIME, asset.name) for asset in set(self.places.values()))

    def name_of(self, guid: str) -> str:
        """Of a connection or runtime. An app connection has its folder where another one shares its name."""
        asset = self.by_guid.get(guid)
        if asset and asset.kind == APP_CONNECTION and self._names_in_use[False, asset.name] > 1:
            return asset.full_name
        return asset.name if asset else guid

    def former_names(self, guid: str | None) -> tuple[str, ...]:
        """What other sidecars call a connection or runtime, unless another one has that name now."""
        names = self._sightings.get(guid or "", ())
        return tuple(old.name for old in names if not self._names_in_use[old.kind == RUNTIME, old.name])

    def link(self, written: str | None, name: str | None = None) -> str | None:
        """`@GUID` for an id as a `.dat` file has it. If that is stale, a connection's name may be known."""
        guid = guid_in(written) or self.handles.get(written or "")
        if name and not guid:
            guid = next((key for key, asset in self.places.items() if asset.name == name), name)
        return f"@{guid or written}" if guid or written else None

    def open(self, member: str) -> Archive:
        """A member that is a zip, or a folder in its place."""
        if self.archive.is_dir(member):
            return _Unpacked(self.archive, member)
        nested = self.archive.nested(member)
        if not self.is_tree and member not in self._digests:
            self._digests[member] = sha256(nested.content or b"").hexdigest()
        return nested

    def digest(self, member: str) -> str:
        """The member's SHA-256. A zip that has been opened is not unpacked again for this."""
        return self._digests.get(member) or sha256(self.archive.read(member)).hexdigest()

    def linked(self, guid: str | None, owner: Asset) -> Asset | None:
        """What the GUID refers to, where `owner` uses it."""
        known = self.by_guid.get(guid or "")
        if known in self.members or guid in self.places:
            return known
        return self.references.get(owner, {}).get(guid or "", known)

    def mapping_of(self, task: Asset, guid: str | None) -> Asset | None:
        """A task's sidecar can name its mapping under another GUID than the task does."""
        linked = self.linked(guid, task)
        if linked in self.members:
            return linked
        named = [
            self.linked(other, task)
            for other, asset in self.references.get(task, {}).items()
            if asset.kind in MAPPINGS
        ]
        return named[0] if len(named) == 1 else linked

    def label(self, asset: Asset) -> str:
        """The name, with its folder and then its type where those tell it from another."""
        if self._name_counts[_family(asset), asset.name] < 2:
            return asset.name
        has_twin = asset.kind in TASK_KINDS and any(
            Asset(kind, asset.path, asset.name) in self.members for kind in {TASK, *TASK_KINDS} - {asset.kind}
        )
        return f"{asset.full_name}.{asset.kind}" if has_twin else asset.full_name

    def position(self, asset: Asset) -> Position:
        return self.archive.position(self.members[asset])

    def unreadable(self, member: str, error: FlowmapError) -> Fault:
        subject = Subject("file", member.removeprefix(self.root))
        return Fault("error", "invalid-package", subject, error.message, error.position)

    def _names(self) -> list[str]:
        top = self.root.removesuffix("/")
        if not self.archive.is_dir(self.root + "Explore"):
            return list(self.archive.walk(top))
        # A repository contains much else beside these two folders.
        loose = [self.root + name for name, is_dir in self.archive.listdir(top).items() if not is_dir]
        return [*loose, *self.archive.walk(self.root + "Explore"), *self.archive.walk(self.root + "SYS")]

    def _entry(self, member: str) -> tuple[str, str]:
        if unpacked := _UNPACKED.match(member, len(self.root)):
            return _composed(unpacked["zip"]), member[: unpacked.end() - 1]
        return _composed(member.removeprefix(self.root)), member

    def _read_metadata(self) -> None:
        entries = json_in(self.archive, self.root + METADATA).convert(_Metadata).exportedObjects
        assets = self._learn(entries)
        for entry in entries:
            guids = entry.metadata.objectRefs or () if entry.metadata else ()
            self.guids[assets[entry.objectGuid]] = entry.objectGuid
            self.references[assets[entry.objectGuid]] = {
                guid: assets[guid] for guid in guids if guid in assets
            }

    def _index(self) -> None:
        listed_at = {(asset.kind, asset.name): asset.path for asset in self.by_guid.values()}
        for name, member in self.files.items():
            folder, _, leaf = name.rpartition("/")
            match = _ASSET_FILE.fullmatch(leaf)
            if not match or match["kind"] in ("Project", "Folder"):
                continue
            kind = _KINDS.get(match["kind"].lower(), match["kind"])
            sidecar = self.files.get(f"{name.removesuffix(leaf)}.{match['name']}.{match['kind']}.json")
            if kind.lower() in _KINDS:
                is_asset = match["extension"].lower() in ("zip", "xml", "dat", "null")
            else:
                is_listed = sidecar is not None or (kind, match["name"]) in listed_at
                is_asset = is_listed or (kind.isupper() and name.startswith("Explore/"))
            if not is_asset:
                continue
            path = f"/{folder}"
            if folder.partition("/")[0] not in ("Explore", "SYS"):
                path = listed_at.get((kind, match["name"])) or self._path_on_disk(folder)
            asset = Asset(kind, path, match["name"])
            self.members[asset] = member
            if sidecar:
                self._read_sidecar(asset, sidecar)

    def _path_on_disk(self, folder: str) -> str:
        """For a package that is one folder from inside a tree."""
        below = self.root + folder
        on_disk = Path(os.path.abspath(self.archive.path)).as_posix()
        _, inside, rest = f"{on_disk}/{below}".rpartition("/Explore/")
        return f"/Explore/{rest if inside else below}".rstrip("/")

    def _read_sidecar(self, asset: Asset, member: str) -> None:
        try:
            text = text_in(self.archive, member)
            sidecar = decoded(text, self.archive.position(member), _Sidecar | list[_Exported])
        except FlowmapError as error:
            self.faults[asset] = self.unreadable(member, error)
            return
        if isinstance(sidecar, list):
            self.references[asset] = self._learn(sidecar)
            own = [entry.objectGuid for entry in sidecar[:1] if entry.objectName == asset.name]
        else:
            self.references[asset] = self._learn(sidecar.objectRefs or (), sidecar.updateTime or "")
            own = [sidecar.objectInfo.objectGuid]
        for guid in own:
            # Other sidecars may still give the name that it had before a move.
            self.by_guid[guid], self.guids[asset] = asset, guid
            self.references[asset].pop(guid, None)

    def _learn(self, entries: Iterable[_Exported], time: str = "") -> dict[str, Asset]:
        assets = {}
        for entry in entries:
            kind, guid = _KINDS.get(entry.objectType.lower(), entry.objectType), entry.objectGuid
            asset = assets[guid] = Asset(kind, _composed(entry.path or ""), _composed(entry.objectName))
            self.by_guid.setdefault(guid, asset)
            if kind in PLACES:
                self._sightings.setdefault(guid, {}).setdefault(asset, []).append(time)
            if entry.metadata and entry.metadata.repoInfo and entry.metadata.repoInfo.repoHandle:
                self.handles[entry.metadata.repoInfo.repoHandle] = guid
        return assets


def _family(asset: Asset) -> str:
    """Assets of one family, such as all kinds of task, must have different labels."""
    return asset.kind if asset.kind in (MAPPLET, *MAPPINGS, *TASKFLOWS, *PLACES) else TASK


def guid_in(link: str | None) -> str | None:
    """Takes `@GUID` or `saas:@GUID`."""
    _, at, guid = (link or "").partition("@")
    return guid if at else None


def content_files(asset: Archive) -> list[str]:
    """The files in an asset's zip, without those that only describe the others."""
    return [name for name in asset.walk() if not _ABOUT_OTHER_FILES.fullmatch(name)]


def text_in(archive: Archive, name: str) -> str:
    if not archive.is_file(name):
        raise FlowmapError(f"`{name}` is missing. Export the asset again.", Position(archive.path))
    return decode(archive.read(name), archive.position(name).file)


def json_in(archive: Archive, name: str) -> Node:
    return json_node(text_in(archive, name), archive.position(name).file)


def decoded(text: str, position: Position, kind: Any) -> Any:
    """Decodes JSON as a msgspec type. That is fast, since it skips the keys that the type lacks."""
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError):
        # Parse it again as a node, which can say on which line the fault is.
        return json_node(text, position.file).convert(kind)


def main_object(archive: Archive, name: str) -> Node:
    return only_object(json_in(archive, name))


def only_object(node: Node) -> Node:
    """An asset's JSON is a list, with the asset first."""
    first = next(iter(node), None)
    if first is None:
        raise node.error("The list is empty. Export the asset again.")
    return first


def parse_xml(archive: Archive, member: str, *, is_shared: bool = False) -> "Element":
    return xml_root(archive.read(member), archive.position(member), is_shared=is_shared)


class _InPieces(io.BytesIO):
    """Gives a parser little at a time, so that it does not read far ahead."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(256)


def xml_root(data: bytes, position: Position, *, is_shared: bool = False) -> "Element":
    """With `is_shared`, another caller may get the same tree, so it must not be changed."""
    from xml.etree import ElementTree

    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    try:
        # In UTF-16 the word has zero bytes between its letters.
        if b"<!ENTITY" in data or b"\0" in data:
            # Entities can be declared only before the first element, so the slow, safe parser stops there.
            next(iterparse(_InPieces(data), events=("start",)))
        return _shared_tree(data) if is_shared else ElementTree.fromstring(data)
    except DefusedXmlException:
        problem = "The file declares XML entities, which flowmap refuses to expand. Export it again."
        raise FlowmapError(problem, position) from None
    except ElementTree.ParseError as error:
        problem = f"Invalid XML: {str(error).partition(':')[0]}. Export the asset again."
        raise FlowmapError(problem, Position(position.file, error.position[0])) from None
    except (LookupError, ValueError):
        problem = "The file declares an encoding that cannot be read. Export it again."
        raise FlowmapError(problem, Position(position.file, 1)) from None


# The search parses a PowerCenter workflow and a named taskflow again, after their readers.
@lru_cache(maxsize=4)
def _shared_tree(data: bytes) -> "Element":
    from xml.etree import ElementTree

    return ElementTree.fromstring(data)


def _composed(name: str) -> str:
    """macOS stores an accent in a file's name apart from its letter."""
    return unicodedata.normalize("NFC", name)
