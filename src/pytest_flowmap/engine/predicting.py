"""Takes a test through its platform's steps, with derived rules if it asks for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pytest_flowmap.cases.test import Test
from pytest_flowmap.engine.settings import keys_from_project, read_settings
from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.locations import Move
from pytest_flowmap.model.log import Log, Trials
from pytest_flowmap.model.placement import Placements
from pytest_flowmap.model.places import Places
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.rules import DERIVED
from pytest_flowmap.platforms.protocol import Settings, Trial, derives_rules
from pytest_flowmap.platforms.registry import Opened, open_package

_NOT_INHERITED = (
    "A case with rules of its own does not inherit `derive`. To add derived rules, give it `derive: true`."
)
_NOT_DERIVED = "No rule was derived, since that would undo a wrong written rule. Correct that rule first."


def open_test(test: Test, package: Opened | None = None) -> tuple[Opened, Settings, Settings]:
    """The test's package, its rules and its target."""
    opened = package or open_package(test.package, test.platform, test.package_node.position)
    rules = read_settings(test.rules, "rules", opened, test.project_file)
    target = read_settings(test.target, "target", opened, test.project_file)
    return opened, rules, target


def predict_test(
    test: Test,
    opened: Opened,
    rules: Settings,
    target: Settings,
    trials: Trials | None = None,
) -> tuple[Prediction, Placements | None]:
    """Runs the platform's steps and its own checks, and matches the locations to the table if
    there is one.
    """
    places = test.table()
    environment = None if test.is_in_source and not test.derive else test.environment

    def apply(settings: Settings) -> _Run:
        log = Log(environment, source=test.source, is_on_another_server=test.is_on_another_server)
        log.is_on_the_source_server = test.is_on_the_source_server
        log.servers = test.servers
        log.ships_transformed_package = test.ships_transformed_package
        return _apply(opened, settings, target, log, places)

    run = _with_derived_rules(test, test.derive, opened, rules, apply) if test.derive else apply(rules)
    log = run.prediction.log
    log.trials = trials
    opened.platform.check(run.state, log)
    # Record secret variables now, since a value no longer shows which variable it came from.
    for secret in test.secrets:
        log.secret(secret)
    return run.prediction, run.placements


def predict_as_exported(opened: Opened, source: str | None = None) -> Prediction:
    """The prediction for the package without rules. No checks are run."""
    return _apply(opened, {}, {}, Log(source=source), None).prediction


class _Run(NamedTuple):
    state: Any
    prediction: Prediction
    placements: Placements | None

    @property
    def moves(self) -> list[Move]:
        placed = self.placements.of_all(self.prediction.locations) if self.placements else []
        return [placement.move for placement in placed if placement.move]


def _apply(opened: Opened, rules: Settings, target: Settings, log: Log, places: Places | None) -> _Run:
    platform, log.places = opened.platform, places
    read_target = platform.read_target(target, log)
    read_rules = platform.read_rules(rules, read_target, log)
    state = platform.apply(opened.package, read_rules, read_target, log)
    return _Run(state, platform.predict(state, log), Placements(places) if places else None)


def _with_derived_rules(
    test: Test, asked_at: Node, opened: Opened, rules: Settings, apply: Callable[[Settings], _Run]
) -> _Run:
    """Derives rules and applies them. They go through the same steps and checks as written ones."""
    places = test.table()
    is_inherited = test.project_file is not None and asked_at.origin.file == test.project_file
    if not derives_rules(opened.platform):
        if is_inherited:
            return apply(rules)
        raise asked_at.error(
            f"A {opened.platform_name} package has no rules to derive. Give its case `derive: false`."
        )
    if places is None:
        raise asked_at.error(
            "`derive` needs `places`, from which the rules are derived. `flowmap init` writes them. "
            "If `servers` is all that the package needs, write `places: {}` in the case file."
        )
    # Derived rules get the table's line, since that is what the user edits to change them.
    line = (places.position.line if places.position else None) or 1
    origin = Origin(
        asked_at.origin.folder, places.position.file if places.position else None, lambda: {(): line}
    )
    last: dict[str, _Run] = {}

    def run(derived: dict[str, Any]) -> _Run:
        # Cache the last trial, since the rules that the platform returns were usually tried last.
        key = repr(derived)
        if key not in last:
            last.clear()
            added = {DERIVED: Node(derived, origin)} if derived else {}
            last[key] = apply({**rules, **added})
        return last[key]

    written = run({})
    if is_inherited and _has_own_rules(test, written.prediction.log):
        written.prediction.log.notes.append(_NOT_INHERITED)
        return written
    # Do not undo a wrong written rule. That would hide the mistake, and the rule would still be deployed.
    moves = written.moves if written.prediction.log.rules else []
    sent_astray = {move.key for move in moves if not move.has_stayed}

    def try_rules(derived: dict[str, Any]) -> Trial[Any]:
        state, prediction, placements = run(derived)
        assert placements is not None
        return Trial(state, prediction, placements, sent_astray)

    completed = run(opened.platform.derive_rules(try_rules))
    if sent_astray.issubset(move.key for move in completed.moves):
        return completed
    written.prediction.log.notes.append(_NOT_DERIVED)
    return written


def _has_own_rules(test: Test, log: Log) -> bool:
    """Whether the case has rules of its own. Those are deployed as written, so `derive` is not inherited."""
    inherited = keys_from_project(test)
    has_own_keys = any(layer.origin.file != test.project_file for layer in test.rules)
    kinds = log.deployed_keys.union(rule.kind for rule in log.rules.values() if rule.moves_data)
    return has_own_keys and not kinds <= inherited
