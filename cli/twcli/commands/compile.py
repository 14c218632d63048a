"""Compile a ruleset for twrun and twruntime.

Check a ruleset and write it in the compiled format. The same source gives the same bytes.
"""

import argparse
from collections.abc import Iterator

import twdsl
from twcli.arguments import add_output, add_rules, given
from twcli.display import counted, say
from twcli.outputs import beside, check_output
from twdsl.lints import defective_rules
from twruntime.figures import figures_of
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules

_NAMES_SHOWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_output(parser, "RULES.twb", "the file to write (default: RULES with the suffix .twb)")
    point = parser.add_mutually_exclusive_group()
    point.add_argument("--top", metavar="N", type=int, help="let the first N rules alert (default: as recorded)")
    point.add_argument(
        "--min-precision",
        metavar="P",
        type=float,
        help="let the top rules alert that together had the most recall at a precision of P or more, such as 0.8",
    )


def run(arguments: argparse.Namespace) -> int:
    output = beside(arguments.rules, ".twb") if arguments.output is None else arguments.output
    check_output(output, [arguments.rules], ".twb")
    written = twdsl.load(arguments.rules)
    ruleset = twdsl.compile(written, output, **given(arguments, "top", "min_precision"))
    remarks = [*_about_alerts(ruleset), *_about_figures(written)]
    if names := defective_rules(ruleset):
        remarks.append(f"warning: {_listed(names)} cannot fire as written; `timeweaver check` says why")
    say(f"Wrote {counted(len(ruleset.rules), 'rule')} to {output}", *remarks)
    return 0


def _about_alerts(ruleset: Ruleset) -> Iterator[str]:
    alerting = list(zip(ruleset.rules, alerting_rules(ruleset), strict=True))
    if names := [rule.name for rule, alerts in alerting if alerts]:
        yield f"Will alert: {_listed(names)}"
    else:
        yield "No rule will alert."
    if names := [rule.name for rule, alerts in alerting if not alerts]:
        yield f"Will not alert: {_listed(names)}. Choose another operating point with --top or --min-precision."


def _about_figures(ruleset: Ruleset) -> Iterator[str]:
    figures = {rule.name: figures_of(ruleset, rule) for rule in ruleset.rules if "measured" in rule.annotations}
    if void := [name for name, each in figures.items() if each is None]:
        yield f"Dropped the figures of {_listed(void)}: they are void, as the rule or the problem has been edited."
    if fitted := [name for name, each in figures.items() if each and each.on == "training"]:
        yield f"The figures of {_listed(fitted)} are from the training data, so no alert carries them."
    if void or fitted:
        yield "Measure them again with `timeweaver evaluate RULES.tw EVENTS --update`."


def _listed(names: list[str]) -> str:
    others = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {others:,} more" if others > 0 else "")
