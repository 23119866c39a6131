import json

import numpy as np
import pytest

from prosregnet import lesion_table, register
from prosregnet.geometry.corrections import FoldError, apply_corrections
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.methods.interface import load_method
from prosregnet.io.tables.points import read_point_table
from prosregnet.training.histology.sections import stated_pairs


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


def test_every_interior_pair_of_the_training_patients_is_met_as_a_correction(real_data):
    method, refused, count = load_method("best", "cpu", None), [], 0
    for path in sorted((real_data / "wholemount/train").glob("*/case.json")):
        inputs = read_inputs(read_case(path))
        table = read_point_table(path.with_name("landmarks.csv"), ["section", "x", "y", "l", "p", "s", "kind"])
        names = np.where(np.array(table.texts("kind")) == "interior", table.texts("section"), "")
        for section, (name, index, pair) in zip(inputs.sections, stated_pairs(inputs), strict=True):
            xy, lps = table.points("xy")[names == name], table.points("lps")[names == name]
            automatic = transform_of(*method.estimate([pair]), pair, inputs.levels[index].plane)
            try:
                tried = [(apply_corrections(automatic, xy, lps, section.gland), xy, lps)]
            except FoldError:  # Two of them cross, but each can be met alone.
                refused.append((path.parent.name, name))
                tried = [
                    (apply_corrections(automatic, *each, section.gland), *each) for each in zip(xy, lps, strict=True)
                ]
            for transform, points, partners in tried:
                assert transform.section_to_mri(points) == pytest.approx(partners, abs=0.3)
            count += len(xy)
    assert count > 1000
    assert len(refused) <= 2, refused
