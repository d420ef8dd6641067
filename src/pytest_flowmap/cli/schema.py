from typing import Any

import click
import msgspec

from pytest_flowmap.cases.schema import CaseFile
from pytest_flowmap.files.jsontext import pretty
from pytest_flowmap.model.catalogue import CATALOGUE
from pytest_flowmap.platforms.registry import load_platform, platform_names

Schema = dict[str, Any]
_VARIABLE = {"type": "string", "pattern": r"\{\{.*\}\}"}
_PATH = {"type": "string", "description": "The path of a JSON or YAML file."}


@click.command()
def schema() -> None:
    """Print the JSON Schema of case files, for editors."""
    click.echo(pretty(case_file_schema()), nl=False)


def case_file_schema() -> Schema:
    platforms = {name: load_platform(name) for name in platform_names()}
    kinds = [kind for platform in platforms.values() for kind in (platform.rules_type, platform.target_type)]
    (root, *references), definitions = msgspec.json.schema_components([CaseFile, *kinds])

    def resolved(reference: Schema) -> Schema:
        definition: Schema = definitions[reference["$ref"].rpartition("/")[2]]
        return definition

    for reference in references:
        # A case replaces single keys, and removes one with null.
        settings = resolved(reference)
        settings.pop("required", None)
        settings["additionalProperties"] = False
        settings["properties"] = {
            key: _or(part, {"type": "null"}) for key, part in settings["properties"].items()
        }
    by_key = {"rules": references[0::2], "target": references[1::2]}
    code = {"enum": list(CATALOGUE)}
    definitions["Allowance"]["properties"]["code"] = code
    for case in (resolved(root), definitions["Case"]):
        case["properties"].update(
            {key: {"anyOf": [*choices, _PATH, {"type": "null"}]} for key, choices in by_key.items()},
            platform={"enum": list(platforms)},
            fails_with={"anyOf": [{"type": "array", "items": code}, code, {"type": "null"}]},
        )
        case["allOf"] = [
            {
                "if": {"properties": {"platform": {"const": name}}, "required": ["platform"]},
                "then": {
                    "properties": {
                        key: _or(choices[index], _PATH, {"type": "null"}) for key, choices in by_key.items()
                    }
                },
            }
            for index, name in enumerate(platforms)
        ]
    resolved(root)["properties"]["$schema"] = {"type": "string"}
    top = _as_typed(definitions.pop("CaseFile"))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **top,
        "title": "flowmap case file",
        "$defs": {name: _as_typed(definition) for name, definition in definitions.items()},
    }


def _or(part: Schema, *others: Schema) -> Schema:
    """Keeps the description outermost, where editors look for it."""
    choices = part.get("anyOf", [part])
    descriptions = [each["description"] for each in (part, *choices) if "description" in each]
    return {"anyOf": [*choices, *others], **({"description": descriptions[0]} if descriptions else {})}


def _as_typed(part: Schema) -> Schema:
    """Lets a variable stand for any value, and a number or boolean stand for text, as the reader does."""
    part = dict(part)
    if part.get("type") == "string" and "enum" not in part:
        part["type"] = ["string", "number", "boolean"]
    if "enum" in part:
        part.pop("type", None)
        numbers = [float(text) for text in part["enum"] if str(text).replace(".", "", 1).isdigit()]
        part["enum"] = [*part["enum"], *(number for number in numbers if number not in part["enum"])]
    if "anyOf" in part:
        part["anyOf"] = [_as_typed(choice) for choice in part["anyOf"]]
    if "properties" in part:
        part["properties"] = {
            key: _or(_as_typed(each), _VARIABLE) for key, each in part["properties"].items()
        }
    for key in ("items", "additionalProperties"):
        if isinstance(part.get(key), dict) and part[key]:
            part[key] = _or(_as_typed(part[key]), _VARIABLE)
    return part
