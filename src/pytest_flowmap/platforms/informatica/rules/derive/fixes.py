"""What would move one location to its place: a parameter, the import, or a change in the source.

`derive` applies these fixes. A finding's advice is the same fix, put in words.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.locations import Move, Rename
from pytest_flowmap.model.rules import DERIVED
from pytest_flowmap.model.uris import has_scheme, parse_uri, without_scheme
from pytest_flowmap.platforms.informatica.apply.addresses import is_absolute
from pytest_flowmap.platforms.informatica.apply.parameters import FROM_STEP
from pytest_flowmap.platforms.informatica.apply.state import Address, Run
from pytest_flowmap.platforms.informatica.package import assets as kinds
from pytest_flowmap.platforms.informatica.package.names import is_built_in, names_in
from pytest_flowmap.platforms.informatica.result.locations import Origin
from pytest_flowmap.platforms.informatica.rules.derive.templates import Template, keeping_parameters
from pytest_flowmap.platforms.informatica.rules.parameter_file import Line
from pytest_flowmap.platforms.informatica.target import Group
from pytest_flowmap.platforms.sql import without_comments

_SLASHES = "/\\"
_QUOTE = r"""["`\[\]]?"""
_SEPARATOR = rf"{_QUOTE}(?:%2F)?[./\\]{_QUOTE}"


class Fix(Struct, frozen=True):
    values: dict[str, str] = {}
    """New values for parameters."""
    to_rewrite: str | None = None
    """A parameter whose value spells out the location: an object, or a query."""
    mapping: tuple[Group, str, str] | None = None
    """The saved name that the import must map, and the name in the target."""
    to_set_by_hand: tuple[str, ...] = ()
    """Parameters that share one name, where nothing shows how to divide the new name between them."""


def reads_a_file(run: Run) -> bool:
    return bool(run.start and run.file_name and run.task.mode != kinds.SQL_ELT)


def written_value(run: Run, name: str) -> str:
    """The value before other parameters are filled in."""
    if name in run.bound and run.bound[name][0][1] == "object":
        endpoint = run.bound[name][0][0]
        return endpoint.query or endpoint.object or ""
    setting = run.setting(name)
    return (setting.value if setting else None) or ""


def is_settable(run: Run, name: str, *, may_edit: bool) -> bool:
    """With `may_edit`, also where the user's own line sets it, or the task names no file."""
    line = run.winners.get(name)
    is_free = reads_a_file(run) and (line is None or line.kind == DERIVED)
    is_fixed = any(endpoint.saved.why_fixed(field) for endpoint, field in run.bound.get(name, []))
    is_the_agents = is_built_in(name) and line is None
    return (may_edit or is_free) and run.start is not None and not is_fixed and not is_the_agents


def _stands_for_one_connection(run: Run, name: str) -> bool:
    """A task can save another connection for each use of one parameter."""
    return len({endpoint.connection for endpoint, _ in run.before.bound[name]} - {None}) < 2


def fix_for(origin: Origin, move: Move, *, may_edit: bool, prefers_import: bool = False) -> Fix | None:
    run, endpoint, address = origin.run, origin.endpoint, origin.address

    can_set = partial(is_settable, run, may_edit=may_edit)
    if origin.location.kind == "runtime":
        is_free = run.task.runtime_id and (may_edit or run.runtime_rule is None)
        return Fix(mapping=("runtimes", run.task.runtime or "", move.wanted)) if is_free else None
    if origin.location.kind == "connection" and endpoint:
        name, rule = endpoint.saved.parameter("connection"), endpoint.rules.get("connection")
        takes_a_line = isinstance(rule, Line) or (
            reads_a_file(run) and name and _stands_for_one_connection(run, name)
        )
        by_line = Fix({name: move.wanted}) if name and takes_a_line and can_set(name) else None
        is_replaced = isinstance(rule, Line) or "connection" in endpoint.set_by_step
        if endpoint.saved.connection and not is_replaced and (may_edit or rule is None):
            by_import = Fix(mapping=("connections", endpoint.saved.connection, move.wanted))
            return by_import if prefers_import else by_line or by_import
        return by_line
    if address is None or endpoint is None:
        return None
    in_bucket_name = names_in(endpoint.saved.properties.get("bucket", ""))
    if fix := _by_values(run, address, move, can_set, in_bucket_name):
        return replace(fix, values=dict(_with_inner_parameters(run, fix.values, move.row, can_set)))
    spelled_in = [name for name in address.parameters if name not in names_in(address.template)]
    for name in filter(can_set, spelled_in if move.row.old else []):
        if renamed(written_value(run, name), [move.row]) != written_value(run, name):
            return Fix(to_rewrite=name)
    return None


def in_words(origin: Origin, move: Move | None, *, has_request: bool) -> str:
    run = origin.run
    # Without a parameter file the finding points at the request, so the advice must be for that file too.
    prefers_import = has_request and run.scope is None
    fix = fix_for(origin, move, may_edit=True, prefers_import=prefers_import) if move else None
    if fix is None or move is None:
        return _without_a_fix(origin, move)
    if fix.mapping:
        group, old, new = fix.mapping
        if has_request:  # a case may not have `importMapping` beside it
            return f"Map it to the id of `{new}` in the request's `objectSpecification`"
        return f"Map it at the import, with `{old}: {new}` in `rules.importMapping.{group}`"
    if fix.to_set_by_hand:
        names = " and ".join(f"`{name}`" for name in fix.to_set_by_hand)
        return f"{names} give that name together, and only you know how to divide it. Set both yourself"
    values = fix.values
    if fix.to_rewrite:
        values = {fix.to_rewrite: renamed(written_value(run, fix.to_rewrite), [move.row])}
    lines = " and ".join(f"`{name}={on_one_line(value)}`" for name, value in values.items())
    if run.task.mode == kinds.SQL_ELT:
        return f"A task in SQL ELT mode reads no parameter file: give it {lines} from a taskflow"
    if run.start and run.start.depends_on_a_branch:
        return (
            f"It gets this after one branch of the taskflow, so hand it {lines} in every branch. If that "
            "branch never runs here, give the input that decides it in `rules.inputs`, or `allow` this"
        )
    if any(name in run.parameters and run.parameters[name].section == FROM_STEP for name in values):
        return f"Have the taskflow's step hand it {lines}. If an input decides that, give `rules.inputs`"
    if not run.file_name:
        return f"Name a parameter file in the task, export it again, and write {lines} there"
    return f"Write {lines} in `{run.scope.file.path.name if run.scope else run.file_name}`"


def _without_a_fix(origin: Origin, move: Move | None) -> str:
    location, address = origin.location, origin.address
    if location.kind == "runtime" and not origin.run.task.runtime_id:
        return "No import changes the agent that the asset's XML names. Change it there before you import"
    if origin.run.start is None and address:
        return "No parameter file reaches a mapping without a task. Give it a task and a parameter"
    if address and origin.endpoint is None:
        return "No rule moves a parameter file's folder. Start it with `$PMRootDir` in the task"
    if move is None and location.parameters:
        return f"Set `{location.parameters[0]}` in the parameter file"
    if address is None:
        return "Map it in `rules.importMapping`, or set it where the taskflow's step takes it from"
    where = "its object" if address.field == "object" else f"its `{address.field}`"
    has_a_mapping = origin.run.task.mapping or origin.run.task.asset.kind == kinds.TASK
    fix = "Make it a parameter in the mapping" if has_a_mapping else "Change it in the task"
    problem = f"That part of {where} does not come from a parameter, so no rule can change it"
    return f"{problem}. {fix}, and export again"


def _by_values(
    run: Run, address: Address, move: Move, can_set: Callable[[str], bool], in_bucket_name: list[str]
) -> Fix | None:
    """Sets the parameters that the address is put together from. None if no values would do."""
    if name := move.row.parameter:
        return Fix({name: _value_by_its_row(run, name, address, move.wanted)}) if can_set(name) else None
    template = Template(run, address.template, can_set, is_path=address.kind == "storage")
    values = template.solved(move.wanted)
    if len(values) < 2:
        return Fix(values) if values else None
    # `$$root/$$dir` can be split in several ways. The one that changes a single parameter is meant.
    first = next(iter(values))
    start = template.up_to(first)
    covers_the_row = len(_segments(start, move.row)) >= len(_segments(move.row.old or "", move.row))
    if covers_the_row and first not in in_bucket_name and (alone := template.solved(move.wanted, first)):
        return Fix(alone)
    for name in reversed(values):
        if alone := template.solved(move.wanted, name, may_deepen=False):
            return Fix(alone)
    if alike := template.divided_as_before(move.wanted):
        return Fix(alike)
    unclear = template.split_by_a_guess(values)
    return Fix(to_set_by_hand=unclear) if unclear else Fix(values)


def _with_inner_parameters(
    run: Run, values: dict[str, str], row: Rename, can_set: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """In `$$out=$$root/$$day`, `$$day` stays. `$$root` has the old place, and so gets the new one too."""
    for name, value in values.items():
        written = written_value(run, name)
        with_parameters = keeping_parameters(run, written, value)
        yield name, with_parameters
        settled = {*values, *run.names_behind(with_parameters)}
        for inner in run.names_behind(written) if row.old else ():
            old = written_value(run, inner)
            if inner not in settled and can_set(inner) and (new := renamed(old, [row])) != old:
                yield inner, new


def _value_by_its_row(run: Run, name: str, address: Address, wanted: str) -> str:
    old_value = run.value_of(name) or ""
    if name not in address.root.parameters:
        return wanted
    if address.is_a_file_in_sql:
        return written_like(old_value, wanted, starts_a_uri=name == address.leading_parameter)
    return wanted if has_scheme(old_value) else without_scheme(wanted)


def written_like(old_value: str, value: str, *, starts_a_uri: bool = False) -> str:
    """With the old value's quotes, and with a scheme only if the code around it supplies none."""
    old_uri = parse_uri(old_value.lstrip("'\""))
    if old_uri is None and not starts_a_uri:
        value = without_scheme(value)
    elif old_uri and not is_absolute(value):
        value = f"{old_uri.scheme}://{value}"
    return f"'{value}'" if old_value.startswith("'") else value


def renamed(text: str, rows: Iterable[Rename]) -> str:
    """An object or a query, with each row's old value replaced where a name starts with it.

    All are replaced at once, so that two places can trade names.
    """
    by_length = sorted(dict.fromkeys(rows), key=lambda row: -len(_segments(row.old or "", row)))
    patterns = []
    for row in by_length:
        old = _SEPARATOR.join(map(re.escape, _segments(row.old or "", row)))
        patterns.append(f"({old})" if row.kind == "storage" else f"((?i:{old}))")

    def replacement(match: re.Match[str]) -> str:
        row = by_length[(match.lastindex or 1) - 1]
        inner = re.search(_SEPARATOR, match[0]) if len(_segments(row.old or "", row)) > 1 else None
        after = re.match(_SEPARATOR, text[match.end() : match.end() + 6])
        found = inner or after
        separator = found[0] if found else "/"
        return separator.join(_segments(row.new, row))

    start = r"""(?:^[/\\]?|(?<=://)|(?<=[\s,(='])["`\[]?|^")"""
    whole = re.compile(rf"""(?:{"|".join(patterns)})(?={_SEPARATOR}|{_QUOTE}(?:$|[\s,;)']))""")
    starts = {match.end() for match in re.finditer(start, text)}
    moved = whole.sub(lambda match: replacement(match) if match.start() in starts else match[0], text)
    for row in by_length:
        old_uri, new_uri = parse_uri(row.old or ""), parse_uri(row.new)
        if old_uri and new_uri:
            moved = moved.replace(replace(new_uri, scheme=old_uri.scheme).root, new_uri.root)
    return moved


def on_one_line(query: str) -> str:
    """As a parameter file needs it. A comment would swallow the rest of the line."""
    if "\n" not in query:
        return query
    return " ".join(line.strip() for line in without_comments(query).splitlines() if line.strip())


@lru_cache(maxsize=4096)
def first_segment(row: Rename) -> str:
    return _segments(row.old or "", row)[0]


def _segments(value: str, row: Rename) -> list[str]:
    if row.kind == "storage":
        return re.split(r"[/\\]+", without_scheme(value).strip(_SLASHES))
    return [part.strip('"`[]') for part in re.split(r"[./]", value)]
