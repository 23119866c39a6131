"""The gland and the zones that a case is registered to: given and checked, or found."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.gland.scan_checks import plane_reasons
from prosregnet.io.volumes.sources import VolumeSource, read_mask
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.gland import OTHER_ZONE, PERIPHERAL_ZONE, ZONES_SWAPPED
from prosregnet.results.reasons import Reason

if TYPE_CHECKING:
    from prosregnet.gland.finding import FoundGland

_UNEDITED = 0.002  # the share of voxels by which two devices' outlines may differ
_NEARLY_UNEDITED = 0.08


@dataclass(frozen=True, eq=False)
class MriGland:
    mask: Mask
    zones: Array | None
    source: Literal["given", "found"]
    reasons: list[Reason]


def read_zones(source: VolumeSource, t2: Volume) -> Array:
    """Of the values or segments that `source` lists, the first is the peripheral zone. By default they are 1 and 2."""
    key, parts = ("segment", source.segment) if source.segment else ("value", source.value)
    peripheral, *others = parts or (PERIPHERAL_ZONE, OTHER_ZONE)
    zones = np.zeros(t2.grid.shape, np.uint8)
    for zone, chosen in ((OTHER_ZONE, tuple(others)), (PERIPHERAL_ZONE, (peripheral,))):
        if chosen:
            zones[read_mask(source.model_copy(update={key: chosen}), t2.grid, t2.frame_of_reference)] = zone
    return zones


def settle_gland(t2: Volume, given: Mask | None, zones: Array | None, *, check: bool) -> MriGland:
    """Without `check`, a mask that was given is taken as it is, and no network runs."""
    if given is None and zones is not None and (zones == OTHER_ZONE).any():
        given = zones > 0
    if given is not None and not (check and given.any()):
        return MriGland(given, None if zones is None else _filled(zones, given), "given", plane_reasons(t2.grid))

    found, is_found, reasons = _look(_Question(t2, given))
    if given is None and not found.gland.any():
        raise InputError(
            'no prostate was found on the MRI. Check that it is the axial T2, or give a mask as "gland".',
            *(reason.text for reason in found.scan_reasons),
        )
    mask = found.gland if given is None else given
    if zones is not None:
        zones = _filled(zones, mask)
        reasons = reasons + _swapped_zones(zones, t2)
    elif is_found or not (reasons or found.reasons):
        zones = found.zones_of(mask)
    return MriGland(mask, zones, "found" if is_found else "given", reasons)


class _Question:
    """Equal to another about the same voxels, so that registering a case again runs no network."""

    def __init__(self, t2: Volume, given: Mask | None) -> None:
        self.t2, self.given = t2, given
        arrays = [t2.array, t2.grid.index_to_lps, *([] if given is None else [np.packbits(given)])]
        self._key = t2.grid.size, *(hashlib.sha256(np.ascontiguousarray(each).data).digest() for each in arrays)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Question) and self._key == other._key


@lru_cache(maxsize=2)
def _look(question: _Question) -> tuple["FoundGland", bool, list[Reason]]:
    """The gland that is found, whether the case's outline is that very one, and the doubts about the outline."""
    from prosregnet.gland.checks import check_mask
    from prosregnet.gland.finding import find_gland

    t2, given = question.t2, question.given
    if given is not None:
        # A look about the mask takes half the time, and settles most cases.
        found = find_gland(t2, near=given)
        if _difference(given, found.gland) > _NEARLY_UNEDITED and not check_mask(given, found):
            return found, False, []
    found = find_gland(t2)
    # An outline from `prosregnet segment` that nobody has edited keeps its doubts.
    if given is None or _difference(given, found.gland) < _UNEDITED:
        return found, True, found.reasons
    return found, False, check_mask(given, found)


def _difference(given: Mask, found: Mask) -> float:
    return np.count_nonzero(given ^ found) / np.count_nonzero(given)


def _filled(zones: Array, gland: Mask) -> Array:
    return np.where(gland & (zones == 0), np.uint8(OTHER_ZONE), zones)


def _swapped_zones(zones: Array, t2: Volume) -> list[Reason]:
    """Data sets differ in which zone they number first."""
    places = [np.argwhere(zones == zone)[:, ::-1] for zone in (PERIPHERAL_ZONE, OTHER_ZONE)]
    if not all(map(len, places)):
        return []
    peripheral_lps, other_lps = (apply_affine(t2.grid.index_to_lps, each.mean(axis=0)) for each in places)
    if peripheral_lps[1] >= other_lps[1]:
        return []
    text = (
        "The peripheral zone that was given lies in front of the rest of the gland. "
        'If it is numbered 2, give the zones with "value": [2, 1].'
    )
    return [Reason(code=ZONES_SWAPPED, text=text)]
