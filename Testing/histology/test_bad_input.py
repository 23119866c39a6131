import json
import unicodedata

import numpy as np
import pytest
import SimpleITK as sitk

from prosregnet import InputError
from prosregnet.histology.case.file import read_case, write_case
from prosregnet.histology.inputs.reading import read_inputs
from support.cases import CaseCopy
from support.command import run_prosregnet


@pytest.fixture
def case(phantom, tmp_path):
    return CaseCopy(phantom, tmp_path / "case", slice(2))


def refusal(path):
    with pytest.raises(InputError) as raised:
        read_inputs(read_case(path))
    return str(raised.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image": "absent.png"}, "absent.png"),
        ({"mri_slice": 15}, "out of range"),
        ({"mri_slice": -1}, "out of range"),
        ({"mri_slice": 0}, "no gland"),
        ({"mri_slice": True}, "not true or false"),
        ({"mri_slice": 7}, "s01 and s02 are on the same slice"),
        ({"mri_position_lps": [0, 0, 9]}, "Keep one"),
        ({"id": "S02"}, "repeated"),
        ({"id": "../escape"}, "cannot name a file"),
        ({"rotation": 90}, 'Did you mean "rotation_deg"'),
        ({"rotation_deg": float("nan")}, "finite"),
        ({"Flip": True}, "given twice"),
        ({"image": None}, '"image", a "mask" or both'),
        ({"mask": ""}, '"sections[0].mask": the path is empty'),
        ({"stains": ["ki67.svs"]}, "Write it in braces"),
        ({"stains": [{"imag": "a.png"}]}, 'Did you mean "image"'),
    ],
)
def test_a_bad_entry_is_named(case, change, cause):
    case.sections[0] |= change

    assert cause in refusal(case.save())


@pytest.mark.parametrize("name", ["t2.nii.gz", "gland.nii.gz", "s01.png", "s01-cancer.png", "case.json"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_an_empty_or_truncated_file_is_named(case, name, kept):
    path = case.save()
    whole = (case.folder / name).read_bytes()
    (case.folder / name).write_bytes(whole[: int(len(whole) * kept)])

    assert name in refusal(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mri": "t2.nii.gz",\n "gland": "gland.nii.gz",\n}', "line 2: there is a trailing comma"),
        ('{"sections": [{}, ]}', "line 1: there is a trailing comma"),
        ('{"mri": "t2.nii.gz",\n // the T2\n "gland": "g"}', "line 2: JSON allows no comments"),
        ('{"mri": "t2.nii.gz"\n "gland": "g"}', "line 2: a comma or a closing bracket is missing"),
        ('{"mri": "C:\\Users\\t2.nii.gz"}', "single backslash"),
        ("{“mri”: 1}", "straight double quotes"),
        ('{"flip": True}', "small letters"),
        ('{"mri": "t2.nii.gz",', "ends early"),
        ("", "is empty"),
        (" \r\n", "is empty"),
    ],
)
def test_a_slip_in_typing_json_is_told_its_cause(tmp_path, text, cause):
    (tmp_path / "case.json").write_text(text, encoding="utf-8")

    assert cause in refusal(tmp_path / "case.json")


def test_a_mask_given_as_the_mri_is_refused(case):
    case.entries["mri"] = "gland.nii.gz"

    assert "only two values" in refusal(case.save())


def doubts(case):
    return " ".join(map(str, read_inputs(read_case(case.save())).sections[0].reasons))


def test_a_lesion_given_as_the_gland_is_flagged(case):
    assert doubts(case) == ""
    case.entries |= {"gland": "lesion.nii.gz", "sections": case.sections[1:]}

    assert "mask is the whole prostate's" in doubts(case)


@pytest.mark.parametrize(
    ("header", "cause"),
    [({"Spacing": (1.5, 1.5, 1.5)}, "its voxel size"), ({"Direction": (1, 0, 0, 0, 0, 1, 0, -1, 0)}, "coronal")],
)
def test_an_mri_of_another_scale_or_plane_is_flagged(case, header, cause):
    def changed(image):
        for key, value in header.items():
            getattr(sitk.Image, f"Set{key}")(image, value)
        return image

    case.change_volumes(changed)
    case.entries["sections"] = [{"image": "s01.png"}]

    assert cause in doubts(case)


def test_two_sections_close_together_on_one_slide_are_flagged(case):
    picture = case.picture("s01.png")
    left, right = np.flatnonzero((picture.min(axis=2) < 200).sum(axis=0) > 3)[[0, -1]]
    case.entries["sections"] = [
        {"image": case.put_picture("two.png", np.hstack([picture[:, left - 8 : right + 8]] * 2))}
    ]

    assert "two lobes" in doubts(case)


def test_too_many_sections_are_refused_before_any_is_read(case):
    case.entries["sections"] = [{"image": "absent.svs"}] * 101

    assert refusal(case.save()).endswith('"sections" has 101 entries, and the limit is 100. Give fewer.')


def test_a_class_cannot_have_two_roles_by_its_letter_case(case):
    case.entries["classes"] = {"PIN": "benign", "pin": "cancer"}

    assert '"pin" has two roles' in refusal(case.save())


def test_the_command_lists_every_problem_at_once_and_writes_nothing(case, tmp_path):
    case.put_picture("s01.png", np.full((500, 500, 3), 245, np.uint8))
    case.put_picture("s02-cancer.png", np.eye(500, 300, dtype=bool))
    case.sections[1]["mri_slice"] = 40
    case.entries["mri_series"]["adc"] = "absent.nii.gz"
    run = run_prosregnet("register", case.save(), "--out", tmp_path / "out")

    assert run.returncode == 2
    for cause in ("4 problems", "no tissue", "300 × 500", "out of range", "absent.nii.gz"):
        assert cause in run.stderr
    assert "Traceback" not in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["case"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_case_as_windows_saves_it_reads_the_same(case, encoding):
    (case.folder / "Préparé").mkdir()
    (case.folder / "s01.png").rename(case.folder / "Préparé" / "s01.png")
    case.sections[0]["image"] = "Préparé/s01.png"
    clean = read_case(case.save())
    case.sections[0]["image"] = unicodedata.normalize("NFD", "préparé\\S01.PNG")
    case.entries["MRI"] = case.entries.pop("mri")
    typed = case.folder / "typed.json"
    typed.write_text(json.dumps(case.entries, ensure_ascii=False, indent=1), encoding=encoding, newline="\r\n")

    assert read_case(typed) == clean


def test_a_case_written_elsewhere_names_the_same_files(phantom, tmp_path):
    case = read_case(phantom.case_path)
    write_case(case, tmp_path / "moved.json")
    again = read_case(tmp_path / "moved.json")

    assert {name: path.resolve() for name, path in again.named_files()} == dict(case.named_files())
    assert again.sections[0].flip is False
