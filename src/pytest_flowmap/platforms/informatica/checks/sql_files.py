"""A parameter that starts the URI of a file in SQL must keep the scheme, or the file is no location."""

from pytest_flowmap.model.log import Log
from pytest_flowmap.platforms.informatica.apply.addresses import every_address_of, is_absolute
from pytest_flowmap.platforms.informatica.apply.sqltexts import has_an_unknown_start, statements_of
from pytest_flowmap.platforms.informatica.apply.state import Address, Run
from pytest_flowmap.platforms.sqlfiles import is_in_a_bucket

# A Snowflake stage, and a folder of the agent such as `$PMRootDir`.
_NEEDS_NO_SCHEME = ("@", "$")
# Databricks writes these with one slash.
_OF_THE_DATABASE = ("dbfs:/", "file:/")


def check_files_in_sql(run: Run, log: Log) -> None:
    if run.before is run:
        return
    for endpoint, exported in zip(run.endpoints, run.before.endpoints, strict=True):
        for file in every_address_of(run.before, exported):
            name = _without_its_scheme(file, run) if file.is_a_file_in_sql else None
            if name is None or name not in run.names_behind(statements_of(endpoint).get(file.field, "")):
                continue
            message = (
                f"`{name}` starts the address of a file in `{file.field}` of `{endpoint.label}`, but its "
                "value has no scheme such as `s3://`. Write the scheme before the bucket."
            )
            subject, setting = run.subject_of("parameter", name), run.setting(name)
            rule = setting.rule if setting else None
            log.error("invalid-value", subject, message, rule=rule, cause="no scheme")


def _without_its_scheme(exported: Address, run: Run) -> str | None:
    """The parameter that starts the file's URI, if it no longer leads to a bucket."""
    name = exported.leading_parameter or _with_its_own_quotes(exported, run.before)
    if name is None:
        return None
    template = exported.template if exported.leading_parameter else name
    uri = run.fill(template).strip().strip("'")
    if has_an_unknown_start(run, template) or is_in_a_bucket(uri) or uri.startswith(_NEEDS_NO_SCHEME):
        return None
    # If the source has no value, the statement may be one that takes a local path.
    is_local = is_absolute(uri) or uri.startswith(_OF_THE_DATABASE)
    return None if exported.text is None and is_local else name


def _with_its_own_quotes(file: Address, run: Run) -> str | None:
    """The parameter whose value is the file's whole string, as in `TO $$file`."""
    values = ((name, run.value_of(name) or "") for name in file.root.parameters)
    return next((name for name, value in values if value.strip() == f"'{file.text}'"), None)
