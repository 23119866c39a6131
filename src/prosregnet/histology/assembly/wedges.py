"""Telling a fragment's cut edges from its capsule.

A quarter is a wedge of 90° and a half one of 180°. Each has two edges that run from the section's centre outwards.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy
import shapely

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, trace
from prosregnet.histology.inputs.gland_outline import main_pieces

QUARTER, HALF = 90, 180
EDGE_POINTS = 24
QUARTER_LEAD = 1.0
"""A lone piece is more often a quarter than a half."""

_NODES, _FINE = 48, 8
_SHORTLIST, _TRIED, _KEPT = 4000, 14, 7
# In sizes of the piece: how far a cut waves, the capsule bulges past its end, and the urethra takes off its corner.
_WAVINESS, _BULGE, _BITE = 0.04, 0.09, 0.3
_ANGLE_DEG, _CORNER_WORTH = 14.0, 3.0
_ROUNDEST_QUARTER, _SURELY_CUT = 0.91, -6.0
_BITE_NODES = (0, 2, 4, 7)
_LUMEN_DEPTH, _LUMEN_COST = 0.1, 4.0
"""Where the tissue lies further back than this from a cut's line, the cut has opened a lumen."""


@dataclass(frozen=True, eq=False)
class Wedge:
    """One way to see a fragment's outline."""

    span_deg: int
    edges: Array
    """(2, EDGE_POINTS, xy) in the outline's own frame. The tissue lies clockwise of the first, as seen on a screen."""
    seen: Array
    """Which of those points lie on tissue, and not across a lumen."""
    cost: float
    """About minus the log likelihood of these being the cuts."""
    flip: bool = False

    def mirrored(self) -> "Wedge":
        """The same edges, in a picture that must be flipped."""
        return replace(self, edges=self.edges[::-1], seen=self.seen[::-1], flip=not self.flip)


def find_wedges(outline: Region, span_deg: int) -> list[Wedge]:
    """The likeliest ways to see an outline as a quarter or a half, the best first."""
    body = shapely.multipolygons(main_pieces(outline))
    size = body.convex_hull.area**0.5
    hull, rim = (
        trace(each, count)[0] @ (1, 1j) / size for each, count in ((body.convex_hull, _NODES * _FINE), (body, 800))
    )
    ends, costs = _cut_runs(hull[::_FINE], span_deg)
    likeliest = np.argsort(costs)[:_SHORTLIST]
    ends, costs = ends[likeliest], costs[likeliest]
    sharpness, tree, wedges = _turns_deg(hull, _FINE), scipy.spatial.KDTree(_xy(rim)), []
    for _ in range(_TRIED):
        if np.isinf(costs[best := int(costs.argmin())]):
            break
        # The coarse nodes miss a corner by up to half their spacing.
        near = (ends[best, :, None] * _FINE + np.arange(-_FINE, _FINE + 1)) % len(hull)
        start, first_end, second_start, end = hull[near[np.arange(4), sharpness[near].argmax(axis=1)]]
        centre = (start + end) / 2 if span_deg == HALF else first_end
        if ends[best, 1] != ends[best, 2]:
            one, other = first_end - start, end - second_start
            centre = start + one * ((second_start - start) * other.conjugate()).imag / (
                (one * other.conjugate()).imag or 1
            )
        lines = np.linspace(centre, [end, start], EDGE_POINTS).T
        across = 1j * np.exp(1j * np.angle(lines[:, -1:] - centre))
        distances, nearest = tree.query(_xy(lines))
        depths, seen = ((rim[nearest] - lines) / across).real, distances < _LUMEN_DEPTH
        # A lumen is usual near the centre, but at the capsule a gap means that this is no cut.
        cost = costs[best] + _LUMEN_COST * (~seen * np.linspace(0, 2, EDGE_POINTS)).mean(axis=1).sum()
        wedges.append(Wedge(span_deg, _xy(lines + across * depths * seen) * size, seen, float(cost)))
        apart = np.abs((ends - ends[best] + _NODES // 2) % _NODES - _NODES // 2)
        costs = np.where((apart[:, [0, 3]].max(axis=1) <= 2) & (apart[:, 1:3].max(axis=1) <= 4), np.inf, costs)
    return sorted(wedges, key=lambda wedge: wedge.cost)[:_KEPT]


def is_quarter(outline: Region) -> bool:
    """Whether two cuts explain its shape far better than they do any whole section's."""
    hull = shapely.multipolygons(main_pieces(outline)).convex_hull
    if 4 * np.pi * hull.area / hull.length**2 > _ROUNDEST_QUARTER:
        return False
    # Either of a quarter's cuts would also pass for that of a half.
    as_quarter, as_half = (find_wedges(outline, span_deg)[0].cost for span_deg in (QUARTER, HALF))
    return as_quarter + as_half < _SURELY_CUT and as_quarter < as_half + QUARTER_LEAD


def _cut_runs(nodes: Array, span_deg: int) -> tuple[Array, Array]:
    """Every choice of the nodes at which the two cuts start and end, going round, and its cost."""
    count, steps = len(nodes), np.arange(len(nodes))
    ahead = nodes[(steps[:, None] + steps) % count] - nodes[:, None]
    chords = ahead[:, : count // 2]
    # For each start and length of a run, every node along its chord and across it.
    seen = ahead[:, None] * np.exp(-1j * np.angle(chords))[..., None]
    within = steps <= steps[: count // 2, None]
    waviness = (seen.imag**2 * within).sum(axis=2) / within.sum(axis=1) / _WAVINESS**2 / 2
    before, beyond = ((each / _BULGE) ** 2 / 2 for each in (seen.real.min(axis=2), seen.real.max(axis=2) - abs(chords)))
    corners = _CORNER_WORTH * np.clip(_turns_deg(nodes, 2) / 75, 0, 1)

    lengths = np.arange(count // 12, count // 2)
    start, first, bite, second = np.ix_(steps, lengths, *(([0], [0]) if span_deg == HALF else (_BITE_NODES, lengths)))
    first_end = (start + first) % count
    second_start = (first_end + bite) % count
    end = (second_start + second) % count
    costs = waviness[start, first] + before[start, first] - corners[start] - corners[end]
    if span_deg == HALF:
        costs = costs + beyond[start, first]
    else:
        bends_deg = np.angle(chords[second_start, second] / chords[start, first], deg=True)
        costs = costs + waviness[second_start, second] + beyond[second_start, second]
        costs = costs + ((bends_deg - QUARTER) / _ANGLE_DEG) ** 2 / 2 + (abs(chords[first_end, bite]) / _BITE) ** 2 / 2
        costs = costs + np.where(bite, waviness[first_end, bite] * 9 - _CORNER_WORTH / 3, -corners[first_end])
    return np.stack(np.broadcast_arrays(start, first_end, second_start, end), axis=-1).reshape(-1, 4), costs.ravel()


def _turns_deg(ring: Array, reach: int) -> Array:
    return np.asarray(np.angle((np.roll(ring, -reach) - ring) / (ring - np.roll(ring, reach)), deg=True))


def _xy(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1)
