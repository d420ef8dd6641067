"""Finds the values that make an address with parameters, such as `$$bucket/$$folder`, give a wanted text."""

import re
from collections.abc import Callable
from itertools import pairwise

from pytest_flowmap.platforms.informatica.apply.state import Run
from pytest_flowmap.platforms.informatica.package.names import is_built_in, pieces_of

_SLASHES = "/\\"
_MOST_PARAMETERS = 5
_NESTING = 3
# The slash at the end of a value, unless the text ends there or the pattern's next slash stands for it.
_OWN_LAST_SLASH = r"(?:[/\\]+|$|(?=[/\\]))"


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
                pattern += r"[/\\]*"
            # An empty parameter shows by its name, or not at all if it is only a piece of a folder or table.
            kept = re.escape(core) if core else f"{re.escape(name)}|"
            if is_repeated:
                # The row may move only the first use, as in `EDW_$$env.S.STG_$$env`. The later one follows.
                pattern += f"(?:(?P={group})|{kept})"
            elif only in (None, name):
                anything = _replacement_for(core, self._is_path, may_deepen=may_deepen)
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
        """Two parameters in one name whose new values could as well be divided in another way, if any."""
        levels = _SLASHES if self._is_path else "."
        for (first, second), between in zip(pairwise(self._uses), self._texts[1:], strict=False):
            if first in values and second in values:
                seam = self._run.fill(first)[-1:] + between + self._run.fill(second)[:1]
                is_unclear = between in values[first] or between in values[second]
                if is_unclear and not any(sign in seam for sign in levels):
                    return first, second
        return ()


def _replacement_for(value: str, is_path: bool, *, may_deepen: bool) -> str:
    """The pattern of what a parameter's value may become."""
    if not is_path:
        return ".+?" if "." in value else r"[^.]+?"
    return ".+?" if may_deepen or re.search(r"[/\\]", value) else r"[^/\\]+?"


def _literal(text: str) -> str:
    return r"[/\\]+".join(map(re.escape, re.split(r"[/\\]+", text)))


def _without_slashes(value: str, *, is_first: bool) -> tuple[str, str, str]:
    """The slashes at its start, the rest, and those at its end. An address has one between its parts."""
    core = value.rstrip(_SLASHES)
    end = value[len(core) :]
    rest = core if is_first else core.lstrip(_SLASHES)
    return core[: len(core) - len(rest)], rest, end
