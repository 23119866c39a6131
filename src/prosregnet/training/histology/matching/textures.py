"""Sums over the textures at matching places, kept by fold, so that any fold can be left out of what is learned."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import ndimage
from torch import Tensor

from prosregnet.histology.methods.fitting.appearance import CELLS, textures_of
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.histology.methods.fitting.outlines import OutlineTerm, outline_of
from prosregnet.histology.methods.fitting.textures import cells_at
from prosregnet.networks.histology.backbone import TEXTURE_CHANNELS, Backbone
from prosregnet.networks.histology.deformation import deform, modes
from prosregnet.networks.histology.matcher import BROAD_VARIATES, Matcher, centred
from prosregnet.networks.histology.warps import square_points
from prosregnet.progress import Progress
from prosregnet.training.histology.matching.pair_variants import mirrored, redrawn
from prosregnet.training.histology.matching.point_pairs import MatchedPair
from prosregnet.training.options import Settings

_POINT_TOLERANCE, _OUTLINE_TOLERANCES = 0.03, (0.1, 0.07)


class MatcherSettings(Settings):
    variates: int = Field(64, gt=BROAD_VARIATES, le=TEXTURE_CHANNELS)
    shrinkage: PositiveFloat = 0.7
    folds: int = Field(5, ge=2)
    redrawings: PositiveInt = 1
    """How many freehand MRI outlines each pair is also seen with."""


class TextureSums:
    def __init__(
        self,
        pairs: Sequence[MatchedPair],
        backbone: Backbone,
        settings: MatcherSettings,
        generator: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._settings = settings
        patients = sorted({each.patient for each in pairs})
        self.fold_of = {patient: number % settings.folds for number, patient in enumerate(patients)}
        self.folds = range(min(settings.folds, len(patients)))
        count = len(self.folds)
        self._products = torch.zeros(count, 2 * TEXTURE_CHANNELS, 2 * TEXTURE_CHANNELS, dtype=torch.float64)
        self._counts = torch.zeros(count)
        self._textures = torch.zeros(count, 2, CELLS**2, TEXTURE_CHANNELS)
        self._covers = torch.zeros(count, 2, CELLS**2, 1)
        for number, matched in enumerate(pairs):
            progress(number / len(pairs), "Comparing textures at matching places")
            variants = list(_variants(matched, settings.redrawings, generator))
            self._add(self.fold_of[matched.patient], variants, backbone)

    def matcher(self, without: int | None = None) -> Matcher:
        covariance = _summed(self._products, without) / _summed(self._counts, without)
        return Matcher.from_covariance(covariance, self._settings.variates, self._settings.shrinkage)

    def usual_textures(self, without: int | None = None) -> Tensor:
        return _summed(self._textures, without) / (_summed(self._covers, without) + 1)

    def _add(self, fold: int, pairs: Sequence[MatchedPair], backbone: Backbone) -> None:
        sides = [
            textures_of([each.pair.mri for each in pairs], backbone, is_mri=True),
            textures_of([each.pair.section for each in pairs], backbone, is_mri=False),
        ]
        textures = torch.stack([centred(*each) for each in sides]).cpu()
        covers = torch.stack([cover for _, cover in sides]).cpu()
        self._textures[fold] += textures.sum(dim=1)
        self._covers[fold] += covers.sum(dim=1)[..., None]
        # A row for each cell well inside the MRI's gland: its features, then the section's at the matching place.
        matched = cells_at(textures[1], torch.stack([deform(_true_code(each), square_points(CELLS)) for each in pairs]))
        inner = ndimage.gaussian_filter(covers[0].numpy().reshape(-1, CELLS, CELLS), (0, 1, 1)) > 0.9
        rows = torch.cat([textures[0], matched], dim=2)[torch.from_numpy(inner).flatten(1)]
        self._products[fold] += rows.T @ rows
        self._counts[fold] += len(rows)


def _summed(by_fold: Tensor, without: int | None) -> Tensor:
    return by_fold.sum(dim=0) - (0 if without is None else by_fold[without])


def _variants(matched: MatchedPair, redrawings: int, generator: np.random.Generator) -> Iterator[MatchedPair]:
    for each in (matched, mirrored(matched)):
        yield each
        yield from (redrawn(each, generator) for _ in range(redrawings))


def _true_code(matched: MatchedPair) -> Tensor:
    """The smooth map through the point pairs and the outlines."""
    on_mri, on_section = (torch.from_numpy(each).float()[None] for each in (matched.on_mri, matched.on_section))
    weights = torch.full(on_mri.shape[:2], _POINT_TOLERANCE**-2)
    belief = Belief.prior(1) + Belief.of_shifts(modes(on_mri), on_section - on_mri, weights)
    outlines = OutlineTerm(outline_of(matched.pair.mri)[None], outline_of(matched.pair.section)[None])
    codes = belief.codes()
    for tolerance in _OUTLINE_TOLERANCES:
        codes = (belief + outlines.belief(codes, tolerance)).codes()
    return codes[0]
