"""One test: a case with its defaults merged in, for one environment and one package."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.cases.baseline import BASELINE_FILE, Baseline, read_baseline
from pytest_flowmap.cases.marks import Mark, read_marks
from pytest_flowmap.cases.places import WrittenPlaces
from pytest_flowmap.cases.schema import Allowance, Assertion, Case, ForbiddenPattern, GoldenOptions, Policy
from pytest_flowmap.cases.searchtext import forbidden_text_fault, regex_fault
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.catalogue import CATALOGUE, all_codes
from pytest_flowmap.model.errors import Position, display_path
from pytest_flowmap.model.installed import installed_platforms
from pytest_flowmap.model.places import Places
from pytest_flowmap.model.servers import ONE_SERVER, Servers
from pytest_flowmap.model.text import did_you_mean, unknown_name
from pytest_flowmap.model.usage import Usage


class Golden(NamedTuple):
    file: Path
    options: GoldenOptions
    node: Node


class Test(Struct, eq=False):
    name: str
    position: Position | None
    package: Path
    package_node: Node
    platform: str | None = None
    # One node for each layer, the project file's first. Later layers replace values key by key.
    rules: list[Node] = []
    target: list[Node] = []
    expect: list[tuple[Assertion, Node]] = []
    policies: list[tuple[Policy, Node]] = []
    forbid: list[tuple[str | ForbiddenPattern, Node]] = []
    allow: list[tuple[Allowance, Node]] = []
    fails_with: frozenset[str] = frozenset()
    fails_with_node: Node | None = None
    marks: list[Mark] = []
    golden: Golden | None = None
    environment: str | None = None
    source: str | None = None
    places: WrittenPlaces | None = None
    has_table_to_itself: bool = False
    """Whether no other case can inherit the rows of its table."""
    servers: Servers = ONE_SERVER
    derive: Node | None = None
    """The node of `derive: true`, or None if it is off."""
    secrets: tuple[str, ...] = ()
    """The values of the test's variables whose names look like secrets."""
    file: Path | None = None
    project_file: Path | None = None
    glob_name: str | None = None
    """If `package` is a glob: the test's name without the package's."""
    group: "Group | None" = None
    """The tests that the checks across tests compare this one with."""
    neighbours: list["Test"] = []
    """All tests with policies in the same case file. Set only if there is no project file."""
    useful_policies: set[str] | None = None
    """The names of the policies that applied to this test. The engine sets this when the test has run."""
    ships_transformed_package: bool = False
    """Whether the rules are applied before the import, as `flowmap emit --package` does."""
    is_across: bool = False
    """True for a check across tests, which has no package of its own."""

    @property
    def id(self) -> str:
        return f"{display_path(self.file)}::{self.name}" if self.file else self.name

    @property
    def id_in_project(self) -> str:
        """Returns an id that does not depend on the working folder."""
        assert self.file and self.project_file
        return f"{self.file.relative_to(self.project_file.parent).as_posix()}::{self.name}"

    def baseline(self) -> Baseline | None:
        return self.group.baseline if self.group else None

    @property
    def is_in_source(self) -> bool:
        return self.source is not None and self.environment == self.source

    @property
    def is_on_another_server(self) -> bool:
        return not self.is_in_source and self.servers.are_apart(self.source, self.environment)

    @property
    def is_on_the_source_server(self) -> bool:
        return not self.is_in_source and self.servers.are_together(self.source, self.environment)

    @property
    def has_its_own_server(self) -> bool:
        return self.is_on_another_server and self.servers.has_its_own(self.environment or "")

    def table(self) -> Places | None:
        return self.places.for_environment(self.environment, self.servers) if self.places else None

    @property
    def checks_across(self) -> list["Test"]:
        """The checks across tests that must pass too, before this one is deployed."""
        checks = self.group.checks if self.group and not self.is_across else []
        return [check for check in checks if check.environment in (None, self.environment)]

    @property
    def is_set_aside(self) -> bool:
        return any(mark.name in ("skip", "xfail") for mark in self.marks)

    @property
    def is_deliberately_broken(self) -> bool:
        return bool(self.fails_with) or self.is_set_aside


class Group:
    """The tests of one project file, or else of one case, and the checks across them."""

    def __init__(
        self, load: Callable[[], list[Test]], project_file: Path | None = None, exports: Node | None = None
    ) -> None:
        self._load = load
        self.project_file = project_file
        self.exports = exports
        self.environments: list[str] = []
        """The environments that the project file names."""
        self.checks: list[Test] = []
        self.never_run: set[Test] = set()
        """The tests that pytest's settings exclude from every run."""
        # The engine caches the members' results here, so that each is run only once.
        self.usages: dict[Test, Usage] = {}
        self.writes: dict[str | None, Any] = {}

    @cached_property
    def baseline(self) -> Baseline | None:
        return read_baseline(self.project_file.with_name(BASELINE_FILE)) if self.project_file else None

    @cached_property
    def tests_below(self) -> list[Test]:
        """Returns all tests below the folder, including those that belong to another group."""
        return self._load()

    @cached_property
    def members(self) -> list[Test]:
        return [test for test in self.tests_below if test.group is self]

    @property
    def sound_members(self) -> list[Test]:
        return [test for test in self.members if not test.is_deliberately_broken]

    def add_check(self, like: Test, name: str, environment: str | None) -> None:
        """Adds a check across tests, with the marks and the position of `like`."""
        check = replace(like, name=name, environment=environment, golden=None, group=self, is_across=True)
        self.checks.append(check)


