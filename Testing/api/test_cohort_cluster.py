import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from prosregnet import InputError, load_result, register
from prosregnet.api.cohort import cluster
from prosregnet.api.cohort.running import register_cohort
from support.cohorts import add_case

pytest.importorskip("distributed")
LOOPBACK_ONLY = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as processes:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK_ONLY]
            process = processes.enter_context(subprocess.Popen(command, cwd=tmp_path))
            processes.callback(process.kill)
            return process

        yield start


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def test_a_cohort_survives_a_worker_killed_while_writing(phantom, tmp_path, dask):
    cases, out, contact = tmp_path / "cases", tmp_path / "out", tmp_path / "scheduler.json"
    for name in "ab":
        add_case(phantom, cases / name)
    add_case(phantom, cases / "bad", mri="absent.nii.gz")
    dask("scheduler", "--port", 0, "--scheduler-file", contact)
    wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    worker = "worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path
    doomed = dask(*worker)
    deadline = time.monotonic() + 300

    def give_up_in_time(*_):
        assert time.monotonic() < deadline

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(register_cohort, cases, out, scheduler=address, progress=give_up_in_time)
        (unfinished,) = wait_for(lambda: running.result() if running.done() else list(out.glob(".*.partial")))
        doomed.kill()
        doomed.wait()
        assert unfinished.exists()
        dask(*worker)
        outcomes = running.result()

    expected = register(cases / "a" / "case.json", tmp_path / "alone").record.measures
    assert [(each.name, each.failed) for each in outcomes] == [("a", False), ("b", False), ("bad", True)]
    assert sorted(path.name for path in out.iterdir()) == [".cohort", "a", "b", "index.html", "summary.csv"]
    for name in "ab":
        assert load_result(out / name).record.measures == pytest.approx(expected, abs=1e-3)


def test_an_address_with_no_scheduler_is_named(tmp_path, monkeypatch):
    (tmp_path / "case.json").touch()
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_S", 0.2)

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            register_cohort(tmp_path, tmp_path / "out", scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
