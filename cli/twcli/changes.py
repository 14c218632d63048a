"""The changes between two rulesets as text."""

from collections.abc import Iterator

from twdsl.changes import Changes

_WORDING = {
    "added": "{rule} = {new}",
    "removed": "{rule} = {old}",
    "changed": "{rule}\n    from  {old}\n    to    {new}",
    "renamed": "{old} to {new}",
    "moved": "{rule} from position {old} to {new}",
    "woken": "{rule} now alerts",
    "silenced": "{rule} no longer alerts",
    "annotated": "{rule} from {old} to {new}",
}


def change_lines(changes: Changes) -> Iterator[str]:
    for setting in changes.settings:
        yield f"{'setting':<10}{setting.setting} from {setting.old or 'none'} to {setting.new or 'none'}"
    for change in changes.rules:
        wording = _WORDING[change.kind].format(rule=change.rule, old=change.old or "none", new=change.new or "none")
        yield f"{change.kind:<10}{wording}"
