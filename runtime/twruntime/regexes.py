"""Users' regular expressions. RE2 runs them in linear time, so that no ruleset can hang a monitor."""

from functools import lru_cache
from typing import Any

from twruntime.errors import RulesetError


@lru_cache(maxsize=8)
def compile_pattern(pattern: str) -> Any:
    """Return RE2's form of a pattern with named groups, or raise RulesetError."""
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise RulesetError(f"cannot use the pattern: {reason} (RE2 has no look-around or back-references)") from None
    if not compiled.groupindex:
        raise RulesetError(r"the pattern names no column; write groups such as (?P<time>\S+)")
    return compiled
