"""Other environments' values in a package's texts, and the source's name in its locations."""

from collections.abc import Iterator

from pytest_flowmap.checks.evidence import TableEvidence
from pytest_flowmap.checks.inferred.names import names_of
from pytest_flowmap.checks.textsearch import mentions_of
from pytest_flowmap.model.environments import environments_named_in
from pytest_flowmap.model.locations import DecidingText, Location
from pytest_flowmap.model.placement import Placement
from pytest_flowmap.model.places import SECTION_OF, SHARED, Places
from pytest_flowmap.model.prefixes import parts_of
from pytest_flowmap.model.records import Details, Finding, Severity, finding_at, finding_on
from pytest_flowmap.model.secrets import MASK, is_secret
from pytest_flowmap.model.text import has_word, shown, words_of, yaml_scalar

_FOR_AN_ENVIRONMENT = frozenset({"env", "environment", "stage", "tier", "landscape"})
_LONGEST_SETTING = 200


def other_environments_in_texts(evidence: TableEvidence) -> Iterator[Finding]:
    environment = evidence.places.environment
    for text in evidence.texts:
        if text.role == "secret":
            yield from _in_a_secret(text, evidence)
            continue
        for name, value, line, position, is_certain in evidence.mentions_in(text):
            own = value.row.values.get(environment)
            advice = f" In {environment} that is `{own}`." if own else ""
            quoted = "" if text.role == "hint" or line == name else f": {shown(line)}"
            message = (
                f"{text.label(starts_sentence=True)} names `{name}`, "
                f"which is {value.environment}'s{quoted}.{advice} "
                f"{evidence.prediction.how_to_change(text, name, own)}."
            )
            # A row under `names` exists only to be searched for, so even a hint that has it is an error.
            is_error = is_certain and (text.role != "hint" or value.row.kind == "name")
            severity: Severity = "error" if is_error else "warning"
            tag = "unread" if text.role == "unread" else "in-text"
            details = Details(position=position, cause=name, tag=tag, found=mentions_of(name, text))
            yield finding_on(severity, "leftover", text.subject, message, **details)


def _in_a_secret(text: DecidingText, evidence: TableEvidence) -> Iterator[Finding]:
    """The finding quotes neither the text nor the row, since a short piece of a secret cannot be masked."""
    mention = max(evidence.mentions_in(text), key=lambda each: each.is_certain, default=None)
    if mention:
        whose = mention.owner.environment
        message = (
            f"{text.label(starts_sentence=True)} looks like a secret, and contains {whose}'s value of a row "
            f"under `names`. {evidence.prediction.how_to_change(text, MASK, None)}."
        )
        severity: Severity = "error" if mention.is_certain else "warning"
        details = Details(position=mention.position, tag="unread", found=f"{text.field} of {whose}")
        yield finding_on(severity, "leftover", text.subject, message, **details)


def replaced_by_another_value(evidence: TableEvidence) -> Iterator[Finding]:
    """Reports a rule that replaces a row's value in a text with something that is not in that row."""
    environment = evidence.places.environment
    for text in evidence.deciding_texts:
        if text.before is None:
            continue
        for mention in evidence.replaced_in(text):
            row = mention.owner.row
            result = "" if text.role == "hint" else f" The text becomes {shown(text.text)}."
            message = (
                f"A rule replaces `{mention.name}` in {text.field}, but not with "
                f"`{row.values[environment]}`, which is that row's value for {environment}.{result} "
                "Correct the rule or the row."
            )
            severity: Severity = "error" if mention.is_certain else "warning"
            yield finding_on(
                severity, "misplaced", text.subject, message, position=row.position, cause=row.name
            )


def source_name_outside_the_rows(evidence: TableEvidence) -> Iterator[Finding]:
    """Reports the source's name outside any row, as in `s3://lake-prod/dev/a.csv` with a row for
    the bucket.
    """
    source, environment = evidence.places.source, evidence.places.environment
    if source == environment or has_word(environment, source):
        return
    start = "".join(words_of(source)[:1])
    for placement in evidence.placed:
        location = placement.location
        may_have_it = start in (location.after or "").lower() and not placement.found.of(SHARED)
        if not may_have_it or placement.result not in ("placed", "needs no row"):
            continue
        for level, name in _uncovered_names(placement, evidence):
            if has_word(name, source):
                yield _source_name_finding(location, level, name, evidence.places)
                break


