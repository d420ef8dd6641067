"""A task as it was saved: what the readers make of a package, and what a dry run starts from."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import Mode
from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.informatica.package.connectors import Connector

FIXED = "PASS_THROUGH"
KEY_RANGE = "KEY_RANGE"
PASS_THROUGH = "PASS_THROUGH_STRATEGY"

_MODES: dict[str, Mode] = {"insert": "append"}
_MODES |= dict.fromkeys(("update", "upsert", "delete", "rowbased", "datadriven"), "merge")

Role = Literal["source", "target", "lookup", "sql", "reference"]
"""A `reference` is a connection that the asset uses in some way that the package does not show."""
SubjectKind = Literal["task", "mapping", "taskflow", "asset"]
Field = Literal["connection", "object"]
FIELDS: tuple[Field, ...] = ("connection", "object")


def is_on(flag: object) -> bool:
    """A switch is a boolean in some files, and a word in others."""
    return str(flag).lower() in ("true", "yes")


class Asset(NamedTuple):
    kind: str
    path: str
    """Its folder, as `/Explore/Project/Folder`."""
    name: str

    @property
    def heading(self) -> tuple[str, ...]:
        """The parts of its section's heading in a parameter file."""
        return (*filter(None, self.path.removeprefix("/Explore").split("/")), self.name)

    @property
    def full_name(self) -> str:
        return "/".join(self.heading)

    @property
    def section(self) -> str:
        return "[" + "].[".join(self.heading) + "]"


class Fault(Struct, frozen=True):
    """Something wrong with the package itself. It is reported by the runs that need the asset."""

    severity: Severity
    code: str
    subject: Subject
    message: str
    position: Position | None


class KeyRange(Struct, frozen=True):
    """Includes its start and not its end. An empty bound is open."""

    start: str | int | float = ""
    end: str | int | float = ""


class Attribute(Struct, frozen=True):
    name: str
    value: str


class Partitions(Struct, frozen=True, omit_defaults=True):
    """In the override file's vocabulary, whichever file they come from."""

    type: str
    numOfPartitions: int | None = None
    tableName: str | None = None
    columnName: str | None = None
    ranges: list[KeyRange] | None = None
    passThroughAttributes: list[list[Attribute]] | None = None

    @property
    def count(self) -> int | None:
        """None where the package does not say."""
        if self.type == FIXED:
            return self.numOfPartitions
        listed = self.ranges if self.type == KEY_RANGE else self.passThroughAttributes
        return len(listed) if listed else None


class Column(NamedTuple):
    name: str
    type: str
    scale: int
    nullable: bool


class Binding(NamedTuple):
    """The parameter that stands for a connection or an object, without its dollar signs."""

    name: str
    overridable: bool


