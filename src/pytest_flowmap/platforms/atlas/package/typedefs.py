"""Type definitions, and what a set of them says about each type."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from propcache import cached_property

from pytest_flowmap.platforms.atlas.java import hash_order

ROOT = "Referenceable"
"""The supertype of all types that have a qualified name."""
BUILT_IN = frozenset(
    (
        *("string", "boolean", "byte", "short", "int", "long", "float", "double"),
        *("biginteger", "bigdecimal", "date", "objectid"),
    )
)


class Attribute(Struct, frozen=True, rename="camel"):
    name: str
    type_name: str
    is_optional: bool = False
    is_unique: bool = False
    constraints: list[dict[str, Any]] | None = None
    options: dict[str, Any] | None = None


class EnumValue(Struct, frozen=True):
    value: str
    ordinal: int | None = None


class End(Struct, frozen=True, rename="camel"):
    type: str
    name: str | None = None
    is_container: bool = False
    is_legacy_attribute: bool = False


class TypeDef(Struct, frozen=True, rename="camel"):
    name: str
    super_types: list[str] | None = None
    attribute_defs: list[Attribute] | None = None
    element_defs: list[EnumValue] | None = None
    relationship_category: str | None = None
    end_def1: End | None = None
    end_def2: End | None = None

    @property
    def ends(self) -> list[End]:
        return [end for end in (self.end_def1, self.end_def2) if end]


class TypesDef(Struct, frozen=True, rename="camel"):
    enum_defs: list[TypeDef] | None = None
    struct_defs: list[TypeDef] | None = None
    classification_defs: list[TypeDef] | None = None
    entity_defs: list[TypeDef] | None = None
    relationship_defs: list[TypeDef] | None = None
    business_metadata_defs: list[TypeDef] | None = None

    def types(self) -> Iterator["Type"]:
        for field in self.__struct_fields__:
            for definition in getattr(self, field) or ():
                yield Type(field.removesuffix("_defs"), definition)


class Type(NamedTuple):
    category: str
    definition: TypeDef
    is_assumed: bool = False
    """Whether only the name is known: no `target.types` was given, and the package does not define it."""


class Registry:
    """The types that a server has at one moment. It is never changed."""

    def __init__(self, types: Iterable[Type], *, is_complete: bool) -> None:
        self.types = {entry.definition.name: entry for entry in types}
        self.is_complete = is_complete
        self._lineages: dict[str, dict[str, None]] = {}

    def category(self, name: str) -> str | None:
        return self.types[name].category if name in self.types else None

    def names(self, category: str) -> list[str]:
        return [name for name, entry in self.types.items() if entry.category == category]

    def lineage(self, name: str) -> dict[str, None]:
        """The type itself and its supertypes at any depth, nearest first."""
        if name not in self._lineages:
            found: dict[str, None] = {}
            pending = [name]
            for current in pending:
                if current not in found:
                    found[current] = None
                    if current in self.types:
                        pending += self.types[current].definition.super_types or ()
            self._lineages[name] = found
        return self._lineages[name]

    def subtypes(self, name: str) -> list[str]:
        """The type's subtypes at any depth, in the server's order."""
        return hash_order([sub for sub in self.names("entity") if sub != name and name in self.lineage(sub)])

    def undefined_in(self, name: str) -> list[str]:
        """The types in the lineage whose attributes and supertypes are not known."""
        return [above for above in self.lineage(name) if not self._is_defined(above)]

    def _is_defined(self, name: str) -> bool:
        return name in self.types and not self.types[name].is_assumed

    def states(self, name: str, supertype: str) -> bool:
        """Whether a definition, and not only an assumption, puts the type below the supertype."""
        stated = {name}
        for above in filter(self._is_defined, self.lineage(name)):
            stated.update(self.types[above].definition.super_types or ())
        return supertype in stated

    def attributes(self, name: str) -> dict[str, Attribute]:
        """The type's attributes, including inherited ones, but not the ends of relationships."""
        return {
            attribute.name: attribute
            for owner in reversed(self.lineage(name))
            if owner in self.types
            for attribute in self.types[owner].definition.attribute_defs or ()
        }

    def unique_attributes(self, name: str) -> list[str]:
        """The attributes by which the store recognises an entity. `qualifiedName` comes first."""
        unique = [attribute.name for attribute in self.attributes(name).values() if attribute.is_unique]
        return list(dict.fromkeys(["qualifiedName", *unique]))

    def relationships(self, name: str) -> dict[str, bool]:
        """The type's ends of relationships, and whether each is mandatory, as a part's link to
        its owner is.
        """
        found: dict[str, bool] = {}
        for owner in self.lineage(name):
            for end, is_mandatory in self.ends.get(owner, ()):
                if end.name:
                    found[end.name] = is_mandatory and found.get(end.name, True)
        return found

    def owned(self, name: str) -> set[str]:
        """The attributes and relationships whose entities exist only as parts of this one."""
        owned = {
            attribute.name
            for attribute in self.attributes(name).values()
            if any(constraint.get("type") == "ownedRef" for constraint in attribute.constraints or ())
        }
        for entry in self.types.values():
            if entry.definition.relationship_category == "COMPOSITION":
                containers = [end for end in entry.definition.ends if end.is_container]
                owned.update(end.name for end in containers if end.name and end.type in self.lineage(name))
        return owned

    def has_business_attribute(self, name: str, metadata: str, attribute: str) -> bool:
        """Whether the business metadata has this attribute for the type.

        Its types are listed as JSON in a text.
        """
        defined = self.attributes(metadata).get(attribute)
        if defined is None or self.category(metadata) != "business_metadata":
            return False
        listed = str((defined.options or {}).get("applicableEntityTypes"))
        return not self.lineage(name).keys().isdisjoint(re.findall(r'"([^"]+)"', listed))

    def fields(self, name: str) -> set[str]:
        """Every key of `attributes` that the store keeps."""
        return {*self.attributes(name), *self.relationships(name)}

    @cached_property
    def ends(self) -> dict[str, list[tuple[End, bool]]]:
        ends: dict[str, list[tuple[End, bool]]] = {}
        for entry in self.types.values():
            is_composition = entry.definition.relationship_category == "COMPOSITION"
            for end in entry.definition.ends:
                ends.setdefault(end.type, []).append((end, is_composition and not end.is_container))
        return ends


def split_type(type_name: str) -> tuple[str, list[str]]:
    """`array<a>` gives `array` and [a]; `map<a,b>` gives `map` and [a, b]; any other has no arguments."""
    outer, _, inner = type_name.partition("<")
    if outer == "array" and inner.endswith(">"):
        return outer, [inner[:-1].strip()]
    if outer == "map" and inner.endswith(">"):
        return outer, [part.strip() for part in inner[:-1].split(",", 1)]
    return type_name, []


def named_in(type_name: str) -> list[str]:
    """The plain type names inside any arrays and maps."""
    names = [type_name]
    for name in names:
        names += split_type(name)[1]
    return [name for name in names if not split_type(name)[1]]
