"""Closing the seams of a layout, with each fragment free to turn, shift and stretch a little."""

import numpy as np

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.histology.assembly.layouts import SPANS_DEG, Layout, upright_from
from prosregnet.histology.assembly.wedges import EDGE_POINTS

LOST_AT_CUT_MM = 0.5

# How far a point of a seam may stay open. Neighbouring points say much the same, so this is wider than their gaps.
_SEAM_MM = 1.5
# A fragment's motions, as changes to the upper two rows of its matrix, each with its spread.
_MOTIONS = np.array(
    [
        [[0, 0, 5.0], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 5.0]],
        [[0, -0.1, 0], [0.1, 0, 0]],
        [[0.04, 0, 0], [0, 0, 0]],
        [[0, 0, 0], [0, 0.04, 0]],
        [[0, 0.025, 0], [0.025, 0, 0]],
    ]
)


def stitch(layout: Layout) -> tuple[list[Array], float]:
    """Each fragment's matrix from its own millimetres to the section's, and the widest seam's mean gap."""
    starts = [upright_from(*each) for each in zip(layout.wedges, layout.positions, strict=True)]
    if not layout.seams:
        return starts, 0.0
    edges = [apply_affine(start, wedge.edges) for start, wedge in zip(starts, layout.wedges, strict=True)]
    effects = np.zeros((len(layout.seams), EDGE_POINTS, 2, len(starts), len(_MOTIONS)))
    gaps = np.zeros(effects.shape[:3])
    for seam, (one, other) in enumerate(layout.seams):
        angle = np.radians(SPANS_DEG[layout.positions[other]][0])
        gaps[seam] = edges[other][0] - edges[one][1] - LOST_AT_CUT_MM * np.array([-np.sin(angle), np.cos(angle)])
        for number, points, sign in ((one, edges[one][1], 1), (other, edges[other][0], -1)):
            effects[seam, :, :, number] += sign * np.einsum("mij,pj->pim", _MOTIONS, np.insert(points, 2, 1, axis=1))
    design = effects.reshape(gaps.size, -1)
    amounts = np.linalg.solve(design.T @ design + _SEAM_MM**2 * np.eye(design.shape[1]), design.T @ gaps.ravel())
    changes = np.tensordot(amounts.reshape(len(starts), -1), _MOTIONS, 1)
    left_mm = np.linalg.norm(gaps - (design @ amounts).reshape(gaps.shape), axis=2).mean(axis=1).max()
    moves = [affine_from(np.eye(2) + change[:, :2], change[:, 2]) for change in changes]
    return [move @ start for move, start in zip(moves, starts, strict=True)], float(left_mm)
