"""Small MR series written as a scanner would."""

import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume

STUDY_UID, FRAME_UID = (generate_uid(entropy_srcs=[name]) for name in ("study", "frame"))


def oblique_volume(seed=0, size=(14, 12, 6)):
    random = np.random.default_rng(seed)
    axes = Rotation.from_rotvec(random.uniform(-0.3, 0.3, 3)).as_matrix() * (0.5, 0.7, 3.0)
    grid = VolumeGrid(size, affine_from(axes, random.uniform(-50, 50, 3)))
    return Volume(random.integers(1, 900, grid.shape).astype(np.int16), grid)


def write_series(volume, folder, number=1, description="t2", **tags):
    """Write a file for each slice, under names that say nothing of their order, and return them in slice order."""
    folder.mkdir(parents=True, exist_ok=True)
    grid, paths = volume.grid, []
    for k, plane in enumerate(volume.array):
        image = pydicom.Dataset()
        image.file_meta = pydicom.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.set_pixel_data(plane.astype(np.int16), "MONOCHROME2", 16)
        image.update(
            {
                "SOPClassUID": MRImageStorage,
                "Modality": "MR",
                "PatientName": "Phantom^",
                "PatientID": "phantom",
                "StudyInstanceUID": STUDY_UID,
                "FrameOfReferenceUID": FRAME_UID,
                "SeriesInstanceUID": generate_uid(entropy_srcs=[str(number)]),
                "SeriesNumber": number,
                "SeriesDescription": description,
                "InstanceNumber": k + 1,
                "ImagePositionPatient": apply_affine(grid.index_to_lps, (0, 0, k)).round(6).tolist(),
                "ImageOrientationPatient": grid.direction[:, :2].T.ravel().round(9).tolist(),
                "PixelSpacing": grid.spacing_mm[1::-1].round(6).tolist(),
                "SliceThickness": round(grid.spacing_mm[2], 6),
                "SpacingBetweenSlices": round(grid.spacing_mm[2], 6),
            }
            | tags
        )
        paths.append(folder / f"IM{image.SOPInstanceUID[-12:].replace('.', '')}")
        image.save_as(paths[-1], enforce_file_format=True)
    return paths


def item(**attributes):
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    return dataset


def write_enhanced(slices, path):
    """Join the files of some slices into an enhanced one that keeps all its measures frame by frame."""
    images = [pydicom.dcmread(file) for file in slices]
    enhanced = pydicom.dcmread(slices[0])
    groups = {
        "PlanePositionSequence": ["ImagePositionPatient"],
        "PlaneOrientationSequence": ["ImageOrientationPatient"],
        "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness", "SpacingBetweenSlices"],
    }
    enhanced.PerFrameFunctionalGroupsSequence = [
        item(**{group: [item(**{key: image.get(key) for key in keys})] for group, keys in groups.items()})
        for image in images
    ]
    for keys in groups.values():
        for key in keys:
            delattr(enhanced, key)
    enhanced.SOPClassUID = enhanced.file_meta.MediaStorageSOPClassUID = pydicom.uid.EnhancedMRImageStorage
    enhanced.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    enhanced.save_as(path)
    for file in slices:
        file.unlink()
