"""The result of a dry run, in the forms that checks and reports ask for."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any

from msgspec.structs import replace
from propcache import cached_property

from pytest_flowmap.files.jsontext import pretty
from pytest_flowmap.model.diagrams import Diagram
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import DecidingText, Kind, Location, Movable, Move
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.nameindex import NameIndex
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.secrets import is_secret, is_telling, secret_texts
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import listed, printable
from pytest_flowmap.model.unread import UnreadPart
from pytest_flowmap.model.usage import InstalledFile
from pytest_flowmap.platforms.informatica.apply.run import apply_rules
from pytest_flowmap.platforms.informatica.apply.state import Run, State
from pytest_flowmap.platforms.informatica.package.assets import TASKFLOWS
from pytest_flowmap.platforms.informatica.package.model import FIXED, KEY_RANGE, PASS_THROUGH
from pytest_flowmap.platforms.informatica.package.names import PARAMETER
from pytest_flowmap.platforms.informatica.result import locations
from pytest_flowmap.platforms.informatica.result.deployment import deployment_of, installed_files, steps_for
from pytest_flowmap.platforms.informatica.result.locations import Origin
from pytest_flowmap.platforms.informatica.result.movable import (
    fixed_in_the_cloud,
    movable_in,
    unsettled_parameters,
)
from pytest_flowmap.platforms.informatica.result.unknown import taskflow_advice
from pytest_flowmap.platforms.informatica.result.unread import unread_parts
from pytest_flowmap.platforms.informatica.result.verifying import unexpected_settings
from pytest_flowmap.platforms.informatica.result.view import GROUPS, KINDS, UNIFORM_KEYS, VOCABULARY, view_of
from pytest_flowmap.platforms.informatica.rules.derive.fixes import in_words
from pytest_flowmap.platforms.informatica.rules.import_mapping import ImportRule
from pytest_flowmap.platforms.sqldatabases import Databases

_ASSET_SUBJECT_KINDS = ("task", "mapping", "taskflow", "asset")


class InformaticaPrediction(Prediction):
    parameter_syntax = PARAMETER

    def __init__(self, state: State, log: Log) -> None:
        super().__init__(log)
        self._state, self._runs = state, state.runs
        for run in self._runs:
            self._declare_secrets(run)
            self._declare_secrets(run.before)

    def _declare_secrets(self, run: Run) -> None:
        """A secret that is filled into SQL, a command or another value loses its name there."""
        if not any(map(is_telling, (*run.parameters, *run.task.mapplet_variables))):
            return
        texts = [*run.task.commands.values(), *(setting.value for setting in run.parameters.values())]
        for endpoint in run.endpoints:
            texts += [endpoint.query, *endpoint.saved.properties.values()]
        for name in run.names_behind(" ".join(filter(None, texts))):
            if is_telling(name) and (value := run.value_of(name)):
                for secret in [value] if is_secret(name) else secret_texts(name, value):
                    self.log.secret(secret)

    @cached_property
    def _views(self) -> dict[Run, dict[str, Any]]:
        return {run: view_of(run) for run in self._runs if run.task.kind in KINDS.values()}

    @cached_property
    def view(self) -> dict[str, Any]:
        return {
            key: [view for run, view in self._views.items() if run.task.kind == kind]
            for key, kind in KINDS.items()
        }

    def secret_holders(self) -> Iterable[Any]:
        return self._views.values()

    @cached_property
    def origins(self) -> dict[Run, list[Origin]]:
        export = self._state.package.export
        databases = Databases(self.log.places, partial(locations.exported_names_in, self._runs))
        return {run: list(locations.origins_in(run, export, databases)) for run in self._runs}

    @cached_property
    def _origin_by_identity(self) -> dict[int, Origin]:
        return {id(origin.location): origin for origins in self.origins.values() for origin in origins}

    def origin_of(self, location: Location) -> Origin | None:
        return self._origin_by_identity.get(id(location))

    def how_to_move(self, location: Location, move: Move | None) -> str:
        origin = self.origin_of(location)
        if origin is None:
            return super().how_to_move(location, move)
        return in_words(origin, move, has_request=self._state.rules.request is not None)

    def how_to_know(self, location: Location) -> str | None:
        origin = self.origin_of(location)
        return taskflow_advice(origin, self._state.selection) if origin else None

    def how_to_change(self, text: DecidingText, old: str, new: str | None) -> str:
        if text.subject.kind == "parameter":
            return self._how_to_set(text)
        if text.role in ("unread", "secret") and text.subject.kind in _ASSET_SUBJECT_KINDS:
            return "No rule reaches this field. Use a parameter if the field takes one, or edit the asset"
        return "If a parameter gives it, set that in the parameter file. Otherwise make it a parameter"

    def _how_to_set(self, parameter: DecidingText) -> str:
        run = self._run_by_label.get((parameter.subject.name.rpartition("/")[0], parameter.subject.suffix))
        if parameter.role == "hint":
            return "Nothing in the mapping uses this parameter, so you can remove it"
        if run and run.start is None:
            return "No parameter file reaches a mapping without a task. Give it a task, or clear the default"
        if run and run.names_no_file:
            return "Name a parameter file in the task, export it again, and set this parameter there"
        return "Set this parameter in the parameter file"

    @cached_property
    def _run_by_label(self) -> dict[tuple[str, str], Run]:
        return {(run.task.label, run.subject.suffix): run for run in self._runs}

    def rule_that_set(self, parameter: str, location: Location) -> Rule | None:
        origin = self.origin_of(location)
        setting = origin.run.parameters.get(parameter) if origin else None
        return setting.rule if setting else None

    def line_to_edit(self, location: Location, move: Move | None = None) -> Position | None:
        origin = self.origin_of(location)
        if origin is None:
            return None
        if origin.run.scope and location.parameters:
            return origin.run.scope.position_for(location.parameters)
        if location.kind == "connection" and origin.endpoint:
            return self._state.rules.entry_for(origin.endpoint.saved.connection_id)
        return self._state.rules.entry_for(origin.run.task.runtime_id) if location.kind == "runtime" else None

    def rule_keys_for(self, location: Location) -> tuple[str, ...]:
        in_import = ("importMapping", "importRequest")
        return ("parameterFile", *in_import) if location.parameters else in_import

    def starter_notes(self) -> Iterable[str]:
        files = sorted({run.file_name for run in self._runs if run.file_name})
        if files:
            yield f"Tasks read {listed(files, 3)}. If that sets more than places, name a folder with the"
            yield "source's copy, from which the derived file then starts:"
            yield "rules: {sourceParameterFile: params/dev}"
        if self._state.package.export.of_kind(*TASKFLOWS):
            yield 'To check the tasks as the taskflows start them: rules: {taskflow: "*"}'
        yield "With the target's ids, `flowmap emit` also writes the import request:"
        yield "target: {connections: [{name: NAME, type: TYPE, id: ID}], runtimes: [{name: NAME, id: ID}]}"

    def find_locations(self) -> Iterable[Location]:
        return [origin.location for origins in self.origins.values() for origin in origins]

    @cached_property
    def _in_texts(self) -> list[tuple[Location, DecidingText]]:
        return [pair for origins in self.origins.values() for pair in locations.in_unread_sql(origins)]

    def locations_in_texts(self) -> Iterable[tuple[Location, DecidingText]]:
        return self._in_texts

    def movable(self) -> Iterable[Movable]:
        yield from movable_in(self._state)
        for origins in self.origins.values() if self.log.is_on_another_server else ():
            yield from fixed_in_the_cloud(origins)

    @cached_property
    def _unsettled(self) -> dict[Run, set[str]]:
        """By task. A mapping without one never runs, so it is not searched for old names."""
        return {run: unsettled_parameters(run) for run in self._runs if run.start}

    def locations_with(self, names: Collection[str]) -> Iterator[Location]:
        for run, unsettled in self._unsettled.items():
            for origin in self.origins[run]:
                deciding = origin.address.root.parameters if origin.address else ()
                if not origin.is_in_unread_sql and not (deciding and unsettled.issuperset(deciding)):
                    yield origin.location

    def texts_with(self, names: Collection[str]) -> Iterator[DecidingText]:
        return self._texts(self._unsettled)

    def package(self) -> Any:
        """A parameter file changes no asset, so these are the chosen tasks as they were exported."""
        return [self._state.package.task_json(asset) for asset in self._state.selection.tasks]

    def deployment(self) -> dict[str, bytes]:
        masker = self.masker()
        files = deployment_of(self._state)
        steps = "".join(f"{printable(masker.text(line))}\n" for line in steps_for(self._state, files))
        for_reading = {"effective-parameters.json": pretty({"tasks": masker.json(self.view["tasks"])})}
        return for_reading | files | {"steps.txt": steps.encode()}

    def installed_files(self) -> Iterable[InstalledFile]:
        return installed_files(self._state)

    def rerun_on(self, export: Any) -> "InformaticaPrediction":
        """An export shows what the import did, and nothing of what a parameter file does."""
        rules, log = copy(self._state.rules), Log()
        # Each of the target's objects maps onto itself, so that it has the name that the prediction gives it.
        rules.imports = [replace(rule, source_id=rule.target_id) for rule in rules.imports if rule.target_id]
        rules.request = None
        return InformaticaPrediction(apply_rules(export, rules, self._state.target, log), log)

    def unexpected_settings(self, export: Prediction) -> Iterable[Difference]:
        assert isinstance(export, InformaticaPrediction)
        return unexpected_settings(self._state, export._state)

    def disproved_by(self, location: Location, exported: str) -> Iterator[str]:
        if not isinstance(location.rule, ImportRule) or exported != location.before:
            return
        if location.kind == "runtime":
            yield "The import maps a task's runtime environment. This import left it as it was saved."
        elif location.parameters:
            yield "The import maps the saved value of a connection parameter. This import left it as it was."

    def deciding_texts(self) -> Iterable[DecidingText]:
        return self._filled_texts

    @cached_property
    def _filled_texts(self) -> list[DecidingText]:
        return list(self._texts({run: set() for run in self._runs}))

    def _texts(self, unfilled: dict[Run, set[str]]) -> Iterator[DecidingText]:
        for run, names in unfilled.items():
            yield from locations.deciding_texts_in(run, names)
        export = self._state.package.export
        for flow, title, text in self._state.selection.commands:
            subject = Subject("taskflow", export.label(flow))
            yield DecidingText(subject, title, text, export.position(flow), "code")

    def unread_parts(self, names: NameIndex | None) -> Iterable[UnreadPart]:
        return unread_parts(self._state, names)

    def unread_parts_with(self, texts: Collection[str]) -> Iterable[UnreadPart]:
        return unread_parts(self._state, NameIndex(texts))

    def names_in_target(self, kind: Kind) -> Collection[str] | None:
        return self._state.target.lists.get("runtimes" if kind == "runtime" else "connections")

    def other_parameters(self) -> Iterable[DecidingText]:
        for run, origins in self.origins.items():
            yield from locations.other_parameters_in(run, origins)

    def diagrams(self) -> Iterator[Diagram]:
        # Only reports need this, and it loads the parser of partition filters.
        from pytest_flowmap.platforms.informatica.result.diagram import diagrams_of

        for run, origins in self.origins.items():
            yield from diagrams_of(run, origins)

    def subject_of(self, key: str, item: dict[str, Any]) -> Subject | None:
        known = self._subjects.get(id(item))
        name = item.get("name")
        if known or key not in KINDS or not isinstance(name, str):
            return known
        return self._tasks.get((KINDS[key], str(item.get("path")), name), Subject(KINDS[key], name))

    @cached_property
    def _tasks(self) -> dict[tuple[str, str, str], Subject]:
        return {
            (run.task.kind, run.task.asset.path, run.task.name): run.subject for run in reversed(self._runs)
        }

    @cached_property
    def _subjects(self) -> dict[int, Subject]:
        """A source or parameter lacks its task's name, so it is known by its identity in the view."""
        subjects: dict[int, Subject] = {}
        for run, view in self._views.items():
            subjects[id(view)] = run.subject
            for kind, group in (*GROUPS.items(), ("parameter", "parameters")):
                subjects |= {id(item): run.subject_of(kind, item["name"]) for item in view[group]}
        return subjects

    def vocabulary(self) -> Collection[str]:
        return VOCABULARY

    @property
    def uniform_keys(self) -> Mapping[str, Collection[str]]:
        return UNIFORM_KEYS

    def known_values(self, field: str) -> Collection[str]:
        if field == "name":
            return {name for run in self._runs for name in run.parameters}
        return (FIXED, KEY_RANGE, PASS_THROUGH) if field == "partitions.type" else ()
