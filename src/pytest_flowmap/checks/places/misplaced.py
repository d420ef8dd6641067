"""Locations and parameters that do not end up where the table says."""

from collections.abc import Iterator

from pytest_flowmap.checks.blame import is_for_an_outer_row, rule_that_misplaced
from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.model.environments import is_production
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.placement import Placement
from pytest_flowmap.model.places import SECTION_OF, SHARED, Row, Value
from pytest_flowmap.model.prefixes import default_prefix, end_of_prefix, form_of, parts_of
from pytest_flowmap.model.records import Details, Finding, Severity, finding_at, finding_on
from pytest_flowmap.model.rules import DERIVED, Rule
from pytest_flowmap.model.servers import ONE_SERVER, belongs_to_its_server
from pytest_flowmap.model.text import has_word, shown, yaml_scalar


def locations_out_of_place(evidence: TableEvidence) -> Iterator[Finding]:
    for placement in evidence.placed:
        if placement.result == "misplaced":
            yield _misplaced(placement, evidence)
        elif placement.result == "unplaced":
            yield _unplaced(placement.location, evidence)
        elif placement.result == "unknown":
            yield _not_comparable(placement, evidence)


def _misplaced(placement: Placement, evidence: TableEvidence) -> Finding:
    location, row, environment = placement.location, placement.row, evidence.places.environment
    assert row is not None
    # The rest of the location may well be in its place.
    is_by_parameter = placement.move is not None and placement.move.row.parameter is not None
    is_only_a_part = is_by_parameter and (row.kind == "name" or bool(placement.found.of(environment)))
    whose = f"in which `{row.parameter}` is wrong" if is_only_a_part else _whose(placement, row, environment)
    sentences = [f"This {location.subject.kind} {location.verb} {shown(location.after)}, {whose}."]
    cause = f"{row.name} {whose}"
    if inner := _nested_place_in_the_way(placement, evidence):
        message = " ".join([*sentences, _how_to_separate(inner, Value(row, environment))])
        return finding_at(location, "error", "misplaced", message, position=inner.row.position, cause=cause)
    if is_only_a_part:
        sentences.append(f"In {environment} it must start with `{row.values[environment]}`.")
    elif placement.move:
        move = placement.move
        sentences.append(
            f"In {environment} it belongs in `{move.wanted if placement.host_row else move.row.new}`."
        )
    elif row.is_shared and location.access == "write":
        sentences.append("A shared place may only be read. Give each environment its own value in that row.")
    elif row.is_shared:
        sentences.append(f"The data belongs in the shared `{row.name}`, or in a place of {environment}.")
    elif environment in row.values:
        sentences.append(f"In {environment} that place is `{row.values[environment]}`.")
    sent_by, advice = _rule_and_advice(placement, evidence)
    if evidence.test.derive and placement.move and not placement.move.is_complete and not sent_by:
        advice.append(
            f"`derive` cannot tell how much of `{row.parameter}` to replace. To have it derived, write that "
            f"part in the row as the value for {evidence.places.source}."
        )
    message = " ".join([*sentences, *advice])
    position = None if sent_by else evidence.prediction.line_to_edit(location, placement.move)
    return finding_at(location, "error", "misplaced", message, rule=sent_by, position=position, cause=cause)


def _nested_place_in_the_way(placement: Placement, evidence: TableEvidence) -> Value | None:
    """Another's place inside this environment's, if following the row brings the location into it.

    No rule is to blame then, since the rule that the row asks for would be just as wrong.
    """
    location, move, places = placement.location, placement.move, evidence.places
    if move is None or placement.row is None or location.kind not in ("storage", "database"):
        return None
    is_derived = location.rule is not None and location.rule.kind == DERIVED
    if not (move.has_stayed or is_derived or move.wanted == location.after):
        return None
    found = places.table.matches(location, move.wanted if move.has_stayed else location.after, ())
    if Value(placement.row, places.environment) not in found.every or found.of(places.environment):
        return None
    return min(found.longest, key=lambda value: value.environment)


