"""What a package reads, writes or runs on, in one form for every platform."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject

Access = Literal["read", "write"]
Mode = Literal["append", "replace", "merge", "create"]
MILDEST_FIRST = (None, "create", "append", "merge", "replace")
Kind = Literal["storage", "database", "connection", "cluster", "runtime", "name"]
"""`name` is used only by rows of the table of places. No location has that kind."""

ON_A_SERVER = ("connection", "runtime")
"""Each server has its own objects of these kinds, so one name may mean different things on two servers."""
DOCUMENT_FIELDS = ("subject", "access", "kind", "before", "after", "mode")


class Address(Struct, frozen=True, gc=False):
    """A location in normal form, so that two spellings of it are equal."""

    kind: Kind
    scheme: str | None
    names: tuple[str, ...]
    behind: tuple[str, ...]


def is_on_one_system(address: Address, other: Address) -> bool:
    """Whether both can be on the same system. A connection may have aliases, and a scheme may be omitted."""
    schemes_agree = address.scheme == other.scheme or None in (address.scheme, other.scheme)
    return schemes_agree and (
        address.behind == other.behind or not set(address.behind).isdisjoint(other.behind)
    )


def is_one_place(address: Address | None, other: Address | None) -> bool:
    if address is None or other is None:
        return False
    return (address.kind, address.names) == (other.kind, other.names) and is_on_one_system(address, other)


class Location(Struct, frozen=True, gc=False):
    """Something that a package reads, writes or runs on. Only `DOCUMENT_FIELDS` are shown to users."""

    subject: Subject
    access: Access | None
    """None for a connection, a cluster and a runtime, and for what a catalogue only describes."""
    kind: Kind
    before: str | None
    """As exported: a URI, a dotted database name, or a name.

    None if the rules created it, or it is unknown.
    """
    after: str | None
    """As predicted. None if the rules removed it, or only the target knows it."""

    rule: Rule | None = None
    """The last rule that affected `after`."""
    is_removed: bool = False
    replaces: str | None = None
    """For a location that the rules created: the location that it replaces."""
    must_move: bool = False
    """Whether, without a table of places, its subject is `untouched` if none of its locations moved."""
    depends_on: tuple[Subject, ...] = ()
    """Subjects such as its connection or a parameter. An error on one explains why it did not move."""
    behind: "Location | None" = None
    """The connection or cluster through which it is reached. That is also listed as a location."""
    is_relative: bool = False
    """Whether `behind` or the server decides where the location is, so that it needs no row of its own."""
    matches_no_row: bool = False
    """Whether a row that matches its name is about something else, such as a database of the same name."""
    is_global: bool = False
    """Whether it names a bucket, host or project, and so means the same thing from every environment."""
    is_local: bool = False
    """Whether it is on the disk of the agent or server that runs the job, or a database inside
    that server.
    """
    is_hosted: bool = False
    """Whether it is a table in a cloud warehouse such as Snowflake, which separate servers often share."""
    is_approximate: bool = False
    """Whether part of the text stands for values that are known only when the job runs."""
    keeps_case: bool = False
    """Whether it is a database name in which case matters, as in BigQuery."""
    before_aliases: tuple[str, ...] = ()
    after_aliases: tuple[str, ...] = ()
    """A connection's other names, as far as they are known: its uuid and its id."""
    after_is_id: bool = False
    """Whether `after` is an id that could be mistaken for a name."""
    parameters: tuple[str, ...] = ()
    """The parameters that decide the location, as a row of places would name them: `$$bucket`."""
    parameter_values: tuple[str | None, ...] = ()
    """The values of `parameters` after the rules, where they are known."""
    template: str | None = None
    """The text with its parameters not filled in. Set if `before` was filled in from default values."""
    mode: Mode | None = None
    """What a write does to existing data. None for a read, or if it is not known."""

    @property
    def verb(self) -> str:
        """The verb for messages, as in "This output writes to"."""
        return {"read": "reads", "write": "writes to", None: "uses"}[self.access]

    @property
    def has_moved(self) -> bool:
        return self.before != self.after or self.before_aliases != self.after_aliases

    @property
    def whole_before(self) -> str | None:
        """`before` with its connection or cluster, such as `sales.orders on Warehouse`."""
        return _on(self.before, self.behind.before if self.behind else None)

    @property
    def whole_after(self) -> str | None:
        return _on(self.after, self.behind.after if self.behind else None)

    @property
    def address_before(self) -> Address | None:
        behind = self.behind
        return self._address(self.before, (behind.before, *behind.before_aliases) if behind else ())

    @property
    def address_after(self) -> Address | None:
        behind = self.behind
        return self._address(self.after, (behind.after, *behind.after_aliases) if behind else ())

    def _address(self, text: str | None, behind: tuple[str | None, ...]) -> Address | None:
        if not text:
            return None
        parts = parts_of(self.kind, text, self.keeps_case)
        through = () if self.is_global else tuple(filter(None, behind))
        return Address(self.kind, parts.scheme, parts.names, through)

    def as_json(self) -> dict[str, Any]:
        return {**{name: getattr(self, name) for name in DOCUMENT_FIELDS}, "subject": str(self.subject)}


