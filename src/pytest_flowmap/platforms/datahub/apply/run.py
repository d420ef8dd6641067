"""The dry run: the upgrade if there is one to rehearse, and then the deployment."""

from dataclasses import dataclass, field
from typing import Any

from propcache import cached_property

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.platforms.datahub.apply import generated_files
from pytest_flowmap.platforms.datahub.apply.behaviour import Migration, legacy_module_uris, migrations
from pytest_flowmap.platforms.datahub.apply.deployment import Deployment, database_fields
from pytest_flowmap.platforms.datahub.apply.gradle import VERSION, Gradle
from pytest_flowmap.platforms.datahub.apply.modules import Module, ModuleUse, module_uses
from pytest_flowmap.platforms.datahub.apply.neighbours import Neighbour, neighbours_of
from pytest_flowmap.platforms.datahub.apply.pairing import Pairing
from pytest_flowmap.platforms.datahub.apply.source import source_of
from pytest_flowmap.platforms.datahub.apply.upgrade import Upgrade, hub_update
from pytest_flowmap.platforms.datahub.apply.workspace import Workspace
from pytest_flowmap.platforms.datahub.package.layout import ArtifactFile
from pytest_flowmap.platforms.datahub.package.model import BUILT_IN_DEFINITIONS, Artifact, Definition, Step
from pytest_flowmap.platforms.datahub.package.names import LegacyFlow, file_subject
from pytest_flowmap.platforms.datahub.package.reader import Project
from pytest_flowmap.platforms.datahub.rules.reader import FILTERS, Rules, task_rule
from pytest_flowmap.platforms.datahub.target import LAST_KNOWN, Release, release_in


@dataclass
class State:
    project: Project
    rules: Rules
    gradle: Gradle
    release: Release | None
    deployment: Deployment
    """What the project already contains, without what the upgrade writes."""
    moved: dict[str, str] = field(default_factory=dict)
    upgrade: Upgrade | None = None
    pairing: Pairing | None = None
    config_files: dict[str, str] = field(default_factory=dict)
    """Read before the checks, so that a token in the configuration counts as a use of its property."""
    tokens_in_steps: frozenset[str] = frozenset()
    """The properties that are used as tokens in the artifacts, or in the code that they run."""
    source: str | None = None
    """The environment that the project is promoted from, if the case has one."""
    neighbours: list[Neighbour] = field(default_factory=list)
    aborts: bool = False
    skips_upgrade_unasked: bool = False
    """Whether the upgrade was skipped only because the project is for 5.x, and the case did not choose."""

    @property
    def upgraded_flows(self) -> list[LegacyFlow]:
        """The legacy flows that get a step in this run."""
        return list(self.upgrade.created.values()) if self.upgrade else []

    @property
    def written(self) -> dict[str, Any]:
        """The JSON or text of each file that the upgrade creates or changes."""
        return self.upgrade.workspace.written if self.upgrade and not self.aborts else {}

    @cached_property
    def in_source(self) -> Deployment:
        """The deployment to the source environment. Comparing with it shows what the promotion changes.

        A source that has no Gradle file of its own gets the project as it is checked out.
        """
        given = self.rules.given_in_source
        if self.source and self.source in self.gradle.environments:
            return Deployment(self.gradle.in_environment(self.source, given), self.moved)
        if given:
            return Deployment(Gradle(self.project, given), self.moved)
        if not self.gradle.given:
            return self.deployment
        return Deployment(self.gradle.without_given(), self.moved)

    @cached_property
    def databases_of_steps(self) -> set[str]:
        """The databases that a step reads or writes, including the steps that the upgrade makes."""
        return {name for _, name in self._database_settings}

    @property
    def written_databases(self) -> list[str]:
        return sorted(name for key, name in self._database_settings if key == "targetDatabase")

    @cached_property
    def _database_settings(self) -> set[tuple[str, str]]:
        """Pairs of a step's field and the database that it names."""
        deployment = self.deployment
        settings: set[tuple[str, str]] = set()
        for upgraded in self.upgraded_flows:
            fields = generated_files.DATABASE_FIELDS[upgraded.kind]
            settings.update((key, self.gradle.databases[name]) for key, name in fields.items())
        for step in deployment.artifacts.steps:
            for flow in deployment.artifacts.runners_of(step):
                settings.update((key, deployment.database(step, key, flow)) for key in database_fields(step))
        return settings

    @cached_property
    def used_definitions(self) -> list[Definition]:
        """The definitions whose modules can run. Unused ones are deployed, but never load their module."""
        artifacts = self.deployment.artifacts
        used = {artifacts.definition_of(step) for step in artifacts.steps}
        reused = {flow.definition_file for flow in self.upgraded_flows}
        return [
            each
            for each in artifacts.definitions
            if each in used or each.path in reused or each.name in BUILT_IN_DEFINITIONS.get(each.type, ())
        ]

    @cached_property
    def module_uses(self) -> list[tuple[Artifact, ModuleUse]]:
        owners: list[Step | Definition] = [*self.used_definitions, *self.deployment.artifacts.steps]
        return [(owner, use) for owner in owners for use in module_uses(owner)]

    @cached_property
    def kept_flows(self) -> list[LegacyFlow]:
        """The legacy flows that 5.x goes on running as they are. With `manualSteps`, steps replace them."""
        is_5x = self.release is not None and self.release.major == 5
        return self.project.legacy_flows if is_5x and not self.rules.manual_steps else []

    @cached_property
    def entry_points(self) -> dict[str, Module]:
        """The modules that Data Hub itself runs, by their paths."""
        modules, uris = self.deployment.modules, [use.uri for _, use in self.module_uses]
        for flow in self.upgraded_flows:
            uris += generated_files.module_uris(flow, self.project.properties(flow.properties_file)).values()
        for flow in self.kept_flows:
            uris += legacy_module_uris(self.project, flow).values()
        return {module.path: module for module in (*map(modules.at, uris), *modules.installed()) if module}

    @cached_property
    def modules(self) -> list[Module]:
        """The project's code that a step, a flow or an extension runs."""
        return self.deployment.modules.reached_from(self.entry_points.values())

    @cached_property
    def migrations(self) -> list[Migration]:
        return migrations(self.deployment, self.pairing.pairs) if self.pairing else []

    @cached_property
    def wrapper_uris(self) -> set[str]:
        return {flow.wrapper_uri for flow in self.upgraded_flows}


