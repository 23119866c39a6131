"""Finds the tissue in a picture of a section."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Picture = NDArray[Any]

_SHAPE_SIDE = 512
"""Shapes are judged at this size or less; the outline itself keeps the picture's resolution."""
_SMALLEST_FRAGMENT = 0.002
"""As a share of the largest: 3 mm² beside a whole-mount section."""


def find_tissue(rgb: NDArray[np.uint8]) -> Mask:
    """Every fragment of tissue, on a white, black, or black-padded white ground.

    Pen marks count only where tissue lies around them; dust, labels and slide edges do not count. On
    glass, lumens and tears are left open. All False if there is no tissue.
    """
    channels = list(cv2.split(rgb))
    brightest = cv2.max(cv2.max(channels[0], channels[1]), channels[2])
    darkest = cv2.min(cv2.min(channels[0], channels[1]), channels[2])
    scanned = _off_black_ground(brightest)
    if not scanned.any():
        return scanned
    if scanned.all() or _is_rimmed_with_glass(scanned, brightest, darkest):
        if not scanned.all():
            scanned = _grown(~scanned, 2) == 0  # The padding's blurred edge looks like tissue.
        visible, stained = _on_glass(channels, scanned)
    else:
        visible = stained = scanned
    seen = _without_labels(_reduced(stained), darkest)
    ink_kinds = [_reduced(kind & stained) for kind in _ink_kinds(channels, brightest, darkest)]
    region = _tissue_region(seen, ink_kinds, _reduced(_violet_or_brown(channels) & stained))
    tissue: Mask = visible & (cv2.resize(region, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0)
    return tissue


def _off_black_ground(brightest: Picture) -> Mask:
    """What is brighter than a dark ground that reaches the frame; everything, if there is none."""
    rim = np.concatenate([brightest[0], brightest[-1], brightest[:, 0], brightest[:, -1]])
    dark_rim = rim[rim < 48]
    if len(dark_rim) < 0.15 * len(rim):
        return np.ones(brightest.shape, bool)
    ground = float(np.median(dark_rim))
    sparse = brightest[::3, ::3]
    lit = sparse[sparse > ground + 12]
    contrast = float(np.median(lit)) - ground if len(lit) else 0.0
    return brightest > ground + max(12.0, 0.3 * contrast)


def _is_rimmed_with_glass(scanned: Mask, brightest: Picture, darkest: Picture) -> bool:
    """Tells a padded scan from a section that was cut out and laid on black."""
    step = -(-max(scanned.shape) // _SHAPE_SIDE)
    outline = np.zeros_like(scanned[::step, ::step], np.uint8)
    contours, _ = cv2.findContours(scanned[::step, ::step].astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(outline, contours, -1, (1,), cv2.FILLED)
    depth = cv2.distanceTransform(np.pad(outline, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rim = (depth > 2) & (depth < 6)
    if not rim.any():
        return False
    high, low = brightest[::step, ::step][rim], darkest[::step, ::step][rim]
    white = np.percentile(darkest[::step, ::step][outline > 0], 98)
    return bool(np.mean((low > max(white - 15, 170)) & (high - low < 24)) > 0.5)


def _on_glass(channels: list[Picture], scanned: Mask) -> tuple[Mask, Mask]:
    """What can be seen against the glass, and the part of that which carries a stain."""
    glass, noise = _glass_colour(channels, scanned)
    absorbed = [
        cv2.blur(cv2.convertScaleAbs(cv2.min(channel, level), alpha=-255 / level, beta=255), (3, 3))
        for channel, level in zip(channels, glass, strict=True)
    ]
    most = cv2.max(cv2.max(absorbed[0], absorbed[1]), absorbed[2])
    tint = most - cv2.min(cv2.min(absorbed[0], absorbed[1]), absorbed[2])
    floor = max(7.0, 2.5 * noise)
    # Blur spreads a dark edge over the glass, so an edge lies at a share of the tissue beside it.
    nearby = cv2.dilate(most, np.ones((5, 5), np.uint8))
    visible = scanned & (most > floor) & (most > nearby // 3)
    stained = visible & (tint > 0.6 * floor) & (tint > most // 10)
    plain = visible & (most > 3 * floor)
    is_monochrome = np.count_nonzero(stained) < 0.2 * np.count_nonzero(plain) and (
        _depth(_reduced(plain)).max() > 2 * _depth(_reduced(stained)).max()
    )
    return (plain, plain) if is_monochrome else (visible, stained)


def _glass_colour(channels: list[Picture], scanned: Mask) -> tuple[list[float], float]:
    """The commonest bright, even, nearly neutral colour, and its noise; white if there is none."""
    step = max(1, max(scanned.shape) // 256)
    sparse = np.stack([channel[::step, ::step] for channel in channels])
    shades, where = sparse.min(axis=0), scanned[::step, ::step]
    unevenness = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    tint = sparse.max(axis=0) - shades
    candidates = where & (shades >= 140) & (tint <= 40)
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


def _ink_kinds(channels: list[Picture], brightest: Picture, darkest: Picture) -> list[Mask]:
    """Colours of marker pens that H&E does not have: green, blue, red or orange, and black."""
    red, green, blue = channels
    return [
        (cv2.subtract(green, red) > 10) & (cv2.subtract(blue, green) < 25),
        (cv2.subtract(blue, red) > 45) & (cv2.subtract(red, green) < 12),
        (cv2.subtract(red, blue) > 90) & (cv2.subtract(blue, green) < 22),
        (brightest < 90) & (brightest - darkest < 25),
    ]


def _violet_or_brown(channels: list[Picture]) -> Mask:
    """The colours of a violet pen and of hair, which dense nuclei and immunostains have too."""
    red, green, blue = channels
    violet = (cv2.subtract(blue, green) > 70) & (cv2.subtract(blue, red) > 25) & (green < 130)
    brown = (cv2.subtract(red, blue) > 15) & (green > blue) & (blue < 170)
    return np.asarray(violet | brown, bool)


def _without_labels(seen: Picture, darkest: Picture) -> Picture:
    """A paper label is a rectangle of even colour, beside something else."""
    shades = cv2.resize(darkest, seen.shape[::-1], interpolation=cv2.INTER_AREA)
    is_even = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 8
    rest = seen.copy()
    for contour in cv2.findContours(seen, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area = cv2.contourArea(contour)
        if area > max(0.005 * seen.size, 0.93 * np.prod(cv2.minAreaRect(contour)[1])):
            inside = cv2.drawContours(np.zeros_like(seen), [contour], -1, (1,), cv2.FILLED) > 0
            if (is_even & seen)[inside].mean() > 0.5:
                rest[inside] = 0
    return rest if rest.sum() > 0.05 * seen.sum() else seen


def _tissue_region(seen: Picture, ink_kinds: list[Picture], doubtful: Picture) -> Picture:
    """A region that hugs the broad stained bodies, and leaves out specks and thin lines.

    What has a `doubtful` colour is left out only where it is narrow and lies beside a broad body.
    """
    depth = _depth(_closed(seen, 2))
    if depth.max() < 0.012 * max(seen.shape):
        return np.zeros_like(seen)
    heart = depth > 0.4 * depth.max()
    is_broad = depth.max() > 0.04 * max(seen.shape)
    ink = np.zeros_like(seen)
    for marked in ink_kinds:
        # Other stains do have these colours: trichrome is blue, and so is DAPI.
        if not is_broad or np.mean(marked[heart]) < 0.3:
            ink |= marked
    radius = float(depth.max())
    if is_broad and doubtful.any() and np.mean(doubtful[heart]) < 0.3:
        stroke = round(0.15 * radius)
        ink |= doubtful & (1 - _grown(depth > stroke, stroke + 1))
    clean = seen & (1 - _grown(ink, 1))
    thin = max(1, round(0.02 * radius))
    solid = _closed(clean, max(2, round(0.03 * radius)))
    if ink.any():
        solid |= _grown(ink, 2) & _closed(_large_parts(solid, 0), max(6, round(0.1 * radius)))
    bodies = _large_parts((_depth(solid) > thin).astype(np.uint8), thin)
    return _grown(solid & _grown(bodies, 3 * thin), 2)


def _large_parts(cores: Picture, thin: int) -> Picture:
    """Drops specks, and strips such as a coverslip's edge that are long and nowhere broad."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cores)
    if count == 1:
        return cores
    areas = stats[:, cv2.CC_STAT_AREA].astype(float)
    areas[0] = 0
    breadth = np.zeros(count, np.float32)
    np.maximum.at(breadth, labels.ravel(), _depth(cores).ravel())
    length = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT])
    is_strip = (length > 12 * (breadth + thin)) & (breadth < 0.15 * breadth.max())
    is_speck = areas + 2 * thin * length < _SMALLEST_FRAGMENT * areas.max()
    keep = ~is_strip & ~is_speck
    keep[0] = False
    return np.asarray(keep[labels], np.uint8)


def _reduced(mask: Mask) -> Picture:
    factor = -(-max(mask.shape) // _SHAPE_SIDE)
    size = max(1, mask.shape[1] // factor), max(1, mask.shape[0] // factor)
    shares = cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    return np.asarray(shares > 100, np.uint8)


def _depth(mask: Picture) -> Picture:
    return np.asarray(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3))[1:-1, 1:-1]


def _disc(radius: int) -> Picture:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1)))


def _grown(mask: Picture, radius: int) -> Picture:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _disc(radius)))


def _closed(mask: Picture, radius: int) -> Picture:
    padded: Picture = cv2.morphologyEx(np.pad(mask, radius), cv2.MORPH_CLOSE, _disc(radius), borderValue=(0,))
    return padded[radius:-radius, radius:-radius]
