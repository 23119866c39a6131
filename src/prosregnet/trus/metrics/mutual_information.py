"""Mutual information (Wells et al. 1996), scaled by the overlap so that leaving the ultrasound's fan never pays."""

import torch
from torch import Tensor

from prosregnet.trus.pair import ScanPair
from prosregnet.trus.working.sampling import carry_points

_BINS = 16


class MutualInformation:
    def __init__(self, pair: ScanPair) -> None:
        self._pair = pair
        self._points_mr = pair.region_mr()
        mr = pair.sample_mr(self._points_mr)
        self._mr_bins = _soft_bins((mr - mr.min()) / (mr.max() - mr.min()).clamp(min=1e-6))

    def __call__(self, poses: Tensor) -> Tensor:
        points = carry_points(poses, self._points_mr)
        trus_bins = _soft_bins(self._pair.sample_trus(points)) * self._pair.sample_field(points)[..., None]
        counts = (self._mr_bins.T @ trus_bins).double() + 1e-9
        independent = counts.sum(1, keepdim=True) * counts.sum(2, keepdim=True) / counts.sum((1, 2), keepdim=True)
        return -(counts * torch.log(counts / independent)).sum(dim=(1, 2)) / len(self._points_mr)


def _soft_bins(values: Tensor) -> Tensor:
    """Each value is shared between its two nearest bins, which keeps the metric continuous."""
    bins = torch.arange(_BINS, device=values.device)
    return (values.clamp(0, 1)[..., None] * (_BINS - 1) - bins).abs_().neg_().add_(1).clamp_(min=0)
