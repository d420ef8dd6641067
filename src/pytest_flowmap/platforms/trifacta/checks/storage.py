"""Checks that each input can be read, and each output written, in `target.storage`."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from propcache import cached_property

from pytest_flowmap.files.node import Node
from pytest_flowmap.model.text import listed, nearest, shown, unknown_name
from pytest_flowmap.model.uris import as_sheet_uri
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.checks.disk import NO_ACCESS, READ_WRITE, Disk
from pytest_flowmap.platforms.trifacta.package.model import Endpoint
from pytest_flowmap.platforms.trifacta.package.templates import (
    WILDCARD,
    is_approximate,
    matcher,
    readable,
    resolved,
    stored_at,
    where,
)
from pytest_flowmap.platforms.trifacta.package.uris import FileUri, store_of
from pytest_flowmap.platforms.trifacta.target import entries_of

_NEIGHBOURS = 25
_LISTS = ("files", "writable", "denied")
# Finding the nearest file is slow, and only the first of many such messages is printed.
_ADVISED = 20


class Listing:
    """One list of `target.storage`, sorted, with each store in the spelling of `store_of`."""

    def __init__(self, uris: tuple[str, ...]) -> None:
        self.stores: set[str] = set()
        self.invalid: str | None = None
        """An entry that is not a URI, if there is one."""
        names = []
        root = store = ""
        for uri in sorted(map(as_sheet_uri, uris)):
            # A list may have millions of URIs and few stores, so only the first URI of each store is parsed.
            # A root like `dbfs:` is not reused, since it is also a prefix of others, such as `dbfs://host`.
            if not root or root.endswith(":") or not uri.startswith(f"{root}/"):
                file = FileUri.parse(uri)
                if file.kind is None:
                    self.invalid = uri
                    break
                root = uri.removesuffix(file.path)
                store = store_of(file.kind, file.userinfo, file.bucket or file.host)
                self.stores.add(store)
            names.append(store + uri.removeprefix(root))
        self.names = sorted(dict.fromkeys(names))

    @cached_property
    def folders(self) -> set[str]:
        """The entries as folders: `a`, `a/` and `a/*` are the same."""
        return {name.rstrip("*").removesuffix("/") for name in self.names}

    def starting(self, prefix: str) -> Iterator[str]:
        for index in range(bisect_left(self.names, prefix), len(self.names)):
            if not self.names[index].startswith(prefix):
                return
            yield self.names[index]

    def closest(self, uri: str) -> str | None:
        """A file of the same name elsewhere, or one that sorts nearby."""
        ending = "/" + uri.rstrip("/").rpartition("/")[2]
        namesakes = islice((name for name in self.names if name.endswith(ending)), _NEIGHBOURS)
        at = bisect_left(self.names, uri)
        candidates = [*namesakes, *self.names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]]
        return next(iter(nearest(uri, candidates) or candidates), None)


# Cached, since cases share their lists, and one may have millions of lines.
_cached_listing = lru_cache(maxsize=6)(Listing)


def check_storage(state: State, settings: Node) -> None:
    entries = settings.load().entries()
    for key, node in entries.items():
        if key not in _LISTS:
            raise node.error(unknown_name("`storage` key", key, _LISTS))
    checker = _Checker(
        state, {key: _listing(node) for key, node in entries.items() if node.value is not None}
    )
    for endpoint in state.endpoints:
        if endpoint.path is None:
            continue
        if is_approximate(endpoint):
            state.log.not_checked("path parameters taken as wildcards")
        if endpoint.role == "input":
            checker.check_input(endpoint)
        else:
            checker.check_output(endpoint)


def _listing(node: Node) -> Listing:
    listing = _cached_listing(entries_of(node, str))
    if listing.invalid is not None:
        text = shown(listing.invalid, 80)
        raise node.error(f"`{node.label}` contains {text}, which is not a URI. Write `s3://bucket/path`.")
    return listing


class _Checker:
    def __init__(self, state: State, given: dict[str, Listing]) -> None:
        self._state = state
        self._files, self._writable = given.get("files"), given.get("writable")
        self._denied = given.get("denied") or Listing(())
        self._stores = sorted({store for listing in given.values() for store in listing.stores})
        self._modes = dict.fromkeys(self._writable.folders if self._writable else (), READ_WRITE)
        self._modes |= dict.fromkeys(self._denied.folders, NO_ACCESS)
        self._missing = 0

    def _uri(self, endpoint: Endpoint) -> str:
        """The endpoint's URI.

        One without a host gets the target's store, if there is only one of that kind.
        """
        file = resolved(endpoint)
        if not (file.userinfo or file.bucket or file.host):
            stores = [store for store in self._stores if store.startswith(store_of(file.kind))]
            if len(stores) == 1:
                return stores[0] + (file.path or "")
        return stored_at(file)

    def _disk(self, uri: str) -> Disk:
        return Disk(WILDCARD.split(uri)[0], self._modes)

    def _files_at(self, uri: str, start: str) -> Iterator[str]:
        """The files that `uri` reads: itself, its folder's files or its wildcard's matches, beginning with
        `start`.
        """
        # Without a list of files, assume that the denied ones exist.
        listing = self._denied if self._files is None else self._files
        # Compile only the URI's ending, which thousands of inputs share.
        fixed = WILDCARD.split(uri)[0][:-1]
        ending = matcher(uri.removeprefix(fixed))
        return (
            name
            for name in listing.starting(start)
            if name.startswith(fixed) and ending.match(name, len(fixed))
        )

    def _unreadable_file(self, uri: str, start: str) -> str | None:
        """A file of this input that a job may not read, or None. One such file in a folder stops the job."""
        if not self._denied.names:
            return None
        if not self._disk(uri).can_enter():
            return readable(uri)
        for denied in self._denied.starting(start):
            files = self._files_at(uri, denied.rstrip("*"))
            if unreadable := next((file for file in files if not self._disk(file).can_enter()), None):
                return unreadable
        return None

    def check_input(self, dataset: Endpoint) -> None:
        log, uri = self._state.log, self._uri(dataset)
        start = WILDCARD.split(uri)[0]
        if dataset.kind == "gsheets" and store_of("gsheets") not in self._stores:
            log.not_checked("Google Sheets")
        elif unreadable := self._unreadable_file(uri, start):
            message = (
                f"{shown(unreadable)} is under `storage.denied`, so jobs cannot read it. "
                "Move the input, or grant access."
            )
            self._state.report("error", "permission-denied", dataset, message, "read", tag="in-target")
        elif self._files is None:
            log.not_checked("target.storage.files")
        elif not any(self._files_at(uri, start)):
            self._missing += 1
            near = self._files.closest(readable(uri)) if self._missing <= _ADVISED else None
            advice = (
                f"The nearest that exists is {shown(near)}." if near else "Correct the rule, or add the file."
            )
            message = f"The target has no file at {shown(where(dataset))}. {advice}"
            self._state.report("error", "missing-input", dataset, message, "file", tag="in-target")

    def check_output(self, output: Endpoint) -> None:
        uri = self._uri(output)
        disk = self._disk(uri)
        if not disk.can_enter():
            problem = "is under `storage.denied`"
        elif self._writable is None:
            self._state.log.not_checked("target.storage.writable")
            return
        elif not disk.can_write():
            problem = f"is outside `storage.writable` ({listed(self._writable.names, 3) or 'which is empty'})"
        else:
            return
        message = (
            f"{shown(where(output))} {problem}, so jobs cannot write it. Move the output, or grant access."
        )
        self._state.report("error", "permission-denied", output, message, "write", tag="in-target")
