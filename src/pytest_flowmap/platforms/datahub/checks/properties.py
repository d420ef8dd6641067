"""Gradle properties, in the project's files and in the rules, that do not do what they appear to."""

from collections import Counter
from collections.abc import Collection, Mapping

from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import Suggester, listed, shown
from pytest_flowmap.model.typos import TypoIndex
from pytest_flowmap.platforms.datahub.apply import gradle as keys
from pytest_flowmap.platforms.datahub.apply.gradle import BASE_FILE, LOCAL, VERSION
from pytest_flowmap.platforms.datahub.apply.upgrade import Filter, Upgrade
from pytest_flowmap.platforms.datahub.checks.review import Review
from pytest_flowmap.platforms.datahub.package.names import ENTITIES
from pytest_flowmap.platforms.datahub.package.properties import hidden_message
from pytest_flowmap.platforms.datahub.rules.reader import FILTERS, property_rule, task_rule
from pytest_flowmap.platforms.datahub.target import Release, release_in

_COMMON_KEYS = (keys.STAGING, keys.FINAL, keys.ENVIRONMENT, keys.ENVIRONMENT_FOLDER, keys.IGNORE_MISSING)
_KNOWN_KEYS = (*_COMMON_KEYS, *FILTERS, keys.MODULE_PATHS)
_TYPOS = TypoIndex(_KNOWN_KEYS)
_TOKEN_KEYS = ("mlReplaceTokensInModules", "mlTokenPrefix", "mlTokenSuffix")
_CLUSTER_KEYS = (keys.HOST, keys.MODULES, *keys.SCHEMAS_AND_TRIGGERS)
_DEPLOYMENT_KEYS = (keys.MODULE_PATHS, *keys.CONFIG_KEYS, keys.VERSION, *_TOKEN_KEYS)


def meant_by(key: str) -> str | None:
    """The key that was meant, if `key` is a typo of a known key, or still starts with `-P`."""
    # A byte-order mark is not part of what was typed.
    typed = key.removeprefix("\ufeff")
    if typed.startswith("-P") and typed[2:] in _KNOWN_KEYS:
        return typed[2:]
    return _TYPOS.meant_by(typed)


def check_gradle_files(review: Review) -> None:
    gradle = review.gradle
    for path in (BASE_FILE, gradle.environment_file):
        _check_keys(review, path)
    _check_environment_is_chosen(review)
    name, path = gradle.environment.value, gradle.environment_file
    properties = review.project.properties(path, "utf-8")
    # Data Hub itself creates the file of `local` with nothing but comments.
    if properties and not properties.values and not properties.bad_escape and name != LOCAL:
        message = (
            f"`{path}` sets no property, so `{name}` gets the host and the databases of `{BASE_FILE}`. "
            "Fill it in."
        )
        review.error("invalid-value", path, message)


def _check_environment_is_chosen(review: Review) -> None:
    """Reports a case that does not pass its environment to Gradle.

    Without this check, every environment of the case would be tested as the same one, and pass.
    """
    gradle, wanted, chosen = review.gradle, review.log.environment, review.gradle.environment
    if wanted is None or wanted == chosen.value:
        return
    subject, setting = Subject("property", keys.ENVIRONMENT), f'`{keys.ENVIRONMENT}: "{{{{ env }}}}"`'
    start = f"This test is for `{wanted}`, but Gradle would deploy `{chosen.value}`."
    has_own_file = wanted in gradle.environments
    if keys.ENVIRONMENT not in gradle.given:
        if has_own_file or not gradle.given:
            review.error("missing-reference", subject, f"{start} Under `rules.properties`, add {setting}.")
    elif has_own_file and not chosen.value.startswith(wanted):
        # Only a warning, since a team may call `qa` its `test`. And `prod-eu` is one of several `prod`s.
        message = f"{start} The file `gradle-{wanted}.properties` is therefore not checked. Write {setting}."
        review.warning("invalid-value", subject, message, chosen.position)


def _check_keys(review: Review, path: str) -> None:
    gradle = review.gradle
    properties = review.project.properties(path, "utf-8")
    if properties is None:
        return
    for key, setting in properties.hidden.items():
        if key in _KNOWN_KEYS and key not in gradle.given:
            review.error("ignored-rule", path, hidden_message(key), setting.position)
    # A typo does no harm if the right key is also set: in this file, the environment's file or `-P`.
    settled = {*properties.values, *gradle.from_environment, *gradle.given}
    for key, setting in properties.values.items():
        meant = meant_by(key)
        if meant and key not in review.tokens.hits:
            severity: Severity = "warning" if meant in settled else "error"
            message = f"Data Hub does not read `{key}`. Write exactly `{meant}`."
            review.report(severity, "ignored-rule", path, message, setting.position)


