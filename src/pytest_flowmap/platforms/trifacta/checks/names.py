"""New names that no bucket, host, Azure account or database can have."""

import re
from typing import NamedTuple

from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.placeholders import AZURES_OWN_CONTAINERS
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import listed, shown
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.locations import table_names
from pytest_flowmap.platforms.trifacta.package.model import Endpoint
from pytest_flowmap.platforms.trifacta.package.templates import readable, resolved
from pytest_flowmap.platforms.trifacta.package.uris import BUCKET_KINDS, CONTAINER_KINDS, STORE_KINDS


class Form(NamedTuple):
    what: str
    pattern: str
    description: str
    older: "Form | None" = None
    """A looser form, which is used if the exported name does not match this one either."""

    def matches(self, name: str) -> bool:
        return re.fullmatch(self.pattern, name) is not None


_ENDS = "and starts and ends with a letter or digit"
_NO_ADDRESS = r"(?!\d+\.\d+\.\d+\.\d+$)"
_S3_BUCKET = Form(
    "a bucket's name",
    _NO_ADDRESS + r"(?!.*\.\.|xn--|sthree-)[A-Za-z0-9](?:[A-Za-z0-9._-]{0,253}[A-Za-z0-9])?",
    f"has letters, digits, `-` and single dots, is no IP address, has no prefix `xn--` or `sthree-`, {_ENDS}",
)
_RECENT_S3_BUCKET = lazy_regex(r"[a-z0-9.-]{1,63}")
_GS_BUCKET = Form(
    "a bucket's name",
    _NO_ADDRESS + r"(?!.*\.\.)[a-z0-9](?:[a-z0-9._-]{0,220}[a-z0-9])?",
    f"has lower-case letters, digits, `-`, `_` and `.`, is no IP address, {_ENDS}",
)
_CONTAINER = Form(
    "an Azure container's name",
    rf"{AZURES_OWN_CONTAINERS}|(?=.{{3,63}}$)[a-z0-9]+(?:-[a-z0-9]+)*",
    f"has 3 to 63 lower-case letters, digits and single hyphens, {_ENDS}",
    Form(
        "an Azure container's name",
        rf"{AZURES_OWN_CONTAINERS}|[a-z0-9](?:[a-z0-9-]{{0,61}}[a-z0-9])?",
        f"has up to 63 lower-case letters, digits and `-`, {_ENDS}",
    ),
)
_ACCOUNT = Form(
    "an Azure storage account's name", "[A-Za-z0-9]{3,24}", "has 3 to 24 letters and digits, and no `-`"
)
_AZURE_HOST = lazy_regex(
    r"([^.]+)\.(?:(?:privatelink\.)?(?:blob|dfs)\.core\.|azuredatalakestore\.)", re.IGNORECASE
)
_HOST = Form(
    "a host's name",
    r"(?:[\w-]+(?:\.[\w-]+)*\.?|\[[\w:.]+\])(?::\d+)?",
    "has letters, digits and `-`, with single dots between its parts",
)
_PORT = lazy_regex(r":(\d+)$")
_LAST_PORT = 65535
_PROJECT = Form(
    "a BigQuery project's id", r"(?:[a-z0-9.-]+:)?[a-z][a-z0-9-]*", "has lower-case letters, digits and `-`"
)
_DATASET = Form("a BigQuery dataset's name", r"[A-Za-z0-9_]+", "has letters, digits and `_`")
# SQL Server is left out, since its names may start with a linked server as a fourth part.
_THREE_PART_VENDORS = (
    "snowflake",
    "postgres",
    "postgresql",
    "redshift",
    "databricks",
    "oracle",
    "mysql",
    "hive",
)


def check_names(state: State) -> None:
    for endpoint in state.endpoints:
        is_the_targets_own = endpoint.origin is None and endpoint.id is not None
        if is_the_targets_own or not (endpoint.changes or endpoint.parameters or endpoint.swapped):
            continue
        if endpoint.path is not None:
            _check_store(state, endpoint)
        elif endpoint.kind == "bigquery":
            _check_bigquery(state, endpoint)
        else:
            _check_depth(state, endpoint)


def _check_store(state: State, endpoint: Endpoint) -> None:
    file = resolved(endpoint)
    like = endpoint.origin or endpoint.replaces
    exported = resolved(like) if like else None
    if file.kind not in STORE_KINDS and file.kind != (like and like.kind):
        message = f"`{file.kind}` is not known as a kind of storage. Choose from {listed(STORE_KINDS, 20)}."
        state.report("error", "invalid-value", endpoint, message, "scheme")
        return
    for field, form in _forms_of(file).items():
        old, new = getattr(exported, field, None) or "", getattr(file, field) or ""
        if not new or new == old:
            continue
        if form.older and old and not form.matches(old):
            form = form.older
        _check_form(state, endpoint, readable(new), form)
        if field == "host":
            _check_account(state, endpoint, old, readable(new))
        elif form is _S3_BUCKET:
            _check_age_of_bucket(state, endpoint, old, new)
    _check_port(state, endpoint, file)
    problem = _missing_part(file)
    was_whole = exported is None or endpoint.origin is None or _missing_part(exported) is None
    if problem and was_whole:
        message = f"{shown(readable(file.joined_uri()))} {problem}."
        state.report("error", "broken-path", endpoint, message, problem, tag="missing-part")


