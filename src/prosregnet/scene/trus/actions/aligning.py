"""Moving the pose: by the networks, or by hand."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.scene.trus.presenter import FusionPresenter
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.pose import NO_PAIRS, moved
from prosregnet.worker.messages import trus as messages


def register(presenter: FusionPresenter, metric: MetricName, optimizer: OptimizerName) -> None:
    pose = presenter.ready().current.pose
    presenter.jobs.run(
        messages.FindPose(presenter.live.scans, pose, presenter.guide, metric, optimizer),
        presenter.move,
        title="Registering",
    )


def refine(presenter: FusionPresenter) -> None:
    current = presenter.ready().current
    if current.unguided is None:  # Nobody has set this pose.
        register(presenter, MetricName.LEARNED, OptimizerName.DINO)
    else:
        presenter.jobs.run(
            messages.RefinePose(presenter.live.scans, current.pose, presenter.guide), presenter.move, title="Refining"
        )


def set_elastic(presenter: FusionPresenter, elastic: bool) -> None:
    book, presenter.elastic = presenter.ready(), elastic
    current = book.current
    if elastic and current.deformation is None:
        job = messages.SteerPose(presenter.live.scans, current.pose, current.unguided, NO_PAIRS)
        presenter.jobs.run(job, lambda found: presenter.move(replace(book.current, deformation=found.deformation)))
    presenter.show_pose()
    presenter.assess_kept()


def slide(presenter: FusionPresenter, step: Sequence[float]) -> None:
    """Move the ultrasound from where the sliders were last zeroed: millimetres, then degrees, along L, P, S."""
    gesture = f"slider {np.abs(np.subtract(step, presenter.slider_step)).argmax()}"
    presenter.move_by_hand(_stepped(presenter, presenter.slider_base, step), gesture, np.array(step, dtype=float))


def turn(presenter: FusionPresenter, axis: int) -> None:
    presenter.move_by_hand(_stepped(presenter, presenter.ready().current.pose, 90 * np.eye(6)[3 + axis]))


def undo(presenter: FusionPresenter) -> None:
    presenter.ready().undo()
    presenter.show_pose()


def redo(presenter: FusionPresenter) -> None:
    presenter.ready().redo()
    presenter.show_pose()


def _stepped(presenter: FusionPresenter, pose: Transform, step: Sequence[float] | Array) -> Transform:
    # The step moves the ultrasound over the MR, which is the inverse of the pose's direction.
    return Transform(pose.affine @ np.linalg.inv(moved(np.eye(4), step, presenter.pivot_mr)[0]))
