"""Rows of places that name a parameter."""

from random import Random

import pytest

from tests.informatica.assets import FILES, ORACLE, REDSHIFT, S3, SNOWFLAKE, package, source, target
from tests.informatica.support import errors_of, found, only
from tests.informatica.test_derive import derived


def table(name="$$place", kind="storage"):
    return {kind: [{"parameter": name, "prod": "prod"}]}


COMMAND = package(source(ORACLE, "T"), keys={"postProcessingCmd": "aws s3 cp a s3://$$place/"}, place="")
USES = {
    "before a schema of that name": (
        package(target(SNOWFLAKE, "T", {"Database": "$$place", "Schema": "PROD"}), place=""),
        table(kind="databases"),
    ),
    "before a folder of that name": (
        package(source(S3, "a.csv", {"Folder Path": "$$place/prod"}), place=""),
        table(),
    ),
    "part of a name": (package(target(REDSHIFT, "T", {"S3 Bucket Name": "lake-$$place"}), place=""), table()),
    "only in a command": (COMMAND, table()),
    "part of a table's name": (
        package(target(ORACLE, "T", {"Pre SQL": "DELETE FROM U_$$place"}), place="a"),
        table(kind="names"),
    ),
    "inside another parameter": (
        package(target(ORACLE, "T", {"Schema": "$$s"}), s="U_$$place", place="a"),
        table(kind="names"),
    ),
    "in a table's name, beside a call": (
        package(target(ORACLE, "T", {"Pre SQL": "DELETE FROM U_$$place; CALL p()"}), place="a"),
        table(kind="names"),
    ),
    "a schema in a database that has a row": (
        package(target(SNOWFLAKE, "T", {"Database": "$$db", "Schema": "$$place"}), db="EDW_DEV", place="a"),
        {"databases": [{"dev": "EDW_DEV", "prod": "EDW"}, {"parameter": "$$place", "prod": "prod"}]},
    ),
}


@pytest.mark.parametrize(("assets", "rows"), USES.values(), ids=USES)
def test_the_parameter_must_have_the_cells_value(tmp_path, assets, rows):
    result = derived(tmp_path, assets, rows)
    assert result.findings == []
    assert b"$$place=prod\n" in result.real.prediction.deployment()["sales.param"]

    (tmp_path / "sales.param").write_text("$$place=test")
    [finding] = derived(tmp_path, assets, rows, parameterFile="sales.param").findings
    assert (finding.severity, finding.code) == ("error", "misplaced")


@pytest.mark.parametrize(("line", "blamed"), [("$$place=test", "sales.param $$place"), ("", None)])
def test_the_line_of_that_parameter_is_blamed_and_no_other(tmp_path, line, blamed):
    assets, rows = USES["a schema in a database that has a row"]
    (tmp_path / "sales.param").write_text(f"$$db=EDW\n{line}")
    findings = derived(tmp_path, assets, rows, derive=False, parameterFile="sales.param").findings
    [finding] = [each for each in findings if "`$$place` is wrong" in each.message]
    assert finding.rule == blamed


def test_a_row_for_the_saved_value_wins_over_the_parameters_row(tmp_path):
    assets = package(target(SNOWFLAKE, "S/T", {"Database": "$$place"}), place="EDW_DEV")
    rows = {"databases": [{"dev": "EDW_DEV", "prod": "EDW"}, {"parameter": "$$place", "prod": "OTHER"}]}
    result = derived(tmp_path, assets, rows)
    assert result.findings == []
    assert b"$$place=EDW\n" in result.real.prediction.deployment()["sales.param"]


LAKE = {"dev": "s3://lake-dev", "prod": "s3://lake-prd"}
SALES = {"dev": "s3://lake-dev/sales", "prod": "s3://lake-prd/sales"}


def in_folder(folder, is_local=False):
    if is_local:
        return target(FILES, "a.csv", {"Output file directory": folder})
    return target(S3, "a.csv", {"Folder Path": folder})


def for_b(prod, **others):
    return {"parameter": "$$b", "prod": prod, **others}


