"""Keeps the MRTRUSRegistration module's scene, views and estimate in step with its inputs and its pose."""

from collections.abc import Callable

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import transforms, volumes
from prosregnet.scene.frames import ras_from_lps, read_matrix
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.status import errors_shown
from prosregnet.scene.trus.display import Display, Fusion
from prosregnet.scene.trus.inputs import GLAND_ROLES, Inputs
from prosregnet.scene.trus.live import LiveAssessment
from prosregnet.scene.trus.outlines import Outlines
from prosregnet.scene.trus.points import PointWatch
from prosregnet.scene.trus.poses import PoseBook
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.trus.pose import PointPairs, check_guide, middle_of, nearest_quarter_turn
from prosregnet.worker.messages import trus as messages
from prosregnet.worker.messages.trus import Alignment


class FusionPresenter:
    """`changed` is called whenever the panel should read this object again."""

    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs, changed: Callable[[], None]) -> None:
        self.state, self._views, self.jobs, self._changed = state, views, jobs, changed
        self.inputs, self.display = Inputs(state), Display(state, views)
        self.live, self.outlines = (
            LiveAssessment(self.inputs, jobs, changed),
            Outlines(state, self.inputs, self.display),
        )
        self._points = PointWatch(self.inputs, jobs.status, self._assess_all, self._steer, self._nudge)
        self._observers = Observers()
        self.forget()

    def forget(self) -> None:
        self._observers.clear()
        self._points.forget()
        self.live.clear()
        self.book: PoseBook | None = None
        self.compared: str | None = None
        self.handles, self.elastic, self._needs_framing = False, False, True
        self.slider_step, self.slider_base = np.zeros(6), Transform(np.eye(4))
        # Every pair keeps its poses, so that choosing a wrong volume for a moment loses nothing.
        self._books: dict[str, PoseBook] = {}
        self._fingerprint: object = None
        self.shown_target, self._outlined_turn, self._shown_confirmed = -1, -1, False

    def restore(self) -> None:
        saved = self.state.read()
        self._books = {key: PoseBook.from_json(book) for key, book in saved.get("pairs", {}).items()}
        self.inputs.segment_ids = dict.fromkeys(GLAND_ROLES, "") | saved.get("segments", {})
        self.display.fusion = Fusion(saved.get("fusion", Fusion.BLEND))
        self.display.mr_opacity = saved.get("mr_opacity", self.display.mr_opacity)
        self.elastic = saved.get("elastic", False)

    def enter(self) -> None:
        self.take_inputs()

    def exit(self) -> None:
        self.show_handles(False)
        self._forget_nudges()

    def choose(self, role: str, node: Node | None, segment_id: str = "") -> None:
        try:
            is_new = node is not self.inputs[role]
            if role == "trus_gland":
                self._forget_nudges()
            if role == "trus_gland" and node is not None and node is self.inputs["found_gland"]:
                self.inputs.choose("found_gland", None)
            self.inputs.choose(role, node, segment_id)
            if node is not None and is_new:
                node.SetDisplayVisibility(True)
            self.display.style(role, self.inputs.segment_ids.get(role, ""))
            self._needs_framing |= is_new and role in ("mr", "trus")
        finally:
            self.take_inputs()

    def show_handles(self, visible: bool) -> None:
        self.handles = visible
        if visible:
            self._centre_handles()
        if self.inputs["pose"] is not None:
            transforms.show_rigid_handles(self.inputs.transform, visible)
        self._changed()

    def set_fusion(self, fusion: Fusion, mr_opacity: float) -> None:
        self.display.fusion, self.display.mr_opacity = fusion, mr_opacity
        self.save()

    def compare(self, name: str | None) -> None:
        self.compared = name
        self._show_views()
        self._changed()

    @property
    def confirmed(self) -> bool:
        return bool(self.book and self.inputs.complete and self.book.is_confirmed(self.inputs.trus_grid().direction))

    @property
    def guide(self) -> PointPairs:
        return check_guide(self.inputs.pairs("guide"))

    def ready(self) -> PoseBook:
        """The current pair's poses, once the worker has the scans as they are now."""
        if not self.inputs.complete:
            raise InputError("Choose an MR and an ultrasound first.")
        self.inputs.check_attached()
        if self.book is None or self.inputs.fingerprint() != self._fingerprint:
            self.take_inputs()
        assert self.book is not None
        return self.book

    def take_inputs(self) -> None:
        try:
            if not self.inputs.complete:
                self._drop_pair()
                self.inputs.deform(None)
                return
            self.inputs.check_attached()
            self.outlines.adopt_if_edited()
            if self.inputs.fingerprint() != self._fingerprint:
                self._take_pair()
            self._observe()
        except InputError:
            self._drop_pair()
            raise
        finally:
            self.save()
            self._frame()

    def _drop_pair(self) -> None:
        self._observers.clear()
        self._points.forget()
        self.live.clear()
        self.display.forget_scans()
        self._outlined_turn = -1
        self.book = self.compared = self._fingerprint = None

    def _take_pair(self) -> None:
        earlier = self.book
        self._drop_pair()
        self.book = self._books.setdefault(self.inputs.pair_key(), PoseBook(Alignment(self.inputs.middles_together())))
        recentre = self.book is not earlier

        def gland_found() -> None:
            self._centre_handles()
            self._needs_framing |= recentre
            self._frame()

        self.live.take_scans(gland_found)
        self._fingerprint = self.inputs.fingerprint()
        self.show_pose()
        self.assess_kept()
        gland_found()
        if self.book is earlier and self.book.current.deformation and not self.book.current.unguided:
            self._steer()  # The automatic pose follows a changed contour.

    def _observe(self) -> None:
        self._observers.clear()
        pose = self.inputs.transform
        self._observers.add(pose, pose.TransformModifiedEvent, self._dragged)
        self._points.observe()

    def _dragged(self) -> None:
        node = self.inputs.transform
        with errors_shown(self.jobs.status):
            if not node.IsLinear() or not Transform(read_matrix(node.GetMatrixTransformToParent)).is_rigid:
                self.show_pose()
                raise InputError("The pose must stay rigid, so the scaling or mirroring was undone.")
            pose = transforms.fixed_to_moving_lps(node)
            if self.book and not np.allclose(pose, self.book.current.pose.affine, rtol=0, atol=1e-9):
                self.move_by_hand(Transform(pose), "handles")

    def _steer(self) -> None:
        def steered(found: Alignment) -> None:
            if book.current.unguided is start.unguided:  # Else the user has set a pose meanwhile.
                self.move(found, "guide")

        book = self.ready()
        start = book.current
        self.jobs.run_live(messages.SteerPose(self.live.scans, start.pose, start.unguided, self.guide), steered)

    def _nudge(self) -> None:
        def nudged(mask: Volume) -> None:
            self.outlines.set_nudged(mask)
            self.take_inputs()

        pose = self.ready().current.pose
        job = messages.OutlineUltrasound(self.live.scans, pose, self.inputs.points("capsule"))
        self.jobs.run(job, nudged, title="Nudging the contour")

    def _forget_nudges(self) -> None:
        """Each click holds the contour while the next ones are made, but must not undo a later edit."""
        self.state.remove_node("capsule")

    def _outline_ultrasound(self, pose: Transform) -> None:
        """Again after a quarter turn, since the networks then read the scan another way."""

        def found(mask: Volume) -> None:
            self.outlines.show_found(mask)
            self._show_views()

        turn = nearest_quarter_turn(pose.affine[:3, :3])
        if turn != self._outlined_turn and not self.inputs.segment_ids["trus_gland"]:
            self._outlined_turn = turn
            self.jobs.run_live(messages.OutlineUltrasound(self.live.scans, pose), found)

    def _assess_all(self) -> None:
        self.live.ask(self.ready().current.transform(elastic=self.elastic))
        self.assess_kept()
        self._changed()

    def assess_kept(self) -> None:
        kept = self.book.kept if self.book else {}
        self.live.ask_kept({name: each.transform(elastic=self.elastic) for name, each in kept.items()})

    def move_by_hand(self, pose: Transform, gesture: str = "", slider_step: Array | None = None) -> None:
        self.move(Alignment(pose, self.ready().current.deformation, pose), gesture, slider_step)

    def move(self, alignment: Alignment, gesture: str = "", slider_step: Array | None = None) -> None:
        self.ready().move(alignment, gesture)
        self.show_pose(gesture, slider_step)

    def show_pose(self, gesture: str = "", slider_step: Array | None = None) -> None:
        """A drag leaves the handles' centre and the views' contents alone: either makes Slicer redo all six views."""
        assert self.book is not None
        current, is_drag = self.book.current, gesture not in ("", "guide")
        self.live.ask(current.transform(elastic=self.elastic))  # First, so that the worker thinks while Slicer draws.
        if slider_step is None:
            slider_step, self.slider_base = np.zeros(6), current.pose
        self.slider_step = slider_step
        with self._observers.paused():
            transforms.set_fixed_to_moving_lps(self.inputs.transform, current.pose.affine)
            self.inputs.deform(current.deformation if self.elastic else None)
        if not is_drag:
            self._centre_handles()
        self._outline_ultrasound(current.pose)
        self.save(restate_views=not is_drag or self.confirmed != self._shown_confirmed)

    def _centre_handles(self) -> None:
        if self.book is not None:
            centre_ras = ras_from_lps(self.book.current.pose.fixed_to_moving(self.pivot_mr))
            self.inputs.transform.SetCenterOfTransformation(*centre_ras)

    @property
    def pivot_mr(self) -> Array:
        surface = self.live.surface_mr
        return middle_of(volumes.grid_of_node(self.inputs["mr"])) if surface is None else surface.mean(axis=0)

    def _show_views(self) -> None:
        compared = (self.compared, self.book.kept[self.compared]) if self.book and self.compared else None
        found = self.book is not None and not self.inputs.segment_ids["trus_gland"]
        self._shown_confirmed = self.confirmed
        self.display.show(compared, confirmed=self.confirmed, elastic=self.elastic, found=found)

    def _frame(self) -> None:
        scan = self.inputs["mr"] or self.inputs["trus"]
        if self._needs_framing and self._views.are_laid_out and scan and scan.GetImageData():
            self.display.look_at(self.pivot_mr if self.book else middle_of(volumes.grid_of_node(scan)))
            self._needs_framing = False

    def save(self, *, restate_views: bool = True) -> None:
        pairs = {key: book.to_json() for key, book in self._books.items()}
        view = {"fusion": self.display.fusion, "mr_opacity": self.display.mr_opacity, "elastic": self.elastic}
        self.state.write({"pairs": pairs, "segments": self.inputs.segment_ids, **view})
        if restate_views:
            self._show_views()
        self._changed()
