"""A flow of `size` datasets under 200 rules, with 20 files in the target's storage for each dataset."""

import json
import zipfile
from pathlib import Path
from typing import Any

RULES = 200
FILES_PER_DATASET = 20


def _path(stage: str, index: int, name: str) -> str:
    return f"/{stage}{index % (RULES - 1):03}/{name}_{index}.csv"


def _dataset(index: int) -> dict[str, Any]:
    location = {"type": "s3", "bucket": "lake-dev", "path": _path("dev", index, "orders")}
    storage = {"fullUri": f"s3://lake-dev{location['path']}", "size": 1024, **location}
    return {"id": index, "parsingScriptId": 2 * index, "storageLocation": storage, **location}


def _flow(size: int) -> dict[str, Any]:
    steps = [
        {"task": {"kind": "task", "type": name, "parameters": {}}} for name in ("Load", "Split", "Header")
    ]
    nodes = range(2 * size)
    return {
        "id": 1,
        "name": "Orders",
        "datasources": [_dataset(index) for index in range(size)],
        "recipes": [
            {"id": id, "name": f"{'Clean' if id % 2 else 'orders'} {id // 2}", "steps": steps} for id in nodes
        ],
        "flownodes": [{"id": id, "scriptId": id, "wrangled": id % 2 == 1} for id in nodes],
        "flowedges": [{"inFlowNodeId": id, "outFlowNodeId": id + 1, "outPortId": None} for id in nodes[::2]],
        "outputobjects": [
            {
                "flowNodeId": 2 * index + 1,
                "writesettings": [{"path": "s3://lake-dev" + _path("dev", index, "clean")}],
            }
            for index in range(0, size, 10)
        ],
    }


def _rules(size: int) -> list[dict[str, str]]:
    """Literals and regexes in turn."""
    rules = [{"type": "s3Bucket", "on": "lake-dev", "with": "lake-prod"}]
    for folder in range(min(size, RULES - 1)):
        on, new = (
            (f"//dev({folder:03})//", "/prod$1/") if folder % 2 else (f"dev{folder:03}", f"prod{folder:03}")
        )
        rules.append({"type": "fileLocation", "on": on, "with": new})
    return rules


def write_case(folder: Path, size: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    metadata = {"trifactaVersion": "9.7.0", "edition": "Enterprise"}
    definition = {"type": "flow", "metadata": metadata, "data": {"connections": [], "flows": [_flow(size)]}}
    with zipfile.ZipFile(folder / "orders.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("flow_Orders.json5", json.dumps(definition, indent=2))
    files = (f"s3://lake-prod{_path('prod', index, 'orders')}\n" for index in range(size * FILES_PER_DATASET))
    (folder / "files.txt").write_text("".join(files))
    (folder / "values.json").write_text(json.dumps(_rules(size), indent=2))
    case = {
        "package": "orders.zip",
        "rules": {"valueImportRules": "values.json"},
        "target": {"storage": {"files": "files.txt", "writable": ["s3://lake-prod/"]}},
        "forbid": ["lake-dev"],
        "expect": [{"path": "$.inputs[*].path", "starts_with": "/prod"}],
    }
    file = folder / "orders.flowmap.json"
    file.write_text(json.dumps(case, indent=2))
    return file
