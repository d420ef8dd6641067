"""Says how a person can move what an SQL script names. `derive` itself never changes a script."""

from pytest_flowmap.model.locations import Move
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import shown
from pytest_flowmap.platforms.trifacta.apply.manual import as_words
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.derive.rules import offer
from pytest_flowmap.platforms.trifacta.package.locations import table_names
from pytest_flowmap.platforms.trifacta.package.model import Setting
from pytest_flowmap.platforms.trifacta.result.scripts import locations_in_script

_NO_RULE = "No rule or swap reaches a script"
_DOT = lazy_regex(r"""["`\]]?\.["`\[]?""")


def how_to_move_in_a_script(state: State, script: Setting, move: Move | None) -> str:
    if move is None:
        return f"{_NO_RULE}, so a new name also needs an entry in `manualChanges`"
    advice = f"{_NO_RULE}, so change it by hand after the import"
    if changes := _changes_for(state, script, move):
        return f"{advice}. {offer('manualChanges', [{'from': old, 'to': new} for old, new in changes])}"
    return (
        f"{advice}. Give the old and the new text in `manualChanges`, so that it names {shown(move.wanted)}"
    )


def _changes_for(state: State, script: Setting, move: Move) -> list[tuple[str, str]]:
    """The names to replace, if that gives the wanted location. `USE` may leave a name out of the text."""
    old_names, new_names = table_names(move.location.after or ""), table_names(move.wanted)
    if move.location.kind != "database" or len(old_names) != len(new_names):
        return []
    changes = [pair for pair in zip(old_names, new_names, strict=True) if pair[0] != pair[1]]
    text = state.text_of(script)
    for old, new in changes:
        text = new.join(as_words(old).split(text))
    results = {location.after for location in locations_in_script(state, script, text)}
    return changes if move.wanted in results and move.location.after not in results else []


def quoted_like(old: str, new: str) -> str:
    """`new`, with the quotes that `old` has between its names, as in the middle of `"EDW"."SALES"`."""
    quoted_dots = [dot for dot in _DOT.findall(old) if dot != "."]
    if not quoted_dots:
        return new
    first, *names = new.split(".")
    dots = _DOT.findall(old)
    if len(dots) != len(names):
        dots = quoted_dots[:1] * len(names)
    return first + "".join(dot + name for dot, name in zip(dots, names, strict=True))
