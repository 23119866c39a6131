import json

from prosregnet import lesion_table, register


def test_the_labelled_case_lands_its_urethra_landmarks_and_cancer(real_data, tmp_path):
    folder = real_data / "labelled-case"
    files = {"urethra": "urethra.nii.gz", "landmarks": "landmarks.nii.gz", "cancer": "cancer.mha"}
    case = {
        "mri": folder / "mri/t2.nii.gz",
        "gland": folder / "mri/gland.nii.gz",
        "mri_labels": {label: folder / "mri" / name for label, name in files.items()},
        "sections": [
            {
                "mask": folder / f"sections/s{index + 1}-gland.png",
                "labels": {label: folder / f"sections/s{index + 1}-{label}.png" for label in files},
                "mri_slice": index,
                "flip": False,
                "rotation_deg": 0,
            }
            for index in range(3)
        ],
    }
    (tmp_path / "case.json").write_text(json.dumps(case, default=str))
    record = register(tmp_path / "case.json", tmp_path / "out").record

    assert record.measures["dice"] > 0.97
    assert record.measures["urethra_deviation_mm"] < 3
    assert record.measures["landmark_error_mm"] < 4
    assert record.measures["cancer_dice"] > 0.4
    findings = [row["finding"] for row in lesion_table(tmp_path / "out") if row["source"] == "histology"]
    assert findings[:2] == ["detected"] * 2 and len(findings) <= 5


def test_a_whole_mount_case_registers_without_a_doubt(real_data, tmp_path):
    record = register(min((real_data / "wholemount/validation").glob("*/case.json")), tmp_path / "out").record

    assert record.measures["dice"] > 0.975
    assert record.review == []
