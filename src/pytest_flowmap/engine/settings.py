"""Reads a test's `rules` and `target`, refuses empty rules, and finds the file where a missing rule
belongs."""

import os
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import fields, replace

from pytest_flowmap.cases.discovery import PROJECT_FILE
from pytest_flowmap.cases.test import Test
from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import Position, display_path
from pytest_flowmap.model.installed import installed_platforms
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.records import Finding, finding_on
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import unknown_name
from pytest_flowmap.model.typos import is_typo
from pytest_flowmap.platforms.protocol import AnyPlatform, Settings
from pytest_flowmap.platforms.registry import Opened, load_platform, platform_names

_CODES = ("untouched", "misplaced", "leftover", "unmapped-connection")


@cache
def _keys_of(kind: type[Struct]) -> list[str]:
    return [field.encode_name for field in fields(kind)]


def _entries(layer: Node) -> dict[str, Node]:
    return {} if layer.value is None else layer.load().entries()


def entries_for(layer: Node, platforms: Collection[str]) -> dict[str, Node]:
    """The layer's keys. Those in these platforms' sections override the general ones."""
    entries = _entries(layer)
    sections = [entries.pop(name) for name in platforms if name in entries]
    for name in entries.keys() & installed_platforms():
        del entries[name]
    for section in sections:
        entries |= _entries(section)
    return entries


def _type_of(platform: AnyPlatform, key: str) -> type[Struct]:
    return platform.rules_type if key == "rules" else platform.target_type


def read_settings(layers: list[Node], what: str, opened: Opened, project_file: Path | None) -> Settings:
    """Merges the layers of `rules` or `target`, as `what` says.

    Later layers replace keys, or remove them with null.
    """
    known = _keys_of(_type_of(opened.platform, what))
    entries: dict[str, Node] = {}
    for layer in layers:
        is_shared = project_file is not None and layer.origin.file == project_file
        for key, node in entries_for(layer, [opened.platform_name]).items():
            if key in known:
                entries[key] = node
            elif not (is_shared and key in entries_for(layer, ()) and _is_another_platforms(key, what)):
                choices = known + [name for name in platform_names() if is_typo(key, name)]
                raise node.error(unknown_name(f"`{what}` key for {opened.platform_name}:", key, choices))
    return {key: node for key, node in entries.items() if node.value is not None}


def _is_another_platforms(key: str, what: str) -> bool:
    """Whether any platform knows the key. A project file may have keys for several platforms."""
    return any(key in _keys_of(_type_of(load_platform(name), what)) for name in platform_names())


def keys_from_project(test: Test) -> set[str]:
    """The keys of `rules` that come from the project file, and that no later layer replaces."""
    if test.project_file is None:
        return set()
    origins = {key: layer.origin.file for layer in test.rules for key in entries_for(layer, platform_names())}
    return {key for key, file in origins.items() if file == test.project_file}


def empty_rules(test: Test, rules: Settings, opened: Opened, log: Log) -> list[Finding]:
    is_checked = log.is_complete and not test.is_in_source
    found = list(_empty_keys(test.rules, opened, log)) if is_checked else []
    return found or list(_case_that_checks_nothing(test, rules, opened))


def _empty_keys(layers: list[Node], opened: Opened, log: Log) -> Iterator[Finding]:
    """Reports keys without rules. A list that was commented out must not be taken to mean "no rules" here."""
    kinds = {rule.kind for rule in log.rules.values()}
    given: dict[str, tuple[Node, Node]] = {}
    for layer in layers:
        entries = entries_for(layer, [opened.platform_name])
        section = _entries(layer).get(opened.platform_name, layer)
        if not _entries(section) and section.value != {} and not log.rules:
            message = (
                "`rules` contains nothing, so nothing would move. If you want no rule, write `rules: {}`."
            )
            yield finding_on(
                "error", "empty-rules", Subject("rule", "rules"), message, position=section.position
            )
        for key, node in entries.items():
            takes_away = node.value is None and key in given and (node.spelling != "" or log.rules)
            if takes_away:
                del given[key]
            elif key in opened.platform.rule_keys:
                given[key] = layer, node
    for key, (layer, node) in given.items():
        is_literal = node.value in ([], {}) and node.origin.file == layer.origin.file
        if key not in kinds and not is_literal:
            message = (
                f"`{key}` contains no rule, so it would move nothing. "
                "If you want none, write `[]` in the case file."
            )
            tag = "" if node.value is None else "nothing-read"
            yield finding_on(
                "error", "empty-rules", Subject("rule", key), message, position=node.position, tag=tag
            )


