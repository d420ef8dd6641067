"""Reads a project's artifacts as a deployment does: the tokens are replaced first."""

from collections.abc import Mapping, Sequence

from propcache import cached_property

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.locations import Mode
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.subjects import Subject, made_unique
from pytest_flowmap.platforms.datahub.package import vendor_json
from pytest_flowmap.platforms.datahub.package.layout import FOLDER_OF_KIND, ArtifactFile, artifact_files
from pytest_flowmap.platforms.datahub.package.lexing import without_comments
from pytest_flowmap.platforms.datahub.package.model import (
    BUILT_IN_DEFINITIONS,
    Artifact,
    Definition,
    EntityModel,
    Flow,
    Step,
)
from pytest_flowmap.platforms.datahub.package.properties import Tokens
from pytest_flowmap.platforms.datahub.package.reader import Project
from pytest_flowmap.platforms.datahub.package.vendor_json import items_of, present, value_at

_HUB_CENTRAL_NAMES = {"outputFormat": "targetFormat", "inputFileType": "sourceFormat"}
_RANDOM_URI = lazy_regex(r"hubURI|uuid|random")
_FILE_LOCATIONS = ("inputFilePath", "inputFileType", "outputURIReplacement", "outputURIPrefix", "separator")


class Artifacts:
    def __init__(self, project: Project, tokens: Tokens, moved: Mapping[str, str]) -> None:
        self.models: list[EntityModel] = []
        self.mappings: list[Artifact] = []
        self.definitions: list[Definition] = []
        self.steps: list[Step] = []
        self.flows: list[Flow] = []
        self.unreadable: dict[ArtifactFile, FlowmapError] = {}
        self.not_deployed: list[ArtifactFile] = []
        self.step_files: dict[str, Step] = {}
        self.texts: dict[str, str] = {}
        """The text of each file as it was parsed: with tokens filled in, and without comments."""
        self._project = project
        self._tokens = tokens
        self._steps_by_id: dict[str, Step] = {}
        self._definitions_by_name: dict[tuple[str, str], Definition] = {}
        self._mapping_versions: dict[str, dict[str, Node]] = {}
        self._listed_in: dict[str, dict[Flow, None]] = {}
        # Read the kinds in order, because each may refer to earlier kinds: a flow refers to steps.
        kinds = list(FOLDER_OF_KIND)
        for file in sorted(artifact_files(project, moved), key=lambda file: kinds.index(file.kind)):
            self._read(file)
        for group in (self.models, self.mappings, self.definitions, self.steps, self.flows):
            subjects = made_unique((artifact.subject, artifact.path) for artifact in group)
            for artifact, subject in zip(group, subjects, strict=True):
                artifact.subject = subject

    @cached_property
    def models_by_type(self) -> dict[str, EntityModel]:
        """The model of each entity type. If several define a type, the model that is named after it wins."""
        models = {name: model for model in reversed(self.models) for name in model.types}
        return models | {model.name: model for model in self.models if model.name in model.types}

    @cached_property
    def _models_by_iri(self) -> dict[str, EntityModel]:
        return {model.iri_of(name): model for model in self.models for name in model.types}

    def model_of(self, iri: str) -> EntityModel | None:
        if iri in self._models_by_iri:
            return self._models_by_iri[iri]
        # If no IRI matches exactly, the server tries again with only the title and the version.
        model_part, _, name = iri.rpartition("/")
        version = model_part.rpartition("-")[2] or "0.0.1"
        model = self.models_by_type.get(name)
        return model if model and (model.name, model.version) == (name, version) else None

    def step_with_id(self, step_id: str) -> Step | None:
        """Finds a step by its id. The server ignores case."""
        return self._steps_by_id.get(step_id.lower())

    def flows_of(self, step: Step) -> list[Flow]:
        return list(self._listed_in.get(step.id.lower(), ()))

    def runners_of(self, step: Step) -> Sequence[Flow | None]:
        """The flows that run the step, or `[None]` so that a step in no flow is still checked once."""
        return self.flows_of(step) or [None]

    def definition_of(self, step: Step) -> Definition | None:
        """The step's definition, if the project has it. None for a built-in one."""
        name = step.fields.get("stepDefinitionName")
        return self._definitions_by_name.get((step.type, name.text())) if name else None

    def is_built_in(self, step: Step) -> bool:
        """Whether the step uses a built-in definition. The project's own may accept other values."""
        return self.definition_of(step) is None

    def write_mode(self, step: Step) -> Mode | None:
        """`merge` if a run replaces documents with the same URI, and `append` if each run makes new URIs.

        None if the step runs the project's own code, which may do either.
        """
        if not self.is_built_in(step) or step.type == "custom":
            return None
        is_csv = step.type == "ingestion" and str(step.data.get("sourceFormat")).lower() == "csv"
        has_new_uris = is_csv or _RANDOM_URI.search(str(step.data.get("uriExpression")))
        return "append" if has_new_uris else "merge"

    def setting(self, step: Step, key: str, flow: Flow | None) -> Node | None:
        """The value from the step, or else from the flow that runs it, or else from its definition."""
        if key in step.fields:
            return step.fields[key]
        for owner in (flow, self.definition_of(step)):
            options = owner.node.get("options") if owner else None
            if options and options.get(key):
                return options[key]
        return None

    def settings(self, step: Step, key: str) -> list[Node | None]:
        """The value in each flow that runs the step."""
        if key in step.fields:
            return [step.fields[key]]
        return [self.setting(step, key, flow) for flow in self.runners_of(step)]

    def permissions(self, step: Step) -> list[Node]:
        """The step's permissions in each flow that runs it, and those of its related entities."""
        related = [entry.get("permissions") for entry in items_of(step.fields.get("relatedEntityMappings"))]
        return [node for node in (*self.settings(step, "permissions"), *related) if node]

    def _read(self, file: ArtifactFile) -> None:
        if not file.is_deployed:
            self.not_deployed.append(file)
            return
        read = {
            "model": self._read_model,
            "mapping": self._read_mapping,
            "definition": self._read_definition,
            "step": self._read_step,
            "flow": self._read_flow,
        }[file.kind]
        try:
            if self._project.is_dir(file.path):
                raise FlowmapError("This is a folder, and Data Hub expects a file. Move it away.")
            self.texts[file.path] = without_comments(self._tokens.replace(self._project.text(file.path)))
            read(file.path, self._project.json(file.path, self.texts[file.path]))
        except FlowmapError as error:
            self.unreadable[file] = error

    def _read_model(self, path: str, node: Node) -> None:
        model = node.convert(vendor_json.ModelFile)
        info = model.info
        types = {name: definition.properties for name, definition in model.definitions.items()}
        # These are the server's defaults.
        version, base_uri = info.version or "1.0.0", info.base_uri or "http://example.org/"
        subject = Subject("entity", info.title)
        self.models.append(EntityModel(path, node, info.title, subject, version, base_uri, types))

    def _read_mapping(self, path: str, node: Node) -> None:
        node.convert(vendor_json.Settings)
        name, version = _name(node, path), str(node.value.get("version"))
        self._mapping_versions.setdefault(name, {})[version] = node
        self.mappings.append(Artifact(path, node, name, Subject("mapping", f"{name}-{version}")))

    def _read_definition(self, path: str, node: Node) -> None:
        name, step_type = _name(node, path), node.convert(vendor_json.DefinitionFile).type.lower()
        definition = Definition(path, node, name, Subject("stepDefinition", f"{name}-{step_type}"), step_type)
        self.definitions.append(definition)
        self._definitions_by_name.setdefault((step_type, name), definition)

    def _read_step(self, path: str, node: Node) -> None:
        name, step_type = _name(node, path), path.split("/")[1].lower()
        if step_type not in BUILT_IN_DEFINITIONS:
            types = ", ".join(BUILT_IN_DEFINITIONS)
            raise FlowmapError(f"The file's folder must be named after a type of step: {types}.")
        step_id = node.convert(vendor_json.Settings).step_id or f"{name}-{step_type}"
        data = {**node.value, "stepId": step_id}
        step = Step(path, node, name, Subject("step", step_id), step_type, present(node), data)
        self.step_files[path] = step
        self._add(step)

    def _read_flow(self, path: str, node: Node) -> None:
        entries, name = node.convert(vendor_json.FlowFile).steps, _name(node, path)
        flow = Flow(path, node, name, Subject("flow", name))
        for number, entry in entries.items():
            step_id = entry.step_id or self._read_inline(flow, node["steps"][number]).id
            flow.step_ids[number] = step_id
            self._listed_in.setdefault(step_id.lower(), {})[flow] = None
        self.flows.append(flow)

    def _read_inline(self, flow: Flow, node: Node) -> Step:
        own = present(node)
        if "stepDefinitionType" not in own:
            raise node.error(f"Step `{node.label}` needs a `stepId`, or else a `stepDefinitionType`.")
        name, step_type = _name(node, node.label), own["stepDefinitionType"].text().lower()
        step_id = f"{name}-{step_type}"
        # Like Hub Central's converter, put the flow's name in front if the id is already taken.
        for prefix in (flow.name, f"{flow.name}-{node.label}"):
            if self.step_with_id(step_id):
                step_id = f"{prefix}-{name}-{step_type}"
        step = Step(flow.path, node, name, Subject("step", step_id), step_type, own, {}, flow.name)
        step.fields = self._flattened(step, flow)
        step.data = {key: entry.value for key, entry in step.fields.items()}
        step.data |= {"stepDefinitionType": step_type, "stepId": step_id}
        if step_type != "ingestion" and step.data.get("sourceQuery"):
            step.data.setdefault("selectedSource", "query")
        self._add(step)
        return step

    def _flattened(self, step: Step, flow: Flow) -> dict[str, Node]:
        """A QuickStart step's settings: its definition's options, then its flow's, then its own."""
        options: dict[str, Node] = {}
        for owner in (self.definition_of(step), flow, step):
            if owner:
                options |= present(owner.node.get("options"))
        own = present(step.node)
        own.pop("options", None)
        locations = present(own.pop("fileLocations", None))
        options |= {key: entry for key, entry in locations.items() if key in _FILE_LOCATIONS}
        fields = {_HUB_CENTRAL_NAMES.get(key, key): entry for key, entry in options.items()} | own
        step.mapping = self._mapping(fields["mapping"]) if "mapping" in fields else None
        if mapping := present(step.mapping):
            del fields["mapping"]
            fields |= {key: mapping[key] for key in ("targetEntityType", "properties") if key in mapping}
        return fields

    def _mapping(self, reference: Node) -> Node | None:
        """The mapping that `reference` names, in the version that it gives, or else in the highest."""
        versions = self._mapping_versions.get(str(value_at(reference.value, "name")), {})
        if wanted := reference.get("version"):
            return versions.get(str(wanted.value))
        return versions.get(max(versions, key=lambda version: (len(version), version), default=""))

    def _add(self, step: Step) -> None:
        self.steps.append(step)
        self._steps_by_id.setdefault(step.id.lower(), step)


def _name(node: Node, path: str) -> str:
    name = node.get("name")
    return name.text() if name else path.rpartition("/")[2].rsplit(".", 2)[0]
