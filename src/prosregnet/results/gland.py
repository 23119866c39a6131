"""The folder that `prosregnet segment` writes, and the codes of doubts about a gland."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.results.folder import ResultRecord
from prosregnet.results.showing.notebooks import ShownInNotebooks

GLAND_FILE, ZONES_FILE = "gland.nii.gz", "zones.nii.gz"
PERIPHERAL_ZONE, OTHER_ZONE = 1, 2

NOT_FOUND, DOUBTFUL, NOT_T2, NOT_AXIAL = "gland-not-found", "gland-doubtful", "not-t2", "not-axial"
ONE_ZONE, TOO_LARGE, ELSEWHERE, ZONES_SWAPPED = "gland-one-zone", "gland-too-large", "gland-elsewhere", "zones-swapped"


class GlandRecord(ResultRecord):
    kind: Literal["gland"] = "gland"


@dataclass(frozen=True, eq=False)
class GlandResult(ShownInNotebooks):
    folder: Path
    record: GlandRecord

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, GlandRecord.read(folder))

    @property
    def gland(self) -> Volume:
        return read_volume(self.folder / GLAND_FILE)

    @property
    def zones(self) -> Volume:
        """1 in the peripheral zone, and 2 in the rest of the gland."""
        return read_volume(self.folder / ZONES_FILE)
