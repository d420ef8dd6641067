"""What the checks across tests keep of each test's dry run."""

from collections.abc import Hashable, Iterator
from itertools import chain

from msgspec import Struct

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Finding
from pytest_flowmap.model.subjects import Subject


class LocationUse(Struct, frozen=True, gc=False):
    """One location that is read or written."""

    location: Location
    """The unmasked location, for comparing. The other fields are masked, for showing."""
    subject: str
    before: str | None
    after: str | None
    may_be_shared: bool
    """Whether the location's row of places has `same`."""
    faulty_line: Position | None = None
    """The line of an error that the location's own test reports for it, or for its connection."""


class InstalledFile(Struct, frozen=True, gc=False):
    """A file that the promotion puts on a machine, where it replaces any other of that name."""

    name: str
    folder: str
    machine: str | None
    digest: bytes
    advice: str
    """What to do if two packages each bring their own."""


class CalledObject(Struct, frozen=True, gc=False):
    """Something on the target's server that the promoted package calls by its id, such as `flows/87`."""

    subject: Subject
    id: str
    position: Position | None


class NamedEntity(Struct, frozen=True, gc=False):
    """An entity of a catalogue, with its unique name before and after the rules. It is not masked."""

    id: str | None
    """The id by which every server knows it, if it has one."""
    before: str
    after: str
    position: Position | None
    """The line of the rule that renamed it."""


class NamesOfAType(Struct, frozen=True):
    """What an import calls the entities of one type. It stays small, however many there are."""

    type_name: str
    scopes: list[tuple[str, str]]
    """The distinct databases or clusters that the names are in, each before and after the rules."""
    entities: list[NamedEntity]
    is_complete: bool
    """False if `entities` has only the first of them."""

    def texts(self) -> Iterator[str]:
        yield from chain.from_iterable(self.scopes)
        yield from chain.from_iterable((entity.before, entity.after) for entity in self.entities)


class Usage(Struct):
    uses: list[LocationUse]
    deployment: str | None
    installed_files: list[InstalledFile] = []
    server: str | None = None
    called_objects: list[CalledObject] = []
    entity_names: list[NamesOfAType] = []
    masked_names: dict[str, str] = {}
    """The masked form of each text of `entity_names` that has a secret."""
    known_as_shared: set[str] = set()
    """The subjects that this test's own findings, even allowed ones, already report as shared."""
    unused: dict[Hashable, Finding] = {}
    """The rules and `allow` entries that did not match here, but may match in another test."""
    used: set[Hashable] = set()
    accepted: dict[Hashable, set[str]] = {}
    """For each `allow` entry that names one thing, the exported locations of the things that it accepted."""
    rows: set[Hashable] = set()
    """The keys of the rows of places that match something here."""
