"""Reasons to doubt that the scans and masks are what they are said to be."""

import numpy as np
from scipy.spatial import ConvexHull

from prosregnet.results.gland import ELSEWHERE, NOT_T2, ONE_ZONE, TOO_LARGE
from prosregnet.results.reasons import Reason, coded
from prosregnet.trus.finding.sighting import MIN_UPRIGHT, GlandSighting
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.working.contour import Contour, distances_at, radius_mm

MIN_OVERLAP = 0.6
# The networks squeeze a gland into a sweep that is too short, so even a little left outside is a warning.
MIN_COVERAGE = 0.95
MAX_SPREAD_MM = 3.5
MAX_FAN_MM = 160.0
# Mismatches are logarithms of a ratio of lengths.
MAX_FAN_MISMATCH = 0.17
# The networks lean towards the MR gland that they are shown, so a small mismatch in what they read stands for a large.
MAX_READ_MISMATCH = 0.13
MAX_CONTOUR_MISMATCH = 0.2
SHARE_ALLOWED_IF_SUSPECT = 0.55
# Of an MR mask, against the gland that the MR's network sees.
MAX_MASK_SHORTFALL_MM = 3.2
MAX_MASK_GAP_MM = 3.6
MAX_MASK_OFFSET_MM = 5.5
MAX_MASK_BULGE_MM = 8.0
MIN_MASK_SOLIDITY = 0.75


def doubts_of_inputs(pair: ScanPair, turn: int) -> list[Reason]:
    sighting = pair.sighting(turn)
    of_mr = _doubts_of_mr(pair)
    of_size = _doubts_of_spacing(pair, turn)
    # A wrong mask, spacing or turn also makes the two glands differ, and is the likelier cause.
    if not of_mr and not of_size and sighting.upright >= MIN_UPRIGHT:
        of_size = _doubts_of_size(pair, turn)
    return _doubts_of_files(pair) + of_mr + of_size + _doubts_of_trus(sighting)


def doubts_of_overlap(pair: ScanPair, turn: int, overlap: float, coverage: float) -> list[Reason]:
    """The shares of the gland within the fan under the pose that is shown, and under the likeliest one."""
    if overlap < MIN_OVERLAP:
        return _doubt(
            "little-overlap",
            f"There is little overlap: only {overlap:.0%} of the MR gland lies within the ultrasound. "
            "Check the pose, and that the sweep covers the gland.",
        )
    if coverage < MIN_COVERAGE and pair.sighting(turn).upright >= MIN_UPRIGHT:
        return _doubt(
            "sweep-too-short",
            "The ultrasound seems to miss part of the gland, which misleads the networks. Check the overlay.",
        )
    return []


def _doubts_of_files(pair: ScanPair) -> list[Reason]:
    mr, trus, doubts = pair.scans.mr, pair.scans.trus, []
    if mr.patient and trus.patient and mr.patient != trus.patient:
        doubts += _doubt(
            "patients-differ", "The MR's and the ultrasound's DICOM files name different patients. Check both scans."
        )
    if not trus.axes_are_stated:
        doubts += _doubt(
            "ultrasound-axes",
            "The ultrasound's file does not say which way the patient lies, so left and right are assumed. Check them "
            "on the overlay, and register again with --axes-confirmed.",
        )
    return doubts


def _doubts_of_mr(pair: ScanPair) -> list[Reason]:
    if pair.mr_sighting.upright < MIN_UPRIGHT:
        return _doubt(
            NOT_T2,
            "The MR does not look like an upright T2 of the prostate. Check that the two scans are not swapped, "
            + ("and that the contour is of this scan's gland." if pair.mr_gland else "and give the MR gland."),
        )
    if pair.sharp_mask_doubts is not None:
        return pair.sharp_mask_doubts
    return _doubts_of_mask(pair.mr_gland, pair.mr_sighting) if pair.mr_gland else []


def _doubts_of_mask(mask: Contour, seen: GlandSighting) -> list[Reason]:
    gaps_mm = distances_at(seen.distance_mm, mask.surface_lps)[0]
    bulge_mm, offset_mm = np.quantile(gaps_mm, 0.95), np.linalg.norm(seen.outline_centre_lps - mask.centre_lps)
    is_small = radius_mm(seen.volume_ml) - radius_mm(mask.volume_ml) > MAX_MASK_SHORTFALL_MM
    is_hollow = 1000 * mask.volume_ml < MIN_MASK_SOLIDITY * ConvexHull(mask.surface_lps, qhull_options="QJ").volume
    volumes = f"The MR mask holds {mask.volume_ml:.0f} mL, and the gland in the scan about {seen.volume_ml:.0f} mL."
    if (is_small or is_hollow) and bulge_mm < MAX_MASK_BULGE_MM:
        return _doubt(ONE_ZONE, f"{volumes} Check that it is the whole gland, not one zone, and this scan's.")
    if bulge_mm > MAX_MASK_BULGE_MM and np.quantile(gaps_mm, 0.05) > -MAX_MASK_OFFSET_MM:
        return _doubt(
            TOO_LARGE,
            f"The MR mask reaches {bulge_mm:.0f} mm beyond the gland in the scan. Check that it leaves out the seminal "
            "vesicles, and is this scan's.",
        )
    if bulge_mm > MAX_MASK_BULGE_MM or offset_mm > MAX_MASK_OFFSET_MM or np.mean(gaps_mm**2) > MAX_MASK_GAP_MM**2:
        return _doubt(
            ELSEWHERE,
            f"The MR mask lies up to {np.abs(gaps_mm).max():.0f} mm from the gland in the scan. Check that it is this "
            "patient's and this scan's.",
        )
    return []


