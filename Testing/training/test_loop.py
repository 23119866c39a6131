import pytest
import torch

from prosregnet import InputError
from prosregnet.training.histology.sections import find_files
from prosregnet.training.loop import fit


def trained(checkpoint, epochs, identity=None, held_out_loss=None):
    torch.manual_seed(0)
    network = torch.nn.Linear(2, 1)

    def batch_loss(generator):
        inputs = torch.from_numpy(generator.normal(size=(8, 2))).float() + torch.randn(8, 2)
        return (network(inputs)[:, 0] - inputs.sum(dim=1)).square().mean()

    options = {"steps_per_epoch": 3, "learning_rate": lambda done: 0.1, "identity": identity or {}}
    optimizer = torch.optim.Adam(network.parameters())
    fit(network, optimizer, batch_loss, epochs=epochs, checkpoint=checkpoint, held_out_loss=held_out_loss, **options)
    return network.weight.detach()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    halfway = trained(tmp_path / "broken.pt", 2)
    resumed = trained(tmp_path / "broken.pt", 4)

    assert torch.equal(resumed, trained(tmp_path / "whole.pt", 4))
    assert not torch.equal(resumed, halfway)


def test_the_epoch_with_the_lowest_held_out_loss_is_kept(tmp_path):
    kept = trained(tmp_path / "a.pt", 3, held_out_loss=iter([3.0, 1.0, 2.0]).__next__)

    assert torch.equal(kept, trained(tmp_path / "b.pt", 2))


def test_a_run_with_other_settings_is_not_resumed(tmp_path):
    trained(tmp_path / "a.pt", 1, {"width": 1})

    with pytest.raises(InputError, match="other settings"):
        trained(tmp_path / "a.pt", 2, {"width": 2})


def test_validation_folders_are_never_read(tmp_path):
    for split in ("train", "Validation"):
        (tmp_path / split).mkdir()
        (tmp_path / split / "case.json").touch()

    assert find_files(tmp_path, "case.json") == [tmp_path / "train" / "case.json"]
    assert find_files(tmp_path / "Validation", "case.json") == []
