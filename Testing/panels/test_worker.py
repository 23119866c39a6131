import os
from pathlib import Path

import numpy as np
import pytest

from support import worker_jobs
from support.rig import wait_until

# isort: split
from prosregnet.panels.status_bar import StatusBar
from prosregnet.panels.worker_process import QtProcess
from prosregnet.scene import worker_client
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.worker_client import CRASH_MESSAGE, WorkerClient


class TrialProcess(QtProcess):
    script = worker_jobs.__file__

    def start(self, arguments, on_output, on_exit):
        super().start(["-u", "-P", self.script, arguments[-1]], on_output, on_exit)


@pytest.fixture
def jobs(tmp_path):
    client = WorkerClient(TrialProcess(), tmp_path)
    yield Jobs(client, StatusBar(), tmp_path, tmp_path)
    client.close()


def answer_to(jobs, job, **arguments):
    answers = []
    jobs.run(worker_jobs.Trial(job, **arguments), answers.append)
    wait_until(lambda: jobs.idle)
    return answers[0] if answers else None


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_text_paths_and_arrays_cross_to_one_warm_worker_and_leave_no_files(jobs, tmp_path):
    picture = np.arange(12, dtype=np.uint8).reshape(3, 4)

    first = answer_to(jobs, "echo", value=["Müller\n", Path("a b"), picture])
    second = answer_to(jobs, "echo", value=None)

    assert first["value"][:2] == ["Müller\n", Path("a b")]
    np.testing.assert_array_equal(first["value"][2], picture, strict=True)
    assert first["pid"] == second["pid"] != os.getpid()
    assert not list(tmp_path.iterdir())


def test_libraries_are_loaded_ahead_but_never_before_a_waiting_job(tmp_path):
    client = WorkerClient(TrialProcess(), tmp_path)
    jobs = Jobs(client, StatusBar(), tmp_path, tmp_path)

    client.preload(["wave", "cmd"])
    first = answer_to(jobs, "is_loaded", value="cmd")
    wait_until(lambda: client.idle)

    assert first is False and answer_to(jobs, "is_loaded", value="cmd") is True
    client.close()


def test_live_requests_that_went_stale_are_dropped(jobs):
    answer_to(jobs, "echo", value=0)
    seen = []

    for value in range(20):
        jobs.run_live(worker_jobs.Trial("echo", value), lambda answer: seen.append(answer["value"]))
    wait_until(lambda: jobs.idle)

    assert seen == [0, 19]


@pytest.mark.parametrize(("job", "survives"), [("report_for_ever", True), ("hang", False)])
def test_cancel_stops_the_job_and_kills_the_worker_only_if_it_must(jobs, monkeypatch, job, survives):
    monkeypatch.setattr(worker_client, "CANCEL_GRACE_S", 600 if survives else 0.1)
    pid = answer_to(jobs, "echo", value=0)["pid"]
    jobs.run(worker_jobs.Trial(job), pytest.fail)
    wait_until(lambda: jobs.status.label.text == "Half way")
    assert jobs.status.bar.value == 50

    jobs.cancel()

    assert not jobs.busy
    assert (answer_to(jobs, "echo", value=0)["pid"] == pid) == survives
    assert is_running(pid) == survives
    assert jobs.status.error == ""


def test_errors_and_a_crash_are_messages_and_the_next_job_runs(jobs):
    for job, message in [("refuse", "Größe is missing."), ("fail", "KeyError"), ("crash", CRASH_MESSAGE)]:
        assert answer_to(jobs, job) is None
        assert message in jobs.status.error

    assert answer_to(jobs, "echo", value=7)["value"] == 7


@pytest.mark.parametrize("absent", ["launcher", "script"])
def test_a_worker_that_cannot_start_is_a_message(jobs, monkeypatch, tmp_path, absent):
    if absent == "launcher":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        monkeypatch.setattr(TrialProcess, "script", str(tmp_path / "absent.py"))

    assert answer_to(jobs, "echo", value=0) is None
    assert jobs.status.error == CRASH_MESSAGE
