"""What a platform predicts for one package under one set of rules."""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain
from typing import Any, ClassVar

from propcache import cached_property

from pytest_flowmap.model.comparisons import Comparison
from pytest_flowmap.model.diagrams import Diagram
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import DecidingText, Edit, Kind, Location, Movable, Move
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.secrets import SecretKeys
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.model.usage import CalledObject, InstalledFile, NamesOfAType
from pytest_flowmap.model.viewshape import ViewShape


class Prediction(ViewShape):
    """Each platform subclasses this. Members are read only when needed, so they can be computed lazily.

    The values are real, and the engine masks them. They are shared with the cached package, so do not change
    them.
    """

    is_catalogue: ClassVar[bool] = False
    """Whether the locations only describe data, so that nothing in the package reads or writes them."""
    secret_keys: ClassVar[SecretKeys] = SecretKeys()
    parameter_syntax: ClassVar[re.Pattern[str] | None] = None
    """Matches what the platform fills in when a job runs. Such text is not a forgotten placeholder."""

    def __init__(self, log: Log) -> None:
        self.log = log

    # The result document

    @property
    @abstractmethod
    def view(self) -> dict[str, Any]:
        """The predicted state after the import, as JSON data for people to read."""

    @property
    def view_keys(self) -> Collection[str]:
        """The keys of `view`. A platform whose view is large overrides this and `view_part`."""
        return self.view.keys()

    def view_part(self, key: str) -> Any:
        return self.view[key]

    @abstractmethod
    def find_locations(self) -> Iterable[Location]: ...

    @cached_property
    def locations(self) -> list[Location]:
        return list(self.find_locations())

    def locations_in_texts(self) -> Iterable[tuple[Location, DecidingText]]:
        """The locations that are named in a text which is also searched whole, each with that text."""
        return ()

    @cached_property
    def _ids_in_texts(self) -> set[int]:
        return {id(location) for location, _ in self.locations_in_texts()}

    def is_in_a_text(self, location: Location) -> bool:
        return id(location) in self._ids_in_texts

    @cached_property
    def locations_outside_texts(self) -> list[Location]:
        in_texts = self._ids_in_texts
        return [each for each in self.locations if id(each) not in in_texts] if in_texts else self.locations

    @property
    def changes(self) -> list[Change]:
        return self.log.changes

    def writers(self, subject: Subject, item: dict[str, Any], field: str) -> list[Change]:
        """The changes that made the value at the dotted `field` of the subject's object."""
        name = str(subject)
        return [change for change in self.changes if change.subject == name and overlap(change.field, field)]

    def why_unchanged(self, rule: str) -> str:
        """Says why the named rule matched but changed nothing. Returns a clause, or an empty string."""
        return ""

    @abstractmethod
    def package(self) -> Any:
        """The platform's own JSON after the import."""

    # Other results, outside the document

    @abstractmethod
    def deployment(self) -> dict[str, bytes]:
        """The files that `flowmap emit` writes, by relative path. They are not masked."""

    @property
    def deployment_name(self) -> str | None:
        """What the package is imported into, if a later package replaces an earlier one there."""
        return None

    @property
    def server_name(self) -> str | None:
        """The server that the package is deployed to, if the package itself names it."""
        return None

    def import_options(self) -> Mapping[str, str | None]:
        """The settings of the import itself, beside its rules. `--flowmap-base` compares them."""
        return {}

    def installed_files(self) -> Iterable[InstalledFile]:
        """The files of `deployment` that are copied to a place which other packages may use too."""
        return ()

    def called_objects(self) -> Iterable[CalledObject]:
        """The ids that the rules have put in place of the source's. Each environment needs its own."""
        return ()

    def entity_names(self) -> Iterable[NamesOfAType]:
        """For a catalogue: the names that the import gives, so that those of two imports can be compared."""
        return ()

    def transformed_package(self) -> dict[str, bytes] | None:
        """What `flowmap emit --package` writes instead: the package with the rules already applied."""
        return None

    def other_parameters(self) -> Iterable[DecidingText]:
        """The parameters that are not part of any location, for rows that name one. `field` is the name."""
        return ()

    def deciding_texts(self) -> Iterable[DecidingText]:
        """Texts that are searched for other environments' names.

        `forbid` also searches those that are not in `view`.
        """
        return ()

    def unread_parts(self, names: NameIndex | None) -> Iterable[UnreadPart]:
        """All the rest of the package: what is neither a location nor one of the `deciding_texts`.

        A large package may leave out what contains none of `names`, which are in lower case.
        """
        return ()

    def unread_parts_with(self, texts: Collection[str]) -> Iterable[UnreadPart]:
        """Like `unread_parts`, for `forbid`.

        Parts that contain none of these lower-case texts may be left out.
        """
        return self.unread_parts(None)

    def names_in_target(self, kind: Kind) -> Collection[str] | None:
        """The names of the connections or runtimes that `target` lists. None if it has no such list."""
        return None

    @property
    def connection_names(self) -> Mapping[str, str] | None:
        """The name of each connection that `target` lists, by uuid and id. None if rows have only names."""
        return None

    def how_to_move(self, location: Location, move: Move | None) -> str:
        """Advice, as a sentence without its full stop.

        With a `move`, it gives the rule that makes that move.
        """
        return "Move it with a rule"

    def how_to_know(self, location: Location) -> str | None:
        """Like `how_to_move`, for a location whose `after` is unknown. None gives the usual advice."""
        return None

    def how_to_change(self, text: DecidingText, old: str, new: str | None) -> str:
        """Like `how_to_move`, for a text that names `old` where the table has `new` for this environment."""
        return "Make it a parameter, or change it in the source"

    def starter_notes(self) -> Iterable[str]:
        """Lines that `flowmap init` writes as comments below the table: what else `derive` may need."""
        return ()

    def starter_rules(self) -> Iterable[str]:
        """Lines of YAML that `flowmap init` writes under `rules`, in a case that has environments."""
        return ()

    def edits_of(self, location: Location) -> list[Edit]:
        """What each rule did to the location, in order. The core uses this to find the rule to blame."""
        before = location.before or location.replaces or ""
        return [Edit(location.rule, before, location.after or "")] if location.rule else []

    def rule_that_set(self, parameter: str, location: Location) -> Rule | None:
        """The rule that gave one of the location's parameters its value."""
        return location.rule

    def line_to_edit(self, location: Location, move: Move | None = None) -> Position | None:
        """For a location that no rule is to blame for: where its value is set, or where a rule belongs."""
        return None

    def rule_keys_for(self, location: Location) -> tuple[str, ...]:
        """The keys of `rules` that could move it, the best first. Findings point at the first that is set."""
        return ()

    def diagrams(self) -> Iterable[Diagram]:
        return ()

    def comparisons(self) -> Iterable[Comparison]:
        return ()

    def secret_holders(self) -> Iterable[Any]:
        """The JSON data to search for secrets, so that they are masked in messages too."""
        return (self.view,)

    def masker(self, holders: Callable[[], Iterable[Any]] | None = None) -> Masker:
        """Masks this run's secrets. `holders` takes the place of `secret_holders`."""
        log = self.log
        counterparts = chain(log.replacements, log.places.table.name_rows if log.places else ())
        declared = chain(log.secrets, log.places.table.secrets_of_parameters if log.places else ())
        return Masker(holders or self.secret_holders, self.secret_keys, declared, counterparts)

    # For a case without a table of places. The core then infers a table from the rules.

    def movable(self) -> Iterable[Movable]:
        """The locations that are expected to move. A subject is `untouched` if none of its own has moved."""
        subjects = {location.subject for location in self.locations if location.must_move}
        return (Movable(location) for location in self.locations if location.subject in subjects)

    def skipped_moves(self) -> Iterable[Location]:
        """The moves that the rules would make if the platform did not skip those values."""
        return ()

    def locations_with(self, names: Collection[str]) -> Iterable[Location]:
        """The locations to search for old names. Those that contain none of `names` may be left out."""
        return self.locations_outside_texts

    def texts_with(self, names: Collection[str]) -> Iterable[DecidingText]:
        """Like `locations_with`, for texts."""
        return self.deciding_texts()

    def distinct_locations(self) -> Iterable[Location]:
        """The locations. A platform with very many may leave out repeats, and those that did not move."""
        return self.locations_outside_texts

    # For `flowmap verify`

    def rerun_on(self, export: Any) -> "Prediction | None":
        """A prediction for the target's export, if rules such as a parameter file still apply to it."""
        return None

    def unexpected_settings(self, export: "Prediction") -> Iterable[Difference]:
        """The promotion's changes, other than locations, that the target's export lacks.

        They are not masked.
        """
        return ()

    def disproved_by(self, location: Location, exported: str) -> Iterable[str]:
        """Returns, as sentences, the assumptions that are wrong if the target has `exported` instead of
        `after`."""
        return ()


def overlap(field: str, other: str) -> bool:
    """Whether the two dotted fields are the same, or one is inside the other."""
    return f"{field}.".startswith(f"{other}.") or other.startswith(f"{field}.")
