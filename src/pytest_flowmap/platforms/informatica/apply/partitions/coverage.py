"""Finds the keys that no partition reads, or that several read. Each partition is a condition on one column.

The conditions `K < 100` and `K > 100` cut the keys into three stretches: those below 100, 100 itself, and
those above. Every condition gives one answer for a whole stretch, so it is enough to try one key of each.
"""

import operator
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import groupby, pairwise
from math import ceil, floor, lcm
from typing import Any, Literal, NamedTuple, cast

from propcache import cached_property

Key = Decimal | datetime | str
Ends = tuple[int | None, int | None]
"""The indexes of the two cuts at the ends of a range of keys. None is an open end."""

_COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


class Test(NamedTuple):
    """A comparison of the column, or of its remainder, with constants."""

    operator: str
    """One of `eq`, `neq`, `lt`, `lte`, `gt`, `gte` and `null`."""
    keys: frozenset[Key] = frozenset()
    """Only `eq` can have several keys, and it then means `IN`."""
    modulus: int | None = None


class Joined(NamedTuple):
    operator: Literal["and", "or", "not"]
    parts: "list[Condition]"


Condition = Test | Joined
EVERY_ROW = Joined("and", [])


class Cut(NamedTuple):
    """A point just below or above a key. The keys between two neighbouring cuts are called a stretch."""

    key: Any
    is_above: bool = False


class Sample(NamedTuple):
    """Represents all the keys of one stretch that have the same remainder. Stretch n lies below cut n."""

    stretch: int
    value: Cut | None
    """None below the lowest cut."""
    remainder: int = 0


class Stretches:
    def __init__(
        self, tests: list[Test], is_integer: bool, spellings: Mapping[Key, str] | None = None
    ) -> None:
        """`spellings` has the keys as the user wrote them."""
        self._is_integer, self._spellings = is_integer, spellings or {}
        self.modulus = lcm(*(test.modulus for test in tests if test.modulus))
        self.has_modulus = any(test.modulus for test in tests)
        self.cuts = sorted({cut for test in tests for cut in self._cuts_of(test)})
        if self.has_modulus:
            # Databases differ on the remainder of a negative key, so only keys from zero up are checked.
            self.cuts = [Cut(0), *(cut for cut in self.cuts if cut.key > 0)]
        self._stretch_above = {cut: stretch for stretch, cut in enumerate(self.cuts, 1)}

    def _cuts_of(self, test: Test) -> Iterator[Cut]:
        """The cuts at which the test's result changes."""
        for key in () if test.modulus else test.keys:
            if test.operator not in ("lte", "gt"):
                yield Cut(ceil(cast(Decimal, key))) if self._is_integer else Cut(key)
            if test.operator not in ("lt", "gte"):
                yield Cut(floor(cast(Decimal, key)) + 1) if self._is_integer else Cut(key, is_above=True)

    @cached_property
    def samples(self) -> list[Sample]:
        if not self.has_modulus:
            return [Sample(stretch, cut) for stretch, cut in enumerate([None, *self.cuts])]
        samples = []
        for stretch, cut in enumerate(self.cuts, 1):
            end = self.cuts[stretch].key if stretch < len(self.cuts) else cut.key + self.modulus
            keys = range(cut.key, min(end, cut.key + self.modulus))
            samples += [Sample(stretch, cut, key % self.modulus) for key in keys]
        return samples

    def passing(self, condition: Condition) -> list[Sample]:
        if self.has_modulus:
            return [sample for sample in self.samples if passes(condition, sample)]
        # Try each condition once between each two of its own cuts, so that the time stays linear.
        own = {self._stretch_above[cut] for test in tests_in(condition) for cut in self._cuts_of(test)}
        passing = []
        for start, end in pairwise([0, *sorted(own), len(self.samples)]):
            if passes(condition, self.samples[start]):
                passing += self.samples[start:end]
        return passing

    def ends_of(self, stretches: list[int]) -> Iterator[Ends]:
        """The ends of each run of neighbouring stretches. The stretches must be in ascending order."""
        for _, sequence in groupby(enumerate(stretches), lambda item: item[1] - item[0]):
            members = [stretch for _, stretch in sequence]
            first, last = members[0], members[-1]
            yield first - 1 if first else None, last if last < len(self.cuts) else None

    def describe(self, start: int | None, end: int | None) -> str:
        """Describes exactly the keys between two cuts, for a message."""
        low = None if start is None else self.cuts[start]
        high = None if end is None else self.cuts[end]
        if low and high and self._is_integer:
            last = high.key - 1
            return f"key {last}" if low.key == last else f"keys {low.key} to {last}"
        if low and high and low.key == high.key:
            return f"key {self._quoted(low)}"
        if low and high and not low.is_above and not high.is_above:
            return f"keys from {self._quoted(low)} up to but not including {self._quoted(high)}"
        limits = []
        if low:
            limits.append(f"above {self._quoted(low)}" if low.is_above else f"from {self._quoted(low)} up")
        if high:
            limits.append(f"up to {self._quoted(high)}" if high.is_above else f"below {self._quoted(high)}")
        return "keys " + " and ".join(limits) if limits else "any key"

    def _quoted(self, cut: Cut) -> str:
        return f"`{self._spelled(cut)}`" if isinstance(cut.key, str | datetime) else str(cut.key)

    def _spelled(self, cut: Cut) -> str:
        return self._spellings.get(cut.key, str(cut.key))

    @cached_property
    def bounds(self) -> list[str]:
        return [f"> {self._spelled(cut)}" if cut.is_above else self._spelled(cut) for cut in self.cuts]

    def is_between_neighbours(self, start: int | None, end: int | None, width: int | None) -> bool:
        """Whether no text of this width lies in the range, as no single letter lies between `M` and `N`."""
        if start is None or end is None:
            return False
        low, high = self.cuts[start], self.cuts[end]
        if not isinstance(low.key, str) or not low.is_above or high.is_above:
            return False
        if not len(low.key) == len(high.key) == width:
            return False
        if low.key.isdecimal() and high.key.isdecimal():
            return int(low.key) + 1 == int(high.key)
        return bool(low.key[:-1] == high.key[:-1] and ord(low.key[-1]) + 1 == ord(high.key[-1]))

    def is_between_midnights(self, start: int | None, end: int | None) -> bool:
        """Whether the range lies between two midnights, where a column of plain dates has no value."""
        if start is None or end is None:
            return False
        low, high = self.cuts[start], self.cuts[end]
        if not isinstance(low.key, datetime) or not low.is_above or high.is_above:
            return False
        return bool(high.key - low.key <= timedelta(days=1) and high.key.time() == datetime.min.time())


