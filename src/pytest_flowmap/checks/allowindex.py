"""Finds the findings that an `allow` entry names."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from fnmatch import translate
from functools import lru_cache
from itertools import accumulate
from typing import Generic, TypeVar

from propcache import cached_property

from pytest_flowmap.cases.schema import Allowance
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.prefixes import end_of_prefix, parts_of
from pytest_flowmap.model.records import Finding
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import masked_text
from pytest_flowmap.model.uris import without_scheme

_NEIGHBOURS = 50
_WORD = lazy_regex(r"\w+")
_WORD_START = lazy_regex(r"(?<![\w*?])\w+")
_LAST_CHARACTER = "\U0010ffff"

# A location may have another scheme, login or port than a prefix that matches it.
_NOT_COMPARED = lazy_regex(r"^[^/]*://(?:[^/]*@)?|(?<=\w):\d+(?=/|$)")

Item = TypeVar("Item")
_Key = tuple[str, str]
"""A finding's code and subject."""


class _WordIndex(Generic[Item]):
    """An index from each word to the items whose text contains it."""

    def __init__(self, texts: dict[Item, str]) -> None:
        self._all = list(texts)
        by_word: dict[str, list[Item]] = {}
        for item, text in texts.items():
            for word in _WORD.findall(text.casefold()):
                by_word.setdefault(word, []).append(item)
        self._words = sorted(by_word)
        self._items = [by_word[word] for word in self._words]
        self._counts = list(accumulate(map(len, self._items), initial=0))

    def candidates(self, glob: str) -> list[Item]:
        """The items that may match the glob: those that have its rarest word."""
        ranges = [
            range(bisect_left(self._words, start), bisect_left(self._words, start + _LAST_CHARACTER))
            for start in _WORD_START.findall(re.sub(r"\[.*\]", "*", glob.casefold()))
        ]
        if not ranges:
            return self._all
        rarest = min(ranges, key=lambda found: self._counts[found.stop] - self._counts[found.start])
        return list(dict.fromkeys(item for at in rarest for item in self._items[at]))


class FindingIndex:
    """An index of findings, so that each of many `allow` entries need not be tried on every finding."""

    def __init__(self, findings: list[Finding], locations: Callable[[], list[Location]]) -> None:
        self._findings = findings
        self._locations = locations

    def named_by(self, allowance: Allowance) -> list[Finding]:
        if allowance.location is None:
            found = list({id(finding): finding for finding in self._with_subject(allowance)}.values())
        else:
            found = list(self._at(allowance.location, allowance))
        return [finding for finding in found if allowance.rule in (None, finding.rule)]

    def _at(self, wanted: str, allowance: Allowance) -> Iterator[Finding]:
        # Match only `after`: an entry that lets a location stay in dev must not also accept a move to
        # staging.
        only_after = allowance.code in ("misplaced", "unplaced") and not allowance.subject
        for number in sorted(self._places.candidates(_NOT_COMPARED.sub("", wanted))):
            finding = self._findings[number]
            has_subject = any(
                matches_glob(allowance.subject or "*", subject) for subject in _spellings(finding)
            )
            is_named = finding.code == allowance.code and has_subject
            is_there = any(_is_at(wanted, each, only_after) for each in self._locations_of(finding))
            name = without_scheme(_named_in_a_text(finding))
            if is_named and (is_there or (name and matches_glob(without_scheme(wanted), name))):
                yield finding

    def subjects_near(self, allowance: Allowance) -> list[str]:
        at = bisect_left(self._keys, (allowance.code, allowance.subject or ""))
        nearby = self._keys[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
        return [subject for code, subject in nearby if code == allowance.code]

    def _with_subject(self, allowance: Allowance) -> Iterator[Finding]:
        glob = allowance.subject or "*"
        if not re.search(r"[*?\[]", glob):
            yield from self._by_key.get((allowance.code, glob), ())
            return
        for code, subject in self._subjects.candidates(glob):
            if code == allowance.code and matches_glob(glob, subject):
                yield from self._by_key[code, subject]

    @cached_property
    def _subjects(self) -> _WordIndex[_Key]:
        return _WordIndex({key: key[1] for key in self._by_key})

    @cached_property
    def _places(self) -> _WordIndex[int]:
        """The index of each finding, by the words in its locations."""
        texts = (
            " ".join(
                [
                    _named_in_a_text(finding),
                    *(f"{at.before} {at.after}" for at in self._locations_of(finding)),
                ]
            )
            for finding in self._findings
        )
        return _WordIndex(dict(enumerate(texts)))

    @cached_property
    def _by_key(self) -> dict[_Key, list[Finding]]:
        by_key: dict[_Key, list[Finding]] = {}
        for finding in self._findings:
            for subject in _spellings(finding):
                by_key.setdefault((finding.code, subject), []).append(finding)
        return by_key

    @cached_property
    def _keys(self) -> list[_Key]:
        return sorted(self._by_key)

    def _locations_of(self, finding: Finding) -> list[Location]:
        return [finding.location] if finding.location else self._by_subject.get(finding.subject, [])

    @cached_property
    def _by_subject(self) -> dict[str, list[Location]]:
        by_subject: dict[str, list[Location]] = {}
        for location in self._locations():
            by_subject.setdefault(str(location.subject), []).append(location)
        return by_subject


def _named_in_a_text(finding: Finding) -> str:
    """For a finding about a name in a text, that name. A script has one finding for each place it names."""
    return (finding.cause or "") if finding.tag in ("in-text", "unread") else ""


def _spellings(finding: Finding) -> set[str]:
    """The ways to write the finding's subject: whole, without its suffix, or masked as a report shows it."""
    if not finding.suffix:
        return {finding.subject}
    return {finding.subject, finding.subject.removesuffix(finding.suffix), masked_text(finding.subject)}


@lru_cache(maxsize=4096)
def _compiled(glob: str) -> re.Pattern[str]:
    # `[` is more often part of a name than glob syntax, so try both meanings.
    readings = dict.fromkeys((glob, glob.replace("[", "[[]")))
    return re.compile("|".join(map(translate, readings)))


def matches_glob(glob: str, text: str) -> bool:
    return _compiled(glob).match(text) is not None


def _is_at(wanted: str, location: Location, only_after: bool) -> bool:
    """Whether the location matches `wanted`, which is a glob, or a prefix as in the table of places."""
    prefix = parts_of(location.kind, wanted, location.keeps_case)
    for text in filter(None, (None if only_after else location.before, location.after)):
        if matches_glob(wanted, text) or end_of_prefix(
            prefix, parts_of(location.kind, text, location.keeps_case)
        ):
            return True
    return False
