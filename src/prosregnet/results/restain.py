"""The result folder of a slide-to-slide registration."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import shapely.errors
from numpy.typing import ArrayLike
from pydantic import BaseModel

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.transforms.itk import read_transform, write_transform
from prosregnet.results.folder import ResultRecord, read_result_json
from prosregnet.results.showing.notebooks import ShownInNotebooks

TRANSFORM_FILE = "transform.h5"
IMAGE_FILE = "aligned.ome.tif"
OUTLINES_FILE = "annotations.geojson"
PREVIEWS_FOLDER = "previews"
MERGED_FILE = "merged.ome.tif"


def write_slide_transform(transform: SlideTransform, path: Path) -> None:
    """ITK knows no pieces, so it gets them as one field, and they are kept beside its file to map points back."""
    write_transform(transform.as_one_field(), path)
    if transform.pieces:
        _pieces_file(path).write_text(json.dumps({"pieces": transform.as_values()["pieces"]}), "utf-8")


def read_slide_transform(path: Path) -> SlideTransform:
    whole = SlideTransform.of(read_transform(path, 2))
    if not (whole.field and _pieces_file(path).exists()):
        return whole
    try:
        return SlideTransform.from_values(json.loads(_pieces_file(path).read_bytes()))
    except (ValueError, LookupError, TypeError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{_pieces_file(path)} is damaged. Align the slides again.") from error


def _pieces_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}-pieces.json")


class SlideFacts(BaseModel):
    size: tuple[int, int]
    pixel_size_um: float | None
    """None where none is stated, or the stated one is not believed."""
    stated_pixel_size_um: float | None
    channels: list[str] = []
    """Of a multiplex image."""
    aligned_on: str | None = None
    """The one of them that was matched."""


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
    objects: int | None = None
    """How many of QuPath's objects it holds."""
    pieces: int = 1
    """That have a transform of their own. `mirrored`, `rotation_deg` and `scale` are the first one's."""
    by_way_of: list[int] = []
    """In a panel, the numbers from 1 of the slides through which this one was reached."""
    patches: list[CheckedPatch] = []
    previews: list[Preview] = []


@dataclass(frozen=True)
class RestainResult(ShownInNotebooks):
    folder: Path
    record: RestainRecord
    transform: SlideTransform

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        record, transform = RestainRecord.read(folder), read_slide_transform(folder / TRANSFORM_FILE)
        if record.pieces > 1 and not transform.pieces:
            raise InputError(f"{folder} has lost {_pieces_file(Path(TRANSFORM_FILE))}. Copy the whole folder again.")
        return cls(folder, record, transform)

    @property
    def summary(self) -> str:
        record, measures = self.record, self.record.measures
        if not record.aligned:
            return "The slides could not be aligned."
        residual = f", to {measures['median_residual_px']:.2f} px" if "median_residual_px" in measures else ""
        notes = [f" Aligned on {each.aligned_on}." for each in (record.fixed, record.moving) if each.aligned_on]
        notes += [f" {record.pieces} pieces have a transform each."] * (record.pieces > 1)
        notes += [f" Reached by way of slide {', '.join(map(str, record.by_way_of))}."] * bool(record.by_way_of)
        notes += [f" {record.objects:,} objects were carried."] if record.objects and record.objects > 1 else []
        return (
            f"{'Mirrored and turned' if record.mirrored else 'Turned'} {record.rotation_deg:.1f}°, "
            f"scaled by {1 / record.scale:.3f}{', deformed' if record.deformable else ''}. "
            f"{measures['patch_agreement']:.0%} of {len(record.patches)} patches agree{residual}.{''.join(notes)}"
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


class PanelRecord(ResultRecord):
    kind: Literal["restain-panel"] = "restain-panel"
    slides: list[str]
    """The folder of each moving slide's result, in the order given."""


@dataclass(frozen=True)
class PanelResult(ShownInNotebooks):
    """Several slides aligned to one."""

    folder: Path
    record: PanelRecord
    slides: dict[str, RestainResult]

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        record = PanelRecord.read(folder := Path(folder))
        return cls(folder, record, {name: RestainResult.load(folder / Path(name).name) for name in record.slides})

    @property
    def summary(self) -> str:
        return "\n".join(f"Slide {n}, {name}: {each.summary}" for n, (name, each) in enumerate(self.slides.items(), 1))


def load_slide_results(folder: Path) -> list[RestainResult]:
    """That of a pair, or all those of a panel."""
    is_panel = read_result_json(folder).get("kind") == "restain-panel"
    return list(PanelResult.load(folder).slides.values()) if is_panel else [RestainResult.load(folder)]
