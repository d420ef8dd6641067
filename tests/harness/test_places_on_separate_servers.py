"""The key `servers`, and connections that have one name in several environments."""

import pytest

from pytest_flowmap import FlowmapError, run
from pytest_flowmap.model.servers import ONE_SERVER, Servers
from tests.harness.test_placing import Bare, at, checked, connection, row, table
from tests.support import FIXTURES

SEPARATE = Servers(None)
ONE_LAB = Servers((("dev", "lab"), ("staging", "lab"), ("prod", "live")))
ONE_LIVE = Servers((("dev", "lab"), ("staging", "live"), ("prod", "live")))
WITH_THE_SOURCE = Servers((("dev", "lab"), ("staging", "live"), ("prod", "lab")))
KEPT = connection("Warehouse", "Warehouse")
NO_ROW = {"storage": [row("s3://a", "s3://b", "s3://c")]}
EQUAL_NAMES = {"connections": [row("Warehouse", "Warehouse", "Warehouse")]}
EQUAL_DATABASES = {"databases": [row("HR", "HR", "HR")]}
ONE_CLUSTER = {"same": {"environments": ["staging", "prod"], "reason": "One cluster."}}


def through(connection, name="s.t", **more):
    return [connection, table(name, name, "write", behind=connection, is_relative=name == "s.t", **more)]


CASES = {
    "a kept name needs no row": (through(KEPT), NO_ROW, SEPARATE, []),
    "on one server it does": (through(KEPT), NO_ROW, ONE_SERVER, ["unplaced"]),
    "a server of its own": (through(KEPT), NO_ROW, ONE_LAB, []),
    "the source's server": (through(KEPT), NO_ROW, WITH_THE_SOURCE, ["unplaced"]),
    "a server that staging shares": (through(KEPT), NO_ROW, ONE_LIVE, ["unplaced"]),
    "a runtime": ([at("Agents", "Agents", None, "runtime")], NO_ROW, SEPARATE, []),
    "a path on the agent": ([at("/srv/a", "/srv/a", "write", is_local=True)], NO_ROW, SEPARATE, []),
    "a path named after the source": (
        [at("/dev/a", "/dev/a", is_local=True)],
        NO_ROW,
        SEPARATE,
        ["unplaced"],
    ),
    "the source's name": ([connection("Dev_Oracle", "Dev_Oracle")], NO_ROW, SEPARATE, ["unplaced"]),
    "another name": ([connection("Warehouse", "Other")], NO_ROW, SEPARATE, ["unplaced"]),
    "a row is still enforced": (
        [KEPT],
        {"connections": [row("Warehouse", "S", "P")]},
        SEPARATE,
        ["misplaced"],
    ),
    "a bucket still needs a row": (
        [at("s3://x/a", "s3://x/a", is_global=True)],
        NO_ROW,
        SEPARATE,
        ["unplaced"],
    ),
    "a database still needs a row": (through(KEPT, "HR.s.t"), NO_ROW, SEPARATE, ["unplaced"]),
    "equal databases on two servers": (through(KEPT, "HR.s.t"), EQUAL_DATABASES, SEPARATE, []),
    "equal databases in one cloud": (
        through(KEPT, "HR.s.t", is_hosted=True),
        EQUAL_DATABASES,
        SEPARATE,
        ["collision"],
    ),
    "equal databases in one cloud, behind connections with other names": (
        through(connection("Warehouse", "Live"), "HR.s.t", is_hosted=True),
        EQUAL_DATABASES | {"connections": [row("Warehouse", "Staging", "Live")]},
        SEPARATE,
        ["collision"],
    ),
    "equal schemas behind one connection of one server": (
        through(connection("Warehouse", "Live")),
        {"databases": [row("d", "s", "s")], "connections": [row("Warehouse", "Live", "Live") | ONE_CLUSTER]},
        ONE_LIVE,
        ["collision"],
    ),
    "equal names on two servers": (through(KEPT), EQUAL_NAMES, SEPARATE, []),
    "equal names on one server": ([KEPT], EQUAL_NAMES, ONE_SERVER, ["invalid-row"]),
    "equal names in the lab": ([KEPT], EQUAL_NAMES, ONE_LAB, ["invalid-row"]),
    "equal names with a reason": (
        through(KEPT),
        {"connections": [row("Warehouse", "W2", "Warehouse") | {"same": "Each has its own."}]},
        ONE_SERVER,
        [],
    ),
    "equal names that have the source's": (
        [connection("Dev_SF", "Dev_SF")],
        {"connections": [row("Dev_SF", "Stg_SF", "Dev_SF")]},
        SEPARATE,
        ["invalid-row"],
    ),
}


