"""Databases that this environment and another may both write to, or be deployed into."""

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.places import Value
from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import has_word, listed
from pytest_flowmap.platforms.datahub.apply.gradle import BASE_FILE, HOST, MODULES, SCHEMAS_AND_TRIGGERS
from pytest_flowmap.platforms.datahub.apply.neighbours import Neighbour
from pytest_flowmap.platforms.datahub.apply.source import source_left_behind
from pytest_flowmap.platforms.datahub.checks.review import Review


def check_shared_cluster(review: Review) -> set[str]:
    """Returns the properties that it has reported."""
    # A warning about the host stands for all that the two would share.
    warned_of = _check_steps_databases(review)
    neighbours = [each for each in review.state.neighbours if each not in warned_of]
    return {*_check_modules(review, neighbours), *_check_schemas_and_triggers(review, neighbours)}


def _check_steps_databases(review: Review) -> list[Neighbour]:
    """Warns if only the deployment can keep two environments apart, and returns those others.

    The core reports the steps' databases if the case has a table, or if the cluster is known.
    """
    gradle, state = review.gradle, review.state
    doubtful = [each for each in state.neighbours if each.basis in ("inherited host", "no host")]
    if review.log.places or not doubtful:
        return []
    source = source_left_behind(review.log)
    # One that has the source's name is already `untouched`.
    written = [name for name in state.written_databases if not (source and has_word(name, source))]
    sharing = [each for each in doubtful if any(name in each.databases.values() for name in written)]
    if sharing:
        names = [name for name in written if any(name in each.databases.values() for each in sharing)]
        message = (
            f"`{review.log.environment}` may write to {listed(names)} on the same cluster as "
            f"{_names(sharing)}. {_why(review, sharing[0])} Set `{HOST}` in {gradle.where_to_set(HOST)}, or "
            "give each its own databases. If each deployment is given another host, write "
            "`servers: separate`."
        )
        review.warning("collision", Subject("property", HOST), message, _line_for(review, HOST))
    return sharing


def _check_modules(review: Review, neighbours: list[Neighbour]) -> list[str]:
    gradle = review.gradle
    sharing = [each for each in neighbours if _shares(review, each, MODULES)]
    if unnamed := [each for each in sharing if each.basis == "no host"]:
        what = f"whether {_names(unnamed)} would use this modules database too"
        review.log.not_checked(f"{what}, which needs `{HOST}` or `servers`")
    elif HOST in gradle.given and MODULES not in gradle.given and review.log.environment:
        review.log.not_checked(f"the modules database of other environments that get this `{HOST}` with -P")
    # `check_host` already warns of the source's host on another server.
    known_as_doubtful = (review.state.source, "disputed host")
    named = [each for each in sharing if each not in unnamed and (each.name, each.basis) != known_as_doubtful]
    if not named:
        return []
    certain = [each for each in named if each.is_certain and _is_another_installation(review, each)]
    others = certain or named
    severity: Severity = "error" if certain else "warning"
    message = (
        f"`{gradle.databases[MODULES]}` is the modules database of `{review.log.environment}` and also of "
        f"{_names(others)}. {_why(review, others[0])} On one cluster, a deployment to one overwrites the "
        f"other's code. Set `{MODULES}` in {gradle.where_to_set(MODULES)}, or give each its own `{HOST}`."
    )
    review.report(severity, "collision", Subject("property", MODULES), message, _line_for(review, MODULES))
    return [MODULES]


def _check_schemas_and_triggers(review: Review, neighbours: list[Neighbour]) -> list[str]:
    """Only a warning, since many projects put nothing of their own there."""
    for other in neighbours:
        if not other.is_certain or not _is_another_installation(review, other):
            continue
        if keys := [key for key in SCHEMAS_AND_TRIGGERS if _shares(review, other, key)]:
            gradle = review.gradle
            message = (
                f"`{review.log.environment}` shares {listed([gradle.databases[key] for key in keys])} with "
                f"`{other.name}`. {_why(review, other)} A deployment to one overwrites the other's schemas "
                f"or triggers. Set {listed(keys)} in {gradle.where_to_set(keys[0])}."
            )
            review.warning("collision", Subject("property", keys[0]), message, _line_for(review, keys[0]))
            return keys
    return []


def _shares(review: Review, other: Neighbour, key: str) -> bool:
    """Whether both have this database, and the table of places does not deal with that."""
    name, environment = review.gradle.databases[key], review.log.environment or ""
    if other.databases[key].lower() != name.lower():
        return False
    values = _values_matching(review, name)
    if any(value.row.is_shared or value.row.may_share(environment, other.name) for value in values):
        return False
    # The core searches each property, and reports one that has only another environment's value.
    is_leftover = values and all(value.environment != environment for value in values)
    return not (is_leftover and key in review.gradle.values)


def _values_matching(review: Review, name: str) -> list[Value]:
    location, places = Location(Subject("property", name), "write", "database", name, name), review.log.places
    return places.table.matches(location, name, ()).longest if places else []


def _is_another_installation(review: Review, other: Neighbour) -> bool:
    """A Gradle file with the same databases may only give this environment another login."""
    places = review.log.places
    is_in_the_case = other.name == review.state.source or (places and other.name in places.environments)
    return bool(is_in_the_case) or other.basis == "servers" or other.databases != review.gradle.databases


def _why(review: Review, other: Neighbour) -> str:
    host = review.gradle.value(HOST).strip()
    return {
        "servers": "`servers` puts both on one cluster.",
        "own host": f"Both set `{HOST}` to `{host}`.",
        "disputed host": f"Both set `{HOST}` to `{host}`, although `servers` puts them apart.",
        "inherited host": f"Both have the host `{host}`, which at least one inherits from `{BASE_FILE}`.",
        "no host": f"Neither names its cluster in `{HOST}`.",
    }[other.basis]


def _names(neighbours: list[Neighbour]) -> str:
    return listed([each.name for each in neighbours])


def _line_for(review: Review, key: str) -> Position | None:
    """The environment's own line for the property, or else the file in which that line is missing."""
    gradle = review.gradle
    if key in gradle.given or key in gradle.from_environment or not gradle.has_environment_file:
        return gradle.position(key)
    return review.project.position(gradle.environment_file, 1)
