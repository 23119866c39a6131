import shutil

import numpy as np
import pytest

from prosregnet.api.cases import new_case
from prosregnet.api.cohort.finding import find_cases
from prosregnet.errors import InputError
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.folder.survey import survey_folder
from prosregnet.io.volumes.segmentations import Segment, write_segments
from prosregnet.io.volumes.sources import read_image
from prosregnet.io.volumes.volume import Volume
from support.command import run_prosregnet
from support.dicom import write_series
from support.folders import AXIAL, CORONAL, block, lay_out, scan


def files_of(folder, **answers):
    case = survey_folder(folder, **answers).case
    return {role: path.relative_to(folder).as_posix() for role, path in case.named_files()}


def question(folder, **answers):
    with pytest.raises(InputError) as raised:
        survey_folder(folder, **answers)
    return str(raised.value)


@pytest.mark.parametrize(
    "names",
    [
        ["s1.png", "s2.png", "s10.png"],
        ["Slides/S21-1234_A2.svs", "Slides/S21-1234_A3.svs", "Slides/S21-1234_A11.svs"],
        ["apex.svs", "MID.svs", "Base.svs"],
        ["apex.svs", "mid 1.svs", "mid 2.svs", "base.svs"],
        ["04_apex.tif", "03.tif", "02.tif", "01_base.tif"],
        ["Müller, J. B H&E.ndpi", "Müller, J. C HE.ndpi", "Müller, J. D.ndpi"],
        ["histology/level 9/image.tif", "histology/level 10/image.tif"],
        ["A1 - 2021-03-04 11.22.33.ndpi", "A2 - 2020-03-04 09.10.11.ndpi"],
        ["100231.svs", "100232.svs"],
        ["prostate_tumour_slice1.jpg", "prostate_tumour_Slice02.jpg"],
        ["hist_TCIA-0004_slice1.png", "hist_TCIA-0004_slice2.png"],
        ["MRI and histology/1.png", "MRI and histology/2.png"],
        ["1 recut.svs", "2.svs", "3 deeper.svs"],
        ["A1 apex margin.svs", "A2.svs", "A3 base SV.svs"],
        ["WM21-001.svs", "WM21-002.svs"],
        ["LA A1_L1.svs", "LA A2_L1.svs"],
        ["only.svs"],
    ],
    ids=lambda names: names[0],
)
def test_slides_are_put_in_order_under_ids_that_name_nobody(tmp_path, names):
    case = survey_folder(lay_out(tmp_path, "t2.nii.gz", *names)).case
    assert [section.image for section in case.sections] == [tmp_path / name for name in names]
    assert case.id is None
    assert all(name[0] == "s" and len(name) == 3 and name[1:].isdecimal() for name in case.section_ids)


@pytest.mark.parametrize(
    "names",
    [
        ["smith_1.svs", "smith_2.svs", "jones_3.svs"],
        ["S21-1234_A1.svs", "S21-1234_A2.svs", "S21-9876_A3.svs"],
        ["S21-1234_A1.svs", "S21-9876_A2.svs"],
        ["hist_TCIA-0001_slice1.png", "hist_TCIA-0002_slice2.png"],
        ["smith_apex.svs", "jones_base.svs"],
        ["p01.svs", "p02.svs"],
        ["A1.svs", "A1 rescan.svs", "A2.svs"],
        ["A1.svs", "A1.ndpi"],
        ["S21-1234_A1.svs", "S22-9876_A1.svs"],
        ["A1_S21-1234.svs", "A3_S21-9876.svs"],
        ["S21-1234_A1.svs", "S22-1234_A1.svs"],
        ["1_Smith.svs", "2_Jones.svs"],
        ["A1 RA.svs", "A2 RP.svs", "A3 LA.svs", "A4 LP.svs"],
        ["ul.jpg", "ur.jpg", "ll.jpg", "lr.jpg"],
    ],
    ids=lambda names: names[1],
)
def test_slides_that_may_be_of_two_patients_or_one_cut_are_asked_about(tmp_path, names):
    asked = question(lay_out(tmp_path, "t2.nii.gz", *names))
    assert all(name in asked for name in names)


