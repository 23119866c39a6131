"""Results in a notebook."""

from html import escape
from pathlib import Path


class ShownInNotebooks:
    folder: Path

    def _repr_html_(self) -> str | None:
        """The result's report, in a frame that keeps its styles and scripts apart from the notebook's."""
        report = self.folder / "report.html"
        if not report.exists():
            return None
        page = escape(report.read_text(encoding="utf-8"))
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:800px;border:0" srcdoc="{page}"></iframe>'
