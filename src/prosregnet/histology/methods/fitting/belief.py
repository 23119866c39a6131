"""Gaussian beliefs about the codes of `networks.deformation`, a batch at a time."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from prosregnet.networks.histology.deformation import MODES


@dataclass(frozen=True)
class Belief:
    """In information form, so that independent beliefs add. A code's x column comes first, then its y column."""

    precision: Tensor
    information: Tensor

    def __add__(self, other: "Belief") -> "Belief":
        return Belief(self.precision + other.precision, self.information + other.information)

    @classmethod
    def prior(cls, count: int, stiffness: float = 1.0, device: torch.device | None = None) -> Self:
        precision = stiffness * torch.eye(2 * MODES, device=device)
        return cls(precision.expand(count, -1, -1), precision.new_zeros(count, 2 * MODES))

    @classmethod
    def of_shifts(cls, modes: Tensor, shifts: Tensor, weights: Tensor) -> Self:
        """That places with these (n, m, MODES) modes move by (n, m, 2) shifts, with inverse variances `weights`."""
        weighted = (modes * weights[..., None]).mT
        precision = shifts.new_zeros(len(shifts), 2 * MODES, 2 * MODES)
        precision[:, :MODES, :MODES] = precision[:, MODES:, MODES:] = weighted @ modes
        return cls(precision, (weighted @ shifts).mT.flatten(1))

    @classmethod
    def of_shifts_along(cls, directions: Tensor, modes: Tensor, shifts: Tensor, weights: Tensor) -> Self:
        """The same, where only the part of each shift along its unit direction is known."""
        rows = (directions[..., None] * modes[..., None, :]).flatten(2)
        weighted = (rows * weights[..., None]).mT
        return cls(weighted @ rows, (weighted @ (directions * shifts).sum(dim=2, keepdim=True))[..., 0])

    def codes(self) -> Tensor:
        """The most probable codes, (n, MODES, 2)."""
        solved = torch.cholesky_solve(self.information[..., None], self._root())
        return solved.reshape(-1, 2, MODES).mT

    def shift_covariances(self) -> Tensor:
        """(n, MODES, MODES): between a place's modes, this gives its shift's variance, averaged over both axes."""
        covariance = torch.cholesky_inverse(self._root())
        return (covariance[:, :MODES, :MODES] + covariance[:, MODES:, MODES:]) / 2

    def _root(self) -> Tensor:
        # The prior keeps a precision positive, and checking that would make each step wait for a GPU.
        root: Tensor = torch.linalg.cholesky_ex(self.precision).L
        return root
