"""Secrets that look almost like a user's name, a table or a queue, and those ordinary names."""

import json

import pytest

from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.records import Change
from pytest_flowmap.model.secrets import MASK, SecretKeys, masked_text
from tests.harness import sample
from tests.trifacta.build import flow_of, nested
from tests.trifacta.test_settings import PARTS, with_settings

PAGER_KEY = "R0" + "a1B2c3" * 5
SECRETS = [
    ("https://{}@host", "tok123"),
    ("git clone https://{}:@git.example.test/a.git", "glx-9fk2"),
    ("svc/{}@DB", "Password"),
    ("/opt/bin/load.sh svc/{}@DB today", "Tiger"),
    ("load -u svc/{}@DB", "TigerLily"),
    ("ORA_LOGIN=scott/{}@ORCL", "tiger"),
    ('oracledb.connect("SCOTT/{}@ORCL")', "tiger"),
    ("scott/{}@//db:1521/sales", "tiger"),
    ('{{"routing_key": "{}", "event_action": "trigger"}}', PAGER_KEY),
    (r"{{\"routingKey\":\"{}\"}}", PAGER_KEY),
    ("notify --integration-key {}", PAGER_KEY),
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_the_secret_is_masked(text, secret):
    assert masked_text(text.format(secret)) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "abfss://data01@acme.dfs.core.windows.net/a",
        "https://data01@acme.blob.core.windows.net/a",
        "git@host:team/a.git",
        "ssh://git@host/a.git",
        "sftp://loader01@host/a.csv",
        "https://alice@host/a.git",
        "https://acme2024@dev.azure.com/acme2024/a",
        "https://api1.example.test@cl1",
        "HR/Employees@LINK",
        "Sales/Orders@PROD",
        "s3://lake/raw data/Orders@PROD",
        "s3://lake/region=eu/Orders@PROD",
        "routing_key=orders.prod.v2",
        '{"routing_key": "orderscreatedinproduction"}',
    ],
)
def test_an_ordinary_name_stays(text):
    assert masked_text(text) == text


@pytest.mark.parametrize(("value", "shown"), [(PAGER_KEY, MASK), ("orders.prod", "orders.prod")])
def test_the_value_decides_whether_a_routing_key_is_a_secret(value, shown):
    assert Masker().json({"routing_key": value}) == {"routing_key": shown}
    assert Masker().json({"name": "$$routing_key", "value": value})["value"] == shown


@pytest.mark.parametrize("name", ["$$ora_login", "userid", "Connect String", "$$conn_src", "LOGIN_PROD"])
@pytest.mark.parametrize(
    "login",
    ["scott/{}@ORCL", "HR/{}@db/orcl", "sys/{}@ORCL as sysdba", "scott/{}@$$tns", "scott[hr]/{}@ORCL"],
)
def test_a_settings_name_shows_an_oracle_login(name, login):
    assert Masker().json({name: login.format("tiger")}) == {name: login.format(MASK)}
    assert Masker().json({"name": name, "value": login.format("TIGER")})["value"] == login.format(MASK)
    assert Masker().json({name: "Dev_Oracle", "object": "hr/emp@LINK"}) == {
        name: "Dev_Oracle",
        "object": "hr/emp@LINK",
    }
    assert Masker().json({name: "password: Xy9"}) == {name: f"password: {MASK}"}


@pytest.mark.parametrize("header", ["X-Service-Key", "X-Login", "X-Tenant"])
def test_a_header_is_masked_whatever_its_name(header):
    masker = Masker(keys=SecretKeys(always=frozenset({"headers"})))
    assert masker.json({"headers": [{"name": header, "value": "a-b"}]})["headers"][0]["value"] == MASK
    assert masker.change(Change("rule", "webhook:a", f"{header}.headers", "a-b", "c-d")).after == MASK


@pytest.mark.parametrize(("text", "secret"), [SECRETS[0], SECRETS[2], SECRETS[8]])
def test_a_golden_that_shows_the_secret_still_passes_and_notices_a_change(project, text, secret):
    def export(body):
        definition = with_settings(nested(*PARTS), url="https://hooks.example.test/a")
        flow_of(definition)["webhookflowtasks"][0]["body"] = body
        project.write("flow.json", json.dumps(definition))

    export(f"one {text.format(secret)}")
    project.write("a.flowmap.yaml", "package: flow.json\ngolden: {path: $..body}\n")
    project.passes("--flowmap-update")
    [golden] = (project.path / "golden").rglob("*.json")
    assert secret not in golden.read_text()
    golden.write_text(golden.read_text().replace(MASK, secret))
    project.passes()
    export(f"two {text.format(secret)}")
    assert secret not in project.fails()


def test_a_golden_that_shows_a_header_still_passes(project):
    definition = with_settings(nested(*PARTS), url="https://hooks.example.test/a")
    flow_of(definition)["webhookflowtasks"][0]["headers"] = [{"name": "X-Service-Key", "value": "a-b"}]
    project.write("flow.json", json.dumps(definition))
    project.write("a.flowmap.yaml", "package: flow.json\ngolden: true\n")
    project.passes("--flowmap-update")
    [golden] = (project.path / "golden").rglob("*.json")
    assert MASK in golden.read_text()
    golden.write_text(golden.read_text().replace(MASK, "a-b"))
    project.passes()


@pytest.mark.parametrize("path", ["$", "$.locations", "$.locations[0]", "$.inputs"])
def test_a_golden_of_an_older_format_is_compared_with_masked_values(project, path):
    def export(name):
        project.write("flow.json", json.dumps(sample.definition(first_path=f"/password=Xy9secret/{name}")))

    export("a.csv")
    project.case(f"golden: {{path: '{path}'}}")
    project.passes("--flowmap-update")
    [golden] = (project.path / "golden").rglob("*.json")
    assert MASK in golden.read_text()
    golden.write_text(json.dumps(json.loads(golden.read_text()) | {"format": 3}))
    project.passes()
    export("b.csv")
    assert "Xy9secret" not in project.fails()


@pytest.mark.parametrize("login", ["scott/{}", "'scott/{}'", "sys/{} as sysdba"])
def test_a_login_without_a_database(login):
    assert Masker().json({"$$ora_login": login.format("tiger")}) == {"$$ora_login": login.format(MASK)}


@pytest.mark.parametrize(
    "setting",
    [
        {"$$conn": "Sales/Oracle"},
        {"login_page": "auth/start"},
        {"login": "in/a/b"},
        {"login": "a/b or c"},
        {"$$tbl_user_login": "SALES/USER_LOGIN"},
        {"$$dir_login": "prod/logins"},
    ],
)
def test_a_path_is_no_login_without_a_database(setting):
    assert Masker().json(setting) == setting
