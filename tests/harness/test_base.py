import json
import re
import shutil
import subprocess

import pytest

from tests.atlas.support import members, warehouse, write_zip
from tests.harness.sample import MOVES_ALL, definition
from tests.support import FIXTURES, needs_command

pytestmark = needs_command("git")


def git(project, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *identity, *arguments], cwd=project.path, text=True)


def commit(project):
    git(project, "add", "--all")
    git(project, "commit", "--quiet", "--allow-empty", "--message=Change")


@pytest.fixture
def repository(project):
    git(project, "init", "--quiet")
    project.write(".gitignore", "*\n!*/\n!*.yaml\n!flow.json\n!/fixtures/**\n")
    project.case("cases: [{name: a}, {name: b}]")
    project.case(name="other/rates.flowmap.yaml")
    project.write("other/flow.json", json.dumps(definition()))
    commit(project)
    return project


def since(project, *arguments, ref="HEAD"):
    """The summary's lines on the base, without the commit."""
    output = project.pytest(f"--flowmap-base={ref}", *arguments, flag=None).stdout.str()
    block = re.search(r"(?m)^Since .*\n(?:(?:    |Changed: |New: |Gone: |Unreadable ).*\n)*", output)
    assert block, output
    return re.sub(r" \(\w+\):", ":", block[0], count=1).splitlines()


def replace_in(project, name, old, new):
    file = project.path / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_nothing_differs_on_any_platform_while_nothing_has_changed(repository):
    shutil.copytree(FIXTURES, repository.path / "fixtures")
    commit(repository)
    (line,) = since(repository)
    assert re.fullmatch(r"Since HEAD: \d\d+ tests unchanged\.", line)


def test_a_changed_rule_is_told_once_by_what_it_does(repository):
    replace_in(repository, "orders.flowmap.yaml", "lake-prod", "lake-live")
    assert since(repository) == [
        "Since HEAD: 2 tests changed, 1 unchanged.",
        "Changed: orders.flowmap.yaml::a",
        "Changed: orders.flowmap.yaml::b",
        "    ~ input:customers.csv",
        "    ~   storage: s3://lake-prod/in/customers.csv → s3://lake-live/in/customers.csv",
        "    ~ input:orders.csv",
        "    ~   storage: s3://lake-prod/in/orders.csv → s3://lake-live/in/orders.csv",
        "    ~ output:Clean orders",
        "    ~   storage: s3://lake-prod/out/clean.csv → s3://lake-live/out/clean.csv",
    ]


def test_a_recipe_that_loses_a_step_is_told_and_a_re_export_is_not(repository):
    def export(*verbs):
        flow = definition()
        steps = [{"task": {"kind": "task", "type": verb, "parameters": {}}} for verb in verbs]
        flow["data"]["flows"][0]["recipes"][-1]["steps"] = steps
        flow["metadata"]["exportedAt"] = next(times)
        repository.write("other/flow.json", json.dumps(flow))

    times = iter(["morning", "noon", "evening"])
    export("Header", "Deduplicate")
    commit(repository)
    export("Header", "Deduplicate")
    assert since(repository) == ["Since HEAD: 3 tests unchanged."]
    export("Header")
    assert since(repository)[2:] == ["    ~ recipe:Clean orders", "    -   steps[1]: Deduplicate"]


def test_a_change_of_the_table_of_places_is_told_for_its_environment(repository):
    project_file = """
        source: dev
        environments: {staging: {id: 1}, prod: {id: 2}}
        derive: true
        target: {deployment: "{{ id }}"}
        places:
          storage: [{dev: s3://lake-dev, staging: s3://lake-stg, prod: s3://lake-prod}]
          connections: [{dev: warehouse, staging: 5, prod: 7}]
    """
    repository.write("other/flowmap.yaml", project_file)
    repository.write("other/rates.flowmap.yaml", "package: flow.json")
    commit(repository)
    replace_in(repository, "other/flowmap.yaml", "lake-stg", "lake-test")
    assert since(repository, "other")[:2] == [
        "Since HEAD: 1 test changed, 1 unchanged.",
        "Changed: other/rates.flowmap.yaml::rates[staging]",
    ]


