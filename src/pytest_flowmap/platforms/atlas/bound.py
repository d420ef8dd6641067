"""Runs the rules of `transformers` that are bound to one entity type."""

from itertools import repeat
from typing import Any, NamedTuple

from pytest_flowmap.platforms.atlas.drafts import SKIP, Draft, Write, perform
from pytest_flowmap.platforms.atlas.operations import Test
from pytest_flowmap.platforms.atlas.report import Rule

_MOST_EFFECTS = 256
_ABSENT = repeat(SKIP)


class Bound(NamedTuple):
    rule: Rule
    tests: list[tuple[bool, str, Test]]
    """Each reads the named working value if its flag is set, else the attribute."""
    writes: list[Write]
    is_pure: bool
    """What it does follows from the values that it names, and from nothing else about the entity."""


def run_rules(rules: list[Bound], parts: dict[str, Any], draft: Draft) -> None:
    attributes = draft.attributes
    for rule, tests, writes, _ in rules:
        for is_part, name, test in tests:
            if not test((parts if is_part else attributes).get(name), draft):
                break
        else:
            is_hit = False
            for write in writes:
                if write.part is None:
                    is_hit |= perform(write, draft, attributes)
                elif perform(write, draft, parts):
                    is_hit = True
                    if draft.parts is None:
                        draft.parts = {}
                    draft.parts[write.part] = write
            rule.hits += is_hit


class _Effect(NamedTuple):
    parts: dict[str, Any]
    attributes: dict[str, Any]
    log: list[Write]
    written: dict[str, Write] | None
    rules: list[Rule]


class Replayer:
    """Runs pure rules once for each set of values that they name. A database's columns all share one."""

    def __init__(self, rules: list[Bound]) -> None:
        self._rules = rules
        named = [(is_part, name) for bound in rules for is_part, name, _ in bound.tests]
        named += [(bool(write.part), write.part or write.field) for bound in rules for write in bound.writes]
        self._parts = list(dict.fromkeys(name for is_part, name in named if is_part))
        self._attributes = list(dict.fromkeys(name for is_part, name in named if not is_part))
        self._effects: dict[tuple[Any, ...], _Effect] = {}

    def run(self, parts: dict[str, Any], draft: Draft) -> None:
        key = (*map(parts.get, self._parts), *map(draft.attributes.get, self._attributes, _ABSENT))
        try:
            new_parts, new_attributes, log, draft.parts, rules = self._effects[key]
        except (KeyError, TypeError):
            self._record(key, parts, draft)
            return
        parts |= new_parts
        draft.attributes |= new_attributes
        draft.log += log
        for rule in rules:
            rule.hits += 1

    def _record(self, key: tuple[Any, ...], parts: dict[str, Any], draft: Draft) -> None:
        # Other values are no safe keys: 1 equals true, and `1.50` equals `1.5`.
        if len(self._effects) >= _MOST_EFFECTS or not all(type(v) is str or v in (None, SKIP) for v in key):
            run_rules(self._rules, parts, draft)
            return
        start, hits = len(draft.log), [bound.rule.hits for bound in self._rules]
        run_rules(self._rules, parts, draft)
        self._effects[key] = _Effect(
            {name: parts[name] for name in self._parts},
            {name: draft.attributes[name] for name in self._attributes if name in draft.attributes},
            draft.log[start:],
            draft.parts,
            [bound.rule for bound, before in zip(self._rules, hits, strict=True) if bound.rule.hits > before],
        )
