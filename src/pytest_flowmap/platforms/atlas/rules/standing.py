"""The option by which flowmap recognises the rules of a request that it derived earlier.

A standing request has rules for later exports, so it is not a mistake if they match nothing in this one. The
option lists a checksum of each. A rule that someone has changed or added is checked like any written one.
"""

import re
import zlib
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.files.jsontext import canonical
from pytest_flowmap.model.regexes import any_of

STANDING = "flowmapRules"
"""The option's name. Atlas ignores an option that it does not know."""
MARK = "^^^"
"""Derived rules put this mark into a value that a later rule must not match, and then remove it."""


class _Derivation(Struct, frozen=True, dict=True):
    """The rules that one run of `derive` added."""

    names: tuple[str, ...]
    """The table's names. Checksums use their numbers, so a name can be replaced throughout the request."""
    checksums: frozenset[str] = frozenset()

    @cached_property
    def _numbers(self) -> dict[str, str]:
        return {name: f"<{number}>" for number, name in enumerate(self.names) if name}

    @cached_property
    def _any_name(self) -> re.Pattern[str]:
        return re.compile(any_of(list(self._numbers)))

    def checksum(self, rule: Any) -> str:
        text = canonical(rule).decode().replace(MARK, "")
        if self._numbers:
            text = self._any_name.sub(lambda name: self._numbers[name[0]], text)
        return f"{zlib.crc32(text.encode()):08x}"


class Standing(Struct, frozen=True):
    derivations: tuple[_Derivation, ...] = ()

    @classmethod
    def read(cls, text: str | None) -> "Standing":
        try:
            return msgspec.json.decode(text or "{}", type=cls)
        except msgspec.DecodeError:
            return cls()

    def __str__(self) -> str:
        return canonical(self).decode()

    def __contains__(self, rule: Any) -> bool:
        """Whether flowmap derived this rule, which is a verb's text or a rule of `transformers`."""
        return any(each.checksum(rule) in each.checksums for each in self.derivations)

    @property
    def names(self) -> set[str]:
        return {name for each in self.derivations for name in each.names}

    def with_rules(self, rules: Iterable[Any], names: Iterable[str]) -> "Standing":
        named = _Derivation(tuple(names))
        return Standing((*self.derivations, _Derivation(named.names, frozenset(map(named.checksum, rules)))))
