"""Reads `places` into a table, and refuses a table that is incomplete or ambiguous."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping

from propcache import cached_property

from pytest_flowmap.cases.discovery import PROJECT_FILE
from pytest_flowmap.cases.placescsv import read_places_csv
from pytest_flowmap.cases.schema import SameFor
from pytest_flowmap.cases.variables import Variables, filled, text_variables
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.locations import Kind
from pytest_flowmap.model.placeholders import dangling_name_in, placeholder_in
from pytest_flowmap.model.places import SECTIONS, SHARED, Places, Row, Same, Table
from pytest_flowmap.model.prefixes import form_of, parts_of
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.servers import ONE_SERVER, Servers
from pytest_flowmap.model.text import counted, did_you_mean, listed, unknown_name
from pytest_flowmap.model.typos import mistyped
from pytest_flowmap.model.uris import as_sheet_uri

_NO_ENVIRONMENTS = (SHARED, "parameter", "same")
_PROJECTS_DOMAIN = lazy_regex(r"[a-z0-9-]+(?:\.[a-z0-9-]+)+:")
_SCHEMES = (
    *("s3", "gs", "adl", "abfs", "wasb", "oss", "dbfs", "tfs", "gsheets"),
    *("hdfs", "webhdfs", "viewfs", "ofs", "o3fs", "file", "ftp", "sftp", "http", "https"),
)
_SERVER_FOLDER = lazy_regex(r"\$PM\w+")


class WrittenPlaces:
    """The `places` of one case, shared by its tests. The table is read when the first test runs."""

    def __init__(
        self, nodes: list[Node], source: Node | None, variables: Mapping[str, Variables], given: Variables
    ) -> None:
        self._given = given
        self._by_environment: dict[tuple[str, Servers], Places] = {}
        self.layers = nodes
        self._source = source
        self._variables = variables

    def for_environment(self, environment: str | None, servers: Servers = ONE_SERVER) -> Places:
        if self._source is None:
            raise self.layers[-1].error(
                "`places` needs `source`: the environment that packages come from, as in `source: dev`."
            )
        if environment is None:
            raise self.layers[-1].error(
                "`places` needs an environment to test. Add one, as in `environments: [prod]`."
            )
        if (environment, servers) not in self._by_environment:
            source, position = self._source.text(), self.layers[-1].position
            self._require_column(source, self._source)
            self._require_column(environment, self._variables[environment]["env"])
            every = (source, *sorted({*self._variables, *self.columns} - {source}))
            places = Places(self._table, source, environment, position, servers, every)
            self._by_environment[environment, servers] = places
        return self._by_environment[environment, servers]

    def as_exported(self, source: str, servers: Servers) -> Places:
        """Reads only the source's value of each row, so it works while the other values are still empty."""
        rows = []
        for kind, node in self._written:
            entries = node.entries() if isinstance(node.value, dict) else {source: node}
            own = {key: value for key, value in entries.items() if key in (source, SHARED) and value.value}
            values = {key: self._value(kind, value, key) for key, value in own.items()}
            parameter = node.get("parameter")
            rows.append(Row(kind, "", values, parameter.text() if parameter else None))
        return Places(Table(rows), source, source, None, servers)

    @cached_property
    def columns(self) -> list[str]:
        keys = (key for _, node in self._written if isinstance(node.value, dict) for key in node.value)
        return [key for key in dict.fromkeys(keys) if key not in _NO_ENVIRONMENTS]

    @cached_property
    def _written(self) -> list[tuple[Kind, Node]]:
        return [row for rows in self._written_by_layer for row in rows]

    @cached_property
    def _written_by_layer(self) -> list[list[tuple[Kind, Node]]]:
        return [list(self._rows_in(layer)) for layer in self.layers]

    def _rows_in(self, layer: Node) -> Iterator[tuple[Kind, Node]]:
        if isinstance(layer.value, str) and layer.path().suffix.lower() in (".csv", ".tsv"):
            source = [self._source.text()] if self._source else []
            table = read_places_csv(layer, [*source, *self._variables])
        else:
            table = layer.load()
        for section, rows in table.entries().items():
            if section not in SECTIONS:
                raise rows.error(unknown_name("kind of place", section, SECTIONS))
            if rows.value is not None:
                yield from ((SECTIONS[section], row) for row in rows)

    def _require_column(self, environment: str, named_at: Node) -> None:
        for node in self._lacking(environment):
            if environment not in self.columns:
                raise named_at.error(
                    f"`places` has no column `{environment}`, only {listed(self.columns)}. "
                    "A column without values does not count. Fill it in for each row, "
                    "or correct whichever name is misspelt."
                )
            others = [key for key in node.value if key not in _NO_ENVIRONMENTS]
            typed = did_you_mean(environment, others).replace("Did you mean", "Is it the same as")
            advice = typed or f" Add `{environment}: …`, or make it `{{shared: …}}`."
            raise node.error(f"This row has no value for `{environment}`.{advice}")

    def _lacking(self, environment: str) -> Iterator[Node]:
        is_source = self._source is not None and environment == self._source.text()
        for _, node in self._written:
            keys = node.value if isinstance(node.value, dict) else {environment}
            if environment not in keys and SHARED not in keys and not (is_source and "parameter" in keys):
                yield node

    @cached_property
    def _table(self) -> Table:
        assert self._source is not None
        source = self._source.text()
        self._refuse_empty_values(source)
        self._refuse_misspelt_columns(source)
        rows: list[Row] = []
        every: list[Row] = []
        for written in self._written_by_layer:
            own = [self._row(kind, node, source) for kind, node in written]
            _refuse_repeats(own, source)
            # A row replaces an inherited row with the same source value or parameter.
            replaced = {key for row in own for key in _keys_of(row, source)}
            rows = [row for row in rows if replaced.isdisjoint(_keys_of(row, source))] + own
            every += own
        kept = set(rows)
        return Table(rows, [row for row in every if row not in kept])

    def _refuse_empty_values(self, source: str) -> None:
        values = [(row, value) for _, row in self._written for value in _values_of(row)]
        empty = [(row, value) for row, value in values if value.value is None or not value.text().strip()]
        if not empty:
            return
        row, value = empty[0]
        name = row.get(source) or row.get("parameter")
        whose = f"`{name.text()}`" if name and name.text().strip() else "This row"
        problem = "This row is empty" if value is row else f"{whose} has no value for `{value.label}`"
        others = (
            f"this value and {counted(len(empty) - 1, 'other')} under `places`" if empty[1:] else "the value"
        )
        raise value.error(f"{problem}. Fill in {others}.")

    def _refuse_misspelt_columns(self, source: str) -> None:
        named = {source, *self._variables}
        in_every_row = {column for column in self.columns if not any(self._lacking(column))}
        for _, node in self._written:
            for key in node.value if isinstance(node.value, dict) else ():
                if key not in named and (meant := {name.lower(): name for name in named}.get(key.lower())):
                    raise node[key].error(f"Unknown environment `{key}`. Did you mean `{meant}`?")
                is_everywhere = key in _NO_ENVIRONMENTS or key in named or key in in_every_row
                choices = {*named, *self.columns, *_NO_ENVIRONMENTS} - set(node.value)
                if not is_everywhere and (meant := mistyped(key, choices)):
                    raise node[key].error(f"Unknown environment `{key}`. Did you mean `{meant}`?")

    def _row(self, kind: Kind, node: Node, source: str) -> Row:
        if not isinstance(node.value, dict):
            if "{{" not in node.text():
                raise node.error(
                    "This row is the same in every environment. Write `{{ env }}` where they differ, "
                    "or `{shared: …}` if all of them only read it."
                )
            environments = dict.fromkeys((source, *self._variables, *self.columns))
            values = {environment: self._value(kind, node, environment) for environment in environments}
            return Row(kind, values[source], values, position=node.position)
        entries = node.entries()
        if SHARED in entries and len(entries) > 1:
            raise node.error("A `shared` row has no other value: every environment reads the same place.")
        parameter = entries.pop("parameter").text() if "parameter" in entries else None
        same = _read_same(entries.pop("same"), entries) if "same" in entries else None
        values = {
            environment: self._value(kind, value, environment) for environment, value in entries.items()
        }
        if kind == "storage":
            _refuse_unlike_values(values, source, node)
        name = values.get(source) or values.get(SHARED) or str(parameter)
        return Row(kind, name, values, parameter, same, node.position)

    def _value(self, kind: Kind, node: Node, environment: str) -> str:
        unlisted = {**self._given, **text_variables({"env": environment}, node.origin)}
        variables = self._variables.get(environment, unlisted)
        text = filled(node, variables).text().strip()
        is_exported = self._source is not None and environment in (self._source.text(), SHARED)
        if not is_exported and (found := placeholder_in(text, own_syntax=_SERVER_FOLDER)):
            raise node.error(
                f"The value `{text}` contains `{found}`, which is not filled in. Write the real name."
            )
        if not is_exported and "{{" in node.text() and (found := dangling_name_in(text, node.text())):
            raise node.error(f"The value comes out as `{text}`, in which `{found}` looks incomplete.")
        if "*" in text:
            raise node.error("A value already matches everything below it. Remove the `*`.")
        if text == "/" and environment == SHARED:
            raise node.error(
                "`shared: /` would accept every path. Name the folder that is shared, or give `/` as each "
                "environment's value."
            )
        if not parts_of(kind, text).names and text != "/":
            raise node.error(f"The value `{text}` names no place. Write a bucket, folder or other name.")
        return _in_one_spelling(kind, text)


