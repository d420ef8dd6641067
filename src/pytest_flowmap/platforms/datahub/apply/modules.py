"""The modules database: which file is deployed under a URI, and what the steps' code loads from there."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from propcache import cached_property

from pytest_flowmap.files.node import Node
from pytest_flowmap.platforms.datahub.apply.gradle import MODULE_PATHS, Gradle
from pytest_flowmap.platforms.datahub.package.code import JAVASCRIPT_SUFFIXES, XQUERY_SUFFIXES, Code, Load
from pytest_flowmap.platforms.datahub.package.model import Definition, Step, mastering_rules
from pytest_flowmap.platforms.datahub.package.names import MODULES
from pytest_flowmap.platforms.datahub.package.properties import Tokens
from pytest_flowmap.platforms.datahub.package.vendor_json import items_of, present

# Modules in these folders are not deployed by their path. For other folders, the URI is the path below the
# folder: `root/a.sjs` becomes `/a.sjs`.
_NOT_ROOTS = ("options", "services", "transforms", "namespaces", "schemas")
_BUNDLE_FOLDERS = ("build/mlBundle", "build/mlRestApi")
CODE_SUFFIXES = JAVASCRIPT_SUFFIXES + XQUERY_SUFFIXES
_MASTERING_MODULES = {
    "algorithmModulePath": "algorithmFunction",
    "actionModulePath": "actionModuleFunction",
    "mergeModulePath": "mergeModuleFunction",
    "at": "function",
}
_MAPPING_FUNCTIONS = "/custom-modules/mapping-functions"
_REST_FOLDERS = {"services": "resource", "transforms": "transform"}


class Module(NamedTuple):
    uri: str
    path: str
    code: Code


class ModuleUse(NamedTuple):
    """A module that an artifact names."""

    role: str
    node: Node
    function: str | None
    """The function that Data Hub calls. None for an interceptor or a hook, which runs as a script."""

    @property
    def uri(self) -> str:
        return str(self.node.value)


def module_uses(artifact: Step | Definition) -> Iterator[ModuleUse]:
    fields = artifact.fields if isinstance(artifact, Step) else present(artifact.node)
    if isinstance(artifact, Definition) and "modulePath" in fields:
        yield ModuleUse("module", fields["modulePath"], "main")
    for key in ("interceptors", "processors"):
        for interceptor in items_of(fields.get(key)):
            if interceptor.get("path"):
                yield ModuleUse("interceptor", interceptor["path"], None)
    collector = present(fields.get("sourceModule"))
    collect = str(collector["functionName"].value) if "functionName" in collector else None
    named = [
        ("hook", present(fields.get("customHook")).get("module"), None),
        ("collector", collector.get("modulePath"), collect),
        ("legacy module", present(fields.get("options")).get("mainModuleUri"), "main"),
        ("parameters module", fields.get("mappingParametersModulePath"), "getParameterValues"),
    ]
    for rule in mastering_rules(fields):
        for path_key, function_key in _MASTERING_MODULES.items():
            function = str(rule[function_key].value) if function_key in rule else None
            named.append(("module", rule.get(path_key), function))
    for role, node, function in named:
        # Data Hub's editors save an unused hook with an empty module.
        if node and node.value != "":
            yield ModuleUse(role, node, function)


class Modules:
    def __init__(self, gradle: Gradle, tokens: Tokens) -> None:
        self.paths = gradle.paths(MODULE_PATHS, MODULES)
        self.replaces_tokens = gradle.value("mlReplaceTokensInModules").strip().lower() != "false"
        self._project = gradle.project
        self._tokens = tokens
        self._found: dict[str, Module | None] = {}

    def at(self, uri: str) -> Module | None:
        """The project's module that is deployed under this URI."""
        if not uri.startswith("/") or "//" in uri or uri.endswith("/"):
            return None
        uri = posixpath.normpath(uri)
        if uri not in self._found:
            self._found[uri] = self._read(uri)
        return self._found[uri]

    def _read(self, uri: str) -> Module | None:
        for folder, prefix in self._roots.items():
            if uri.startswith(prefix) and self._project.is_file(
                path := f"{folder}/{uri.removeprefix(prefix)}"
            ):
                return self._module(uri, path)
        return None

    @cached_property
    def _roots(self) -> dict[str, str]:
        """Each folder of modules, with the prefix of its URIs.

        A folder that is loaded later overwrites earlier ones, so it comes first here.
        """
        project = self._project
        bundles = [f"{top}/{name}/ml-modules" for top in _BUNDLE_FOLDERS for name in project.folders(top)]
        roots = {}
        for path in filter(project.is_dir, (*reversed(self.paths), *bundles)):
            for name in sorted(project.folders(path), key=lambda name: name != "root"):
                if name not in _NOT_ROOTS:
                    roots[f"{path}/{name}"] = "/ext/" if name.lower() == "ext" else "/"
        return roots | {"plugins": "/"}

    def uri_of(self, path: str) -> str | None:
        """The URI that the file is deployed under, or None if it is not deployed as a module."""
        for folder, prefix in self._roots.items():
            if path.startswith(f"{folder}/"):
                return prefix + path.removeprefix(f"{folder}/")
        return None

    def _module(self, uri: str, path: str) -> Module:
        text = self._project.script(path)
        if self.replaces_tokens:
            text = self._tokens.replace(text)
        return Module(uri, path, self._project.code(path, text))

    @cached_property
    def mapping_functions(self) -> list[Module]:
        folders = (root + _MAPPING_FUNCTIONS for root, prefix in self._roots.items() if prefix == "/")
        paths = (path for folder in folders for path in self._project.walk(folder))
        return [self._module(self.uri_of(path) or "", path) for path in paths if path.endswith(CODE_SUFFIXES)]

    def installed(self) -> Iterator[Module]:
        """Mapping functions and REST extensions, which the server compiles although no step names them."""
        yield from self.mapping_functions
        for folder in self.paths:
            for name, kind in _REST_FOLDERS.items():
                for path in self._code_files(f"{folder}/{name}"):
                    stem, suffix = posixpath.splitext(posixpath.basename(path))
                    yield self._module(f"/marklogic.rest.{kind}/{stem}/assets/{kind}{suffix}", path)

    def _code_files(self, folder: str) -> list[str]:
        paths = self._project.walk(folder)
        return [path for path in paths if posixpath.dirname(path) == folder and path.endswith(CODE_SUFFIXES)]

    def loaded_by(self, module: Module, load: Load) -> Module | None:
        found = (self.at(uri) for uri in uris_of(module, load))
        return next((module for module in found if module), None)

    def reached_from(self, modules: Iterable[Module | None]) -> list[Module]:
        """These modules, and all that they load in turn."""
        reached: dict[str, Module] = {}
        pending = list(modules)
        while pending:
            module = pending.pop()
            if module and module.path not in reached:
                reached[module.path] = module
                pending += [self.loaded_by(module, load) for load in module.code.loads]
        return [reached[path] for path in sorted(reached)]


def uris_of(module: Module, load: Load) -> list[str]:
    """The URIs that the server tries for this load. Code may leave out the file's suffix."""
    uri = posixpath.normpath(posixpath.join(posixpath.dirname(module.uri), load.path))
    uris = [uri]
    if not uri.endswith(CODE_SUFFIXES):
        uris += [uri + suffix for suffix in (*JAVASCRIPT_SUFFIXES, ".xqy")]
    if load.path.startswith("MarkLogic/"):
        uris.append(f"/{load.path}")
    return uris
