import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_flowmap.model import secrets
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.secrets import MASK, SecretKeys
from pytest_flowmap.model.text import shown
from tests.harness.sample import definition

SURROUNDINGS = [
    "Authorization: Bearer {}",
    "Authorization=Bearer {}",
    "Authorization: Basic {}",
    "curl -H 'Authorization: Basic {}' h",
    "jdbc:x://h;user=a;Password={};ssl=1",
    "jdbc:x://me:{}@host/db",
    "jdbc:oracle:thin:user/{}@db",
    "jdbc:oracle:thin:user/{}@//db:1521/x",
    "sqlplus -s user/{}@db",
    "svc/{}@ORCL",
    r'{{"u": "postgres:\/\/u:{}@db"}}',
    "https://h/?u=postgres%3A%2F%2Fu%3A{}%40db",
    "select * from dblink('host=a password=''{}''', 'x')",
    "copy t from 's3://x' master_symmetric_key '{}' encrypted",
    "./cli.sh runAJobCli -u a -p {} -t x",
    "pmcmd startworkflow -u a -p {}",
    "net use Z: //files/in /user:a {} /persistent:no",
    'xdmp:login("a", "{}")',
    'args = ["-username", "a", "-password", "{}"]',
    'customTokens.put("%%feedPassword%%", "{}")',
    'credentials {{\n  username "a"\n  password "{}"\n}}',
    'credentials {{ password "{}" }}',
    "load.sh svc/{}@//db.acme.com:1521/sales today",
    "LOGIN='svc/{}@db:1521/sales'",
    "Driver=x;PWD={{{}}};UID=a",
    '{{"api_key": "{}", "a": 1}}',
    '{{\\"token\\": \\"{}\\"}}',
    "pwd = '{}'",
    "load --password {} --user a",
    "load --db-password={} --user a",
    "password: {}",
    "db:\n  password:\n    {}\n  user: a",
    "password: |\n  {}\n",
    "password=[{}]",
    "machine h login me password {}",
    "https://h/x?to=jdbc%3Ax%3Fpassword%3D{}%26user%3Da",
    "db_pass={}",
    "apiKeyProd={} x",
    "(PASSWORD={})(HOST=h)",
    "password={},user=a",
    "https://h/x?a=1&sig={}&b=2",
    "https://h/x?X-Amz-Signature={}",
    "copy t from 's' secret_access_key '{}'",
    "create user a identified by {};",
    "https://hooks.slack.com/services/{}",
    "Server=h;Password={}",
    "password:{}",
    "password : {}",
    "login(password => '{}')",
    'let $password := "{}"',
    'options["password"] = "{}"',
    'if (password === "{}")',
    'client.setPassword("{}")',
    "CREATE LOGIN a WITH PASSWORD = N'{}'",
    'CREATE USER a PASSWORD "{}"',
    "<password>{}</password>",
    "<password><![CDATA[{}]]></password>",
    '<property name="password" value="{}"/>',
    "<name>fs.s3a.secret.key</name> <value>{}</value>",
    '[{{"name": "password", "value": "{}"}}]',
    "curl -s -H 'X-Api-Key:{}' h",
    "curl -s -u user:{} https://h",
    "mysql -uroot -p{} db",
    "sshpass -p {} ssh h",
    "pmcmd startworkflow -u a -p {} wf",
    "sqlcmd -U a -P {} -S h",
    "keytool -storepass {} -list",
    "sqlplus user/{}",
    "sqlldr userid=user/{}@db",
    "connect user/{}@db",
    "user:{}@tcp(h:3306)/db",
    "aws_secret_access_key {}",
    'declare variable $password as xs:string := "{}";',
    '<password xmlns="xdmp:http">{}</password>',
    'map:put($options, "apiKey", "{}")',
    'element password {{"{}"}}',
    'request.setRequestHeader("X-API-Key", "{}")',
    'const password = options.password || "{}";',
    'const passwords = {{dev: "{0}", "prod": "{0}"}};',
    'const tokens = ["{}"];',
    'const clientSecret = /* prod */ "{}";',
    '{{"Authorization": "Basic " + xdmp.base64Encode("{}"), "to": "prod"}}',
    "SELECT 1;\nALTER USER a SET PASSWORD = {};",
    "SELECT * FROM t -- user=svc and password={}",
    "/opt/bin/update -v user=svc, password={}",
    "teradata://host/token={}",
    "s3://lake/a --token={}",
    "CREATE ROLE a PASSWORD $${}$$",
    "lftp -u svc,{} h",
    "isql -U a -P {}",
    "db2 connect to d user a using {}",
    "SharedAccessSignature={}",
    "https://api.telegram.org/bot123:{}/send",
    "-----BEGIN RSA PRIVATE KEY-----\n{}-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("text", SURROUNDINGS)
def test_a_secret_is_masked_and_its_surroundings_stay(text):
    assert secrets.masked_text(text.format("s3cr3tV4lue")) == text.format(MASK)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Server=h;Password={};", "a,Xy9"),
        ("Password={}", "a,Xy9"),
        ("Server=h;Password={};", "two words"),
        ("Driver=x;PWD={{{}}};UID=a", "a;b}}c"),
        ("sftp://u:{}@h/a.csv", "a@Xy9"),
        ("sftp://u:{}@h/a.csv", "a/Xy9"),
        ("sftp://u:{}@h/a.csv", "1234"),
        ("sftp://u:{}@h/a.csv", "two words"),
        ("sftp://u:{}@h/a.csv", "a/b@Xy9"),
        ("sftp://u:{}@h/a.csv", "12#Xy9"),
        ("sftp://u:{}@h.example.com/a.csv", "a@b/Xy9"),
        ("sftp://u@srv:{}@h/a@cl1", "Xy9"),
        ("Authorization: {}\nAccept: */*", "SSWS Xy9"),
        ("-H 'Authorization: Digest {}' h", 'username="a", response="Xy9"'),
        ('setHeader("Authorization", "{}")', "ApiKey Xy9"),
        ("jdbc:teradata://h/PASSWORD={},USER=a", "a/Xy9"),
        ("load /password={} x", "a/Xy9"),
        ("https://h/api/token={}/hook", "Xy9"),
        ("password: |\n  {}\nuser: a", "Xy9\n  Zz8"),
        ("<password>\n{}\n</password>", "Xy9\nZz8"),
        ("curl -s \\\n  -u me:{} h", "Xy9"),
        ("const password = `{}`;", "Xy9"),
        ("tool.exe /S:host/password={}", "a/Xy9"),
        ("ALTER USER a SET PASSWORD = '{}'", "a''Xy9"),
        ("password={} user='me' db='prod'", "Xy9"),
        ('auth = {{url: "https://h", value: "{}"}}', "Xy9"),
        ("Server=h;Password={}", "two words"),
        ("db:\n  password: {}\n  user: a", "two words"),
        ("password={}", "a&Xy9"),
        ("password={}", "$uperSecret"),
        ('identified by "{}"', "two words"),
        ("Cookie: {}", "a=b; session=Xy9"),
        ("https://{}@h/a.git", "a1" * 20),
        ("use {} here", "ghp_" + "a1" * 18),
        ("use {} here", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.Xy9"),
    ],
)
def test_a_secret_with_signs_in_it_is_masked_whole(text, secret):
    assert secrets.masked_text(text.format(secret)) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "hdfs://nn:8020@cl1",
        "uploads/ann2@acme.com",
        "uploads/ann2@acme.com/a.csv",
        "HR/EMP2@LINK",
        'select token "Session" from t',
        'args = ["-password", "-verbose"]',
        "sales/orders@PROD",
        "/data/run2@PROD",
        "see http://wiki:8080 or ask ann@acme.com",
        "hdfs://host:8020/x@cl1",
        "s3://b/tokens/a@b.c",
        "file:///C:/data/x@cl1",
        "jdbc:sqlserver://h:1433;user=a@b",
        "jdbc:oracle:thin:@//db:1521/x",
        "select key from t where k='a'",
        "$$p_credentialduration=900",
        "token_url=https://h/oauth",
        "bypass=true",
        "sales.password@cl1",
        "webhdfs://h:50070@cl1/x",
        "https://{host}:{port}/users/a@b.c",
        "https://h/rates?code=US&key=id",
        "on a.account_key = b.account_key",
        "the user identified by the createdBy attribute",
        '{"displayName":"Password:","tooltip":"Type it"}',
        'password = project.findProperty("mlPassword")',
        "password=%%mlPassword%%",
        "load --password ${DB_PASS}",
        "load --password $$pwd",
        "send.bat $$FtpPassword $$FtpFolder $$Day",
        "mlFinalAuth=digest",
        "mkdir -p /data/mysql",
        "s3://b/Gate Pass=1/a.csv",
        "s3://b/x/dt=1,auth=sso/a.csv",
        "s3://b/first_pass=yes/a.csv",
        "s3://b/Bearer Bonds_EU/2024/a.csv",
        "copy t from 's3://b/auth=sso/a.csv'",
        "update t set token = s.session_id",
        'const token = cts.doc("/config/dev.json");',
    ],
)
def test_ordinary_text_stays(text):
    assert secrets.masked_text(text) == text


