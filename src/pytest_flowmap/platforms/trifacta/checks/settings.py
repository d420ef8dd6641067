"""Finds job settings, webhooks and plan tasks that still refer to the source's network, account or flows."""

from msgspec.structs import replace

from pytest_flowmap.model.placeholders import NO_VALUE, placeholder_in
from pytest_flowmap.model.text import counted, shown, whole_word
from pytest_flowmap.platforms.trifacta.apply.state import State
from pytest_flowmap.platforms.trifacta.derive.rules import offer
from pytest_flowmap.platforms.trifacta.package.model import Setting
from pytest_flowmap.platforms.trifacta.package.settings import source_values


def check_settings(state: State) -> None:
    log = state.log
    is_in_source = log.places is not None and log.places.source == log.places.environment
    is_promoted = bool(log.rules or log.environment) and not is_in_source
    with_values = filter(source_values, state.package.settings if is_promoted else ())
    found = {setting: state.source_values_in(setting) for setting in with_values}
    networks = {
        setting.owner: setting.text for setting in found if setting.key == "network" and found[setting]
    }
    for setting, values in found.items():
        # Skip a subnetwork that is named after its network. Changing the network changes it too.
        network = networks.get(setting.owner) if setting.key == "subnetwork" else None
        if network and whole_word(network).search(setting.text):
            continue
        for value in values:
            change = offer("manualChanges", [{"from": value, "to": "…"}])
            message = (
                f"{_consequence(setting, value)} Change it by hand after the import. {change}, "
                "and fill in the target's value. If it is meant to stay, give the same value again."
            )
            log.warning("manual-step", setting.subject, message, cause=value, tag="source-setting")
    for rule in state.rules.manual:
        if fault := _fault_of_change(state, rule.parsed.old, rule.parsed.new):
            log.error("invalid-value", rule.subject, fault, rule=rule)
    if state.settings:
        count = counted(len(state.settings), "setting")
        log.notes.append(f"After the import, {count} must be changed by hand. `flowmap emit` lists each.")


def _fault_of_change(state: State, old: str, new: str) -> str | None:
    if unfilled := "…" if "…" in new else placeholder_in(new, old):
        return f"`to` is {shown(new)}, in which `{unfilled}` was never filled in. Write the real value."
    for setting in state.package.settings if old != new else ():
        values = source_values(setting)
        if not any(whole_word(old).search(value) for value in values):
            continue
        if NO_VALUE.fullmatch(new):
            return f"`to` is {shown(new)}, which is a placeholder. Write the target's value for {shown(old)}."
        changed = replace(setting, text=whole_word(old).sub(lambda _: new, setting.text))
        if setting.kind != "job" and len(source_values(changed)) < len(values):
            return (
                f"`to` is {shown(new)}, so {setting.field} would no longer call anything by its id. "
                f"Write it as {shown(old)} is written, with the target's id."
            )
    return None


def _consequence(setting: Setting, value: str) -> str:
    if setting.kind != "job":
        caller = "The webhook" if setting.kind == "webhook" else f"`{setting.key}` in the plan"
        return (
            f"{caller} calls {shown(value)} by its id. The import assigns new ids, but this one still "
            "refers to the source."
        )
    risk = "runs with the source's rights" if setting.key == "serviceAccount" else "may fail in the target"
    return f"The job setting `{setting.key}` stays {shown(value)}, as in the source, so the job {risk}."
