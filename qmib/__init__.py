"""Data and routines for the chapter on choosing predictors."""

from qmib.data import diabetes, fixture_path, load, load_world
from qmib.paths import SelectionPath, entry_order, selection_path
from qmib.penalised import Fit, coefficient_path, fit
from qmib.ranking import double_ranking
from qmib.replicates import replicate
from qmib.selection import Selection, stepwise
from qmib.selective import covariance_test, lasso_inference
from qmib.simultaneous import posi_constant, simultaneous_intervals
from qmib.splitting import Split, least_squares, split_inference
from qmib.spurious import first_spurious, predicted_rank
from qmib.stability import Stability, stability_selection
from qmib.validation import CrossValidation, cross_validate
from qmib.worlds import World, draw_world
