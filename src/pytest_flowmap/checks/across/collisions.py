"""Packages and environments that write to one location."""

from collections.abc import Iterator

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.across.members import Member
from pytest_flowmap.model.locations import Location, is_one_place
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.records import Details, Finding, Severity, finding_at
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import shown
from pytest_flowmap.model.usage import InstalledFile, LocationUse

_Write = tuple[Member, LocationUse]


def between_packages(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    """Reports outputs of different packages that the rules bring to one location.

    `members` are the tests of one environment.
    """
    for writes in _by_name(members):
        # Of the earlier outputs with the same address in the source, keep only the first to compare with.
        earlier: dict[object, _Write] = {}
        for member, use in writes:
            others = (write for write in earlier.values() if _came_together((member, use), write))
            if found := next(others, None):
                other, its_use = found
                message = (
                    f"{member.in_environment}`{member.package}` and `{other.package}` (`{its_use.subject}`) "
                    f"both write to {shown(use.after)}. They wrote to {shown(use.before)} and "
                    f"{shown(its_use.before)}. Change the rules, so that the two stay different."
                )
                yield member.finding(_severity((member, use), found), "collision", use, its_use, message)
            earlier.setdefault(use.location.address_before, (member, use))


def between_installed_files(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    """Reports packages that each put a file of their own at one path. `members` have one environment."""
    first: dict[tuple[str | None, tuple[str, ...]], tuple[Member, InstalledFile]] = {}
    for member in members:
        for file in member.usage.installed_files:
            path = f"{file.folder.rstrip('/')}/{file.name}"
            other, its_file = first.setdefault(
                (file.machine, parts_of("storage", path).names), (member, file)
            )
            if its_file.digest != file.digest and other.test.package != member.test.package:
                message = (
                    f"{member.in_environment}`{member.package}` and `{other.package}` each bring their own "
                    f"{shown(path)}. The one that is copied last replaces the other. {file.advice}"
                )
                location = Location(Subject("file", file.name), "write", "storage", None, path)
                details = Details(position=member.test.position, cause=f"installed {path}")
                yield member.test, finding_at(location, "error", "collision", message, **details)


def _came_together(write: _Write, other_write: _Write) -> bool:
    (member, use), (other, its_use) = write, other_write
    location, its_location = use.location, its_use.location
    return (
        member.test.package != other.test.package
        and bool(location.before and its_location.before)
        and not is_one_place(location.address_before, its_location.address_before)
        and is_one_place(location.address_after, its_location.address_after)
    )


def between_environments(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    for writes in _by_name(members):
        first: dict[str, _Write] = {}
        for member, use in writes:
            environment = member.test.environment
            is_known = use.may_be_shared or str(use.location.subject) in member.usage.known_as_shared
            if environment is None or environment in first or not _can_be_compared(use.location):
                continue
            address = use.location.address_after
            others = [
                (other, its_use)
                for other, its_use in first.values()
                if is_one_place(address, its_use.location.address_after)
                and (use.location.is_global or _are_on_one_server(member, other))
            ]
            if others and not is_known:
                other, its_use = others[0]
                theirs = "" if other.test.package == member.test.package else f", from `{other.package}`"
                message = (
                    f"{member.in_environment}`{member.package}` writes to {shown(use.after)}, and so does "
                    f"{other.test.environment} (`{its_use.subject}`{theirs}). Give each environment its own "
                    "location."
                )
                severity = _severity((member, use), others[0])
                if not use.location.is_global and member.names_the_same_server_as(other):
                    message += " Both also name the same host, so check whether one of them needs another."
                    # One name, such as that of a Kubernetes service, can lead to two servers.
                    if member.test.servers.are_apart(environment, other.test.environment):
                        severity = "warning"
                yield member.finding(severity, "collision", use, its_use, message)
            first[environment] = member, use


def _are_on_one_server(member: Member, other: Member) -> bool:
    names = member.test.environment, other.test.environment
    return member.names_the_same_server_as(other) or member.test.servers.are_together(*names)


def _can_be_compared(location: Location) -> bool:
    """Whether it is in a bucket or on a host, or is a database inside the platform's own server."""
    return location.is_global or (location.is_local and location.kind == "database")


def _by_name(members: list[Member]) -> list[list[_Write]]:
    """Groups of two or more writes whose locations have the same names after the rules."""
    by_name: dict[object, list[_Write]] = {}
    for member in members:
        for use in member.usage.uses:
            if use.location.access == "write" and (address := use.location.address_after):
                by_name.setdefault((address.kind, address.names), []).append((member, use))
    return [writes for writes in by_name.values() if len(writes) > 1]


def _severity(write: _Write, other_write: _Write) -> Severity:
    (member, use), (other, its_use) = write, other_write
    is_uncertain = use.location.is_approximate or its_use.location.is_approximate
    return "warning" if is_uncertain or member.shares_deployment_with(other) else "error"
