"""Finds out whether any case of a project reads certain files, so that `emit` never touches those."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from pytest_flowmap.cases.discovery import PROJECT_FILE, folders_upward, our_files_below, stem_of
from pytest_flowmap.cases.loader import Suite
from pytest_flowmap.cases.test import Test
from pytest_flowmap.engine.dryrun import dry_run
from pytest_flowmap.engine.settings import entries_for
from pytest_flowmap.files.disk import decode, read_bytes
from pytest_flowmap.files.node import Node
from pytest_flowmap.files.source import FileSource, reading_from
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.registry import platform_names

# Skip only these folders. pytest also runs a case in `build/` or `.ci/` if it is told to.
_NEVER_CASES = (".git", "node_modules")
_VARIABLE = lazy_regex(r"\{\{.*?\}\}")
_TEXT = lazy_regex(r"""#.*|"([^"\n]+)"|'([^'\n]+)'|((?:\{\{.*?\}\}|[^\s,:\[\]{}"'#]| (?=[\w{]))+)""")


class _Recorder(FileSource):
    def __init__(self) -> None:
        self.paths: set[Path | str] = set()

    def need(self, path: Path | str) -> None:
        self.paths.add(path)


def readers_of(files: Set[str], near: Iterable[Path], variables: Mapping[str, str]) -> dict[str, Path]:
    """Maps each of the real paths that a case reads to that case's file. `near` are the project's folders."""
    folders = [Path(folder) for folder in set(map(os.path.dirname, files))]
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    suite = Suite(variables)
    readers: dict[str, Path] = {}
    for case_file in _case_files(near):
        try:
            read = {path for test in suite.tests_in(case_file) for path in _read_by(test, files, above)}
        except FlowmapError:
            read = _mentioned_in(case_file, files)
        readers |= dict.fromkeys(read, case_file)
    return readers


def _case_files(near: Iterable[Path]) -> list[Path]:
    roots = {_root_of(folder) for folder in near}
    outermost = [root for root in sorted(roots) if roots.isdisjoint(root.parents)]
    return [
        file for root in outermost for file in our_files_below(root, skipping=_NEVER_CASES) if stem_of(file)
    ]


def _root_of(folder: Path) -> Path:
    """The root of the git repository, or else of the highest project, or else the folder itself."""
    folders = list(folders_upward(folder))
    roots = [each for each in folders if any(os.path.lexists(each / name) for name in (".git", PROJECT_FILE))]
    return roots[-1] if roots else folders[0]


def _read_by(test: Test, files: Set[str], folders_above: set[Path]) -> set[str]:
    """The files that the test reads. `folders_above` are all the folders that contain one of them.

    Only a dry run shows which it reads in a folder, or beside a named file.
    """
    if test.is_across:
        return set()
    named = {path.resolve() for path in _named_paths(test) if os.path.exists(path)}
    folders = {path if path.is_dir() else path.parent for path in named}
    if folders.isdisjoint(folders_above):
        return set()
    recorder = _Recorder()
    try:
        with reading_from(recorder):
            dry_run(test)
    except FlowmapError:
        # The run stopped early. Once the test is fixed, it may read any file of a folder that it names.
        return {file for file in files if not named.isdisjoint((Path(file), *Path(file).parents))}
    return {path for path in map(os.path.realpath, recorder.paths | named) if path in files}


def _named_paths(test: Test) -> Iterator[Path]:
    yield test.package
    if test.golden:
        yield test.golden.file
    for layer in (*test.rules, *test.target, *(test.places.layers if test.places else ())):
        if isinstance(layer.value, str):
            yield layer.path()
        with suppress(FlowmapError):
            for node in (*layer.load().entries().values(), *entries_for(layer, platform_names()).values()):
                yield from map(Node.path, _texts_in(node))


def _texts_in(node: Node) -> list[Node]:
    return [
        item for item in (node if isinstance(node.value, list) else [node]) if isinstance(item.value, str)
    ]


def _mentioned_in(case_file: Path, files: Set[str]) -> set[str]:
    """The files that a case file mentions, for one that cannot be loaded, perhaps for lack of a variable."""
    pending = [case_file, *(folder / PROJECT_FILE for folder in folders_upward(case_file.parent))]
    globs: set[str] = set()
    for file in pending:
        for text in _texts_of(file):
            # Ignore a text that is only a variable, since it would match every file.
            glob = _VARIABLE.sub("*", text) if _VARIABLE.sub("", text) else ""
            path = Path(os.path.realpath(file.parent / glob.replace("\0", "")))
            if glob and str(path) not in globs and path != file.parent:
                globs.add(str(path))
                pending += [path] if path.suffix in (".yaml", ".yml", ".json") else []
    return {
        file
        for file in files
        if any(fnmatch(path, glob) for path in (file, os.path.dirname(file)) for glob in globs)
    }


def _texts_of(file: Path) -> list[str]:
    """Each word or quoted text outside comments. The file may be too damaged to be parsed."""
    try:
        content = decode(read_bytes(file), file)
    except FlowmapError:
        return []
    return [match[match.lastindex].strip() for match in _TEXT.finditer(content) if match.lastindex]
