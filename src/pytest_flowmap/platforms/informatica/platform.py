"""The steps of an Informatica dry run."""

from collections.abc import Iterable

from pytest_flowmap.model.log import Log
from pytest_flowmap.model.parts import Part
from pytest_flowmap.platforms.informatica.apply.run import apply_rules
from pytest_flowmap.platforms.informatica.apply.state import State
from pytest_flowmap.platforms.informatica.checks.connections import Connections
from pytest_flowmap.platforms.informatica.checks.files import check_files, check_package
from pytest_flowmap.platforms.informatica.checks.invalid_values import check_handed_values, check_values
from pytest_flowmap.platforms.informatica.checks.partitions import SourceCheck, check_equal_counts
from pytest_flowmap.platforms.informatica.checks.references import check_references
from pytest_flowmap.platforms.informatica.checks.request import check_request
from pytest_flowmap.platforms.informatica.checks.rule_syntax import Headings, check_syntax
from pytest_flowmap.platforms.informatica.checks.sql_files import check_files_in_sql
from pytest_flowmap.platforms.informatica.checks.taskflows import check_taskflows
from pytest_flowmap.platforms.informatica.checks.usage import UnusedLines, Usage
from pytest_flowmap.platforms.informatica.package.model import KEY_RANGE, PASS_THROUGH, Partitions
from pytest_flowmap.platforms.informatica.package.reader import Package
from pytest_flowmap.platforms.informatica.result.prediction import InformaticaPrediction
from pytest_flowmap.platforms.informatica.rules.derive.plan import derive_rules
from pytest_flowmap.platforms.informatica.rules.reader import Rules
from pytest_flowmap.platforms.informatica.schema import InformaticaRulesKeys, InformaticaTargetKeys
from pytest_flowmap.platforms.informatica.target import Target
from pytest_flowmap.platforms.protocol import Settings


def _check_for(partitions: Partitions) -> type[SourceCheck]:
    # What few runs need is imported where it is used, so that tests start sooner.
    from pytest_flowmap.platforms.informatica.checks.filters import PassThroughCheck
    from pytest_flowmap.platforms.informatica.checks.key_ranges import KeyRangeCheck

    checks = {KEY_RANGE: KeyRangeCheck, PASS_THROUGH: PassThroughCheck}
    return checks.get(partitions.type, SourceCheck)


class Informatica:
    rules_type = InformaticaRulesKeys
    target_type = InformaticaTargetKeys
    rule_keys = ("importMapping", "inputs")
    secret_keys = InformaticaPrediction.secret_keys
    read_package = staticmethod(Package)
    apply = staticmethod(apply_rules)
    predict = staticmethod(InformaticaPrediction)
    derive_rules = staticmethod(derive_rules)

    def describe(self, package: Package) -> Iterable[Part]:
        from pytest_flowmap.platforms.informatica.result.parts.package import describe

        return describe(package)

    def describe_both(self, old: Package, new: Package) -> tuple[list[Part], list[Part]]:
        from pytest_flowmap.platforms.informatica.result.parts.package import describe_both

        return describe_both(old, new)

    def read_target(self, settings: Settings, log: Log) -> Target:
        return Target(settings)

    def read_rules(self, settings: Settings, target: Target, log: Log) -> Rules:
        return Rules(settings, log)

    def check(self, state: State, log: Log) -> None:
        """No check depends on what another has found."""
        check_package(state, log)
        check_files(state, log)
        usage = Usage(state, log)
        headings = Headings(state, usage, log)
        for file in usage.files:
            check_syntax(file, usage, log)
            headings.check(file)
        UnusedLines(state, usage, log).check()
        check_values(usage, log)
        check_handed_values(state, usage, log)
        Connections(state, log).check()
        check_request(state, log)
        check_taskflows(state, log)
        check_references(state, log)
        for run in state.runs:
            check_files_in_sql(run, log)
            for source in run.sources:
                if partitions := source.partitions:
                    _check_for(partitions)(run, source, partitions, log).check()
            check_equal_counts(run, log)