def test_listed_slides_answer_the_question(tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "first.svs", "second.svs", "other.svs", "second.geojson", "other.geojson")
    written = new_case(tmp_path, slides=["second.svs", tmp_path / "first.svs"])
    assert [(each.image.name, bool(each.annotations)) for each in written.case.sections] == [
        ("second.svs", True),
        ("first.svs", False),
    ]
    assert [line.partition(":")[0] for line in written.left] == ["other.geojson", "other.svs"]


@pytest.mark.parametrize(
    ("slides", "drawn", "role"),
    [
        (["A1.svs", "A10.svs"], "A1.xml", "annotations"),
        (["A1.svs", "A10.svs"], "A1.svs - annotations final JB.geojson", "annotations"),
        (["scans 2021/A1.svs", "scans 2021/A2.svs"], "QuPath export 2022/a01.geojson", "annotations"),
        (["S21-1234_A1.svs", "S21-1234_A2.svs"], "outlines/A1.geojson", "annotations"),
        (["1/image.tif", "2/image.tif"], "1/annotations.geojson", "annotations"),
        (["1/S21-1.tif", "2/S21-2.tif"], "-1/tumour.png", "labels.cancer"),
        (["s01.png", "s02.png"], "-s01-cancer.png", "labels.cancer"),
        (["s01.png", "s02.png"], "-s01_Gleason_4+3.png", "labels.gleason 4+3"),
        (["he/1.png", "he/2.png"], "-cancer masks/1.png", "labels.cancer"),
        (["hist_T-04_slice1.png", "hist_T-04_slice2.png"], "+region00_T-04_slice1.png", "mask"),
        (["s01.png", "s02.png"], "+s01_mask.png", "mask"),
    ],
)
def test_outlines_go_to_their_own_slide(tmp_path, slides, drawn, role):
    found = files_of(lay_out(tmp_path, "t2.nii.gz", *slides, drawn))
    assert {key: name for key, name in found.items() if not key.endswith(("mri", "image"))} == {
        f"s01.{role}": drawn.lstrip("+-")
    }


@pytest.mark.parametrize(
    "drawn", [["A3.geojson"], ["A1-2.geojson"], ["annotations.geojson"], ["A1.xml", "A1.geojson"], ["-A1_mask.png"]]
)
def test_outlines_that_fit_no_one_slide_are_not_dropped(tmp_path, drawn):
    asked = question(lay_out(tmp_path, "t2.nii.gz", "A1.svs", "A2.svs", *drawn))
    assert all(name.lstrip("-") in asked for name in drawn)


def test_stains_previews_and_clutter_are_not_sections(tmp_path):
    slides = ["1_HE.svs", "1_p63.svs", "1_p63.geojson", "2_HE.svs", "2_HE.jpg", "2_PIN4.svs", "2_HE_thumbnail.png"]
    clutter = ["._1_HE.svs", "Thumbs.db", "gross photos/IMG_1.jpg", "t2.json", "report.pdf", "out/result.json"]
    lay_out(tmp_path, "t2.nii.gz", *slides, *clutter, "out/transforms/a.txt", "out/mri/t2.nii.gz")
    assert files_of(tmp_path) == {
        "mri": "t2.nii.gz",
        "s01.image": "1_HE.svs",
        "s01.stains.0.image": "1_p63.svs",
        "s01.stains.0.annotations": "1_p63.geojson",
        "s02.image": "2_HE.svs",
        "s02.stains.0.image": "2_PIN4.svs",
    }
    assert len(survey_folder(tmp_path).left) == 5


@pytest.mark.parametrize(
    "stain", ["HER2", "PD-L1", "panCK", "MIB-1", "Ki-67", "NKX3.1", "CK5-6", "CK903", "P504S", "PAS"]
)
def test_a_slide_named_for_a_marker_is_a_further_stain(stain, tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "1.svs", f"1_{stain}.svs", "2.svs")

    assert files_of(tmp_path)["s01.stains.0.image"] == f"1_{stain}.svs"


def test_pieces_named_by_position_become_fragments(tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "1.svs", "2_RA.svs", "2_RP.svs", "2 left.svs", "2_RP.geojson")
    whole, pieces = survey_folder(tmp_path).case.sections
    assert whole.image.name == "1.svs"
    assert {each.position: bool(each.annotations) for each in pieces.fragments} == {
        "right-anterior": False,
        "right-posterior": True,
        "left": False,
    }


