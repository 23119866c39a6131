"""`train best`, `train judgement` and `train prosregnet`, on phantoms."""

import csv
import shutil

import pytest

from prosregnet import InputError, register
from prosregnet.api.training import train
from prosregnet.histology.placement.judge import load_judge
from prosregnet.networks.storage import SHIPPED_FOLDER
from prosregnet.training.options import TrainingOptions
from support.cases import CaseCopy, error_mm


@pytest.fixture(scope="module")
def data(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for number in range(3):
        CaseCopy(phantom, folder / f"p{number}", slice(number, number + 1)).save()
    # Real sections at the apex often have points on the capsule alone.
    points = folder / "p2" / "landmarks.csv"
    points.write_text(points.read_text(encoding="utf-8").replace("interior", "boundary"), encoding="utf-8")
    (folder / "Validation" / "p9").mkdir(parents=True)
    (folder / "Validation" / "p9" / "case.json").write_text("reading this would be an error")
    return folder


def test_a_matcher_trained_on_ones_own_points_registers_a_case(data, phantom, tmp_path):
    train("best", TrainingOptions(data, tmp_path / "weights"))
    result = register(data / "p0" / "case.json", tmp_path / "result", weights=tmp_path / "weights")

    assert "custom weights" in result.record.model
    assert error_mm(result.sections[0], phantom.sections[0]) < 0.6
    with (tmp_path / "weights" / "cross-validation.csv").open(encoding="utf-8-sig") as stream:
        errors_mm = {(row["section"], row["mri_outline"]): row["interior_error_mm"] for row in csv.DictReader(stream)}
    assert float(errors_mm["picture", "given"]) < float(errors_mm["mask", "given"])


def test_cases_without_points_are_refused(data, tmp_path):
    bare = shutil.copytree(data, tmp_path / "bare", ignore=shutil.ignore_patterns("landmarks.csv"))

    with pytest.raises(InputError, match=r"landmarks\.csv"):
        train("best", TrainingOptions(bare, tmp_path / "weights"))


def test_prosregnet_trains_both_stages_into_a_folder_that_registers(data, tmp_path):
    settings = {"epochs": "1", "steps_per_epoch": "2", "batch_size": "2", "views": "2"}
    train("prosregnet", TrainingOptions(data, tmp_path / "weights", overrides=settings))
    result = register(data / "p0" / "case.json", tmp_path / "result", method="prosregnet", weights=tmp_path / "weights")

    assert "ResNet-18, custom weights" in result.record.model
    assert {path.stem for path in (tmp_path / "weights").glob("*.csv")} == {"prosregnet-affine", "prosregnet-spline"}


def test_a_judgement_is_learned_from_made_mistakes_and_used_from_its_folder(phantom, tmp_path, monkeypatch):
    for number in range(2):
        CaseCopy(phantom, tmp_path / "data" / f"p{number}", slice(number, number + 2)).save()
    options = TrainingOptions(tmp_path / "data", tmp_path / "weights", overrides={"folds": "2"})
    with pytest.raises(InputError, match="too few"):
        train("judgement", options)

    monkeypatch.setattr("prosregnet.training.histology.judgement._LEAST_PATIENTS", 2)
    train("judgement", options)

    with (options.out / "judgement.csv").open(encoding="utf-8-sig") as stream:
        flagged = {row["case"]: float(row["flagged"]) for row in csv.DictReader(stream) if row["sections"] == "several"}
    assert flagged["sound, given outlines"] == 0 and flagged["turned further"] == 1
    for name in ("best.safetensors", "compass.safetensors"):
        shutil.copy(SHIPPED_FOLDER / name, options.out)
    assert load_judge("cpu", options.out).scales != load_judge("cpu").scales
