"""Where Data Hub keeps things, and how it names them."""

import re
from dataclasses import dataclass

from propcache import cached_property

from pytest_flowmap.model.subjects import Subject

ENTITIES = "plugins/entities"
MODULES = "src/main/ml-modules"
STEP_TYPES = {"input": "ingestion", "harmonize": "custom"}
"""The type of step that the upgrade makes from each kind of legacy flow."""

NAME_RULE = "A name starts with a letter, and contains only ASCII letters, digits, `_` and `-`."


def is_valid_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) is not None


def is_step_number(key: str) -> bool:
    """Whether Java's `Integer.parseInt` accepts the key."""
    return re.fullmatch(r"[+-]?\d{1,20}", key) is not None and -(2**31) <= int(key) < 2**31


def file_subject(path: str) -> Subject:
    return Subject("file", path)


def upgrade_flow_name(entity: str) -> str:
    return f"dh_Upgrade_{entity}Flow"


def flow_file(name: str) -> str:
    return f"flows/{name}.flow.json"


@dataclass(frozen=True)
class LegacyFlow:
    """An entry of plugins/entities/<entity>/<kind>/. The upgrade treats every entry as a flow."""

    entity: str
    kind: str
    name: str

    @cached_property
    def label(self) -> str:
        return f"{self.entity}/{self.kind}/{self.name}"

    @property
    def subject(self) -> Subject:
        return Subject("legacyFlow", self.label)

    @property
    def folder(self) -> str:
        return f"{ENTITIES}/{self.label}"

    @property
    def properties_file(self) -> str:
        return f"{self.folder}/{self.name}.properties"

    @property
    def module_prefix(self) -> str:
        return f"/entities/{self.label}/"

    @cached_property
    def step_name(self) -> str:
        """Empty if the name has no character that the upgrade keeps."""
        kept = re.sub(r"[^A-Za-z0-9_-]", "", self.name)
        return f"dh_{kept}" if kept and not kept[0].isalpha() else kept

    @property
    def step_type(self) -> str:
        return STEP_TYPES[self.kind]

    @cached_property
    def step_id(self) -> str:
        return f"{self.step_name}-{self.step_type}"

    @property
    def step_subject(self) -> Subject:
        return Subject("step", self.step_id)

    @property
    def step_file(self) -> str:
        return f"steps/{self.step_type}/{self.step_name}.step.json"

    @property
    def definition_file(self) -> str:
        return f"step-definitions/{self.step_type}/{self.step_name}/{self.step_name}.step.json"

    @property
    def wrapper_uri(self) -> str:
        return f"/custom-modules/{self.step_type}/{self.step_name}/main.mjs"

    @property
    def wrapper_file(self) -> str:
        return f"{MODULES}/root{self.wrapper_uri}"
