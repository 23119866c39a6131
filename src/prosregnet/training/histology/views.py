"""Warped views of each training picture, with their backbone features computed once.

Any two views of a picture make a training pair, so each pass through the frozen backbone serves many pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from prosregnet.histology.inputs.preparation import SIDE, Square
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.warps import affine_map, resample, spline_basis, square_points
from prosregnet.progress import Progress
from prosregnet.training.histology.synthetic import WarpRanges, random_affines, random_controls, restyle

LOSS_SIDE = 60
WARP_GRID = 6
_BROAD_GRID = 3
_SQUARES_A_FILE = 32


@dataclass(frozen=True)
class Views:
    """Each tensor starts with the axes (picture, view)."""

    features: Tensor
    pictures: Tensor
    """Grey, LOSS_SIDE square, and not restyled."""
    controls: Tensor
    """The WARP_GRID spline that takes a point of the view to the picture it was made from."""


@dataclass(frozen=True)
class ViewRecipe:
    masks_only: bool
    count: int
    ranges: WarpRanges
    restyled: float
    seed: int
    fine_share: float
    broad_share: float
    """How far a WARP_GRID spline and a 3×3 one bend a view, as shares of the range of a control point."""


def cached_views(
    squares: Sequence[Square], recipe: ViewRecipe, backbone: Backbone, cache: Path, progress: Progress
) -> Views:
    """Make the views, or read those that an earlier run left in the folder `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    parts = []
    for start in range(0, len(squares), _SQUARES_A_FILE):
        progress(start / len(squares), "Computing backbone features")
        path = cache / f"{start:06d}.safetensors"
        if not path.exists():
            generator = np.random.default_rng([recipe.seed, recipe.masks_only, start])
            made = [_views_of(each, recipe, backbone, generator) for each in squares[start : start + _SQUARES_A_FILE]]
            save_file({key: torch.stack([each[key] for each in made]) for key in made[0]}, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
        parts.append(load_file(path))
    return Views(**{key: torch.cat([part[key] for part in parts]) for key in parts[0]})


@torch.no_grad()
def _views_of(
    square: Square, recipe: ViewRecipe, backbone: Backbone, generator: np.random.Generator
) -> dict[str, Tensor]:
    # A mask takes half of the affine range, so that a pair spans all of it. A picture has what the first stage leaves.
    affines = random_affines(generator, recipe.count, recipe.ranges, 0.5 if recipe.masks_only else 0.1)
    bent = random_controls(generator, recipe.count, WARP_GRID, recipe.ranges, recipe.fine_share)
    if recipe.broad_share:
        broad = random_controls(generator, recipe.count, _BROAD_GRID, recipe.ranges, recipe.broad_share)
        bent = spline_basis(bent, _BROAD_GRID) @ broad
    controls = affine_map(affines, bent)
    layers = torch.from_numpy(np.dstack([square.masked, square.mask])).permute(2, 0, 1)
    if generator.random() < 0.5:
        layers = layers.flip(2)
    warped = resample(layers.expand(recipe.count, -1, -1, -1), spline_basis(square_points(SIDE), WARP_GRID) @ controls)
    pictures, masks = warped[:, :3], warped[:, 3:]
    if recipe.masks_only:
        shown = pictures = masks.expand(-1, 3, -1, -1)
    else:
        styles = zip(pictures, masks, generator.random(recipe.count) < recipe.restyled, strict=True)
        shown = torch.stack([restyle(each, mask, generator) if change else each for each, mask, change in styles])
        # T2 is mostly dark; lifting it off the black ground makes its outline count as much as a section's.
        pictures = (pictures + masks) / 2
    return {
        "features": backbone(shown.to(backbone.stem.weight.device)).half().cpu().contiguous(),
        "pictures": functional.adaptive_avg_pool2d(pictures.mean(dim=1, keepdim=True), LOSS_SIDE).half(),
        "controls": controls,
    }
