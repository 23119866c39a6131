"""The line of recent estimates."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import qt

from prosregnet.results.trus import REVIEW_ABOVE_MM
from prosregnet.scene.trus.live import TRACE_LENGTH

_WIDTH, _HEIGHT = 360, 52
_TOP_MM = 22.0


def draw_trace(label: Any, errors_mm: Sequence[float]) -> None:
    """The newest estimate is at the right edge."""
    picture = qt.QPixmap(_WIDTH, _HEIGHT)
    picture.fill(qt.QColor("#f4f6f8"))
    painter = qt.QPainter(picture)
    painter.setRenderHint(qt.QPainter.Antialiasing)
    for level_mm in (REVIEW_ABOVE_MM, 15.0):
        painter.setPen(qt.QColor("#c3cad3"))
        painter.drawLine(46, _row(level_mm), _WIDTH, _row(level_mm))
        painter.setPen(qt.QColor("#56606c"))
        painter.drawText(2, _row(level_mm) + 4, f"{level_mm:g} mm")
    step = (_WIDTH - 50) / min(max(len(errors_mm), 20), TRACE_LENGTH)
    points = [(round(_WIDTH - 4 - age * step), _row(error)) for age, error in enumerate(reversed(errors_mm))]
    painter.setPen(qt.QPen(qt.QBrush(qt.QColor("#1f5fa8")), 2.0))
    for start, end in pairwise(points):
        painter.drawLine(*start, *end)
    for x, y in points[:1]:
        painter.drawEllipse(x - 2, y - 2, 4, 4)
    painter.end()
    label.setPixmap(picture)


def _row(error_mm: float) -> int:
    return round((_HEIGHT - 3) * (1 - min(error_mm, _TOP_MM) / _TOP_MM)) + 2
