"""Everything that the chosen tasks read, write or run on."""

from collections.abc import Hashable, Iterator, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.model.locations import DecidingText, Location, most_destructive
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.subjects import Subject
from pytest_flowmap.platforms.informatica.apply.addresses import (
    addresses_of,
    every_address_of,
    folder_address,
    paired,
)
from pytest_flowmap.platforms.informatica.apply.code import named_in_sql, sql_of
from pytest_flowmap.platforms.informatica.apply.sqltexts import statements_of, tables_of, with_clauses
from pytest_flowmap.platforms.informatica.apply.state import Address, Effective, Run, Setting
from pytest_flowmap.platforms.informatica.package.assets import Export
from pytest_flowmap.platforms.informatica.package.names import is_built_in
from pytest_flowmap.platforms.informatica.package.properties import PLACES, STATEMENTS
from pytest_flowmap.platforms.informatica.rules.import_mapping import ImportRule
from pytest_flowmap.platforms.informatica.rules.parameter_file import OVERRIDE, parameter_subject
from pytest_flowmap.platforms.sql import without_comments
from pytest_flowmap.platforms.sqldatabases import Databases
from pytest_flowmap.platforms.sqlrest import rest_of

_PARAMETER_FOLDER = "parameterFileDir"


class Origin(NamedTuple):
    """A location, and what it was worked out from."""

    location: Location
    run: Run
    endpoint: Effective | None = None
    address: Address | None = None

    @property
    def is_in_unread_sql(self) -> bool:
        return self.address is not None and self.address.is_in_unread_sql


def exported_names_in(runs: list[Run]) -> Iterator[str | None]:
    for run in runs:
        for endpoint in run.before.endpoints:
            yield from (
                each.text for each in every_address_of(run.before, endpoint) if each.kind == "database"
            )


def origins_in(run: Run, export: Export, databases: Databases) -> Iterator[Origin]:
    if run.runtime:
        runtime = Location(run.subject, None, "runtime", run.task.runtime, run.runtime, run.runtime_rule)
        yield Origin(_with_names(runtime, export.former_names(run.task.runtime_id), run.task.runtime), run)
    old, new = _parameter_folder(run.before), _parameter_folder(run)
    if old or new:
        yield Origin(_location(run, run.subject, old, new, None), run, None, new)
    for endpoint, before in zip(run.endpoints, run.before.endpoints, strict=True):
        connection = _connection(run, endpoint, before)
        if connection:
            yield Origin(connection, run, endpoint)
        distinct: dict[Hashable, Origin] = {}
        pairs = paired(every_address_of(run.before, before), every_address_of(run, endpoint))
        # If a table is also in SQL that is parsed whole, that use is the one to keep.
        for old, new in sorted(pairs, key=lambda pair: bool(pair[1] and pair[1].is_in_unread_sql)):
            if new is None and old and old.is_in_unread_sql:
                continue  # it may still be in a statement that cannot be parsed
            location = _location(run, endpoint.subject, old, new, endpoint, connection)
            if new and new.is_a_table:
                location = databases.kept_apart(location)
            key = location.kind, location.access, location.before, location.after
            # A mapping's parameters get their values from a task.
            is_known = run.start or location.before or location.after
            if is_known:
                first = distinct.setdefault(key, Origin(location, run, endpoint, new))
                # A pre-SQL may truncate the very table that the target then appends to.
                if (mode := most_destructive(first.location.mode, location.mode)) != first.location.mode:
                    distinct[key] = first._replace(location=replace(first.location, mode=mode))
        yield from distinct.values()


def in_unread_sql(origins: list[Origin]) -> Iterator[tuple[Location, DecidingText]]:
    """A run's locations in SQL that cannot be parsed whole, each with the text that is searched."""
    texts: dict[tuple[int, str], DecidingText] = {}
    for location, run, endpoint, address in origins:
        if endpoint and address and address.is_in_unread_sql:
            field = address.field
            key = id(endpoint), field
            if key not in texts:
                texts[key] = _code(run, endpoint, field, run.fill(statements_of(endpoint)[field]))
            yield location, texts[key]


