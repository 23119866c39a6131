"""The real case with cancer outlined on both sides."""

from pathlib import Path

from benchmarks.wholemount.cases import DATA
from prosregnet import register
from prosregnet.results.histology import HistologyResult


def register_labelled_case(out: Path) -> HistologyResult:
    mri, sections = DATA / "labelled-case" / "mri", DATA / "labelled-case" / "sections"
    case = {"id": "labelled", "mri": mri / "t2.nii.gz", "gland": mri / "gland.nii.gz"}
    case["mri_labels"] = {"cancer": mri / "cancer.mha"}
    case["sections"] = [
        {"mask": sections / f"s{number}-gland.png", "labels": {"cancer": sections / f"s{number}-cancer.png"}}
        | {"mri_slice": number - 1, "flip": False, "rotation_deg": 0}
        for number in (1, 2, 3)
    ]
    return register(case, out)
