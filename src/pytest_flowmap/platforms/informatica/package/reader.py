"""A package's tasks, mappings, connections and taskflows, each parsed when a run first needs it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.files.archive import Archive, ZipArchive
from pytest_flowmap.files.node import Node, json_node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package import mappings
from pytest_flowmap.platforms.informatica.package.assets import Export, content_files, guid_in, main_object
from pytest_flowmap.platforms.informatica.package.checksums import checksum_faults
from pytest_flowmap.platforms.informatica.package.connectors import Connector, connector_of, most_exact
from pytest_flowmap.platforms.informatica.package.mappings import Mapping, as_instance, with_prefixed_names
from pytest_flowmap.platforms.informatica.package.model import Asset, Endpoint, Fault, SubjectKind, Task
from pytest_flowmap.platforms.informatica.package.names import mentions_in
from pytest_flowmap.platforms.informatica.package.other_tasks import saved_tasks
from pytest_flowmap.platforms.informatica.package.powercenter import workflow_text
from pytest_flowmap.platforms.informatica.package.properties import in_force
from pytest_flowmap.platforms.informatica.package.strings import Strings, strings_in
from pytest_flowmap.platforms.informatica.package.task_kinds import TASK_KINDS
from pytest_flowmap.platforms.informatica.package.taskflows.reader import (
    Taskflow,
    read_linear_taskflow,
    read_taskflow,
)
from pytest_flowmap.platforms.informatica.package.tasks import SavedTask
from pytest_flowmap.platforms.informatica.package.xmldata import entries_in

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

T = TypeVar("T")
_Parts = list[tuple[str, Asset, Mapping]]
"""A mapping, and then each instance of a mapplet in it, with the prefix that its names get."""

_NO_TASKS: dict[str, SubjectKind] = {
    **dict.fromkeys(kinds.MAPPINGS, "mapping"),
    **dict.fromkeys(kinds.TASKFLOWS, "taskflow"),
    **dict.fromkeys((kinds.MAPPLET, "MAPPLET", kinds.BUSINESS_SERVICE, *kinds.PLACES), "asset"),
}
_JSON_MEMBERS = {name: kind.member for name, kind in TASK_KINDS.items() if kind.form != "xml"}
_JSON_MEMBERS[kinds.TASK] = "mtTask.json"
_MAPPLET_INSTANCES = 1000
"""The limit for one mapping, including nested mapplets. It also stops a mapplet that contains itself."""


class _Connection(Struct):
    type: str | None = None
    instanceDisplayName: str | None = None


class Package:
    def __init__(self, archive: Archive) -> None:
        self.export = Export(archive)
        self.task_assets = list(filter(self._is_task, self.export.members))
        self._parsed: dict[Asset, tuple[Any, tuple[Fault, ...]]] = {}
        self._tasks: dict[Asset, list[Task]] = {}
        self._models: dict[object, Mapping] = {}
        self._used_places: dict[Asset, set[str]] = {}
        """The GUIDs of the connections and runtimes that occur in a task's JSON."""
        self.addresses: dict[Hashable, Any] = {}
        """What each task reads and writes while no rule has set its parameters."""
        self.other_inputs: dict[tuple[Asset, Hashable], set[str]] = {}
        """For a taskflow that a case runs: the inputs that are not only handed to its tasks and commands."""
        self.strings: dict[tuple[Asset, Hashable], Strings] = {}
        """The strings to search in each asset. For a taskflow that the case runs, they depend on its runs."""

    @cached_property
    def checksum_faults(self) -> list[Fault]:
        return list(checksum_faults(self.export))

    def _is_task(self, asset: Asset) -> bool:
        """An asset of a kind that flowmap does not know counts if it uses a connection or a runtime."""
        if asset.kind in _NO_TASKS:
            return False
        referred = self.export.references.get(asset, {})
        return asset.kind in (kinds.TASK, *TASK_KINDS) or not self.export.places.keys().isdisjoint(referred)

    def tasks_of(self, asset: Asset) -> list[Task]:
        """A dynamic mapping task gives one for each job. A task that cannot be read has its faults."""
        if asset not in self._tasks:
            self._tasks[asset] = self._with_references(self._read_tasks(asset))
        return self._tasks[asset]

    @cached_property
    def tasks(self) -> list[Task]:
        return [task for asset in self.task_assets for task in self.tasks_of(asset)]

    def beside_tasks(self, assets: Iterable[Asset]) -> list[Task]:
        """The assets that are not tasks but have a runtime or a connection, such as some taskflows."""
        found = (task for asset in assets for task in self.tasks_of(asset))
        return [task for task in found if task.runtime or task.endpoints or task.faults]

    @cached_property
    def lone_mappings(self) -> list[Task]:
        """The mappings that have no task, as they would run by themselves."""
        with_task = {task.mapping for task in self.tasks}
        lone = [asset for asset in self.export.of_kind(*kinds.MAPPINGS) if asset not in with_task]
        designed = [self._designed(self._empty(asset), asset)[0] for asset in lone]
        return [self._connected(mapping) for mapping in designed]

    def kind_of(self, asset: Asset) -> SubjectKind:
        return _NO_TASKS.get(asset.kind) or ("task" if self._is_task(asset) else "asset")

    def _empty(self, asset: Asset) -> Task:
        return Task(self.kind_of(asset), asset, self.export.label(asset), self.export.position(asset))

    def taskflow(self, asset: Asset, faults: list[Fault]) -> Taskflow | None:
        if asset.kind == "WORKFLOW":
            return self._parse(asset, lambda: read_linear_taskflow(self.open(asset)), faults)
        return self._parse(asset, lambda: read_taskflow(self._xml(asset)), faults)

    def _xml(self, asset: Asset) -> "Element":
        root = kinds.parse_xml(self.export.archive, self.export.members[asset], is_shared=True)
        # The XML is large, so list its strings for the search now, and do not parse it again.
        # If it is nested too deeply for that, the search later reads the file as plain text.
        with suppress(RecursionError):
            self.strings[asset, None] = strings_in(entries_in(root, set()), asset.kind)
        return root

    def parameter_file_of(self, task: Asset) -> str:
        """The file that the task names, if any. Unlike `tasks_of`, this does not read its mapping."""
        saved = self.task_json(task)
        return str(saved.get("parameterFileName") or "") if isinstance(saved, dict) else ""

    def task_json(self, asset: Asset) -> Any:
        """None for a task that is no JSON, or cannot be read."""
        try:
            return self._body(asset)[0].value if asset.kind in _JSON_MEMBERS else None
        except FlowmapError:
            return None

    def _body(self, asset: Asset) -> tuple[Node, str, Archive | None]:
        """A task's JSON, the same as text, and the zip that it lies in."""
        name = _JSON_MEMBERS[asset.kind]
        opened = self.open(asset) if name else None
        archive, member = (opened, name) if opened else (self.export.archive, self.export.members[asset])
        text = kinds.text_in(archive, member)
        node = json_node(text, archive.position(member).file)
        return kinds.only_object(node) if opened else node, text, opened

    @cached_property
    def parameter_names(self) -> set[str]:
        """The parameter names of every task. This reads all tasks, which is slow in a large tree."""
        return set().union(*(task.parameter_names for task in self.tasks))

    def connector_named(self, name: str, faults: list[Fault]) -> Connector | None:
        """The type of the connection with this name. None if the package does not know the name."""
        asset = self._connections.get(name)
        if asset is None:
            return None
        if asset in self.export.members:
            return self._connector(asset, faults)
        return self._connectors_in_use.get(name, Connector())

    def open(self, asset: Asset) -> Archive:
        return self.export.open(self.export.members[asset])

    @cached_property
    def _connections(self) -> dict[str, Asset]:
        export = self.export
        named = {asset.name: asset for asset in export.of_kind(kinds.CONNECTION)}
        for guid, asset in export.places.items():
            if asset.kind == kinds.CONNECTION:
                for name in (asset.name, *export.former_names(guid)):
                    named.setdefault(name, asset)
        return named

    @cached_property
    def _connectors_in_use(self) -> dict[str | None, Connector]:
        """A sidecar does not give a connection's type, but the tasks that use it do."""
        uses: dict[str | None, Counter[Connector]] = {}
        for task in self.tasks:
            for endpoint in task.endpoints:
                if endpoint.connector.family:
                    uses.setdefault(endpoint.connection, Counter())[endpoint.connector] += 1
        return {name: counts.most_common(1)[0][0] for name, counts in uses.items()}

    def _parse(self, asset: Asset, read: Callable[[], T], faults: list[Fault]) -> T | None:
        """Reads the asset once. An error is added to `faults`, so that the other assets are still checked."""
        if asset not in self._parsed:
            in_sidecar = (self.export.faults[asset],) if asset in self.export.faults else ()
            try:
                self._parsed[asset] = read(), in_sidecar
            except FlowmapError as error:
                unreadable = self.export.unreadable(self.export.members[asset], error)
                self._parsed[asset] = None, (*in_sidecar, unreadable)
        parsed: T | None = self._parsed[asset][0]
        faults += self._parsed[asset][1]
        return parsed

    def _connector(self, asset: Asset, faults: list[Fault]) -> Connector:
        def read() -> Connector:
            saved = main_object(self.open(asset), "connection.json").convert(_Connection)
            return connector_of(saved.type, saved.instanceDisplayName)

        return self._parse(asset, read, faults) or Connector()

    def _read_tasks(self, asset: Asset) -> list[Task]:
        empty, faults = self._empty(asset), list[Fault]()
        if asset.kind in kinds.TASKFLOWS:
            return [empty]
        if asset.kind not in _JSON_MEMBERS:
            runtime = self._parse(asset, lambda: self._named_runtime(asset), faults)
            return [replace(empty, runtime=runtime, faults=tuple(faults))]
        jobs, mentions = self._parse(asset, lambda: self._saved(asset), faults) or ({}, frozenset[str]())
        empty = replace(empty, faults=tuple(faults))
        tasks = [
            self._task(replace(empty, label=f"{empty.label}/{job}") if job else empty, saved, mentions)
            for job, saved in jobs.items()
        ]
        return tasks or [empty]

    def _named_runtime(self, asset: Asset) -> str | None:
        """A process or an app connection has the name of its agent in its XML."""
        if asset.kind not in TASK_KINDS:
            return None
        return self._xml(asset).findtext(f".//{{*}}{TASK_KINDS[asset.kind].runtime}", "").strip() or None

    def _saved(self, asset: Asset) -> tuple[dict[str, SavedTask], frozenset[str]]:
        node, text, opened = self._body(asset)
        referred = self.export.references.get(asset, ())
        self._used_places[asset] = {guid for guid in referred if f'"@{guid}"' in text}
        # If the zip contains more than the task's JSON, the search reads all of it later.
        if not opened or content_files(opened) == [_JSON_MEMBERS[asset.kind]]:
            self.strings[asset, None] = strings_in(node.value, asset.kind)
        if asset.kind == kinds.TASK:
            return {"": node.convert(SavedTask)}, mentions_in(text)
        kind = TASK_KINDS[asset.kind]
        if kind.form == "powercenter" and opened:
            text += workflow_text(opened)
        return saved_tasks(kind, node, opened, self.export.link), mentions_in(text)

    def _task(self, task: Task, saved: SavedTask, mentions: frozenset[str]) -> Task:
        if task.asset.kind == kinds.TASK or saved.mappingId:
            mapping = self.export.mapping_of(task.asset, guid_in(saved.mappingId))
            task, inner_names = self._designed(task, mapping)
        else:
            task, inner_names = replace(task, complete=True), set()
        variables = saved.variables(task.variables)
        runtime_id = guid_in(saved.runtimeEnvironmentId)
        endpoints = saved.endpoints(list(task.endpoints))
        task = replace(
            task,
            endpoints=tuple(with_prefixed_names(endpoint, task.mapplet_variables) for endpoint in endpoints),
            variables=variables,
            mentions=(task.mentions | mentions).difference(inner_names).union(task.mapplet_variables),
            file_name=saved.parameterFileName or None,
            file_folder=saved.parameterFileDir or None,
            encoding=saved.parameterFileEncoding or task.encoding,
            runtime_id=runtime_id,
            runtime=runtime_id and self.export.name_of(runtime_id),
            commands=saved.commands,
        )
        return self._connected(task)

    def _with_references(self, tasks: list[Task]) -> list[Task]:
        """Adds the connections and runtimes that the asset refers to, and that nothing in it accounts for."""
        first, export = tasks[0], self.export
        used = {endpoint.connection_id for task in tasks for endpoint in task.endpoints}
        guids = [guid for guid in export.references.get(first.asset, ()) if guid in export.places]
        runtimes = [guid for guid in guids if export.places[guid].kind == kinds.RUNTIME]
        others = [guid for guid in guids if guid not in used and guid not in runtimes]
        if first.asset.kind in kinds.TASKFLOWS:
            others = []
        elif first.asset.kind in _JSON_MEMBERS and first.endpoints and not self._lacks_a_service(first.asset):
            # A sidecar may still list a connection that the task no longer has.
            others = [guid for guid in others if guid in self._used_places[first.asset]]
        if others:
            added = [Endpoint("reference", export.name_of(guid), guid, described=True) for guid in others]
            first = self._connected(replace(first, endpoints=(*first.endpoints, *added)))
        if first.runtime or not runtimes:
            return [first, *tasks[1:]]
        # A taskflow's commands may each run on another agent.
        bare = replace(first, endpoints=())
        on_each = [
            replace(bare if number else first, runtime_id=guid, runtime=export.name_of(guid))
            for number, guid in enumerate(runtimes)
        ]
        return on_each + tasks[1:]

    def _lacks_a_service(self, task: Asset) -> bool:
        """Whether it calls a business service that the package lacks, so that its connection is unknown."""
        referred = self.export.references.get(task, {})
        services = (guid for guid, asset in referred.items() if asset.kind == kinds.BUSINESS_SERVICE)
        return any(self.export.linked(guid, task) not in self.export.members for guid in services)

    def _designed(self, task: Task, mapping: Asset | None) -> tuple[Task, set[str]]:
        """The task with what its mapping defines, and its mapplets' own names for their parameters."""
        faults = list(task.faults)
        parts, is_complete = self._parts(task, mapping, faults)
        inner = [(prefix, *item) for prefix, _, model in parts[1:] for item in model.variables.items()]
        endpoints = [
            as_instance(prefix, endpoint) for prefix, _, model in parts for endpoint in model.endpoints
        ]
        designed = replace(
            task,
            endpoints=tuple(endpoints),
            variables=parts[0][2].variables if parts else {},
            mapplet_variables={f"$${prefix}{name[2:]}": variable for prefix, name, variable in inner},
            mentions=frozenset().union(*(model.mentions for _, _, model in parts)),
            transformations=frozenset().union(*(model.transformations for _, _, model in parts)),
            mapping=mapping,
            designs=tuple(asset for _, asset, _ in parts),
            complete=is_complete,
            faults=tuple(faults),
        )
        return designed, {name for _, name, _ in inner}

    def _parts(self, task: Task, mapping: Asset | None, faults: list[Fault]) -> tuple[_Parts, bool]:
        """The mapping and its mapplets, and whether all of them could be read."""
        parts: _Parts = []
        wanted = [("", mapping)]
        for prefix, asset in wanted:
            if len(wanted) > _MAPPLET_INSTANCES + 1:
                problem = f"The mapping is past the limit of {_MAPPLET_INSTANCES:,} mapplet instances."
                raise FlowmapError(problem, task.position)
            model = self._model(asset, "mapplet" if prefix else "mapping", task, faults)
            if asset and model:
                parts.append((prefix, asset, model))
                for instance, guid in model.mapplets.items():
                    wanted.append((f"{prefix}{instance}_", self.export.linked(guid, asset)))
        return parts, len(parts) == len(wanted)

    def _model(self, asset: Asset | None, what: str, task: Task, faults: list[Fault]) -> Mapping | None:
        if asset and asset in self.export.members and asset.kind in (kinds.MAPPLET, *kinds.MAPPINGS):
            return self._parse(asset, lambda: self._read_model(asset), faults)
        if asset and asset.kind == "MAPPLET":
            # A mapplet from PowerCenter contains XML, and no partitions that could be overridden.
            return None
        if asset:
            problem = f"The {what} `{asset.name}` of `{task.name}` is not in the package"
        else:
            problem = (
                f"No metadata file or sidecar (a hidden `.NAME.TYPE.json`) leads to `{task.name}`'s {what}"
            )
        message = (
            f"{problem}, so its properties, partitions and columns are not checked. Add what is missing."
        )
        subject = Subject(task.kind, task.label)
        faults.append(Fault("warning", "missing-reference", subject, message, task.position))
        return None

    def _read_model(self, asset: Asset) -> Mapping:
        """Identical mappings are read only once, since a tree has many copies and unpacking them is slow."""
        opened = self.open(asset)
        member = mappings.model_member(opened)
        fingerprint = opened.fingerprint(member) if isinstance(opened, ZipArchive) else asset
        if fingerprint not in self._models:
            reopen = partial(self.export.open, self.export.members[asset])
            self._models[fingerprint] = mappings.read_mapping(opened, member, reopen)
        model = self._models[fingerprint]
        self.strings[asset, None] = model.strings
        return model

    def _connected(self, task: Task) -> Task:
        """The task with the name and type of each connection."""
        faults, endpoints = list(task.faults), []
        for endpoint in task.endpoints:
            asset, connector = self.export.linked(endpoint.connection_id, task.asset), endpoint.connector
            if asset is not None and asset.kind == kinds.CONNECTION and asset in self.export.members:
                connector = most_exact(self._connector(asset, faults), connector)
            name = endpoint.connection_id and self.export.name_of(endpoint.connection_id)
            properties = in_force(endpoint.properties, connector)
            former_names = self.export.former_names(endpoint.connection_id)
            named = replace(endpoint, connection=name, former_names=former_names)
            endpoints.append(replace(named, connector=connector, properties=properties))
        return replace(task, endpoints=tuple(endpoints), faults=tuple(faults))
