"""Faults of the table itself. It is typed by hand, and `derive` would turn a typo in it into a deployment."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache, reduce
from itertools import combinations
from operator import and_

from msgspec.structs import replace

from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.checks.places.environments import with_connection_names
from pytest_flowmap.checks.places.rows import how_to_share
from pytest_flowmap.model.environments import environments_named_in, is_production
from pytest_flowmap.model.locations import ON_A_SERVER
from pytest_flowmap.model.placeholders import NO_VALUE
from pytest_flowmap.model.placement import Placement
from pytest_flowmap.model.places import SHARED, Row, Table, Value
from pytest_flowmap.model.records import Details, Finding, Severity, finding_on
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import has_word, words_of
from pytest_flowmap.model.uris import without_scheme

_NO_REASON = lazy_regex(rf"{NO_VALUE.pattern}|no?|y|yes|true|false|o[kn]|off|fixme|[01x]", re.IGNORECASE)


def invalid_rows(evidence: TableEvidence) -> Iterator[Finding]:
    """Checks only the rows that this package uses, so that a fault fails only the tests that it affects."""
    for row, placements in evidence.uses.items():
        if not row.is_shared:
            named = with_connection_names(row, placements, evidence)
            yield from _faults_within(row, named, evidence.places.source)
            yield from _crossed_with_the_source(row, placements, evidence)
            yield from _equal_values(row, placements, evidence)
            yield from _taken_from_a_replaced_row(row, placements, evidence)
            yield from _in_anothers_root(row, evidence.places.table, evidence.places.source)


def row_fault(
    row: Row, severity: Severity, message: str, tag: str = "", about: Iterable[Value] = ()
) -> Finding:
    """`about` are the faulty values."""
    details = Details(position=row.position, cause=row.name, tag=tag)
    finding = finding_on(severity, "invalid-row", Subject("place", row.name), message, **details)
    return replace(finding, environments=tuple(sorted({value.environment for value in about})))


def fault_of_the_source_value(row: Row, source: str) -> str | None:
    """For a row that matches nothing, says why its source's value looks mistyped."""
    if source not in row.values:
        return None
    value = Value(row, source)
    if _is_placeholder(value):
        return f"`{value.text}` is a placeholder"
    for other in sorted(_foreign_names(value)):
        if row.values[other] == value.text and not row.may_share(source, other):
            return f"`{value.text}` is a copy of the value for {other}"
    return None


def _values_of(row: Row) -> list[Value]:
    return [Value(row, environment) for environment in sorted(row.values)]


def _is_placeholder(value: Value) -> bool:
    # One part may be a placeholder, as in `acme-prod.tbd`. But if every value has `tbd`, it is a real name.
    if has_word(value.text, "tbd") and not all(has_word(text, "tbd") for text in value.row.values.values()):
        return True
    return NO_VALUE.fullmatch(without_scheme(value.text).rstrip("/")) is not None


@lru_cache(maxsize=4096)
def _faults_within(row: Row, named: Row, source: str) -> list[Finding]:
    """`named` is the same row, with connections' names in place of their uuids and ids."""
    faults = list(_faults_of_same(row))
    crossed: set[Value] = set()
    for first, second in combinations(filter(_foreign_names, _values_of(named)), 2):
        if second.environment in _foreign_names(first) and first.environment in _foreign_names(second):
            crossed |= {first, second}
            faults.append(_crossed(row, first, second))
    if shifted := _shifted([value for value in _values_of(named) if value not in crossed]):
        crossed.update(shifted)
        values = ", ".join(f"{value.environment} has {_as_written(value, row)}" for value in shifted)
        message = (
            f"Each value seems to belong to another environment: {values}. Move each value to its "
            "own environment."
        )
        faults.append(row_fault(row, "error", message, about=shifted))
    for value in _values_of(named):
        if value.environment != source and value not in crossed:
            faults += _faults_of_a_value(Value(row, value.environment), value, source)
    return faults


def _as_written(named: Value, row: Row) -> str:
    written = row.values[named.environment]
    return f"`{written}`" + ("" if written == named.text else f" (the connection `{named.text}`)")


def _shifted(values: list[Value]) -> list[Value]:
    """The values that are in each other's columns in a cycle, as when three values are shifted by one."""
    ring = [value for value in values if _foreign_names(value)]
    while True:
        named = {name for value in ring for name in _foreign_names(value)}
        present = {value.environment for value in ring}
        kept = [value for value in ring if value.environment in named and _foreign_names(value) & present]
        if kept == ring:
            return ring
        ring = kept