class Layer(NamedTuple):
    """One validated level of settings: a project file, the top of a case file, or one of its cases."""

    case: Case
    node: Node

    @classmethod
    def read(cls, node: Node) -> "Layer":
        return cls(node.convert(Case), node)


def deciding(layers: list[Layer], key: str) -> Layer:
    """The last layer that sets the key."""
    for layer in reversed(layers):
        if key in layer.node.value:
            return layer
    return layers[-1]


def merged(
    name: str, layers: list[Layer], environment: str | None = None, places: WrittenPlaces | None = None
) -> Test:
    package = deciding(layers, "package").node.get("package")
    if package is None or not package.text():
        raise layers[-1].node.error("The case needs a `package`.")
    fails_with = deciding(layers, "fails_with").node.get("fails_with")
    marks = deciding(layers, "marks").node.get("marks")
    derive = deciding(layers, "derive")
    return Test(
        name=name,
        position=layers[-1].node.position,
        package=package.path(),
        package_node=package,
        platform=deciding(layers, "platform").case.platform,
        rules=[layer.node["rules"] for layer in layers if "rules" in layer.node.value],
        target=[node for layer in layers if (node := layer.node.get("target"))],
        expect=_added(layers, "expect"),
        policies=_policies(layers),
        forbid=[_checked_forbid(*entry) for entry in _added(layers, "forbid")],
        allow=[_checked_allowance(*entry) for entry in _added(layers, "allow")],
        fails_with=frozenset(_code(node) for node in _one_or_many(fails_with)),
        fails_with_node=fails_with,
        marks=[mark for node in _one_or_many(marks) for mark in read_marks(node)],
        environment=environment,
        source=deciding(layers, "source").case.source,
        places=places,
        servers=_servers(layers, environment),
        derive=derive.node["derive"] if derive.case.derive else None,
    )


def _policies(layers: list[Layer]) -> list[tuple[Policy, Node]]:
    for _, node in layers:
        node.get_unless_blank("policies", "no policy would be checked")
    policies: list[tuple[Policy, Node]] = _added(layers, "policies")
    first: dict[str, Node] = {}
    for policy, node in policies:
        if not policy.name.strip() or not policy.reason.strip():
            raise node.error("A policy needs a `name` and a `reason`. Fill them in.")
        if (other := first.setdefault(policy.name, node)) is not node:
            where = f" at {other.position}" if other.position else ""
            raise node.error(f"Another policy{where} has the name `{policy.name}`. Rename one.")
        if policy.platform is not None and policy.platform not in installed_platforms():
            raise node["platform"].error(unknown_name("platform", policy.platform, installed_platforms()))
    return policies


def _servers(layers: list[Layer], environment: str | None) -> Servers:
    case, node = deciding(layers, "servers")
    if not isinstance(case.servers, dict):
        return Servers(None) if case.servers else ONE_SERVER
    source = deciding(layers, "source").case.source
    if source is None or environment is None:
        raise node["servers"].error("A list of `servers` needs `source` and `environments`. Add them.")
    servers = {
        name: text for name, each in case.servers.items() if (text := str(each or "").strip().casefold())
    }
    for name in (source, environment):
        if name not in servers:
            typed = did_you_mean(name, servers).replace("Did you mean", "Is it the same as")
            raise node["servers"].error(f"`servers` does not say on which server `{name}` runs.{typed}")
    return Servers(tuple(servers.items()))


def golden_of(layers: list[Layer], folder: Path, test_name: str) -> Golden | None:
    """`folder` is where the case file's goldens go by default."""
    case, node = deciding(layers, "golden")
    if case.golden is False:
        return None
    options = GoldenOptions() if case.golden is True else case.golden
    file = node["golden"]["file"].path() if options.file else folder / golden_file_name(test_name)
    return Golden(file, options, node["golden"])


def golden_file_name(test_name: str) -> str:
    return re.sub(r"[^\w.]+", "-", unicodedata.normalize("NFC", test_name).lower()) + ".json"


def _one_or_many(node: Node | None) -> list[Node]:
    if node is None:
        return []
    return list(node) if isinstance(node.value, list) else [node]


def _added(layers: list[Layer], key: str) -> list[tuple[Any, Node]]:
    entries: list[tuple[Any, Node]] = []
    for case, node in layers:
        if (values := getattr(case, key)) is not None:
            entries += zip(values, node[key], strict=True)
    return entries


def _code(node: Node) -> str:
    code = node.text()
    if code not in CATALOGUE and code not in all_codes():
        advice = did_you_mean(code, all_codes()) or " `flowmap codes` lists them."
        raise node.error(f"Unknown finding code `{code}`.{advice}")
    return code


def _checked_forbid(entry: str | ForbiddenPattern, node: Node) -> tuple[str | ForbiddenPattern, Node]:
    fault = forbidden_text_fault(entry) if isinstance(entry, str) else regex_fault(entry.matches)
    if fault:
        raise node.error(fault)
    return entry, node


def _checked_allowance(allowance: Allowance, node: Node) -> tuple[Allowance, Node]:
    if _code(node["code"]) == "would-abort":
        raise node.error("`would-abort` cannot be allowed: nothing would be imported. Use `fails_with`.")
    if not allowance.reason.strip():
        raise node["reason"].error("`reason` is empty. Say why this finding is accepted.")
    return allowance, node
