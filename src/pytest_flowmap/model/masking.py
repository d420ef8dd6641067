"""Masks whatever leaves the engine."""

import json
import re
import weakref
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.model.diagrams import Diagram, FlowDiagram
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.records import Change, Finding
from pytest_flowmap.model.regexes import any_of
from pytest_flowmap.model.secret_data import (
    ScalarMapper,
    masked_scalar,
    name_of_item,
    plain_mapper,
    secrets_in,
)
from pytest_flowmap.model.secret_pieces import SecretPieces, words_in
from pytest_flowmap.model.secret_shapes import ORACLE_LOGIN
from pytest_flowmap.model.secrets import MASK, SecretKeys, is_telling_word, name_below, name_of_change

# Copies of shorter secrets are not masked, since they are too likely to be ordinary words.
SHORTEST_SOUGHT = 8
_SHORTEST_DECLARED = 4


def _standing_for(secrets: set[str], counterparts: Iterable[Collection[str]]) -> set[str]:
    joined = "\0".join(secrets)

    def is_secret_text(text: str) -> bool:
        return text in secrets or (len(text) >= SHORTEST_SOUGHT and text in joined)

    found: set[str] = set()
    for texts in counterparts:
        if any(map(is_secret_text, texts)):
            found.update(texts)
        passwords = {login[1] for login in map(ORACLE_LOGIN.match, texts) if login}
        if not passwords.isdisjoint(secrets):
            found |= passwords
    return found


def _masked(keys: SecretKeys, copies: re.Pattern[str], name: str, value: Any) -> Any:
    masked = masked_scalar(keys, name, value)
    return copies.sub(MASK, masked) if isinstance(value, str) else masked


