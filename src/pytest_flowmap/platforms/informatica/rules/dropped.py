"""What a run of a taskflow leaves out because a Decision step has no branch for the tested environment."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set

from pytest_flowmap.model.environments import environment_called
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.typos import is_typo
from pytest_flowmap.platforms.informatica.package.model import Asset
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Started
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Taskflow
from pytest_flowmap.platforms.informatica.rules.source_paths import is_name_of

SetOff = Callable[[Started], list[Asset]]
"""Gives what a step starts, and then all that this starts in turn."""


def dropped_by(here: Taskflow, in_source: Taskflow, set_off: SetOff, log: Log) -> Iterator[tuple[str, Asset]]:
    """Each task and sub-taskflow, after the title of the Decision step."""
    if not here.gaps:
        return
    counts, source_counts = _counts(here.start_counts, set_off), _counts(in_source.start_counts, set_off)
    for gap in here.gaps:
        branch_counts = Counter[Asset]()
        for value, starts in gap.branches.items():
            assets = list(_counts(Counter(starts), set_off))
            branch_counts.update(assets)
            if _is_meant_for_the_environment(value, gap.given, log):
                yield from ((gap.title, asset) for asset in assets if not counts[asset])
        for asset, branch_count in branch_counts.items():
            # What only one branch starts is a special step for that branch's case.
            if branch_count > 1 and counts[asset] < source_counts[asset]:
                yield gap.title, asset


def _counts(start_counts: Mapping[Started, int], set_off: SetOff) -> Counter[Asset]:
    counts = Counter[Asset]()
    for started, count in start_counts.items():
        counts.update(dict.fromkeys(set_off(started), count))
    return counts


def _is_meant_for_the_environment(value: str, given: Set[str], log: Log) -> bool:
    """Whether the branch's value misspells the tested environment, or is another name for it."""
    if log.environment is None:
        return False
    known = (log.source, log.environment, *(log.places.environments if log.places else ()))
    environments = tuple(filter(None, known))
    # Words such as `live` and `stage` have other meanings, so the field must name the environment too.
    if environment_called(value, environments) == log.environment and any(
        environment_called(each, environments) == log.environment for each in given
    ):
        return True
    is_an_environment = any(is_name_of(each, value) for each in environments)
    return not is_an_environment and is_typo(value, log.environment, among_few=True)
