"""A whole histology case with a known answer: T2, ADC, masks, deformed H&E-like sections and true point pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit

from prosregnet.geometry.affine import Array, affine_from, apply_affine, pixel_centres
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.histology.case.file import write_case
from prosregnet.histology.case.model import Case, Section
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.phantoms.anatomy import Anatomy, Tissue

GRID = VolumeGrid((160, 160, 15), affine_from(np.diag([0.5, 0.5, 3.0]), [-39.75, -39.75, -21.0]))
SLIDE_MM = 62.0
_SHRINKAGE = np.array([0.92, 1.0])
_EOSIN, _TUMOUR, _NUCLEI, _INK, _GLASS = np.array(
    [[226, 140, 178], [160, 96, 168], [120, 70, 150], [40, 60, 150], [244, 243, 245]], np.float32
)


@dataclass(frozen=True)
class PhantomSection:
    id: str
    mri_slice: int
    orientation: Orientation
    side_px: int
    waves: Array
    """Rows of a wave vector, a phase and an amplitude vector, in millimetres."""
    skew: float = 0.0

    def section_to_mri(self, section_xy: Array) -> Array:
        """The true place in LPS of section pixels."""
        centred_mm = (np.asarray(section_xy) - (self.side_px - 1) / 2) * SLIDE_MM / self.side_px
        upright_mm = apply_affine(self.orientation.section_to_upright, centred_mm) / _SHRINKAGE
        across_mm, down_mm = np.moveaxis(upright_mm, -1, 0)
        upright_mm = upright_mm + self.skew * np.stack([down_mm * (1 + across_mm / 40), across_mm], axis=-1)
        bent_mm = upright_mm + np.sin(upright_mm @ self.waves[:, :2].T + self.waves[:, 2]) @ self.waves[:, 3:]
        superior = apply_affine(GRID.index_to_lps, [0, 0, self.mri_slice])[2]
        return np.concatenate([bent_mm, np.full_like(bent_mm[..., :1], superior)], axis=-1)


@dataclass(frozen=True)
class Phantom:
    case_path: Path
    landmarks_path: Path
    """True pairs, as `section,x,y,l,p,s,kind`."""
    sections: list[PhantomSection]
    tumour_centre_lps: Array


def write_phantom(
    folder: Path,
    *,
    seed: int = 0,
    slices: Sequence[int] = (5, 6, 7, 8, 9),
    orientations: Sequence[Orientation] | None = None,
    side_px: int = 800,
    skew: float = 0.0,
) -> Phantom:
    """The gland lies on slices 1 to 13, the tumour on the patient's left, and blue ink on the sections' right.

    A `skew` of about 0.15 also leans and tapers each section, which aligning bounding boxes cannot undo.
    """
    folder.mkdir(parents=True, exist_ok=True)
    anatomy, generator = Anatomy(seed), np.random.default_rng(seed)
    write_mri(anatomy, folder, generator)
    sections, entries, landmarks = [], [], []
    for number, index in enumerate(slices):
        waves = generator.normal(0, [0.08, 0.08, 3, 0.55, 0.55], (5, 5))
        orientation = orientations[number] if orientations else Orientation()
        section = PhantomSection(f"s{number + 1:02d}", index, orientation, side_px, waves, skew * (-1) ** number)
        sections.append(section)
        entries.append(_write_section(anatomy, section, folder, generator))
        landmarks += _true_pairs(anatomy, section)
    case = {"id": "phantom", "mri": folder / "t2.nii.gz", "gland": folder / "gland.nii.gz", "sections": entries}
    case["mri_labels"] = {"cancer": folder / "lesion.nii.gz", "urethra": folder / "urethra.nii.gz"}
    case["mri_series"] = {"adc": folder / "adc.nii.gz"}
    phantom = Phantom(folder / "case.json", folder / "landmarks.csv", sections, anatomy.tumour_centre_mm)
    write_case(Case.model_validate(case), phantom.case_path)
    write_table(phantom.landmarks_path, ["section", "x", "y", "l", "p", "s", "kind"], landmarks)
    return phantom


def write_mri(anatomy: Anatomy, folder: Path, generator: np.random.Generator) -> None:
    lps = apply_affine(GRID.index_to_lps, np.moveaxis(np.indices(GRID.shape)[::-1], 0, -1))
    tissue = anatomy.at(lps)
    inside = expit(4 * tissue.depth_mm)
    rectum = np.hypot(lps[..., 0] / 15, (lps[..., 1] - 31) / 11)
    muscle = expit(np.abs(lps[..., 0]) - 33)
    fat = 520 + 500 * ndimage.gaussian_filter(generator.normal(size=GRID.shape), (0, 2, 2))
    around = fat * (1 - 0.75 * muscle) * expit(12 * (rectum - 1.1)) + 110 * np.exp(-(((rectum - 0.9) / 0.12) ** 2))
    capsule = 1 - 0.55 * np.exp(-((tissue.depth_mm / 0.6) ** 2))
    fluid = np.maximum(tissue.glandular, tissue.urethra)
    t2 = (inside * (200 + 700 * fluid) + (1 - inside) * around) * capsule
    adc = inside * (1100 + 900 * fluid - 450 * tissue.tumour) + (1 - inside) * 700
    for name, values, blur in (("t2", t2, 0.6), ("adc", adc, 2.0)):
        noisy = ndimage.gaussian_filter(values + generator.normal(0, 45, GRID.shape), (0, blur, blur))
        write_volume(Volume(np.abs(noisy).astype(np.int16), GRID), folder / f"{name}.nii.gz")
    gland = tissue.depth_mm > 0
    # MRI shows less of a tumour than the microscope does.
    for name, mask in (("gland", gland), ("lesion", tissue.tumour > 0.85), ("urethra", tissue.urethra > 0.5)):
        write_volume(Volume(mask & gland, GRID), folder / f"{name}.nii.gz")


def draw_section(anatomy: Anatomy, section: PhantomSection, generator: np.random.Generator) -> tuple[Array, Tissue]:
    """Its picture, and what lies at each pixel."""
    # Anatomy is smooth, so it is evaluated coarsely; only the stain's grain needs every pixel.
    side, coarse = section.side_px, 256
    lps = section.section_to_mri((pixel_centres(coarse, coarse) + 0.5) * side / coarse - 0.5)
    maps = vars(anatomy.at(lps)) | {"left_mm": lps[..., 0]}
    fine = {name: cv2.resize(values.astype(np.float32), (side, side)) for name, values in maps.items()}
    on_right = fine.pop("left_mm") < -12
    tissue = Tissue(**fine)
    return _stained(tissue, on_right, generator), tissue


def _write_section(anatomy: Anatomy, section: PhantomSection, folder: Path, generator: np.random.Generator) -> Section:
    picture, tissue = draw_section(anatomy, section, generator)
    pictures = {
        "": picture,
        "-cancer": tissue.tumour > 0.5,
        "-urethra": tissue.urethra > 0.5,
    }
    paths = {suffix: folder / f"{section.id}{suffix}.png" for suffix in pictures}
    for suffix, picture in pictures.items():
        Image.fromarray(picture).save(paths[suffix], compress_level=1)
    return Section(
        id=section.id,
        image=paths[""],
        labels={"cancer": paths["-cancer"], "urethra": paths["-urethra"]},
        mri_slice=section.mri_slice,
        flip=section.orientation.flip,
        rotation_deg=section.orientation.rotation_deg,
    )


def _stained(tissue: Tissue, on_right: Array, generator: np.random.Generator) -> Array:
    def grain(size_mm: float) -> Array:
        side = len(tissue.depth_mm)
        noise = cv2.GaussianBlur(generator.standard_normal((side, side), np.float32), (0, 0), size_mm * side / SLIDE_MM)
        unit: Array = noise / noise.std()
        return unit

    lumen = grain(0.2) + 2.6 * tissue.glandular - 2.2
    layers = [
        (_TUMOUR, 0.85 * tissue.tumour),
        (_NUCLEI, 0.12 * (1 + tissue.tumour) * np.abs(grain(0.06))),
        (_NUCLEI, 0.5 * expit(6 * (lumen + 0.5))),
        (_GLASS, np.maximum(expit(10 * lumen) * (tissue.depth_mm > 0.8), tissue.urethra > 0.5)),
        (_INK, 0.8 * on_right * (tissue.depth_mm < 0.25)),
        (_GLASS, tissue.depth_mm < 0),
    ]
    picture = _EOSIN + 6 * grain(0.5)[..., None]
    for colour, cover in layers:
        picture += (colour - picture) * np.clip(cover, 0, 1, dtype=np.float32)[..., None]
    stained: Array = np.clip(picture, 0, 255).astype(np.uint8)
    return stained


def _true_pairs(anatomy: Anatomy, section: PhantomSection) -> list[list[str | float]]:
    section_xy = (pixel_centres(12, 12).reshape(-1, 2) + 0.5) * section.side_px / 12
    lps = section.section_to_mri(section_xy)
    depths_mm = anatomy.at(lps).depth_mm
    return [
        [section.id, *np.round([*xy, *place], 3).tolist(), "interior" if depth_mm > 2 else "edge"]
        for xy, place, depth_mm in zip(section_xy, lps, depths_mm, strict=True)
        if depth_mm > 0
    ]