def test_a_position_may_be_typed_as_two_letters_apart(tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "A1_R_A.svs", "A1_R_P.svs", "A1_L_A.svs", "A1_L_P.svs")

    (section,) = survey_folder(tmp_path).case.sections

    assert {each.image.stem: each.position for each in section.fragments} == {
        "A1_R_A": "right-anterior",
        "A1_R_P": "right-posterior",
        "A1_L_A": "left-anterior",
        "A1_L_P": "left-posterior",
    }


def test_a_lone_piece_keeps_the_position_in_its_name(tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "1_RA.svs", "1_RP.svs", "1_LA.svs", "1_LP.svs", "2_LP.svs")

    (piece,) = survey_folder(tmp_path).case.sections[1].fragments

    assert (piece.image.name, piece.position) == ("2_LP.svs", "left-posterior")


def test_the_outlines_of_a_stain_without_a_section_are_not_dropped(tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "A1_HE_L1.svs", "A2_HE_L1.svs", "A2_PIN4_L2.svs", "A2_PIN4_L2.geojson")
    assert "A2_PIN4_L2.svs" in question(tmp_path)


def test_volumes_are_told_apart_by_name_plane_and_content(tmp_path):
    names = ["10_t2w.mha", "10_cor.mha", "10_adc.mha", "dwi_b50.nii.gz", "dwi_b1400.nii.gz", "T1.nii", "1.svs"]
    masks = ["+whole_gland/10.nii.gz", "-prostate_lesion.nrrd", "-t2_pz.nii.gz", "-roi.nii.gz"]
    lay_out(tmp_path, *names, *masks, **{"T2_2.nii.gz": scan(CORONAL)})
    assert files_of(tmp_path) == {
        "mri": "10_t2w.mha",
        "gland": "whole_gland/10.nii.gz",
        "mri_labels.lesion 1": "prostate_lesion.nrrd",
        "mri_series.adc": "10_adc.mha",
        "mri_series.dwi": "dwi_b1400.nii.gz",
        "s01.image": "1.svs",
    }


def test_named_segments_give_the_gland_and_the_lesions(tmp_path):
    parts = {"Prostate": block(), "Lesion PI-RADS 4": block(8, 12), "Lesion 2": block(20, 25), "Bladder": block(0, 3)}
    segments = [Segment(name, each.array > 0, (1, 0, 0)) for name, each in parts.items()]
    write_segments(segments, AXIAL, lay_out(tmp_path, "mri.nrrd", "1.svs") / "Segmentation.seg.nrrd")
    case = survey_folder(tmp_path).case
    assert case.gland.segment == ("Prostate",)
    assert {name: each.segment[0] for name, each in case.mri_labels.items()} == {
        "lesion 1 PI-RADS 4": "Lesion PI-RADS 4",
        "lesion 2": "Lesion 2",
    }


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("mri", ["t2_2019.nii.gz", "t2_2021.nii.gz"]),
        ("mri", ["image_0000.nii.gz", "image_0001.nii.gz"]),
        ("gland", ["+gland_JB.nii.gz", "+gland_MK.nii.gz", "t2.nii"]),
        ("mri_labels.lesion 1", ["-tumor_reader1.nii.gz", "-tumor_reader2.nii.gz", "t2.nii"]),
    ],
)
def test_two_candidates_are_named_and_either_can_be_taken(tmp_path, role, names):
    asked = question(lay_out(tmp_path, "1.svs", *names))
    for name in (name.lstrip("+-") for name in names[:2]):
        assert f'"{name}"' in asked
        assert files_of(tmp_path, take=[name])[role] == name


def test_an_answer_that_names_nothing_is_refused(tmp_path):
    assert "t3.nii" in question(lay_out(tmp_path, "1.svs", "t2.nii"), take=["t3.nii"])


