"""The files in buckets that SQL loads or exports."""

import pytest

from pytest_flowmap.checks.goldens.formats import OlderDocument
from tests.informatica.assets import SNOWFLAKE, package, target
from tests.informatica.support import errors_of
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
    "without quotes": ("COPY INTO s3://exports/a FROM t", ["unplaced"]),
    "read without quotes": ("COPY INTO t FROM s3://imports/a PATTERN = '.*'", ["unplaced"]),
    "shared, without quotes": ("COPY INTO t FROM s3://reference/a", []),
    "on Aurora": ("LOAD DATA FROM S3 's3://imports/a' INTO TABLE t", ["unplaced"]),
    "a prefix on Aurora": ("LOAD XML FROM S3 PREFIX 's3://imports/a' INTO TABLE t", ["unplaced"]),
    "shared, on Aurora": ("LOAD DATA S3 's3://reference/a' INTO TABLE t", []),
    "on Hive": ("LOAD DATA INPATH 's3a://imports/a' INTO TABLE t", ["unplaced"]),
    "a path on Hive": ("LOAD DATA INPATH '/in/a' INTO TABLE t", []),
    "put together": (
        "EXPORT DATA OPTIONS (uri=CONCAT('gs://exports/', day, '/*')) AS SELECT 1",
        ["unplaced"],
    ),
    "read, put together": ("LOAD DATA INTO t FROM FILES (uris=[CONCAT('gs://', 'in/', day)])", ["unplaced"]),
    "shared, put together": ("LOAD DATA INTO t FROM FILES (uris=[CONCAT('s3://refe', 'rence/a', day)])", []),
    "half a bucket": ("EXPORT DATA OPTIONS (uri=CONCAT('gs://out-', stage, '/*')) AS SELECT 1", []),
    "a stage": ("COPY INTO @out/a FROM t", []),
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
    "no quotes": ("COPY INTO $$out/b FROM t", "s3://lake-{}/a"),
    "all of it, without quotes": ("COPY INTO $$out FROM t", "s3://lake-{}/a/b"),
    "put together": ("EXPORT DATA OPTIONS (uri=CONCAT('$$out', '/a/b')) AS SELECT 1", "s3://lake-{}"),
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


@pytest.mark.parametrize(
    ("uri", "saved", "in_the_row", "expected"),
    [
        ("'$$out/a'", "", "s3://live", "s3://live"),
        ("'$$out/a'", None, "s3://live", "s3://live"),
        ("'$$out/a'", "s3://trial", "live", "s3://live"),
        ("$$out", "'s3://trial/a'", "s3://live/a", "'s3://live/a'"),
        ("$$out", "'s3://trial/a'", "live/a", "'s3://live/a'"),
    ],
)
def test_derive_gives_the_scheme_to_a_parameter_that_starts_the_uri(
    promoted, uri, saved, in_the_row, expected
):
    declared = {} if saved is None else {"out": saved}
    result = promoted(f"{UNLOAD} {uri}", [{"parameter": "$$out", "prod": in_the_row}], **declared)
    assert (result.findings, [after for *_, after in files_of(result)]) == ([], ["s3://live/a"])
    assert f"$$out={expected}\n".encode() in result.real.prediction.deployment()["sales.param"]


@pytest.fixture
def with_a_line(tmp_path):
    def promote(sql, saved, value):
        (tmp_path / "sales.param").write_text(f"$$out={value}")
        assets = package(target(SNOWFLAKE, "S/T", {"Post SQL": sql}), out=saved)
        return derived(tmp_path, assets, {"storage": STORAGE}, parameterFile="sales.param")

    return promote


@pytest.mark.parametrize(
    ("uri", "saved", "value"),
    [
        ("'$$out/a'", "s3://lake-dev", "lake-prod"),
        ("'$$out/a'", "s3://lake-dev", "whatever"),
        ("'$$out/a'", "s3://lake-dev", "s3:/lake-prod"),
        ("'$$out/a'", "s3://lake-dev", "s4://lake-prod"),
        ("'$$out/a'", "s3://lake-dev", "/lake-prod"),
        ("'$$out/a'", "", "lake-prod"),
        ("$$out", "'s3://lake-dev/a'", "'lake-prod/a'"),
    ],
)
def test_a_parameter_that_loses_the_scheme(with_a_line, uri, saved, value):
    result = with_a_line(f"{UNLOAD} {uri}", saved, value)
    assert errors_of(result) == ["invalid-value"]
    [finding] = [each for each in result.findings if each.code == "invalid-value"]
    assert finding.rule == "sales.param $$out"


@pytest.mark.parametrize(
    ("sql", "saved", "value"),
    [
        (f"{UNLOAD} '$$out/a'", "", "s3://lake-prod"),
        ("COPY t FROM '$$out://reference/a'", "s3a", "s3"),
        ("COPY INTO '$$out/a' FROM t", "s3://lake-dev", "@exports"),
        ("COPY t TO '$$out/a'", "", "/data"),
        ("COPY INTO t FROM '$$out/a'", "", "dbfs:/mnt/prod"),
        ("COPY t TO '$$out/a'", "", "$PMRootDir"),
        ("COPY t FROM '$$out/a'", "in", "new"),
        ("$$out", f"{UNLOAD} 's3://lake-dev/a'", "SELECT 1"),
    ],
)
def test_a_parameter_that_has_the_scheme_or_needs_none(with_a_line, sql, saved, value):
    assert errors_of(with_a_line(sql, saved, value)) == []


@pytest.mark.parametrize(
    ("sql", "saved", "value"),
    [
        ("COPY INTO t FROM $$out", "s3://lake-dev/a", "s3://lake-prdo/a"),
        ("COPY INTO $$out FROM t", "s3://lake-dev/a", "s3://lake-prdo/a"),
        (f"{UNLOAD} $$out", "'s3://lake-dev/a'", "s3://lake-prdo/a"),
        (f"{UNLOAD} '$$out/a'", "s3://lake-dev", "'s3://lake-prdo'"),
    ],
)
def test_a_wrong_bucket_fails_with_quotes_or_without(with_a_line, sql, saved, value):
    assert errors_of(with_a_line(sql, saved, value)) == ["misplaced"]


def test_a_parameter_without_quotes_may_still_be_a_table(promoted):
    result = promoted("COPY INTO $$out FROM 's3://reference/a'", out="U")
    assert [each.after for each in result.locations if each.access == "write"] == ["S.T", "U"]


def test_an_empty_parameter_that_starts_the_uri(with_a_line):
    assert errors_of(with_a_line(f"{UNLOAD} '$$out/a'", "", "")) == ["missing-reference"]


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
