"""The file `flowmap-baseline.json`: the errors that a project had when it switched the gate on."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.files.disk import read_bytes, write_atomically
from pytest_flowmap.files.node import parse_file
from pytest_flowmap.files.source import current_source
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.text import shown

BASELINE_FILE = "flowmap-baseline.json"
FORMAT = 2
"""Format 1 had no `environments`."""

_ADVICE = "The baseline is left as it is. Restore it from version control, or delete it to record it anew."


class KnownError(Struct, frozen=True, order=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One entry. All its values are masked, and empty where they do not apply."""

    test: str
    code: str
    subject: str
    policy: str = ""
    before: str = ""
    after: str = ""
    mode: str = ""
    found: str = ""
    member: str = ""
    """For a finding across tests: the test that it is about."""
    environments: tuple[str, ...] = ()
    """For a row of places: those whose values are faulty."""

    def as_kept_in(self, entries: Counter["KnownError"]) -> "KnownError":
        """This entry, or else its form in format 1, which accepts the fault in any environment."""
        return self if entries[self] or not self.environments else replace(self, environments=())


class _Stored(Struct, forbid_unknown_fields=True):
    format: Literal[1, 2]
    entries: list[KnownError]


class Baseline(NamedTuple):
    file: Path
    by_test: dict[str, list[KnownError]]


def read_baseline(file: Path) -> Baseline | None:
    current_source().need(file)
    if not os.path.lexists(file):
        return None
    try:
        root = parse_file(read_bytes(file), file)
        format: Any = root.value.get("format", FORMAT) if isinstance(root.value, dict) else FORMAT
        is_later = isinstance(format, int) and format > FORMAT
        stored = None if is_later else root.convert(_Stored)
    except FlowmapError as error:
        raise FlowmapError(f"{error.message} {_ADVICE}", error.position or Position(file)) from None
    if stored is None:
        message = f"The baseline has format {shown(format)}, and this release reads formats 1 to {FORMAT}."
        raise FlowmapError(f"{message} Upgrade flowmap.", Position(file))
    by_test: dict[str, list[KnownError]] = {}
    for entry in stored.entries:
        by_test.setdefault(entry.test, []).append(entry)
    return Baseline(file, by_test)


def write_baseline(file: Path, entries: Iterable[KnownError]) -> None:
    """Writes one entry on each line, so that diffs and merges show whole entries."""
    lines = [
        b"\n    " + msgspec.json.format(msgspec.json.encode(entry), indent=0) for entry in sorted(entries)
    ]
    write_atomically(file, b'{\n  "format": %d,\n  "entries": [%s\n  ]\n}\n' % (FORMAT, b",".join(lines)))
