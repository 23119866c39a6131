"""Cutting a section's picture into halves or quarters, as they lie on their slides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from prosregnet.geometry.affine import Array, affine_from, apply_affine, pixel_centres, screen_turn
from prosregnet.histology.case.model import Fragment, Position

QUARTERS: tuple[Position, ...] = ("right-anterior", "left-anterior", "right-posterior", "left-posterior")
_LOST_MM = 0.5
_GLASS = 244


@dataclass(frozen=True, eq=False)
class CutPiece:
    entry: Fragment
    """With its position and flip, but not its turn."""
    section_to_piece: Array
    kept: Array
    """The pixels of the section that it holds."""


def cut_into_pieces(
    picture: Array,
    tissue: Array,
    labels: Mapping[str, Array],
    pixel_mm: float,
    stem: Path,
    generator: np.random.Generator,
    positions: Sequence[Position] = QUARTERS,
) -> list[CutPiece]:
    """Cut an upright section along wavy lines. Each piece is turned, stretched, perhaps mirrored, and saved."""
    xy = pixel_centres(*tissue.shape[::-1])
    centre = xy[tissue].mean(axis=0) + generator.normal(0, 1.5, 2) / pixel_mm
    cuts = []
    for axis in (0, 1):
        x, y = np.moveaxis(apply_affine(screen_turn(generator.normal(0, 4)), (xy - centre) * pixel_mm), -1, 0)
        across, along = (y, x) if axis else (x, y)
        waves = zip(
            generator.uniform(0.2, 0.7, 2), generator.uniform(12, 35, 2), generator.uniform(0, 7, 2), strict=True
        )
        cuts.append(across + sum(mm * np.sin(2 * np.pi * along / length + phase) for mm, length, phase in waves))
    sides = {"left": cuts[0], "right": -cuts[0], "posterior": cuts[1], "anterior": -cuts[1]}
    pieces = []
    for position in positions:
        kept = tissue & np.all([sides[word] > _LOST_MM / 2 for word in position.split("-")], axis=0)
        flip = bool(generator.integers(2))
        stretch = np.diag(generator.uniform(0.95, 1.05, 2) * [-1 if flip else 1, 1])
        linear = (
            screen_turn(generator.uniform(0, 360))[:2, :2] @ stretch @ screen_turn(generator.uniform(0, 360))[:2, :2]
        )
        moved = xy[kept] @ linear.T
        to_piece = affine_from(linear, 2 / pixel_mm - moved.min(axis=0))
        size = np.ceil(np.ptp(moved, axis=0) + 4 / pixel_mm).astype(int).tolist()
        name = f"{stem.name}-{''.join(word[0] for word in position.split('-'))}"
        paths = {label: stem.with_name(f"{name}-{label}.png") for label in labels}
        shown = cv2.warpAffine(np.where(kept[..., None], picture, _GLASS), to_piece[:2], size, borderValue=[_GLASS] * 3)
        Image.fromarray(shown).save(stem.with_name(f"{name}.png"), compress_level=1)
        for label, mask in labels.items():
            Image.fromarray(cv2.warpAffine((mask & kept) * np.uint8(255), to_piece[:2], size) > 127).save(paths[label])
        entry = Fragment(id=name, image=stem.with_name(f"{name}.png"), position=position, flip=flip, labels={**paths})
        pieces.append(CutPiece(entry, to_piece, kept))
    return pieces
