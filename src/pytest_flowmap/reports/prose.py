"""Messages quote names in backticks. This finds them, for reports that can set them as code."""

import re
from collections.abc import Iterator

from pytest_flowmap.model.text import printable

# A backtick inside a name has no space or punctuation beside it, and stays.
_QUOTED = re.compile(r"(?<![^\s(])`(.+?)`(?=$|[\s)]|'s\b|[.,:;?](?:\s|$))")


def split_code(message: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of the message, and whether it is a quoted name."""
    for index, text in enumerate(_QUOTED.split(printable(message))):
        if text:
            yield text, index % 2 == 1
