"""Guesses, from thumbnails, at how one slide lies on the other: any angle, scale and handedness."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, affine_from, apply_affine, pixel_centres, screen_turn
from prosregnet.restain.matching.features import as_bytes
from prosregnet.restain.matching.matchers import sift_pairs
from prosregnet.restain.matching.patches import SlidePair
from prosregnet.restain.matching.views import SlideView

_MIRROR = affine_from(np.diag([1.0, -1.0]))
_ANGLES, _HARMONICS = 64, 20
_RADII = np.arange(2, 20.1, 1.5)
_SEARCHED_EXTENT_PX = 76
# Both slides usually show the same tissue. Failing that, either may show as little as a quarter of the other's.
_LIKE_EXTENTS_PX = _SEARCHED_EXTENT_PX * 1.07 ** np.arange(-2, 3)
_SMALLER_EXTENTS_PX = _SEARCHED_EXTENT_PX * 1.07 ** np.arange(-10, -2)
_PIECES_TRIED = 3
_MAX_PLACES = 32_000
_MAX_EXTENT_RATIO = 8


def guesses(pair: SlidePair) -> Iterator[tuple[SlidePair, list[Array]]]:
    """Rounds of fixed-to-moving matrices, each with the tissue that it is about. The likelier rounds come first."""
    fixed, moving = pair.fixed, pair.moving
    yield pair, _disc_search(fixed, moving, _LIKE_EXTENTS_PX, _SEARCHED_EXTENT_PX)
    # A control tissue, a second copy or a lost fragment changes the extent of the whole.
    pieces = [view.largest_pieces(_PIECES_TRIED, 0.04 * view.area) or [view] for view in (fixed, moving)]
    if len(pieces[0]) * len(pieces[1]) > 1:
        for first, second in product(*pieces):
            yield SlidePair(first, second), _disc_search(first, second, _LIKE_EXTENTS_PX, _SEARCHED_EXTENT_PX)
    sizes_um = fixed.slide.pixel_size_um, moving.slide.pixel_size_um
    scale = sizes_um[0] / sizes_um[1] if sizes_um[0] and sizes_um[1] else 1.0
    yield pair, [np.eye(3), *guesses_at_scale(pair, scale)]
    for zoom, extents in ((1.8, _LIKE_EXTENTS_PX), (1, _SMALLER_EXTENTS_PX)):
        yield pair, _disc_search(fixed, moving, zoom * extents, zoom * _SEARCHED_EXTENT_PX)
        backwards = _disc_search(moving, fixed, zoom * extents, zoom * _SEARCHED_EXTENT_PX)
        yield pair, [np.linalg.inv(matrix) for matrix in backwards]
    yield pair, _key_point_search(fixed, moving)


def guesses_at_scale(pair: SlidePair, scale: float) -> list[Array]:
    """Looks for the smaller tissue within the larger, at `scale` moving pixels to a fixed one."""
    ratio = pair.moving.extent / scale / pair.fixed.extent
    if ratio < 1:
        return [np.linalg.inv(matrix) for matrix in guesses_at_scale(SlidePair(pair.moving, pair.fixed), 1 / scale)]
    if ratio > _MAX_EXTENT_RATIO:
        return []
    return _disc_search(pair.fixed, pair.moving, np.array([_SEARCHED_EXTENT_PX]), ratio * _SEARCHED_EXTENT_PX)


def _disc_search(first: SlideView, second: SlideView, extents_px: Array, searched_extent_px: float) -> list[Array]:
    """Looks for a few discs of the first slide, at each size, everywhere on the second.

    A disc is kept as the angular harmonics of its rings, so that one product tries it at every angle, and its
    complex conjugate is its mirror image.
    """
    picture, to_second = second.contrast(searched_extent_px)
    places = pixel_centres(*picture.shape[::-1]).reshape(-1, 2)
    places = places[(places.sum(axis=1) % 2 == 0) & second.has_tissue_at(apply_affine(to_second, places))]
    if not len(places):
        return []
    places = places[:: len(places) // _MAX_PLACES + 1]
    searched = _harmonics(picture, places)
    phases = np.outer(np.arange(_HARMONICS), np.arange(_ANGLES)) * 2 * np.pi / _ANGLES
    to_angles = np.stack([np.cos(phases), -np.sin(phases)], axis=1).reshape(-1, _ANGLES).astype(np.float32)
    anchors = _anchors(first)
    found: dict[bool, list[tuple[float, Array]]] = {False: [], True: []}
    for extent_px in extents_px:
        picture, to_first = first.contrast(extent_px)
        from_first = np.linalg.inv(to_first)
        centres = apply_affine(from_first, anchors)
        discs = _harmonics(picture, centres)
        for mirrored in found:
            products = (discs if mirrored else discs.conj()) @ searched.transpose(0, 2, 1)
            for centre, by_place in zip(centres, products.transpose(1, 2, 0), strict=True):
                strengths = np.ascontiguousarray(by_place).view(np.float32) @ to_angles
                lowest, highest, at_lowest, at_highest = cv2.minMaxLoc(strengths)
                # Contrast is seldom reversed, so that has to be the clearly better match.
                strength, (angle, place) = max((highest, at_highest), (-0.85 * lowest, at_lowest))
                linear = screen_turn(-360 * angle / _ANGLES) @ (_MIRROR if mirrored else np.eye(3))
                placed = affine_from(np.eye(2), places[place]) @ linear @ affine_from(np.eye(2), -centre)
                found[mirrored].append((strength, to_second @ placed @ from_first))
    return [matrix for side in found.values() for matrix in _best_distinct(side, anchors, 0.1 * second.extent)]


def _anchors(view: SlideView) -> Array:
    """The tissue nearest to its middle, and to the middle of each of its halves."""
    points = view.tissue_points
    middle = points.mean(axis=0)
    halves = [points[sign * (points[:, axis] - middle[axis]) >= 0] for axis in (0, 1) for sign in (-1, 1)]
    targets = [middle, *(half.mean(axis=0) for half in halves if len(half))]
    return np.array([points[np.linalg.norm(points - target, axis=1).argmin()] for target in targets])


def _harmonics(picture: Array, centres: Array) -> Array:
    """(harmonic, centre, ring), of unit length for each centre."""
    angles = np.arange(_ANGLES) * 2 * np.pi / _ANGLES
    x, y = (
        centres[:, axis, None].astype(np.float32) + np.outer(_RADII, wave(angles)).ravel().astype(np.float32)
        for axis, wave in enumerate((np.cos, np.sin))
    )
    rings = cv2.remap(picture, x, y, cv2.INTER_LINEAR).reshape(-1, _ANGLES)
    phases = np.outer(angles, np.arange(_HARMONICS))
    # The constant harmonic counts once where the others count twice.
    waves = (np.exp(-1j * phases) * np.r_[np.sqrt(0.5), np.ones(_HARMONICS - 1)]).astype(np.complex64)
    harmonics = (rings @ waves.view(np.float32)).view(np.complex64).reshape(len(centres), len(_RADII), -1)
    harmonics *= np.sqrt(_RADII, dtype=np.float32)[:, None]
    harmonics /= np.linalg.norm(harmonics, axis=(1, 2), keepdims=True) + 1e-6
    return np.ascontiguousarray(harmonics.transpose(2, 0, 1))


def _best_distinct(found: list[tuple[float, Array]], probes: Array, tolerance: float, count: int = 4) -> list[Array]:
    """A guess gains from others that put the probes in the same places."""
    strengths = np.array([strength for strength, _ in found])
    places = np.array([apply_affine(matrix, probes) for _, matrix in found])
    alike = np.linalg.norm(places[:, None] - places, axis=3).max(axis=2) < tolerance
    chosen: list[int] = []
    for index in np.argsort(-strengths * alike.sum(axis=1) ** 0.1):
        if not alike[index, chosen].any():
            chosen.append(index)
    return [found[index][1] for index in chosen[:count]]


def _key_point_search(fixed: SlideView, moving: SlideView) -> list[Array]:
    """SIFT finds a small field inside a large one, if the stains are alike."""
    (first, to_fixed), (second, to_moving) = (
        view.contrast(min(view.extent, 480), 1024, 1.2) for view in (fixed, moving)
    )
    first, second = as_bytes(first), as_bytes(second)
    flip = affine_from(np.diag([1.0, -1.0]), (0, len(second) - 1))
    matrices = []
    for picture, to_second in ((second, np.eye(3)), (second[::-1].copy(), flip)):
        points, partners = sift_pairs(first, picture)
        if len(points) >= 4:
            warp, inliers = cv2.estimateAffinePartial2D(points, partners, ransacReprojThreshold=4.0, maxIters=20_000)
            if warp is not None and inliers.sum() >= 4 and 0.05 < np.hypot(*warp[0, :2]) < 20:
                matrices.append(to_moving @ to_second @ np.vstack([warp, [0, 0, 1]]) @ np.linalg.inv(to_fixed))
    return matrices
