import json
import shutil

# pytester unloads what an inner run imports, and httpx would then miss the errors of a second copy of this.
import httpcore  # noqa: F401
import pytest
from click.testing import CliRunner
from pytest_httpserver import HTTPServer

from pytest_flowmap.cli import flowmap
from pytest_flowmap.platforms.trifacta.server import client, tokens
from tests.support import FIXTURES
from tests.trifacta.build import PROD_UUID, WAREHOUSE, nested
from tests.trifacta.server.standin import TOKEN, StandIn


@pytest.fixture(scope="package")
def listeners():
    """Two servers of the tests' own, on loopback."""
    servers = [HTTPServer("127.0.0.1", 0, threaded=True) for _ in range(2)]
    for listener in servers:
        listener.start()
    yield servers
    for listener in servers:
        listener.stop()


@pytest.fixture
def server(listeners, monkeypatch, tmp_path):
    stand_in = StandIn(listeners[0])
    monkeypatch.setenv(client.URL, listeners[0].url_for("/"))
    monkeypatch.setenv(tokens.TOKEN, TOKEN)
    monkeypatch.delenv(tokens.TOKEN_COMMAND, raising=False)
    monkeypatch.delenv(client.TIMEOUT, raising=False)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(client, "pause", stand_in.pauses.append)
    monkeypatch.chdir(tmp_path)
    return stand_in


@pytest.fixture
def cli(server):
    def invoke(*arguments):
        result = CliRunner().invoke(flowmap, arguments, catch_exceptions=False)
        assert TOKEN not in result.output
        return result

    return invoke


@pytest.fixture
def case(tmp_path):
    """Writes a passing case with rules and swaps over a zip, and returns its name."""
    shutil.copytree(FIXTURES / "trifacta" / "packages", tmp_path / "packages")
    (tmp_path / "export").mkdir()
    shutil.copy(tmp_path / "packages" / "flow_s3.json5", tmp_path / "export")
    shutil.make_archive(tmp_path / "orders", "zip", tmp_path / "export")

    def write(**keys):
        rules = {
            "valueImportRules": [{"type": "s3Bucket", "on": "wrangle-dev", "with": "wrangle-prod"}],
            "swaps": [
                {"dataset": "customers.csv", "set": {"path": "/crm/customers.csv"}},
                {"recipe": "Clean orders", "primaryInput": {"name": "Q2", "uri": "s3://wrangle-prod/q2.csv"}},
            ],
        }
        content = {"package": "orders.zip", "rules": rules, "target": {"deployment": 4}, **keys}
        content = {key: value for key, value in content.items() if value is not None}
        (tmp_path / "orders.flowmap.json").write_text(json.dumps(content))
        return "orders.flowmap.json"

    return write


@pytest.fixture
def promote(cli, case):
    return lambda *options, **keys: cli("promote", case(**keys), "--yes", *options)


@pytest.fixture
def swap(server, promote, tmp_path):
    """Promotes a definition, or a list of inputs and outputs, to the cloud with these swaps."""

    def run(definition, *swaps, options=(), **target):
        definition = nested(*definition) if isinstance(definition, list) else definition
        (tmp_path / "flow_x.json").write_text(json.dumps(definition))
        server.is_cloud = True
        server.lists["connections"] = [WAREHOUSE | {"id": 2, "uuid": PROD_UUID}]
        rules = {"swaps": swaps}
        if definition["data"]["connections"]:
            mapping = {"connectionUuid": WAREHOUSE["uuid"], "mappedConnectionUuid": PROD_UUID}
            rules["connectionIdMapping"] = [mapping]
        target["connections"] = server.lists["connections"]
        return promote(*options, package="flow_x.json", rules=rules, target=target)

    return run
