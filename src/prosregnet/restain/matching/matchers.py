"""Four ways to find the offset and angle between two square patches that are nearly aligned."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.restain.matching.features import as_bytes, edge_directions, local_contrast

DISTINCT_PEAK = 4.5
"""Standard deviations by which a correlation peak must stand out to be believed."""
_MAX_ANGLE_DEG = 6.0
_ANGLES = 360


class Match(NamedTuple):
    """What the fixed patch shows at its centre lies `offset_xy` from the moving patch's centre."""

    offset_xy: Array
    angle_rad: float
    """From the fixed patch to the moving one, positive from x towards y."""
    score: float
    is_distinct: bool


Matcher = Callable[[Array, Array], Match | None]


def match_shift(fixed: Array, moving: Array) -> Match:
    """Cross-correlation, by FFT, of local contrast of either sign and of edge directions."""
    side = len(fixed)
    spectra = fft.rfft2(np.stack([_unit_features(fixed), _unit_features(moving)]))
    cross = spectra[0].conj() * spectra[1]
    surfaces = fft.irfft2(np.stack([cross[0], cross[1] + cross[2]]), (side, side))
    reach = side // 4
    shifts = np.arange(-reach - 1, reach + 2)
    contrast, edges = surfaces.take(shifts, axis=1).take(shifts, axis=2)
    surface = max(contrast + edges, edges - contrast, key=lambda candidate: candidate.max()) / 2
    row, column = np.add(np.unravel_index(surface[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
    peak = float(surface[row, column])
    offset = np.array([column + _vertex(surface[row, column - 1 :]), row + _vertex(surface[row - 1 :, column])])
    rest = np.ones(surface.shape, bool)
    rest[max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5] = False
    is_distinct = peak > DISTINCT_PEAK * surface[rest].std() + 1e-6 and peak > 1.25 * surface[rest].max()
    return Match(offset - reach - 1, 0.0, peak, bool(is_distinct))


def match_fft(fixed: Array, moving: Array) -> Match:
    """The angle from the magnitude spectra, which a shift leaves unchanged, and the shift once it is undone."""
    unturned = match_shift(fixed, moving)
    polar = [_polar_spectrum(patch) for patch in (fixed, moving)]
    by_angle = fft.irfft((fft.rfft(polar[0], axis=0).conj() * fft.rfft(polar[1], axis=0)).sum(axis=1))
    reach = int(_MAX_ANGLE_DEG / 360 * _ANGLES)
    near = by_angle[np.arange(-reach - 1, reach + 2)]
    best = int(near[1:-1].argmax()) + 1
    angle_rad = (best + _vertex(near[best - 1 :]) - reach - 1) * 2 * np.pi / _ANGLES
    if abs(angle_rad) * len(fixed) < 1:  # Too slight to move the patch's edge.
        return unturned._replace(angle_rad=angle_rad)
    turn = cv2.getRotationMatrix2D(((len(fixed) - 1) / 2,) * 2, -np.degrees(angle_rad), 1)
    turned = match_shift(cv2.warpAffine(fixed, turn, fixed.shape, borderMode=cv2.BORDER_REFLECT), moving)
    return turned._replace(angle_rad=angle_rad) if turned.score > unturned.score else unturned


def match_ecc(fixed: Array, moving: Array) -> Match | None:
    """OpenCV's enhanced correlation coefficient, from blurred to sharp."""
    warp = np.eye(2, 3, dtype=np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-4)
    for sigma in (3.0, 1.0):
        pair = local_contrast(fixed, sigma), local_contrast(moving, sigma)
        try:
            score, warp = cv2.findTransformECC(*pair, warp, cv2.MOTION_EUCLIDEAN, criteria, None, 1)
        except cv2.error:  # How it says that it did not converge.
            return None
    return _match_from(warp, len(fixed), score, is_distinct=score > 0.2)


def match_sift(fixed: Array, moving: Array, *, filter_slopes: bool = False) -> Match | None:
    points, partners = sift_pairs(as_bytes(local_contrast(fixed)), as_bytes(local_contrast(moving)))
    if filter_slopes and len(points):
        # With the patches side by side, the lines that join true pairs are parallel.
        lines = partners - points + (len(fixed), 0)
        slopes = lines[:, 1] / lines[:, 0]
        parallel = np.abs(slopes - np.median(slopes)) < 0.02
        points, partners = points[parallel], partners[parallel]
    if len(points) < 3:
        return None
    warp, inliers = cv2.estimateAffinePartial2D(points, partners, ransacReprojThreshold=2.0)
    if warp is None:
        return None
    return _match_from(warp, len(fixed), float(inliers.mean()), is_distinct=inliers.sum() >= 5)


def sift_pairs(first: Array, second: Array) -> tuple[Array, Array]:
    """The (n, 2) key points of two 8-bit pictures that pass Lowe's ratio test."""
    sift = cv2.SIFT_create(3000, enable_precise_upscale=True)
    (points, descriptors), (partners, partner_descriptors) = (sift.detectAndCompute(p, None) for p in (first, second))
    found = []
    if len(points) and len(partners) > 1:
        nearest = cv2.BFMatcher().knnMatch(descriptors, partner_descriptors, k=2)
        found = [(points[a.queryIdx].pt, partners[a.trainIdx].pt) for a, b in nearest if a.distance < 0.85 * b.distance]
    pairs = np.unique(np.reshape(found, (-1, 2, 2)), axis=0)
    return pairs[:, 0].copy(), pairs[:, 1].copy()


MATCHERS: dict[str, Matcher] = {
    "fft": match_fft,
    "ecc": match_ecc,
    "sift": match_sift,
    "sift-enhanced": partial(match_sift, filter_slopes=True),
}


def _match_from(warp: Array, side: int, score: float, *, is_distinct: bool) -> Match:
    centre = np.full(2, (side - 1) / 2)
    offset = apply_affine(np.vstack([warp, [0, 0, 1]]), centre) - centre
    angle_rad = float(np.arctan2(warp[1, 0], warp[0, 0]))
    is_near = np.abs(offset).max() <= side / 4 and abs(np.degrees(angle_rad)) <= _MAX_ANGLE_DEG
    return Match(offset, angle_rad, float(score), bool(is_distinct and is_near))


def _unit_features(patch: Array) -> Array:
    features: Array = np.stack([local_contrast(patch), *edge_directions(patch)]) * _taper(len(patch))
    features[0] /= np.linalg.norm(features[0]) + 1e-6
    features[1:] /= np.linalg.norm(features[1:]) + 1e-6
    return features


@cache
def _taper(side: int) -> Array:
    from_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    ramp = np.sin(np.pi / 2 * np.minimum(from_edge / (side / 8), 1)) ** 2
    return np.outer(ramp, ramp).astype(np.float32)


def _polar_spectrum(patch: Array) -> Array:
    side = len(patch)
    windowed = local_contrast(patch) * cv2.createHanningWindow((side, side), cv2.CV_32F)
    magnitude = fft.fftshift(np.abs(fft.fft2(windowed, (2 * side, 2 * side))))
    polar: Array = cv2.warpPolar(magnitude, (side // 2, _ANGLES), (side, side), side / 2, cv2.INTER_LINEAR)
    evened: Array = polar / (polar.mean(axis=0) + 1e-6) - 1
    return evened[:, side // 8 :]


def _vertex(values: Array) -> float:
    """Where, from the second of three values, the parabola through them peaks."""
    before, peak, after = values[:3].tolist()
    curvature = before - 2 * peak + after
    return float(np.clip(0.5 * (before - after) / curvature, -0.5, 0.5)) if curvature < 0 else 0.0
