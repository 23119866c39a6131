"""The prostate phantom as most laboratories would cut it: in thick blocks, at a slant, and in quarters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from prosregnet.geometry.affine import Array, affine_from, apply_affine, pixel_centres
from prosregnet.geometry.planes import AxialStack, SlicePlane
from prosregnet.geometry.slant import Slant
from prosregnet.histology.case.file import write_case
from prosregnet.histology.case.model import Case, Position, Section
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.phantoms.anatomy import Anatomy
from prosregnet.phantoms.prostate import GRID, SLIDE_MM, PhantomSection, draw_section, write_mri
from prosregnet.phantoms.quarters import QUARTERS, cut_into_pieces
from prosregnet.results.histology import HistologyResult


@dataclass(frozen=True, kw_only=True)
class _SlantedSection(PhantomSection):
    plane: SlicePlane

    def section_to_mri(self, section_xy: Array) -> Array:
        return self.plane.to_lps(super().section_to_mri(section_xy)[..., :2])


@dataclass(frozen=True)
class PhantomSpecimen:
    case_path: Path
    pairs: dict[str, tuple[Array, Array]]
    """For each section or fragment, some of its pixels and their true places in LPS."""

    def error_mm(self, result: HistologyResult) -> float:
        """The mean distance in three dimensions."""
        misses = [result.section(name).transform.section_to_mri(xy) - lps for name, (xy, lps) in self.pairs.items()]
        return float(np.linalg.norm(np.concatenate(misses), axis=1).mean())


def write_specimen(
    folder: Path,
    *,
    seed: int = 0,
    block_mm: float = 4.5,
    lean_deg: tuple[float, float] = (5, -15),
    blocks: Sequence[int] = (1, 2, 3, 4, 5, 6),
    first_mm: float = -11.5,
    quartered: Collection[int] = (3, 4),
    positions: Sequence[Position] = QUARTERS,
    side_px: int = 600,
) -> PhantomSpecimen:
    """Block 1 lies `first_mm` above the gland's centre. The case states all but the fragments' turns."""
    folder.mkdir(parents=True, exist_ok=True)
    anatomy, generator = Anatomy(seed), np.random.default_rng(seed)
    write_mri(anatomy, folder, generator)
    slant, entries, pairs = Slant(AxialStack(GRID), np.array(lean_deg, float)), [], {}
    for block in blocks:
        name, centre = f"s{block:02d}", slant.normal_lps * (first_mm + (block - 1) * block_mm)
        waves = generator.normal(0, [0.08, 0.08, 3, 0.35, 0.35], (5, 5))
        section = _SlantedSection(
            name, 0, Orientation(), side_px, waves, plane=SlicePlane(affine_from(slant.axes, centre))
        )
        picture, tissue = draw_section(anatomy, section, generator)
        labels = {"cancer": tissue.tumour > 0.5}
        xy = pixel_centres(side_px, side_px)[:: side_px // 16, :: side_px // 16].astype(int)
        xy = xy[tissue.depth_mm[xy[..., 1], xy[..., 0]] > 2]
        entry: dict[str, object] = {"id": name, "block": block, "mri_position_lps": centre.round(3).tolist()}
        if block in quartered:
            pieces = cut_into_pieces(
                picture, tissue.depth_mm > 0, labels, SLIDE_MM / side_px, folder / name, generator, positions
            )
            entry["fragments"] = [piece.entry for piece in pieces]
            for piece in pieces:
                own = xy[piece.kept[xy[:, 1], xy[:, 0]]]
                pairs[str(piece.entry.id)] = apply_affine(piece.section_to_piece, own), section.section_to_mri(own)
        else:
            paths = folder / f"{name}.png", folder / f"{name}-cancer.png"
            for path, pixels in zip(paths, (picture, labels["cancer"]), strict=True):
                Image.fromarray(pixels).save(path, compress_level=1)
            entry |= {"image": paths[0], "labels": {"cancer": paths[1]}, "flip": False, "rotation_deg": 0}
            pairs[name] = xy, section.section_to_mri(xy)
        entries.append(Section.model_validate(entry))
    case = {"id": "specimen", "mri": folder / "t2.nii.gz", "gland": folder / "gland.nii.gz", "sections": entries}
    case["cutting"] = {"block_mm": block_mm, "normal_lps": slant.normal_lps.round(5).tolist()}
    case["mri_labels"] = {"cancer": folder / "lesion.nii.gz"}
    write_case(Case.model_validate(case), folder / "case.json")
    return PhantomSpecimen(folder / "case.json", pairs)
