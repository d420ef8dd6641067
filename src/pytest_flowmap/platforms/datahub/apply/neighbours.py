"""The other environments that are, or may be, deployed to the tested environment's cluster."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pytest_flowmap.model.log import Log
from pytest_flowmap.platforms.datahub.apply.gradle import HOST, LOCAL, Databases, Gradle, cluster_in
from pytest_flowmap.platforms.datahub.apply.source import source_of

Basis = Literal["servers", "own host", "disputed host", "inherited host", "no host"]
"""Why two environments may share a cluster. A host is disputed if `servers` may put them apart."""
_Said = Literal["together", "apart", "perhaps apart", "nothing"]


class Neighbour(NamedTuple):
    name: str
    databases: Databases
    basis: Basis

    @property
    def is_certain(self) -> bool:
        return self.basis in ("servers", "own host")


def neighbours_of(gradle: Gradle, in_source: Gradle, log: Log) -> list[Neighbour]:
    """The source comes first. `local` is a developer's own machine, and has no neighbours."""
    if log.environment in (None, LOCAL, source_of(log)):
        return []
    neighbours = []
    for name, databases, cluster, has_its_own_host in _others(gradle, in_source, log):
        said = _said_by_servers(name, log)
        basis: Basis
        if said == "together":
            basis = "servers"
        elif cluster != gradle.cluster:
            continue
        elif cluster and has_its_own_host and gradle.has_its_own_host:
            basis = "own host" if said == "nothing" else "disputed host"
        elif said == "nothing":
            basis = "inherited host" if cluster else "no host"
        else:
            continue
        neighbours.append(Neighbour(name, databases, basis))
    return neighbours


def _others(gradle: Gradle, in_source: Gradle, log: Log) -> Iterator[tuple[str, Databases, str | None, bool]]:
    """Each one's name, databases and cluster, and whether it sets the host itself."""
    source = source_of(log)
    if source and source != gradle.environment.value:
        yield source, in_source.databases, in_source.cluster, in_source.has_its_own_host
    for name, databases in gradle.databases_elsewhere.items():
        if name not in (source, log.environment, LOCAL):
            own_host = gradle.environments[name].get(HOST)
            yield name, databases, cluster_in(own_host or gradle.base.get(HOST)), own_host is not None


def _said_by_servers(other: str, log: Log) -> _Said:
    if log.places:
        if log.places.servers.are_together(log.environment, other):
            return "together"
        return "apart" if log.places.servers.are_apart(log.environment, other) else "nothing"
    # Without a table, a platform is told only how `servers` places this environment and the source.
    if not log.is_on_another_server and not log.is_on_the_source_server:
        return "nothing"
    if other != source_of(log):
        return "perhaps apart"
    return "apart" if log.is_on_another_server else "together"