def most_destructive(*modes: Mode | None) -> Mode | None:
    return max(modes, key=MILDEST_FIRST.index)


def _on(text: str | None, through: str | None) -> str | None:
    return f"{text} on {through}" if text and through else text or through


class Edit(NamedTuple):
    """What one rule did to a location, or to a part of it. `before` and `after` may be equal."""

    rule: Rule
    before: str
    after: str


class DecidingText(Struct, frozen=True, gc=False):
    """Text that is not a location but may name one: code, a command, a parameter, or unparsed SQL."""

    subject: Subject
    field: str
    """The text's name in a message, such as `main.sjs`, or a phrase that starts with "a", "an" or "the"."""
    text: str
    """The text after the rules."""
    position: Position | None = None
    """The line on which the text starts."""
    role: Literal["code", "setting", "hint", "unread", "secret"] = "setting"
    """How much the text matters.

    `code` is run as it is. A `setting` may decide where data goes, and a `hint` probably does not. flowmap
    does not know what an `unread` text is for. A `secret` is an unread text under a secret's name: it is
    searched only for the values under `names`, and is never quoted.
    """
    databases: tuple[str, ...] = ()
    """The words in the text that the platform knows to be names of databases or schemas."""
    is_data: bool = False
    """Whether it is a value that a query compares or returns. A word in it is then not a database's name."""
    names: tuple[str, ...] = ()
    """The words in the text that the platform knows to name a network, an account or an object with an id."""
    before: str | None = None
    """The exported text, if a rule has replaced words in it."""

    def label(self, *, starts_sentence: bool = False) -> str:
        """The field as a message writes it. A name gets backticks, and a phrase does not."""
        if not self.field.startswith(("a ", "an ", "the ")):
            return f"`{self.field}`"
        return self.field[0].upper() + self.field[1:] if starts_sentence else self.field


class Movable(NamedTuple):
    """A location that the case's rules could move. Without a table of places, it is expected to move."""

    location: Location
    advice: str = ""
    """How to move it, as a sentence without its full stop. The default is the prediction's `how_to_move`."""
    position: Position | None = None


class Rename(Struct, frozen=True):
    """One row of places, reduced to the source's value and the value for the test's environment."""

    kind: Kind
    old: str | None
    """The source's value. None where the row names a parameter."""
    new: str
    parameter: str | None = None
    position: Position | None = None


class Move(Struct, frozen=True):
    """A location that is not in its place, and where it belongs."""

    location: Location
    row: Rename
    wanted: str
    """What its `after` should be: the row's value, followed by the rest of the location."""
    has_stayed: bool = True
    """False if a rule has already sent the location to a wrong place. `derive` does not undo that."""
    is_complete: bool = True
    """False if only the start of a parameter's value is known. `derive` does not guess the rest."""

    @property
    def key(self) -> Hashable:
        """Identifies the location across dry runs with different rules."""
        return self.location.subject, self.location.kind, self.location.before
