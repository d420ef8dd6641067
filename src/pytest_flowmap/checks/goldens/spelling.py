"""Ignores differences from a golden that do not change the prediction, such as a reworded message."""

import re
from typing import Any

from propcache import cached_property

from pytest_flowmap.checks.goldens.formats import MASKED_SINCE, SORTED_SINCE, TOP, additions_after
from pytest_flowmap.checks.goldens.snapshots import Snapshot
from pytest_flowmap.model.dryrun import DryRun
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import MASK, name_below

# The order of these lists depends only on flowmap's code, so it is ignored.
_UNORDERED = frozenset({"findings", "changes"})
_LAST_SENTENCE = lazy_regex(r"(?<=\.) [A-Z](?:(?!\. [A-Z]).)*$")
_QUOTED = lazy_regex(r'`[^`]*`|"[^"]*"')
_SUFFIX = lazy_regex(r" \(.*\)(?: #\d+)?| #\d+", re.DOTALL)
_SECRET_IN_TEXT = r"[^\s;&]+"


class Speller:
    def __init__(self, format: int, dry_run: DryRun) -> None:
        self._format = format
        self._dry_run = dry_run
        self._masker = dry_run.masker
        additions = additions_after(format, dry_run.platform)
        self._rewritten = tuple(start for addition in additions for start in addition.rewritten)

    def as_stored(self, stored: Any, snapshot: Snapshot) -> Snapshot:
        """The snapshot, with the golden's text and order wherever the two mean the same."""
        value, top_key = snapshot.value, snapshot.place[0] if snapshot.place else TOP
        if top_key in _UNORDERED:
            value = _in_the_order_of(stored, value)
        respelled = self._respelled(stored, value, snapshot.key, snapshot.key, top_key == "findings")
        return Snapshot(respelled, snapshot.place)

    def _respelled(self, stored: Any, value: Any, key: str, setting: str, is_in_findings: bool) -> Any:
        """`setting` is the name that decides whether the value is a secret. It may stand beside the key."""
        if isinstance(value, dict):
            others = stored if isinstance(stored, dict) else {}
            respelled = {}
            for name, item in value.items():
                if key == TOP and name in _UNORDERED:
                    item = _in_the_order_of(others.get(name), item)
                stored_name = name if name in others else self._stored_name(name, others)
                is_finding = is_in_findings or (key, name) == (TOP, "findings")
                below = name_below(setting, value, name, self._dry_run.real.prediction.secret_keys)
                old = others.get(stored_name)
                respelled[stored_name] = self._respelled(old, item, name, below, is_finding)
            return respelled
        if isinstance(value, list):
            padded = [*(stored if isinstance(stored, list) else []), *[None] * len(value)]
            return [
                self._respelled(old, item, key, setting, is_in_findings)
                for old, item in zip(padded, value, strict=False)
            ]
        if not isinstance(stored, str) or stored == value:
            return value
        if self._shows_a_secret(stored, value, setting):
            return stored
        if is_in_findings and key == "message":
            return stored if self._is_reworded(stored, str(value)) else value
        return stored if self._stands_for(stored, value, key) else value

    def _stored_name(self, name: str, others: dict[str, Any]) -> str:
        """A key can be an address with a secret, which only one of the two sides masks."""
        unmasked = (
            (other for other in others if self._shows_a_secret(other, name, "")) if MASK in name else ()
        )
        return next(iter(unmasked), self._masker.text(name))

    def _shows_a_secret(self, stored: str, value: Any, key: str) -> bool:
        """Whether the golden was stored before flowmap recognised a secret that is now masked."""
        is_masked_now = isinstance(value, str) and MASK in value
        return is_masked_now and value in (self._masker.json(stored, key), self._masker.message(stored))

    def _stands_for(self, stored: str, value: Any, key: str) -> bool:
        if any(stored.startswith(start) and str(value).startswith(start) for start in self._rewritten):
            return True
        if self._format < SORTED_SINCE and key == "rule" and value is None:
            return stored == "parameterFile"  # format 1 named the whole file where there is now no rule
        if self._format < SORTED_SINCE and key in ("subject", "owner") and str(value).startswith(stored):
            return _SUFFIX.fullmatch(str(value), len(stored)) is not None
        return self._is_masked(stored, value)

    def _is_masked(self, stored: str, value: Any) -> bool:
        """Whether an older golden's text matches the value, if each mask in it may stand for any secret."""
        if self._format >= MASKED_SINCE or MASK not in stored:
            return False
        if stored == MASK:
            return value not in (None, "") and not isinstance(value, bool)
        if not isinstance(value, str):
            return False
        pattern = _SECRET_IN_TEXT.join(map(re.escape, stored.split(MASK)))
        as_masked_now = (self._masker.text(value), self._masker.message(value))
        return stored in as_masked_now or re.fullmatch(pattern, value) is not None

    def _is_reworded(self, stored: str, message: str) -> bool:
        """Whether two messages differ only in wording.

        If the words are the same, the values must be too. With new words, a value may be added or dropped.
        """
        # Drop the last sentence, which is advice.
        old, new = _LAST_SENTENCE.sub("", stored), _LAST_SENTENCE.sub("", message)
        if _QUOTED.sub("", old) == _QUOTED.sub("", new):
            return old == new or self._is_masked(old, new) or self._names_its_task(old, new)
        dropped = [value for value in _values(old) if not _mentions(message, value)]
        added = [value for value in _values(new) if not _mentions(f"{stored}\n{self._names}", value)]
        # The finding has really changed only if one value was replaced by another.
        return not (dropped and added)

    def _names_its_task(self, old: str, new: str) -> bool:
        """Format 1 wrote `Orders` for the subject that is now written `mt_load/Orders`."""
        return self._format < SORTED_SINCE and all(
            was == now or (now.endswith(f"/{was[1:]}") and f":{now[1:-1]}\n" in self._names)
            for was, now in zip(_QUOTED.findall(old), _QUOTED.findall(new), strict=False)
        )

    @cached_property
    def _names(self) -> str:
        """The findings' subjects and rules, which new words may mention where the old ones said "it"."""
        return "\n".join(f"{finding.subject}\n{finding.rule or ''}" for finding in self._dry_run.findings)


def _mentions(text: str, value: str) -> bool:
    """`lake-prod2` does not mention `lake-prod`."""
    start = r"(?<![\w-])" if value[:1].isalnum() else ""
    end = r"(?![\w-])" if value[-1:].isalnum() else ""
    return re.search(start + re.escape(value) + end, text) is not None


def _values(message: str) -> list[str]:
    """The first quoted value, and those in double quotes. Later text in backticks is mostly advice."""
    quoted = enumerate(_QUOTED.findall(message))
    return [text[1:-1] for index, text in quoted if (index == 0 or text.startswith('"')) and MASK not in text]


def _in_the_order_of(stored: Any, records: Any) -> Any:
    if not (isinstance(stored, list) and isinstance(records, list)):
        return records

    def mark(record: Any) -> str:
        if not isinstance(record, dict):
            return str(record)
        subject = _SUFFIX.sub("", str(record.get("subject")))
        return str([subject, *map(record.get, ("code", "field"))])

    places: dict[str, list[int]] = {}
    for place, record in reversed(list(enumerate(stored))):
        places.setdefault(mark(record), []).append(place)

    def take_place(record: Any) -> int:
        free = places.get(mark(record))
        return free.pop() if free else len(stored)

    return sorted(records, key=take_place)
