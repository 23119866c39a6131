"""The estimate, the point pairs, the targets and the kept poses, in words."""

from dataclasses import dataclass

from prosregnet.results.trus import RANGE_ONLY_WITHIN_MM, Verification
from prosregnet.scene import markups
from prosregnet.scene.trus.presenter import FusionPresenter
from prosregnet.trus.pose import surface_error_mm

_MOST_LISTED = 12


@dataclass(frozen=True)
class Readout:
    headline: str
    verification: Verification = Verification.NOT_VERIFIED
    estimate: str = ""
    doubts: str = ""


def read_assessment(presenter: FusionPresenter) -> Readout:
    found = presenter.live.assessment
    if found is None:
        return Readout("No estimate yet" if presenter.book else "Choose an MR and an ultrasound")
    measured, verification = found.measured, found.measured.verification
    if found.doubts:
        headline = "Do not trust"
    elif verification == Verification.NOT_VERIFIED:
        headline = "Probably poor" if found.reasons else "Not verified"
    else:
        headline = f"Measured {measured.mean_mm:.1f} mm · {verification}"
    low, high = found.interval_mm
    expected = f"{found.error_mm:.1f} mm · range " if found.from_likeliest_mm > RANGE_ONLY_WITHIN_MM else ""
    return Readout(
        headline,
        Verification.POOR if found.reasons else verification,
        f"Estimate {expected}{low:.1f} to {high:.1f} mm",
        "\n".join(doubt.text for doubt in found.doubts),
    )


def read_pairs(presenter: FusionPresenter, kind: str) -> str:
    """Of the `guide` or the `landmarks`."""
    found = presenter.live.assessment
    if presenter.book and not presenter.inputs.is_paired(kind):
        on_mr, on_trus = (len(presenter.inputs.points(f"{scan}_{kind}")) for scan in ("mr", "trus"))
        return (
            f"{on_mr} on the MR but {on_trus} on the ultrasound. They pair up in order, and count once all are paired."
        )
    if found is None:
        return ""
    errors_mm = found.measured.guide_errors_mm if kind == "guide" else found.measured.landmark_errors_mm
    if not errors_mm:
        return ""
    each = _listed([f"{place + 1}: {error_mm:.1f}" for place, error_mm in enumerate(errors_mm)])
    text = (
        f"{'Miss when left out' if kind == 'guide' else 'Measured error'}: mean {sum(errors_mm) / len(errors_mm):.1f}"
    )
    steered = kind != "guide" and found.measured.landmarks_that_steered
    return f"{text} mm ({each})." + " Those that are also guide pairs verify nothing." * bool(steered)


def read_margins(presenter: FusionPresenter) -> str:
    targets, margins_mm = presenter.inputs["targets"], presenter.live.margins_mm
    labels = markups.point_labels(targets) if targets else []
    if not labels or len(labels) != len(margins_mm):
        return ""
    each = _listed([f"{label}: {_mm(margin_mm)}" for label, margin_mm in zip(labels, margins_mm, strict=True)])
    return f"Margins that hold the error nine times in ten. {each}."


def read_trus_gland(presenter: FusionPresenter) -> str:
    if presenter.book is None:
        return ""
    if presenter.inputs.segment_ids["trus_gland"]:
        return "The ultrasound's contour counts as given."
    return "The thin contour is the networks' own. Once you nudge or edit it, it counts as given."


def read_kept(presenter: FusionPresenter) -> list[tuple[str, str, str, str]]:
    """Each kept pose's name, estimate, measured error and distance from the current pose."""
    if presenter.book is None:
        return []
    rows, surface, current = [], presenter.live.surface_mr, presenter.book.current.pose.affine
    for name, kept in presenter.book.kept.items():
        found = presenter.live.kept.get(name)
        apart_mm = None if surface is None else float(surface_error_mm(kept.pose.affine, current, surface))
        errors_mm = (found.error_mm, found.measured.mean_mm) if found else (None, None)
        rows.append((name, _mm(errors_mm[0]), _mm(errors_mm[1]), _mm(apart_mm)))
    return rows


def _listed(texts: list[str]) -> str:
    return ", ".join(texts[:_MOST_LISTED]) + ", …" * (len(texts) > _MOST_LISTED)


def _mm(value: float | None) -> str:
    return "–" if value is None else f"{value:.1f} mm"
