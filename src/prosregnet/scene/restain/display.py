"""Two linked views in the fixed slide's frame, where a pixel is one unit of LPS, filled as far as they are zoomed."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import cv2
import numpy as np
import vtk

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.scene import views
from prosregnet.scene.crosshair import Crosshair
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import SceneState
from prosregnet.scene.views import Pane, SliceView
from prosregnet.scene.volumes import COLOUR, picture_volume, update_volume_node

PANES = {"fixed": Pane("RestainFixed", "F", 35), "moving": Pane("RestainMoving", "M", 35)}
_LAYOUT = 7330
_OVERVIEW_SIDE = 1024
_SPARE = 1.3
"""A read is this much wider than the view, so that a small pan needs no other."""
_SQUARE_PX = 64
_LAYERS = ("overview", "detail")


class Fusion(StrEnum):
    MOVING = "Moving slide"
    BLEND = "Blend"
    CHECKERBOARD = "Checkerboard"


@dataclass(frozen=True)
class Window:
    """As `Slide.read_region` takes it."""

    corner_xy: tuple[float, float]
    size: tuple[int, int]
    downsample: float

    def serves(self, centre: Array, extent: Array, downsample: float) -> bool:
        reach = self.downsample * np.array(self.size) / 2
        covers = (np.abs(self.corner_xy + reach - centre) + extent / 2 <= reach).all()
        return bool(covers) and 0.7 < self.downsample / downsample < 1.3


class SlideDisplay:
    def __init__(self, state: SceneState, jobs: Jobs) -> None:
        self._state, self._jobs = state, jobs
        self.fusion, self.moving_share = Fusion.MOVING, 0.5
        self._observers = Observers()
        self._crosshair: Crosshair | None = None
        self._request: dict[str, Any] | None = None
        self._size = (1, 1)
        self._finest = 1.0
        self._asked: Window | None = None
        self._held: dict[str, tuple[Window, dict[str, Array]]] = {}
        self._caption, self._warning, self._needs_fit = "", False, True

    @property
    def is_on_screen(self) -> bool:
        return self._crosshair is not None

    def enter(self) -> None:
        self.exit()
        views.show_layout(_LAYOUT, [list(PANES.values())])
        views.link(list(PANES.values()))
        self._crosshair = Crosshair()
        for pane in PANES.values():
            # Until it is aligned, the moving slide may reach beyond the fixed one.
            SliceView(pane).composite.SetClipToBackgroundVolume(False)
            self._observers.add(SliceView(pane).node, vtk.vtkCommand.ModifiedEvent, self._follow_view)
        self._attach()
        if self._needs_fit and self._request:
            self.fit()
        self._follow_view()

    def exit(self) -> None:
        self._observers.clear()
        if self._crosshair:
            self._crosshair.stop()
        self._crosshair = None

    def forget(self) -> None:
        self.exit()
        self._drop_slides()

    def clear(self) -> None:
        self._drop_slides()
        for layer in _LAYERS:
            for role in PANES:
                self._state.remove_node(f"{role}_{layer}")

    def show(self, request: dict[str, Any], size: tuple[int, int], finest_downsample: float) -> None:
        """`request` has the arguments of the job `restain.read_window`, but for the window."""
        self._request, self._size, self._finest, self._asked = request, size, finest_downsample, None
        downsample = max(1.0, max(size) / _OVERVIEW_SIDE)
        width, height = (max(1, round(side / downsample)) for side in size)
        if self._needs_fit and self.is_on_screen:
            self.fit()
        self._follow_view()
        self._read("overview", Window((0, 0), (width, height), downsample))

    def mark(self, caption: str, *, warning: bool) -> None:
        self._caption, self._warning = caption, warning
        self._attach()

    def fuse(self, fusion: Fusion, moving_share: float) -> None:
        self.fusion, self.moving_share = fusion, moving_share
        for layer in self._held:
            self._fill(layer)

    @property
    def centre_xy(self) -> Array:
        return SliceView(PANES["fixed"]).centre_lps[:2]

    def fit(self) -> None:
        width, height, _ = SliceView(PANES["fixed"]).node.GetDimensions()
        self._needs_fit = False
        self._look_at(np.subtract(self._size, 1) / 2, 1.04 * max(self._size[0] / width, self._size[1] / height))
        if self._crosshair:
            self._crosshair.move_to([*self.centre_xy, 0])

    def zoom_to_full_resolution(self) -> None:
        self._look_at(self.centre_xy, 1.0)

    def _drop_slides(self) -> None:
        self._request, self._asked, self._held, self._needs_fit = None, None, {}, True

    def _look_at(self, centre_xy: Array, downsample: float) -> None:
        with self._observers.paused():
            for view in map(SliceView, PANES.values()):
                span = downsample * min(view.node.GetDimensions()[:2])
                view.look_at([*centre_xy, 0], right_lps=(1, 0, 0), down_lps=(0, 1, 0), span_mm=span)
        self._follow_view()

    def _follow_view(self) -> None:
        if self._request is None or not self.is_on_screen:
            return
        node = SliceView(PANES["fixed"]).node
        extent, centre = np.array(node.GetFieldOfView()[:2]), self.centre_xy
        downsample = float(np.clip(extent[0] / node.GetDimensions()[0], self._finest, max(self._size)))
        if self._asked is None or not self._asked.serves(centre, extent, downsample):
            width, height = np.minimum(_SPARE * extent / downsample + 4, 4096).astype(int).tolist()
            x, y = np.floor(centre - downsample * np.array([width, height]) / 2).tolist()
            self._asked = Window((x, y), (width, height), downsample)
            self._read("detail", self._asked)

    def _read(self, layer: str, window: Window) -> None:
        request = self._request or {}

        def hold(pictures: dict[str, Array]) -> None:
            if self._request and all(self._request[role] == request[role] for role in PANES):
                self._held[layer] = window, pictures
                self._fill(layer)

        self._jobs.run_live("restain.read_window", request | vars(window), hold, key=f"restain-{layer}")

    def _fill(self, layer: str) -> None:
        window, pictures = self._held[layer]
        to_lps = affine_from(window.downsample * np.eye(2), np.add(window.corner_xy, (window.downsample - 1) / 2))
        for role, picture in (("fixed", pictures["fixed"]), ("moving", self._fused(**pictures))):
            node = self._state.own_node(f"{role}_{layer}", COLOUR, f"{role.title()} slide {layer}")
            update_volume_node(node, picture_volume(picture, to_lps))
        self._attach()

    def _fused(self, fixed: Array, moving: Array) -> Array:
        if self.fusion == Fusion.BLEND:
            return np.asarray(cv2.addWeighted(fixed, 1 - self.moving_share, moving, self.moving_share, 0))
        if self.fusion == Fusion.CHECKERBOARD:
            rows, columns = (np.arange(side) // _SQUARE_PX % 2 for side in fixed.shape[:2])
            return np.where((rows[:, None] != columns)[..., None], moving, fixed)
        return moving

    def _attach(self) -> None:
        if not self.is_on_screen:
            return
        for role, pane in PANES.items():
            view = SliceView(pane)
            view.show(self._state.node(f"{role}_overview"), self._state.node(f"{role}_detail"), opacity=1.0)
            is_moving = role == "moving"
            view.mark(self._caption if is_moving else "Fixed", sides=False, warning=self._warning and is_moving)
