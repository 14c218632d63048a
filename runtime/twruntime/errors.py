"""The errors and warnings that Timeweaver raises on purpose."""


class TimeweaverError(Exception):
    """Bad input or usage. The message is complete, so commands print it and exit with status 2."""


class RulesetError(TimeweaverError, ValueError):
    """A ruleset is damaged, has no meaning, or is past a limit."""


class InputError(TimeweaverError, ValueError):
    """An event, or a file of events, cannot be read."""


class AmbiguousDateError(InputError):
    """A date's day and month could be either way round."""


class OutOfOrderError(InputError):
    """An event is older than the latest one of its entity."""


class StateError(TimeweaverError, ValueError):
    """Saved state is damaged, or cannot be used."""


class TimeweaverWarning(UserWarning):
    """Something about the input that its owner should hear of, such as skipped rows."""
