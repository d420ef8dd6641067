"""Lists the strings of an asset that are not checked in any other way, so that they can be searched."""

from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import compress, count
from sys import intern
from typing import Any, Literal

from msgspec import Struct, json

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.properties import key_of
from pytest_flowmap.platforms.informatica.package.taskflows.elements import RUNTIME_OF_A_STEP

_NO_EFFECT = {
    "descriptions": "description shortDescription notes tags Description Tags DESCRIPTION annotations",
    "names and labels": "name Name NAME uniqueName title label displayName DisplayName objectLabel "
    "fieldLabel jobName paramDefn txName pcXmlFile workflowName sessionName mappingName DBDNAME "
    "SINSTANCENAME TRANSFORMATIONNAME TRANSFORMATION_NAME originName operationName faultJSON "
    "transformations.operation labelKey",
    "labels of objects": "sourceObjectLabel targetObjectLabel lookupObjectLabel",
    "ids": "id $$ID $$IID $$class ##ID ##SID orgId icsGuid frsGuid assetFrsGuid objectInfo objectRefs "
    "EntryId ParentFlowIds PublishedContributionId connectionId$ object$",
    "history": "createTime createdBy updatedBy CreatedBy ModifiedBy PublishedBy",
    "the designer": "jsonBlob uiProperties dependencies",
    "types": "type kind @type subType typeSystem connectionType platformType connectionAttributes "
    "TYPE SUBTYPE DATABASETYPE objectType dataType pcType fieldType fieldMappingMode schemaProviderType "
    "writeOptions.operations parameter.source operation.source anonymousType SchemaType "
    "DATATYPE PORTTYPE EXPRESSIONTYPE PRECISION SCALE",
    "columns": "sourceFields targetFields targetField outputField overriddenFields objectRelations "
    "filters.field fieldName fromFieldName names xPath mappingList links sortFields targetUpdateColumns "
    "tgtFieldRefs fieldExclusions SOURCEFIELD TARGETFIELD CONNECTOR operation.to faultField serviceOutput "
    "groups.rules conflictResolutions manualMappings fieldMapping.fields profileableFields",
}
_CHECKED_IN_EVERY_KIND = {
    "connections": "connectionRef CONNECTIONREFERENCE serviceName referenceTo appliesTo query.from "
    "entityName eventSource",
    "runtimes": "targetLocation agent",
    "parameters": "runtimeParameterData inOutParameters jobParamBindings.text jobParamBindings.currentValue",
}
_CHECKED_IN_A_MAPPING = {
    "objects": "sourceObject targetObject lookupObject newObjectName objects objectName "
    "extendedObject.object dbSchema tgtObjectAttributes OWNERNAME dataAdapter.object",
    "SQL": "customQuery advancedFilterExpression advancedFilterCondition dataAdapter.sql partitioning",
    "parameters": "variables parameters.defaultValue mappletParameter mappletVariable MAPPINGVARIABLE "
    "WORKFLOWVARIABLE",
    "files and commands": "parameterFileName parameterFileDir preProcessingCmd postProcessingCmd",
}
"""A task replaces these values of its mapping, so only the value in force is checked, after the rules."""
WITHOUT_EFFECT = frozenset(" ".join(_NO_EFFECT.values()).split())
IGNORED = WITHOUT_EFFECT.union(" ".join(_CHECKED_IN_EVERY_KIND.values()).split())
"""Keys at any depth. `parent.key` is the key only directly below that parent."""
IGNORED_IN_A_MAPPING = IGNORED.union(" ".join(_CHECKED_IN_A_MAPPING.values()).split())
WITH_A_MAPPING = (kinds.TASK, kinds.MAPPLET, *kinds.MAPPINGS, "PCS")
# The lists and objects from which the properties in `properties.py` are read.
_PROPERTY_LISTS = frozenset(
    [
        "runtimeAttrs",
        "oprRuntimeAttrs",
        "attributes",
        "advancedProperties",
        "sessionProperties",
        "ATTRIBUTE",
        "TABLEATTRIBUTE",
    ]
)
# The text of a notification has no effect, and the other two are locations.
IGNORED_PROPERTIES = frozenset({"Email Body", "Email Subject", RUNTIME_OF_A_STEP, "referenceTo"})
# `taskProperties` has copies of two of the task's own keys.
_SKIPPED = {"taskProperties": IGNORED_PROPERTIES | {"parameterFileName", "parameterFileDir"}}
_REPEATED = _PROPERTY_LISTS | {"sessionPropertiesList", "taskProperties"}
# Without these numbers, equal properties have equal text.
_NUMBERING = lazy_regex(rb'\{"\$\$ID":\d+,(?:"\$\$class":\d+,)?')
_FLAGS = frozenset({"true", "false"})
_SETTERS = frozenset({"operation", "input.parameter", "tempFields.field"})
_VALUE_KEYS = frozenset({"value", "VALUE", "#text", "currentValue"})
# A key or a property's name is searched only if it can contain a place: a URI, or a setting such as
# `fs.s3a.bucket.lake-dev.endpoint`.
_KEY_WITH_A_PLACE = lazy_regex(r"://|(?:^|\.)fs\.\w+\.")


