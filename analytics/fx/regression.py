"""Returns that some pairs lack, estimated from those of the others by least squares."""

from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx.returns import patterns


class Estimate(NamedTuple):
    products: Floats
    """(pairs, pairs): Σ r rᵀ over all rows."""
    explained: Floats
    """Each pair's lowest R² on the complete rows, or 1 if it missed none. Fitted rows would flatter it."""


def slopes(moments: Floats, lacks: Flags) -> Floats:
    """(other pairs, lacking pairs): the regression of the lacking on the others, from second moments."""
    of_others = moments[~lacks]
    return np.asarray(np.linalg.lstsq(of_others[:, ~lacks], of_others[:, lacks])[0])


def estimated_products(values: Floats, missed: Flags) -> Estimate | None:
    """Σ r rᵀ over the rows, of which some pairs `missed` some; None if too few rows are complete.

    What a row lacks is regressed on what it has, over the complete rows, and the row gets its fitted values
    and the residuals' covariance: Anderson, *Maximum likelihood estimates for a multivariate normal
    distribution when some observations are missing* (1957).

    >>> values = np.array([[1.0, 2], [-1, -2], [2, 4], [1, 2], [3, 0]])
    >>> estimated_products(values, values == 0).products.round(6).tolist()
    [[16.0, 32.0], [32.0, 64.0]]
    """
    complete = values[~missed.any(axis=1)]
    if len(complete) < max(len(values) / 2, 2 * values.shape[1]) or not complete.any(axis=0).all():
        return None
    products: Floats = complete.T @ complete
    moments, unexplained = products / len(complete), np.zeros(len(products))
    for lacks, rows in patterns(missed):
        filled, fit, own = values[rows], slopes(moments, lacks), moments[lacks]
        filled[:, lacks] = filled[:, ~lacks] @ fit
        residuals = own[:, lacks] - own[:, ~lacks] @ fit
        products += filled.T @ filled
        products[np.ix_(lacks, lacks)] += len(rows) * residuals
        unexplained[lacks] = np.maximum(unexplained[lacks], residuals.diagonal())
    return Estimate(products, 1 - unexplained / moments.diagonal())
