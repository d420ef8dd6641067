"""Which environments run on servers of their own."""

from typing import NamedTuple

from pytest_flowmap.model.locations import ON_A_SERVER, Location
from pytest_flowmap.model.prefixes import form_of

USUAL_SOURCE = "dev"
"""A case that names no `source` is taken to come from here."""


class Servers(NamedTuple):
    """The value of the key `servers`."""

    by_environment: tuple[tuple[str, str], ...] | None
    """Pairs of an environment and its server, or None for `separate`.

    An unlisted one may share any server.
    """

    def are_apart(self, first: str | None, second: str | None) -> bool:
        if self.by_environment is None:
            return first != second or first is None
        one, other = self._of(first, second)
        return one is not None and other is not None and one != other

    def are_together(self, first: str | None, second: str | None) -> bool:
        """Whether the case says that two environments share a server. The default does not say so."""
        one, other = self._of(first, second)
        return one is not None and one == other

    def _of(self, first: str | None, second: str | None) -> tuple[str | None, str | None]:
        servers = dict(self.by_environment or ())
        return servers.get(first or ""), servers.get(second or "")

    def has_its_own(self, environment: str) -> bool:
        """Whether no other environment runs on this environment's server."""
        if self.by_environment is None:
            return True
        servers = dict(self.by_environment)
        return list(servers.values()).count(servers.get(environment, "")) == 1


ONE_SERVER = Servers(())


def belongs_to_its_server(location: Location) -> bool:
    """Whether the same name would mean a different object on another server."""
    return location.kind in ON_A_SERVER or location.is_local


def keeps_its_name(location: Location) -> bool:
    """Whether the location keeps its name. Also True if a rule gives only an id, whose name is not known."""
    before, after = location.before, location.after
    is_nameless = location.after_is_id or (location.kind == "connection" and form_of(after or "") != "name")
    return before == after or is_nameless


def is_mapped_to_a_namesake(location: Location) -> bool:
    """Whether a rule maps the name to itself, as `Warehouse` to `Warehouse`. The target then has its own."""
    if location.kind not in ON_A_SERVER or location.before != location.after:
        return False
    if location.before_aliases and location.after_aliases:
        return location.has_moved
    # A parameter that still has the source's value does not count. It was more likely forgotten.
    return location.rule is not None and not location.parameters
