"""Learning what matches between T2 and H&E from point pairs, and calibrating it by cross-validation over patients.

Everything is solved in closed form within minutes, so there is no checkpoint.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import ndimage
from torch import Tensor

from prosregnet.histology.methods.best import BACKBONE_DEPTH, COMPASS_FILE, MATCHER_FILE, Best
from prosregnet.histology.methods.fitting.appearance import CELLS, textures_of
from prosregnet.histology.methods.fitting.evidence import Evidence
from prosregnet.histology.methods.fitting.outlines import OutlineTerm, outline_of
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.backbone import TEXTURE_CHANNELS, Backbone
from prosregnet.networks.histology.deformation import deform, modes
from prosregnet.networks.histology.matcher import BROAD_VARIATES, Matcher, centred
from prosregnet.networks.histology.warps import resample, square_points
from prosregnet.networks.storage import SHIPPED_FOLDER, save_weights
from prosregnet.progress import Progress, portion
from prosregnet.training.histology.best_calibration import Trial, calibrate, summary_rows, trials_of
from prosregnet.training.histology.compass import fit_compass
from prosregnet.training.histology.pair_variants import mirrored, redrawn
from prosregnet.training.histology.point_pairs import MatchedPair, read_matched_pairs
from prosregnet.training.histology.sections import read_squares
from prosregnet.training.options import Settings, TrainingOptions

_POINT_TOLERANCE, _OUTLINE_TOLERANCES = 0.03, (0.1, 0.07)


class BestSettings(Settings):
    variates: int = Field(64, gt=BROAD_VARIATES, le=TEXTURE_CHANNELS)
    shrinkage: PositiveFloat = 0.7
    folds: int = Field(5, ge=2)
    redrawings: PositiveInt = 1
    """How many freehand MRI outlines each pair is also seen with."""


def train(options: TrainingOptions, progress: Progress) -> None:
    settings, generator = options.settings(BestSettings), np.random.default_rng(options.seed)
    backbone = Backbone.load(SHIPPED_FOLDER, BACKBONE_DEPTH).to(choose_device(options.device))
    progress(0, "Reading the training data")
    pairs = read_matched_pairs(options.data)
    folds = np.unique([each.patient for each in pairs], return_inverse=True)[1] % settings.folds
    sections = [
        each.square for each in read_squares(options.data) if not each.is_mri and each.square.picture is not None
    ]
    compass = fit_compass(sections, backbone, options.seed, portion(progress, 0.1, 0.45))

    products = torch.zeros(folds.max() + 1, 2 * TEXTURE_CHANNELS, 2 * TEXTURE_CHANNELS, dtype=torch.float64)
    counts = torch.zeros(len(products))
    for number, (matched, fold) in enumerate(zip(pairs, folds, strict=True)):
        progress(0.45 + 0.3 * number / len(pairs), "Comparing textures at matching places")
        rows = matching_features(list(_variants(matched, settings.redrawings, generator)), backbone)
        products[fold] += rows.T @ rows
        counts[fold] += len(rows)

    def matcher_from(product: Tensor, count: Tensor) -> Matcher:
        return Matcher.from_covariance(product / count, settings.variates, settings.shrinkage)

    trials: list[Trial] = []
    for fold in range(len(products)):
        progress(0.75 + 0.25 * fold / len(products), "Cross-validating")
        matcher = matcher_from(products.sum(dim=0) - products[fold], counts.sum() - counts[fold])
        unseen = Best(backbone, matcher.to(backbone.stem.weight.device), compass, {}, "")
        for number in np.flatnonzero(folds == fold).tolist():
            trials += trials_of(pairs[number], unseen, generator)
    calibrations = {name: each.model_dump() for name, each in calibrate(trials).items()}
    record = {"calibrations": calibrations, "training": settings.model_dump()}
    save_weights(matcher_from(products.sum(dim=0), counts.sum()), options.out / MATCHER_FILE, record)
    save_weights(compass, options.out / COMPASS_FILE)
    write_table(options.out / "cross-validation.csv", *summary_rows(trials))


def _variants(matched: MatchedPair, redrawings: int, generator: np.random.Generator) -> Iterator[MatchedPair]:
    for each in (matched, mirrored(matched)):
        yield each
        yield from (redrawn(each, generator) for _ in range(redrawings))


def matching_features(pairs: Sequence[MatchedPair], backbone: Backbone) -> Tensor:
    """A row for each cell well inside the MRI's gland: its features, then the section's at the matching place."""
    on_mri, cover = textures_of([each.pair.mri for each in pairs], backbone, is_mri=True)
    on_section = centred(*textures_of([each.pair.section for each in pairs], backbone, is_mri=False)).cpu()
    places = torch.stack([deform(_true_code(each), square_points(CELLS)) for each in pairs])
    matched = resample(on_section.mT.unflatten(2, (CELLS, CELLS)), places).flatten(2).mT
    inner = ndimage.gaussian_filter(cover.cpu().numpy().reshape(-1, CELLS, CELLS), (0, 1, 1)) > 0.9
    return torch.cat([centred(on_mri, cover).cpu(), matched], dim=2)[torch.from_numpy(inner).flatten(1)]


def _true_code(matched: MatchedPair) -> Tensor:
    """The smooth map through the point pairs and the outlines."""
    on_mri, on_section = (torch.from_numpy(each).float()[None] for each in (matched.on_mri, matched.on_section))
    weights = torch.full(on_mri.shape[:2], _POINT_TOLERANCE**-2)
    belief = Evidence.prior(1) + Evidence.of_shifts(modes(on_mri), on_section - on_mri, weights)
    outlines = OutlineTerm(outline_of(matched.pair.mri)[None], outline_of(matched.pair.section)[None])
    codes = belief.codes()
    for tolerance in _OUTLINE_TOLERANCES:
        codes = (belief + outlines.evidence(codes, tolerance)).codes()
    return codes[0]
