"""Choosing where each fragment lies and which of its edges were cut, by how well the seams meet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np
import scipy

from prosregnet.geometry.affine import Array, affine_from, apply_affine, resized_to_original, screen_turn
from prosregnet.geometry.outlines import moved_by
from prosregnet.histology.assembly.wedges import EDGE_POINTS, HALF, QUARTER, QUARTER_LEAD, Wedge, find_wedges
from prosregnet.histology.case.model import Position
from prosregnet.histology.inputs.sections import SectionInputs

SPANS_DEG: dict[Position, tuple[int, int]] = {
    "left-posterior": (0, QUARTER),
    "right-posterior": (90, QUARTER),
    "right-anterior": (180, QUARTER),
    "left-anterior": (270, QUARTER),
    "posterior": (0, HALF),
    "right": (90, HALF),
    "anterior": (180, HALF),
    "left": (270, HALF),
}
"""Where each starts, clockwise from the patient's left on an axial picture, and how far it reaches."""

_STATED_TURN_DEG = 15.0
_MISSING_QUARTER_COST = 4.0
# Across a seam: the spread of the logarithm of the two lengths, and what shape and colour are worth when they agree.
_LENGTH_SPREAD, _SHAPE_WORTH, _COLOUR_WORTH = 0.12, 3.0, 5.0
_LEAST_GAP_MM, _INSET_MM, _COLOUR_BLUR_MM = 0.15, 0.4, 0.6
_HALF_CENTRES = (0.35, 0.42, 0.5, 0.58, 0.65)


@dataclass(frozen=True, eq=False)
class Piece:
    inputs: SectionInputs
    position: Position | None
    pixel_mm: float

    def ways(self, span_deg: int, shared_centre: bool) -> list[Wedge]:
        """In millimetres. Beside quarters, a half's edge has their corners somewhere along it."""
        wedges = find_wedges(moved_by(affine_from(self.pixel_mm * np.eye(2)), self.inputs.gland), span_deg)
        if span_deg == HALF and shared_centre:
            wedges = [_centred_at(wedge, share) for wedge in wedges[:2] for share in _HALF_CENTRES]
        both = [*wedges, *(each.mirrored() for each in wedges)]
        return [each for each in both if self.inputs.entry.flip in (None, each.flip)]

    def colours_along(self, wedge: Wedge) -> Array:
        """(2, EDGE_POINTS): the stain's depth just inside each edge."""
        if self._stain is None:
            return np.zeros((2, EDGE_POINTS))
        chords = wedge.edges[:, -1] - wedge.edges[:, 0]
        inwards = chords[:, ::-1] * [[-1, 1], [1, -1]] * (-1 if wedge.flip else 1)
        inside = wedge.edges + _INSET_MM * (inwards / np.linalg.norm(inwards, axis=1, keepdims=True))[:, None]
        to_small = np.linalg.inv(resized_to_original(self._stain.shape[::-1], self.inputs.size))
        rows_and_columns = np.moveaxis(apply_affine(to_small, inside / self.pixel_mm), -1, 0)[::-1]
        return np.asarray(scipy.ndimage.map_coordinates(self._stain, rows_and_columns, order=1, mode="nearest"))

    @cached_property
    def _stain(self) -> Array | None:
        if self.inputs.thumbnail is None:
            return None
        size = np.ceil(np.multiply(self.inputs.size, self.pixel_mm / _COLOUR_BLUR_MM * 2)).astype(int)
        green = cv2.resize(self.inputs.thumbnail[..., 1], size.tolist(), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(green.astype(np.float32), (0, 0), 1))


@dataclass(frozen=True, eq=False)
class Layout:
    positions: tuple[Position, ...]
    wedges: list[Wedge]
    cost: float

    @property
    def seams(self) -> list[tuple[int, int]]:
        return _seams(self.positions)


class _Ways(NamedTuple):
    """The wedges of one fragment, with their edges' measures in arrays."""

    wedges: list[Wedge]
    profiles: Array
    seen: Array
    colours: Array


def upright_from(wedge: Wedge, position: Position) -> Array:
    """From a fragment's millimetres to the section's, with its inner corner at the origin."""
    mirror = affine_from(np.diag([-1 if wedge.flip else 1, 1]))
    edges = apply_affine(mirror, wedge.edges) @ (1, 1j)
    start_deg, span_deg = SPANS_DEG[position]
    wanted = np.exp(1j * np.radians([start_deg, start_deg + span_deg]))
    turn = screen_turn(np.angle(np.sum((edges[:, -1] - edges[:, 0]) / wanted), deg=True))
    return np.asarray(turn @ mirror @ affine_from(np.eye(2), -wedge.edges[0, 0]))


