"""Giving the scans contours and points."""

from prosregnet.errors import InputError
from prosregnet.io.volumes.volume import Volume
from prosregnet.phantoms.fusion import FusionPhantom
from prosregnet.scene import markups
from prosregnet.scene.trus import demo
from prosregnet.scene.trus.actions.aligning import set_elastic
from prosregnet.scene.trus.inputs import MR_ROLES, TRUS_ROLES, new_node
from prosregnet.scene.trus.outlines import GLAND_SEGMENT
from prosregnet.scene.trus.presenter import FusionPresenter
from prosregnet.worker.messages import trus as messages


def load_demo(presenter: FusionPresenter) -> None:
    def loaded(phantom: FusionPhantom) -> None:
        nodes = demo.load_phantom(presenter.state.scene, phantom)
        for role in (*MR_ROLES, *TRUS_ROLES):
            presenter.inputs.choose(role, nodes.get(role), GLAND_SEGMENT if role == "mr_gland" else "")
            presenter.display.style(role, GLAND_SEGMENT)
        presenter.take_inputs()
        presenter.jobs.status.show_message("The phantom is loaded. Press Register.")

    presenter.jobs.run(messages.WriteDemo(presenter.jobs.new_folder()), loaded, title="Drawing the phantom")


def find_mr_gland(presenter: FusionPresenter) -> None:
    def found(mask: Volume) -> None:
        presenter.outlines.set_mr_gland(mask)
        presenter.take_inputs()
        presenter.jobs.status.show_message("The gland is outlined. Check it on each slice of the MR.")

    presenter.ready()
    presenter.jobs.run(messages.FindMrGland(presenter.live.scans), found, title="Finding the gland")


def edit_trus_gland(presenter: FusionPresenter) -> None:
    set_elastic(presenter, False)  # Segment Editor cannot paint through a deformation.
    given_id = presenter.inputs.segment_ids["trus_gland"]
    if (contour := presenter.inputs["trus_gland" if given_id else "found_gland"]) is None:
        raise InputError("The ultrasound has no contour yet. Press Register first.")
    presenter.display.draw_trus_gland(contour, given_id or GLAND_SEGMENT, confirmed=presenter.confirmed)


def place(presenter: FusionPresenter, role: str, name: str) -> None:
    """Let the user's next click add a point to this role's list, which is made if there is none."""
    if presenter.inputs[role] is None:
        presenter.choose(role, new_node(presenter.state.scene, markups.POINTS, name))
    presenter.state.own_node(role, markups.POINTS, name).SetDisplayVisibility(True)
    markups.start_placing(presenter.inputs[role])
