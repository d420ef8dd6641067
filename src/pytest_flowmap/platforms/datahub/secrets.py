"""Masks the credentials that Gradle's properties and a step's options may hold."""

import re
from typing import Any

from pytest_flowmap.model.records import MASK

_WORDS = "password|passwd|pwd|passphrase|secret|token|credentials?|authorization"
_NAME = rf"(?:{_WORDS}|(?:api|access|secret|private)[-_]?key)"
_SECRET_KEY = re.compile(f"{_NAME}$", re.I)
_IN_URL = re.compile(rf"(://[^/\s:@]*:)[^/\s@]+(?=@)|([?&;]\w*{_NAME}=)[^\s&;]+", re.I)
_SWALLOWED = re.compile(rf"((?:{_WORDS}|key)\s*[=:]).*", re.I | re.S)


def masked_property(text: str) -> str:
    """A stray backslash or a lost line break pulls the next line into a value."""
    return _SWALLOWED.sub(rf"\1{MASK}", text)


def masked(value: Any, is_secret: bool = False) -> Any:
    """A copy of JSON that a user wrote."""
    if isinstance(value, dict):
        # A mapping may fill an entity's `password`, and says only where from.
        inherited = is_secret and "sourcedFrom" not in value
        return {key: masked(item, inherited or bool(_SECRET_KEY.search(key))) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, is_secret) for item in value]
    if is_secret and value and not isinstance(value, bool):
        return MASK
    return (
        _IN_URL.sub(lambda match: (match[1] or match[2]) + MASK, value) if isinstance(value, str) else value
    )
