"""GitHub Actions workflow commands, which put each error on the line that caused it."""

from collections.abc import Iterator

from pytest_flowmap.model.text import printable
from pytest_flowmap.reports.run import Run, in_checkout

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}
# GitHub shows ten of each level for a step.
_MOST = 50


def annotations(run: Run) -> Iterator[str]:
    for level in ("error", "warning"):
        distinct = {(r.code, r.text, r.position): r for r in run.remarks() if r.level == level}
        for remark in list(distinct.values())[:_MOST]:
            file, line = in_checkout(remark.position) if remark.position else (None, None)
            properties = {"file": file, "line": line, "title": f"flowmap {remark.code}"}
            listing = ",".join(
                f"{key}={str(v).translate(_IN_PROPERTY)}" for key, v in properties.items() if v
            )
            message = "\n".join(map(printable, [*remark.text.split("\n"), remark.test]))
            yield f"::{level} {listing}::{message.translate(_IN_MESSAGE)}"
