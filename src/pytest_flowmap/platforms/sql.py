"""Finds the tables that a SQL text reads and writes, for every platform that has SQL.

sqlglot is imported only when there is SQL to read.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import dropwhile
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pytest_flowmap.model.locations import MILDEST_FIRST, Mode
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.sqlfirstwords import plain_form_of
from pytest_flowmap.platforms.sqlnames import TABLE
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
COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)|/(?<!\S/)/[^\n]*|#(?<!\S#)#*\s(?<!\n)[^\n]*"
_QUOTED_OR_COMMENT = re.compile(rf"""({STRING}|"[^"]*"|`[^`\n]*`|\[[^\]\n']*\])|{COMMENT}""", re.DOTALL)
# The dots in the name of Oracle's link are not those of the table: `app.orders@link.world`.
_DOMAIN_OF_A_LINK = re.compile(r"(@(?<=[\w\"]@)[\w$#]++)(?:\.[\w$#]++)++")
# sqlglot takes the `TOP` of SQL Server's `DELETE TOP (10) FROM orders` for the table that is written.
_LIMIT_OF_A_WRITE = lazy_regex(
    r"\b(DELETE|UPDATE|INSERT|MERGE)\s+TOP\s*\([^()]*\)(?:\s*PERCENT\b)?", re.IGNORECASE
)
_STAND_IN = re.compile(r"flowmap_(\d+)_parameter", re.IGNORECASE)
_NAME_IN_A_STRING = re.compile(
    rf"""\b(?:IDENTIFIER|TABLE)\s*+\(\s*+('|\$\$)(?P<name>{TABLE})\1\s*+\)""", re.IGNORECASE
)
_CALL_WITH_A_STRING = re.compile(r"\(\s*+(?:'|\$\$)")
_STAGE = re.compile(r'@((?:"[^"]*"|[^/"])+)')
_STARTS_WITH_USE = lazy_regex(r"\s*USE\b", re.IGNORECASE)
_SCHEMAS_OF_THE_SESSION = ("pg_temp", "_session")
_SYSTEM_CATALOGUE = lazy_regex(
    r"(?:(?:region-[\w-]+\.)?information_schema|pg_catalog|sys"
    r"|snowflake\.(?:\w+_usage|information_schema)"
    r"|system\.(?:information_schema|access|billing|compute|lakeflow|query|runtime|metadata)"
    r"|(?:master|msdb|tempdb)\.(?:information_schema|sys|(?:dbo)?(?=\.(?:sys|spt_))))\.[^.]+",
    re.IGNORECASE,
)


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
    temporary_read: tuple[str, ...] = ()
    temporary_written: tuple[str, ...] = ()
    """The names in `read` and in `written` that there always mean a temporary table of the session."""
    databases: tuple[str, ...] = ()
    """The names in `read` and in `written` that are whole databases or schemas, as in `DROP SCHEMA sales`."""

    @property
    def lasting(self) -> "Tables":
        """Without the temporary tables, which neither a row of places nor a policy is about."""
        if not (self.temporary_read or self.temporary_written):
            return self
        read = tuple(name for name in self.read if name not in self.temporary_read)
        written = tuple(name for name in self.written if name not in self.temporary_written)
        return replace(self, read=read, written=written, temporary_read=(), temporary_written=())


class Reading(NamedTuple):
    """What is known about statements that run one after the other."""

    tables: Tables
    modes: dict[str, Mode]
    """The write mode of each written table. If there are several, the most destructive one counts."""
    is_complete: bool
    """Whether every statement was understood."""


class _Use(Struct, frozen=True):
    parts: tuple[str, ...]
    access: Literal["read", "write", "stage"]
    mode: Mode | None = None
    is_temporary: bool = False
    is_a_database: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.parts)


class _Statement(Struct, frozen=True):
    """One statement by itself. Its names are as it spells them."""

    key: str
    uses: tuple[_Use, ...] = ()
    level: str = ""
    """What a `USE` chooses: `catalog`, `database`, `schema`, or empty if it does not say."""


