import shutil

import numpy as np

from prosregnet import register
from support.cases import CaseCopy


def test_one_picture_on_two_slices_asks_for_review(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 3))
    shutil.copy(case.folder / "s02.png", case.folder / "s03.png")

    assert "s02 and s03 are the same tissue" in register(case.save(), tmp_path / "out").record.review[0]


def test_one_cancer_mask_on_two_sections_asks_for_review(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 3))
    case.sections[1]["labels"]["cancer"] = case.sections[0]["labels"]["cancer"]

    assert "cancer outlines from one file" in register(case.save(), tmp_path / "out").record.review[0]


def test_sections_may_share_a_slide_and_an_empty_cancer_mask(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 3))
    slide = np.hstack([case.picture(section["image"]) for section in case.sections])
    tissue, on_left = slide[..., 1] < 215, np.arange(slide.shape[1]) < slide.shape[1] / 2
    for section, half in zip(case.sections, (on_left, ~on_left), strict=True):
        section["image"] = case.put_picture("slide.png", slide)
        section["mask"] = case.put_picture(f"{section['id']}-mask.png", tissue & half)
        section["labels"] = {"cancer": case.put_picture("empty.png", np.zeros_like(tissue))}

    assert register(case.save(), tmp_path / "out").record.case_review == []
