"""The gland and its zones on a T2, with the doubts that go with them."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.gland.outlining import Outline, outline_gland
from prosregnet.gland.scan_checks import picture_reasons, plane_reasons
from prosregnet.gland.stack import PIXEL_MM, Stack, likely_on, stack_grid, stack_of
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.networks.storage import shipped_weights
from prosregnet.results.gland import DOUBTFUL, NOT_FOUND, OTHER_ZONE, PERIPHERAL_ZONE
from prosregnet.results.reasons import Reason

_FIELD_OF_VIEW_MM = (30, 600)
_MOST_SLICES = 250
_LEAST_CERTAINTY = 0.84
_WIDTHS_MM = (20.0, 100.0)


@dataclass(frozen=True, eq=False)
class FoundGland:
    """Masks on the T2's `grid`. They are empty where nothing was found."""

    grid: VolumeGrid
    gland: Mask
    peripheral: Mask
    """Where gland would be peripheral zone. It reaches beyond the outline, to divide one that was drawn."""
    certainty: float = 0.0
    """The Dice that the network expects of its outline."""
    scan_reasons: list[Reason] = field(default_factory=list)
    """Why the scan seems to be no axial T2 of a prostate. These hold whoever outlines it."""
    outline_reasons: list[Reason] = field(default_factory=list)

    @property
    def reasons(self) -> list[Reason]:
        return self.scan_reasons + self.outline_reasons

    @property
    def zones(self) -> Array:
        return zones_of(self.gland, self.peripheral)

    @property
    def volume_ml(self) -> float:
        return float(self.gland.sum() * self.grid.spacing_mm.prod() / 1000)


def zones_of(gland: Mask, peripheral: Mask) -> Array:
    return np.where(peripheral, np.uint8(PERIPHERAL_ZONE), np.uint8(OTHER_ZONE)) * gland


def find_gland(t2: Volume, device: str = "cpu", weights: Path | None = None, *, near: Mask | None = None) -> FoundGland:
    """`weights` is a folder written by `prosregnet train gland`. `near` is a mask on the T2 about which to look."""
    *sides, count = stack_grid(t2.grid).size
    if not (_FIELD_OF_VIEW_MM[0] <= min(sides) * PIXEL_MM <= max(sides) * PIXEL_MM <= _FIELD_OF_VIEW_MM[1]) or (
        count > _MOST_SLICES
    ):
        nothing = np.zeros(t2.grid.shape, bool)
        text = (
            f"The MRI spans {sides[0] * PIXEL_MM:.0f} × {sides[1] * PIXEL_MM:.0f} mm over {count} slices, which is no "
            "scan of a prostate. Check its voxel size, or crop it to the pelvis."
        )
        return FoundGland(t2.grid, nothing, nothing, 0.0, plane_reasons(t2.grid) or [Reason(code=NOT_FOUND, text=text)])
    stack = stack_of(t2)
    rough = None if near is None else resample(Volume(near, t2.grid), stack.grid, nearest=True)
    outline = outline_gland(
        stack, weights / "gland.safetensors" if weights else shipped_weights("gland"), device, rough
    )
    gland, peripheral = (likely_on(Volume(each, stack.grid), t2.grid) for each in (outline.gland, outline.peripheral))
    doubts = plane_reasons(t2.grid) or picture_reasons(t2.grid, stack, outline)
    return FoundGland(t2.grid, gland, peripheral, outline.certainty, doubts, _outline_reasons(stack, outline))


def _outline_reasons(stack: Stack, outline: Outline) -> list[Reason]:
    gland = outline.gland > 0.5
    if not gland.any():
        return [Reason(code=NOT_FOUND, text="No prostate was found on the MRI. Check that it is the axial T2.")]
    doubts = []
    if outline.certainty < _LEAST_CERTAINTY:
        doubts.append("The gland is hard to make out on this MRI. Check the outline that was found, on each slice.")
    width_mm = 2 * PIXEL_MM * math.sqrt(gland.sum(axis=(1, 2)).max() / math.pi)
    if not _WIDTHS_MM[0] <= width_mm <= _WIDTHS_MM[1]:
        doubts.append(f"The gland that was found is {width_mm:.0f} mm across. Check it, and the MRI's voxel size.")
    if gland[:, [0, -1]].any() or gland[:, :, [0, -1]].any():
        doubts.append("The gland that was found runs off the side of the MRI. Check that the scan is not cropped.")
    return [Reason(code=DOUBTFUL, text=text) for text in doubts]
