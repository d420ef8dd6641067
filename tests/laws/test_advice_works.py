"""Apply the row or rule that a message suggests. That finding goes, and no new error comes."""

from collections import Counter
from random import Random

import pytest

from pytest_flowmap import run
from pytest_flowmap.checks.places import misplaced
from pytest_flowmap.model import placement
from tests.laws.advice import with_suggested_rows, with_suggested_rule
from tests.laws.promotions import Promotion, naming_for, plan_for, right_plan_for
from tests.laws.real import EVERY_SAMPLE, RealPromotion, over

PLATFORMS = pytest.mark.parametrize("platform", ["trifacta", "atlas", "datahub", "informatica"])
SEEDS = range(12)
# Entities of one Atlas export, and tables behind one connection, get the same advice.
MOST_FINDINGS = 2


def errors_of(keys, environment="prod"):
    return run(**keys | {"environment": environment}).errors


def assert_it_works(error, keys, advised, environment="prod"):
    """Errors are counted, since an input can be wrong in two ways at once: its connection and its table."""
    before, after = (errors_of(each, environment) for each in (keys, advised))
    if "Then add a rule too" in error.message:
        after = [each for each in after if each.code != "misplaced" or "No rule moved it" not in each.message]
    if "also needs an entry in `manualChanges`" in error.message:
        after = [
            each for each in after if each.code != "leftover" or "Add to `manualChanges`" not in each.message
        ]
    counts = Counter((each.code, each.subject) for each in after)
    counts.subtract((each.code, each.subject) for each in before)
    said = "\n".join([error.message, "Then:", *(each.message for each in after)])
    assert counts[error.code, error.subject] < 0, said
    assert not +counts, said


def try_suggested_rows(keys, environments, chance, most_rows):
    """Takes rows away, one at a time. Returns how many suggestions were tried."""
    tried, places = 0, keys["places"]
    rows = [(section, row) for section, rows in places.items() for row in rows]
    for section, row in chance.sample(rows, min(len(rows), most_rows)):
        lacking = keys | {
            "places": places | {section: [other for other in places[section] if other is not row]}
        }
        unplaced = [error for error in errors_of(lacking) if error.code == "unplaced"]
        for error in unplaced[:MOST_FINDINGS]:
            choices = with_suggested_rows(lacking, error.message, places[section])
            assert choices, error.message
            for advised in choices:
                tried += 1
                for environment in environments:
                    assert_it_works(error, lacking, advised, environment)
    return tried


def try_suggested_rules(keys, folder):
    advice = [(error, with_suggested_rule(keys, error.message, folder)) for error in errors_of(keys)]
    distinct = {repr(advised): (error, advised) for error, advised in advice if advised}
    for error, advised in list(distinct.values())[: MOST_FINDINGS * 2]:
        assert_it_works(error, keys, advised)
    return len(distinct)


@PLATFORMS
def test_a_suggested_row_works(platform, tmp_path):
    tried = 0
    for seed in SEEDS:
        plan = right_plan_for(seed, derive=seed % 2 == 0)
        promotion = Promotion(platform, plan, naming_for(seed), tmp_path / str(seed))
        # The written rules are production's.
        environments = ["prod", "staging"] if promotion.derive else ["prod"]
        tried += try_suggested_rows(promotion.keys(), environments, Random(seed), most_rows=4)
    assert tried >= len(SEEDS)


@PLATFORMS
def test_a_suggested_rule_works(platform, tmp_path):
    tried = 0
    for seed in SEEDS:
        plan = plan_for(seed)._replace(derive=False, overreaches=False)
        promotion = Promotion(platform, plan, naming_for(seed), tmp_path / str(seed))
        if platform == "datahub":
            (promotion.package / "gradle-prod.properties").write_text("mlHost=prod.example.com")
            promotion.rules["properties"]["environmentName"] = "prod"
        tried += try_suggested_rules(promotion.keys(), tmp_path)
        tried += try_suggested_rules(promotion.keys(with_table=False), tmp_path)
    assert tried >= 5


@over([sample for sample in EVERY_SAMPLE if not sample.is_large])
def test_advice_works_in_a_real_package(sample, tmp_path):
    real, chance = RealPromotion(sample, tmp_path), Random(str(sample))
    try_suggested_rows(real.keys(real.rules, real.places), ["prod"], chance, most_rows=1)
    if sample.can_derive:
        try_suggested_rows(real.derived_keys(), ["prod", "staging"], chance, most_rows=1)
    forgotten = chance.sample(real.rules, min(len(real.rules), 2))
    for rules in ([], *([rule for rule in real.rules if rule is not each] for each in forgotten)):
        try_suggested_rules(real.keys(rules, real.places), tmp_path)


def test_the_law_fails_if_a_suggested_row_ignores_what_the_rules_moved(tmp_path, monkeypatch):
    monkeypatch.setattr(misplaced, "_up_to_the_first_change", lambda *_: None)
    with pytest.raises(AssertionError, match="which has no row"):
        test_a_suggested_row_works("trifacta", tmp_path)


def test_the_law_fails_if_a_suggested_rule_quotes_the_value_that_is_there(tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "with_prefix", lambda kind, text, end, old, new: text)
    with pytest.raises(AssertionError, match=r"Map it at the import|Write `"):
        test_a_suggested_rule_works("informatica", tmp_path)
