"""The source's cluster and databases, where an environment keeps them and no step's location shows it."""

from pytest_flowmap.model.locations import Kind, Location
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import has_word
from pytest_flowmap.platforms.datahub.apply.gradle import BASE_FILE, HOST
from pytest_flowmap.platforms.datahub.apply.source import source_left_behind
from pytest_flowmap.platforms.datahub.checks.review import Review

_KINDS: tuple[Kind, ...] = ("database", "storage")


def check_host(review: Review) -> None:
    """Warns if an environment that `servers` puts on another server has no `mlHost` of its own."""
    gradle, host = review.gradle, review.gradle.cluster
    if not review.log.is_on_another_server or host is None:
        return
    source = source_left_behind(review.log)
    if not gradle.has_its_own_host:
        origin = f"which this environment inherits from `{BASE_FILE}`"
    elif source and host == review.state.in_source.gradle.cluster:
        origin = f"as it is in `{source}`"
    else:
        return
    message = (
        f"`{HOST}` is `{gradle.value(HOST).strip()}`, {origin}, although `servers` gives it another server. "
        f"Set `{HOST}` to that server in {gradle.where_to_set(HOST)}."
    )
    review.warning("uncertain", Subject("property", HOST), message, gradle.position(HOST))


def check_other_databases(review: Review, but_for: set[str]) -> None:
    """Warns of a database that keeps the source's name, such as the one for the modules or the jobs.

    A deployment writes to those too. They are not locations, since each would then need a row.
    """
    gradle, source = review.gradle, source_left_behind(review.log)
    if source is None:
        return
    # The steps' databases are locations, which the core checks.
    others = review.deployment.database_names.keys() - review.state.databases_of_steps
    for key, setting in gradle.values.items():
        name, subject = setting.value, Subject("property", key)
        is_deployed = key in gradle.databases or key in review.tokens.hits
        if not is_deployed or name not in others or key in but_for:
            continue
        is_kept = name == review.state.in_source.gradle.value(key) and has_word(name, source)
        if is_kept and not _has_a_row(review, Location(subject, "write", "database", name, name)):
            message = (
                f"`{key}` is still `{name}`, so `{review.log.environment}` is deployed with a database of "
                f"`{source}`. Set `{key}` in {gradle.where_to_set(key)}, or `allow` this if it is shared."
            )
            review.warning("leftover", subject, message, setting.position, cause=name, tag="source-name")


def check_source_is_known(review: Review) -> None:
    """Only the source's value says which row a step belongs to. Without it, any row's place passes."""
    if review.log.places is None or source_left_behind(review.log) is None:
        return
    in_source = review.state.in_source.gradle
    for key, setting in review.gradle.given.items():
        if key not in review.gradle.databases and key not in review.state.tokens_in_steps:
            continue
        subject, values = (
            Subject("property", key),
            (setting.value, in_source.databases.get(key) or in_source.value(key)),
        )
        for kind in _KINDS:
            here, there = (_has_a_row(review, Location(subject, None, kind, each, each)) for each in values)
            if here and not there:
                review.log.not_checked(
                    f"the row of `{key}`, which needs its value in `rules.sourceProperties`"
                )


def _has_a_row(review: Review, location: Location) -> bool:
    """With a row, the table decides whether the name may stay."""
    places = review.log.places
    return places is not None and bool(places.table.matches(location, location.after, ()).longest)
