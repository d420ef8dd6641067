"""Finds outputs that their own flow reads, because a dataset is a whole folder or has a wildcard.

Two locations that become equal collide on any platform, so that check is in the core.
"""

from collections.abc import Iterator

from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.text import shown
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.model import Endpoint, Flow
from pytest_flowmap.platforms.trifacta.package.templates import (
    WILDCARD,
    is_approximate,
    matcher,
    stored_at,
    where,
)


def check_collisions(state: State) -> None:
    for output, source in _outputs_with_readers(state.endpoints):
        if _become_equal(state.locations[output][0], state.locations[source][0]):
            continue
        always_did = bool(output.origin and source.origin and _is_read_by(output.origin, source.origin))
        message = f"The output writes to {shown(where(output))}, which the flow reads as `{source.subject}`"
        if always_did:
            message += ", as it did before the import"
        message += ". Each run then changes its own input: write elsewhere."
        is_certain = not (is_approximate(output) or is_approximate(source))
        if not is_certain:
            message = f"Depending on the values of its parameters: {message}"
        rule = output.moved_by or source.moved_by
        severity: Severity = "error" if is_certain and not always_did else "warning"
        state.report(severity, "collision", output, message, "lands on an input", rule=rule)


def _become_equal(written: Location, read: Location) -> bool:
    return written.address_after == read.address_after and written.address_before != read.address_before


def _name(endpoint: Endpoint) -> str:
    return where(endpoint) if endpoint.path is None else stored_at(endpoint)


def _is_read_by(output: Endpoint, source: Endpoint) -> bool:
    if output.path is None or source.path is None:
        return output.connection == source.connection and _name(output) == _name(source)
    return matcher(_name(source)).match(_name(output)) is not None


def _outputs_with_readers(endpoints: list[Endpoint]) -> Iterator[tuple[Endpoint, Endpoint]]:
    """Each output with an input that reads it. Inputs are indexed by their text before any wildcard."""
    by_start: dict[tuple[Flow, str], dict[object, Endpoint]] = {}
    for source in endpoints:
        if source.role == "input" and (source.path or source.table):
            name = _name(source)
            start = name if name.isascii() else WILDCARD.split(name, 1)[0]
            by_start.setdefault((source.flow, start), {}).setdefault((source.connection, name), source)
    lengths = sorted({len(start) for _, start in by_start})
    for output in endpoints:
        if output.role == "input":
            continue
        name = _name(output)
        for start in dict.fromkeys(name[:length] for length in lengths):
            sources = by_start.get((output.flow, start), {}).values()
            yield from ((output, source) for source in sources if _is_read_by(output, source))
