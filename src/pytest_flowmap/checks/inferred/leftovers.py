"""Finds what has not moved, although the rules show that it should have."""

from collections.abc import Hashable, Iterator
from itertools import accumulate, chain

from msgspec.structs import replace

from pytest_flowmap.cases.test import Test
from pytest_flowmap.checks.blame import rule_that_wrote
from pytest_flowmap.checks.evidence import Evidence
from pytest_flowmap.checks.inferred.halfmoved import half_moved
from pytest_flowmap.checks.inferred.kept_names import source_name_kept
from pytest_flowmap.checks.inferred.names import STORES, Names, names_of
from pytest_flowmap.checks.inferred.slips import (
    changed_places,
    moved_to_the_source,
    moved_two_ways,
    one_folder_moved_two_ways,
)
from pytest_flowmap.checks.inferred.table import (
    FOLDER,
    InferredRow,
    InferredTable,
    folder_path,
    rows_shown_by,
)
from pytest_flowmap.checks.textsearch import Name, TextSearch, candidates_in, mentions_of
from pytest_flowmap.model.locations import ON_A_SERVER, Location, Movable
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.prefixes import form_of, parts_of
from pytest_flowmap.model.records import Finding, Severity, finding_at, finding_on
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.servers import USUAL_SOURCE, belongs_to_its_server
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.model.text import has_word, shown
from pytest_flowmap.model.unread import texts_in
from pytest_flowmap.model.uris import parse_uri

_COMPOUND = lazy_regex(r"[^\W_][-_.]+[^\W_]")


def not_moved(evidence: Evidence) -> Iterator[Finding]:
    """Reports a subject as `untouched` or as a `leftover`, but never both, so that one `allow` accepts it."""
    test, prediction = evidence.test, evidence.prediction
    is_meant_to_move = bool(prediction.log.rules or test.environment) and not test.is_in_source
    unmoved = _unmoved_subjects(prediction, test)
    if is_meant_to_move:
        yield from (_untouched(movable, prediction) for movable in unmoved.values())
    moves = [location for location in prediction.distinct_locations() if location.has_moved]
    skipped = list(prediction.skipped_moves())
    rows = rows_shown_by(moves, is_catalogue=prediction.is_catalogue)
    table = InferredTable(rows + rows_shown_by(skipped, is_catalogue=prediction.is_catalogue))
    old_names = {name for row in table.rows for name in row.old.split("/") if name}
    candidates = prediction.locations_with(old_names) if old_names else ()
    remaining = [location for location in candidates if location.after and location.subject not in unmoved]
    in_locations = chain(
        (finding for location in remaining for finding in _old_names_in(location, table, prediction)),
        moved_two_ways(rows, prediction),
        one_folder_moved_two_ways(moves) if prediction.is_catalogue else (),
        map(_not_reached, skipped) if prediction.is_catalogue else (),
        changed_places(table, prediction),
        moved_to_the_source(moves, test.source, test.environment) if test.source and test.environment else (),
        _writes_that_stay(moves, prediction, unmoved),
        half_moved(
            [location for location in moves if location.subject not in unmoved],
            remaining,
            test.source,
            prediction,
        ),
    )
    leftovers = list(_gravest_for_each_location(in_locations))
    yield from leftovers
    if prediction.is_catalogue:
        kept = source_name_kept(evidence, {finding.subject for finding in leftovers})
        yield from _gravest_for_each_location(kept)
    if old_names:
        in_texts = _old_names_in_texts(table, old_names, unmoved, prediction)
        # An entity of a catalogue repeats one name in many attributes, so report it only once.
        yield from _gravest_for_each_location(in_texts) if prediction.is_catalogue else in_texts


def _unmoved_subjects(prediction: Prediction, test: Test) -> dict[Subject, Movable]:
    by_subject: dict[Subject, list[Movable]] = {}
    has_its_own_server, source = test.has_its_own_server, test.source or USUAL_SOURCE
    for movable in () if prediction.is_catalogue else prediction.movable():
        has_a_namesake = has_its_own_server and _may_keep_its_name(movable.location, source)
        if not (has_a_namesake and _stays(movable.location)):
            by_subject.setdefault(movable.location.subject, []).append(movable)
    return {
        # Prefer the file or table to its connection, since it tells the user more.
        subject: min(group, key=lambda movable: movable.location.access is None)
        for subject, group in by_subject.items()
        if all(_stays(movable.location) for movable in group)
    }


