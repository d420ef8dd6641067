"""Selects the part of the result document that a golden stores."""

from typing import Any, NamedTuple

from pytest_flowmap.cases.test import Golden
from pytest_flowmap.checks.document import Document, nearest_key
from pytest_flowmap.checks.goldens.formats import FORMAT, MASKED_SINCE, SORTED_SINCE, OlderDocument
from pytest_flowmap.files.jsontext import Steps, canonical
from pytest_flowmap.model.prediction import Prediction


class Snapshot(NamedTuple):
    value: Any
    place: Steps = ()
    """The path to the value in the document. For a list of matches, it is the path to the first."""

    @property
    def key(self) -> str:
        """The nearest key above the value, which says what kind of thing the value is."""
        return nearest_key(self.place)


def take_snapshot(golden: Golden, document: Document, format: int = FORMAT) -> Snapshot:
    """What a golden of that format would store.

    For formats before `MASKED_SINCE` the values are not masked, since those masked other parts of a text.
    """
    is_masked = format >= MASKED_SINCE
    if format < FORMAT:
        document = OlderDocument(document.dry_run, format)
    # `paths` loads jsonpath-ng, which the default golden does not need.
    if golden.options.path is not None:
        from pytest_flowmap.checks.goldens.paths import at_path

        return Snapshot(*at_path(golden, document, is_masked=is_masked))
    view = document.view
    stored = document.dry_run.masker.json(view) if is_masked else view
    if golden.options.ignore:
        from pytest_flowmap.checks.goldens.paths import after_ignore

        stored = after_ignore(golden, document, {(key,): (key,) for key in view}, view, stored)
    return Snapshot(_stable_view(stored, document.prediction) if format >= SORTED_SINCE else stored)


def _stable_view(view: dict[str, Any], prediction: Prediction) -> dict[str, Any]:
    """The predicted state, sorted by subject and without server ids, so that a new export gives the same."""
    stable = dict(prediction.without_server_ids(view))
    for key, items in stable.items():
        if isinstance(items, list) and len(items) > 1 and all(isinstance(item, dict) for item in items):
            subjects = [prediction.subject_of(key, item) for item in items]
            if all(subjects):
                stable[key] = _sorted_by_name(items, list(map(str, subjects)))
    return stable


def _sorted_by_name(items: list[Any], names: list[str]) -> list[Any]:
    """Items with the same name are sorted by their content."""
    by_name: dict[str, list[Any]] = {}
    for name, item in zip(names, items, strict=True):
        by_name.setdefault(name, []).append(item)
    for namesakes in by_name.values():
        if len(namesakes) > 1:
            namesakes.sort(key=canonical)
    return [item for name in sorted(by_name) for item in by_name[name]]
