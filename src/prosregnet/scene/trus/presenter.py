"""What the MRTRUSRegistration panel does."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.phantoms.fusion import FusionPhantom
from prosregnet.scene import markups, transforms, volumes
from prosregnet.scene.frames import ras_from_lps, read_matrix
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.trus import demo, exports
from prosregnet.scene.trus.display import Display, Fusion
from prosregnet.scene.trus.inputs import GLAND_ROLES, MR_ROLES, TRUS_ROLES, Inputs, new_node
from prosregnet.scene.trus.live import LiveEstimate
from prosregnet.scene.trus.poses import PoseBook
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.pose import middle_of, moved
from prosregnet.worker.messages.trus import FindPose, WriteDemo


class FusionPresenter:
    """`changed` is called whenever the panel should read this object again."""

    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._state, self._views, self._jobs, self._changed = state, views, jobs, changed
        self.inputs, self.display, self.live = Inputs(state), Display(state, views), LiveEstimate(jobs, changed)
        self._observers = Observers()
        self.forget()

    def forget(self) -> None:
        self._observers.clear()
        self.live.clear()
        self.book: PoseBook | None = None
        self.compared: str | None = None
        self.handles, self._needs_framing = False, True
        self.slider_step, self._slider_base = np.zeros(6), np.eye(4)
        # Every pair keeps its poses, so that choosing a wrong volume for a moment loses nothing.
        self._books: dict[str, PoseBook] = {}
        self._fingerprint: object = None
        self._target = -1

    def restore(self) -> None:
        saved = self._state.read()
        self._books = {key: PoseBook.from_json(book) for key, book in saved.get("pairs", {}).items()}
        self.inputs.segment_ids = dict.fromkeys(GLAND_ROLES, "") | saved.get("segments", {})
        self.display.fusion = Fusion(saved.get("fusion", Fusion.BLEND))
        self.display.mr_opacity = saved.get("mr_opacity", self.display.mr_opacity)

    def enter(self) -> None:
        self._take_inputs()

    def exit(self) -> None:
        self.show_handles(False)

    def choose(self, role: str, node: Node | None, segment_id: str = "") -> None:
        try:
            is_new = node is not self.inputs[role]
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
                self.inputs.choose(role, nodes.get(role), demo.GLAND_SEGMENT if role == "mr_gland" else "")
                self.display.style(role, demo.GLAND_SEGMENT)
            self._take_inputs()
            self._jobs.status.show_message("The phantom is loaded. Press Register.")

        self._jobs.run(WriteDemo(self._jobs.new_folder()), loaded, title="Drawing the phantom")

    def register(self, metric: MetricName, optimizer: OptimizerName, *, from_here: bool) -> None:
        pose = self._ready().current
        if from_here and optimizer == OptimizerName.DINO:
            optimizer = OptimizerName.BFGS  # DINO's last stage, without its wide search
        assert self.live.scans_path is not None
        job = FindPose(self.live.scans_path, pose if from_here else None, metric, optimizer)
        self._jobs.run(job, self._move, title="Registering")

    def slide(self, step: Sequence[float]) -> None:
        """Move the ultrasound from where the sliders were last zeroed: millimetres, then degrees, along L, P, S."""
        gesture = f"slider {np.abs(np.subtract(step, self.slider_step)).argmax()}"
        self._move(self._stepped(self._slider_base, step), gesture, np.array(step, dtype=float))

    def turn(self, axis: int) -> None:
        self._move(self._stepped(self._ready().current, 90 * np.eye(6)[3 + axis]))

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
        pose = self._confirmed_pose()
        message = f"Exported to {exports.export_to_ultrasound(self.inputs, pose, parent)}."
        if outside := exports.targets_outside(self.inputs, pose):
            message += f" Outside the ultrasound: {', '.join(outside)}."
        self._jobs.status.show_message(message)

    def map_cores(self) -> None:
        self._confirmed_pose()
        if not len(self.inputs.points("cores")):
            raise InputError("There are no biopsy cores. Choose or place them first.")
        copy = exports.copy_cores_to_mr(self.inputs["cores"])
        self.choose("mapped_cores", copy)
        self._jobs.status.show_message(f"The cores are on the MR, in the point list {copy.GetName()}.")

    def _confirmed_pose(self) -> Array:
        pose = self._ready().current
        if not self.confirmed:
            raise InputError("Confirm the ultrasound's orientation first.")
        return pose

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
                return
            self.inputs.check_attached()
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
        self.live.clear()
        self.display.forget_scans()
        self.book = self.compared = self._fingerprint = None

    def _take_pair(self) -> None:
        earlier = self.book
        self._drop_pair()
        self.book = self._books.setdefault(self.inputs.pair_key(), PoseBook(self.inputs.middles_together()))
        recentre = self.book is not earlier

        def gland_found() -> None:
            self._centre_handles()
            self._needs_framing |= recentre
            self._frame()

        self.live.use(self.inputs.scans(), gland_found)
        self._fingerprint = self.inputs.fingerprint()
        self._show_pose()
        self.live.ask_kept(self.book.kept)
        gland_found()

    def _observe(self) -> None:
        self._observers.clear()
        pose = self.inputs.transform
        self._observers.add(pose, pose.TransformModifiedEvent, self._dragged)
        for node in filter(None, (self.inputs["mr_landmarks"], self.inputs["trus_landmarks"])):
            for event in (node.PointModifiedEvent, node.PointRemovedEvent, node.PointPositionDefinedEvent):
                self._observers.add(node, event, self._changed)

    def _dragged(self) -> None:
        node = self.inputs.transform
        try:
            if not node.IsLinear() or not Transform(read_matrix(node.GetMatrixTransformToParent)).is_rigid:
                self._show_pose()
                raise InputError("The pose must stay rigid, so the scaling or mirroring was undone.")
            pose = transforms.fixed_to_moving_lps(node)
            if self.book and not np.allclose(pose, self.book.current, rtol=0, atol=1e-9):
                self._move(pose, "handles")
        except InputError as error:
            self._jobs.status.show_error(str(error))

    def _move(self, pose: Array, gesture: str = "", slider_step: Array | None = None) -> None:
        self._ready().move(pose, gesture)
        self._show_pose(slider_step, recentre_handles=gesture != "handles")

    def _show_pose(self, slider_step: Array | None = None, *, recentre_handles: bool = True) -> None:
        assert self.book is not None
        if slider_step is None:
            slider_step, self._slider_base = np.zeros(6), self.book.current
        self.slider_step = slider_step
        with self._observers.paused():
            transforms.set_fixed_to_moving_lps(self.inputs.transform, self.book.current)
        if recentre_handles:
            self._centre_handles()
        self.live.ask(self.book.current)
        self._save()

    def _centre_handles(self) -> None:
        if self.book is not None:
            centre_ras = ras_from_lps(apply_affine(self.book.current, self._pivot_mr))
            self.inputs.transform.SetCenterOfTransformation(*centre_ras)

    @property
    def _pivot_mr(self) -> Array:
        surface = self.live.surface_mr
        return middle_of(volumes.grid_of_node(self.inputs["mr"])) if surface is None else surface.mean(axis=0)

    def _stepped(self, pose: Array, step: Sequence[float] | Array) -> Array:
        # The step moves the ultrasound over the MR, which is the inverse of the pose's direction.
        return np.asarray(pose @ np.linalg.inv(moved(np.eye(4), step, self._pivot_mr)[0]))

    def _kept_changed(self) -> None:
        kept = self._ready().kept
        self.live.ask_kept(kept)
        self.compare(self.compared if self.compared in kept else None)
        self._save()

    def _show_views(self) -> None:
        compared = (self.compared, self.book.kept[self.compared]) if self.book and self.compared else None
        self.display.show(compared, confirmed=self.confirmed)

    def _frame(self) -> None:
        scan = self.inputs["mr"] or self.inputs["trus"]
        if self._needs_framing and self._views.are_laid_out and scan and scan.GetImageData():
            self.display.look_at(self._pivot_mr if self.book else middle_of(volumes.grid_of_node(scan)))
            self._needs_framing = False

    def _save(self) -> None:
        pairs = {key: book.to_json() for key, book in self._books.items()}
        view = {"fusion": self.display.fusion, "mr_opacity": self.display.mr_opacity}
        self._state.write({"pairs": pairs, "segments": self.inputs.segment_ids, **view})
        self._show_views()
        self._changed()
