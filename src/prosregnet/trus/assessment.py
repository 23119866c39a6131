"""The estimated error of a pose, and the reasons not to believe it."""

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.trus.contour import radius_mm
from prosregnet.trus.estimate import Estimate
from prosregnet.trus.metrics.learned import LearnedMetric
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.reading import MIN_UPRIGHT, Reading
from prosregnet.trus.registration import multipass

MIN_OVERLAP = 0.6
# The networks squeeze a gland into a sweep that is too short, so even a little left outside is a warning.
MIN_COVERAGE = 0.95
MAX_SPREAD_MM = 3.5
MAX_FAN_MM = 160.0
USUAL_FAN_MM = (78.0, 110.0)
# In the training pairs the gland is a little wider on the ultrasound than on the MR, and the more so the smaller it is.
USUAL_WIDTH_RATIO_AT_50_ML = 1.03
USUAL_WIDTH_RATIO_POWER = -0.06
# How far that ratio's logarithm may stray. The networks lean towards the MR gland that they are shown, so a small
# mismatch in what they read stands for a large one.
MAX_READ_MISMATCH = 0.11
MAX_CONTOUR_MISMATCH = 0.2
SHARE_ALLOWED_IF_SUSPECT = 0.6
MAX_CONTOUR_OFFSET_MM = 15.0


def assess(pair: ScanPair, pose: Array) -> Estimate:
    reading = pair.trus_reading(pose)
    metric = LearnedMetric(pair, reading)
    error_mm = float(multipass(metric, pair.centre_mr)(pose[None])[0])
    overlap, coverage = pair.overlap(np.stack([pose, metric.likeliest_pose])).tolist()
    doubts = _doubts_of_mr(pair) + _doubts_of_size(pair, reading) + _doubts_of_trus(reading)
    if overlap < MIN_OVERLAP:
        doubts.append(
            f"There is little overlap: only {overlap:.0%} of the MR gland lies within the ultrasound. "
            "Check the pose, and that the sweep covers the gland."
        )
    elif coverage < MIN_COVERAGE and reading.upright >= MIN_UPRIGHT:
        doubts.append("The ultrasound seems to miss part of the gland, which misleads the networks. Check the overlay.")
    low, high = (max(error_mm + margin_mm, 0.0) for margin_mm in metric.calibration.interval_mm)
    return Estimate(error_mm, (low, high), overlap, reading.spread_mm, doubts)


def _doubts_of_mr(pair: ScanPair) -> list[str]:
    if pair.mr_reading.upright < MIN_UPRIGHT:
        return [
            "The MR does not look like an upright T2 of the prostate. Check that the two scans are not swapped, "
            + ("and that the contour is of this scan's gland." if pair.mr_gland else "and give the MR gland.")
        ]
    offset_mm = np.linalg.norm(pair.mr_reading.centre_lps - pair.centre_mr)
    if offset_mm > MAX_CONTOUR_OFFSET_MM:
        return [
            f"The MR contour lies {offset_mm:.0f} mm from where the gland seems to be. Check that it is this scan's."
        ]
    return []


def _doubts_of_size(pair: ScanPair, reading: Reading) -> list[str]:
    mr_ml, trus_ml = (pair.mr_gland or pair.mr_reading).volume_ml, (pair.trus_gland or reading).volume_ml
    usual_ratio = USUAL_WIDTH_RATIO_AT_50_ML * (max(mr_ml, 1) / 50) ** USUAL_WIDTH_RATIO_POWER
    mismatch = abs(np.log(radius_mm(trus_ml) / radius_mm(mr_ml) / usual_ratio))
    odd_fan = not USUAL_FAN_MM[0] <= pair.fan_span_mm <= USUAL_FAN_MM[1]
    at_1_mm = np.allclose(pair.trus_spacing_mm, 1, atol=1e-4)
    allowed = MAX_CONTOUR_MISMATCH if pair.trus_gland else MAX_READ_MISMATCH
    if at_1_mm or odd_fan:
        allowed *= SHARE_ALLOWED_IF_SUSPECT
    if at_1_mm and (mismatch > allowed or odd_fan or reading.upright < MIN_UPRIGHT):
        return [
            "The ultrasound's spacing is exactly 1 mm, which exports write when they lose the true spacing, and at "
            "that scale the gland or the fan has an unusual size. Check the spacing against the scanner's."
        ]
    if pair.fan_span_mm > MAX_FAN_MM:
        return [f"The ultrasound spans {pair.fan_span_mm:.0f} mm, more than a rectal probe sees. Check its spacing."]
    if mismatch > allowed and reading.upright >= MIN_UPRIGHT:
        return [
            f"The gland holds about {mr_ml:.0f} mL on the MR but {trus_ml:.0f} mL on the ultrasound. Check the "
            "ultrasound's spacing, that both scans are of one patient, and that sweep and contours cover the gland."
        ]
    return []


def _doubts_of_trus(reading: Reading) -> list[str]:
    doubts = []
    if reading.end_for_end:
        doubts.append(
            "The ultrasound's apex and base seem to be swapped. If its slices were stored in reverse order, correct "
            "the file: turning such a scan over would swap left and right."
        )
    elif reading.upright < MIN_UPRIGHT:
        doubts.append(
            "The ultrasound does not look like an upright prostate scan, with the probe posterior and the bladder "
            "superior. If it is turned, start from a pose that turns it back, and confirm left and right."
        )
    if reading.spread_mm > MAX_SPREAD_MM:
        doubts.append(
            f"The networks' passes disagree by {reading.spread_mm:.1f} mm about where the gland is in the ultrasound. "
            "Check the overlay."
        )
    return doubts
