"""Outlines carried from one slide to the other, and checked against the tissue under them."""

from collections.abc import Mapping

import numpy as np
import shapely
from scipy.spatial import KDTree

from prosregnet.geometry.affine import Array, pixel_centres
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.restain.registration import Alignment
from prosregnet.results.reasons import Reason

_SAMPLES = 100
_NEAREST_PATCHES = 4
# Each fault, in the order in which it is looked for, with the share of an outline that may have it.
_FAULTS = {
    "outline-beyond-scan": (0.05, "lies beyond the scan it was carried to"),
    "outline-on-glass": (0.25, "was drawn on tissue, but was carried onto bare glass"),
    "outline-unmatched": (0.25, "lies on tissue that was not found on the other slide"),
    "outline-unconfirmed": (0.6, "lies where no patch confirms the alignment"),
}
_MAX_SHARE_OF_CELLS = 0.1
_MAX_REASONS = 8


def carry_outlines(
    outlines: Mapping[str, Region], alignment: Alignment, drawn_on: str
) -> tuple[dict[str, Region], list[Reason]]:
    """From the "fixed" or "moving" slide to the other."""
    check = OutlineCheck(alignment, drawn_on)
    for name, outline in outlines.items():
        check.add_outline(name, outline)
    return {name: alignment.transform.carry(outline, drawn_on) for name, outline in outlines.items()}, check.reasons


def points_in(outline: Region, count: int = _SAMPLES) -> Array:
    """About `count` points spread over a shape."""
    if not outline.area:
        return np.asarray(shapely.get_coordinates(outline))
    low, high = np.reshape(outline.bounds, (2, 2))
    across = int(min(np.sqrt(count * np.prod(high - low) / outline.area), 200))
    points = low + (pixel_centres(across, across).reshape(-1, 2) + 0.5) * (high - low) / across
    shapely.prepare(outline)
    return np.vstack([outline.representative_point().coords, points[shapely.contains_xy(outline, *points.T)]])


class OutlineCheck:
    """Gathers what is wrong with the places to which outlines and cells go."""

    def __init__(self, alignment: Alignment, drawn_on: str) -> None:
        self._alignment, self._drawn_on = alignment, drawn_on
        self._worst: dict[tuple[str, str], float] = {}
        self._cells = np.zeros(len(_FAULTS) + 1, int)

    def add_outline(self, name: str, outline: Region) -> None:
        """Each part is judged alone, so that a large tumour cannot hide a small focus."""
        samples = [points_in(part) for part in parts_of(outline) or [outline]]
        faults = self._faults(np.concatenate(samples))
        for of_part in np.split(faults, np.cumsum([len(each) for each in samples])[:-1]):
            shares = np.bincount(of_part, minlength=len(self._cells)) / max(len(of_part), 1)
            for share, (code, (allowed, _)) in zip(shares[1:], _FAULTS.items(), strict=True):
                if share > allowed:
                    self._worst[code, name] = max(share, self._worst.get((code, name), 0))

    def add_cells(self, points: Array) -> None:
        self._cells += np.bincount(self._faults(points), minlength=len(self._cells))

    @property
    def reasons(self) -> list[Reason]:
        worst = sorted(self._worst.items(), key=lambda each: -each[1])[:_MAX_REASONS]
        found = [(code, f'{share:.0%} of an outline of "{name}"') for (code, name), share in worst]
        shares = self._cells[1:] / max(self._cells.sum(), 1)
        found += [
            (code, f"{share:.0%} of the set of detections")
            for code, share in zip(_FAULTS, shares, strict=True)
            if share > _MAX_SHARE_OF_CELLS
        ]
        return [Reason(code=code, text=f"{what} {_FAULTS[code][1]}.") for code, what in found]

    def _faults(self, points: Array) -> Array:
        """For each point, the number of its first fault from 1, or 0."""
        alignment, drawn_on = self._alignment, self._drawn_on
        assert alignment.check is not None and alignment.matched is not None, "Only an alignment carries outlines."
        target = alignment.pair.view("moving" if drawn_on == "fixed" else "fixed")
        carried = alignment.transform.leaving(drawn_on)(points)
        on_tissue = alignment.pair.view(drawn_on).has_tissue_at(points)
        is_confirmed = np.ones(len(points), bool)
        if len(alignment.check) > _NEAREST_PATCHES:
            nearest = KDTree(alignment.check.centres).query(
                points if drawn_on == "fixed" else carried, _NEAREST_PATCHES
            )[1]
            is_confirmed = alignment.check.agrees[nearest].any(axis=1)
        has_fault = [
            ~target.contains(carried),
            on_tissue & ~target.has_tissue_at(carried),
            on_tissue & ~alignment.matched.view(drawn_on).has_tissue_at(points),
            on_tissue & ~is_confirmed,
        ]
        return np.select(has_fault, list(range(1, len(_FAULTS) + 1)))
