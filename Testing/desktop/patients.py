"""Two generated patients who lie far apart, so that one's data in the other's view cannot go unseen."""

import json
import shutil
import subprocess
import sys

import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import prosregnet
from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.phantoms.prostate import write_phantom
from support.dicom import write_series

ORIGINS_LPS = {"case-a": (20.0, -30.0, 60.0), "case-b": (-15.0, 40.0, -90.0)}
"""Where the middle of each gland lies."""


def case_of(user, name):
    """The case file, written once for each output folder."""
    folder = user.out / "patients" / name
    if not (folder / "named.json").exists():
        phantom = write_phantom(folder, seed=list(ORIGINS_LPS).index(name), slices=(5, 7, 8), side_px=700)
        for path in folder.glob("*.nii.gz"):
            image = sitk.ReadImage(path)
            image.SetOrigin(
                [origin + shift for origin, shift in zip(image.GetOrigin(), ORIGINS_LPS[name], strict=True)]
            )
            sitk.WriteImage(image, path)
        case = json.loads(phantom.case_path.read_text(encoding="utf-8"))
        (folder / "named.json").write_text(json.dumps(case | {"id": name}), encoding="utf-8")
    return folder / "named.json"


def raw_folder_of(user, name, tilt_deg=0):
    """The T2 as DICOM, and two slides with their cancer masks."""
    source, folder = case_of(user, name).parent, user.folder / f"raw-{name}"
    t2, turn = read_volume(source / "t2.nii.gz"), Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix()
    tilt = affine_from(turn, ORIGINS_LPS[name] - turn @ ORIGINS_LPS[name])
    tilted = Volume(t2.array, VolumeGrid(t2.grid.size, tilt @ t2.grid.index_to_lps))
    write_series(tilted, folder / "mri", WindowCenter=4500, WindowWidth=9000)
    for file in ("s01.png", "s01-cancer.png", "s02.png", "s02-cancer.png"):
        shutil.copy(source / file, folder)
    return folder


def result_of(user, name):
    """A copy of the patient's result, which the command line registered."""
    case = case_of(user, name)
    if not (result := case.with_name("result")).exists():
        command = [shutil.which("PythonSlicer"), "-m", "prosregnet", "register", case, "--out", result]
        subprocess.run(command, cwd=prosregnet.__path__[0] + "/..", stdout=sys.__stdout__, check=False)
    return shutil.copytree(result, user.folder / "board" / name, dirs_exist_ok=True)
