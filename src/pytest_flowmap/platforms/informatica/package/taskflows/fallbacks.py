"""Recognises a formula that takes a field's value, and falls back on a default only if that is empty."""

from typing import TYPE_CHECKING

from pytest_flowmap.model.regexes import lazy_regex

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_FIELD = r"\$(?:input|temp)\.[\w-]+"
_PIECE = rf"""'[^']*'|"[^"]*"|{_FIELD}"""
_CHOICE = lazy_regex(rf"if\s*\((.{{1,500}}?)\)\s*then\s*({_PIECE})\s*else\s*({_PIECE})")
# These have no spaces and no `fn:`, and `F` stands for the field.
_IS_GIVEN = ("F!=''", "Fne''", "string-length(F)>0", "exists(F)", "not(empty(F))")
_IS_EMPTY = ("F=''", "Feq''", "string-length(F)=0", "empty(F)", "not(exists(F))")


def preferred_by(operation: "Element") -> str | None:
    """`input.db` for `if ($input.db != '') then $input.db else 'DEV'`, if that sets a whole field."""
    formula = operation.findtext("{*}expression", "").strip()
    choice = _CHOICE.fullmatch(formula) if formula.startswith("if") else None
    if choice is None or operation.get("source") != "formula" or "/" in operation.get("to", "/"):
        return None
    test = "".join(choice[1].replace('""', "''").replace("fn:", "").split())
    for field, tests in ((choice[2], _IS_GIVEN), (choice[3], _IS_EMPTY)):
        if field.startswith("$") and test.replace(field, "F") in tests:
            return field[1:]
    return None
