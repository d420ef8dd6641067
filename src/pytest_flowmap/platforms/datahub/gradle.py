"""Gradle's project properties: gradle.properties, then the environment's file, then `-P`."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.records import MASK, Finding, error, warning
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.platforms.datahub.project import Project
from pytest_flowmap.platforms.datahub.properties import BAD_ESCAPE, Setting, hidden_message

STAGING, FINAL = "mlStagingDbName", "mlFinalDbName"
DEFAULT_DATABASES = {STAGING: "data-hub-STAGING", FINAL: "data-hub-FINAL"}
ENVIRONMENT, ENVIRONMENT_FOLDER = "environmentName", "environmentFileDir"
IGNORE_MISSING = "propertiesPluginIgnoreMissingEnvFile"
FILTERS = ("legacyEntities", "legacyFlowTypes", "legacyFlowNames")
MODULE_PATHS = "mlModulePaths"
COMMON_KEYS = (STAGING, FINAL, ENVIRONMENT, ENVIRONMENT_FOLDER, IGNORE_MISSING)

# No other value is kept, so a password has no way into a result.
_KEPT = {key.lower(): key for key in (*COMMON_KEYS, *FILTERS, MODULE_PATHS)}
# A stray backslash or a lost line break pulls the next line into a value.
_SWALLOWED_SECRET = re.compile(r"((?:password|passphrase|secret|token|key)\s*[=:]).*", re.I | re.S)


class Databases(NamedTuple):
    staging: str
    final: str

    def by_key(self) -> dict[str, str]:
        return {STAGING: self.staging, FINAL: self.final}


def given_properties(node: Node | None) -> dict[str, Setting]:
    """What `rules.properties` passes with `-P`."""
    given = {}
    for key, entry in (node.load().entries() if node else {}).items():
        is_list = key in FILTERS and isinstance(entry.value, list)
        value = ",".join(item.text() for item in entry) if is_list else entry.text()
        given[_masked(key)] = Setting(value, entry.position)
    return given


def _masked(text: str) -> str:
    return _SWALLOWED_SECRET.sub(rf"\1{MASK}", text)


def _kept(values: Mapping[str, Setting]) -> dict[str, Setting]:
    return {
        key: Setting(_masked(values[key].value), values[key].position)
        for key in _KEPT.values()
        if key in values
    }


def _databases(values: Mapping[str, Setting]) -> Databases:
    return Databases(*(values.get(key, Setting(name)).value for key, name in DEFAULT_DATABASES.items()))


class Gradle:
    def __init__(self, project: Project, given: Mapping[str, Setting]) -> None:
        self._project = project
        self.given = given
        self._base = self._file("gradle.properties")
        # The environment's file is chosen before it is read, so it has no say in the choice.
        self._early = self._base | _kept(given)
        self.environment = self._early.get(ENVIRONMENT, Setting("local"))
        self._folder = self._environment_folder()
        self.environment_file = self._file_of(self.environment.value)
        self.from_environment = self._file(self.environment_file)
        self.values = self._base | self.from_environment | _kept(given)
        self.databases = _databases(self.values)

    def _file(self, path: str) -> dict[str, Setting]:
        properties = self._project.properties(path, "utf-8")
        return _kept(properties.values) if properties else {}

    def _file_of(self, environment: str) -> str:
        return posixpath.join(self._folder, f"gradle-{environment}.properties")

    def _environment_folder(self) -> str:
        setting = self._early.get(ENVIRONMENT_FOLDER, Setting("."))
        folder = posixpath.normpath(setting.value.replace("\\", "/"))
        if re.match(r"/|\.\.(/|$)|[A-Za-z]:", folder):
            message = f"`{ENVIRONMENT_FOLDER}` leads out of the project, and flowmap reads only the package."
            raise FlowmapError(f"{message} Give `{STAGING}` and `{FINAL}` in its place.", setting.position)
        return "" if folder == "." else folder

    def environments(self) -> dict[str, Databases]:
        """The databases of each environment that has a file, without `-P`."""
        matches = [re.fullmatch(r"gradle-(.+)\.properties", n) for n in self._project.listdir(self._folder)]
        return {m[1]: _databases(self._base | self._file(self._file_of(m[1]))) for m in matches if m}

    @property
    def has_environment_file(self) -> bool:
        return self._project.is_file(self.environment_file)

    def findings(self) -> Iterator[Finding]:
        for path in ("gradle.properties", self.environment_file):
            yield from self._file_findings(path)
        ignored = self._early.get(IGNORE_MISSING, Setting("")).value.strip().lower() == "true"
        if not self.has_environment_file and self.environment.value != "local" and not ignored:
            known = listed(list(self.environments()), 10)
            message = (
                f"Gradle stops, because the environment {shown(self.environment.value)} has no file "
                f"`{self.environment_file}`. Create it, or "
                + (f"choose from {known}." if known else "name none.")
            )
            subject = f"file:{self.environment_file}"
            yield error("would-abort", subject, message, position=self.environment.position)

    def _file_findings(self, path: str) -> Iterator[Finding]:
        properties, subject = self._project.properties(path, "utf-8"), f"file:{path}"
        if properties is None:
            return
        if properties.bad_escape:
            yield error("would-abort", subject, BAD_ESCAPE, position=properties.bad_escape)
        for key, setting in _kept(properties.hidden).items():
            if key not in self.given:
                yield error("ignored-rule", subject, hidden_message(key), position=setting.position)
        for key, setting in properties.values.items():
            if (meant := _KEPT.get(key.lower(), key)) != key:
                message = f"Nothing reads `{key}`, since keys are case-sensitive. Write `{meant}`."
                report = warning if meant in self.values else error
                yield report("ignored-rule", subject, message, position=setting.position)

    def database_findings(self, key: str) -> Iterator[Finding]:
        """Data Hub neither trims nor validates a database's name."""
        name, position = self.values.get(key, Setting(DEFAULT_DATABASES[key]))
        if not name or re.search(r"""[\s"'#=:]|\$\{""", name):
            message = (
                f"`{key}` is {shown(name)}, and is used exactly so. "
                "Write the bare name, without blanks, quotes, a placeholder or a comment."
            )
            yield error("invalid-value", f"property:{key}", message, position=position)
        elif not name.isascii() and key not in self.given:
            message = (
                f"`{key}` is read as UTF-8 here, giving {shown(name)}, but Gradle uses the JVM's default "
                r"charset. Write each character that is not ASCII as `\uXXXX`."
            )
            yield warning("uncertain", f"property:{key}", message, position=position)
