"""Finds effects of a value rule that its author cannot have intended."""

import re

from pytest_flowmap.model.damage import DOUBLED_SEPARATOR, Damage, lost_separator
from pytest_flowmap.model.records import Severity
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.rules import DERIVED
from pytest_flowmap.model.text import shown
from pytest_flowmap.platforms.trifacta.apply.state import AppliedRule, Rewrite, State
from pytest_flowmap.platforms.trifacta.apply.value_rules import report_runaway
from pytest_flowmap.platforms.trifacta.checks.invalid_values import damage_to_field, tag_for
from pytest_flowmap.platforms.trifacta.checks.readings import check_readings
from pytest_flowmap.platforms.trifacta.derive.rules import SwapWriter, offer
from pytest_flowmap.platforms.trifacta.package.model import Endpoint
from pytest_flowmap.platforms.trifacta.package.templates import field_of, moved_offset, template_of, where
from pytest_flowmap.platforms.trifacta.rules.javascript import (
    Hit,
    Match,
    Pattern,
    Runaway,
    as_literal,
    looks_like_a_path,
)

_JOINERS = ("-", "_")
_COMPOUND_NAME = lazy_regex(r"[^\W_]+(?:[-_][^\W_]+)+")
_EXTENSION = lazy_regex(r"(?<=[^/])\.[A-Za-z][A-Za-z0-9]{1,6}$")
_ANCHOR_IT = "anchor the pattern with `^` and `$`, or include the `/` on each side"
_INSERTED_AGAIN = Damage(
    "with the flag `g` the pattern also matches empty text, so `with` is inserted a second time",
    "Remove the `g`, or use `+` in place of `*`.",
    "",
)


def check_rewrites(state: State) -> None:
    swaps = SwapWriter(state)
    for applied in state.applied:
        try:
            _RuleCheck(state, applied, swaps).check()
            check_readings(state, applied, swaps)
        except Runaway:
            report_runaway(applied.rule, applied.pattern, state.log)
            return


