"""`manualChanges`: what a person changes in the application after the import."""

import re

from pytest_flowmap.files.jsontext import Steps
from pytest_flowmap.model.escapes import AFTER_AN_ESCAPE
from pytest_flowmap.model.text import listed, whole_word
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.package.model import Package, Setting
from pytest_flowmap.platforms.trifacta.package.settings import source_values
from pytest_flowmap.platforms.trifacta.rules.reader import ParsedRule
from pytest_flowmap.platforms.trifacta.schema import ManualChange


def apply_manual_changes(state: State) -> None:
    for rule in state.rules.manual:
        for setting in state.package.settings:
            _change(state, rule, setting)
        if not state.log.hits(rule):
            state.log.unused(rule, _why_unused(state, rule.parsed.old))
    options: dict[Steps, dict[str, str]] = {}
    for setting, text in state.settings.items():
        if setting.kind == "job":
            options.setdefault(setting.owner, {})[setting.key] = text
    for output in state.endpoints if options else ():
        output.options = output.options | options.get(output.rows.get("job", ()), {})


def as_words(text: str) -> re.Pattern[str]:
    return re.compile(rf"{whole_word(text).pattern}|{AFTER_AN_ESCAPE}{re.escape(text)}(?![\w-])")


def _change(state: State, rule: ParsedRule[ManualChange], setting: Setting) -> None:
    old, new, before = rule.parsed.old, rule.parsed.new, state.text_of(setting)
    after, count = as_words(old).subn(lambda _: new, before)
    if not count:
        return
    state.log.hit(rule)
    if old == new:
        state.kept.setdefault(setting, []).append(old)
        return
    state.settings[setting] = after
    state.changed_by.setdefault(setting, []).append(rule)
    field = f"options.{setting.key}" if setting.kind == "job" else setting.key
    state.log.change(rule, setting.subject, field, before, after)


def _unreached_field_with(package: Package, old: str) -> str | None:
    hooks = (hook.fields for flow in package.flows for hook in flow.webhooks)
    texts = [(f"a webhook's header {name}", str(text)) for hook in hooks for name, text in hook.named_headers]
    texts += [(setting.field, setting.text) for setting in package.secret_settings]
    return next((field for field, text in texts if as_words(old).search(text)), None)


def _why_unused(state: State, old: str) -> str:
    if any(as_words(old).search(setting.text) for setting in state.package.settings):
        return f"An earlier change has already replaced `{old}`. Put this one first, or remove it."
    if field := _unreached_field_with(state.package, old):
        return (
            f"`{old}` is only in {field}, and `manualChanges` does not reach headers or secrets. Remove "
            "this entry, remove the value from the flow, and set it in the target after the import."
        )
    values = list(
        dict.fromkeys(value for setting in state.package.settings for value in source_values(setting))
    )
    advice = (
        f"The source's own values are {listed(values)}." if values else "A location needs a rule or a swap."
    )
    return f"No job setting, SQL script, webhook or plan contains `{old}` as whole words. {advice}"
