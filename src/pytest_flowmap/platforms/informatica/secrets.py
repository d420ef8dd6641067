"""Masks the values of parameters whose names look like secrets."""

import re
from functools import lru_cache
from typing import Any

from pytest_flowmap.model.records import MASK
from pytest_flowmap.model.secrets import WORDS, masked_text

# Parameter names are free text, so a telling word counts wherever it stands.
_SECRET_NAME = re.compile(rf"{WORDS}(?<!secret(?=ar))(?<!token(?=i[sz]))", re.I)
# These count only as whole words: `db_pass` is a secret and `bypass` is not.
_SECRET_WORDS = frozenset({"pass", "pw", "pswd", "auth", "authorization", "bearer"})
_PASS_THROUGH = re.compile("pass_?through", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VALUE_KEYS = frozenset({"value", "text", "initialValue", "currentValue", "defaultValue"})


@lru_cache(maxsize=4096)
def is_secret(name: str) -> bool:
    words = map(str.lower, _WORD.findall(_PASS_THROUGH.sub("", name)))
    return bool(_SECRET_NAME.search(name)) or not _SECRET_WORDS.isdisjoint(words)


def masked(name: str, value: str) -> str:
    """The value as it may be shown. A password inside a URL or connection string is masked under any name."""
    if value and is_secret(name):
        return MASK
    return masked_text(value)


def masked_json(data: Any, name: str = "") -> Any:
    """A copy of JSON data, in which an object's `name` also speaks for the keys that hold its value."""
    if isinstance(data, dict):
        own = str(data.get("name", ""))
        return {key: masked_json(item, own if key in _VALUE_KEYS else key) for key, item in data.items()}
    if isinstance(data, list):
        return [masked_json(item, name) for item in data]
    if isinstance(data, str):
        return masked(name, data)
    return MASK if type(data) in (int, float) and is_secret(name) else data
