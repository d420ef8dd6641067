"""Laws that hold between features, on every platform. When one fails, fix the mechanism and add no case."""

import ast
import json
import re
from random import Random

import pytest

from benchmarks.accuracy.table import OTHER, TESTED
from pytest_flowmap import FlowmapError, run, run_case
from tests.laws.promotions import ENVIRONMENTS, Promotion, naming_for, plan_for
from tests.laws.real import RealPromotion, over_real_packages
from tests.support import ROOT

PLATFORMS = pytest.mark.parametrize("platform", ["trifacta", "atlas", "datahub", "informatica"])
SEEDS = range(25)
ABOUT_INTENT = {"untouched", "leftover", "misplaced", "unplaced"}


def errors_of(result):
    return {(error.code, error.subject) for error in result.errors}


def whatever_their_names(result, names):
    """The errors, with what each name stands for in its place."""
    meanings = {name: f"<{thing} {env}>" for thing, own in names.items() for env, name in own.items()}
    pattern = "|".join(sorted(meanings, key=len, reverse=True))
    in_a_subject = re.compile(
        rf"(?<![\w/-])(?:{pattern})(?=@)|(?<=://)(?:{pattern})(?=/)|(?<=[@:])(?:{pattern})$"
    )
    return {
        (code, in_a_subject.sub(lambda name: meanings[name[0]], subject))
        for code, subject in errors_of(result)
    }


@PLATFORMS
def test_the_generated_promotions_are_right_and_wrong_as_planned(platform, tmp_path):
    verdicts = set()
    for seed in SEEDS:
        plan = plan_for(seed)._replace(overreaches=False)
        right = plan._replace(sent_to=dict.fromkeys(plan.sent_to, "prod"), named_in_code=("shared", "dev"))
        assert Promotion(platform, right, naming_for(seed), tmp_path / f"right{seed}").run().errors == [], (
            seed
        )
        verdicts.add(bool(Promotion(platform, plan, naming_for(seed), tmp_path / str(seed)).run().errors))
    assert verdicts == {True, False}


@PLATFORMS
def test_names_do_not_matter(platform, tmp_path):
    for seed in SEEDS:
        errors = []
        for number in range(3):
            names = naming_for(f"{seed} {number}")
            promotion = Promotion(platform, plan_for(seed), names, tmp_path / f"{seed}-{number}")
            errors.append(whatever_their_names(promotion.run(), names))
        assert errors[0] == errors[1] == errors[2], (seed, plan_for(seed))


@over_real_packages
def test_names_do_not_matter_in_a_real_package(sample, tmp_path):
    real = RealPromotion(sample, tmp_path)
    # The export's own names stay. Those of the other environments are in the rules and the table alone.
    rows = [row for row in real.rows if row.names and not re.fullmatch(r"[\da-f-]{36}", row.cells[TESTED])]
    names = [
        row.names[0][env]
        for row in rows
        if row.section in ("storage", "databases")
        for env in (OTHER, TESTED)
    ]
    # A new name keeps its length, since Trifacta inserts parameters at fixed offsets.
    names = [name for name in names if name not in (OTHER, TESTED)]
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")

    def renamed(data):
        return json.loads(pattern.sub(lambda name: f"{name[0][:-1]}q", json.dumps(data)))

    for rules in real.rule_sets:
        other_rules = [rule._replace(body=renamed(rule.body)) for rule in rules]
        first, second = (
            run(**real.keys(rules, real.places)),
            run(**real.keys(other_rules, renamed(real.places))),
        )
        assert {(code, renamed(subject)) for code, subject in errors_of(first)} == errors_of(second)


def shuffled(data, chance):
    """The sections of a table, their rows, and each row's keys."""
    if isinstance(data, dict):
        return {key: shuffled(data[key], chance) for key in chance.sample(list(data), len(data))}
    return (
        [shuffled(item, chance) for item in chance.sample(data, len(data))]
        if isinstance(data, list)
        else data
    )


def findings_of(result):
    return sorted((each.code, each.severity, each.subject, each.message) for each in result.findings)


