"""Training ProsRegNet's two stages as Rocco et al. (2017) do: on the known warp of each synthetic pair."""

from pydantic import Field, PositiveInt
from torch import Tensor

from prosregnet.networks.histology.warps import spline_basis, square_points
from prosregnet.progress import Progress
from prosregnet.training.histology.prosregnet import StageSettings, train_stages
from prosregnet.training.histology.views import LOSS_SIDE, WARP_GRID, Views
from prosregnet.training.options import TrainingOptions

_EVERY = 3


class GridLossSettings(StageSettings):
    grid: int = Field(3, ge=2)
    epochs: PositiveInt = 20
    batch_size: int = Field(32, ge=2)
    steps_per_epoch: PositiveInt = 44
    decay: float = Field(0.85, gt=0)


def train(options: TrainingOptions, progress: Progress) -> None:
    train_stages("cnngeometric", options, options.settings(GridLossSettings), grid_loss, progress)


def grid_loss(places: Tensor, fixed: Views, moving: Views) -> Tensor:
    """The mean squared distance between where a 20×20 grid lands and where it should.

    Distances are taken in the picture that both views were made from, which needs no inverse. Only points on the
    gland count, since nothing shows how the black ground moved.
    """
    points = _coarse(square_points(LOSS_SIDE).to(places)[None])
    on_gland = _coarse(fixed.pictures.flatten(1)[..., None])[..., 0] > 0
    true = spline_basis(points, WARP_GRID) @ fixed.controls
    found = spline_basis(_coarse(places), WARP_GRID) @ moving.controls
    return (found - true).square().sum(dim=2)[on_gland].mean()


def _coarse(values: Tensor) -> Tensor:
    """Thin out (n, LOSS_SIDE², channels) values along both of the picture's axes."""
    middles = slice(_EVERY // 2, None, _EVERY)
    thinned: Tensor = values.unflatten(1, (LOSS_SIDE, LOSS_SIDE))[:, middles, middles].flatten(1, 2)
    return thinned
