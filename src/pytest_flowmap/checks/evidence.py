"""The input of the core's checks. It has no findings, so no check can depend on another."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.textsearch import Mention, Name, TextSearch, candidates_in
from pytest_flowmap.model.locations import DecidingText, Kind, Location
from pytest_flowmap.model.masking import SHORTEST_SOUGHT
from pytest_flowmap.model.placement import Placement, Placements
from pytest_flowmap.model.places import SHARED, Row, Table, Value
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.prefixes import Parts, parts_of
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.unread import texts_in
from pytest_flowmap.model.uris import without_scheme


class Evidence:
    """A test, and what its platform predicts."""

    def __init__(self, test: Test, prediction: Prediction) -> None:
        self.test = test
        self.prediction = prediction


class TableEvidence(Evidence):
    """The evidence for a case that has a table of places."""

    def __init__(self, test: Test, prediction: Prediction, placements: Placements) -> None:
        super().__init__(test, prediction)
        self.placements = placements
        self.places = placements.places

    @cached_property
    def placed(self) -> list[Placement]:
        """Each location that the rules have not removed, matched to the table.

        One that the search of its text reports is left out, so that one cause gives one finding.
        """
        prediction = self.prediction
        unreported = [pair[0] for pair in prediction.locations_in_texts() if not self._search_reports(*pair)]
        return self.placements.of_all(prediction.locations_outside_texts + unreported)

    def _search_reports(self, location: Location, text: DecidingText) -> bool:
        """Whether the search gives an error for a value that is part of this location."""
        searches = ((location.after, self.mentions_in(text)), (location.before, self.replaced_in(text)))
        for name, mentions in searches:
            values = {mention.owner for mention in self.mentions_in(replace(text, text=name or ""))}
            if values and any(mention.is_certain and mention.owner in values for mention in mentions):
                return True
        return False

    def replaced_in(self, text: DecidingText) -> Iterator[Mention[Value]]:
        """The values that a rule has replaced in the text with something that is not in their row."""
        if text.before is None:
            return
        rows_after = {name.row for name in self.search.names_in(text)}
        for mention in self.mentions_in(replace(text, text=text.before)):
            row = mention.owner.row
            if row not in rows_after and not row.is_implied and self.places.environment in row.values:
                yield mention

    @cached_property
    def search(self) -> TextSearch[Value]:
        return _search_for(self.places.table)

    def mentions_in(self, text: DecidingText) -> Iterator[Mention[Value]]:
        """The values of other environments that the text contains."""
        own = (self.places.environment, SHARED)
        mentions = self._search_in(text).mentions_in(text, lambda value: value.environment in own)
        # The user did not write an implied value, so a doubtful match of it is not worth a warning.
        return (mention for mention in mentions if mention.is_certain or not mention.owner.row.is_implied)

    def names_in(self, text: DecidingText) -> Iterator[Name[Value]]:
        return self._search_in(text).names_in(text)

    def _search_in(self, text: DecidingText) -> TextSearch[Value]:
        # In a secret, a bucket's or a database's name is only a coincidence.
        return _search_for(self.places.table, "name") if text.role == "secret" else self.search

    @cached_property
    def deciding_texts(self) -> list[DecidingText]:
        return list(self.prediction.deciding_texts())

    @cached_property
    def texts(self) -> list[DecidingText]:
        """The package's texts, other than locations, that contain a value of the table."""
        names = self.search.names
        unread = texts_in(self.prediction.unread_parts(names), names, with_secrets=True)
        every = chain(self.deciding_texts, unread)
        return [text for text in every if candidates_in(text.text, names) and any(self.names_in(text))]

    def secret_values(self) -> Iterator[str]:
        """The table's values that the package shows to be secrets, or telling parts of one."""
        for text in self.texts:
            for name in self.names_in(text) if text.role == "secret" else ():
                if name.text == text.text or len(name.text) >= SHORTEST_SOUGHT:
                    yield name.text

    @cached_property
    def uses(self) -> dict[Row, list[Placement]]:
        """The rows that the package uses, with their locations. A text or a parameter may be the only use."""
        uses: dict[Row, list[Placement]] = {}
        for placement in self.placed:
            for row in placement.rows:
                uses.setdefault(row, []).append(placement)
        named = [name.row for text in self.texts for name in self.names_in(text) if name.row]
        named += [row for row in self.places.table.by_parameter.values() if row.parameter in self.parameters]
        return {row: [] for row in named} | uses

    @cached_property
    def written_places(self) -> dict[tuple[str, str], list[Parts]]:
        """The outputs and their connections, by kind and by each name in them."""
        places: dict[tuple[str, str], list[Parts]] = {}
        for output in (each for each in self.prediction.locations if each.access == "write"):
            for place in filter(None, (output, None if output.is_global else output.behind)):
                parts = parts_of(place.kind, place.after or "")
                for name in parts.names:
                    places.setdefault((place.kind, name), []).append(parts)
        return places

    @cached_property
    def parameters(self) -> set[str]:
        """The names of the package's parameters."""
        names = {name for location in self.prediction.locations for name in location.parameters}
        return names.union(parameter.field for parameter in self.prediction.other_parameters())


_IN_AZURE = lazy_regex(
    r"(?:abfs|wasb)s?://(?P<container>[^@/]+)@(?P<account>\w+)\.(?:dfs|blob)\.(?P<domain>[^/]+)(?P<path>.*)"
)


@lru_cache(maxsize=16)
def _search_for(table: Table, kind: Kind | None = None) -> TextSearch[Value]:
    names = _names_for([value for value in table.values if kind in (None, value.row.kind)])
    written = {name.text.lower() for name in names}
    implied = [] if kind else _names_for(table.implied_values)
    # A value that the user wrote wins over an implied one with the same spelling.
    added = [name for name in implied if name.text.lower() not in written]
    # Finding `acme-dev` does not show that the row for `acme-dev.sales` is used, so it gets no row.
    return TextSearch([*names, *(replace(name, row=None) for name in added)])


def _names_for(values: list[Value]) -> list[Name[Value]]:
    # Sort, so that the order of rows and keys does not affect which environment a message names.
    ordered = sorted(values, key=lambda value: (value.environment, value.row.name))
    return [Name(text, value.row.kind, value, value.row) for value in ordered for text in _spellings(value)]


def _spellings(value: Value) -> set[str]:
    text = value.text.rstrip("/\\")
    if not text or (text.isdigit() and value.row.kind != "name"):
        return set()
    # A bucket is often written without its scheme, and a host without its port.
    texts = {text, text.replace(value.parts.port, "", 1)}
    spellings = {spelling for each in texts for spelling in (each, without_scheme(each) or each)}
    if azure := _IN_AZURE.fullmatch(text):
        # Azure's web address for the same place is `account.dfs.domain/container`, or `account.blob.…`.
        spellings.update(
            azure.expand(rf"\g<account>.{service}.\g<domain>/\g<container>\g<path>")
            for service in ("dfs", "blob")
        )
    return spellings
