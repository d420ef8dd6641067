"""Reads a mapping task, and lays what it saves over its mapping."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.platforms.informatica.package import mappings
from pytest_flowmap.platforms.informatica.package.assets import guid_in
from pytest_flowmap.platforms.informatica.package.connectors import connector_of, most_exact
from pytest_flowmap.platforms.informatica.package.model import (
    FIXED,
    KEY_RANGE,
    PASS_THROUGH,
    Binding,
    Endpoint,
    Partitions,
    Role,
    Variable,
)
from pytest_flowmap.platforms.informatica.package.properties import deciding, file_mode, truncates

ROLES: dict[str | None, Role] = {
    "EXTENDED_SOURCE": "source",
    "SOURCE": "source",
    "H_SOURCE": "source",
    "TARGET": "target",
    "H_TARGET": "target",
    "LOOKUP": "lookup",
    "CONNECTION": "sql",
}
_METHODS = (FIXED, KEY_RANGE, PASS_THROUGH)


class _Switches(Struct):
    isConnectionRuntimeParameter: bool | None = None
    isObjectRuntimeParameter: bool | None = None
    connectionParameterName: str | None = None
    objectParameterName: str | None = None
    objectDefaultValue: str | None = None


class _Named(Struct):
    name: str | None = None


class _Objects(Struct):
    object: mappings.Joined | None = None
    objects: list[mappings.Joined] | None = None
    advancedFilterExpression: str | None = None
    filters: list[_Named] | None = None


class _Entry(Struct):
    """A task has one entry for each Source, Target and Lookup, whether or not it has parameters."""

    name: str
    type: str | None = None
    text: str | None = None
    sourceConnectionId: str | None = None
    targetConnectionId: str | None = None
    lookupConnectionId: str | None = None
    transfConnectionId: str | None = None
    extendedObject: _Objects | None = None
    sourceObject: str | None = None
    targetObject: str | None = None
    lookupObject: str | None = None
    objectName: str | None = None
    nmoSubType: str | None = None
    customQuery: str | None = None
    runtimeAttrs: dict[str, Any] | None = None
    oprRuntimeAttrs: dict[str, Any] | None = None
    operationType: str | None = None
    truncateTarget: bool | None = None
    dynamicFileName: bool | None = None
    newObject: bool | None = None
    isFileList: bool | None = None
    runtimeParameterData: _Switches | None = None
    uiProperties: dict[str, Any] | None = None
    partitions: Partitions | None = None

    @property
    def bare_name(self) -> str:
        return self.name.removeprefix("$").removesuffix("$")

    @property
    def connection_id(self) -> str | None:
        return guid_in(
            self.sourceConnectionId
            or self.targetConnectionId
            or self.lookupConnectionId
            or self.transfConnectionId
        )

    @property
    def properties(self) -> list[tuple[str, Any]]:
        pairs: list[tuple[str, Any]] = []
        if self.nmoSubType == "STORED_PROCEDURE":
            pairs.append(("Procedure Name", self.objectName))
        if self.extendedObject:
            pairs.append(("Source Filter", self.extendedObject.advancedFilterExpression))
        return [*pairs, *(self.oprRuntimeAttrs or {}).items(), *(self.runtimeAttrs or {}).items()]


class _InOut(Struct):
    name: str
    initialValue: str | None = None
    currentValue: str | None = None
    datatype: str | None = None
    precision: str | None = None


class SavedTask(Struct):
    parameters: list[_Entry]
    inOutParameters: list[_InOut] = []
    mappingId: str | None = None
    parameterFileName: str | None = None
    parameterFileDir: str | None = None
    parameterFileEncoding: str | None = None
    runtimeEnvironmentId: str | None = None
    preProcessingCmd: str | None = None
    postProcessingCmd: str | None = None

    @property
    def commands(self) -> dict[str, str]:
        both = {"preProcessing": self.preProcessingCmd, "postProcessing": self.postProcessingCmd}
        return {when: command for when, command in both.items() if command and command.strip()}

    def endpoints(self, designed: list[Endpoint]) -> list[Endpoint]:
        """A few of the mapping's sources have no entry in the task. They stay as designed."""
        merged = {(endpoint.role, endpoint.name): endpoint for endpoint in designed}
        for entry in self.parameters:
            if role := ROLES.get(entry.type):
                key = role, entry.bare_name
                merged[key] = _laid_over(merged.get(key) or Endpoint(*key), entry)
        return list(merged.values())

    def variables(self, designed: dict[str, Variable]) -> dict[str, Variable]:
        strings = [entry for entry in self.parameters if entry.type == "STRING"]
        saved = {f"$${entry.bare_name}": Variable(entry.text) for entry in strings}
        for item in self.inOutParameters:
            digits = re.fullmatch("[0-9]{1,9}", item.precision or "")
            value = item.currentValue or item.initialValue
            precision, is_from_a_run = int(digits[0]) if digits else None, value != item.initialValue
            saved[f"$${item.name}"] = Variable(value, item.datatype, precision, is_from_a_run)
        for name, variable in saved.items():
            if not variable.value and name in designed:
                saved[name] = variable._replace(value=designed[name].value)
        return designed | saved


