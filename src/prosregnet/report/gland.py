"""The page of a gland that was found."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contourpy import contour_generator
from scipy import ndimage

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.planes import AxialStack
from prosregnet.io.volumes.volume import Volume
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.pictures import grey_window, picture_uri, svg_path, to_grey
from prosregnet.results.gland import PERIPHERAL_ZONE, GlandRecord

_SIDE_PX = 320
_MARGIN_MM = 30.0
_SLICES_BEYOND = 2
_MOST_SLICES = 40


@dataclass(frozen=True)
class _Slice:
    index: int
    picture: str
    gland: str
    peripheral: str


def write_gland_report(record: GlandRecord, t2: Volume, zones: Array, folder: Path) -> None:
    """Shows the slices that hold gland and two beyond each end, where gland that was missed would lie."""
    stack = AxialStack(t2.grid)
    scan, labels = stack.view(t2.array), stack.view(zones)
    places = np.argwhere(labels if labels.any() else np.ones_like(labels))
    first, last = places.min(axis=0), places.max(axis=0)
    side_mm = float(((last - first)[:0:-1] * stack.pixel_mm).max() + _MARGIN_MM)
    steps_mm = (np.arange(_SIDE_PX) - (_SIDE_PX - 1) / 2) * side_mm / _SIDE_PX
    offsets = apply_affine(np.linalg.inv(stack.pixel_to_plane), np.stack(np.meshgrid(steps_mm, steps_mm), axis=-1))
    points = np.moveaxis(offsets[..., ::-1] + (first + last)[1:] / 2, -1, 0)

    def cut(pixels: Array) -> Array:
        return np.asarray(ndimage.map_coordinates(pixels.astype(np.float32), points, order=1))

    def outline(mask: Array) -> str:
        return svg_path(np.asarray(line) for line in contour_generator(z=np.pad(cut(mask), 1)).lines(0.5))

    indices = range(max(first[0] - _SLICES_BEYOND, 0), min(last[0] + _SLICES_BEYOND + 1, stack.count))
    indices = indices[:: -(-len(indices) // _MOST_SLICES)][:: 1 if stack.ascends else -1]
    cuts = {index: cut(scan[index]) for index in indices}
    window = grey_window(np.stack(list(cuts.values())))
    slices = [
        _Slice(
            index,
            picture_uri(to_grey(pixels, window)),
            outline(labels[index] > 0),
            outline(labels[index] == PERIPHERAL_ZONE),
        )
        for index, pixels in cuts.items()
    ]
    write_page(
        folder / REPORT_FILE,
        "gland.html",
        title="Gland and zones",
        record=record,
        slices=slices,
        side_mm=side_mm,
        side_px=_SIDE_PX,
    )
