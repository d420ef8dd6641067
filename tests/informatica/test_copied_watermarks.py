"""`derive` starts from the source's parameter file, which may have the source's watermark."""

import pytest

from fixtures.informatica.builder import export
from tests.informatica.assets import ORACLE, package, run_on, source
from tests.informatica.support import found, only
from tests.informatica.test_requests import TABLE, TARGET


def derived(folder, value, saved, table=TABLE, **rules):
    (folder / "dev.param").write_text(f"$$since={value}")
    in_out = {"name": "since", "datatype": "STRING", "initialValue": ""} | saved
    assets = package(source(ORACLE, "A"), keys={"inOutParameters": [in_out]})
    rules["sourceParameterFile"] = "dev.param"
    return run_on(folder, export(assets), places=table, rules=rules, target=TARGET, derive=True)


@pytest.mark.parametrize(
    ("value", "saved"),
    [
        ("2026-11-30", {}),
        ("51", {"datatype": "INTEGER"}),
        ("11/30/2026 00:00:00", {"datatype": "DATETIME"}),
        ("ORD-51", {"currentValue": "ORD-50"}),
    ],
)
def test_a_copied_watermark_is_reported_at_its_line(tmp_path, value, saved):
    result = derived(tmp_path, value, saved)
    only(result, "warning", "carried-over", "in-out parameter `$$since`")
    assert result.findings[0].position.file.name == "dev.param"


def test_a_plain_setting_is_copied_in_silence(tmp_path):
    assert found(derived(tmp_path, "EMEA", {})) == []


def test_a_value_that_a_row_states_is_meant(tmp_path):
    table = TABLE | {"names": [{"parameter": "$$since", "prod": "2026-11-30"}]}
    assert found(derived(tmp_path, "2026-11-30", {}, table)) == []


def test_a_line_that_the_user_wrote_is_meant(tmp_path):
    (tmp_path / "prod.param").write_text("$$since=2026-11-30")
    assert found(derived(tmp_path, "2026-11-30", {}, parameterFile="prod.param")) == []
