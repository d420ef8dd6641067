"""Finds placeholders: text that was meant to be filled in, and would be deployed as it is."""

import re

from pytest_flowmap.model.regexes import lazy_regex

AZURES_OWN_CONTAINERS = r"\$(?:root|web|logs)"
NO_VALUE = lazy_regex(
    r"n[/.]a\.?|tb[acd]|to ?do|none|null|nil|same|ditto|unknown|x{3,}|[-?.…\u2013\u2014]+"
    r"|same as \w+|to be \w+ed|not (?:applicable|needed|used|yet)"
    r"|(?:tb[acd]|to ?do|n/a)[ ?:(!].*|#(?:n/a|\w+[!?]|div/0!)|true|false",
    re.IGNORECASE,
)
"""What people write in place of a value that they do not know yet."""
_OWN_CONTAINER = lazy_regex(rf"(?<![^/]){AZURES_OWN_CONTAINERS}(?=@)")
# Every placeholder contains one of these, and they are much quicker to search for.
_SIGN = lazy_regex(r"\{|\$|<|%|@[A-Z]|__|NEW|TODO|TBD|FIXME|CHANGE|REPLACE")
_PLACEHOLDER = lazy_regex(
    r"\{\{.*?\}\}|\$\{.*?\}|\$\(.*?\)|#\{.*?\}#?|<[\w .-]+>|%[A-Za-z_]{3,}%"
    r"|\{[A-Za-z_]\w*\}|\{%.*?%\}|<%.*?%>|%\(\w+\)s|@[A-Z][A-Z_]+@"
    r"|(?<![\w$])\$[A-Za-z_]\w*|(?<=[-_])\$[A-Za-z_]\w*"
    r"|\b__[A-Z][A-Z_]*__\b"
    r"|(?<![^/.@:])(?:NEW|TODO|TBD|FIXME|CHANGE_?ME|REPLACE_?ME)(?![^/.@:])"
)
# Not placeholders in SQL or a command: a LIKE pattern, a status, markup, an array or shell syntax.
_ORDINARY_IN_CODE = lazy_regex(r"%\w+%|\{\w+\}|NEW|TODO|TBD|\$\(.*\W.*\)|<[a-z]+>|<.*\s.*>|\{\{[\d\W]*\}\}")
_SQL_SYNTAX = lazy_regex(
    r"""(?i:\b(?:array|struct|range)\s*<\w+>)  # BigQuery's types
      | \b__(?:TABLES|(?:TABLES|PARTITIONS)_SUMMARY|UNPARTITIONED|NULL|HIVE_DEFAULT_PARTITION)__\b
      | "\$(?:path|size|file_size|file_modified_time)"  # the hidden columns of Athena and Redshift
      | '\{\{[^{}]*\}(?:,\s*\{[^{}]*\})+\}'  # an array of arrays""",
    re.VERBOSE,
)
# What an empty variable leaves of `reports-{{ env }}`, `{{ env }}-reports` and `reports-{{ env }}-eu`.
_IN_A_NAME = r"[^\s/.@:]"
_DANGLING = lazy_regex(
    rf"""-(?<!{_IN_A_NAME}-)(?={_IN_A_NAME})  # at the start of a name
       | -(?<={_IN_A_NAME}-)(?=-{_IN_A_NAME})  # doubled inside it
       | -(?<=[^\W_]-)(?!{_IN_A_NAME}) | _(?<=[^\W_]_)(?!{_IN_A_NAME})  # at its end
       | -(?:null|None|undefined)(?!{_IN_A_NAME})""",
    re.VERBOSE,
)
# Names with `--` by design: international hosts, and S3's directory and table buckets and aliases.
_TWO_HYPHENS_BY_DESIGN = lazy_regex(r"^xn--|--(?:x|xa|ol|op|table)-s3$")
_NAME = lazy_regex(f"{_IN_A_NAME}+")


def placeholder_in(
    new: str, old: str = "", own_syntax: re.Pattern[str] | None = None, *, is_code: bool = False
) -> str | None:
    """The first placeholder in `new` that the exported text `old` did not have."""
    if not _SIGN.search(new):
        return None
    new = _OWN_CONTAINER.sub("x", new)
    if own_syntax:
        new = own_syntax.sub("x", new)
    if is_code:
        new = _SQL_SYNTAX.sub("x", new)
    for found in map(str, _PLACEHOLDER.findall(new)):
        # Before a dot and outside a string such as '%EU%.csv', it must be a schema, so it is a placeholder.
        leads_a_name = f"{found}." in re.sub(r"'[^']*'", "", new)
        is_ordinary = is_code and _ORDINARY_IN_CODE.fullmatch(found) and not leads_a_name
        if found not in old and not is_ordinary:
            return found
    return None


def dangling_name_in(new: str, old: str = "") -> str | None:
    """A name in `new` that lacks its start, middle or end. None if the exported text `old` also has one."""
    found = _first_dangling(new)
    return found if found and not _first_dangling(old) else None


def _first_dangling(text: str) -> str | None:
    for name in _NAME.findall(text) if _DANGLING.search(text) else ():
        if _DANGLING.search(name) and not _TWO_HYPHENS_BY_DESIGN.search(name):
            return str(name)
    return None
