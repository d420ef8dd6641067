"""An export of `size` tasks, with a parameter file of 20 lines for each."""

from pathlib import Path

from fixtures.informatica.builder import (
    Asset,
    Connection,
    Mapping,
    Step,
    Task,
    Taskflow,
    as_json,
    export,
    key_ranges,
    zipped,
)

_VARIABLES = [f"setting_{number}" for number in range(16)]
_COLUMNS = {"ID": "bigint"} | {f"COLUMN_{number}": "string" for number in range(30)}
_CASE = """\
package: export.zip
rules: {parameterFile: prod, taskflow: tf_all}
target:
  connections: [{name: Prod_Oracle, type: Oracle}, {name: Prod_Warehouse, type: Oracle}]
forbid: [Dev_Oracle]
expect:
  - path: $.tasks[*].sources[*].connection
    equals: Prod_Oracle
"""


def write_case(folder: Path, size: int) -> Path:
    (folder / "prod").mkdir(parents=True, exist_ok=True)
    database = Connection("Dev_Oracle")
    tasks = [_task(number, database) for number in range(size)]
    assets: list[Asset] = [database, *(task.mapping for task in tasks), *tasks, Taskflow("tf_all", tasks)]
    (folder / "export.zip").write_bytes(zipped(export(assets)))
    lines = ["#USE_SECTIONS", "[Global]", "$$source=Prod_Oracle", "$PMSessionLogDir=/logs"]
    for number, task in enumerate(tasks):
        lines += ["", f"[Sales].[Loads].[{task.name}]", "$$target=Prod_Warehouse"]
        lines += [f"$${name}=value {number}" for name in _VARIABLES]
        lines += [f"$$mtTaskOverride.path=FILE:{task.name}.json"]
        (folder / "prod" / f"{task.name}.json").write_bytes(_override(number))
    (folder / "prod" / "sales.param").write_text("\n".join(lines) + "\n")
    (case := folder / "informatica.flowmap.yaml").write_text(_CASE)
    return case


def _task(number: int, database: Connection) -> Task:
    ranges = key_ranges("ID", ("", "100"), ("100", ""))
    source = Step("Source", "In", database, f"TABLE_{number}", "source", columns=_COLUMNS, partitions=ranges)
    mapping = Mapping(f"m_{number}", [source, Step("Target", "Out", database, f"COPY_{number}", "target")])
    return Task(f"mt_{number}", mapping, "sales.param", dict.fromkeys(_VARIABLES, ("STRING", "dev")))


def _override(number: int) -> bytes:
    ranges = [{"start": start, "end": end} for start, end in (("", 1000), (1000, 2000), (2000, ""))]
    partitions = {"type": "KEY_RANGE", "tableName": f"TABLE_{number}", "columnName": "ID", "ranges": ranges}
    return as_json([{"name": "$In$", "partitions": partitions}])
