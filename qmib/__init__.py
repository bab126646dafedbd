"""Data and routines for the chapter on choosing predictors."""

from qmib.analysis import Analysis
from qmib.data import diabetes, fixture_path, load, load_world
from qmib.figures import plot_double_ranking
from qmib.paths import SelectionPath, entry_order, selection_path
from qmib.penalised import Fit, coefficient_path, fit
from qmib.preparing import Prepared, prepare
from qmib.ranking import double_ranking
from qmib.reading import read_table
from qmib.replicates import pooled_share, replicate
from qmib.report import Report
from qmib.selection import Selection, stepwise
from qmib.selective import covariance_test, lasso_inference
from qmib.simultaneous import posi_constant, simultaneous_intervals
from qmib.splitting import Split, least_squares, split_inference
from qmib.spurious import first_spurious, predicted_rank
from qmib.stability import Stability, stability_selection
from qmib.validation import CrossValidation, cross_validate
from qmib.worlds import World, draw_world

__all__ = [
    "Analysis",
    "CrossValidation",
    "Fit",
    "Prepared",
    "Report",
    "Selection",
    "SelectionPath",
    "Split",
    "Stability",
    "World",
    "coefficient_path",
    "covariance_test",
    "cross_validate",
    "diabetes",
    "double_ranking",
    "draw_world",
    "entry_order",
    "first_spurious",
    "fit",
    "fixture_path",
    "lasso_inference",
    "least_squares",
    "load",
    "load_world",
    "plot_double_ranking",
    "pooled_share",
    "posi_constant",
    "predicted_rank",
    "prepare",
    "read_table",
    "replicate",
    "selection_path",
    "simultaneous_intervals",
    "split_inference",
    "stability_selection",
    "stepwise",
]