def _faults_of_same(row: Row) -> Iterator[Finding]:
    if row.same is None:
        return
    if _NO_REASON.fullmatch(row.same.reason.strip(" .!") or "-"):
        message = (
            f"`same: {row.same.reason}` lets environments share this place, and gives no reason. "
            "Say why they may share it, or remove `same`."
        )
        yield row_fault(row, "error", message)
    elif row.same.environments is None and len(row.values) > 2 and len(set(row.values.values())) == 1:
        message = (
            "`same` lets every environment use this one place. If only some may, list them, as in "
            "`same: {environments: [dev, test], reason: …}`. If all may, list them all."
        )
        yield row_fault(row, "warning", message)


def _faults_of_a_value(value: Value, named: Value, source: str) -> Iterator[Finding]:
    row, start = value.row, f"The value for {value.environment} is {_as_written(named, value.row)}"
    if _is_placeholder(value):
        yield row_fault(row, "error", f"{start}, which is not a place. Write the real name.", about=[value])
    elif row.may_share(value.environment):
        return
    elif original := _original_of(value):
        message = (
            f"{start}, which is a copy of the value for {original} and has its name. Write the name that "
            f"{value.environment} uses. If it really is the same, add `same: REASON` to the row."
        )
        yield row_fault(row, "error", message, "other-name", [value])
    elif _foreign_names(named) and value.environment not in _names_in(named):
        name = min(_foreign_names(named))
        message = f"{start}, which has the name `{name}`. Check that it is not {name}'s place."
        yield row_fault(row, "warning", message, "other-name")
    elif _host_has_the_name(value, source):
        message = (
            f"{start}, whose bucket, host or account still has the name `{source}`. "
            f"Check that it is not {source}'s."
        )
        yield row_fault(row, "warning", message, "other-name")


def _original_of(value: Value) -> str | None:
    """The environment whose value this one is a copy of, if any.

    Production is excepted, since its copies often keep the name, as `sales_prod` on staging's server.
    """
    others = sorted(_foreign_names(value)) if value.environment not in _names_in(value) else []
    copied = (name for name in others if value.row.values[name] == value.text)
    return next((name for name in copied if not is_production(name)), None)


def _crossed(row: Row, first: Value, second: Value, proof: str = "") -> Finding:
    message = (
        f"The value for {first.environment} is {_as_written(first, row)}, and the value for "
        f"{second.environment} is {_as_written(second, row)}{proof}. "
        "The two values seem to be swapped, so swap them back."
    )
    return row_fault(row, "error", message, "crossed", [first, second])


def _crossed_with_the_source(
    row: Row, placements: list[Placement], evidence: TableEvidence
) -> Iterator[Finding]:
    """Finds swapped values that only the package shows: `{dev: s3://lake-prod, prod: s3://lake}`."""
    source = evidence.places.source
    if source not in row.values:
        return
    for environment in sorted(_foreign_names(Value(row, source))):
        exported, other = Value(row, source), Value(row, environment)
        if environment in _own_names(other) or source in _foreign_names(other):
            continue
        locations = (each.location for each in placements)
        found = [evidence.places.table.matches(at, at.before, at.before_aliases).longest for at in locations]
        if any(other in values for values in found) and not any(exported in values for values in found):
            yield _crossed(row, exported, other, f", which is the one that the package uses in {source}")


@lru_cache(maxsize=4096)
def _names_in(value: Value) -> Counter[str]:
    return environments_named_in(without_scheme(value.text), tuple(value.row.values))


@lru_cache(maxsize=4096)
def _names_in_every_value(row: Row) -> Counter[str]:
    return reduce(and_, map(_names_in, _values_of(row)))


@lru_cache(maxsize=4096)
def _own_names(value: Value) -> set[str]:
    """The environments that the value names, except those in every value of the row
    (`dataprep-staging-123`).
    """
    in_every_value = _names_in_every_value(value.row)
    return {name for name, count in _names_in(value).items() if count > in_every_value[name]}


def _foreign_names(value: Value) -> set[str]:
    """The other environments that the value names.

    Empty if it also names its own: `prod-dr` is fine as the value for `dr`.
    """
    names = _own_names(value)
    return set() if value.environment in names else names


def _host_has_the_name(value: Value, source: str) -> bool:
    """Whether the host has the source's name, even as an ending: an Azure account is `acmedev`."""
    name, own = "".join(words_of(source)), "".join(words_of(value.environment))
    if not name or own.endswith(name):
        return False
    # Skip a part that also has its own environment's name: `test-results-prod` is not `test`'s.
    parts = [part for part in (value.parts.host or "").split("@") if not has_word(part, value.environment)]
    return any(word.endswith(name) for part in parts for word in words_of(part))


