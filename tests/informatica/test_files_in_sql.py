"""The files in buckets that SQL loads or exports."""

import pytest

from pytest_flowmap.checks.goldens.formats import OlderDocument
from tests.informatica.assets import SNOWFLAKE, package, target
from tests.informatica.support import errors_of, only
from tests.informatica.test_derive import derived, row, rules_from
from tests.support import codes

STORAGE = ["s3://lake-{{ env }}", {"shared": "s3://reference"}]
UNLOAD = "UNLOAD ('select 1') TO"


@pytest.fixture
def promoted(tmp_path):
    def promote(sql, storage=STORAGE, rules=None, **parameters):
        assets = package(target(SNOWFLAKE, "S/T", {"Post SQL": sql}), **parameters)
        return derived(tmp_path, assets, {"storage": storage}, derive=not rules, **rules or {})

    return promote


def files_of(result):
    return [(each.access, each.before, each.after) for each in result.locations if each.kind == "storage"]


VERDICTS = {
    "no row": (f"{UNLOAD} 's3://exports/a'", ["unplaced"]),
    "a shared bucket": ("COPY INTO 's3://reference/a' FROM t", ["misplaced"]),
    "the source's bucket": (f"{UNLOAD} 's3://lake-dev/a'", ["leftover"]),
    "on Azure": ("COPY INTO 'azure://acme.blob.core.windows.net/out' FROM t", ["unplaced"]),
    "on BigQuery": ("EXPORT DATA OPTIONS (uri='gs://exports/*.csv') AS SELECT 1", ["unplaced"]),
    "in a block": (f"BEGIN tidy()\\; {UNLOAD} 's3://exports/a'\\; END\\;", ["unplaced"]),
    "read without a row": ("COPY t FROM 's3://imports/a'", ["unplaced"]),
    "only read": ("COPY t FROM 's3://reference/a'", []),
    "in a comment": (f"CALL tidy() -- ; {UNLOAD} 's3://exports/a'", []),
    "in a string": ("INSERT INTO log VALUES ('COPY INTO ''s3://exports/a''')", []),
    "a local file": ("COPY t TO '/tmp/a.csv' -- not to s3://exports", []),
}


@pytest.mark.parametrize(("sql", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_a_file_is_checked_like_any_location(promoted, sql, expected):
    assert codes(promoted(sql).findings) == expected


WITH_A_PARAMETER = {
    "the bucket": (f"{UNLOAD} 's3://$$out/a/b'", "lake-{}"),
    "a part of the bucket": (f"{UNLOAD} 's3://lake-$$out/a/b'", "{}"),
    "bucket and folder": (f"{UNLOAD} 's3://$$out/b'", "lake-{}/a"),
    "the scheme too": (f"{UNLOAD} '$$out/b'", "s3://lake-{}/a"),
    "the quotes too": (f"{UNLOAD} $$out", "'s3://lake-{}/a/b'"),
    "the statement": ("$$out", f"{UNLOAD} 's3://lake-{{}}/a/b'"),
}


@pytest.mark.parametrize("storage", [STORAGE, [row("lake-dev", "lake-prod")]], ids=["URI", "bare"])
@pytest.mark.parametrize(("sql", "value"), WITH_A_PARAMETER.values(), ids=WITH_A_PARAMETER)
def test_derive_moves_it(promoted, tmp_path, sql, value, storage):
    moved = [("write", "s3://lake-dev/a/b", "s3://lake-prod/a/b")]
    result = promoted(sql, storage, out=value.format("dev"))
    assert (result.findings, files_of(result)) == ([], moved)
    files = result.real.prediction.deployment()
    assert f"$$out={value.format('prod')}" in files["sales.param"].decode().splitlines()
    written = promoted(sql, storage, rules_from(files, tmp_path / "emitted"), out=value.format("dev"))
    assert (written.findings, files_of(written)) == ([], moved)


@pytest.mark.parametrize(("sql", "value"), WITH_A_PARAMETER.values(), ids=WITH_A_PARAMETER)
def test_a_parameter_that_leads_to_no_row(promoted, sql, value):
    assert codes(promoted(sql, out=value.format("one")).findings) == ["unplaced"]


def test_a_row_for_the_parameter(promoted):
    result = promoted(f"{UNLOAD} 's3://$$out/a'", [{"parameter": "$$out", "prod": "s3://live"}], out="")
    assert (result.findings, files_of(result)) == ([], [("write", None, "s3://live/a")])


def test_an_empty_bucket_is_one_finding(promoted):
    result = promoted(f"{UNLOAD} 's3://$$out/a'; {UNLOAD} 's3://$$log/a'", out="", log="lake-dev")
    assert codes(result.findings) == ["missing-reference"]


def test_an_export_that_overwrites_has_a_mode(promoted):
    result = promoted(f"{UNLOAD} 's3://$$out/a' ALLOWOVERWRITE", out="lake-dev")
    assert [each.mode for each in result.locations if each.kind == "storage"] == ["replace"]


def test_a_golden_of_format_4_has_the_table_but_not_the_file(promoted):
    locations = OlderDocument(promoted("COPY U FROM 's3://reference/a'"), 4).whole()["locations"]
    assert [each["after"] for each in locations if each["access"]] == ["S.T", "U"]


IN_AZURE = "azure://acme.blob.core.windows.net"
CONTAINERS = [
    "wasbs://{}@acme.blob.core.windows.net",
    "abfss://{}@acme.dfs.core.windows.net",
    IN_AZURE + "/{}",
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"COPY INTO t FROM '{IN_AZURE}/ref/a'", []),
        (f"COPY INTO '{IN_AZURE}/ref/a' FROM t", ["misplaced"]),
        (f"COPY INTO t FROM '{IN_AZURE}/ref2/a'", ["unplaced"]),
        ("COPY INTO t FROM 'azure://other.blob.core.windows.net/ref/a'", ["unplaced"]),
    ],
)
def test_a_containers_row_matches_snowflakes_spelling(promoted, container, sql, expected):
    assert errors_of(promoted(sql, [{"shared": container.format("ref")}])) == expected


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("start", ["", f"{IN_AZURE}/"], ids=["container", "URI"])
def test_derive_keeps_snowflakes_spelling(promoted, tmp_path, container, start):
    sql = f"COPY INTO '{IN_AZURE}/$$out/a' FROM t".replace(f"{start}$$out", "$$out")
    storage = [row(container.format("dev") + "/x", container.format("prod") + "/y")]
    result = promoted(sql, storage, out=f"{start}dev/x")
    assert (result.findings, files_of(result)) == (
        [],
        [("write", f"{IN_AZURE}/dev/x/a", f"{IN_AZURE}/prod/y/a")],
    )

    (tmp_path / "sales.param").write_text(f"$$out={start}prod/z")
    wrong = promoted(sql, storage, {"parameterFile": "sales.param"}, out=f"{start}dev/x")
    assert any(f"Write `$$out={start}prod/y`" in finding.message for finding in wrong.findings)
