"""The secrets in a taskflow's fields. A secret loses its field's name when a step hands it on."""

from collections.abc import Iterator, Sequence

from pytest_flowmap.model.secrets import is_telling, secret_texts
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Value, evaluated
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Taskflow


def secrets_of(flow: Taskflow, given: dict[str, Value], states: Sequence[dict[str, Value]]) -> Iterator[str]:
    """Every secret that a field's name shows in the values that it gets, on any path.

    `states` are the fields' values with which a formula may be worked out.
    """
    values = [*flow.inputs.items(), *given.items()]
    for field, setters in flow.setters.items():
        values += [(field.partition(".")[2], setter.value) for setter in setters]
    for step in flow.subflows:
        values += [(item.name, item.value) for item in step.assignments]
    for name, value in values:
        if not is_telling(name):
            continue
        for text in {evaluated(value, fields) or "" for fields in states}:
            yield from secret_texts(name, text)
