"""The argument parser of `twrun` and `timeweaver`: it guesses at nothing, and refuses in two lines."""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

BAD_INPUT = 2
# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, **settings: Any) -> None:
        # As an abbreviation, `--target` would pass for `--targets`.
        super().__init__(prog, allow_abbrev=False, **settings)

    def read(self, words: list[str] | None = None) -> argparse.Namespace:
        """Options may stand anywhere, also between two files."""
        self.usage = self.usage or self._short_usage()
        arguments, unknown = self.parse_known_intermixed_args(words)
        for word in unknown:
            if word.startswith("-"):
                name = word.partition("=")[0]
                self.error(f"there is no option {name}{suggestion(name, self._option_string_actions)}")
        if unknown:
            self.error(f"too many arguments: {' '.join(unknown)}")
        return arguments

    def _short_usage(self) -> str:
        """argparse's own lists every option, and so hides the few that are needed."""
        shapes: dict[object, str] = {None: "{}", "+": "{}...", "*": "[{}...]"}
        files = (shapes[each.nargs].format(each.metavar) for each in self._actions if not each.option_strings)
        needed = (
            f"{each.option_strings[0]} {each.metavar}"
            for each in self._actions
            if each.option_strings and each.required
        )
        return " ".join(["%(prog)s", *files, *needed, "[options]"])

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {near}?" for near in get_close_matches(word, list(known), 1, 0.75))
