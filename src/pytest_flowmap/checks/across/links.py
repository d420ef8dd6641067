"""Packages that read what other packages write."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice, takewhile
from typing import Generic, Literal, NamedTuple, TypeVar

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.across.members import Member
from pytest_flowmap.model.locations import Address, Location, is_on_one_system, is_one_place
from pytest_flowmap.model.records import Finding, Severity
from pytest_flowmap.model.text import shown
from pytest_flowmap.model.usage import LocationUse

Writer = TypeVar("Writer")
When = Literal["before", "after"]


def _is_literal(name: str) -> bool:
    return "*" not in name and "?" not in name


def _address(location: Location, when: When) -> Address | None:
    return location.address_before if when == "before" else location.address_after


class Writes(Generic[Writer]):
    """An index of the outputs, by their own path and by each folder above it."""

    def __init__(self) -> None:
        self._filed: dict[tuple[When, str, tuple[str, ...]], list[tuple[Writer, LocationUse, Address]]] = {}

    def add(self, writer: Writer, uses: Iterable[LocationUse]) -> None:
        whens: tuple[When, ...] = ("before", "after")
        for use in (use for use in uses if use.location.access == "write"):
            for when in whens:
                if address := _address(use.location, when):
                    for length in range(1, len(address.names) + 1):
                        key = (when, address.kind, address.names[:length])
                        self._filed.setdefault(key, []).append((writer, use, address))

    def read_by(self, location: Location, when: When) -> Iterator[tuple[Writer, LocationUse]]:
        read = _address(location, when)
        if read is None:
            return
        literal = tuple(takewhile(_is_literal, read.names))
        for writer, use, written in self._filed.get((when, read.kind, literal), ()):
            if is_on_one_system(read, written) and _covers(read, written):
                yield writer, use


def _covers(read: Address, written: Address) -> bool:
    """Whether the input includes the output. A package that reads a folder also reads the files in it."""
    if read.kind != "storage":
        return read.names == written.names
    pairs = zip(written.names, read.names, strict=False)
    fits = all(fnmatchcase(name, pattern.replace("[", "[[]")) for name, pattern in pairs)
    return fits and len(read.names) <= len(written.names)


_Write = tuple[Member, LocationUse]


class _WriterChanges(NamedTuple):
    """The writers that one input loses and gains through the promotion."""

    lost: list[_Write]
    gained: list[_Write]


def changed_links(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    """Reports inputs that lose or gain a writer. `members` are the tests of one environment."""
    writes: Writes[Member] = Writes()
    for member in members:
        writes.add(member, member.usage.uses)
    # Cache by address, since many packages may read a folder to which many others write.
    by_address: dict[tuple[Address | None, Address | None], _WriterChanges] = {}
    for member in members:
        for use in (use for use in member.usage.uses if use.location.access == "read"):
            key = use.location.address_before, use.location.address_after
            if key not in by_address:
                by_address[key] = _writer_changes(use.location, writes)
            if not any(by_address[key]):
                continue
            lost = (write for write in by_address[key].lost if write[0].test.package != member.test.package)
            gained = (write for write in by_address[key].gained if not _is_or_replaces(write[0], member))
            yield from (_broken_link(member, use, *write) for write in islice(lost, 1))
            yield from (_new_link(member, use, *write) for write in islice(gained, 1))


def _writer_changes(read: Location, writes: Writes[Member]) -> _WriterChanges:
    if not read.before or not read.after:
        return _WriterChanges([], [])
    before, after = list(writes.read_by(read, "before")), list(writes.read_by(read, "after"))
    if not before and not after:
        return _WriterChanges([], [])
    were, are = ({writer.test.package for writer, _ in side} for side in (before, after))
    lost = [(writer, use) for writer, use in before if use.location.after and writer.test.package not in are]
    gained = [
        (writer, use)
        for writer, use in after
        if writer.test.package not in were and not any(_is_or_replaces(writer, old) for old, _ in before)
    ]
    return _WriterChanges(lost, gained)


def _broken_link(
    reader: Member, use: LocationUse, writer: Member, written: LocationUse
) -> tuple[Test, Finding]:
    message = (
        f"`{reader.package}` reads what `{writer.package}` writes (`{written.subject}`): "
        f"{shown(written.before)}. {reader.in_environment}it reads {shown(use.after)}, "
        f"but that is written to {shown(written.after)}. Move both to the same place."
    )
    is_uncertain = use.location.is_approximate or written.location.is_approximate
    return reader.finding("warning" if is_uncertain else "error", "broken-link", use, written, message)


def _new_link(reader: Member, use: LocationUse, writer: Member, written: LocationUse) -> tuple[Test, Finding]:
    """Reports an output that has moved onto another package's input."""
    message = (
        f"{writer.in_environment}`{writer.package}` writes to {shown(written.after)}, which "
        f"`{reader.package}` reads as `{use.subject}`. In the source these were two different locations. "
        "Write elsewhere, or `allow` it if it is meant."
    )
    return writer.finding(_severity_of_new_link(use, written), "collision", written, use, message)


def _is_or_replaces(member: Member, other: Member) -> bool:
    return member.test.package == other.test.package or member.shares_deployment_with(other)


def _severity_of_new_link(read: LocationUse, written: LocationUse) -> Severity:
    """An error only for the very same location.

    An input folder or wildcard may cover files that are not read.
    """
    is_exact = not (read.location.is_approximate or written.location.is_approximate)
    is_same = is_one_place(read.location.address_after, written.location.address_after)
    return "error" if is_exact and is_same else "warning"
