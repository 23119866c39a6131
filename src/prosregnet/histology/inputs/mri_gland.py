"""The gland and the zones that a case is registered to: given and checked, or found."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from isal import igzip
from pydantic import BaseModel

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.geometry.planes import AxialStack
from prosregnet.gland.checks import check_mask
from prosregnet.gland.finding import FoundGland, find_gland, zones_of
from prosregnet.gland.scan_checks import plane_reasons
from prosregnet.io.volumes.sources import VolumeSource, read_mask
from prosregnet.io.volumes.volume import Volume
from prosregnet.io.workings import Stored, digest_of
from prosregnet.results.gland import OTHER_ZONE, PERIPHERAL_ZONE, ZONES_SWAPPED
from prosregnet.results.reasons import Reason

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

    question = digest_of(t2.array, t2.grid.index_to_lps, b"" if given is None else np.packbits(given))
    look = _LOOKS.once(question, lambda: _look(t2, given))
    found, peripheral = (_unpacked(each, t2.grid.shape) for each in (look.gland, look.peripheral))
    mask, reasons = found if given is None else given, look.reasons
    if zones is not None:
        zones = _filled(zones, mask)
        reasons = reasons + _swapped_zones(zones, t2)
    elif look.has_zones:
        zones = zones_of(mask, peripheral)
    return MriGland(mask, zones, "found" if look.is_found else "given", reasons)


class _Look(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """What the network makes of a scan and its mask. Its own masks are packed."""

    gland: bytes
    peripheral: bytes
    is_found: bool
    """Whether the case's outline is the one that is found, at most touched up."""
    has_zones: bool
    reasons: list[Reason]


_LOOKS = Stored[_Look]("gland", lambda look: look.model_dump_json().encode(), _Look.model_validate_json)


def _look(t2: Volume, given: Mask | None) -> _Look:
    found, is_found, reasons = _found_and_checked(t2, given)
    if given is None and not found.gland.any():
        raise InputError(
            'no prostate was found on the MRI. Check that it is the axial T2, or give a mask as "gland".',
            *(reason.text for reason in found.scan_reasons),
        )
    gland, peripheral = (igzip.compress(np.packbits(each).data, 1, mtime=0) for each in (found.gland, found.peripheral))
    has_zones = is_found or not (reasons or found.reasons)
    return _Look(gland=gland, peripheral=peripheral, is_found=is_found, has_zones=has_zones, reasons=reasons)


def _unpacked(packed: bytes, shape: tuple[int, ...]) -> Mask:
    bits = np.unpackbits(np.frombuffer(igzip.decompress(packed), np.uint8), count=math.prod(shape))
    return bits.view(bool).reshape(shape)


def _found_and_checked(t2: Volume, given: Mask | None) -> tuple[FoundGland, bool, list[Reason]]:
    if given is not None:
        # A look about the mask takes half the time, and settles most cases.
        found = find_gland(t2, near=given)
        if _difference(given, found.gland) > _NEARLY_UNEDITED and not check_mask(given, found):
            return found, False, []
    found = find_gland(t2)
    # An outline from `prosregnet segment` that nobody has edited keeps its doubts.
    if given is None or _difference(given, found.gland) < _UNEDITED:
        return found, True, found.reasons
    return found, _is_touched_up(given, found), check_mask(given, found)


def _is_touched_up(given: Mask, found: FoundGland) -> bool:
    """Someone's own outline may come as close, but is not the same voxel for voxel on most of its slices."""
    slices = zip(*map(AxialStack(found.grid).view, (given, found.gland)), strict=True)
    are_unedited = [_difference(own, other) < _UNEDITED for own, other in slices if own.any()]
    return _difference(given, found.gland) <= _NEARLY_UNEDITED and 2 * sum(are_unedited) > len(are_unedited)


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
