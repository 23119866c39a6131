import os
import time

import loky
import numpy as np
import pytest

from prosregnet import load_result, register_cohort
from prosregnet.api.cohort import local
from prosregnet.api.cohort.cases import run_case
from prosregnet.results.cohort_summary import CaseOutcome, Status
from support.cohorts import add_case


@pytest.fixture
def with_a_helper(phantom, tmp_path, monkeypatch):
    """Runs three cases. This process takes its first only once the helper is done with one."""
    monkeypatch.setattr(local, "CORES", 2)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    for name in "abc":
        add_case(phantom, tmp_path / "cases" / name)

    def run(there):
        own, helped = os.getpid(), tmp_path / "helped"

        def run_either(job):
            while os.getpid() == own and not helped.exists():
                time.sleep(0.05)
            return run_case(job) if os.getpid() == own else there(job)

        monkeypatch.setattr(local, "run_case", run_either)
        return register_cohort(tmp_path / "cases", tmp_path / "out", progress=lambda done, _: done and helped.touch())

    return run


def test_a_case_lands_in_another_process_as_it_does_in_this_one(with_a_helper, tmp_path):
    outcomes = with_a_helper(run_case)

    assert [each.failed for each in outcomes] == [False] * 3
    first, *others = (load_result(tmp_path / "out" / name).sections[0].transform.affine for name in "abc")
    np.testing.assert_allclose(others, [first, first], atol=1e-3)


def test_only_the_case_that_kills_its_process_fails(with_a_helper):
    outcomes = with_a_helper(lambda _: os._exit(1))

    (lost,) = [each for each in outcomes if each.failed]
    assert lost.status is Status.ERROR and "may need more memory" in lost.messages[0]


def test_no_case_begins_once_the_cohort_is_stopped(phantom, tmp_path, monkeypatch):
    begun = []

    def slowly(job):
        begun.append(job)
        time.sleep(0.3)
        return CaseOutcome(job.name, Status.OK, [])

    monkeypatch.setattr(local, "CORES", 1)
    monkeypatch.setattr(local, "run_case", slowly)
    for name in "abcd":
        add_case(phantom, tmp_path / "cases" / name)

    def stop(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        register_cohort(tmp_path / "cases", tmp_path / "out", progress=stop)
    assert len(begun) <= 2
