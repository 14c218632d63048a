"""Time the matcher through every interface beside its peers, and print the tables of docs/benchmarks.md."""

import argparse
from importlib import import_module
from pathlib import Path

PARTS = {
    "score": "Scoring a data frame",
    "files": "Large files",
    "streaming": "Streams",
    "startup": "Start-up",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--quick", action="store_true", help="use small inputs, to see that everything runs")
    parser.add_argument("--data", type=Path, help="the folder of public data sets, for rulesets learned on real logs")
    arguments = parser.parse_args()
    for part in arguments.only:
        print(f"## {PARTS[part]}\n")
        options = {"data": arguments.data} if part == "score" else {}
        for line in import_module(f"benchmarks.{part}").run(arguments.quick, **options):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
