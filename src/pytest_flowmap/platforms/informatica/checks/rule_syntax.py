"""Lines and sections that the Secure Agent ignores because of how or where they are written."""

import re

from propcache import cached_property

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.log import Log
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.rules import Rule
from pytest_flowmap.model.typos import TypoIndex, mistyped
from pytest_flowmap.platforms.informatica.apply.state import State
from pytest_flowmap.platforms.informatica.checks.usage import Usage
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.model import Asset
from pytest_flowmap.platforms.informatica.package.task_kinds import TASK_KINDS
from pytest_flowmap.platforms.informatica.rules.findings import error_if, report_on, stand_in
from pytest_flowmap.platforms.informatica.rules.parameter_file import (
    MARKER,
    OVERRIDE,
    Line,
    ParameterFile,
    Section,
    Skipped,
    loose,
)

# Matches an assignment in the syntax of a shell or of YAML.
_FOREIGN_ASSIGNMENT = lazy_regex(r"\s*(?:(?:export|set)\s+(\S+?)\s*=|(\w+)\s*:)", re.IGNORECASE)
_WITH_SECTIONS = (kinds.TASK, *kinds.TASKFLOWS, *TASK_KINDS)


def check_syntax(file: ParameterFile, usage: Usage, log: Log) -> None:
    _check_marker(file, usage, log)
    _check_unread_rows(file, usage, log)
    for skipped in file.skipped:
        _check_skipped(skipped, file, usage, log)
    for first, repeat in file.repeats:
        _check_repeat(first, repeat, usage, log)
    for section in file.padded:
        message = f"Spaces around `{section.heading}` may keep it from being recognised. Remove them."
        report_on(section.rule, log, "warning", "uncertain", message, "blanks around a heading")
    for section in file.sections:
        for name, line in section.lines.items():
            if name != OVERRIDE and line.is_meant_as_override:
                message = f"`{name}` overrides nothing. Write exactly `{OVERRIDE}=`."
                report_on(line, log, "error", "ignored-rule", message, "misspelt override")
    if OVERRIDE in file.top.lines and (file.has_marker or file.has_headings):
        message = (
            "Whether an override counts above the first heading is not documented, and flowmap assumes "
            f"that it is ignored. Put it in the task's own section, with `{MARKER}` on line 1."
        )
        report_on(file.top.lines[OVERRIDE], log, "error", "ignored-rule", message)
    if file.shared:
        _check_no_override(file.shared, "the global section", log)


def _check_no_override(section: Section, where: str, log: Log) -> None:
    if line := section.lines.get(OVERRIDE):
        message = (
            f"Informatica ignores `{OVERRIDE}` in {where}, so the default partitions stay. "
            "Move the line to the task's own section, `[project].[folder].[task]`."
        )
        report_on(line, log, "error", "ignored-rule", message)


def _check_marker(file: ParameterFile, usage: Usage, log: Log) -> None:
    lost = [skipped.section for skipped in file.skipped if skipped.reason == "no marker"]
    if lost:
        misplaced = (row.number for row in file.rows if row.text.strip().upper() == MARKER)
        message = (
            f"`{lost[0].heading}` and any other task's or taskflow's section are dropped, "
            f"unless line 1 is exactly `{MARKER}`. Put it there."
        )
        position = Position(file.path, next(misplaced, 1))
        report_on(file.top.rule, log, "error", "ignored-rule", message, position=position)
        for name in {name for section in lost for name in section.lines}:
            usage.explain(name, file.top.rule)
    elif file.named and file.rows[0].text != MARKER:
        message = f"Spaces after `{MARKER}` may keep it from being recognised. Remove them."
        report_on(file.top.rule, log, "warning", "uncertain", message)


