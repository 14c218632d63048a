"""Trade accuracy for fewer and shorter rules.

Show ever smaller forms of a ruleset with what each loses, and write one of them.
"""

import argparse

import twlearn
from twcli.arguments import (
    add_events,
    add_json,
    add_output,
    add_reading,
    add_rules,
    add_targets,
    given_input,
    input_files,
)
from twcli.display import counted, say, show, show_json
from twcli.outputs import check_output
from twcli.tables import share, table
from twruntime.arguments import given_reading
from twruntime.errors import InputError

_LEGEND = (
    "Size: the values and `.` links in the rules. Precision (reduced) and recall are those of the alerts.",
    "Agreement: of the events at which the original or the form predicts, the share at which both do.",
    "Each form was chosen on this data, so on new data it may lose more.",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    add_output(parser, "SMALL.tw", "the file to write (default: only show the table)")
    parser.add_argument(
        "--pick", metavar="N", type=int, help="the form to write (default: the smallest that loses next to nothing)"
    )
    add_json(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.pick is not None and arguments.output is None:
        raise InputError("--pick chooses the form to write; name a file for it with -o")
    check_output(arguments.output, input_files(arguments), ".tw")
    events, reading = given_input(arguments), given_reading(arguments)
    simplified = twlearn.simplify(arguments.rules, events, arguments.targets, reading=reading)
    if arguments.json:
        show_json(simplified.to_dict())
    else:
        show([*_table(simplified), *_LEGEND])
    if arguments.output is not None:
        pick = simplified.recommended if arguments.pick is None else arguments.pick
        simplified.save(arguments.output, pick)
        say(f"Wrote form {pick}, with {counted(len(simplified.forms[pick].patterns), 'rule')}, to {arguments.output}")
    return 0


def _table(simplified: "twlearn.Simplified") -> list[str]:
    remarks, rows = {simplified.recommended: "the smallest that loses next to nothing", 0: "the original"}, []
    for number, form in enumerate(simplified.forms):
        shares = map(share, (form.recall, form.precision, form.area, form.agreement))
        rows.append((str(number), f"{len(form.patterns):,}", f"{form.size:,}", *shares, remarks.get(number, "")))
    return table(("Form", "Rules", "Size", "Recall", "Precision", "Area", "Agreement", ""), rows)