# The folder, the saved values of `$$a` and `$$b`, the rows under `storage`, and the folder in production.
FOLDERS = {
    "a later folder": ("$$a/$$b", "lake-dev/sales", "d", [LAKE, for_b("live")], "lake-prd/sales/live"),
    "after a longer row": ("$$a/$$b", "lake-dev/sales", "d", [SALES, for_b("live")], "lake-prd/sales/live"),
    "keeps its inner folders": (
        "$$a/$$b",
        "lake-dev",
        "old/orders",
        [LAKE, for_b("live", dev="old")],
        "lake-prd/live/orders",
    ),
    "replaces two folders": (
        "$$a/$$b",
        "lake-dev",
        "x/y/orders",
        [LAKE, for_b("live", dev="x/y")],
        "lake-prd/live/orders",
    ),
    "a row with its bucket": (
        "$$a/$$b",
        "lake-dev",
        "d",
        [LAKE, for_b("s3://lake-prd/live")],
        "lake-prd/live",
    ),
    "a row for another bucket": (
        "$$a/$$b",
        "lake-dev",
        "orders",
        [LAKE, for_b("s3://exports")],
        "lake-prd/orders",
    ),
    "inside the bucket's row": ("lake-$$b/$$a", "x", "dev", [LAKE, for_b("live")], "lake-prd/x"),
    "a row with a source value": ("$$b", "", "in-d/orders", [for_b("in-p", dev="in-d")], "in-p/orders"),
    "a Unix path": (
        "$$a/$$b",
        "/data/d1",
        "old/orders",
        [{"dev": "/data/d1", "prod": "/data/p1"}, for_b("live", dev="old")],
        "/data/p1/live/orders",
    ),
    "a row with its bare bucket": (
        "$$a/$$b",
        "lake-dev",
        "d",
        [LAKE, for_b("lake-prd/live")],
        "lake-prd/live",
    ),
    "a bucket that becomes a folder": (
        "$$a/$$b",
        "lake-dev",
        "d",
        [LAKE | {"prod": "s3://corp/lake"}, for_b("live")],
        "corp/lake/live",
    ),
    "one parameter twice": ("lake-$$b/$$b/$$a", "x", "dev", [LAKE], "lake-prd/prd/x"),
    "a value with its own slash": ("$$a$$b", "lake-dev", "/out", [LAKE, for_b("/live")], "lake-prd/live"),
    "side by side": ("$$a$$b", "lake-dev", "/out", [LAKE], "lake-prd/out"),
    "after a value's slash": ("$$a$$b", "lake-dev/", "d", [LAKE, for_b("live")], "lake-prd/live"),
    "before another value": ("$$b$$a", "x", "lake-dev/d/", [LAKE, for_b("lake-prd/p/")], "lake-prd/p/x"),
}


@pytest.mark.parametrize(("folder", "a", "b", "rows", "expected"), FOLDERS.values(), ids=FOLDERS)
def test_derive_changes_only_the_folders_that_a_row_is_about(tmp_path, folder, a, b, rows, expected):
    assets = package(in_folder(folder, is_local=a.startswith("/")), a=a, b=b)
    result = derived(tmp_path, assets, {"storage": rows})
    assert result.findings == []
    assert [each.after for each in result.locations if each.kind == "storage"] == [f"{expected}/a.csv"]


@pytest.mark.parametrize("row", [for_b("live"), for_b("live", dev="other")], ids=["no source", "another"])
@pytest.mark.parametrize("folder", ["$$a/$$b", "$$b"])
def test_derive_does_not_guess_how_many_folders_to_replace(tmp_path, folder, row):
    assets = package(in_folder(folder), a="lake-dev", b="old/orders")
    result = derived(tmp_path, assets, {"storage": [LAKE, row]})
    [finding] = [each for each in result.findings if each.severity == "error" and "$$b" in each.message]
    assert "Write `$$b=live/…`" in finding.message
    assert b"$$b=" not in result.real.prediction.deployment().get("sales.param", b"")


