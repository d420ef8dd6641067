"""Which tasks use each line of a parameter file, and why the other lines give no task a value."""

from collections.abc import Iterator

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.text import Suggester, listed
from pytest_flowmap.model.typos import TypoIndex
from pytest_flowmap.platforms.informatica.apply.code import decided_in_code, sql_of
from pytest_flowmap.platforms.informatica.apply.state import Run, Scope, State
from pytest_flowmap.platforms.informatica.package.model import Variable
from pytest_flowmap.platforms.informatica.package.properties import PLACES, is_query
from pytest_flowmap.platforms.informatica.rules.findings import error_if, report_on
from pytest_flowmap.platforms.informatica.rules.parameter_file import (
    OVERRIDE,
    Line,
    ParameterFile,
    Section,
    loose,
    parameter_subject,
)
from pytest_flowmap.platforms.sql import without_comments

_LEADS_A_NAME = lazy_regex(r"(\$\$\w+)\.[\w$\"\[]")
_STRING = lazy_regex(r"'[^']*'")
_WHOLE_LITERAL = lazy_regex(r"'(\$\$\w+)'")

QUERY, LITERAL = "query", "literal"
"""Two roles besides the keys of properties: the value is a whole query, or a string inside SQL."""


class Usage:
    """Knows which tasks use each line. A mistake in a line does harm only if some task uses that line."""

    def __init__(self, state: State, log: Log) -> None:
        self._state, self._log = state, log
        self.files = state.rules.parameter_files
        self.readers: dict[Line, list[Run]] = {}
        """For each line, the runs in which it wins over other lines of the same name."""
        self.left_unset: dict[ParameterFile, dict[str, list[Run]]] = {file: {} for file in self.files}
        """For each file, the parameters that its tasks use and that it does not set."""
        self._runs_with: dict[Section, list[Run]] = {}
        self._roles: dict[Run, dict[str, set[str]]] = {}
        for run in state.runs:
            for line in run.winners.values():
                self.readers.setdefault(line, []).append(run)
            if run.scope:
                for section in run.scope.sections:
                    self._runs_with.setdefault(section, []).append(run)
                mentioned = [name for name in sorted(run.task.mentions) if name.startswith("$$")]
                for name in dict.fromkeys([*run.declared, *mentioned]):
                    if name not in run.winners:
                        self.left_unset[run.scope.file].setdefault(name, []).append(run)

    def is_used(self, line: Line) -> bool:
        return line in self.readers or self._log.hits(line) > 0

    def variables_of(self, line: Line) -> list[Variable]:
        declared = (run.task.variables.get(line.parameter) for run in self.readers.get(line, []))
        return list(dict.fromkeys(filter(None, declared)))

    def roles_of(self, line: Line) -> set[str]:
        """How the line's value is used: a property's key, `connection`, `object`, `QUERY` or `LITERAL`."""
        return {role for run in self.readers.get(line, []) for role in self.roles_in(run, line.parameter)}

    def roles_in(self, run: Run, name: str) -> set[str]:
        if run not in self._roles:
            self._roles[run] = _roles_by_name(run)
        return self._roles[run].get(name, set())

    def names_used_below(self, section: Section) -> set[str]:
        """The parameters that get a value in the tasks that read this section."""
        return {name for run in self._runs_with.get(section, []) for name in run.winners}

    def would_change(self, section: Section, lines: dict[str, Line]) -> set[str]:
        """The names that would get another value, if the lines stood at the top of the section."""
        changed = set()
        for run in self._runs_with.get(section, []):
            sections = run.scope.sections if run.scope else []
            stronger = sections[: sections.index(section)]
            for name, winner in run.winners.items():
                is_hidden = any(name in other.lines for other in stronger)
                if name in lines and lines[name].value != winner.value and not is_hidden:
                    changed.add(name)
        return changed

    def explain(self, name: str, rule: Rule) -> None:
        """Records that an error on the rule is the reason why the parameter keeps its value."""
        self._log.explains(rule.subject, parameter_subject(name))


