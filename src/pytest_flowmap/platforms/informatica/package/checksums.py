"""Compares an export's members with its checksum file, as the import does."""

from collections.abc import Iterator
from hashlib import sha256

from pytest_flowmap.files.jsontext import conflict_error
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.assets import Export, text_in
from pytest_flowmap.platforms.informatica.package.model import Fault

_CHECKSUMS = "exportPackage.chksum"
# Most files have two such keys, which name no member.
_OPAQUE_KEY = lazy_regex(r"[0-9A-Za-z]{22}")


def checksum_faults(export: Export) -> Iterator[Fault]:
    if _CHECKSUMS not in export.files:
        return
    try:
        expected = _read(export)
    except FlowmapError as error:
        yield export.unreadable(export.files[_CHECKSUMS], error)
        return
    for name, digest in expected.items():
        # People also commit an export flattened into one folder.
        member = export.files.get(name) or export.files.get(name.rpartition("/")[2])
        # The checksum of an unpacked zip cannot be checked, since its original bytes are gone.
        if export.archive.is_dir(member) if member else _OPAQUE_KEY.fullmatch(name):
            continue
        if problem := _problem(export, member, digest.strip().lower()):
            position = export.archive.position(member or export.files[_CHECKSUMS])
            yield export.unreadable(export.root + name, FlowmapError(problem, position))


def _read(export: Export) -> dict[str, str]:
    import javaproperties

    member = export.files[_CHECKSUMS]
    text, position = text_in(export.archive, member), export.archive.position(member)
    if conflict := conflict_error(text, position.file):
        raise conflict
    try:
        expected = javaproperties.loads(text)
        "".join(expected).encode()
    except ValueError:
        raise FlowmapError("The checksum file has a broken `\\u` escape. Export again.", position) from None
    if not expected:
        raise FlowmapError("The checksum file lists nothing. Export again.", position)
    return expected


def _problem(export: Export, member: str | None, digest: str) -> str | None:
    if member is None:
        return "The checksum file lists this file, but the package lacks it. Restore it, or export again."
    try:
        if export.digest(member) == digest:
            return None
        data = export.archive.read(member)
    except FlowmapError as error:
        return error.message
    if sha256(data.replace(b"\r\n", b"\n")).hexdigest() == digest:
        return (
            "The checksum does not match, because the line ends were changed to CRLF. "
            "Mark the export `-text` in `.gitattributes`, and check it out again."
        )
    return "The checksum does not match: this file was changed after the export. Restore it, or export again."
