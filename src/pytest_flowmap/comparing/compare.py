"""Compares two sets of parts. It uses their real values, and masks secrets in the differences."""

from collections.abc import Iterable, Iterator
from typing import Any

from pytest_flowmap.comparing.edits import Edit, edits, name_of_item
from pytest_flowmap.comparing.pairing import Pairing
from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.files.jsonvalues import same
from pytest_flowmap.model.differences import NAME, ChangeKind, Difference
from pytest_flowmap.model.masking import Masker
from pytest_flowmap.model.parts import REFERENCE, Part, unordered
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secrets import MASK, secret_texts
from pytest_flowmap.model.subjects import Subject

_PLAIN_KEY = lazy_regex(r"[\w$@-]+")


class Comparison:
    """Iterating gives the differences. They are computed lazily, since there can be very many."""

    def __init__(self, old: Iterable[Part], new: Iterable[Part], masker: Masker) -> None:
        self._masker = masker
        self._pairing = pairing = Pairing(old, new)
        self._unequal = [
            (before, after)
            for before, after in pairing.pairs
            if _is_renamed(before, after, pairing)
            or not same([before.locations, before.fields], [after.locations, after.fields])
        ]
        self._unequal.sort(key=lambda pair: str(pair[1].subject))

    def __iter__(self) -> Iterator[Difference]:
        """Differences in locations come first."""
        yield from self._whole_parts(with_locations=True)
        for old, new in self._unequal:
            yield from self._fields(old, new, old.locations, new.locations, is_location=True)
        yield from self._whole_parts(with_locations=False)
        for old, new in self._unequal:
            if _is_renamed(old, new, self._pairing):
                yield self._renaming(old.subject, new.subject)
            yield from self._fields(old, new, old.fields, new.fields, is_location=False)

    def _whole_parts(self, *, with_locations: bool) -> Iterator[Difference]:
        sides: dict[ChangeKind, list[Part]] = {"removed": self._pairing.removed, "added": self._pairing.added}
        for change, parts in sides.items():
            for part in sorted(parts, key=lambda part: str(part.subject)):
                if bool(part.locations) == with_locations:
                    content = masked_content(part, self._masker)
                    before, after = (content, None) if change == "removed" else (None, content)
                    subject = self._masker.text(str(part.subject))
                    yield Difference(subject, change, None, before, after, is_location=with_locations)

    def _renaming(self, old: Subject, new: Subject) -> Difference:
        text = self._masker.text
        before, after = text(old.name), text(new.name)
        return Difference(text(str(new)), "changed", NAME, before, after, is_secret=before == after)

    def _fields(
        self,
        old: Part,
        new: Part,
        old_fields: dict[str, Any],
        new_fields: dict[str, Any],
        *,
        is_location: bool,
    ) -> Iterator[Difference]:
        old_data, new_data = named(old.subject, old_fields), named(new.subject, new_fields)
        for field in sorted(old_fields.keys() | new_fields.keys()):
            found: Iterable[Edit]
            if field not in old_fields:
                found = [Edit(None, (field,))]
            elif field not in new_fields:
                found = [Edit((field,), None)]
            elif same(old_fields[field], new_fields[field]):
                continue
            else:
                old_data[field] = _with_new_names(old_fields[field], new_fields[field], self._pairing.renamed)
                found = edits(old_data[field], new_data[field], (field,), (field,))
            for edit in found:
                yield self._difference(new.subject, edit, old_data, new_data, is_location)

    def _difference(self, subject: Subject, edit: Edit, old: Any, new: Any, is_location: bool) -> Difference:
        old_at, new_at = edit
        masker = self._masker
        before = masker.at(old, old_at) if old_at else None
        after = masker.at(new, new_at) if new_at else None
        field = masker.text(_spelled(new, new_at) if new_at else _spelled(old, old_at or ()))
        change: ChangeKind = "added" if new_at else "removed"
        is_secret = False
        if old_at and new_at:
            change = "changed"
            is_secret = same(before, after) or _secrets_in(old, old_at, after) != _secrets_in(
                new, new_at, before
            )
        return Difference(masker.text(str(subject)), change, field, before, after, is_location, is_secret)


def named(subject: Subject, fields: dict[str, Any]) -> dict[str, Any]:
    """Adds the subject's name to the fields, so that the masker knows the `value` of
    `db_password` is secret.
    """
    return {"name": subject.name.rpartition("/")[2], **fields}


def masked_content(part: Part, masker: Masker) -> dict[str, Any]:
    """The part's locations and then its other fields, with secrets masked."""
    content = part.locations | part.fields
    masked = masker.json(named(part.subject, content))
    if "name" not in content:
        del masked["name"]
    return dict(sorted(masked.items(), key=lambda item: (item[0] not in part.locations, item[0])))


def _is_renamed(old: Part, new: Part, pairing: Pairing) -> bool:
    """Whether the part has a new name that no other difference shows."""
    if old.subject.name == new.subject.name or old.fields.get(NAME) != new.fields.get(NAME):
        return False
    follows_parent = str(old.parent) in pairing.renamed and pairing.parent_now(old) == str(new.parent)
    return not (follows_parent and old.own_name == new.own_name)


def _with_new_names(old: Any, new: Any, renamed: dict[str, str]) -> Any:
    """Puts the new names of renamed parts into an old value, so that a rename is not reported twice."""
    if not renamed:
        return old
    if isinstance(old, str):
        return REFERENCE.sub(lambda match: f"[[{renamed.get(match[1], match[1])}]]", old)
    if isinstance(old, dict):
        others = new if isinstance(new, dict) else {}
        return {key: _with_new_names(value, others.get(key), renamed) for key, value in old.items()}
    if not isinstance(old, list):
        return old
    items = [_with_new_names(item, None, renamed) for item in old]
    if items == old or not isinstance(new, list):
        return items
    # If both lists were sorted by name, a new name must move to its new position.
    were_sorted = unordered(old) == old and unordered(new) == new
    return unordered(items) if were_sorted else items


def _secrets_in(data: Any, steps: Steps, other_side: Any) -> list[str]:
    """The secrets in the text at `steps`. Empty unless the text on the other side has a masked secret too."""
    for step in steps:
        data = data[step]
    if not (isinstance(data, str) and isinstance(other_side, str) and MASK in other_side):
        return []
    return secret_texts("", data)


def _spelled(data: Any, steps: Steps) -> str:
    """The path as text.

    A list item is shown by its name if it has one (`sources[orders]`), or else by index.
    """
    path, data = str(steps[0]), data[steps[0]]
    for step in steps[1:]:
        data = data[step]
        if isinstance(step, int):
            path += f"[{name_of_item(data) or step}]"
        else:
            path += f".{step}" if _PLAIN_KEY.fullmatch(step) else f'["{step}"]'
    return path
