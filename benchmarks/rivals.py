"""Stand-ins for the paper's rivals C4.5rules, RIPPER and FOIL. They see the order of events, but no times."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twlearn.baselines import Fitted
from twlearn.baselines.boosting import Vocabulary, places_in, vocabulary_of
from twlearn.events import Events, Flags, Indices
from twlearn.measuring.measures import Measures, measure
from twlearn.problem.timeline import Timeline
from twruntime.model import Ruleset

Windows = NDArray[np.int64]
"""A row for each event, and a column for each feature of it and of the events just before. 0 is no common value."""
Clause = Sequence[tuple[int, int]]
"""Holds for a window that has each of these values in its column."""

_VALUES = 60
_TREE_WINDOWS, _TREE_COSTS, _TREE_EXAMPLES = (2, 3), (1, 5, 35), 20_000
_RIPPER_WINDOW, _RIPPER_COSTS, _RIPPER_EXAMPLES = 3, (5, 35), 1_500
_FOIL_DEPTH, _FOIL_CLAUSES, _FOIL_LEAST_COVER = 5, 40, 3


def windows(events: Events, vocabulary: Vocabulary, size: int) -> Windows:
    own = np.column_stack(
        [places_in(values[:_VALUES], events.columns[name]) + 1 for name, values in vocabulary.items()]
    )
    places, entities = np.arange(len(events)), events.entities.codes
    place_in_sequence = places - np.searchsorted(entities, entities)
    steps = [
        np.where((place_in_sequence >= back)[:, None], own[np.maximum(places - back, 0)], 0) for back in range(size)
    ]
    return np.hstack(steps).astype(np.int64)


def fit_entropy_tree(training: Timeline, problem: Ruleset, seed: int) -> Fitted:
    """scikit-learn's binary tree with C4.5's criterion but not its pruning. Each window size and cost is a point."""
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    vocabulary = vocabulary_of(training.events, problem.features)
    sample = np.random.default_rng(seed).permutation(len(training.events))[:_TREE_EXAMPLES]
    models = []
    for size in _TREE_WINDOWS:
        encoder = OneHotEncoder(handle_unknown="ignore", dtype=np.float32)
        examples = encoder.fit_transform(windows(training.events, vocabulary, size)[sample])
        settings = {"criterion": "entropy", "min_samples_leaf": 5, "max_leaf_nodes": 64, "random_state": seed}
        weights = (np.where(training.is_true[sample], cost, 1) for cost in _TREE_COSTS)
        trees = [DecisionTreeClassifier(**settings).fit(examples, training.is_true[sample], each) for each in weights]
        models.append((size, encoder, trees))

    def curve(timeline: Timeline) -> list[Measures]:
        points = []
        for size, encoder, trees in models:
            examples = encoder.transform(windows(timeline.events, vocabulary, size))
            points += [measure(timeline, np.flatnonzero(tree.predict(examples))) for tree in trees]
        return points

    return Fitted(curve, "entropy trees on sliding windows")


def fit_ripper(training: Timeline, problem: Ruleset, seed: int) -> Fitted:
    """wittgenstein's RIPPER takes no weights and is slow, so it gets a small sample that is drawn by cost."""
    import pandas as pd
    from wittgenstein import RIPPER

    vocabulary = vocabulary_of(training.events, problem.features)
    table, random = windows(training.events, vocabulary, _RIPPER_WINDOW), np.random.default_rng(seed)
    rule_lists = []
    for cost in _RIPPER_COSTS:
        weights = np.where(training.is_true, cost, 1)
        sample = random.choice(len(table), _RIPPER_EXAMPLES, p=weights / weights.sum())
        if len(np.unique(labels := training.is_true[sample])) < 2:
            rule_lists.append([[]] if labels.all() else [])
            continue
        model = RIPPER(k=1, random_state=seed)
        # As text, so that the codes are not taken for quantities.
        model.fit(pd.DataFrame(table[sample].astype(str), dtype=object).rename(columns=str), labels, pos_class=True)
        rule_lists.append([[(int(each.feature), int(each.val)) for each in rule.conds] for rule in model.ruleset_])
    return Fitted(_curve_of(rule_lists, vocabulary, _RIPPER_WINDOW), "RIPPER on a sample of sliding windows")


def fit_foil_covering(training: Timeline, problem: Ruleset, seed: int) -> Fitted:
    """Covering by FOIL's gain. An event has one predecessor, so a chain of successor literals is a window's column."""
    vocabulary = vocabulary_of(training.events, problem.features)
    table, is_true = windows(training.events, vocabulary, _FOIL_DEPTH), training.is_true
    remaining, precisions = np.arange(len(table)), {}
    while len(precisions) < _FOIL_CLAUSES:
        clause, covered = _grow_clause(table, is_true, remaining)
        if not clause:
            break
        precisions[tuple(clause)] = (is_true[covered].sum() + 1) / (len(covered) + 2)
        remaining = np.setdiff1d(remaining, covered[is_true[covered]], assume_unique=True)
    clauses = sorted(precisions, key=precisions.__getitem__, reverse=True)
    return Fitted(_curve_of([clauses], vocabulary, _FOIL_DEPTH), "FOIL-gain covering over the successor relation")


def _grow_clause(table: Windows, is_true: Flags, covered: Indices) -> tuple[Clause, Indices]:
    clause: list[tuple[int, int]] = []
    offsets, literals = np.arange(table.shape[1]) * (_VALUES + 1), table.shape[1] * (_VALUES + 1)
    while 0 < (share := is_true[covered].sum() / max(len(covered), 1)) < 1:
        held = table[covered] + offsets
        total, true = (np.bincount(rows.ravel(), minlength=literals) for rows in (held, held[is_true[covered]]))
        gains = true * np.log2(np.maximum(true, 1) / np.maximum(total, 1) / share)
        gains[true < _FOIL_LEAST_COVER] = gains[offsets] = 0
        if gains.max() <= 0:
            break
        column, value = divmod(int(gains.argmax()), _VALUES + 1)
        clause.append((column, value))
        covered = covered[table[covered, column] == value]
    return clause, covered


def _curve_of(rule_lists: list[Any], vocabulary: Vocabulary, size: int) -> Callable[[Timeline], list[Measures]]:
    """Each list gives a point for its first clause, its first two, and so on."""

    def curve(timeline: Timeline) -> list[Measures]:
        table, points = np.asfortranarray(windows(timeline.events, vocabulary, size)), []
        for clauses in rule_lists:
            fired = np.zeros(len(table), np.bool_)
            for clause in clauses:
                fired |= np.logical_and.reduce([table[:, column] == value for column, value in clause])
                points.append(measure(timeline, np.flatnonzero(fired)))
        return points

    return curve