@pytest.mark.parametrize(("locations", "rows", "servers", "codes"), CASES.values(), ids=CASES)
def test_a_location(locations, rows, servers, codes):
    assert [finding.code for finding in checked(Bare(locations), rows, servers)] == codes


@pytest.mark.parametrize("rows", [NO_ROW, EQUAL_NAMES], ids=["no row", "equal names"])
def test_the_message_suggests_separate_servers(rows):
    (finding,) = checked(Bare([KEPT]), rows)
    assert "`servers: separate`" in finding.message


@pytest.mark.parametrize(
    ("kind", "code"), [("connection", "missing-connection"), ("runtime", "missing-reference")]
)
def test_a_kept_name_must_be_among_those_that_the_target_lists(kind, code):
    prediction = Bare([at("Main", "Main", None, kind)])
    prediction.names_in_target = lambda kind: ["Main"]
    assert checked(prediction, NO_ROW, SEPARATE) == []
    prediction.names_in_target = lambda kind: ["Mainn"]
    (finding,) = checked(prediction, NO_ROW, SEPARATE)
    assert (finding.code, "Did you mean `Mainn`?" in finding.message) == (code, True)


EXPORT = f"package: {FIXTURES / 'informatica/export'}\nsource: dev\nenvironments: [prod]\n"


@pytest.mark.parametrize("servers", ["separate", "{dev: lab, prod: live}"])
@pytest.mark.parametrize(
    "places", ["places: {names: ['vpc-{{ env }}']}\n", ""], ids=["with a table", "without"]
)
def test_a_case_file(project, servers, places):
    project.write("sales.param", "$$region=ALL")
    case = f"{EXPORT}{places}rules: {{parameterFile: sales.param}}\n"
    project.write("a.flowmap.yaml", case)
    project.fails()
    project.write("a.flowmap.yaml", f"{case}servers: {servers}")
    assert ("Sandbox_Oracle" if places else "target.connections") in project.passes().partition(
        "Not checked"
    )[2]


@pytest.mark.parametrize(
    ("source", "servers"),
    [("sandbox", "separate"), ("dev", {"dev": "lab", "staging": "live", "prod": "live"})],
    ids=["it has the source's name", "staging would keep it too"],
)
def test_a_name_that_may_not_be_kept_fails_without_a_table_too(project, source, servers):
    rules = {"parameterFile": project.write("sales.param", "$$region=ALL")}
    keys = {"source": source, "environment": "prod", "servers": servers, "rules": rules}
    assert {error.code for error in run(FIXTURES / "informatica/export", **keys).errors} == {"untouched"}


BAD = {
    "seperate": "Did you mean `separate`?",
    "true": "Choose from `separate`",
    "[dev, prod]": "`servers`",
    "{dev: lab}": "does not say on which server `prod` runs",
    "{dev: lab, prd: live}": "Is it the same as `prd`?",
    "{dev: lab, prod: }": "does not say on which server `prod` runs",
    "{dev: lab, prod: ''}": "does not say on which server `prod` runs",
}


@pytest.mark.parametrize(("servers", "said"), BAD.items())
def test_bad_input_gets_its_line_and_its_fix(project, servers, said):
    project.write("a.flowmap.yaml", f"{EXPORT}servers: {servers}")
    result = project.pytest()
    (line,) = {line for line in result.outlines if line.startswith("a.flowmap.yaml:4: ")}
    assert result.ret and said in line


def test_the_name_of_a_server_ignores_case(project):
    project.write(
        "a.flowmap.yaml", EXPORT + "places: {names: ['vpc-{{ env }}']}\nservers: {dev: Lab, prod: lab}"
    )
    assert "error unplaced" in project.fails()


def test_a_list_of_servers_needs_the_environments():
    with pytest.raises(FlowmapError, match="needs `source` and `environments`"):
        run(FIXTURES / "informatica/export", servers={"dev": "lab", "prod": "live"})
