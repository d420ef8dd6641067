"""Everything that the package reads, writes or connects to."""

from collections.abc import Iterator

from msgspec.structs import replace

from pytest_flowmap.model.locations import Edit, Location
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import whole_word
from pytest_flowmap.platforms.trifacta.apply.state import AppliedRule, State
from pytest_flowmap.platforms.trifacta.package.locations import (
    connection_location,
    has_unread_query,
    locations_of,
    table_names,
)
from pytest_flowmap.platforms.trifacta.package.model import TABLE_FIELDS, URI_FIELDS, Connection, Endpoint
from pytest_flowmap.platforms.trifacta.package.templates import where
from pytest_flowmap.platforms.trifacta.package.uris import FileUri
from pytest_flowmap.platforms.trifacta.rules.javascript import Hit, Runaway


def all_locations(state: State) -> Iterator[Location]:
    for locations in state.locations.values():
        yield from locations
    for dataset in state.dropped:
        if dataset.origin:
            for location in locations_of(dataset):
                yield replace(location, after=None, after_aliases=(), is_removed=True, must_move=False)
    used = {endpoint.connection for endpoint in state.package.endpoints}
    yield from (mapped_connection(state, source) for source in state.connections if source not in used)


def mapped_connection(state: State, source: Connection) -> Location:
    subject = state.package.connection_subjects[source]
    rule = state.connection_rules.get(subject)
    return connection_location(subject, source, state.connections[source], rule)


def edits_by_subject(state: State) -> dict[Subject, list[Edit]]:
    """What value rules did to each field, and then swaps to the whole location."""
    edits: dict[Subject, list[Edit]] = {}
    for applied in state.applied:
        for endpoint, hit, _ in applied.rewrites:
            edits.setdefault(endpoint.subject, []).append(Edit(applied.rule, hit.before, hit.after))
    present: dict[Endpoint, str] = {}
    for swap in state.swaps:
        for endpoint, result in zip(swap.endpoints, swap.results, strict=True):
            before = present.get(endpoint) or where(endpoint.before_swaps or result)
            present[endpoint] = where(result)
            own = edits.setdefault(endpoint.subject, [])
            own.append(Edit(swap.rule, before, present[endpoint]))
            # A swap sets a whole path, so it is also responsible for the folders that it leaves unchanged.
            texts = (swap.rule.body.get("set") or {}).values()
            own += [Edit(swap.rule, text, text) for text in texts if isinstance(text, str)]
    return edits


def unparsed_queries(state: State) -> Iterator[Location]:
    """A query that cannot be parsed has no known tables, so its whole text is compared."""
    for endpoint in filter(has_unread_query, state.endpoints):
        exported = endpoint.origin or endpoint.replaces
        before, causes = where(exported) if exported else None, state.causes_of(endpoint)
        yield Location(endpoint.subject, "read", "database", before, where(endpoint), depends_on=causes)
        yield from state.locations[endpoint]


def skipped_moves(state: State) -> Iterator[Location]:
    """What each value rule would do to the custom SQL, parameterised datasets and stores that it skips."""
    # Include every connection, since swaps may have replaced all the datasets that used one.
    yield from (mapped_connection(state, source) for source in state.connections)
    skipped = {field: _skipped_values(state, field) for field in {applied.field for applied in state.applied}}
    for applied in state.applied:
        values = skipped[applied.field]
        try:
            hits = _meaningful_hits(applied, list(values))
        except Runaway:
            continue  # the vendor never runs the rule on these values, so this is not a fault
        for hit in hits:
            location = values[hit.before]
            before = location.after or ""
            replacing = before.rpartition if applied.field == "table" else before.partition
            head, _, tail = replacing(hit.before)
            yield replace(location, before=before, after=head + hit.after + tail, rule=applied.rule)


def _skipped_values(state: State, field: str) -> dict[str, Location]:
    return {
        value: location
        for endpoint, locations in state.locations.items()
        if not endpoint.is_reached(field) and not endpoint.swapped
        for location in locations
        for value in _values_in(location, field)
    }


def _values_in(location: Location, field: str) -> list[str]:
    if location.kind == "database" and location.after and field in TABLE_FIELDS:
        *path, table = table_names(location.after)
        return [table] if field == "table" else path
    is_file = location.kind == "storage" and field in URI_FIELDS
    return list(filter(None, [getattr(FileUri.parse(location.after or ""), field)])) if is_file else []


def _meaningful_hits(applied: AppliedRule, values: list[str]) -> list[Hit]:
    """Leaves out matches inside a word, and those of a pattern such as `^(.*)$`, which matches any value."""
    results = {hit.after for hit in applied.hits.values()}
    hits = [hit for hit in applied.pattern.hits(values).values() if hit.before not in results]
    hits = [hit for hit in hits if _is_whole_word(hit)]
    again = applied.pattern.hits(hit.after for hit in hits if hit.matched in hit.inserted)
    return [hit for hit in hits if hit.after not in again]


def _is_whole_word(hit: Hit) -> bool:
    """Whether a whole word matched. A prefix or suffix such as `^dev_` or `-dev$` counts too."""
    is_affix = hit.matched.strip("_-") != hit.matched
    return any(map(str.isalnum, hit.matched)) and (
        is_affix or bool(whole_word(hit.matched).search(hit.before))
    )
