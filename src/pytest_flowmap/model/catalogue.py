"""Every finding code. `flowmap codes` and docs/findings.md are made from this."""

from typing import NamedTuple

from pytest_flowmap.model.installed import installed_platforms


class Code(NamedTuple):
    meaning: str
    cause: str
    fix: str


CATALOGUE = {
    "would-abort": Code(
        "The platform would refuse the package or crash. Assertions and the golden are not checked.",
        "A malformed request, an export from the wrong release, an unexpected file in a project.",
        "Fix what the message names. It cannot be allowed.",
    ),
    "invalid-package": Code(
        "Part of the package is damaged.",
        "A file in it was edited after the export, cut off, or left with merge-conflict markers.",
        "Export again, or restore the file.",
    ),
    "invalid-rule": Code(
        "A rule is malformed.",
        "An unknown type, a bad regular expression, invalid JSON, an unknown or ambiguous name.",
        "Correct the rule at the line given.",
    ),
    "ignored-rule": Code(
        "The platform would silently skip the rule, or read it as something else.",
        "A misspelt keyword, the wrong section, syntax from another release or another language.",
        "Use the spelling that the message gives.",
    ),
    "unused-rule": Code(
        "A rule or policy matches nothing. Under a glob or a project file it must match in some test.",
        "A typo, the wrong rule type, or text that an earlier rule has already replaced.",
        "Correct the rule or remove it.",
    ),
    "empty-rules": Code(
        "A key that should contain rules has none, or the case checks nothing at all.",
        "A list that was commented out, an empty variable, an empty rules file, a lost project file.",
        "Put the rules back. If you want none, write `[]` for the key, or `rules: {}`, in the case file.",
    ),
    "untouched": Code(
        "The case has rules, but an input, output or connection still points where it did.",
        "A forgotten rule, or a location that the platform's rules skip.",
        "Move it with a rule, a swap or a parameter. If environments really share it, `allow` it.",
    ),
    "misplaced": Code(
        "A location does not end up where `places` says that it belongs in this environment.",
        "A forgotten rule, a rule with another environment's value, or a write to a shared place.",
        "Add or correct the rule that the message gives, or let `derive: true` write it.",
    ),
    "unplaced": Code(
        "No row of `places` matches a location.",
        "A new bucket, database or connection in the export.",
        "Add the row that the message gives.",
    ),
    "invalid-row": Code(
        "A row of `places` looks mistyped. This is an error if data would go to a wrong place.",
        "One value pasted over another, two values in each other's column, a placeholder such as `tbd`, "
        "or a row that matches nothing.",
        "Correct the row. If environments may share a place, add `same` with the reason.",
    ),
    "leftover": Code(
        "Another environment's name remains after the rules, or two rules move one name in different ways.",
        "An old name in a template, SQL, a webhook or an entity that the rules skip. "
        "This is an error where the name decides what is read or written, and otherwise a warning.",
        "Add the rule or swap that the message gives, or change the source and export again.",
    ),
    "broken-path": Code(
        "A rewrite loses or doubles a separator, misplaces a parameter, or corrupts a location.",
        "A pattern that matches a `/` and does not put it back, or a rename that rebuilds a location.",
        "Use the replacement that the message gives.",
    ),
    "side-effect": Code(
        "The platform changes more than, or something other than, what the rule appears to ask.",
        "An unanchored pattern, a name that the platform rewrites, a file that it overwrites.",
        "Narrow the rule, or `allow` the change if it is wanted.",
    ),
    "collision": Code(
        "Two different things end up as one.",
        "Two locations, entities or flows get one name, an output overwrites an input, "
        "or two environments write to one place.",
        "Change the rules, so that the two names stay different.",
    ),
    "broken-link": Code(
        "One package reads what another writes in the source, and no longer does after the promotion.",
        "The two packages have different rules for one location.",
        "Move the input and the output alike.",
    ),
    "uncovered": Code(
        "An export matches the project file's `exports`, but no case tests it.",
        "A new export was committed without a case.",
        "Write one with `flowmap init --project`.",
    ),
    "dropped": Code(
        "The platform would report success and leave something out.",
        "A skipped entry, a reference to nothing, a setting that is not carried over.",
        "Fix the package or the option that the message names.",
    ),
    "changed-behaviour": Code(
        "The steps that replace a Data Hub 4 flow do not do what it did.",
        "Another format or source query, or collections, permissions or triples that are lost.",
        "Change the step, or `allow` the change if it is meant.",
    ),
    "forbidden": Code(
        "The package still contains a `forbid` entry after the rules.",
        "No rule replaced one of development's names.",
        "Add a rule for the field that the message names.",
    ),
    "policy": Code(
        "A value fails one of the project's `policies`.",
        "The package does something that the team has ruled out. The message has the reason.",
        "Change the package or the rules, or `allow` it with the policy's name as `rule`.",
    ),
    "unmapped-connection": Code(
        "The package uses a connection that nothing maps to one in the target.",
        "No rule names its uuid, and `target.connections` does not list it.",
        "Map it with an object rule or `connectionIdMapping`.",
    ),
    "missing-connection": Code(
        "A rule names a connection that the target does not have.",
        "A wrong id or name, or a `target` that is out of date.",
        "Correct the rule, create the connection, or refresh the target.",
    ),
    "wrong-connection": Code(
        "A connection is replaced by one of another kind.",
        "An id or name that belongs to another vendor's connection in the target.",
        "Name a connection of the same kind.",
    ),
    "missing-input": Code(
        "An input file, table or dataset is not in the target.",
        "A rule gives a wrong path, or the data has not arrived.",
        "Correct the rule, or list the data under `target`.",
    ),
    "missing-reference": Code(
        "Something is referred to by name and does not exist.",
        "A missing or misspelt module, step, definition, mapping, parameter, parameter file or output table.",
        "Create it, or correct the name.",
    ),
    "permission-denied": Code(
        "An input cannot be read, or an output cannot be written.",
        "The location is under `storage.denied`, or outside `storage.writable`.",
        "Move the location, or grant access and update the target.",
    ),
    "invalid-entity": Code(
        "Atlas would refuse the entity, after it has saved the earlier ones.",
        "An unknown type, a mandatory attribute left null, a value of the wrong type.",
        "Correct the rule that wrote the value, or create the type first.",
    ),
    "invalid-value": Code(
        "A name or value would be refused or misread when the pipeline is deployed or run.",
        "Stray spaces or quotes, a placeholder that was not filled in, an illegal name, a missing field.",
        "Correct the value at the line given.",
    ),
    "range-gap": Code(
        "Rows whose keys are between the key ranges are never read.",
        "A range includes its start but not its end, so `30000` followed by `30001` loses key 30000.",
        "Start each range at the end of the one before, and leave the outer ends open.",
    ),
    "range-overlap": Code(
        "Rows whose keys are in two key ranges are read twice.",
        "A range starts before the one before it ends.",
        "Start each range at the end of the one before.",
    ),
    "partition-count": Code(
        "A partition count is out of range, or differs between the sources of one mapping.",
        "Only one of several sources was overridden.",
        "Give every source the same count, from 1 to 64.",
    ),
    "incomplete-target": Code(
        "The target does not say enough for a prediction that can be trusted.",
        "A saved list is one page of several, or the answer depends on a missing version or types.",
        "Add the part of `target` that the message asks for.",
    ),
    "manual-step": Code(
        "You must do something by hand after the import. This is a warning.",
        "The platform leaves a value empty, or has no endpoint for the change.",
        "Do the step that the message gives, then `allow` it.",
    ),
    "carried-over": Code(
        "The package or a derived file contains a value from the last run in the source. This is a warning.",
        "An in-out parameter with development's watermark, from which production would skip rows.",
        "Keep the target's values, with the setting that the message gives.",
    ),
    "exposed-secret": Code(
        "The package contains a secret in clear text. This is a warning, and flowmap masks the value.",
        "A webhook's header or key was exported with the flow.",
        "Replace the secret, and keep the package out of shared places.",
    ),
    "uncertain": Code(
        "The result depends on behaviour of the platform that is not known. This is a warning.",
        "The vendor does not document it, or it depends on the server.",
        "Write the rule so that it works either way, or check once on the platform and `allow` it.",
    ),
    "unused-allow": Code(
        "An `allow` entry matches no finding. This is a warning.",
        "The fault was fixed, or the entry's subject is misspelt.",
        "Remove or correct the entry.",
    ),
    "unused-baseline": Code(
        "An entry of the baseline no longer occurs. This is a warning.",
        "The fault was fixed, or has changed into another.",
        "Run `flowmap baseline`, which removes such entries.",
    ),
}


def all_codes() -> dict[str, Code]:
    """All finding codes: flowmap's own, and those that a third-party platform lists in its `CODES`."""
    codes = dict(CATALOGUE)
    for entry in installed_platforms().values():
        for name, code in getattr(entry.load(), "CODES", {}).items():
            codes.setdefault(name, code)
    return codes