def _may_keep_its_name(location: Location, source: str) -> bool:
    """On a separate server, a connection may keep its name, and so may the tables behind it."""
    is_the_servers = belongs_to_its_server(location) or location.is_relative
    return is_the_servers and not has_word(location.whole_after or "", source)


def _stays(location: Location) -> bool:
    """Whether the location stays.

    Another spelling is not a move: `s3a` for `s3`, capitals, or a missing port.
    """
    before, after = location.before or location.replaces, location.after
    if not before or not after or location.kind != "storage":
        return before == after and (location.replaces is not None or not location.has_moved)
    old, new = parts_of("storage", before), parts_of("storage", after)
    if (old.scheme, old.names) != (new.scheme, new.names):
        return False
    ports = {uri.port for uri in map(parse_uri, (before, after)) if uri and uri.port}
    containers = {names_of(location, text).by_level.get("container") for text in (before, after)}
    return len(ports) < 2 and len(containers) < 2


def _untouched(movable: Movable, prediction: Prediction) -> Finding:
    location, advice, position = movable
    where = shown(location.after, 120) if location.after else "what it did"
    if location.before and location.after != location.before:
        where += ", which is only another spelling of where it was"
    advice = advice or prediction.how_to_move(location, None)
    kind = location.subject.kind
    message = f"This {kind} still {location.verb} {where}. {advice}, or `allow` it if it is shared."
    rule = location.rule or rule_that_wrote(location.after or "", location, prediction)
    return finding_at(location, "error", "untouched", message, rule=rule, position=position, cause=kind)


def _old_names_in(location: Location, table: InferredTable, prediction: Prediction) -> Iterator[Finding]:
    names = names_of(location, location.after or "", is_catalogue=prediction.is_catalogue)
    if location.kind in ON_A_SERVER:
        found = _old_servers(location, table)
    else:
        found = chain(_at_the_same_level(location, names, table), _at_another_level(location, names, table))
    for each, severity in found:
        row, sent_by = each.with_its_rule(prediction), None
        if location.has_moved and not _had_it_before(location, row):
            sent_by = rule_that_wrote(row.old, location, prediction) or location.rule
        if sent_by:
            advice = f"{sent_by.name} sent it there, so correct that rule"
        else:
            advice = prediction.how_to_move(location, row.move_for(location))
        message = (
            f"{row.moved_by} replaces `{row.old}` elsewhere, but this {location.subject.kind} still "
            f"{location.verb} {shown(location.after)}. {advice}, or `allow` it if it belongs there."
        )
        left_by = None if sent_by else rule_that_wrote(row.old, location, prediction)
        yield row.leftover(location, severity, message, sent_by, other_rule=left_by)


def _not_reached(skipped: Location) -> Finding:
    """Reports a location that a rule skips. This also covers changes that give no row, such as a new port."""
    location = replace(skipped, after=skipped.before, rule=None)
    message = (
        f"This {location.subject.kind} still {location.verb} {shown(location.after)}. The rule would give "
        f"{shown(skipped.after)}, but the platform does not apply it here. Move it with a rule, or `allow` "
        "it if it belongs there."
    )
    return finding_at(
        location, "error", "leftover", message, rule=skipped.rule, cause="skipped", tag="old-name"
    )


def _had_it_before(location: Location, row: InferredRow) -> bool:
    return row.old.casefold() in (location.before or "").casefold()


def _at_the_same_level(
    location: Location, names: Names, table: InferredTable
) -> Iterator[tuple[InferredRow, Severity]]:
    for level, name in names.by_level.items():
        for row in table.rows_for(level, name, location):
            if row.is_about(location, names):
                yield row, "error"
    path = folder_path(names.folders)
    for start in accumulate(f"/{folder}" for folder in names.folders):
        for row in table.rows_for(FOLDER, start, location):
            # `/dev` is not a leftover if its new name starts with it, as `/dev/new` does.
            is_in_new_folder = row.new.startswith(f"{row.old}/") and f"{path}/".startswith(f"{row.new}/")
            if row.is_about(location, names) and not is_in_new_folder:
                yield row, "error"


def _at_another_level(
    location: Location, names: Names, table: InferredTable
) -> Iterator[tuple[InferredRow, Severity]]:
    """Finds old names that are used as folders.

    An old table or schema is only a warning, since a folder that is named after it need not move with it.
    """
    for name in filter(_COMPOUND.search, names.folders):
        for level in ("bucket", "table", "schema", "database"):
            for row in table.rows_for(level, name, location):
                yield row, "error" if level == "bucket" else "warning"


