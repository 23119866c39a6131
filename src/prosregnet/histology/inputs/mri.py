"""The MRI side of a case, read and checked."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.planes import AxialStack
from prosregnet.histology.case.labels import CANCER, URETHRA, label_name, role_of
from prosregnet.histology.case.model import Case, Section
from prosregnet.histology.inputs.mri_gland import read_zones, settle_gland
from prosregnet.io.class_names import Spellings, lesion_name
from prosregnet.io.volumes.sources import Series, VolumeSource, read_image, read_mask, read_series
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.reasons import Reason, coded

LEAST_GLAND_MM2 = 20.0
_GLAND_WIDTHS_MM = (20.0, 90.0)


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
    gland_reasons: list[Reason] = field(default_factory=list)

    @cached_property
    def checksum(self) -> str:
        """Of the voxel values, so that it survives a change of file format or axis order."""
        slices = self.stack.view(self.t2.array)[:: 1 if self.stack.ascends else -1]
        return hashlib.sha256(np.ascontiguousarray(slices, dtype=np.float32).data).hexdigest()

    @property
    def gland_slices(self) -> list[int]:
        """The slices that hold enough gland to register to, from apex to base."""
        slices = np.flatnonzero(self._gland_areas_mm2 >= LEAST_GLAND_MM2)
        return [int(index) for index in slices[:: 1 if self.stack.ascends else -1]]

    @cached_property
    def _gland_areas_mm2(self) -> Array:
        return np.array([np.count_nonzero(each) * self.stack.pixel_mm.prod() for each in self.stack.view(self.gland)])

    @property
    def reasons(self) -> list[Reason]:
        """Any outline can be fitted to any other, so a good fit would hide these."""
        width_mm = 2 * np.sqrt(self._gland_areas_mm2.max() / np.pi)
        if self.gland_source == "found" or _GLAND_WIDTHS_MM[0] <= width_mm <= _GLAND_WIDTHS_MM[1]:
            return self.gland_reasons
        text = (
            f"The MRI's gland is {width_mm:.0f} mm across at its widest. "
            "Check that the mask is the whole prostate's, and that the volume has its voxel size."
        )
        return [*coded("mri", [text]), *self.gland_reasons]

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
            raise InputError(f"slice {index} holds no gland, or under {LEAST_GLAND_MM2:g} mm² of it. {choices}")
        return index


def read_mri(case: Case, problems: Problems, *, check_gland: bool = False) -> MriInputs | None:
    """Add whatever is wrong to `problems`, and return None if that leaves nothing to check slices against.

    Without `check_gland`, a network runs only if the case has no gland.
    """
    t2, zones, gland, series = None, None, None, {}
    with problems.about("mri"):
        t2 = read_t2(case.mri)
    if t2 is None:
        for name, source in {"gland": case.gland, "zones": case.zones, **case.mri_labels, **case.mri_series}.items():
            if source and not source.path.exists():
                problems.add(f"{name}: {source.path} does not exist. Check the path.")
        return None
    with problems.about("zones"):
        zones = read_zones(case.zones, t2) if case.zones else None
    with problems.about("gland"):
        given = read_mask(case.gland, t2.grid, t2.frame_of_reference) if case.gland else None
        gland = settle_gland(t2, given, zones, check=check_gland)
    labels, lesions = _read_labels(case, t2, problems)
    for name, source in case.mri_series.items():
        with problems.about(f"mri_series.{name}"):
            series[name] = read_series(source, t2, gland.mask if gland else None)
    if gland is None:
        return None
    mri = MriInputs(
        t2, AxialStack(t2.grid), gland.mask, labels, series, gland.zones, gland.source, lesions, gland.reasons
    )
    if not mri.gland_slices:
        what = case.gland.path if case.gland else "the outline that was found"
        problems.add(f"gland: {what} is empty, or nearly so. Give the prostate's segmentation.")
        return None
    return mri


def read_t2(source: VolumeSource) -> Volume:
    t2 = read_image(source)
    if t2.array.min() == t2.array.max():
        raise InputError(f"{source.path} is empty: all its voxels are equal. Give the T2 volume.")
    if not ((t2.array > t2.array.min()) & (t2.array < t2.array.max())).any():
        raise InputError(f"{source.path} has only two values, as a mask has. Give the T2 volume.")
    return t2


def _read_labels(case: Case, t2: Volume, problems: Problems) -> tuple[dict[str, Mask], dict[str, int | None]]:
    """The masks by label, and the PI-RADS score of each label that is a lesion."""
    labels: dict[str, Mask] = {}
    lesions, spellings = {}, Spellings()
    has_several_lesions = sum(lesion_name(name) is not None for name in case.mri_labels) > 1
    for name, source in case.mri_labels.items():
        with problems.about(f"mri_labels.{name}"):
            mask, lesion = read_mask(source, t2.grid, t2.frame_of_reference), lesion_name(name)
            role = role_of(name, {})
            is_the_union = role == CANCER and not has_several_lesions
            own = URETHRA if role == URETHRA else label_name(spellings.of(name), "cancer" if is_the_union else None)
            if lesion or role == CANCER:
                lesions[own] = lesion.pi_rads if lesion else None
                labels[CANCER] = mask | labels.get(CANCER, False)
            labels[own] = mask | labels.get(own, False)
    return labels, lesions
