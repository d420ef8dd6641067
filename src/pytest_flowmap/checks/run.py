"""The core's checks on one dry run. To add one, write its function and list it here."""

from collections.abc import Iterator

from pytest_flowmap.checks import locations, namesakes
from pytest_flowmap.checks.evidence import Evidence, TableEvidence
from pytest_flowmap.checks.forbid import forbidden
from pytest_flowmap.checks.inferred import leftovers
from pytest_flowmap.checks.places import aliases, invalid, misplaced, rows, texts, unused
from pytest_flowmap.model.records import Finding

ALWAYS = (locations.unfilled_placeholders, locations.collisions)
WITH_A_TABLE = (
    misplaced.locations_out_of_place,
    misplaced.parameters_out_of_place,
    rows.shared_with_another_environment,
    rows.written_there_in_the_source,
    namesakes.namesakes_missing_in_the_target,
    invalid.invalid_rows,
    aliases.one_object_under_two_names,
    unused.misspelt_rows,
    unused.unused_rows_of_a_lone_case,
    texts.source_name_outside_the_rows,
    texts.source_name_in_parameters,
    texts.other_environments_in_texts,
    texts.replaced_by_another_value,
)
WITHOUT_A_TABLE = (leftovers.not_moved, namesakes.namesakes_missing_in_the_target)


def findings_of_the_core(evidence: Evidence) -> Iterator[Finding]:
    log = evidence.prediction.log
    if log.aborts:
        return
    if log.is_complete:
        yield from (finding for check in ALWAYS for finding in check(evidence))
    else:
        # Record this, since the error that stopped the rules may be allowed, and would then not be shown.
        log.not_checked("locations, since a rule could not be applied")
    if log.is_complete and isinstance(evidence, TableEvidence):
        yield from (finding for check in WITH_A_TABLE for finding in check(evidence))
    elif log.is_complete:
        yield from (finding for check in WITHOUT_A_TABLE for finding in check(evidence))
    yield from forbidden(evidence.test.forbid, evidence.prediction)
