"""One quarterly fit, as a job for another process."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from analytics.arrays import Array, Indices
from analytics.equity.panel import Selection, panel
from analytics.equity.states import Clustering, StateModel, fit_states

# States whose correlations all agree to this differ only by rounding, which must not raise alerts.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Refit:
    returns: Array
    """(T, N): a row for every session."""
    names: tuple[str, ...]
    selection: Selection
    clustering: Clustering
    min_epochs: int

    @property
    def may_fit(self) -> bool:
        """If not, it is not worth starting a process for."""
        return len(self.returns) >= self.min_epochs


def refit(job: Refit) -> tuple[Indices, StateModel] | None:
    """The columns that the model covers, and the model; None if there are too few epochs, or none differ."""
    chosen = panel(job.returns, job.names, job.selection)
    if len(chosen.ends) < job.min_epochs:
        return None
    # The number of threads can change the rounding, and a reading must not depend on it.
    with threadpool_limits(1):
        model = fit_states(chosen.factors, job.clustering)
    return (chosen.columns, model) if np.ptp(model.centres, axis=0).max() > _ROUNDING else None
