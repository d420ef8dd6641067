"""What a replacement or a handler's rebuild does to a name, beyond what the rules asked."""

import re
from collections.abc import Iterator
from itertools import compress, count
from operator import ne

from msgspec.structs import replace

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.text import shown, whole_word
from pytest_flowmap.platforms.atlas.apply.state import State
from pytest_flowmap.platforms.atlas.apply.tables import Rebuild, Replacement, Row, Table, Write
from pytest_flowmap.platforms.atlas.checks.broken_paths import USE_LEGACY
from pytest_flowmap.platforms.atlas.findings import report_ignored, report_on_rule
from pytest_flowmap.platforms.atlas.package.names import (
    PART_NOUNS,
    STORAGE_SUFFIX,
    contains_a_name,
    hive_names_in,
)
from pytest_flowmap.platforms.atlas.rules.derive.owners import Owners
from pytest_flowmap.platforms.atlas.rules.standing import MARK


def check_side_effects(state: State, owners: Owners, log: Log) -> None:
    for table in state.tables.values():
        if table.rebuild:
            _check_discarded(table, table.rebuild, state, log)
            _check_rebuilt_names(table, table.rebuild, log)
    # Columns are skipped here, since `owners` has already checked their form, once for each table.
    tables = [table for name, table in state.tables.items() if name != "hive_column"]
    malformed = [row for table in tables for row in _malformed(table)]
    for row in malformed + owners.malformed:
        message = (
            f"The qualified name is damaged: {shown(row.before('qualifiedName'))} becomes "
            f"{shown(row.after('qualifiedName'))}. Keep each `.` and `@` between its parts, and add none."
        )
        rule = row.last_writer("qualifiedName")
        log.error("side-effect", row.subject, message, rule=rule, cause="form", tag="form")


def _malformed(table: Table) -> list[Row]:
    # The handler of paths may add a cluster or leave it out.
    if not table.is_written("qualifiedName") or (table.rebuild and table.type_name == "hdfs_path"):
        return []
    names = zip(table.exported("qualifiedName"), table.values.of("qualifiedName"), strict=True)
    return [
        Row(table, row)
        for row, (old, new) in enumerate(names)
        if type(old) is str and type(new) is str and "@" in old and not _keeps_form(old, new)
    ]


def _keeps_form(old: str, new: str) -> bool:
    if old.count("@") != new.count("@"):
        # In `abfs://container@account/folder`, the `@` belongs to the location.
        return "://" in old and old.rpartition("/")[2].count("@") == new.rpartition("/")[2].count("@")
    old_end, new_end = old.rpartition("@")[2], new.rpartition("@")[2]
    if old_end.count(":") != new_end.count(":") and "://" not in old + new:
        return False
    if new[0] == "@" or new[-1] == "@":
        return old[0] == "@" or old[-1] == "@"
    return not old.endswith(STORAGE_SUFFIX) or new.endswith(STORAGE_SUFFIX)


def _check_discarded(table: Table, rebuild: Rebuild, state: State, log: Log) -> None:
    """Reports writes that the handler discards."""
    for write in (write for write in rebuild.writes if write.rule not in state.rules.standing):
        if write.rebuilds and not rebuild.rows.issuperset(write.replaced):
            message = (
                "Atlas throws a new `hive_storagedesc.location` away unless the entity's database, table or "
                "cluster is written too. Move it with the legacy `transforms` (`replace`)."
            )
            report_ignored(log, write.rule, message)
        elif _is_overwritten(write, table, rebuild):
            message = (
                f"For `{table.type_name}`, Atlas rebuilds `{write.field}` after the rules, and overwrites "
                "this rule's value. Change the names that it is built from, or use the legacy `transforms`."
            )
            report_ignored(log, write.rule, message)


def _is_overwritten(write: Write, table: Table, rebuild: Rebuild) -> bool:
    if write.rebuilds or write.field not in rebuild.overwritten:
        return False
    written, final = rebuild.overwritten[str(write.field)], table.values.of(write.field)
    return any(written[row] != final[row] for row in write.replaced)


