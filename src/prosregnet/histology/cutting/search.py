"""Finding a stack's tilt and position as a whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from prosregnet.geometry.affine import Array, square_lattice
from prosregnet.geometry.slant import Slant
from prosregnet.histology.cutting.likeness import Specimen
from prosregnet.histology.cutting.profiles import GlandProfiler
from prosregnet.histology.inputs.mri import MriInputs

MOST_TILT_DEG = 33.0
_COARSE_DEG, _MOST_REFINED = 7.5, 8
# Before anything is seen: some specimens are cut along the MRI's slices, and the rest at any modest slant.
_ALONG_SHARE, _ALONG_DEG, _SLANTED_DEG = 0.3, 1.5, 13.0
_STEP_MM = 1.0
_OFFSET_MM = 0.5
"""How far a section typically lies from its place in an even stack."""
_LEAST_RADIUS_MM, _NO_GLAND = 3.5, -30.0
# The sections of one gland share their errors, so their evidence does not fully add up.
_TEMPERING = 0.6
_SETTLED_WITHIN_DEG = 7.0


@dataclass(frozen=True)
class Stacking:
    """What a case says of each section's height."""

    steps_mm: Array
    """Above its anchor, or else above the first block."""
    anchors_lps: Array | None
    play_mm: Array
    """How far it may lie from there."""

    def heights_mm(self, slant: Slant) -> Array:
        return self.steps_mm + (0 if self.anchors_lps is None else self.anchors_lps @ slant.normal_lps)


@dataclass(frozen=True)
class Trial:
    slant: Slant
    evidence: float
    heights_mm: Array
    spread_mm: float
    """Of the whole stack's position."""
    scale: float | None
    """From the sections' radii to the MRI's millimetres, where they share one."""


@dataclass(frozen=True)
class FoundTilt:
    best: Trial
    interval_deg: tuple[float, float]
    """Holds the tilt nine times in ten."""
    is_settled: bool


class StackSearch:
    def __init__(self, mri: MriInputs, specimen: Specimen, stacking: Stacking) -> None:
        self._stack, self._gland = mri.stack, GlandProfiler(mri)
        self._specimen, self._stacking = specimen, stacking

    @cached_property
    def _scales(self) -> Array:
        along = Slant(self._stack, np.zeros(2))
        planes = self._gland.on(along, np.arange(*self._gland.span_mm(along), 3.0))
        return self._specimen.scales(planes.radii.mean(axis=1).max())

    def length_mm(self, slant: Slant) -> float:
        low, high = self._gland.span_mm(slant)
        return high - low

    def at(self, lean_deg: Array) -> Trial:
        slant, stacking = Slant(self._stack, lean_deg), self._stacking
        low, high = self._gland.span_mm(slant)
        heights_mm = np.arange(low, high + _STEP_MM, _STEP_MM)
        nominal_mm = stacking.heights_mm(slant)
        if stacking.anchors_lps is None:
            slack_mm = stacking.play_mm.max()
            ends = low - slack_mm - nominal_mm.min(), high + slack_mm - nominal_mm.max()
            shifts_mm = np.arange(min(ends), max(ends) + _STEP_MM / 2, _STEP_MM / 2)
        else:
            shifts_mm = np.zeros(1)
            near = (np.abs(heights_mm - nominal_mm[:, None]) <= stacking.play_mm[:, None] + _STEP_MM).any(axis=0)
            heights_mm = heights_mm[near] if near.any() else heights_mm[:1]
        planes = self._gland.on(slant, heights_mm)
        has_gland = planes.radii.mean(axis=1) >= _LEAST_RADIUS_MM
        likeness = _TEMPERING * self._specimen.likeness(planes, self._scales)
        # (section, shift, plane)
        offsets_mm = heights_mm - nominal_mm[:, None, None] - shifts_mm[:, None]
        spreads_mm = np.maximum(_OFFSET_MM, stacking.play_mm / 4)[:, None, None]
        chances = has_gland * np.exp(-((offsets_mm / spreads_mm) ** 2) / 2) + np.exp(_NO_GLAND) * has_gland
        chances += 0.01 * has_gland * (np.abs(offsets_mm) <= stacking.play_mm[:, None, None])
        likely = np.exp(likeness)
        each_section = likely @ chances.transpose(0, 2, 1) + 1e-300
        totals = np.log(each_section).sum(axis=0)
        totals[-1] += np.log(len(self._scales) / 20)

        weights = softmax(totals)
        scale, shift = np.unravel_index(totals.argmax(), totals.shape)
        near_best = weights * (np.abs(shifts_mm - shifts_mm[shift]) <= 3)
        expected_mm = (likely * heights_mm) @ chances.transpose(0, 2, 1) / each_section
        spread_mm = np.sqrt(weights.sum(axis=0) @ (shifts_mm - shifts_mm[shift]) ** 2)
        return Trial(
            slant,
            float(logsumexp(totals)),
            np.tensordot(expected_mm, near_best / near_best.sum()),
            float(spread_mm),
            float(np.average(self._scales, weights=weights[:-1].sum(axis=1))) if scale < len(self._scales) else None,
        )

    def tilt(self) -> FoundTilt:
        coarse = square_lattice(4 * _COARSE_DEG, 9)
        coarse = coarse[np.linalg.norm(coarse, axis=1) <= MOST_TILT_DEG]
        evidence = np.array([self.at(each).evidence for each in coarse])
        chances = softmax((evidence + np.log(_prior(coarse, _COARSE_DEG))) / 2)
        closer = [each for each in np.argsort(-chances)[:_MOST_REFINED] if chances[each] > 0.02 * chances.max()]
        fine = (coarse[closer, None] + square_lattice(_COARSE_DEG / 3, 3)).reshape(-1, 2)
        rest = np.delete(np.arange(len(coarse)), closer)
        leans = np.vstack([fine, coarse[rest]])
        priors = np.concatenate([_prior(fine, _COARSE_DEG / 3), _prior(coarse[rest], _COARSE_DEG)])
        chances = softmax(np.concatenate([[self.at(each).evidence for each in fine], evidence[rest]]) + np.log(priors))

        # The lean with the least expected miss, which stays by the MRI's plane unless the evidence draws it away.
        apart_deg = np.linalg.norm(leans[:, None] - leans, axis=-1)
        near = chances * (apart_deg[(apart_deg @ chances).argmin()] <= _COARSE_DEG / 2)
        lean = near @ leans / near.sum()
        low, high = (
            _quantiles(np.linalg.norm(leans, axis=1), chances, [0.05, 0.95]) + np.array([-1, 1]) * _COARSE_DEG / 6
        )
        within_deg = _quantiles(np.linalg.norm(leans - lean, axis=1), chances, [0.9])[0]
        return FoundTilt(self.at(lean), (max(0.0, float(low)), float(high)), bool(within_deg <= _SETTLED_WITHIN_DEG))


def _prior(leans_deg: Array, cell_deg: float) -> Array:
    spreads = np.hypot([_ALONG_DEG, _SLANTED_DEG], cell_deg / 3)
    densities = np.exp(-(leans_deg**2).sum(axis=1, keepdims=True) / spreads**2 / 2) / spreads**2
    return np.asarray(densities @ [_ALONG_SHARE, 1 - _ALONG_SHARE] * cell_deg**2)


def _quantiles(values: Array, weights: Array, shares: list[float]) -> Array:
    order = np.argsort(values)
    return np.asarray(values[order][np.searchsorted(np.cumsum(weights[order]), shares)])
