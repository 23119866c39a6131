"""Opening a result folder of any kind."""

from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.results.folder import RESULT_FILE, read_result_json
from prosregnet.results.histology import HistologyResult
from prosregnet.results.restain import PanelResult, RestainResult
from prosregnet.results.trus import TrusResult

Result = HistologyResult | TrusResult | RestainResult | PanelResult


def load_result(folder: str | Path) -> Result:
    """Open a result from its folder or its `result.json`, wherever it has been moved.

    >>> section = prosregnet.load_result("result").section("s01")
    >>> section.transform.section_to_mri([[210, 340]]).shape
    (1, 3)
    """
    folder = Path(folder)
    if folder.name == RESULT_FILE:
        folder = folder.parent
    match read_result_json(folder).get("kind"):
        case "histology":
            return HistologyResult.load(folder)
        case "trus":
            return TrusResult.load(folder)
        case "restain":
            return RestainResult.load(folder)
        case "restain-panel":
            return PanelResult.load(folder)
        case "gland":
            raise InputError(f"{folder} holds an outline from `segment`. Give a registration's folder.")
        case kind:
            raise InputError(f"{folder} holds a result of the unknown kind {kind!r}. Give a registration's folder.")