def _old_servers(location: Location, table: InferredTable) -> Iterator[tuple[InferredRow, Severity]]:
    """Finds a rule that chose an old connection or runtime. Unmoved ones are reported as `untouched`."""
    if location.before is not None and not location.has_moved:
        return
    # Each server numbers its own connections, so a mapped one may correctly get another's old id.
    forms = ("uuid", "name") if location.before else ("uuid", "name", "id")
    own = {form_of(name): name for name in (location.after or "", *location.after_aliases)}
    for row in table.rows:
        if row.level != location.kind:
            continue
        old = {form_of(name): name for name in (row.old, *row.location.before_aliases)}
        form = next((form for form in forms if form in own and form in old), None)
        if form and own[form] == old[form] and own[form] not in row.location.after_aliases:
            yield row, "warning" if form == "id" else "error"


def _writes_that_stay(
    moves: list[Location], prediction: Prediction, unmoved: dict[Subject, Movable]
) -> Iterator[Finding]:
    """Warns about an output whose connection moved but whose bucket did not. It is still the same bucket."""
    partly_moved = {location.subject for location in moves}.difference(unmoved)
    for location in prediction.locations_with(()) if partly_moved and not prediction.is_catalogue else ():
        is_written_bucket = location.access == "write" and location.is_global and location.kind == "storage"
        if is_written_bucket and location.subject in partly_moved and _stays(location):
            advice = prediction.how_to_move(location, None)
            message = (
                f"This {location.subject.kind} still writes to {shown(location.after)}, as it does in the "
                f"source. {advice}, unless every environment may write there."
            )
            yield finding_at(location, "warning", "leftover", message, cause="written", tag="old-name")


def _old_names_in_texts(
    table: InferredTable, old_names: set[str], unmoved: dict[Subject, Movable], prediction: Prediction
) -> Iterator[Finding]:
    # Skip rows for one bucket's folder or one schema's table, since free text does not show the context.
    rows = [row for row in table.rows if row.scopes is None or row.level in (*STORES, "schema")]
    rows = [row for row in rows if row.level not in ON_A_SERVER and not row.is_narrow]
    if not rows:
        return
    old = [Name(row.old, row.location.kind, row) for row in rows]
    new: list[Name[InferredRow]] = [
        Name(row.new, row.location.kind, None) for row in rows if row.old in row.new
    ]
    search = TextSearch([*old, *new])
    advice = "Change it with a rule, or" if prediction.is_catalogue else "Make it a parameter, or change it"
    unread = texts_in(prediction.unread_parts(search.names), search.names)
    with_rules: dict[int, InferredRow] = {}
    for text in chain(prediction.texts_with(old_names), unread):
        if not candidates_in(text.text, search.names):
            continue
        whole = unmoved.get(text.subject)
        if whole and text.text in (whole.location.after or ""):
            continue
        for spelled, row, line, position, is_certain in search.mentions_in(text):
            if id(row) not in with_rules:
                with_rules[id(row)] = row.with_its_rule(prediction)
            row = with_rules[id(row)]
            is_as_written = spelled == row.old and text.role != "unread"
            if not is_certain and text.role != "code" and not is_as_written:
                continue  # a setting with the value `dev` probably does not mean the database `DEV`
            if prediction.is_catalogue and row.level == "schema" and not _names_a_schema(spelled, text.text):
                continue
            quoted = "" if text.role == "hint" or line == row.old else f": {shown(line, 120)}"
            message = (
                f"{row.moved_by} replaces `{row.old}`, but that name remains in {text.label()}{quoted}. "
                f"{advice} in the source."
            )
            severity: Severity = "error" if is_certain and text.role == "code" else "warning"
            rule = row.location.rule
            yield finding_on(
                severity,
                "leftover",
                text.subject,
                message,
                rule=rule,
                position=position,
                cause=row.old,
                tag="unread" if text.role == "unread" else "in-text",
                found=mentions_of(spelled, text),
            )


def _names_a_schema(word: str, text: str) -> bool:
    """Whether the word is used as in `sales.orders` or `/warehouse/sales`. A catalogue is full of prose."""
    return any(form in text for form in (f"{word}.", f"{word}`.", f"/{word}"))


def _gravest_for_each_location(findings: Iterator[Finding]) -> Iterator[Finding]:
    """The first error for each location, or else its first warning."""
    gravest: dict[Hashable, Finding] = {}
    for finding in findings:
        key = finding.subject, finding.location and finding.location.after
        if key not in gravest or (gravest[key].severity, finding.severity) == ("warning", "error"):
            gravest[key] = finding
    return iter(gravest.values())