def _case_that_checks_nothing(test: Test, rules: Settings, opened: Opened) -> Iterator[Finding]:
    """Reports a case that names only a package. It has probably lost its project file."""
    is_checked = rules or test.places or test.environment or test.expect or test.forbid or test.golden
    says_none = any(layer.value == {} for layer in test.rules)
    # A platform without rule keys checks the package itself, and Python code makes its own assertions.
    is_exempt = not opened.platform.rule_keys or test.file is None
    if is_checked or test.policies or test.fails_with or says_none or is_exempt:
        return
    assert test.file is not None
    looked_for = display_path(test.project_file or test.file.parent / PROJECT_FILE)
    if test.project_file:
        where = f"The project file, `{looked_for}`, adds none."
    else:
        where = f"No project file was found at `{looked_for}`, or in the folders above it."
    message = (
        "This case checks nothing, since it has no `rules`, `places`, `environments`, `expect`, `forbid`, "
        f"`policies` or `golden`. {where} Add one of these keys, or write `rules: {{}}` if no rule is meant."
    )
    yield finding_on("error", "empty-rules", Subject("case", test.name), message, position=test.position)


def with_rule_files(
    findings: list[Finding], prediction: Prediction, rules: Settings, layers: list[Node]
) -> list[Finding]:
    """Points each finding about a missing rule at the file or key where that rule belongs.

    If the case has no such key, the finding points at `rules`.
    """

    @cache
    def position_for(keys: tuple[str, ...]) -> Position | None:
        given = [rules[key] for key in keys if key in rules]
        nodes = given or layers[-1:]
        return _file_or_line(nodes[0]) if nodes else None

    @cache
    def connections() -> dict[str, Location]:
        """The connections, by the subject that an `unmapped-connection` finding has for them."""
        locations = [location for location in prediction.locations if location.kind == "connection"]
        return {str(subject): location for location in locations for subject in location.depends_on}

    def placed(finding: Finding) -> Finding:
        if finding.code not in _CODES or finding.position:
            return finding
        location = finding.location
        if location is None and finding.code == "unmapped-connection":
            location = connections().get(finding.subject)
        if location is None:
            return replace(finding, position=position_for(()))
        position = prediction.line_to_edit(location) or position_for(prediction.rule_keys_for(location))
        return replace(finding, position=position)

    return [placed(finding) for finding in findings]


def with_advice_on_shared_files(findings: list[Finding], test: Test, log: Log) -> list[Finding]:
    """An unused rule in a file of its own may be for another case, which would fail if it were removed."""

    def advised(finding: Finding) -> Finding:
        rule = log.rules.get(finding.rule or "") if finding.code == "unused-rule" else None
        # A finding with a cause has a more exact explanation than that nothing matches.
        if rule is None or rule.position is None or finding.cause or test.file is None:
            return finding
        if rule.position.file in (test.file, test.project_file) or rule.kind in keys_from_project(test):
            return finding
        advice = (
            f"If the rule is for another case that uses this file, name the file in `{PROJECT_FILE}` "
            "and not in the cases, so that each rule has to match in only one of them."
        )
        return replace(finding, message=f"{finding.message} {advice}")

    return [advised(finding) for finding in findings]


def _file_or_line(node: Node) -> Position | None:
    names_file = isinstance(node.value, str) and os.path.isfile(node.path())
    return Position(node.path(), 1) if names_file else node.position
