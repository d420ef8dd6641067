"""A whole platform in one module: NAME=VALUE files, with a rule that sets values."""

from typing import Any

from msgspec import Struct

from pytest_flowmap.files.archive import Archive
from pytest_flowmap.files.disk import decode
from pytest_flowmap.model.outcome import Outcome
from pytest_flowmap.model.records import Change, RuleUse, error
from pytest_flowmap.platforms.protocol import Settings
from pytest_flowmap.platforms.starter import quoted


class Rules(Struct):
    set: dict[str, str] | str = {}


class Target(Struct):
    pass


class Applied(Outcome):
    def __init__(self, values: dict[str, str], rules: Settings) -> None:
        self.values = dict(values)
        self.uniform_keys = {"settings": ("name", "value")}
        self.changes, self.findings, self.rules, self.unchecked = [], [], [], []
        for name, node in rules["set"].load().entries().items() if "set" in rules else ():
            rule = f"set.{name}"
            self.rules.append(RuleUse(rule, node.text(), int(name in values), node.position))
            if name in values:
                self.changes.append(Change(rule, f"setting:{name}", "value", values[name], node.text()))
                self.values[name] = node.text()
            else:
                message = f"The file has no setting `{name}`. Correct the name."
                self.findings.append(
                    error("unused-rule", f"rule:{rule}", message, rule=rule, position=node.position)
                )
        self.view = {"settings": [{"name": name, "value": value} for name, value in self.values.items()]}

    def package(self) -> dict[str, str]:
        return self.values

    def deployment(self) -> dict[str, bytes]:
        return {"app.env": "".join(f"{name}={value}\n" for name, value in self.values.items()).encode()}

    def subject_of(self, key: str, item: dict[str, Any]) -> str | None:
        return f"setting:{item.get('name')}" if key == "settings" else None

    def vocabulary(self) -> set[str]:
        return {"name", "value"}


class EnvFile:
    rules_type, target_type = Rules, Target

    def read(self, archive: Archive) -> dict[str, str]:
        lines = decode(archive.read(archive.path.name), archive.path).splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line)

    def apply(self, package: dict[str, str], rules: Settings, target: Settings) -> Applied:
        return Applied(package, rules)

    def starter(self, package: dict[str, str]) -> str:
        return f"# rules:\n#   set: {quoted(package)}"


def detect(archive: Archive) -> bool:
    return archive.path.suffix == ".env"


def load() -> EnvFile:
    return EnvFile()
