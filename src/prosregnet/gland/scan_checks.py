"""Whether a scan is an axial T2."""

from prosregnet.gland.outlining import Outline
from prosregnet.gland.stack import Stack
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.reasons import Reason


def scan_reasons(t2: Volume, stack: Stack, outline: Outline) -> list[Reason]:
    return []
