"""Finds rows that match nothing. Such a row may have been meant for something that now does not move."""

from collections.abc import Collection, Hashable, Iterator

from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.checks.places.invalid import fault_of_the_source_value, row_fault
from pytest_flowmap.model.places import Places, Row
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.records import Finding, finding_on
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.typos import mistyped


def rows_in_use(evidence: TableEvidence) -> set[Row]:
    """The rows that match a location, a parameter or a text of this package."""
    table, prediction = evidence.places.table, evidence.prediction
    if not prediction.log.ran_to_its_end:
        return set(table.rows)  # the run stopped early, so no row is known to be unused
    used = set(evidence.uses)
    for placement in map(evidence.placements.of, prediction.locations):
        used.update(placement.rows, [value.row for value in placement.found.every])
    return used.union(row for row, _ in _misspellings(evidence))


def unused_rows(places: Places, used: Collection[Hashable], where: str) -> Iterator[Finding]:
    """`used` has the keys of rows. `where` names the packages that were searched."""
    for row in places.table.rows:
        if row.key in used or row.is_shared or row.kind == "name":
            continue
        start = f"The row for `{row.name}` matches nothing in {where}"
        if fault := fault_of_the_source_value(row, places.source):
            yield row_fault(row, "error", f"{start}, and {fault}. Write the real name in {places.source}.")
        else:
            yield row_fault(row, "warning", f"{start}. Correct it, or remove it.")


def unused_rows_of_a_lone_case(evidence: TableEvidence) -> Iterator[Finding]:
    """Checks a table that only this case uses. The checks across tests handle a shared one."""
    test = evidence.test
    if test.group is None and test.project_file is None and test.has_table_to_itself:
        used = {row.key for row in rows_in_use(evidence)}
        yield from unused_rows(evidence.places, used, "the package")


def misspelt_rows(evidence: TableEvidence) -> Iterator[Finding]:
    for row, meant in _misspellings(evidence):
        message = f"This row matches nothing in the package, which has `{meant}`. Is it misspelt?"
        yield finding_on("warning", "uncertain", Subject("place", row.name), message, position=row.position)


def _misspellings(evidence: TableEvidence) -> Iterator[tuple[Row, str]]:
    """Unused rows that are one letter away from a parameter, or from a location that needs no row.

    Any other location that a misspelt row was meant for is reported as `unplaced`. A project's rows are
    skipped, since they may be meant for another package.
    """
    if evidence.test.project_file:
        return
    table = evidence.places.table
    names: dict[str, set[str]] = {}
    for location in (each.location for each in evidence.placed if each.result == "needs no row"):
        names.setdefault(location.kind, set()).update(
            parts_of(location.kind, location.before or "").names[:1]
        )
    used = {placement.row for placement in evidence.placed}
    for row in table.rows if names else ():
        if row.kind in names and not (row in used or row.is_shared or row.parameter):
            typed = ".".join(parts_of(row.kind, row.name).names)
            if meant := mistyped(typed, names[row.kind], among_few=True):
                yield row, meant
    parameters = evidence.parameters if table.by_parameter else set()
    without_row = parameters - {parameter for _, parameter in table.by_parameter}
    for row in table.by_parameter.values():
        if row.parameter not in parameters and (meant := mistyped(row.name, without_row, among_few=True)):
            yield row, meant
