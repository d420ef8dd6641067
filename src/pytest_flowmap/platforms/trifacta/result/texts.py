"""Texts that are not locations, but may name one: SQL, parameters, job settings and webhooks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from pytest_flowmap.files.jsontext import canonical
from pytest_flowmap.model.locations import DecidingText, Location
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import is_secret
from pytest_flowmap.platforms.sql import Tables, parsed, with_plain_names, without_comments
from pytest_flowmap.platforms.sqlrest import rest_of
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.locations import (
    has_unread_query,
    locations_in_unread_query,
    tables_in_query,
)
from pytest_flowmap.platforms.trifacta.package.model import Endpoint, Flow, Parameter, Setting, variable_text
from pytest_flowmap.platforms.trifacta.package.settings import source_values
from pytest_flowmap.platforms.trifacta.package.templates import WILDCARD, field_of, resolved, where
from pytest_flowmap.platforms.trifacta.result.scripts import text_of_script

if TYPE_CHECKING:
    from sqlglot import exp

# A query may name files as well as tables.
_URI_IN_SQL = lazy_regex(r"""(?<=['"])[a-z][a-z0-9]*://[^'"]+""")
_STAGE_IN_SQL = lazy_regex(r"""(?<![\w@"])@((?:[\w$]+|"[^"]+")(?:\.(?:[\w$%]+|"[^"]+"))+)""")
_ROLES: dict[str, Literal["code", "setting", "unread"]] = {
    "webhook": "setting",
    "plan": "unread",
}
_DOTTED = lazy_regex(r"[\w-]+(?:\.[\w-]+)+")
_QUOTES = lazy_regex(r"""["`\[\]]""")
_NAME = lazy_regex(r"[\w-]+")
_SEARCH_PATH = lazy_regex(r"SET\s+(?:\w+\s+)?(?:search_path|(?:current_)?schema)\b(.*)", re.IGNORECASE)
_UNKNOWN_VALUE = "unknown_value"


def deciding_texts(state: State) -> Iterator[DecidingText]:
    for endpoint in state.endpoints:
        if endpoint.sql is not None:
            yield from _in_query(endpoint)
        if endpoint.parameters:
            yield from _hints_in(endpoint)
    for setting in state.package.settings:
        if setting.script:
            yield text_of_script(state, setting)
            continue
        text = _as_exported(setting)
        is_changed = setting in state.settings
        yield replace(text, text=state.text_of(setting), before=text.text) if is_changed else text
    yield from _other_texts(state.endpoints, state.parameters)
    yield from _secrets_with_a_row(state)


@lru_cache(maxsize=256)
def _as_exported(setting: Setting) -> DecidingText:
    # A header may be a secret that cannot be recognised. Make it a hint, since messages never quote those.
    is_hint = setting.kind == "job" or re.search(r"\bheaders\b|\bname$", setting.key)
    role: Literal["code", "setting", "hint", "unread"] = "hint" if is_hint else _ROLES[setting.kind]
    names = tuple(_NAME.findall(" ".join(source_values(setting))))
    return DecidingText(setting.subject, setting.field, setting.text, role=role, names=names)


def _secrets_with_a_row(state: State) -> Iterator[DecidingText]:
    """The secrets that contain a value under `names`. In any other, a place's name is only a coincidence."""
    for setting, names in state.names_in_secrets.items():
        # If the row's value is the whole secret, it is no ordinary word, however short it is.
        whole = tuple(name for name in names if name in setting.text.split()[-1:])
        yield DecidingText(setting.subject, setting.field, setting.text, role="hint", names=whole)


def in_unread_queries(state: State) -> Iterator[tuple[Location, DecidingText]]:
    """The known tables of each query that is searched whole."""
    for dataset in filter(has_unread_query, state.endpoints):
        connection = state.locations[dataset][-1] if dataset.connection else None
        text = _whole_query(dataset)
        for location in locations_in_unread_query(dataset, connection, state.causes_of(dataset)):
            # What a swap has made unreadable may still be in the query.
            if not location.is_removed:
                yield replace(location, must_move=False), text


def _whole_query(dataset: Endpoint) -> DecidingText:
    return DecidingText(dataset.subject, "custom SQL", where(dataset), role="code")


def _in_query(dataset: Endpoint) -> Iterator[DecidingText]:
    query = where(dataset)
    if has_unread_query(dataset):
        yield _whole_query(dataset)
        return
    rest = rest_of(query, tables_in_query(dataset) or Tables())
    # In `o.doc.value('a')`, the first word is a table's alias.
    schemas = [
        schema
        for schema in dict.fromkeys((*_schemas_outside_tables(dataset), *_other_stages(dataset)))
        if "." not in schema or schema.partition(".")[0].casefold() not in rest.aliases
    ]
    for text in (*_URI_IN_SQL.findall(query), *schemas):
        yield DecidingText(dataset.subject, "custom SQL", text, role="code")
    for text in rest.strings:
        if not _URI_IN_SQL.match(text, 1):
            field = "a string in custom SQL"
            yield DecidingText(dataset.subject, field, text[1:-1], role="unread", is_data=True)
    for texts, is_data in ((rest.names, False), (rest.words, True)):
        yield DecidingText(dataset.subject, "custom SQL", "\n".join(texts), role="unread", is_data=is_data)


def _other_stages(dataset: Endpoint) -> Iterator[str]:
    """The schemas of the stages that a function takes, as in `get_presigned_url(@db.s.landing, file)`."""
    tables = tables_in_query(dataset)
    stages = _STAGE_IN_SQL.findall(without_comments(where(dataset))) if dataset.vendor == "snowflake" else ()
    for stage in dict.fromkeys(_QUOTES.sub("", stage) for stage in stages):
        if tables and stage not in tables.stages:
            yield stage.rpartition(".")[0]


def _hints_in(endpoint: Endpoint) -> Iterator[DecidingText]:
    texts: dict[str, str | None] = {}
    for parameter in endpoint.parameters:
        if field_of(parameter, endpoint) == "sql":
            texts[f"the parameter {parameter.name}"] = parameter.text
        if parameter.text is None and parameter.value:
            texts[f"the pattern of {parameter.name or 'a parameter'}"] = canonical(parameter.value).decode()
        if parameter.override:
            texts[f"the default of {parameter.name}"] = variable_text(parameter.value)
    for field, text in texts.items():
        if text and isinstance(text, str):
            yield DecidingText(endpoint.subject, field, text, role="hint")


def _other_texts(
    endpoints: list[Endpoint], parameters: dict[Flow, list[Parameter]]
) -> Iterator[DecidingText]:
    """Webhooks, and the flows' parameters that are not part of any location. Steps can use those."""
    in_locations = {(end.flow, parameter.name) for end in endpoints for parameter in end.parameters}
    for flow, own_parameters in parameters.items():
        for parameter in own_parameters:
            if parameter.value and (flow, parameter.name) not in in_locations:
                text = canonical(parameter.value).decode() if parameter.text is None else parameter.text
                yield DecidingText(parameter.subject, "a flow parameter", text)
        for hook in flow.webhooks:
            if hook.fields.body and not isinstance(hook.fields.body, str):
                yield DecidingText(hook.subject, "a webhook's body", canonical(hook.fields.body).decode())
            for name, value in hook.fields.named_headers:
                if isinstance(value, str) and not is_secret(name):
                    yield DecidingText(hook.subject, f"a webhook's header {name}", value, role="hint")


def _schemas_outside_tables(endpoint: Endpoint) -> tuple[str, ...]:
    """The schemas that the query uses for a function, a sequence or a search path, as dotted names."""
    sql = WILDCARD.sub(_UNKNOWN_VALUE, resolved(endpoint).sql or "")
    return _parsed_schemas(sql, "bigquery" if endpoint.kind == "bigquery" else None)


@lru_cache(maxsize=4096)
def _parsed_schemas(sql: str, dialect: str | None) -> tuple[str, ...]:
    statements = parsed(with_plain_names(sql), dialect) or ()
    found = [name for statement in statements for name in _schemas_in(statement)]
    return tuple(dict.fromkeys(filter(None, found)))


def _schemas_in(statement: "exp.Expression") -> Iterator[str]:
    from sqlglot import exp

    if statement.key == "set":
        for search_path in _SEARCH_PATH.findall(statement.sql()):
            yield from _NAME.findall(search_path)
        return
    yield from _other_schemas_of_columns(statement)
    for node in statement.dfs():
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Func):
            yield ".".join(filter(None, (node.catalog, node.db)))
        elif isinstance(node, exp.Table) and node.args.get("format"):
            yield from _schemas_in_text(node.args["format"].sql())  # a stage's file format
        elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):
            yield _QUOTES.sub("", node.this.sql())
        elif isinstance(node, exp.Column) and node.name.casefold() in ("nextval", "currval"):
            yield node.db
        elif isinstance(node, exp.NextValueFor):
            yield from _schemas_in_text(node.this.sql())
        elif isinstance(node, exp.Anonymous):
            yield from _schemas_of_call(node)


def _other_schemas_of_columns(statement: "exp.Expression") -> Iterator[str]:
    """Schemas that only a column names, such as `old` in `old.orders.id` if the query reads `new.orders`."""
    from sqlglot import exp

    tables = list(statement.find_all(exp.Table))
    own_names = {table.name.casefold() for table in tables}
    # `orders.address.city` may also be a field of a record.
    leading = {name.casefold() for table in tables for name in (table.db, table.name, table.alias)}
    for column in statement.find_all(exp.Column):
        if column.table.casefold() in own_names and column.db.casefold() not in leading:
            yield column.db


def _schemas_of_call(call: "exp.Anonymous") -> Iterator[str]:
    """The schemas in a call's strings. `nextval` or `openquery` takes a name, or a whole query, as text."""
    yield from _schemas_in_text(call.name)
    for argument in call.expressions:
        value = argument.expression if argument.key == "kwarg" else argument
        if value.is_string:
            yield from _schemas_in_text(value.name)


def _schemas_in_text(text: str) -> Iterator[str]:
    for dotted in _DOTTED.findall(_QUOTES.sub("", text)):
        yield dotted.rpartition(".")[0]
