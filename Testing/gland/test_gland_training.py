import shutil

import pytest

from prosregnet.api.training import train
from prosregnet.errors import InputError
from prosregnet.gland.finding import find_gland
from prosregnet.io.volumes.volume import read_volume
from prosregnet.training.options import TrainingOptions


def test_training_lowers_the_loss_and_gives_weights_that_run(phantom, tmp_path):
    settings = {"epochs": "2", "steps_per_epoch": "6", "slices": "6"}
    train("gland", TrainingOptions(phantom.case_path.parent, tmp_path, device="cpu", overrides=settings))
    first, last = (float(row.split(",")[1]) for row in (tmp_path / "gland.csv").read_text().splitlines()[1:])
    assert last < first
    t2 = read_volume(phantom.case_path.with_name("t2.nii.gz"))
    assert find_gland(t2, weights=tmp_path).gland.shape == t2.grid.shape


def test_a_validation_folder_is_never_read(phantom, tmp_path):
    shutil.copytree(phantom.case_path.parent, tmp_path / "Validation" / "one")
    with pytest.raises(InputError, match="no training scans"):
        train("gland", TrainingOptions(tmp_path / "Validation", tmp_path / "out"))
