"""Which paths a taskflow takes in the source, and which of their steps is the counterpart of a step here."""

import re
from collections.abc import Sequence, Set

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.places import Places
from pytest_flowmap.model.regexes import any_of
from pytest_flowmap.model.text import has_word
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Assignment, Value

Assignments = tuple[Assignment, ...]

_IN_FULL = {
    "dev": "development",
    "test": "testing",
    "stg": "staging",
    "prd": "production",
    "prod": "production",
}


def is_name_of(environment: str | None, value: Value) -> bool:
    return bool(value and environment and value.lower() == environment.lower())


def _is_about_the_environment(name: str, value: Value, exported: Value, log: Log) -> bool:
    """As `env=live`, `is_prod=true` and `target=production` are."""
    environments = [each.lower() for each in (log.environment, log.source) if each]
    spellings = {*environments, *(_IN_FULL.get(each, each) for each in environments)}
    if any(has_word(name, word) for word in ("env", "environment", *spellings)):
        return True
    return any(text.lower() in spellings for text in (value, exported) if text)


def deciding_in_source(name: str, value: Value, exported: Value, compared: Set[str], log: Log) -> Value:
    """What the input `name`, which decides with `value` here, decides with in the source.

    Only an input that names the environment differs. With `mode=full`, the source takes the same path.
    `compared` has the texts that the Decision steps test for.
    """
    if value and (in_its_row := _source_values(log.places).get(value)):
        return in_its_row
    if not is_name_of(log.environment, value):
        # Without a table any other path passes as a move, so these signs are too weak there.
        return exported if log.places and _is_about_the_environment(name, value, exported, log) else value
    if spellings := sorted(text for text in compared if is_name_of(log.source, text)):
        return log.source if log.source in spellings else spellings[0]
    # The taskflow may have its own word for the source, such as `sandbox`.
    environments = (log.environment, *(log.places.environments if log.places else ()))
    if exported in compared and not any(is_name_of(each, exported) for each in environments):
        return exported
    return log.source or exported


def counterparts(
    ours: Sequence[Assignments], theirs: Sequence[Assignments], places: Places | None
) -> list[Assignments | None]:
    """For each start of one task here, its start in the source. None if that cannot be told.

    Two starts that differ only as the table says are a pair in any order. The rest are paired by their order.
    """
    left, old = list(theirs), _source_values(places)
    paired: list[Assignments | None] = []
    for start in ours:
        expected = _moved_back(start, old)
        same = next((each for each in left if set(each) == expected), None)
        if same is not None:
            left.remove(same)
        paired.append(same)
    if len(ours) != len(theirs):
        return paired
    return [left.pop(0) if each is None else each for each in paired]


def _moved_back(start: Assignments, old: dict[str, str]) -> set[Assignment]:
    if not old:
        return set(start)
    new = re.compile(any_of(list(old)))
    return {
        item._replace(value=item.value and new.sub(lambda match: old[match[0]], item.value)) for item in start
    }


def _source_values(places: Places | None) -> dict[str, str]:
    """The source's value for each value of the tested environment."""
    if places is None:
        return {}
    rows = (row.values for row in places.table.rows)
    pairs = ((row.get(places.environment), row.get(places.source)) for row in rows)
    # Sorted, so that the order of the rows does not matter if two have the same value.
    return dict(sorted((new, old) for new, old in pairs if new and old))
