"""Gaussian beliefs about the codes of `networks.deformation`, a batch at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prosregnet.networks.arrays import DeviceArray, library_of, sent, solved, transposed, zeros_beside
from prosregnet.networks.histology.deformation import MODES


@dataclass(frozen=True)
class Belief:
    """In information form, so that independent beliefs add. A code's x column comes first, then its y column."""

    precision: DeviceArray
    information: DeviceArray

    def __add__(self, other: "Belief") -> "Belief":
        return Belief(self.precision + other.precision, self.information + other.information)

    @classmethod
    def prior(cls, stiffness: float = 1.0, device: str = "cpu") -> Self:
        """The same for every member of a batch."""
        return cls(sent(stiffness * np.eye(2 * MODES)[None], device), sent(np.zeros((1, 2 * MODES)), device))

    @classmethod
    def of_shifts(cls, modes: DeviceArray, shifts: DeviceArray, weights: DeviceArray) -> Self:
        """That places with these (n, m, MODES) modes move by (n, m, 2) shifts, with inverse variances `weights`."""
        weighted = modes * weights[..., None]
        precision = zeros_beside(shifts, len(shifts), 2 * MODES, 2 * MODES)
        precision[:, :MODES, :MODES] = precision[:, MODES:, MODES:] = transposed(weighted) @ modes
        return cls(precision, (transposed(shifts) @ weighted).reshape(len(shifts), -1))

    @classmethod
    def of_shifts_along(
        cls, directions: DeviceArray, modes: DeviceArray, shifts: DeviceArray, weights: DeviceArray
    ) -> Self:
        """The same, where only the part of each shift along its unit direction is known."""
        weighted = directions * weights[..., None] ** 0.5
        rows = (weighted[..., None] * modes[..., None, :]).reshape(*weights.shape, -1)
        return cls(transposed(rows) @ rows, ((weighted * shifts).sum(axis=2)[:, None] @ rows)[:, 0])

    def codes(self) -> DeviceArray:
        """The most probable codes, (n, MODES, 2)."""
        return transposed(solved(self.precision, self.information[..., None]).reshape(-1, 2, MODES))

    def shift_covariances(self) -> DeviceArray:
        """(n, MODES, MODES): between a place's modes, this gives its shift's variance, averaged over both axes."""
        covariance = library_of(self.precision).linalg.inv(self.precision)
        return (covariance[:, :MODES, :MODES] + covariance[:, MODES:, MODES:]) / 2
