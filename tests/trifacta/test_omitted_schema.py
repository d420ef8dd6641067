"""In SQL Server and Snowflake, `Sales..Orders` is a table in the default schema of the database `Sales`."""

import pytest

from pytest_flowmap import run
from tests.support import codes
from tests.trifacta.build import PROD_UUID, cases, nested, said, sql_input
from tests.trifacta.test_advice import followed

DATABASE = {"dev": "Sales_Dev", "prod": "Sales"}


@pytest.fixture
def promoted(saved):
    def promote(table="Sales_Dev..Orders", rows=(DATABASE,), raw=None, **keys):
        places = {"databases": list(rows), "connections": [{"dev": "warehouse", "prod": PROD_UUID}]}
        if raw:
            keys["rules"] = {"swaps": [{"dataset": "query", "set": {"raw": f"select * from {raw}"}}]}
        package = saved(nested(sql_input(f"select * from {table}")))
        return run(package, places=places, **{"source": "dev", "environment": "prod", "derive": True} | keys)

    return promote


@cases(
    "table, moved",
    plain=("Sales_Dev..Orders", "Sales..Orders"),
    in_brackets=("[Sales_Dev]..[Orders]", "[Sales]..[Orders]"),
    in_a_string=("identifier('Sales_Dev..Orders')", "identifier('Sales..Orders')"),
    with_a_column=(
        "Sales_Dev..Orders where Sales_Dev..Orders.id = 1",
        "Sales..Orders where Sales..Orders.id = 1",
    ),
)
def test_derive_keeps_the_omitted_schema(promoted, table, moved):
    result = promoted(table)
    assert (result.findings, result.find("$.inputs[*].sql")) == ([], [f"select * from {moved}"])


def test_the_suggested_swap_keeps_it(promoted):
    [finding] = (each for each in promoted(derive=False).errors if '"Sales_Dev..Orders"' in each.message)
    result = promoted(rules=followed(finding, {}))
    assert (result.findings, result.find("$.inputs[*].sql")) == ([], ["select * from Sales..Orders"])


@cases("rows", without_a_row=[], with_one_for_a_schema=[{"dev": "EDW.Orders", "prod": "EDW.Live"}])
def test_the_first_name_is_a_database_and_needs_a_row(promoted, rows):
    assert codes(promoted("EDW..Orders", rows).errors) == ["unplaced"]


@cases("schema", omitted="", named="dbo")
def test_the_database_may_not_become_a_schema(promoted, schema):
    result = promoted(f"Sales_Dev.{schema}.Orders", raw="Sales.Orders")
    assert codes(result.findings) == ["misplaced"]
    assert f'Correct that rule, so that it gives "Sales.{schema}.Orders"' in said(result, "misplaced")


def test_a_swap_may_name_the_schema(promoted):
    assert promoted(raw="Sales.dbo.Orders").findings == []


def test_a_row_may_drop_the_database(promoted):
    assert promoted("Lab.sales.Orders", [{"dev": "Lab.sales", "prod": "sales"}]).findings == []


@cases(
    "listed, expected",
    with_a_schema=("Sales.dbo.Orders", []),
    as_written=("Sales..Orders", []),
    a_schema_of_that_name=("EDW.Sales.Orders", ["missing-input"]),
)
def test_the_target_has_it_in_any_schema_of_that_database(promoted, listed, expected):
    assert codes(promoted(target={"tables": [listed]}).findings) == expected
