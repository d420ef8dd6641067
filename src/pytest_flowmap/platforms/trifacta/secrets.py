"""Masks a definition's secrets as soon as it is parsed, so that nothing later can show one."""

import re
from collections.abc import Callable
from typing import Any

from pytest_flowmap.model.records import MASK
from pytest_flowmap.model.secrets import is_secret, masked_text

_PLAIN_HEADERS = ("content-type", "accept", "accept-encoding", "user-agent", "cache-control")
_FREE_TEXT = ("url", "body", "raw", "sqlScript", "value", "path", "uri", "fullUri")
_RECIPE_STEPS = ("steps", "scriptlines")
# Shorter values are too likely to be ordinary words elsewhere.
_SHORTEST_SOUGHT = 12


def _is_secret_name(name: Any) -> bool:
    return isinstance(name, str) and is_secret(name)


def _hidden(value: Any, found: set[str]) -> Any:
    """The value with every text in it masked. The texts are added to `found`."""
    if isinstance(value, dict):
        return {key: _hidden(item, found) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, found) for item in value]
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
            elif _is_secret_name(key) or (
                key in ("value", "mappedValue")
                and _is_secret_name(value.get("key") or value.get("overrideKey"))
            ):
                value[key] = _hidden(item, found)
            elif key == "userinfo" and isinstance(item, str) and ":" in item:
                value[key] = f"{item.partition(':')[0]}:{MASK}"
            elif key in _FREE_TEXT:
                _mask_in_place(item, found)
                value[key] = _rewritten(item, masked_text)
            elif not isinstance(item, str):
                _mask_in_place(item, found)


def _masked_headers(headers: Any, found: set[str]) -> Any:
    def one(name: Any, value: Any) -> Any:
        # Any header is masked, but one such as `X-Source: a-bucket` must not hide that bucket elsewhere.
        is_sought = _is_secret_name(name) or re.search("auth|key|cookie", str(name), re.IGNORECASE)
        return _hidden(value, found if is_sought else set())

    if isinstance(headers, dict):
        return {name: one(name, value) for name, value in headers.items()}
    if isinstance(headers, list) and all(isinstance(row, dict) and "value" in row for row in headers):
        return [{**row, "value": one(row.get("key") or row.get("name"), row["value"])} for row in headers]
    return _hidden(headers, found)


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value
