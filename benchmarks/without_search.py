"""Switches off the search of every string, so that its cost can be timed."""

import pytest

from pytest_flowmap.checks import evidence
from pytest_flowmap.platforms.informatica.package import mappings, reader, strings
from pytest_flowmap.platforms.informatica.result import locations
from pytest_flowmap.platforms.sqlrest import Rest
from pytest_flowmap.platforms.trifacta.result import texts


def switch_off(patch: pytest.MonkeyPatch) -> None:
    """`setattr` fails if the source no longer has one of these names."""
    patch.setattr(evidence, "texts_in", lambda *_, **__: ())
    # Informatica lists an asset's strings while it reads the asset.
    for module in (reader, mappings):
        patch.setattr(module, "strings_in", lambda *_: strings.Strings((), ()))
    patch.setattr(reader, "entries_in", lambda *_: None)
    for module in (locations, texts):
        patch.setattr(module, "rest_of", lambda *_: Rest([], [], [], set()))
