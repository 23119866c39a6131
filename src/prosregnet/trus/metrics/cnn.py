"""The two-channel network's error, as a metric to search with."""

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.networks.trus.tre_regressor import MAX_ERROR_MM
from prosregnet.trus.pair import ScanPair


def cnn_metric(pair: ScanPair, poses: Array) -> Array:
    # The network never saw a gland that had left the ultrasound, so what it says of one means nothing.
    return np.asarray(pair.overlay_errors_mm(poses) + MAX_ERROR_MM * np.clip(1 - 2 * pair.overlap(poses), 0, None))
