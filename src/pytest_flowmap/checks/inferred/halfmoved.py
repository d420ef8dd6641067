"""Finds a location in which one `dev` becomes `prod`, while its bucket, host or schema keeps `dev`."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from pytest_flowmap.checks.blame import rule_that_wrote
from pytest_flowmap.checks.inferred.names import names_of, replaced_words
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Finding, Severity, finding_at
from pytest_flowmap.model.text import shown, words_of

# A case that names no `source` is taken to come from development, as in `flowmap init`.
_DEFAULT_SOURCE = ("dev", "develop", "development")
_CONTAINERS = ("bucket", "host", "container", "database", "schema")


class _Level(Struct, frozen=True, gc=False):
    name: str
    before: str
    after: str


def half_moved(
    moves: list[Location], others: list[Location], source: str | None, prediction: Prediction
) -> Iterator[Finding]:
    """Checks the moved locations, and then searches `others` for the words that those moves replaced."""
    source_words = words_of(source) if source else _DEFAULT_SOURCE
    replaced_anywhere: dict[str, str] = {}
    for location in moves:
        levels = _levels_of(location)
        replaced: dict[str, str] = {}
        for level in levels:
            if level.before != level.after:
                replaced |= replaced_words(level.before, level.after)
        replaced_anywhere |= replaced
        for level, word in _kept_words(levels, replaced):
            problem = f"`{word}` becomes `{replaced[word]}` in {shown(location.after)}"
            yield _finding(location, "error", problem, level, prediction)
        for level, word in _kept_source_words(levels, source_words):
            yield _finding(
                location,
                "error",
                f"The move to {shown(location.after)} replaces one `{word}`",
                level,
                prediction,
            )
    for location in others if replaced_anywhere else ():
        for level, word in _kept_words(_levels_of(location), replaced_anywhere):
            # A name that is exactly this word is checked in leftovers.py, which knows where it applies.
            if len(words_of(level.after)) > 1:
                problem = f"`{word}` becomes `{replaced_anywhere[word]}` elsewhere"
                yield _finding(location, "warning", problem, level, prediction)


def _levels_of(location: Location) -> list[_Level]:
    before = location.before or location.replaces
    if not (before and location.after and location.access):
        return []
    old, new = names_of(location, before), names_of(location, location.after)
    levels = [_Level(level, old.by_level.get(level, ""), name) for level, name in new.by_level.items()]
    return [*levels, _Level("path", old.path, new.path)]


def _kept_words(levels: list[_Level], replaced: dict[str, str]) -> Iterator[tuple[_Level, str]]:
    """The replaced words that remain in a bucket, host or other container that did not change.

    A name that a rule changed is taken as intended. So is one with both words, such as `dev-and-prod`.
    """
    for level in levels:
        if level.name in _CONTAINERS and level.before == level.after:
            words = words_of(level.after)
            for word in words:
                if word in replaced and replaced[word] not in words:
                    yield level, word


def _kept_source_words(levels: list[_Level], source_words: tuple[str, ...]) -> Iterator[tuple[_Level, str]]:
    """Finds the source's name where it remains, after a move that removed it from another part."""
    kept = [
        level
        for level in levels
        if level.name in _CONTAINERS and _count(source_words, level.name, level.after)
    ]
    for moved in levels if kept else ():
        if _count(source_words, moved.name, moved.after) >= _count(source_words, moved.name, moved.before):
            continue
        new_words = set(words_of(moved.after)).difference(words_of(moved.before))
        for level in kept:
            if level is not moved and new_words.isdisjoint(words_of(level.after)):
                yield level, source_words[0]


@lru_cache(maxsize=1024)
def _count(source_words: tuple[str, ...], level: str, name: str) -> int:
    # An Azure account's name cannot have a hyphen, so the word may be its ending: `acmedev`.
    endings = source_words[:1] if level == "host" else ()
    return sum(word in source_words or word.endswith(endings) for word in words_of(name))


def _finding(
    location: Location, severity: Severity, problem: str, level: _Level, prediction: Prediction
) -> Finding:
    message = f"{problem}, but the {level.name} is still `{level.after}`. Move the {level.name} too."
    cause = f"{level.name} {level.after}"
    rule = rule_that_wrote(level.after, location, prediction)
    return finding_at(location, severity, "leftover", message, rule=rule, cause=cause, tag="old-name")
