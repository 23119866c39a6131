"""Patients' folders, made from lists of file names."""

import json

import numpy as np
import SimpleITK as sitk
from PIL import Image

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, to_sitk

AXIAL = VolumeGrid((40, 40, 4), affine_from(np.diag([1.2, 1.2, 3.0]), [5, 5, 5]))
CORONAL = VolumeGrid(AXIAL.size, affine_from(np.array([[1.2, 0, 0], [0, 0, 3], [0, -1.2, 0]]), [5, 5, 5]))
_TRIANGLE = {"type": "Polygon", "coordinates": [[[5, 5], [25, 5], [25, 25], [5, 5]]]}


def scan(grid=AXIAL):
    return Volume(np.random.default_rng(0).integers(1, 900, grid.shape).astype(np.int16), grid)


def block(first=4, last=36, value=1):
    voxels = np.zeros(AXIAL.shape, np.uint8)
    voxels[:, first:last, first:last] = value
    return Volume(voxels, AXIAL)


def lay_out(folder, *names, **volumes):
    """A name that begins with + is a large mask, and one with - a small one. All others are what they end in."""
    for typed in (*names, *volumes):
        path = folder / typed.lstrip("+-")
        path.parent.mkdir(parents=True, exist_ok=True)
        mask = {"+": block(), "-": block(8, 14)}.get(typed[0])
        ending = path.suffix.lower()
        if ending in (".gz", ".nii", ".nrrd", ".mha"):
            sitk.WriteImage(to_sitk(volumes.get(typed) or mask or scan()), path)
        elif ending in (".png", ".jpg", ".tif", ".svs", ".ndpi"):
            stained = np.random.default_rng(0).integers(90, 255, (40, 40, 3), np.uint8)
            picture = Image.fromarray(mask.array[0] * 255 if mask else stained)
            picture.save(path, {".png": "png", ".jpg": "jpeg"}.get(ending, "tiff"))
        elif ending == ".geojson":
            feature = {"type": "Feature", "geometry": _TRIANGLE, "properties": {"classification": {"name": "Tumor"}}}
            path.write_text(json.dumps([feature]))
        else:
            path.write_text({".xml": "<Annotations></Annotations>", ".json": '{"EchoTime": 0.1}'}.get(ending, "text"))
    return folder