def _check_rebuilt_names(table: Table, rebuild: Rebuild, log: Log) -> None:
    emptied = set()
    for write in rebuild.writes:
        if write.rebuilds and write.field != "location":
            emptied |= _check_emptied(table, write, rebuild, log)
    build = rebuild.handler.builders["qualifiedName"]
    names = rebuild.overwritten["qualifiedName"]
    plain = [write for write in rebuild.writes if write.field == "qualifiedName"]
    # Where a rule has written the name itself, `names` no longer shows the form that was exported.
    excepted = emptied.union(*(write.replaced for write in plain))
    # Leave a path that is rebuilt from its `name` to broken_paths.py, which reports it.
    regular_names = build(replace(rebuild.before, written_paths=table.rows))
    for number in compress(count(), map(ne, regular_names, names)):
        if number not in rebuild.rows or number in excepted:
            continue
        row, regular, old = Row(table, number), regular_names[number], names[number]
        cause = "The attributes do not have the form from which Atlas rebuilds the name"
        message = f"{cause}, so `{old}` becomes `{row.after('qualifiedName')}`. {USE_LEGACY}"
        is_harmless = table.type_name == "hdfs_path" or str(regular).lower() == str(old).lower()
        severity: Severity = "warning" if is_harmless else "error"
        log.report(
            severity, "side-effect", row.subject, message, rule=row.part_writes()[-1].rule, cause=cause
        )


def _check_emptied(table: Table, write: Write, rebuild: Rebuild, log: Log) -> set[int]:
    """Reports a write that cleared or emptied a part of the name, and returns those rows."""
    part = str(write.field)
    may_be_empty = (table.type_name, part) == ("hdfs_path", "cluster")
    values = getattr(rebuild.after, part)
    emptied = {number for number in write.replaced if not values[number]}
    for number in sorted(emptied):
        row = Row(table, number)
        old, new = row.before("qualifiedName"), row.after("qualifiedName")
        is_cleared = values[number] is None
        if is_cleared and "null" in (new or ""):
            cause, fix = (
                "Atlas prints a cleared part of a name as `null`",
                "Set the part instead of clearing it.",
            )
        elif not is_cleared and not may_be_empty:
            cause, fix = "The rule leaves a part of the name empty", "Give the new value."
        else:
            continue
        message = f"{cause}, so `{old}` becomes `{new}`. {fix}"
        log.error("side-effect", row.subject, message, rule=write.rule, cause=cause)
    return emptied


_NARROW = (
    "Make the text to replace longer, so that it matches only what you mean, or let `derive: true` write "
    "the rules."
)
_LETTER = r"[^\W_]"
_NAME_CHARACTER = r"[\w-]"
_OWN_PARTS = {
    "hive_db": ("cluster", "db"),
    "hive_table": ("cluster", "db", "table"),
    "hive_column": ("column",),
}


def check_overreach(state: State, log: Log) -> None:
    writes_by_rule: dict[tuple[Rule, Replacement], list[Write]] = {}
    for write in state.writes:
        replacement = write.operation.replacement
        # Derived rules put marks inside names on purpose, and take them out again.
        if replacement and write.replaced and MARK not in replacement.old + replacement.new:
            writes_by_rule.setdefault((write.rule, replacement), []).append(write)
            _check_is_text(write, log)
    reported: set[Row] = set()
    for (rule, replacement), writes in writes_by_rule.items():
        on_names = [write for write in writes if any(map(contains_a_name, write.attributes))]
        inside = _inside_a_name(replacement, on_names)
        faults = [fault for write in on_names for fault in _faults(write, replacement, inside, state)]
        for row, cause, message in [*faults, *_namesakes(replacement, on_names, state)]:
            if row not in reported:
                reported.add(row)
                log.error("side-effect", row.subject, message, rule=rule, cause=cause)


def _check_is_text(write: Write, log: Log) -> None:
    if set(map(type, write.replaced.values())) != {str}:
        message = f"`{write.field}` is not text, and `REPLACE_PREFIX` turns it into text. Use `SET:`."
        report_on_rule(log, write.rule, "side-effect", message, "warning")


def _inside_a_name(replacement: Replacement, writes: list[Write]) -> re.Pattern[str]:
    """A regex for the old text where it is only part of a longer name."""
    old = replacement.old
    # `dev` may be meant to change `sales_dev`, unless the rule also matches `dev` as a whole name.
    is_whole_name = old.startswith("@") or "/" in old
    if not is_whole_name:
        values = (str(value) for write in writes for value in write.replaced.values())
        word = whole_word(old)
        is_whole_name = any(map(word.match if replacement.is_prefix else word.search, values))
    neighbour = _NAME_CHARACTER if is_whole_name else _LETTER
    literal = re.escape(old)
    sides = []
    if re.match(_LETTER, old[0]) and not replacement.is_prefix:
        sides.append(f"(?<={neighbour}{literal})")
    if re.match(_LETTER, old[-1]):
        # In the name of a process, `->` leads from the inputs to the outputs.
        sides.append(rf"(?={neighbour})(?!{STORAGE_SUFFIX}$|->)")
    if re.fullmatch(r"@[\w.-]*\w", old):
        sides.append(r"(?=\.\w)")
    start = "^" if replacement.is_prefix else ""
    return re.compile(f"{start}{literal}(?:{'|'.join(sides) or '(?!)'})")