@pytest.mark.parametrize(
    "name",
    [
        "db_pass",
        "token_prod",
        "secret_prod",
        "apiKeyProd",
        "pwd_prod",
        "$$DBPASSWORD",
        "env.token",
        "X-Api-Key",
        "DBPASS",
        "mlPasword",
        "consumerKey",
        "Ocp-Apim-Subscription-Key",
        "password_db",
    ],
)
def test_names_of_secrets(name):
    assert secrets.is_secret(name)


@pytest.mark.parametrize(
    "name",
    [
        "$$p_credentialduration",
        "X-Partition-Key",
        "X-Author",
        "secretary",
        "passThroughAttributes",
        "credentialType",
        "OAuth Refresh URL",
        "secret_bucket",
        "auth_db",
        "pass_rate",
    ],
)
def test_names_that_only_look_like_it(name):
    assert not secrets.is_secret(name)


@given(
    st.lists(st.sampled_from([*SURROUNDINGS, *"=:'\"?&@ x", "key", "code", "://"]), max_size=4).map("".join)
)
def test_the_quick_test_misses_nothing(text):
    assert secrets.may_hold_secret(text) or not list(secrets.spans_in(text))


def test_a_message_cannot_quote_a_secret_of_the_run():
    long = "".join(f"{number:03}x" for number in range(80))
    masker = Masker(lambda: [{"parameters": [{"name": "$$pwd", "value": 'a"b'}], "token": long, "pw": "abc"}])
    assert masker.message('It is "abc", not "abcd".') == f'It is "{MASK}", not "abcd".'
    assert "001x" not in masker.message(f"It is {shown(long)}.")
    assert masker.message(f"It is {shown('a' + chr(34) + 'b')}.") == f'It is "{MASK}".'


