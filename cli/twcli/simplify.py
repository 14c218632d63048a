"""`timeweaver simplify`: fewer and shorter rules, and what they cost."""

import argparse

from twcli.arguments import (
    Subparsers,
    add_events,
    add_reading_overrides,
    add_rules,
    add_targets,
    given_input,
    given_ruleset,
)
from twcli.display import counted, say
from twruntime.errors import InputError
from twruntime.files import write_atomically
from twruntime.source import Reading

_LEGEND = (
    "Size: the values and `.` links in the rules. Precision (reduced) and recall are those of the alerts.",
    "Agreement: of the events at which the original or the row predicts, the share at which both do.",
    "Each row was chosen on this data, so on new data it may lose more.",
)


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "simplify",
        help="trade accuracy for fewer and shorter rules",
        description="Show ever smaller forms of a ruleset with what each loses, and write one of them.",
    )
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    parser.add_argument("-o", "--output", metavar="SMALL.tw", help="write the smallest that loses next to nothing")
    parser.add_argument("--pick", metavar="N", type=int, help="write this row of the table instead")
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.pick is not None and arguments.output is None:
        raise InputError("--pick chooses the row to write; name a file for it with -o")
    reading = Reading.of(given_ruleset(arguments))

    from twlearn.learning.simplifying import simplify

    simplified = simplify(arguments.rules, given_input(arguments), arguments.targets, reading=reading)
    remarks = {simplified.recommended: "the smallest that loses next to nothing", 0: "the original"}
    print("Row  Rules   Size  Precision     Recall       Area  Agreement")
    for number, row in enumerate(simplified.rows):
        shares = (
            "-" if each is None else f"{each:.3f}" for each in (row.precision, row.recall, row.area, row.agreement)
        )
        cells = f"{number:>3}{len(row.patterns):>7}{row.size:>7}{''.join(share.rjust(11) for share in shares)}"
        print(f"{cells}  {remarks.get(number, '')}".rstrip())
    print(*_LEGEND, sep="\n", flush=True)
    if arguments.output is not None:
        pick = simplified.recommended if arguments.pick is None else arguments.pick
        write_atomically(arguments.output, simplified.text(pick).encode())
        say(f"Wrote row {pick}, with {counted(len(simplified.rows[pick].patterns), 'rule')}, to {arguments.output}")
    return 0
