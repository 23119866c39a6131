"""Batches of warped and relit runs of slices."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from prosregnet.training.gland.scans import OutlinedScan

_LONG_RUN, _SHORT_RUN = 13, 5


def draw_batch(scans: list[OutlinedScan], slices: int, side: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Layers `[slice, 4, y, x]`, and whether each slice touches the next.

    Two long runs teach where the gland ends. Short ones fill the batch, and teach the network to do without context.
    """
    whole = [scan for scan in scans if not scan.is_excerpt] or scans
    runs: list[Tensor] = []
    while (left := slices - sum(map(len, runs))) > 0:
        if len(runs) < 2:
            scan, length = _pick(whole, random), _LONG_RUN
        else:
            scan, length = _pick(scans, random, excerpt_weight=3.0), int(random.integers(1, _SHORT_RUN + 1))
        runs.append(_relit(_warped(_run(scan, min(length, left), random), scan.centre, side, random), random))
    joined = torch.cat([torch.arange(len(run)) < len(run) - 1 for run in runs])
    return torch.cat(runs), joined[:-1]


def _pick(scans: list[OutlinedScan], random: np.random.Generator, excerpt_weight: float = 1.0) -> OutlinedScan:
    weights = np.array([excerpt_weight if scan.is_excerpt else 1.4 if scan.has_zones else 1.0 for scan in scans])
    return scans[random.choice(len(scans), p=weights / weights.sum())]


def _run(scan: OutlinedScan, length: int, random: np.random.Generator) -> Tensor:
    count = len(scan.layers)
    length = min(length, count)
    middle = random.integers(count) if random.random() < 0.25 else random.choice(scan.outlined) + random.integers(-2, 3)
    first = int(np.clip(middle - length // 2, 0, count - length))
    run = scan.layers[first : first + length]
    return run.flip(0) if length <= _SHORT_RUN and random.random() < 0.3 else run


def _warped(run: Tensor, centre: tuple[float, float], side: int, random: np.random.Generator) -> Tensor:
    angle = random.normal(0, 0.13)
    scale = np.exp(random.uniform(-0.22, 0.25) + random.normal(0, 0.07, 2)) * [random.choice([-1, 1]), 1]
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scale
    shift = random.uniform(-1, 1, 2) * (55 if random.random() < 0.12 else 14)
    knots = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 5) * (side - 1)] * 2), axis=-1)
    knots = knots @ matrix.T + centre + shift + random.normal(0, 1.8, knots.shape)
    points = functional.interpolate(
        torch.from_numpy(knots).float().permute(2, 0, 1)[None], side, mode="bilinear", align_corners=True
    ).permute(0, 2, 3, 1)
    # A drift from slice to slice stands for a tilt of the scan.
    drift = torch.from_numpy(np.outer(np.arange(len(run)) - len(run) / 2, random.normal(0, [0.25, 0.5]))).float()
    size = torch.tensor([run.shape[3], run.shape[2]])
    return functional.grid_sample(run, (2 * (points + drift[:, None, None]) + 1) / size - 1, align_corners=False)


def _relit(run: Tensor, random: np.random.Generator) -> Tensor:
    contrast = run[:, :1]
    if random.random() < 0.4:  # softer or sharper
        blurred = functional.avg_pool2d(contrast, 3, 1, 1)
        contrast = torch.lerp(contrast, blurred, random.uniform(-0.8, 1.0))
    shading = functional.interpolate(torch.randn(1, 1, 5, 5), run.shape[2:], mode="bicubic") * random.uniform(0, 0.25)
    contrast = contrast * np.exp(random.normal(0, 0.25)) + shading + random.normal(0, 0.1)
    # Glands differ in how bright they are beside the fat, and so do their zones.
    contrast = contrast + run[:, 1:2] * random.normal(0, 0.08) + run[:, 2:3] * random.normal(-0.03, 0.12)
    contrast = contrast + torch.randn_like(contrast) * random.uniform(0, 0.4) ** 2
    return torch.cat([contrast, run[:, 1:]], dim=1)