@lru_cache(maxsize=8192)
def tables_in(text: str, dialect: str | None = None) -> Tables | None:
    """The tables in the SQL. None if it cannot be parsed, or hides its tables, as a procedure call does.

    `dialect` is sqlglot's name for the dialect to try first. After `USE name`, later tables get that prefix.
    """
    statements = _statements_in(text, dialect)
    return None if statements is None else _tables(list(_in_one_session(statements)))


def is_known(statement: str, dialect: str | None) -> bool:
    """Whether the statement is understood, or its first words name the table that it writes."""
    return tables_in(statement, dialect) is not None or bool(plain_form_of(with_plain_names(statement)))


def reading_of(texts: Iterable[str], dialect: str | None = None) -> Reading:
    """Parses each text by itself, so that one which is not understood hides only its own tables."""
    statements: list[_Statement] = []
    is_complete = True
    for text in texts:
        understood = _statements_in(text, dialect)
        is_complete = is_complete and understood is not None
        statements += _told_by_first_words(text, dialect) if understood is None else understood
    uses = list(_in_one_session(statements))
    return Reading(_tables(uses), _modes(uses), is_complete)


def _told_by_first_words(text: str, dialect: str | None) -> tuple[_Statement, ...]:
    """What is certain about a statement that is not understood."""
    if _STARTS_WITH_USE.match(text):
        return (_Statement("use"),)  # an earlier `USE` no longer applies
    plain = plain_form_of(with_plain_names(text))
    return (plain and _statements_in(plain, dialect)) or ()


def _tables(uses: list[_Use]) -> Tables:
    def names(*accesses: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(use.name for use in uses if use.access in accesses))

    def temporary(access: str) -> tuple[str, ...]:
        lasting = {use.name for use in uses if use.access == access and not use.is_temporary}
        return tuple(name for name in names(access) if name not in lasting)

    databases = tuple(use.name for use in uses if use.is_a_database)
    tables = Tables(names("read", "stage"), names("write"), names("stage"), databases=databases)
    if any(use.is_temporary for use in uses):
        return replace(tables, temporary_read=temporary("read"), temporary_written=temporary("write"))
    return tables


def _modes(uses: Iterable[_Use]) -> dict[str, Mode]:
    modes = [(use.name, use.mode) for use in uses if use.mode]
    return dict(sorted(modes, key=lambda pair: MILDEST_FIRST.index(pair[1])))


@lru_cache(maxsize=8192)
def _statements_in(text: str, dialect: str | None) -> tuple[_Statement, ...] | None:
    if len(text) > LONGEST:
        return None
    text = _DOMAIN_OF_A_LINK.sub(r"\1", with_plain_names(text))
    parameters = list(dict.fromkeys(PARAMETER.findall(text)))
    numbers = {parameter: number for number, parameter in enumerate(parameters)}
    plain = PARAMETER.sub(lambda match: f"flowmap_{numbers[match[0]]}_parameter", text)
    statements = _statements_in_plain(_LIMIT_OF_A_WRITE.sub(r"\1 ", shortened(plain)), dialect)
    if statements is None or not parameters:
        return statements

    def with_parameters(use: _Use) -> _Use:
        parts = (_STAND_IN.sub(lambda match: _parameter(match, parameters), part) for part in use.parts)
        return replace(use, parts=tuple(parts))

    return tuple(replace(each, uses=tuple(map(with_parameters, each.uses))) for each in statements)


# After shortening, queries that differed only in their columns and conditions share one parse.
@lru_cache(maxsize=1024)
def _statements_in_plain(text: str, dialect: str | None) -> tuple[_Statement, ...] | None:
    trees = parsed(text, dialect)
    if trees is None:
        return None
    try:
        return tuple(filter(None, (_statement_of(tree, dialect) for tree in trees)))
    except _NotUnderstood:
        return None
    finally:
        _release(trees)


