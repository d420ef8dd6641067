"""A row for a folder or a schema also says whose the bucket or database around it is."""

import pytest

from tests.harness.test_placing import Bare, at, checked, row

TABLE = {
    "storage": [
        row("s3://lake-dev/out", "s3://lake-stg/out", "s3://lake-prod/out"),
        row("s3://common/dev", "s3://common/stg", "s3://common/prod"),
        {"shared": "s3://lake-dev/reference"},
    ],
    "databases": [
        row("acme-dev.sales", "acme-stg.sales", "acme-prod.sales"),
        row("sales_raw.a", "s.a", "p.a"),
    ],
}
TEXTS = {
    "unload to 's3://lake-dev/archive/x'": ["error"],
    "https://lake-stg.s3.amazonaws.com/out/a.csv": ["error"],
    "insert into `acme-dev.audit.runs`": ["error"],
    "s3://lake-dev/out/a.csv": ["error"],
    "s3://lake-prod/archive/x": [],
    "s3://lake-dev/reference/rates.csv": [],
    "s3://common/other/x": [],
    "analyze sales_raw.orders": [],
}


@pytest.mark.parametrize(("text", "severities"), TEXTS.items())
def test_the_rest_of_another_environments_bucket_or_database_in_a_text(text, severities):
    assert [finding.severity for finding in checked(Bare(text=text), TABLE)] == severities


WHOLE = row("s3://a", "s3://b", "s3://c")
ROWS = {
    "in another's bucket": ([WHOLE, row("s3://a/x", "s3://c/tmp", "s3://c/x")], ["warning"]),
    "in a bucket with another's name": (
        [row("s3://a/y", "s3://b/y", "s3://c-prod/y"), row("s3://a/x", "s3://c-prod/staging", "s3://c/x")],
        ["warning"],
    ),
    "with a reason": ([WHOLE, row("s3://a/x", "s3://c/tmp", "s3://c/x") | {"same": "A sandbox."}], []),
    "with a reason for others": (
        [
            WHOLE,
            row("s3://a/x", "s3://c/tmp", "s3://c/x")
            | {"same": {"environments": ["dev", "staging"], "reason": "A lab."}},
        ],
        ["warning"],
    ),
    "in its own bucket": ([WHOLE, row("s3://a/x", "s3://b/tmp", "s3://c/x")], []),
    "in a bucket that all use": (
        [row("s3://a/y", "s3://a/z", "s3://secure/y"), row("s3://a/x", "s3://a/tmp", "s3://a/live")],
        [],
    ),
}


@pytest.mark.parametrize(("rows", "severities"), ROWS.values(), ids=ROWS)
def test_a_value_inside_what_another_row_gives_to_another_environment(rows, severities):
    location = at("s3://a/x/f.csv", f"{rows[1]['prod']}/f.csv")
    assert [finding.severity for finding in checked(Bare([location]), {"storage": rows})] == severities


def test_a_bucket_around_a_value_does_not_hide_a_written_value_of_the_same_name():
    table = {
        "storage": [row("s3://a/x", "s3://b/x", "s3://sales_eu/x")],
        "databases": [row("sales_eu", "sales_stg", "sales")],
    }
    assert [finding.code for finding in checked(Bare(text="use sales_eu"), table)] == ["leftover"]


SCHEMAS = {
    "databases": [
        row("EDW.SALES_DEV", "EDW.SALES_STAGING", "EDW.SALES"),
        row("EDW.STG_1", "EDW.STG_2", "EDW.STG_3"),
        row("A.HR_DEV", "B.HR", "C.HR_DEV") | {"same": "It was cloned."},
        {"shared": "REF.SALES_DEV"},
    ]
}
WITHOUT_THE_DATABASE = {
    "truncate table SALES_DEV.ORDERS": ["error"],
    "use schema sales_staging": ["error"],
    "truncate table EDW.SALES_DEV.ORDERS": ["error"],
    "truncate table SALES.ORDERS": [],
    "truncate table CRM.STG_1.ORDERS": [],
    "truncate table HR_DEV.PEOPLE": [],
    "select 1 from REF.SALES_DEV.RATES": [],
}


@pytest.mark.parametrize(("text", "severities"), WITHOUT_THE_DATABASE.items())
def test_another_environments_schema_without_its_database(text, severities):
    assert [finding.severity for finding in checked(Bare(text=text), SCHEMAS)] == severities
