"""The names of parameters, where they stand in other text."""

import re
from collections.abc import Callable
from functools import lru_cache

from pytest_flowmap.model.regexes import lazy_regex

# Left out: the model's own keys, and a task's `"$Source$"` names.
_IN_JSON = lazy_regex(r'\$(?!\$ID"|\$class"|ID"|class")(?<!\$\$)\$?[^\W\d]\w*+(?!\$"|"\s*:)')
# `$$name`, `$name`, and an input parameter as `$name$`. One dollar sign inside a word, as in `V$SESSION`, is
# part of that word.
PARAMETER = lazy_regex(r"\$(?:\$[^\W\d]\w*|(?<![^\W_]\$)(?:(?P<input>[^\W\d]\w*)\$(?!\$)|[^\W\d]\w*))")
_SET_BY_THE_AGENT = lazy_regex(
    r"\$(PM\w*|LastRun(Time|Date)|Source|Target|Current(TaskName|MappingName|RunId)|ErrorFileName"
    r"|\$?SessStartTime)",
    re.IGNORECASE,
)


def mentions_in(json_text: str) -> frozenset[str]:
    """The `$name` and `$$name` words in an asset's queries, expressions and properties."""
    return frozenset(_IN_JSON.findall(json_text))


def name_of(match: re.Match[str]) -> str:
    """The name that a parameter file uses for a match of `PARAMETER`."""
    return f"$${match['input']}" if match["input"] else match[0]


def names_in(text: str) -> list[str]:
    return [name for _, name, _ in pieces_of(text)[0]] if "$" in text else []


@lru_cache(maxsize=8192)
def pieces_of(text: str) -> tuple[list[tuple[str, str, str]], str]:
    """For each parameter: the text before it, its name and its spelling. Then the text after the last.

    The result is kept, since a long query is filled in many times.
    """
    pieces, done = [], 0
    for match in PARAMETER.finditer(text):
        pieces.append((text[done : match.start()], name_of(match), match[0]))
        done = match.end()
    return pieces, text[done:]


def substituted(text: str, value_of: Callable[[str], str | None]) -> str:
    """A name whose value is None stays as it is."""
    if "$" not in text:
        return text
    pieces, end = pieces_of(text)
    result: list[str] = []
    for before, name, spelling in pieces:
        value = value_of(name)
        result += before, spelling if value is None else value
    return "".join(result) + end


@lru_cache(maxsize=4096)
def is_built_in(name: str) -> bool:
    return _SET_BY_THE_AGENT.fullmatch(name) is not None
