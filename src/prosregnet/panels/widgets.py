"""Small chores on Qt's own widgets."""

from collections.abc import Sequence
from typing import Any

import qt

from prosregnet.geometry.affine import Array


def set_items(combo: Any, texts: Sequence[str]) -> None:
    """Fill a combo box. If it holds these already, the user's choice stays."""
    if [combo.itemText(index) for index in range(combo.count)] != list(texts):
        combo.clear()
        combo.addItems(list(texts))


def fit_height(table: Any, most_rows: int) -> None:
    """Make a table as tall as its rows, up to a number, since a panel has little room."""
    rows = min(max(table.rowCount, 1), most_rows)
    header_px = table.horizontalHeader().sizeHint.height()
    table.setFixedHeight(header_px + rows * table.verticalHeader().defaultSectionSize + 2 * table.frameWidth)


def icon_of(picture: Array) -> Any:
    """From 8-bit RGB. PythonQt cannot wrap a buffer as an image, so it goes through the plainest file format."""
    height, width, _ = picture.shape
    pixmap = qt.QPixmap()
    pixmap.loadFromData(qt.QByteArray(f"P6 {width} {height} 255\n".encode() + picture.tobytes()))
    return qt.QIcon(pixmap)