# The folder, the rows under `storage`, and the saved, right and wrong values of `$$b`.
STARTS_INSIDE = {
    "the bucket and a folder": (
        "$$b",
        [LAKE, for_b("lake-prd/live")],
        "lake-dev/old lake-prd/live lake-prd/t",
    ),
    "a scheme": ("$$b", [LAKE, for_b("s3://lake-prd/live")], "lake-dev/old lake-prd/live lake-prd/t"),
    "before another parameter": (
        "$$b$$c",
        [LAKE, for_b("lake-prd/live/")],
        "lake-dev/old/ lake-prd/live/ lake-prd/old/",
    ),
    "a new folder": ("$$b", [LAKE, for_b("lake-prd/live")], "lake-dev lake-prd/live lake-prd"),
    "half a bucket": ("lake-$$b", [LAKE, for_b("prd/live")], "dev/old prd/live prd/t"),
    "two folders": ("$$a/$$b", [SALES, for_b("sales/live")], "sales/old sales/live sales/t"),
    "a whole path": ("$$a/$$b", [SALES, for_b("s3://lake-prd/sales/live")], "sales/old sales/live sales/t"),
}


@pytest.mark.parametrize(("folder", "rows", "values"), STARTS_INSIDE.values(), ids=STARTS_INSIDE)
def test_a_parameters_row_that_goes_beyond_the_locations_row(tmp_path, folder, rows, values):
    saved, right, wrong = values.split()
    assets = package(in_folder(folder), a="lake-dev", b=saved, c="orders")
    result = derived(tmp_path, assets, {"storage": rows})
    assert result.findings == []
    assert f"$$b={right}\n".encode() in result.real.prediction.deployment()["sales.param"]

    (tmp_path / "sales.param").write_text(f"$$b={wrong}")
    result = derived(tmp_path, assets, {"storage": rows}, parameterFile="sales.param")
    only(result, "error", "misplaced", f"Write `$$b={right}`")


SIDE_BY_SIDE = [
    ("$$b$$c", "lake-{}/old/", "orders"),
    ("$$b$$c", "lake-{}/", "orders"),
    ("$$b$$c", "lake-{}/", "/orders"),
    ("$$b$$c", "lake-{}/old/", ""),
    ("$$b$$c", "lake-{}/old_", "orders"),
    ("$$b$$c/x", "lake-{}/old/", "in/orders/"),
    ("$$b/$$c", "lake-{}/old/", "orders"),
    ("$b$orders/$$c", "lake-{}/old/", "x"),
]


@pytest.mark.parametrize("is_in_sql", [False, True], ids=["folder", "SQL"])
@pytest.mark.parametrize(("template", "b", "c"), SIDE_BY_SIDE)
def test_derive_keeps_the_slashes_of_parameters_side_by_side(tmp_path, template, b, c, is_in_sql):
    step = in_folder(template)
    if is_in_sql:
        step, b = target(REDSHIFT, "T", {"Post SQL": f"UNLOAD ('select 1') TO '{template}'"}), f"s3://{b}"
    result = derived(tmp_path, package(step, b=b.format("dev"), c=c), {"storage": [LAKE]})
    assert result.findings == []
    lines = result.real.prediction.deployment()["sales.param"].decode().splitlines()
    assert [line for line in lines if line.startswith(("$$b", "$$c"))] == [f"$$b={b.format('prd')}"]


def lines_of(result):
    return result.real.prediction.deployment().get("sales.param", b"").decode().splitlines()


def in_database(template):
    return target(SNOWFLAKE, "T", {"Database": template, "Schema": "S"})


@pytest.mark.parametrize(
    ("step", "saved", "rows", "expected"),
    [
        (in_folder("$$a$$b"), "lake-dev/", {"storage": [LAKE]}, "$$a=lake-prd/"),
        (in_database("$$a$$b"), "D_", {"databases": [{"dev": "D_live", "prod": "P_live"}]}, "$$a=P_"),
    ],
    ids=["folder", "database"],
)
def test_derive_sets_a_parameter_before_one_that_a_line_sets(tmp_path, step, saved, rows, expected):
    (tmp_path / "sales.param").write_text("$$b=live")
    result = derived(tmp_path, package(step, a=saved, b="live"), rows, parameterFile="sales.param")
    assert result.findings == []
    assert [line for line in lines_of(result) if line.startswith("$$a")] == [expected]


