"""Descriptors that are alike where a section and an MRI slice show the same tissue.

They are the canonical variates of the two sides' frozen ImageNet features: for each side, the mixtures of features
that best agree with the other side's at points that people matched.
"""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.networks.histology.backbone import TEXTURE_CHANNELS

BROAD_VARIATES = 16


class Matcher(nn.Module):
    mixtures: Tensor
    """(2, TEXTURE_CHANNELS, variates), for the MRI and then the section."""
    correlations: Tensor

    def __init__(self, mixtures: Tensor, correlations: Tensor) -> None:
        super().__init__()
        self.register_buffer("mixtures", mixtures.float())
        self.register_buffer("correlations", correlations.float())

    @classmethod
    def from_covariance(cls, covariance: Tensor, variates: int, shrinkage: float) -> Self:
        """From the covariance of the MRI's features followed by the section's, at matching places."""
        covariance = covariance.double()
        of_mri = _whitening(covariance[:TEXTURE_CHANNELS, :TEXTURE_CHANNELS], shrinkage)
        of_section = _whitening(covariance[TEXTURE_CHANNELS:, TEXTURE_CHANNELS:], shrinkage)
        left, correlations, right = torch.linalg.svd(
            of_mri.T @ covariance[:TEXTURE_CHANNELS, TEXTURE_CHANNELS:] @ of_section
        )
        return cls(torch.stack([of_mri @ left, of_section @ right.T])[..., :variates], correlations[:variates])

    def forward(self, features: Tensor, cover: Tensor, *, is_mri: bool) -> Tensor:
        """From (n, places, channels) features. An MRI's descriptor times a section's is the log odds of a match."""
        variates = centred(features @ self.mixtures[0 if is_mri else 1], cover)
        own = -0.5 * (self.correlations * variates).square().sum(dim=2, keepdim=True)
        extra = functional.pad(own, (0, 1) if is_mri else (1, 0), value=1.0)
        return torch.cat([variates * self.correlations.sqrt(), extra], dim=2)

    def variates(self, features: Tensor, *, is_mri: bool) -> Tensor:
        """The leading part of the descriptors of features that are centred already."""
        return features @ self.mixtures[0 if is_mri else 1] * self.correlations.sqrt()


def broad_and_fine(descriptors: Tensor) -> tuple[Tensor, Tensor]:
    """The leading variates, which mostly tell one zone from another, and the rest, which are particular to a gland."""
    return descriptors[..., :BROAD_VARIATES], descriptors[..., BROAD_VARIATES:-2]


def centred(features: Tensor, cover: Tensor) -> Tensor:
    """Features less their mean over the gland, which holds the stain and the scanner, and zero off the gland."""
    cover = cover[..., None]
    return (
        features - (features * cover).sum(dim=1, keepdim=True) / cover.sum(dim=1, keepdim=True).clamp_min(1)
    ) * cover


def _whitening(covariance: Tensor, shrinkage: float) -> Tensor:
    # The floor keeps a feature that never fired in training from swamping the rest when it does.
    scales = (covariance.diagonal() + 1e-3 * covariance.diagonal().mean()).rsqrt()
    values, vectors = torch.linalg.eigh(covariance * scales * scales[:, None])
    whitening: Tensor = scales[:, None] * vectors * (values.clamp_min(0) + shrinkage).rsqrt()
    return whitening
