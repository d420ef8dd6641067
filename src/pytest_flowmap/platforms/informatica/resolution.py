"""Works out which line of a parameter file gives each of a task's parameters its value."""

from pytest_flowmap.model.records import Change, Severity
from pytest_flowmap.platforms.informatica.connections import Connections
from pytest_flowmap.platforms.informatica.definitions import Field, mentions_in
from pytest_flowmap.platforms.informatica.parameterfile import OVERRIDE, Line, ParameterFile, Section, loose
from pytest_flowmap.platforms.informatica.report import Report
from pytest_flowmap.platforms.informatica.runs import Effective, Run, Setting
from pytest_flowmap.platforms.informatica.selection import Start
from pytest_flowmap.platforms.informatica.values import check_datatype

_FIELDS: tuple[Field, ...] = ("connection", "object")


class Scope:
    """The sections that one start of a task reads, strongest first."""

    def __init__(self, file: ParameterFile, start: Start) -> None:
        self.own = file.named.get(start.task.heading)
        self.flows = [file.named[flow.heading] for flow in start.flows if flow.heading in file.named]
        self.sections: list[Section] = list(filter(None, (self.own, *self.flows, file.top, file.shared)))
        holder = self.own if file.has_marker or file.has_headings else file.top
        self.override = holder.lines.get(OVERRIDE) if holder else None

    def lines(self, name: str) -> list[Line]:
        return [section.lines[name] for section in self.sections if name in section.lines]


class Resolution:
    """`hidden` gathers, across tasks, each line that lost to another and the line that won."""

    def __init__(self, run: Run, scope: Scope, report: Report, hidden: dict[Line, Line]) -> None:
        self._run, self._scope, self._report, self._hidden = run, scope, report, hidden
        self._declared = dict(run.parameters)
        self.winners: dict[str, Line] = {}

    def apply(self, mentioned: frozenset[str], connections: Connections) -> None:
        """`mentioned` holds the names in the task's override file."""
        system = [name for section in self._scope.sections for name in section.system_names]
        self._find_winners([*self._declared, *sorted(self._run.task.mentions | mentioned), *system])
        bound: dict[str, list[tuple[Effective, Field]]] = {}
        for endpoint in self._run.endpoints:
            for field in _FIELDS:
                bound.setdefault(endpoint.saved.parameter(field) or "", []).append((endpoint, field))
        for name, line in self.winners.items():
            if line.is_empty:
                continue
            if name not in bound:
                self._set(line)
                continue
            moved = [self._move(endpoint, field, line, connections) for endpoint, field in bound[name]]
            if any(moved):
                self._set(line, is_change=False)
        if line_of_override := self._scope.override:
            self._set(line_of_override, is_change=False)
        self._check_unused(self._check_near_misses())

    def _find_winners(self, names: list[str]) -> None:
        for name in names:
            if name not in self.winners and (lines := self._scope.lines(name)):
                self.winners[name] = winner = lines[0]
                self._hidden.update((line, winner) for line in lines[1:] if line.value != winner.value)
                if "$" in winner.value:
                    # A value can use other parameters, as in `$PMRootDir/logs`.
                    names += sorted(mentions_in(winner.value))

    def _set(self, line: Line, *, is_change: bool = True) -> None:
        run, shown = self._run, line.shown
        before = run.parameters[line.name].value if line.name in run.parameters else None
        run.parameters[line.name] = Setting(shown, line.section)
        self._report.hits[line.rule] += 1
        variable = run.task.variables.get(line.name)
        if is_change and line.value != (variable.value if variable else None):
            subject = run.task.subject_of_parameter(line.name)
            self._report.changes.append(Change(line.rule, subject, "value", before, shown))
        if variable:
            check_datatype(line, variable, self._report)

    def _move(self, endpoint: Effective, field: Field, line: Line, connections: Connections) -> bool:
        saved = endpoint.saved
        if reason := saved.why_fixed(field):
            message = f"`{line.name}` does not set the {field} of `{saved.name}`: {reason}."
            self._report.error("ignored-rule", line, message, endpoint.subject, cause=reason)
            return False
        if field == "connection":
            connections.replace(endpoint, line)
        else:
            endpoint.object = line.shown
        if line.value != (before := getattr(saved, field)):
            self._report.changes.append(Change(line.rule, endpoint.subject, field, before, line.shown))
        return True

    def _check_near_misses(self) -> set[Line]:
        """Lines that would set a parameter but for their blanks, dollar signs or case, in any section."""
        misses = set()
        for name in self._declared:
            key = loose(name)
            for section in self._scope.sections:
                if name in section.lines:
                    break
                for line in section.alike.get(key, ()):
                    if line.name not in self._declared:
                        misses.add(line)
                        self._report_miss(line, name)
        return misses

    def _report_miss(self, line: Line, name: str) -> None:
        severity: Severity = "warning"
        if line.name.casefold() == name.casefold():
            code, problem = "uncertain", "differs in case, and names are taken to be case-sensitive"
        elif line.name == f"${name}" and not name.startswith("$$"):
            code, problem = (
                "uncertain",
                "has two dollar signs, and a flat file or FTP source's object takes one",
            )
        elif line.name.strip() == name:
            code, problem = "ignored-rule", "has blanks around it, which count as part of the name"
        else:
            severity, code, problem = "error", "ignored-rule", "is not the parameter's name"
        message = f"`{line.name}` {problem}, so the line is not applied. Write `{name}=`."
        self._report.add(severity, code, line, message, cause=problem)

    def _check_unused(self, explained: set[Line]) -> None:
        """Shared sections serve other tasks too, so only the task's own is judged."""
        task = self._run.task
        for name, line in self._scope.own.lines.items() if self._scope.own else ():
            if name in self.winners or line in explained or loose(name) == loose(OVERRIDE):
                continue
            # The agent reads names with one dollar sign in places that an export does not show.
            severity: Severity = "error" if task.complete and name.startswith("$$") else "warning"
            advice = self._report.suggest(name, [*self._declared, OVERRIDE]) or " Remove the line."
            message = f"Task `{task.name}` has no parameter `{name}`.{advice}"
            self._report.add(severity, "unused-rule", line, message, cause="unused line")


def report_hidden(hidden: dict[Line, Line], report: Report) -> None:
    """A default that only some tasks replace is no fault."""
    for line, winner in hidden.items():
        if not report.hits[line.rule]:
            message = (
                f"No chosen task gets this value of `{line.name}`: a stronger section hides it, "
                f"as `{winner.section}` does on line {winner.position.line}."
            )
            report.warn("ignored-rule", line, message, cause="hidden")
