"""What a platform makes of one package under one set of rules."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Any

from pytest_flowmap.model.diagrams import Diagram
from pytest_flowmap.model.records import Change, Finding, RuleUse


class Outcome(ABC):
    """Each platform subclasses this. Methods are called only when their answer is wanted.

    Everything here is JSON data with secrets masked, and may share structure with the cached package:
    nobody changes it.
    """

    view: dict[str, Any]
    changes: list[Change]
    findings: list[Finding]
    """One for each subject. `allow` is matched against these, and like ones are folded afterwards."""
    rules: list[RuleUse]
    unchecked: list[str]
    """Short names of what could not be checked, such as `target.storage`."""

    uniform_keys: Mapping[str, Collection[str]] = MappingProxyType({})
    """Keys of the view, as `inputs`, with the fields that their objects can have: any other is a typo.

    Where no fields are listed, those in the data count.
    """
    data_keys: Mapping[str, str] = MappingProxyType({})
    """Keys, as `headers`, of objects whose own keys are data, with a pattern that those fit."""

    @abstractmethod
    def package(self) -> Any:
        """The platform's own JSON after the import."""

    @abstractmethod
    def deployment(self) -> dict[str, bytes]:
        """The files that `flowmap emit` writes, by relative path."""

    @abstractmethod
    def subject_of(self, key: str, item: dict[str, Any]) -> str | None:
        """The subject that an object stands for, if any. `key` is the nearest key above it, as `inputs`.

        The object may come from a stored golden, with any keys missing or of another type.
        """

    @abstractmethod
    def vocabulary(self) -> Collection[str]:
        """Every field name that the platform's model knows, whether or not this result holds it."""

    def known_values(self, field: str) -> Collection[str]:
        """The names that a filter's dotted field, as `status`, chooses from. Mistyping one is refused."""
        return ()

    def writers(self, subject: str, item: dict[str, Any], field: str) -> list[Change]:
        """The changes that made the value at the dotted `field` of the subject's object."""
        return [
            change
            for change in self.changes
            if change.subject == subject
            and (f"{field}.".startswith(f"{change.field}.") or change.field.startswith(f"{field}."))
        ]

    def is_harmless(self, item: dict[str, Any]) -> bool:
        """Whether the text in this object of the view decides nothing, so that `forbid` passes over it."""
        return False

    def untouched(self) -> Iterable[tuple[str, str]]:
        """The subjects that a rule could have moved and none did, each with where it points."""
        return ()

    def diagrams(self) -> Iterable[Diagram]:
        return ()
