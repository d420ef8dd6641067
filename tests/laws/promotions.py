"""Generates a promotion for any platform: a package, rules with a few mistakes, and the table of places.

A plan says what happens, and a naming says what things are called. The laws vary one and keep the other.
"""

import json
import shutil
from random import Random
from typing import NamedTuple

from fixtures.informatica import builder
from pytest_flowmap import run
from tests.atlas import support as atlas
from tests.informatica import assets as informatica
from tests.support import FIXTURES
from tests.trifacta import build as trifacta

ENVIRONMENTS = ("dev", "staging", "prod")
THINGS = ("input", "output", "database", "connection")
# Some are plain words, some occur in the SQL, and some have an environment's name in them.
STEMS = [
    "lake",
    "orders",
    "acme-data",
    "team-x",
    "north",
    "curated-zone",
    "mart",
    "b2b-feed",
    "unload",
    "etl",
]
SPELLINGS = ["{stem}-{env}", "x-{env}-{stem}", "{stem}{letter}", "{stem}-{letter}{letter}"]


class Plan(NamedTuple):
    sent_to: dict[str, str]
    """For each thing, the environment whose name its rule writes. `dev` is a forgotten rule."""
    named_in_code: tuple[str, str]
    """The thing and the environment whose place a script names."""
    by_folder: bool
    """The output's bucket is the same in all environments, and a folder tells them apart."""
    derive: bool
    overreaches: bool
    """The input's path has a longer word that starts like its folder, as in `/dev/devices`."""


def plan_for(seed):
    chance = Random(f"plan {seed}")
    sent_to = {thing: chance.choice(["prod", "prod", "prod", "staging", "dev"]) for thing in THINGS}
    named = chance.choice(
        [("input", env) for env in ENVIRONMENTS] + [("shared", "dev"), ("database", "staging")]
    )
    return Plan(sent_to, named, *(chance.random() < share for share in (0.4, 0.3, 0.4)))


def right_plan_for(seed, *, derive):
    right = {
        "sent_to": dict.fromkeys(THINGS, "prod"),
        "named_in_code": ("shared", "dev"),
        "overreaches": False,
    }
    return plan_for(seed)._replace(**right, derive=derive)


def naming_for(seed):
    """By thing and environment. No two names are equal, and none is a part of another."""
    chance = Random(f"naming {seed}")
    names = {}
    for thing, stem in zip((*THINGS, "shared"), chance.sample(STEMS, 5), strict=True):
        spelling = chance.choice(SPELLINGS)
        own = {
            env: spelling.format(stem=stem, env=env, letter=letter)
            for env, letter in zip(ENVIRONMENTS, "qwz", strict=True)
        }
        # The source may have the bare name.
        own["dev"] = stem if chance.random() < 0.3 and "{env}-" not in spelling else own["dev"]
        is_in_sql = thing in ("database", "connection")
        names[thing] = {env: name.replace("-", "_") if is_in_sql else name for env, name in own.items()}
    return names


