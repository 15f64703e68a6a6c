"""Returns that some pairs lack, estimated from those of the others by least squares."""

from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx.returns import patterns

_RIDGE = 1e-12
"""This share of the trace on the diagonal gives pairs that fix each other exactly one solution."""


class Estimate(NamedTuple):
    products: Floats
    """(windows, pairs, pairs): Σ r rᵀ over all rows."""
    explained: Floats
    """(windows, pairs): each pair's lowest R² on the complete rows, or 1 if it missed none. Fitted rows
    would flatter it."""


def slopes(moments: Floats, lacks: Flags) -> Floats:
    """(..., other pairs, lacking pairs): the regression of the lacking on the others, from second moments."""
    of_others = moments[..., ~lacks, :]
    ridge = _RIDGE * moments.trace(axis1=-2, axis2=-1)[..., None, None] * np.eye(of_others.shape[-2])
    return np.asarray(np.linalg.solve(of_others[..., ~lacks] + ridge, of_others[..., lacks]))


def can_estimate(values: Floats, missed: Flags) -> Flags:
    """The windows, of (windows, rows, pairs), that miss something and have enough complete rows."""
    _, rows, pairs = values.shape
    complete = np.asarray(~missed.any(axis=2))
    all_move = (complete[..., None] & (values != 0)).any(axis=1).all(axis=1)
    return np.asarray(all_move & ~complete.all(axis=1) & (complete.sum(axis=1) >= max(rows / 2, 2 * pairs)))


def estimated_products(values: Floats, missed: Flags) -> Estimate:
    """Σ r rᵀ over the rows of each window, (windows, rows, pairs), of which some pairs `missed` some.

    What a row lacks is regressed on what it has, over the complete rows, and the row gets its fitted values
    and the residuals' covariance: Anderson, *Maximum likelihood estimates for a multivariate normal
    distribution when some observations are missing* (1957). A window gets the same bits in any batch.

    >>> values = np.array([[[1.0, 2], [-1, -2], [2, 4], [1, 2], [3, 0]]])
    >>> estimated_products(values, values == 0).products.round(6).tolist()
    [[[16.0, 32.0], [32.0, 64.0]]]
    """
    windows, rows, pairs = values.shape
    complete = np.asarray(~missed.any(axis=2))
    products = _products_over(values, complete)
    moments, unexplained = products / complete.sum(axis=1)[:, None, None], np.zeros((windows, pairs))
    for lacks, places in patterns(missed.reshape(-1, pairs)):
        marked = np.zeros((windows, rows), bool)
        marked.flat[places] = True
        own = np.flatnonzero(marked.any(axis=1))
        # A row times `filling` has fitted values in place of those that it lacks.
        filling = np.zeros((len(own), pairs, pairs))
        filling[:, ~lacks, ~lacks] = 1
        filling[:, np.flatnonzero(~lacks)[:, None], lacks] = slopes(moments[own], lacks)
        error = np.eye(pairs) - filling
        residuals = error.mT @ moments[own] @ error
        products[own] += filling.mT @ _products_over(values[own], marked[own]) @ filling
        products[own] += marked[own].sum(axis=1)[:, None, None] * residuals
        unexplained[own] = np.maximum(unexplained[own], residuals.diagonal(axis1=1, axis2=2))
    return Estimate(products, 1 - unexplained / moments.diagonal(axis1=1, axis2=2))


def _products_over(values: Floats, rows: Flags) -> Floats:
    return (values * rows[..., None]).mT @ values
