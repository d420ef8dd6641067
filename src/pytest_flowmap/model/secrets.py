"""What counts as a secret, by its name or by the text around it."""

import re
from functools import lru_cache
from typing import Any

from pytest_flowmap.model.records import MASK

WORDS = (
    r"(?:passw(?:or)?d|pwd|passphrase|secret|token|credentials?|authorization"
    r"|(?:api|access|secret|private|account|auth|encryption|signing|licen[cs]e|ssh|sas)[_.-]?key)"
)
_NAME = re.compile(rf"{WORDS}(?:[_.-]?value)?\d*$|password[_.]|\.account\.key\.", re.IGNORECASE)
# In each alternative, the one group is what leads up to the secret.
_IN_TEXT = re.compile(
    r"(\bBearer\s+)[\w.~+/=-]{6,}"
    rf"""|({WORDS}\\?["']?\s*[:=]\s*\\?["'])(?:(?<=")[^"\\]++|(?<=')[^'\\]++)"""
    rf"""|({WORDS}(?:\s*=|\\?["']\s*:)\s*+|[?&](?:key|sig|signature|x-\w+-signature|code|auth)=)"""
    r"""(?!Bearer\s|\\?["']|[{\[])[^\s;&,)}"']++"""
    r"|(\b(?:password|secret_access_key|session_token)\s+')[^']++"
    # Digits alone are a port: `hdfs://host:8020@cluster` is one of Atlas's ordinary names.
    r"|(://[^\s/:@]*+:)(?!\d++@)[^\s/@]++(?=@)"
    r"|(hooks\.slack\.com/\w+/|/IncomingWebhook/|/api/webhooks/)[\w/-]+",
    re.IGNORECASE,
)
_HINTS = ("pass", "pwd", "secret", "token", "credential", "key", "auth", "sig", "code=")
_IN_URL = re.compile(r"://[^\s/:@]*+:(?!\d++@)[^\s/@]++@")


@lru_cache(maxsize=4096)
def is_secret(name: str) -> bool:
    return _NAME.search(name) is not None


def may_hold_secret(text: str) -> bool:
    """A quick test for long texts. It never misses what `masked_text` would mask."""
    lower = text.lower()
    if "bearer" in lower or "hook" in lower or _IN_URL.search(text):
        return True
    return ("=" in text or '"' in text or "'" in text) and any(hint in lower for hint in _HINTS)


def masked_text(text: str) -> str:
    """The text without the passwords and tokens that can be told by their surroundings."""
    if not may_hold_secret(text):
        return text
    return _IN_TEXT.sub(lambda match: match[match.lastindex or 0] + MASK, text)


def masked(name: str, value: Any) -> Any:
    """A copy of the JSON value of that name, fit to be shown. All below a secret's name is secret."""
    if isinstance(value, dict):
        return {key: masked(name if is_secret(name) else key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(name, item) for item in value]
    if is_secret(name) and value not in (None, "") and not isinstance(value, bool):
        return MASK
    return masked_text(value) if isinstance(value, str) else value
