"""Slice pairing, on phantoms and on sections drawn from the real T2 in `dicom/`. The whole-mount cases are no stacks.

python -m benchmarks.wholemount.pairing [--seed N]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.tables import print_table
from prosregnet.errors import Problems
from prosregnet.geometry.affine import pixel_centres
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.model import Case, Section
from prosregnet.histology.inputs.mri import MriInputs, read_mri
from prosregnet.histology.inputs.reading import CaseInputs, read_inputs
from prosregnet.histology.placement.placing import place_sections
from prosregnet.phantoms.prostate import write_phantom

from .cases import DATA

_CASES, _SECTIONS = 6, 4
_SIDE, _PIXEL_MM = 500, 0.16
_STROMA, _GLASS = np.array([205, 115, 165]), np.array([244, 243, 245])


def chosen_slices(slices: list[int], generator: np.random.Generator) -> list[int]:
    """Sections one or two slices apart, at random, starting anywhere."""
    offsets = np.cumsum([0, *generator.integers(1, 3, _SECTIONS - 1)])
    return [slices[each] for each in offsets + generator.integers(len(slices) - offsets[-1])]


def phantom_case(folder: Path, seed: int) -> CaseInputs:
    slices = chosen_slices(list(range(2, 13)), np.random.default_rng(seed))
    return read_inputs(read_case(write_phantom(folder, seed=seed, slices=slices, side_px=_SIDE).case_path))


def dicom_case(folder: Path, seed: int) -> CaseInputs:
    sources = {"mri": DATA / "dicom" / "t2", "gland": DATA / "dicom" / "gland.nii.gz"}
    mri = read_mri(Case(**sources, sections=[Section(image="none yet")]), Problems())
    generator, sections = np.random.default_rng(seed), []
    for index in chosen_slices(mri.gland_slices, generator):
        Image.fromarray(stained_slice(mri, index, generator)).save(folder / f"{index}.png")
        sections.append(Section(image=folder / f"{index}.png", mri_slice=index, flip=False, rotation_deg=0))
    return read_inputs(Case(**sources, sections=sections))


def stained_slice(mri: MriInputs, index: int, generator: np.random.Generator) -> np.ndarray:
    """A slice's gland, bent by about 1.5 mm and shrunk unevenly, with lumens where the T2 is bright."""
    t2, gland = (mri.stack.view(each)[index].astype(np.float32) for each in (mri.t2.array, mri.gland))
    waves = generator.normal(0, [0.08, 0.08, 3, 0.55, 0.55], (5, 5))
    places_mm = (pixel_centres(_SIDE, _SIDE) - _SIDE / 2) * _PIXEL_MM / generator.uniform(0.88, 1, 2)
    places_mm += np.sin(places_mm @ waves[:, :2].T + waves[:, 2]) @ waves[:, 3:]
    pixels = (places_mm / mri.stack.pixel_mm + np.argwhere(gland).mean(axis=0)[::-1]).astype(np.float32)
    t2, gland = (cv2.remap(each, pixels, None, cv2.INTER_LINEAR) for each in (t2, cv2.GaussianBlur(gland, (0, 0), 1)))
    grain = cv2.GaussianBlur(generator.normal(size=t2.shape), (0, 0), 1.2)
    brightness = (t2 - t2[gland > 0.5].mean()) / t2[gland > 0.5].std()
    lumen = (0.7 * brightness + grain / grain.std() > 1.1) & (gland > 0.95)
    return np.where((lumen | (gland < 0.5))[..., None], _GLASS, _STROMA + 40 * grain[..., None]).astype(np.uint8)


def misses(inputs: CaseInputs, left_out: dict[str, None]) -> list[int]:
    sections = [replace(each, entry=each.entry.model_copy(update=left_out)) for each in inputs.sections]
    placed = place_sections(replace(inputs, sections=sections, stated_slices=[None] * len(sections)))
    return [
        abs(inputs.mri.stack.index_at(each.centre_lps) - true)
        for each, true in zip(placed, inputs.stated_slices, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    first, rows = parser.parse_args().seed, []
    for source, make in (("phantoms", phantom_case), ("dicom/", dicom_case)):
        with tempfile.TemporaryDirectory() as folder:
            cases = [make(Path(folder), first + number) for number in range(_CASES)]
        for name, left_out in (("slice", {}), ("slice, flip and rotation", {"flip": None, "rotation_deg": None})):
            found = np.concatenate([misses(each, left_out) for each in cases])
            rows.append([source, name, len(found), f"{np.mean(found == 0):.0%}", f"{np.mean(found <= 1):.0%}"])
    print_table(["Sections from", "Left out", "Sections", "Right slice", "Within one slice"], rows)


if __name__ == "__main__":
    main()