def _laid_over(designed: Endpoint, entry: _Entry) -> Endpoint:
    hints = {key: value for key, value in (entry.uiProperties or {}).items() if isinstance(value, str)}
    own = entry.partitions
    query, ignored_query = entry.customQuery or designed.query, None
    if query and designed.query and not designed.object_parameter and query.split() != designed.query.split():
        query, ignored_query = designed.query, query
    extended = entry.extendedObject or _Objects()
    objects = [*filter(None, [extended.object]), *(extended.objects or ())]
    endpoint = replace(
        designed,
        joined_objects=mappings.joined_to_the_first(objects) if objects else designed.joined_objects,
        connection_id=entry.connection_id or designed.connection_id,
        connector=most_exact(connector_of(hints.get("cnxtype")), designed.connector),
        # A query source has a made-up object name.
        object=None if entry.customQuery else _object_of(entry) or designed.object,
        query=query,
        ignored_query=ignored_query,
        properties=designed.properties | deciding(entry.properties),
        has_simple_filter=designed.has_simple_filter
        or bool(entry.extendedObject and entry.extendedObject.filters),
        file_mode=file_mode(entry.properties) or designed.file_mode,
        has_dynamic_name=designed.has_dynamic_name or bool(entry.dynamicFileName),
        operation=entry.operationType or designed.operation,
        truncates=bool(entry.truncateTarget) or designed.truncates or truncates(entry.properties),
        fixed_object=_fixed_object(entry) or designed.fixed_object,
        inner_name=designed.inner_name or hints.get("originalPath", "").partition(".")[2] or None,
        partitions=own if own and own.type in _METHODS else designed.partitions,
    )
    switches = entry.runtimeParameterData
    if switches is None:
        return endpoint
    by_connection, by_object = designed.connection_parameter, designed.object_parameter
    return replace(
        endpoint,
        connection_parameter=_binding(
            switches.connectionParameterName, switches.isConnectionRuntimeParameter, by_connection
        ),
        object_parameter=_binding(switches.objectParameterName, switches.isObjectRuntimeParameter, by_object),
    )


def _binding(name: str | None, overridable: bool | None, designed: Binding | None) -> Binding | None:
    """The task's switch decides, whatever the mapping's says."""
    name = name or (designed.name if designed else None)
    return Binding(name, bool(overridable)) if name else None


def _object_of(entry: _Entry) -> str | None:
    chosen = entry.extendedObject.object if entry.extendedObject else None
    default = entry.runtimeParameterData.objectDefaultValue if entry.runtimeParameterData else None
    saved = entry.targetObject or entry.lookupObject or (chosen.name if chosen else None)
    if saved == f"${entry.bare_name}":
        # Some targets that are created at run time have their own name here. The mapping has the file's.
        return None
    return saved or entry.sourceObject or default


def _fixed_object(entry: _Entry) -> str | None:
    if entry.isFileList:
        return mappings.FILE_LIST
    if entry.extendedObject and len(entry.extendedObject.objects or ()) > 1:
        return mappings.MULTIPLE
    return mappings.NEW_TARGET if entry.newObject else None
