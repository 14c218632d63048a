"""`update_figures` changes the figures of a file and nothing else."""

import re

import polars as pl
import pytest

import twdsl
import twlearn

EVENTS = pl.DataFrame({"t": [0, 5, 100, 200], "code": ["A", "F", "B", "A"]})
HEAD = "\ufefftime   t    # Aligned.\nfeatures code target <F>\n\n\nwarning 1 monitoring 10\n"
FIGURES = re.compile(r"@(rank|measured)\([^)]*\)\s*")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rules",
    [
        "# Why.\n  rule a=5:<A>\n      unless <B>   within 1m\nrule  b = 0:<B>",
        "@owner( team = é ) @rank( place=1 )  # Mine.\n@measured(support=9) rule a = 0: <A> rule b = 0: <B>\n",
        "@measured(support=9,  # Old.\n  lead=1s  # Last.\n) rule a = 0: <A>  # After.\n@rank\nrule b = 0: <B>\n",
    ],
)
def test_the_authors_text_stays(tmp_path, rules, newline):
    (path := tmp_path / "rules.tw").write_bytes((before := (HEAD + rules).replace("\n", newline)).encode())
    updated = twlearn.update_figures(path, EVENTS)
    after = path.read_bytes().decode()
    assert twdsl.load(path) == updated.ruleset
    assert updated.ruleset.rules[0].annotations["measured"]["probability"] == "0.5"
    assert re.findall("# .*", after) == re.findall("# .*", before)
    assert after.count("\n") == after.count(newline)
    if "Last" not in rules:
        assert FIGURES.sub("", after) == FIGURES.sub("", before)
    twlearn.update_figures(path, EVENTS)
    assert path.read_bytes().decode() == after
