"""Every number in the equity report, for one length of epoch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array
from analytics.equity.epochs import correlations
from analytics.equity.noise import BINS, Bulk, bulk, correlation_density, market_correlation
from analytics.equity.sectors import Sectors
from analytics.equity.study import EquityStudy, study
from corrwatch.markets.equity.load import Epochs
from corrwatch.markets.equity.method import clustering
from corrwatch.markets.equity.sectors import grouped
from corrwatch.markets.equity.settings import EquitySettings

SESSIONS_A_YEAR = 252


@dataclass(frozen=True)
class EquityAnalysis:
    q: int
    dates: NDArray[np.datetime64]
    symbols: tuple[str, ...]
    sectors: Sectors
    study: EquityStudy
    bulk: Bulk
    densities: Array
    """(k, bins): each state's histogram of correlations."""
    peak_matrix: Array
    """The correlation matrix of the epoch with the largest eigenvalue."""

    @property
    def states(self) -> range:
        return range(1, len(self.densities) + 1)

    @property
    def peak(self) -> int:
        return int(self.study.spectra.eigenvalues[:, 0].argmax())

    @property
    def eigenvalue_and_mean(self) -> float:
        """The correlation in time between the largest eigenvalue and the mean correlation."""
        spectra = self.study.spectra
        return float(np.corrcoef(spectra.eigenvalues[:, 0], spectra.mean_correlation)[0, 1])

    @property
    def switches_a_year(self) -> float:
        labels = self.study.states.labels
        return np.count_nonzero(np.diff(labels)) / len(labels) * SESSIONS_A_YEAR

    @property
    def market_correlation(self) -> Array:
        spectra = self.study.spectra
        return market_correlation(spectra.eigenvalues[:, 0], spectra.vectors[:, :, 0])

    def middle(self, state: int, feature: str = "full_matrix") -> list[np.datetime64 | None]:
        """The dates between which the middle 80% of a state's days fall."""
        days = self.dates[self.study.partitions[feature].labels == state]
        return [days[round(share * (len(days) - 1))] if len(days) else None for share in (0.1, 0.9)]

    def data(self) -> dict[str, object]:
        """What `--json` says of this length of epoch. A series has a value for each of `dates`."""
        spectra, states, model = self.study.spectra, self.study.states, self.study.model
        return {
            "q": self.q,
            "symbols": self.symbols,
            "sectors": self.sectors.names,
            "dates": self.dates,
            "states": dict(zip(np.datetime_as_string(self.dates).tolist(), states.labels, strict=True)),
            "inertia": model.inertia,
            "days": states.days,
            "mean_correlations": states.mean_correlations,
            "transition_matrix": states.transitions,
            "stationary": states.stationary,
            "switches_a_year": self.switches_a_year,
            "silhouettes": {str(k): score for k, score in self.study.silhouettes.items()},
            "sector_matrices": [self.sectors.matrix(model.matrix(state)) for state in self.states],
            "sector_weights": self.sectors.sums(states.means(spectra.weights)),
            "histograms": {"edges": BINS, "densities": self.densities},
            "peak": {"date": self.dates[self.peak], "eigenvalue": spectra.eigenvalues[self.peak, 0]},
            "eigenvalue_and_mean_correlation": self.eigenvalue_and_mean,
            "noise": {"band": self.bulk.band, "eigenvalues_above": self.bulk.above},
            "series": {
                "mean_correlation": spectra.mean_correlation,
                "market_mode_correlation": self.market_correlation,
                **{f"eigenvalue_{rank + 1}": spectra.eigenvalues[:, rank] for rank in range(3)},
                "participation_ratio": spectra.participation_ratio,
                "inverse_participation_ratio": 1 / spectra.participation_ratio,
            },
            "features": {name: asdict(partition) for name, partition in self.study.partitions.items()},
        }


def most_states(epochs: Epochs) -> int:
    """How many of the epochs share no return. More states than that would only cut one epoch into pieces."""
    return len(epochs.dates[:: epochs.factors.shape[-1]])


def analyse(epochs: Epochs, settings: EquitySettings, sectors: Mapping[str, str]) -> EquityAnalysis:
    _, symbols, q = epochs.factors.shape
    choices = sorted({*range(2, min(settings.report_max_states, most_states(epochs)) + 1), settings.states})
    found = study(epochs.factors, clustering(settings), choices=choices, epsilon=settings.report_power_map)
    stays = [np.flatnonzero(found.states.labels == state + 1) for state in range(settings.states)]
    peak = epochs.factors[found.spectra.eigenvalues[:, 0].argmax()]
    return EquityAnalysis(
        q=q,
        dates=epochs.dates,
        symbols=epochs.symbols,
        sectors=grouped(epochs.symbols, sectors),
        study=found,
        bulk=bulk(found.spectra.eigenvalues, symbols, q),
        densities=np.array([correlation_density(epochs.factors, days) for days in stays]),
        peak_matrix=correlations(peak),
    )
