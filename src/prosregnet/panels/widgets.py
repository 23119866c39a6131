"""Small chores on Qt's own widgets."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import qt

from prosregnet.geometry.affine import Array


def say(label: Any, text: str) -> None:
    """A label with nothing to say takes no room."""
    label.text, label.visible = text, bool(text)


def legend_html(colours: Mapping[str, str]) -> str:
    """On black, since white and yellow would vanish on a light panel."""
    return " &nbsp; ".join(
        f'<span style="background: black; color: {escape(colour)}">&nbsp;■&nbsp;</span>&nbsp;{escape(name)}'
        for name, colour in colours.items()
    )


def set_items(combo: Any, texts: Sequence[str]) -> None:
    """Fill a combo box. If it holds these already, the user's choice stays."""
    if [combo.itemText(index) for index in range(combo.count)] != list(texts):
        combo.clear()
        combo.addItems(list(texts))


def fill_table(table: Any, rows: Sequence[Sequence[str]]) -> None:
    table.rowCount = len(rows)
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            # Replacing an item while Qt reports a click on it would free it too soon.
            if table.item(row, column) is None:
                table.setItem(row, column, qt.QTableWidgetItem())
            table.item(row, column).setText(text)


def fit_height(table: Any, most_rows: int) -> None:
    """Make a table as tall as its rows, up to a number, since a panel has little room."""
    table.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff  # In a narrow panel it would cover the last row.
    rows = min(max(table.rowCount, 1), most_rows)
    header_px = table.horizontalHeader().sizeHint.height()
    table.setFixedHeight(header_px + rows * table.verticalHeader().defaultSectionSize + 2 * table.frameWidth)


def icon_of(picture: Array) -> Any:
    """From 8-bit RGB. PythonQt cannot wrap a buffer as an image, so it goes through the plainest file format."""
    height, width, _ = picture.shape
    pixmap = qt.QPixmap()
    pixmap.loadFromData(qt.QByteArray(f"P6 {width} {height} 255\n".encode() + picture.tobytes()))
    return qt.QIcon(pixmap)
