"""The black box that the model should be measured against: gradient boosting."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from threadpoolctl import threadpool_limits

from qmib.checks import Array
from qmib.methods.design import imputed
from qmib.methods.engine.losses import LOSSES
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.dependence.structure import Structure
from qmib.workflow.prediction.gain import ROUNDING, share_removed
from qmib.workflow.prediction.tuning import Tuning

ENOUGH = 1_500  # held-out rows: errors in the same rows are alike, so more add little
MOST_CELLS = 3_000_000  # summed over the folds, which bounds the time
TO_STOP_EARLY = 20  # rows, or rows of the rarer answer, for each that is set aside
OPTIONS = {"learning_rate": 0.1, "max_leaf_nodes": 8, "max_bins": 63}


@dataclass(frozen=True)
class Contest:
    """The model and boosting, on the same folds.

    Attributes:
        ours, theirs: The mean squared errors, or log losses.
        lead, lower, upper: The share of the model's error that boosting removes, which
            is negative if it does worse, and its 90% interval.
        folds: How many of the first shuffle's folds were used.
    """

    ours: float
    theirs: float
    lead: float
    lower: float
    upper: float
    folds: int


def against_boosting(
    structure: Structure, frame: ModelFrame, tuning: Tuning, seed: int
) -> Contest:
    ours, values = tuning.held_out[0], frame.ordered.to_numpy()
    folds = [fold for fold in tuning.shuffles[0] if not np.isnan(ours[fold[1][0]])]
    rows = sum(len(test) for _, test in folds)
    room = min(len(folds) * ENOUGH / rows, MOST_CELLS / values.size)
    count = min(int(np.ceil(room)), len(folds))
    theirs = np.full(len(ours), np.nan)
    # Threads cost more than they save on trees this small.
    with threadpool_limits(1, "openmp"):
        for k in np.linspace(len(folds) - 1, 0, count).round().astype(int):
            train, test = folds[k]
            known, new = imputed(values[train]), imputed(values[test], values[train])
            theirs[test] = _boost(known, frame.y[train], new, frame.model, seed)
    scored = ~np.isnan(theirs)
    both = LOSSES[frame.model].errors(frame.y, np.nan_to_num([ours, theirs]))
    model, boosted = both[:, scored]
    perfect = ROUNDING**2 * frame.y.var()
    lead = share_removed(boosted, model + perfect, structure, frame.take(scored))
    return Contest(float(model.mean()), float(boosted.mean()), *lead, count)


def _boost(X: Array, y: Array, new: Array, model: str, seed: int) -> Array:
    """Return fitted values, which for a yes/no outcome are log odds."""
    evidence = min(y.sum(), len(y) - y.sum()) if model == "logistic" else len(y) / 5
    stops = bool(evidence >= TO_STOP_EARLY)
    options = OPTIONS | {"early_stopping": stops, "max_iter": 500 if stops else 30}
    options |= {"min_samples_leaf": min(20, 1 + len(y) // 10), "random_state": seed}
    if model == "logistic":
        trees = HistGradientBoostingClassifier(**options)
        return trees.fit(X, y).decision_function(new)
    centre, unit = y.mean(), y.std()  # its tolerance is for an outcome of this size
    fitted = HistGradientBoostingRegressor(**options).fit(X, (y - centre) / unit)
    return centre + unit * fitted.predict(new)
