"""The tails of a normal or t statistic that the selection has confined."""

import math

from scipy.optimize import brentq
from scipy.special import betainc, betaln, log_ndtr


def upper_tail(z: float, below: float, above: float, df: float = math.inf) -> float:
    """Return P(Z > z) for a statistic that is confined to (z + below, z + above).

    With infinite ``df`` this is SciPy's ``truncnorm.sf``, without the overhead that a
    simulation would feel. Logarithms of the smaller tail keep it accurate far out.
    """
    if z < 0:
        return 1 - upper_tail(-z, -above, -below, df)
    low, here, high = (_log_tail(z, shift, df) for shift in (below, 0, above))
    return math.exp(here - low) * math.expm1(high - here) / math.expm1(high - low)


def invert(tail: float, below: float, above: float, df: float = math.inf) -> float:
    """Find how many standard errors above the mean leaves this upper ``tail``."""

    def excess(z: float) -> float:
        return upper_tail(z, below, above, df) - tail

    reach = 4.0
    while excess(-reach) * excess(reach) > 0:
        reach *= 4
    return brentq(excess, -reach, reach)


def _log_tail(z: float, shift: float, df: float) -> float:
    """Return the log of the chance of passing z + shift, with no selection.

    With sigma estimated, condition on z² + df: the residual sum of squares that the
    null hypothesis leaves. Sigma then drops out. The estimate and the residual lie on a
    sphere, so the residual's share of that sum has a beta distribution.
    """
    if df == math.inf:
        return float(log_ndtr(-z - shift))
    share = (df - shift * (2 * z + shift)) / (df + z * z)
    if share <= 0:  # beyond the sphere
        return -math.inf if z + shift > 0 else 0.0
    a, share = df / 2, min(share, 1)
    tail = betainc(a, 0.5, share) / 2
    if z + shift <= 0:
        return math.log1p(-tail)
    if tail > 1e-280:
        return math.log(tail)
    odds = share / (1 - share) / (2 * a + 2)  # too small to hold, so use its expansion
    series = (1 - odds + 3 * odds**2) / (2 * a * math.sqrt(1 - share))
    return a * math.log(share) - betaln(a, 0.5) + math.log(series)
