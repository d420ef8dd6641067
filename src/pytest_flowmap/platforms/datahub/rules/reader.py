"""Reads a case's `rules`: Gradle's properties, and which step replaces each legacy flow."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_flowmap.files.disk import decode
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.platforms.datahub.package.properties import BAD_ESCAPE, Setting, parse_properties
from pytest_flowmap.platforms.datahub.schema import ManualStep
from pytest_flowmap.platforms.datahub.target import Release
from pytest_flowmap.platforms.protocol import Settings

FILTERS = ("legacyEntities", "legacyFlowTypes", "legacyFlowNames")


def _read_pairs(node: Node) -> Iterator[Rule]:
    if isinstance(node.value, dict):
        for index, (flow, steps) in enumerate(node.entries().items()):
            yield _pair_rule(index, flow, _texts(steps), steps)
    elif isinstance(node.value, list):
        for index, item in enumerate(node):
            item.convert(ManualStep)
            parts = (item.get("entity"), item.get("type"), _one_of(item, "flow", "legacyFlow"))
            flow = "/".join(part.text() for part in parts if part)
            yield _pair_rule(index, flow, _texts(_one_of(item, "step", "stepId", "steps")), item)
    else:
        raise node.mismatch("an object of legacy flows and their steps, or a list of pairs")


def _pair_rule(index: int, flow: str, steps: list[str], node: Node) -> Rule:
    return Rule(
        kind="manualSteps",
        name=f"manualSteps[{index}]",
        summary=f"{flow} → {', '.join(steps)}",
        body={"flow": flow, "steps": steps},
        position=node.position,
    )


def _one_of(item: Node, *keys: str) -> Node:
    found = [item[key] for key in keys if item.get(key)]
    if len(found) != 1:
        raise item.error(f"`{item.label}` needs exactly one of {listed(keys)}.")
    return found[0]


def _texts(node: Node) -> list[str]:
    if node.value is None:
        return []
    return [item.text() for item in node] if isinstance(node.value, list) else [node.text()]


class Rules(NamedTuple):
    given: dict[str, Setting]
    """What Gradle is passed with `-P`."""
    given_in_source: dict[str, Setting]
    properties: dict[str, Rule]
    """The rule for each `-P` property. A filter has none here, since each of its items is a rule."""
    hub_update: Node | None
    upgrade: Node | None
    manual_steps: Node | None
    pairs: list[Rule]
    """The rules from `manualSteps`. Each `body` has a `flow` and its `steps`, as the user spelt them."""


def read_rules(settings: Settings, target: Release | None, log: Log) -> Rules:
    given, in_source = (
        _given_properties(settings[key], key) if key in settings else {}
        for key in ("properties", "sourceProperties")
    )
    properties = {
        key: log.add_rule(property_rule(key, setting)) for key, setting in given.items() if key not in FILTERS
    }
    manual_steps = settings["manualSteps"].load() if "manualSteps" in settings else None
    pairs = [log.add_rule(pair) for pair in _read_pairs(manual_steps)] if manual_steps else []
    upgrade = settings.get("upgrade")
    if upgrade and upgrade.convert(bool) and manual_steps:
        raise upgrade.error(
            "With `manualSteps`, the project is checked and not upgraded. Remove one of them."
        )
    return Rules(given, in_source, properties, settings.get("hubUpdate"), upgrade, manual_steps, pairs)


def property_rule(key: str, setting: Setting) -> Rule:
    return Rule(
        kind="properties",
        name=f"properties.{key}",
        summary=f"-P{key}={shown(setting.value)}",
        body={key: setting.value},
        position=setting.position,
    )


def task_rule(kind: str, task: str, summary: str, node: Node | None = None) -> Rule:
    return Rule(kind=kind, name=task, summary=summary, body=True, position=node.position if node else None)


def _given_properties(node: Node, key: str) -> dict[str, Setting]:
    is_file = isinstance(node.value, str)
    if is_file and node.value.lower().endswith(".properties"):
        given = _from_properties_file(node)
    else:
        given = dict(_from_object(node.load()))
    if is_file and not given:
        raise node.error(f"`{node.value}` sets no property. Fill it in, or write `{key}: {{}}` for none.")
    return given


def _from_properties_file(node: Node) -> dict[str, Setting]:
    # Only flowmap reads this file, so a byte-order mark is dropped. Java would misread the first key.
    path = node.path()
    properties = parse_properties(decode(node.read_bytes(), path).encode(), path, "utf-8")
    if properties.bad_escape:
        raise FlowmapError(BAD_ESCAPE, properties.bad_escape)
    return properties.values


def _from_object(node: Node) -> Iterator[tuple[str, Setting]]:
    for key, entry in node.entries().items():
        if "=" in key:
            raise entry.error(f"Write a colon after `{key.partition('=')[0]}`, in place of the `=`.")
        is_list = key in FILTERS and isinstance(entry.value, list)
        value = ",".join(item.text() for item in entry) if is_list else entry.text()
        yield key, Setting(value, entry.position)
