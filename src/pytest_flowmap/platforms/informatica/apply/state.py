"""Each start of a task, as it stands once the rules are applied."""

from collections.abc import Collection, Hashable, Iterator, Set
from typing import Any

from msgspec import Struct, to_builtins

from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.locations import Access, Kind, Mode
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.informatica.package.connectors import Connector
from pytest_flowmap.platforms.informatica.package.model import (
    FIELDS,
    Asset,
    Endpoint,
    Field,
    Partitions,
    Task,
)
from pytest_flowmap.platforms.informatica.package.names import names_in, substituted
from pytest_flowmap.platforms.informatica.package.properties import is_query
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.rules.import_mapping import REQUEST, ImportRule
from pytest_flowmap.platforms.informatica.rules.override_file import Override
from pytest_flowmap.platforms.informatica.rules.parameter_file import OVERRIDE, Line, ParameterFile, Section
from pytest_flowmap.platforms.informatica.rules.reader import Rules
from pytest_flowmap.platforms.informatica.rules.selection import Selection, Start
from pytest_flowmap.platforms.informatica.target import Group, Target

_DEEPEST = 20
_LONGEST = 10_000_000


class Effective(Struct, eq=False):
    """An endpoint's connection, object and partitions in one run."""

    saved: Endpoint
    subject: Subject
    label: str
    """As messages name it."""
    connection: str | None
    connector: Connector
    object: str | None
    query: str | None
    rules: dict[Field, Rule] = {}
    """What set its connection and its object."""
    set_by_step: set[Field] = set()
    override: Override | None = None

    @property
    def partitions(self) -> Partitions | None:
        return self.override.partitions if self.override else self.saved.partitions

    def set_object(self, value: str | None) -> None:
        """The object of a query source is its query."""
        if self.saved.query or is_query(value or ""):
            self.object, self.query = None, value
        else:
            self.object = value

    def shown(self, partitions: Partitions | None) -> dict[str, Any] | None:
        if partitions is None:
            return None
        data: dict[str, Any] = to_builtins(partitions)
        if "ranges" in data:
            # A mapping does not save the table of its key ranges.
            return {"type": data["type"], "tableName": self.object} | data
        return data


class Setting(Struct, frozen=True, gc=False):
    """A parameter's value. Without a section, it is the saved one."""

    value: str | None
    section: str | None = None
    rule: Rule | None = None
    is_unknown: bool = False
    """A taskflow works it out when it runs."""


class Level(Struct, frozen=True):
    """One part of an address, and the parameters that decide it."""

    text: str = ""
    parameters: tuple[str, ...] = ()


class Address(Struct, frozen=True):
    """Where one endpoint reads or writes, in one run."""

    field: str
    """`object`, or the key of the property that it comes from."""
    kind: Kind
    access: Access
    template: str
    """As it is written, with its parameters still in it."""
    text: str | None
    parameters: tuple[str, ...]
    root: Level
    """Its bucket or database, if it names one."""
    middle: Level
    """Its folders or schema."""
    is_relative: bool
    is_approximate: bool
    is_on_agent: bool = False
    """A path on the Secure Agent's own disk, which lies behind no connection."""
    mode: Mode | None = None
    is_in_unread_sql: bool = False
    """Whether the same SQL has a statement that cannot be parsed, and so is searched whole."""
    is_a_table: bool = False
    """False for a file, and for a whole database or schema."""

    @property
    def is_a_file_in_sql(self) -> bool:
        return self.is_in_unread_sql and self.kind == "storage"

    @property
    def leading_parameter(self) -> str | None:
        """The parameter that its template starts with."""
        return next(iter(names_in(self.template)), None) if self.template.startswith("$") else None


class Scope:
    """The sections that one start of a task reads, strongest first."""

    def __init__(self, file: ParameterFile, start: Start) -> None:
        self.file = file
        self.own = file.named.get(start.task.heading)
        self.flows = [file.named[flow.heading] for flow in start.flows if flow.heading in file.named]
        self.sections: list[Section] = [*filter(None, [self.own]), *self.flows, *file.shared_sections]
        section = self.own if file.has_marker or file.has_headings else file.top
        self.override = section.lines.get(OVERRIDE) if section else None

    @property
    def position(self) -> Position | None:
        """Where a line for the task would be added."""
        return (self.own or self.file.top).rule.position

    def position_for(self, names: Collection[str]) -> Position | None:
        """The line that has one of these parameters on the wrong side of its `=`, or else `position`."""
        lines = (line for section in self.sections for line in section.lines.values())
        return next((line.position for line in lines if line.value.strip() in names), self.position)

    def lines(self, name: str) -> list[Line]:
        return [section.lines[name] for section in self.sections if name in section.lines]


