"""The legacy verbs of a standing request, for text inside a name, mainly the cluster.

They come from the table and the types. The export adds only spellings, and names that must be left alone.
"""

import re
import string
from collections.abc import Iterable

from propcache import cached_property

from pytest_flowmap.model.regexes import any_of
from pytest_flowmap.model.text import whole_word
from pytest_flowmap.platforms.atlas.apply.state import State
from pytest_flowmap.platforms.atlas.package.names import (
    NAME,
    has_clusters,
    is_hive_type,
    is_process,
    with_short_account,
    without_host,
)
from pytest_flowmap.platforms.atlas.package.typedefs import ROOT
from pytest_flowmap.platforms.atlas.rules.derive.destinations import Destinations, Pair
from pytest_flowmap.platforms.atlas.rules.derive.pending import Json
from pytest_flowmap.platforms.atlas.rules.derive.transforms import (
    as_operands,
    as_verbs,
    longest_first,
    marked,
    separators_of,
)
from pytest_flowmap.platforms.atlas.rules.standing import MARK

_HOOK_TYPES = (
    *("hive_db", "hive_table", "hive_column", "hive_storagedesc", "hive_db_ddl", "hive_table_ddl"),
    *("hive_process", "hive_process_execution", "hive_column_lineage", "hdfs_path"),
)
_HOOK_TYPES_BY_SCHEME = {
    "s3": ("aws_s3_v2_bucket", "aws_s3_v2_directory"),
    "abfs": ("adls_gen2_account", "adls_gen2_container", "adls_gen2_directory"),
}
# After one of these characters, a database's name is really the end of a longer name, a table or a folder.
_INSIDE_A_NAME = string.ascii_lowercase + string.digits + "_-./@="

_Verbs = dict[str, list[Pair]]
"""The replacements for each attribute."""


