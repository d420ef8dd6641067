"""`places` as a CSV file."""

import json

import pytest

from pytest_flowmap import FlowmapError, run
from tests.trifacta import build

CLEAN = "kind,dev,prod,shared\nstorage,s3://in-dev,s3://in-prod,\nstorage,,,s3://ref\n"
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "a title": "Places, by kind;;\n\n" + CLEAN.replace(",", ";"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "capitals and spaces": CLEAN.replace("kind,dev,prod,shared", "Kind, DEV ,Prod,Shared").replace(
        "storage", "Storage"
    ),
    "quotes": "\n".join(",".join(f'"{field}"' for field in line.split(",")) for line in CLEAN.splitlines()),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "notes": "kind,dev,prod,shared,notes\nstorage,s3://in-dev,s3://in-prod,,see *\nstorage,,,s3://ref,\n",
    "another column": "kind,dev,prod,shared,team\nstorage,s3://in-dev,s3://in-prod,,a\nstorage,,,s3://ref,b\n",
    "a tick": "kind,dev,prod,shared\nstorage,s3://in-dev,s3://in-prod,no\nstorage,s3://ref,,yes\n",
}
WRONG = {
    "no header": ("storage,s3://a,s3://b\n", "p.csv:1: The table needs a header"),
    "a kind": (
        "kind,dev,prod\n\nstorge,s3://a,s3://b\n",
        "p.csv:3: Unknown kind of place `storge`. Did you mean",
    ),
    "an open quote": (CLEAN + 'storage,"s3://b,,\nstorage,s3://c,,\n', "p.csv:4: This is not valid CSV"),
    "a rounded id": (CLEAN + "names,1.11122E+11,2,3\n", "p.csv:4: The spreadsheet has rounded an id"),
    "a missing value": (CLEAN + "storage,s3://b,,\n", "p.csv:4: This row has no value for `prod`"),
    "a stray separator": (CLEAN + "storage,s3://b,s3://c,,d\n", "p.csv:4: This row has more values"),
    "a column twice": ("kind,dev,prod,prod\n", "p.csv:1: The header has the column `prod` twice"),
    "no rows": ("kind,dev,prod\n", "no rows"),
}


@pytest.fixture
def promote(tmp_path):
    flow = build.nested(build.file_input("s3://ref/a.csv"), build.file_output("s3://in-dev/b.csv"))
    (tmp_path / "flow.json").write_text(json.dumps(flow))

    def promote(text):
        (tmp_path / "p.csv").write_bytes(text.encode())
        return run(
            tmp_path / "flow.json", places=tmp_path / "p.csv", source="dev", environment="prod", derive=True
        )

    return promote


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_however_it_was_saved(promote, text):
    result = promote(text)
    assert result.findings == []
    assert result.find("$.locations[*].after") == ["s3://ref/a.csv", "s3://in-prod/b.csv"]


@pytest.mark.parametrize(("text", "said"), WRONG.values(), ids=WRONG)
def test_bad_input_gets_its_line(promote, text, said):
    with pytest.raises(FlowmapError) as error:
        promote(text)
    assert said in str(error.value)


def test_a_fault_of_a_row_points_at_its_line(promote):
    (error,) = promote("Places\n" + CLEAN.replace("s3://in-prod", "s3://tbd")).errors
    assert (error.code, error.position.file.name, error.position.line) == ("invalid-row", "p.csv", 3)


def test_a_cases_row_replaces_an_inherited_one(project, promote, tmp_path):
    project.write("flow.json", (tmp_path / "flow.json").read_text())
    project.write("p.csv", CLEAN)
    project.write("flowmap.yaml", "source: dev\nenvironments: [prod]\nderive: true\nplaces: p.csv")
    own = "places: {storage: [{dev: s3://in-dev, prod: s3://special}]}"
    project.write(
        "a.flowmap.yaml",
        f"package: flow.json\n{own}\nexpect: [{{path: '$.outputs[*].bucket', equals: special}}]",
    )
    project.passes(count=2)


@pytest.mark.parametrize(
    "written",
    ["{environments: [dev, test], reason: A lab.}", "environments: [Dev,\xa0Test], reason: A lab, for cost."],
)
def test_same_can_be_for_some_environments(promote, written):
    def codes(prod):
        rows = f'storage,s3://in-dev,s3://in-dev,{prod},,"{written}"\nstorage,,,,s3://ref,\n'
        return {finding.code for finding in promote(f"kind,dev,test,prod,shared,same\n{rows}").errors}

    assert codes("s3://in-prod") == set()
    assert "collision" in codes("s3://in-dev")


def test_same_that_cannot_be_read_gives_its_line(promote):
    with pytest.raises(FlowmapError, match=r"p\.csv:2: Under `same`, write a reason"):
        promote('kind,dev,prod,same\nstorage,s3://a,s3://b,"{environments: [dev"\n')