def test_a_header_is_masked_where_it_stands_and_nowhere_else():
    view = {"headers": {"X-Partition-Key": "analytics-dev"}, "bucket": "analytics-dev"}
    masker = Masker(lambda: [view], SecretKeys(always=frozenset({"headers"})))
    assert masker.json(view) == {"headers": {"X-Partition-Key": MASK}, "bucket": "analytics-dev"}
    assert masker.at(view, ("headers", "X-Partition-Key")) == MASK


def test_what_describes_a_secret_is_none():
    view = {"credential": {"collation": "http://h/codepoint", "value": "s1"}, "index": "http://h/codepoint"}
    assert Masker(lambda: [view]).json(view) == view | {"credential": view["credential"] | {"value": MASK}}


def test_the_password_password_leaves_the_word_in_other_texts():
    view = {"testPassword": "password", "note": "Set the password first."}
    assert Masker(lambda: [view]).json(view) == view | {"testPassword": MASK}


def test_each_of_many_secrets_is_masked_whole():
    many = [f"made-up-{number}" for number in range(500)]
    assert Masker(declared=many).text("/".join(many)) == "/".join([MASK] * 500)


def test_a_secret_in_a_key_is_masked():
    assert Masker().json({"sftp://u:Xy9@h": 1}) == {f"sftp://u:{MASK}@h": 1}


def with_webhook(project, headers):
    data = definition()
    hook = {"id": 1, "name": "notify", "url": "https://h/x", "headers": headers}
    data["data"]["flows"][0]["webhookflowtasks"] = [hook]
    project.write("flow.json", json.dumps(data))


def test_operators_see_the_real_value_and_show_neither_side(project):
    with_webhook(project, {"Authorization": "s3cr3tV4lue"})
    project.case("expect: [{path: '$.webhooks[*].headers.Authorization', equals: s3cr3tV4lue}]")
    project.passes()
    for operator in (
        "equals: otherS3cret",
        "values: [otherS3cret]",
        "includes: otherS3cret",
        "one_of: [otherS3cret]",
    ):
        project.case(f"expect: [{{path: '$.webhooks[*].headers.Authorization', {operator}}}]")
        output = project.fails("--flowmap-report=report.json") + (project.path / "report.json").read_text()
        assert MASK in output and "s3cr3tV4lue" not in output and "otherS3cret" not in output


