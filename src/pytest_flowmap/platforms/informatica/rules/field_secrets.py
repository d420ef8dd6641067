"""The secrets in a taskflow's fields. A secret loses its field's name when a step hands it on."""

from collections.abc import Iterator, Sequence

from pytest_flowmap.model.secrets import is_secret_setting, is_telling, secret_spans
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Value, evaluated
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Taskflow


def secrets_of(flow: Taskflow, given: dict[str, Value], states: Sequence[dict[str, Value]]) -> Iterator[str]:
    """Every value that a field with a secret's name gets, on any path.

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
        for text in {evaluated(value, fields) for fields in states}:
            # A value such as `true` in `use_password` has no spans.
            if text and is_secret_setting(name, text) and secret_spans(name, text):
                yield text
