import shutil

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from prosregnet.errors import InputError
from prosregnet.networks.storage import load_weights
from prosregnet.training.options import TrainingOptions
from prosregnet.training.trus import recipe as trus
from prosregnet.training.trus.augmentation import field_view
from prosregnet.training.trus.cases import find_pairs, read_pairs
from prosregnet.training.trus.descent import fit_regressor, mr_examples, trus_examples
from prosregnet.trus.networks import FIELD_WEIGHTS, SIZE_WEIGHTS, load_networks
from support.fusion import fusion_phantom


@pytest.fixture(scope="module")
def pair():
    return read_pairs([fusion_phantom().mr.parent], 4.0)[0]


def test_a_views_targets_lead_from_its_gland_to_the_gland_it_is_given(pair):
    rng = np.random.default_rng(0)
    for _ in range(10):
        view = field_view(pair, rng, of_mr=False)
        places = view.position_mm[view.distance_mm.abs() < 2] / 45

        expected_mm = torch.nn.functional.grid_sample(
            view.expected_distance_mm[None, None], places[None, None, None], align_corners=True
        )

        assert expected_mm.abs().mean() < 2.5


@pytest.mark.parametrize("examples", [trus_examples, mr_examples])
def test_a_fitted_pose_regressor_predicts_new_steps_and_favours_no_side(pair, examples):
    regressor = fit_regressor([pair], lambda each: examples(each, 60, np.random.default_rng(0)))
    features, steps = examples(pair, 20, np.random.default_rng(5))

    found = regressor.step(features)

    assert ((found - steps).std(dim=0) < torch.tensor([0.3] * 3 + [0.8] * 3) * steps.std(dim=0)).all()
    assert found[20:] == pytest.approx(found[:20] * torch.tensor([-1, 1, 1, 1, -1, -1]), abs=2e-3)


def test_one_patients_scans_are_held_out_together(tmp_path):
    names = ["p1-a", "p1-b", "p2-a", "p3-a", "p4-a", "p5-a"]

    assert trus.held_out_fold([tmp_path / name for name in names]) == [0, 0, 1, 2, 3, 0]


@pytest.mark.parametrize("name", ["validation", "Validation", "VALIDATION"])
def test_validation_folders_are_never_read(tmp_path, name):
    (tmp_path / name / "p1").mkdir(parents=True)
    (tmp_path / name / "p1" / "reference.tfm").touch()

    for data in (tmp_path, tmp_path / name, tmp_path / name / "p1"):
        with pytest.raises(InputError, match="no training pairs"):
            find_pairs(data)


def test_a_stopped_training_resumes_to_the_same_weights_and_keeps_its_scans_constants(pair, tmp_path, monkeypatch):
    for name in "abcd":
        shutil.copytree(pair.folder, tmp_path / "pairs" / name)
    monkeypatch.setattr("prosregnet.trus.pair._sure_gland", lambda *_: None)  # Training has no use for it.
    settings = {"steps_per_epoch": "1", "trus_epochs": "1", "mr_epochs": "2", "cnn_epochs": "1", "reversal_epochs": "1"}
    settings["patches_per_pair"] = "2"
    whole, resumed = (TrainingOptions(tmp_path / "pairs", tmp_path / run, overrides=settings) for run in "12")

    def stop_midway(_, message):
        if message.startswith("mr: epoch 2"):
            raise KeyboardInterrupt

    trus.train(whole)
    monkeypatch.setattr(trus, "_calibrate", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        trus.train(resumed, stop_midway)
    trus.train(resumed)

    one, other = (load_weights(each.out / FIELD_WEIGHTS).tensors for each in (whole, resumed))
    assert all(torch.equal(one[name], other[name]) for name in one)
    networks, true_turn = load_networks(whole.out), Rotation.from_matrix(pair.mr_to_trus[:3, :3])
    assert networks.mr.fields.weight.abs().sum() > 0
    assert networks.calibration.blur_mm < 3
    assert networks.calibration.votes.usual_turn_deg[0] == pytest.approx(true_turn.as_rotvec(degrees=True)[0], abs=0.1)
    (whole.out / SIZE_WEIGHTS).unlink()
    with pytest.raises(InputError, match="only=calibration"):
        load_networks(whole.out, "cpu")
