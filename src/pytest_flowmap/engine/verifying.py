"""Compares a test's prediction with an export that was taken from the target after the real import."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pytest_flowmap.cases.test import Test
from pytest_flowmap.comparing.locations import unexpected_locations
from pytest_flowmap.comparing.results import BothMaskers
from pytest_flowmap.engine.dryrun import bulk_work, dry_run
from pytest_flowmap.engine.packages import refuse_other_platform
from pytest_flowmap.engine.predicting import open_test, predict_as_exported
from pytest_flowmap.model.differences import Difference
from pytest_flowmap.model.dryrun import DryRun, Real
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.locations import Location
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.prediction import Prediction
from pytest_flowmap.model.text import counted
from pytest_flowmap.platforms.registry import open_package


class Mismatch(NamedTuple):
    """One difference between the prediction and the export. It is masked."""

    difference: Difference
    """Its `before` is the predicted value, and its `after` is the export's."""
    rules: list[str]
    """The rules that the predicted value came from."""
    inferences: list[str]
    """flowmap's assumptions about the platform that the export contradicts."""


class Verification(NamedTuple):
    mismatches: list[Mismatch]
    compared: int
    notes: list[str]


def verify_export(test: Test, export: Path) -> Verification:
    with bulk_work(test):
        package, exported = open_test(test)[0], open_package(export)
        refuse_other_platform(package, exported)
        result = dry_run(test)
        prediction = result.real.prediction
        # A text that was to change is compared whole, among the settings.
        predicted = [location for location in prediction.locations_outside_texts if not location.is_removed]
        known = [location for location in predicted if location.after is not None]
        if not known or prediction.log.aborts or not prediction.log.is_complete:
            message = "The test predicts no location, so nothing can be verified. `flowmap explain` says why."
            raise FlowmapError(message, test.position)
        notes = []
        if len(known) < len(predicted):
            unknown = counted(len(predicted) - len(known), "location")
            notes.append(f"Not compared: {unknown} that only the target knows.")
        if rerun := prediction.rerun_on(exported.package):
            found = [location for location in rerun.locations_outside_texts if not location.is_removed]
            notes.append("Values that parameters or properties fill in later are predicted, not confirmed.")
        else:
            rerun = predict_as_exported(exported)
            found = list(map(_as_exported, rerun.locations_outside_texts))
        masker = BothMaskers(result, DryRun(result.platform, Real(rerun, [], [])))
        differences = unexpected_locations(predicted, found, masker)
        mismatches = _explained(differences, prediction, masker)
        if mismatches and _shows_no_move(known, found):
            mismatches = [mismatch._replace(inferences=[]) for mismatch in mismatches]
            notes.append(
                "Nothing has moved. Check that the export is the target's, and that the rules were sent."
            )
        for setting in prediction.unexpected_settings(rerun):
            before, after = (
                masker.json(text, setting.field or "") for text in (setting.before, setting.after)
            )
            masked = replace(setting, subject=masker.text(setting.subject), before=before, after=after)
            mismatches.append(Mismatch(masked, [], []))
        return Verification(mismatches, len(known), notes)


def _shows_no_move(predicted: list[Location], found: list[Location]) -> bool:
    """Whether the export has exactly the source's locations. Then it says nothing about how rules apply."""
    as_exported = {location.before for location in predicted if location.before}
    return as_exported == {location.after for location in found if location.after}


def _as_exported(location: Location) -> Location:
    return replace(location, after=location.before, after_aliases=location.before_aliases, is_removed=False)


def _explained(differences: list[Difference], prediction: Prediction, masker: Masker) -> list[Mismatch]:
    if not differences:
        return []
    by_subject: dict[str, list[Location]] = {}
    for location in prediction.locations:
        by_subject.setdefault(masker.text(location.subject.plain), []).append(location)
    mismatches = []
    for difference in differences:
        kind = (difference.field or "").partition("[")[0]
        of_kind = [place for place in by_subject.get(difference.subject, []) if place.kind == kind]
        # Things with the same name share a subject here, so tell them apart by their location.
        locations = [place for place in of_kind if masker.json(place.after) == difference.before] or of_kind
        rules = {location.rule.name for location in locations if location.rule}
        inferences: set[str] = set()
        if isinstance(difference.after, str):
            for location in locations:
                inferences.update(map(masker.message, prediction.disproved_by(location, difference.after)))
        mismatches.append(Mismatch(difference, sorted(rules), sorted(inferences)))
    return mismatches
