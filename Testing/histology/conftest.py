import pytest

from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.training.histology.sections import stated_pairs


@pytest.fixture(scope="module")
def inputs(phantom):
    return read_inputs(read_case(phantom.case_path))


@pytest.fixture(scope="module")
def pairs(inputs):
    return [pair for _, _, pair in stated_pairs(inputs)]
