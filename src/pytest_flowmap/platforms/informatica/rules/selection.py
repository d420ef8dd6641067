"""Chooses the tasks that `rules.tasks` names, and finds how the taskflows of `rules.taskflow` start them."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.text import Suggester, listed
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.model import Asset, Fault
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.package.taskflows.elements import Assignment, Value
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Step, Taskflow, evaluated, filled_in
from pytest_flowmap.platforms.informatica.rules.findings import report_on
from pytest_flowmap.platforms.informatica.rules.reader import Rules

_MOST_CALLS = 10_000


class Start(NamedTuple):
    """One way in which a task is started."""

    task: Asset
    flows: tuple[Asset, ...] = ()
    """The taskflows that it runs in, innermost first."""
    assignments: tuple[Assignment, ...] = ()
    as_exported: tuple[Assignment, ...] = ()
    """What the step passes to the task in the source, without the case's inputs and parameter set."""
    depends_on_a_branch: bool = False


class _Call(NamedTuple):
    """One run of a taskflow."""

    flows: tuple[Asset, ...]
    inputs: dict[str, Value]
    exported_inputs: dict[str, Value]


class Selection:
    def __init__(self, package: Package, rules: Rules, log: Log) -> None:
        self._package, self._rules, self._log = package, rules, log
        self._suggest = Suggester()
        self._task_names = _by_name(package.task_assets)
        self.is_whole_package = rules.tasks is None
        self.tasks = self._choose_tasks(rules.tasks) if rules.tasks else package.task_assets
        self.flows: dict[Asset, Taskflow] = {}
        """The taskflows that are run, including sub-taskflows."""
        self.inputs: dict[tuple[Asset, str, str], None] = {}
        """Each chosen taskflow, the name of an input, and a value that it has in some call."""
        self.commands: dict[tuple[Asset, str, str], None] = {}
        """The commands that those taskflows run: the taskflow, the step's title and the text."""
        self.faults: list[Fault] = []
        self.started_tasks: set[Asset] = set()
        """The tasks that those taskflows start, whether or not they are chosen."""
        started = self._choose_taskflows(rules.taskflows) if rules.taskflows else {}
        self.starts = [start for task in self.tasks for start in started.get(task) or [Start(task)]]

    def untested_starts(self) -> Iterator[Start]:
        """How the taskflows that `rules.taskflow` does not name would start the chosen tasks."""
        export, chosen = self._package.export, set(self.tasks)
        for asset in export.of_kind(*kinds.TASKFLOWS):
            # With a few tasks of a large tree, read only the taskflows that refer to them.
            referred = (export.linked(guid, asset) for guid in export.references.get(asset, ()))
            if asset in self.flows or not (self.is_whole_package or chosen.intersection(referred)):
                continue
            flow = self._package.taskflow(asset, []) or Taskflow([])
            fields = flow.fields({})
            for step in flow.steps:
                tasks = (task for task in self._tasks_of(step, asset) if task in chosen)
                yield from (Start(task, (asset,), _evaluated(step, fields)) for task in tasks)

    def _patterns(self, node: Node, key: str) -> list[Rule]:
        if node.value == []:
            raise node.error(f"`{key}` is empty, so nothing would be checked. Name some, or leave it out.")
        is_list = isinstance(node.value, list)
        rules = []
        for index, item in enumerate(node if is_list else [node]):
            name = f"{key}[{index}]" if is_list or key == "tasks" else key
            text, at = item.text(), item.position
            rule = Rule(kind=key, name=name, summary=text, body=text, position=at, moves_data=False)
            rules.append(self._log.add_rule(rule))
        return rules

    def _choose_tasks(self, node: Node) -> list[Asset]:
        chosen: set[Asset] = set()
        for rule in self._patterns(node, "tasks"):
            found = _matching(self._task_names, rule.body)
            self._log.hit(rule, len(found))
            if not found:
                advice = self._suggest(rule.body, self._task_names)
                self._log.unused(rule, f"The package has no task `{rule.body}`.{advice}")
            chosen.update(found)
        return [asset for asset in self._package.task_assets if asset in chosen]

    def _choose_taskflows(self, node: Node) -> dict[Asset, dict[Start, None]]:
        by_name = _by_name(self._package.export.of_kind(*kinds.TASKFLOWS))
        chosen = set(self.tasks)
        started: dict[Asset, dict[Start, None]] = {}
        for rule in self._patterns(node, "taskflow"):
            name = rule.body
            flows = _matching(by_name, name)
            if not flows:
                message = f"The package has no taskflow `{name}`.{self._suggest(name, by_name)}"
                report_on(rule, self._log, "error", "invalid-rule", message)
            elif len(flows) > 1 and name in by_name:
                choices = listed([flow.full_name for flow in flows])
                message = f"Several taskflows are called `{name}`. Choose from {choices}."
                report_on(rule, self._log, "error", "invalid-rule", message)
            else:
                every_start = [start for flow in flows for start in self._starts_in(flow)]
                self.started_tasks.update(start.task for start in every_start)
                starts = [start for start in every_start if start.task in chosen]
                for start in starts:
                    started.setdefault(start.task, {})[start] = None
                self._log.hit(rule, len({start.task for start in starts}))
                if not starts:
                    self._log.unused(rule, f"`{name}` starts none of the tested tasks.")
        return started

    def _starts_in(self, outermost: Asset) -> list[Start]:
        export = self._package.export
        starts: list[Start] = []
        calls = [_Call((outermost,), {}, {})]
        for call in calls:
            if len(calls) > _MOST_CALLS:
                problem = f"`{outermost.name}` is past the limit of {_MOST_CALLS:,} calls of sub-taskflows."
                raise FlowmapError(problem, export.position(outermost))
            asset = call.flows[0]
            flow = self._package.taskflow(asset, self.faults)
            if flow is None:
                continue
            self.flows[asset] = flow
            if asset == outermost:
                fields, exported = flow.fields(self._given(asset, flow)), flow.fields({})
            else:
                empty = _inputs_left_empty(flow)
                fields, exported = flow.fields(empty | call.inputs), flow.fields(empty | call.exported_inputs)
            self.inputs.update(((asset, name, fields[f"input.{name}"] or ""), None) for name in flow.inputs)
            for title, text in flow.commands:
                self.commands[asset, title, filled_in(text, fields)] = None
            for step in flow.steps:
                given, as_exported = _evaluated(step, fields), _evaluated(step, exported)
                starts += [
                    Start(task, call.flows, given, as_exported, step.depends_on_a_branch)
                    for task in self._tasks_of(step, asset)
                ]
            for subflow in flow.subflows:
                inner = export.linked(subflow.guid, asset)
                if inner is None or inner not in export.members or inner.kind not in kinds.TASKFLOWS:
                    self._log.not_checked("sub-taskflows that are not in the package")
                elif inner not in call.flows:
                    inputs = {name: evaluated(value, fields) for name, value in subflow.inputs.items()}
                    before = {name: evaluated(value, exported) for name, value in subflow.inputs.items()}
                    calls.append(_Call((inner, *call.flows), inputs, before))
        return starts

    def _tasks_of(self, step: Step, flow: Asset) -> list[Asset]:
        export = self._package.export
        linked = export.linked(step.guid, flow)
        if linked and linked in export.members:
            return [linked]
        return self._task_names.get(step.task_name or "", [])

    def _given(self, asset: Asset, flow: Taskflow) -> dict[str, Value]:
        """The values of the taskflow's inputs. `rules.inputs` wins over the parameter set."""
        sections = []
        if parameter_set := self._rules.parameter_set:
            own = parameter_set.named.get(asset.heading)
            sections = [own, *parameter_set.shared_sections] if own else parameter_set.shared_sections
        given: dict[str, Value] = {}
        for name in flow.inputs:
            lines = [section.lines.get(prefix + name) for section in sections for prefix in ("$$", "$", "")]
            rule = self._rules.inputs.get(name) or next((line for line in lines if line), None)
            if rule:
                given[name] = rule.value
                self._log.hit(rule)
        return given


