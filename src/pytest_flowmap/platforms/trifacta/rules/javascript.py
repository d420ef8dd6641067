"""JavaScript's `String.prototype.replace`, on a real engine. Rules go in as data, never as source."""

import json
import re
import threading
import time
from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.files import limits
from pytest_flowmap.model.regexes import lazy_regex

_WRAPPED = lazy_regex(r"/([^\n\r\u2028\u2029]+)/([dgimsuvy]*)")
_SPECIAL = lazy_regex(r"[\\^$.*+?()\[\]{}|]")
_ESCAPE_OR_CLASS = lazy_regex(r"\\.|\[(?:\\.|[^\]\\])*+\]?", re.DOTALL)
_GROUP_NAME = lazy_regex(r"\(\?<(\w+)>")
_INLINE_FLAGS = lazy_regex(r"\(\?[ims-]+:")
_INNERMOST_GROUP = lazy_regex(r"\([^()]*\)")
_REPEAT = lazy_regex(r"[*+{]")
_REPEATED_GROUP = lazy_regex(r"\)[*+{]")
_LONG_ESCAPE = lazy_regex(r"\\[0-9cxukpP]")
_PLAIN_TEXT = lazy_regex(r"[A-Za-z0-9_/:@-]+(?![*?])")
_LINE_BREAKS = str.maketrans({"\n": r"\n", "\r": r"\r", "\u2028": r"\u2028", "\u2029": r"\u2029"})
# Half the limit: the engine counts processor time, and a busy machine must still answer within the limit.
_SECONDS = limits.REGEX_SECONDS / 2
_LOCK = threading.Lock()
_ADVICE_BY_SIGN = {
    r"\(\?P<": "Name a group with `(?<name>…)`.",
    r"\(\?P=": r"Refer to a group with `\k<name>`.",
    r"\(\?[a-z-]+[:)]": "Put flags after the closing slash, as in `/dev/i`.",
    r"[*+?}]\+|\(\?>": "JavaScript has no possessive quantifiers or atomic groups.",
    r"^\*|/\*": "For any text write `.*`, not `*`.",
}

_PROGRAM = """(request) => {
  const [source, flags, replacement, values] = JSON.parse(request);
  let given;
  try { given = new RegExp(source, flags); } catch (error) { return JSON.stringify(error.message); }
  const isGlobal = given.global;
  const first = isGlobal ? new RegExp(source, flags.replace("g", "")) : given;
  const every = isGlobal ? given : new RegExp(source, flags + "g");
  const readsCodePoints = given.unicode || given.unicodeSets;
  const hits = [];
  for (const value of values) {
    const matches = [];
    let match, matchesNothing = false;
    // `matchAll` would compile the regex again for each value.
    for (let found; found = every.exec(value); ) {
      match ??= found;
      const end = every.lastIndex;
      if (found[0]) {
        const left = value.charAt(found.index - 1), right = value.charAt(end);
        matches.push([left.toWellFormed(), found[0].toWellFormed(), right.toWellFormed()]);
      } else {
        matchesNothing = true;
        every.lastIndex += readsCodePoints && value.codePointAt(end) > 0xffff ? 2 : 1;
      }
    }
    if (!match) continue;
    first.lastIndex = 0;
    const once = value.replace(first, replacement);
    const after = isGlobal ? value.replace(every, replacement) : once;
    if (after.length > 65536) throw new RangeError("too long");
    const head = value.slice(0, match.index);
    const tail = value.slice(match.index + match[0].length);
    const inserted = once.slice(head.length, once.length - tail.length);
    const repeats = !isGlobal && matches.length > 1;
    const echoes = isGlobal && matchesNothing && after !== once;
    hits.push([
      value.toWellFormed(), after.toWellFormed(), head.toWellFormed(), match[0].toWellFormed(),
      inserted.toWellFormed(), tail.toWellFormed(), matches, repeats, echoes,
    ]);
  }
  return JSON.stringify(hits);
}"""


class BadPattern(Exception):
    """JavaScript would throw a SyntaxError."""


class Runaway(Exception):
    """The pattern has used up its time or memory."""


class Match(Struct, frozen=True, array_like=True, gc=False):
    """Matched text, with the character on each side of it."""

    left: str
    text: str
    right: str


