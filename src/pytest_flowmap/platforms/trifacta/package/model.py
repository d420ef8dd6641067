"""A package in one form, whichever layout it was exported in."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.trifacta.package.uris import BUCKET_KINDS, S3_KINDS, FileUri
from pytest_flowmap.platforms.trifacta.schema import Id as Id

STORE_FIELDS = ("bucket", "host", "userinfo")
URI_FIELDS = (*STORE_FIELDS, "path")
TABLE_FIELDS = ("dbPath", "table")
TEMPLATE_KEYS = {
    "path": "dynamicPath",
    "bucket": "dynamicBucket",
    "host": "dynamicHost",
    "userinfo": "dynamicUserInfo",
}

UNNAMED = Subject("", "")
"""A temporary subject. Real ones are set once the whole package is read, since equal names need suffixes."""


class Connection(Struct, frozen=True):
    id: Id | None = None
    uuid: str | None = None
    name: str | None = None
    vendor: str | None = None
    type: str | None = None

    @property
    def label(self) -> str:
        known = self.name or self.uuid or self.id
        return f"a {self.vendor or self.type} connection" if known is None else str(known)

    @property
    def aliases(self) -> tuple[str, ...]:
        return tuple(str(alias) for alias in (self.uuid, self.id) if alias is not None)


class Slot(NamedTuple):
    """Where a parameter's value goes into a template. `order` decides between two at one offset."""

    offset: int
    order: int


class Parameter(Struct, frozen=True, kw_only=True):
    name: str | None
    type: str | None
    value: Any
    slots: tuple[Slot, ...] = ()
    is_environment: bool = False
    override: Any = None
    """The flow's own value for this name, which takes precedence over `value`."""
    at: Steps = ()
    changes: tuple[Change, ...] = ()

    @property
    def subject(self) -> Subject:
        """Parameters with the same name share one subject, however many locations use them."""
        return Subject("parameter", self.name or "pattern")

    @property
    def insertion_indices(self) -> list[dict[str, int]]:
        return [{"index": slot.offset, "order": slot.order} for slot in self.slots]

    @property
    def text(self) -> str | None:
        """The text that a job fills in. None for a wildcard, a date or an unknown value."""
        return variable_text(self.override or self.value)


def variable_text(value: Any) -> str | None:
    for key in ("variable", "selector", "value"):
        if isinstance(value, dict) and key in value:
            value = value[key]
    return str(value) if isinstance(value, str | int | float) else None


class Endpoint(Struct, kw_only=True, eq=False):
    """An input, or one destination of an output. The location's fields are named as in the result.

    A dry run works on shallow copies, so it replaces a field's value and never changes one in place.
    """

    role: Literal["input", "output"]
    flow: "Flow"
    name: str
    """The dataset's name, or that of the output's recipe."""
    node: Id | None
    subject: Subject = UNNAMED
    id: Id | None = None
    kind: str | None = None
    uri: str | None = None
    scheme: str = ""
    port: str = ""
    bucket: str | None = None
    host: str | None = None
    userinfo: str | None = None
    path: str | None = None
    dbPath: list[str] | None = None
    table: str | None = None
    sql: str | None = None
    project: str | None = None
    connection: Connection | None = None
    action: str | None = None
    external_location: str | None = None
    """Where an external table keeps its files."""
    options: dict[str, Any] = {}
    is_scheduled: bool = False
    """Whether this destination is for scheduled jobs. An output has separate ones for manual jobs."""
    templates: dict[str, str] = {}
    """For a parameterised input, the template that a job uses for each field. The field is only a preview."""
    parameters: tuple[Parameter, ...] = ()
    is_converted: bool = False
    is_structured: bool | None = None
    rows: dict[str, Steps] = {}
    """The paths to its rows: `own`; an output's `job`; an input's `storage`, `relational`,
    `script`, `node`.
    """

    origin: "Endpoint | None" = None
    """The endpoint as it was exported. None for a dataset that a swap adds."""
    replaces: "Endpoint | None" = None
    """For a dataset that a swap adds: the exported dataset that it replaces as a recipe's input."""
    changes: tuple[Change, ...] = ()
    moved_by: Rule | None = None
    """The last rule that changed the endpoint's location."""
    connected_by: Rule | None = None
    """The rule that set the endpoint's connection."""
    swapped: tuple[str, ...] = ()
    """The fields that a swap has set."""
    before_swaps: "Endpoint | None" = None
    """The endpoint as the import left it. Set only if a swap has changed it since."""

    @property
    def vendor(self) -> str:
        """The connection's vendor, or else the kind.

        Flat exports name it only on the tables that they publish.
        """
        return ((self.connection and self.connection.vendor) or self.kind or "").lower()

    @property
    def as_imported(self) -> "Endpoint":
        return self.before_swaps or self

    def names_in(self, field: str) -> list[str]:
        """The values that a value rule is applied to: each name of `dbPath`, or the one value of another
        field.
        """
        value = getattr(self, field)
        if value is None:
            return []
        return value if isinstance(value, list) else [value]

    def is_reached(self, field: str) -> bool:
        """Whether value rules apply to this field."""
        return not self.skipped_as and (field != "bucket" or self.kind in S3_KINDS)

    def last_writer(self, field: str) -> str | None:
        return next((change.rule for change in reversed(self.changes) if change.field == field), None)

    @property
    def skipped_as(self) -> str | None:
        """Why value rules skip this endpoint, such as "custom SQL". None if they do not."""
        if self.role == "output":
            return None
        if self.sql is not None:
            return "custom SQL"
        if self.templates or self.parameters:
            return "a parameterised dataset"
        return "a converted dataset (Excel, Sheets or PDF)" if self.is_converted else None

    def point_at(self, uri: FileUri) -> None:
        self.kind, self.scheme, self.userinfo, self.bucket, self.host, self.port, self.path = uri

    def joined_uri(self) -> str:
        if not self.scheme.endswith("//"):
            return f"{self.scheme}{self.path}"
        user = f"{self.userinfo}@" if self.userinfo else ""
        name = self.bucket if self.kind in BUCKET_KINDS else self.host
        return f"{self.scheme}{user}{name or ''}{self.port}{self.path}"


