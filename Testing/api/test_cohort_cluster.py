import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext

import pytest

from prosregnet import InputError, load_result, register
from prosregnet.api.cohort import cluster
from prosregnet.api.cohort.running import register_cohort
from prosregnet.results.cohort_summary import CaseOutcome, Status
from support.cohorts import add_case, summary_of

distributed = pytest.importorskip("distributed")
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


def start_scheduler(dask, folder):
    contact = folder / "scheduler.json"
    process = dask("scheduler", "--port", 0, "--scheduler-file", contact)
    wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
    return process, json.loads(contact.read_text())["address"]


def test_a_cohort_survives_a_worker_killed_while_writing(phantom, tmp_path, dask):
    cases, out = tmp_path / "cases", tmp_path / "out"
    for name in "ab":
        add_case(phantom, cases / name)
    add_case(phantom, cases / "bad", mri="absent.nii.gz")
    _, address = start_scheduler(dask, tmp_path)
    worker = "worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path
    (stall := tmp_path / "stall.py").write_text(
        "import time, prosregnet.api.histology as job\njob.write_histology_report = lambda _: time.sleep(600)"
    )
    doomed = dask(*worker, "--preload", stall)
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


@pytest.fixture
def small_cluster(tmp_path):
    """One worker in a process of its own, which is started again when it dies, and three empty cases."""
    for name in "abc":
        (tmp_path / "cases" / name).mkdir(parents=True)
        (tmp_path / "cases" / name / "case.json").touch()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with distributed.LocalCluster(1, 1, scheduler_kwargs={"allowed_failures": 0}, **options) as local:
        yield local


def statuses(tmp_path, local, monkeypatch, run, progress=lambda *_: None):
    monkeypatch.setattr(cluster, "_run_if_shared", run)
    register_cohort(tmp_path / "cases", tmp_path / "out", scheduler=local.scheduler_address, progress=progress)
    return [row["status"] for row in summary_of(tmp_path / "out").values()]


def test_only_the_case_that_kills_its_worker_fails(tmp_path, small_cluster, monkeypatch):
    def run(job, witness):
        return os._exit(1) if job.name == "b" else CaseOutcome(job.name, Status.OK, [])

    assert statuses(tmp_path, small_cluster, monkeypatch, run) == [Status.OK, Status.ERROR, Status.OK]


def test_a_cohort_goes_on_after_a_restart(tmp_path, small_cluster, monkeypatch):
    struck = tmp_path / "struck"

    def run(job, witness):
        while not struck.exists():
            time.sleep(0.1)
        return CaseOutcome(job.name, Status.OK, [])

    def strike(_, message):
        if "workers" in message and not struck.exists():
            with distributed.Client(small_cluster, set_as_default=False) as client:
                client.restart()
            struck.touch()

    assert statuses(tmp_path, small_cluster, monkeypatch, run, strike) == [Status.OK] * 3


def test_a_summary_is_written_though_the_scheduler_dies(tmp_path, dask, monkeypatch):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "case.json").touch()
    scheduler, address = start_scheduler(dask, tmp_path)

    def strike(_, message):
        if "no workers" in message:
            monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_S", 3)
            scheduler.kill()

    register_cohort(tmp_path / "cases", tmp_path / "out", scheduler=address, progress=strike)

    assert [row["status"] for row in summary_of(tmp_path / "out").values()] == [Status.ERROR]


def test_a_worker_that_does_not_see_the_results_is_named(tmp_path, small_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "scratch_folder", lambda parent: nullcontext(parent / "only-on-this-computer"))

    with pytest.raises(InputError, match=r"The worker tcp://127.0.0.1:\d+ does not see"):
        register_cohort(tmp_path / "cases", tmp_path / "out", scheduler=small_cluster.scheduler_address)
