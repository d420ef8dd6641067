"""A team's project: the whole run, one of its tests, and what each feature adds."""

import json
import shutil
from pathlib import Path

from benchmarks.inputs_team import write_team
from benchmarks.measure import (
    FLOWMAP,
    PYTEST,
    Command,
    Cost,
    heading,
    in_a_fresh_job,
    median_of,
    medians,
    once,
    row,
    with_plugin,
)
from benchmarks.targets import SAMPLES
from pytest_flowmap.files.node import parse_file

_EXAMPLES = Path(__file__).parent.parent / "examples/policies/flowmap.yaml"
_ENTRIES = 10_000
_EMPTY = "import pytest\n@pytest.mark.parametrize('number', range({}))\ndef test_empty(number): pass\n"
_ONLY_PARSING = """
import gc, io, pathlib, xml.etree.ElementTree as xml, zipfile, msgspec, pyjson5
def parse(name, data):
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as z: return [parse(m, z.read(m)) for m in z.namelist()]
    if name.endswith(".xml"): return xml.fromstring(data)
    if name.endswith(".json5"): return pyjson5.decode_buffer(data)
    if data.startswith((b"{", b"[")): return msgspec.json.decode(data)
gc.disable()
for pattern in ("exports/*.zip", "cases/golden/*/*.json"):
    for file in pathlib.Path("plain").glob(pattern): parse(file.name, file.read_bytes())
gc.enable()
"""
_BUSY = """
import time
def pytest_runtest_call():
    end = time.process_time() + {}
    while time.process_time() < end: pass
"""
_WITHOUT_THE_SEARCH = """
def pytest_collection_finish():
    import pytest, without_search
    without_search.switch_off(pytest.MonkeyPatch())
"""
# These and the eight of the manual make twenty.
_MORE_POLICIES = [
    {"path": "$.locations[?(@.kind == 'storage')].after", "not_contains": "/tmp/"},
    {"path": "$.locations[?(@.kind == 'connection')].after", "not_matches": "(?i)sandbox"},
    {"path": "$.locations[?(@.kind == 'database')].after", "not_matches": "(?i)scratch"},
    {"path": "$.locations[*].after", "not_contains": "ftp://"},
    {"path": "$.findings[?(@.code == 'manual-step')]", "absent": True},
    {"path": "$.inputs[*].name", "not_matches": "(?i)copy of"},
    {"path": "$.outputs[*].uri", "not_contains": ".xls"},
    {"path": "$.connections[*].vendor", "not_equals": "teradata", "optional": True},
    {"path": "$.tasks[*].name", "not_matches": "(?i)untitled"},
    {"path": "$.tasks[*].path", "not_contains": "Sandbox"},
    {"path": "$.mappings[*].name", "not_matches": "(?i)untitled"},
    {"path": "$.entities[?(@.typeName == 'hive_table')].attributes.owner", "type": "string"},
]


def run(folder: Path) -> None:
    if not SAMPLES.exists():
        print(f"\nA team's project is not timed: it needs the real packages in {SAMPLES}.")
        return
    plain = write_team(folder / "plain")
    once([*PYTEST, "--flowmap-update"], plain)
    gate: Command = [*PYTEST, "--flowmap", "--rootdir"]
    projects = [plain, _with_policies(plain), _with_baseline(plain), _without_the_search(plain)]
    commands = [[*gate, project, project] for project in projects]
    commands += [
        [*gate, plain, plain, "--flowmap-report=report.html"],
        [*PYTEST, _empty_tests(folder / "floor", 300, _ONLY_PARSING)],
    ]
    whole, with_policies, with_baseline, unsearched, reported, floor = medians(commands, folder, runs=15)
    heading("Work", "Against", "flowmap", "That", "Ratio", "Target")
    _row("The project's 301 tests", "empty tests that only parse each package and golden", whole, floor, 2.5)
    pair = (
        [*gate, plain, plain / "cases/p80.flowmap.yaml", "-k", "prod"],
        [*PYTEST, _empty_tests(folder / "one", 1)],
    )
    _row("One of its tests", "one empty test", *medians(list(pair), folder, runs=15), 1.4)
    rounds = [[in_a_fresh_job(command, folder) for command in pair] for _ in range(9)]
    _row(
        "The same in a fresh CI job",
        "one empty test, likewise",
        *map(median_of, zip(*rounds, strict=True)),
        1.5,
    )
    _row("The project with an HTML report", "the same without", reported, whole, 1.2)
    _row("The project", "the same without searching every string", whole, unsearched, 1.1)
    _row("The project with 20 policies", "the same without", with_policies, whole, 1.2)
    _row(
        f"The project with a baseline of {_ENTRIES:,} entries", "the same without", with_baseline, whole, 1.1
    )
    _row("`init --project` on 500 packages", "testing each once", *_starting(folder / "large"), 1)
    _two_workers(folder)