class Recipe(Struct, eq=False):
    """A recipe. `id` is that of its flow node, which the API calls a wrangled dataset."""

    flow: "Flow"
    id: Id
    name: str
    rows: dict[str, Steps]
    """The paths to its rows: `node` and `script`."""
    subject: Subject = UNNAMED


class Edge(NamedTuple):
    """A link from one node to a recipe that reads it. The edge with no port is the primary input."""

    source: Id | None
    reader: Id | None
    port: Id | None
    at: Steps = ()


class Webhook(Struct, frozen=True):
    id: Id | None = None
    name: str | None = None
    method: str | None = None
    url: str | None = None
    headers: Any = None
    body: Any = None
    secretKey: Any = None

    @property
    def named_headers(self) -> list[tuple[str, Any]]:
        """The headers as pairs. An export has them as an object, as a list of pairs, or as text."""
        headers = self.headers
        if isinstance(headers, dict):
            return list(headers.items())
        if isinstance(headers, list) and all(isinstance(row, dict) and "value" in row for row in headers):
            return [(str(row.get("key") or row.get("name")), row["value"]) for row in headers]
        return [("headers", headers)]


class FlowWebhook(Struct, eq=False):
    fields: Webhook
    at: Steps
    subject: Subject = UNNAMED


class Flow(Struct, kw_only=True, eq=False):
    id: Id | None
    name: str
    is_flat: bool
    at: Steps
    """The path to the object that contains the flow's tables. The first step is the definition's index."""
    row: Steps
    """The path to the flow's own row. In the nested layout this equals `at`."""
    edges: list[Edge] = []
    other_nodes: list[Recipe] = []
    """The nodes that are neither recipes nor imported datasets, such as references to other flows."""
    parameters: list[Parameter] = []
    webhooks: list[FlowWebhook] = []


class Script(NamedTuple):
    """What an SQL script has besides its text."""

    connection: Connection | None
    vendor: str
    has_parameters: bool


class Setting(Struct, frozen=True, eq=False, kw_only=True):
    """A text that no import rule, mapping or swap reaches, so that only a person can change it."""

    kind: Literal["job", "script", "webhook", "plan"]
    subject: Subject
    key: str
    """The name of a job's setting, `url` or `body` for a webhook, or the path to the text in a plan."""
    text: str
    at: Steps = ()
    """The path to the text, if it is in a definition."""
    owner: Steps = ()
    """The path to the row of its job or webhook."""
    flow: Flow | None = None
    is_scheduled: bool = False
    is_secret: bool = False
    """Whether it is under a secret's name."""
    script: Script | None = None

    @property
    def field(self) -> str:
        """The setting's name in a message."""
        in_a_webhook = f"a webhook's {'URL' if self.key == 'url' else self.key}"
        fields = {"job": f"the job setting {self.key}", "script": "an SQL script", "webhook": in_a_webhook}
        return fields.get(self.kind, self.key)


NodeKey = tuple[Flow, Id | None]


class Export(NamedTuple):
    """What one definition says about the server that exported it."""

    name: str
    release: str | None
    edition: str | None
    is_flat: bool


class Package(Struct, eq=False, weakref=True):
    definitions: list[Any] = []
    exports: list[Export] = []
    flows: list[Flow] = []
    endpoints: list[Endpoint] = []
    recipes: list[Recipe] = []
    connections: dict[Connection, list[Steps]] = {}
    connection_subjects: dict[Connection, Subject] = {}
    other_files: dict[str, bytes] = {}
    """The files beside the definitions, such as the lookup tables of steps."""
    original_zip: bytes | None = None
    members: dict[str, bytes] = {}
    """The files of a package that came without its zip, as they were read."""
    plans: dict[str, tuple[Any, Steps]] = {}
    """Each plan by its file name, with its path among the definitions.

    A plan runs flows and tasks in order.
    """
    settings: list[Setting] = []
    secret_settings: list[Setting] = []
    """These are only searched. `manualChanges` does not reach them, since the checklist would show them."""

    @property
    def is_plan(self) -> bool:
        return bool(self.plans)

    @property
    def cloud_edition(self) -> str | None:
        """The edition's name, if it is one that has no import rules."""
        for export in self.exports:
            if (export.edition or "").lower() in ("dataprep", "saas"):
                return export.edition
        return None


def by_node(recipes: list[Recipe], endpoints: list[Endpoint]) -> dict[NodeKey, Endpoint | Recipe]:
    datasets = {(end.flow, end.node): end for end in endpoints if end.role == "input"}
    return datasets | {(recipe.flow, recipe.id): recipe for recipe in recipes}


def primary_inputs(
    recipes: list[Recipe], endpoints: list[Endpoint], edges: dict[Flow, list[Edge]]
) -> dict[Recipe, str | None]:
    """The name of the dataset or recipe that each recipe starts from."""
    names = {key: node.name for key, node in by_node(recipes, endpoints).items()}
    primary = {
        (flow, edge.reader): names.get((flow, edge.source))
        for flow, own_edges in edges.items()
        for edge in own_edges
        if edge.port is None
    }
    return {recipe: primary.get((recipe.flow, recipe.id)) for recipe in recipes}
