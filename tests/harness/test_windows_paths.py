"""Windows ignores the case of a path, and other systems do not."""

import pytest

from tests.harness.test_placing import Bare, at, checked, row

TABLE = {
    "storage": [
        row(r"D:\Data\One", r"D:\Data\Two", r"D:\Data\Three"),
        row(r"\\nas01\Lab", r"\\nas01\Uat", r"\\nas01\Etl"),
        row("/Data/One", "/Data/Two", "/Data/Three"),
    ]
}
TEXTS = {
    r"copy a.csv d:\DATA\one\x": ["leftover"],
    r"copy a.csv \\NAS01\lab\x": ["leftover"],
    r"copy a.csv d:\data\THREE\x": [],
    "cp a.csv /data/one/x": [],
}
MOVES = [
    (r"d:\data\one\a.csv", r"D:\Data\Three\a.csv", []),
    (r"d:\data\one\a.csv", r"d:\DATA\two\a.csv", ["misplaced"]),
    ("//NAS01/lab/a.csv", "//NAS01/lab/a.csv", ["misplaced"]),
    ("/data/one/a.csv", "/data/three/a.csv", ["unplaced"]),
]


@pytest.mark.parametrize(("text", "codes"), TEXTS.items())
def test_in_a_text(text, codes):
    assert [finding.code for finding in checked(Bare(text=text), TABLE)] == codes


@pytest.mark.parametrize(("before", "after", "codes"), MOVES)
def test_in_a_location(before, after, codes):
    assert [finding.code for finding in checked(Bare([at(before, after)]), TABLE)] == codes


def test_values_that_differ_only_in_case_are_one_place():
    table = {"storage": [row(r"D:\A", r"\\nas\Out", r"\\NAS\out")]}
    prediction = Bare([at(r"D:\A\a.csv", r"\\NAS\out\a.csv")])
    assert [finding.code for finding in checked(prediction, table)] == ["invalid-row"]


def test_a_change_of_case_still_ends_a_word():
    (finding,) = checked(Bare([at(r"D:\Data\One\SalesDev\a", r"D:\Data\Three\SalesDev\a")]), TABLE)
    assert "`SalesDev` has the name `dev`" in finding.message