def _in_one_spelling(kind: Kind, value: str) -> str:
    if kind == "connection" and form_of(value) == "uuid":
        return value.lower()
    if kind != "database":
        return as_sheet_uri(value) if kind == "storage" else value
    domain = _PROJECTS_DOMAIN.match(value)
    start = domain.end() if domain else 0
    # BigQuery also writes `project:dataset`, and Informatica `DATABASE/SCHEMA`.
    return value[:start] + re.sub(r"[:/]", ".", value[start:])


def written_places(
    layers: list[Node], variables: Mapping[str, Variables], given: Variables
) -> WrittenPlaces | None:
    """Collects the layers' `places`. Each layer adds rows, or removes the inherited ones with `null`.

    `variables` has an entry for each environment that a layer names, and `given` applies to any other.
    """
    nodes: list[Node] = []
    source = None
    for layer in layers:
        if "source" in layer.value:
            source = layer.get("source")
        if layer.value.get("places") == {} and layer.origin.file and layer.origin.file.name == PROJECT_FILE:
            continue  # this is how a project file says that it has no table
        if node := layer.get("places"):
            nodes.append(filled(node, given) if isinstance(node.value, str) else node)
        elif "places" in layer.value and (not nodes or layer["places"].spelling == ""):
            raise layer["places"].error("`places` is empty, so no location would be checked. Fill it in.")
        elif "places" in layer.value:
            nodes = []
    return WrittenPlaces(nodes, source and filled(source, given), variables, given) if nodes else None


