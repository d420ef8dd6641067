"""Snowflake has its own spelling for an Azure container, which a row need not use."""

import re

from pytest_flowmap.model.regexes import lazy_regex

_IN_A_CONTAINER = lazy_regex(
    r"(?:abfs|wasb)s?://(?P<container>[^@/]+)@(?P<account>\w+)\.(?:dfs|blob)\.(?P<domain>[^/]+)(?P<path>.*)",
    re.IGNORECASE,
)
SNOWFLAKES_SCHEME = "azure"


def as_snowflake_spells(value: str) -> str:
    """`wasbs://ref@acme.blob.…/a` becomes `azure://acme.blob.…/ref/a`. Any other text stays as it is.

    Snowflake reaches a Data Lake account through its `blob` address too.
    """
    found = _IN_A_CONTAINER.fullmatch(value)
    if found is None:
        return value
    return found.expand(rf"{SNOWFLAKES_SCHEME}://\g<account>.blob.\g<domain>/\g<container>\g<path>")
