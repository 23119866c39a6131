"""Linked views in the fixed slide's frame, where a pixel is one unit of LPS, filled as far as they are zoomed."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.planes import SlicePlane
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.restain.panes import LAYOUTS, PANEL_PANES, PANES
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.content import Content, SideLetters
from prosregnet.scene.views.layouts import Layout
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.scene.volumes import COLOUR, picture_volume, update_volume_node
from prosregnet.worker.messages.restain import ReadWindow, ShownSlides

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


@dataclass(frozen=True)
class Caption:
    text: str
    warning: bool = False
    points: str | None = None
    """The role of the point list that its view shows."""


class SlideDisplay:
    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs) -> None:
        self._state, self._views, self._jobs = state, views, jobs
        views.on_moved = lambda pane: self._follow_view()
        self.fusion, self.moving_share = Fusion.MOVING, 0.5
        self._shown: ShownSlides | None = None
        self._size = (1, 1)
        self._finest = 1.0
        self._asked: Window | None = None
        self._held: dict[str, tuple[Window, list[Array]]] = {}
        self._captions: list[Caption] = []
        self._needs_fit = True

    def enter(self) -> None:
        self.attach()
        if self._needs_fit and self._views.are_laid_out:
            self.fit()
        self._follow_view()

    def forget(self) -> None:
        self._shown, self._asked, self._held, self._needs_fit = None, None, {}, True

    def clear(self) -> None:
        self.forget()
        self._drop_pictures()

    def _drop_pictures(self) -> None:
        self._held = {}
        for layer in _LAYERS:
            for role in PANEL_PANES:
                self._state.remove_node(f"{role}_{layer}")

    def show(
        self, shown: ShownSlides, captions: list[Caption], size: tuple[int, int], finest_downsample: float
    ) -> None:
        if self._shown and self._shown.paths != shown.paths:  # No picture may stay under another slide's caption.
            self._drop_pictures()
            self._needs_fit |= len(self._shown.paths) != len(shown.paths)
        self._shown, self._captions, self._size, self._finest, self._asked = (
            shown,
            captions,
            size,
            finest_downsample,
            None,
        )
        downsample = max(1.0, max(size) / _OVERVIEW_SIDE)
        width, height = (max(1, round(side / downsample)) for side in size)
        self.enter()
        self._read("overview", Window((0, 0), (width, height), downsample))

    def fuse(self, fusion: Fusion, moving_share: float) -> None:
        self.fusion, self.moving_share = fusion, moving_share
        for layer in self._held:
            self._fill(layer)

    @property
    def centre_xy(self) -> Array:
        return self._views.aim(PANES["fixed"]).centre_lps[:2]

    @property
    def _layout(self) -> Layout:
        return LAYOUTS[max(len(self._captions) - 2, 0)]

    def fit(self) -> None:
        width, height = self._views.aim(PANES["fixed"]).size_px
        self._needs_fit = False
        self._look_at(np.subtract(self._size, 1) / 2, 1.04 * max(self._size[0] / width, self._size[1] / height))
        self._views.point_at([*self.centre_xy, 0])

    def zoom_to_full_resolution(self) -> None:
        self._look_at(self.centre_xy, 1.0)

    def _look_at(self, centre_xy: Array, downsample: float) -> None:
        span = downsample * min(self._views.aim(PANES["fixed"]).size_px)
        self._views.look_at(self._layout.panes, [*centre_xy, 0], SlicePlane(np.eye(4)), span)
        self._follow_view()

    def _follow_view(self) -> None:
        if self._shown is None or not self._views.are_laid_out:
            return
        aim = self._views.aim(PANES["fixed"])
        extent, centre = aim.pixel_mm * np.array(aim.size_px), self.centre_xy
        downsample = float(np.clip(aim.pixel_mm, self._finest, max(self._size)))
        if self._asked is None or not self._asked.serves(centre, extent, downsample):
            width, height = np.minimum(_SPARE * extent / downsample + 4, 4096).astype(int).tolist()
            x, y = np.floor(centre - downsample * np.array([width, height]) / 2).tolist()
            self._asked = Window((x, y), (width, height), downsample)
            self._read("detail", self._asked)

    def _read(self, layer: str, window: Window) -> None:
        shown = self._shown
        assert shown is not None

        def hold(pictures: list[Array]) -> None:
            if self._shown and self._shown.paths == shown.paths:
                self._held[layer] = window, pictures
                self._fill(layer)

        self._jobs.run_live(
            ReadWindow(shown, window.corner_xy, window.size, window.downsample), hold, key=f"restain-{layer}"
        )

    def _fill(self, layer: str) -> None:
        window, (fixed, *others) = self._held[layer]
        to_lps = affine_from(window.downsample * np.eye(2), np.add(window.corner_xy, (window.downsample - 1) / 2))
        for role, picture in zip(PANEL_PANES, [fixed, *(self._fused(fixed, each) for each in others)], strict=False):
            node = self._state.own_node(f"{role}_{layer}", COLOUR, f"{role.title()} slide {layer}", hidden=True)
            update_volume_node(node, picture_volume(picture, to_lps))
        self.attach()

    def _fused(self, fixed: Array, moving: Array) -> Array:
        if self.fusion == Fusion.BLEND:
            return np.asarray(cv2.addWeighted(fixed, 1 - self.moving_share, moving, self.moving_share, 0))
        if self.fusion == Fusion.CHECKERBOARD:
            rows, columns = (np.arange(side) // _SQUARE_PX % 2 for side in fixed.shape[:2])
            return np.where((rows[:, None] != columns)[..., None], moving, fixed)
        return moving

    def attach(self) -> None:
        if self._shown is None:
            self._views.put_away()
            return
        contents = {
            pane: Content(
                self._state.node(f"{role}_overview"),
                self._state.node(f"{role}_detail"),
                overlays=[self._state.node(caption.points)] if caption.points else [],
                caption=caption.text,
                warning=caption.warning,
                sides=SideLetters.NONE,
            )
            for (role, pane), caption in zip(PANEL_PANES.items(), self._captions, strict=False)
        }
        self._views.show(self._layout, contents, subject=self._shown.paths)