def _refuse_unlike_values(values: dict[str, str], source: str, row: Node) -> None:
    old = parts_of("storage", values.get(source, ""))
    for environment, text in values.items():
        new = parts_of("storage", text)
        if old.host and new.is_rooted and not new.host and not new.scheme:
            raise row[environment].error(
                f"The value `{text}` is only a path, so it also matches on the source's host `{old.host}`. "
                "Put this environment's bucket or host in front of it."
            )
        if old.scheme and new.scheme not in (None, old.scheme, *_SCHEMES):
            raise row[environment].error(unknown_name("scheme", str(new.scheme), {old.scheme, *_SCHEMES}))


def _values_of(row: Node) -> list[Node]:
    if not isinstance(row.value, dict):
        return [row]
    return [node for key, node in row.entries().items() if key != "same" or not isinstance(node.value, dict)]


def _keys_of(row: Row, source: str) -> dict[Hashable, str]:
    """The keys that identify the row: its parameter and its source's value. Each maps to its text."""
    keys: dict[Hashable, str] = {(row.kind, row.parameter): row.parameter} if row.parameter else {}
    if text := row.values.get(source) or row.values.get(SHARED):
        parts = parts_of(row.kind, text)
        keys[row.kind, parts.scheme, parts.host, parts.port, parts.segments, parts.is_rooted] = text
    return keys


def _refuse_repeats(rows: list[Row], source: str) -> None:
    first: dict[Hashable, Row] = {}
    for row in rows:
        for key, name in _keys_of(row, source).items():
            if (other := first.setdefault(key, row)) is not row:
                where = f" at {other.position}" if other.position else " before it"
                raise FlowmapError(
                    f"`{name}` already has a row{where}, so it would belong in two places. Keep one of them, "
                    "or make this value longer.",
                    row.position,
                )


def _read_same(node: Node, environments: Collection[str]) -> Same:
    if isinstance(node.value, str):
        return Same(node.value)
    if not isinstance(node.value, dict):
        raise node.error("`same` takes the reason why two environments may use one place.")
    written = node.convert(SameFor)
    for name in written.environments:
        if name not in environments:
            raise node.error(unknown_name("environment", name, environments))
    if len(set(written.environments)) < 2:
        raise node.error("`same` needs at least two `environments` that may use one place.")
    return Same(written.reason, frozenset(written.environments))