class _RuleCheck:
    def __init__(self, state: State, applied: AppliedRule, swaps: SwapWriter) -> None:
        self._state, self._applied, self._swaps = state, applied, swaps
        self._pattern, self._field = applied.pattern, applied.field
        matches = [match for hit in applied.hits.values() for match in hit.matches]
        self._in_words = set(filter(_cuts_a_word, set(matches)))
        self._whole_words = {match.text.casefold() for match in matches if match not in self._in_words}
        self._escaped_source = _with_escaped_dots(self._pattern)
        self._escaped_hits = applied.hits
        if self._escaped_source != self._pattern.source:
            self._escaped_hits = self._pattern.hits(applied.hits, self._escaped_source)
        rewritten_before = [rewrite.endpoint for rewrite in applied.rewrites if rewrite.earlier]
        exported = [name for endpoint in rewritten_before for name in self._exported(endpoint)]
        self._matches_as_exported = self._pattern.hits(exported) if exported else {}

    def check(self) -> None:
        for rewrite in self._applied.rewrites:
            if rewrite.hit.before != rewrite.hit.after and self._still_counts(rewrite.endpoint):
                self._check_damage(rewrite)
                self._check_whole_names(rewrite)
                self._check_dots(rewrite)
                self._check_documented(rewrite)
                self._check_order(rewrite)
                self._check_extension(rewrite)

    def _exported(self, endpoint: Endpoint) -> list[str]:
        return (endpoint.origin or endpoint).names_in(self._field)

    def _still_counts(self, endpoint: Endpoint) -> bool:
        """Whether the rule's result remains. It does not if a swap has replaced the field or the dataset."""
        return endpoint in self._state.locations and self._field not in endpoint.swapped

    def _report(
        self, severity: Severity, code: str, rewrite: Rewrite, problem: str, fix: str, tag: str = ""
    ) -> None:
        message = f"{shown(rewrite.hit.before)} becomes {shown(rewrite.hit.after)}: {problem}. {fix}"
        self._state.report(severity, code, rewrite.endpoint, message, fix, rule=self._applied.rule, tag=tag)

    def _check_damage(self, rewrite: Rewrite) -> None:
        endpoint, hit, _ = rewrite
        damages = [_damage_in(self._applied, hit)]
        if self._field == "host" and endpoint.port and re.search(r":\d+$", hit.after):
            problem = f"the port `{endpoint.port}` stays, so the URI has two"
            damages.append(Damage(problem, "Give only the host.", ":"))
        for damage in filter(None, damages):
            # Report the damage only if it is still there. A later rule may have repaired it.
            if any(re.search(damage.pattern, name) for name in endpoint.names_in(self._field)):
                tag = tag_for(self._field)
                self._report("error", "broken-path", rewrite, damage.problem, damage.fix, tag)

    def _check_whole_names(self, rewrite: Rewrite) -> None:
        matches = rewrite.hit.matches
        for match in matches:
            if match in self._in_words and match.text.casefold() in self._whole_words:
                problem = (
                    f"the rule matches `{match.text}` as a whole word, and here also inside a longer one"
                )
                fix = f"To match only the word, {_ANCHOR_IT}."
                self._report("error", "side-effect", rewrite, problem, fix, "part-of-name")
                return
        replaced = matches if "g" in self._pattern.flags else matches[:1]
        if partial := next((each for each in replaced if each in self._in_words or _is_joined(each)), None):
            problem = f"`{partial.text}` is only part of a longer name"
            fix = f"If only the whole name is meant, {_ANCHOR_IT}."
            if self._pattern.is_regex and not (partial.left + partial.right).isascii():
                fix = r"`\w`, `\d` and `[a-z]` match only ASCII. Use `[^/]`, or `\p{L}` with the flag `u`."
            self._report("warning", "side-effect", rewrite, problem, fix, "part-of-name")

    def _check_dots(self, rewrite: Rewrite) -> None:
        """Reports an unescaped dot, as in `.csv`, that has matched another character."""
        hit = rewrite.hit
        meant = self._escaped_hits[hit.before].after if hit.before in self._escaped_hits else hit.before
        if meant == hit.after:
            return
        regex = f"/{self._escaped_source}/{self._pattern.flags}"
        fix = f"Write `on` as `{regex}`, with each backslash doubled in JSON."
        if meant.count("/") != hit.after.count("/") or hit.tail.startswith("/"):
            self._report(
                "error", "broken-path", rewrite, "an unescaped `.` has matched part of a folder", fix
            )
        else:
            self._report("warning", "side-effect", rewrite, "an unescaped `.` matches any character", fix)

    def _check_documented(self, rewrite: Rewrite) -> None:
        if rewrite.hit.repeats:
            problem = (
                f"`{rewrite.hit.matched}` is the first of several matches, "
                "and the vendor does not say if all are replaced"
            )
            fix = "Anchor the pattern, or use a regex with the flag `g`."
            self._report("warning", "uncertain", rewrite, problem, fix, "first-match")
        output = rewrite.endpoint
        if output.parameters and not self._state.is_set_by_a_swap(output, self._field):
            problem = "the output has parameters, and the vendor does not say if rules reach such an output"
            fix = f"Set its location with a swap too. {offer('swaps', [self._swaps.restating(output)])}."
            message = f"{shown(rewrite.hit.before)} becomes {shown(rewrite.hit.after)}: {problem}. {fix}"
            self._state.report("warning", "uncertain", output, message, problem, rule=self._applied.rule)

    def _check_extension(self, rewrite: Rewrite) -> None:
        endpoint, hit, _ = rewrite
        extension = _EXTENSION.search(hit.before)
        # Skip derived rules. They do what a row says, and a row may replace a file with a folder.
        if self._field != "path" or extension is None or self._applied.rule.kind == DERIVED:
            return
        if hit.tail or not _is_bare_name(hit.after) or not _is_bare_name(endpoint.path or ""):
            return
        kept = self._pattern.replacement + extension[0]
        problem = f"the pattern also matches `{extension[0]}`, and `with` does not put it back"
        fix = f"Write `with` as `{kept}`."
        if any(not other.before.endswith(extension[0]) for other in self._applied.hits.values()):
            fix = "Put the extension into a group of `on`, and end `with` in that group."
        self._report("warning", "broken-path", rewrite, problem, fix)

    def _check_order(self, rewrite: Rewrite) -> None:
        endpoint, hit, earlier = rewrite
        if earlier is None:
            return
        is_same_rule = self._state.log.rules[earlier].body == self._applied.rule.body
        if is_same_rule and hit.matched in hit.inserted and hit.inserted in hit.before:
            problem = f"this rule repeats what {earlier} did"
            self._report("error", "side-effect", rewrite, problem, "Remove one of them.")
        elif not any(name in self._matches_as_exported for name in self._exported(endpoint)):
            fix = "If that is not meant, put this rule first, or narrow it."
            self._report(
                "warning", "side-effect", rewrite, f"this rule matches only what {earlier} wrote", fix
            )


