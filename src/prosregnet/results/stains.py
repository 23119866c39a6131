"""A section's further stains in a histology result."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from numpy.typing import ArrayLike

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.results.folder import InputFile
from prosregnet.results.histology_record import StainRecord
from prosregnet.results.restain import read_slide_transform


@dataclass
class StainResult:
    record: StainRecord
    image: InputFile
    transform_path: Path

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def aligned(self) -> bool:
        return self.record.aligned

    @cached_property
    def transform(self) -> SlideTransform:
        """The section's own slide is the fixed one."""
        if not self.aligned:
            raise InputError(f"{self.name} could not be aligned to its section, so it has no transform.")
        return read_slide_transform(self.transform_path)

    def section_to_stain(self, points_xy: ArrayLike) -> Array:
        return self.transform.fixed_to_moving(points_xy)

    def stain_to_section(self, points_xy: ArrayLike) -> Array:
        return self.transform.moving_to_fixed(points_xy)
