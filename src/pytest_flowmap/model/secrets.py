"""What counts as a secret, by its name or by the text around it. Every platform shares this definition."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from pytest_flowmap.model.regexes import any_of, lazy_regex
from pytest_flowmap.model.secret_context import Span, end_of_secret, strings_in_expression
from pytest_flowmap.model.secret_shapes import (
    ASSIGNMENT,
    LOCAL_LOGIN,
    LOCAL_LOGIN_NAME,
    LOGIN_NAME,
    LOGINS,
    NAMED_SHAPES,
    ORACLE_LOGIN,
    PAGER_KEY,
    PAGER_KEY_NAME,
    SHAPES,
    NamedShape,
    Shape,
)

MASK = "********"

_LONG_WORDS = (
    r"pass? ?w(?:o?r)?d|pwd|passphrase|passcode|secret(?!ar)|token(?!i[sz])|credentials?|authorization|cookie"
)
_KINDS_OF_KEY = (
    r"api|app|access|secret|private|account|auth|encryption|signing|licen[cs]e|ssh|ssl|sas|master|shared"
    r"|consumer|subscription|functions|hmac|symmetric"
)
_KEYS = rf"(?:{_KINDS_OF_KEY}) ?key|access ?signature"
# These count only as whole words: `db_pass` is a secret and `bypass` is not.
_SHORT_WORDS = (
    r"(?:db|user|admin|root|s?ftp|proxy|store|key)?(?:pass|pw)(?! through)|psw|pswd|pword|creds|jwt|bearer"
    r"|(?<!\bo )auth(?! (?:user|db|host|schema|conn))"
)
_TELLING_WORD = lazy_regex(rf"{_LONG_WORDS}|{_KEYS}|\b(?:{_SHORT_WORDS})\b")
# Every word above contains one of these. Looking for them first is much faster.
_NAME_HINTS = (
    "pas",
    "pw",
    "psw",
    "secret",
    "token",
    "cred",
    "key",
    "auth",
    "bearer",
    "cookie",
    "jwt",
    "sig",
)
# `token_url` and `credentialduration` describe a secret, but do not contain one.
_ABOUT_A_SECRET = lazy_regex(
    r"s? ?(?:duration|expiry|expires|expiration|ttl|timeout|lifetime|type|name|url|uri|endpoint|path|file"
    r"|length|count|size|mode|method|scheme|mechanism|policy|provider|enabled|required|version|status|arn"
    r"|bucket|table|dir|directory|folder|column|date|rate|datatype|collation|description"
    r"|schema|dataset|container|location|prefix|field|col)"
    r"(?: [a-z]+)?$"
)
_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_NAME_HINT = lazy_regex("|".join(map(re.escape, _NAME_HINTS)))
# Ordinary names such as `customer_key`, `signup`, `credit` and `past` are too common to start a search.
_CLOSER_HINTS = {
    # Each choice starts with a letter, so that the search skips all other characters quickly.
    "key": "|".join(f"{kind}[^a-z]*+key" for kind in _KINDS_OF_KEY.split("|")) + "|access[^a-z]*+signature",
    "cred": "creds|credential",
    "pas": "pas(?:s|[^a-z]*+w)",
}
_CLOSER_NAME_HINT = lazy_regex(
    "|".join(_CLOSER_HINTS.get(hint, hint) for hint in _NAME_HINTS if hint != "sig")
)
_NEAR_A_NAME = 1000
_SHAPE_HINTS = {hint for shape in SHAPES for hint in shape.hints}
_HINT = lazy_regex(any_of(sorted({*_NAME_HINTS, *_SHAPE_HINTS})))
# These values are not secrets: `mlFinalAuth=digest` and `usePassword=true` choose a way to log in.
_CHOICES = frozenset(
    {"basic", "bearer", "digest", "kerberos", "certificate", "none", "null", "true", "false"}
)
_VARIABLE = lazy_regex(r"\$\{[\w.]+\}|%%[\w.]+%%|\$\$[A-Za-z_]+|\$[A-Z_]+")
_CALL = lazy_regex(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+\(")
# Matches the password in `user:password`, but not the `(?:` of a regular expression.
_AFTER_THE_USER = lazy_regex(r"(?<!\(\?):(.+)", re.DOTALL)

# A table or a folder, as in `$$tbl_user_login=SALES/USER_LOGIN` and `$$dir_login=prod/logins`.
_NAMED_AFTER_LOGINS = lazy_regex(
    rf"(?:[a-z]+_)*(?:{'|'.join(LOCAL_LOGIN_NAME)})s?(?:_[a-z]+)*", re.IGNORECASE
)

_NAME_KEYS = ("name", "key", "overrideKey")
VALUE_KEYS = frozenset({"value", "text", "mappedValue", "initialValue", "currentValue", "defaultValue"})
_CHANGE_KEYS = ("before", "after")
NAMED_BY_A_NEIGHBOUR = VALUE_KEYS.union(_CHANGE_KEYS)

_USER_INFO = ("userinfo", "user.info")


class SecretKeys(NamedTuple):
    """A platform's exceptions to the usual rule, that a key's name decides whether its value is secret."""

    always: frozenset[str] = frozenset()
    """Everything below these keys is masked, but copies elsewhere are not.

    An example is a webhook's `headers`.
    """
    never: frozenset[str] = frozenset()
    """These keys never contain a secret, even below a secret's name.

    An example is a mapping's `sourcedFrom`.
    """


@lru_cache(maxsize=8192)
def is_secret(name: str) -> bool:
    if "/" in name:
        return False  # a file, and not a setting
    if not _NAME_HINT.search(name.lower()):
        return False  # most names are ruled out here, without being split into words
    words = " ".join(_WORD.findall(name)).lower()
    found = list(_TELLING_WORD.finditer(words))
    return bool(found) and not _ABOUT_A_SECRET.match(words, found[-1].end())


@lru_cache(maxsize=8192)
def _may_be_secret(name: str) -> bool:
    """Also true for a name such as `routing_key` or `$$ora_login`, whose value decides."""
    return is_secret(name) or _names_a_pager_key(name) or _names_a_login(name)


def _names_a_pager_key(name: str) -> bool:
    return PAGER_KEY_NAME.search(name.lower()) is not None


def _names_a_login(name: str) -> bool:
    # `connection` is the key under which platforms store a connection's name.
    return name != "connection" and LOGIN_NAME.search(name.lower()) is not None


@lru_cache(maxsize=8192)
def is_telling(name: str) -> bool:
    """Whether `secret_spans` may find more with this name than without a name."""
    return _may_be_secret(name) or name.lower().endswith(_USER_INFO)


def is_secret_setting(name: str, value: str) -> bool:
    """Whether the name shows that all of the value is a secret."""
    if not _may_be_secret(name):
        return False
    return is_secret(name) or (_names_a_pager_key(name) and PAGER_KEY.fullmatch(value) is not None)


def is_telling_word(text: str) -> bool:
    """Whether the text is just a word such as `password`."""
    return _TELLING_WORD.fullmatch(text.lower()) is not None


def may_hold_secret(text: str) -> bool:
    """A quick test for whether the text may contain a secret.

    It never misses what `masked_text` would mask.
    """
    return _may_have_a_login(text) or _HINT.search(text.lower()) is not None


def _may_have_a_login(text: str) -> bool:
    return "@" in text and "/" in text


def spans_in(text: str) -> Iterator[Span]:
    """Finds the parts of the text that their surroundings show to be secrets."""
    if _may_have_a_login(text):
        yield from _shaped_spans(LOGINS, text)
    lower = text.lower()
    if not _HINT.search(lower):
        return
    present = {hint for hint in _SHAPE_HINTS if hint in lower}
    if present:
        yield from _shaped_spans([shape for shape in SHAPES if not present.isdisjoint(shape.hints)], text)
    if stretches := _around_hints(text):
        for named_shape in NAMED_SHAPES:
            yield from _named_spans(named_shape, text, stretches)


def _shaped_spans(shapes: Iterable[Shape], text: str) -> Iterator[Span]:
    for shape in shapes:
        for match in shape.pattern.finditer(text):
            if not (shape.is_ordinary and shape.is_ordinary(match)):
                yield match.span(match.lastindex or 0)


def _around_hints(text: str) -> list[Span]:
    """The spans in which a secret's name can occur.

    Searching all of a bundled library would take a second.
    """
    stretches: list[Span] = []
    # Make the text ASCII first, or `lower` would shift the offsets: it turns `İ` into two characters.
    lower = text.encode("ascii", "replace").decode().lower()
    for match in _CLOSER_NAME_HINT.finditer(lower):
        start, end = max(match.start() - _NEAR_A_NAME, 0), match.end() + _NEAR_A_NAME
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _named_spans(shape: NamedShape, text: str, stretches: list[Span]) -> Iterator[Span]:
    done = 0
    for name in (name for stretch in stretches for name in shape.name.finditer(text, *stretch)):
        if name.start() < done or not is_secret(name["name"]):
            continue
        spans = []
        if value := shape.value.match(text, name.end()):
            start, end = value.span(value.lastindex or 0)
            spans.append((start, end_of_secret(text, name.start("name"), (start, end))))
        # The value may also be an expression in code, if it starts on the same line.
        if shape.name is ASSIGNMENT and text[name.end() : name.end() + 1] not in "\r\n":
            spans += strings_in_expression(text, name.end(), _describes_a_secret)
        for start, end in spans:
            if start < end and not _only_refers(text[start:end], name["name"]):
                done = max(done, end)
                yield start, end


def _describes_a_secret(key: str) -> bool:
    return _ABOUT_A_SECRET.fullmatch(key.lower()) is not None


def _only_refers(value: str, name: str) -> bool:
    """Whether the value says where the secret comes from, or how to log in, and is not the secret."""
    if _VARIABLE.fullmatch(value):
        return is_secret(value)
    # A column that is compared with one of the same name, as in SQL's `a.account_key = b.account_key`.
    is_namesake = "." in value and value.rpartition(".")[2].lower() == name.rpartition(".")[2].lower()
    return is_namesake or value.lower().strip() in _CHOICES or _CALL.fullmatch(value) is not None


# Cached, since the tests of one package ask about the same texts.
@lru_cache(maxsize=4096)
def secret_spans(name: str, text: str) -> list[Span]:
    """The spans of the secrets in a text that is the value of `name`."""
    if name and is_secret_setting(name, text):
        return [(0, len(text))] if text and not _only_refers(text, name) else []
    if name and name.lower().endswith(_USER_INFO):
        return [match.span(1) for match in _AFTER_THE_USER.finditer(text)]
    if name and _names_a_login(name) and (login := _login_in(name, text)):
        return sorted({login.span(1), *spans_in(text)})
    return sorted(spans_in(text))


def secret_texts(name: str, text: str) -> list[str]:
    return [text[start:end] for start, end in secret_spans(name, text)]


def _login_in(name: str, text: str) -> re.Match[str] | None:
    if login := ORACLE_LOGIN.match(text):
        return login
    login = LOCAL_LOGIN.match(text) if name.lower().endswith(LOCAL_LOGIN_NAME) else None
    return None if login and _NAMED_AFTER_LOGINS.fullmatch(login[1]) else login


def without_spans(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in spans:
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def masked_text(text: str) -> str:
    return without_spans(text, secret_spans("", text))


def name_below(name: str, holder: dict[str, Any], key: str, keys: SecretKeys) -> str:
    """Returns the name that decides whether a value is secret. `name` is that of the enclosing object."""
    if key in keys.never:
        return ""
    if is_secret(name):
        # Keys that only describe the secret stay readable: `{"credentials": {"url": ...}}`.
        return key if _ABOUT_A_SECRET.fullmatch(key) else name
    if key in VALUE_KEYS:
        own = next((holder[label] for label in _NAME_KEYS if isinstance(holder.get(label), str)), "")
        if is_secret(own) or (_may_be_secret(own) and name not in keys.always):
            return own
    if name in keys.always and not is_secret(key):
        # In a list of name and value pairs, the names stay readable.
        return "" if key in _NAME_KEYS and "value" in holder else name
    if key in _CHANGE_KEYS and "field" in holder:
        return name_of_change(str(holder.get("subject")), str(holder["field"]), keys)
    return key


def name_of_change(subject: str, field: str, keys: SecretKeys) -> str:
    """Returns the name that decides whether the values of a change are secret."""
    is_a_value = field.rpartition(".")[2] in VALUE_KEYS
    own_name = re.split(r"[:/]", subject.partition(" (")[0])[-1] if is_a_value else ""
    return _name_of_field(field, own_name, keys)


@lru_cache(maxsize=1024)
def _name_of_field(field: str, own_name: str, keys: SecretKeys) -> str:
    steps = field.split(".")
    if steps[-1] in keys.never:
        return ""
    if is_secret(field):
        return field
    names = (*steps, own_name)
    certain = (name for name in names if is_secret(name) or name in keys.always)
    return next(chain(certain, filter(_may_be_secret, names)), field)
