"""Says why flowmap does not know a value that a taskflow hands on, and what the user can do about it."""

from pytest_flowmap.model.text import listed
from pytest_flowmap.platforms.informatica.package.taskflows.elements import FIELD, Value
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Taskflow

_SIMPLER = "Use a constant, an input, or `fn:concat` of those"


def why_unknown(
    value: Value, flow: Taskflow, fields: dict[str, Value], *, is_nested: bool
) -> tuple[str, str]:
    """Where the value comes from, as words that follow "takes it from", and advice as a sentence."""
    passed: set[str] = set()
    while field := _first_unknown(value, fields, passed):
        passed.add(field)
        setters = flow.setters.get(field, [])
        values = {each.value for each in setters}
        steps = [each.step for each in setters if each.step]
        if not setters:
            return _not_set(field, is_nested)
        is_also_an_input = field.startswith("input.") and field.partition(".")[2] not in flow.unread_inputs
        if len(values) > 1 or is_also_an_input:
            where = f", set in {listed(list(dict.fromkeys(steps)))}" if steps else ""
            advice = (
                "If an input decides between them, give it in `rules.inputs`. Otherwise hand each value to a "
                "step of its own"
            )
            return f"`{field}`, which has several values{where}", advice
        value = values.pop()
        if not _first_unknown(value, fields, passed):
            where = f" in `{steps[0]}`" if steps else ""
            return f"`{field}`, which is set{where} by a formula that flowmap cannot follow", _SIMPLER
    return "a formula or a task's result, which flowmap cannot follow", _SIMPLER


def _first_unknown(value: Value, fields: dict[str, Value], passed: set[str]) -> str | None:
    names: list[str] = FIELD.findall(value or "")
    return next((name for name in names if fields.get(name) is None and name not in passed), None)


def _not_set(field: str, is_nested: bool) -> tuple[str, str]:
    scope, _, name = field.partition(".")
    if scope != "input":
        return f"`{field}`, which gets its value at run time", _SIMPLER
    if is_nested:
        advice = "Have the calling step hand it a constant, or an input that `rules.inputs` gives"
        return f"the input `{name}`, for which the calling taskflow has no known value", advice
    return f"the input `{name}`, which has no known value", f"Give `{name}` in `rules.inputs`"
