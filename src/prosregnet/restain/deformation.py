"""A smooth field for serial sections, fitted to patch offsets from coarse to fine."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from prosregnet.geometry.affine import Array, pixel_centres
from prosregnet.geometry.fields import Field
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.progress import Progress
from prosregnet.restain.patches import PatchMatches, SlidePair

_NODES_ACROSS = 36
_STIFFNESS = 1.0
_MAX_SLOPE = 0.6
_UPSAMPLING = 4
_MIN_DISTINCT_SHARE = 0.1


def add_deformation(pair: SlidePair, transform: SlideTransform, progress: Progress) -> SlideTransform:
    """Goes on to finer levels for as long as their patches can still be matched."""
    downsamples = [pair.downsample_for(transform, extent_px) for extent_px in (256, 512, 1024)]
    while downsamples[-1] > pair.finest_downsample(transform):
        downsamples.append(max(downsamples[-1] / 3, pair.finest_downsample(transform)))
    levels: list[PatchMatches] = []
    for index, downsample in enumerate(downsamples):
        progress(index / len(downsamples), "Fitting the deformation")
        matches = pair.match(transform, downsample, side_px=48 if index < 3 else 96, count=700, overlap=0.6)
        if matches.is_distinct.sum() < max(8, _MIN_DISTINCT_SHARE * len(matches)):
            if index < 2:
                continue
            break
        matches = matches.where(matches.is_plausible)
        so_far = transform.field.at(matches.centres + matches.offsets) if transform.field else 0
        levels.append(replace(matches, offsets=matches.offsets + so_far))
        for stiffening in (1, 10, 100):
            warp = _fit_field(pair, pair.extent(transform), levels, _STIFFNESS * stiffening)
            if warp.steepest_slope() < _MAX_SLOPE:
                transform = replace(transform, field=warp)
                break
    return transform


def _fit_field(pair: SlidePair, extent: float, levels: list[PatchMatches], stiffness: float) -> Field:
    """Robust least squares with a bending penalty, on a grid that reaches well past the tissue.

    Each level counts by the inverse of its own scatter. Between scans of one section the finest prevails; between
    serial sections fine detail is no better than coarse, and they are averaged.
    """
    tissue = pair.fixed.tissue_points
    spacing = max(extent / _NODES_ACROSS, np.ptp(tissue, axis=0).max() / (3 * _NODES_ACROSS))
    margin = 10
    origin = tissue.min(axis=0) - margin * spacing
    columns, rows = (np.ceil(np.ptp(tissue, axis=0) / spacing).astype(int) + 2 * margin + 1).tolist()
    design = _bilinear_weights((np.concatenate([level.centres for level in levels]) - origin) / spacing, columns, rows)
    wanted = np.concatenate([level.offsets for level in levels])
    level_of = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
    penalty = stiffness * _roughness(columns, rows)
    trust = np.concatenate([level.scores / np.median(level.scores) for level in levels])
    scatters = np.array([level.downsample for level in levels])
    weights = trust * (scatters.min() / scatters[level_of]) ** 2
    for _ in range(3):
        weighted = design.T @ sparse.diags(weights)
        nodes = spsolve((weighted @ design + penalty).tocsc(), weighted @ wanted, permc_spec="MMD_AT_PLUS_A")
        misses = np.linalg.norm(design @ nodes - wanted, axis=1)
        scatters = np.array(
            [max(np.median(misses[level_of == n]), each.downsample / 6) for n, each in enumerate(levels)]
        )
        weights = trust * (scatters.min() / scatters[level_of] / (1 + (misses / (3 * scatters[level_of])) ** 2)) ** 2
    fine = cv2.resize(nodes.reshape(rows, columns, 2), None, fx=_UPSAMPLING, fy=_UPSAMPLING)
    fine = cv2.GaussianBlur(fine, (0, 0), _UPSAMPLING / 3)
    # Fade to nothing at the grid's border, beyond which only the affine applies.
    index = pixel_centres(*fine.shape[1::-1])
    from_border = np.minimum(index, index[-1, -1] - index) / (_UPSAMPLING * (margin - 2))
    fade = np.prod(np.sin(np.pi / 2 * np.minimum(from_border, 1)) ** 2, axis=2, keepdims=True)
    return Field.regular(origin + spacing * (0.5 / _UPSAMPLING - 0.5), spacing / _UPSAMPLING, fine * fade)


def _bilinear_weights(index_xy: Array, columns: int, rows: int) -> sparse.csr_matrix:
    corners = np.floor(index_xy).astype(int)[:, None] + np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    weights = np.prod(1 - np.abs(index_xy[:, None] - corners), axis=2)
    nodes = corners[..., 1] * columns + corners[..., 0]
    points = np.repeat(np.arange(len(index_xy)), 4)
    return sparse.csr_matrix((weights.ravel(), (points, nodes.ravel())), shape=(len(index_xy), columns * rows))


def _roughness(columns: int, rows: int) -> sparse.csr_matrix:
    """Thin-plate bending, with a little tension so that the field levels off away from the tissue."""

    def squared_difference(down: int, across: int) -> sparse.csr_matrix:
        parts = (sparse.csr_matrix(np.diff(np.eye(n), order, axis=0)) for n, order in ((rows, down), (columns, across)))
        operator = sparse.kron(*parts, format="csr")
        return operator.T @ operator

    bending = squared_difference(2, 0) + 2 * squared_difference(1, 1) + squared_difference(0, 2)
    return bending + 0.02 * (squared_difference(1, 0) + squared_difference(0, 1))
