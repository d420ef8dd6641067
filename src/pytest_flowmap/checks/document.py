"""The result document, made part by part."""

from functools import cached_property
from typing import Any

from pytest_flowmap.checks.jsonpath import Query
from pytest_flowmap.model.records import Change, Finding
from pytest_flowmap.model.verdict import DryRun

_OWN_FIELDS = {"changes": Change.__struct_fields__, "findings": Finding.__struct_fields__}


Keys = tuple[str | None, ...] | None
"""The names on the way to a value, with None for a step into a list; or None where they vary."""


class Document:
    def __init__(self, dry_run: DryRun) -> None:
        self.dry_run = dry_run
        self.outcome = dry_run.outcome
        self._parts: dict[str, Any] = {}

    def data(self, query: Query | None = None) -> dict[str, Any]:
        """Every key, but null for a part that the query cannot read: `package` and `changes` can be large."""
        keys = self.dry_run.keys()
        for key in keys:
            if key not in self._parts and (query is None or query.top_keys is None or key in query.top_keys):
                self._parts[key] = self.dry_run.part(key)
        return {key: self._parts.get(key) for key in keys}

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.dry_run.keys()).union(*_OWN_FIELDS.values(), self.outcome.vocabulary())

    def fields_under(self, keys: Keys) -> list[str]:
        """The fields that the objects there can have, if they are known."""
        match keys:
            case (str(top), None) if top in _OWN_FIELDS:
                return list(_OWN_FIELDS[top])
            case (*_, str(key)) if key in self.outcome.data_keys:
                return []
            case (*_, str(key), None) | (*_, str(key)) if keys and keys[0] in self.outcome.view:
                return list(self.outcome.uniform_keys.get(key, ()))
        return []