def _check_unread_rows(file: ParameterFile, usage: Usage, log: Log) -> None:
    """Reports lines that set nothing. Their text is never shown, since it may be the rest of a secret."""
    unset = {loose(name) for name in usage.left_unset[file]}
    for row, continued in file.unread_rows:
        position = Position(file.path, row.number)
        if continued:
            message = (
                f"The value of `{continued.parameter}` seems to go on in the next line, which is dropped. "
                "Write the whole value on one line, or start a comment with `#`."
            )
            severity = error_if(usage.is_used(continued))
            report_on(continued, log, severity, "ignored-rule", message, "two lines", position)
        else:
            message = "This line sets nothing. Write `$$name=value` on one line, or start a comment with `#`."
            rule = stand_in(file.top.rule.kind, f"{file.path.name} line {row.number}", position)
            foreign = _FOREIGN_ASSIGNMENT.match(row.text)
            is_missed = foreign and loose(foreign[1] or foreign[2]) in unset
            report_on(rule, log, error_if(is_missed or row.text.lstrip()[0] == "$"), "ignored-rule", message)


def _check_skipped(skipped: Skipped, file: ParameterFile, usage: Usage, log: Log) -> None:
    section, first = skipped.section, skipped.first
    lost = [name for name in section.lines if name in usage.left_unset[file] or name == OVERRIDE]
    if skipped.reason == "malformed":
        message = (
            "This heading is malformed, so its section is skipped. "
            "Write `[project].[folder].[task]` or `[Global]` alone on the line."
        )
        report_on(section.rule, log, "error", "ignored-rule", message)
    elif skipped.reason == "powercenter":
        lost += sorted(usage.would_change(file.top, section.lines))
        message = (
            f"`{section.heading}` is PowerCenter's form, and selects nothing. "
            "Write `[project].[folder].[task]`."
        )
        report_on(section.rule, log, error_if(lost), "ignored-rule", message, "PowerCenter")
    elif first and first.rule.position:
        lost += sorted(usage.would_change(first, section.lines))
        message = (
            f"`{section.heading}` is repeated from line {first.rule.position.line}. flowmap assumes that "
            "only the first section counts, so merge the two."
        )
        report_on(section.rule, log, error_if(lost), "ignored-rule", message, "repeated heading")
    for name in lost:
        usage.explain(name, section.rule)


def _check_repeat(first: Line, repeat: Line, usage: Usage, log: Log) -> None:
    message = (
        f"`{first.parameter}` is repeated from {first.where}. flowmap assumes that the first value counts, "
        "so keep one of the lines."
    )
    severity = error_if(usage.is_used(first) and first.value != repeat.value)
    report_on(repeat, log, severity, "ignored-rule", message, "repeat")
    usage.explain(first.parameter, repeat)