class Promotion:
    def __init__(self, platform, plan, names, folder):
        self.plan, self.names, self.folder = plan, names, folder
        folder.mkdir()
        self.places = {
            "storage": [
                self._row("input", self.store),
                self._row("output", self.store),
                {"shared": self.store("shared", "dev")},
            ],
            "databases": [self._row("database", self.name)],
            "connections": [self._row("connection", self.name)],
        }
        self.target = None
        self.package, rules = getattr(self, f"_{platform}")()
        self.derive = plan.derive and platform != "datahub"
        self.rules = None if self.derive else rules

    def name(self, thing, environment):
        return self.names[thing][environment]

    def store(self, thing, environment):
        if thing == "output" and self.plan.by_folder:
            return f"s3://{self.name(thing, 'dev')}/{environment}"
        return f"s3://{self.name(thing, environment)}" + ("/ref" if thing == "shared" else "")

    def keys(self, with_table=True):
        keys = {"package": str(self.package), "rules": self.rules, "target": self.target}
        table = {"places": self.places, "source": "dev", "derive": self.derive} if with_table else {}
        return {key: value for key, value in (keys | table).items() if value is not None}

    def run(self, with_table=True, **more):
        return run(**self.keys(with_table) | {"environment": "prod"} | more)

    def _row(self, thing, value_of):
        return {environment: value_of(thing, environment) for environment in ENVIRONMENTS}

    def _moves(self, *things):
        """The old and the new name of each thing that has a rule."""
        sent = ((thing, self.plan.sent_to[thing]) for thing in things)
        return [
            (thing, self.name(thing, "dev"), self.name(thing, to), to) for thing, to in sent if to != "dev"
        ]

    @property
    def _script(self):
        thing, environment = self.plan.named_in_code
        if thing == "database":
            return f"call {self.name(thing, environment)}.sales.refresh(); delete from orders"
        if thing == "shared":  # a shared place may only be read
            return f"copy orders from '{self.store(thing, environment)}/extract'; delete from orders"
        return f"unload ('select 1') to '{self.store(thing, environment)}/extract'; delete from orders"

    @property
    def _path(self):
        return "/dev/devices" if self.plan.overreaches else "/in/orders"

    def _trifacta(self):
        connections = [
            trifacta.WAREHOUSE
            | {
                "id": number,
                "uuid": f"{trifacta.DEV_UUID[:-1]}{number}",
                "name": self.name("connection", env),
            }
            for number, env in enumerate(ENVIRONMENTS, 7)
        ]
        flow = trifacta.nested(
            trifacta.file_input(f"{self.store('input', 'dev')}{self._path}/a.csv"),
            trifacta.table_input(f"{self.name('database', 'dev')}.sales.rates"),
            trifacta.file_output(f"{self.store('output', 'dev')}/out.csv"),
            connections=connections[:1],
        )
        trifacta.flow_of(flow)["outputobjects"][0]["sqlscripts"] = [
            {"sqlScript": self._script, "type": "post"}
        ]
        (self.folder / "flow.json").write_text(json.dumps(flow))
        self.target = {"deployment": 1, "connections": connections}
        values = [trifacta.value_rule("fileLocation", "/dev/g", "prod")] if self.plan.overreaches else []
        for thing, old, new, to in self._moves("input", "output", "database"):
            if thing == "output" and self.plan.by_folder:
                values.insert(0, trifacta.value_rule("fileLocation", "/^/dev/out/", f"/{to}/out"))
            else:
                values.append(
                    trifacta.value_rule("dbPath" if thing == "database" else "s3Bucket", f"/^{old}$/", new)
                )
        objects = [
            trifacta.object_rule(7 + ENVIRONMENTS.index(to), id=7) for *_, to in self._moves("connection")
        ]
        return self.folder / "flow.json", {"valueImportRules": values, "objectImportRules": objects}

    def _atlas(self):
        database, cluster = self.name("database", "dev"), self.name("connection", "dev")
        paths = [self.store("input", "dev") + self._path, self.store("output", "dev") + "/out"]
        entities = [
            atlas.entity("hive_db", f"{database}@{cluster}", "db", name=database, clusterName=cluster),
            *(
                atlas.entity(
                    "hdfs_path", f"{path}@{cluster}", f"p{number}", name="p", path=path, clusterName=cluster
                )
                for number, path in enumerate(paths)
            ),
        ]
        self.places["clusters"] = self.places.pop("connections")
        self.target = atlas.TARGET
        verbs = {
            "hdfs_path": {"qualifiedName": [], "path": [], "clusterName": []},
            "hive_db": {"qualifiedName": [], "name": [], "clusterName": []},
        }
        for thing, old, new, to in self._moves(*THINGS):
            if thing in ("input", "output"):
                old, new = (f"{self.store(thing, env)}/" for env in ("dev", to))
                edits = [("hdfs_path", "qualifiedName", old, new), ("hdfs_path", "path", old, new)]
            elif thing == "database":
                edits = [("hive_db", "qualifiedName", f"{old}@", f"{new}@"), ("hive_db", "name", old, new)]
            else:
                edits = [
                    (type, key, at + old, at + new)
                    for type in verbs
                    for key, at in (("qualifiedName", "@"), ("clusterName", ""))
                ]
            for type, key, before, after in edits:
                verbs[type][key].append(f"replace~{before}~{after}")
        if self.plan.overreaches:
            verbs["hdfs_path"]["qualifiedName"].append("replace~/dev~/prod")
        transforms = {type: {key: each for key, each in keys.items() if each} for type, keys in verbs.items()}
        return atlas.write_zip(self.folder, atlas.members(entities)), {"transforms": transforms}

    def _informatica(self):
        warehouse = builder.Connection(self.name("connection", "dev"), "TOOLKIT_CCI", "Snowflake Data Cloud")
        steps = [
            informatica.FullStep(
                "Source", "In", informatica.S3, "b/a.csv", properties={"Folder Path": f"$$input{self._path}"}
            ),
            informatica.FullStep(
                "Target", "Out", informatica.S3, "b/o.csv", properties={"Folder Path": "$$output/out"}
            ),
            informatica.FullStep(
                "Lookup",
                "Rates",
                warehouse,
                "RATES",
                "warehouse",
                properties={"Database": "$$database", "Schema": "S"},
            ),
        ]
        values = {thing: self.store(thing, "dev").removeprefix("s3://") for thing in ("input", "output")}
        in_out = {
            name: ("STRING", value)
            for name, value in (values | {"database": self.name("database", "dev")}).items()
        }
        mapping = builder.Mapping("m", steps)
        task = informatica.FullTask(
            "mt", mapping, "sales.param", in_out, keys={"postProcessingCmd": self._script}
        )
        assets = [informatica.S3, warehouse, informatica.AGENTS, mapping, task]
        (self.folder / "export.zip").write_bytes(builder.zipped(builder.export(assets)))
        self.places["connections"].append(dict.fromkeys(ENVIRONMENTS, "Dev_S3") | {"same": "One account."})
        self.places["runtimes"] = [{"shared": "Dev_Agents"}]
        lines = ["$PMRootDir=/opt"]
        for thing, _, new, to in self._moves(*THINGS):
            value = self.store(thing, to).removeprefix("s3://") if thing in values else new
            lines.append(f"$${'warehouse' if thing == 'connection' else thing}={value}")
        (self.folder / "sales.param").write_text("\n".join(lines))
        return self.folder / "export.zip", {"parameterFile": str(self.folder / "sales.param")}

    def _datahub(self):
        """Its staging database stands in for the connection."""
        project = shutil.copytree(
            FIXTURES / "datahub/library-6x", self.folder / "hub", ignore=shutil.ignore_patterns("gradle-*")
        )
        keys = {"connection": "mlStagingDbName", "database": "mlFinalDbName", "input": "inputFolder"}

        def value(thing, environment):
            return self.store(thing, environment) if thing == "input" else self.name(thing, environment)

        lines = [f"{key}={value(thing, 'dev')}" for thing, key in keys.items()]
        (project / "gradle.properties").write_text("\n".join(["mlDHFVersion=6.0.0", *lines]))
        module = project / "src/main/ml-modules/root/custom-modules/shelve/main.mjs"
        module.write_text(f"{module.read_text()}const script = {json.dumps(self._script)};\n")
        self.places["databases"] += self.places.pop("connections")
        return project, {
            "properties": {keys[thing]: value(thing, to) for thing, _, _, to in self._moves(*keys)}
        }
