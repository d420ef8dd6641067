"""Writes the files of `emit`. A manifest lists them, so that the user's own files are never replaced."""

import hashlib
import os
import posixpath
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from pytest_flowmap.cli.selection import Selection
from pytest_flowmap.engine.inputs import readers_of
from pytest_flowmap.files.archive import Folder
from pytest_flowmap.files.disk import read_bytes
from pytest_flowmap.files.folderswap import folders_above, swap_files
from pytest_flowmap.files.jsontext import parse_json
from pytest_flowmap.model.errors import FlowmapError, Position, display_path
from pytest_flowmap.model.text import listed

_MOVE_IT = "Move it away, or name another folder with --out"
MANIFEST = "flowmap-manifest.json"
FORMAT = 1


class EmittedTest(Struct, forbid_unknown_fields=True):
    test: str
    environment: str | None
    platform: str
    package: str
    package_sha256: str
    folder: str
    files: dict[str, str]
    """Each file's SHA-256, by its path relative to the manifest's folder."""


class Manifest(Struct, forbid_unknown_fields=True):
    format: int
    tests: list[EmittedTest]


class _AnyManifest(Struct):
    format: int


def earlier_files(out: Path) -> dict[str, str]:
    """What the last emit into this folder wrote, with each file's SHA-256."""
    file = out / MANIFEST
    if not os.path.lexists(file):
        return {}
    advice = "Empty the folder, or name another."
    try:
        content = parse_json(read_bytes(file), file)
        is_later = msgspec.convert(content, _AnyManifest).format != FORMAT
        manifest = None if is_later else msgspec.convert(content, Manifest)
    except (FlowmapError, msgspec.ValidationError):
        message = f"The manifest is damaged or edited, so the files of the last emit are not known. {advice}"
        raise FlowmapError(message, Position(file)) from None
    if manifest is None:
        raise FlowmapError(f"The manifest is from a later release of flowmap. {advice}", Position(file))
    return {name: digest for test in manifest.tests for name, digest in test.files.items()}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def package_sha256(package: Path, out: Path) -> str:
    """The package's SHA-256. For a folder, this hashes `sha256sum`'s lines for all files outside `out`."""
    if not package.is_dir():
        return sha256(read_bytes(package))
    root, emitted = os.path.realpath(package), os.path.join(os.path.realpath(out), "")
    lines = []
    for name in sorted(Folder(package).walk()):
        file = os.path.join(root, name.replace("/", os.sep))
        if os.path.isfile(file) and not file.startswith(emitted):
            lines.append(f"{sha256(read_bytes(file))}  {name}\n")
    return sha256("".join(lines).encode(errors="surrogateescape"))


def write_emit(
    out: Path, files: dict[str, bytes], manifest: bytes, selection: Selection, *, force: bool
) -> None:
    """Replaces a file only if the last emit wrote it, nobody has edited it since, and no case reads it."""
    earlier = earlier_files(out)
    paths = {name: os.path.join(out, name) for name in (*earlier, *files)}
    real_paths = _real_paths_within(out, paths)
    existing = [name for name, path in paths.items() if os.path.lexists(path)]
    _refuse(out, [name for name in existing if os.path.isdir(paths[name])], "a folder is in the way of {}")
    _refuse_inputs(out, {real_paths[name]: name for name in existing}, selection)
    foreign = [name for name in existing if name not in earlier]
    _refuse(out, foreign, f"flowmap did not write {{}}. {_MOVE_IT}")
    edited = [name for name in existing if _is_edited(paths[name], earlier[name])]
    _refuse(out, edited, f"{{}} was edited after the last emit. {_MOVE_IT}")
    replaced = [*existing, MANIFEST] if os.path.lexists(out / MANIFEST) else existing
    if not force:
        _refuse(out, replaced, "--force is needed to replace {}")
    # The old manifest is removed last and the new one is written first. So after a crash, a manifest still
    # lists every emitted file that is left.
    swap_files(out, replaced, {MANIFEST: manifest, **files})


def _is_edited(file: str, digest: str) -> bool:
    """Line endings are ignored, because git on Windows may change them in committed files."""
    if os.path.islink(file):
        return True
    content = read_bytes(file)
    return digest not in map(sha256, {content, content.replace(b"\r\n", b"\n")})


def _refuse_inputs(out: Path, names: dict[str, str], selection: Selection) -> None:
    """`names` has the files that would be replaced, by their real paths."""
    if not names:
        return
    folders = {entry.file.parent for entry in selection.loaded} | {out.resolve()}
    # Without git or a project file, the working folder is the best guess at the project.
    folders |= {Path.cwd()} if any(Path.cwd() in folder.parents for folder in folders) else set()
    for real_path, case_file in readers_of(names.keys(), folders, selection.variables).items():
        file = out / names[real_path]
        raise FlowmapError(
            f"Nothing was written, since `{display_path(case_file)}` reads `{display_path(file)}`. "
            "Name another folder with --out."
        )


def other_files(out: Path, files: Collection[str]) -> list[str]:
    """Lists the other files in the folder, which a user might mistake for emitted ones."""
    kinds = {(posixpath.dirname(name), posixpath.splitext(name)[1]) for name in files}
    ours = folders_above(files).union(files, [MANIFEST])
    others = []
    for folder in sorted({folder for folder, _ in kinds}):
        for leaf in sorted(os.listdir(os.path.join(out, folder))):
            name = posixpath.join(folder, leaf)
            if name in ours or leaf.startswith("."):
                continue
            if (folder, posixpath.splitext(leaf)[1]) in kinds or (out / name).is_dir():
                others.append(display_path(out / name))
    return others


def _real_paths_within(out: Path, paths: dict[str, str]) -> dict[str, str]:
    """Follows the links in each path, and refuses one that leads out of the folder."""
    top = os.path.join(os.path.realpath(out), "")
    real_paths = {}
    for name, path in paths.items():
        real_paths[name] = "" if "\0" in name else os.path.realpath(path)
        if not real_paths[name].startswith(top):
            raise FlowmapError(f"Nothing was written, since `{out / name}` would land outside `{out}`.")
    return real_paths


def _refuse(out: Path, names: list[str], reason: str) -> None:
    if names:
        paths = listed([display_path(out / name) for name in names])
        raise FlowmapError(f"Nothing was written, since {reason.format(paths)}.")
