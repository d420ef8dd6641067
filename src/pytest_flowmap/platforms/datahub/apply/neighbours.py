"""The other environments that are, or may be, deployed to the tested environment's cluster."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pytest_flowmap.model.log import Log
from pytest_flowmap.platforms.datahub.apply.gradle import HOST, LOCAL, Databases, Gradle, cluster_in
from pytest_flowmap.platforms.datahub.apply.source import source_of

Basis = Literal["servers", "own host", "disputed host", "inherited host", "no host"]
"""Why two environments may share a cluster. A host is disputed if `servers` puts them apart."""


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
        is_apart = log.servers.are_apart(log.environment, name)
        basis: Basis
        if log.servers.are_together(log.environment, name):
            basis = "servers"
        elif cluster != gradle.cluster:
            continue
        elif cluster and has_its_own_host and gradle.has_its_own_host:
            basis = "disputed host" if is_apart else "own host"
        elif not is_apart:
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
