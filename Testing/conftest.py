import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("PROSREGNET_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The real cases are absent; set PROSREGNET_DATA to their folder.")
    return folder.resolve()


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    """Shared by all tests, so copy it before changing it."""
    from prosregnet.phantoms.prostate import write_phantom

    return write_phantom(tmp_path_factory.mktemp("phantom"), slices=(5, 7, 8), side_px=500)


@pytest.fixture(scope="session")
def phantom_result(phantom, tmp_path_factory):
    """Shared by all tests, so copy it before changing it."""
    from prosregnet import register

    return register(phantom.case_path, tmp_path_factory.mktemp("result") / "phantom")


@pytest.fixture(scope="session")
def board_result(phantom, tmp_path_factory):
    """A result with one lesion of each finding. Shared by all tests, so copy it before changing it."""
    from prosregnet import register
    from support.board_case import board_case

    folder = tmp_path_factory.mktemp("Doe_Jane")
    return register(board_case(phantom, folder / "case"), folder / "result")
