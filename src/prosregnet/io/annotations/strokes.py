"""Outlines that were drawn in several strokes, in any order and direction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from prosregnet.geometry.affine import Array
from prosregnet.io.annotations.shapes import LOOP_GAP, Mark, Outline, mark_along, outline_or_mark

_PEN_SLIP = 0.25
"""How far apart two strokes may end and still join, as a share of the span of the wider."""
_NEIGHBOURS = 6


class Stroke(NamedTuple):
    text: str
    """Often only one stroke of an outline has it."""
    points: Array

    @property
    def gap(self) -> float:
        return float(np.hypot(*(self.points[-1] - self.points[0])))

    @property
    def steps(self) -> Array:
        return np.asarray(np.hypot(*np.diff(self.points, axis=0).T))

    @property
    def is_polygon(self) -> bool:
        """Whether its gap is like any other edge, as scripts leave the last one out."""
        return len(self.points) > 2 and self.gap <= 2 * self.steps.max()

    @property
    def shape(self) -> Outline | Mark:
        """A line that goes less than half way round says nothing of where the rest would be."""
        is_open = not self.is_polygon and self.gap > self.steps.sum() / 2
        return mark_along(self.points) if is_open else outline_or_mark(self.points)


def join_strokes(strokes: Sequence[Stroke]) -> list[tuple[str, Outline | Mark]]:
    loose = [stroke for stroke in strokes if stroke.gap]
    joined = [stroke for stroke in strokes if not stroke.gap]
    partner = _pair_ends(loose)
    seen: set[int] = set()
    # A chain that stays open must be walked from one of its free ends, so those come first.
    for start in sorted(range(2 * len(loose)), key=partner.__contains__):
        chain: list[Stroke] = []
        end: int | None = start
        while end is not None and end // 2 not in seen:
            seen.add(end // 2)
            stroke = loose[end // 2]
            chain.append(stroke._replace(points=stroke.points[:: -1 if end % 2 else 1]))
            end = partner.get(end ^ 1)
        if end is None and all(stroke.is_polygon for stroke in chain):
            joined += chain
        elif chain:
            text = next((stroke.text for stroke in chain if stroke.text), "")
            joined.append(Stroke(text, np.concatenate([stroke.points for stroke in chain])))
    return [(stroke.text, stroke.shape) for stroke in joined]


def _pair_ends(strokes: Sequence[Stroke]) -> dict[int, int]:
    """The end that each continues into, nearest first. Stroke `n` starts at end `2n`, and stops at `2n + 1`."""
    if not strokes:
        return {}
    ends = np.concatenate([stroke.points[[0, -1]] for stroke in strokes])
    gaps = np.repeat([stroke.gap for stroke in strokes], 2)
    distances, others = scipy.spatial.KDTree(ends).query(ends, min(_NEIGHBOURS, len(ends)))
    own = np.broadcast_to(np.arange(len(ends))[:, None], others.shape)
    is_near = (own // 2 != others // 2) & (distances <= _PEN_SLIP * np.maximum(gaps[own], gaps[others]))
    pairs = list(zip(distances[is_near].tolist(), own[is_near].tolist(), others[is_near].tolist(), strict=True))
    pairs += [(each.gap, 2 * n, 2 * n + 1) for n, each in enumerate(strokes) if each.gap <= LOOP_GAP * each.steps.sum()]
    partner: dict[int, int] = {}
    for _, first, second in sorted(pairs):
        texts = {strokes[end // 2].text.casefold() for end in (first, second)} - {""}
        if len(texts) < 2 and first not in partner and second not in partner:
            partner[first], partner[second] = second, first
    return partner