@pytest.mark.parametrize(
    ("template", "b", "source_name", "name"),
    [
        ("$$a$$b", "_DEV", "SALES_DEV", "SALES"),
        ("$$a$$b", "DEV", "SALESDEV", "MARTPRD"),
        ("$$a-$$b", "DEV", "SALES-DEV", "BIG-MART-PRD"),
    ],
)
def test_derive_does_not_guess_how_to_divide_a_name(tmp_path, template, b, source_name, name):
    assets = package(in_database(template), a="SALES", b=b)
    result = derived(tmp_path, assets, {"databases": [{"dev": source_name, "prod": name}]})
    only(result, "error", "misplaced", "`$$a` and `$$b` give that name together")
    assert not [line for line in lines_of(result) if line.startswith(("$$a", "$$b"))]


@pytest.mark.parametrize(
    ("template", "saved", "name", "expected"),
    [
        ("$$a$$b", "-DEV", "SALES-PRD", ["$$b=-PRD"]),
        ("$$a$$b", "-DEV", "MART-PRD", ["$$a=MART", "$$b=-PRD"]),
        ("$$a-$$b", "DEV", "MART-PRD", ["$$a=MART", "$$b=PRD"]),
    ],
)
def test_derive_divides_a_name_where_there_is_one_way(tmp_path, template, saved, name, expected):
    assets = package(in_database(template), a="SALES", b=saved)
    result = derived(tmp_path, assets, {"databases": [{"dev": "SALES-DEV", "prod": name}]})
    assert result.findings == []
    assert [line for line in lines_of(result) if line.startswith(("$$a", "$$b"))] == expected


# The template, the saved values, the row, and the new values. None means that the user must set them.
DIVISIONS = [
    ("l-$$a-$$b", "dev us-east-1", "s3://l-dev-us-east-1 s3://l-prod-eu-west-1", "prod eu-west-1"),
    ("l-$$a-$$b", "us-east-1 dev", "s3://l-us-east-1-dev s3://l-eu-west-1-prod", "eu-west-1 prod"),
    ("$$a$$b", "lake-dev /in", "s3://lake-dev/in s3://lake-prod/landing", "lake-prod /landing"),
    ("$$a$$b", "lake-dev /in", "s3://lake-dev/in s3://lake-prod/eu/landing", "lake-prod /eu/landing"),
    ("$$a$$b", "/data/dev /in", "/data/dev/in /data/prod/landing", "/data/prod /landing"),
    ("$$a/$$b", "/data/dev in", "/data/dev/in /data/prod/landing_zone", "/data/prod landing_zone"),
    ("$$a/$$b", "/data/dev in", "/data/dev/in /srv/data/prod/landing", None),
    ("$$a$$b", "/data /dev/x", "/data/dev /live", "/live /x"),
]


@pytest.mark.parametrize(("template", "saved", "places", "expected"), DIVISIONS)
def test_derive_divides_a_path_as_the_source_does(tmp_path, template, saved, places, expected):
    (a, b), (dev, prod) = saved.split(), places.split()
    assets = package(in_folder(template, is_local=a.startswith("/")), a=a, b=b)
    result = derived(tmp_path, assets, {"storage": [{"dev": dev, "prod": prod}]})
    values = [line.partition("=")[2] for line in lines_of(result) if line.startswith(("$$a", "$$b"))]
    assert (errors_of(result), values) == (([], expected.split()) if expected else (["misplaced"], []))


