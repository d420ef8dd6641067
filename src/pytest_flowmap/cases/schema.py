"""The keys of a case file. These types validate it, and make `flowmap schema`."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

JsonType = Literal["string", "number", "integer", "boolean", "null", "array", "object"]


def _about(description: str) -> Meta:
    return Meta(description=description)


class Assertion(Struct, forbid_unknown_fields=True):
    """A JSONPath over the result document, and the operators that its matches must pass."""

    path: Annotated[str, _about("Must match at least once, unless `optional`, `absent` or `count: 0`.")]
    optional: Annotated[bool, _about("Passes when the path matches nothing.")] = False
    skip_null: Annotated[bool, _about("Leaves out null matches.")] = False
    equals: Annotated[Any, _about("Every match equals this value.")] = UNSET
    not_equals: Annotated[
        Any, _about("Every match has this value's type, and differs from it. With `null`, any type passes.")
    ] = UNSET
    one_of: Annotated[list[Any], _about("Every match equals one of these values.")] | UnsetType = UNSET
    contains: Annotated[Any, _about("Every match contains this text, or is a list with this whole item.")] = (
        UNSET
    )
    not_contains: Annotated[Any, _about("No match contains this text, or is a list with this item.")] = UNSET
    starts_with: Annotated[str, _about("Every match starts with this text.")] | UnsetType = UNSET
    ends_with: Annotated[str, _about("Every match ends with this text.")] | UnsetType = UNSET
    matches: Annotated[str, _about("Python's regular expression is found in every match.")] | UnsetType = (
        UNSET
    )
    not_matches: Annotated[str, _about("The regular expression is found in no match.")] | UnsetType = UNSET
    has: (
        Annotated[dict[str, Any], _about("Every match has these keys and values, among others.")] | UnsetType
    ) = UNSET
    type: (
        Annotated[
            JsonType,
            _about("Every match is a `string`, `number`, `integer`, `boolean`, `null`, `array` or `object`."),
        ]
        | UnsetType
        | None
    ) = UNSET
    min: Annotated[int | float, _about("Every match is a number that is at least this.")] | UnsetType = UNSET
    max: Annotated[int | float, _about("Every match is a number that is at most this.")] | UnsetType = UNSET
    count: Annotated[int, _about("There are exactly this many matches.")] | UnsetType = UNSET
    values: Annotated[list[Any], _about("The matches are exactly these, in any order.")] | UnsetType = UNSET
    includes: Annotated[Any, _about("At least one match equals this value.")] = UNSET
    unique: Annotated[bool, _about("With `true`, no two matches are equal.")] | UnsetType = UNSET
    absent: Annotated[bool, _about("With `true`, the path matches nothing.")] = False


class Policy(Assertion, kw_only=True):
    """An assertion with a name and a reason. Each value that fails it is a finding."""

    name: Annotated[str, _about("Required. No two policies of a test may have the same name.")]
    reason: Annotated[str, _about("Required. Why the team has this policy. Each finding repeats it.")]
    environments: Annotated[list[str], _about("The policy applies only in these.")] | None = None
    platform: Annotated[str, _about("The policy applies only to this platform's packages.")] | None = None
    severity: Annotated[
        Literal["error", "warning"], _about("`error`, which is the default, or `warning`.")
    ] = "error"


class GoldenOptions(Struct, forbid_unknown_fields=True):
    path: (
        Annotated[str, _about("A JSONPath to the part to keep. The default is the predicted state.")] | None
    ) = None
    ignore: Annotated[list[str], _about("JSONPaths to the parts to leave out.")] = []
    file: Annotated[str, _about("The golden's path, from the case file's folder.")] | None = None


class ForbiddenPattern(Struct, forbid_unknown_fields=True):
    matches: Annotated[str, _about("A regular expression.")]


class Allowance(Struct, forbid_unknown_fields=True):
    """An accepted finding."""

    code: Annotated[str, _about("Required. The finding's code.")]
    reason: Annotated[str, _about("Required. Reports show it to the reviewer.")]
    subject: (
        Annotated[str, _about("Accepts only subjects that match this glob, such as `input:rates*`.")] | None
    ) = None
    rule: Annotated[str, _about("Accepts only findings of the policy or rule with this name.")] | None = None
    location: (
        Annotated[
            str,
            _about(
                "Accepts only findings at this location, before or after the rules. Give a glob, or a prefix "
                "such as `s3://audit`."
            ),
        ]
        | None
    ) = None
    package: (
        Annotated[
            str,
            _about(
                "Accepts only findings in packages whose file name, or path from this file's folder, matches "
                "this glob."
            ),
        ]
        | None
    ) = None
    environments: Annotated[list[str], _about("Accepts only findings in these.")] | None = None
    severity: Annotated[
        Literal["error", "warning"],
        _about("`warning` accepts only warnings, and `error` accepts errors too."),
    ] = "error"

    @property
    def accepts_errors(self) -> bool:
        return self.severity == "error"


class SameFor(Struct, forbid_unknown_fields=True):
    """Only these environments may use one place."""

    environments: list[str]
    reason: str


Rows = list[dict[str, str | SameFor | None] | str]


class PlacesTable(Struct, forbid_unknown_fields=True):
    """What each environment calls the same thing. A row has a value for each, or is one text with `env`."""

    storage: Annotated[Rows, _about("Buckets, hosts and folders.")] | None = None
    databases: Annotated[Rows, _about("Dotted names, such as `project.dataset`.")] | None = None
    connections: Annotated[Rows, _about("Connections, by name, uuid or id.")] | None = None
    clusters: Annotated[Rows, _about("Atlas's clusters.")] | None = None
    runtimes: Annotated[Rows, _about("Informatica's runtime environments.")] | None = None
    names: Annotated[Rows, _about("Any other text, such as a network or a URL.")] | None = None


class Defaults(Struct, forbid_unknown_fields=True):
    """The keys that a project file shares with a case."""

    platform: (
        Annotated[
            str,
            _about(
                "`trifacta`, `atlas`, `datahub` or `informatica`. flowmap detects it if you leave it out."
            ),
        ]
        | None
    ) = None
    rules: (
        Annotated[dict[str, Any] | str, _about("The rules to apply. Each platform has its own keys.")] | None
    ) = None
    target: (
        Annotated[
            dict[str, Any] | str,
            _about("What the receiving server already has. What you leave out is not checked."),
        ]
        | None
    ) = None
    expect: Annotated[list[Assertion], _about("Your own assertions on the result.")] | None = None
    policies: Annotated[list[Policy], _about("Your team's requirements for every package.")] | None = None
    golden: Annotated[bool | GoldenOptions, _about("`true` compares the result with a stored copy.")] = False
    forbid: (
        Annotated[list[str | ForbiddenPattern], _about("Text that must not remain after the rules.")] | None
    ) = None
    allow: Annotated[list[Allowance], _about("Findings that you accept, each with a reason.")] | None = None
    fails_with: (
        Annotated[list[str] | str, _about("The dry run must give exactly these error codes.")] | None
    ) = None
    environments: (
        Annotated[
            list[str] | dict[str, dict[str, Any] | None],
            _about("The environments to promote to. Each gets its own test."),
        ]
        | None
    ) = None
    marks: (
        Annotated[
            list[str | dict[str, Any]] | dict[str, Any] | str,
            _about(
                "pytest marks: `skip`, `{skip: REASON}`, `{xfail: REASON}`, `{xfail: {reason, strict}}`, or "
                "one that pytest's `markers` setting registers."
            ),
        ]
        | None
    ) = None
    source: Annotated[str, _about("The environment that packages are exported from.")] | None = None
    places: Annotated[PlacesTable | str, _about("What each environment calls the same thing.")] | None = None
    servers: (
        Annotated[
            Literal["separate"] | dict[str, str | int | None],
            _about("`separate`, or the server of each environment. Connections may then keep their names."),
        ]
        | None
    ) = None
    derive: Annotated[bool, _about("`true` adds the rules that bring each location to its place.")] = False


class Case(Defaults):
    name: (
        Annotated[
            str,
            _about(
                "The case's name. It must be unique in its file, and cannot contain `::`. The default is "
                "`orders` for `orders.flowmap.yaml`."
            ),
        ]
        | None
    ) = None
    package: Annotated[str, _about("A zip, a folder or a definition file; or a glob of them.")] | None = None


class CaseFile(Case):
    """Top-level keys are defaults for each of `cases`."""

    cases: Annotated[list[Case], _about("The list of cases. A file without it is one case.")] | None = None


class ProjectFile(Defaults):
    """Defaults for every case file in or below its folder."""

    exports: Annotated[list[str] | str, _about("A glob. Each match must be some case's package.")] | None = (
        None
    )
