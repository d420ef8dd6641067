"""Users' regular expressions. Unlike `re`, the `regex` package can stop a runaway match."""

import re
from collections.abc import Callable
from functools import lru_cache

from pytest_flowmap.files import limits
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.text import shown


@lru_cache(maxsize=256)
def searcher(pattern: str) -> Callable[[str], bool]:
    """A test of whether the pattern occurs in a text."""
    import regex

    if not pattern:
        raise FlowmapError("An empty regular expression matches everything.")
    if re.search(r"[\x00-\x08]", pattern):
        raise FlowmapError(f"{shown(pattern)} holds a control character. Write it in single quotes.")
    if re.fullmatch(r"/\^.*/[a-z]*|/.*(?<!\\)\$/[a-z]*", pattern):
        raise FlowmapError(f"`{pattern}` could never match. Write it without the outer slashes.")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise FlowmapError(f"`{pattern}` is not a valid regular expression: {error}.") from None

    def search(text: str) -> bool:
        try:
            return compiled.search(text, timeout=limits.REGEX_SECONDS) is not None
        except TimeoutError:
            limit = f"the limit of {limits.REGEX_SECONDS} seconds"
            raise FlowmapError(f"The regular expression `{pattern}` ran past {limit}. Simplify it.") from None

    return search
