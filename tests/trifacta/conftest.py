import json

import pytest

from pytest_flowmap import run
from tests.trifacta.build import nested


@pytest.fixture
def saved(tmp_path):
    def save(definition):
        file = tmp_path / "flow_orders.json"
        file.write_text(json.dumps(nested(*definition) if isinstance(definition, list) else definition))
        return file

    return save


@pytest.fixture
def dry(saved):
    """Runs a definition, or a list of inputs and outputs, under value rules and whatever else is named."""

    def apply(definition, *values, target=None, forbid=None, **rules):
        return run(
            saved(definition), rules={"valueImportRules": values, **rules}, target=target, forbid=forbid
        )

    return apply
