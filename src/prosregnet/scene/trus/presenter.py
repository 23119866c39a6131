"""What the MRTRUSRegistration panel does."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.phantoms.fusion import FusionPhantom
from prosregnet.scene import markups, transforms, volumes
from prosregnet.scene.frames import ras_from_lps, read_matrix
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.status import errors_shown
from prosregnet.scene.trus import demo, exports
from prosregnet.scene.trus.display import Display, Fusion
from prosregnet.scene.trus.inputs import GLAND_ROLES, MR_ROLES, TRUS_ROLES, Inputs, new_node
from prosregnet.scene.trus.live import LiveAssessment
from prosregnet.scene.trus.outlines import GLAND_SEGMENT, Outlines
from prosregnet.scene.trus.points import PointWatch
from prosregnet.scene.trus.poses import PoseBook
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.pose import NO_PAIRS, PointPairs, check_guide, middle_of, moved, nearest_quarter_turn
from prosregnet.worker.messages import trus as messages
from prosregnet.worker.messages.trus import Alignment


class FusionPresenter:
    """`changed` is called whenever the panel should read this object again."""

    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._state, self._views, self._jobs, self._changed = state, views, jobs, changed
        self.inputs, self.display = Inputs(state), Display(state, views)
        self.live, self._outlines = (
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
        self.slider_step, self._slider_base = np.zeros(6), Transform(np.eye(4))
        # Every pair keeps its poses, so that choosing a wrong volume for a moment loses nothing.
        self._books: dict[str, PoseBook] = {}
        self._fingerprint: object = None
        self._target, self._outlined_turn, self._shown_confirmed = -1, -1, False

    def restore(self) -> None:
        saved = self._state.read()
        self._books = {key: PoseBook.from_json(book) for key, book in saved.get("pairs", {}).items()}
        self.inputs.segment_ids = dict.fromkeys(GLAND_ROLES, "") | saved.get("segments", {})
        self.display.fusion = Fusion(saved.get("fusion", Fusion.BLEND))
        self.display.mr_opacity = saved.get("mr_opacity", self.display.mr_opacity)
        self.elastic = saved.get("elastic", False)

    def enter(self) -> None:
        self._take_inputs()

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
            self._take_inputs()

    def load_demo(self) -> None:
        def loaded(phantom: FusionPhantom) -> None:
            nodes = demo.load_phantom(self._state.scene, phantom)
            for role in (*MR_ROLES, *TRUS_ROLES):
                self.inputs.choose(role, nodes.get(role), GLAND_SEGMENT if role == "mr_gland" else "")
                self.display.style(role, GLAND_SEGMENT)
            self._take_inputs()
            self._jobs.status.show_message("The phantom is loaded. Press Register.")

        self._jobs.run(messages.WriteDemo(self._jobs.new_folder()), loaded, title="Drawing the phantom")

    def register(self, metric: MetricName, optimizer: OptimizerName) -> None:
        pose = self._ready().current.pose
        self._jobs.run(
            messages.FindPose(self.live.scans, pose, self._guide, metric, optimizer), self._move, title="Registering"
        )

    def refine(self) -> None:
        current = self._ready().current
        if current.unguided is None:  # Nobody has set this pose.
            self.register(MetricName.LEARNED, OptimizerName.DINO)
        else:
            self._jobs.run(
                messages.RefinePose(self.live.scans, current.pose, self._guide), self._move, title="Refining"
            )

    def set_elastic(self, elastic: bool) -> None:
        book, self.elastic = self._ready(), elastic
        current = book.current
        if elastic and current.deformation is None:
            job = messages.SteerPose(self.live.scans, current.pose, current.unguided, NO_PAIRS)
            self._jobs.run(job, lambda found: self._move(replace(book.current, deformation=found.deformation)))
        self._show_pose()
        self._assess_kept()

    def find_mr_gland(self) -> None:
        def found(mask: Volume) -> None:
            self._outlines.set_mr_gland(mask)
            self._take_inputs()
            self._jobs.status.show_message("The gland is outlined. Check it on each slice of the MR.")

        self._ready()
        self._jobs.run(messages.FindMrGland(self.live.scans), found, title="Finding the gland")

    def edit_trus_gland(self) -> None:
        self.set_elastic(False)  # Segment Editor cannot paint through a deformation.
        given_id = self.inputs.segment_ids["trus_gland"]
        if (contour := self.inputs["trus_gland" if given_id else "found_gland"]) is None:
            raise InputError("The ultrasound has no contour yet. Press Register first.")
        self.display.draw_trus_gland(contour, given_id or GLAND_SEGMENT, confirmed=self.confirmed)

    def slide(self, step: Sequence[float]) -> None:
        """Move the ultrasound from where the sliders were last zeroed: millimetres, then degrees, along L, P, S."""
        gesture = f"slider {np.abs(np.subtract(step, self.slider_step)).argmax()}"
        self._move_by_hand(self._stepped(self._slider_base, step), gesture, np.array(step, dtype=float))

    def turn(self, axis: int) -> None:
        self._move_by_hand(self._stepped(self._ready().current.pose, 90 * np.eye(6)[3 + axis]))

    def undo(self) -> None:
        self._ready().undo()
        self._show_pose()

    def redo(self) -> None:
        self._ready().redo()
        self._show_pose()

    def show_handles(self, visible: bool) -> None:
        self.handles = visible
        if self.inputs["pose"] is not None:
            transforms.show_rigid_handles(self.inputs.transform, visible)
        self._changed()

    def set_fusion(self, fusion: Fusion, mr_opacity: float) -> None:
        self.display.fusion, self.display.mr_opacity = fusion, mr_opacity
        self._save()

    def keep(self, name: str) -> None:
        self._ready().keep(name)
        self._kept_changed()

    def rename(self, name: str, new_name: str) -> None:
        self._ready().rename(name, new_name)
        self._kept_changed()

    def delete(self, name: str) -> None:
        del self._ready().kept[name]
        self._kept_changed()

    def go_back_to(self, name: str) -> None:
        self._move(self._ready().kept[name])

    def compare(self, name: str | None) -> None:
        self.compared = name
        self._show_views()
        self._changed()

    def place(self, role: str, name: str) -> None:
        """Let the user's next click add a point to this role's list, which is made if there is none."""
        if self.inputs[role] is None:
            self.choose(role, new_node(self._state.scene, markups.POINTS, name))
        self._state.own_node(role, markups.POINTS, name).SetDisplayVisibility(True)
        markups.start_placing(self.inputs[role])

    def show_next_target(self) -> None:
        """A point is drawn only on the slice that holds it, and ultrasound slices are thin."""
        targets = self.inputs.points("targets")
        if not len(targets):
            raise InputError("There are no targets. Choose or place them first.")
        self._target = (self._target + 1) % len(targets)
        self.display.look_at(targets[self._target])
        label = markups.point_labels(self.inputs["targets"])[self._target]
        self._jobs.status.show_message(f"Target {self._target + 1} of {len(targets)}: {label}")

    @property
    def confirmed(self) -> bool:
        return bool(self.book and self.inputs.complete and self.book.is_confirmed(self.inputs.trus_grid().direction))

    def confirm_orientation(self, confirmed: bool) -> None:
        self._ready().confirm(self.inputs.trus_grid().direction if confirmed else None)
        self._save()

    def export(self, parent: Path) -> None:
        shown, live = self._confirmed_transform(), self.live
        if not (live.assessment and live.settled):
            raise InputError("The pose is still being assessed. Export again in a moment.")
        gland = self._outlines.trus_mask()
        folder = exports.export_to_ultrasound(self.inputs, shown, live.assessment, live.margins_mm, gland, parent)
        message = f"Exported to {folder}."
        if outside := exports.targets_outside(self.inputs, shown):
            message += f" Outside the ultrasound: {', '.join(outside)}."
        self._jobs.status.show_message(message)

    def map_cores(self) -> None:
        shown = self._confirmed_transform()
        if not len(self.inputs.points("cores")):
            raise InputError("There are no biopsy cores. Choose or place them first.")
        copy = exports.copy_cores_to_mr(self.inputs, shown)
        self.choose("mapped_cores", copy)
        self._jobs.status.show_message(f"The cores are on the MR, in the point list {copy.GetName()}.")

    @property
    def _guide(self) -> PointPairs:
        return check_guide(self.inputs.pairs("guide"))

    def _confirmed_transform(self) -> Transform:
        shown = self._ready().current.transform(elastic=self.elastic)
        if not self.confirmed:
            raise InputError("Confirm the ultrasound's orientation first.")
        return shown

    def _ready(self) -> PoseBook:
        """The current pair's poses, once the worker has the scans as they are now."""
        if not self.inputs.complete:
            raise InputError("Choose an MR and an ultrasound first.")
        self.inputs.check_attached()
        if self.book is None or self.inputs.fingerprint() != self._fingerprint:
            self._take_inputs()
        assert self.book is not None
        return self.book

    def _take_inputs(self) -> None:
        try:
            if not self.inputs.complete:
                self._drop_pair()
                self.inputs.deform(None)
                return
            self.inputs.check_attached()
            self._outlines.adopt_if_edited()
            if self.inputs.fingerprint() != self._fingerprint:
                self._take_pair()
            self._observe()
        except InputError:
            self._drop_pair()
            raise
        finally:
            self._save()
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
        self._show_pose()
        self._assess_kept()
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
        with errors_shown(self._jobs.status):
            if not node.IsLinear() or not Transform(read_matrix(node.GetMatrixTransformToParent)).is_rigid:
                self._show_pose()
                raise InputError("The pose must stay rigid, so the scaling or mirroring was undone.")
            pose = transforms.fixed_to_moving_lps(node)
            if self.book and not np.allclose(pose, self.book.current.pose.affine, rtol=0, atol=1e-9):
                self._move_by_hand(Transform(pose), "handles")

    def _steer(self) -> None:
        def steered(found: Alignment) -> None:
            if book.current.unguided is start.unguided:  # Else the user has set a pose meanwhile.
                self._move(found, "guide")

        book = self._ready()
        start = book.current
        self._jobs.run_live(messages.SteerPose(self.live.scans, start.pose, start.unguided, self._guide), steered)

    def _nudge(self) -> None:
        def nudged(mask: Volume) -> None:
            self._outlines.set_nudged(mask)
            self._take_inputs()

        pose = self._ready().current.pose
        job = messages.OutlineUltrasound(self.live.scans, pose, self.inputs.points("capsule"))
        self._jobs.run(job, nudged, title="Nudging the contour")

    def _forget_nudges(self) -> None:
        """Each click holds the contour while the next ones are made, but must not undo a later edit."""
        self._state.remove_node("capsule")

    def _outline_ultrasound(self, pose: Transform) -> None:
        """Again after a quarter turn, since the networks then read the scan another way."""

        def found(mask: Volume) -> None:
            self._outlines.show_found(mask)
            self._show_views()

        turn = nearest_quarter_turn(pose.affine[:3, :3])
        if turn != self._outlined_turn and not self.inputs.segment_ids["trus_gland"]:
            self._outlined_turn = turn
            self._jobs.run_live(messages.OutlineUltrasound(self.live.scans, pose), found)

    def _assess_all(self) -> None:
        self.live.ask(self._ready().current.transform(elastic=self.elastic))
        self._assess_kept()
        self._changed()

    def _assess_kept(self) -> None:
        kept = self.book.kept if self.book else {}
        self.live.ask_kept({name: each.transform(elastic=self.elastic) for name, each in kept.items()})

    def _move_by_hand(self, pose: Transform, gesture: str = "", slider_step: Array | None = None) -> None:
        self._move(Alignment(pose, self._ready().current.deformation, pose), gesture, slider_step)

    def _move(self, alignment: Alignment, gesture: str = "", slider_step: Array | None = None) -> None:
        self._ready().move(alignment, gesture)
        self._show_pose(gesture, slider_step)

    def _show_pose(self, gesture: str = "", slider_step: Array | None = None) -> None:
        assert self.book is not None
        current = self.book.current
        self.live.ask(current.transform(elastic=self.elastic))  # First, so that the worker thinks while Slicer draws.
        if slider_step is None:
            slider_step, self._slider_base = np.zeros(6), current.pose
        self.slider_step = slider_step
        with self._observers.paused():
            transforms.set_fixed_to_moving_lps(self.inputs.transform, current.pose.affine)
            self.inputs.deform(current.deformation if self.elastic else None)
        if gesture != "handles":
            self._centre_handles()
        self._outline_ultrasound(current.pose)
        # Stating the views again would redraw all six at each step of a drag.
        self._save(restate_views=gesture in ("", "guide") or self.confirmed != self._shown_confirmed)

    def _centre_handles(self) -> None:
        if self.book is not None:
            centre_ras = ras_from_lps(self.book.current.pose.fixed_to_moving(self._pivot_mr))
            self.inputs.transform.SetCenterOfTransformation(*centre_ras)

    @property
    def _pivot_mr(self) -> Array:
        surface = self.live.surface_mr
        return middle_of(volumes.grid_of_node(self.inputs["mr"])) if surface is None else surface.mean(axis=0)

    def _stepped(self, pose: Transform, step: Sequence[float] | Array) -> Transform:
        # The step moves the ultrasound over the MR, which is the inverse of the pose's direction.
        return Transform(pose.affine @ np.linalg.inv(moved(np.eye(4), step, self._pivot_mr)[0]))

    def _kept_changed(self) -> None:
        kept = self._ready().kept
        self._assess_kept()
        self.compare(self.compared if self.compared in kept else None)
        self._save()

    def _show_views(self) -> None:
        compared = (self.compared, self.book.kept[self.compared]) if self.book and self.compared else None
        found = self.book is not None and not self.inputs.segment_ids["trus_gland"]
        self._shown_confirmed = self.confirmed
        self.display.show(compared, confirmed=self.confirmed, elastic=self.elastic, found=found)

    def _frame(self) -> None:
        scan = self.inputs["mr"] or self.inputs["trus"]
        if self._needs_framing and self._views.are_laid_out and scan and scan.GetImageData():
            self.display.look_at(self._pivot_mr if self.book else middle_of(volumes.grid_of_node(scan)))
            self._needs_framing = False

    def _save(self, *, restate_views: bool = True) -> None:
        pairs = {key: book.to_json() for key, book in self._books.items()}
        view = {"fusion": self.display.fusion, "mr_opacity": self.display.mr_opacity, "elastic": self.elastic}
        self._state.write({"pairs": pairs, "segments": self.inputs.segment_ids, **view})
        if restate_views:
            self._show_views()
        self._changed()