def apply(project: Project, rules: Rules, target: Release | None, log: Log) -> State:
    gradle = Gradle(project, rules.given)
    gradle.report_crashes(log)
    if _is_upgrade(gradle, rules, target):
        state = _upgrade(gradle, rules, target or LAST_KNOWN, log)
    else:
        state = State(project, rules, gradle, target or own_release(gradle), Deployment(gradle, {}))
        state.skips_upgrade_unasked = bool(state.kept_flows) and not rules.upgrade and not target
    if not log.aborts:
        # In an upgrade, an unreadable file stops only the later deployment, so the result is still shown.
        code = "invalid-package" if state.upgrade else "would-abort"
        for file in state.deployment.artifacts.unreadable:
            _report_unreadable(code, file, state.deployment, log)
    state.source, state.aborts = source_of(log), log.aborts
    if rules.manual_steps and not state.aborts:
        state.pairing = Pairing(project, state.deployment.artifacts, rules.pairs, log)
    _name_secrets(state, log)
    state.tokens_in_steps = frozenset(state.deployment.tokens.hits)
    if not state.aborts:
        state.config_files = state.deployment.config_files
        state.neighbours = neighbours_of(gradle, state.in_source.gradle, log)
    return state


def _is_upgrade(gradle: Gradle, rules: Rules, target: Release | None) -> bool:
    is_5x = target is not None and target.major == 5
    if rules.upgrade:
        wanted = rules.upgrade.convert(bool)
        if wanted and is_5x:
            raise rules.upgrade.error("Data Hub 5 has no task that upgrades flows. Correct `target.version`.")
        return wanted
    if rules.manual_steps or is_5x:
        return False
    project, own = gradle.project, own_release(gradle)
    asks_for_it = target or rules.hub_update or not gradle.values.keys().isdisjoint(FILTERS)
    if own and own.major == 5 and not asks_for_it:
        return False
    return bool(project.flow_folders) or not project.has_artifacts


def own_release(gradle: Gradle) -> Release | None:
    """The release that the project says it is for. None if that is older than 5, which has no steps."""
    releases = map(release_in, (gradle.project.build_script.plugin_version, gradle.value(VERSION)))
    return next((release for release in releases if release and release.major >= 5), None)


def _upgrade(gradle: Gradle, rules: Rules, release: Release, log: Log) -> State:
    workspace, update = Workspace(gradle.project, log), rules.hub_update
    moved = hub_update(workspace) if update is None or update.convert(bool) else {}
    upgrade = Upgrade(workspace, gradle)
    upgrade.run()
    if not log.aborts:
        _record_moves(moved, update, log)
        _record_steps(upgrade, log)
    return State(gradle.project, rules, gradle, release, Deployment(gradle, moved), moved, upgrade)


def _record_moves(moved: dict[str, str], update: Node | None, log: Log) -> None:
    if not moved:
        return
    summary = "moves entity models and mappings out of plugins/"
    rule = log.add_rule(task_rule("hubUpdate", "hubUpdate", summary, update))
    log.hit(rule, len(moved))
    for source, destination in moved.items():
        log.change(rule, file_subject(source), "path", source, destination)


def _record_steps(upgrade: Upgrade, log: Log) -> None:
    summary = "makes a step of each legacy flow"
    rule = log.add_rule(task_rule("upgrade", "hubUpgradeLegacyFlows", summary))
    log.excuse(rule)
    log.hit(rule, len(upgrade.created))
    for flow in upgrade.created.values():
        log.change(rule, flow.step_subject, "stepId", flow.label, flow.step_id)


def _report_unreadable(code: str, file: ArtifactFile, deployment: Deployment, log: Log) -> None:
    error = deployment.artifacts.unreadable[file]
    project, reason = deployment.project, error.message
    if file.kind == "definition" and not file.path.endswith(".json"):
        reason = "Everything in a definition's folder is read as a definition. Move it out."
    elif project.is_file(file.path):
        tokens = deployment.tokens.left_in(project.script(file.path))
        for token, name in tokens.items():
            if name not in deployment.tokens.values:
                reason += f" No property fills in `{token}`."
            elif "\\" in deployment.tokens.values[name]:
                reason += f" The value of `{token}` brings a backslash into the JSON."
            elif not set("\t\n\r\f").isdisjoint(deployment.tokens.values[name]):
                reason += f" Java reads a backslash in the value of `{token}` as an escape, such as a tab."
    message = f"Data Hub cannot deploy `{file.path}`. {reason}"
    position = error.position or project.position(file.path)
    log.error(code, file_subject(file.path), message, position=position, cause=reason)


def _name_secrets(state: State, log: Log) -> None:
    """Marks the values of secret properties for masking.

    A token can put a password into a field or into code, where it no longer looks like a secret.
    """
    if not state.modules and not state.deployment.tokens.hits and not state.in_source.tokens.hits:
        return
    here, in_source = state.deployment.tokens, state.in_source.tokens
    for name in filter(is_secret, here.hits + in_source.hits):
        for tokens in (here, in_source):
            if name in tokens.values:
                log.secret(tokens.values[name])