def _roles_by_name(run: Run) -> dict[str, set[str]]:
    uses = [(named.root, str(named.what)) for named in decided_in_code(run)]
    for endpoint in run.endpoints:
        uses += [(text, key) for key, text in endpoint.saved.properties.items() if key in PLACES]
        for text in sql_of(endpoint).values():
            code = without_comments(text) if "$$" in text else ""
            uses += [(name, "schema") for name in _LEADS_A_NAME.findall(_STRING.sub("", code))]
            uses += [(name, LITERAL) for name in _WHOLE_LITERAL.findall(code)]
    roles: dict[str, set[str]] = {}
    for text, role in uses:
        for name in run.names_behind(text):
            roles.setdefault(name, set()).add(role)
    for name, bound in run.bound.items():
        is_a_query = is_query(run.parameters[name].value or "")
        roles.setdefault(name, set()).update(QUERY if is_a_query else field for _, field in bound)
    return roles


class UnusedLines:
    """Many tasks read a shared section, so its lines are checked against all of them together."""

    def __init__(self, state: State, usage: Usage, log: Log) -> None:
        self._state, self._usage, self._log = state, usage, log
        self._suggest = Suggester()
        self._hidden: dict[Line, Line] = {}
        """Each line that lost to another, and the line that won."""
        self._misspelt: set[Line] = set()

    def check(self) -> None:
        scoped = [(run, run.scope) for run in self._state.runs if run.scope]
        for run, scope in scoped:
            for name, winner in run.winners.items():
                self._hidden.update((line, winner) for line in scope.lines(name)[1:])
        for run, scope in scoped:
            for line, name in _near_misses(run, scope):
                self._report_near_miss(line, name, run, scope)
        for run, scope in scoped:
            if scope.own:
                self._check_own_section(run, scope.own)
        self._report_hidden()
        for section in dict.fromkeys(section for _, scope in scoped for section in scope.flows):
            self._check_taskflow_section(section)
        for file in self._usage.files:
            self._check_shared_sections(file)

    def _is_unused(self, line: Line) -> bool:
        """An override line names no parameter, so it is never an unused one."""
        is_accounted_for = self._usage.is_used(line) or line in self._hidden or line in self._misspelt
        return not is_accounted_for and not line.is_meant_as_override

    def _is_for_another_task(self, line: Line) -> bool:
        state = self._state
        return not state.selection.is_whole_package and line.parameter in state.package.parameter_names

    def _report_near_miss(self, line: Line, name: str, run: Run, scope: Scope) -> None:
        is_shared = scope.own is None or line.section != scope.own.heading
        is_for_others = is_shared and self._is_for_another_task(line)
        if self._usage.is_used(line) or line in self._hidden or is_for_others:
            return
        does_harm = line.value.strip() != run.parameters[name].value
        if line in self._misspelt and not does_harm:
            return
        self._misspelt.add(line)
        problem = _difference(line.parameter, name)
        message = f"`{line.parameter}` {problem}, so the line is not applied. Write `{name}=`."
        report_on(line, self._log, error_if(does_harm), "ignored-rule", message, problem)
        self._usage.explain(name, line)

    def _check_own_section(self, run: Run, section: Section) -> None:
        for line in filter(self._is_unused, section.lines.values()):
            alike = [other for other in section.alike[loose(line.parameter)] if self._usage.is_used(other)]
            if any(other.value == line.value for other in alike):
                # The manuals disagree on some spellings, so a careful user writes both.
                continue
            # The agent reads names with one dollar sign in places that an export does not show.
            is_certain = run.task.complete and line.parameter.startswith("$$")
            advice = self._suggest(line.parameter, [*run.declared, OVERRIDE]) or " Remove the line."
            message = f"Task `{run.task.name}` has no parameter `{line.parameter}`.{advice}"
            report_on(line, self._log, error_if(is_certain), "unused-rule", message, "unused line")

    def _check_taskflow_section(self, section: Section) -> None:
        """A typo in a taskflow's section leaves the value of a weaker section in force."""
        names = self._usage.names_used_below(section) - section.lines.keys()
        typos = TypoIndex(names)
        for line in filter(self._is_unused, section.lines.values()):
            meant = typos.meant_by(line.parameter)
            if meant and not self._is_for_another_task(line):
                message = f"No task of this taskflow uses `{line.parameter}`. Did you mean `{meant}`?"
                report_on(line, self._log, "error", "unused-rule", message, "typo")
                self._misspelt.add(line)

    def _report_hidden(self) -> None:
        for line, winner in self._hidden.items():
            # It is fine if only some tasks replace a default.
            if line.value != winner.value and not self._usage.is_used(line):
                message = (
                    f"No tested task gets this value of `{line.parameter}`, because a section with higher "
                    f"precedence overrides it, as `{winner.section}` does on {winner.where}."
                )
                report_on(line, self._log, "warning", "ignored-rule", message, "hidden")

    def _check_shared_sections(self, file: ParameterFile) -> None:
        flows = self._state.selection.flows
        sections = [
            *file.shared_sections,
            *(file.named[flow.heading] for flow in flows if flow.heading in file.named),
        ]
        unused = [line for section in sections for line in section.lines.values() if self._is_unused(line)]
        if not unused:
            return
        unset = {loose(name): name for name in self._usage.left_unset[file]}
        if file is self._state.rules.parameter_set:
            defaults = self._state.selection.defaults
            names = (name for asset, flow in flows.items() for name in defaults.get(asset, flow.inputs))
            unset = {loose(name): f"$${name}" for name in names}
            # `rules.inputs` beats such a line, as it is meant to.
            unused = [line for line in unused if line.parameter.lstrip("$") not in self._state.rules.inputs]
        typos = TypoIndex(unset)
        for line in unused:
            written = loose(line.parameter)
            meant = unset.get(typos.meant_by(written) or written)
            if meant and not self._is_for_another_task(line):
                message = (
                    f"Nothing uses `{line.parameter}`, and nothing sets `{meant}`. Did you mean `{meant}`?"
                )
                if file is self._state.rules.parameter_set and meant == line.parameter:
                    message = (
                        f"`{meant}` is an input of a sub-taskflow, and flowmap assumes that only the step "
                        "that starts it gives it inputs. Add the input to the outer taskflow, and hand it on."
                    )
                report_on(line, self._log, "error", "unused-rule", message, "typo")
                self._usage.explain(meant, line)
            elif defaulted := self._inputs_left_beside(line, file):
                message = (
                    f"No tested taskflow has an input `{line.parameter}`, and nothing sets "
                    f"{listed(defaulted)}. Correct the name, or put the line under `[Global]` if other "
                    "taskflows need it."
                )
                report_on(line, self._log, "error", "unused-rule", message, "unknown input")
            else:
                self._report_unused(line, file)

    def _inputs_left_beside(self, line: Line, file: ParameterFile) -> list[str]:
        """The inputs that a line of the parameter set may be meant for, since they keep an initial value."""
        state = self._state
        if file is not state.rules.parameter_set or line.parameter in state.package.parameter_names:
            return []
        # A line above the first heading is for these taskflows, unless the set or the package shows others.
        tested = {flow.heading for flow in state.selection.flows}
        is_for_all = (
            line.section == file.top.heading
            and tested.issuperset(file.named)
            and line.parameter.lstrip("$") not in state.selection.inputs_of_others
        )
        left: list[str] = []
        for flow, defaults in state.selection.defaults.items():
            own = file.named.get(flow.heading)
            if is_for_all or (own and own.heading == line.section):
                left += (name for name, value in defaults.items() if value)
        return list(dict.fromkeys(left))

    def _report_unused(self, line: Line, file: ParameterFile) -> None:
        name = line.parameter
        if not name.lstrip().startswith("$"):
            message = f"`{name}` has no dollar sign, so it sets nothing. Write `$${name.strip()}`."
            report_on(line, self._log, "warning", "ignored-rule", message, "no dollar")
        elif name.startswith("$$") and not file.has_marker and not file.has_headings:
            # A file without sections does not say whether it is also for tasks that were not chosen.
            advice = self._suggest(name, self._usage.left_unset[file])
            advice = advice or " Remove the line, or put it under `[Global]` if other tasks need it."
            message = f"No tested task has a parameter `{name}`.{advice}"
            report_on(line, self._log, "warning", "unused-rule", message, "unused plain line")


def _near_misses(run: Run, scope: Scope) -> Iterator[tuple[Line, str]]:
    """Finds lines that would set a parameter if their spaces, dollar signs or case were right."""
    for name in run.declared:
        key = loose(name)
        for section in scope.sections:
            if name in section.lines:
                break
            yield from ((line, name) for line in section.alike.get(key, []))


def _difference(written: str, name: str) -> str:
    if written.casefold() == name.casefold():
        return "differs in case, and flowmap assumes that names are case-sensitive"
    if written == f"${name}" and not name.startswith("$$"):
        return "has two dollar signs, and a flat file or FTP source's object takes one"
    if written.strip() == name:
        return "has spaces around it, which count as part of the name"
    return "is not the parameter's name"
