"""Filling the worklist, the lesion table and the legend."""

from collections.abc import Sequence
from typing import Any

import qt

from prosregnet.findings.detection import Finding, OverlapRule
from prosregnet.findings.review_views import Layer
from prosregnet.panels.widgets import fill_table, fit_height
from prosregnet.results.measure_names import figure, key_title
from prosregnet.scene.review.worklist import Entry


def fill_worklist(table: Any, entries: Sequence[Entry], current_row: int) -> None:
    rows = [[entry.case_id, "⚠ " * entry.needs_review + entry.progress] for entry in entries]
    _fill(table, rows, most_rows=4)
    table.setCurrentCell(current_row, 0)


def fill_lesions(table: Any, findings: Sequence[Finding], rule: OverlapRule) -> None:
    rows = []
    for finding in findings:
        lesion = finding.lesion
        side = (
            f"{lesion.side.capitalize()}{'' if lesion.side_confirmed else '?'} {lesion.position.removesuffix('erior')}."
        )
        size = f"{lesion.length_mm:.0f} mm, {lesion.volume_mm3 / 1000:.2g} mL"
        rows.append([lesion.id, side, str(finding.status(rule)), size, finding.classes])
    _fill(table, rows, most_rows=6)


def describe_lesion(finding: Finding) -> str:
    """What the table has no room for."""
    lesion = finding.lesion
    means = "".join(f" Mean {key_title(name)} {figure(mean)}." for name, mean in lesion.means.items())
    facts = f"Class: {finding.classes}. Sections: {finding.extent}. Overlap: {finding.evidence}."
    return f"{lesion.id}: {finding.location}. {facts}{means}"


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
