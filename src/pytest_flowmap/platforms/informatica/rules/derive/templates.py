"""Finds the values that make an address with parameters, such as `$$bucket/$$folder`, give a wanted text."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from pytest_flowmap.platforms.informatica.apply.state import Run
from pytest_flowmap.platforms.informatica.package.names import is_built_in, names_in, pieces_of, substituted

_SLASHES = "/\\"
_MOST_PARAMETERS = 5
_NESTING = 3
# The slash at the end of a value, unless the text ends there or the pattern's next slash stands for it.
_OWN_LAST_SLASH = r"(?:[/\\]+|$|(?=[/\\]))"
# The slash at the start of a value, unless the one before stands for it.
_OWN_FIRST_SLASH = r"(?:[/\\]+|(?<=[/\\]))"
_WORD, _FOLDER = r"[^\W_]++", r"[^/\\]++"

Replacement = Callable[[str], str]
"""Gives the pattern of what a parameter's value may become."""


class Template:
    """An address, cut at the parameters that can be set. The other parameters are filled in."""

    def __init__(self, run: Run, text: str, can_set: Callable[[str], bool], *, is_path: bool) -> None:
        self._run, self._can_set, self._is_path = run, can_set, is_path
        self._uses: list[str] = []
        self._texts = [""]
        """The text before each use of a parameter, and then the text after the last."""
        self._add(text, depth=0)

    def _add(self, text: str, depth: int) -> None:
        pieces, end = pieces_of(text)
        for before, name, spelling in pieces:
            self._texts[-1] += before
            setting, is_fixed = self._run.setting(name), not self._can_set(name)
            if is_fixed and setting and setting.value is not None and depth < _NESTING:
                self._add(setting.value, depth + 1)
            elif is_fixed or is_built_in(spelling):
                self._texts[-1] += spelling
            else:
                self._uses.append(name)
                self._texts.append("")
        self._texts[-1] += end

    def up_to(self, name: str) -> str:
        """The present address, as far as the end of this parameter."""
        uses = self._uses[: self._uses.index(name) + 1]
        return "".join(text + self._run.fill(use) for text, use in zip(self._texts, uses, strict=False))

    def solved(self, wanted: str, only: str | None = None, *, may_deepen: bool = True) -> dict[str, str]:
        """The values that must change. Each parameter keeps its value if it can.

        With `only`, the others must keep theirs. Without `may_deepen`, a single folder stays a single one.
        """
        return self._solved(wanted, only, partial(_anything, is_path=self._is_path, may_deepen=may_deepen))

    def divided_as_before(self, wanted: str) -> dict[str, str]:
        """The values that must change, if each can keep its number of words, or else of folders."""
        if values := self._solved(wanted, None, partial(_with_as_many, _WORD)):
            return values
        return self._solved(wanted, None, partial(_with_as_many, _FOLDER)) if self._is_path else {}

    def _solved(self, wanted: str, only: str | None, replacement: Replacement) -> dict[str, str]:
        names = list(dict.fromkeys(self._uses))
        if not 0 < len(names) <= _MOST_PARAMETERS:
            return {}
        edges: dict[str, tuple[str, str, str]] = {}
        pattern = _literal(self._texts[0])
        for name, following in zip(self._uses, self._texts[1:], strict=True):
            group, is_repeated = f"p{names.index(name)}", name in edges
            value = self._run.value_of(name) or ""
            start, core, end = edges.setdefault(name, _without_slashes(value, is_first=not pattern))
            if start:
                pattern += _OWN_FIRST_SLASH
            # An empty parameter shows by its name, or not at all if it is only a piece of a folder or table.
            kept = re.escape(core) if core else f"{re.escape(name)}|"
            if is_repeated:
                # The row may move only the first use, as in `EDW_$$env.S.STG_$$env`. The later one follows.
                pattern += f"(?:(?P={group})|{kept})"
            elif only in (None, name):
                anything = replacement(core)
                pattern += f"(?P<{group}>{kept}|{anything})" if core else f"(?P<{group}>{anything}|)"
            else:
                pattern += f"(?P<{group}>{kept})"
            if end and not following.startswith(tuple(_SLASHES)):
                pattern += _OWN_LAST_SLASH
            pattern += _literal(following)
        found = re.fullmatch(pattern, wanted, 0 if self._is_path else re.IGNORECASE)
        if found is None:
            return {}
        values = {}
        for number, name in enumerate(names):
            start, core, end = edges[name]
            # A location shows a parameter that has no value by its name.
            if found[f"p{number}"] not in (core, name):
                values[name] = start + found[f"p{number}"] + end
        return values

    def split_by_a_guess(self, values: dict[str, str]) -> tuple[str, ...]:
        """Two neighbours whose new values could as well be divided in another way, if any."""
        level = r"[/\\]+" if self._is_path else r"\."
        for (first, second), between in zip(pairwise(self._uses), self._texts[1:], strict=False):
            if first in values and second in values:
                old = self._run.fill(first)
                if re.search(level, old[-1:] + between + self._run.fill(second)[:1]):
                    is_unclear = len(re.findall(level, old)) != len(re.findall(level, values[first]))
                else:
                    is_unclear = between in values[first] or between in values[second]
                if is_unclear:
                    return first, second
        return ()


def keeping_parameters(run: Run, written: str, value: str, depth: int = 0) -> str:
    """The new value, with the parameters that the old one has after the part that changes.

    `s3://lake-dev/$$day` becomes `s3://lake-prod/$$day`. Otherwise one run's day would be fixed for good.
    """
    offset = 0
    for before, name, spelling in pieces_of(written)[0]:
        offset += len(before)
        head, tail = run.fill(written[:offset]), run.fill(written[offset:])
        if head and value.endswith(head[-1] + tail):
            return value[: len(value) - len(tail)] + _without_repeats(run, written, offset)
        end = offset + len(spelling)
        setting = run.setting(name)
        if setting and setting.value and names_in(setting.value) and depth < _NESTING:
            # This one changes too, so look for the parameters inside it.
            return keeping_parameters(run, head + setting.value + written[end:], value, depth + 1)
        offset = end
    return value


def _without_repeats(run: Run, written: str, offset: int) -> str:
    """The text from `offset`. In `lake-$$env/in/$$env`, the later `$$env` would keep the source's value."""
    earlier = names_in(written[:offset])
    return substituted(written[offset:], lambda name: run.value_of(name) if name in earlier else None)


def _with_as_many(part: str, value: str) -> str:
    """Any value that has the same signs between its parts."""
    return part.join(map(_literal, re.split(part, value))) or part


def _anything(value: str, *, is_path: bool, may_deepen: bool) -> str:
    if not is_path:
        return ".+?" if "." in value else r"[^.]+?"
    # A value never shrinks to a bare slash.
    return r"[/\\]*+.+?" if may_deepen or re.search(r"[/\\]", value) else r"[^/\\]+?"


def _literal(text: str) -> str:
    return r"[/\\]+".join(map(re.escape, re.split(r"[/\\]+", text)))


def _without_slashes(value: str, *, is_first: bool) -> tuple[str, str, str]:
    """The slashes at its start, the rest, and those at its end. An address has one between its parts."""
    core = value.rstrip(_SLASHES)
    end = value[len(core) :]
    rest = core if is_first else core.lstrip(_SLASHES)
    return core[: len(core) - len(rest)], rest, end