class StandingVerbs:
    def __init__(self, state: State, destinations: Destinations, folders: dict[str, str]) -> None:
        """`state` is the result of the case's own rules."""
        self._state = state
        self._destinations = destinations
        self._known = destinations.known
        self._folders = folders
        self._types = state.types.after()
        self._separators = separators_of(state)
        self._by_kind: dict[tuple[object, ...], _Verbs] = {}
        self._by_pattern: dict[str, set[str]] = {}

    def transforms(self) -> Json:
        verbs = {name: self._verbs_for(name) for name in self.type_names}
        transforms: Json = {}
        for entry, reached in self._entries(verbs).items():
            for attribute, pairs in _shared_by(verbs[name] for name in reached).items():
                if texts := as_verbs(pairs, self._separators):
                    transforms.setdefault(entry, {})[attribute] = texts
        return transforms

    @cached_property
    def type_names(self) -> list[str]:
        """The types that a later export may have.

        Without `target.types`, Hive's hook's types are included.
        """
        names = {name for name in self._types.names("entity") if ROOT in self._types.lineage(name)}
        names |= {name for name, table in self._state.tables.items() if NAME in table.columns}
        if not self._types.is_complete:
            # Leave out supertypes, since they may have unknown subtypes on the target.
            names = {name for name in names if name in self._state.tables or not self._types.subtypes(name)}
            names.update(_HOOK_TYPES)
            for scheme, hook_types in _HOOK_TYPES_BY_SCHEME.items():
                if scheme in self._known.schemes:
                    names.update(hook_types)
        return sorted(names)

    def needs_prefix_rules(self, type_name: str) -> bool:
        """Whether the type's names start with a database that no verb renames."""
        return self._is_hive_named(type_name) and not self._renames_by_verbs(type_name)

    def _entries(self, verbs: dict[str, _Verbs]) -> dict[str, list[str]]:
        """The types to list verbs under, each with those that it reaches.

        Entries with subtypes in common would run each other's verbs, so each type is reached only once.
        """
        entries: dict[str, list[str]] = {}
        for name in verbs:
            if own := self._state.entry_of(name):
                entries.setdefault(own, []).append(name)
        covered = set(self._state.verbs_by_type)
        families = {name: [name, *self._state.target_types.subtypes(name)] for name in verbs}
        for name, family in sorted(families.items(), key=lambda item: -len(item[1])):
            is_alike = all(verbs.get(member, verbs[name]) == verbs[name] for member in family)
            if is_alike and covered.isdisjoint(family):
                entries[name] = [name]
                covered.update(family)
        return entries

    def _is_hive_named(self, type_name: str) -> bool:
        return is_hive_type(type_name, self._types) or is_process(type_name, self._types)

    def _renames_by_verbs(self, type_name: str) -> bool:
        """Whether verbs rename the type's database, in place of `transformers`.

        They must for a process before 2.5, when a handler is on, and for a type that the target lacks. A key
        of `transformers` that names an unknown type would apply to every entity.
        """
        has_no_colon = is_process(type_name, self._types) and ":" in self._separators
        return has_no_colon or bool(self._state.handlers) or not self._state.is_entity_type(type_name)

    def _verbs_for(self, type_name: str) -> _Verbs:
        if not has_clusters(type_name):
            return {}
        is_database = "hive_db" in self._types.lineage(type_name)
        by_verbs = self._is_hive_named(type_name) and self._renames_by_verbs(type_name)
        kind = is_process(type_name, self._types), is_database, by_verbs, self._looked_for(type_name)
        if kind not in self._by_kind:
            self._by_kind[kind] = self._verbs(*kind)
        return self._by_kind[kind]

    def _verbs(self, of_a_process: bool, is_database: bool, by_verbs: bool, looked_for: str) -> _Verbs:
        def free(renames: dict[str, str]) -> dict[str, str]:
            return {old: new for old, new in renames.items() if not whole_word(old).search(looked_for)}

        clusters, databases = free(self._destinations.clusters), free(self._destinations.databases)
        if self._state.handlers:
            databases = {old: new for old, new in databases.items() if "." not in old}
        ends = "." if of_a_process else ".@"
        starts = [
            Pair(old + end, new + end)
            for old, new in databases.items()
            for end in ("@." if "." in old else ends)
        ]
        on_any_name = self._cluster_verbs(clusters)
        in_names = list(on_any_name)
        if by_verbs:
            in_names += self._at_the_start_of_a_word(starts)
        elif of_a_process:
            in_names += self._at_once([Pair(f":{old}", f":{new}") for old, new in starts], ())
        if of_a_process:
            in_names += self._storage_verbs(free(self._folders))
        # Since 2.1, the `name` of a process is its qualified name.
        verbs = {NAME: in_names, "name": in_names if of_a_process else on_any_name}
        if self._state.handlers:
            verbs["clusterName"] = self._whole_values(clusters, "clusterName", self._known.clusters)
        if self._state.handlers and is_database:
            verbs["name"] = self._whole_values(databases, "name", self._known.databases)
        return verbs

    def _looked_for(self, type_name: str) -> str:
        """The names that the case's own `transformers` look for in this type.

        Verbs must not change them first.
        """
        state, texts = self._state, []
        handler = state.handlers.get(type_name)
        for _, conditions, actions in () if state.is_switched_off(type_name) else state.rules.transformers:
            for clause in (*conditions, *(action for action in actions if action.name == "REPLACE_PREFIX")):
                if clause.is_top_level:
                    items = (item for item in state.contents.items if item.type_name == type_name)
                    texts += [str(item.unique_attributes) for item in items if not item.guid]
                elif (handler and (clause.key in handler.keys or clause.key == "clusterName")) or (
                    clause.attribute == NAME and state.covers(clause, type_name)
                ):
                    texts.append(clause.shown)
        return "\n".join(texts)

    def _cluster_verbs(self, clusters: dict[str, str]) -> list[Pair]:
        """`@cl1` also matches in `@cl10`, so the other clusters of the table and the export are protected."""
        pairs = [Pair(f"@{old}", f"@{new}") for old, new in clusters.items()]
        others = {f"@{name}" for name in self._known.clusters}
        # In `abfs://data@acme`, the `@` is followed by an account.
        others.update(self._known.short_accounts)
        for old, _ in pairs:
            others.update(self._seen(re.escape(old) + r"(?!_storage$|->)[\w.-]+"))
        return self._at_once(pairs, others)

    def _storage_verbs(self, folders: dict[str, str]) -> list[Pair]:
        """The verbs for the second and later locations in the name of a process."""
        moves = {Pair(*move) for move in folders.items()}
        moves |= {Pair(*map(with_short_account, move)) for move in moves}
        pairs = {self._storage_verb(move, end) for move in moves if move.old for end in "/@"}
        hosts = {f"//{host}" for host in self._known.hosts}
        return self._at_once(filter(None, pairs), hosts | self._seen(r"//[\w.-]+"))

    def _storage_verb(self, move: Pair, end: str) -> Pair | None:
        whole = Pair(f":{move.old}{end}", f":{move.new}{end}")
        is_a_host = not without_host(move.old)
        pair = as_operands(whole, self._separators)
        if pair is None or pair == whole:
            return pair
        # With its colons removed, the verb must still match only this place.
        is_enough = pair.old.endswith(end) or (is_a_host and end == "/")
        return pair if pair.old.startswith("//") and is_enough else None

    def _whole_values(self, renames: dict[str, str], attribute: str, known: list[str]) -> list[Pair]:
        tables = [
            table for name, table in self._state.tables.items() if attribute != "name" or name == "hive_db"
        ]
        seen = {value for table in tables for value in table.values.of(attribute) if isinstance(value, str)}
        return self._at_once([Pair(*rename) for rename in renames.items()], {*known, *seen})

    def _at_once(self, pairs: Iterable[Pair], others: Iterable[str]) -> list[Pair]:
        """Replacements that act as if at once: none matches another's result, or a part of one of
        `others`.
        """
        pairs = [pair for pair in pairs if as_operands(pair, self._separators) == pair]
        olds = {old for old, _ in pairs}
        if not olds:
            return []
        start_of_an_old = re.compile(f"(?={any_of(sorted(olds))}).")

        def protected(text: str) -> str:
            return start_of_an_old.sub(lambda start: marked(start[0]), text)

        # Protect new names too, since Atlas may run a verb twice on a type that an earlier package created.
        staying = {*others, *(new for _, new in pairs)} - olds
        guards = {Pair(text, protected(text)) for text in filter(start_of_an_old.search, staying)}
        guards = {guard for guard in guards if as_operands(guard, self._separators) == guard}
        renames = {Pair(old, protected(new)) for old, new in pairs}
        verbs = longest_first(guards | renames)
        return [*verbs, Pair(MARK, "")] if any(MARK in new for _, new in verbs) else verbs

    def _at_the_start_of_a_word(self, pairs: list[Pair]) -> list[Pair]:
        """Renames only at a word's start: marks each `sales.`, unmarks those after a letter, and renames the
        rest.
        """
        if not pairs:
            return []
        starts = longest_first(Pair(re.split("(?<=[.@])", old)[0], "") for old, _ in pairs)
        any_start = any_of([start for start, _ in starts])
        before = self._seen(rf"[^\s:>,~\\](?={any_start})").union(_INSIDE_A_NAME)
        return [
            *(Pair(start, MARK + start) for start, _ in starts),
            *(Pair(character + MARK, character) for character in sorted(before)),
            *(Pair(MARK + old, new) for old, new in longest_first(pairs)),
            Pair(MARK, ""),
        ]

    def _seen(self, pattern: str) -> set[str]:
        if pattern not in self._by_pattern:
            self._by_pattern[pattern] = set(re.findall(pattern, self._exported_names, re.MULTILINE))
        return self._by_pattern[pattern]

    @cached_property
    def _exported_names(self) -> str:
        groups = self._state.batch.groups.values()
        return "\n".join(
            group.columns[name].text for group in groups for name in (NAME, "name") if name in group.columns
        )


def _shared_by(verbs_by_type: Iterable[_Verbs]) -> _Verbs:
    """The verbs that all these types' lists start with.

    A written entry may reach types with different needs.
    """
    first, *others = verbs_by_type
    shared = {}
    for attribute, pairs in first.items():
        lists = [pairs, *(other.get(attribute, []) for other in others)]
        shortest = min(lists, key=len)
        shared[attribute] = shortest if all(each[: len(shortest)] == shortest for each in lists) else []
    return shared
