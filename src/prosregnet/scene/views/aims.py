"""Where slice views look. A view's zoom is its span: the side of the largest square that it shows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array
from prosregnet.geometry.planes import SlicePlane
from prosregnet.scene.frames import lps_from_ras, ras_from_lps
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node
from prosregnet.scene.views.layouts import Pane

_TILTED = "Tilted"


class Aim:
    """Reads and sets where one slice view looks. It keeps nothing."""

    def __init__(self, slice_node: Node) -> None:
        self.node = slice_node

    @property
    def size_px(self) -> tuple[int, int]:
        width, height, _ = self.node.GetDimensions()
        return width, height

    @property
    def pixel_mm(self) -> float:
        return float(self.node.GetFieldOfView()[0] / self.size_px[0])

    @property
    def span_mm(self) -> float:
        return float(min(self.node.GetFieldOfView()[:2]))

    @property
    def centre_lps(self) -> Array:
        """The point in the middle of the view, on its slice."""
        width, height = self.size_px
        return lps_from_ras(self.node.GetXYToRAS().MultiplyPoint((width / 2, height / 2, 0, 1))[:3])

    def faces(self, plane: SlicePlane) -> bool:
        """False once the user has turned the view, say to sagittal."""
        return bool(abs(self._slice_to_ras[:3, 2] @ ras_from_lps(plane.plane_to_lps[:3, 2])) > 0.9999)

    def look_at(self, centre_lps: ArrayLike, plane: SlicePlane | None = None, span_mm: float | None = None) -> None:
        slice_to_ras = self._slice_to_ras
        if plane is not None:
            right, down, _ = ras_from_lps(plane.plane_to_lps[:3, :3].T)
            normal = np.cross(right, -down)
            # The third axis runs towards the head, as in Slicer's own axial view, so that scrolling feels the same.
            axes = np.column_stack([right, np.cross(normal, right), normal if normal[2] >= 0 else -normal])
            slice_to_ras[:3, :3] = axes / np.linalg.norm(axes, axis=0)
        slice_to_ras[:3, 3] = ras_from_lps(centre_lps)
        with slicer.util.NodeModify(self.node):
            slicer.util.updateVTKMatrixFromArray(self.node.GetSliceToRAS(), slice_to_ras)
            self.node.SetSliceOrigin(0, 0, 0)
            self.name_orientation()
            self.zoom(span_mm or self.span_mm)
            self.node.UpdateMatrices()

    def zoom(self, span_mm: float) -> None:
        width, height = span_mm * np.array(self.size_px) / min(self.size_px)
        self.node.SetFieldOfView(width, height, self.node.GetFieldOfView()[2])

    def follow(self, leader: "Aim") -> None:
        with slicer.util.NodeModify(self.node):
            self.node.GetSliceToRAS().DeepCopy(leader.node.GetSliceToRAS())
            self.node.SetSliceOrigin(*leader.node.GetXYZOrigin())
            self.zoom(leader.span_mm)
            self.node.UpdateMatrices()

    @property
    def place(self) -> tuple[float, ...]:
        """Changes whenever the view scrolls, pans or turns."""
        return *self._slice_to_ras.ravel().tolist(), *self.node.GetXYZOrigin()

    def name_orientation(self) -> None:
        """Slicer logs an error on loading a view whose tilt has no name. The view's menu then also leads back to it."""
        if self.node.GetOrientation() == self.node.GetReformatOrientationName():
            axes = vtk.vtkMatrix3x3()
            axes.DeepCopy(self._slice_to_ras[:3, :3].ravel())
            self.node.AddSliceOrientationPreset(_TILTED, axes)

    @property
    def _slice_to_ras(self) -> Array:
        return np.asarray(slicer.util.arrayFromVTKMatrix(self.node.GetSliceToRAS()))


class LinkedAims:
    """Keeps the views of each group on the same anatomy, and each view's span when it is resized.

    Slicer's own link passes on the wheel's zoom without its centre, and also passes on layers and their opacity. On a
    resize Slicer keeps only the height in sight, which in a tall view would cut off the gland's right and left.
    """

    def __init__(
        self,
        aims: Mapping[Pane, Aim],
        on_moved: Callable[[Pane], None],
        call_soon: Callable[[Callable[[], None]], None],
    ) -> None:
        self._aims, self._on_moved, self._call_soon = aims, on_moved, call_soon
        self._observers = Observers()
        self._note()
        for pane, aim in aims.items():
            self._observers.add(aim.node, "ModifiedEvent", partial(self._changed, pane))

    def stop(self) -> None:
        self._observers.clear()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Move views one by one, with no call to `on_moved`."""
        with self._observers.paused():
            yield
        self._note()

    def _note(self) -> None:
        self._noted = {pane: (aim.size_px, aim.span_mm, aim.place) for pane, aim in self._aims.items()}

    def _changed(self, pane: Pane) -> None:
        aim, (size_px, span_mm, place) = self._aims[pane], self._noted[pane]
        if min(aim.size_px) < 1 or (aim.size_px, aim.span_mm, aim.place) == (size_px, span_mm, place):
            return
        with self.paused():
            if aim.size_px != size_px:
                aim.zoom(span_mm)
            else:
                self._pass_on(pane)
        self._on_moved(pane)
        # While a view tells of a change, it takes a new zoom or place but goes on drawing with the old.
        self._call_soon(lambda: aim.node.UpdateMatrices())

    def _pass_on(self, leader: Pane) -> None:
        for pane, aim in self._aims.items():
            if pane != leader and pane.group == leader.group:
                if pane.orientation == leader.orientation:
                    aim.follow(self._aims[leader])
                else:
                    aim.zoom(self._aims[leader].span_mm)
