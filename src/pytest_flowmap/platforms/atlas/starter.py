"""The case file that `flowmap init` writes for an export."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pytest_flowmap.model.text import counted
from pytest_flowmap.platforms.atlas.columns import Batch
from pytest_flowmap.platforms.atlas.export import Export
from pytest_flowmap.platforms.atlas.locations import is_location
from pytest_flowmap.platforms.atlas.renames import clusters_in
from pytest_flowmap.platforms.atlas.report import Abort
from pytest_flowmap.platforms.atlas.secrets import masked_text
from pytest_flowmap.platforms.starter import quoted

_MOST = 5
_HOST = re.compile(r"^[\w+.-]+://[^/@\s]+(?=/|$)", re.MULTILINE)


def starter(export: Export) -> str:
    try:
        batch = export.contents(export.looks_direct).batch()
    except Abort:
        # The test itself will say what is wrong with the export.
        batch = Batch([])
    return "\n".join(_lines(batch, export.looks_direct)) + "\n"


def _lines(batch: Batch, is_direct: bool) -> Iterator[str]:
    columns = [(name, column) for name, group in batch.groups.items() for column in group.columns.values()]
    names = [text for _, column in columns if column.name == "qualifiedName" for _, text in column.texts()]
    clusters = _commonest(cluster for name in names for cluster, _ in clusters_in(name))
    hosts = _commonest(
        host for _, column in columns if is_location(column.name) for host in _HOST.findall(column.text)
    )
    databases = _commonest(
        text
        for name, column in columns
        if (name, column.name) == ("hive_db", "name")
        for _, text in column.texts()
    )
    yield ""
    yield f"# The export holds {counted(len(batch.entities), 'entity', 'entities')}."
    for title, values in (("Clusters", clusters), ("Databases", databases), ("Storage", hosts)):
        if values:
            more = f" and {len(values) - _MOST:,} more" if len(values) > _MOST else ""
            yield f"# {title}: {', '.join(map(quoted, values[:_MOST]))}{more}"
    yield "rules:"
    yield f"  options: {{{'format: zipDirect' if is_direct else ''}}}"
    yield from _rules(
        clusters[:_MOST],
        hosts[:_MOST],
        sorted({c.name for _, c in columns if is_location(c.name) and _HOST.search(c.text)}),
        "clusterName" in {c.name for _, c in columns},
    )
    yield from ("", "# target:", '#   version: "3.0"  # Before 2.5, verbs are written with : in place of ~.')
    yield "#   types: typedefs.json  # The saved reply of GET /api/atlas/v2/types/typedefs."
    if clusters:
        yield from ("", f"# forbid: [{', '.join(map(quoted, clusters[:_MOST]))}]")


def _rules(
    clusters: list[str], hosts: list[str], locations: list[str], has_cluster_name: bool
) -> Iterator[str]:
    """Legacy verbs, since they reach every type: a handler's key would leave processes on the old cluster."""
    verbs = {"qualifiedName": [f"replace~@{cluster}~@NEW_CLUSTER" for cluster in clusters]}
    if has_cluster_name:
        verbs["clusterName"] = [f"replace~{cluster}~NEW_CLUSTER" for cluster in clusters]
    for attribute in locations[:_MOST]:
        verbs[attribute] = [f"replace~{host}~{host.partition('://')[0]}://NEW_HOST" for host in hosts]
    if any(verbs.values()):
        yield from (
            "  # Fill in the target's names, and set `target` below.",
            "  # transforms:",
            "  #   Referenceable:",
        )
        yield from (
            f"  #     {quoted(attribute)}: {quoted(texts)}" for attribute, texts in verbs.items() if texts
        )
    yield from ("  # transformers:", '  #   - conditions: {__entity: "ALL:"}')
    yield '  #     action: {__entity: "ADD_CLASSIFICATION: Imported"}'
    yield "  # Or, in place of all this, the request that you send: `request: import-request.json`."


def _commonest(values: Iterable[str]) -> list[str]:
    return [masked_text(value) for value, _ in Counter(filter(None, values)).most_common()]