class Masker:
    """Masks the values that look like secrets, and every other copy of them in the same run."""

    def __init__(
        self,
        holders: Callable[[], Iterable[Any]] = tuple,
        keys: SecretKeys | None = None,
        declared: Iterable[str] = (),
        counterparts: Iterable[Collection[str]] = (),
    ) -> None:
        """`holders` returns the JSON data to search for secrets. `declared` are further known secrets.

        The texts of each of `counterparts` replace each other. If one is in a secret, all are secrets.
        """
        self._holders = holders
        self._counterparts = counterparts
        self._keys = keys or SecretKeys()
        self._declared = set(declared)

    def json(self, value: Any, name: str = "") -> Any:
        """A masked copy of JSON data."""
        return self._mapper.copy(name, value)

    def at(self, data: Any, steps: Sequence[str | int]) -> Any:
        """Returns a masked copy of the value that the steps lead to. A key above it can make it a secret."""
        name = ""
        for step in steps:
            if isinstance(step, str):
                name = name_below(name, data, step, self._keys)
            else:
                name = name_of_item(name, data, step)
            data = data[step]
        return self.json(data, name)

    def text(self, text: str) -> str:
        masked: str = self._mapper.copy("", text)
        return masked

    def message(self, message: str) -> str:
        """Masks a message. It may quote a piece of a secret without the context that shows it to be one."""
        masked = self.text(message)
        return self._pieces.masked_in_quotations(masked) if self._secrets else masked

    def finding(self, finding: Finding) -> Finding:
        return replace(
            finding,
            message=self.message(finding.message),
            subject=self._subject(finding.subject),
            cause=finding.cause and self.message(finding.cause),
            examples=tuple(map(self._subject, finding.examples)),
            suffix="",
            location=None,
            explains=(),
            found=None,
        )

    def change(self, change: Change) -> Change:
        name = name_of_change(change.subject, change.field, self._keys)
        before, after = self.json(change.before, name), self.json(change.after, name)
        return Change(change.rule, self.text(change.subject), change.field, before, after)

    def location(self, location: Location) -> Location:
        """A masked copy of the location, with only the fields of the result document."""
        subject = location.subject
        subject = replace(subject, name=self.text(subject.name), suffix=self.text(subject.suffix))
        before, after = self.json(location.before), self.json(location.after)
        return Location(subject, location.access, location.kind, before, after, mode=location.mode)

    def diagram(self, diagram: Diagram) -> Diagram:
        if not isinstance(diagram, FlowDiagram):
            spans = [replace(span, label=self.message(span.label)) for span in diagram.spans]
            bounds = list(map(self.text, diagram.bounds))
            return replace(diagram, title=self.text(diagram.title), bounds=bounds, spans=spans)
        boxes = [
            replace(
                box,
                id=self.text(box.id),
                label=self.text(box.label),
                subject=self.json(box.subject),
                before=self.json(box.before),
                after=self.json(box.after),
            )
            for box in diagram.boxes
        ]
        edges = [(self.text(start), self.text(end)) for start, end in diagram.edges]
        return FlowDiagram(self.text(diagram.title), boxes, edges)

    @cached_property
    def _mapper(self) -> ScalarMapper:
        copies = self._copies() if self._secrets else None
        if copies is None:
            return plain_mapper(self._keys)
        # A method would make a reference cycle, and keep each run alive while the collector is off.
        return ScalarMapper(self._keys, partial(_masked, self._keys, copies))

    def _subject(self, subject: str) -> str:
        kind, colon, name = self.text(subject).partition(":")
        return kind + colon + self._pieces.masked_in(name)

    @cached_property
    def _data(self) -> list[Any]:
        return list(self._holders())

    @cached_property
    def _pieces(self) -> SecretPieces:
        # A strong reference would make a cycle, and keep each run alive while the collector is off.
        masker = weakref.proxy(self)
        return SecretPieces(self._secrets | self._as_in_hive_names, lambda: masker._open_words)

    @cached_property
    def _open_words(self) -> set[str]:
        return words_in(json.dumps(list(map(self.json, self._data)), ensure_ascii=False, default=str))

    @cached_property
    def _secrets(self) -> set[str]:
        found = self._declared | secrets_in(*self._data, keys=self._keys)
        if not found:
            return found
        found |= _standing_for(found, self._counterparts)
        # Also mask parts that may appear alone: the token of `Bearer TOKEN`, or one line of a key.
        found |= {word for secret in found for word in secret.split()[1:] if not word.isalpha()}
        found |= {secret.split()[-1] for secret in found if secret.lower().startswith(("bearer ", "basic "))}
        as_quoted = {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in found}
        return (found | as_quoted) - {"", MASK}

    @cached_property
    def _as_in_hive_names(self) -> set[str]:
        """Hive names a process after its addresses, which it writes in lower case and without `/`."""
        joined = {secret.replace("/", "") for secret in self._secrets}
        return {text for each in joined for text in (each, each.lower())} - self._secrets - {""}

    def _copies(self) -> re.Pattern[str] | None:
        # Skip a secret that is itself a word like `password`, or that word would be masked in every text.
        long = [text for text in self._secrets if len(text) >= SHORTEST_SOUGHT and not is_telling_word(text)]
        short = [text for text in self._declared if _SHORTEST_DECLARED <= len(text) < SHORTEST_SOUGHT]
        patterns = []
        if long:
            patterns.append(any_of(long))
        if short:
            patterns.append(rf"(?<![^\W_]){any_of(short)}(?![^\W_])")
        if in_logins := [text for text in self._secrets if len(text) < SHORTEST_SOUGHT]:
            # Between a user and an `@`, even a short one is no ordinary word.
            patterns.insert(0, rf"(?<=\w[/:]){any_of(in_logins)}(?=@)")
        if respelt := [text for text in self._as_in_hive_names if len(text) >= SHORTEST_SOUGHT]:
            # Only in a password's position, since in lower case it may be an ordinary word elsewhere.
            patterns.insert(0, f"(?<=:){any_of(respelt)}(?=@)")
        return re.compile("|".join(patterns)) if patterns else None