def test_forbid_sees_what_a_mask_hides(project):
    with_webhook(project, {"X-Target": "https://dev-cluster/private-path"})
    project.case("forbid: [dev-cluster]")
    output = project.fails()
    assert "error forbidden: webhook:notify" in output and "private-path" not in output


def test_a_variable_with_a_secrets_name_is_masked_where_it_is_filled_in(project):
    project.write(
        "orders.flowmap.yaml",
        "package: flow.json\nenvironments: {prod: {db_pass: s3cr3tV4lue}}\n"
        "rules: {valueImportRules: [{type: s3Bucket, on: '{{ db_pass }}', with: a}]}",
    )
    output = project.fails()
    assert f"matches `{MASK}`" in output and "s3cr3tV4lue" not in output


def test_a_password_in_a_place_is_masked_in_the_advice(project):
    data = definition()
    data["data"]["flows"][0]["outputobjects"][0]["writesettings"][0]["path"] = "sftp://u:old@dev/a.csv"
    project.write("flow.json", json.dumps(data))
    project.case(
        "source: dev\nenvironments: [prod]\n"
        "places: {storage: [{dev: 'sftp://u:old@dev', prod: 'sftp://p:s3cr3tV4lue@prod'}]}"
    )
    output = project.fails()
    assert f'"with": "p:{MASK}"' in output and "s3cr3tV4lue" not in output


@pytest.mark.parametrize(
    "operator", ["not_contains: '*s3cr3tV4lue*'", "matches: '(s3cr3tV4lue'"], ids=["wildcard", "regex"]
)
def test_a_refused_operand_for_a_secret_is_not_quoted(project, operator):
    with_webhook(project, {"Authorization": "another"})
    project.case(f"expect: [{{path: '$.webhooks[*].headers.Authorization', {operator}}}]")
    output = project.fails()
    assert MASK in output and "s3cr3tV4lue" not in output


def test_a_secret_that_only_the_item_before_it_names_is_masked():
    data = {"command": ["load", "--password", "Xy9", "--to", "prod"], "columns": ["password", "email"]}
    assert Masker().json(data) == data | {"command": ["load", "--password", MASK, "--to", "prod"]}
    assert Masker().at(data, ("command", 2)) == MASK


def test_a_word_of_a_password_stays_readable_where_the_run_has_it_in_the_open():
    masker = Masker(lambda: [{"password": "sales-Xy9z", "bucket": "s3://sales"}])
    assert masker.message("`sales` has `$Xy9z`.") == f"`sales` has `${MASK}`."


def test_a_second_address_after_a_colon_is_no_password():
    verb = "replace:s3://old:s3://new@cl1"
    assert secrets.masked_text(verb) == verb


@pytest.mark.parametrize(
    "text",
    [
        "replace~:s3a://lake-a@~:s3a://lake-b@",
        "replace~:s3a://lake-a@~:^^^s3a://lake-b@",
        '["replace~:s3a://lake-a@~:s3a://lake-b@","replace:lake-a@cl1:lake-b@dr"]',
        r'"[\"replace~s3a://lake-a~s3a://lake-b\",\"replace~:lake-a@~:lake-b@\"]"',
        "QUERY:s3a://lake@cl1->:INSERT:sales.orders@cl1:18",
    ],
)
def test_a_bucket_in_an_atlas_rule_or_name_is_no_login(text):
    assert secrets.masked_text(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "replace~:s3a://a@~:s3a://key:{}@b",
        "replace~s3a://key:{}@~s3a://",
        "replace~ftp://me@~me:{}@h",
        '["replace~s3a://a@~s3a://b@","replace~ftp://h~ftp://me:{}@h"]',
        '"sftp://me@"+server+":{}@h"',
        'concat("sftp://","me:{}@h")',
    ],
)
def test_a_password_beside_a_bucket_or_a_quote_is_still_masked(text):
    assert secrets.masked_text(text.format("Xy9")) == text.format(MASK)


@pytest.mark.parametrize(
    "name", ["api_key", "apiKey", "SSH-KEY", "license.key", "access__2_key", "signingKey", "AccessSignature"]
)
def test_a_key_is_found_in_a_text_however_its_words_are_joined(name):
    text = f"select customer_key, signup from t -- {name}=hunter2"
    assert secrets.masked_text(text) == text.replace("hunter2", MASK)


def test_no_sign_of_a_secret_has_a_dot_or_a_line_break():
    """Atlas looks for the signs in the parts of its names."""
    assert not any("." in hint or "\n" in hint for hint in (*secrets._NAME_HINTS, *secrets._SHAPE_HINTS))
