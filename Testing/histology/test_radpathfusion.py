import json

import numpy as np
import pytest
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import apply_affine, screen_turn
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.radpathfusion import import_study
from prosregnet.io.volumes.volume import Volume, write_volume
from support.command import run_prosregnet
from support.dicom import oblique_volume


def write_study(folder, slices):
    t2 = oblique_volume()
    gland = np.zeros(t2.grid.shape, bool)
    gland[2:5, 3:9, 3:9] = True
    (folder / "MRI").mkdir()
    write_volume(t2, folder / "MRI" / "t2.nii.gz")
    write_volume(Volume(gland, t2.grid), folder / "MRI" / "gland.nii.gz")
    study = {"fixed": "MRI\\t2.mha", "fixed-segmentation": "D:\\old\\MRI\\gland.nii.gz", "moving": "Stack.json"}
    (folder / "study.json").write_text(json.dumps(study), encoding="utf-8-sig")
    (folder / "stack.json").write_text(json.dumps(slices))
    return folder / "study.json"


@pytest.mark.parametrize(("flip", "angle"), [(0, 30), (1, 30), (1, -100), (0, 0)])
def test_a_spot_lands_where_itk_puts_it_under_the_studys_settings(tmp_path, flip, angle):
    study = write_study(
        tmp_path, {"slice1": {"filename": "a.tif", "transform": {"flip": flip, "rotation_angle": angle}}}
    )
    picture = np.zeros((101, 101), np.uint8)
    picture[38:43, 78:83] = 1
    mirrored = sitk.GetImageFromArray(picture[:, ::-1] if flip else picture)
    turn = sitk.AffineTransform(2)
    turn.Rotate(0, 1, np.radians(angle))
    turn.SetCenter((50, 50))
    expected_xy = np.argwhere(sitk.GetArrayFromImage(sitk.Resample(mirrored, turn))).mean(axis=0)[::-1] - 50

    (section,) = import_study(study).case.sections

    found_xy = apply_affine(screen_turn(section.rotation_deg), (-30 if section.flip else 30, -10))
    np.testing.assert_allclose(found_xy, expected_xy, atol=0.6)


def test_slices_regions_and_moved_files_are_translated(tmp_path):
    regions = {f"region{number}": {"filename": f"{number}.tif"} for number in ("01", "02", "00", "09")}
    slices = {
        "slice10": {"filename": "b.tif", "slice_number": "3", "flip": "1", "rotate": 90},
        "slice2": {"filename": "a.tif", "regions": regions, "resolution_x_um": 8},
    }

    imported = import_study(write_study(tmp_path, slices))

    first, second = imported.case.sections
    assert (imported.case.mri.path.name, imported.case.gland.path.parent) == ("t2.nii.gz", tmp_path / "MRI")
    assert (first.id, first.mri_slice, first.mask.name, first.pixel_size_um) == ("slice2", 2, "00.tif", 8)
    assert list(first.labels) == ["cancer", "region02", "urethra"]
    assert (second.mri_slice, second.flip, second.rotation_deg) == (4, True, -90)
    assert [path.name for path in imported.missing] == ["a.tif", "01.tif", "02.tif", "00.tif", "09.tif", "b.tif"]


def test_a_faulty_entry_is_named(tmp_path):
    with pytest.raises(InputError, match=r"slice1\.transform\.flip"):
        import_study(write_study(tmp_path, {"slice1": {"filename": "a.tif", "transform": {"flip": 2}}}))


def test_the_real_study_is_imported_and_an_edited_case_is_kept(real_data, tmp_path):
    arguments = "import-radpathfusion", real_data / "radpathfusion" / "aaa0060.json", tmp_path / "new" / "case.json"

    run = run_prosregnet(*arguments)

    case = read_case(arguments[2])
    assert (run.returncode, run.stderr.count("Not found")) == (3, 9)
    assert case.mri.path.exists()
    assert [(s.mri_slice, s.flip, s.rotation_deg) for s in case.sections] == [
        (13, True, 0),
        (14, True, 5),
        (15, True, 17),
    ]
    arguments[2].write_text("edited")
    assert (run_prosregnet(*arguments).returncode, arguments[2].read_text()) == (2, "edited")