def likeliest_layouts(pieces: Sequence[Piece], most: int = 60) -> list[Layout]:
    """The best first. There are none if the stated positions overlap."""

    @cache
    def ways(number: int, span_deg: int, mixed: bool) -> _Ways:
        wedges = pieces[number].ways(span_deg, mixed)
        measures = (_profiles, attrgetter("seen"), pieces[number].colours_along)
        return _Ways(wedges, *(np.array([*map(measure, wedges)]) for measure in measures))

    found: list[Layout] = []
    for positions in _free_positions([piece.position for piece in pieces]):
        spans = [SPANS_DEG[each][1] for each in positions]
        seen = [ways(number, span, QUARTER in spans) for number, span in enumerate(spans)]
        choices = np.ix_(*(range(len(each.wedges)) for each in seen))
        each_missing = _MISSING_QUARTER_COST if len(pieces) > 1 else -QUARTER_LEAD
        costs = np.full([1] * len(pieces), each_missing * (360 - sum(spans)) / QUARTER)
        for piece, position, (wedges, *_), chosen in zip(pieces, positions, seen, choices, strict=True):
            costs = costs + np.array([each.cost + _turn_cost(piece, each, position) for each in wedges])[chosen]
        for one, next_one in _seams(positions):
            costs = costs + _seam_costs(seen[one], seen[next_one])[choices[one], choices[next_one]]
        for flat in np.argsort(costs, axis=None)[:most]:
            wedges = [each.wedges[n] for each, n in zip(seen, np.unravel_index(flat, costs.shape), strict=True)]
            found.append(Layout(positions, wedges, float(costs.flat[flat])))
    return sorted(found, key=lambda layout: layout.cost)[:most]


def quarters_of(position: Position) -> list[int]:
    start_deg, span_deg = SPANS_DEG[position]
    return [angle % 360 for angle in range(start_deg, start_deg + span_deg, QUARTER)]


def position_towards(direction: Array, span_deg: int) -> Position:
    """The quarter or half that lies most nearly that way from the centre of an upright section."""
    middles = {name: np.radians(start + span / 2) for name, (start, span) in SPANS_DEG.items() if span == span_deg}
    return max(middles, key=lambda name: direction @ [np.cos(middles[name]), np.sin(middles[name])])


def _free_positions(stated: Sequence[Position | None]) -> Iterator[tuple[Position, ...]]:
    for positions in product(*([each] if each else SPANS_DEG for each in stated)):
        taken = [quarter for each in positions for quarter in quarters_of(each)]
        if len(taken) == len(set(taken)):
            yield positions


def _seams(positions: Sequence[Position]) -> list[tuple[int, int]]:
    """Pairs of fragments in which the second edge of one lies against the first edge of the other."""
    pairs = permutations(range(len(positions)), 2)
    return [
        (one, other) for one, other in pairs if sum(SPANS_DEG[positions[one]]) % 360 == SPANS_DEG[positions[other]][0]
    ]


def _turn_cost(piece: Piece, wedge: Wedge, position: Position) -> float:
    if (stated_deg := piece.inputs.entry.rotation_deg) is None:
        return 0.0
    x, y = upright_from(wedge, position)[:2, 1]
    return float((((np.degrees(np.arctan2(x, y)) - stated_deg + 180) % 360 - 180) / _STATED_TURN_DEG) ** 2 / 2)


def _profiles(wedge: Wedge) -> Array:
    """Each edge as complex points along its chord and clockwise of it."""
    edges = wedge.edges @ (-1 if wedge.flip else 1, 1j)
    edges = edges - edges[:, :1]
    return np.asarray(edges * np.exp(-1j * np.angle(edges[:, -1:])))


def _seam_costs(before: _Ways, after: _Ways) -> Array:
    """Of each way to see one fragment, beside each way to see the next."""
    one, other = before.profiles[:, None, 1], after.profiles[None, :, 0]
    weights = (before.seen[:, None, 1] & after.seen[None, :, 0]) + 1e-6
    share = weights.mean(axis=-1)

    def varying(values: Array) -> Array:
        return np.asarray(values - np.average(np.broadcast_to(values, weights.shape), -1, weights, keepdims=True))

    def spread(values: Array) -> Array:
        return np.asarray(np.sqrt(np.average(varying(values) ** 2, -1, weights)))

    lengths = (np.log(one[..., -1].real / other[..., -1].real) / _LENGTH_SPREAD) ** 2
    loose_mm = np.hypot(spread(one.imag), spread(other.imag))
    shapes = np.log(np.hypot(spread((one - other).imag), _LEAST_GAP_MM) / np.hypot(loose_mm, _LEAST_GAP_MM))
    first, second = before.colours[:, None, 1], after.colours[None, :, 0]
    alike = np.average(varying(first) * varying(second), -1, weights) / (spread(first) * spread(second) + 1e-3)
    return np.asarray(2 * np.log1p(lengths / 3) + share * (_SHAPE_WORTH * shapes - _COLOUR_WORTH * alike.clip(0) ** 2))


def _centred_at(half: Wedge, share: float) -> Wedge:
    line = np.concatenate([half.edges[1, :0:-1], half.edges[0]])
    places = np.linspace(share, [1, 0], EDGE_POINTS).T * (len(line) - 1)
    edges = np.stack([np.interp(places, np.arange(len(line)), axis) for axis in line.T], axis=-1)
    seen = np.concatenate([half.seen[1, :0:-1], half.seen[0]])[np.rint(places).astype(int)]
    return Wedge(HALF, edges, seen, half.cost)
