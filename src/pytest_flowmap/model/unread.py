"""The parts of a package that flowmap does not model. They are searched as text, and never skipped."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal

import msgspec
from propcache import cached_property

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import DecidingText
from pytest_flowmap.model.nameindex import NameIndex, ascii_words
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import SecretKeys, is_secret_setting, name_below
from pytest_flowmap.model.subjects import Subject

_JSON_ESCAPE = lazy_regex(rb"\\(?:u....|.)")
_ENCODER = msgspec.json.Encoder(enc_hook=str)
_USUAL_KEYS = SecretKeys()


class UnreadPart:
    """JSON data, or the text of a file. Keep it with the package, so that it is encoded only once."""

    def __init__(
        self, subject: Subject, data: Any, ignored: Collection[str] = (), position: Position | None = None
    ) -> None:
        """`ignored` are the keys, at any depth, that have no effect or are checked in another way.

        `parent.key` ignores the key only directly below `parent`, or below an item of that list.
        """
        self.subject = subject
        self._data = data
        self._ignored = ignored
        self._position = position

    @cached_property
    def _words(self) -> set[bytes]:
        # Most keys and values are repeated, and dropping the repeats first is cheaper than splitting them.
        distinct = b",".join(set(_ENCODER.encode(self._data).split(b",")))
        return ascii_words(_JSON_ESCAPE.sub(b" ", distinct))

    def may_contain(self, names: NameIndex) -> bool:
        return bool(names.among(self._words))

    @cached_property
    def texts(self) -> list[DecidingText]:
        return list(self._strings(self._data, "", "", ""))

    def leaves_out(self, value: dict[str, Any]) -> bool:
        """A subclass overrides this to skip objects whose content shows that they have no effect."""
        return False

    def _strings(self, value: Any, path: str, parent: str, name: str) -> Iterator[DecidingText]:
        """`name` decides whether the value is a secret."""
        if isinstance(value, str):
            role: Literal["secret", "unread"] = "secret" if is_secret_setting(name, value) else "unread"
            yield DecidingText(self.subject, path or "text", value, self._position, role)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._strings(item, f"{path}[{index}]", parent, name)
        elif isinstance(value, dict) and not self.leaves_out(value):
            for key, item in value.items():
                if item and key not in self._ignored and f"{parent}.{key}" not in self._ignored:
                    below = name_below(name, value, key, _USUAL_KEYS)
                    yield from self._strings(item, f"{path}.{key}" if path else key, key, below)


def texts_in(
    parts: Iterable[UnreadPart], names: NameIndex | None, *, with_secrets: bool = False
) -> Iterator[DecidingText]:
    """The texts of the parts. With `names`, parts that contain none of those are skipped."""
    for part in parts:
        if names is None or part.may_contain(names):
            yield from (text for text in part.texts if with_secrets or text.role != "secret")
