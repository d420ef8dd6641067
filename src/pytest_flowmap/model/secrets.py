"""What counts as a secret, by its name or by the text around it. Every platform shares this definition."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

from pytest_flowmap.model.regexes import any_of, lazy_regex
from pytest_flowmap.model.secret_context import Span, end_of_secret, strings_in_expression
from pytest_flowmap.model.secret_shapes import (
    ASSIGNMENT,
    NAMED_SHAPES,
    PAGER_KEY,
    PAGER_KEY_NAME,
    SHAPES,
    NamedShape,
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
    "key": _KEYS.replace(" ?", "[^a-z]*+"),
    "cred": "creds|credential",
    "pas": "pas(?:s|[^a-z]*+w)",
}
_CLOSER_NAME_HINT = lazy_regex(
    "|".join(_CLOSER_HINTS.get(hint, hint) for hint in _NAME_HINTS if hint != "sig")
)
_NEAR_A_NAME = 1000
_SHAPE_HINTS = {hint for shape in SHAPES for hint in shape.hints}
# An address or a login has a secret only if it also has an `@`, which is tested separately.
_HINTS = {*_NAME_HINTS, *_SHAPE_HINTS} - {"://", "/"}
_HINT = lazy_regex(any_of(sorted(_HINTS)))
# These values are not secrets: `mlFinalAuth=digest` and `usePassword=true` choose a way to log in.
_CHOICES = frozenset(
    {"basic", "bearer", "digest", "kerberos", "certificate", "none", "null", "true", "false"}
)
_VARIABLE = lazy_regex(r"\$\{[\w.]+\}|%%[\w.]+%%|\$\$[A-Za-z_]+|\$[A-Z_]+")
_CALL = lazy_regex(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+\(")
# Matches the password in `user:password`, but not the `(?:` of a regular expression.
_AFTER_THE_USER = lazy_regex(r"(?<!\(\?):(.+)", re.DOTALL)

_NAME_KEYS = ("name", "key", "overrideKey")
VALUE_KEYS = frozenset({"value", "text", "mappedValue", "initialValue", "currentValue", "defaultValue"})
_CHANGE_KEYS = ("before", "after")
_NAMED_BY_A_NEIGHBOUR = VALUE_KEYS.union(_CHANGE_KEYS)

_LINE_OF_A_SECRET = "secret"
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
    """Also true for a name such as `routing_key`, whose value decides."""
    return is_secret(name) or PAGER_KEY_NAME.search(name) is not None


@lru_cache(maxsize=8192)
def _is_telling(name: str) -> bool:
    """Whether `secret_spans` may find more with this name than without a name."""
    return _may_be_secret(name) or name.lower().endswith(_USER_INFO)


def is_secret_setting(name: str, value: str) -> bool:
    """Whether the name shows that all of the value is a secret."""
    return _may_be_secret(name) and (is_secret(name) or PAGER_KEY.fullmatch(value) is not None)


def is_telling_word(text: str) -> bool:
    """Whether the text is just a word such as `password`."""
    return _TELLING_WORD.fullmatch(text.lower()) is not None


def may_hold_secret(text: str) -> bool:
    """A quick test for whether the text may contain a secret.

    It never misses what `masked_text` would mask.
    """
    lower = text.lower()
    return ("@" in lower and "/" in lower) or _HINT.search(lower) is not None


def spans_in(text: str) -> Iterator[Span]:
    """Finds the parts of the text that their surroundings show to be secrets."""
    lower = text.lower()
    present = set(filter(lower.__contains__, _SHAPE_HINTS))
    for shape in SHAPES:
        if not present.isdisjoint(shape.hints):
            for match in shape.pattern.finditer(text):
                if not (shape.is_ordinary and shape.is_ordinary(match)):
                    yield match.span(match.lastindex or 0)
    if stretches := _around_hints(text):
        for named_shape in NAMED_SHAPES:
            yield from _named_spans(named_shape, text, stretches)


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
    return sorted(spans_in(text)) if may_hold_secret(text) else []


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
        if _may_be_secret(own):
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
    return next((step for step in (*steps, own_name) if _may_be_secret(step) or step in keys.always), field)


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

    def copy(self, name: str, value: Any) -> Any:
        if name and not (_is_telling(name) or name in self._keys.always):
            name = ""
        if isinstance(value, dict):
            return self._copy_object(name, value)
        if isinstance(value, str):
            return self._named[name][value] if name else self._unnamed[value]
        if isinstance(value, list):
            hidden = _continuing_a_secret(value)
            return [
                self.copy(_LINE_OF_A_SECRET if index in hidden else name, item)
                for index, item in enumerate(value)
            ]
        if value is None or isinstance(value, bool) or (isinstance(value, (int, float)) and not name):
            return value
        return self._rewrite(name, value)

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
    is_special = key in _NAMED_BY_A_NEIGHBOUR or key in keys.always or key in keys.never
    return not (is_special or _is_telling(key) or _may_be_an_address(key))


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


def secrets_in(data: Any, keys: SecretKeys = SecretKeys()) -> set[str]:  # noqa: B008 (it is immutable)
    """The secrets that can be recognised in JSON data, by their names or their form."""
    found: set[str] = set()

    def collect(name: str, value: Any) -> None:
        text = str(value)
        for start, end in secret_spans(name, text):
            found.add(text[start:end])

    # Take one part at a time to save memory, since the mapper copies what it is given.
    is_of_containers = isinstance(data, list) and all(isinstance(item, (dict, list)) for item in data)
    mapper = ScalarMapper(keys, collect)
    for part in data if is_of_containers else [data]:
        mapper.copy("", part)
    return found


def masked_scalar(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return without_spans(value, secret_spans(name, value))
    return MASK if is_secret(name) else value


def masked(name: str, value: Any) -> Any:
    """A copy of the JSON value of `name`, with the secrets that can be recognised in it masked."""
    return ScalarMapper(SecretKeys(), masked_scalar).copy(name, value)
