"""Finds the tables that a SQL text reads and writes, for every platform that has SQL.

sqlglot is imported only when there is SQL to read.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import dropwhile
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.locations import MILDEST_FIRST, Mode
from pytest_flowmap.platforms.sqlshortening import shortened

if TYPE_CHECKING:
    from sqlglot import exp

LONGEST = 1_000_000
"""A longer text counts as one that cannot be parsed."""

_DIALECTS = ("snowflake", "oracle", "tsql", "postgres", "mysql", "bigquery", "hive")
# Trifacta's `${name}`, and Informatica's `$$name` and `$name`. The `$` in `V$SESSION` is not a parameter.
PARAMETER = re.compile(r"\$(?:\{[^{}]*\}|\$[^\W\d]\w*|(?<![\w$]\$)[^\W\d]\w*)")
# Dialects disagree on whether a backslash escapes a quote. It does in `'O\'Neil'`, but not in `'C:\'`.
STRING = r"""'(?:[^'\\]++|\\\\|\\'(?=[^\s,;)|+'])|\\)*+'"""
# `//` and `#` also occur in addresses and in the names of temporary tables.
_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)|/(?<!\S/)/[^\n]*|#(?<!\S#)#*\s(?<!\n)[^\n]*"
_QUOTED_OR_COMMENT = re.compile(rf"""({STRING}|"[^"]*"|`[^`\n]*`|\[[^\]\n']*\])|{_COMMENT}""", re.DOTALL)
# The dots in the name of Oracle's link are not those of the table: `app.orders@link.world`.
_DOMAIN_OF_A_LINK = re.compile(r"(@(?<=[\w\"]@)[\w$#]++)(?:\.[\w$#]++)++")
_STAND_IN = re.compile(r"flowmap_(\d+)_parameter", re.IGNORECASE)
_PART = r'(?:"[^"\']++"|`[^`\']++`|(?:\$\{[^{}]*+\}|[\w*]|\$(?!\$\s*\)))++)'
_NAME_IN_A_STRING = re.compile(
    rf"""\b(?:IDENTIFIER|TABLE)\s*+\(\s*+('|\$\$)(?P<name>{_PART}(?:\.\.?{_PART})*+)\1\s*+\)""", re.IGNORECASE
)
_CALL_WITH_A_STRING = re.compile(r"\(\s*+(?:'|\$\$)")
_STAGE = re.compile(r'@((?:"[^"]*"|[^/"])+)')


class Tables(Struct, frozen=True):
    """Dotted names, without quotes, in the order of the text.

    Parameters keep their spelling, and an omitted schema keeps its place: `db..orders`.
    """

    read: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    stages: tuple[str, ...] = ()
    """The names in `read` that are Snowflake stages.

    A stage is in a schema like a table, but contains files.
    """


class _Use(Struct, frozen=True):
    name: str
    access: Literal["read", "write", "stage"]
    mode: Mode | None = None


@lru_cache(maxsize=8192)
def tables_in(text: str, dialect: str | None = None) -> Tables | None:
    """The tables in the SQL. None if it cannot be parsed, or hides its tables, as a procedure call does.

    `dialect` is sqlglot's name for the dialect to try first. After `USE name`, later tables get that prefix.
    """
    uses = _uses_in(text, dialect)
    if uses is None:
        return None

    def names(*accesses: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(use.name for use in uses if use.access in accesses))

    return Tables(names("read", "stage"), names("write"), names("stage"))


def modes_in(text: str, dialect: str | None = None) -> dict[str, Mode]:
    """The write mode of each written table. If there are several, the most destructive one counts."""
    modes = [(use.name, use.mode) for use in _uses_in(text, dialect) or () if use.mode]
    return dict(sorted(modes, key=lambda pair: MILDEST_FIRST.index(pair[1])))


@lru_cache(maxsize=8192)
def _uses_in(text: str, dialect: str | None) -> tuple[_Use, ...] | None:
    if len(text) > LONGEST:
        return None
    text = _DOMAIN_OF_A_LINK.sub(r"\1", with_plain_names(text))
    parameters = list(dict.fromkeys(PARAMETER.findall(text)))
    numbers = {parameter: number for number, parameter in enumerate(parameters)}
    plain = PARAMETER.sub(lambda match: f"flowmap_{numbers[match[0]]}_parameter", text)
    uses = _uses_in_plain(shortened(plain), dialect)
    return uses and tuple(
        replace(use, name=_STAND_IN.sub(lambda match: _parameter(match, parameters), use.name))
        for use in uses
    )


# After shortening, queries that differed only in their columns and conditions share one parse.
@lru_cache(maxsize=1024)
def _uses_in_plain(text: str, dialect: str | None) -> tuple[_Use, ...] | None:
    statements = parsed(text, dialect)
    if statements is None:
        return None
    try:
        return tuple(_uses(statements))
    except _NotUnderstood:
        return None
    finally:
        _release(statements)


def _release(statements: "list[exp.Expression]") -> None:
    """Each node refers to its parent. That cycle would keep every tree alive while the collector is off."""
    for statement in statements:
        for node in statement.dfs():
            node.parent = None


