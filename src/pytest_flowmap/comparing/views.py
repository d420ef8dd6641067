"""Compares predicted states, and parts of result documents, subject by subject."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from pytest_flowmap.comparing.compare import Comparison
from pytest_flowmap.comparing.edits import indexes_not_in
from pytest_flowmap.files.jsontext import canonical
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.parts import Part
from pytest_flowmap.model.subjects import Subject, made_unique

REST = Subject("result", "$")
"""The subject for all data that has no subject of its own. Its one field is `$`."""

# Lists up to this length keep the items that both sides have. Those help to tell a rename from a removal, but
# cost time.
_LONGEST_KEPT_WHOLE = 1000

Item = tuple[Subject, dict[str, Any]]
SubjectOf = Callable[[str, dict[str, Any]], Subject | None]


def view_differences(
    old: Any, new: Any, subject_of: SubjectOf, masker: Masker, key: str = ""
) -> Iterator[Difference]:
    """Compares two values, ignoring the order of subjects. `key` is the nearest key above the values."""
    old, new = without_shared_items(old, new, subject_of, key)
    old_items: list[Item] = []
    new_items: list[Item] = []
    old_rest = Part(REST, {"$": _take_items(old, key, subject_of, old_items)})
    new_rest = Part(REST, {"$": _take_items(new, key, subject_of, new_items)})
    old_parts = _parts(old_items, new_items)
    new_parts = _parts(new_items, old_items)
    return iter(Comparison([*old_parts, old_rest], [*new_parts, new_rest], masker))


def without_shared_items(old: Any, new: Any, subject_of: SubjectOf, key: str = "") -> tuple[Any, Any]:
    """Drops the items that both sides have from long lists of subjects."""
    if isinstance(old, dict) and isinstance(new, dict):
        old, new = dict(old), dict(new)
        for name in old.keys() & new.keys():
            old[name], new[name] = without_shared_items(old[name], new[name], subject_of, name)
    elif isinstance(old, list) and isinstance(new, list) and len(new) > _LONGEST_KEPT_WHOLE:
        has_subjects = isinstance(new[0], dict) and subject_of(key, new[0]) is not None
        if has_subjects:
            old_texts, new_texts = list(map(canonical, old)), list(map(canonical, new))
            old = [old[index] for index in indexes_not_in(old_texts, new_texts)]
            new = [new[index] for index in indexes_not_in(new_texts, old_texts)]
    return old, new


def _take_items(value: Any, key: str, subject_of: SubjectOf, items: list[Item]) -> Any:
    """Moves each object that has a subject into `items`, and returns the rest."""
    if isinstance(value, list):
        rest = [_take_items(item, key, subject_of, items) for item in value]
        return [left for left, item in zip(rest, value, strict=True) if left is not None or item is None]
    if not isinstance(value, dict):
        return value
    if key and (subject := subject_of(key, value)):
        items.append((subject, value))
        return None
    return {name: _take_items(item, name, subject_of, items) for name, item in value.items()}


def _parts(items: list[Item], others: list[Item]) -> list[Part]:
    """The items as parts.

    Where a name repeats, only the items that the other side lacks are kept, numbered.
    """
    counts = Counter(subject for subject, _ in items) | Counter(subject for subject, _ in others)
    namesakes = [(subject, item) for subject, item in items if counts[subject] > 1]
    contents = (canonical(item) for _, item in namesakes)
    other_contents = (canonical(item) for subject, item in others if counts[subject] > 1)
    unequal = [namesakes[index] for index in indexes_not_in(contents, other_contents)]
    subjects = made_unique((subject, None) for subject, _ in unequal)
    numbered = [Part(subject, item) for subject, (_, item) in zip(subjects, unequal, strict=True)]
    return [Part(subject, item) for subject, item in items if counts[subject] == 1] + numbered
