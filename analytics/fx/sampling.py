"""Random correlation matrices from a fitted model (Barnes et al., section 7)."""

import numpy as np

from analytics.arrays import Floats
from analytics.fx.model import GaussianModel


def sample(model: GaussianModel, count: int, rng: np.random.Generator) -> Floats:
    """Draws from the model, (count, n, n), with a zero diagonal. They need not be valid correlations.

    White noise is split by the three projectors, and each part is given its variance.
    """
    n = model.n
    off_diagonal = 1 - np.eye(n)
    noise = rng.standard_normal((count, n, n))
    noise = (noise + noise.mT) / 2 * off_diagonal
    level = noise.sum(axis=(1, 2), keepdims=True) / (n * (n - 1)) * off_diagonal
    rows = (noise - level).sum(axis=2, keepdims=True) / (n - 2)
    own_levels = (rows + rows.mT) * off_diagonal
    # A variance fitted to identical days can round to just under zero.
    sd0, sdh, sd2 = np.sqrt(np.maximum([model.v0, model.vh, model.v2], 0))
    draws: Floats = sd0 * level + sdh * own_levels + sd2 * (noise - level - own_levels)
    return draws + model.entries[0] * off_diagonal


def nearest_correlation(matrices: Floats, tolerance: float = 1e-7, max_steps: int = 500) -> Floats:
    """The nearest matrices, (..., n, n), with a unit diagonal and no negative eigenvalue.

    Alternating projections, from Higham, "Computing the nearest correlation matrix — a problem from
    finance". The last step rescales, so the result is valid even where the steps ran out.

    >>> invalid = np.array([[1.0, 1.0, 0.0], [1.0, 1.0, 1.0], [0.0, 1.0, 1.0]])
    >>> nearest_correlation(invalid)[0].round(4).tolist()
    [1.0, 0.7607, 0.1573]
    """
    diagonal = np.eye(matrices.shape[-1], dtype=bool)
    shifted = np.where(diagonal, 1.0, matrices)
    for _ in range(max_steps):
        values, vectors = np.linalg.eigh(shifted)
        positive = (vectors * np.maximum(values, 0)[..., None, :]) @ vectors.mT
        shortfall = (1 - positive) * diagonal
        if np.abs(shortfall).max() < tolerance:
            break
        shifted += shortfall
    scale = np.sqrt(positive[..., diagonal])
    valid: Floats = positive / (scale[..., :, None] * scale[..., None, :])
    return valid