def _inputs_left_empty(subflow: Taskflow) -> dict[str, Value]:
    """Only the step that starts a sub-taskflow can give it inputs, unless it has a parameter set."""
    unset = [name for name, initial in subflow.inputs.items() if initial is None]
    return {} if subflow.parameter_set else dict.fromkeys(unset, "")


def _evaluated(step: Step, fields: dict[str, Value]) -> tuple[Assignment, ...]:
    return tuple(item._replace(value=evaluated(item.value, fields)) for item in step.assignments)


def _matching(by_name: dict[str, list[Asset]], pattern: str) -> list[Asset]:
    """The assets that match the name or glob. A glob is matched against folders only if it has a `/`."""
    if pattern in by_name:
        return by_name[pattern]
    names = [name for name in by_name if ("/" in name) == ("/" in pattern) and fnmatchcase(name, pattern)]
    return list(dict.fromkeys(asset for name in names for asset in by_name[name]))


def _by_name(assets: list[Asset]) -> dict[str, list[Asset]]:
    """The assets by name. Each is listed under its name, and under its folder and name."""
    by_name: dict[str, list[Asset]] = {}
    for asset in assets:
        for name in dict.fromkeys((asset.name, asset.full_name, f"{asset.path}/{asset.name}")):
            by_name.setdefault(name, []).append(asset)
    return by_name
