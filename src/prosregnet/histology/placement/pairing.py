"""Matching sections to slices, keeping their order."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array

# In log odds, for each squared slice by which a gap between sections departs from the usual one.
_UNEVEN_GAP_COST = 1.0
# How far shrinkage and the cut change the logarithm of a section's size, against the others of its case.
_SCALE_SPREAD = 0.05
# In log odds for each section: at most, for not fitting the common scale; and for there being no common scale.
_ODD_SIZE_COST, _OWN_SCALE_COST = 8.0, 2.0


def candidate_slices(ids: Sequence[str], stated: Sequence[int | None], slices: Sequence[int]) -> list[list[int]]:
    """The slices on which each section could lie. Sections and `slices` both run from apex to base."""
    if None not in stated:
        return [[index] for index in stated if index is not None]
    anchors = [(number, slices.index(index)) for number, index in enumerate(stated) if index is not None]
    candidates = [[index] if index is not None else [] for index in stated]
    for (before, low), (after, high) in pairwise([(-1, -1), *anchors, (len(stated), len(slices))]):
        spare = (high - low) - (after - before)
        if high < low:
            raise InputError(
                f"Section {ids[after]} is listed after {ids[before]} but lies nearer the apex. "
                "List the sections from apex to base, or give each its mri_slice."
            )
        if spare < 0:
            raise InputError(
                f"Sections {', '.join(ids[before + 1 : after])} need {after - before - 1} slices with gland, but only "
                f"{high - low - 1} are free where they are listed. Check their order, or leave some out."
            )
        for step, number in enumerate(range(before + 1, after), start=1):
            candidates[number] = list(slices[low + step : low + step + spare + 1])
    return candidates


def pair_in_order(scores: Array, section_sizes: Array, slice_sizes: Array) -> list[int]:
    """The rising columns (slices), one for each row (section), with the highest total score.

    Sections tend to be evenly spaced, and scanned at one scale, though that scale need not be known.
    """
    rows, columns = scores.shape
    gaps = np.arange(columns) - np.arange(columns)[:, None]
    usual_gaps = np.arange(1, max(1, (columns - 1) / max(1, rows - 1)) + 0.01, 0.25)
    spacings = [np.where(gaps > 0, -_UNEVEN_GAP_COST * (gaps - each) ** 2, -np.inf) for each in usual_gaps]
    ratios = np.log(section_sizes[:, None] / slice_sizes)
    scales = np.arange(ratios.min(), ratios.max() + _SCALE_SPREAD, _SCALE_SPREAD / 2)
    sized = [scores - (((ratios - each) / _SCALE_SPREAD) ** 2 / 2).clip(max=_ODD_SIZE_COST) for each in scales]
    return max(_best_path(*each) for each in product([scores - _OWN_SCALE_COST, *sized], spacings))[1]


def _best_path(scores: Array, step_scores: Array) -> tuple[float, list[int]]:
    totals, came_from = scores[0], []
    for row in scores[1:]:
        arriving = totals[:, None] + step_scores
        came_from.append(arriving.argmax(axis=0))
        totals = arriving.max(axis=0) + row
    path = [int(totals.argmax())]
    for earlier in reversed(came_from):
        path.append(int(earlier[path[-1]]))
    return float(totals.max()), path[::-1]