def with_plain_names(text: str) -> str:
    """`IDENTIFIER('a.b')` and `TABLE('a.b')` become `a.b`, with spaces that keep every offset."""

    def padded(match: re.Match[str]) -> str:
        return (" " * (match.start("name") - match.start()) + match["name"]).ljust(len(match[0]))

    return _NAME_IN_A_STRING.sub(padded, text) if _CALL_WITH_A_STRING.search(text) else text


def parsed(text: str, dialect: str | None = None) -> "list[exp.Expression] | None":
    """The statements, in the first dialect that understands them all."""
    import sqlglot

    if len(text) > LONGEST:
        return None
    dialects = (dialect, *_DIALECTS) if dialect else _DIALECTS
    for candidate in dict.fromkeys(dialects):
        try:
            with _quiet():
                trees = sqlglot.parse(text, read=candidate)
        except Exception:  # for odd text, the parser also raises other errors than its own
            continue
        statements = [tree for tree in trees if isinstance(tree, sqlglot.exp.Expression)]
        statements = [tree for tree in statements if tree.key != "semicolon"]
        if all(map(_is_understood, statements)):
            return statements
    return None


def without_comments(text: str) -> str:
    may_have_one = "--" in text or "/*" in text or "//" in text or "#" in text
    return _QUOTED_OR_COMMENT.sub(lambda match: match[1] or " ", text) if may_have_one else text


@contextmanager
def _quiet() -> Iterator[None]:
    """Silences sqlglot, which logs the text of an unknown statement. That text may contain a password."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


_READS = frozenset({"select", "union", "intersect", "except", "subquery", "values"})
_WRITES = frozenset({"insert", "update", "delete", "merge", "truncatetable", "create", "drop", "alter"})
_WRITING_CLAUSES = frozenset({"into", "swaptable", "alterrename"})
_MODES: dict[str, Mode] = {
    "insert": "append",
    "update": "merge",
    "delete": "merge",
    "merge": "merge",
    "truncatetable": "replace",
    "drop": "replace",
    "swaptable": "replace",
    "create": "create",
    "into": "create",
}
_NO_TABLES = frozenset({"use", "set", "commit", "rollback", "transaction"})


class _NotUnderstood(Exception):
    """Which table or schema is meant is known only when the statement runs."""


def _is_understood(statement: "exp.Expression") -> bool:
    """Whether the statement is a known kind. sqlglot also accepts a lone word, and any unknown command."""
    return statement.key in _READS | _WRITES | _NO_TABLES


def _uses(statements: "list[exp.Expression]") -> Iterator[_Use]:
    in_use: dict[str, str] = {}
    for statement in statements:
        if statement.key == "use":
            in_use = _after_use(statement, in_use)
            continue
        if statement.key == "alter" and statement.text("kind").upper() == "SESSION":
            raise _NotUnderstood
        leading = [in_use.get("catalog") or in_use.get("database"), in_use.get("schema")]
        for parts, use in _tables_of(statement):
            yield replace(use, name=".".join([*filter(None, leading[: max(3 - len(parts), 0)]), *parts]))


def _after_use(statement: "exp.Expression", in_use: dict[str, str]) -> dict[str, str]:
    """The catalog or database, and the schema, that apply to the names after this `USE` statement."""
    kind = statement.text("kind").lower()
    if kind not in ("", "catalog", "database", "schema"):
        return in_use  # a role or a warehouse
    parts = _parts(statement.this)
    if len(parts) > 1:
        return {"database": parts[-2], "schema": parts[-1]}
    if not parts:
        raise _NotUnderstood
    # Below a catalog, Databricks takes `DATABASE` as another word for `SCHEMA`.
    if kind == "schema" or (kind != "catalog" and "catalog" in in_use):
        return in_use | {"schema": parts[0]}
    return {kind or "database": parts[0]}


def _tables_of(statement: "exp.Expression") -> Iterator[tuple[list[str], _Use]]:
    from sqlglot import exp

    nodes = [node for node in statement.dfs(prune=_is_leaf) if isinstance(node, exp.Expression)]
    if any(map(_is_named_at_run_time, nodes)):
        raise _NotUnderstood
    tables = [node for node in nodes if isinstance(node, exp.Table) and _is_named(node)]
    by_alias = {table.alias.casefold(): table for table in tables if table.alias}
    written: dict[int, Mode | None] = {}
    references: set[int] = set()
    for table, mode in _targets(nodes):
        # In `UPDATE o SET ... FROM orders o`, the first `o` is an alias, and not a table.
        aliased = by_alias.get(table.name.casefold())
        if aliased is not None and aliased is not table and not table.db:
            references.add(id(table))
            table = aliased
        written[id(table)] = mode
    ctes: dict[int, dict[str, int]] = {}
    for table in tables:
        # Nothing can be inserted into a CTE, so a target with a CTE's name is a table.
        is_filled = id(table) in written and statement.key in ("insert", "create")
        if id(table) not in references and (is_filled or not _is_cte(table, ctes)):
            yield _parts(table), _Use("", "write" if id(table) in written else "read", written.get(id(table)))
    yield from ((parts, _Use("", "stage")) for parts in map(_stage, nodes) if parts)


def _is_leaf(node: "exp.Expr") -> bool:
    """Nodes that are not searched for tables.

    `FOR UPDATE OF o` only refers to a table that is already named.
    """
    return node.key in ("column", "lock")


def _is_named_at_run_time(node: "exp.Expression") -> bool:
    """Whether the table's name is computed, as in `FROM IDENTIFIER($name)` or `FROM TABLE(?)`."""
    if node.key not in ("table", "tablefromrows"):
        return False
    from sqlglot import exp

    source = node.this
    if not isinstance(source, exp.Expression):
        return False
    called = source.name.upper() if isinstance(source, exp.Anonymous) else ""
    if source.key in ("dynamicidentifier", "dpipe") or called == "IDENTIFIER":
        return True
    if called == "TABLE" and source.expressions:
        source = source.expressions[0]
    elif node.key == "table":
        return False
    # `TABLE()` also takes a function, a query, or a column that contains a collection.
    is_collection = isinstance(source, exp.Column) and bool(source.table)
    return not is_collection and not isinstance(source, exp.Func | exp.Dot | exp.Query)


