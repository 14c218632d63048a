"""Every way to run rules, behind one signature: a ruleset and events in, sorted (row, rule name) pairs out."""

import csv
import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
import polars as pl

import twdsl
import twlearn
import twruntime
from tests import naive
from twcli.main import main as timeweaver
from twlearn.ordering import by_entity
from twlearn.reading import read_events
from twlearn.search.corpus import Corpus
from twruntime.reading.times import parse_time
from twruntime.twrun import main as twrun


def frame(events):
    return pl.DataFrame(events, schema={name: pl.Int64 if name == "time" else pl.String for name in events[0]})


def score(ruleset, events):
    return sorted(twlearn.score(ruleset, frame(events)).select("row", "rule").rows())


def score_command(ruleset, events):
    with TemporaryDirectory() as folder, redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        Path(folder, "rules.tw").write_text(twdsl.to_text(ruleset))
        frame(events).write_csv(Path(folder, "events.csv"))
        assert timeweaver(["score", f"{folder}/rules.tw", f"{folder}/events.csv"]) == 0
    output.seek(0)
    return sorted((int(line["row"]), line["rule"]) for line in csv.DictReader(output))


def learner(ruleset, events):
    table = read_events(frame(events), ruleset)
    corpus = Corpus(table.take(by_entity(table.entities.codes, table.times)))
    rows = {rule.name: corpus.events.rows_at(corpus.matches(rule.pattern).events) for rule in ruleset.rules}
    return sorted((row, name) for name in rows for row in rows[name].tolist())


def _push_all(monitor, events):
    ordered = naive.in_time_order(monitor.ruleset, events)
    return sorted((row, firing.rule) for row, event in ordered for firing in monitor.push(event))


def compiled_monitor(ruleset, events):
    return _push_all(twruntime.Monitor(twruntime.loads(twruntime.dumps(ruleset)), compiled=True), events)


def interpreted_monitor(ruleset, events):
    return _push_all(twruntime.Monitor(ruleset, compiled=False), events)


def twrun_command(ruleset, events, run=twrun):
    rows, ordered = zip(*naive.in_time_order(ruleset, events), strict=True)
    with TemporaryDirectory() as folder:
        rules, lines, output = (Path(folder, name) for name in ("rules.twb", "events.jsonl", "firings.jsonl"))
        rules.write_bytes(twruntime.dumps(ruleset))
        lines.write_text("".join(json.dumps(event) + "\n" for event in ordered))
        assert run([str(rules), str(lines), "--every-firing", "--output", str(output)]) == 0
        firings = map(json.loads, output.read_text().splitlines())
        return sorted((rows[firing["row"] - 1], firing["rule"]) for firing in firings)


def twrun_process(ruleset, events):
    command = [sys.executable, "-c", "import sys, twruntime.twrun as twrun; sys.exit(twrun.main())"]
    return twrun_command(ruleset, events, lambda arguments: subprocess.call(command + arguments))


def matcher(ruleset, events, wrap=lambda matcher: matcher):
    sequences, found = {}, []
    for row, event in naive.in_time_order(ruleset, events):
        sequences.setdefault(naive.entity_of(ruleset, event), {})[row] = event
    for rule in ruleset.rules:
        pattern = twdsl.parse_pattern(twdsl.pattern_text(rule.pattern, ruleset.features))
        compiled = twdsl.compile_matcher(pattern, ruleset.features)
        match = wrap(compiled)
        for sequence in sequences.values():
            times = np.array([parse_time(event[ruleset.time]) for event in sequence.values()])
            codes = compiled.encode([event[name] for name in ruleset.features] for event in sequence.values())
            found += [(row, rule.name) for row, fires in zip(sequence, match(times, codes), strict=True) if fires]
    return sorted(found)


def jitted_matcher(ruleset, events):
    return matcher(ruleset, events, lambda compiled: numba.njit(lambda times, codes: compiled(times, codes)))


def evaluated_counts(ruleset, events):
    """`evaluate` lists no firings, so it is judged by what `naive.prediction_counts` makes of them."""
    curve = twlearn.evaluate(ruleset, frame(events)).curve
    return [(point.targets_predicted, point.true_predictions, point.false_predictions) for point in curve]


INTERFACES = [score, score_command, learner, compiled_monitor, interpreted_monitor, twrun_command, matcher]
"""Those quick enough for every case. `jitted_matcher` compiles for each rule, and `twrun_process` starts Python."""
