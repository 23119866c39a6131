"""The page of an MR to ultrasound result."""

from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.palette import label_colours
from prosregnet.io.volumes.volume import Volume, read_volume, resample
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.pictures import picture_uri, svg_path, to_grey
from prosregnet.results.trus import MR_FILE, MR_GLAND_FILE, TRUS_ON_MR_FILE, TrusResult

_SIDE_MM = 90.0
_SIDE_PX = 360
_SQUARE_PX = 60
# The LPS directions of a picture's right and down, and the letters at its left and right edges.
_PLANES = {
    "Axial": ((1, 0, 0), (0, 1, 0), "RL"),
    "Sagittal": ((0, 1, 0), (0, 0, -1), "AP"),
    "Coronal": ((1, 0, 0), (0, 0, -1), "RL"),
}


@dataclass(frozen=True)
class _Plane:
    name: str
    sides: str
    mr: str
    trus: str
    checkerboard: str
    outline: str


def write_trus_report(result: TrusResult) -> None:
    mr, trus = read_volume(result.folder / MR_FILE), read_volume(result.folder / TRUS_ON_MR_FILE)
    gland = read_volume(result.folder / MR_GLAND_FILE) if "mr_gland" in result.record.inputs else None
    centre = np.array(result.record.gland_centre_lps)
    write_page(
        result.folder / REPORT_FILE,
        "trus.html",
        title="MR to ultrasound",
        record=result.record,
        planes=[_plane(name, centre, mr, trus, gland) for name in _PLANES],
        side_mm=_SIDE_MM,
        side_px=_SIDE_PX,
        gland_colour=label_colours(["gland"], on_mri=True)["gland"] if gland else None,
    )


def _plane(name: str, centre_lps: Array, mr: Volume, trus: Volume, gland: Volume | None) -> _Plane:
    right, down, sides = _PLANES[name]
    axes = np.column_stack([right, down, np.cross(right, down)]) * _SIDE_MM / _SIDE_PX
    corner = centre_lps - axes[:, :2].sum(axis=1) * (_SIDE_PX - 1) / 2
    grid = VolumeGrid((_SIDE_PX, _SIDE_PX, 1), affine_from(axes, corner))

    def cut(volume: Volume) -> Array:
        return np.asarray(resample(Volume(volume.array.astype(np.float32), volume.grid), grid, nearest=False)[0])

    mr_grey, trus_grey = to_grey(cut(mr)), to_grey(cut(trus))
    odd = (np.indices(mr_grey.shape) // _SQUARE_PX).sum(axis=0) % 2
    outline = svg_path(np.asarray(line) for line in contour_generator(z=cut(gland)).lines(0.5)) if gland else ""
    pictures = [picture_uri(pixels) for pixels in (mr_grey, trus_grey, np.where(odd, trus_grey, mr_grey))]
    return _Plane(name, sides, pictures[0], pictures[1], pictures[2], outline)
