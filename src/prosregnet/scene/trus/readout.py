"""The estimate, the landmarks and the kept poses, in words."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.scene.trus.presenter import FusionPresenter
from prosregnet.trus.estimate import GOOD_BELOW_MM, REVIEW_ABOVE_MM
from prosregnet.trus.pose import surface_error_mm


class Grade(Enum):
    UNKNOWN = auto()
    GOOD = auto()
    FAIR = auto()
    POOR = auto()


@dataclass(frozen=True)
class Readout:
    headline: str
    grade: Grade
    interval: str = ""
    doubts: str = ""


def read_estimate(presenter: FusionPresenter) -> Readout:
    estimate = presenter.live.estimate
    if estimate is None:
        return Readout("No estimate yet" if presenter.book else "Choose an MR and an ultrasound", Grade.UNKNOWN)
    if estimate.doubts:
        grade, word = Grade.POOR, "do not trust"
    elif estimate.error_mm > REVIEW_ABOVE_MM:
        grade, word = Grade.POOR, "poor"
    else:
        grade, word = (Grade.GOOD, "good") if estimate.error_mm < GOOD_BELOW_MM else (Grade.FAIR, "fair")
    low, high = estimate.interval_mm
    interval = f"90% interval {low:.1f} to {high:.1f} mm. This is not the needle's error."
    return Readout(f"{estimate.error_mm:.1f} mm · {word}", grade, interval, "\n".join(estimate.doubts))


def read_landmarks(presenter: FusionPresenter) -> str:
    if presenter.book is None:
        return ""
    on_mr, on_trus = (len(presenter.inputs.points(role)) for role in ("mr_landmarks", "trus_landmarks"))
    if on_mr != on_trus:
        return f"{on_mr} on the MR but {on_trus} on the ultrasound. Landmarks pair up in order."
    errors_mm = _landmark_errors_mm(presenter, presenter.book.current)
    return (
        f"Measured error: mean {errors_mm.mean():.1f} mm, worst {errors_mm.max():.1f} mm, of {on_mr}" if on_mr else ""
    )


def read_kept(presenter: FusionPresenter) -> list[tuple[str, str, str, str]]:
    """Each kept pose's name, estimate, measured error and distance from the current pose."""
    if presenter.book is None:
        return []
    rows, surface = [], presenter.live.surface_mr
    for name, pose in presenter.book.kept.items():
        errors_mm = _landmark_errors_mm(presenter, pose)
        apart_mm = None if surface is None else float(surface_error_mm(pose, presenter.book.current, surface))
        measured_mm = float(errors_mm.mean()) if len(errors_mm) else None
        rows.append((name, _mm(presenter.live.kept_mm.get(name)), _mm(measured_mm), _mm(apart_mm)))
    return rows


def _landmark_errors_mm(presenter: FusionPresenter, pose: Array) -> Array:
    on_mr, on_trus = presenter.inputs.points("mr_landmarks"), presenter.inputs.points("trus_landmarks")
    if len(on_mr) != len(on_trus):
        return np.empty(0)
    return np.asarray(np.linalg.norm(apply_affine(pose, on_mr) - on_trus, axis=1))


def _mm(value: float | None) -> str:
    return "–" if value is None else f"{value:.1f} mm"