class Endpoint(Struct, frozen=True):
    """A Source, Target, Lookup or SQL transformation."""

    role: Role
    name: str
    connection_id: str | None = None
    connection: str | None = None
    former_names: tuple[str, ...] = ()
    """What other sidecars call its connection."""
    connector: Connector = Connector()
    object: str | None = None
    joined_objects: tuple[str, ...] = ()
    """The other objects of a source that joins several. They are searched as text, not as locations."""
    query: str | None = None
    ignored_query: str | None = None
    """The task's own query, if the mapping has another that is not a parameter and so runs instead."""
    properties: dict[str, str] = {}
    """The values that `properties.py` names, with their parameters still in them."""
    connection_parameter: Binding | None = None
    object_parameter: Binding | None = None
    fixed_object: str | None = None
    """Why a parameter file cannot replace the object, such as `a file list`. None if it can."""
    inner_name: str | None = None
    """Its name inside a mapplet."""
    described: bool = False
    """Whether the package contains its mapping or mapplet. If not, its columns and partitions are unknown."""
    read_columns: Callable[[], tuple[Column, ...]] = tuple
    partitions: Partitions | None = None
    operation: str | None = None
    """Of a target: `Insert`, `Upsert` and so on."""
    truncates: bool = False
    file_mode: Mode | None = None
    """What the target does to an existing file."""
    has_dynamic_name: bool = False
    has_simple_filter: bool = False
    """True if the filter was put together in the designer. A typed filter is the property `filter`."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.read_columns()

    @property
    def overridable(self) -> bool:
        bindings = (self.connection_parameter, self.object_parameter)
        return any(binding and binding.overridable for binding in bindings)

    @property
    def mode(self) -> Mode | None:
        """What a target does to the data that is there. None where the package does not say."""
        if self.role != "target":
            return None
        if self.truncates:
            return "replace"
        if self.connector.stores_files:
            return "create" if self.has_dynamic_name else self.file_mode
        # If the target's query is overridden, that query decides the mode.
        operation = "" if "targetQuery" in self.properties else self.operation or ""
        return _MODES.get(operation.lower().replace(" ", ""))

    def binding(self, field: Field) -> Binding | None:
        return self.connection_parameter if field == "connection" else self.object_parameter

    def why_fixed(self, field: Field) -> str | None:
        """What keeps a parameter file from setting the field, and the fix. None if it can."""
        binding = self.binding(field)
        if binding is None or not binding.overridable:
            return "it cannot be overridden at run time. Allow that in the mapping's parameter"
        if field == "connection" and self.role == "lookup" and self.connector.family == "ftp":
            return "an FTP or SFTP lookup cannot be overridden. Set the connection in the task"
        if field == "object" and self.fixed_object:
            return f"the {self.role} is {self.fixed_object}. Set the object in the task"
        return None

    def parameter(self, field: Field) -> str | None:
        """The name that a parameter file must use. The object of a file source takes one dollar sign."""
        binding = self.binding(field)
        if binding is None:
            return None
        is_file_name = field == "object" and self.role == "source" and self.connector.is_file
        return ("$" if is_file_name else "$$") + binding.name

    def column(self, name: str) -> Column | None:
        """The column of that name, or else one that differs only in case."""
        alike = [column for column in self.columns if column.name.casefold() == name.casefold()]
        exact = [column for column in alike if column.name == name]
        return next(iter(exact or alike), None)


class Variable(NamedTuple):
    """An input or in-out parameter that has a value. Only in-out parameters have a datatype."""

    value: str | None
    datatype: str | None = None
    precision: int | None = None
    is_from_a_run: bool = False
    """The value is what the last run left, and not the initial one."""


class Task(Struct, frozen=True):
    """A task of any kind, or another asset that uses a connection or a runtime, such as a mapping."""

    kind: SubjectKind
    asset: Asset
    label: str
    """The name, after its folder where the package has two of that name."""
    position: Position
    endpoints: tuple[Endpoint, ...] = ()
    variables: dict[str, Variable] = {}
    mapplet_variables: dict[str, Variable] = {}
    """The mapplets' parameters, by the names that a parameter file must use.

    These start with the instance.
    """
    mentions: frozenset[str] = frozenset()
    mapping: Asset | None = None
    designs: tuple[Asset, ...] = ()
    """Its mapping and mapplets, as far as they were read."""
    transformations: frozenset[str] = frozenset()
    complete: bool = False
    """Whether its mapping and all its mapplets were read, so that every parameter it uses is known."""
    file_name: str | None = None
    file_folder: str | None = None
    encoding: str = "UTF-8"
    runtime_id: str | None = None
    """None if the asset names its runtime only by name, as a process does. No import maps such a runtime."""
    runtime: str | None = None
    commands: dict[str, str] = {}
    faults: tuple[Fault, ...] = ()

    @property
    def name(self) -> str:
        return self.asset.name

    @property
    def mode(self) -> str:
        return self.mapping.kind if self.mapping else ""

    @property
    def parameter_names(self) -> set[str]:
        """Every name that it declares or mentions."""
        bound = (endpoint.parameter(field) for endpoint in self.endpoints for field in FIELDS)
        return {*self.variables, *self.mentions, *filter(None, bound)}
