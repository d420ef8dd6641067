"""What flowmap asks of a platform."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeGuard, TypeVar, runtime_checkable

from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.locations import Location, Move, Rename
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.prediction import Prediction

Package = TypeVar("Package")
Rules = TypeVar("Rules")
Target = TypeVar("Target")
State = TypeVar("State")

Settings = Mapping[str, Node]
"""The entries of `rules` or `target`. Their keys are already checked, and none is null."""


class Platform(Protocol[Package, Rules, Target, State]):
    """The steps of a dry run, in their order.

    What the platform would get wrong goes to the log. Input that cannot be read raises FlowmapError.
    """

    @property
    def rules_type(self) -> type[Struct]:
        """A struct whose fields are the keys of `rules`.

        Their types and descriptions go into the JSON Schema.
        """

    @property
    def target_type(self) -> type[Struct]:
        """Like `rules_type`, for the keys of `target`."""

    @property
    def rule_keys(self) -> Collection[str]:
        """The keys of `rules` that contain rules.

        If a case gives such a key, it must yield a `Rule` of that kind.
        """

    def read_package(self, archive: Archive) -> Package:
        """Parses the package. The result is cached and shared, so no run may change it."""

    def read_target(self, settings: Settings, log: Log) -> Target: ...

    def read_rules(self, settings: Settings, target: Target, log: Log) -> Rules:
        """Adds each rule to the log. The target's release may decide how they are read."""

    def apply(self, package: Package, rules: Rules, target: Target, log: Log) -> State:
        """Does what the vendor would do. Anything that it changes must be copied first."""

    def check(self, state: State, log: Log) -> None:
        """Reports what the vendor would refuse or misread, and rewrites that damage a value.

        It must not change the state. Whether data goes to the right place is checked by the core, not here.
        """

    def predict(self, state: State, log: Log) -> Prediction: ...


@dataclass(frozen=True)
class Trial(Generic[State]):
    """A dry run under the case's own rules, and the rules derived so far."""

    state: State
    prediction: Prediction
    placements: Placements
    sent_astray: Collection[Hashable] = ()
    """The keys of the moves that would undo a rule which the user wrote."""

    @cached_property
    def moves(self) -> list[Move]:
        """The moves that are still needed, except for locations that a written rule sent to a wrong place."""
        placed = self.placements.of_all(self.prediction.locations)
        return [each.move for each in placed if each.move and each.move.key not in self.sent_astray]

    @property
    def rows(self) -> list[Rename]:
        """Every row of places whose value for this environment differs from the source's."""
        return self.placements.places.renames

    @cached_property
    def namesakes(self) -> list[Location]:
        """The connections and runtimes that keep their name, although on the target it means
        another object.
        """
        placed = self.placements.of_all(self.prediction.locations)
        return [each.location for each in placed if each.has_namesake and not each.location.is_local]


@runtime_checkable
class DerivesRules(Protocol[State]):
    """A platform that supports `derive: true`."""

    def derive_rules(self, try_rules: Callable[[dict[str, Any]], Trial[State]]) -> dict[str, Any]:
        """The rules to add, as JSON data under the keys of `rules`.

        `try_rules({})` shows what the case's own rules leave to do. Whatever is tried or returned reaches
        `read_rules` as the setting `derived`, and its rules get that kind and the names `derived[N]`.
        """


@runtime_checkable
class WritesStarter(Protocol):
    """A platform that writes its own case for `flowmap init`, in place of a table of places."""

    def starter(self, package: Any) -> str:
        """The YAML that `flowmap init` writes below `package:`."""


class PlatformEntry(Protocol):
    """The module that a `flowmap.platforms` entry point names. All are imported to detect a package.

    It may also have these:
    - `CODES` maps each finding code of its own to a `Code`.
    - `VIEW_KEYS` are the top keys of its predicted state, which a project's policies may then name.
    - `is_one_package(folder)` is False for a folder of packages that `detect` also accepts.
    """

    def detect(self, archive: Archive) -> bool: ...

    def load(self) -> "AnyPlatform": ...


AnyPlatform = Platform[Any, Any, Any, Any]


def derives_rules(platform: object) -> TypeGuard[DerivesRules[Any]]:
    """`isinstance` would inspect the protocol again for each test."""
    return hasattr(platform, "derive_rules")