@pytest.mark.parametrize("is_in_sql", [False, True], ids=["folder", "SQL"])
@pytest.mark.parametrize(
    "rows", [[LAKE], [for_b("s3://lake-prd", dev="s3://lake-dev")]], ids=["place", "own"]
)
@pytest.mark.parametrize("saved", ["s3://lake-dev/in/$$day/x", "$$root/in/$$day/x", "$$base/x"])
def test_derive_keeps_a_parameter_inside_the_value_that_it_changes(tmp_path, saved, rows, is_in_sql):
    step = (
        target(REDSHIFT, "T", {"Post SQL": "UNLOAD ('select 1') TO '$$b'"}) if is_in_sql else in_folder("$$b")
    )
    inner = {"root": "s3://lake-dev", "base": "s3://lake-dev/in/$$day"}
    used = {name: value for name, value in inner.items() if name in saved}
    result = derived(tmp_path, package(step, b=saved, day="20261130", **used), {"storage": rows})
    assert errors_of(result) == []
    assert "$$b=s3://lake-prd/in/$$day/x" in lines_of(result)


def test_the_sources_name_twice_inside_a_value_is_not_carried_over_unseen(tmp_path):
    assets = package(in_folder("$$b"), b="lake-$$env/$$day/$$env", env="dev", day="1")
    result = derived(tmp_path, assets, {"storage": [LAKE]})
    assert errors_of(result) == ["leftover"]
    assert "$$b=lake-prd/$$day/dev" in lines_of(result)


def test_a_later_folder_that_is_called_like_the_place_stays(tmp_path):
    assets = package(in_folder("$$b", is_local=True), b="/data/in/$$kind", kind="data")
    result = derived(tmp_path, assets, {"storage": [{"dev": "/data", "prod": "/srv"}]})
    assert [each.after for each in result.locations if each.kind == "storage"] == ["/srv/in/data/a.csv"]


@pytest.mark.parametrize("seed", range(60))
def test_wherever_a_path_is_cut_derive_changes_one_parameter_or_fails(tmp_path, seed):
    dice = Random(seed)
    words = ["/data/", "lake", "-", "dev", "/", "in", "/", "orders"]
    first, second = sorted(dice.sample(range(1, len(words)), 2))
    saved = dict(zip("abc", map("".join, (words[:first], words[first:second], words[second:])), strict=True))
    kept = dice.choice("abc")
    (tmp_path / "sales.param").write_text(f"$${kept}={saved[kept]}")
    rules = {"parameterFile": "sales.param"} if seed % 2 else {}
    place = dice.choice(["/data/lake-prd", "/data/big-lake-prd", "/data/live"])
    assets = package(in_folder("$$a$$b$$c", is_local=True), **saved)
    result = derived(tmp_path, assets, {"storage": [{"dev": "/data/lake-dev", "prod": place}]}, **rules)
    values = dict(line[2:].split("=") for line in lines_of(result) if line.startswith("$$"))
    changed = {name: value for name, value in values.items() if value != saved.get(name)}
    if errors_of(result):
        assert changed == {}
    else:
        assert len(changed) == 1
        assert "".join((saved | changed).values()) == f"{place}/in/orders"


@pytest.mark.parametrize(("saved", "place"), [("lake-dev/", "lake-prd"), ("lake-dev/old/", "lake-prd/live")])
def test_a_parameter_that_loses_its_slash_runs_into_the_next(tmp_path, saved, place):
    (tmp_path / "sales.param").write_text(f"$$b={place}")
    assets = package(in_folder("$$b$$c"), b=saved, c="in")
    result = derived(tmp_path, assets, {"storage": [for_b(f"s3://{place}")]}, parameterFile="sales.param")
    only(result, "error", "misplaced", f"Write `$$b={place}/`")


@pytest.mark.parametrize(
    ("saved", "place", "line", "advice"),
    [("D:\\dev\\", "D:\\prod", "D:\\prod", "D:\\prod\\"), ("/dev/", "/prod/", "/prod", "/prod/")],
)
def test_a_lost_slash_in_other_spellings(tmp_path, saved, place, line, advice):
    (tmp_path / "sales.param").write_text(f"$$b={line}")
    assets = package(in_folder("$$b$$c", is_local=True), b=saved, c="in")
    result = derived(tmp_path, assets, {"storage": [for_b(place)]}, parameterFile="sales.param")
    only(result, "error", "misplaced", f"Write `$$b={advice}`")


