"""Fitting the deformation model to pairs of outlines, all pairs at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
import torch
from torch import Tensor

from prosregnet.geometry.outlines import trace
from prosregnet.histology.preparation import Square
from prosregnet.networks.deformation import MODES, DeformationModel

OUTLINE_POINTS = 96
OUTLIER_RATIO = 2.0


@dataclass(frozen=True)
class Outlines:
    """Points (n, OUTLINE_POINTS, 2) with their outward normals, and whether each is on a real edge."""

    points: Tensor
    normals: Tensor
    real: Tensor

    @classmethod
    def of(cls, squares: Sequence[Square]) -> Self:
        traced = []
        for square in squares:
            points, normals = trace(square.gland, OUTLINE_POINTS)
            # A gland in several pieces can give a point more or less.
            chosen = np.rint(np.linspace(0, len(points) - 1, OUTLINE_POINTS)).astype(int)
            traced.append(np.column_stack([points, normals, ~shapely.contains_xy(square.torn, *points.T)])[chosen])
        table = torch.from_numpy(np.array(traced, np.float32))
        return cls(table[..., :2], table[..., 2:4], table[..., 4])


@dataclass(frozen=True)
class Evidence:
    """A Gaussian belief about codes in information form, so that independent beliefs add."""

    precision: Tensor
    information: Tensor

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.precision + other.precision, self.information + other.information)

    @classmethod
    def prior(cls, count: int, stiffness: float | Tensor = 1.0) -> Self:
        return cls(torch.eye(MODES).expand(count, -1, -1) * stiffness, torch.zeros(count, MODES))

    @classmethod
    def of(cls, rows: Tensor, values: Tensor, weights: Tensor) -> Self:
        """From observations that `rows @ code` (n, m) equals `values`, each with the inverse variance `weights`."""
        weighted = (rows * weights[..., None]).mT
        return cls(weighted @ rows, (weighted @ values[..., None])[..., 0])

    def codes(self) -> Tensor:
        """The most probable codes."""
        return torch.cholesky_solve(self.information[..., None], torch.linalg.cholesky(self.precision))[..., 0]


class OutlineFit:
    """Pulls each outline onto the other along the section's normals, so that points are free to slide."""

    def __init__(self, model: DeformationModel, mri: Outlines, section: Outlines) -> None:
        self._mri, self._section = mri, section
        self._rest, self._modes = model.linearise(mri.points)

    def refine(self, codes: Tensor, belief: Evidence, tolerances: Sequence[float]) -> tuple[Tensor, Evidence]:
        """Step through `tolerances`, from loose to tight. Returns the codes and what the outlines say of them."""
        for tolerance in tolerances:
            evidence = self.evidence(codes, tolerance)
            codes = (belief + evidence).codes()
        return codes, evidence

    def evidence(self, codes: Tensor, tolerance: float) -> Evidence:
        """What the outlines say, when matched as `codes` place them and taken to differ by `tolerance`."""
        placed = self._rest + (self._modes @ codes[:, None, :, None])[..., 0]
        section = self._section
        # Facing ways count too, so that the two walls of a notch are not confused.
        costs = torch.cdist(placed, section.points).square() + 0.01 * (1 - self._mri.normals @ section.normals.mT)
        each = torch.arange(OUTLINE_POINTS).expand(len(codes), -1)
        on_mri, on_section = torch.cat([each, costs.argmin(dim=1)], 1), torch.cat([costs.argmin(dim=2), each], 1)
        batch = torch.arange(len(codes))[:, None]
        normals, targets = section.normals[batch, on_section], section.points[batch, on_section]
        gaps = (targets - placed[batch, on_mri]).norm(dim=-1)
        # Tags of tissue and tears are outliers, which a heavy tail lets go.
        weights = section.real[batch, on_section] / (tolerance**2 + (gaps / OUTLIER_RATIO).square()) / 2
        rows = (normals[..., None, :] @ self._modes[batch, on_mri])[..., 0, :]
        return Evidence.of(rows, (normals * (targets - self._rest[batch, on_mri])).sum(dim=-1), weights)
