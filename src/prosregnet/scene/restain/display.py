"""Two linked views in the fixed slide's frame, where a pixel is one unit of LPS, filled as far as they are zoomed."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.planes import SlicePlane
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.restain.panes import PANES, SIDE_BY_SIDE
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.content import Content, SideLetters
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.scene.volumes import COLOUR, picture_volume, update_volume_node
from prosregnet.worker.messages.restain import ReadWindow, SlidePair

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
    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs) -> None:
        self._state, self._views, self._jobs = state, views, jobs
        views.on_moved = lambda pane: self._follow_view()
        self.fusion, self.moving_share = Fusion.MOVING, 0.5
        self._pair: SlidePair | None = None
        self._size = (1, 1)
        self._finest = 1.0
        self._asked: Window | None = None
        self._held: dict[str, tuple[Window, dict[str, Array]]] = {}
        self._caption, self._warning, self._needs_fit = "", False, True

    def enter(self) -> None:
        self.attach()
        if self._needs_fit and self._views.are_laid_out:
            self.fit()
        self._follow_view()

    def forget(self) -> None:
        self._pair, self._asked, self._held, self._needs_fit = None, None, {}, True

    def clear(self) -> None:
        self.forget()
        for layer in _LAYERS:
            for role in PANES:
                self._state.remove_node(f"{role}_{layer}")

    def show(self, pair: SlidePair, size: tuple[int, int], finest_downsample: float) -> None:
        self._pair, self._size, self._finest, self._asked = pair, size, finest_downsample, None
        downsample = max(1.0, max(size) / _OVERVIEW_SIDE)
        width, height = (max(1, round(side / downsample)) for side in size)
        self.enter()
        self._read("overview", Window((0, 0), (width, height), downsample))

    def mark(self, caption: str, *, warning: bool) -> None:
        self._caption, self._warning = caption, warning

    def fuse(self, fusion: Fusion, moving_share: float) -> None:
        self.fusion, self.moving_share = fusion, moving_share
        for layer in self._held:
            self._fill(layer)

    @property
    def centre_xy(self) -> Array:
        return self._views.aim(PANES["fixed"]).centre_lps[:2]

    def fit(self) -> None:
        width, height = self._views.aim(PANES["fixed"]).size_px
        self._needs_fit = False
        self._look_at(np.subtract(self._size, 1) / 2, 1.04 * max(self._size[0] / width, self._size[1] / height))
        self._views.point_at([*self.centre_xy, 0])

    def zoom_to_full_resolution(self) -> None:
        self._look_at(self.centre_xy, 1.0)

    def _look_at(self, centre_xy: Array, downsample: float) -> None:
        span = downsample * min(self._views.aim(PANES["fixed"]).size_px)
        self._views.look_at(PANES.values(), [*centre_xy, 0], SlicePlane(np.eye(4)), span)
        self._follow_view()

    def _follow_view(self) -> None:
        if self._pair is None or not self._views.are_laid_out:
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
        pair = self._pair
        assert pair is not None

        def hold(pictures: dict[str, Array]) -> None:
            if self._pair and (self._pair.fixed, self._pair.moving) == (pair.fixed, pair.moving):
                self._held[layer] = window, pictures
                self._fill(layer)

        self._jobs.run_live(
            ReadWindow(pair, window.corner_xy, window.size, window.downsample), hold, key=f"restain-{layer}"
        )

    def _fill(self, layer: str) -> None:
        window, pictures = self._held[layer]
        to_lps = affine_from(window.downsample * np.eye(2), np.add(window.corner_xy, (window.downsample - 1) / 2))
        for role, picture in (("fixed", pictures["fixed"]), ("moving", self._fused(**pictures))):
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
        if self._pair is None:
            self._views.put_away()
            return
        contents = {
            pane: Content(
                self._state.node(f"{role}_overview"),
                self._state.node(f"{role}_detail"),
                overlays=[self._state.node(f"{role}_points")],
                caption=self._caption if role == "moving" else "Fixed",
                warning=self._warning and role == "moving",
                sides=SideLetters.NONE,
            )
            for role, pane in PANES.items()
        }
        self._views.show(SIDE_BY_SIDE, contents, subject=(self._pair.fixed, self._pair.moving))
