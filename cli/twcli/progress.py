"""Progress on stderr: a bar on a terminal, and a few plain lines otherwise."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from twcli.display import printable, say

Report = Callable[[str, float], None]
"""Takes the current stage and the share of the work that is done, from 0 to 1."""

_SECONDS_BETWEEN_LINES = 10


def progress(description: str) -> AbstractContextManager[Report]:
    return _progress_bar(description) if sys.stderr.isatty() else _progress_lines(description)


@contextmanager
def _progress_lines(description: str) -> Iterator[Report]:
    """A line when a stage first begins, and then now and again."""
    stages: set[str] = set()
    last_line = 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_line
        if stage not in stages or time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            stages.add(stage)
            last_line = time.monotonic()
            say(f"{description}: {stage} ({done:.0%})")

    yield report


@contextmanager
def _progress_bar(description: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(description), total=1)
        yield lambda stage, done: bar.update(task, description=printable(f"{description}: {stage}"), completed=done)
