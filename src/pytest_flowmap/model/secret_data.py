"""Finds and masks the secrets in JSON data. A key, or the keys beside it, can show a value to be one."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection
from functools import partial
from itertools import accumulate
from typing import Any

from pytest_flowmap.model.secrets import (
    MASK,
    NAMED_BY_A_NEIGHBOUR,
    SecretKeys,
    is_secret,
    is_telling,
    name_below,
    secret_spans,
    secret_texts,
    without_spans,
)

_LINE_OF_A_SECRET = "secret"
_MOST_REMEMBERED = 20_000
_USUAL_KEYS = SecretKeys()


class _Memo(dict[str, Any]):
    """A function's results. Looking one up costs a third of a call."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, key: str) -> Any:
        result = self[key] = self._function(key)
        return result


class ScalarMapper:
    """Copies JSON data.

    `rewrite` gets each text, with the name that decides whether it is secret. It gets a text only once for
    all the names that say nothing about it, and a number only under a name that does say something.
    """

    def __init__(self, keys: SecretKeys, rewrite: Callable[[str, Any], Any]) -> None:
        self._keys, self._rewrite = keys, rewrite
        self._unnamed = _Memo(partial(rewrite, ""))
        self._named = _Memo(lambda name: _Memo(partial(rewrite, name)))
        self._is_ordinary = _Memo(partial(_is_ordinary_key, keys))

    @property
    def remembered(self) -> int:
        return len(self._unnamed) + len(self._is_ordinary) + sum(map(len, self._named.values()))

    def copy(self, name: str, value: Any) -> Any:
        if name and not (is_telling(name) or name in self._keys.always):
            name = ""
        if isinstance(value, dict):
            return self._copy_object(name, value)
        if isinstance(value, str):
            return self._named[name][value] if name else self._unnamed[value]
        if isinstance(value, list):
            return self._copy_list(name, value)
        if value is None or isinstance(value, bool) or (isinstance(value, (int, float)) and not name):
            return value
        return self._rewrite(name, value)

    def _copy_list(self, name: str, items: list[Any]) -> list[Any]:
        copy = [
            self._copy_object(name, item) if type(item) is dict else self.copy(name, item) for item in items
        ]
        for index in _continuing_a_secret(items):
            copy[index] = self.copy(_LINE_OF_A_SECRET, items[index])
        return copy

    def _copy_object(self, name: str, value: dict[str, Any]) -> dict[str, Any]:
        copy, is_ordinary, unnamed = dict(value), self._is_ordinary, self._unnamed
        has_addresses = False
        for key, item in value.items():
            if name or not is_ordinary[key]:
                copy[key] = self.copy(name_below(name, value, key, self._keys), item)
                has_addresses = has_addresses or _may_be_an_address(key)
            elif type(item) is str:
                copy[key] = unnamed[item]
            elif item and type(item) not in (int, bool):
                copy[key] = self.copy("", item)
        if has_addresses:
            return {unnamed[key] if _may_be_an_address(key) else key: item for key, item in copy.items()}
        return copy


def _is_ordinary_key(keys: SecretKeys, key: str) -> bool:
    """Whether neither the key nor its neighbours can show that its value is a secret."""
    is_special = key in NAMED_BY_A_NEIGHBOUR or key in keys.always or key in keys.never
    return not (is_special or is_telling(key) or _may_be_an_address(key))


def _may_be_an_address(key: str) -> bool:
    """A key can be an address or a connection string, with a password in it."""
    return "@" in key or "=" in key


def _continuing_a_secret(items: list[Any]) -> Collection[int]:
    """The indexes of the lines or arguments in a list that are secret only because of earlier ones."""
    if len(items) < 2 or not isinstance(items[0], str) or not all(isinstance(item, str) for item in items):
        return ()
    spans = secret_spans("", "\n".join(items))
    if not spans:
        return ()
    starts = list(accumulate((len(item) + 1 for item in items), initial=0))
    touched: set[int] = set()
    for start, end in spans:
        touched.update(range(bisect_right(starts, start) - 1, bisect_left(starts, end)))
    return {index for index in touched if not secret_spans("", items[index])}


def name_of_item(name: str, items: list[Any], index: int) -> str:
    """Returns the name that decides whether a list item is secret. `name` is that of the list."""
    is_hidden = isinstance(items[index], str) and index in _continuing_a_secret(items)
    return _LINE_OF_A_SECRET if is_hidden else name


def masked_scalar(keys: SecretKeys, name: str, value: Any) -> Any:
    if name in keys.always:
        return MASK if value != "" else value
    if isinstance(value, str):
        spans = secret_spans(name, value)
        return without_spans(value, spans) if spans else value
    return MASK if is_secret(name) else value


_plain_mappers: dict[SecretKeys, ScalarMapper] = {}


def plain_mapper(keys: SecretKeys) -> ScalarMapper:
    """Masks what a name or a form shows to be a secret. Tests share it, since they share most texts."""
    mapper = _plain_mappers.get(keys)
    if mapper is None or mapper.remembered > _MOST_REMEMBERED:
        mapper = _plain_mappers[keys] = ScalarMapper(keys, partial(masked_scalar, keys))
    return mapper


def masked(name: str, value: Any) -> Any:
    """A copy of the JSON value of `name`, with the secrets that can be recognised in it masked."""
    return plain_mapper(_USUAL_KEYS).copy(name, value)


def secrets_in(*parts: Any, keys: SecretKeys = _USUAL_KEYS) -> set[str]:
    """The secrets that can be recognised in pieces of JSON data, by their names or their form."""
    found: set[str] = set()

    def collect(name: str, value: Any) -> None:
        found.update(secret_texts(name, str(value)))

    mask = plain_mapper(keys).copy
    for part in parts:
        if part and mask("", part) != part:
            ScalarMapper(keys, collect).copy("", part)
    return found
