"""Parameters that something uses and nothing sets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.model.text import listed
from pytest_flowmap.platforms.informatica.apply.addresses import every_address_of
from pytest_flowmap.platforms.informatica.apply.code import decided_in_code
from pytest_flowmap.platforms.informatica.apply.sqltexts import statements_of, tables_of
from pytest_flowmap.platforms.informatica.apply.state import Run, State
from pytest_flowmap.platforms.informatica.package.names import is_built_in, names_in
from pytest_flowmap.platforms.informatica.package.properties import PLACES, SQL
from pytest_flowmap.platforms.informatica.rules.findings import error_if
from pytest_flowmap.platforms.informatica.rules.parameter_file import OVERRIDE
from pytest_flowmap.platforms.informatica.rules.shipped import SOURCE
from pytest_flowmap.platforms.sql import without_comments

# In a value, only these forms count as parameters. Other text with a dollar sign may be meant literally.
_REFERENCE = lazy_regex(r"\$\$\w+|\$[A-Z][A-Z_]+")
# These are no parameters: the start of a quoted block, as in `DO $$BEGIN`, and PL/SQL's `$$PLSQL_UNIT`.
_DATABASE_SYNTAX = lazy_regex(r"(?i)\b(?:DO|AS|IMMEDIATE|plpgsql)\s*\$\$(?:BEGIN|DECLARE)\b|\$\$PLSQL_\w+")


class _Use(NamedTuple):
    name: str
    user: str
    """The property or command that uses the parameter, in the words of a message."""
    needs_value: bool = False
    """True if an empty value would leave a gap in a location."""
    may_be_replaced: bool = False
    """True for the fixed file name of a target that also has a dynamic one."""


def check_references(state: State, log: Log) -> None:
    """Checks only the tasks whose parameter file is given, or that are known to have none."""
    unset: list[tuple[Run, _Use]] = []
    for run in state.runs:
        statements = [
            (endpoint, text) for endpoint in run.endpoints for text in statements_of(endpoint).values()
        ]
        if any(tables_of(run, endpoint, text) is None for endpoint, text in statements):
            log.not_checked("tables in SQL that cannot be parsed, which is only searched for whole words")
        has_no_file = run.names_no_file and state.rules.can_move
        if run.start and (run.scope.file.rows if run.scope else has_no_file):
            uses: dict[str, _Use] = {}
            lacking = [use for use in _uses(run) if _lacks_a_value(use, run)]
            for use in lacking:
                if not use.may_be_replaced:
                    uses.setdefault(use.name, use)
            unset += [(run, use) for use in uses.values()]
            _warn_of_replaced_names(run, [use for use in lacking if use.name not in uses], log)
            if not state.copies_source_files:
                _check_against_source(run, set(uses), log)
    _report_unset(unset, state, log)


def _uses(run: Run) -> Iterator[_Use]:
    for endpoint in run.endpoints:
        name, properties = endpoint.saved.name, endpoint.saved.properties
        statements = statements_of(endpoint)
        replaced = "file" if endpoint.saved.has_dynamic_name else None
        if any("$" in text for text in (*statements.values(), *properties.values())):
            for address in every_address_of(run, endpoint):
                segments = re.split(r"[/\\.]", address.template)
                needed = [segment for segment in segments if names_in(segment) == [segment]]
                if address.root.parameters:
                    needed += _needed_in(run, segments[0])
                for found in needed:
                    keys = (key for key in PLACES if found in names_in(properties.get(key, "")))
                    key = next(keys, address.field) if address.field == "object" else address.field
                    yield _Use(found, f"`{key}` of `{name}`", True, key == replaced)
        if "object" in endpoint.rules:
            for found in filter(_REFERENCE.fullmatch, run.names_behind(endpoint.object or "")):
                yield _Use(found, f"the object of `{name}`")
        for key, text in (properties | statements).items():
            names = _names_in_code(text) if key in SQL or key in statements else run.names_behind(text)
            yield from (_Use(found, f"`{key}` of `{name}`", False, key == replaced) for found in names)
        if endpoint.override:
            for found in _names_in_code(str(endpoint.override.partitions.passThroughAttributes)):
                yield _Use(found, f"a partition of `{name}`")
    for when, command in run.task.commands.items():
        names = [name for name in run.names_behind(command) if name.startswith("$$")]
        # A command such as `echo '$$day='$(date) > a.param` writes a line of a parameter file.
        names = [name for name in names if f"{name}=" not in command]
        yield from (_Use(name, f"its `{when}` command") for name in names)
    for named in decided_in_code(run):
        for name in _needed_in(run, named.root):
            if name.startswith("$$"):
                yield _Use(name, f"`{named.field}`, for a {named.what}", True)
    for name, line in run.winners.items():
        if _REFERENCE.fullmatch(line.value) and not is_secret(name):
            yield _Use(line.value, f"the value of `{name}`")


def _needed_in(run: Run, root: str) -> list[str]:
    """The parameters that a bucket's or database's name needs.

    `DW$$suffix` is valid even if that is empty.
    """
    filled = run.fill(root)
    is_whole = filled and filled == filled.strip("-_")
    return [] if is_whole else names_in(root)


def _names_in_code(sql: str) -> list[str]:
    """The parameters in SQL, outside comments. A name with one dollar sign may belong to the database."""
    if "$" not in sql:
        return []
    code = _DATABASE_SYNTAX.sub(" ", without_comments(sql))
    return [name for name in names_in(code) if name.startswith(("$$", "$Param")) and name in code]


def _check_against_source(run: Run, reported: set[str], log: Log) -> None:
    """Reports a parameter that the source's file sets and this environment's file does not."""
    if run.scope is None or run.before is run:
        return
    if run.before.scope and run.before.scope.override and not run.scope.override:
        message = (
            f"The source's file overrides the partitions of `{run.task.name}`, and this one does not, so "
            f"the task has its default ones. If that is not meant, add `{OVERRIDE}` to its section."
        )
        log.warning("dropped", run.subject, message, position=run.scope.position, cause="no override")
    for name, line in run.before.winners.items():
        setting = run.setting(name)
        is_set = name in run.winners or setting is None or setting.section is not None
        # A connection that stays is reported as such. Another file or table on a moved one would not be.
        is_used = run.bound[name][0][1] == "object" if name in run.bound else name in run.task.mentions
        is_in_force = name not in run.bound or run.before.parameters[name].rule is line
        if is_set or name in reported or not (is_used and is_in_force):
            continue
        saved = setting.value if setting else None
        if line.is_empty or line.value == saved:
            continue
        message = (
            f"The source's file sets `{name}`, and `{run.scope.file.path.name}` does not, so "
            f"`{run.task.name}` runs on {'its saved' if saved else 'an empty'} value. Set it there too."
        )
        # A secret may be added when the file is deployed.
        severity = error_if(not saved and not is_secret(name))
        position = run.scope.position
        subject = run.subject_of("parameter", name)
        log.report(
            severity, "missing-reference", subject, message, position=position, cause="only in the source"
        )


def _lacks_a_value(use: _Use, run: Run) -> bool:
    setting = run.setting(use.name)
    if setting is None:
        return run.task.complete and not is_built_in(use.name)
    return use.needs_value and not (setting.value or setting.is_unknown or is_built_in(use.name))


def _warn_of_replaced_names(run: Run, uses: list[_Use], log: Log) -> None:
    for name, use in {use.name: use for use in uses}.items():
        message = (
            f"`{run.task.name}` uses `{name}` in {use.user}, and it has no value. The target also has a "
            "dynamic file name, which probably replaces that property. If so, clear the property."
        )
        subject = run.subject_of("parameter", name)
        log.warning("uncertain", subject, message, position=run.task.position, cause="two file names")


def _report_unset(unset: list[tuple[Run, _Use]], state: State, log: Log) -> None:
    """A file that lacks many names is one cause, so these findings are grouped by file."""
    lacking: dict[str | None, dict[str, None]] = {}
    for run, use in unset:
        lacking.setdefault(run.file_name, {})[use.name] = None
    with_a_row = {name for _, name in log.places.table.by_parameter} if log.places and unset else set()
    for run, use in unset:
        name, setting = use.name, run.setting(use.name)
        subject = run.subject_of("parameter", name)
        alike = [other for other in run.declared if other.casefold() == name.casefold() and other != name]
        uses = f"`{run.task.name}` uses `{name}` in {use.user}"
        if setting is None and alike:
            advice = "flowmap assumes that names are case-sensitive. Spell both the same way."
            message = f"{uses}, and declares `{alike[0]}`. {advice}"
            log.warning("uncertain", subject, message, position=run.task.position, cause="case of a name")
            continue
        problem = "its saved value is empty" if setting else "nothing defines it"
        message = f"{uses}, but {problem}. {_way_to_set(run, state)}, or give the `taskflow` that sets it."
        if run.scope and (others := [other for other in lacking[run.file_name] if other != name]):
            message += f" The file also lacks {listed(others, 10)}."
        position = run.scope.position if run.scope else run.task.position
        cause = f"nothing sets it in {run.file_name}"
        log.error("missing-reference", subject, message, position=position, cause=cause, tag="unset")
        if name in with_a_row:
            log.explains(subject, subject)  # the locations that use it miss that row for the same reason


def _way_to_set(run: Run, state: State) -> str:
    if run.scope is None:
        return "Name a parameter file in the task, and set it there"
    if state.rules.files.is_given or state.rules.source_files.is_given:
        return "Set it in the parameter file"
    return f"The derived file has only the places. Give the source's `{run.file_name}` as `{SOURCE}`"
