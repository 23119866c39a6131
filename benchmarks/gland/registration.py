"""The interior error of `register`: `python -m benchmarks.gland.registration [SPLIT] [found|given]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from prosregnet.api.histology import register
from prosregnet.histology.case.file import read_case
from prosregnet.io.tables.points import read_point_table

from ..tables import print_table
from .cases import scan_folders


def main(split: str = "validation", gland: str = "found") -> None:
    rows, errors_mm = [], []
    for folder in scan_folders("wholemount", split):
        table = read_point_table(folder / "landmarks.csv", ["section", "x", "y", "l", "p", "s", "kind"])
        names = np.where(np.array(table.texts("kind")) == "interior", table.texts("section"), "")
        case = read_case(folder).model_copy(update={} if gland == "given" else {"gland": None})
        with tempfile.TemporaryDirectory() as scratch:
            result = register(case, Path(scratch) / "out")
            own = [
                np.linalg.norm(each.transform.section_to_mri(table.points("xy")[at]) - table.points("lps")[at], axis=1)
                for each in result.sections
                if (at := names == each.id).any()
            ]
        errors_mm += [each.mean() for each in own]
        codes = ", ".join(sorted({reason.code for reason in result.record.reasons}))
        rows.append([folder.name, len(own), f"{np.mean(errors_mm[-len(own) :]):.2f}", codes])
    rows.append(["All", len(errors_mm), f"{np.mean(errors_mm):.2f}", ""])
    print_table(["Patient", "Sections", "Interior error, mm", "Reasons for review"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
