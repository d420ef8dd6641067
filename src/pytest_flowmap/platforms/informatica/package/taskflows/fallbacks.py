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


def preferred_by(operation: "Element") -> str | None:
    """`input.db` for `if ($input.db != '') then $input.db else 'DEV'`, if that sets a whole field."""
    formula = operation.findtext("{*}expression", "").strip()
    choice = _CHOICE.fullmatch(formula) if formula.startswith("if") else None
    if choice is None or operation.get("source") != "formula" or "/" in operation.get("to", "/"):
        return None
    terms = _AND_OR.split(choice[1].replace('""', "''").replace("fn:", ""))
    for field, is_taken_if in ((choice[2], True), (choice[3], False)):
        # If all terms agree, it does not matter how they are joined.
        results = {_result_if_given("".join(term.replace(field, "@").split())) for term in terms}
        if field.startswith("$") and results == {is_taken_if}:
            return field[1:]
    return None


def counts_as_given(value: str) -> bool:
    """`if ($input.n)` is false for these values if the field is a number or a boolean."""
    return value.lower() != "false" and bool(value.strip("0.+-"))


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
