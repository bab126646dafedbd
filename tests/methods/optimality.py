"""The optimality conditions of qmib.fit, worked out from the objective alone."""

import numpy as np
from scipy.linalg import orth


def violation(
    X, y, fit, lam, penalty="lasso", alpha=None, terms=(), keep=(), weights=()
):
    """Return the steepest slope left in the objective, in standard deviations of y."""
    alpha = {"lasso": 1, "ridge": 0}.get(penalty, alpha)
    unit = np.std(y) if fit.model == "linear" else 1
    lam = lam / unit if penalty == "lasso" else lam
    terms, root_n = dict(terms), np.sqrt(len(y))
    terms |= {c: [c] for c in X if not any(c in own for own in terms.values())}
    Z = ((X - X.mean()) / X.std(ddof=0)).loc[:, X.nunique() > 1]
    linear = fit.intercept + X.mean() @ fit.coef + Z @ fit.standardised[Z.columns]
    mean = linear if fit.model == "linear" else (1 + np.tanh(linear / 2)) / 2
    residual = np.asarray(y - mean) / unit
    slopes = [abs(residual.mean())]
    for name, columns in terms.items():
        if not (columns := [column for column in columns if column in Z]):
            continue
        price = 0 if name in keep else lam * dict(weights).get(name, 1)
        span = orth(Z[columns].to_numpy(), rcond=1e-7)
        pull = residual @ span / root_n
        theta = (
            (Z[columns] @ fit.standardised[columns]).to_numpy() @ span / root_n / unit
        )
        threshold = price * alpha * np.sqrt(span.shape[1])
        if size := np.linalg.norm(theta):
            held = theta * (threshold / size + price * (1 - alpha))
            slopes.append(np.linalg.norm(pull - held))
        else:
            slopes.append(np.linalg.norm(pull) - threshold)
    return max(slopes)