def _release(statements: "list[exp.Expression]") -> None:
    """Each node refers to its parent. That cycle would keep every tree alive while the collector is off."""
    for statement in statements:
        for node in statement.dfs():
            node.parent = None


def is_system_catalogue(name: str) -> bool:
    """Whether the table describes the server or the account, under a name that the vendor has fixed.

    `sales.information_schema.tables` is not one, since it describes the database `sales`.
    """
    return _SYSTEM_CATALOGUE.fullmatch(name) is not None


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
# To create or drop one of these changes no rows.
_WITHOUT_ROWS = ("INDEX", "TRIGGER", "PROCEDURE", "FUNCTION")
_WITH_TABLES = ("CATALOG", "DATABASE", "NAMESPACE", "SCHEMA")
_INDEX_AFTER_ITS_TABLE = ("tsql", "snowflake")
# To sqlglot, the `VOLATILE` of `CREATE MULTISET VOLATILE TABLE` is a stability.
_SAYS_TEMPORARY = ("temporaryproperty", "volatileproperty", "stabilityproperty")
_NO_TABLES = frozenset({"use", "set", "commit", "rollback", "transaction"})


class _NotUnderstood(Exception):
    """Which table or schema is meant is known only when the statement runs."""


def _is_understood(statement: "exp.Expression") -> bool:
    """Whether the statement is a known kind. sqlglot also accepts a lone word, and any unknown command."""
    return statement.key in _READS | _WRITES | _NO_TABLES


def _statement_of(tree: "exp.Expression", dialect: str | None) -> _Statement | None:
    if tree.key == "alter" and tree.text("kind").upper() == "SESSION":
        raise _NotUnderstood
    if tree.text("kind").upper().endswith("INDEX"):
        return _Statement("index", _tables_of_an_index(tree, dialect))
    if tree.key != "use":
        return _Statement(tree.key, tuple(_tables_of(tree)))
    level = tree.text("kind").lower()
    if level not in ("", "catalog", "database", "schema"):
        return None  # a role or a warehouse
    parts = _parts(tree.this)
    if not parts:
        raise _NotUnderstood
    return _Statement("use", (_Use(parts, "read"),), level)


def _tables_of_an_index(statement: "exp.Expression", dialect: str | None) -> tuple[_Use, ...]:
    """What a change of an index writes: the table after `ON`, the one before the index, or else the index."""
    uses, after_on = list(_tables_of(statement)), statement.args.get("cluster")
    if statement.key == "create" or (after_on and after_on.key == "onproperty"):
        return tuple(replace(use, access="write") for use in uses if use.access == "read")
    return tuple(replace(use, parts=_without_the_index(use.parts, dialect)) for use in uses)


def _without_the_index(parts: tuple[str, ...], dialect: str | None) -> tuple[str, ...]:
    """SQL Server's `dbo.orders.ix` has a table. PostgreSQL's `edw.sales.ix` has a database and a schema."""
    if dialect in _INDEX_AFTER_ITS_TABLE:
        return parts[:-1] or parts
    is_sql_servers = len(parts) > 3 or (len(parts) == 3 and parts[0].casefold() == "dbo")
    return parts[:-1] if is_sql_servers else parts


def _in_one_session(statements: Iterable[_Statement]) -> Iterator[_Use]:
    """The uses of tables, with what earlier statements say: the database in use, and what is temporary."""
    in_use: dict[str, str] = {}
    temporary: set[str] = set()
    for statement in statements:
        if statement.key == "use":
            in_use = _after_use(statement, in_use)
            continue
        uses = [_completed(use, in_use) for use in statement.uses] if in_use else statement.uses
        for use in uses:
            # A plain `CREATE TABLE` makes a lasting table, even beside a temporary one of the same name.
            is_created = use.access == "write" and statement.key in ("create", "select")
            is_known = not is_created and use.name.casefold() in temporary
            yield replace(use, is_temporary=True) if is_known else use
        written = [use for use in uses if use.access == "write"]
        if statement.key == "drop" or (statement.key == "alter" and len(written) > 1):
            temporary -= {use.name.casefold() for use in written}  # dropped or renamed
        else:
            temporary |= {use.name.casefold() for use in written if use.is_temporary}