class Run:
    """What is no task, such as a mapping that has none, has no `start`."""

    def __init__(self, task: Task, start: Start | None, suffix: str) -> None:
        self.task, self.start = task, start
        self.subject = Subject(task.kind, task.label, suffix)
        self.exported: Run | None = None
        self.file_name, self.file_folder = task.file_name, task.file_folder
        self.chooses_file_late = False
        self.scope: Scope | None = None
        self.winners: dict[str, Line] = {}
        """For each name that it uses, the strongest line."""
        self.overrides: list[Override] = []
        self.runtime = task.runtime
        self.runtime_rule: Rule | None = None
        self.import_entry: ImportRule | None = None
        self.reused: dict[Asset, Rule] = {}
        """The task and its mapping, where the request leaves them alone if the target has them."""
        self.is_imported = True
        self.endpoints = [
            Effective(
                saved,
                self.subject_of(saved.role, saved.name),
                f"{task.name}/{saved.name}",
                saved.connection,
                saved.connector,
                saved.object,
                saved.query,
            )
            for saved in task.endpoints
        ]
        self.sources = [endpoint for endpoint in self.endpoints if endpoint.saved.role == "source"]
        self.bound: dict[str, list[tuple[Effective, Field]]] = {}
        """The connections and objects that each parameter stands for."""
        self.parameters = {name: Setting(variable.value) for name, variable in task.variables.items()}
        for endpoint in self.endpoints:
            saved = endpoint.saved
            for field in FIELDS if saved.connection_parameter or saved.object_parameter else ():
                if name := saved.parameter(field):
                    self.bound.setdefault(name, []).append((endpoint, field))
                    self.parameters.setdefault(name, Setting(getattr(endpoint, field)))
        self.declared = dict.fromkeys(self.parameters)
        self.addresses: dict[Hashable, list[Address]] = {}
        """Worked out on demand by `addresses.py`, since that parses SQL."""
        self._filled: dict[str, str | None] = {}

    @property
    def before(self) -> "Run":
        """The same start in the environment that the package comes from."""
        # Storing the run in itself would make a cycle, and keep it alive while the collector is off.
        return self.exported or self

    def keep_the_targets_version(self) -> None:
        """The task is not imported, so only the target knows its saved connections and its runtime."""
        self.is_imported, self.runtime = False, None
        for endpoint in self.endpoints:
            endpoint.connection = None
            if name := endpoint.saved.parameter("connection"):
                self.parameters[name] = Setting(None, is_unknown=True)

    @property
    def carried_values(self) -> list[str]:
        """The in-out parameters that would start from what the last run in the source left."""
        variables = self.task.variables.items() if self.is_imported else ()
        return [name for name, variable in variables if variable.is_from_a_run and not self.is_set(name)]

    def may_be_a_watermark(self, name: str) -> bool:
        """Whether it is an in-out parameter that a run changes, or one whose value is a date or a number.

        Many other in-out parameters are plain settings.
        """
        variable = self.task.variables.get(name) or self.task.mapplet_variables.get(name)
        if variable is None:
            return False
        is_counted = (self.value_of(name) or "").lstrip("'\" ")[:1].isdigit()
        is_in_out = variable.datatype is not None
        return variable.is_from_a_run or variable.datatype == "DATETIME" or (is_in_out and is_counted)

    @property
    def names_no_file(self) -> bool:
        return not self.file_name and not self.chooses_file_late

    @property
    def has_known_values(self) -> bool:
        """It is a task, and the case gives its parameter file or it reads none."""
        return self.start is not None and (self.scope is not None or self.names_no_file)

    def subject_of(self, kind: str, name: str) -> Subject:
        return Subject(kind, f"{self.task.label}/{name}", self.subject.suffix)

    def setting(self, name: str) -> Setting | None:
        if name not in self.parameters and name in self.task.mapplet_variables:
            return Setting(self.task.mapplet_variables[name].value)
        return self.parameters.get(name)

    def never_uses(self, name: str) -> bool:
        """Whether it is an input parameter that is only declared.

        An in-out parameter always counts as used, since a taskflow can read it and hand it on.
        """
        task, variable = self.task, self.task.variables.get(name)
        if not (task.mapping and task.complete and variable) or variable.datatype is not None:
            return False
        in_values = (inner for setting in self.parameters.values() for inner in names_in(setting.value or ""))
        return task.mentions.isdisjoint((name, name[1:])) and name not in in_values

    def is_set(self, name: str) -> bool:
        """Whether a line or a taskflow's step gives the parameter its value."""
        return name in self.parameters and self.parameters[name].section is not None

    def value_of(self, name: str, depth: int = 0) -> str | None:
        """With other parameters filled in, once all rules are applied. None if it is unknown or undefined."""
        if name not in self._filled:
            # A value that names itself keeps the name.
            self._filled[name] = None
            setting = self.setting(name)
            if setting and not setting.is_unknown and depth < _DEEPEST:
                self._filled[name] = self.fill(setting.value or "", depth + 1)
        return self._filled[name]

    def fill(self, text: str, depth: int = 0, but_for: Set[str] = frozenset()) -> str:
        """The parameters in `but_for`, and those whose values use one, keep their names."""
        if "$" not in text:
            return text
        length = 0

        def value_within_limit(name: str) -> str | None:
            nonlocal length
            if but_for and not but_for.isdisjoint(self.names_behind(name)):
                return None
            value = self.value_of(name, depth)
            length += len(value or "")
            if length > _LONGEST:
                problem = f"has parameters that are past the limit of {_LONGEST:,} characters"
                raise FlowmapError(f"`{self.task.name}` {problem}.", self.task.position)
            return value

        return substituted(text, value_within_limit)

    def names_behind(self, text: str) -> list[str]:
        """The parameters in the text, and those in their values."""
        if "$" not in text:
            return []
        names = list(dict.fromkeys(names_in(text)))
        seen = set(names)
        for name in names:
            setting = self.setting(name)
            value = setting.value if setting else None
            for inner in names_in(value or ""):
                if inner not in seen:
                    seen.add(inner)
                    names.append(inner)
        return names


