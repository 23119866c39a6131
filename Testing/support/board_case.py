"""A phantom case with one lesion of each finding, at known places."""

import shutil

import numpy as np
from PIL import Image

from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.histology.case.file import read_case
from prosregnet.io.palette import rgb_fractions
from prosregnet.io.volumes.volume import Volume, read_volume, write_volume
from prosregnet.results.histology import HistologyResult

MISSED_LP, MISSED_RADIUS_MM = (-9.0, -9.0), 3.5
FALSE_POSITIVE_LP = (-13.0, 8.0)
UNSAMPLED_LP, UNSAMPLED_SLICE = (4.0, -5.0), 11


def board_case(phantom, folder):
    """The phantom's tumour is detected. Its last two sections gain a focus that the MRI misses, on the patient's
    right, and the MRI gains a false positive on the first section and a lesion above all of them."""
    folder.mkdir(parents=True, exist_ok=True)
    case = read_case(phantom.case_path)
    case.classes = {"Gleason 3": "cancer", "Gleason 4": "cancer"}
    for section, known in zip(case.sections, phantom.sections, strict=True):
        section.labels["Gleason 4"] = section.labels.pop("cancer")
        if section in case.sections[-2:]:
            lps = known.section_to_mri(pixel_centres(known.side_px, known.side_px))
            section.labels["Gleason 3"] = folder / f"{known.id}-small.png"
            Image.fromarray(_disc(lps, MISSED_LP, MISSED_RADIUS_MM)).save(section.labels["Gleason 3"])

    lesions = read_volume(case.mri_labels["cancer"].path)
    lps = apply_affine(lesions.grid.index_to_lps, np.moveaxis(np.indices(lesions.grid.shape)[::-1], 0, -1))
    mask = lesions.array > 0
    for index, centre, radius_mm in (
        (case.sections[0].mri_slice, FALSE_POSITIVE_LP, 4),
        (UNSAMPLED_SLICE, UNSAMPLED_LP, 3),
    ):
        mask[index] |= _disc(lps[index], centre, radius_mm)
    write_volume(Volume(mask, lesions.grid), folder / "lesions.nii.gz")
    case.mri_labels["cancer"] = case.mri_labels["cancer"].model_copy(update={"path": folder / "lesions.nii.gz"})
    return case


def _disc(lps, centre_lp, radius_mm):
    return np.linalg.norm(lps[..., :2] - centre_lp, axis=-1) < radius_mm


def copy_of(result, folder):
    return HistologyResult.load(shutil.copytree(result.folder, folder))


def pixels_of(colour, picture, tolerance=25):
    """The `x, y` of the pixels of a colour, as fractions of the picture."""
    near = np.abs(picture - 255 * np.array(rgb_fractions(colour))).max(axis=-1) < tolerance
    return (np.argwhere(near) / near.shape)[:, ::-1]
