"""Chooses the tasks that `rules.tasks` names, and finds how the taskflows of `rules.taskflow` start them."""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from propcache import cached_property

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.text import Suggester, listed
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.model import Asset, Fault
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.package.taskflows.elements import (
    Assignment,
    Started,
    Value,
    filled_in,
)
from pytest_flowmap.platforms.informatica.package.taskflows.reader import Known, Step, Taskflow
from pytest_flowmap.platforms.informatica.rules.calls import (
    Call,
    Inputs,
    handed_by,
    inputs_from_a_step,
    inputs_of_a_case,
)
from pytest_flowmap.platforms.informatica.rules.dropped import dropped_by
from pytest_flowmap.platforms.informatica.rules.field_secrets import secrets_of
from pytest_flowmap.platforms.informatica.rules.findings import report_on
from pytest_flowmap.platforms.informatica.rules.parameter_file import Line
from pytest_flowmap.platforms.informatica.rules.reader import Input, Rules
from pytest_flowmap.platforms.informatica.rules.unknown_values import why_unknown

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


class Selection:
    def __init__(self, package: Package, rules: Rules, log: Log) -> None:
        self._package, self._rules, self._log = package, rules, log
        self._suggest = Suggester()
        self._task_names = _by_name(package.task_assets)
        self.is_whole_package = rules.tasks is None
        self.tasks = self._choose_tasks(rules.tasks) if rules.tasks else package.task_assets
        self.flows: dict[Asset, Taskflow] = {}
        """The taskflows that are run, including sub-taskflows."""
        self.runs: dict[Asset, frozenset[Known]] = {}
        """For each of those, the inputs that decided its paths in each call."""
        self.ruled_out: set[Asset] = set()
        """The sub-taskflows that only paths which are not taken here could start."""
        self.inputs: dict[tuple[Asset, str, str], None] = {}
        """Each chosen taskflow, the name of an input, and a value that it has in some call."""
        self.defaults: dict[Asset, dict[str, Value]] = {}
        """For each taskflow that is started by itself, the inputs that nothing gives, with their values."""
        self.commands: dict[tuple[Asset, str, str], None] = {}
        """The commands that those taskflows run: the taskflow, the step's title and the text."""
        self.dropped: dict[tuple[Asset, str], dict[Asset, None]] = {}
        """By taskflow and title of a Decision step with no path for this environment: what is not started."""
        self.faults: list[Fault] = []
        self.started_tasks: set[Asset] = set()
        """The tasks that those taskflows start, whether or not they are chosen."""
        self.with_other_starts: set[Asset] = set()
        """If some starts cannot happen here: the tasks that would have several with those."""
        self._has_left_out_paths = False
        self._steps: dict[Start, tuple[Step, Call]] = {}
        started = self._choose_taskflows(rules.taskflows) if rules.taskflows else {}
        self.starts = [start for task in self.tasks for start in started.get(task) or [Start(task)]]
        if self.is_whole_package:
            self._declare_saved_secrets()

    def _declare_saved_secrets(self) -> None:
        """A taskflow that is not run is still searched, so a finding may quote a copy of its secrets."""
        for asset in self._package.export.of_kind(*kinds.TASKFLOWS):
            if asset not in self.flows and (flow := self._package.taskflow(asset, [])):
                for secret in secrets_of(flow, {}, [{}]):
                    self._log.secret(secret)

    @cached_property
    def inputs_of_others(self) -> set[str]:
        """The inputs of the untested taskflows that share a parameter set with a tested one."""
        sets = {flow.parameter_set for flow in self.flows.values() if flow.parameter_set}
        untested = (each for each in self._package.export.of_kind(*kinds.TASKFLOWS) if each not in self.flows)
        flows = (self._package.taskflow(asset, []) for asset in untested)
        return {name for flow in flows if flow and flow.parameter_set in sets for name in flow.inputs}

    def untested_starts(self) -> Iterator[Start]:
        """How the taskflows that `rules.taskflow` does not name would start the chosen tasks."""
        export, chosen = self._package.export, set(self.tasks)
        for asset in export.of_kind(*kinds.TASKFLOWS):
            # With a few tasks of a large tree, read only the taskflows that refer to them.
            referred = (export.linked(guid, asset) for guid in export.references.get(asset, ()))
            if asset in self.flows or asset in self.ruled_out:
                continue
            if not (self.is_whole_package or chosen.intersection(referred)):
                continue
            flow = self._package.taskflow(asset, []) or Taskflow([])
            fields = flow.fields({})
            for step in flow.steps:
                tasks = (task for task in self._tasks_of(step, asset) if task in chosen)
                yield from (Start(task, (asset,), handed_by(step, fields)) for task in tasks)

    def explain(self, start: Start, unknown: Assignment, what: str) -> str:
        """Says which step hands on the unknown value, and what to do. The last full stop is left out."""
        step, call = self._steps[start]
        written = step.assignments[start.assignments.index(unknown)].value
        origin, advice = why_unknown(written, call.flow, call.fields, is_nested=len(start.flows) > 1)
        title, flow = step.title or start.task.name, start.flows[0].name
        return f"The step `{title}` of the taskflow `{flow}` takes {what} from {origin}. {advice}"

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
        matches = [(rule, self._flows_for(rule, by_name)) for rule in self._patterns(node, "taskflow")]
        named = {flow for rule, flows in matches if rule.body in by_name for flow in flows}
        by_outermost = self._run([flow for _, flows in matches for flow in flows], named)
        every_start = [start for starts in by_outermost.values() for start in starts]
        self.started_tasks = {start.task for start in every_start}
        chosen = set(self.tasks)
        by_flow: dict[Asset, set[Asset]] = {}
        started: dict[Asset, dict[Start, None]] = {}
        for start in every_start:
            if start.task in chosen:
                started.setdefault(start.task, {})[start] = None
                for flow in start.flows:
                    by_flow.setdefault(flow, set()).add(start.task)
        for rule, flows in matches:
            tasks = {task for flow in flows for task in by_flow.get(flow, ())}
            self._log.hit(rule, len(tasks))
            if flows and not tasks:
                self._log.unused(rule, f"`{rule.body}` starts none of the tested tasks.")
        return started

    def _flows_for(self, rule: Rule, by_name: dict[str, list[Asset]]) -> list[Asset]:
        name = rule.body
        flows = _matching(by_name, name)
        if not flows:
            message = f"The package has no taskflow `{name}`.{self._suggest(name, by_name)}"
        elif len(flows) > 1 and name in by_name:
            choices = listed([flow.full_name for flow in flows])
            message = f"Several taskflows are called `{name}`. Choose from {choices}."
        else:
            return flows
        report_on(rule, self._log, "error", "invalid-rule", message)
        return []

    def _run(self, matched: list[Asset], named: set[Asset]) -> dict[Asset, list[Start]]:
        """The starts, by outermost taskflow. A glob does not run alone what another taskflow may call."""
        flows = {asset: self._package.taskflow(asset, []) or Taskflow([]) for asset in matched}
        called = self._called_by(matched)
        starts: dict[Asset, list[Start]] = {}
        has_a_caller: set[Asset] = set()
        for asset in sorted(flows, key=called.__contains__):
            if flows[asset].runs_alone or asset in named or asset not in has_a_caller:
                starts[asset] = self._starts_in(asset)
                has_a_caller |= self._called_by([asset])
        self.ruled_out = self._never_started(has_a_caller - self.flows.keys())
        if left_out := [asset.name for asset in flows if asset not in starts]:
            self._log.not_checked(
                f"starting {listed(left_out, 3)} without the calling taskflow, which needs the name in "
                "rules.taskflow"
            )
        if left_out or self._has_left_out_paths:
            self.with_other_starts = self._started_in_several_ways(list(flows))
        return {asset: starts[asset] for asset in flows if asset in starts}

    def _never_started(self, not_called: set[Asset]) -> set[Asset]:
        """Of the sub-taskflows that no run has called, those that nothing else in the package can start."""
        if not not_called:
            return set()
        others = []
        for asset in self._package.export.of_kind(*kinds.TASKFLOWS):
            if asset not in self.flows:
                flow = self._package.taskflow(asset, [])
                if asset not in not_called or flow is None or flow.runs_alone:
                    others.append(asset)
        return not_called.difference(others, self._called_by(others))

    def _called_by(self, callers: list[Asset]) -> set[Asset]:
        """The sub-taskflows, at any depth."""
        called: set[Asset] = set()
        pending = list(callers)
        for asset in pending:
            flow = self._package.taskflow(asset, [])
            for step in flow.subflows if flow else ():
                if (inner := self._inner(step, asset)) and inner not in called:
                    called.add(inner)
                    pending.append(inner)
        return called

    def _starts_in(self, outermost: Asset) -> list[Start]:
        starts: list[Start] = []
        given = self._input_rules(outermost)
        for rule in given.values():
            self._log.hit(rule)
        inputs = (self._package.taskflow(outermost, []) or Taskflow([])).inputs
        self.defaults[outermost] = {name: value for name, value in inputs.items() if name not in given}
        for flows, call in self._calls_from(outermost, self.faults, on_every_path=False):
            self._record(flows[0], call)
            for start, step in self._starts_by(call, flows):
                starts.append(start)
                self._steps.setdefault(start, (step, call))
        return starts

    def _started_in_several_ways(self, matched: list[Asset]) -> set[Asset]:
        """The tasks that have several starts if each taskflow runs by itself and takes every path."""
        starts: set[Start] = set()
        for outermost in matched:
            for flows, call in self._calls_from(outermost, [], on_every_path=True):
                starts.update(start for start, _ in self._starts_by(call, flows))
        counts = Counter(start.task for start in starts)
        return {task for task, count in counts.items() if count > 1}

    def _calls_from(
        self, outermost: Asset, faults: list[Fault], *, on_every_path: bool
    ) -> Iterator[tuple[tuple[Asset, ...], Call]]:
        """Its own run and those of its sub-taskflows, each with the taskflows that it runs in."""
        export = self._package.export
        pending: list[tuple[tuple[Asset, ...], Inputs | None]] = [((outermost,), None)]
        for flows, handed in pending:
            if len(pending) > _MOST_CALLS:
                problem = f"`{outermost.name}` is past the limit of {_MOST_CALLS:,} calls of sub-taskflows."
                raise FlowmapError(problem, export.position(outermost))
            asset = flows[0]
            flow = self._package.taskflow(asset, faults)
            if flow is None:
                continue
            inputs = self._inputs_of(asset, flow) if handed is None else inputs_from_a_step(flow, handed)
            read_xml = partial(kinds.parse_xml, export.archive, export.members[asset], is_shared=True)
            call = Call(flow, inputs, None if on_every_path else read_xml, self._log)
            yield flows, call
            for step, inputs in call.subflows():
                inner = self._inner(step, asset)
                if inner and inner not in flows:
                    pending.append(((inner, *flows), inputs))

    def _starts_by(self, call: Call, flows: tuple[Asset, ...]) -> Iterator[tuple[Start, Step]]:
        for step, given, as_exported in call.tasks():
            for task in self._tasks_of(step, flows[0]):
                yield Start(task, flows, given, as_exported, step.depends_on_a_branch), step

    def _record(self, asset: Asset, call: Call) -> None:
        self.flows[asset] = call.flow
        self._has_left_out_paths |= call.is_narrowed
        self.runs[asset] = self.runs.get(asset, frozenset()) | {call.flow.known}
        for name, value in call.inputs_in_force():
            self.inputs[asset, name, value] = None
        for title, text in call.flow.commands:
            self.commands[asset, title, filled_in(text, call.fields)] = None
        for title, each in dropped_by(call.flow, call.in_source, partial(self._set_off, asset), self._log):
            if each.kind in kinds.TASKFLOWS or each in self.tasks:
                self.dropped.setdefault((asset, title), {})[each] = None
        for secret in call.secrets():
            self._log.secret(secret)
        if not all(self._inner(step, asset) for step in call.flow.subflows):
            self._log.not_checked("sub-taskflows that are not in the package")
        if call.flow.is_decided:
            self._log.not_checked(f"the paths of `{asset.name}` that its Decision steps do not take here")

    def _set_off(self, caller: Asset, started: Started) -> list[Asset]:
        """What the step starts, and then the tasks and sub-taskflows below that."""
        assets = list(self._tasks_of(Step(*started), caller))
        for asset in assets:
            flow = self._package.taskflow(asset, []) if asset.kind in kinds.TASKFLOWS else None
            for step in (*flow.steps, *flow.subflows) if flow else ():
                assets += [each for each in self._tasks_of(step, asset) if each not in assets]
        return assets

    def _inner(self, step: Step, flow: Asset) -> Asset | None:
        """The sub-taskflow that the step starts, if the package has it."""
        export = self._package.export
        inner = export.linked(step.guid, flow)
        return inner if inner and inner in export.members and inner.kind in kinds.TASKFLOWS else None

    def _tasks_of(self, step: Step, flow: Asset) -> list[Asset]:
        export = self._package.export
        linked = export.linked(step.guid, flow)
        if linked and linked in export.members:
            return [linked]
        return self._task_names.get(step.task_name or "", [])

    def _inputs_of(self, asset: Asset, flow: Taskflow) -> Inputs:
        given: dict[str, Value] = {name: rule.value for name, rule in self._input_rules(asset).items()}
        has_set = self._rules.parameter_set is not None
        return inputs_of_a_case(flow, given, self._log.environment, has_set=has_set)

    def _input_rules(self, asset: Asset) -> dict[str, Input | Line]:
        """What gives each of the taskflow's inputs. `rules.inputs` wins over the parameter set."""
        flow = self._package.taskflow(asset, []) or Taskflow([])
        sections = []
        if parameter_set := self._rules.parameter_set:
            own = parameter_set.named.get(asset.heading)
            sections = [own, *parameter_set.shared_sections] if own else parameter_set.shared_sections
        given: dict[str, Input | Line] = {}
        for name in flow.inputs:
            lines = [section.lines.get(prefix + name) for section in sections for prefix in ("$$", "$", "")]
            rule = self._rules.inputs.get(name) or next((line for line in lines if line), None)
            if rule:
                given[name] = rule
        return given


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