class Mapped(Struct, frozen=True):
    """One connection or runtime environment that the import replaces."""

    rule: Rule
    group: Group
    old: str
    source_id: str | None
    new: str | None
    """None where the request gives an id that the target does not list."""
    target_id: str | None


class State(Struct):
    package: Package
    rules: Rules
    target: Target
    selection: Selection
    mapped: list[Mapped]
    replaced: set[Asset]
    """The package's assets for which the import uses one of the target's instead."""
    runs: list[Run]

    def adds_flags_for(self, run: Run) -> bool:
        """Whether the request that flowmap writes gets the flags that keep the task's in-out values."""
        request = self.rules.request
        has_flags = run.import_entry is not None and bool(run.import_entry.flags)
        is_flowmaps = request is None or (self.rules.derives and not request.is_pull)
        return is_flowmaps and not has_flags and bool(run.carried_values)

    @property
    def lacks_target_ids(self) -> bool:
        """Whether `target` lacks an id that flowmap needs in order to write the import request."""
        return not all(mapped.target_id for mapped in self.mapped if mapped.rule.kind != REQUEST)

    @property
    def copies_source_files(self) -> bool:
        """`derive` writes the parameter files whole, and starts from the source's."""
        return self.rules.derives and self.rules.source_files.is_given and not self.rules.files.is_given

    def lines_left_out(self) -> Iterator[tuple[Position, Line | None]]:
        """The rows of the source's files that the derived ones lack. One that sets nothing has no line."""
        kept: set[Line | None] = set()
        for run in self.runs:
            kept.update(line for name, line in run.before.winners.items() if name in run.winners)
            if run.before.scope and run.scope and run.scope.override:
                kept.add(run.before.scope.override)
        for file in self.rules.source_files.files.values() if self.copies_source_files else ():
            sections = [*file.sections, *(skipped.section for skipped in file.skipped)]
            lines = [line for section in sections for line in section.lines.values()]
            for line in (*lines, *(repeat for _, repeat in file.repeats)):
                if line not in kept:
                    yield line.position or Position(file.path), line
            yield from ((Position(file.path, row.number), None) for row, _ in file.unread_rows)

    @property
    def is_pulled(self) -> bool:
        """It reaches the target from source control, and not by an import."""
        return self.rules.request.is_pull if self.rules.request else self.package.export.is_tree