def test_entities_that_get_other_names_are_told_by_their_cluster_alone(repository):
    shutil.copytree(FIXTURES / "atlas", repository.path / "fixtures/atlas")
    commit(repository)
    replace_in(repository, "fixtures/atlas/replication.flowmap.yaml", "SET: dr", "SET: west")
    lines = since(repository, "-k", "everything")
    assert {line for line in lines[2:] if "hive_" not in line} == {"    ~   cluster: dr → west"}


def test_a_rule_that_is_only_respelled_changes_nothing(repository):
    replace_in(repository, "orders.flowmap.yaml", "on: lake-dev", "on: /^lake-dev$/")
    assert since(repository) == ["Since HEAD: 3 tests unchanged."]


def test_findings_that_come_and_go_are_told_and_the_verdict_is_the_work_trees(repository):
    repository.case("forbid: [customers]\ncases: [{name: a}, {name: b}]")
    assert "    + error forbidden: input:customers.csv" in since(repository)
    repository.fails("--flowmap-base=HEAD", count=2, passed=1)
    commit(repository)
    repository.case("cases: [{name: a}, {name: b}]")
    assert "    - error forbidden: input:customers.csv" in since(repository)
    repository.passes("--flowmap-base=HEAD", count=3)


def test_new_and_gone_tests(repository):
    repository.case("cases: [{name: a}, {name: c}]")
    shutil.rmtree(repository.path / "other")
    lines = since(repository)
    assert lines[:2] == ["Since HEAD: 1 test new, 2 gone, 1 unchanged.", "New: orders.flowmap.yaml::c"]
    assert "    +   storage: s3://lake-prod/in/orders.csv" in lines
    assert lines[-2:] == ["Gone: orders.flowmap.yaml::b", "Gone: other/rates.flowmap.yaml::rates"]


@pytest.mark.parametrize(
    "selection", [["-k", "rates"], ["other"], ["orders.flowmap.yaml::a"]], ids=["-k", "folder", "test id"]
)
def test_a_test_that_is_not_selected_is_not_gone(repository, selection):
    assert since(repository, *selection) == ["Since HEAD: 1 test unchanged."]


@pytest.mark.parametrize(
    ("name", "said"),
    [("other/rates.flowmap.yaml", "  other/rates.flowmap.yaml:"), ("other/flow.json", "  other/flow.json:")],
    ids=["case file", "package"],
)
def test_what_is_unreadable_at_the_base_is_named_and_fails_nothing(repository, name, said):
    good = (repository.path / name).read_text()
    repository.write(name, good[:-9] + "{[")
    commit(repository)
    repository.write(name, good)
    tally, heading, reason = since(repository)
    assert tally == "Since HEAD: 1 test unreadable at the base, 2 unchanged."
    assert heading == "Unreadable at the base: other/rates.flowmap.yaml::rates"
    assert said in reason
    repository.passes("--flowmap-base=HEAD", count=3)


def test_a_secret_is_masked_on_both_sides(repository):
    for password in ("hunter2-old", "hunter2-new"):
        commit(repository)
        rule = f"    - {{type: fileLocation, on: /clean.csv/, with: 'clean.csv?password={password}'}}\n"
        repository.write("other/rates.flowmap.yaml", MOVES_ALL + rule)
    text = "\n".join(since(repository))
    assert "a secret changed" in text and "hunter2" not in text


def test_the_work_tree_and_the_repository_are_left_alone(repository):
    def files():
        paths = [*repository.path.glob(".git/**/*"), *repository.path.rglob("*.yaml")]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}

    replace_in(repository, "orders.flowmap.yaml", "lake-prod", "lake-live")
    git(repository, "add", "--all")
    replace_in(repository, "orders.flowmap.yaml", "lake-live", "lake-next")
    before = files()
    assert "lake-prod/in/orders.csv → s3://lake-next" in "\n".join(since(repository))
    assert files() == before


def test_files_that_an_archive_would_leave_out_are_there(repository):
    repository.write(".gitattributes", "*.json export-ignore\n")
    git(repository, "add", "--force", ".gitattributes")
    commit(repository)
    assert since(repository) == ["Since HEAD: 3 tests unchanged."]


def test_xdist_gives_the_same_result(repository):
    replace_in(repository, "other/rates.flowmap.yaml", "lake-prod", "lake-live")
    repository.case("cases: [{name: a}, {name: c}]")
    alone = since(repository)
    assert alone[0] == "Since HEAD: 1 test changed, 1 new, 1 gone, 1 unchanged."
    assert since(repository, "-n2") == alone