def _faults(
    write: Write, replacement: Replacement, inside: re.Pattern[str], state: State
) -> Iterator[tuple[Row, str, str]]:
    """The entities in which the replacement goes wrong, each with the cause and the message."""
    table = state.tables[write.type_name]
    old, new, _ = replacement
    attribute = write.attributes[0]
    exported, results = table.exported(attribute), table.values.of(attribute)
    for number, value in write.replaced.items():
        if not isinstance(value, str):
            continue
        result = str(results[number])
        if old in new and value.count(new) > str(exported[number]).count(new):
            message = (
                f"An earlier rule has already put `{new}` in the place of `{old}`, so `{attribute}` becomes "
                f"{shown(result)}. Keep one of the two rules."
            )
            yield Row(table, number), "twice", message
        elif old in new and new in value and new.replace(old, new, 1) in result:
            message = (
                f"`{attribute}` already has `{new}` in the export, so it becomes {shown(result)}. {_NARROW}"
            )
            yield Row(table, number), "already", message
        elif match := inside.search(value):
            longer = _name_around(match)
            # Report it only if the longer name is still changed. A later rule may have restored it.
            if not whole_word(longer).search(result):
                message = (
                    f"`{old}` also matches inside `{longer}`, so `{attribute}` becomes {shown(result)}. "
                    f"{_NARROW}"
                )
                yield Row(table, number), "inside", message


def _namesakes(replacement: Replacement, writes: list[Write], state: State) -> Iterator[tuple[Row, str, str]]:
    """Finds a verb for a cluster, database or table that also renames a table or column of that name."""
    name = replacement.old.strip(".@")
    if replacement.is_prefix or replacement.old.startswith("@"):
        return
    renamed: dict[str, list[Row]] = {"cluster": [], "db": [], "table": [], "column": []}
    for write in writes:
        if write.field != "qualifiedName" or write.type_name not in _OWN_PARTS:
            continue
        for number, value in write.replaced.items():
            row = Row(state.tables[write.type_name], number)
            for part in _OWN_PARTS[write.type_name]:
                if _is_renamed(row, str(value), part, name, replacement):
                    renamed[part].append(row)
    meant = next((part for part, rows in renamed.items() if rows), None)
    for part in ("table", "column"):
        if meant is None or part == meant:
            continue
        for row in renamed[part]:
            message = (
                f"`{name}` is the name of a {PART_NOUNS[meant]} and of this {part}, so `qualifiedName` "
                f"becomes {shown(row.after('qualifiedName'))}. {_NARROW}"
            )
            yield row, "namesake", message


def _is_renamed(row: Row, value: str, part: str, name: str, replacement: Replacement) -> bool:
    """Whether this replacement changes the part from `name` to another, and no later rule restores it."""
    if part == "column" and f".{name}@" not in value:
        return False
    stages = (value, value.replace(replacement.old, replacement.new), str(row.after("qualifiedName")))
    parts = [getattr(found, part) for stage in stages for found in hive_names_in(stage)[:1]]
    if len(parts) != len(stages):
        return False
    exported, replaced, final = parts
    return exported == name and name not in (replaced, final)


def _name_around(match: re.Match[str]) -> str:
    text, start, end = match.string, match.start(), match.end()
    while start > 0 and re.fullmatch(f"{_NAME_CHARACTER}{{2}}", text[start - 1 : start + 1]):
        start -= 1
    rest = re.compile(r"(?<=[\w-])(?:[\w-]|\.(?=[\w.-]+(?:$|:)))*").match(text, end)
    return text[start : rest.end() if rest else end]


def check_capitals(state: State, log: Log) -> None:
    """Warns about new Hive names with capitals: once for each, on the first entity that has it."""
    reported: set[str] = set()
    for table in filter(None, map(state.tables.get, _OWN_PARTS)):
        text = table.columns["qualifiedName"].text if table.is_written("qualifiedName") else ""
        if text == text.lower():
            continue
        names = zip(table.exported("qualifiedName"), table.values.of("qualifiedName"), strict=True)
        for number, (old, new) in enumerate(names):
            stem = str(new).partition("@")[0]
            if stem == stem.lower() or not isinstance(new, str):
                continue
            parts = {part for part in stem.split(".") if part != part.lower()}
            if parts := parts - reported - set(re.split("[.@]", str(old))):
                reported |= parts
                message = (
                    f"`qualifiedName` becomes {shown(new)}, but Hive's hook writes names in lower case. "
                    f"The hook will not find this entity, and creates a second. Write `{min(parts).lower()}`."
                )
                rule = Row(table, number).last_writer("qualifiedName")
                log.warning("side-effect", table.subject(number), message, rule=rule, cause="capitals")
