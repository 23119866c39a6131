"""How likely a section is to have been cut on a plane, as logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.cutting.profiles import RAYS, Profiles, profile_of
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs

# How far a section's outline differs from the MRI's: in mean radius, and in each harmonic from the second on.
_SIZE_MM, _SIZE_SHARE = 0.45, 0.02
_HARMONICS_MM = np.array([0.55, 0.4, 0.32, 0.28, 0.25])
_ORDERS = np.arange(2, 2 + len(_HARMONICS_MM))
_TAIL = 6.0
"""Degrees of freedom, so that one torn section does not decide for all."""
_INDEPENDENT_SHADES = 30.0
_TURN_SPREAD_DEG = 7.0
_SCALE_STEPS = np.exp(np.linspace(-0.24, 0.24, 25))
_OWN_SCALE_COST = 2.5


@dataclass(frozen=True, eq=False)
class Specimen:
    """Its sections in the case's order."""

    profiles: Profiles
    """Radii are in millimetres on the slide where `is_to_scale`, and otherwise in pixels."""
    is_oriented: Array
    is_to_scale: bool

    @classmethod
    def of(cls, sections: Sequence[SectionInputs], orientations: Sequence[Orientation | None]) -> "Specimen":
        found = [profile_of(each, turn or Orientation()) for each, turn in zip(sections, orientations, strict=True)]
        radii, shades = map(np.array, zip(*found, strict=True))
        is_to_scale = all(each.pixel_size_um for each in sections)
        radii *= [[(each.pixel_size_um or 0) / 1000 if is_to_scale else 1] for each in sections]
        return cls(Profiles(radii, shades), np.array([each is not None for each in orientations]), is_to_scale)

    def scales(self, widest_radius_mm: float) -> Array:
        """Those to try, from its radii to the MRI's millimetres."""
        if self.is_to_scale:
            return np.asarray(1.1 * _SCALE_STEPS)
        return np.asarray(0.92 * widest_radius_mm / self.profiles.radii.mean(axis=1).max() * _SCALE_STEPS)

    def likeness(self, planes: Profiles, scales: Array) -> Array:
        """(section, scale, plane). One more scale at the end stands for each section's having a scale of its own."""
        sizes, plane_sizes = self.profiles.radii.mean(axis=1), planes.radii.mean(axis=1)
        misses_mm = sizes[:, None, None] * scales[:, None] - plane_sizes
        by_size = -(_TAIL + 1) / 2 * np.log1p(misses_mm**2 / (_SIZE_MM**2 + (_SIZE_SHARE * plane_sizes) ** 2) / _TAIL)
        by_size = np.pad(by_size, [(0, 0), (0, 1), (0, 0)], constant_values=-_OWN_SCALE_COST)
        by_look = [self._looks(number, planes) for number in range(len(sizes))]
        return np.asarray(by_size + np.array(by_look)[:, None])

    def _looks(self, number: int, planes: Profiles) -> Array:
        radii, shades = (each[number] for each in self.profiles)
        if self.is_oriented[number]:
            steps = np.arange(-2, 3)
            priors = -((steps * 360 / RAYS / _TURN_SPREAD_DEG) ** 2) / 2
            ways = (np.arange(RAYS) + steps[:, None]) % RAYS
        else:
            turned = (np.arange(RAYS) + np.arange(RAYS)[:, None]) % RAYS
            ways, priors = np.vstack([turned, turned[:, ::-1]]), np.zeros(2 * RAYS)
        own, theirs = (
            np.fft.rfft(each / (each.mean(axis=1, keepdims=True) + 1e-6))[:, _ORDERS] * 2 / RAYS
            for each in (radii[ways], planes.radii)
        )
        # A small plane must not win merely because its misses are small in millimetres.
        size_mm = np.maximum(planes.radii.mean(axis=1), 16)
        squares = (np.abs((own[:, None] - theirs) * size_mm[:, None] / _HARMONICS_MM) ** 2).sum(axis=-1)
        by_shape = -(_TAIL / 2 + len(_ORDERS)) * np.log1p(squares / _TAIL)
        # Lumina are bright in both, and stroma and cancer dark.
        alike = (shades[ways].reshape(len(ways), -1) @ planes.shades.reshape(len(size_mm), -1).T).clip(0, 0.95)
        by_shade = -_INDEPENDENT_SHADES / 2 * np.log1p(-(alike**2))
        return np.asarray(np.logaddexp.reduce(by_shape + by_shade + priors[:, None], axis=0))
