"""Masks a definition's secrets as soon as it is parsed, so that nothing later can show one."""

import re
from collections.abc import Callable
from typing import Any

from pytest_flowmap.model.records import MASK

_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret(?:[_.-]?key)?|token|credentials?|authorization|signature"
    r"|(?:api|access|account|private)[_.-]?key)"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}$|\.account\.key\.", re.IGNORECASE)
_IN_TEXT = re.compile(
    r"(\bBearer\s+)[\w.~+/=-]{8,}"
    rf"|({_SECRET_WORD}\\?[\"']?\s*[:=]\s*\\?[\"'])[^\"'\\]+"
    rf"|({_SECRET_WORD}=|[?&](?:key|sig|code|auth)=)[^\s&;\"']+"
    r"|(\b(?:password|secret_access_key|session_token)\s+')[^']+"
    r"|(://[^/\s:@]*:)[^/\s@]+(?=@)"
    r"|(hooks\.slack\.com/\w+/|/IncomingWebhook/|/api/webhooks/)[\w/-]+",
    re.IGNORECASE,
)
_PLAIN_HEADERS = ("content-type", "accept", "accept-encoding", "user-agent", "cache-control")
_FREE_TEXT = ("url", "body", "raw", "sqlScript", "value", "path", "uri", "fullUri")
_RECIPE_STEPS = ("steps", "scriptlines")
# Shorter values are too likely to be ordinary words elsewhere.
_SHORTEST_SOUGHT = 12


def is_secret_name(name: Any) -> bool:
    return isinstance(name, str) and _SECRET_NAME.search(name) is not None


def scrubbed(text: str) -> str:
    """The text without the passwords and tokens that can be told by their surroundings."""
    return _IN_TEXT.sub(lambda match: match[match.lastindex or 0] + MASK, text)


def masked(value: Any, found: set[str]) -> Any:
    """The value with every text in it masked. The texts are added to `found`."""
    if isinstance(value, dict):
        return {key: masked(item, found) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, found) for item in value]
    if not isinstance(value, str) or not value:
        return value
    found.add(value)
    return MASK


def secret_headers(headers: Any) -> list[str]:
    """The names of the headers that may hold a secret."""
    if isinstance(headers, list):
        headers = {str(row.get("key") or row.get("name")): row for row in headers if isinstance(row, dict)}
    if isinstance(headers, dict):
        return [name for name, value in headers.items() if value and name.lower() not in _PLAIN_HEADERS]
    return ["headers"] if headers else []


def without_secrets(definition: Any) -> Any:
    """Takes JSON data that nobody else holds, as it may be changed in place."""
    found: set[str] = set()
    _mask_in_place(definition, found)
    words = (word for text in found for word in re.split(r"[\s\"',]+", text))
    tokens = {word for word in words if len(word) >= _SHORTEST_SOUGHT}
    if not tokens:
        return definition
    copies = re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))))
    return _rewritten(definition, lambda text: copies.sub(MASK, text))


def _mask_in_place(value: Any, found: set[str]) -> None:
    if isinstance(value, list):
        for item in value:
            _mask_in_place(item, found)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not item or isinstance(item, int | float) or key in _RECIPE_STEPS:
                continue
            if key == "headers":
                value[key] = _masked_headers(item, found)
            elif is_secret_name(key) or (
                key in ("value", "mappedValue")
                and is_secret_name(value.get("key") or value.get("overrideKey"))
            ):
                value[key] = masked(item, found)
            elif key == "userinfo" and isinstance(item, str) and ":" in item:
                value[key] = f"{item.partition(':')[0]}:{MASK}"
            elif key in _FREE_TEXT:
                _mask_in_place(item, found)
                value[key] = _rewritten(item, scrubbed)
            elif not isinstance(item, str):
                _mask_in_place(item, found)


def _masked_headers(headers: Any, found: set[str]) -> Any:
    def one(name: Any, value: Any) -> Any:
        # Any header is masked, but one such as `X-Source: a-bucket` must not hide that bucket elsewhere.
        is_sought = is_secret_name(name) or re.search("auth|key|cookie", str(name), re.IGNORECASE)
        return masked(value, found if is_sought else set())

    if isinstance(headers, dict):
        return {name: one(name, value) for name, value in headers.items()}
    if isinstance(headers, list) and all(isinstance(row, dict) and "value" in row for row in headers):
        return [{**row, "value": one(row.get("key") or row.get("name"), row["value"])} for row in headers]
    return masked(headers, found)


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value
