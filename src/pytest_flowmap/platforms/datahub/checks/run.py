"""Runs the checks that apply to a dry run."""

from pytest_flowmap.model.log import Log
from pytest_flowmap.platforms.datahub.apply.run import State
from pytest_flowmap.platforms.datahub.checks import artifacts, invalid_values, properties, upgraded_flows
from pytest_flowmap.platforms.datahub.checks.behaviour import check_behaviour
from pytest_flowmap.platforms.datahub.checks.build_tasks import check_build_tasks
from pytest_flowmap.platforms.datahub.checks.data_path import check_data_path
from pytest_flowmap.platforms.datahub.checks.databases import check_databases
from pytest_flowmap.platforms.datahub.checks.entities import check_entities
from pytest_flowmap.platforms.datahub.checks.kept_from_source import (
    check_host,
    check_other_databases,
    check_source_is_known,
)
from pytest_flowmap.platforms.datahub.checks.migration import check_migration
from pytest_flowmap.platforms.datahub.checks.models import check_models
from pytest_flowmap.platforms.datahub.checks.modules import check_modules
from pytest_flowmap.platforms.datahub.checks.overrides import check_overrides
from pytest_flowmap.platforms.datahub.checks.property_values import check_property_values
from pytest_flowmap.platforms.datahub.checks.references import check_references
from pytest_flowmap.platforms.datahub.checks.review import Review
from pytest_flowmap.platforms.datahub.checks.roles import check_roles
from pytest_flowmap.platforms.datahub.checks.shared_cluster import check_shared_cluster
from pytest_flowmap.platforms.datahub.checks.tokens import check_tokens
from pytest_flowmap.platforms.datahub.checks.upgraded_steps import check_upgraded_steps


def check(state: State, log: Log) -> None:
    review = Review(state, log)
    properties.check_gradle_files(review)
    if state.aborts:
        properties.report_typos(review)
        return
    if state.upgrade:
        check_upgraded_steps(review)
        upgraded_flows.check_upgraded_flows(review, state.upgrade)
    if state.pairing:
        check_migration(review, state.pairing)
        check_behaviour(review)
    check_build_tasks(review)
    properties.check_version(review)
    check_host(review)
    check_other_databases(review, but_for=check_shared_cluster(review))
    check_source_is_known(review)
    artifacts.check_artifacts(review)
    check_references(review)
    invalid_values.check_values(review)
    check_tokens(review)
    check_roles(review)
    check_models(review)
    check_entities(review)
    check_modules(review)
    check_data_path(review)
    database_uses = check_databases(review)
    check_property_values(review, database_uses)
    check_overrides(review)
    properties.check_rules_used(review, database_uses)