def _how_to_separate(inner: Value, own: Value) -> str:
    whose = "the shared" if inner.environment == SHARED else f"{inner.environment}'s"
    return (
        f"Its row sends it to `{own.text}`, but there it falls into {whose} `{inner.text}`. Change `places` "
        "so that one place is not inside the other, or give this location a row of its own."
    )


def _rule_and_advice(placement: Placement, evidence: TableEvidence) -> tuple[Rule | None, list[str]]:
    """The rule to correct, unless one is missing instead, and the sentences that say so."""
    location, move = placement.location, placement.move
    sent_by = rule_that_misplaced(location, move, evidence.prediction)
    if sent_by and sent_by.kind == DERIVED:
        # A derived rule only follows the table, and nobody can edit it.
        if move and move.has_stayed:
            return None, [f"{evidence.prediction.how_to_move(location, move)}."]
        return None, [
            "The rules that `places` asks for also bring it there. Correct the table, or change the "
            "location in the source so that it can move on its own."
        ]
    if sent_by and move and (outer := _outer_row_followed_by(sent_by, placement, evidence)):
        return None, [
            f"{sent_by.name} is right for `{outer.name}`, but this location has a row of its own.",
            f"Add a rule that gives {shown(move.wanted)}.",
        ]
    sentences = []
    if sent_by:
        sentences.append(f"{sent_by.name} {'sent it' if location.has_moved else 'leaves it'} there.")
    elif not location.has_moved:
        sentences.append("No rule moved it.")
    if move and sent_by and not location.parameters:
        # Do not suggest another rule, since it would only undo the wrong one.
        sentences.append(f"Correct that rule, so that it gives {shown(move.wanted)}.")
    elif move or evidence.prediction.is_in_a_text(location):
        sentences.append(f"{evidence.prediction.how_to_move(location, move)}.")
    return sent_by, sentences


def _outer_row_followed_by(rule: Rule, placement: Placement, evidence: TableEvidence) -> Row | None:
    location, move, places = placement.location, placement.move, evidence.places
    if move is None or location.parameters:
        return None
    for value in places.table.matches(location, location.before, location.before_aliases).every:
        row = value.row
        is_outer = value.environment == places.source and row not in placement.rows
        if not is_outer or places.environment not in row.values:
            continue
        if is_for_an_outer_row(rule, move, places.rename_of(row), evidence.prediction):
            return row
    return None


def _whose(placement: Placement, row: Row, environment: str) -> str:
    owners = sorted({value.environment for value in placement.found.longest})
    if not owners:
        return "which is no environment's place"
    if SHARED in owners:
        return "which is shared"
    if Value(row, environment) in placement.found.longest:
        if row.kind == "database":
            return "whose first name is now a schema, and not a database"
        return "which has another port or scheme than its row"
    if environment in owners:
        return f"which is another place of {environment}"
    return "which is " + " and ".join(f"{owner}'s" for owner in owners)


def _unplaced(location: Location, evidence: TableEvidence) -> Finding:
    places = evidence.places
    old, new = _prefixes_for_a_row(location, places.source)
    values = dict.fromkeys(sorted(places.environments, key=is_production), "…")
    values[places.environment] = new if new != old else "…"
    values[places.source] = old or (new if places.source == places.environment else "…")
    if not old and location.parameters:
        del values[places.source]
        values = {"parameter": location.parameters[0], **values}
    row = ", ".join(f"{name}: {yaml_scalar(text)}" for name, text in values.items())
    sentences = [
        f"This {location.subject.kind} {location.verb} {shown(location.after)}, "
        "which has no row in `places`.",
        f"Under `{SECTION_OF[location.kind]}`, add `- {{{row}}}`"
        + (", and fill in each `…`." if "…" in values.values() else "."),
    ]
    if old == new and places.source != places.environment:
        if evidence.prediction.is_in_a_text(location):
            sentences.append(f"{evidence.prediction.how_to_move(location, None)}.")
        elif not evidence.test.derive:
            sentences.append("Then add a rule too, since none moves it yet.")
    if old == new and parts_of(location.kind, old).names and not _is_written(location, old, evidence):
        sentences.append(f"If every environment only reads it, add `- {{shared: {yaml_scalar(new)}}}`.")
    may_keep_its_name = old == new and belongs_to_its_server(location) and not has_word(old, places.source)
    if may_keep_its_name and places.servers == ONE_SERVER:
        sentences.append("If each environment has its own server, write `servers: separate`.")
    return finding_at(location, "error", "unplaced", " ".join(sentences), position=places.position, cause=row)


