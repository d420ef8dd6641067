"""Wording and matching that messages share."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secret_data import masked

_UNPRINTABLE = lazy_regex(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
    r"|(?<=##)\[|(?<=^:):"  # these would start a command to a CI runner
)
_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_PROVIDERS_DOMAIN = lazy_regex(r"\.(?:(?:blob|dfs)\.core\.windows|azuredatalakestore)\.net$")
_PLAIN_YAML = lazy_regex(r"(?:[^\W\d]|/|\.\.?/|\$|…)[\w./:@$ -]*(?<![: ])")
_as_json = json.JSONEncoder(ensure_ascii=False).encode
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


@lru_cache(maxsize=1024)
def whole_word(text: str) -> re.Pattern[str]:
    """Matches `text` where it is not part of a longer word. Letters, digits, `-` and `_` make words."""
    literal = re.escape(text)
    # The look-behind comes after the literal, so that the regex engine can still search for that quickly.
    start = rf"(?<![\w-]{literal})" if re.match(r"[\w-]", text) else ""
    end = r"(?![\w-])" if re.match(r"[\w-]", text[-1:]) else ""
    return re.compile(literal + start + end)


def nearest(name: str, choices: Iterable[str], limit: int = 1) -> list[str]:
    """The choices that look most like `name`, whatever their case."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    return [by_lower[match] for match in get_close_matches(name.lower(), by_lower, limit)]


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence such as " Did you mean `x`?", with its leading space. Empty if no choice is close."""
    return "".join(f" Did you mean `{match}`?" for match in nearest(name, choices))


class Suggester:
    """Like `did_you_mean`, but only for the first few calls, since each search reads every choice."""

    def __init__(self) -> None:
        self._searches_left = 20

    def __call__(self, name: str, choices: Iterable[str]) -> str:
        self._searches_left -= 1
        return did_you_mean(name, choices) if self._searches_left >= 0 else ""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> str:
    known = list(choices)
    advice = did_you_mean(name, known) or (f" Choose from {listed(known, 25)}." if known else "")
    return f"Unknown {kind} `{name}`.{advice}"


def listed(names: Sequence[str], limit: int = 5) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:limit])
    return shown + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: _SHORT_ESCAPES.get(match[0], f"\\u{ord(match[0]):04x}"), text)


def shown(value: Any, limit: int = 200) -> str:
    """A value as JSON on one line, cut in the middle when it is long."""
    text = printable(_as_json(value))
    if len(text) > limit:
        # Mask before cutting, since the cut could remove the context that marks a secret.
        text = printable(_as_json(masked("", value)))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2) :]}"


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """`SalesDev-2` has the words `sales` and `dev`. Words are letters, and end at a change of case."""
    return tuple(map(str.lower, _WORD.findall(_PROVIDERS_DOMAIN.sub("", name))))


def has_word(name: str, word: str) -> bool:
    """`dev` is in `sales_dev` and `SalesDev`, and not in `devices`. `word` may be several: `pre-prod`."""
    words, wanted = words_of(name), words_of(word)
    if not wanted or wanted[0] not in words:
        return False
    return any(words[at : at + len(wanted)] == wanted for at in range(len(words)))


def yaml_quoted(value: Any) -> str:
    """The value as one line of YAML, with `{{` escaped. It is also safe inside a comment."""
    return without_variables(printable(_as_json(value)))


def without_variables(text: str) -> str:
    """The text as a case file must spell it, so that nothing in it is taken for a variable."""
    return text.replace("{{", "{{ '{{' }}")


def yaml_scalar(text: str) -> str:
    """The text as a value in a case file, with quotes only where they are needed."""
    is_plain = (
        _PLAIN_YAML.fullmatch(text) and ": " not in text and text.lower() not in ("true", "false", "null")
    )
    return text if is_plain else yaml_quoted(text)
