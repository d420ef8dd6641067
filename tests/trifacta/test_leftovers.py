import pytest

from tests.trifacta.build import (
    file_input,
    file_output,
    nested,
    object_rule,
    parameter,
    sql_input,
    table_input,
)
from tests.trifacta.build import value_rule as rule

BUCKET = rule("s3Bucket", "lake-dev", "lake-prod")
FOLDER = rule("fileLocation", "//dev//", "/prod/")
TABLE = rule("dbTableName", r"/dev_(\w*)/", "prod_$1")
SCHEMA = rule("dbPath", "sales", "sales_prod")
REACHED = [file_input("s3://lake-dev/dev/x"), table_input("sales.dev_orders")]


def leftovers(result):
    return [(one.severity, one.subject) for one in result.findings if one.code == "leftover"]


def dynamic(uri, template, value="a"):
    return file_input(uri, "it", template, [parameter("p", value, len(template))])


@pytest.mark.parametrize(
    ("applied", "left", "clean"),
    [
        (BUCKET, dynamic("s3://lake-dev/a", "/"), dynamic("s3://lake-dev-2/a", "/")),
        (FOLDER, dynamic("s3://b/dev/a", "/dev/"), dynamic("s3://b/devices/a", "/devices/")),
        (BUCKET, dynamic("s3://b/x", "/", "lake-dev/x"), dynamic("s3://b/x", "/", "lake-prod/x")),
        (BUCKET, file_input("s3://lake-dev/a.xlsx", isConverted=True), file_input("s3://lake-dev/a.csv")),
        (BUCKET, file_input("gs://lake-dev/a"), file_input("gs://other/a")),
        (BUCKET, file_output("s3://b/", [parameter("p", "lake-dev", 1)]), file_output("s3://b/")),
        (SCHEMA, sql_input("SELECT * FROM SALES.x"), sql_input("select total_sales from sales_prod.x")),
        (TABLE, sql_input('select * from s."dev_other"'), sql_input("select dev_flag from prod_orders")),
        (TABLE, sql_input("select * from ", [parameter("p", "dev_x", 14, "sql")]), sql_input("select 1")),
        (rule("s3Bucket", "/^(lake-dev|b)$/", "$1-2"), dynamic("s3://b/a", "/"), dynamic("s3://b-2/a", "/")),
        (
            rule("fileLocation", "/dev", "/dev/new"),
            dynamic("s3://b/dev/a", "/dev/"),
            dynamic("s3://b/dev/new/a", "/dev/new/"),
        ),
    ],
)
def test_old_text_that_decides_what_is_read_or_written(dry, applied, left, clean):
    def found(part):
        return [
            severity
            for severity, _ in leftovers(dry([*REACHED, part], applied, objectImportRules=[object_rule()]))
        ]

    assert (found(left), found(clean)) == (["error"], [])


def test_a_rule_that_fits_anything_leaves_nothing_over(dry):
    parts = [*REACHED, sql_input("select * from prod_x"), dynamic("s3://b/a", "/")]
    assert (
        leftovers(dry(parts, rule("dbTableName", "/^(.*)$/", "prod_$1"), rule("dbPath", "/.+/", "p"))) == []
    )


def test_a_folder_named_after_a_table_is_only_a_warning(dry):
    assert leftovers(dry([*REACHED, dynamic("s3://b/sales/a", "/sales/")], SCHEMA)) == [
        ("warning", "input:it")
    ]


@pytest.mark.parametrize(
    "rules", [{"valueImportRules": [BUCKET]}, {"swaps": [{"dataset": "x", "set": {"bucket": "p"}}]}]
)
def test_a_webhook_is_a_warning(dry, rules):
    hooks = [{"name": "Notify", "url": "https://example.test/", "body": '{"from": "s3://lake-dev/"}'}]
    result = dry(nested(REACHED[0], webhookflowtasks=hooks), **rules)
    assert (leftovers(result), result.errors) == ([("warning", "webhook:Notify")], [])


@pytest.mark.parametrize(("bucket", "expected"), [("lake-prod", []), ("lake-dev", [("error", "input:it")])])
def test_a_swap_mends_a_leftover_unless_it_names_the_old_text(dry, bucket, expected):
    swaps = [{"dataset": "it", "set": {"bucket": bucket}}]
    assert leftovers(dry([REACHED[0], dynamic("s3://lake-dev/a", "/")], BUCKET, swaps=swaps)) == expected


def test_a_broad_pattern_says_nothing_against_a_swap(dry):
    swaps = [{"dataset": "it", "set": {"dynamicPath": "/prd/"}}]
    parts = [REACHED[0], dynamic("s3://b/tst/a", "/tst/")]
    assert dry(parts, rule("fileLocation", r"/^/\w+//", "/prod/"), swaps=swaps).findings == []


@pytest.mark.parametrize(
    ("applied", "left", "clean"),
    [
        (
            rule("dbTableName", "dev_", "prod_"),
            sql_input("select 1 from a, dev_orders"),
            sql_input("select dev_flag"),
        ),
        (
            rule("dbPath", "/$/", "_prod"),
            sql_input("select 1 from sales.t"),
            sql_input("select 1 from sales_prod.t"),
        ),
        (rule("s3Bucket", "dev", "prod"), dynamic("s3://lake-dev/a", "/"), dynamic("s3://lake-prod/a", "/")),
        (
            rule("s3Bucket", "/-dev$/", "-prod"),
            dynamic("s3://b/x", "/", "lake-dev/x"),
            dynamic("s3://b/x", "/"),
        ),
        (
            rule("fileLocation", "-dev", "-prod"),
            dynamic("s3://b/in-dev/a", "/in-dev/"),
            dynamic("s3://b/x-dev/a", "/x-dev/"),
        ),
    ],
)
def test_a_rule_on_part_of_a_name_has_replaced_the_whole_name(dry, applied, left, clean):
    parts = [*REACHED, file_input("s3://c/in-dev/y")]
    assert [severity for severity, _ in leftovers(dry([*parts, left], applied))] == ["error"]
    assert leftovers(dry([*parts, clean], applied)) == []
