"""SARIF 2.1.0, for code scanning."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pytest_flowmap.files.jsontext import pretty
from pytest_flowmap.model.catalogue import CATALOGUE
from pytest_flowmap.reports.run import Remark, Run, in_checkout

_PROBLEMS = {
    "input": "A case file, or a file that it names, cannot be read.",
    "assertion": "An assertion does not hold.",
    "golden": "The result differs from its golden.",
    "fails_with": "An expected error did not occur.",
    "live": "The server's own dry run failed.",
    "other": "The test failed outside flowmap's checks.",
}


def render(run: Run) -> bytes:
    remarks = list(run.remarks())
    driver = {
        "name": "flowmap",
        "version": version("pytest-flowmap"),
        "rules": [_rule(code) for code in sorted({remark.code for remark in remarks})],
    }
    return pretty(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "results": [_result(remark) for remark in remarks]}],
        }
    )


def _rule(code: str) -> dict[str, Any]:
    if code in _PROBLEMS:
        return {"id": code, "shortDescription": {"text": _PROBLEMS[code]}}
    meaning, cause, mend = CATALOGUE.get(code, (code, code, code))
    return {
        "id": code,
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": cause},
        "help": {"text": mend},
    }


def _result(remark: Remark) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": remark.code,
        "level": remark.level,
        # `[text](target)` would be a link.
        "message": {"text": remark.text.replace("](", "\\](")},
        "properties": {"test": remark.test},
    }
    if remark.position:
        file, line = in_checkout(remark.position)
        uri = Path(file).as_uri() if Path(file).is_absolute() else quote(file)
        physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}
        result["locations"] = [{"physicalLocation": physical}]
    if remark.accepted_because:
        result["suppressions"] = [{"kind": "external", "justification": remark.accepted_because}]
    return result
