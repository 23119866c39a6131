"""The two-channel network's error, as a metric to search with."""

from torch import Tensor

from prosregnet.networks.trus.tre_regressor import MAX_ERROR_MM
from prosregnet.trus.pair import ScanPair


def cnn_metric(pair: ScanPair, poses: Tensor) -> Tensor:
    # The network never saw a gland that had left the ultrasound, so what it says of one means nothing.
    return pair.overlay_errors_mm(poses) + MAX_ERROR_MM * (1 - 2 * pair.overlap(poses)).clamp(min=0)
