"""The page of an MR to ultrasound result."""

from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.palette import label_colours
from prosregnet.io.transforms.itk import transform_to_sitk
from prosregnet.io.volumes.volume import Volume, read_volume, resample
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.pictures import grey_window, picture_uri, svg_path, to_grey
from prosregnet.results.trus import (
    MR_FILE,
    MR_GLAND_FILE,
    MR_TARGETS_FILE,
    TRUS_GLAND_FILE,
    TRUS_ON_MR_FILE,
    TrusResult,
)

_SIDE_MM = 96.0
_SIDE_PX = 192
_OUTLINE_PX = 2
"""Outlines are smooth, so they are traced on pixels this many times as wide."""
_STEP_MM = 3.0
_SLICES = 23
_MOST_POINTS = 60
_COLOURS = {"trus_gland": "#ff9de2", "target": "#ff5a5a", "core": "#ffffff", "guide": "#ffb938", "landmark": "#f0e442"}


@dataclass(frozen=True)
class _Plane:
    """The LPS directions of the picture's right and down and of the next slice, and the words at their ends."""

    name: str
    axes: tuple[tuple[int, int, int], ...]
    sides: tuple[str, str]
    ends: tuple[str, str]
    steps: tuple[str, str]


_PLANES = (
    _Plane("Axial", ((1, 0, 0), (0, 1, 0), (0, 0, 1)), ("R", "L"), ("A", "P"), ("Apex", "Base")),
    _Plane("Sagittal", ((0, 1, 0), (0, 0, -1), (1, 0, 0)), ("A", "P"), ("Base", "Apex"), ("Right", "Left")),
    _Plane("Coronal", ((1, 0, 0), (0, 0, -1), (0, 1, 0)), ("R", "L"), ("Base", "Apex"), ("Front", "Back")),
)


def write_trus_report(result: TrusResult) -> None:
    record, errors_mm = result.record, {"landmark": result.record.landmark_errors_mm}
    errors_mm["guide"] = record.guide_errors_mm
    grids = [_grid(plane, np.array(record.gland_centre_lps)) for plane in _PLANES]
    points = []
    for kind in ("target", "core", "guide", "landmark"):
        for place, point in enumerate([each for each in record.points if each.kind == kind][:_MOST_POINTS]):
            ends_lps = np.array([point.mr_lps, result.transform.moving_to_fixed(point.trus_lps)])
            points.append(
                point.model_dump()
                | {
                    "places": [apply_affine(grid.lps_to_index, ends_lps).round(1).tolist() for grid in grids],
                    "miss_mm": errors_mm[kind][place] if kind in errors_mm else None,
                    "steered": kind == "landmark" and place in record.landmarks_that_steered,
                }
            )
    slices = _slices(result)
    write_page(
        result.folder / REPORT_FILE,
        "trus.html",
        title=record.id or "MR to ultrasound",
        record=record,
        planes=_PLANES,
        slices=slices,
        points=points,
        frame={"side_px": _SIDE_PX, "side_mm": _SIDE_MM, "step_mm": _STEP_MM, "slices": _SLICES},
        colours=_COLOURS | {"mr_gland": label_colours(["gland"], on_mri=True)["gland"]},
    )


def _grid(plane: _Plane, centre_lps: Array, side_px: int = _SIDE_PX) -> VolumeGrid:
    size = np.array([side_px, side_px, _SLICES])
    axes = np.array(plane.axes).T * [_SIDE_MM / side_px, _SIDE_MM / side_px, _STEP_MM]
    return VolumeGrid(tuple(size.tolist()), affine_from(axes, centre_lps - axes @ (size - 1) / 2))


def _slices(result: TrusResult) -> list[dict[str, list[str]]]:
    """For each plane, each layer's picture or outline on every slice."""
    files = {"mr": MR_FILE, "trus": TRUS_ON_MR_FILE}
    files |= {"mr_gland": MR_GLAND_FILE, "trus_gland": TRUS_GLAND_FILE, "target": MR_TARGETS_FILE}
    layers: list[dict[str, list[str]]] = [{} for _ in _PLANES]
    for layer, name in files.items():
        if not (result.folder / name).exists():
            continue
        volume = read_volume(result.folder / name)
        values = Volume(volume.array.astype(np.float32), volume.grid)
        through = transform_to_sitk(result.transform) if layer == "trus_gland" else None
        is_picture, centre_lps = layer in ("mr", "trus"), np.array(result.record.gland_centre_lps)
        grids = [_grid(plane, centre_lps, _SIDE_PX if is_picture else _SIDE_PX // _OUTLINE_PX) for plane in _PLANES]
        stacks = [resample(values, grid, nearest=False, transform=through) for grid in grids]
        window = grey_window(stacks[0][:, ::4, ::4])
        for plane, stack in zip(layers, stacks, strict=True):
            plane[layer] = [picture_uri(to_grey(each, window)) if is_picture else _outline(each) for each in stack]
    return layers


def _outline(shares: Array) -> str:
    lines = contour_generator(z=np.pad(shares, 1)).lines(0.5) if shares.max() > 0.5 else []
    # Every other corner is enough, but for a target of a few voxels.
    return svg_path((np.asarray(line)[:: 1 + (len(line) > 40)] - 0.5) * _OUTLINE_PX - 0.5 for line in lines)
