"""Says how a result differs from its golden."""

from itertools import islice
from typing import Any

from pytest_flowmap.checks.document import Document
from pytest_flowmap.checks.goldens.snapshots import Snapshot
from pytest_flowmap.comparing.text import SECRET_CHANGED, around_difference, changed_lines, has_lines
from pytest_flowmap.comparing.views import REST, view_differences
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.text import shown

_SHOWN = 12


def golden_lines(stored: Any, snapshot: Snapshot, document: Document) -> list[str]:
    """Describes the differences from a golden that is already known to differ."""
    subject_of, masker = document.prediction.subject_of, document.dry_run.masker
    differences = view_differences(stored, snapshot.value, subject_of, masker, snapshot.key)
    first = list(islice(differences, _SHOWN + 1))
    lines = [line for difference in first[:_SHOWN] for line in _lines(difference)]
    if len(first) > _SHOWN:
        lines.append("and more")
    return lines or ["The golden has the same items, in another order."]


def _lines(difference: Difference) -> list[str]:
    name, before, after = _name(difference), difference.before, difference.after
    if difference.change == "added":
        return [f"{name} is not in the golden: {shown(after, 120)}"]
    if difference.change == "removed":
        return [f"{name} is only in the golden: {shown(before, 120)}"]
    if difference.is_secret and before == after:
        return [f"{name}: {SECRET_CHANGED}"]
    if has_lines(before, after):
        return [f"{name} (- golden, + found)", *(f"  {line}" for line in changed_lines(before, after))]
    if isinstance(before, str) and isinstance(after, str):
        before, after = around_difference(before, after)
    return [name, f"  golden  {shown(before, 300)}", f"  found   {shown(after, 300)}"]


def _name(difference: Difference) -> str:
    if difference.subject == str(REST):
        return str(difference.field)
    kind, _, name = difference.subject.partition(":")
    return f"{kind} `{name}`: {difference.field}" if difference.field else f"{kind} `{name}`"
