"""A run that is killed, or that loses a worker, ends with the same result as an unbroken one."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from results import contents, cut_up

from yolso.cli import main

# Forks for each run, so that twenty starts do not mean twenty imports. It counts the SQL
# statements, so that the kills fall among the writes as often as among the computing.
KILLER = """
import os, random, signal, sqlite3, sys
from yolso.cli import detect, main
from yolso.core.batch import run, woods

run._SAVE_SECONDS, woods._WOODS_A_TRANSACTION = 0, 1
connect, rng = sqlite3.connect, random.Random(0)
kills, out = 0, sys.argv[-1]
while kills < 20:
    statements, seconds = rng.randrange(1, 2500), rng.uniform(0.01, 0.9)
    if not (child := os.fork()):
        def die(*_):
            os.kill(os.getpid(), signal.SIGKILL)

        def count(_):
            global statements
            statements -= 1
            statements or die()

        def watched(*arguments, **more):
            connection = connect(*arguments, **more)
            connection.set_trace_callback(count)
            return connection

        sqlite3.connect = watched
        signal.signal(signal.SIGPROF, die)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        os._exit(main(sys.argv[1:]))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    kills += status != 0
    if status == 0:
        os.rename(out, f"{out}-{kills}.gpkg")
"""
DOOM = """
import itertools, os, pathlib, signal
from yolso.core.batch.worker import Worker

run, tasks = Worker.run, itertools.count(1)

def dies_in_its_fourth_task(*arguments):
    pathlib.Path("working").touch()
    if next(tasks) == 4:
        os.kill(os.getpid(), signal.SIGKILL)
    return run(*arguments)

Worker.run = dies_in_its_fourth_task
"""


@pytest.fixture(scope="module")
def job(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    shares = (0.15, 0.35, 0.5, 0.8)
    sheets = cut_up(drawn.path, folder / "sheets", shares, shares)
    arguments = ["detect", str(sheets), "--engine", "numpy", "-o"]
    assert main([*arguments, str(folder / "unbroken.gpkg")]) == 0
    return arguments, contents(folder / "unbroken.gpkg")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_run_killed_at_twenty_moments_equals_an_unbroken_run(job, tmp_path):
    arguments, unbroken = job
    out = str(tmp_path / "out.gpkg")
    subprocess.run([sys.executable, "-c", KILLER, *arguments, out], check=True, timeout=300)
    assert main([*arguments, out]) == 0
    for finished in tmp_path.glob("*.gpkg"):
        assert contents(finished) == unbroken


def test_a_cluster_that_loses_a_worker_equals_an_unbroken_run(job, tmp_path):
    pytest.importorskip("distributed")
    arguments, unbroken = job
    out, record, started = tmp_path / "out.gpkg", tmp_path / "scheduler.json", []

    def start(module, *options):
        command = [sys.executable, "-m", module, *options]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return started[-1]

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    local = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        str(record),
    )
    try:
        start("distributed.cli.dask_scheduler", *local, "--port", "0")
        wait_until(lambda: record.exists() and record.read_text().endswith("}"))
        address = json.loads(record.read_text())["address"]
        worker = "distributed.cli.dask_worker", *local, "--nthreads", "1", "--no-nanny"
        (tmp_path / "doom.py").write_text(DOOM)
        doomed = start(*worker, "--preload", "doom.py")
        run = start("yolso", *arguments, str(out), "--scheduler", address)
        wait_until((tmp_path / "working").exists)
        start(*worker)
        assert run.wait(120) == 0
        assert doomed.poll() == -signal.SIGKILL
    finally:
        for process in started:
            process.kill()
            process.wait()
    assert contents(out) == unbroken