def check_version(review: Review) -> None:
    """Checks `mlDHFVersion`. No task reads it, but it shows the project's last update."""
    version = review.gradle.value(VERSION).strip()
    release = release_in(version)
    subject, position = Subject("property", VERSION), review.gradle.position(VERSION)
    if release and review.state.upgrade and release < Release(4, 3):
        message = (
            f"`{VERSION}` is {version}, and the upgrade starts from 4.3. Update the project to 4.3 first, "
            "or correct the property."
        )
        review.warning("uncertain", subject, message, position)
    elif release and not review.state.upgrade and release.major < 5:
        message = f"`{VERSION}` is {version}, but steps came with 5.0. Correct the property, or remove it."
        review.warning("invalid-value", subject, message, position)


def check_rules_used(review: Review, database_uses: Mapping[str, int]) -> None:
    for key, rule in review.state.rules.properties.items():
        hits = review.tokens.hits[key] + database_uses.get(key, 0)
        if hits:
            review.log.hit(rule, hits)
        else:
            _check_property(review, key, rule)
    if review.state.upgrade:
        _check_filters(review, review.state.upgrade)
    else:
        _report_upgrade_rules(review)


def report_typos(review: Review) -> None:
    """Reports misspelt properties. After an abort, it is not known which rules would have been used."""
    for key, rule in review.state.rules.properties.items():
        if meant_by(key):
            _report_unread(review, key, rule)


def _check_property(review: Review, key: str, rule: Rule) -> None:
    gradle = review.gradle
    chooses_file = key == keys.ENVIRONMENT_FOLDER or (key == keys.ENVIRONMENT and gradle.value(key) != LOCAL)
    if key in (keys.STAGING, keys.FINAL):
        review.log.unused(
            rule, f"No step uses the database that `{key}` names. Correct it or remove it.", "warning"
        )
    elif chooses_file and not gradle.has_environment_file:
        is_wrong_folder = key == keys.ENVIRONMENT_FOLDER and not gradle.environments
        message = (
            f"There is no `{gradle.environment_file}`, so `{key}` changes nothing. Correct or remove it."
        )
        review.log.unused(rule, message, "error" if is_wrong_folder else "warning")
    elif key in _COMMON_KEYS or key in _DEPLOYMENT_KEYS or key in _CLUSTER_KEYS:
        review.log.hit(rule)
    else:
        _report_unread(review, key, rule)


def _report_unread(review: Review, key: str, rule: Rule) -> None:
    meant = meant_by(key)
    advice = (
        f"Did you mean `{meant}`?"
        if meant
        else f"Remove it. The properties that usually matter are {listed(_COMMON_KEYS)}."
    )
    review.log.unused(
        rule, f"No step or module depends on the property `{key}`, or has it as a token. {advice}"
    )


def _report_upgrade_rules(review: Review) -> None:
    """Reports the rules that only an upgrade uses, in a run that does not upgrade."""
    why = "The project is checked and not upgraded"
    for key in FILTERS:
        if key in review.state.rules.given:
            rule = review.log.add_rule(property_rule(key, review.state.rules.given[key]))
            review.log.unused(rule, f"{why}, so `{key}` selects nothing. Remove it.")
    update = review.state.rules.hub_update
    if update and update.convert(bool):
        rule = task_rule("hubUpdate", "hubUpdate", "not run", update)
        review.log.unused(
            review.log.add_rule(rule), f"{why}, so `hubUpdate` does not run. Remove that key.", "warning"
        )


def _check_filters(review: Review, upgrade: Upgrade) -> None:
    (entities, kinds, names), folders = upgrade.filters, review.project.flow_folders
    selected = [*upgrade.created.values(), *upgrade.skipped]
    _check_filter(review, entities, [flow.entity for flow in selected], review.project.folders(ENTITIES))
    _check_filter(review, kinds, [flow.kind for flow in selected], [flow.kind for flow in folders])
    _check_filter(review, names, [flow.name for flow in selected], [flow.name for flow in folders])


def _check_filter(review: Review, filter: Filter, selected: list[str], folders: Collection[str]) -> None:
    """Records which items of a filter selected a flow.

    `selected` has the entity, type or name (whichever this filter tests) of each flow that passed all
    filters.
    """
    hits, existing, suggest = Counter(selected), dict.fromkeys(folders), Suggester()
    for item, rule in filter.rules.items():
        start = f"{shown(item)} in `{filter.key}`"
        if hits[item]:
            review.log.hit(rule, hits[item])
        elif item in existing:
            severity: Severity = "warning" if selected and filter.key != "legacyFlowNames" else "error"
            message = (
                f"{start} selects no flow, because none of its flows passes the other filters. Remove one "
                "of the filters."
            )
            review.log.unused(rule, message, severity)
        elif item.strip() in existing:
            review.log.unused(rule, f"{start} matches no folder. Remove the spaces around the comma.")
        else:
            advice = suggest(item, existing) or " Give the folder's exact name."
            review.log.unused(rule, f"{start} matches no folder.{advice}")
