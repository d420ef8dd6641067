"""Checks one assertion, and explains its failure."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET

from pytest_flowmap.cases.schema import Assertion
from pytest_flowmap.checks.document import Document, path_of
from pytest_flowmap.checks.jsonpath import Match, compile_path, location
from pytest_flowmap.checks.jsonpath.misses import explain_miss
from pytest_flowmap.checks.jsonpath.typos import refuse_typos, refuse_unknown_operands
from pytest_flowmap.checks.operators import EVERY_MATCH, Operand
from pytest_flowmap.checks.vacuous import expects_no_match, refuse_misreading, refuse_vacuous
from pytest_flowmap.files.jsonvalues import identity, json_type, same
from pytest_flowmap.files.node import Node, kind_of
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.secrets import MASK, is_secret
from pytest_flowmap.model.text import counted, shown
from pytest_flowmap.model.verdict import Problem

_SHOWN = 5
_COMPARED = 1000
_OPERATORS = frozenset(Assertion.__struct_fields__) - {"path", "optional", "skip_null", "absent"}
_NULL_ADVICE = "`skip_null: true` leaves out null matches."


def check_assertion(assertion: Assertion, node: Node, document: Document) -> list[Problem]:
    try:
        return list(Check(assertion, node, document).problems())
    except FlowmapError as error:
        return [Problem("input", assertion.path, node.position, (without_secrets(error, assertion, node),))]


def without_secrets(error: FlowmapError, assertion: Assertion, node: Node) -> str:
    """Masks the operands in an error if the path ends at a secret, since they are probably secrets too."""
    if not is_secret(assertion.path.rpartition(".")[2]):
        return error.message
    operands = " ".join(str(value) for key, value in node.value.items() if key in _OPERATORS)
    return Masker(declared=re.findall(r"\w+", operands)).text(error.message)


class Check:
    def __init__(self, assertion: Assertion, node: Node, document: Document) -> None:
        self._assertion = assertion
        self._node = node
        self._document = document
        self.operators = [key for key in node.value if key in _OPERATORS]
        self.query = compile_path(assertion.path)
        self.data = document.data(self.query)

    def problems(self) -> Iterator[Problem]:
        assertion = self._assertion
        wants_none = expects_no_match(assertion)
        refuse_vacuous(assertion, self._node, self.operators)
        trail = self.query.trail(self.data)
        refuse_typos(self.query, trail, self._document, negative=wants_none or assertion.optional)
        matches = trail[-1]
        if assertion.skip_null:
            matches = [match for match in matches if match.value is not None]
        refuse_unknown_operands(assertion, self.query, ("mode",))
        refuse_misreading(assertion, self.query, matches, self._document.prediction)
        if wants_none:
            if matches:
                yield self._problem(f"expected no match, found {len(matches):,}", self._listing(matches))
        elif matches:
            for name in self.operators:
                check = self._every if name in EVERY_MATCH else self.together
                yield from check(name, matches)
        elif not assertion.optional:
            only_nulls = ["Every match is null, and `skip_null` left them out."]
            reasons = only_nulls if trail[-1] else explain_miss(self.query, trail, self._document)
            yield self._problem("matches nothing", reasons)

    def _problem(self, summary: str, details: list[str]) -> Problem:
        return Problem("assertion", f"{self._assertion.path}: {summary}", self._node.position, tuple(details))

    def failing(self, name: str, matches: list[Match]) -> list[Match]:
        """The matches that fail the operator `name`, which is one of `EVERY_MATCH`."""
        _, passes, applies = EVERY_MATCH[name]
        operand = self._operand(name)
        return [
            match for match in matches if not (applies(match.value, operand) and passes(match.value, operand))
        ]

    def _operand(self, name: str) -> Operand:
        value = getattr(self._assertion, name)
        return Operand(value, self._node[name].text() if isinstance(value, str | int | float) else None)

    def _every(self, name: str, matches: list[Match]) -> Iterator[Problem]:
        expectation, _, applies = EVERY_MATCH[name]
        wrong = self.failing(name, matches)
        if not wrong:
            return
        operand = self._operand(name)
        value = operand.value
        details = []
        for match in wrong[:_SHOWN]:
            found = self._document.masked(match)
            if name == "has" and isinstance(found, dict):
                found = {key: found[key] for key in value if key in found}
            real = match.value
            is_odd = not applies(real, operand) or (name == "equals" and json_type(real) != json_type(value))
            details += [
                self._name(match),
                f"  expected  {expectation}{shown(self.expected(value, [match]))}",
                f"  found     {shown(found)}" + (_type_note(name, real, value) if is_odd else ""),
                *(f"  {line}" for line in self._provenance(match)),
            ]
        if len(wrong) > _SHOWN:
            details.append(f"and {len(wrong) - _SHOWN:,} more")
        if any(match.value is None for match in wrong):
            details.append(_NULL_ADVICE)
        share = f" for {len(wrong):,} of {len(matches):,} matches" if len(matches) > 1 else ""
        yield self._problem(f"`{name}` fails{share}", details)

    def together(self, name: str, matches: list[Match]) -> Iterator[Problem]:
        assertion = self._assertion
        if name == "count" and len(matches) != assertion.count:
            summary = f"expected {counted(assertion.count or 0, 'match', 'matches')}, found {len(matches):,}"
            yield self._problem(summary, self._listing(matches))
        elif name == "includes" and not any(same(match.value, assertion.includes) for match in matches):
            expected = self.expected(assertion.includes, matches)
            yield self._problem(f"no match equals {shown(expected)}", self._listing(matches))
        elif name == "unique":
            counts = Counter(identity(match.value) for match in matches)
            if repeated := [match for match in matches if counts[identity(match.value)] > 1]:
                yield self._problem(f"{len(repeated):,} matches are not unique", self._listing(repeated))
        elif name == "values" and assertion.values is not UNSET:
            yield from self._values(assertion.values, matches)

    def _values(self, expected: list[Any], matches: list[Match]) -> Iterator[Problem]:
        open_counts = Counter(map(identity, expected))
        unexpected = []
        for match in matches:
            key = identity(match.value)
            open_counts[key] -= 1
            if open_counts[key] < 0:
                unexpected.append(match)
        by_identity = {identity(value): value for value in expected}
        missing = [by_identity[key] for key in open_counts.elements()]
        if missing or unexpected:
            details = [f"missing: {shown(self.expected(missing, matches), 400)}"] if missing else []
            if unexpected:
                details += ["not expected:", *(f"  {line}" for line in self._listing(unexpected))]
            yield self._problem("`values` differ", details)

    def expected(self, value: Any, matches: list[Match]) -> Any:
        """Masks the expected value if the value that it is compared with is a secret."""
        if any(self._document.masked(match) != match.value for match in matches[:_COMPARED]):
            return MASK
        return self._document.dry_run.masker.json(value)

    def _listing(self, matches: list[Match]) -> list[str]:
        lines = []
        for match in matches[:_SHOWN]:
            writers = "".join(f"  ({line})" for line in self._provenance(match))
            lines.append(f"{self._name(match)} = {shown(self._document.masked(match), 120)}{writers}")
        if len(matches) > _SHOWN:
            lines.append(f"and {len(matches) - _SHOWN:,} more")
        return [*lines, _NULL_ADVICE] if any(match.value is None for match in matches) else lines

    def _name(self, match: Match) -> str:
        return str(path_of(self.data, location(match), self._document.prediction))

    def _provenance(self, match: Match) -> list[str]:
        """Says which rules wrote a value of the predicted state, or that none did."""
        prediction, steps = self._document.prediction, location(match)
        subject, item, field = path_of(self.data, steps, prediction)
        if subject is None or not field or steps[0] not in prediction.view_keys:
            return []
        changes = prediction.writers(subject, item, ".".join(step for step in field if isinstance(step, str)))
        positions = {rule.name: rule.position for rule in prediction.log.rules.values()}
        lines = []
        for change in map(self._document.dry_run.masker.change, changes[-3:]):
            where = f" at {positions[change.rule]}" if positions.get(change.rule) else ""
            edit = f"{shown(change.before, 80)} → {shown(change.after, 80)}"
            lines.append(f"written by {change.rule}{where}: {edit}")
        return lines or ["no rule wrote this value"]


def _type_note(operator: str, found: Any, wanted: Any) -> str:
    if found is None:
        return ""
    if isinstance(wanted, dict) and operator.startswith("not_"):
        return ", and only whole objects are compared. Use a filter with `absent: true`."
    if operator in ("equals", "not_equals"):
        return f", which is {kind_of(found)} and not {kind_of(wanted)}"
    if isinstance(found, list) and operator in ("contains", "not_contains"):
        return f", in which no item is {kind_of(wanted)}"
    return f", and `{operator}` does not apply to {kind_of(found)}"
