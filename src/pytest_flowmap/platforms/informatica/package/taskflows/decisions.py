"""Which paths of a Decision step run, where it compares fields whose values are known."""

from typing import TYPE_CHECKING

from pytest_flowmap.model.placeholders import placeholder_in
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.taskflows.elements import FIELD, Value, evaluated, in_steps

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_EQUALITIES = ("string-equals", "equals")
_IS_SET = "set"
# The designer writes a number as `{1}`.
_INTEGER = lazy_regex(r"\{?(-?[0-9]{1,18})\}?")


def compares_fields(taskflow: "Element") -> bool:
    """Whether some Decision step may be decided. Most compare a task's status, which is never known."""
    sides = filter(None, map(_sides, in_steps("condition", taskflow)))
    return any(FIELD.fullmatch(left) for _, left, _ in sides)


def compared_in(taskflow: "Element") -> frozenset[str]:
    """The texts on either side of the tests for equality."""
    sides = filter(None, map(_sides, in_steps("condition", taskflow)))
    return frozenset(text for _, *texts in sides for text in texts if text)


def conditions_of(decision: "Element") -> "dict[Element, Element | None]":
    """Each path with its condition. The path `Otherwise` has none."""
    by_id = {link.get("targetId"): link.find("{*}condition") for link in decision.iterfind("{*}link")}
    return {path: by_id.get(path.get("id")) for path in decision.iterfind("{*}flow")}


def paths_taken(decision: "Element", fields: dict[str, Value]) -> "list[Element] | None":
    """None unless every condition can be evaluated."""
    conditions = conditions_of(decision)
    results = {path: _is_true(each, fields) for path, each in conditions.items() if each is not None}
    if not results or None in results.values():
        return None
    otherwise = [path for path in conditions if path not in results]
    return [path for path, is_true in results.items() if is_true] or otherwise


def tested_by(condition: "Element") -> tuple[str, str]:
    """The field of a condition that was evaluated, and the text that it is compared with."""
    _, field, text = _sides(condition) or ("", "", "")
    return field, text


def _sides(condition: "Element") -> tuple[str, str, str] | None:
    """The function and the two texts of a condition that is one test for equality or for emptiness."""
    if len(condition) != 1:
        return None
    function = condition[0].get("name", "")
    texts = {argument.get("name"): argument.text or "" for argument in condition[0] if len(argument) == 0}
    if function == _IS_SET and texts.keys() == {"field"}:
        return function, texts["field"], ""
    if function in _EQUALITIES and texts.keys() == {"left", "right"}:
        return function, texts["left"], texts["right"]
    return None


def _is_true(condition: "Element", fields: dict[str, Value]) -> bool | None:
    sides = _sides(condition)
    if sides is None:
        return None
    function, left, right = sides[0], evaluated(sides[1], fields), evaluated(sides[2], fields)
    # How an empty field compares is not documented.
    if not left or not left.strip():
        return None
    if not sides[2] and function != "equals":
        return None if placeholder_in(left) else function == _IS_SET
    if not right:
        return None
    if function == "equals":
        one, other = _INTEGER.fullmatch(left), _INTEGER.fullmatch(right)
        return int(one[1]) == int(other[1]) if one and other else None
    if any("{" in text or placeholder_in(text) for text in (left, right)):
        return None
    # `PROD` for `prod` is more likely a slip than a choice, so neither path is ruled out.
    is_nearly_equal = left != right and left.strip().lower() == right.strip().lower()
    return None if is_nearly_equal else left == right
