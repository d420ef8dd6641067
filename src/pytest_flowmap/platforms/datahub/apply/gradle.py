"""Gradle's project properties: gradle.properties, then the environment's file, then `-P`."""

import posixpath
import re
from collections.abc import Mapping

from propcache import cached_property

from pytest_flowmap.model.errors import FlowmapError, Position
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.placeholders import NO_VALUE, placeholder_in
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.platforms.datahub.package.names import file_subject
from pytest_flowmap.platforms.datahub.package.properties import BAD_ESCAPE, Setting
from pytest_flowmap.platforms.datahub.package.reader import Project

STAGING, FINAL, MODULES = "mlStagingDbName", "mlFinalDbName", "mlModulesDbName"
DEFAULT_DATABASES = {
    STAGING: "data-hub-STAGING",
    FINAL: "data-hub-FINAL",
    "mlJobDbName": "data-hub-JOBS",
    MODULES: "data-hub-MODULES",
    "mlStagingTriggersDbName": "data-hub-staging-TRIGGERS",
    "mlFinalTriggersDbName": "data-hub-final-TRIGGERS",
    "mlStagingSchemasDbName": "data-hub-staging-SCHEMAS",
    "mlFinalSchemasDbName": "data-hub-final-SCHEMAS",
}
SCHEMAS_AND_TRIGGERS = [key for key in DEFAULT_DATABASES if "Schemas" in key or "Triggers" in key]
ENVIRONMENT, ENVIRONMENT_FOLDER = "environmentName", "environmentFileDir"
IGNORE_MISSING = "propertiesPluginIgnoreMissingEnvFile"
HOST, MODULE_PATHS, VERSION = "mlHost", "mlModulePaths", "mlDHFVersion"
CONFIG_KEYS = ("mlConfigPaths", "mlConfigDir", "mlConfigPath")
SCHEMA_PATHS, DATA_PATHS = "mlSchemaPaths", "mlDataPaths"
BASE_FILE = "gradle.properties"
LOCAL = "local"

Databases = Mapping[str, str]
"""The name of each of the hub's databases, by its property."""


def _databases(values: Mapping[str, Setting]) -> Databases:
    return {key: values.get(key, Setting(name)).value for key, name in DEFAULT_DATABASES.items()}


def cluster_in(host: Setting | None) -> str | None:
    """The host, unless it is this machine or a placeholder. Those can be another for each deployment."""
    name = host.value.strip() if host else ""
    is_placeholder = placeholder_in(name) or NO_VALUE.fullmatch(name) or name.lower() == "changeme"
    return None if is_placeholder or name.lower() in ("", "localhost", "127.0.0.1") else name.lower()


class Gradle:
    def __init__(self, project: Project, given: Mapping[str, Setting]) -> None:
        self.project = project
        self.given = given
        self.base = self._file(BASE_FILE)
        # Gradle chooses the environment's file before reading it, so that file cannot change the choice.
        self._early = {**self.base, **given}
        self.environment = self._early.get(ENVIRONMENT, Setting(LOCAL))
        self._folder = self._environment_folder()
        self.environment_file = self._file_of(self.environment.value)
        self.from_environment = self._file(self.environment_file)
        self.values = {**self.base, **self.from_environment, **given}
        self.databases = _databases(self.values)

    def value(self, key: str, default: str = "") -> str:
        return self.values.get(key, Setting(default)).value

    @property
    def cluster(self) -> str | None:
        return cluster_in(self.values.get(HOST))

    @property
    def has_its_own_host(self) -> bool:
        """A host that it only inherits is often replaced on the command line."""
        return HOST in self.from_environment or HOST in self.given

    def position(self, key: str) -> Position | None:
        return self.values[key].position if key in self.values else None

    def paths(self, key: str, default: str) -> list[str]:
        """The folders in a property whose value is a comma-separated list."""
        paths = self.value(key, default).replace("\\", "/").split(",")
        return [posixpath.normpath(path.strip()) for path in paths]

    @property
    def has_environment_file(self) -> bool:
        return self.project.is_file(self.environment_file)

    @cached_property
    def environments(self) -> dict[str, dict[str, Setting]]:
        """The properties in each environment's own file."""
        found = {}
        if not self._folder or self.project.is_dir(self._folder):
            for name in self.project.listdir(self._folder):
                # 4.3's `hubUpdate` writes `gradle-GENERATED.properties` as a sample. It is not an
                # environment.
                if match := re.fullmatch(r"gradle-(?!GENERATED\.)(.+)\.properties", name):
                    found[match[1]] = self._file(self._file_of(match[1]))
        return found

    @cached_property
    def databases_elsewhere(self) -> dict[str, Databases]:
        """The databases of each other environment that has a file, without `-P`."""
        base = {key: self.base[key] for key in DEFAULT_DATABASES if key in self.base}
        return {
            environment: _databases(base | values)
            for environment, values in self.environments.items()
            if environment != self.environment.value
        }

    def without_given(self) -> "Gradle":
        """The properties of the project as it is checked out, without any `-P`."""
        try:
            return Gradle(self.project, {})
        except FlowmapError:
            # The default environment's file may be unreadable, while `-P` chooses a good one.
            return Gradle(self.project, {ENVIRONMENT_FOLDER: Setting("."), ENVIRONMENT: Setting("")})

    def in_environment(self, name: str, given: Mapping[str, Setting]) -> "Gradle":
        """The properties of another environment, with its own `-P`. It shares only the folder of its file."""
        folder = {key: setting for key, setting in self.given.items() if key == ENVIRONMENT_FOLDER}
        return Gradle(self.project, {**folder, ENVIRONMENT: Setting(name), **given})

    def where_to_set(self, key: str) -> str:
        """Where this environment's own value for the property belongs, as a message writes it."""
        return "`rules.properties`" if key in self.given else f"`{self.environment_file}`"

    def report_crashes(self, log: Log) -> None:
        for path in (BASE_FILE, self.environment_file):
            properties = self.project.properties(path, "utf-8")
            if properties and properties.bad_escape:
                log.error("would-abort", file_subject(path), BAD_ESCAPE, position=properties.bad_escape)
        may_lack_file = self._early.get(IGNORE_MISSING, Setting("")).value.strip().lower() == "true"
        if self.has_environment_file or self.environment.value == LOCAL or may_lack_file:
            return
        if self.environments:
            choices = f"choose from {listed(list(self.environments), 10)}"
        elif log.environment:
            choices = f"remove `{log.environment}` from the case's `environments`"
        else:
            choices = "remove `environmentName`"
        message = (
            f"Gradle stops, because the environment {shown(self.environment.value)} has no file "
            f"`{self.environment_file}`. Create that file, or {choices}."
        )
        subject = file_subject(self.environment_file)
        log.error("would-abort", subject, message, position=self.environment.position)

    def _file(self, path: str) -> dict[str, Setting]:
        properties = self.project.properties(path, "utf-8")
        return properties.values if properties else {}

    def _file_of(self, environment: str) -> str:
        return posixpath.join(self._folder, f"gradle-{environment}.properties")

    def _environment_folder(self) -> str:
        setting = self._early.get(ENVIRONMENT_FOLDER, Setting("."))
        folder = posixpath.normpath(setting.value.replace("\\", "/"))
        if re.match(r"/|\.\.(/|$)|[A-Za-z]:", folder):
            message = f"`{ENVIRONMENT_FOLDER}` leads out of the project, and flowmap reads only the package."
            raise FlowmapError(
                f"{message} Set `{STAGING}` and `{FINAL}` in `rules.properties` instead.", setting.position
            )
        return "" if folder == "." else folder