class GapOrOverlap(NamedTuple):
    kind: Literal["gap", "overlap"]
    readers: tuple[int, ...]
    remainders: tuple[int, ...] = ()
    """Empty if the range includes all the keys between its ends."""
    ends: Ends = (None, None)

    @property
    def is_outer_gap(self) -> bool:
        """Whether the gap is below or above all partitions, where rows may be left out on purpose."""
        return self.kind == "gap" and not self.remainders and None in self.ends


class Coverage:
    """Which partitions read each key of a column."""

    def __init__(
        self, column: str, conditions: list[Condition], stretches: Stretches, wanted: Condition = EVERY_ROW
    ) -> None:
        """`wanted` is the condition that all partitions share. Rows outside it are left out on purpose."""
        self.column, self.conditions, self.stretches, self.wanted = column, conditions, stretches, wanted
        self.null_column: str | None = column
        """The column whose nulls make the key null."""
        self.width: int | None = None
        """The most characters that a key has."""
        self.is_bounded = False
        """True if every key that `wanted` allows really occurs, as every month does."""
        self.loses_negatives = False
        """True if the key is the remainder of a hash that can be negative, and no partition reads negatives.
        """
        self.readers: dict[Sample, list[int]] = {sample: [] for sample in stretches.passing(wanted)}
        self.read_by: list[list[int]] = []
        """For each partition, the stretches from which it reads."""
        for index, condition in enumerate(conditions):
            read = [sample for sample in stretches.passing(condition) if sample in self.readers]
            for sample in read:
                self.readers[sample].append(index)
            self.read_by.append(list(dict.fromkeys(sample.stretch for sample in read)))

    @cached_property
    def only_lists_strings(self) -> bool:
        """Whether the partitions only list strings, as in `REGION = 'EU'`.

        Gaps between them are then normal.
        """
        tests = tests_in(Joined("and", [*self.conditions, self.wanted]))
        has_strings = any(isinstance(key, str) for test in tests for key in test.keys)
        return has_strings and all(test.operator in ("eq", "null") for test in tests)

    def gaps_and_overlaps(self, *, by_readers: bool = True) -> list[GapOrOverlap]:
        """In the order of their keys. Without `by_readers`, neighbouring overlaps count as one."""
        stretches_with: dict[GapOrOverlap, list[int]] = {}
        for stretch, samples in groupby(self.readers, lambda sample: sample.stretch):
            remainders_with: dict[tuple[int, ...], list[int]] = {}
            for sample in samples:
                remainders_with.setdefault(tuple(self.readers[sample]), []).append(sample.remainder)
            for readers, remainders in remainders_with.items():
                if len(readers) != 1:
                    some = tuple(sorted(remainders)) if len(remainders_with) > 1 else ()
                    fault = GapOrOverlap("overlap" if readers else "gap", readers if by_readers else (), some)
                    stretches_with.setdefault(fault, []).append(stretch)
        found = [
            fault._replace(ends=ends)
            for fault, stretches in stretches_with.items()
            for ends in self.stretches.ends_of(stretches)
            if not self.stretches.is_between_neighbours(*ends, self.width)
        ]
        return sorted(found, key=lambda fault: -1 if fault.ends[0] is None else fault.ends[0])

    def describe(self, fault: GapOrOverlap) -> str:
        keys = self.stretches.describe(*fault.ends)
        if not fault.remainders:
            return keys
        remainders = " or ".join(map(str, fault.remainders))
        return f"{keys} where `MOD({self.column}, {self.stretches.modulus})` is {remainders}"


def tests_in(condition: Condition) -> list[Test]:
    if isinstance(condition, Test):
        return [condition]
    return [test for part in condition.parts for test in tests_in(part)]


def passes(condition: Condition, sample: Sample | None) -> bool | None:
    """Evaluates the condition as SQL does, with None for unknown. A sample of None is a null."""
    if isinstance(condition, Test):
        return _passes_test(condition, sample)
    answers = [passes(part, sample) for part in condition.parts]
    if condition.operator == "not":
        return None if answers[0] is None else not answers[0]
    deciding = condition.operator == "or"
    if deciding in answers:
        return deciding
    return None if None in answers else not deciding


def _passes_test(test: Test, sample: Sample | None) -> bool | None:
    if test.operator == "null":
        return sample is None
    if sample is None:
        return None
    value = Cut(sample.remainder % test.modulus) if test.modulus else sample.value
    if test.operator in ("eq", "neq"):
        is_equal = value is not None and not value.is_above and value.key in test.keys
        return is_equal == (test.operator == "eq")
    if value is None:
        return test.operator in ("lt", "lte")
    [key] = test.keys
    return bool(_COMPARISONS[test.operator](value, Cut(key)))
