"""Data and routines for the chapter on choosing predictors."""

from qmib.data import diabetes, fixture_path, load, load_world
from qmib.figures import plot_double_ranking
from qmib.inference.conditional import lasso_inference
from qmib.inference.covariance import covariance_test
from qmib.inference.double_ranking import double_ranking
from qmib.inference.first_spurious import first_spurious, predicted_rank
from qmib.inference.least_squares import least_squares
from qmib.inference.simultaneous import posi_constant, simultaneous_intervals
from qmib.inference.splitting import Split, split_inference
from qmib.inference.stability import Stability, stability_selection
from qmib.methods.paths import SelectionPath, entry_order, selection_path
from qmib.methods.penalised import Fit, coefficient_path, fit
from qmib.methods.replicates import pooled_share, replicate
from qmib.methods.stepwise import Selection, stepwise
from qmib.methods.validation import CrossValidation, cross_validate
from qmib.template.analysis import Analysis
from qmib.template.preparing import Prepared, prepare
from qmib.template.reading.table import read_table
from qmib.template.report import Report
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
