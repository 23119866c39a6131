"""elastix and ANTs, run in an environment of their own because antspyx holds NumPy and SciPy back."""

import hashlib
import os
import subprocess
import tempfile
import venv
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array, apply_affine, fit_affine, pixel_centres
from prosregnet.geometry.square import pixel_to_square
from prosregnet.histology.inputs.preparation import SIDE, Pair
from prosregnet.histology.methods.interface import SquareMap

PEERS = ("elastix", "ants")
_HERE = Path(__file__).resolve().parent
_WORKER, _REQUIREMENTS = _HERE / "peer_worker.py", _HERE / "peer-requirements.txt"
_ENVIRONMENT = _HERE.parents[1] / ".venv-peers"
RUNS = _HERE.parents[1] / "runs"


@cache
def peers_python() -> Path:
    """The peers' interpreter, installed if need be."""
    python = _ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(_ENVIRONMENT, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "-r", _REQUIREMENTS], check=True)
    return python


def run_peer(peer: str, pairs: Sequence[Pair]) -> list[SquareMap]:
    """Peers are slow, so their answers are kept for as long as their inputs, settings and versions stay the same."""
    given = _inputs(pairs)
    sources = [peer.encode(), _WORKER.read_bytes(), _REQUIREMENTS.read_bytes()]
    key = hashlib.sha256(b"".join([*sources, *(each.tobytes() for each in given.values())])).hexdigest()
    kept = RUNS / "peers" / f"{peer}-{key[:16]}.npy"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, _run(peer, given)["shifts_mm"])
    return [_estimate(each) for each in np.load(kept) / given["pixel_mm"][:, None, None] * 2 / SIDE]


def peer_seconds(peer: str, pairs: Sequence[Pair]) -> float:
    """The warm time to register a section, measured afresh."""
    return float(_run(peer, _inputs([pairs[0], *pairs]))["seconds"][1:].mean())


def _inputs(pairs: Sequence[Pair]) -> dict[str, Array]:
    """The upright, box-aligned, masked pictures that our methods get, in grey, and their masks."""
    return {
        "fixed": np.array([(pair.mri.masked.mean(axis=2), pair.mri.mask) for pair in pairs]),
        "moving": np.array([(pair.section.masked.mean(axis=2), pair.section.mask) for pair in pairs]),
        "pixel_mm": np.array([np.linalg.norm(pair.mri.to_frame[:2, :2], axis=0) * 2 / SIDE for pair in pairs]),
    }


def _run(peer: str, inputs: dict[str, Array]) -> dict[str, Array]:
    with tempfile.TemporaryDirectory() as scratch:
        given, found = Path(scratch, "pairs.npz"), Path(scratch, "found.npz")
        np.savez(given, **inputs)
        subprocess.run([peers_python(), _WORKER, peer, given, found], check=True)
        with np.load(found) as file:
            return dict(file)


def _estimate(shifts: Array) -> SquareMap:
    """Beyond the square, a field goes on as its affine part plus whatever is left at its edge."""
    points = apply_affine(pixel_to_square(SIDE), pixel_centres(SIDE, SIDE))
    affine = fit_affine(points.reshape(-1, 2), (points + shifts).reshape(-1, 2))
    return SquareMap(partial(_mapped, affine, points + shifts - apply_affine(affine, points)))


def _mapped(affine: Array, rest: Array, points: Array) -> Array:
    rows_columns = apply_affine(np.linalg.inv(pixel_to_square(SIDE)), points).T[::-1]
    shifts = [ndimage.map_coordinates(rest[..., axis], rows_columns, order=1, mode="nearest") for axis in (0, 1)]
    return apply_affine(affine, points) + np.column_stack(shifts)
