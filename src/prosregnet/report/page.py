"""Filling a template that extends `base.html`."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from prosregnet.io.files import staged_file
from prosregnet.results.folder import VERDICTS_FILE
from prosregnet.results.showing.measure_names import figure, key_title
from prosregnet.version import __version__

REPORT_FILE = "report.html"


def write_page(path: Path, template: str, **context: object) -> None:
    """Write `templates/<template>` to `path`. An earlier page stays whole if this fails."""
    page = _environment().get_template(template).render(context)
    with staged_file(path) as staging:
        staging.write_text(page, encoding="utf-8")


def report_predates_verdicts(folder: Path) -> bool:
    """As when verdicts were typed, or Slicer was closed straight after one."""
    report, verdicts = folder / REPORT_FILE, folder / VERDICTS_FILE
    return report.exists() and verdicts.exists() and report.stat().st_mtime < verdicts.stat().st_mtime


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("prosregnet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"key_title": key_title, "figure": figure}
    environment.globals["version"] = __version__
    return environment
