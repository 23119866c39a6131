"""The result folder of a slide-to-slide registration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.transforms.itk import read_transform
from prosregnet.results.folder import ResultRecord

TRANSFORM_FILE = "transform.h5"
IMAGE_FILE = "aligned.ome.tif"
OUTLINES_FILE = "annotations.geojson"
PREVIEWS_FOLDER = "previews"


class SlideFacts(BaseModel):
    size: tuple[int, int]
    pixel_size_um: float | None
    """None where none is stated, or the stated one is not believed."""
    stated_pixel_size_um: float | None


class CheckedPatch(BaseModel):
    centre_xy: tuple[float, float]
    verdict: Literal["agrees", "displaced", "unclear"]


class Preview(BaseModel):
    """A region of the fixed slide, kept as `previews/NAME-fixed.jpg` and, aligned, `previews/NAME-moving.jpg`."""

    name: str
    corner_xy: tuple[float, float]
    size: tuple[int, int]
    downsample: float


class RestainRecord(ResultRecord):
    kind: Literal["restain"] = "restain"
    fixed: SlideFacts
    moving: SlideFacts
    aligned: bool
    """False where no alignment was found: the transform is then the identity, and means nothing."""
    deformable: bool
    mirrored: bool
    rotation_deg: float
    scale: float
    """Moving pixels per fixed pixel."""
    outlines_on: Literal["fixed", "moving"] | None = None
    """The slide in whose pixels `annotations.geojson` is."""
    patches: list[CheckedPatch] = []
    previews: list[Preview] = []


@dataclass(frozen=True)
class RestainResult:
    folder: Path
    record: RestainRecord
    transform: SlideTransform

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        return cls(folder, RestainRecord.read(folder), SlideTransform.of(read_transform(folder / TRANSFORM_FILE, 2)))

    @property
    def summary(self) -> str:
        record, measures = self.record, self.record.measures
        if not record.aligned:
            return "The slides could not be aligned."
        residual = f", to {measures['median_residual_px']:.2f} px" if "median_residual_px" in measures else ""
        return (
            f"{'Mirrored and turned' if record.mirrored else 'Turned'} {record.rotation_deg:.1f}°, "
            f"scaled by {1 / record.scale:.3f}{', deformed' if record.deformable else ''}. "
            f"{measures['patch_agreement']:.0%} of {len(record.patches)} patches agree{residual}."
        )

    def map_points(self, points: ArrayLike, *, to: str) -> Array:
        """Carry (n, 2) level-0 pixels `to` the "fixed" or the "moving" slide, from the other one."""
        if to not in ("fixed", "moving"):
            raise InputError(f"Points cannot be mapped to {to!r}. Use 'fixed' or 'moving'.")
        if np.shape(points)[-1:] != (2,):
            raise InputError(f"Points on a slide are x, y pairs; these have the shape {np.shape(points)}.")
        if not self.record.aligned:
            raise InputError(f"{self.folder} holds no alignment, so points cannot be mapped. See its report.")
        return (self.transform.moving_to_fixed if to == "fixed" else self.transform.fixed_to_moving)(points)

    def preview_path(self, preview: Preview, slide: str) -> Path:
        return self.folder / PREVIEWS_FOLDER / f"{Path(preview.name).name}-{slide}.jpg"