@lru_cache(maxsize=4096)
def _repeated_values(row: Row, table: Table) -> list[tuple[Value, list[Value]]]:
    """The row's values that the table has more than once, each with all that are equal to it."""
    found = [(value, table.equal_to(value)) for value in _values_of(row) if not _is_placeholder(value)]
    return [(value, equal) for value, equal in found if len(equal) > 1]


def _equal_values(row: Row, placements: list[Placement], evidence: TableEvidence) -> Iterator[Finding]:
    """Reports two environments that would use the same object, whether it is read or written."""
    reported: set[Value] = set()
    for value, equal in _repeated_values(row, evidence.places.table):
        if value in reported:
            continue
        others = [other for other in equal if _reach_one_object(value, other, placements, evidence)]
        reported.update(others)
        if others:
            whose = sorted(
                other.environment + ("" if other.row is row else f" in the row of `{other.row.name}`")
                for other in others
            )
            also = " and ".join(filter(None, (", ".join(whose[:-1]), whose[-1])))
            message = (
                f"`{value.text}` is the value for {value.environment}, and also for {also}. "
                + how_to_share(row, evidence.places)
            )
            yield row_fault(row, "error", message, "equal-values", [value, *others])


def _taken_from_a_replaced_row(
    row: Row, placements: list[Placement], evidence: TableEvidence
) -> Iterator[Finding]:
    """Reports a case's row that sends prod to the place which the inherited row gives to staging."""
    replaced = evidence.places.table.replaced
    if replaced is None:
        return
    for value in _values_of(row):
        for other in replaced.equal_to(value):
            # The inherited row must tell the two apart. A case may call an environment by another name.
            is_anothers = other.row.values.get(value.environment, other.text) != other.text
            is_repeated = row.values.get(other.environment) == value.text
            if is_anothers and not is_repeated and _reach_one_object(value, other, placements, evidence):
                yield given_to_two(value, other)


def given_to_two(value: Value, other: Value) -> Finding:
    """The fault of two rows that are not in one table."""
    where = f" at {other.row.position}" if other.row.position else ""
    message = (
        f"`{value.text}` is the value for {value.environment} here, and for {other.environment} in the row "
        f"of `{other.row.name}`. Correct this row or the one{where}. If both may use it, add `same: REASON`."
    )
    return row_fault(value.row, "error", message, "equal-values", [value, other])


@lru_cache(maxsize=4096)
def _in_anothers_root(row: Row, table: Table, source: str) -> list[Finding]:
    """Warns of `test: s3://lake-prod/tmp`, if another row makes that bucket prod's and gives test another."""
    faults = []
    for value in _values_of(row):
        name, owner = value.environment, _owners_of_roots(table).get((value.root_key, value.environment))
        if owner is None or name == source or row.may_share(name, owner.environment):
            continue
        # Two equal values are a fault of their own, and so is a value with only another's name.
        if len(value.parts.names) > 1 and not _foreign_names(value) and not _host_has_the_name(value, source):
            message = (
                f"The value for {name} is `{value.text}`, but the row of `{owner.row.name}` gives "
                f"`{owner.root}` to {owner.environment}. If {name} may use it too, add `same: REASON`."
            )
            faults.append(row_fault(row, "warning", message, "other-name"))
    return faults


@lru_cache(maxsize=16)
def _owners_of_roots(table: Table) -> dict[tuple[Hashable, str], Value]:
    """The buckets and databases that an environment must stay out of, each with its owner's value.

    The row `{test: s3://lake-test, prod: s3://lake-prod}` keeps test out of `lake-prod`, and the reverse.
    """
    owners: dict[tuple[Hashable, str], Value] = {}
    for row in sorted(table.rows, key=lambda row: row.name):
        roots = {value: value.root_key for value in _values_of(row)}
        for value, key in roots.items():
            # One folder in a bucket says nothing about the rest, unless the bucket has the owner's name.
            if key and (len(value.parts.names) == 1 or has_word(value.root or "", value.environment)):
                for other in (other for other, its_key in roots.items() if its_key != key):
                    owners.setdefault((key, other.environment), value)
    return owners


def _reach_one_object(
    value: Value, other: Value, placements: list[Placement], evidence: TableEvidence
) -> bool:
    row, names = value.row, (value.environment, other.environment)
    is_meant = other.environment == SHARED or row.may_share(*names) or other.row.may_share(*names)
    if is_meant or value.environment == other.environment:
        return False
    if not placements:
        # The row is only mentioned in a text, so its connection and server are not known.
        return bool(value.parts.host) or (row.kind == "name" and other.row is row)
    if row.kind in ON_A_SERVER and has_word(value.text, evidence.places.source):
        return evidence.places.source in names or not evidence.places.servers.are_apart(*names)
    are_two = evidence.placements.are_two_objects
    return not all(each.row is row and are_two(each.location, *names) for each in placements)
