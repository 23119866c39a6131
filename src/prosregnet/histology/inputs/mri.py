"""The MRI side of a case, read and checked."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.planes import AxialStack
from prosregnet.histology.case.labels import label_name, role_of
from prosregnet.histology.case.model import Case, Section
from prosregnet.io.class_names import Spellings
from prosregnet.io.volumes.sources import Series, read_image, read_mask, read_series
from prosregnet.io.volumes.volume import Volume

_LEAST_GLAND_MM2 = 20.0
_GLAND_WIDTHS_MM = (20.0, 90.0)
_LESION_NAME = re.compile(r"(lesions?|cancer|tumou?r)[ _#-]*\d*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class MriInputs:
    t2: Volume
    stack: AxialStack
    gland: Mask
    labels: dict[str, Mask]
    series: dict[str, Series]
    zones: Array | None = None
    gland_source: Literal["given", "found"] = "given"
    lesions: dict[str, int | None] = field(default_factory=dict)
    """The labels that are lesions, each with its PI-RADS score. The label `cancer` is their union."""

    @property
    def checksum(self) -> str:
        """Of the voxel values, so that it survives a change of file format or axis order."""
        slices = self.stack.view(self.t2.array)[:: 1 if self.stack.ascends else -1]
        return hashlib.sha256(np.ascontiguousarray(slices, dtype=np.float32).data).hexdigest()

    @property
    def gland_slices(self) -> list[int]:
        """The slices that hold enough gland to register to, from apex to base."""
        slices = np.flatnonzero(self._gland_areas_mm2 >= _LEAST_GLAND_MM2)
        return [int(index) for index in slices[:: 1 if self.stack.ascends else -1]]

    @property
    def _gland_areas_mm2(self) -> Array:
        return np.asarray(self.stack.view(self.gland).sum(axis=(1, 2)) * self.stack.pixel_mm.prod())

    @property
    def review(self) -> list[str]:
        """Any outline can be fitted to any other, so a good fit would hide these."""
        reasons = []
        width_mm = 2 * np.sqrt(self._gland_areas_mm2.max() / np.pi)
        if not _GLAND_WIDTHS_MM[0] <= width_mm <= _GLAND_WIDTHS_MM[1]:
            reasons.append(
                f"The MRI's gland is {width_mm:.0f} mm across at its widest. "
                "Check that the mask is the whole prostate's, and that the volume has its voxel size."
            )
        if self.stack.pixel_mm.max() > 2 * max(self.stack.pixel_mm.min(), self.stack.thickness_mm):
            reasons.append(
                "The MRI seems to be coronal or sagittal, but sections go on axial slices. Check the series."
            )
        return reasons

    def level(self, index: int) -> Level:
        return Level.of_slice(self.stack, index)

    def gland_on(self, level: Level) -> Region:
        """In millimetres on its plane."""
        return level.region_of(self.gland, self.t2.grid)

    def stated_slice(self, section: Section) -> int | None:
        index = section.mri_slice
        if section.mri_position_lps is not None:
            index = self.stack.index_at(section.mri_position_lps)
            if section.mri_slice not in (None, index):
                raise InputError(
                    f"mri_position_lps is on slice {index}, but mri_slice is {section.mri_slice}. Keep one."
                )
        if index is None:
            return None
        choices = f"The gland is on slices {min(self.gland_slices)} to {max(self.gland_slices)}, counted from 0."
        if not 0 <= index < self.stack.count:
            raise InputError(f"slice {index} is out of range, as the MRI has {self.stack.count} slices. {choices}")
        if index not in self.gland_slices:
            raise InputError(f"slice {index} holds no gland, or under {_LEAST_GLAND_MM2:g} mm² of it. {choices}")
        return index


def read_mri(case: Case, problems: Problems) -> MriInputs | None:
    """Add whatever is wrong to `problems`, and return None if that leaves nothing to check slices against."""
    if case.gland is None:
        problems.add('"gland" is missing. Add it.')
        return None
    t2, gland, series = None, None, {}
    labels: dict[str, Mask] = {}
    with problems.about("mri"):
        t2 = read_image(case.mri)
        if t2.array.min() == t2.array.max():
            raise InputError(f"{case.mri.path} is empty: all its voxels are equal. Give the T2 volume.")
        if not ((t2.array > t2.array.min()) & (t2.array < t2.array.max())).any():
            raise InputError(f"{case.mri.path} has only two values, as a mask has. Give the T2 volume.")
    if t2 is None:
        for name, source in {"gland": case.gland, **case.mri_labels, **case.mri_series}.items():
            if not source.path.exists():
                problems.add(f"{name}: {source.path} does not exist. Check the path.")
        return None
    with problems.about("gland"):
        gland = read_mask(case.gland, t2.grid, t2.frame_of_reference)
    spellings = Spellings()
    for name, source in case.mri_labels.items():
        with problems.about(f"mri_labels.{name}"):
            mask = read_mask(source, t2.grid, t2.frame_of_reference)
            role = "cancer" if _LESION_NAME.fullmatch(name) else role_of(name, {})
            label = role if role in ("cancer", "urethra") else label_name(spellings.of(name), None)
            labels[label] = mask | labels.get(label, False)
    for name, source in case.mri_series.items():
        with problems.about(f"mri_series.{name}"):
            series[name] = read_series(source, t2, gland)
    if gland is None:
        return None
    mri = MriInputs(t2, AxialStack(t2.grid), gland, labels, series)
    if not mri.gland_slices:
        problems.add(f"gland: {case.gland.path} is empty, or nearly so. Give the prostate's segmentation.")
        return None
    return mri
