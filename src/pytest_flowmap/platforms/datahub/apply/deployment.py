"""What a deployment of the project to one environment puts on the server."""

import re
from collections.abc import Iterator, Mapping, Set
from itertools import product
from typing import Any

from propcache import cached_property

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.datahub.apply.gradle import (
    CONFIG_KEYS,
    DATA_PATHS,
    FINAL,
    LOCAL,
    SCHEMA_PATHS,
    STAGING,
    Gradle,
)
from pytest_flowmap.platforms.datahub.apply.modules import CODE_SUFFIXES, Modules
from pytest_flowmap.platforms.datahub.package.artifacts import Artifacts
from pytest_flowmap.platforms.datahub.package.model import Flow, Step
from pytest_flowmap.platforms.datahub.package.properties import Tokens
from pytest_flowmap.platforms.datahub.package.queries import collections_in
from pytest_flowmap.platforms.datahub.package.vendor_json import items_of, value_at

_CONFIG_FOLDERS = "src/main/hub-internal-config,src/main/ml-config"
_SECURITY_KINDS = ("roles", "users", "privileges", "amps")
_CONFIG_KINDS = ("databases", "servers", *(f"security/{kind}" for kind in _SECURITY_KINDS))
_DATABASE_NAME = lazy_regex(r'"database-name"\s*:\s*"([^"]+)"|<database-name>([^<]+)<')
_ROLE_NAME = lazy_regex(r'"role-name"\s*:\s*"([^"]+)"|<role-name>([^<]+)<')
_DATA_SUFFIXES = (*CODE_SUFFIXES, ".json", ".xml", ".xsl", ".xslt", ".xsd", ".properties", ".txt")
_NOT_SEARCHED = lazy_regex(
    r"""\.(?: md | map | png | jpe?g | gif | ico | bmp | tiff? | webp | mp[34] | woff2? | ttf | otf | eot
          | pdf | (?:doc|xls|ppt)x? | zip | gz | tar | jar | class | swf | onnx | bin )\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_SERVER_DATABASES = ("App-Services", "Documents", "Meters", "Modules", "Schemas", "Security", "Triggers")
_MASTERING_TYPES = ("matching", "merging", "mastering")


def database_fields(step: Step) -> dict[str, str]:
    """The step's database fields, each with the Gradle property that gives its default."""
    if step.type == "ingestion":
        return {"targetDatabase": STAGING}
    return {"sourceDatabase": FINAL if step.type in _MASTERING_TYPES else STAGING, "targetDatabase": FINAL}


class Deployment:
    def __init__(self, gradle: Gradle, moved: Mapping[str, str]) -> None:
        self.gradle = gradle
        self.project = gradle.project
        properties = {key: setting.value for key, setting in gradle.values.items()}
        self.tokens = Tokens({"environmentName": LOCAL, **gradle.databases, **properties})
        self.artifacts = Artifacts(self.project, self.tokens, moved)
        self.modules = Modules(gradle, self.tokens)

    def database(self, step: Step, field: str, flow: Flow | None) -> str:
        """The step's `sourceDatabase` or `targetDatabase` when this flow runs it."""
        node = self.artifacts.setting(step, field, flow)
        return node.text() if node else self.gradle.databases[database_fields(step)[field]]

    @cached_property
    def database_names(self) -> dict[str, None]:
        """The databases that exist: Data Hub's own, those that the project declares, and MarkLogic's."""
        names = list(self.gradle.databases.values())
        for path, text in self.config_files.items():
            if path.rpartition("/")[0].endswith("/databases"):
                names += [match[1] or match[2] for match in _DATABASE_NAME.finditer(text)]
        return dict.fromkeys([*names, *_SERVER_DATABASES])

    @cached_property
    def config_files(self) -> dict[str, str]:
        """The text of each declared database, server, role and user, with its tokens filled in."""
        texts = {}
        for config, kind in product(self.config_folders, _CONFIG_KINDS):
            folder = f"{config}/{kind}"
            for path in self.project.walk(folder):
                # A subfolder contains a database's triggers and the like.
                if path.rpartition("/")[0] == folder and path.endswith((".json", ".xml")):
                    texts[path] = self.tokens.replace(self.project.script(path))
        return texts

    @cached_property
    def roles(self) -> set[str]:
        """The roles that the project declares."""
        texts = (text for path, text in self.config_files.items() if "/security/roles/" in path)
        return {match[1] or match[2] for text in texts for match in _ROLE_NAME.finditer(text)}

    @cached_property
    def other_files(self) -> list[str]:
        """The text files that are deployed beside the artifacts: configuration, modules, schemas and data."""
        folders = [*self.config_folders, "src/main/entity-config", *self.modules.paths, "plugins"]
        folders += self.gradle.paths(SCHEMA_PATHS, "src/main/ml-schemas")
        paths = [path for folder in folders for path in self.project.walk(folder)]
        paths = [path for path in paths if not _NOT_SEARCHED.search(path, path.rfind("."))]
        # Bulk data such as CSV and RDF is left out. It can be huge, and it configures nothing.
        for folder in self.gradle.paths(DATA_PATHS, "src/main/ml-data"):
            paths += (path for path in self.project.walk(folder) if path.endswith(_DATA_SUFFIXES))
        return [path for path in dict.fromkeys(paths) if path not in self.artifacts.texts]

    def other_files_with(self, names: Set[str]) -> Iterator[tuple[str, str]]:
        """The `other_files` that may have a token for one of these properties, without their comments."""
        for path in self.other_files if names else ():
            if path.startswith((*self.modules.paths, "plugins/")) and not self.modules.replaces_tokens:
                continue
            if not names.isdisjoint(self.tokens.left_in(self.project.script(path)).values()):
                yield path, self.project.uncommented(path)

    def tokens_among(self, names: Set[str]) -> set[str]:
        """Those of the properties that a deployed file has as a token."""
        used = {name for name in names if name in self.tokens.hits}
        for _, text in self.other_files_with(names - used):
            used.update(name for name in self.tokens.left_in(text).values() if name in names)
        return used

    @property
    def config_folders(self) -> list[str]:
        key = next((key for key in CONFIG_KEYS if key in self.gradle.values), CONFIG_KEYS[0])
        return self.gradle.paths(key, _CONFIG_FOLDERS)


def collections_read(deployment: Deployment, step: Step, flow: Flow | None) -> list[str]:
    node = deployment.artifacts.setting(step, "sourceQuery", flow)
    if step.type == "ingestion" or node is None or step.data.get("sourceQueryIsModule"):
        return []
    return collections_in(str(node.value))


def collections_written(deployment: Deployment, step: Step, flow: Flow | None) -> list[str]:
    own = deployment.artifacts.setting(step, "collections", None)
    names = _names(own.value) if own else []
    entity = str(step.data.get("targetEntityType") or step.data.get("targetEntity") or "").rpartition("/")[2]
    if "collections" not in step.fields and not step.inline_in:
        names += [step.name, entity]  # the server's defaults
    if step.type in ("merging", "mastering"):
        names += [f"sm-{entity}-{state}" for state in ("mastered", "merged", "archived", "notification")]
    names += _names(step.data.get("additionalCollections"))
    if flow:
        names += _names(value_at(flow.node.value, "options.collections"))
    for related in items_of(step.fields.get("relatedEntityMappings")):
        for key in ("collections", "additionalCollections"):
            names += _names(value_at(related.value, key))
    return [name for name in names if name]


def _names(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]