def _code(run: Run, endpoint: Effective, field: str, sql: str) -> DecidingText:
    return DecidingText(endpoint.subject, field, without_comments(sql), run.task.position, "code")


def _parameter_folder(run: Run) -> Address | None:
    is_read = run.file_folder and (run.file_name or run.chooses_file_late)
    return folder_address(run, _PARAMETER_FOLDER, run.file_folder or "", "read") if is_read else None


def _connection(run: Run, endpoint: Effective, before: Effective) -> Location | None:
    parameter = endpoint.saved.parameter("connection")
    if not endpoint.connection and not (before.connection and run.is_imported):
        return None
    location = Location(
        endpoint.subject,
        None,
        "connection",
        before.connection,
        endpoint.connection,
        rule=endpoint.rules.get("connection"),
        parameters=(parameter,) if parameter else (),
        depends_on=_causes(run, [parameter] if parameter else []),
    )
    saved = endpoint.saved
    is_saved = location.before == saved.connection and not isinstance(location.rule, ImportRule)
    if is_saved and location.after in saved.former_names:
        # The rule gives the saved connection again, under another of its names.
        return _with_names(
            replace(location, before=location.after), (saved.connection or "",), location.after
        )
    return _with_names(location, saved.former_names, saved.connection)


def _with_names(location: Location, former_names: tuple[str, ...], saved: str | None) -> Location:
    """Adds the former names of a connection or runtime, which a row may use, and marks a target's id."""
    rule = location.rule
    return replace(
        location,
        before_aliases=former_names if location.before == saved else (),
        after_aliases=former_names if location.after == saved and not isinstance(rule, ImportRule) else (),
        after_is_id=isinstance(rule, ImportRule) and location.after == (rule.target_id or ""),
    )


def _location(
    run: Run,
    subject: Subject,
    old: Address | None,
    new: Address | None,
    endpoint: Effective | None,
    connection: Location | None = None,
) -> Location:
    address = new or old
    assert address is not None
    is_in_bucket = address.kind == "storage" and not address.is_relative and not address.is_on_agent
    family = endpoint.connector.family if endpoint else ""
    is_in_project = address.kind == "database" and family == "bigquery"
    is_worked_out = endpoint is not None and "object" in endpoint.set_by_step
    # A mapping's parameter that has no value gets it from a task, so no row can ask for one here.
    parameters = address.parameters if run.start else tuple(filter(run.value_of, address.parameters))
    return Location(
        subject,
        address.access,
        address.kind,
        old.text if old else None,
        new.text if new else None,
        rule=_last_rule(run, address),
        is_removed=new is None and not is_worked_out,
        behind=None if address.is_on_agent else connection,
        is_relative=address.is_relative,
        is_global=bool(address.root.text) and (is_in_bucket or (is_in_project and not address.is_relative)),
        is_approximate=address.is_approximate or (connection is not None and connection.before is None),
        keeps_case=is_in_project,
        is_local=address.is_on_agent,
        is_hosted=address.kind == "database" and family in ("snowflake", "bigquery"),
        mode=address.mode,
        parameters=parameters,
        depends_on=_causes(run, parameters),
        parameter_values=tuple(_value_in(run, name) for name in parameters),
        template=address.template if parameters else None,
    )


def _causes(run: Run, parameters: Sequence[str]) -> tuple[Subject, ...]:
    """The subjects whose errors can explain a wrong location: its parameters, and the task itself."""
    in_task = (run.subject_of("parameter", name) for name in parameters)
    return (*map(parameter_subject, parameters), *in_task, run.subject) if parameters else ()


def _value_in(run: Run, name: str) -> str | None:
    """The parameter's value. None if it stands for a whole object or query, which the location shows."""
    if name in run.bound:
        return None
    if run.start and run.task.complete and run.setting(name) is None and not is_built_in(name):
        return ""  # only a parameter file can define it, so it is as empty as a declared one
    value = run.value_of(name)
    return value and value.strip("'")