def refusal(project, ref):
    result = project.pytest(f"--flowmap-base={ref}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    return result.stderr.str()


@pytest.mark.parametrize(
    ("ref", "said"),
    [("nowhere", "`git fetch`"), ("--all", "no revision `--all`"), ("", "is empty")],
    ids=["unknown", "like an option", "blank"],
)
def test_a_revision_that_does_not_exist_is_refused(repository, ref, said):
    assert said in refusal(repository, ref)


def test_a_shallow_clone_is_told_how_to_get_the_history(repository, monkeypatch):
    commit(repository)
    git(repository, "clone", "--quiet", "--depth=1", repository.path.as_uri(), "clone")
    monkeypatch.chdir("clone")
    assert "fetch-depth: 0" in refusal(repository, "HEAD~1")


def test_without_a_repository_or_without_git(project, monkeypatch):
    project.case()
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.path.parent))
    monkeypatch.setenv("LC_ALL", "C")
    assert "not a git repository" in refusal(project, "HEAD")
    monkeypatch.setenv("PATH", "")
    assert "Install git" in refusal(project, "HEAD")


def test_another_deployment_is_a_change(repository):
    repository.case("target: {deployment: 4}")
    commit(repository)
    repository.case("target: {deployment: 5}")
    assert since(repository)[2:] == ["    ~ target", '    ~   deployment: "4" → "5"']


def test_another_option_of_the_import_is_a_change(repository):
    write_zip(repository.path, members(warehouse())).rename(repository.path / "hive.zip")
    git(repository, "add", "--force", "hive.zip")
    repository.write("hive.flowmap.yaml", "package: hive.zip")
    commit(repository)
    repository.write(
        "hive.flowmap.yaml", "package: hive.zip\nrules: {options: {updateTypeDefinition: false}}"
    )
    assert '    ~   updateTypeDefinition: null → "false"' in since(repository)


def test_a_written_database_is_not_taken_for_the_one_that_is_read(repository):
    shutil.copytree(FIXTURES / "datahub/library", repository.path / "fixtures/library")
    case = "package: fixtures/library\nrules: {properties: {mlFinalDbName: %s, mlStagingDbName: middle}}"
    repository.write("hub.flowmap.yaml", case % "first")
    commit(repository)
    repository.write("hub.flowmap.yaml", case % "second")
    edits = {line.partition(": ")[2] for line in since(repository) if "database[" in line}
    assert edits == {"first → second"}


@pytest.mark.parametrize("package", ["{root}/flow.json", "{root}/fl*.json", "link.json", "linked/flow.json"])
def test_a_package_is_read_at_the_base_however_it_is_named(repository, package):
    (repository.path / "link.json").symlink_to(repository.path / "flow.json")
    (repository.path / "linked").symlink_to(".")
    repository.write(
        "orders.flowmap.yaml", MOVES_ALL.replace("flow.json", package.format(root=repository.path))
    )
    git(repository, "add", "--force", "link.json", "linked")
    commit(repository)
    replace_in(repository, "flow.json", "clean.csv", "other.csv")
    assert since(repository, "orders.flowmap.yaml")[0] == "Since HEAD: 1 test changed."


def test_rules_with_an_absolute_path_are_read_at_the_base(repository):
    rules = repository.write("rules.yaml", MOVES_ALL.partition("rules:")[2])
    repository.write("orders.flowmap.yaml", f"package: flow.json\nrules: {rules}")
    commit(repository)
    replace_in(repository, "rules.yaml", "lake-prod", "lake-live")
    assert since(repository)[0] == "Since HEAD: 1 test changed, 1 unchanged."


def test_a_package_outside_the_repository_is_not_called_unchanged(repository, tmp_path_factory):
    outside = shutil.copy(repository.path / "flow.json", tmp_path_factory.mktemp("outside"))
    repository.write("orders.flowmap.yaml", MOVES_ALL.replace("flow.json", outside))
    commit(repository)
    assert "is outside the repository" in since(repository)[-1]


def test_inside_a_hook_of_a_linked_work_tree(repository, tmp_path_factory, monkeypatch):
    linked = tmp_path_factory.mktemp("linked") / "tree"
    git(repository, "worktree", "add", "--quiet", str(linked), "-b", "other")
    monkeypatch.setenv("GIT_DIR", str(repository.path / ".git/worktrees/tree"))
    monkeypatch.setenv("GIT_INDEX_FILE", "index")
    monkeypatch.chdir(linked / "other")
    assert since(repository) == ["Since HEAD: 1 test unchanged."]