@PLATFORMS
def test_order_does_not_matter(platform, tmp_path):
    for seed in SEEDS:
        chance, names = Random(seed), naming_for(seed)
        # Some tables give two environments one value.
        thing, (one, other) = chance.choice(list(names)), chance.sample(ENVIRONMENTS, 2)
        names[thing][one] = names[thing][chance.choice([one, other])]
        promotion = Promotion(platform, plan_for(seed), names, tmp_path / str(seed))
        findings = []
        for number in range(3):
            order = shuffled({"places": promotion.places, "environments": ["staging", "prod"]}, chance)
            case = promotion.folder / f"{number}.flowmap.json"
            case.write_text(json.dumps({"name": "a", **promotion.keys(), **order}))
            findings.append([findings_of(run_case(f"{case}::a[{env}]")) for env in ("staging", "prod")])
        assert findings[0] == findings[1] == findings[2], seed


@over_real_packages
def test_order_does_not_matter_in_a_real_package(sample, tmp_path):
    real, chance = RealPromotion(sample, tmp_path), Random(str(sample))
    for rules in real.rule_sets:
        keys = real.keys(rules, real.places)
        assert findings_of(run(**keys)) == findings_of(
            run(**keys | {"places": shuffled(real.places, chance)})
        )


def allowing(errors):
    return [
        {"code": code, "subject": f"{subject}*", "reason": "A law."}
        for code, subject in errors
        if code != "would-abort"
    ]


def assert_allow_is_narrow(run_with):
    errors = errors_of(run_with([]))
    for code, subject in sorted(errors)[:6]:
        others = {error for error in errors if error[0] != code or not error[1].startswith(subject)}
        assert errors_of(run_with(allowing([(code, subject)]))) >= others


@PLATFORMS
@pytest.mark.parametrize("with_table", [True, False], ids=["with a table", "without"])
def test_allowing_one_finding_hides_no_other_error(platform, with_table, tmp_path):
    for seed in SEEDS:
        plan = plan_for(seed)._replace(derive=False)
        promotion = Promotion(platform, plan, naming_for(seed), tmp_path / str(seed))
        assert_allow_is_narrow(lambda allow, promotion=promotion: promotion.run(with_table, allow=allow))


@over_real_packages
def test_allowing_one_finding_hides_no_other_error_in_a_real_package(sample, tmp_path):
    real = RealPromotion(sample, tmp_path)
    for rules in real.rule_sets:
        keys = real.keys(rules, real.places)
        try:
            assert_allow_is_narrow(lambda allow, keys=keys: run(**keys | {"allow": [*keys["allow"], *allow]}))
        except FlowmapError as error:
            assert "allow" not in str(error)  # a mutant's rules may be unreadable


def errors_of_intent_once_the_rest_is_allowed(promotion, with_table):
    allowed = set()
    while True:
        errors = errors_of(promotion.run(with_table, allow=allowing(allowed)))
        others = {error for error in errors if error[0] not in ABOUT_INTENT} - allowed
        if not others:
            return {error for error in errors if error[0] in ABOUT_INTENT}
        allowed |= others


@PLATFORMS
@pytest.mark.parametrize("with_table", [True, False], ids=["with a table", "without"])
def test_allowing_a_damaged_rewrite_does_not_excuse_what_stays(platform, with_table, tmp_path):
    """A check that kept silent beside the allowed finding would let the damaged twin pass."""
    for seed in SEEDS:
        plan = plan_for(seed)._replace(derive=False)
        plain, damaged = (
            Promotion(
                platform,
                plan._replace(overreaches=overreaches),
                naming_for(seed),
                tmp_path / f"{seed}{overreaches}",
            )
            for overreaches in (False, True)
        )
        # Without a table, a damaging rule is a move too, and may rightly leave nothing untouched.
        stays = with_table and errors_of_intent_once_the_rest_is_allowed(plain, with_table)
        stays_beside_damage = errors_of_intent_once_the_rest_is_allowed(damaged, with_table)
        # On Atlas, the rule that overreaches also leaves `path` behind its `qualifiedName`.
        assert stays_beside_damage or not (stays or platform == "atlas"), (seed, plan)


def test_only_the_engine_reads_the_log():
    readers = [
        file.relative_to(ROOT / "src/pytest_flowmap").as_posix()
        for file in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr == "reported"
    ]
    assert readers == ["engine/checking.py"]
