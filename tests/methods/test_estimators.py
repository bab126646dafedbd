import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import qmib


@pytest.mark.parametrize("estimator", ["PenalisedRegressor", "PenalisedClassifier"])
@pytest.mark.parametrize("options", [{}, {"lam": 0.01, "curves": True}])
def test_passes_scikit_learns_checks(estimator, options):
    results = check_estimator(getattr(qmib, estimator)(**options), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_regressor_is_the_engine():
    X, y = qmib.diabetes()
    cv, estimator = qmib.cross_validate(X, y), qmib.PenalisedRegressor().fit(X, y)
    assert estimator.lam_ == pytest.approx(cv.lam_min)
    assert estimator.coef_ == pytest.approx(cv.fit().coef.to_numpy())
    given = qmib.PenalisedRegressor(10).fit(X, y)
    assert given.predict(X) == pytest.approx(qmib.fit(X, y, 10).predict(X))


def test_the_classifier_works_in_a_pipeline_and_a_grid_search():
    X, y = load_breast_cancer(return_X_y=True)
    labels = np.array(["malignant", "benign"])[y]
    pipeline = make_pipeline(StandardScaler(), qmib.PenalisedClassifier())
    grid = {"penalisedclassifier__lam": [1, 0.01]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X, labels)
    assert search.best_params_ == {"penalisedclassifier__lam": 0.01}
    assert np.mean(search.predict(X) == labels) > 0.95
