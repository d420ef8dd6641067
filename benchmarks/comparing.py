"""`diff`, `describe`, `verify` and `--flowmap-base`, each against one dry run of the same package."""

import shutil
import subprocess
import zipfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import FLOWMAP, PYTEST, Command, heading, in_child, medians, row
from pytest_flowmap.files.node import parse_file


class Input(NamedTuple):
    size: int
    one_edit: tuple[bytes, bytes]
    """The last of these in the package is replaced."""
    promotion: dict[bytes, bytes]
    """Makes of the package what the target would export."""


INPUTS = {
    "trifacta": Input(5000, (b'"Header"', b'"Footer"'), {b"lake-dev": b"lake-prod", b"/dev": b"/prod"}),
    "atlas": Input(
        25_000,
        (b'"owner":"etl"', b'"owner":"other"'),
        {
            b"north": b"south",
            b'"orchard': b'"grove',
            b"nn-a": b"nn-b",
            # Only the database has no relationships.
            b'{},"classifications":[]': b'{},"classifications":[{"typeName":"north_replicated"}]',
        },
    ),
}


def run(folder: Path) -> None:
    columns = {}
    for platform, large in INPUTS.items():
        for size in (large.size // 10, large.size):
            case = in_child(f"inputs_{platform}.write_case", folder / f"{platform}{size}", size)
            columns[f"{platform}, {size:,}"] = _seconds(case, large)
    heading("Work", *columns)
    for work in next(iter(columns.values())):
        row(work, *(f"{cost[work]:.2f} s (×{cost[work] / cost['dry run']:.1f})" for cost in columns.values()))
    _time_unrelated_files(folder)


def _time_unrelated_files(folder: Path) -> None:
    commands: list[Command] = []
    for count in (0, 50_000):
        repository = folder / f"unrelated{count}"
        shutil.copytree(Path(__file__).parent.parent / "fixtures", repository)
        for number in range(count):
            file = repository / "other" / str(number % 500) / f"{number}.txt"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(str(number))
        for arguments in (("init",), ("add", "--all"), ("commit", "--message=Files"), ("gc",)):
            _git(repository, *arguments)
        commands.append([*PYTEST, "--flowmap-base=HEAD", repository / "team"])
    heading("`--flowmap-base` on fixtures/team", "Alone", "Beside 50,000 other files")
    row("elapsed", *(f"{cost.elapsed_seconds:.2f} s" for cost in medians(commands, folder)))


def _git(repository: Path, *arguments: str) -> None:
    settings = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0")
    subprocess.run(["git", *settings, *arguments], cwd=repository, check=True, capture_output=True)


def _seconds(case: Path, edits: Input) -> dict[str, float]:
    folder = case.parent
    package = folder / parse_file(case.read_bytes(), case).value["package"]
    edited, promoted = folder / "edited.zip", folder / "promoted.zip"
    _write_edited(package, edited, *edits.one_edit)
    _write_promoted(package, promoted, edits.promotion)
    _commit_edited_and_then_original(package, edited)
    same: dict[str, Command] = {
        "dry run": [FLOWMAP, "show", case, "--path", "$.platform"],
        "`describe`": [FLOWMAP, "describe", package],
        "`verify`": [FLOWMAP, "verify", case, promoted],
        "`pytest --flowmap`": [*PYTEST, "--flowmap"],
        "`--flowmap-base`, nothing changed": [*PYTEST, "--flowmap-base=HEAD"],
        "`--flowmap-base`, one value changed": [*PYTEST, "--flowmap-base=HEAD~1"],
    }
    different: dict[str, Command] = {
        "`diff`, one value changed": [FLOWMAP, "diff", package, edited],
        "`diff`, everything moved": [FLOWMAP, "diff", package, promoted],
        "`diff --json`, everything moved": [FLOWMAP, "diff", "--json", package, promoted],
    }
    costs = medians(list(same.values()), folder, runs=3)
    costs += medians(list(different.values()), folder, runs=3, status=1)
    return {work: cost.seconds for work, cost in zip(same | different, costs, strict=True)}


def _members(package: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(package) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _write(package: Path, members: dict[str, bytes]) -> None:
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def _write_edited(package: Path, edited: Path, old: bytes, new: bytes) -> None:
    members = _members(package)
    name = next(name for name in reversed(members) if old in members[name])
    before, _, after = members[name].rpartition(old)
    _write(edited, members | {name: before + new + after})


def _write_promoted(package: Path, promoted: Path, promotion: dict[bytes, bytes]) -> None:
    members = _members(package)
    for old, new in promotion.items():
        members = {name: data.replace(old, new) for name, data in members.items()}
    _write(promoted, members)


def _commit_edited_and_then_original(package: Path, edited: Path) -> None:
    original = package.read_bytes()
    _git(package.parent, "init")
    for content in (edited.read_bytes(), original):
        package.write_bytes(content)
        _git(package.parent, "add", "--all")
        _git(package.parent, "commit", "--message=Export")