@pytest.mark.parametrize("is_flat", [True, False])
def test_a_dicom_study_gives_its_axial_t2_adc_and_highest_b(tmp_path, is_flat):
    def write(number, description, grid=AXIAL, **tags):
        volume = Volume(scan(grid).array + 1000 * number, grid)
        write_series(volume, tmp_path / "DICOM" / ("" if is_flat else f"SE{number}"), number, description, **tags)

    write(1, "localizer")
    write(2, "t2_tse_cor", CORONAL)
    write(3, "Ax T2 FS")
    write(4, "t2_tse_tra")
    write(5, "ep2d_diff_tra", DiffusionBValue=800)
    write(6, "ep2d_diff_tra_ADC")
    write(7, "ep2d_diff_tra_CALC_BVAL", DiffusionBValue=1400)
    write(8, "t1_vibe_tra_dyn")
    write(9, "ep2d_diff_tra_ADC", StudyInstanceUID="1.2.3")
    case = new_case(lay_out(tmp_path, "1.svs")).case
    assert read_case(tmp_path / "case.json").model_dump() == case.model_dump()
    sources = [case.mri, case.mri_series["adc"], case.mri_series["dwi"]]
    assert [read_image(source).array.min() // 1000 for source in sources] == [4, 6, 7]

    write(10, "t2_tse_tra_repeat")
    name = "DICOM, series 10" if is_flat else "DICOM/SE10"
    assert f'"{name}" (t2_tse_tra_repeat, axial' in question(tmp_path)
    assert read_image(survey_folder(tmp_path, take=[name]).case.mri).array.min() // 1000 == 10


def test_two_patients_are_refused_without_their_names(tmp_path):
    write_series(scan(), tmp_path / "a", 1, "t2", PatientID="4455", PatientName="Smith^J")
    write_series(scan(), tmp_path / "b", 2, "adc", PatientID="7788", PatientName="Jones^K")
    asked = question(lay_out(tmp_path, "1.svs"))
    assert "2 patients" in asked
    assert "Smith" not in asked
    assert new_case(tmp_path, leave_out=["b"]).case.mri_series == {}


@pytest.mark.parametrize("names", [["patient3_t2.nii", "patient4_1.svs"], ["aaa0060_t2.nii", "AAA0069/1.svs"]])
def test_files_named_for_different_patients_are_refused(tmp_path, names):
    assert "different patients" in question(lay_out(tmp_path, *names))


def test_a_damaged_t2_is_not_replaced_by_another_scan(tmp_path):
    (lay_out(tmp_path, "1.svs", "series7.nii.gz") / "t2.nii.gz").write_bytes(b"cut")
    assert "t2.nii.gz is cut short" in question(tmp_path)


def test_new_prints_its_choices_and_keeps_an_edited_case(tmp_path):
    lay_out(tmp_path, "t2.nii.gz", "s3.png", "notes.txt")
    done = run_prosregnet("new", ".", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(line in done.stdout for line in ("T2: t2.nii.gz", "s01: s3.png", "notes.txt: not a scan"))
    assert str(tmp_path) not in (tmp_path / "case.json").read_text()
    new_case(tmp_path)
    (tmp_path / "case.json").write_text('{"mri": "t2.nii.gz", "id": "mine", "sections": [{"image": "s3.png"}]}')
    with pytest.raises(InputError, match="your edits"):
        new_case(tmp_path)
    assert read_case(tmp_path).id == "mine"


def test_a_cohort_finds_raw_folders_beside_case_files(tmp_path):
    for name in ("site/a", "site/b", "site/c", "store"):
        lay_out(tmp_path / name, "MRI/t2.nii.gz", "MRI/t2.png", "MRI/view.jpg", "histology/1.svs")
    shutil.rmtree(tmp_path / "site/c/histology")
    (tmp_path / "site/c/MRI/view.jpg").unlink()
    new_case(tmp_path / "store", tmp_path / "typed/case.json")
    assert find_cases(tmp_path) == {name: tmp_path / name for name in ("site/a", "site/b", "site/c")} | {
        "typed": tmp_path / "typed/case.json"
    }


def test_the_real_samples_are_read_as_they_lie(real_data, tmp_path):
    for name in ("dicom", "raw-sections"):
        (tmp_path / name).symlink_to(real_data / name)
    assert files_of(tmp_path) == {
        "mri": "dicom/t2",
        "gland": "dicom/gland.nii.gz",
        "mri_labels.lesion 1": "dicom/lesion.nii.gz",
        "mri_series.adc": "dicom/adc",
        **{f"{id}.image": f"raw-sections/{name}.tiff" for id, name in (("s02", "B"), ("s04", "D"))},
        **{f"{id}.labels.cancer": f"raw-sections/{name}-cancer.tiff" for id, name in (("s02", "B"), ("s04", "D"))},
    }
    masks_only = survey_folder(real_data / "labelled-case").case
    assert np.all([len(each.labels) == 3 and each.mask and not each.image for each in masks_only.sections])
    assert set(masks_only.mri_labels) == {"lesion 1", "urethra", "landmarks"}
