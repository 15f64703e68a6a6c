"""What the paper reports of one panel: its spectrum beside both nulls, and its elements."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Floats
from analytics.xrp.elements import Distribution, signal_rows, tensor_rows
from analytics.xrp.spectrum import null_generator, randomised, reshuffled, spectrum

Tensor = Literal["empirical", "reshuffled", "randomised"]
Part = Literal["signal", "noise"]
TENSORS: tuple[Tensor, ...] = get_args(Tensor)

_ELEMENTS_ENOUGH = 20_000_000


@dataclass(frozen=True)
class TensorSpectra:
    """Means and SDs over the members."""

    rho: Floats
    """ρ_k^γ at [k − 1, γ − 1]."""
    rho_sd: Floats
    gap: float
    """ρ₁¹ − ρ₂¹."""
    gap_sd: float


def spectra(panels: NDArray[np.floating], day: int) -> dict[Tensor, TensorSpectra]:
    """The paper's figures 3 and 4. `panels` has the shape (members, T, N, D); `day` seeds the nulls."""
    members = [{name: spectrum(one) for name, one in member.items()} for member in _with_nulls(panels, day)]
    found = {}
    for name in TENSORS:
        rho = np.array([member[name] for member in members])
        gap = rho[:, 0, 0] - rho[:, 1, 0]
        found[name] = TensorSpectra(
            rho.mean(axis=0), rho.std(axis=0, ddof=1), float(gap.mean()), float(gap.std(ddof=1))
        )
    return found


def elements(panels: NDArray[np.floating], day: int) -> dict[Tensor | Part, Distribution]:
    """The paper's figures 2 and 6, over as many members as give about 20 million elements."""
    _, _, wallets, dimensions = panels.shape
    found: dict[Tensor | Part, Distribution] = {name: Distribution() for name in TENSORS + get_args(Part)}
    for member in _with_nulls(panels[: 1 + _ELEMENTS_ENOUGH // (wallets * dimensions) ** 2], day):
        for name, vectors in member.items():
            for row in tensor_rows(vectors):
                found[name].add(row)
        for row, signal in zip(
            tensor_rows(member["empirical"]), signal_rows(member["empirical"]), strict=True
        ):
            found["signal"].add(signal)
            found["noise"].add(row - signal)
    return found


def _with_nulls(panels: NDArray[np.floating], day: int) -> Iterator[dict[Tensor, NDArray[np.floating]]]:
    for member, panel in enumerate(panels):
        rng = null_generator(day, member)
        yield {
            "empirical": panel,
            "reshuffled": reshuffled(panel, rng),
            "randomised": randomised(panel.shape, rng),
        }