def source_name_in_parameters(evidence: TableEvidence) -> Iterator[Finding]:
    """Reports a value such as `$$env=dev`. It is no place, but a command or a query may make one of it."""
    places = evidence.places
    source, environment = places.source, places.environment
    if has_word(environment, source):
        return
    with_a_row = {name for _, name in places.table.by_parameter}
    for parameter in evidence.prediction.other_parameters():
        name, value = parameter.field, parameter.text
        # Skip a long text, such as a query. The table's values are still searched for in it.
        named = environments_named_in(value, (source, environment)) if len(value) <= _LONGEST_SETTING else ()
        if list(named) != [source] or is_secret(name):
            continue
        is_in_the_table = any(found.row for found in evidence.names_in(parameter))
        if name in with_a_row or is_in_the_table or any(evidence.mentions_in(parameter)):
            continue
        row = f"{{parameter: {yaml_scalar(name)}, {yaml_scalar(environment)}: …}}"
        message = (
            f"`{name}` is {shown(value)}, which has the name `{source}`. If it differs in {environment}, add "
            f"`- {row}` under `names`, and fill in the `…`. If not, `allow` this finding."
        )
        # `$$layer=stage` and `$$country=QA` may have nothing to do with the environment.
        is_certain = len(words_of(value)) == 1 and not _FOR_AN_ENVIRONMENT.isdisjoint(words_of(name))
        severity: Severity = "error" if is_certain else "warning"
        details = Details(position=parameter.position, cause=name, tag="source-name", found=source)
        yield finding_on(severity, "leftover", parameter.subject, message, **details)


def _uncovered_names(placement: Placement, evidence: TableEvidence) -> Iterator[tuple[str, str]]:
    """The parts of the location that no row covers, each with its level, from the outermost."""
    location, row = placement.location, placement.row
    if location.kind not in ("storage", "database"):
        return
    names = names_of(location, location.after or "", is_catalogue=evidence.prediction.is_catalogue)
    stated = [each.values.get(evidence.places.environment, each.name) for each in placement.rows]
    if row and row.parameter and not placement.found.longest:
        covered = {name.casefold() for text in stated for name in parts_of(location.kind, text).names}
        levels = [*names.with_levels, ("file", names.file)]
        yield from ((level, name) for level, name in levels if name.casefold() not in covered)
        return
    values = [parts_of(location.kind, text) for text in stated]
    depth = max((len(value.segments) for value in values), default=0)
    if location.kind == "database":
        yield from list(names.by_level.items())[depth:]
        return
    # A bucket may be written without its scheme, in the row or in the package.
    depth -= bool(names.store) and any(not value.is_rooted for value in values)
    depth += not names.store and any(value.host for value in values)
    if all(value.is_rooted and not value.host for value in values):
        yield from names.by_level.items()
    yield from [*(("folder", name) for name in names.folders), ("file", names.file)][max(depth, 0) :]


def _source_name_finding(location: Location, level: str, name: str, places: Places) -> Finding:
    source, environment = places.source, places.environment
    tells_apart = any(
        has_word(row.old or "", source) and not has_word(row.new, source) for row in places.renames
    )
    is_error = tells_apart and level not in ("folder", "file", "table") and not has_word(name, environment)
    message = (
        f"This {location.subject.kind} {location.verb} {shown(location.after)}, whose {level} `{name}` has "
        f"the name `{source}` and no row in `places`. If the name differs in {environment}, give it a row "
        f"under `{SECTION_OF[location.kind]}`. If not, `allow` this finding."
    )
    severity: Severity = "error" if is_error else "warning"
    return finding_at(location, severity, "leftover", message, cause=f"{level} {name}", tag="source-name")