def test_another_folder_that_ends_like_the_word_does_not_excuse_a_lost_slash(tmp_path):
    (tmp_path / "sales.param").write_text("$$b=/prod\n$$c=in")
    assets = package(in_folder("$$b$$c/admin", is_local=True), b="/dev/", c="old")
    result = derived(tmp_path, assets, {"storage": [for_b("/prod")]}, parameterFile="sales.param")
    only(result, "error", "misplaced", "Write `$$b=/prod/`")


@pytest.mark.parametrize("place", ["/prod/batch", "/srv/prod/batch", "/batch"])
def test_parameters_that_the_source_joins_stay_joined(tmp_path, place):
    assets = package(in_folder("$$b$$c", is_local=True), b="/dev/batch", c="01")
    result = derived(tmp_path, assets, {"storage": [for_b(place, dev="/dev/batch")]})
    assert result.findings == []
    assert f"$$b={place}" in lines_of(result)


@pytest.mark.parametrize(("template", "folder"), [("$$b$$c", "lake/in"), ("$$b-raw/$$c", "lake-raw/in")])
def test_derive_ends_a_bucket_before_the_next_word(tmp_path, template, folder):
    result = derived(tmp_path, package(in_folder(template), b="", c="in"), {"storage": [for_b("s3://lake")]})
    assert result.findings == []
    assert [each.after for each in result.locations if each.kind == "storage"] == [f"{folder}/a.csv"]


@pytest.mark.parametrize("saved", ["", "DevSecret123"])
@pytest.mark.parametrize("password", ["Pr0dSecret99", "tiger"])
def test_the_row_of_a_secret_parameter_is_masked(tmp_path, saved, password):
    command = {"postProcessingCmd": "load.sh $$db_password"}
    assets = package(source(ORACLE, "T"), keys=command, db_password=saved)
    result = derived(tmp_path, assets, {"names": [{"parameter": "$$db_password", "prod": password}]})
    only(result, "error", "misplaced", "In prod it must be `********`")


def test_the_row_of_a_parameter_whose_folders_are_inside_another(tmp_path):
    assets = package(in_folder("$$a"), a="lake-prd/$$b/x", b="old/in")
    result = derived(tmp_path, assets, {"storage": [LAKE, for_b("live/in")]}, derive=False)
    assert any("`$$b` is wrong" in finding.message for finding in result.findings)


def test_a_row_for_the_second_of_two_parameters_does_not_place_the_bucket(tmp_path):
    assets = package(in_folder("$$a$$b"), a="lake-dev/", b="old")
    assert errors_of(derived(tmp_path, assets, {"storage": [for_b("live")]})) == ["unplaced"]


def test_a_parameters_row_that_adds_a_schema(tmp_path):
    assets = package(target(SNOWFLAKE, "T", {"Pre SQL": "DELETE FROM $$b.U"}), b="EDW_DEV.old")
    rows = {"databases": [{"dev": "EDW_DEV", "prod": "EDW"}, for_b("EDW.live")]}
    (tmp_path / "sales.param").write_text("$$b=EDW.t")
    only(derived(tmp_path, assets, rows, parameterFile="sales.param"), "error", "misplaced", "`$$b=EDW.live`")


@pytest.mark.parametrize("saved", [{}, {"b": ""}], ids=["undeclared", "empty"])
def test_a_later_parameter_that_has_a_row_and_no_value(tmp_path, saved):
    assets = package(in_folder("$$a/$$b"), a="lake-dev", **saved)
    rows = {"storage": [LAKE, for_b("live")]}
    result = derived(tmp_path, assets, rows)
    assert result.findings == []
    assert b"$$b=live\n" in result.real.prediction.deployment()["sales.param"]

    (tmp_path / "sales.param").write_text("$$a=lake-prd")
    findings = derived(tmp_path, assets, rows, derive=False, parameterFile="sales.param").findings
    assert [each.code for each in findings if "$$b" in each.message] == ["missing-reference"]


