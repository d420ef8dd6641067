import json

import pytest

from tests.harness.sample import definition

GOLDEN = "golden/orders/orders.json"


def recorded(project, text="golden: true"):
    project.case(text)
    project.passes("--flowmap-update")
    return project.path / GOLDEN


def edit(file, change):
    stored = json.loads(file.read_text(encoding="utf-8"))
    change(stored["value"])
    file.write_text(json.dumps(stored), encoding="utf-8")


def test_a_missing_golden_fails_and_is_written_only_on_request(project):
    project.case("golden: true")
    assert "is missing" in project.fails()
    assert not (project.path / "golden").exists()
    assert GOLDEN in project.passes("--flowmap-update")
    project.passes()
    assert "Wrote" not in project.passes("--flowmap-update")


def test_the_bytes_of_the_current_format(project):
    project.write("flow.json", json.dumps(definition(first_name="café.csv")))
    file = recorded(project, "golden: {path: '$.recipes[0]', ignore: [$.flow]}")
    assert file.read_bytes().decode() == (
        '{\n  "format": 5,\n  "value": {\n    "id": 104,\n    "name": "Clean orders",\n'
        '    "primaryInput": "café.csv"\n  }\n}\n'
    )


def test_the_default_golden_is_the_view(project):
    value = json.loads(recorded(project).read_text())["value"]
    assert value.keys() == {"inputs", "outputs", "recipes", "connections", "parameters", "webhooks"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_line_ends_and_encoding_do_not_matter(project, encoding):
    file = recorded(project)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    project.passes()


EDITS = {
    "type": (
        lambda inputs: inputs[1].update(bucket=True),
        "input `orders.csv`: bucket\n      golden  true\n",
    ),
    "value": (lambda inputs: inputs[0].update(bucket="x"), "input `customers.csv`: bucket"),
    "field": (lambda inputs: inputs[0].pop("host"), "input `customers.csv`: host is not in the golden"),
    "control character": (lambda inputs: inputs[2].update(dbPath=["sales\r"]), r'"sales\r"'),
    "lines": (lambda inputs: inputs[1].update(path="a\n/in/orders.csv"), "line 1:\n      -       a\n"),
    "added": (lambda inputs: inputs.pop(1), "input `orders.csv` is not in the golden"),
    "removed": (lambda inputs: inputs.insert(0, {"name": "old"}), "input `old` is only in the golden"),
    "renamed": (lambda inputs: inputs[1].update(name="old"), 'input `orders.csv`: name\n      golden  "old"'),
    "order": (list.reverse, "the same items, in another order"),
    "no subject": (lambda inputs: inputs.append(3), "$.inputs[0] is only in the golden: 3"),
}


@pytest.mark.parametrize(("change", "said"), EDITS.values(), ids=EDITS)
def test_one_difference_is_reported_once_and_by_name(project, change, said):
    edit(recorded(project), lambda view: change(view["inputs"]))
    output = project.fails()
    assert said in output
    assert output.count("input `") <= 1


def test_one_change_among_very_many_subjects_is_named(project):
    project.write("flow.json", json.dumps(definition(extra_files=1100)))
    edit(recorded(project), lambda view: view["inputs"][0].update(bucket="x"))
    output = project.fails()
    assert "input `10.csv`: bucket" in output and output.count("input `") == 1


def test_a_failing_case_writes_nothing(project):
    project.case("golden: true\nforbid: [lake-prod]")
    assert "not written" in project.fails("--flowmap-update")
    assert not (project.path / "golden").exists()


def test_ignore_leaves_out_only_what_it_names(project):
    file = recorded(project, "golden: {path: $.inputs, ignore: ['$.inputs[*].id', '$.inputs[2]']}")
    value = json.loads(file.read_text())["value"]
    assert [("id" in item, item["name"]) for item in value] == [
        (False, "orders.csv"),
        (False, "customers.csv"),
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("{ignore: ['$.inputs[*].idd']}", "`ignore[0]` matches nothing"),
        ("{ignore: [$.changes]}", "nothing inside the golden"),
        ("{path: $.inputs, ignore: ['$.inputs[*]']}", "leaves nothing"),
        ("{path: $.input}", "`path` matches nothing"),
        ("{ignores: []}", "Did you mean `ignore`"),
    ],
)
def test_a_mask_or_path_that_misses_fails_even_when_updating(project, options, said):
    project.case(f"golden: {options}")
    assert said in project.fails("--flowmap-update")
    assert not (project.path / "golden").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"format": 99, "value": {}}', "format 99"),
        ('{"format": true, "value": {}}', "format true"),
        ('[{"type": "s3Bucket"}]', "not a golden"),
        ("{\n<<<<<<< HEAD\n", "orders.json:2: The file has merge-conflict markers"),
    ],
)
def test_what_is_not_a_known_golden_is_never_overwritten(project, content, said):
    project.case("golden: true")
    file = project.write(GOLDEN, content)
    assert said in project.fails()
    assert said in project.fails("--flowmap-update")
    assert file.read_text() == content


def test_names(project):
    project.case("""
        golden: true
        cases:
          - {name: Q1 / ../Données 2.0, environments: {prod: {}}}
          - {name: elsewhere, golden: {file: kept/here.json}}
    """)
    project.passes("--flowmap-update", count=2)
    assert (project.path / "golden/orders/q1-..-données-2.0-prod-.json").is_file()
    assert (project.path / "kept/here.json").is_file()


def test_two_tests_never_share_a_golden(project):
    project.case("golden: true\ncases: [{name: a b}, {name: A-B}]")
    assert "would share the golden" in project.fails("--flowmap-update")
    project.case("golden: {file: one.json}")
    project.case("golden: {file: sub/../ONE.json}", "other.flowmap.yaml")
    assert "would share the golden" in project.fails("--flowmap-update", count=2)
    assert not list(project.path.rglob("[oO][nN][eE].json"))


def test_a_file_with_the_same_stem_counts_even_when_it_is_not_run(project):
    for name in ("orders.flowmap.yaml", "Orders.flowmap.yml"):
        project.case("golden: true", name)
    assert "would share the golden" in project.fails("--flowmap-update", "orders.flowmap.yaml")


def test_undeclared_goldens_are_listed_and_kept(project):
    project.case("golden: true\ncases: [{name: a}, {name: b}, {name: c}]")
    project.case("golden: true", "other.flowmap.yaml")
    project.passes("--flowmap-update", count=4)
    project.case("golden: true\ncases: [{name: a}, {name: b}]")
    output = project.passes("orders.flowmap.yaml::a", "--flowmap-update")
    assert "Goldens that no case declares:\n    golden/orders/c.json\n" in output
    assert output.count(".json") == 1
    assert (project.path / "golden/orders/c.json").exists()


def test_a_full_disk_leaves_the_old_golden_whole(project, monkeypatch):
    file = recorded(project)
    edit(file, lambda view: view["inputs"].pop())
    before = file.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert "No space left on device" in project.fails("--flowmap-update")
    assert file.read_bytes() == before
    assert [entry.name for entry in file.parent.iterdir()] == [file.name]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("golden/orders/test_more.py", "def test_more(): assert False"),
        ("golden/test_more.py", "def test_more(): assert False"),
        ("golden/orders/more.flowmap.json", "{}"),
        ("golden/other/more.flowmap.json", "{}"),
    ],
)
def test_a_test_among_the_goldens_still_runs(project, name, text):
    project.case("golden: true")
    project.passes("--flowmap-update")
    project.write(name, text)
    project.pytest().assert_outcomes(passed=1, failed=1)
