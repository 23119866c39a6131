"""Small cohorts of copies of one phantom section."""

import csv
import json
import shutil


def add_case(phantom, folder, **changes):
    shutil.copytree(phantom.case_path.parent, folder, dirs_exist_ok=True)
    case = json.loads(phantom.case_path.read_text())
    (folder / "case.json").write_text(
        json.dumps(case | {"id": folder.name, "sections": case["sections"][1:2]} | changes)
    )
    return folder / "case.json"


def summary_of(out):
    with (out / "summary.csv").open(encoding="utf-8", newline="") as stream:
        return {row["case"]: row for row in csv.DictReader(stream)}
