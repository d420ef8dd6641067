"""Turns an XML asset into JSON data, so that it is searched like the other assets."""

from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from pytest_flowmap.files import limits
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.platforms.informatica.package.strings import WITHOUT_EFFECT

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# The three exceptions say what their parent is.
_LEFT_OUT = WITHOUT_EFFECT - {"name", "NAME", "type"}
# In `$temp.Folder`, `temp` is the scope of a taskflow's field, and not a place of that name.
_FIELD_SCOPE = lazy_regex(r'(^|[$>"])(?:temp|input|output)\.')


def entries_in(root: "Element", skipped: "set[Element]") -> Any:
    """The asset without the envelope in which it is exported. Raises RecursionError if it is too deep."""
    elements = root.findall(".//{*}Entry/*") or [root]
    entries = [_as_json(element, skipped, limits.DEPTH) for element in elements]
    return entries[0] if len(entries) == 1 else entries


def _as_json(element: "Element", skipped: "set[Element]", levels_left: int) -> Any:
    """Attributes and child elements become keys, and the element's own text becomes `#text`."""
    if not levels_left:
        raise RecursionError
    text = element.text or ""
    children: dict[str, Any] = {}
    for child in element:
        if (tail := child.tail) and not tail.isspace():
            text += f" {tail}"
        key = _key_for(child.tag)
        if key is None or child in skipped:
            continue
        item = _as_json(child, skipped, levels_left - 1)
        if key not in children:
            children[key] = item
        elif type(children[key]) is list:
            children[key].append(item)
        else:
            children[key] = [children[key], item]
    text = text.strip()
    if "." in text:
        text = _FIELD_SCOPE.sub(itemgetter(1), text)
    data = element.attrib | children
    if text and data:
        data["#text"] = text
    return data or text


@lru_cache(maxsize=1024)
def _key_for(tag: str) -> str | None:
    name = tag.rpartition("}")[2]
    return None if name in _LEFT_OUT else name