class Hit(Struct, frozen=True, array_like=True, gc=False):
    """One value that a pattern matched. `head`, `matched` and `tail` split it at the first match."""

    before: str
    after: str
    head: str
    matched: str
    inserted: str
    tail: str
    matches: list[Match]
    """All matches that are not empty, whether or not they were replaced."""
    repeats: bool
    """Whether there is a further match, which was not replaced."""
    echoes: bool
    """Whether, with the flag `g`, an empty match inserted the replacement once more."""


_REPLY = msgspec.json.Decoder(list[Hit] | str)


class Pattern:
    """A rule's `on` and `with`. All calls on one pattern share one time limit."""

    def __init__(self, on: str, replacement: str) -> None:
        wrapped = _WRAPPED.fullmatch(on)
        self.on, self.replacement, self.is_regex = on, replacement, wrapped is not None
        self.source, self.flags = wrapped.groups() if wrapped else ("", "")
        self._seconds = _SECONDS

    @cached_property
    def skeleton(self) -> str:
        """The source with spaces in place of each escape and character class."""
        return _ESCAPE_OR_CLASS.sub(lambda match: " " * len(match[0]), self.source)

    @cached_property
    def _required_text(self) -> str:
        """A text that each matching value contains. It is empty where that is hard to tell."""
        if not self.is_regex:
            return self.on
        outside = self.skeleton
        # A pattern that may run for too long must be given every value, as the vendor's server would do.
        may_run_away = len(_REPEAT.findall(outside)) > 2 or _REPEATED_GROUP.search(outside)
        if may_run_away or _LONG_ESCAPE.search(self.source) or set(self.flags) & {"i", "v"}:
            return ""
        while group := _INNERMOST_GROUP.search(outside):
            outside = outside.replace(group[0], " ")
        return "" if set(outside) & {"|", "{"} else max(_PLAIN_TEXT.findall(outside), key=len, default="")

    def first_hits(self, values: Iterable[str]) -> dict[str, Hit]:
        """Like `hits`, but also raises BadPattern for a regex that Node 20 refuses, even without
        any value.
        """
        if not self.is_regex:
            return self.hits(values)
        # This engine is newer, and would take these.
        names = _GROUP_NAME.findall(self.skeleton)
        if _INLINE_FLAGS.search(self.skeleton) or len(set(names)) < len(names):
            raise BadPattern("inline flags or a repeated group name")
        return self._run(self.source, self._candidates(values))

    def hits(self, values: Iterable[str], source: str | None = None) -> dict[str, Hit]:
        """The values that match. `source` tries the regex with more of its dots escaped."""
        candidates = self._candidates(values)
        if not candidates:
            return {}
        return self._run((source or self.source) if self.is_regex else escaped(self.on), candidates)

    def _candidates(self, values: Iterable[str]) -> list[str]:
        required = self._required_text
        return list(dict.fromkeys([value for value in values if required in value]))

    def _run(self, source: str, values: list[str]) -> dict[str, Hit]:
        request = json.dumps([source, self.flags, self.replacement, values])
        with _LOCK:
            context, replace, failure = _engine()
            context.set_time_limit(max(self._seconds, 0.001))
            started = time.process_time()
            try:
                reply = _REPLY.decode(replace(request))
            except (failure, MemoryError):
                raise Runaway from None
            self._seconds -= time.process_time() - started
        if isinstance(reply, str):
            raise BadPattern(reply)
        return {hit.before: hit for hit in reply}


def escaped(text: str) -> str:
    """The source of a regex that matches this text."""
    return _SPECIAL.sub(r"\\\g<0>", text).translate(_LINE_BREAKS)


def as_literal(pattern: Pattern) -> str:
    """An `on` that matches this pattern's `on` as literal text."""
    return f"/{escaped(pattern.on)}/"


def looks_like_a_path(pattern: Pattern) -> bool:
    return pattern.is_regex and re.fullmatch(r"[\w .@-][\w ./@-]*", pattern.source) is not None


def syntax_advice(pattern: Pattern) -> str:
    """Advice for a regex that JavaScript refuses."""
    if looks_like_a_path(pattern):
        return f"If it is a path, write `{as_literal(pattern)}`."
    found = (advice for sign, advice in _ADVICE_BY_SIGN.items() if re.search(sign, pattern.source))
    return next(found, "Put a backslash before each special character that is meant as text.")


@cache
def _engine() -> tuple[Any, Any, type[Exception]]:
    import quickjs

    context = quickjs.Context()
    context.set_memory_limit(512 * 2**20)
    return context, context.eval(_PROGRAM), quickjs.JSException
