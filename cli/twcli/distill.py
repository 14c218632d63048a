"""`timeweaver distill`: readable rules that reproduce the alerts of another system."""

import argparse
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

import twdsl
from twcli.arguments import (
    Subparsers,
    add_events,
    add_output,
    add_reading,
    add_time_and_entity,
    columns,
    duration,
    given_input,
    given_reading,
)
from twcli.display import counted, printable, progress, say
from twruntime.durations import SECOND, format_duration
from twruntime.files import write_atomically

if TYPE_CHECKING:
    from twlearn.learning.distilling import Distilled


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "distill",
        help="learn rules that reproduce another system's alerts",
        description="Find a few rules that fire where a legacy system alerted, and measure how faithful they are "
        "on the latest part of the data, which the search never sees.",
    )
    add_events(parser)
    # Under this name, the output is kept from replacing it.
    parser.add_argument(
        "--alerts",
        dest="targets",
        metavar="FILE",
        required=True,
        help="the system's alerts, with time and entity columns named as in the events",
    )
    add_time_and_entity(parser, "that of --format")
    parser.add_argument(
        "--features", metavar="A,B", type=columns, required=True, help="the columns that rules may test"
    )
    parser.add_argument(
        "--tolerance",
        metavar="D",
        type=duration,
        default=SECOND,
        help="how long after its cause an alert may come (1s)",
    )
    parser.add_argument(
        "--silence", metavar="D", type=duration, help="how long an entity is silent after an alert (default: inferred)"
    )
    parser.add_argument(
        "--holdout", metavar="SHARE", type=float, default=0.3, help="the share of the alerts to hold out (0.3)"
    )
    add_output(parser, "RULES.tw", "where to write the ruleset")
    add_reading(parser, "The ruleset records these, so that score, evaluate and twrun need not be told again.")


def run(arguments: argparse.Namespace) -> int:
    from twlearn.learning.distilling import distill

    with progress("distill") as report:
        distilled = distill(
            given_input(arguments),
            arguments.targets,
            time=arguments.time,
            entity=arguments.entity,
            features=arguments.features,
            tolerance=timedelta(microseconds=arguments.tolerance),
            silence=None if arguments.silence is None else timedelta(microseconds=arguments.silence),
            reading=given_reading(arguments),
            holdout=arguments.holdout,
            progress=report,
        )
    write_atomically(arguments.output, distilled.text.encode())
    for note in distilled.notes:
        say(note)
    print(printable("\n".join(_lines(distilled))), flush=True)
    say(f"Wrote {counted(len(distilled.ruleset.rules), 'rule')} to {arguments.output}")
    return 0


def _lines(distilled: "Distilled") -> Iterator[str]:
    whole, silence, ruleset = distilled.fidelity, distilled.silence, distilled.ruleset
    yield (
        f"{'Held out' if distilled.held_out else 'On the data learned from, so optimistic'}: {whole.reproduced:,} of "
        f"{counted(whole.alerts, 'alert')} reproduced ({whole.reproduced / whole.alerts:.1%}), {whole.extra:,} extra"
    )
    if silence.duration:
        yield (
            f"After an alert, {'its rule' if silence.per_rule else 'the entity'} is silent for "
            f"{format_duration(silence.duration)}, which excuses {counted(whole.silenced, 'firing')}."
        )
    yield "\n     Probability  Reproduced    Extra  Rule"
    for rule, alone in zip(ruleset.rules, distilled.rules, strict=True):
        odds = f"{alone.probability:.2f} ({alone.interval[0]:.2f}-{alone.interval[1]:.2f})" if alone.interval else "-"
        pattern = twdsl.pattern_text(rule.pattern, ruleset.features)
        yield f"{odds:>16}{alone.reproduced:>12,}{alone.extra:>9,}  {rule.name} = {pattern}"
