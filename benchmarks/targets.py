"""The figures that have a target."""

import gzip
import json
import shutil
import sys
from pathlib import Path

from benchmarks.measure import FLOWMAP, PYTEST, Command, heading, in_child, medians, once, row, with_plugin

# Third-party exports are not shipped. Their rows are left out where they are absent.
SAMPLES = Path(__file__).resolve().parents[2] / "shared"

PARSE_FLOOR = """
import gc, sys, zipfile, orjson
gc.disable()
with zipfile.ZipFile(sys.argv[1]) as archive:
    members = [orjson.loads(archive.read(name)) for name in archive.namelist()]
"""
# Each logs the time from reading the golden to having the difference.
DIFFERENCE = """
import json, sys, time
from pathlib import Path
from pytest_flowmap.cases.loader import load_tests
from pytest_flowmap.checks.document import Document
from pytest_flowmap.checks.goldens.differences import golden_lines
from pytest_flowmap.checks.goldens.snapshots import take_snapshot
from pytest_flowmap.engine import dry_run
from pytest_flowmap.files.jsontext import gc_paused, parse_json
(test,) = load_tests(Path(sys.argv[1]), {})
document = Document(dry_run(test))
snapshot = take_snapshot(test.golden, document)
start = time.process_time()
if sys.argv[2] == "flowmap":
    with gc_paused():
        stored = parse_json(test.golden.file.read_bytes(), test.golden.file)["value"]
        assert "hive_" in golden_lines(stored, snapshot, document)[0]
else:
    from deepdiff import DeepDiff
    assert DeepDiff(json.loads(test.golden.file.read_bytes())["value"], snapshot.value)
with open(sys.argv[2], "a") as log:
    print(time.process_time() - start, file=log)
"""
TRIFACTA_ALLOW = "allow: [{code: untouched, subject: 'output:*', reason: a shared table}]\n"
TRIFACTA_PLACES = """\
source: dev
environments: [prod]
places:
  storage:
    - dev: &bucket gs://dataprep-staging-8def7558-3515-491a-bdea-1932b91b14c4
      prod: *bucket
      same: each release has its folder
  databases:
    - {dev: &data qwiklabs-gcp-03-5c69e4ed2eda.Dataprep, prod: *data, same: a shared table}
"""
TRIFACTA_CASE = r"""
  - name: case {n}
    rules:
      valueImportRules:
        - {{type: fileLocation, on: '//(gsp050|jobrun)//', with: /release-{n}/}}
    expect:
      - {{path: "$.inputs[*].path", starts_with: /release-{n}/}}
      - {{path: "$.inputs[?(@.name == 'lab_customers.csv')].uri", ends_with: /release-{n}/lab_customers.csv}}
      - {{path: "$.outputs[*]", count: 2}}
    golden: true"""


def run(folder: Path) -> None:
    heading("Work", "Baseline", "flowmap", "Baseline's time", "Ratio", "Peak memory")
    if SAMPLES.is_dir():
        _many_cases(folder / "cases")
        _real_atlas(folder)
    for layout in ("nested", "flat"):
        case = in_child("inputs_atlas.write_case", folder / layout, 100_000, layout)
        _against_floor(f"Atlas, 100,000 entities, {layout}", case, case.with_name("orchard.zip"))
        if layout == "nested":
            _show_and_report(case)
    _difference(in_child("inputs_atlas.write_case", folder / "difference", 25_000))
    _unflagged(folder / "unflagged")


def _compare(work: str, baseline: str, ours: Command, theirs: Command, folder: Path) -> None:
    cost, base = medians([ours, theirs], folder)
    ratio = cost.seconds / base.seconds
    row(
        work,
        baseline,
        f"{cost.seconds:.2f} s",
        f"{base.seconds:.2f} s",
        f"{ratio:.2f}",
        f"{cost.megabytes:.0f} MB",
    )


