"""`scott/tiger@ORCL` looks like a table. A parameter's name shows it to be a login, wherever it then goes."""

import json

import pytest
from click.testing import CliRunner

from fixtures.informatica.builder import Mapping, export, zipped
from pytest_flowmap.cli import flowmap
from pytest_flowmap.model.secrets import MASK
from tests.informatica.assets import SNOWFLAKE, package, source, target
from tests.informatica.test_taskflow_order import task
from tests.informatica.test_taskflow_paths import inputs, taskflow

LOGIN, OTHER = "scott/tiger@ORCL", "scott/lion@LIVE"
HANDS_ON = task('<operation source="constant" to="task/inout[1]/other">{$input.ora_login}</operation>')


def with_a_login(properties=None, keys=None, value=LOGIN):
    return package(target(SNOWFLAKE, "S/T", properties), keys=keys, ora_login=value, other="x")


def with_a_taskflow(value):
    return [*with_a_login(value="x"), taskflow("tf", HANDS_ON, inputs(ora_login=value))]


def with_a_mapplet(**defaults):
    *others, mapping, mt = package(target(SNOWFLAKE, "S/T"))
    step = source(SNOWFLAKE, "S/U", {"Pre SQL": "CALL pull('$$ora_login', '$$db_password')"})
    mapping.mapplets["Inner"] = Mapping("inner", [step], kind="DMAPPLET", in_out_defaults=defaults)
    return [*others, mapping.mapplets["Inner"], mapping, mt]


NAMES = {"names": [{"dev": LOGIN, "prod": OTHER}]}
CASES = {
    "a command": (with_a_login(keys={"postProcessingCmd": "/opt/load.sh $$ora_login"}), {}),
    "no database": (
        with_a_login(
            keys={"postProcessingCmd": "/opt/load.sh $$ora_login $$ora_login@$$other"}, value="scott/tiger"
        ),
        {},
    ),
    "SQL": (with_a_login({"Post SQL": "CALL pull('$$ora_login')"}), {}),
    "a mapplet": (with_a_mapplet(ora_login=LOGIN, db_password="x/lion"), {}),
    "a line": (with_a_login(), {"rules": {"parameterFile": "sales.param"}}),
    "a finding": (with_a_login(), {"forbid": ["ORCL"]}),
    "a row": (with_a_login(), {"source": "dev", "environments": ["prod"], "places": NAMES}),
    "a saved input": (with_a_taskflow(LOGIN), {"rules": {"taskflow": "tf"}}),
    "a given input": (with_a_taskflow(""), {"rules": {"taskflow": "tf", "inputs": {"ora_login": LOGIN}}}),
}


@pytest.mark.parametrize(("assets", "keys"), CASES.values(), ids=CASES)
def test_no_output_has_the_password(tmp_path, monkeypatch, assets, keys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e.zip").write_bytes(zipped(export(assets)))
    (tmp_path / "sales.param").write_text(f"$$ora_login={OTHER}\n")
    (tmp_path / "a.flowmap.json").write_text(json.dumps({"package": "e.zip", "rules": {}} | keys))
    commands = (["show", "a.flowmap.json"], ["explain", "a.flowmap.json"], ["describe", "e.zip"])
    output = "".join(CliRunner().invoke(flowmap, each, catch_exceptions=False).output for each in commands)
    assert f"scott/{MASK}@" in output
    assert "tiger" not in output and "/lion" not in output
