"""How a rewrite can damage a location, on any platform. A platform adds only its own rules for names."""

import re
from functools import cache
from typing import NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.uris import has_scheme, parse_uri

_JOINERS = ("-", "_", ".")
_SEAM_LENGTH = 8
_ROOT = lazy_regex(r"(?:[A-Za-z][\w+.-]*:)*[/\\]")
_compiled = cache(re.compile)


class Damage(NamedTuple):
    problem: str
    fix: str
    pattern: str
    """A regex that finds the damage.

    If the final value no longer matches it, a later rule has repaired it.
    """


_IN_ANY_NAME = (
    Damage("it contains a line break or another control character", "Remove that.", r"[\x00-\x1f]"),
    Damage("a character is cut in half", "Match the whole character, as the flag `u` does.", "\ufffd"),
    Damage("a name starts or ends with a space", "Remove the space.", r"(?:^|/) | (?:/|$)"),
    Damage("there is a backslash before a `/`", "Remove the backslash, since this is not a regex.", r"\\/"),
    Damage(
        "a storage service may read `.` or `..` as a folder's name", "Write the whole path.", r"/\.\.?(?:/|$)"
    ),
)
_ONLY_THE_PATH = "Give only the path here, and move the bucket or host with a rule of its own."
URI_IN_PATH = Damage("the path now contains a whole URI", _ONLY_THE_PATH, "://")
DOUBLED_SEPARATOR = Damage(
    "a `/` is doubled",
    "Let the old and the new text start and end alike: both with `/`, or both without.",
    "//",
)
_IN_A_PATH = (
    URI_IN_PATH,
    Damage("the path now contains a host", _ONLY_THE_PATH, r"[A-Za-z][\w.-]*:\d{3,5}(?:/|$)"),
    DOUBLED_SEPARATOR,
)
_LOST_ROOT = Damage("it starts with neither a scheme nor a `/`", "Start the new text with one.", r"^[^/\\]")
_AFTER_THE_PORT = Damage("there is no `/` after the port", "Put the `/` back.", r":\d+[^\d@/][^@/]*(?:/|$)")


def damage_to_name(before: str, after: str) -> Damage | None:
    """Finds text that a rewrite has added, and that no bucket, host, folder or table can have."""
    return _first_new(_IN_ANY_NAME, before, after)


def damage_to_location(before: str, after: str) -> Damage | None:
    """Finds damage that a rewrite has done to a whole URI, or to a path."""
    if _is_absolute(before) and not _is_absolute(after):
        return _LOST_ROOT
    old, new = parse_uri(before), parse_uri(after)
    in_host = new and _first_new((_AFTER_THE_PORT,), old.host if old else "", new.host)
    in_path = _first_new(_IN_A_PATH, old.path if old else before, new.path if new else after)
    return damage_to_name(before, after) or in_host or in_path


def damage_to_path(before: str, after: str) -> Damage | None:
    """Like `damage_to_location`, for a path without its host. Such a path may have a colon: `/10:30/`."""
    return damage_to_name(before, after) or _first_new((URI_IN_PATH, DOUBLED_SEPARATOR), before, after)


def lost_separator(head: str, old: str, new: str, tail: str) -> Damage | None:
    """Finds a `/` that is lost when `old` is replaced with `new`, between `head` and `tail`.

    Replacing `/dev/` with `prod` turns `/data/dev/a.csv` into `/dataproda.csv`.
    """
    loses_root = (head + old + tail).startswith("/") and not _is_absolute(head + new + tail)
    loses_front = old.startswith("/") and _run_together(head, new + tail) and not head.endswith((":", ">"))
    loses_back = old.endswith("/") and _run_together(head + new, tail)
    # A `/` that is replaced by `-`, `_` or `.` is taken as intended.
    if loses_root or (loses_front and not (head and new.startswith(_JOINERS))):
        seam = "^[^/]" if loses_root else re.escape(head[-_SEAM_LENGTH:] + (new + tail)[:1])
        ends = "Start and end" if loses_back and new else "Start"
    elif loses_back and not new.endswith(_JOINERS):
        seam, ends = re.escape((head + new)[-_SEAM_LENGTH:] + tail[:1]), "End"
    else:
        return None
    return Damage("a `/` is lost", f"{ends} the new text with `/`.", seam)


def _first_new(damages: tuple[Damage, ...], before: str, after: str) -> Damage | None:
    for damage in damages:
        find = _compiled(damage.pattern).findall
        if (found := find(after)) and len(found) > len(find(before)):
            return damage
    return None


def _is_absolute(location: str) -> bool:
    return _ROOT.match(location) is not None or has_scheme(location)


def _run_together(left: str, right: str) -> bool:
    """Whether `right` follows `left` with no `/` between them."""
    return right != "" and not left.endswith("/") and not right.startswith("/")
