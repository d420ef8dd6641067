"""The keys of `rules` and `target`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

# YAML tools read a flow called 123 as a number.
Name = str | int | float


class ManualStep(Struct, forbid_unknown_fields=True, rename="camel"):
    """A legacy flow, and the step that replaces it."""

    flow: Annotated[Name, Meta(description="Its folder's name, or `<entity>/<type>/<flow>`.")] | None = None
    legacy_flow: Annotated[Name, Meta(description="The same as `flow`.")] | None = None
    entity: Annotated[Name, Meta(description="Narrows `flow` to this entity.")] | None = None
    type: Literal["input", "harmonize"] | None = None
    step: Annotated[str | list[str], Meta(description="A step's name or stepId, or several.")] | None = None
    step_id: Annotated[str, Meta(description="The same as `step`.")] | None = None
    steps: Annotated[list[str], Meta(description="The same as `step`.")] | None = None


Properties = dict[str, Name | bool | list[Name]] | str
Pairs = dict[str, str | list[str] | None] | list[ManualStep]
_GIVEN = "What Gradle is passed with `-P`: an object, or the path of a JSON, YAML or `.properties` file."
_IN_THE_SOURCE = "The same, for the source. It says where the steps read and write there."
_HUB_UPDATE = "Whether `hubUpdate` runs before the upgrade. The default is `true`."
_UPGRADE = "`true` rehearses the upgrade, also of a 5.x project. `false` checks a project as it is."
_MANUAL_STEPS = "Each legacy flow and the step that replaces it. The project is then checked, not upgraded."
_VERSION = "The Data Hub release whose modules the code may load, such as `5.8.1` or `6.0`."


class DataHubRulesKeys(Struct, forbid_unknown_fields=True, rename="camel"):
    properties: Annotated[Properties, Meta(description=_GIVEN)] | None = None
    source_properties: Annotated[Properties, Meta(description=_IN_THE_SOURCE)] | None = None
    hub_update: Annotated[bool, Meta(description=_HUB_UPDATE)] | None = True
    upgrade: Annotated[bool, Meta(description=_UPGRADE)] | None = None
    manual_steps: Annotated[Pairs | str, Meta(description=_MANUAL_STEPS)] | None = None


class DataHubTargetKeys(Struct, forbid_unknown_fields=True):
    version: Annotated[Name, Meta(description=_VERSION)] | None = None
