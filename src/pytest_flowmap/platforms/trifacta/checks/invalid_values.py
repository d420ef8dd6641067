"""Finds values from a swap or a rule that are invalid in their field, or that have no effect there."""

import re
from functools import lru_cache

from msgspec.structs import replace

from pytest_flowmap.model.damage import DOUBLED_SEPARATOR, Damage, damage_to_name, damage_to_path
from pytest_flowmap.model.placeholders import placeholder_in
from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import shown
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.locations import has_unread_query
from pytest_flowmap.platforms.trifacta.package.model import (
    TABLE_FIELDS,
    TEMPLATE_KEYS,
    URI_FIELDS,
    Endpoint,
    Parameter,
    variable_text,
)
from pytest_flowmap.platforms.trifacta.package.templates import matcher, previews, readable, resolved, spliced

_FILE_NAME = lazy_regex(r"\S+\.(?:sql|txt)", re.IGNORECASE)
_NOT_IN_A_NAME = {
    "bucket": r"[/:@\s]",
    "host": r"[/@\s]",
    "userinfo": r"[/@\s]",
    "dbPath": "[./]",
    "table": "[./]",
}


@lru_cache(maxsize=256)
def damage_to_field(field: str, before: str, after: str) -> Damage | None:
    """The damage to one field. Trifacta keeps a location's parts apart, so a name cannot have a separator."""
    if before and not after:
        return Damage(f"the {field} is empty", "Give the new value.", "^$")
    if field == "path":
        return damage_to_path(before, after)
    if damage := damage_to_name(before, after):
        return damage
    separator = re.search(_NOT_IN_A_NAME[field], after)
    # A BigQuery project may be scoped by a domain: example.com:project.
    is_scoped_project = field == "dbPath" and ":" in after
    if separator and separator[0] not in before and not is_scoped_project:
        fix = "Give only this one name, and change each other part with a rule of its own."
        return Damage(f"the {field} now contains `{separator[0]}`", fix, re.escape(separator[0]))
    return None


def tag_for(field: str) -> str:
    """The tag for a `broken-path` finding in this field."""
    return "in-path" if field == "path" else "in-name"


def check_values(state: State) -> None:
    for endpoint in state.endpoints:
        if endpoint.swapped:
            _check_swapped_names(state, endpoint)
            _check_previews(state, endpoint)
        if endpoint.sql is not None and "sql" in endpoint.swapped:
            _check_query(state, endpoint)
        if endpoint.origin and endpoint.parameters and "parameters" not in endpoint.swapped:
            _check_parameter_values(state, endpoint, endpoint.origin)
        if endpoint.parameters:
            _check_overrides(state, endpoint)


def _check_swapped_names(state: State, endpoint: Endpoint) -> None:
    nowhere = replace(endpoint, **dict.fromkeys((*URI_FIELDS, *TABLE_FIELDS)))
    before = (endpoint.before_swaps if endpoint.origin else None) or nowhere
    for field in (*URI_FIELDS, *TABLE_FIELDS):
        old_names = before.names_in(field)
        for name in endpoint.names_in(field):
            damage = None if name in old_names else _damage_to_given_value(field, "".join(old_names), name)
            if damage is None:
                continue
            severity: Severity = "error"
            fix = damage.fix
            if damage is DOUBLED_SEPARATOR:
                # Only a warning, since an object's key may really contain `//`.
                severity, fix = "warning", "Remove it, unless the store has it too."
            message = f"The swap gives {shown(name)}: {damage.problem}. {fix}"
            state.report(severity, "broken-path", endpoint, message, damage.problem, tag=tag_for(field))


def _damage_to_given_value(field: str, old: str, new: str) -> Damage | None:
    """Like `damage_to_field`, for a value that is given whole, and not made by a replacement."""
    damage = damage_to_field(field, old, new)
    if field == "path" and not new.startswith("/") and damage in (None, DOUBLED_SEPARATOR):
        return Damage("a path starts with `/`", f"Write `/{new}`.", "^[^/]")
    return damage


def _check_parameter_values(state: State, endpoint: Endpoint, exported: Endpoint) -> None:
    """Checks the location with the new values of its parameters, from a mapping or from the target."""
    before, after = resolved(replace(endpoint, parameters=exported.parameters)), resolved(endpoint)
    for field in (*URI_FIELDS, "table"):
        old, new = readable(getattr(before, field) or ""), readable(getattr(after, field) or "")
        if old != new and (damage := _damage_to_given_value(field, old, new)):
            message = (
                f"With the new value of its parameter, the {field} is {shown(new)}: {damage.problem}. The "
                "value must be only the text that is inserted, and must not be empty."
            )
            state.report("error", "broken-path", endpoint, message, damage.problem, tag=tag_for(field))


def _check_previews(state: State, dataset: Endpoint) -> None:
    for field, preview in previews(dataset):
        given = getattr(dataset, field) or ""
        if dataset.origin and field in dataset.swapped and not matcher(spliced(dataset, field)).match(given):
            message = (
                f"The dataset is parameterised, so {shown(given)} only changes its preview, and jobs read "
                f"{shown(preview)}. Set `{TEMPLATE_KEYS[field]}` too, or `isDynamic: false`."
            )
            state.report("error", "leftover", dataset, message, "preview", tag="preview")


def _overridden(endpoint: Endpoint) -> list[Parameter]:
    """The parameters whose new value has no effect, because the flow overrides it."""
    exported = endpoint.origin.parameters if endpoint.origin else ()
    exported_values = [(parameter.name, parameter.value) for parameter in exported]
    return [
        parameter
        for parameter in endpoint.parameters
        if parameter.text != variable_text(parameter.value)
        and (parameter.name, parameter.value) not in exported_values
    ]


def _check_overrides(state: State, endpoint: Endpoint) -> None:
    for parameter in _overridden(endpoint):
        message = (
            f"`{parameter.name}` gets the value {shown(variable_text(parameter.value))}, "
            f"but the flow overrides it with {shown(parameter.text)}, which wins when a job runs. "
            "Remove the override in the flow and export again, or give the parameter another name."
        )
        state.report("error", "leftover", endpoint, message, "override", tag="override")


def _check_query(state: State, dataset: Endpoint) -> None:
    sql = dataset.sql or ""
    exported = dataset.origin or dataset.replaces
    if not sql.strip() or _FILE_NAME.fullmatch(sql.strip()):
        message = f"The swap sets `raw` to {shown(sql)}, which is not a query. Give the SQL itself."
        state.report("error", "invalid-value", dataset, message, "no query")
    elif found := placeholder_in(sql, (exported and exported.sql) or "", is_code=True):
        message = f"In the query that the swap sets, `{found}` was never filled in. Write the real value."
        state.report("error", "invalid-value", dataset, message, found)
    elif has_unread_query(dataset) and not (exported and has_unread_query(exported)):
        message = (
            "The query that the swap sets cannot be parsed, so not all of its tables are checked: "
            f"{shown(sql, 120)}. Look for a typo, or `allow` this if the database takes it."
        )
        state.report("warning", "uncertain", dataset, message, "unread query")
