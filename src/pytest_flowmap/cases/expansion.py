"""Expands one case into its tests: environments, then packages, then the checks across those."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pytest_flowmap.cases.globs import glob_matches, is_glob
from pytest_flowmap.cases.places import WrittenPlaces, written_places
from pytest_flowmap.cases.reading import without
from pytest_flowmap.cases.schema import Allowance, Policy
from pytest_flowmap.cases.test import Group, Layer, Test, deciding, golden_of, merged
from pytest_flowmap.cases.variables import Variables, environment_nodes, filled, variables_by_environment
from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.secret_data import secrets_in
from pytest_flowmap.model.text import unknown_name
from pytest_flowmap.model.typos import is_typo

_PLACES_KEYS = {"places", "source", "environments"}

Tables = dict[tuple[Path | None, Steps], WrittenPlaces | None]
"""A cache of tables, by the file and position of the last layer that affects them."""


class Expander:
    """Turns the cases of one file into tests."""

    def __init__(
        self, file: Path, stem: str, given: Variables, project: Group | None, tables: Tables
    ) -> None:
        self._file = file
        self._stem = stem
        self._golden_folder = file.parent / "golden" / stem
        self._given = given
        self._project = project
        self._tables = tables

    def tests_of(self, nodes: list[Node], *, is_the_only_case: bool) -> list[Test]:
        """`nodes` are the layers as written: the project file, the file's top level, the case."""
        written = environment_nodes(nodes)
        own = variables_by_environment(written, self._given)
        named = {name: node for layer in nodes for name, node in environment_nodes([layer]).items()}
        places = self._places(nodes, variables_by_environment(named, self._given) | own)
        self._refuse_misspelt_environments(written, places)
        rest = [without(node, "environments", "places", "exports") for node in nodes]
        tests: list[Test] = []
        environments: list[tuple[str | None, Variables]] = [*own.items()] or [(None, self._given)]
        for environment, variables in environments:
            layers = [Layer.read(filled(node, variables)) for node in rest]
            test = merged(self._name(layers, environment), layers, environment, places)
            _refuse_unknown_environments(test, list(named))
            test.has_table_to_itself = places is not None and all(
                isinstance(layer.value, dict) and (is_the_only_case or layer.steps[0] == "cases")
                for layer in places.layers
            )
            test.secrets = tuple(secrets_in({name: node.value for name, node in variables.items()}))
            for each in _for_each_package(test):
                each.file = self._file
                each.golden = golden_of(layers, self._golden_folder, each.name)
                tests.append(each)
        return self._grouped(tests)

    def _places(self, nodes: list[Node], variables: dict[str, Variables]) -> WrittenPlaces | None:
        """The case's table. Cases that inherit their places share one object, so that it is read once."""
        last = max((index for index, node in enumerate(nodes) if node.value.keys() & _PLACES_KEYS), default=0)
        key = nodes[last].origin.file, nodes[last].steps
        if key not in self._tables:
            self._tables[key] = written_places(nodes, variables, self._given)
        return self._tables[key]

    def _refuse_misspelt_environments(self, own: dict[str, Node], places: WrittenPlaces | None) -> None:
        """A row with `{{ env }}` accepts any name, so a misspelt environment would pass unnoticed."""
        known = self._project.environments if self._project else []
        for name, node in own.items():
            meant = next(
                (other for other in known if other not in own and is_typo(name, other, among_few=True)), None
            )
            if meant and name not in known and not (places and name in places.columns):
                raise node.error(f"The project file has no environment `{name}`. Did you mean `{meant}`?")

    def _name(self, layers: list[Layer], environment: str | None) -> str:
        named = deciding(layers, "name")
        name = named.case.name or self._stem
        if environment is not None:
            name += f"[{environment}]"
        if illegal := re.search(r"::|[\x00-\x1f\x7f-\x9f]", name):
            raise named.node.error(f"A test's name may not contain `{illegal[0]}`.")
        return name

    def _grouped(self, tests: list[Test]) -> list[Test]:
        """Returns the tests and then the checks across them, unless a project file makes those checks."""
        sound = [test for test in tests if not test.is_deliberately_broken]
        for test in tests:
            test.project_file = self._project.project_file if self._project else None
        if self._project:
            for test in sound:
                test.group = self._project
        own = [test for test in tests if test.group is None]
        group = Group(lambda: own)
        for environment in dict.fromkeys(test.environment for test in own):
            packages = [test for test in own if test.environment == environment and test.glob_name]
            if packages:
                group.add_check(packages[0], f"{packages[0].glob_name}[all packages]", environment)
        if not self._project and len({test.environment for test in sound}) > 1:
            name = sound[0].name.rpartition(f"[{sound[0].environment}]")[0]
            group.add_check(sound[0], f"{name}[all environments]", None)
        if group.checks:
            for test in own:
                test.group = group
        return tests + group.checks


def _for_each_package(test: Test) -> Iterator[Test]:
    matches = glob_matches(test.package_node) if is_glob(test.package_node) else []
    if not matches:
        yield test  # also for a glob without matches: only this test then fails, for its missing package
        return
    folder = test.package_node.origin.folder
    names_differ = len({match.name for match in matches}) == len(matches)
    has_checks = test.rules or test.allow or test.places
    for match in matches:
        label = match.name if names_differ else match.as_posix()
        glob_name = test.name if has_checks else None
        yield replace(test, name=f"{test.name}[{label}]", package=folder / match, glob_name=glob_name)


def _refuse_unknown_environments(test: Test, named: list[str]) -> None:
    entries: list[tuple[Allowance | Policy, Node]] = [*test.allow, *test.policies]
    for entry, node in entries:
        if entry.environments == []:
            raise node["environments"].error("`environments` is empty, so the entry would apply nowhere.")
        for name in entry.environments or ():
            if name not in named and name not in (columns := test.places.columns if test.places else []):
                known = dict.fromkeys([*named, *columns])
                raise node["environments"].error(unknown_name("environment", name, known))
