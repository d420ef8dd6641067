"""What is left of the chosen assets beside their locations and deciding texts. The core searches it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.jsontext import parse_json
from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.locations import DecidingText
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.platforms.informatica.apply.state import State
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.mappings import model_member, model_without_columns
from pytest_flowmap.platforms.informatica.package.model import Asset
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.package.strings import Strings, strings_in
from pytest_flowmap.platforms.informatica.package.task_kinds import TASK_KINDS
from pytest_flowmap.platforms.informatica.package.taskflows.followed import followed_in
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Known
from pytest_flowmap.platforms.informatica.package.xmldata import entries_in

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_ONLY_DATA = ("DICTIONARY", "HSCHEMA", "STRUCTURE_DISCOVERY")
"""These kinds contain only reference data, schemas and samples."""
_MODELS = (kinds.MAPPLET, *kinds.MAPPINGS)
_ROLES: dict[bool, Literal["unread", "secret"]] = {False: "unread", True: "secret"}
_PICTURES = (b"\xff\xd8", b"\x89PNG")


def unread_parts(state: State, names: NameIndex | None) -> Iterator[UnreadPart]:
    """With `names`, only the strings that may contain one of them."""
    package = state.package
    # What a chosen taskflow hands on is checked where it arrives, with the case's inputs filled in.
    runs = state.selection.runs
    subjects = {(asset, runs.get(asset)): subject for asset, subject in _subjects(state).items()}
    for key in subjects.keys() - package.strings.keys():
        package.strings[key] = strings_in(_data(package, *key), key[0].kind)
    wanted = _wanted(frozenset(package.strings[key] for key in subjects), names)
    for (asset, its_runs), subject in subjects.items():
        if (strings := package.strings[asset, its_runs]) in wanted:
            checked = _read_as_a_task(package, asset)
            found = [each for each in strings.among(wanted) if each[1].strip() not in checked]
            yield _Strings(subject, found, package.export.position(asset))
    for flow, name, value in state.selection.inputs:
        if name in package.other_inputs.get((flow, runs[flow]), ()):
            found = [(f"input.{name}", value, is_secret(name))]
            yield _Strings(subjects[flow, runs[flow]], found, package.export.position(flow))


# Each environment asks the same about a package and about its lists of properties.
@lru_cache(maxsize=4)
def _wanted(holders: frozenset[Strings], names: NameIndex | None) -> set[str | Strings]:
    """The texts that may contain one of the names, and the holders that lead to them."""
    items = set[str | Strings]().union(*(holder.items for holder in holders))
    inner = frozenset(item for item in items if isinstance(item, Strings))
    texts = [item for item in items if isinstance(item, str)]
    wanted = set[str | Strings](texts if names is None else names.texts_with_any(texts))
    if inner:
        wanted |= _wanted(inner, names)
    return wanted.union(holder for holder in holders if not wanted.isdisjoint(holder.items))


class _Strings(UnreadPart):
    """Strings whose fields are already known."""

    def __init__(self, subject: Subject, found: list[tuple[str, str, bool]], position: Position) -> None:
        super().__init__(subject, [text for _, text, _ in found], position=position)
        self.texts = [
            DecidingText(subject, field.removeprefix(".") or "text", text, position, _ROLES[is_hidden])
            for field, text, is_hidden in found
        ]


def _read_as_a_task(package: Package, asset: Asset) -> set[str]:
    """Exactly what was read from a task that is no mapping task. That is checked after the rules."""
    if asset.kind not in TASK_KINDS:
        return set()
    checked: set[str | None] = set()
    for task in package.tasks_of(asset):
        checked.update((task.file_name, task.file_folder, task.runtime), task.commands.values())
        for endpoint in task.endpoints:
            checked.update(
                (endpoint.connection, endpoint.object, endpoint.query), endpoint.properties.values()
            )
    return {text.strip() for text in checked if text}


def _subjects(state: State) -> dict[Asset, Subject]:
    """The assets to search. Connections are left out: each is either replaced or reported as a whole."""
    export = state.package.export
    chosen = dict.fromkeys(state.selection.flows)
    if state.selection.is_whole_package:
        chosen = dict.fromkeys(export.members)
    for run in state.runs:
        chosen |= dict.fromkeys((run.task.asset, *run.task.designs))
    replaced = {*state.replaced, *(run.task.asset for run in state.runs if not run.is_imported)}
    skipped = replaced | state.selection.ruled_out
    return {
        asset: Subject(state.package.kind_of(asset), export.label(asset))
        for asset in chosen
        if asset not in skipped and asset.kind not in (kinds.CONNECTION, kinds.RUNTIME, *_ONLY_DATA)
    }


def _files(package: Package, asset: Asset) -> dict[str, bytes]:
    """The asset's files. An unreadable asset gives none, since its reader reports the fault."""
    archive, member = package.export.archive, package.export.members[asset]
    with suppress(FlowmapError):
        if archive.is_dir(member) or member.lower().endswith(".zip"):
            return _members(package.open(asset), asset)
        return {"": archive.read(member)}
    return {}


def _members(opened: Archive, asset: Asset) -> dict[str, bytes]:
    if asset.kind in _MODELS:
        return {"": model_without_columns(opened, model_member(opened)).encode()}
    files = {name: opened.read(name) for name in kinds.content_files(opened)}
    return {name: data for name, data in files.items() if not data.startswith(_PICTURES)}


def _data(package: Package, asset: Asset, runs: frozenset[Known] | None) -> Any:
    """The asset as JSON data. A file that is neither JSON nor XML is one string."""
    position = package.export.position(asset)
    contents = {}
    content: Any
    for name, data in _files(package, asset).items():
        try:
            if data.lstrip().startswith(b"<"):
                root = kinds.xml_root(data, position, is_shared=True)
                skipped: set[Element] = set()
                if runs:
                    skipped, package.other_inputs[asset, runs] = followed_in(root, runs)
                content = entries_in(root, skipped)
            else:
                content = parse_json(data, position.file)
                content = content["content"] if asset.kind in _MODELS else content
        except (FlowmapError, RecursionError):
            content = data.decode(errors="replace")
        contents[name] = content[0] if isinstance(content, list) and len(content) == 1 else content
    return next(iter(contents.values())) if len(contents) == 1 else contents
