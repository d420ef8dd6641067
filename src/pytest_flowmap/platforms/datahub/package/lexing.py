"""Splits JavaScript and XQuery into words, strings and symbols, so that only real code is checked."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.model.regexes import lazy_regex

BRACKETS = {"(": ")", "[": "]", "{": "}"}
_CLOSING = frozenset(BRACKETS.values())

_STRING_OR_COMMENT = lazy_regex(
    r"""
      (?P<string> "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'? | `[^`]*+`
        # A regular expression, in which a quote or `//` starts nothing.
        | [(,=:!&|?][ ]?/(?![/*])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,500}+/ )
    | //.*
    | (?s: /\*.*?(?:\*/|\Z) )
    """,
    re.VERBOSE,
)
_JAVASCRIPT = lazy_regex(
    r"""\s*+(?:
      (?P<word> (?:[^\W\d]|\$)[\w$]* )
    | (?P<comment> //.* | /\*(?s:.*?)\*/ | ^\#!.* )
    | (?P<string> "(?:[^"\\]++|\\(?s:.))*+" | '(?:[^'\\]++|\\(?s:.))*+' | `[^`\\$]*+` )
    | (?P<unreadable> ["'](?s:.*) | /\*(?s:.*) )
    | (?P<symbol> \d[\w.]* | => | \.\.\. | [=!<>]==? | \+\+ | -- | [!-/:-?\[\]^`{-~] )
    | (?P<unknown> . )
    )""",
    re.VERBOSE,
)
_TEMPLATE = lazy_regex(r"[`}](?:[^`\\$]|\\(?s:.)|\$(?!\{))*+(?:`|(\$\{))?")
_REGEX = lazy_regex(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/\w*")
_BEFORE_A_VALUE = lazy_regex(r"(?s:.*[(\[{,;:?=<>!&|*%~^])|[+-]|return|typeof|case|in|of|void|throw|else|")
_XQUERY = lazy_regex(
    r"""\s*+(?:
      (?P<comment> \(: )
    | (?P<string> "[^"]*" | (?<!\w)'[^']*' )  # an apostrophe after a letter is prose inside an element
    | (?P<unreadable> (?:"|(?<!\w)')(?s:.*) )
    | (?P<word> [\w$][\w.-]*(?::[\w.-]+)? )
    | (?P<symbol> . )
    )""",
    re.VERBOSE,
)
_COMMENT_MARK = lazy_regex(r"\(:|:\)")


class Lexeme(Struct, gc=False):
    kind: str | None
    """The name of a group in the patterns above, or `template` for the text of a template literal."""
    text: str
    """A string includes its quotes."""
    end: int


def without_comments(text: str) -> str:
    """Removes comments from JSON, Gradle scripts, and JavaScript that is not parsed.

    Lines keep their numbers.
    """
    return _STRING_OR_COMMENT.sub(lambda match: match["string"] or "\n" * match[0].count("\n"), text)


class Source:
    """Code split into lexemes, without the comments. Methods refer to a lexeme by its index."""

    def __init__(self, text: str, *, is_xquery: bool = False) -> None:
        self._text = text
        everything = list(_xquery(text) if is_xquery else _javascript(text))
        self._comments = [item for item in everything if item.kind == "comment"]
        self.items = [item for item in everything if item.kind != "comment"]
        self.texts = [item.text for item in self.items]
        self.kinds = {item.kind for item in self.items}

    def text(self, index: int) -> str:
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    def kind(self, index: int) -> str | None:
        return self.items[index].kind if 0 <= index < len(self.items) else None

    def reads(self, start: int, *texts: str) -> bool:
        return start >= 0 and tuple(self.texts[start : start + len(texts)]) == texts

    def find(self, *texts: str) -> list[int]:
        """The indexes of all lexemes that have one of these texts."""
        return sorted(index for text in texts for index in self._indexes.get(text, ()))

    @cached_property
    def _indexes(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index, text in enumerate(self.texts):
            indexes.setdefault(text, []).append(index)
        return indexes

    def line(self, index: int) -> int:
        item = self.items[index]
        return bisect_left(self._newlines, item.end - len(item.text)) + 1

    @cached_property
    def _newlines(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]

    @cached_property
    def partners(self) -> dict[int, int]:
        """The index of the closing bracket for each opening bracket. An unmatched bracket maps to itself."""
        partners: dict[int, int] = {}
        opened: list[int] = []
        for index in self.find(*BRACKETS, *_CLOSING):
            if self.texts[index] in BRACKETS:
                opened.append(index)
            elif opened and self.texts[index] == BRACKETS[self.texts[opened[-1]]]:
                partners[opened.pop()] = index
            else:
                partners[index] = index
        return partners | {index: index for index in reversed(opened)}

    def unmatched_bracket(self) -> int | None:
        """A bracket that closes nothing, or is never closed."""
        return next((index for index, partner in self.partners.items() if index == partner), None)

    def entries(self, bracket: int) -> list[range]:
        """The comma-separated parts inside this bracket: arguments, items, or an object's entries."""
        entries, end = [], self.partners.get(bracket, bracket)
        start = index = bracket + 1
        while index <= end:
            if self.texts[index] == "," or index == end:
                entries.append(range(start, index))
                start = index + 1
            index = self.partners.get(index, index) + 1
        return [entry for entry in entries if entry]

    def without_comments(self) -> str:
        """The text without comments. Every line keeps its number."""
        pieces, start = [], 0
        for comment in self._comments:
            pieces += [
                self._text[start : comment.end - len(comment.text)],
                " ",
                "\n" * comment.text.count("\n"),
            ]
            start = comment.end
        return "".join(pieces) + self._text[start:]


def _javascript(text: str) -> Iterator[Lexeme]:
    offset, previous = 0, ""
    in_template: list[bool] = []
    while match := _JAVASCRIPT.match(text, offset):
        kind, offset = match.lastgroup, match.end()
        piece = match[kind or 0]
        if piece == "{":
            in_template.append(False)
        elif (
            piece == "/" and _BEFORE_A_VALUE.fullmatch(previous) and (regex := _REGEX.match(text, offset - 1))
        ):
            piece, offset = regex[0], regex.end()
        elif piece == "`" or (piece == "}" and in_template and in_template.pop()):
            template = next(_TEMPLATE.finditer(text, offset - 1))
            kind, piece, offset = "template", template[0], template.end()
            if template[1]:
                in_template.append(True)
        if kind != "comment":
            previous = piece
        yield Lexeme(kind, piece, offset)


def _xquery(text: str) -> Iterator[Lexeme]:
    offset = 0
    while match := _XQUERY.match(text, offset):
        start = match.start(match.lastgroup or 0)
        offset = _comment_end(text, start) if match["comment"] else match.end()
        yield Lexeme(match.lastgroup, text[start:offset], offset)


def _comment_end(text: str, start: int) -> int:
    """XQuery's comments nest."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "(:" else -1
        if depth == 0:
            return mark.end()
    return len(text)