def _stage(node: "exp.Expression") -> list[str]:
    """The names in `@db.schema.stage/folder`. A user's own stage, `@~`, has none."""
    source = node.parent
    if node.key not in ("var", "literal") or node.arg_key != "this" or source is None:
        return []
    if source.parent and source.parent.key == "into":
        return []  # a variable
    stage = _STAGE.match(node.name)
    if source.key not in ("table", "directorystage") or stage is None or stage[1] == "~":
        return []
    return [part.strip('"') for part in re.findall(r'"[^"]*"|[^.]+', stage[1])]


def _targets(nodes: "list[exp.Expression]") -> "Iterator[tuple[exp.Table, Mode | None]]":
    from sqlglot import exp

    for node in (node for node in nodes if node.key in _WRITES or node.key in _WRITING_CLAUSES):
        targets = node.args.get("tables") or [node.this]
        for target in node.expressions if isinstance(node, exp.TruncateTable) else targets:
            table = target.this if isinstance(target, exp.Schema) else target
            if isinstance(table, exp.Table):
                yield table, _mode_of(node)


def _mode_of(write: "exp.Expression") -> Mode | None:
    if write.args.get("overwrite") or write.args.get("replace"):
        return "replace"
    conflict = write.args.get("conflict")
    return "merge" if conflict and conflict.expressions else _MODES.get(write.key)


def _is_named(table: "exp.Table") -> bool:
    """Whether this is a real table, and not a table function, a temporary table or Oracle's `DUAL`."""
    from sqlglot import exp

    name = table.this
    if name is None:
        return bool(table.db)
    if not isinstance(name, exp.Identifier | exp.Dot) or name.args.get("temporary"):
        return False
    return bool(table.db) or table.name.upper() != "DUAL"


def _is_cte(table: "exp.Table", known: dict[int, dict[str, int]]) -> bool:
    """Whether the name means a CTE, which is visible only in its own query.

    `known` caches each `WITH`'s names.
    """
    from sqlglot import exp

    if table.db:
        return False
    name, inside = table.name.casefold(), None
    node = table.parent
    while node is not None:
        if isinstance(node, exp.CTE):
            inside = node
        clause = node.args.get("with_") or node.args.get("with")
        if isinstance(clause, exp.With):
            if id(clause) not in known:
                known[id(clause)] = {cte.alias.casefold(): n for n, cte in enumerate(clause.expressions)}
            place = known[id(clause)].get(name)
            if place is not None and _sees(table, inside, clause, place):
                return True
        node = node.parent
    return False


def _sees(table: "exp.Table", inside: "exp.CTE | None", clause: "exp.With", place: int) -> bool:
    """Whether a name in the CTE `inside` can refer to the CTE at index `place` of the `WITH`."""
    if inside is None or inside.parent is not clause or place < (inside.index or 0):
        return True
    # After its `UNION`, a CTE's own name means the CTE, in several databases even without `RECURSIVE`. Before
    # the `UNION`, the name still means the table.
    union = inside.this.unnest()
    is_after_union = union.key == "union" and any(node is table for node in union.expression.dfs())
    return is_after_union if place == (inside.index or 0) else bool(clause.args.get("recursive"))


def _parts(table: object) -> list[str]:
    from sqlglot import exp

    if not isinstance(table, exp.Table) or _is_named_at_run_time(table):
        raise _NotUnderstood
    written = [name for key in ("catalog", "db", "this") for name in _names_in(table.args.get(key))]
    return list(dropwhile(lambda name: not name, written))


def _names_in(part: "exp.Expression | str | None") -> list[str]:
    """The names in one part of a table. sqlglot has an empty string for the schema of `db..orders`."""
    if part is None:
        return []
    if isinstance(part, str):
        return [part]
    return _names_in(part.this) + _names_in(part.expression) if part.key == "dot" else [part.name]


def _parameter(stand_in: re.Match[str], parameters: list[str]) -> str:
    number = int(stand_in[1][:9])
    return parameters[number] if number < len(parameters) else stand_in[0]
