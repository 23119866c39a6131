"""A made-up prostate, described by functions of position, from which an MRI and sections can both be drawn."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from prosregnet.geometry.affine import Array

HALF_AXES_MM = np.array([24.0, 19.0, 19.0])


@dataclass(frozen=True)
class Tissue:
    """What lies at some points. All but `depth_mm` run from 0 to 1."""

    depth_mm: Array
    """Roughly the distance inside the capsule; negative outside it."""
    glandular: Array
    """The share of fluid-filled lumen, which is white on a slide and bright on T2."""
    urethra: Array
    tumour: Array


class Anatomy:
    """A gland centred on the origin of LPS, with a tumour at the back of the patient's left side."""

    def __init__(self, seed: int) -> None:
        generator = np.random.default_rng(seed)
        self._lobes = generator.normal(0, 0.025, (3, 2))
        self._texture = ndimage.gaussian_filter(generator.normal(size=(48, 48, 48)), 1.3, mode="wrap")
        self._texture /= self._texture.std()
        sides = np.resize([-1, 1], 10)
        self._nodules_mm = np.column_stack(
            [sides * generator.uniform(5, 13, 10), generator.uniform(-10, 1, 10), np.linspace(-10, 12, 10)]
        )
        self._nodule_radii_mm = generator.uniform(3, 5.5, 10)
        self._nodule_lumens = generator.choice([0.08, 0.8, 0.9], 10)
        self.tumour_centre_mm = np.array([12.0, 9.0, 0.0])

    def at(self, lps: Array) -> Tissue:
        left, posterior, superior = np.moveaxis(lps, -1, 0)
        texture = ndimage.map_coordinates(self._texture, [left, posterior, superior], order=1, mode="grid-wrap")
        depth_mm = self._depth_mm(left, posterior, superior)

        # The urethra is a chevron that points forward, and runs forward towards the base.
        bend = posterior - 1.5 + 0.2 * superior
        urethra = expit(8 * (1 - np.hypot(left / 3.2, (bend - 0.9 * np.abs(left)) / 1.3)))
        inner = np.hypot(left / (15.5 + 0.25 * superior), (posterior + 5) / (11.5 + 0.2 * superior))
        glandular = 0.3 + 0.45 * expit(14 * (inner - 1)) + 0.1 * texture
        for centre, radius, lumen in zip(self._nodules_mm, self._nodule_radii_mm, self._nodule_lumens, strict=True):
            glandular += (lumen - glandular) * expit(3 * (radius - np.linalg.norm(lps - centre, axis=-1)))
        stroma = np.maximum.reduce(
            [
                np.exp(-(((inner - 1) / 0.06) ** 2)),
                np.exp(-((left / 2.5) ** 2)) * expit(3 - bend),
                expit(5 - depth_mm) * expit(-(posterior + 9)),
            ]
        )
        reach = np.linalg.norm((lps - self.tumour_centre_mm) / [7, 4.8, 9], axis=-1)
        tumour = expit(14 * (1 + 0.08 * texture - reach)) * expit(6 * (depth_mm - 0.3))
        return Tissue(depth_mm, np.clip(glandular * (1 - 0.9 * stroma) * (1 - tumour), 0, 1), urethra, tumour)

    def _depth_mm(self, left: Array, posterior: Array, superior: Array) -> Array:
        # Wider at the back and the base, with a groove for the rectum.
        x = left / (HALF_AXES_MM[0] * (1 + 0.006 * posterior + 0.008 * superior))
        y = (posterior + 2.5 * np.exp(-((left / 9) ** 2)) * expit(posterior / 3)) / HALF_AXES_MM[1]
        angle = np.arctan2(y, x)
        lumps = sum(
            cos * np.cos(order * angle + superior / 12) + sin * np.sin(order * angle)
            for order, (cos, sin) in enumerate(self._lobes, start=2)
        )
        radius = np.hypot(np.hypot(x, y) / (1 + lumps), superior / HALF_AXES_MM[2])
        depth_mm: Array = (1 - radius) * HALF_AXES_MM[1]
        return depth_mm
