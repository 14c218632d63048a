"""Rules of the form `D: <A> * <B> * <C>` for SEC, the Simple Event Correlator.

SEC's own windows run on the wall clock, so event time is kept in Perl hashes: for each rule and entity, the latest A,
and the latest A that a B has followed.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from twruntime.durations import SECOND
from twruntime.model import Ruleset

_LINE = r'^\{"time":(\d+),"host":"(\w+)","code":"(%s)"'
_ANY_CODE = r"\w+"


def command(ruleset: Ruleset, folder: Path, dispatch: bool) -> list[str]:
    """Write the configuration. SEC then prints `TIME ENTITY RULE` for each firing in the file given as `--input=`.

    With `dispatch`, a Jump rule leads each event to only the steps that test its code.
    """
    files: defaultdict[str, list[str]] = defaultdict(list)
    for code, step in _steps(ruleset):
        files[code if dispatch else "all"].append(step)
    if dispatch:
        for code, steps in files.items():
            steps.insert(0, f"type=Options\njoincfset={code}\nprocallin=no\n")
        files["all"] = [f"type=Jump\nptype=RegExp\npattern={_LINE % _ANY_CODE}\ncfset=$3\nconstset=no\n"]
    folder.mkdir()
    for name, rules in files.items():
        (folder / f"{name}.sec").write_text("\n".join(rules))
    return ["sec", f"--conf={folder}/*.sec", "--notail", "--fromstart", "--debug=2"]


def _steps(ruleset: Ruleset) -> Iterator[tuple[str, str]]:
    for rule in ruleset.rules:
        first, second, third = (test[0].values[0] for test in rule.pattern.tests())
        begun, followed = f"$begun_{rule.name}{{$_[1]}}", f"$followed_{rule.name}{{$_[1]}}"
        in_time = f"defined {followed} && $_[0] - {followed} <= {rule.pattern.duration // SECOND}"
        for code, work in (
            (first, f"action=lcall %o $1 $2 -> (sub {{ {begun} = $_[0] }})"),
            (second, f"action=lcall %o $1 $2 -> (sub {{ {followed} = {begun} }})"),
            (third, f"context=$1 $2 -> (sub {{ {in_time} }})\naction=write - $1 $2 {rule.name}"),
        ):
            yield code, f"type=Single\ncontinue=TakeNext\nptype=RegExp\npattern={_LINE % code}\ndesc=step\n{work}\n"
