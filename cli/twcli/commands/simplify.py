"""Trade accuracy for fewer and shorter rules.

Show ever smaller forms of a ruleset with what each loses, and write one of them.
"""

import argparse

import twlearn
from twcli.arguments import (
    add_events,
    add_output,
    add_reading,
    add_rules,
    add_targets,
    given_input,
    given_ruleset,
    input_files,
)
from twcli.display import counted, say, show
from twcli.outputs import check_output
from twcli.tables import share, table
from twruntime.errors import InputError
from twruntime.files import write_atomically
from twruntime.source import Reading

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
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.pick is not None and arguments.output is None:
        raise InputError("--pick chooses the form to write; name a file for it with -o")
    reading = Reading.of(given_ruleset(arguments))
    check_output(arguments.output, input_files(arguments), ".tw")
    simplified = twlearn.simplify(arguments.rules, given_input(arguments), arguments.targets, reading=reading)
    remarks = {simplified.recommended: "the smallest that loses next to nothing", 0: "the original"}
    rows = []
    for number, row in enumerate(simplified.rows):
        shares = map(share, (row.recall, row.precision, row.area, row.agreement))
        rows.append((str(number), f"{len(row.patterns):,}", f"{row.size:,}", *shares, remarks.get(number, "")))
    show([*table(("Form", "Rules", "Size", "Recall", "Precision", "Area", "Agreement", ""), rows), *_LEGEND])
    if arguments.output is not None:
        pick = simplified.recommended if arguments.pick is None else arguments.pick
        write_atomically(arguments.output, simplified.text(pick).encode())
        say(f"Wrote form {pick}, with {counted(len(simplified.rows[pick].patterns), 'rule')}, to {arguments.output}")
    return 0
