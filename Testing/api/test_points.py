import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from prosregnet import InputError
from prosregnet.api.points import map_points
from support.command import run_prosregnet


def columns(path, names):
    with path.open(encoding="utf-8", newline="") as stream:
        return np.array([[row[name] for name in names] for row in csv.DictReader(stream)])


def test_points_go_to_the_mri_and_back_in_order_without_torch(phantom, phantom_result, tmp_path):
    header, *rows = phantom.landmarks_path.read_text().splitlines()
    given, there, back = (tmp_path / f"{name}.csv" for name in ("given", "there", "back"))
    given.write_text("\n".join([header, *np.random.default_rng(0).permutation(rows)]))
    without_torch = "import sys; sys.modules['torch'] = None; from prosregnet.cli.app import main; main()"

    arguments = "map-points", phantom_result.folder, given, there, "--to", "mri"
    subprocess.run([sys.executable, "-c", without_torch, *arguments], check=True)
    map_points(phantom_result.folder, there, back, to="section")

    errors_mm = np.linalg.norm(columns(there, "lps").astype(float) - columns(given, "lps").astype(float), axis=1)
    assert 0 < errors_mm.mean() < 2
    np.testing.assert_allclose(columns(back, "xy").astype(float), columns(given, "xy").astype(float), atol=0.05)
    np.testing.assert_array_equal(columns(back, ["section", "kind"]), columns(given, ["section", "kind"]))


def test_a_spreadsheets_table_gives_the_clean_ones_result(phantom_result, tmp_path):
    (tmp_path / "clean.csv").write_text("section,x,y\ns02,250.5,201\n")
    (tmp_path / "saved.csv").write_text("Points\n\nSection;X;Y\nS02;250,5;201\n;;\n", encoding="utf-8-sig")

    for name in ("clean", "saved"):
        map_points(phantom_result.folder, tmp_path / f"{name}.csv", tmp_path / f"{name}-out.csv", to="mri")

    np.testing.assert_array_equal(*(columns(tmp_path / f"{name}-out.csv", "xylps") for name in ("clean", "saved")))


@pytest.mark.parametrize(
    ("row", "out", "to", "cause"),
    [
        ("s09,1,2", "out.csv", "mri", "line 2: the result has no section 's09'"),
        ("s01,1,2", "out.csv", "trus", "Use --to mri or --to section"),
        ("s01,1,2", "out.csv", "section", "no column l, p, s"),
        ("s01,1,2", "in.csv", "mri", "is the input table"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(phantom_result, tmp_path, row, out, to, cause):
    (tmp_path / "in.csv").write_text(f"section,x,y\n{row}\n")

    with pytest.raises(InputError, match=cause):
        map_points(phantom_result.folder, tmp_path / "in.csv", tmp_path / out, to=to)
    assert [path.read_text() for path in tmp_path.iterdir()] == [f"section,x,y\n{row}\n"]


def test_the_command_repeats_why_a_result_needs_review(phantom_result, tmp_path):
    folder = shutil.copytree(phantom_result.folder, tmp_path / "result")
    record = json.loads((folder / "result.json").read_text())
    reason = {"code": "side-unconfirmed", "text": "Left and right are a guess."}
    (folder / "result.json").write_text(json.dumps(record | {"case_reasons": [reason]}))
    (tmp_path / "in.csv").write_text("section,x,y\ns02,250,201\n")

    run = run_prosregnet("map-points", folder, tmp_path / "in.csv", tmp_path / "out.csv", "--to", "mri")

    assert run.returncode == 0
    assert "Left and right are a guess." in run.stderr


def test_points_about_which_the_result_says_nothing_are_left_empty(phantom_result, tmp_path):
    folder = shutil.copytree(phantom_result.folder, tmp_path / "result")
    (folder / "verdicts.json").write_text('{"sections": {"s03": {"verdict": "rejected"}}}')
    (tmp_path / "xy.csv").write_text("section,x,y\ns02,250,201\ns02,40000,201\ns03,250,201\n")
    (tmp_path / "lps.csv").write_text("section,l,p,s\ns02,3,4,1.4\ns02,3,4,63\ns02,900,4,0\n")

    run = run_prosregnet("map-points", folder, tmp_path / "xy.csv", tmp_path / "on-mri.csv", "--to", "mri")
    back = map_points(folder, tmp_path / "lps.csv", tmp_path / "on-section.csv", to="section")

    assert run.returncode == 3 and "off the slide: 1" in run.stderr
    cells = columns(tmp_path / "on-mri.csv", ["l", "unmapped"]).tolist()
    assert cells[0][0] and cells == [[cells[0][0], ""], ["", "off the slide"], ["", "on a rejected section"]]
    assert (back.count, back.left_empty) == (1, {"off the section's level": 1, "off the slide": 1})
