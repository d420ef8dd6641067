"""Masks passwords and tokens. Rules see the real values; whatever is shown goes through here."""

import re
from functools import lru_cache
from typing import Any

from pytest_flowmap.model.records import MASK

_WORDS = (
    r"passw(?:or)?d|pwd|passphrase|secret|token|credentials?|(?:api|access|secret|private|account)[_.-]?key"
)
_SECRET_NAME = re.compile(rf"(?:{_WORDS})(?:[_.-]?value)?\d*$|password[_.]|\.account\.key\.", re.IGNORECASE)
_HINTS = ("pass", "pwd", "secret", "token", "credential", "key")
_ASSIGNED = re.compile(
    rf"""((?:{_WORDS})(?:\\?["']?\s*=\s*|\\?["']\s*:\s*))("[^"]*"|'[^']*'|[^\s;&,)}}]+)""", re.IGNORECASE
)
# Digits alone are a port: `hdfs://host:8020@cluster` is an ordinary qualified name.
_IN_URL = re.compile(r"(://[^\s/:@]*+:)(?!\d++@)[^\s/@]++(?=@)")


@lru_cache(maxsize=4096)
def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def may_hold_secret(text: str) -> bool:
    """A quick test for long texts. It never misses what `masked_text` would mask."""
    if _IN_URL.search(text):
        return True
    if "=" not in text and '"' not in text and "'" not in text:
        return False
    lower = text.lower()
    return any(hint in lower for hint in _HINTS)


def masked_text(text: str) -> str:
    if not may_hold_secret(text):
        return text
    return _ASSIGNED.sub(_masked_assignment, _IN_URL.sub(rf"\1{MASK}", text))


def _masked_assignment(match: re.Match[str]) -> str:
    quote = match[2][0] if match[2][0] in "\"'" else ""
    return f"{match[1]}{quote}{MASK}{quote}"


def masked(name: str, value: Any) -> Any:
    """The value of an attribute, option or map entry of that name, fit to be shown."""
    if isinstance(value, dict):
        return {key: masked(name if is_secret(name) else key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(name, item) for item in value]
    if is_secret(name) and value not in (None, "") and not isinstance(value, bool):
        return MASK
    return masked_text(value) if isinstance(value, str) else value
