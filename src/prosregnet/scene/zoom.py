"""The zoom of a slice view, as its span: the side of the largest square that it shows."""

from prosregnet.scene.state import Node


def set_span(view: Node, span_mm: float) -> None:
    width, height, _ = view.GetDimensions()
    mm_per_pixel = span_mm / min(width, height)
    view.SetFieldOfView(width * mm_per_pixel, height * mm_per_pixel, view.GetFieldOfView()[2])


class SteadyZoom:
    """Keeps a view's span when it is resized, as it is a moment after each change of layout.

    Slicer keeps only the height in sight, which in a tall view would cut off the gland's right and left.
    """

    def __init__(self, view: Node) -> None:
        self._view, self._size, self._span_mm = view, view.GetDimensions(), min(view.GetFieldOfView()[:2])
        view.AddObserver("ModifiedEvent", lambda *_: self._follow())

    def _follow(self) -> None:
        earlier_size, self._size = self._size, self._view.GetDimensions()
        if min(self._size) < 1:
            return
        if self._size == earlier_size:
            self._span_mm = min(self._view.GetFieldOfView()[:2])
        else:
            set_span(self._view, self._span_mm)
