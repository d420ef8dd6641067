"""Compares a result with its golden file, and writes that file."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pytest_flowmap.cases.test import Golden
from pytest_flowmap.checks.document import Document
from pytest_flowmap.checks.goldens.formats import FORMAT, MASKED_SINCE, SORTED_SINCE
from pytest_flowmap.checks.goldens.snapshots import Snapshot, take_snapshot
from pytest_flowmap.files.disk import read_bytes, write_atomically
from pytest_flowmap.files.jsontext import parse_json, pretty
from pytest_flowmap.files.jsonvalues import same
from pytest_flowmap.model.errors import FlowmapError, Position, display_path
from pytest_flowmap.model.secrets import MASK
from pytest_flowmap.model.text import shown
from pytest_flowmap.model.verdict import Problem


class _Stored(NamedTuple):
    format: int
    value: Any


def compare_golden(golden: Golden, document: Document) -> Problem | None:
    stored = _read(golden.file)
    snapshot = take_snapshot(golden, document, stored.format if stored else FORMAT)
    if stored is None:
        advice = "Run pytest with --flowmap-update, review the file and commit it."
        title = f"The golden `{display_path(golden.file)}` is missing."
        return Problem("golden", title, golden.node.position, (advice,))
    if same(stored.value, snapshot.value):
        return None
    # A passing test does not need these.
    from pytest_flowmap.checks.goldens.differences import golden_lines
    from pytest_flowmap.checks.goldens.spelling import Speller

    snapshot = Speller(stored.format, document.dry_run).as_stored(stored.value, snapshot)
    if same(stored.value, snapshot.value):
        return None
    lines = (
        *golden_lines(stored.value, snapshot, document),
        "If this is intended, run pytest with --flowmap-update.",
    )
    title = f"The result differs from the golden `{display_path(golden.file)}`."
    return Problem("golden", title, golden.node.position, lines)


def update_golden(golden: Golden, snapshot: Snapshot) -> Path | None:
    """Writes the golden if it has changed. Returns its file, or None if it was not written."""
    stored = _read(golden.file)
    if stored and same(stored.value, snapshot.value) and not _gains_by_an_update(stored):
        return None
    write_atomically(golden.file, pretty({"format": FORMAT, "value": snapshot.value}, sort_keys=True))
    return golden.file


def _gains_by_an_update(stored: _Stored) -> bool:
    """Whether an unchanged golden should get the new format, because its old one is compared less
    strictly.
    """
    return stored.format < SORTED_SINCE or (stored.format < MASKED_SINCE and MASK in str(stored.value))


def _read(file: Path) -> _Stored | None:
    if not os.path.exists(file):
        return None
    advice = "The file was not changed. Delete it to record it again."
    data = read_bytes(file)
    try:
        stored = parse_json(data, file)
    except FlowmapError as error:
        raise FlowmapError(f"{error.message} {advice}", error.position) from None
    version = stored.get("format", FORMAT) if isinstance(stored, dict) else FORMAT
    if isinstance(version, bool) or version not in range(1, FORMAT + 1):
        message = f"The golden has format {shown(version)}, and this release reads formats 1 to {FORMAT}."
        raise FlowmapError(f"{message} Upgrade flowmap.", Position(file))
    if not isinstance(stored, dict) or stored.keys() != {"format", "value"}:
        message = "This is not a golden, which has the keys `format` and `value`."
        raise FlowmapError(f"{message} {advice}", Position(file))
    return _Stored(version, stored["value"])
