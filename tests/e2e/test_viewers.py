"""`gctap attach` to a process that a gctap already traces."""
import os
import pty
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, GCTAP, ROOT, java, records, run, summary, until
from jvm_log import logging, pauses_ms


def first_gctap(start, *command):
    return start(GCTAP, "run", "-c", ROOT / "config/production.yaml", "-o", "first", "--format", "json", "--",
                 *command).ready()


def join(start, pid, tracers="summary", folder="out"):
    # A process is traced a moment after it is ready.
    until(lambda: '"traced":true' in run(GCTAP, "top", "--once", "--format", "json", pid, status=None).stdout)
    viewer = start(GCTAP, "attach", "-t", tracers, "-o", folder, "--format", "json", pid)
    until(lambda: "joined" in viewer.stderr() or viewer.process.poll() is not None)
    assert "joined" in viewer.stderr()
    return viewer


def test_a_viewer_adds_its_demand_and_counts_only_its_own_time(start):
    first = first_gctap(start, *java(logging(), "Service"))
    first.tell("allocate 300")
    before = len(pauses_ms())
    viewer = join(start, first.service_pid, "summary,verbose,sites")
    # The probe follows the demand a moment later.
    until(lambda: first.tell("allocate 50") or any("last_thread" in pause or "threads" in pause
                                                   for pause in records("verbose", "pause")))
    first.tell("allocate 200")
    first.tell("gc")
    until(lambda: any(pause["cause"] == "System.gc()" for pause in records("verbose", "pause")))
    viewer.process.send_signal(signal.SIGINT)
    assert viewer.process.wait(60) == 0
    assert summary()["pauses"]["count"] == len(pauses_ms()) - before
    assert records("sites", "site")[0]["stack"][0]["function"] == "Service.allocate"

    first.tell("allocate 200")
    assert first.finish() == 0
    assert summary("first")["pauses"]["count"] == len(pauses_ms())
    assert summary("first")["events_lost"] == 0


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_a_stopped_or_killed_viewer_costs_the_first_nothing(start, fault):
    first = first_gctap(start, *java(logging(), "-XX:G1HeapRegionSize=1m", "-Xmn2m", "Service", heap="512m"))
    join(start, first.service_pid, "numa,allocctx").process.send_signal(fault)
    first.tell("allocate 600")
    assert first.finish() == 0
    assert summary("first")["pauses"]["count"] == len(pauses_ms())


def test_a_viewer_of_any_runtime_reports_when_the_process_ends(start):
    program = "import gc, os; gc.disable(); print('ready', os.getpid(), flush=True); input(); " \
              "[gc.collect() for _ in range(7)]; os._exit(0)"
    first = first_gctap(start, "python3", "-c", program)
    viewer = join(start, first.service_pid)
    first.tell("go", answered=False)
    assert viewer.process.wait(60) == 0 and first.finish() == 0
    assert (summary()["runtime"], summary()["pauses"]["count"]) == ("CPython", 7)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_may_not_join(start):
    first = first_gctap(start, *java("Service"))
    join(start, first.service_pid)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for part in "bin", "lib", "share":
            shutil.copytree(BUILD / part, Path(folder, part))
        run("chmod", "-R", "a+rX", folder)
        refused = run(Path(folder, "bin/gctap"), "attach", "--duration", "1s", "-t", "summary", first.service_pid,
                      status=1, user=65534, group=65534, extra_groups=[], cwd="/")
    assert "no permission" in refused.stderr


def test_on_a_terminal_attach_shows_signs_of_life(start):
    service = start(*java("Service")).ready()
    service.tell("busy")
    ours, theirs = pty.openpty()
    start(GCTAP, "attach", "-t", "summary", service.pid, stderr=theirs)
    shown = ""
    while not re.search(r"watched for \d+ s; pauses: [1-9]\d*, the longest", shown):
        shown += os.read(ours, 4096).decode()


def test_the_seventeenth_viewer_is_told_why_it_cannot_join_and_top_still_sees_the_process(start):
    first = first_gctap(start, "python3", "-c", "import os; print('ready', os.getpid(), flush=True); open(0).read()")
    viewers = [join(start, first.service_pid),
               *(start(GCTAP, "attach", "-t", "summary", first.service_pid) for _ in range(15))]
    until(lambda: all("joined" in viewer.stderr() for viewer in viewers))
    assert "has 16 viewers" in run(GCTAP, "attach", "-t", "summary", first.service_pid, status=1).stderr
    assert '"traced":true' in run(GCTAP, "top", "--once", "--format", "json", first.service_pid).stdout
    viewers[0].kill_all()
    until(lambda: "joined" in run(GCTAP, "attach", "-t", "summary", "--duration", "1ms", first.service_pid,
                                  status=None).stderr)