def _doubts_of_spacing(pair: ScanPair, turn: int) -> list[Reason]:
    """Exports write 1 mm for a spacing that they have lost, but 1 mm may also be true."""
    grid, axes = pair.scans.trus.grid, pair.votes(turn).axes
    lost = np.isclose(grid.spacing_mm, 1, atol=1e-4)
    if lost.any():
        fan_mm = np.maximum(pair.fan_mm, 1) @ np.abs(pair.field.grid.direction.T @ axes)
        # With all three lost, the fan's width tells best: sweeps differ in length, and depth is set for the patient.
        along = [0] if lost.all() else np.abs(axes.T @ grid.direction[:, lost]).argmax(axis=0)
        if (
            np.abs(np.log(fan_mm / pair.calibration.fan_mm))[along].max() > MAX_FAN_MISMATCH
            or _size_mismatch(pair, turn) > SHARE_ALLOWED_IF_SUSPECT
            or pair.sighting(turn).upright < MIN_UPRIGHT
        ):
            return _doubt(
                "spacing-lost",
                f"The ultrasound's spacing is exactly 1 mm{'' if lost.all() else ' between slices'}, which exports "
                "write when they lose the true spacing, and at that scale the gland or the fan has an unusual size. "
                "Check the spacing against the scanner's.",
            )
    if (span_mm := pair.fan_mm.max()) > MAX_FAN_MM:
        text = f"The ultrasound spans {span_mm:.0f} mm, more than a rectal probe sees. Check its spacing."
        return _doubt("fan-too-wide", text)
    return []


def _doubts_of_size(pair: ScanPair, turn: int) -> list[Reason]:
    odd_fan = abs(np.log(pair.fan_mm.max() / pair.calibration.fan_mm.max())) > MAX_FAN_MISMATCH
    if _size_mismatch(pair, turn) > (SHARE_ALLOWED_IF_SUSPECT if odd_fan else 1):
        mr_ml, trus_ml = _volumes_ml(pair, turn)
        return _doubt(
            "glands-differ",
            f"The gland holds about {mr_ml:.0f} mL on the MR but {trus_ml:.0f} mL on the ultrasound. Check the "
            "ultrasound's spacing, that both scans are of one patient, and that sweep and contours cover the gland.",
        )
    match = pair.by_contour.size_match
    if match.mismatch(*pair.gland_sizes(turn)) > match.limit:
        return _doubt(
            "glands-differ",
            "The gland's size and shape on the ultrasound do not fit those on the MR. Check that both scans are of "
            "one patient, and the ultrasound's spacing.",
        )
    return []


def _size_mismatch(pair: ScanPair, turn: int) -> float:
    """As a share of what is allowed."""
    (mr_ml, trus_ml), (ratio_at_50_ml, power) = _volumes_ml(pair, turn), pair.calibration.width_ratio
    mismatch = abs(np.log(radius_mm(trus_ml) / radius_mm(mr_ml) / ratio_at_50_ml / (max(mr_ml, 1) / 50) ** power))
    return float(mismatch / (MAX_CONTOUR_MISMATCH if pair.trus_gland else MAX_READ_MISMATCH))


def _volumes_ml(pair: ScanPair, turn: int) -> tuple[float, float]:
    return (pair.mr_gland or pair.mr_sighting).volume_ml, (pair.trus_gland or pair.sighting(turn)).volume_ml


def _doubts_of_trus(sighting: GlandSighting) -> list[Reason]:
    doubts = []
    if sighting.end_for_end:
        doubts += _doubt(
            "ultrasound-reversed",
            "The ultrasound's apex and base seem to be swapped. If its slices were stored in reverse order, correct "
            "the file: turning such a scan over would swap left and right.",
        )
    elif sighting.upright < MIN_UPRIGHT:
        doubts += _doubt(
            "ultrasound-not-upright",
            "The ultrasound does not look like an upright prostate scan, with the probe posterior and the bladder "
            "superior. If it is turned, start from a pose that turns it back, and confirm left and right.",
        )
    if sighting.spread_mm > MAX_SPREAD_MM:
        doubts += _doubt(
            "networks-disagree",
            f"The networks' passes disagree by {sighting.spread_mm:.1f} mm about where the gland is in the "
            "ultrasound. Check the overlay.",
        )
    return doubts


def _doubt(code: str, text: str) -> list[Reason]:
    return coded(code, [text])