def _many_cases(folder: Path) -> None:
    folder.mkdir()
    package = json.dumps(str(SAMPLES / "trifacta/real/v09.7_gs_bigquery.zip"))
    cases = "".join(TRIFACTA_CASE.format(n=n) for n in range(1000))
    (folder / "test_empty.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(1000)))
    ours, theirs = [*PYTEST, "--flowmap", "many.flowmap.yaml"], [*PYTEST, "test_empty.py"]
    once(theirs, folder)
    for work, keys in (("1,000 Trifacta cases", TRIFACTA_ALLOW), ("The same with `places`", TRIFACTA_PLACES)):
        text = f"package: {package}\ntarget: {{deployment: 1}}\n{keys}cases:{cases}"
        (folder / "many.flowmap.yaml").write_text(text)
        once([*ours, "--flowmap-update"], folder)
        _compare(work, "1,000 empty tests", ours, theirs, folder)
    shutil.copy(Path(__file__).with_name("by_hand.py"), folder / "test_by_hand.py")
    shutil.copy(json.loads(package), folder / "export.zip")
    by_hand = [*with_plugin("syrupy"), "test_by_hand.py"]
    once([*by_hand, "--snapshot-update"], folder)
    _compare("The same by hand, with jsonpath-ng and syrupy", "1,000 empty tests", by_hand, theirs, folder)


def _real_atlas(folder: Path) -> None:
    real = SAMPLES / "atlas/real"
    (folder / "types.json").write_bytes(gzip.decompress((real / "stock-typedefs.json.gz").read_bytes()))
    for name in ("replicate", "legacy-cluster"):
        case = {
            "package": str(real / "DefaultDB-3-New.zip"),
            "rules": {"request": str(real / f"DefaultDB-3-New.{name}.request.json")},
            "target": {"types": "types.json", "version": "3.0"},
            # `show` then exits with 0, and has done no less work.
            "allow": [{"code": code, "subject": "*", "reason": "timing"} for code in _ATLAS_ERRORS],
        }
        (file := folder / f"{name}.flowmap.json").write_text(json.dumps(case))
        _against_floor(f"Atlas, real export of 25,228 entities, `{name}`", file, Path(case["package"]))


_ATLAS_ERRORS = (
    "leftover",
    "broken-path",
    "unused-rule",
    "collision",
    "dropped",
    "invalid-entity",
    "ignored-rule",
)


def _against_floor(work: str, case: Path, package: Path) -> None:
    ours: Command = [FLOWMAP, "show", case, "--path", "$.types"]
    _compare(work, "parse floor", ours, [sys.executable, "-c", PARSE_FLOOR, package], case.parent)


def _show_and_report(case: Path) -> None:
    show: Command = [FLOWMAP, "show", case]
    _compare("`flowmap show` on those", "their dry run", show, [*show, "--path", "$.types"], case.parent)
    gate: Command = [*PYTEST, "--flowmap", case]
    reported: Command = [*gate, "--flowmap-report=report.html"]
    _compare("An HTML report on those", "the run without it", reported, gate, case.parent)


def _difference(case: Path) -> None:
    case.write_text(json.dumps({**json.loads(case.read_text()), "golden": {"file": "golden.json"}}))
    once([*PYTEST, "--flowmap-update", case], case.parent)
    golden = case.with_name("golden.json")
    before, _, after = golden.read_bytes().rpartition(b'"owner": "etl"')
    golden.write_bytes(before + b'"owner": "other"' + after)
    names = ("flowmap", "deepdiff")
    whole = medians([[sys.executable, "-c", DIFFERENCE, case, name] for name in names], case.parent)
    alone = [sorted(map(float, case.with_name(name).read_text().split()))[2] for name in names]
    for work, (ours, theirs) in (
        ("One changed value in a golden of 25,000 entities: the comparison", alone),
        ("The same: the whole process, with the dry run", [cost.seconds for cost in whole]),
    ):
        row(work, "DeepDiff on it all", f"{ours:.2f} s", f"{theirs:.1f} s", f"1/{theirs / ours:.0f}", "")


def _unflagged(folder: Path) -> None:
    folder.mkdir()
    (folder / "test_empty.py").write_text("def test_empty(): pass\n")
    # pyfakefs, which flowmap depends on, is a plugin too.
    commands = [PYTEST, [*PYTEST, "-pno:fakefs"], [*PYTEST, "-pno:fakefs", "-pno:flowmap"]]
    both, alone, neither = medians(commands, folder, runs=41)
    for work, cost in (("pytest without `--flowmap`", both), ("The same with `-p no:fakefs`", alone)):
        more = f"{(cost.seconds - neither.seconds) * 1000:+.0f} ms"
        row(
            work,
            "pytest without either plugin",
            f"{cost.seconds:.3f} s",
            f"{neither.seconds:.3f} s",
            more,
            "",
        )
