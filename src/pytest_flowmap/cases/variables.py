"""The `environments` key, and the `{{ variable }}` that is filled in from it or from the command line."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_flowmap.cases.discovery import project_file_for
from pytest_flowmap.cases.schema import CaseFile
from pytest_flowmap.files.disk import decode, read_bytes
from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.files.node import Node, Origin
from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.text import did_you_mean
from pytest_flowmap.model.typos import mistyped

_NAME = r"[^\W\d][\w.-]*"
_VARIABLE = lazy_regex(rf"\{{\{{\s*({_NAME}|'\{{\{{')\s*\}}\}}")
_LITERAL_BRACES = "'{{'"
_CHOOSING_AN_ENVIRONMENT = "Choose an environment with `-k NAME` in pytest, or `--env NAME` in `flowmap`."

Variables = Mapping[str, Node]
_RESERVED = ("shared", "same", "parameter", "all packages", "all environments")


def parse_assignments(assignments: list[str] | tuple[str, ...]) -> dict[str, str]:
    """Parses `NAME=VALUE` pairs from a command line."""
    if not all(re.match(f"{_NAME}=", assignment) for assignment in assignments):
        raise FlowmapError("A variable is given as NAME=VALUE.")
    return dict(assignment.split("=", 1) for assignment in assignments)


def refuse_misspelt(given: Collection[str], files: Iterable[Path]) -> None:
    """Raises for a given variable that looks like a typo of one that the files use.

    Other unused ones are fine.
    """
    if not given:
        return
    files = list(files)
    projects = {project_file_for(folder) for folder in {file.parent for file in files}}
    texts = [decode(read_bytes(file), file) for file in (*files, *projects) if file]
    used = {name for text in texts for name in _VARIABLE.findall(text)}
    if texts and "env" in given and "env" not in used:
        raise FlowmapError(f"No case file uses the variable `env`. {_CHOOSING_AN_ENVIRONMENT}")
    for name in given:
        if name not in used and (advice := did_you_mean(name, used.difference(given))):
            raise FlowmapError(f"No case file uses the variable `{name}`.{advice}")


def refuse_ignored_variables(environments: list[Node], root: Node, given: Collection[str]) -> None:
    """Raises for an environment's variable that looks like a setting, but has no effect.

    `root` has the data of all files that may use the variables.
    """
    if not environments:
        return
    if "env" in given:
        message = f"`env` is each environment's own name, and cannot be set. {_CHOOSING_AN_ENVIRONMENT}"
        raise environments[0].error(message)
    with_variables = [environment for environment in environments if isinstance(environment.value, dict)]
    used = set(_variables_in(root.value)) if with_variables else set()
    for environment in with_variables:
        for name, node in environment.entries().items():
            if name == "env":
                raise node.error("`env` is the environment's own name. Give this variable another.")
            if name not in used and _looks_like_a_key(name, node):
                raise node.error(
                    f"An environment has only variables, and nothing uses `{name}`. Write the key outside "
                    f'`environments`, with the value "{{{{ {name} }}}}", or write a separate case for '
                    "this environment."
                )


def _looks_like_a_key(name: str, node: Node) -> bool:
    names_a_file = isinstance(node.value, str) and node.value.endswith((".json", ".yaml", ".yml"))
    keys = CaseFile.__struct_fields__
    return name in keys or bool(mistyped(name, keys)) or names_a_file or isinstance(node.value, dict | list)


def _variables_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from _VARIABLE.findall(value)
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _variables_in(item)


def text_variables(values: Mapping[str, str], origin: Origin) -> dict[str, Node]:
    return {name: Node(value, origin._replace(lines=dict), (name,)) for name, value in values.items()}


def filled(node: Node, variables: Variables) -> Node:
    if "{{" not in repr(node.value):
        return node
    spellings: dict[Steps, str] = {}
    value = _fill(node, node.steps, variables, spellings)
    return Node(value, node.origin._replace(spellings=lambda: spellings), node.steps)


def _fill(node: Node, at: Steps, variables: Variables | None, spellings: dict[Steps, str]) -> Any:
    """The node's value with variables filled in. If `variables` is None, it is only copied."""
    value = node.value
    if isinstance(value, dict):
        keys = {_text(key, node[key], variables): key for key in value}
        if len(keys) < len(value):
            raise node.error("Two keys are the same once their variables are filled in.")
        return {new: _fill(node[old], (*at, new), variables, spellings) for new, old in keys.items()}
    if isinstance(value, list):
        return [_fill(item, (*at, index), variables, spellings) for index, item in enumerate(node)]
    if not isinstance(value, str):
        if node.spelling is not None:
            spellings[at] = node.spelling
        return value
    if variables is not None and (whole := _VARIABLE.fullmatch(value)) and whole[1] != _LITERAL_BRACES:
        return _fill(_lookup(whole[1], node, variables), at, None, spellings)
    return _text(value, node, variables)


def _text(text: str, node: Node, variables: Variables | None) -> str:
    if variables is None:
        return text
    if "{{" in _VARIABLE.sub("", text):
        raise node.error("A variable is written `{{ name }}`, and two literal braces `{{ '{{' }}`.")
    return _VARIABLE.sub(
        lambda match: "{{" if match[1] == _LITERAL_BRACES else _lookup(match[1], node, variables).text(), text
    )


def _lookup(name: str, node: Node, variables: Variables) -> Node:
    if name not in variables:
        advice = did_you_mean(name, variables) or " Set it under `environments`, or with `--flowmap-var`."
        raise node.error(f"Unknown variable `{name}`.{advice}")
    return variables[name]


def environment_nodes(layers: list[Node]) -> dict[str, Node]:
    """The environments of the last layer that sets them.

    A plain list means environments without variables.
    """
    deciding = next((layer for layer in reversed(layers) if "environments" in layer.value), None)
    node = deciding.get_unless_blank("environments", "no environment would be tested") if deciding else None
    if node is None:
        return {}
    if not isinstance(node.value, list | dict):
        raise node.mismatch("a list of names, as in `[prod]`, or an object")
    if not node.value:
        raise node.error("`environments` is empty, so nothing would be tested.")
    if isinstance(node.value, dict):
        return node.entries()
    names: dict[str, Node] = {}
    for item in node:
        if item.text() in names:
            raise item.error(f"The environment `{item.text()}` is listed twice.")
        refuse_as_an_environment(item.text(), item)
        names[item.text()] = Node(None, item.origin, item.steps)
    return names


def refuse_as_an_environment(name: str, node: Node | None) -> None:
    if name in _RESERVED or "{{" in name or not name.strip():
        raise FlowmapError(f"`{name}` cannot be the name of an environment.", node.position if node else None)


def variables_by_environment(nodes: dict[str, Node], given: Variables) -> dict[str, Variables]:
    """The variables of each environment. Those from the command line take precedence."""
    variables: dict[str, Variables] = {}
    for name, node in nodes.items():
        known = {**given, "env": Node(name, node.origin, node.steps)}
        own = {} if node.value is None else filled(node, known).entries()
        variables[name] = {**own, **known}
    return variables
