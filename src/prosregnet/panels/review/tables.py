"""Filling the worklist, the lesion table and the legend."""

from collections.abc import Callable, Sequence
from typing import Any

import qt

from prosregnet.findings.detection import Finding
from prosregnet.findings.review_views import Layer
from prosregnet.panels.panel import Panel
from prosregnet.panels.widgets import fill_table, fit_height
from prosregnet.scene.review.worklist import Entry


def fill_worklist(table: Any, entries: Sequence[Entry], current_row: int) -> None:
    rows = [[entry.case_id, "⚠ " * entry.needs_review + entry.progress] for entry in entries]
    _fill(table, rows, most_rows=4)
    table.setCurrentCell(current_row, 0)


def fill_lesions(table: Any, findings: Sequence[Finding], found: Sequence[Finding] | None) -> None:
    """`found` holds those that the reader marked, in teaching."""
    rows = []
    for finding in findings:
        lesion = finding.lesion
        side = (
            f"{lesion.side.capitalize()}{'' if lesion.side_confirmed else '?'} {lesion.position.removesuffix('erior')}."
        )
        size = f"{lesion.length_mm:.0f} mm, {lesion.volume_mm3 / 1000:.2g} mL"
        answer = "" if found is None or lesion.on_mri or not finding.counted else " ✓" if finding in found else " ✕"
        rows.append([lesion.id + answer, side, str(finding.status()), size, finding.classes])
    _fill(table, rows, most_rows=6)


def describe_lesion(finding: Finding) -> str:
    """What the table has no room for."""
    facts = [finding.location, finding.classes, ", ".join(finding.remarks), *finding.details]
    return f"{finding.lesion.id}: " + " · ".join(each for each in facts if each.strip("–"))


def on_row_chosen(panel: Panel, table: Any, action: Callable[[int], None]) -> None:
    """By a click, and also by the arrow keys and drags, which move the highlight without one."""

    def act() -> None:
        if table.currentRow() >= 0:
            action(table.currentRow())

    for signal in (table.cellClicked, table.itemSelectionChanged):
        panel.on(signal, act)


def fill_legend(legend: Any, layers: Sequence[Layer], choices: dict[str, bool]) -> None:
    """`choices` holds what the user has ticked or unticked, by title."""
    legend.clear()
    for layer in layers:
        swatch = qt.QPixmap(22, 12)
        swatch.fill(qt.QColor("black"))
        painter = qt.QPainter(swatch)
        painter.fillRect(2, 4, 18, 4, qt.QColor(layer.colour))
        painter.end()
        legend.addItem(layer.title)
        item = legend.item(legend.count - 1)
        item.setIcon(qt.QIcon(swatch))
        item.setCheckState(qt.Qt.Checked if choices.get(layer.title, layer.shown) else qt.Qt.Unchecked)


def ticked(legend: Any) -> list[bool]:
    return [legend.item(row).checkState() == qt.Qt.Checked for row in range(legend.count)]


def _fill(table: Any, rows: Sequence[Sequence[str]], most_rows: int) -> None:
    table.setCurrentCell(-1, -1)
    fill_table(table, rows)
    for column in range(table.columnCount - 1):  # The last one stretches.
        table.resizeColumnToContents(column)
    fit_height(table, most_rows)
