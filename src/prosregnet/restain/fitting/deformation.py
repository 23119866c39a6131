"""The last steps of a deformable alignment, which depend on how fine the structure is that the slides share."""

from dataclasses import replace

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, pixel_centres
from prosregnet.geometry.fields import Field
from prosregnet.geometry.slide_transform import SlideTransform, grid_through
from prosregnet.restain.fitting.bending import Sightings, fit_bend
from prosregnet.restain.fitting.descent import FINEST_PX, NODES_ACROSS, STIFFNESS, Fit, descended
from prosregnet.restain.matching.features import edge_directions, local_contrast
from prosregnet.restain.matching.patches import SlidePair

_MIN_DISTINCT_SHARE = 0.1
_FLOW_LEVELS, _FLOW_STEPS = (128, 256), 6
"""More steps begin to match structures that only look alike."""
_FLOW_GAIN, _FLOW_DAMPING = 3.0, 0.2
_STEP_BLUR_PX, _FLOW_BLUR_PX = 2.0, 1.0
_FIELD_NODES_ACROSS = 144
_LEAST_SIZE_CHANGE = 0.2


def bent(pair: SlidePair, fit: Fit) -> Fit:
    """Smoothly, down to the finest structure that the slides share."""
    fit = descended(pair, fit, FINEST_PX)
    return replace(fit, transform=_through_fine_patches(pair, fit)) if fit.finest_shared == FINEST_PX else fit


def finished(pair: SlidePair, fit: Fit) -> SlideTransform:
    """With a finer field that cannot fold and ends without a jump."""
    transform, extent = fit.transform, pair.extent(fit.transform)
    if not (bend := transform.field):
        return transform
    spacing = bend.spacing / np.ceil(bend.spacing * _FIELD_NODES_ACROSS / extent)
    columns, rows = np.rint((np.array(bend.shifts.shape[1::-1]) - 1) * bend.spacing / spacing).astype(int) - 1
    nodes = bend.origin + spacing * (1 + pixel_centres(columns, rows))
    field = Field.regular(nodes[0, 0], spacing, _blurred(bend.at(nodes), bend.spacing / spacing / 4))
    if fit.finest_shared <= 256 and pair.full_extent(transform) > 400:
        for level in _FLOW_LEVELS:
            field = _flowed(pair, SlideTransform(transform.affine, field), field, extent / level)
    return SlideTransform(transform.affine, _unfolded(field).faded_out(0.1 * extent, 0.5 * extent))


def _through_fine_patches(pair: SlidePair, fit: Fit) -> SlideTransform:
    """Below the levels that can be held whole, patches lead on for as long as they can be matched."""
    transform, seen = fit.transform, fit.seen
    downsample, finest = pair.downsample_for(transform, FINEST_PX), pair.finest_downsample(transform)
    while downsample > 1.2 * finest:
        downsample = max(downsample / 3, finest)
        matches = pair.match(transform, downsample, side_px=96, count=700, overlap=0.6)
        if matches.is_distinct.sum() < max(8, _MIN_DISTINCT_SHARE * len(matches)):
            break
        matches = matches.where(matches.is_plausible)
        partners, misses = transform.fixed_to_moving(matches.centres + matches.offsets), matches.distances
        for _ in range(3):
            scatter = max(np.median(misses), downsample / 6)
            weights = 1 / (scatter * (1 + (misses / (3 * scatter)) ** 2)) ** 2
            with_these = seen + Sightings(matches.centres, partners, weights[:, None, None] * np.eye(2))
            transform = fit_bend(
                transform.affine, with_these, pair.extent(transform), NODES_ACROSS[FINEST_PX], STIFFNESS[FINEST_PX]
            )
            misses = np.linalg.norm(transform.fixed_to_moving(matches.centres) - partners, axis=1) / transform.scale
        seen = with_these
    return transform


def _flowed(pair: SlidePair, transform: SlideTransform, field: Field, downsample: float) -> Field:
    """Between distant sections, ducts and vessels change their shape. Small steps of Thirion's demons follow that."""
    (x, y), (width, height) = field.origin, np.ceil(np.ptp(field.nodes, axis=(0, 1)) / downsample).astype(int) + 2
    on_fixed, on_moving = (
        grid_through(to, (x, y), (width, height), downsample) for to in (np.asarray, transform.fixed_to_moving)
    )
    fixed = _features(pair.fixed.density_at(on_fixed, downsample))
    moving = _features(pair.polarity * pair.moving.density_at(on_moving, downsample * transform.scale))
    shared = cv2.dilate(pair.fixed.cover_at(on_fixed) * pair.moving.cover_at(on_moving), np.ones((7, 7), np.uint8))
    shared *= cv2.erode(
        (pair.fixed.contains(on_fixed) & pair.moving.contains(on_moving)).view(np.uint8), np.ones((5, 5))
    )
    pixels = pixel_centres(width, height).astype(np.float32)
    flow = np.zeros_like(pixels)
    for _ in range(_FLOW_STEPS):
        warped = cv2.remap(moving, pixels + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        miss, both = fixed - warped, fixed + warped
        across, down = (cv2.Sobel(both, cv2.CV_32F, *order, scale=1 / 16) for order in ((1, 0), (0, 1)))
        rate = _FLOW_GAIN * shared / (_summed(across * across + down * down + miss * miss / 4) + _FLOW_DAMPING)
        step = _blurred(cv2.merge([rate * _summed(across * miss), rate * _summed(down * miss)]), _STEP_BLUR_PX)
        flow = _blurred(flow + step, _FLOW_BLUR_PX)
    nodes = field.nodes
    moved = nodes + Field.regular((x, y), downsample, flow * downsample).at(nodes)
    inside = np.clip(moved, nodes[0, 0] + 1e-6, nodes[-1, -1] - 1e-6)
    return Field(field.node_to_frame, moved + field.at(inside) - nodes)


def _features(density: Array) -> Array:
    edges = [1.5 * each for each in edge_directions(density)]
    return np.asarray(cv2.merge([local_contrast(density, 0.55, floor=1.0), *edges]))


def _unfolded(field: Field) -> Field:
    """Smoothed only where it would crush or fold the tissue."""
    for sigma in np.geomspace(1, 30, 40):
        is_crushed = field.size_changes() < _LEAST_SIZE_CHANGE
        if not is_crushed.any():
            break
        around = np.minimum(6 * _blurred(np.pad(is_crushed, (0, 1)).astype(float), sigma) * sigma**2, 1)[..., None]
        field = Field(field.node_to_frame, field.shifts + around * (_blurred(field.shifts, sigma) - field.shifts))
    return field


def _summed(features: Array) -> Array:
    return np.asarray(cv2.transform(features, np.ones((1, 3), np.float32)))


def _blurred(picture: Array, sigma: float) -> Array:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE))