def _is_bare_name(path: str) -> bool:
    return not path.endswith("/") and _EXTENSION.search(path) is None


def _damage_in(applied: AppliedRule, hit: Hit) -> Damage | None:
    """The damage that this match does, with a fix in terms of the rule's `on` and `with`."""
    pattern, field = applied.pattern, applied.field
    if hit.echoes:
        return _INSERTED_AGAIN
    damage = damage_to_field(field, hit.before, hit.after)
    if damage is DOUBLED_SEPARATOR and looks_like_a_path(pattern):
        fix = f"`{pattern.on}` is read as a regex between slashes. Write `on` as `{as_literal(pattern)}`."
        if any(pattern.on not in value for value in applied.hits):
            inner = pattern.replacement.strip("/")
            fix = f"The outer slashes of `on` are not matched. Write `with` as `{inner}`."
        return damage._replace(fix=fix)
    if damage is DOUBLED_SEPARATOR:
        return damage._replace(
            fix="Let `on` and `with` start and end alike: both with the `/`, or both without."
        )
    if damage or field != "path":
        return damage
    if lost := lost_separator(hit.head, hit.matched, hit.inserted, hit.tail):
        return lost._replace(fix=f"Write `with` as `{_with_separators(pattern.replacement, hit)}`.")
    return None


def _with_separators(replacement: str, hit: Hit) -> str:
    for start, end in (("/", ""), ("", "/")):
        if not lost_separator(hit.head, hit.matched, start + hit.inserted + end, hit.tail):
            return start + replacement + end
    return f"/{replacement}/"


def _with_escaped_dots(pattern: Pattern) -> str:
    dots = {match.start() for match in re.finditer(r"\.(?=[A-Za-z])", pattern.skeleton)}
    return "".join(f"\\{sign}" if index in dots else sign for index, sign in enumerate(pattern.source))


def _is_one_word(left: str, right: str) -> bool:
    """Whether two characters belong to one word or one number. `devDb` and `sales2024` are two words."""
    if left.isalpha() and right.isalpha():
        return not (left.islower() and right.isupper())
    return left.isdigit() and right.isdigit()


def _cuts_a_word(match: Match) -> bool:
    return _is_one_word(match.left, match.text[0]) or _is_one_word(match.text[-1], match.right)


def _is_joined(match: Match) -> bool:
    """Whether the match is joined to more of a name, as `lake-dev` is in `lake-dev-archive`."""
    has_a_joiner = match.left in _JOINERS or match.right in _JOINERS
    return has_a_joiner and _COMPOUND_NAME.fullmatch(match.text) is not None


def check_offsets(state: State) -> None:
    for endpoint in state.endpoints:
        if endpoint.origin and endpoint.changes and "parameters" not in endpoint.swapped:
            _check_offsets_of(state, endpoint, endpoint.origin)


def _check_offsets_of(state: State, endpoint: Endpoint, exported: Endpoint) -> None:
    for parameter in endpoint.parameters:
        field = field_of(parameter, endpoint)
        old, new = template_of(exported, field), template_of(endpoint, field)
        for slot in parameter.slots:
            meant = moved_offset(old, new, slot.offset)
            if old == new or meant == slot.offset:
                continue
            if endpoint.role == "output":
                fix = "Move it with a swap"
            else:
                index = "new offsets" if meant is None else f"the index {meant}"
                fix = f"Set `runParameters` with {index} (or to `[]`, if the new text needs none)"
            message = (
                f"`{parameter.name or 'A pattern'}` is inserted at a fixed offset, and the text before that "
                f"has changed length, so jobs use {shown(where(endpoint))}. {fix}, or keep the length."
            )
            state.report("error", "broken-path", endpoint, message, "stale offset")
            return
