"""Descriptors that are alike where a section and an MRI slice show the same tissue.

They are the canonical variates of the two sides' frozen ImageNet features: for each side, the mixtures of features
that best agree with the other side's at points that people matched.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.networks.arrays import DeviceArray, library_of, sent
from prosregnet.networks.histology.textures import TEXTURE_CHANNELS

BROAD_VARIATES = 16


@dataclass(frozen=True, eq=False)
class Matcher:
    mixtures: DeviceArray
    """(2, TEXTURE_CHANNELS, variates), for the MRI and then the section."""
    correlations: DeviceArray

    @classmethod
    def from_covariance(cls, covariance: Array, variates: int, shrinkage: float) -> Self:
        """From the covariance of the MRI's features followed by the section's, at matching places."""
        of_mri = _whitening(covariance[:TEXTURE_CHANNELS, :TEXTURE_CHANNELS], shrinkage)
        of_section = _whitening(covariance[TEXTURE_CHANNELS:, TEXTURE_CHANNELS:], shrinkage)
        left, correlations, right = np.linalg.svd(
            of_mri.T @ covariance[:TEXTURE_CHANNELS, TEXTURE_CHANNELS:] @ of_section
        )
        return cls(np.stack([of_mri @ left, of_section @ right.T])[..., :variates], correlations[:variates])

    def on(self, device: str) -> "Matcher":
        return Matcher(sent(self.mixtures, device), sent(self.correlations, device))

    def descriptors(self, features: DeviceArray, cover: DeviceArray, *, is_mri: bool) -> DeviceArray:
        """From (n, places, channels) features. An MRI's descriptor times a section's is the log odds of a match."""
        xp, variates = library_of(cover), centred(self.variates(features, is_mri=is_mri), cover)
        own = -0.5 * variates**2 @ self.correlations[:, None]
        extra = [own, xp.ones_like(own)]
        return xp.concatenate([variates, *(extra if is_mri else extra[::-1])], axis=2)

    def variates(self, features: DeviceArray, *, is_mri: bool) -> DeviceArray:
        """The leading part of the descriptors, where the features are centred already."""
        return features @ self.mixtures[0 if is_mri else 1] * self.correlations**0.5


def broad_and_fine(descriptors: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """The leading variates, which mostly tell one zone from another, and the rest, which are particular to a gland."""
    return descriptors[..., :BROAD_VARIATES], descriptors[..., BROAD_VARIATES:-2]


def centred(features: DeviceArray, cover: DeviceArray) -> DeviceArray:
    """Features less their mean over the gland, which holds the stain and the scanner, and zero off the gland."""
    shares = cover / cover.sum(axis=1, keepdims=True).clip(min=1)
    return (features - shares[:, None] @ features) * cover[..., None]


def _whitening(covariance: Array, shrinkage: float) -> Array:
    # The floor keeps a feature that never fired in training from swamping the rest when it does.
    scales = (covariance.diagonal() + 1e-3 * covariance.diagonal().mean()) ** -0.5
    values, vectors = np.linalg.eigh(covariance * scales * scales[:, None])
    whitening: Array = scales[:, None] * vectors * (values.clip(min=0) + shrinkage) ** -0.5
    return whitening
