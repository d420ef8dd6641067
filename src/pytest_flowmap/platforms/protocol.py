"""What flowmap asks of a platform."""

from collections.abc import Mapping
from typing import Protocol, TypeVar

from msgspec import Struct

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.outcome import Outcome

Package = TypeVar("Package")

Settings = Mapping[str, Node]
"""The entries of `rules` or `target`. Their keys are already checked, and none is null."""


class Platform(Protocol[Package]):
    @property
    def rules_type(self) -> type[Struct]:
        """Its fields are the keys of `rules`, and their types and descriptions go into the JSON Schema."""

    @property
    def target_type(self) -> type[Struct]:
        """The same for `target`."""

    def read(self, archive: Archive) -> Package:
        """Parses the package. The result is cached, and no run may change it."""

    def apply(self, package: Package, rules: Settings, target: Settings) -> Outcome:
        """The dry run. What the platform would get wrong is a finding; unreadable input is a FlowmapError."""

    def starter(self, package: Package) -> str:
        """The YAML that `flowmap init` writes below `package:`."""


class PlatformEntry(Protocol):
    """The module that a `flowmap.platforms` entry point names. All are imported to detect a package."""

    def detect(self, archive: Archive) -> bool: ...

    def load(self) -> Platform[Package]: ...
