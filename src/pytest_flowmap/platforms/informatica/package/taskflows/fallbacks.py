"""Recognises a formula that takes a field's value, and falls back on a default only if that is empty."""

import re
from typing import TYPE_CHECKING

from pytest_flowmap.model.regexes import lazy_regex

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_FIELD = r"\$(?:input|temp)\.[\w-]+"
_PIECE = rf"""(?:\(\s*)*('[^']*'|"[^"]*"|{_FIELD})(?:\s*\))*"""
_CHOICE = lazy_regex(rf"if\s*\((.{{1,500}}?)\)\s*then\s*{_PIECE}\s*else\s*{_PIECE}", re.DOTALL)
_AND_OR = lazy_regex(r"(?<=[\s)'])(?:and|or)(?=[\s(])")
_IN_BRACKETS = lazy_regex(r"(not|boolean)?\((.*)\)")
# These have no spaces and no `fn:`, and `@` stands for the field.
_IS_GIVEN = lazy_regex(r"@|@(?:!=|ne)''|exists\(@\)|string-length\(@\)(?:(?:>|gt|!=|ne)0|(?:>=|ge)1)?")
_IS_EMPTY = lazy_regex(r"@(?:=|eq)''|empty\(@\)|string-length\(@\)(?:(?:=|eq|<=|le)0|(?:<|lt)1)")


def preferred_by(element: "Element") -> str | None:
    """`input.db` for `if ($input.db != '') then $input.db else 'DEV'`."""
    formula = element.findtext("{*}expression", "").strip() if element.get("source") == "formula" else ""
    choice = _CHOICE.fullmatch(formula) if formula.startswith("if") else None
    if choice is None:
        return None
    terms = _AND_OR.split(choice[1].replace('""', "''").replace("fn:", ""))
    for field, is_taken_if in ((choice[2], True), (choice[3], False)):
        # If all terms agree, it does not matter how they are joined.
        results = {_result_if_given(_simplified(term, field)) for term in terms}
        if field.startswith("$") and results == {is_taken_if}:
            return field[1:]
    return None


def counts_as_given(value: str) -> bool:
    """A test may be false for the others: of a number or a boolean alone, or of a text without its spaces."""
    trimmed = value.strip()
    return trimmed.lower() != "false" and bool(trimmed.strip("0.+-"))


def _simplified(test: str, field: str) -> str:
    return "".join(test.replace(field, "@").split()).replace("normalize-space(@)", "@")


def _result_if_given(test: str) -> bool | None:
    """The test's result while the field has a value. None for any other kind of test."""
    if _IS_GIVEN.fullmatch(test):
        return True
    if _IS_EMPTY.fullmatch(test):
        return False
    outer = _IN_BRACKETS.fullmatch(test)
    if outer is None or (inner := _result_if_given(outer[2])) is None:
        return None
    return not inner if outer[1] == "not" else inner
