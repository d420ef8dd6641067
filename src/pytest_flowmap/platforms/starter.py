"""Puts a package's own text into a starter case file, where it must stay text."""

import json
from typing import Any

from pytest_flowmap.model.text import printable


def quoted(value: Any) -> str:
    """A YAML value on one line, which no variable can be read into. Safe inside a comment too."""
    return printable(json.dumps(value, ensure_ascii=False)).replace("{{", "{{ '{{' }}")
