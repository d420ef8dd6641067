"""Says which parts of a taskflow are checked where their values arrive, so that the search skips them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    FIELD,
    all_named,
    assignment_by,
    commands_of,
    declared_in,
    flow_in,
    initial_value,
    starts_a_task,
    value_of,
)
from pytest_flowmap.platforms.informatica.package.taskflows.handovers import Handovers
from pytest_flowmap.platforms.informatica.package.taskflows.reach import unreached_in
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Known

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_INPUT = lazy_regex(r"\binput\.([\w-]+)")


class Followed(NamedTuple):
    elements: "set[Element]"
    other_inputs: set[str]
    """The inputs whose values go somewhere else too, or nowhere. Their values in force must be searched."""


def followed_in(root: "Element", runs: Iterable[Known]) -> Followed:
    """What needs no search in any of the runs."""
    each = [_followed_by_one_run(root, known) for known in runs]
    elements = set.intersection(*(run.elements for run in each))
    return Followed(elements, {name for run in each for name in run.other_inputs})


def _followed_by_one_run(root: "Element", known: Known) -> Followed:
    """The elements whose values the run takes, whole, to its tasks and commands, or does not use at all.

    A formula, or a field that gets several values, is known only at run time. It must still be searched.
    """
    flow = flow_in(root)
    unreached = unreached_in(flow, dict(known)).elements
    handovers = Handovers(flow, unreached)
    assigned = handovers.assigned
    unknown = {name for name, value in assigned.items() if value is None}
    for name, field in declared_in(flow).items():
        if name.startswith("input.") and name in assigned and field not in unreached:
            unknown.add(name)
    handed_on = [item for item in root.iterfind(".//{*}subflowGUID/../{*}input/*") if item not in unreached]
    commands: list[Element] = []
    for service in all_named("service", root):
        if service in unreached:
            continue
        if starts_a_task(service):
            operations = (operation for start in handovers.starts_by(service) for operation in start)
            handed_on += filter(assignment_by, dict.fromkeys(operations))
        elif commands_of(service):
            commands += service.iterfind("{*}serviceInput")
    followed = [*filter(_is_known_beforehand, handed_on), *commands]
    values = [value_of(item) or "" for element in followed for item in element.iter()]
    fields = set(FIELD.findall(" ".join(values))) - unknown
    setters = [item for item in all_named("operation", root) if item.get("to") in fields]
    setters = [item for item in setters if item not in unreached and _is_known_beforehand(item)]
    fields.update(set(FIELD.findall(" ".join(value_of(item) or "" for item in setters))) - unknown)
    inputs = list(flow.iterfind("{*}input/{*}parameter"))
    temporary = (item for item in root.iterfind(".//{*}tempFields/*") if f"temp.{item.get('name')}" in fields)
    elements = {*unreached, *followed, *setters, *filter(_starts_as_a_constant, [*inputs, *temporary])}
    in_others = set(_INPUT.findall(" ".join(_texts_outside(root, elements))))
    names = {item.get("name", "") for item in inputs}
    return Followed(elements, {name for name in names if name in in_others or f"input.{name}" not in fields})


def _starts_as_a_constant(field: "Element") -> bool:
    return "{$" not in (initial_value(field) or "") and field.find(".//{*}expression") is None


def _texts_outside(root: "Element", skipped: "set[Element]") -> Iterator[str]:
    pending = [root]
    for element in pending:
        pending += (child for child in element if child not in skipped)
        yield element.text or ""


def _is_known_beforehand(element: "Element") -> bool:
    """Whether it is a plain text or just one field. A text with fields in it is lost if one is unknown."""
    value = value_of(element)
    return value is not None and ("{$" not in value or FIELD.fullmatch(value) is not None)
