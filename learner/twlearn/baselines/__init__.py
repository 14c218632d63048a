"""Other ways to predict targets. Each is fitted on one timeline, and then gives a curve on any other."""

from twlearn.baselines.boosting import fit_lightgbm
from twlearn.baselines.fitted import Baseline, Fitted, UnavailableError
from twlearn.baselines.rulelists import fit_paper_search
from twlearn.baselines.simple import fit_count_thresholds, fit_event_type, fit_every_event, fit_recent_target

CHEAP_BASELINES: dict[str, Baseline] = {
    "count thresholds": fit_count_thresholds,
    "best event type": fit_event_type,
    "a target just happened": fit_recent_target,
    "every event": fit_every_event,
}
"""These take a few passes over the events, and need no optional library."""

BASELINES: dict[str, Baseline] = {"LightGBM": fit_lightgbm, "the paper's GA": fit_paper_search, **CHEAP_BASELINES}

__all__ = ["BASELINES", "CHEAP_BASELINES", "Baseline", "Fitted", "UnavailableError"]
