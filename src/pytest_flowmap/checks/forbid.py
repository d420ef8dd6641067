"""Looks for forbidden text in the view."""

from collections.abc import Callable, Iterator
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
    texts: list[tuple[Steps, str]] = []
    encoded = canonical(outcome.view) if entries else b""
    for entry, node in entries:
        # Most runs are clean, and one search of the encoded view proves it.
        if isinstance(entry, str) and canonical(entry)[1:-1] not in encoded:
            continue
        if not texts:
            _collect(outcome.view, (), outcome, frozenset(outcome.vocabulary()).union(outcome.view), texts)
        try:
            occurs = _test(entry)
            hits = [(steps, text) for steps, text in texts if occurs(text)]
        except FlowmapError as fault:
            raise node.error(fault.message) from None
        yield from _findings(entry if isinstance(entry, str) else entry.matches, node, hits, outcome)


def _test(entry: str | ForbiddenPattern) -> Callable[[str], object]:
    if isinstance(entry, ForbiddenPattern):
        return searcher(entry.matches)
    return whole_word(entry).search


def _collect(
    value: Any, at: Steps, outcome: Outcome, fields: frozenset[str], texts: list[tuple[Steps, str]]
) -> None:
    """Every string and number, and every key that is data and not a field's name."""
    if isinstance(value, str):
        texts.append((at, value))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _collect(item, (*at, index), outcome, fields, texts)
    elif isinstance(value, dict):
        if not outcome.is_harmless(value):
            for key, item in value.items():
                if key not in fields:
                    texts.append(((*at, key), key))
                if item is not None:
                    _collect(item, (*at, key), outcome, fields, texts)
    elif value is not None and not isinstance(value, bool):
        texts.append((at, str(value)))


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