def _check_port(state: State, endpoint: Endpoint, file: Endpoint) -> None:
    port = _PORT.search(f"{file.host or ''}{file.port}")
    if port and not 0 < int(port[1][:9]) <= _LAST_PORT:
        message = f"`{port[1]}` cannot be a port. A valid port is a number from 1 to {_LAST_PORT}."
        state.report("error", "invalid-value", endpoint, message, port[1], tag="name-form")


def _check_account(state: State, endpoint: Endpoint, old_host: str, new_host: str) -> None:
    """Checks an Azure account's name, unless the old one was invalid too, as in the vendor's own examples."""
    old, new = _AZURE_HOST.match(old_host), _AZURE_HOST.match(new_host)
    if new and _HOST.matches(new_host) and (old is None or _ACCOUNT.matches(old[1])):
        _check_form(state, endpoint, new[1], _ACCOUNT)
    elif old and _ACCOUNT.matches(new_host) and endpoint.kind in (*CONTAINER_KINDS, "adl"):
        message = (
            f"The host {shown(new_host)} is only an account's name, and the exported one was "
            f"{shown(old_host)}. Write the whole host, with its domain."
        )
        state.report("warning", "invalid-value", endpoint, message, new_host, tag="name-form")


def _check_age_of_bucket(state: State, endpoint: Endpoint, old: str, new: str) -> None:
    is_only_for_old_buckets = _S3_BUCKET.matches(new) and not _RECENT_S3_BUCKET.fullmatch(new)
    # No warning if the old bucket has such a name too, or if `target.storage` lists what exists.
    is_likely = (old and not _RECENT_S3_BUCKET.fullmatch(old)) or "storage" in state.target.settings
    if is_only_for_old_buckets and not is_likely:
        message = (
            f"{shown(new)} has capitals, `_` or more than 63 characters, which only a bucket from before "
            "March 2018 can have. Correct the name, or list the bucket in `target.storage`."
        )
        state.report("warning", "invalid-value", endpoint, message, new, tag="name-form")


def _forms_of(file: Endpoint) -> dict[str, Form]:
    if file.kind in BUCKET_KINDS:
        return {"bucket": _GS_BUCKET if file.kind == "gs" else _S3_BUCKET}
    has_login = ":" in (file.userinfo or "")
    if file.kind in CONTAINER_KINDS and not has_login:
        return {"host": _HOST, "userinfo": _CONTAINER}
    return {"host": _HOST}


def _missing_part(file: Endpoint) -> str | None:
    if file.kind in BUCKET_KINDS and not file.bucket:
        return f"names no bucket. Write `{file.kind}://BUCKET/path`"
    if file.kind in CONTAINER_KINDS and file.host and not file.userinfo:
        return f"names no container. Write `{file.kind}://CONTAINER@{file.host}/path`"
    return None


def _check_bigquery(state: State, endpoint: Endpoint) -> None:
    if endpoint.sql is None:
        exported = endpoint.origin or endpoint.replaces
        _check_bigquery_path(state, endpoint, (exported and exported.dbPath) or [], endpoint.dbPath or [])
        return
    for location in state.locations[endpoint]:
        is_catalogue = "INFORMATION_SCHEMA" in (location.after or "").upper()
        if location.kind == "database" and location.after and not is_catalogue:
            before, after = table_names(location.before or ""), table_names(location.after)
            _check_bigquery_path(state, endpoint, before[:-1], after[:-1], location)


def _check_bigquery_path(
    state: State, endpoint: Endpoint, exported: list[str], path: list[str], location: Location | None = None
) -> None:
    """`exported` and `path` are the names before the table's own, such as `[project, dataset]`."""
    # A query may leave out its project, and its dataset too.
    lengths = (2, len(exported) or 2) if endpoint.sql is None else (0, 1, 2, len(exported))
    if len(path) not in lengths:
        message = (
            f"The table's path becomes {shown(path)}, but on BigQuery that is `[project, dataset]`. "
            "In a row of `places`, let every value name a project, or every value a project and a dataset."
        )
        state.report(
            "error", "broken-path", endpoint, message, "BigQuery path", location=location, tag="missing-part"
        )
        return
    for name, form in zip(reversed(path), (_DATASET, _PROJECT), strict=False):
        if name not in exported:
            _check_form(state, endpoint, name, form, location)


def _check_depth(state: State, endpoint: Endpoint) -> None:
    if endpoint.vendor not in _THREE_PART_VENDORS:
        return
    for location in state.locations[endpoint]:
        before, after = location.before or location.replaces or "", location.after or ""
        depth = len(table_names(after))
        if location.kind == "database" and depth > max(3, len(table_names(before))):
            message = (
                f"The table becomes {shown(after)}, which has {depth} parts. On {endpoint.vendor} a name is "
                "at most `database.schema.table`. In a row of `places`, let every value name a database, or "
                "every value a database and a schema."
            )
            state.report(
                "error", "broken-path", endpoint, message, "depth", location=location, tag="missing-part"
            )


def _check_form(
    state: State, endpoint: Endpoint, name: str, form: Form, location: Location | None = None
) -> None:
    is_unknown = "*" in name and bool(endpoint.parameters)
    if not is_unknown and not form.matches(name):
        message = f"{shown(name)} cannot be {form.what}. A valid name {form.description}."
        state.report("error", "invalid-value", endpoint, message, name, location=location, tag="name-form")