def test_a_parameter_in_a_command_keeps_its_folders(tmp_path):
    assets = package(source(ORACLE, "T"), keys={"postProcessingCmd": "aws s3 cp a s3://$$b/"}, b="old/orders")
    result = derived(tmp_path, assets, {"storage": [for_b("live", dev="old")]})
    assert (result.findings, result.real.prediction.deployment()["sales.param"].split()[-1]) == (
        [],
        b"$$b=live/orders",
    )


def test_a_parameter_in_a_command_keeps_its_scheme(tmp_path):
    assets = package(source(ORACLE, "T"), keys={"postProcessingCmd": "aws s3 cp a $$b/"}, b="s3://old")
    result = derived(tmp_path, assets, {"storage": [for_b("live")]})
    assert result.findings == []
    assert b"$$b=s3://live\n" in result.real.prediction.deployment()["sales.param"]


def test_a_row_for_a_folder_does_not_place_its_bucket(tmp_path):
    assets = package(source(S3, "a.csv", {"Folder Path": "lake-dev/$$place"}), place="")
    [finding] = derived(tmp_path, assets, table()).findings
    assert finding.code == "unplaced"


def test_a_row_asks_no_value_of_a_mapping_without_a_task(tmp_path):
    *others, task = package(target(FILES, "out-$$place.csv"))
    assert derived(tmp_path, [*others, task], table()).findings == []
    assert errors_of(derived(tmp_path, others, table())) == []


def test_a_misspelt_parameter(tmp_path):
    findings = derived(tmp_path, COMMAND, table("$$plase")).findings
    assert any("which has `$$place`. Is it misspelt?" in finding.message for finding in findings)


@pytest.mark.parametrize(
    ("value", "severities"),
    [
        ("dev", ["error"]),
        ("Development", ["error"]),
        ("https://api-dev.acme.com", ["warning"]),
        ("devices", []),
    ],
)
def test_a_copied_value_with_the_sources_name_and_the_row_that_replaces_it(tmp_path, value, severities):
    (tmp_path / "dev.param").write_text(f"$$stage={value}")
    assets = package(source(ORACLE, "T"), keys={"postProcessingCmd": "load.sh $$stage"}, stage="")
    findings = derived(tmp_path, assets, {}, sourceParameterFile="dev.param").findings
    assert [finding.severity for finding in findings if finding.code == "leftover"] == severities

    result = derived(tmp_path, assets, table("$$stage", "names"), sourceParameterFile="dev.param")
    assert result.findings == []
    assert b"prod" in result.real.prediction.deployment()["sales.param"]


def test_the_sources_name_under_a_name_that_says_nothing_is_a_warning(tmp_path):
    assets = package(source(ORACLE, "T"), keys={"postProcessingCmd": "load.sh $$team"}, team="dev")
    assert found(derived(tmp_path, assets, {})) == [("warning", "leftover")]


@pytest.mark.parametrize(
    "sql",
    [
        "DO $$BEGIN CALL a(); END$$",
        "do $$declare n int;\nbegin\n  call a(n);\nend;\n$$;",
        "CREATE PROCEDURE p() AS $$BEGIN CALL a(); END$$ LANGUAGE plpgsql",
        "BEGIN log($$PLSQL_UNIT); END;",
    ],
)
def test_two_dollar_signs_that_belong_to_the_database(tmp_path, sql):
    assert errors_of(derived(tmp_path, package(target(ORACLE, "T", {"Pre SQL": sql}), file=None), {})) == []


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM T WHERE day > '$$Begin'",
        "DELETE FROM T WHERE id BETWEEN $$BEGIN AND 9",
        "DO $$BEGIN DELETE FROM T WHERE day > '$$Begin'; END$$",
    ],
)
def test_a_parameter_that_is_called_like_the_start_of_a_block(tmp_path, sql):
    result = derived(tmp_path, package(target(ORACLE, "T", {"Pre SQL": sql}), file=None), {})
    assert ("error", "missing-reference") in found(result)