def test_only_the_files_that_cases_need_are_checked_out(repository):
    shutil.copytree(FIXTURES, repository.path / "fixtures")
    for folder in (".", "other", "fixtures/informatica/prod", "fixtures/trifacta/packages"):
        repository.write(f"{folder}/video.bin", "x")
    repository.write(".gitattributes", "video.bin filter=big\n")
    git(repository, "add", "--force", ".gitattributes", "video.bin", "other/video.bin")
    commit(repository)
    for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        git(repository, "config", f"filter.big.{key}", value)
    (line,) = since(repository)
    assert re.fullmatch(r"Since HEAD: \d\d+ tests unchanged\.", line)


def test_a_needed_file_goes_through_its_filter(repository):
    for key in ("smudge", "clean"):
        git(repository, "config", f"filter.hidden.{key}", "tr a-zA-Z n-za-mN-ZA-M")
    repository.write(".gitattributes", "flow.json filter=hidden\n")
    git(repository, "add", "--force", ".gitattributes")
    git(repository, "add", "--renormalize", ".")
    commit(repository)
    assert since(repository) == ["Since HEAD: 3 tests unchanged."]


def test_a_link_that_now_leads_to_another_package(repository):
    link = repository.path / "current"
    link.symlink_to(".")
    repository.write("orders.flowmap.yaml", MOVES_ALL.replace("flow.json", f"{link}/flow.json"))
    replace_in(repository, "other/flow.json", "clean.csv", "other.csv")
    git(repository, "add", "--force", "current")
    commit(repository)
    link.unlink()
    link.symlink_to("other")
    assert since(repository, "orders.flowmap.yaml")[0] == "Since HEAD: 1 test changed."


def test_the_errors_of_a_new_test_come_before_all_else(repository):
    replace_in(repository, "orders.flowmap.yaml", "lake-prod", "lake-live")
    repository.case("forbid: [sales]\nexpect: [{path: $.platform, equals: atlas}]", name="wrong.flowmap.yaml")
    lines = since(repository, "--flowmap-report=r.html", "--flowmap-report=r.md")
    assert lines[1:3] == ["New: wrong.flowmap.yaml::wrong", "    + error forbidden: input:rates"]
    assert lines[3].startswith("    + error assertion: ")
    for name in ("r.html", "r.md"):
        assert "+ error forbidden: input:rates" in (repository.path / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("text", ["package: missing.json", "["], ids=["its package", "its case file"])
def test_a_new_test_that_cannot_be_read_is_new_and_says_why(repository, text):
    repository.write("broken.flowmap.yaml", text)
    tally, name, error = since(repository)
    assert (tally, name) == ("Since HEAD: 1 test new, 3 unchanged.", "New: broken.flowmap.yaml::broken")
    assert error.startswith("    + error input: ")


def two_packages_in_a_project(project, bucket):
    project.write("flowmap.yaml", "environments: [prod]")
    project.case()
    project.write("other/flow.json", json.dumps(definition(bucket="pond-dev")))
    rules = MOVES_ALL.replace("lake-dev", "pond-dev").replace("lake-prod", bucket)
    project.write("other/rates.flowmap.yaml", rules)


def test_an_error_across_tests_is_listed_while_it_is_new(repository):
    two_packages_in_a_project(repository, "pond-prod")
    commit(repository)
    two_packages_in_a_project(repository, "lake-prod")
    assert since(repository)[:3] == [
        "Since HEAD: 2 tests changed, 1 unchanged.",
        "Changed: flowmap.yaml::together",
        "    + error collision: output:Clean orders",
    ]
    commit(repository)
    assert since(repository) == ["Since HEAD: 3 tests unchanged."]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("other/rates.flowmap.yaml", "rules:", "rulez:"), ("other/flow.json", '"data"', "data data")],
    ids=["case", "package"],
)
def test_a_test_that_the_change_makes_unreadable_is_listed_with_its_error(repository, name, old, new):
    replace_in(repository, name, old, new)
    lines = since(repository)
    assert lines[1].startswith("Changed: other/rates.flowmap.yaml") and "+ error input: " in lines[2]
    commit(repository)
    assert since(repository) == ["Since HEAD: 2 tests unchanged, 1 not compared."]