def _prefixes_for_a_row(location: Location, source: str) -> tuple[str, str]:
    before, after = location.before or "", location.after or ""
    old, new = (
        text and default_prefix(location.kind, text, source=source, has_project=location.keeps_case)
        for text in (before, after)
    )
    if old == new and before != after and location.kind in ("storage", "database"):
        return _up_to_the_first_change(location.kind, before, after) or (old, new)
    # The two values must end at the same depth, or the row would move other locations to a wrong folder.
    rest = before.removeprefix(old)
    is_path = location.kind == "storage" and not parts_of("storage", after).host
    return old, after.removesuffix(rest) if is_path and rest and after.endswith(rest) else new


def _up_to_the_first_change(kind: str, before: str, after: str) -> tuple[str, str] | None:
    """The two prefixes, up to the first folder or schema that differs. For rules that keep the bucket."""
    old, new = parts_of(kind, before), parts_of(kind, after)
    for depth, (one, other) in enumerate(zip(old.segments[:-1], new.segments[:-1], strict=False), 1):
        if one != other:
            return before[: old.ends[depth]], after[: new.ends[depth]]
    return None


def _is_written(location: Location, prefix: str, evidence: TableEvidence) -> bool:
    """Whether any output is in that place, or goes through that connection."""
    parts = parts_of(location.kind, prefix)
    written = evidence.written_places.get((location.kind, parts.names[-1]), ())
    return any(end_of_prefix(parts, place) for place in written)


def _not_comparable(placement: Placement, evidence: TableEvidence) -> Finding:
    location, move = placement.location, placement.move
    if location.after is None:
        problem = f"Only the target knows which {location.kind} this {location.subject.kind} {location.verb}"
        own_advice = evidence.prediction.how_to_know(location)
        advice = f"{own_advice}." if own_advice else "Set it with a rule, or give its value in `target`."
    else:
        known = location.after if move else location.before
        problem = f"The connection is known only by the {form_of(str(known))} {shown(known)}"
        advice = (
            "Write that in the row in place of the name, or list the connections in `target.connections`."
        )
    compared = f"`{move.row.new}`" if move else "`places`"
    message = f"{problem}, so it cannot be compared with {compared}. {advice}"
    # If no row applies, the unknown value may well be right, so this is only a warning.
    severity: Severity = "warning" if location.after is None and not move else "error"
    position = placement.row.position if placement.row else evidence.places.position
    if location.after_is_id and location.rule and evidence.prediction.names_in_target(location.kind):
        # The target's list lacks the id that the rule gives, so the rule is the likelier mistake.
        position = location.rule.position or position
    return finding_at(location, severity, "incomplete-target", message, position=position)


def parameters_out_of_place(evidence: TableEvidence) -> Iterator[Finding]:
    """Checks rows for a parameter that is not part of any location, such as a bucket in a command."""
    environment = evidence.places.environment
    rows = {
        row.parameter: row for row in evidence.places.table.by_parameter.values() if environment in row.values
    }
    for parameter in evidence.prediction.other_parameters() if rows else ():
        row = rows.get(parameter.field)
        if row is None:
            continue
        wanted = parts_of(row.kind, row.values[environment]).names
        # A saved value is often written as a string literal.
        if parts_of(row.kind, parameter.text.strip("'")).names[: len(wanted)] != wanted:
            found = shown(parameter.text) if parameter.text else "empty"
            message = (
                f"`{row.parameter}` is {found}. In {environment} it must be `{row.values[environment]}`. "
                "Set it to that."
            )
            details = Details(position=parameter.position, cause=row.name, tag="parameter")
            yield finding_on("error", "misplaced", parameter.subject, message, **details)