class Strings(Struct, frozen=True, eq=False, gc=False):
    """The strings in some data. Each has its field, such as `.parameters[2].text`, at the same index."""

    fields: tuple[str, ...]
    items: "tuple[str | Strings, ...]"
    """A secret is one item. So is a list of properties, which all the assets with those properties share."""
    is_secret: bool = False

    def among(self, wanted: "Set[str | Strings]") -> Iterator[tuple[str, str, bool]]:
        """The field and text of each wanted string, and whether it is a secret.

        `wanted` must also have the items that contain those strings.
        """
        for index in compress(count(), map(wanted.__contains__, self.items)):
            field, item = self.fields[index], self.items[index]
            inner = [("", item, False)] if isinstance(item, str) else item.among(wanted)
            for rest, text, is_hidden in inner:
                yield field + rest, text, is_hidden or self.is_secret


def strings_in(data: Any, kind: str) -> Strings:
    """`data` is the asset's JSON, and `kind` is its type, such as `MTT`."""
    return _WALKERS[kind in WITH_A_MAPPING].strings_in(data, "")


_Kind = Literal["plain", "repeated", "secret", "setter"]
_Step = tuple[str, str, str, _Kind, bool]
"""How to search one key of an object. A plain tuple, since a named one is much slower to unpack.

It has the key, what that adds to the field, what counts as the parent of the keys below it, its kind, and
whether the key itself names a place.
"""


class _Walker:
    """Adds each string's field, and then the string, to the list `found`."""

    def __init__(self, has_a_mapping: bool) -> None:
        self._has_a_mapping = has_a_mapping
        self._ignored = IGNORED_IN_A_MAPPING if has_a_mapping else IGNORED
        # Thousands of objects have the same keys, and thousands of steps have the same properties.
        self._steps = lru_cache(maxsize=8192)(self._steps_for)
        self._properties = lru_cache(maxsize=1024)(self._strings_in_json)

    def strings_in(self, value: Any, parent: str, is_hidden: bool = False) -> Strings:
        found: list[Any] = []
        self._add(value, "", parent, found)
        # A tree repeats most of its fields and strings, and interning keeps each of them only once.
        return Strings(tuple(map(intern, found[0::2])), tuple(found[1::2]), is_hidden)

    def _strings_in_json(self, text: bytes, parent: str) -> Strings:
        return self.strings_in(json.decode(text), parent)

    def _add(self, value: Any, field: str, parent: str, found: list[Any]) -> None:
        if type(value) is str:
            found += field, intern(value)
        elif type(value) is dict:
            self._add_object(value, field, parent, found)
        elif type(value) is list:
            for index, item in enumerate(value):
                add = self._add_object if type(item) is dict else self._add
                add(item, f"{field}[{index}]", parent, found)

    def _add_object(self, value: dict[str, Any], field: str, parent: str, found: list[Any]) -> None:
        name = value.get("name") or value.get("NAME") or value.get("field")
        if type(name) is not str:
            name = None
        elif name in _SKIPPED.get(parent, IGNORED_PROPERTIES):
            return
        elif value.keys().isdisjoint(_VALUE_KEYS):
            name = None
        elif _names_a_place(name):
            found += f"{field}.name", name
        steps = self._steps(parent, name, value.get("type") == "STRING", *value)
        for key, ending, below, kind, names_a_place in steps:
            item = value[key]
            if not item or (type(item) is str and item in _FLAGS):
                continue
            if kind == "plain":
                self._add(item, field + ending, below, found)
            elif kind == "repeated":
                found += field + ending, self._properties(_NUMBERING.sub(b"{", json.encode(item)), below)
            elif kind == "setter":
                self._add_setters(item, field + ending, below, found)
            else:
                found += field + ending, self.strings_in(item, below, is_hidden=True)
            if names_a_place:
                found += field, key

    def _add_setters(self, value: Any, field: str, parent: str, found: list[Any]) -> None:
        """All that declares or sets a taskflow's field is a secret if the field has a secret's name."""
        if type(value) is list:
            for index, item in enumerate(value):
                self._add_setters(item, f"{field}[{index}]", parent, found)
        elif type(value) is dict and is_secret(str(value.get("to") or value.get("name")).rpartition("/")[2]):
            found += field, self.strings_in(value, parent, is_hidden=True)
        else:
            self._add(value, field, parent, found)

    def _steps_for(self, parent: str, name: str | None, is_a_parameter: bool, *keys: str) -> list[_Step]:
        """`name` is that of the property, if the object is one."""
        steps: list[_Step] = []
        for key in keys:
            # A property is searched even if it is called `type`.
            is_its_value = name is not None and key in _VALUE_KEYS
            label = name if name and is_its_value else key
            if not is_its_value and not self._ignored.isdisjoint((key, f"{parent}.{key}")):
                continue
            # A known property, and a parameter's saved value, are checked after the rules.
            is_known = (parent in _PROPERTY_LISTS and key_of(label)) or (is_a_parameter and key == "text")
            if not (is_known and self._has_a_mapping):
                # The properties of a PowerCenter partition are not read, so even the known ones are searched.
                below = f"{parent}.{key}" if parent == "PARTITION" else label
                is_setter = not self._has_a_mapping and not _SETTERS.isdisjoint((key, f"{parent}.{key}"))
                kind = _kind_of(key, label, is_setter)
                steps.append((key, f".{label}", below, kind, _names_a_place(key)))
        return steps


def _kind_of(key: str, name: str, is_setter: bool) -> _Kind:
    if is_secret(name):
        return "secret"
    if is_setter:
        return "setter"
    return "repeated" if key in _REPEATED else "plain"


_WALKERS = {has_a_mapping: _Walker(has_a_mapping) for has_a_mapping in (False, True)}


@lru_cache(maxsize=8192)
def _names_a_place(key: str) -> bool:
    return _KEY_WITH_A_PLACE.search(key) is not None
