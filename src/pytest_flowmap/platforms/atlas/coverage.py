"""After the run: which rules reached less, or more, than they say."""

from collections.abc import Iterable

from pytest_flowmap.model.text import counted, did_you_mean, listed, nearest, shown
from pytest_flowmap.platforms.atlas.clauses import Clause, Transformer
from pytest_flowmap.platforms.atlas.columns import Table
from pytest_flowmap.platforms.atlas.context import ASK_FOR_TYPES, Context
from pytest_flowmap.platforms.atlas.drafts import Write, new_draft
from pytest_flowmap.platforms.atlas.entries import Entity
from pytest_flowmap.platforms.atlas.report import Abort, Report, Rule
from pytest_flowmap.platforms.atlas.secrets import masked
from pytest_flowmap.platforms.atlas.spelling import misread_condition
from pytest_flowmap.platforms.atlas.transformers import Transformers, run_rules
from pytest_flowmap.platforms.atlas.typedefs import Registry

_OUT_OF_REACH = "Rules reach only the top-level keys of `attributes`."


class Coverage:
    def __init__(self, context: Context, tables: list[Table], types: Registry) -> None:
        """`types` are the server's after the package's have been applied."""
        self._context = context
        self._report = context.report
        self._tables = {table.type_name: table for table in tables}
        self._types = types

    def check_stored(self, writes: Iterable[Write]) -> None:
        """The store discards an attribute that the entity's type does not define."""
        by_field: dict[tuple[Rule, str], list[str]] = {}
        for write in writes:
            if write.hits and write.attributes == (write.field,):
                by_field.setdefault((write.rule, write.field), []).append(write.type_name)
        for (rule, field), reached in by_field.items():
            if rule in self._report.faulted:
                continue
            lacking = [name for name in dict.fromkeys(reached) if not self._is_known(field, name)]
            if lacking:
                self._report_undefined(rule, field, lacking, is_all=len(lacking) == len(set(reached)))

    def _is_known(self, field: str, type_name: str) -> bool:
        if type_name not in self._types.types or field in self._types.fields(type_name):
            return True
        return not self._types.is_complete and field in self._tables[type_name].group.columns

    def _report_undefined(self, rule: Rule, field: str, lacking: list[str], *, is_all: bool) -> None:
        has_value = any(self._tables[name].columns[field].kinds != {type(None)} for name in lacking)
        advice = self._attribute_advice(field, lacking)
        if not self._types.is_complete and not advice and any(map(self._types.undefined_in, lacking)):
            message = f"The store discards `{field}` unless {listed(lacking)} defines it. {ASK_FOR_TYPES}"
            if has_value:
                self._report.on_rule(rule, "uncertain", message, "warning")
        elif is_all:
            message = f"`{field}` is no attribute of {listed(lacking)}, so the store discards it.{advice}"
            self._report.ignored(rule, message)
        elif has_value:
            message = f"`{field}` is no attribute of {listed(lacking)}, so the store discards it there."
            self._report.on_rule(
                rule, "dropped", f"{message} Narrow the rule to the types that have it.", "warning"
            )

    def _attribute_advice(self, field: str, type_names: Iterable[str]) -> str:
        if "." in field or field in Entity.__annotations__:
            return f" {_OUT_OF_REACH}"
        known = {
            one
            for name in type_names
            for one in (*self._types.fields(name), *self._tables[name].group.columns)
        }
        return did_you_mean(field, sorted(known - {field}))

    def unknown_attribute(self, field: str, type_names: list[str]) -> str | None:
        """Why a rule can never find the attribute on these types."""
        if not type_names or any(self._has(field, name) for name in type_names):
            return None
        advice = self._attribute_advice(field, type_names)
        if not self._types.is_complete and not advice:
            return None
        return f"`{field}` is no attribute of {listed(type_names)}.{advice}"

    def _has(self, field: str, type_name: str) -> bool:
        return field in self._tables[type_name].columns or field in self._types.fields(type_name)

    def samples(self, field: str, type_names: Iterable[str], like: str) -> str:
        """A sentence with some values that the rule could have meant."""
        columns = [self._tables[name].group.columns.get(field) for name in type_names]
        values = [
            value for column in columns if column for value in column.values[:1000] if isinstance(value, str)
        ]
        values = list(dict.fromkeys(masked(field, values)))[:200]
        ranked = list(dict.fromkeys(nearest(like[:200], values, 2) + values))[:3]
        return (
            f" `{field}` is, for example, {', '.join(shown(value, 80) for value in ranked)}."
            if ranked
            else ""
        )

    def check_transformers(self, transformers: Transformers) -> None:
        self._check_switched_off(transformers)
        for transformer in transformers.parsed:
            self._check_conditions(transformer, transformers)
            self._check_scope(transformer, transformers)
        self.check_stored(write for writes in transformers.writes.values() for write in writes)
        for transformer in transformers.parsed:
            if transformer.rule not in self._report.faulted:
                self._check_used(transformer, transformers)

    def _check_switched_off(self, transformers: Transformers) -> None:
        """Tries the rules on the types that they no longer reach, to see what is lost."""
        lost: dict[tuple[Rule, Clause], list[Write]] = {}
        for name, table in self._tables.items():
            if not transformers.is_switched_off(name):
                continue
            # Copies take the hits, which are not real.
            bound = transformers.bind(name, None, Report(), lost)
            rules = [one._replace(rule=Rule("", "", None)) for one in bound]
            for draft in table.drafts if rules else ():
                try:
                    run_rules(rules, {}, new_draft(draft.entity))
                except Abort:
                    break
        for (rule, action), writes in lost.items():
            if missed := [write for write in writes if write.changes]:
                count = counted(sum(write.changes for write in missed), "entity", "entities")
                message = (
                    f"`{action}` never runs on {count} of {listed([write.type_name for write in missed])}: the key "
                    f"`{transformers.handler_keys[0]}` limits all rules to {listed(list(transformers.handlers))}. "
                    "Use the legacy `transforms` for other types."
                )
                self._report.on_rule(rule, "ignored-rule", message, "warning" if action.clears else "error")

    def _check_conditions(self, transformer: Transformer, transformers: Transformers) -> None:
        rule = transformer.rule
        for clause in transformer.conditions:
            # Text that only looks like a keyword is proved right by matching.
            if (message := misread_condition(clause)) and not (clause.is_bare and rule.hits):
                self._report.ignored(rule, message)
            elif clause.is_top_level and not rule.hits:
                self._context.explain_top_level(rule)
        for clause in (*transformer.conditions, *transformer.actions):
            name = clause.type_name
            if name and clause.reads_key and self._context.is_entity_type(name) and not transformers.handlers:
                self._context.check_reach(rule, name, None, self._types)

    def _check_scope(self, transformer: Transformer, transformers: Transformers) -> None:
        """Some conditions and actions ignore the type in their key."""
        writes = [
            write for action in transformer.actions for write in transformers.writes[transformer.rule, action]
        ]
        reached = list(
            dict.fromkeys(write.type_name for write in writes if write.hits and write.part is None)
        )
        for clause in (*transformer.conditions, *transformer.actions):
            if not clause.reads_key and (
                others := [one for one in reached if not transformers.covers(clause, one)]
            ):
                self._report.ignored(
                    transformer.rule,
                    f"`{clause.name}` ignores the type in `{clause.key}`, so the rule also acts on {listed(others)}. "
                    f'Add the condition `"{clause.type_name}.qualifiedName": "HAS_VALUE:"`.',
                )

    def _check_used(self, transformer: Transformer, transformers: Transformers) -> None:
        rule = transformer.rule
        idle = [one for one in transformer.actions if not any(w.hits for w in transformers.writes[rule, one])]
        for clause in (*(() if rule.hits else transformer.conditions), *idle):
            if clause.reads_key and not transformers.is_special(clause):
                covered = [name for name in self._tables if transformers.covers(clause, name)]
                if message := self.unknown_attribute(clause.attribute, covered):
                    self._report.ignored(rule, message)
                    return
        if wanted := [action for action in idle if not action.clears]:
            what = f"`{wanted[0]}` acts on no entity." if rule.hits else "The rule acts on no entity."
            hint = self._hint(wanted[0] if rule.hits else (transformer.conditions or wanted)[0], transformers)
            self._report.on_rule(rule, "unused-rule", f"{what}{hint} Correct or remove it.")

    def _hint(self, clause: Clause, transformers: Transformers) -> str:
        if clause.is_top_level:
            request = self._context.contents.request
            items = [
                item.guid or item.unique_attributes for item in (request and request.items_to_export) or ()
            ]
            return f" The export's top level is {shown(masked('', items), 120)}."
        covered = [name for name in self._tables if transformers.covers(clause, name)]
        if not covered:
            return f" The package has no `{clause.type_name}`."
        if all(map(transformers.is_switched_off, covered)):
            return f" The key `{transformers.handler_keys[0]}` limits all rules to {listed(list(transformers.handlers))}."
        if clause.attribute == "clusterName" and transformers.is_special(clause):
            return " The cluster is read from the end of the name." + self.samples(
                "qualifiedName", covered, ""
            )
        return self.samples(clause.attribute, covered, clause.operand or "")
