"""What stands out from a slide's ground, which is glass, black, or glass padded with black."""

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask
from prosregnet.tissue.shapes import depth, grown, without_holes

# In grey levels.
_BRIGHTEST_BLACK, _BLACK_NOISE = 48, 12
_DIMMEST_GLASS, _MOST_GLASS_TINT, _FAINTEST_STAIN = 140, 40, 7.0
_SPARSE_SIDE = 256


def against_ground(rgb: Array) -> tuple[Mask, Mask]:
    """What can be seen, and the part of that which carries a stain. On black, they are the same."""
    channels = list(cv2.split(rgb))
    scanned = _off_black_ground(cv2.max(cv2.max(channels[0], channels[1]), channels[2]))
    if scanned.all():
        return _on_glass(channels, scanned)
    if _is_rimmed_with_glass(scanned, rgb):
        return _on_glass(channels, ~grown(~scanned, 2))  # The padding's blurred edge looks like tissue.
    return scanned, scanned


def is_cut_out(rgb: Array, tissue: Mask) -> bool:
    """Whether black lies right against the tissue."""
    beside = rgb[grown(tissue, 4) & ~tissue]
    return bool(len(beside) and np.median(beside.max(axis=1)) < _BRIGHTEST_BLACK)


def _off_black_ground(brightest: Array) -> Mask:
    """What is brighter than a dark ground that reaches the frame; everything, if there is none."""
    rim = np.concatenate([brightest[0], brightest[-1], brightest[:, 0], brightest[:, -1]])
    dark_rim = rim[rim < _BRIGHTEST_BLACK]
    if len(dark_rim) < 0.15 * len(rim):
        return np.ones(brightest.shape, bool)
    ground = float(np.median(dark_rim))
    sparse = brightest[::3, ::3]
    lit = sparse[sparse > ground + _BLACK_NOISE]
    contrast = float(np.median(lit)) - ground if len(lit) else 0.0
    return brightest > ground + max(_BLACK_NOISE, 0.3 * contrast)


def _is_rimmed_with_glass(scanned: Mask, rgb: Array) -> bool:
    """Tells a padded scan from a section that was cut out and laid on black."""
    step = -(-max(scanned.shape) // (2 * _SPARSE_SIDE))
    inward = depth(without_holes(np.ascontiguousarray(scanned[::step, ::step])))
    rim = (inward > 2) & (inward < 6)
    if not rim.any():
        return False
    channels = cv2.split(rgb[::step, ::step])
    darkest, brightest = np.minimum.reduce(channels), np.maximum.reduce(channels)
    white = np.percentile(darkest[::2, ::2][inward[::2, ::2] > 0], 98)
    return bool(np.mean((darkest[rim] > max(white - 15, 170)) & ((brightest - darkest)[rim] < 24)) > 0.5)


def _on_glass(channels: list[Array], scanned: Mask) -> tuple[Mask, Mask]:
    """What can be seen against the glass, and the part of that which carries a stain."""
    glass, noise = _glass_colour(channels, scanned)
    absorbed = [
        cv2.blur(cv2.convertScaleAbs(cv2.min(channel, level), alpha=-255 / level, beta=255), (3, 3))
        for channel, level in zip(channels, glass, strict=True)
    ]
    most = cv2.max(cv2.max(absorbed[0], absorbed[1]), absorbed[2])
    tint = most - cv2.min(cv2.min(absorbed[0], absorbed[1]), absorbed[2])
    floor = max(_FAINTEST_STAIN, 2.5 * noise)
    # Blur spreads a dark edge over the glass, so an edge lies at a share of the tissue beside it.
    nearby = cv2.dilate(most, np.ones((5, 5), np.uint8))
    visible = scanned & (most > floor) & (most > nearby // 3)
    stained = visible & (tint > 0.6 * floor) & (tint > most // 10)
    plain = visible & (most > 3 * floor)
    is_monochrome = np.count_nonzero(stained) < 0.2 * np.count_nonzero(plain) and (
        depth(plain).max() > 2 * depth(stained).max()
    )
    return (plain, plain) if is_monochrome else (visible, stained)


def _glass_colour(channels: list[Array], scanned: Mask) -> tuple[list[float], float]:
    """The commonest bright, even, nearly neutral colour, and its noise; white if there is none."""
    step = max(1, max(scanned.shape) // _SPARSE_SIDE)
    sparse = np.stack([channel[::step, ::step] for channel in channels])
    shades, where = sparse.min(axis=0), scanned[::step, ::step]
    unevenness = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    tint = sparse.max(axis=0) - shades
    candidates = where & (shades >= _DIMMEST_GLASS) & (tint <= _MOST_GLASS_TINT)
    if not candidates.any():
        return [255.0] * 3, 0.0
    candidates &= shades >= np.percentile(shades[candidates], 95) - 30
    # Scanners fill what they skipped with pure white, which is brighter than their glass.
    dimmer = candidates & (shades < 250) & (unevenness <= 4) & (tint <= 10)
    if np.count_nonzero(dimmer) > 0.03 * np.count_nonzero(where):
        candidates = dimmer
    counts = np.bincount(shades[candidates], 1 / (1.0 + unevenness[candidates]), minlength=256)
    shade = int(np.convolve(counts, [1, 2, 3, 2, 1], "same").argmax())
    is_glass = candidates & (np.abs(shades.astype(int) - shade) <= 6)
    noise = float(np.percentile(unevenness[is_glass], 25)) / 3
    return np.median(sparse[:, is_glass], axis=1).tolist(), min(noise, 5.0)
