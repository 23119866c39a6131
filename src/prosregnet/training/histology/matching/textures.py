"""Sums over the textures at matching places, kept by fold, so that any fold can be left out of what is learned."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import ndimage

from prosregnet.geometry.affine import Array
from prosregnet.histology.methods.fitting.appearance import CELLS, textures_of
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.histology.methods.fitting.outlines import OutlineTerm, outline_of
from prosregnet.histology.methods.fitting.textures import cell_centres, cells_at
from prosregnet.networks.arrays import fetched
from prosregnet.networks.histology.deformation import deform, modes
from prosregnet.networks.histology.matcher import BROAD_VARIATES, Matcher, centred
from prosregnet.networks.histology.textures import TEXTURE_CHANNELS, TextureNetwork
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
        network: TextureNetwork,
        settings: MatcherSettings,
        generator: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._settings = settings
        patients = sorted({each.patient for each in pairs})
        self.fold_of = {patient: number % settings.folds for number, patient in enumerate(patients)}
        self.folds = range(min(settings.folds, len(patients)))
        count = len(self.folds)
        self._products = np.zeros((count, 2 * TEXTURE_CHANNELS, 2 * TEXTURE_CHANNELS))
        self._counts = np.zeros(count)
        self._textures = np.zeros((count, 2, CELLS**2, TEXTURE_CHANNELS))
        self._covers = np.zeros((count, 2, CELLS**2, 1))
        for number, matched in enumerate(pairs):
            progress(number / len(pairs), "Comparing textures at matching places")
            variants = list(_variants(matched, settings.redrawings, generator))
            self._add(self.fold_of[matched.patient], variants, network)

    def matcher(self, without: int | None = None) -> Matcher:
        covariance = _summed(self._products, without) / _summed(self._counts, without)
        return Matcher.from_covariance(covariance, self._settings.variates, self._settings.shrinkage)

    def usual_textures(self, without: int | None = None) -> Array:
        return np.asarray(_summed(self._textures, without) / (_summed(self._covers, without) + 1))

    def _add(self, fold: int, pairs: Sequence[MatchedPair], network: TextureNetwork) -> None:
        sides = [
            textures_of([each.pair.mri for each in pairs], network, is_mri=True),
            textures_of([each.pair.section for each in pairs], network, is_mri=False),
        ]
        textures = np.stack([fetched(centred(*each)) for each in sides])
        covers = np.stack([fetched(cover) for _, cover in sides])
        self._textures[fold] += textures.sum(axis=1)
        self._covers[fold] += covers.sum(axis=1)[..., None]
        # A row for each cell well inside the MRI's gland: its features, then the section's at the matching place.
        matched = cells_at(textures[1], np.stack([deform(_true_code(each), cell_centres("cpu")) for each in pairs]))
        inner = ndimage.gaussian_filter(covers[0].reshape(-1, CELLS, CELLS), (0, 1, 1)) > 0.9
        rows = np.concatenate([textures[0], matched], axis=2)[inner.reshape(len(pairs), -1)]
        self._products[fold] += rows.T @ rows
        self._counts[fold] += len(rows)


def _summed(by_fold: Array, without: int | None) -> Array:
    return np.asarray(by_fold.sum(axis=0) - (0 if without is None else by_fold[without]))


def _variants(matched: MatchedPair, redrawings: int, generator: np.random.Generator) -> Iterator[MatchedPair]:
    for each in (matched, mirrored(matched)):
        yield each
        yield from (redrawn(each, generator) for _ in range(redrawings))


def _true_code(matched: MatchedPair) -> Array:
    """The smooth map through the point pairs and the outlines."""
    on_mri, on_section = matched.on_mri[None], matched.on_section[None]
    weights = np.full(on_mri.shape[:2], _POINT_TOLERANCE**-2)
    belief = Belief.prior() + Belief.of_shifts(modes(on_mri), on_section - on_mri, weights)
    outlines = OutlineTerm(outline_of(matched.pair.mri)[None], outline_of(matched.pair.section)[None])
    codes = belief.codes()
    for tolerance in _OUTLINE_TOLERANCES:
        codes = (belief + outlines.belief(codes, tolerance)).codes()
    return fetched(codes[0])
