"""Targets and cores, which cross over only under a confirmed orientation."""

from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.geometry.transform import Transform
from prosregnet.scene import markups
from prosregnet.scene.trus import exports
from prosregnet.scene.trus.presenter import FusionPresenter


def show_next_target(presenter: FusionPresenter) -> None:
    """A point is drawn only on the slice that holds it, and ultrasound slices are thin."""
    targets = presenter.inputs.points("targets")
    if not len(targets):
        raise InputError("There are no targets. Choose or place them first.")
    presenter.shown_target = (presenter.shown_target + 1) % len(targets)
    presenter.display.look_at(targets[presenter.shown_target])
    label = markups.point_labels(presenter.inputs["targets"])[presenter.shown_target]
    presenter.jobs.status.show_message(f"Target {presenter.shown_target + 1} of {len(targets)}: {label}")


def confirm_orientation(presenter: FusionPresenter, confirmed: bool) -> None:
    presenter.ready().confirm(presenter.inputs.trus_grid().direction if confirmed else None)
    presenter.save()


def export(presenter: FusionPresenter, parent: Path) -> None:
    shown, live = _confirmed_transform(presenter), presenter.live
    if not (live.assessment and live.settled):
        raise InputError("The pose is still being assessed. Export again in a moment.")
    gland = presenter.outlines.trus_mask()
    folder = exports.export_to_ultrasound(presenter.inputs, shown, live.assessment, live.margins_mm, gland, parent)
    message = f"Exported to {folder}."
    if outside := exports.targets_outside(presenter.inputs, shown):
        message += f" Outside the ultrasound: {', '.join(outside)}."
    presenter.jobs.status.show_message(message)


def map_cores(presenter: FusionPresenter) -> None:
    shown = _confirmed_transform(presenter)
    if not len(presenter.inputs.points("cores")):
        raise InputError("There are no biopsy cores. Choose or place them first.")
    copy = exports.copy_cores_to_mr(presenter.inputs, shown)
    presenter.choose("mapped_cores", copy)
    presenter.jobs.status.show_message(f"The cores are on the MR, in the point list {copy.GetName()}.")


def _confirmed_transform(presenter: FusionPresenter) -> Transform:
    shown = presenter.ready().current.transform(elastic=presenter.elastic)
    if not presenter.confirmed:
        raise InputError("Confirm the ultrasound's orientation first.")
    return shown
