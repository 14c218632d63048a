"""The measures word for word as docs/measures.md defines them, and small timelines to compare them on.

Events, predictions and targets are (entity, time) pairs, with times small enough to walk tick by tick.
"""

from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

from twlearn.events import Column, Events
from twlearn.problem.timeline import Targets, Timeline


def predicts(prediction, target, warning, monitoring):
    return prediction[0] == target[0] and target[1] - monitoring <= prediction[1] <= target[1] - warning


def ratio(part, whole):
    return part / whole if whole else None


def false_predictions(predictions, targets, warning, monitoring):
    return [p for p in predictions if not any(predicts(p, target, warning, monitoring) for target in targets)]


def leads(predictions, targets, warning, monitoring):
    """One for each predicted target."""
    each = [[x[1] - p[1] for p in predictions if predicts(p, x, warning, monitoring)] for x in targets]
    return [max(ahead) for ahead in each if ahead]


def measures(predictions, targets, warning, monitoring):
    predicted = len(leads(predictions, targets, warning, monitoring))
    false = false_predictions(predictions, targets, warning, monitoring)
    discounted = len({(entity, time + tick) for entity, time in false for tick in range(monitoring)}) / monitoring
    return {
        "targets": len(targets),
        "targets_predicted": predicted,
        "true_predictions": len(predictions) - len(false),
        "false_predictions": len(false),
        "discounted_false_predictions": discounted,
        "recall": ratio(predicted, len(targets)),
        "simple_precision": ratio(len(predictions) - len(false), len(predictions)),
        "normalized_precision": ratio(predicted, predicted + len(false)),
        "reduced_precision": ratio(predicted, predicted + discounted),
    }


def area(curve):
    points = [(point["recall"], point["reduced_precision"]) for point in curve if point["recall"]]
    recalls = sorted({0, *(recall for recall, _ in points)})
    return sum((high - low) * max(p for r, p in points if r >= high) for low, high in pairwise(recalls))


def pairs(entities, times):
    return list(zip(entities.tolist(), times.tolist(), strict=True))


def judged_pairs(timeline, indices):
    events = pairs(timeline.events.entities.codes, timeline.events.times)
    return [events[index] for index in sorted(set(indices)) if timeline.judged[index]]


def problem_of(timeline):
    """The arguments that follow the predictions in the functions above."""
    return pairs(timeline.targets.entities, timeline.targets.times), timeline.warning, timeline.monitoring


def measures_on(timeline, indices):
    return measures(judged_pairs(timeline, indices), *problem_of(timeline))


def make_timeline(events, targets, warning, monitoring, merge=None, codes=None):
    """`codes` gives each event, in sorted order, the value a, b or c of the column `code`."""

    def arrays(rows):
        table = np.array(sorted(rows), np.int64).reshape(-1, 2)
        return table[:, 1].copy(), table[:, 0].astype(np.uint32)

    times, entities = arrays(events)
    code = Column(np.array(codes or [0] * len(events), np.uint32), "abc")
    table = Events(times, Column(entities, ["s0", "s1", "s2", "s3"]), {"code": code})
    rows = Targets(*arrays(targets))
    return Timeline(table, rows.merged(merge), rows, warning, monitoring, np.ones(len(events), np.bool_))


@st.composite
def timelines(draw):
    times = st.integers(-5, 30)
    size = draw(st.integers(0, 40))
    events = draw(st.lists(st.tuples(st.integers(0, 2), times), min_size=size, max_size=size))
    targets = draw(st.lists(st.tuples(st.integers(0, 3), times), max_size=12))
    codes = draw(st.lists(st.integers(0, 2), min_size=size, max_size=size))
    warning = draw(st.integers(0, 3))
    monitoring = warning + draw(st.integers(1, 10))
    timeline = make_timeline(events, targets, warning, monitoring, draw(st.none() | st.integers(0, 4)), codes)
    return timeline.since(draw(st.integers(-5, 15))) if draw(st.booleans()) else timeline
