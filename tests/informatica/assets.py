"""Assets with the properties, runtime environments and taskflow fields that real exports have."""

import io
import json
import zipfile
from dataclasses import dataclass, field

from fixtures.informatica.builder import Asset, Connection, Mapping, Step, Task, Taskflow, as_json, zipped
from pytest_flowmap.api import case_from_python
from pytest_flowmap.engine import dry_run

ORACLE = Connection("Dev_Oracle", "Oracle")
SNOWFLAKE = Connection("Dev_Snowflake", "TOOLKIT_CCI", "Snowflake Data Cloud")
REDSHIFT = Connection("Dev_Redshift", "TOOLKIT_CCI", "Amazon Redshift v2")
S3 = Connection("Dev_S3", "TOOLKIT_CCI", "Amazon S3 v2")
FILES = Connection("Dev_Files", "CSVFile")


@dataclass
class Runtime(Asset):
    kind: str = field(default="AgentGroup", kw_only=True)
    path: str = field(default="/SYS", kw_only=True)

    def content(self):
        return zipped({"runtimeEnvironment.json": as_json([{"name": self.name}])})


AGENTS = Runtime("Dev_Agents")


@dataclass
class FullStep(Step):
    properties: dict = field(default_factory=dict)
    query: str = ""

    def in_model(self, parameter_ids):
        model = super().in_model(parameter_ids)
        attributes = [{"name": name, "value": value} for name, value in self.properties.items()]
        model["dataAdapter"]["runtimeAttributes"] = {"attributes": attributes}
        model["dataAdapter"]["object"]["customQuery"] = self.query
        return model

    def entry(self, prefix):
        return ({"customQuery": self.query} if self.query else {}) | super().entry(prefix)


@dataclass
class FullTask(Task):
    keys: dict = field(default_factory=dict)

    def content(self):
        [saved] = json.loads(members_of(super().content())["mtTask.json"])
        saved |= {"runtimeEnvironmentId": f"@{AGENTS.guid}", **self.keys}
        for parameter in saved["inOutParameters"]:
            parameter["precision"] = "4000"
        return zipped({"mtTask.json": as_json([saved])})


@dataclass
class FullTaskflow(Taskflow):
    """A value in `sets` that starts with `input.` or `temp.` is a field. `xml` goes above the flow."""

    xml: str = ""

    def content(self):
        text = super().content().decode().replace("  <flow>", f"{self.xml}<flow>")
        for path, value in self.sets.items():
            if value.startswith(("input.", "temp.")):
                text = text.replace(f'"constant" to="task/{path}"', f'"field" to="task/{path}"')
        return text.encode()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def package(*steps, file="sales.param", keys=None, **saved):
    """The task `mt`, with an in-out parameter for each of `saved`. It is the last asset."""
    mapping = Mapping("m", list(steps))
    in_out = {name: ("STRING", value) for name, value in saved.items()}
    connections = {step.connection.name: step.connection for step in steps}
    return [*connections.values(), AGENTS, mapping, FullTask("mt", mapping, file, in_out, keys=keys or {})]


def source(connection, name, properties=None, **keys):
    return FullStep("Source", "In", connection, name, properties=properties or {}, **keys)


def target(connection, name, properties=None, **keys):
    return FullStep("Target", "Out", connection, name, properties=properties or {}, **keys)


def places(result, *kinds):
    """The locations of buckets and tables, or of the given kinds."""
    found = [
        entry for entry in result.document["locations"] if entry["kind"] in (kinds or ("storage", "database"))
    ]
    return [(entry["access"], entry["before"], entry["after"]) for entry in found]


@dataclass
class Other(Asset):
    """An asset of any kind. `body` is its zip's members, or else its content."""

    extension: str
    body: object
    refers_to: tuple = ()

    @property
    def member(self):
        return f"{self.path[1:]}/{self.name}.{self.kind}.{self.extension}"

    def content(self):
        if self.extension == "zip":
            return zipped({name: _bytes(data) for name, data in self.body.items()})
        return _bytes(self.body)


def _bytes(data):
    if isinstance(data, bytes):
        return data
    return data.encode() if isinstance(data, str) else as_json(data)


def handle(asset):
    """The id by which a `.dat` file refers to it."""
    return asset.guid[:20].upper()


def tree_of(assets, names=None, time=None):
    """The assets as source control has them. Each sidecar calls the connections as `names` says."""

    def described(asset):
        name, metadata = (
            (names or {}).get(asset.name, asset.name),
            {"repoInfo": {"repoHandle": handle(asset)}},
        )
        return {"id": asset.guid, "name": name, "type": asset.kind, "path": asset.path, "metadata": metadata}

    members = {}
    for asset in (asset for asset in assets if asset.path != "/SYS"):
        references = [described(other) for other in getattr(asset, "refers_to", assets) if other is not asset]
        sidecar = {"objectInfo": described(asset), "objectRefs": references, "updateTime": time}
        members[asset.member] = asset.content()
        members[f"{asset.path[1:]}/.{asset.name}.{asset.kind}.json"] = as_json(sidecar)
    return members


def run_on(folder, members, **case):
    """A promotion to prod, with the findings and all else that a dry run gives."""
    (folder / "package.zip").write_bytes(zipped(members))
    keys = {"package": "package.zip", **case}
    if "places" in case:
        keys |= {"source": "dev", "environment": "prod"}
    return dry_run(case_from_python("test", keys, folder))


def rows(**sections):
    return {key: [{"dev": old, "prod": new} for old, new in names.items()] for key, names in sections.items()}
