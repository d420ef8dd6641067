"""Looks for forbidden text in the view."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from pytest_flowmap.cases.schema import ForbiddenPattern
from pytest_flowmap.checks.patterns import searcher
from pytest_flowmap.checks.places import place_of, spelled
from pytest_flowmap.files.jsontext import Steps, canonical
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.outcome import Outcome
from pytest_flowmap.model.records import Finding, error
from pytest_flowmap.model.text import listed, shown, whole_word


def forbidden(entries: list[tuple[str | ForbiddenPattern, Node]], outcome: Outcome) -> Iterator[Finding]:
    """One finding for each entry and subject."""
    encoded = canonical(outcome.view) if any(isinstance(entry, str) for entry, _ in entries) else b""
    for entry, node in entries:
        # Most runs are clean, and one search of the encoded view proves it.
        if isinstance(entry, str) and canonical(entry)[1:-1] not in encoded:
            continue
        try:
            occurs = whole_word(entry).search if isinstance(entry, str) else searcher(entry.matches)
            hits = _search(outcome, cache(occurs))
        except FlowmapError as fault:
            raise node.error(fault.message) from None
        yield from _findings(entry if isinstance(entry, str) else entry.matches, node, hits, outcome)


def _search(outcome: Outcome, occurs: Callable[[str], object]) -> list[tuple[Steps, str]]:
    """Tries every string and number, and every key that is data and not a field's name."""
    fields = frozenset(outcome.vocabulary()).union(outcome.view)
    hits: list[tuple[Steps, str]] = []

    def visit(container: Any, at: Steps) -> None:
        is_object = isinstance(container, dict)
        if is_object and outcome.is_harmless(container):
            return
        step: Any
        for step, value in container.items() if is_object else enumerate(container):
            if is_object and step not in fields and occurs(step):
                hits.append(((*at, step), step))
            if isinstance(value, str):
                if occurs(value):
                    hits.append(((*at, step), value))
            elif isinstance(value, (dict, list)):
                visit(value, (*at, step))
            elif value is not None and not isinstance(value, bool) and occurs(str(value)):
                hits.append(((*at, step), str(value)))

    visit(outcome.view, ())
    return hits


def _findings(wanted: str, node: Node, hits: list[tuple[Steps, str]], outcome: Outcome) -> Iterator[Finding]:
    by_subject: dict[str, dict[Steps, str]] = {}
    for steps, text in hits:
        place = place_of(outcome.view, steps, outcome)
        by_subject.setdefault(place.subject or f"view:{steps[0]}", {})[place.field] = text
    position = node.position
    for subject, found in by_subject.items():
        fields = listed([spelled(field).removeprefix(".") for field in found])
        message = f"`{wanted}` is forbidden, and occurs in {fields}: {shown(next(iter(found.values())))}."
        yield error("forbidden", subject, message, position=position, cause=wanted)
