"""The estimated error of a pose, and the reasons not to believe it."""

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.trus.estimate import Estimate
from prosregnet.trus.metrics.learned import LearnedMetric
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.reading import Reading
from prosregnet.trus.registration import multipass

# Measured by benchmarks/trus_calibration.py: nine in ten true errors lie this near to the estimate.
INTERVAL_MM = (-3.0, 4.0)
MIN_OVERLAP = 0.6
MIN_UPRIGHT = 0.6
MAX_SPREAD_MM = 3.5
MAX_SIZE_RATIO = 1.25
MAX_SIZE_RATIO_AT_1_MM = 1.08
MAX_CONTOUR_OFFSET_MM = 15.0


def assess(pair: ScanPair, pose: Array) -> Estimate:
    reading = pair.trus_reading(pose)
    error_mm = float(multipass(LearnedMetric(pair, reading), pair.centre_mr)(pose[None])[0])
    overlap = float(pair.overlap(pose[None])[0])
    doubts = _doubts_of_mr(pair) + _doubts_of_trus(pair, reading)
    if overlap < MIN_OVERLAP:
        doubts.append(
            f"There is little overlap: only {overlap:.0%} of the MR gland lies within the ultrasound. "
            "Check the pose, and that the sweep covers the gland."
        )
    low, high = max(error_mm + INTERVAL_MM[0], 0), error_mm + INTERVAL_MM[1]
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


def _doubts_of_trus(pair: ScanPair, reading: Reading) -> list[str]:
    doubts = []
    mr_ml, trus_ml = (pair.mr_gland or pair.mr_reading).volume_ml, (pair.trus_gland or reading).volume_ml
    mismatch = np.exp(abs(np.log(max(trus_ml, 0.1) / max(mr_ml, 0.1))) / 3)
    if np.allclose(pair.trus_spacing_mm, 1, atol=1e-4) and (
        mismatch > MAX_SIZE_RATIO_AT_1_MM or reading.upright < MIN_UPRIGHT
    ):
        doubts.append(
            "The ultrasound's spacing is exactly 1 mm, which exports write when they lose the true spacing, and the "
            "gland does not fit at that scale. Check the spacing against the scanner's."
        )
    if reading.upright < MIN_UPRIGHT:
        doubts.append(
            "The ultrasound does not look like an upright prostate scan, with the probe posterior and the bladder "
            "superior. If it is turned, start from a pose that turns it back, and confirm left and right."
        )
    elif mismatch > MAX_SIZE_RATIO:
        doubts.append(
            f"The gland holds about {mr_ml:.0f} mL on the MR but {trus_ml:.0f} mL on the ultrasound. "
            "Check the ultrasound's spacing, and that both scans are of one patient."
        )
    if reading.spread_mm > MAX_SPREAD_MM:
        doubts.append(
            f"The networks' passes disagree by {reading.spread_mm:.1f} mm about where the gland is in the ultrasound. "
            "Check the overlay."
        )
    return doubts