def _completed(use: _Use, in_use: dict[str, str]) -> _Use:
    leading = [in_use.get("catalog") or in_use.get("database"), in_use.get("schema")]
    missing = leading[: max(3 - len(use.parts), 0)]
    return replace(use, parts=(*filter(None, missing), *use.parts))


def _after_use(statement: _Statement, in_use: dict[str, str]) -> dict[str, str]:
    """The catalog or database, and the schema, that apply to the names after this `USE` statement."""
    if not statement.uses:
        return {}
    level, parts = statement.level, statement.uses[0].parts
    if len(parts) > 1:
        return {"database": parts[-2], "schema": parts[-1]}
    # Below a catalog, Databricks takes `DATABASE` as another word for `SCHEMA`.
    if level == "schema" or (level != "catalog" and "catalog" in in_use):
        return in_use | {"schema": parts[0]}
    return {level or "database": parts[0]}


def _tables_of(statement: "exp.Expression") -> Iterator[_Use]:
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
    is_a_database = _is_about_databases(statement)
    for table in tables:
        # Nothing can be inserted into a CTE, so a target with a CTE's name is a table.
        is_filled = id(table) in written and statement.key in ("insert", "create")
        if id(table) not in references and (is_filled or not _is_cte(table, ctes)):
            access: Literal["read", "write"] = "write" if id(table) in written else "read"
            yield _Use(_parts(table), access, written.get(id(table)), _says_temporary(table), is_a_database)
    yield from (_Use(tuple(parts), "stage") for parts in map(_stage, nodes) if parts)


def _is_about_databases(statement: "exp.Expression") -> bool:
    return bool(statement.args.get("is_database")) or statement.text("kind").upper() in _WITH_TABLES


def _says_temporary(table: "exp.Table") -> bool:
    """Whether the statement itself shows that the table lasts only for the session."""
    if table.db.casefold() in _SCHEMAS_OF_THE_SESSION:
        return True
    if table.arg_key not in ("this", "tables"):
        return False
    owner = table.parent
    if owner and owner.key == "schema":  # a name with its columns
        owner = owner.parent
    if owner is None or owner.key != "create":
        return bool(owner and owner.args.get("temporary"))  # `SELECT … INTO TEMP` and `DROP TEMPORARY`
    properties = owner.args.get("properties")
    keys = {each.key for each in properties.expressions} if properties else set()
    # In Oracle, only the rows of a `GLOBAL TEMPORARY` table are temporary. The table stays.
    return "globalproperty" not in keys and not keys.isdisjoint(_SAYS_TEMPORARY)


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
    if write.text("kind").upper() in _WITHOUT_ROWS:
        return None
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
    if not isinstance(name, exp.Identifier | exp.Dot):
        return False
    # In `#t.ix`, the temporary table stands before its index.
    if any(map(_starts_with_a_hash, table.parts)):
        return False
    return bool(table.db) or table.name.upper() != "DUAL"


def _starts_with_a_hash(name: "exp.Expr") -> bool:
    """As the temporary tables `#t` and `##t` do. sqlglot keeps the sign for Redshift, not SQL Server."""
    if name.args.get("temporary") or name.args.get("global_"):
        return True
    return name.name.startswith("#") and not name.args.get("quoted")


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


def _parts(table: object) -> tuple[str, ...]:
    from sqlglot import exp

    if not isinstance(table, exp.Table) or _is_named_at_run_time(table):
        raise _NotUnderstood
    written = [name for key in ("catalog", "db", "this") for name in _names_in(table.args.get(key))]
    return tuple(dropwhile(lambda name: not name, written))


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
