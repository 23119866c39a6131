import os
import pickle
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from prosregnet import load_result, register_cohort
from prosregnet.api.cohort import local
from prosregnet.api.cohort.cases import load_models, run_case
from prosregnet.api.cohort.helper import Helper
from prosregnet.results.cohort_summary import CaseOutcome, Status
from support.cohorts import add_case


@pytest.fixture
def with_a_helper(phantom, tmp_path, monkeypatch):
    """Runs three cases. This process takes its first only once the helper is done with one."""
    monkeypatch.setattr(local, "THREADS", 2)
    for name in "abc":
        add_case(phantom, tmp_path / "cases" / name)

    def run(there):
        helped = tmp_path / "helped"

        def wait_for_the_helper(job):
            deadline = time.monotonic() + 240
            while not helped.exists():
                assert time.monotonic() < deadline
                time.sleep(0.05)
            return run_case(job)

        class Redirected(Helper):
            def call(self, work, *arguments):
                return super().call(*(there(*arguments) if work is not load_models else (work, *arguments)))

        monkeypatch.setattr(local, "run_case", wait_for_the_helper)
        monkeypatch.setattr(local, "Helper", Redirected)
        return register_cohort(
            tmp_path / "cases", tmp_path / "out", device="cpu", progress=lambda done, _: done and helped.touch()
        )

    return run


def test_a_case_lands_in_another_process_as_it_does_in_this_one(with_a_helper, tmp_path):
    outcomes = with_a_helper(lambda job: (run_case, job))

    assert [each.failed for each in outcomes] == [False] * 3
    first, *others = (load_result(tmp_path / "out" / name).sections[0].transform.affine for name in "abc")
    np.testing.assert_allclose(others, [first, first], atol=1e-3)


def test_only_the_case_that_kills_its_process_fails(with_a_helper):
    outcomes = with_a_helper(lambda _: (os._exit, 1))

    (lost,) = [each for each in outcomes if each.failed]
    assert lost.status is Status.ERROR and "may need more memory" in lost.messages[0]


def test_no_case_begins_once_the_cohort_is_stopped(phantom, tmp_path, monkeypatch):
    begun = []

    def slowly(job):
        begun.append(job)
        time.sleep(2 if len(begun) == 2 else 0)  # Time for the stop to be seen.
        return CaseOutcome(job.name, Status.OK, [])

    monkeypatch.setattr(local, "THREADS", 1)
    monkeypatch.setattr(local, "run_case", slowly)
    for name in "abcd":
        add_case(phantom, tmp_path / "cases" / name)

    def stop(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        register_cohort(tmp_path / "cases", tmp_path / "out", device="cpu", progress=stop)
    assert len(begun) <= 2


def test_a_helper_is_not_disturbed_by_printing_or_by_ctrl_c():
    with closing(Helper()) as helper:
        assert helper.call(os.write, 1, b"noise") == 5
        helper.call(signal.raise_signal, signal.SIGINT)

        assert helper.call(os.getpid) != os.getpid()


def test_a_helper_stops_in_the_middle_of_a_case_once_its_cohort_is_gone():
    with closing(Helper()) as helper:
        process = helper._process
        process.stdin.write(pickle.dumps((time.sleep, [600])))
        process.stdin.close()

        assert process.wait(60) == 1


def test_a_cohort_with_nothing_to_do_starts_no_helper(phantom, tmp_path, monkeypatch):
    for name in "ab":
        add_case(phantom, tmp_path / "cases" / name)
    register_cohort(tmp_path / "cases", tmp_path / "out")
    monkeypatch.setattr(local, "THREADS", 2)
    monkeypatch.setattr(local, "Helper", lambda: pytest.fail("A helper was started."))

    assert [each.reused for each in register_cohort(tmp_path / "cases", tmp_path / "out")] == [True, True]