def _row(work: str, against: str, cost: Cost, baseline: Cost, target: float) -> None:
    ratio = cost.seconds / baseline.seconds
    row(work, against, f"{cost.seconds:.2f} s", f"{baseline.seconds:.2f} s", f"{ratio:.2f}", target)


def _empty_tests(folder: Path, count: int, conftest: str = "") -> Path:
    folder.mkdir()
    (folder / "test_empty.py").write_text(_EMPTY.format(count))
    (folder / "conftest.py").write_text(conftest)
    return folder


def _without_the_search(plain: Path) -> Path:
    project = Path(shutil.copytree(plain, plain.with_name("unsearched")))
    shutil.copy(Path(__file__).with_name("without_search.py"), project)
    (project / "conftest.py").write_text(_WITHOUT_THE_SEARCH)
    return project


def _with_policies(plain: Path) -> Path:
    project = Path(shutil.copytree(plain, plain.with_name("policies")))
    policies = [*parse_file(_EXAMPLES.read_bytes(), _EXAMPLES).value["policies"], *_MORE_POLICIES]
    named = [
        {"name": f"policy-{number}", "reason": "Timed.", **policy, "severity": "warning"}
        for number, policy in enumerate(policies)
    ]
    with open(project / "flowmap.yaml", "a") as file:
        file.write(f"policies: {json.dumps(named)}\n")
    return project


def _with_baseline(plain: Path) -> Path:
    """Its entries belong to tests of another environment, so that the run has the same findings."""
    project = Path(shutil.copytree(plain, plain.with_name("baseline")))
    entries = [
        {
            "test": f"cases/p{number % 100:02}.flowmap.yaml::p{number % 100:02}[qa]",
            "code": "misplaced",
            "subject": f"input:file_{number}.csv",
            "before": f"s3://lake-dev/in/file_{number}.csv",
            "after": f"s3://lake-dev/in/file_{number}.csv",
        }
        for number in range(_ENTRIES)
    ]
    (project / "flowmap-baseline.json").write_text(json.dumps({"format": 1, "entries": entries}))
    return project


def _starting(folder: Path) -> list[Cost]:
    tested = write_team(folder / "tested", 500, ["prod"])
    once([*PYTEST, "--flowmap-update"], tested)
    empty = folder / "empty"
    empty.mkdir()
    return [
        once([FLOWMAP, "init", "--project", tested / "exports"], empty),
        once([*PYTEST, "--flowmap"], tested),
    ]


def _two_workers(folder: Path) -> None:
    project = write_team(folder / "workers", 1000)
    once([*PYTEST, "--flowmap-update"], project)
    shared, alone = _with_and_without_workers(project, "--flowmap")
    _row("1,000 packages with `-n 2`, by the clock", "one process", shared, alone, 0.65)

    # What xdist achieves here on tests that take as long and have no work in common.
    control = _empty_tests(folder / "control", 3000)
    overhead = once(PYTEST, control).seconds
    (control / "conftest.py").write_text(_BUSY.format((alone.seconds - overhead) / 3000))
    _row(
        "As many tests without flowmap, with `-n 2`", "one process", *_with_and_without_workers(control), 0.65
    )


def _with_and_without_workers(project: Path, *options: str) -> list[Cost]:
    costs = medians([[*with_plugin("xdist"), *options, "-n2"], [*PYTEST, *options]], project, runs=3)
    return [cost._replace(seconds=cost.elapsed_seconds) for cost in costs]
