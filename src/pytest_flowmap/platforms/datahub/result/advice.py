"""What to edit, so that a location or a text gets the tested environment's value."""

from pytest_flowmap.model.errors import Position
from pytest_flowmap.model.locations import DecidingText, Location, Move
from pytest_flowmap.platforms.datahub.apply.gradle import ENVIRONMENT
from pytest_flowmap.platforms.datahub.apply.run import State


def how_to_move(state: State, location: Location, move: Move | None) -> str:
    gradle, after = state.gradle, location.after or ""
    if ENVIRONMENT not in gradle.given:
        return f"Name the Gradle environment in `rules.properties`, as in `{ENVIRONMENT}: prod`"
    if deciding := _deciding_property(state, location):
        key, value = deciding
        setting = f"{key}={move.wanted.removesuffix(after[len(value) :])}" if move else key
        # A backslash would be read as an escape, by Java and then by JSON.
        setting = setting.replace("\\", "/")
        return f"Set `{setting}` in {gradle.where_to_set(key)}"
    for key, database in gradle.databases.items():
        if move and move.wanted == database:
            return f"Write `%%{key}%%` in the step"
    return f"Write a `%%token%%` in the step, and set it in `{gradle.environment_file}`"


def _deciding_property(state: State, location: Location) -> tuple[str, str] | None:
    """The key and value of the property that gives the location's name, or the start of its path."""
    tokens, after = state.deployment.tokens, location.after or ""
    for key in (*state.gradle.databases, *tokens.hits):
        value = tokens.values[key]
        if after == value or (location.kind == "storage" and value and after.startswith(value)):
            return key, value
    return None


def line_in_properties(state: State, location: Location, move: Move | None) -> Position | None:
    """The line that sets the location in the environment's file, or was meant to. Otherwise it is line 1."""
    gradle, deciding = state.gradle, _deciding_property(state, location)
    if deciding is None or deciding[0] in gradle.given or not gradle.has_environment_file:
        return None
    key, settings = deciding[0], gradle.from_environment
    # Such a line has its key and value the wrong way round, or gives the right value to another key.
    telling_values = (key, move.row.new) if move else (key,)
    setting = settings.get(key) or next(
        (each for each in settings.values() if each.value in telling_values), None
    )
    return setting.position if setting else state.project.position(gradle.environment_file, 1)


def how_to_change(state: State, text: DecidingText, old: str) -> str:
    if text.subject.kind == "property":
        return f"Give the property its own value in {state.gradle.where_to_set(text.field)}"
    if text.subject.kind == "file" and text.subject.name in state.project.build_script.paths:
        # Gradle replaces no token in its own scripts.
        return "Read it with `project.property(…)`, and set that property in each environment's Gradle file"
    if key := _property_behind(state, text, old):
        return f"The value comes from the property `{key}`, so set that in {state.gradle.where_to_set(key)}"
    return "Replace it with a `%%token%%`, and set that property in each environment's Gradle file"


def _property_behind(state: State, text: DecidingText, old: str) -> str | None:
    """The property whose token brings `old`, or a part of it, into the text. None if the file has it."""
    project, tokens, file = state.project, state.deployment.tokens, text.position and text.position.file
    paths = (*state.deployment.artifacts.texts, *(module.path for module in state.modules))
    path = next((path for path in paths if project.position(path).file == file), None)
    if path is None or old in (written := project.uncommented(path)):
        return None
    in_file = [key for key in tokens.left_in(written).values() if tokens.values.get(key)]
    # A QuickStart step also has the tokens of its definition, which is another file.
    whole = (key for key in (*in_file, *sorted(state.tokens_in_steps)) if old in tokens.values[key])
    parts = (key for key in in_file if tokens.values[key] in old)
    return next(whole, None) or max(parts, key=lambda key: len(tokens.values[key]), default=None)
