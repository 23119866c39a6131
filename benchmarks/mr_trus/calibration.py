"""Cross-validation over the training pairs.

Each pair is read by a U-Net and regressors, and weighed by a calibration, that never saw its patient. The
two-channel network has seen them all, so it has no vote here.
"""

import numpy as np

from prosregnet.training.trus.calibration import BlindPair, calibrated, read_blind
from prosregnet.training.trus.cases import find_pairs, patient_of, read_pairs
from prosregnet.training.trus.descent import PATCHES_PER_PAIR
from prosregnet.trus.networks import FOLDS
from prosregnet.trus.pair import ScanPair

from .cases import DATA, networks
from .figures import measure, print_figures


def ruled_out(scans: ScanPair, pair: BlindPair, blind: list[BlindPair]) -> list[float]:
    """For the MR gland of each other patient of the pair's fold, whether its sizes and this ultrasound's disagree."""
    match, on_trus = scans.by_contour.size_match, scans.gland_sizes()[1]
    others = [each for each in blind if each.fold == pair.fold and patient_of(each.folder) != patient_of(pair.folder)]
    return [match.mismatch(each.from_image.gland_sizes()[0], on_trus) > match.limit for each in others]


def cross_validate(blind: list[BlindPair], poses: int = 10) -> None:
    rng, columns = np.random.default_rng(0), {"No contour": [], "With the contour": []}
    for fold in range(FOLDS):
        calibration = calibrated([pair for pair in blind if pair.fold != fold], networks().calibration)
        for pair in (pair for pair in blind if pair.fold == fold):
            for figures, scans in zip(columns.values(), (pair.from_image, pair.with_contour), strict=True):
                scans.calibrate(calibration)
                strangers = {"Other patients' MR glands that the sizes rule out": ruled_out(scans, pair, blind)}
                figures.append(measure(scans, pair.reference, pair.landmarks, rng, poses) | strangers)
    print_figures(columns)


if __name__ == "__main__":
    pairs = read_pairs(find_pairs(DATA / "train"), networks().calibration.blur_mm)
    cross_validate(read_blind(pairs, networks(), PATCHES_PER_PAIR))
