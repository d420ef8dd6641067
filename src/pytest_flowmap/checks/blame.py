"""Finds the rule to correct, where several rules changed one location.

For example, one rule writes the wrong bucket, and a later one correctly changes the folder. The last rule is
then not to blame. So a location is split into its names, and each rule is responsible only for the names that
it changed.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from pytest_flowmap.model.locations import Edit, Location, Move, Rename
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.rules import Rule


def rule_that_misplaced(location: Location, move: Move | None, prediction: Prediction) -> Rule | None:
    """The rule to correct. None if no rule is wrong, and one is missing instead."""
    edits = prediction.edits_of(location)
    has_parts = location.kind in ("storage", "database")
    if has_parts and move and move.row.parameter:
        return prediction.rule_that_set(move.row.parameter, location)
    if move is None or move.row.old is None or not has_parts:
        return edits[-1].rule if edits else None
    old, new = _in_order(move.row.old, location), _in_order(move.row.new, location)
    present = _names(location.after or "", location)
    lacking = Counter(new) - present
    if len(old) == len(new):
        to_replace = [was for was, wanted in zip(old, new, strict=True) if wanted in lacking]
    else:
        to_replace = [name for name in old if name not in new]
    if rule := _remover(lacking, edits, location) or _remover(to_replace, edits, location):
        return rule
    if any(name in present for name in to_replace):
        keeper = _keeper(to_replace, edits, location)
        # A rule that keeps a whole folder as it is was not written to move one name inside it.
        is_meant = keeper and (location.parameters or _mentions(keeper, to_replace))
        return keeper if is_meant else None
    return edits[-1].rule if edits else None


def is_for_an_outer_row(rule: Rule, move: Move, outer: Rename, prediction: Prediction) -> bool:
    """Whether the rule only does what the row around the location's own row asks for.

    A rule for the bucket `s3://lake` is right, even though `s3://lake/raw` has a row of its own.
    """
    location = move.location
    old, new = _names(outer.old or "", location), _names(outer.new, location)
    if _mentions(rule, set(_words(move.row.old or "")).difference(_words(outer.old or ""))):
        return False
    edits = [edit for edit in prediction.edits_of(location) if edit.rule is rule]
    changes = ((_names(before, location), _names(after, location)) for _, before, after in edits)
    return all((before - after, after - before) == (old - new, new - old) for before, after in changes)


def rule_that_removed(text: str, location: Location, prediction: Prediction) -> Rule | None:
    return _remover(_names(text, location), prediction.edits_of(location), location) or location.rule


def rule_that_wrote(text: str, location: Location, prediction: Prediction) -> Rule | None:
    """The rule that put `text` into the location, or replaced it with itself. None if no rule touched it."""
    edits = prediction.edits_of(location)
    names = _names(text, location) if edits else ()
    undone = [Edit(rule, after, before) for rule, before, after in edits]
    return _remover(names, undone, location) or _keeper(names, edits, location)


def _remover(names: Collection[str], edits: list[Edit], location: Location) -> Rule | None:
    for rule, before, after in reversed(edits):
        if not (_names(before, location) - _names(after, location)).keys().isdisjoint(names):
            return rule
    return None


def _keeper(names: Collection[str], edits: list[Edit], location: Location) -> Rule | None:
    for rule, before, after in reversed(edits):
        if before == after and not _names(after, location).keys().isdisjoint(names):
            return rule
    return None


def _mentions(rule: Rule, names: Collection[str]) -> bool:
    """Whether the rule has any word of these names. A pattern such as `/-dev$/` has only a part of one."""
    return any(word in _words_in(rule) for name in names for word in _words(name))


@lru_cache(maxsize=64)
def _words_in(rule: Rule) -> frozenset[str]:
    return frozenset(_words(f"{rule.summary} {rule.body}"))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _names(text: str, location: Location) -> Counter[str]:
    return Counter(_in_order(text, location))


def _in_order(text: str, location: Location) -> list[str]:
    separators = r"[./]" if location.kind == "database" else r"[/\\@:]"
    return [name for name in re.split(separators, text.casefold()) if name]