class Headings:
    """Checks headings against the package's assets, which show whether one names a task or a taskflow."""

    def __init__(self, state: State, usage: Usage, log: Log) -> None:
        self._state, self._usage, self._log = state, usage, log
        export = state.package.export
        known = [
            asset for asset in (*export.by_guid.values(), *export.members) if asset.kind in _WITH_SECTIONS
        ]
        # If a task and a taskflow share a heading, the task is added last and so wins.
        known.sort(key=lambda asset: asset.kind == kinds.TASK)
        self._assets = {asset.heading: asset for asset in known}
        self._mappings = {asset.heading for asset in export.of_kind(*kinds.MAPPINGS)}
        self._chosen = [*state.selection.tasks, *state.selection.flows]
        self._files_read: dict[tuple[str, ...], list[ParameterFile]] = {}
        """The parameter files that each chosen task reads, by the task's heading."""
        for run in state.runs:
            if run.start and run.scope:
                self._files_read.setdefault(run.start.task.heading, []).append(run.scope.file)
            elif run.start and run.task.endpoints and run.names_no_file:
                self._files_read.setdefault(run.start.task.heading, [])

    def check(self, file: ParameterFile) -> None:
        unset = self._usage.left_unset[file]
        wanted: dict[str, Asset] = {}
        for name, runs in unset.items():
            for run in runs:
                if run.start and run.scope and not run.scope.own:
                    wanted.setdefault(name, run.start.task)
        for parts, section in file.named.items():
            asset = self._assets.get(parts)
            if asset is None:
                self._check_unknown(section, file, wanted)
            elif asset.kind in kinds.TASKFLOWS:
                _check_no_override(section, "a taskflow's section", self._log)
                if asset not in self._state.selection.flows:
                    self._log.not_checked("sections of taskflows that `rules.taskflow` does not name")
            elif file is not self._state.rules.parameter_set:
                self._check_reach(section, file)

    @cached_property
    def _by_loose_heading(self) -> dict[str, Asset]:
        """The chosen assets, under keys that ignore a heading's folder, brackets and case."""
        by_name = {asset.name.casefold(): asset for asset in self._chosen}
        return by_name | {".".join(asset.heading).casefold(): asset for asset in self._chosen}

    @cached_property
    def _typos(self) -> TypoIndex:
        return TypoIndex(asset.name for asset in self._chosen)

    def _check_reach(self, section: Section, file: ParameterFile) -> None:
        read = self._files_read.get(section.parts)
        if not section.lines or read is None or any(other.path == file.path for other in read):
            return
        reads = f"reads `{read[0].path.name}`" if read else "names no parameter file"
        message = (
            f"`{section.parts[-1]}` {reads}, so this section is never applied. "
            "Name this file in the task, or give the `taskflow` that supplies it."
        )
        has_one_there = any(section.parts in other.named for other in read)
        report_on(section.rule, self._log, error_if(not has_one_there), "ignored-rule", message, "other file")

    def _check_unknown(self, section: Section, file: ParameterFile, wanted: dict[str, Asset]) -> None:
        """Checks a heading that names no asset.

        `wanted` maps each unset name to a task that has no section.
        """
        parts = [part.strip().casefold() for part in section.parts]
        meant = self._by_loose_heading.get(".".join(parts)) or self._by_loose_heading.get(parts[-1])
        skipped = f"`{section.heading}` names no task or taskflow, so its section is skipped."
        if meant and meant.heading not in file.named:
            self._ignored(section, f"{skipped} Write `{meant.section}`.", "near heading")
        elif section.parts in self._mappings:
            self._ignored(
                section,
                f"{skipped} The heading names a mapping. Name that mapping's task instead.",
                "mapping",
            )
        elif self._is_for_another_project(section):
            self._log.not_checked("sections for the tasks of other projects")
        else:
            self._report_unknown(section, file, wanted)

    def _is_for_another_project(self, section: Section) -> bool:
        """A section for a project outside the package is fine, since one file often serves many projects."""
        project, projects = section.parts[0].strip(), {heading[0] for heading in self._assets}
        return len(section.parts) > 1 and project not in projects and not mistyped(project, projects)

    def _ignored(self, section: Section, message: str, cause: str) -> None:
        report_on(section.rule, self._log, error_if(section.lines), "ignored-rule", message, cause)
        for name in section.lines:
            self._usage.explain(name, section.rule)

    def _report_unknown(self, section: Section, file: ParameterFile, wanted: dict[str, Asset]) -> None:
        """An export may be partial, so this is an error only where a chosen task seems to be meant."""
        meant = self._by_loose_heading.get((self._typos.meant_by(section.parts[-1]) or "").casefold())
        is_typo = meant is not None and meant.heading not in file.named
        missed = [name for name in section.lines if name in wanted]
        message = f"The package has no task or taskflow `{section.heading}`."
        if meant and is_typo:
            message += f" Did you mean `{meant.section}`?"
        elif missed:
            task = wanted[missed[0]]
            message += (
                f" `{task.section}` has no section, and nothing sets its `{missed[0]}`. Was it renamed?"
            )
        severity = error_if(is_typo or missed)
        # Each line is reported separately, so that it counts as unused only if no package under a glob uses
        # it.
        rules: list[Rule] = [*section.lines.values()]
        for rule in rules or [section.rule]:
            report_on(
                rule, self._log, severity, "unused-rule", message, "unknown heading", section.rule.position
            )
