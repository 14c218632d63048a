"""Learn rules that reproduce another system's alerts.

Find a few rules that fire where a legacy system alerted, and measure how faithful they are on the latest part of the
data, which the search never sees.
"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

import twdsl
import twlearn
from twcli.arguments import (
    RECORDED,
    add_events,
    add_features,
    add_holdout,
    add_json,
    add_output,
    add_reading,
    add_time_and_entity,
    given,
    given_input,
    input_files,
    span,
)
from twcli.display import counted, say, show, show_json
from twcli.outputs import check_output
from twcli.progress import progress
from twcli.tables import odds, table
from twruntime.arguments import given_reading
from twruntime.durations import format_duration

if TYPE_CHECKING:
    from twlearn import Distilled


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_events(parser)
    parser.add_argument(
        "--alerts",
        metavar="FILE",
        required=True,
        help="the system's alerts, with time and entity columns named as in the events",
    )
    add_time_and_entity(parser)
    add_features(parser, required=True)
    parser.add_argument(
        "--tolerance", metavar="D", type=span, help="how long after its cause an alert may come (default: 1s)"
    )
    parser.add_argument(
        "--silence", metavar="D", type=span, help="how long an entity is silent after an alert (default: inferred)"
    )
    add_holdout(parser, "alerts")
    add_output(parser, "RULES.tw", "the file to write", required=True)
    add_json(parser)
    add_reading(parser, RECORDED)


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.output, [*input_files(arguments), arguments.alerts], ".tw")
    options = given(arguments, "time", "entity", "features", "tolerance", "silence", "holdout")
    with progress("distill") as report:
        distilled = twlearn.distill(
            given_input(arguments), arguments.alerts, **options, reading=given_reading(arguments), progress=report
        )
    distilled.save(arguments.output)
    say(*distilled.notes)
    if arguments.json:
        show_json(distilled.to_dict())
    else:
        show(_lines(distilled), _table(distilled))
    say(f"Wrote {counted(len(distilled.ruleset.rules), 'rule')} to {arguments.output}")
    return 0


def _lines(distilled: "Distilled") -> Iterator[str]:
    whole, silence = distilled.fidelity, distilled.silence
    yield (
        f"{'Held out' if distilled.held_out else 'On the data learned from, so optimistic'}: {whole.reproduced:,} of "
        f"{counted(whole.alerts, 'alert')} reproduced ({whole.reproduced / whole.alerts:.1%}), {whole.extra:,} extra"
    )
    if silence.duration:
        yield (
            f"After an alert, {'its rule' if silence.per_rule else 'the entity'} is silent for "
            f"{format_duration(silence.duration)}, which excuses {counted(whole.silenced, 'firing')}."
        )


def _table(distilled: "Distilled") -> list[str]:
    ruleset, rows = distilled.ruleset, []
    for rule, alone in zip(ruleset.rules, distilled.rules, strict=True):
        spelled = f"{rule.name} = {twdsl.pattern_text(rule.pattern, ruleset.features)}"
        rows.append((odds(alone.probability, alone.interval), f"{alone.reproduced:,}", f"{alone.extra:,}", spelled))
    return table(("Probability", "Reproduced", "Extra", "Rule"), rows)
