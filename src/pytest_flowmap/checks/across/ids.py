"""Ids that two environments have in common, although a server gives each object its own."""

from collections.abc import Iterator

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.across.members import Member
from pytest_flowmap.model.prefixes import form_of
from pytest_flowmap.model.records import Finding, Severity, finding_on
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import shown


def ids_of_two_environments(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    promoted = [member for member in members if member.test.environment and not member.test.is_in_source]
    yield from _deployments(promoted)
    yield from _called_objects(promoted)
    yield from _connections_on_two_servers(promoted)


def _deployments(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    """Two servers may each have a deployment with one id, so only `servers` makes this certain."""
    users: dict[str, dict[str | None, Test]] = {}
    for test, usage in members:
        if usage.deployment is not None:
            users.setdefault(usage.deployment, {}).setdefault(test.environment, test)
    for deployment, tests in users.items():
        for first, test in _on_one_server(list(tests.values())):
            names = first.environment, test.environment
            is_certain = test.servers.are_together(*names)
            message = (
                f"Both {names[0]} and {names[1]} import into the deployment `{deployment}`, where each "
                "release replaces the other's. Give each environment its own id, with a variable."
                + ("" if is_certain else " If they are on different servers, say so with `servers`.")
            )
            severity: Severity = "error" if is_certain else "warning"
            subject, position = Subject("deployment", deployment), test.target[-1].position
            yield test, finding_on(severity, "collision", subject, message, position=position)


def _on_one_server(tests: list[Test]) -> Iterator[tuple[Test, Test]]:
    """Pairs each test with one earlier test that may be on its server, and prefers one that surely is."""
    for index, test in enumerate(tests):
        near = [first for first in tests[:index] if not _are_apart(first, test)]
        surely = (first for first in near if test.servers.are_together(first.environment, test.environment))
        if near:
            yield next(surely, near[0]), test


def _are_apart(first: Test, second: Test) -> bool:
    names = first.environment, second.environment
    return first.servers.are_apart(*names) or second.servers.are_apart(*names)


def _called_objects(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    first: dict[str, str | None] = {}
    for test, usage in members:
        for called in usage.called_objects:
            if (other := first.setdefault(called.id, test.environment)) != test.environment:
                message = (
                    f"This {called.subject.kind} calls {shown(called.id)} in both {other} and "
                    f"{test.environment}. Give each environment its own id, with a variable."
                )
                yield (
                    test,
                    finding_on("warning", "collision", called.subject, message, position=called.position),
                )


def _connections_on_two_servers(members: list[Member]) -> Iterator[tuple[Test, Finding]]:
    first: dict[str, str | None] = {}
    reported = set()
    for test, usage in members:
        # A connection that was imported may keep the source's uuid on every server.
        for connection in filter(None, (use.location.behind for use in usage.uses)):
            for uuid in set(connection.after_aliases).difference(connection.before_aliases):
                other = first.setdefault(uuid, test.environment)
                is_shared = form_of(uuid) == "uuid" and test.servers.are_apart(other, test.environment)
                if is_shared and uuid not in reported:
                    reported.add(uuid)
                    message = (
                        f"`servers` puts {other} and {test.environment} on two servers, but both use the "
                        f"connection with the uuid `{uuid}`. Give each its own `target.connections` or row."
                    )
                    subject, position = connection.subject, test.position
                    yield test, finding_on("warning", "collision", subject, message, position=position)
