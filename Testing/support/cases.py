"""Changed copies of the shared phantom."""

import json
import shutil

import numpy as np
import SimpleITK as sitk
from PIL import Image

from prosregnet.geometry.affine import pixel_centres


class CaseCopy:
    """The phantom's files in a folder of their own, with the case as a dictionary to edit and `save`."""

    def __init__(self, phantom, folder, sections=slice(None)):
        self.folder = shutil.copytree(phantom.case_path.parent, folder)
        self.entries = json.loads(phantom.case_path.read_text())
        self.entries["sections"] = self.sections = self.entries["sections"][sections]
        self.truths = phantom.sections[sections]

    def save(self):
        path = self.folder / "case.json"
        path.write_text(json.dumps(self.entries))
        return path

    def change_volumes(self, change):
        for path in self.folder.glob("*.nii.gz"):
            sitk.WriteImage(change(sitk.ReadImage(path)), path)

    def picture(self, name):
        return np.array(Image.open(self.folder / name))

    def put_picture(self, name, pixels):
        Image.fromarray(pixels).save(self.folder / name)
        return name

    def true_places(self, number=0):
        """The LPS of every pixel of a section."""
        truth = self.truths[number]
        return truth.section_to_mri(pixel_centres(truth.side_px, truth.side_px))


def interior_points(truth):
    return np.random.default_rng(0).uniform(0.33, 0.67, (40, 2)) * truth.side_px


def error_mm(section, truth):
    points = interior_points(truth)
    return np.linalg.norm(section.transform.section_to_mri(points) - truth.section_to_mri(points), axis=1).mean()


def label_points_lps(path):
    image = sitk.ReadImage(path)
    indices = np.argwhere(sitk.GetArrayViewFromImage(image))[:, ::-1]
    return np.array([image.TransformIndexToPhysicalPoint(each) for each in indices.tolist()]).reshape(-1, 3)
