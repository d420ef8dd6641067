"""All that is left of a package besides its locations and the texts that flowmap knows."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from propcache import cached_property

from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.parts import remainder
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.model import TEMPLATE_KEYS, Endpoint, Package
from pytest_flowmap.platforms.trifacta.package.settings import JOB_SETTINGS
from pytest_flowmap.platforms.trifacta.result.parts.flows import FLOW_TABLES
from pytest_flowmap.platforms.trifacta.result.parts.remainders import Definitions

WITHOUT_EFFECT = frozenset(
    {"description", "notes", "flowgraphvertices", "associatedPeople", "createdAt", "updatedAt"}
    | {"id", "uuid", "hash", "type", "kind", "vendor", "size"}
    | {"columnMetadata", "tableData", "annotations", "columnAnnotations", "outputColumnAnnotations"}
    | {"outputName", "relation", "as"}
)
"""Keys to ignore at any depth: descriptions, the canvas, ids, types, previews of data, and column names."""

# Keys that are covered elsewhere: a row's location fields, and child rows that have their own parts.
_STORAGE = ("path", "fullUri", "bucket", "host", "blobHost", "userinfo", "container", *TEMPLATE_KEYS.values())
_DATASET = frozenset(
    {*_STORAGE, "storageLocation", "relationalsource", "runParameters", "cpProject"}
    | {"relationalPath", "tableName", "raw", "columns"}
)
_DESTINATION = frozenset({"path", "tableName", "runParameters", "targetType"})
_JOB = frozenset({"writesettings", "publications", "sqlscripts", *JOB_SETTINGS})
_HISTORY = ("edits", "editsscriptlines", "scriptlines")
_READ_TABLES = frozenset(
    {*FLOW_TABLES, *_JOB, *_HISTORY, "flows", "connections", "editablescripts", "runparameteredits"}
    | {"storagelocations", "relationalsources"}
)
_IGNORED = WITHOUT_EFFECT | {"parameters.externalTableLocation", "parameters.comment"}

_by_package: "WeakKeyDictionary[Package, _Remainders]" = WeakKeyDictionary()


def unread_parts(state: State, names: NameIndex | None) -> Iterator[UnreadPart]:
    if state.package not in _by_package:
        _by_package[state.package] = _Remainders(state.package)
    remainders = _by_package[state.package]
    if names is None or remainders.whole.may_contain(names):
        dropped = {dataset.subject for dataset in state.dropped}
        yield from (part for part in remainders.parts if part.subject not in dropped)


class _Part(UnreadPart):
    def leaves_out(self, value: dict[str, Any]) -> bool:
        """Skips the objects in which a step names its columns and tables."""
        return value.get("kind") in ("column", "table", "bundle", "enumerable")


class _Rest(NamedTuple):
    subject: Subject
    data: Any
    script: Steps | None = None
    """The path to the row with a recipe's or a dataset's steps."""


class _Remainders:
    """The unread data of one package. Most runs find nothing, so `whole` is searched once before any part."""

    def __init__(self, package: Package) -> None:
        self._definitions = Definitions(package)
        self._data = list(self._of(package))
        # A flat export has all recipes' steps in one table. Only `parts` needs to split them by recipe.
        steps = [definition["data"].get("scriptlines") for definition in package.definitions]
        self.whole = UnreadPart(Subject("", ""), [steps, *(rest.data for rest in self._data)])

    @cached_property
    def parts(self) -> list[UnreadPart]:
        return [_Part(rest.subject, self._with_steps(rest), _IGNORED) for rest in self._data]

    def _with_steps(self, rest: _Rest) -> Any:
        if rest.script is None:
            return rest.data
        steps = self._definitions.steps(self._definitions.node(rest.script))
        return {"steps": [step.value for step in steps]} | rest.data

    def _rest(self, at: Steps | None, read: Collection[str]) -> dict[str, Any]:
        return remainder(self._definitions.value(at), read) if at else {}

    def _of(self, package: Package) -> Iterator[_Rest]:
        for endpoint in package.endpoints:
            yield _Rest(endpoint.subject, self._endpoint(endpoint), endpoint.rows.get("script"))
        for recipe in (*package.recipes, *(node for flow in package.flows for node in flow.other_nodes)):
            script = recipe.rows.get("script")
            data = self._rest(recipe.rows["node"], ()) | self._rest(script, ("name",))
            yield _Rest(recipe.subject, data, script)
        for flow in package.flows:
            subject = Subject("flow", flow.name)
            yield _Rest(subject, self._rest(flow.row, ("name", *FLOW_TABLES)))
            for job in _rows(self._definitions.value(flow.at).get("outputobjects")):
                scripts = [remainder(script, ("sqlScript",)) for script in _rows(job.get("sqlscripts"))]
                yield _Rest(subject, remainder(job, _JOB) | {"sqlscripts": scripts})
            for hook in flow.webhooks:
                yield _Rest(
                    hook.subject, self._rest(hook.at, ("name", "url", "body", "headers", "secretKey"))
                )
        for connection, copies in package.connections.items():
            for at in copies:
                yield _Rest(package.connection_subjects[connection], self._rest(at, ("name",)))
        plans = [at for _, at in package.plans.values()]
        for index, definition in enumerate(package.definitions):
            if (index,) not in plans:
                data = remainder(definition["data"], _READ_TABLES)
                rest = remainder(definition, ("metadata", "data"))
                yield _Rest(Subject("export", str(definition.get("type") or "flow")), rest | data)
        for name, content in package.other_files.items():
            if name not in package.plans:
                yield _Rest(Subject("file", name), content.decode(errors="replace"))

    def _endpoint(self, endpoint: Endpoint) -> dict[str, Any]:
        rows = endpoint.rows
        if endpoint.role == "output":
            return self._rest(rows["own"], _DESTINATION)
        rest = self._rest(rows["own"], _DATASET) | self._rest(rows.get("script"), ("name",))
        return rest | self._rest(rows.get("storage"), _STORAGE) | self._rest(rows.get("relational"), _DATASET)


def _rows(value: Any) -> list[dict[str, Any]]:
    return [row for row in (value if isinstance(value, list) else [value]) if isinstance(row, dict)]
