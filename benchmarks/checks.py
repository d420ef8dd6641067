"""What a case's own checks add to its dry run."""

import json
from pathlib import Path
from typing import Any

from benchmarks.measure import PYTEST, Command, heading, in_child, medians, row
from pytest_flowmap.files.node import parse_file

Keys = dict[str, Any]

PLAIN = {"expect": [{"path": "$.platform", "equals": "atlas"}]}
WORDS = ("dev", "test", "uat", "sandbox")
REGEXES = (r"{}\d+", r"(?i)\b{}\b", r"^{}_", r"-(?:{}|old)$", r"[a-z]+\.{}\.")


def filters() -> list[Keys]:
    """Five each of: one match, every column, no match, and a regex on a name that never repeats."""
    expect: list[Keys] = []
    for number in range(5):
        table = f"@.typeName == 'hive_table' && @.attributes.name == 'crate_{number:06d}'"
        expect += [
            {"path": f"$.entities[?({table})].attributes.owner", "equals": "etl"},
            {
                "path": "$.entities[?(@.typeName == 'hive_column')].attributes.name",
                "not_contains": f"x{number}",
            },
            {"path": f"$.entities[?(@.attributes.owner == 'guest{number}')]", "absent": True},
            {"path": f"$.entities[?(@.attributes.qualifiedName =~ '@old{number}$')]", "absent": True},
        ]
    return expect


def run(folder: Path) -> None:
    heading("Work", "flowmap", "Without it", "Ratio", "Target", "Peak memory")
    small = in_child("inputs_atlas.write_case", folder / "small", 25_000)
    large = in_child("inputs_atlas.write_case", folder / "large", 100_000)
    _compare("20 filter assertions, 25,000 entities", small, {"expect": filters()}, 2.5)
    names = [{"path": "$..qualifiedName", "not_contains": "@east"}]
    _compare("`$..qualifiedName`, 25,000 entities", small, {"expect": names}, 2.5)
    absent = [{"path": "$..[?(@.owner == 'guest')]", "absent": True}]
    _compare("`$..[?(...)]` with `absent`, 100,000 entities", large, {"expect": absent}, "4, 1 GB")
    forbid = [{"matches": regex.format(word)} for regex in REGEXES for word in WORDS]
    _compare("20 regexes in `forbid`, 25,000 entities", small, {"forbid": forbid}, 1.5)
    _allowances(small)
    _stale(in_child("inputs_trifacta.write_case", folder / "trifacta", 5000))


def _allowances(case: Path) -> None:
    allow = [
        {"code": "forbidden", "subject": f"*.crate_{number:06d}*", "reason": "timing"}
        for number in range(1250)
    ]
    allow.append({"code": "forbidden", "subject": "hive_db:*", "reason": "timing"})
    found = PLAIN | {"forbid": ["etl"], "allow": [{"code": "forbidden", "subject": "*", "reason": "timing"}]}
    _compare("A `forbid` entry that gives 25,000 findings", case, found, "")
    _compare("1,250 `allow` entries for those, in place of one", case, {"allow": allow}, 1.5, found)


def _stale(case: Path) -> None:
    keys = parse_file(case.read_bytes(), case).value
    stale = [{"code": "untouched", "subject": f"input:gone_{n}.csv", "reason": "timing"} for n in range(500)]
    _compare(
        "500 stale allowances, 5,000 datasets", case, {"allow": [*keys.get("allow", []), *stale]}, 1.5, {}
    )
    swaps = [{"dataset": f"gone_{n}.csv", "set": {"bucket": "lake-prod"}} for n in range(500)]
    rules = {**keys["rules"], "swaps": swaps}
    _compare("500 misnamed swaps, 5,000 datasets", case, {"rules": rules}, 1.5, {}, status=1)


def _compare(work: str, case: Path, keys: Keys, target: object, base: Keys = PLAIN, status: int = 0) -> None:
    ours, theirs = _command(case, "measured", base | keys), _command(case, "baseline", base)
    cost, baseline = medians([ours, theirs], case.parent, runs=3, status=[status, 0])
    seconds = cost.seconds, baseline.seconds
    times = (f"{time:.2f} s" for time in seconds)
    row(work, *times, f"{seconds[0] / seconds[1]:.2f}", target, f"{cost.megabytes:.0f} MB")


def _command(case: Path, name: str, keys: Keys) -> Command:
    file = case.with_name(f"{name}.flowmap.json")
    file.write_text(json.dumps(parse_file(case.read_bytes(), case).value | keys))
    return [*PYTEST, "--flowmap", file]