def _last_rule(run: Run, address: Address) -> Rule | None:
    """The rule that set the address's first parameter, which is usually its bucket or database."""
    settings = [run.parameters.get(name) for name in address.parameters]
    return next((setting.rule for setting in settings if setting and setting.rule), None)


def other_parameters_in(run: Run, origins: list[Origin]) -> Iterator[DecidingText]:
    in_locations = {name for origin in origins for name in _settled_by(origin)}
    for name, setting in run.parameters.items():
        is_used = name in run.task.mentions or (setting.value and not run.never_uses(name))
        if run.start and is_used and not setting.is_unknown and name not in in_locations:
            position = setting.rule.position if setting.rule else run.task.position
            yield DecidingText(run.subject_of("parameter", name), name, run.value_of(name) or "", position)


def _settled_by(origin: Origin) -> tuple[str, ...]:
    """In SQL that cannot be parsed whole, a parameter that is only part of a table may have other uses."""
    address = origin.address
    return address.root.parameters if address and address.is_in_unread_sql else origin.location.parameters


def deciding_texts_in(run: Run, unfilled: Set[str] = frozenset()) -> Iterator[DecidingText]:
    """Commands, filters, what SQL names beside its tables, and parameters that are part of no location.

    The parameters in `unfilled` keep their names in the code.
    """
    in_locations = {OVERRIDE, *run.bound}
    for when, command in run.task.commands.items():
        yield DecidingText(run.subject, when, run.fill(command, but_for=unfilled), run.task.position, "code")
        in_locations.update(run.names_behind(command))
    for endpoint in run.endpoints:
        sql = sql_of(endpoint)
        for key, text in _texts_of(run, endpoint).items():
            filled = run.fill(text, but_for=unfilled)
            if key in sql:
                yield _code(run, endpoint, key, filled)
            else:
                yield DecidingText(endpoint.subject, key, filled, run.task.position)
            in_locations.update(run.names_behind(text))
        yield from _beside_tables(run, endpoint, unfilled)
        in_locations.update(name for address in addresses_of(run, endpoint) for name in address.parameters)
    in_mapplets = {name: Setting(variable.value) for name, variable in run.task.mapplet_variables.items()}
    for name, setting in (in_mapplets | run.parameters).items():
        if setting.value and name not in in_locations:
            position = setting.rule.position if setting.rule else None
            value = DecidingText(run.subject_of("parameter", name), "value", setting.value, position)
            yield replace(value, role="hint") if run.never_uses(name) else value


def _beside_tables(run: Run, endpoint: Effective, unfilled: Set[str]) -> Iterator[DecidingText]:
    """What its parsed SQL and its joins contain beside the tables that are locations."""
    texts = [("joined objects", "\n".join(endpoint.saved.joined_objects).replace("/", "."), False)]
    for key, sql in statements_of(endpoint).items():
        if tables := tables_of(run, endpoint, sql):
            rest = rest_of(with_clauses(run, sql, unfilled), tables)
            texts += (key, "\n".join([*rest.strings, *rest.names]), False), (key, "\n".join(rest.words), True)
    for field, text, is_data in texts:
        if text:
            filled = run.fill(text, but_for=unfilled)
            yield DecidingText(endpoint.subject, field, filled, run.task.position, "unread", is_data=is_data)


def _texts_of(run: Run, endpoint: Effective) -> dict[str, str]:
    """What its properties and its SQL contain beside its locations."""
    in_locations = (*PLACES, *STATEMENTS, "procedure")
    texts = {key: text for key, text in endpoint.saved.properties.items() if key not in in_locations}
    for key, text in statements_of(endpoint).items():
        if tables_of(run, endpoint, text) is None:
            texts[key] = text
        elif others := named_in_sql(run, endpoint, key, text):
            texts[key] = " ".join(dict.fromkeys(named.text for named in others))
    return texts
