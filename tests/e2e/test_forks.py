"""Programs that fork: no child waits for gctap, and only those that collect have outputs."""
import os
import resource
import signal
from pathlib import Path

import pytest

from harness import BUILD, FIVE, GCTAP, SANITIZED, gctap, records, summary, trace
from runtimes import cpu_ms, program

# Forks once its input ends. Each child prints how often it slept, which it would do to wait for gctap.
FORKING = """
import gc, os, resource, sys
gc.disable()
print("ready", os.getpid(), flush=True)
sys.stdin.read()
for _ in range(int(sys.argv[1])):
    if os.fork() == 0:
        for _ in range(int(sys.argv[2])):
            gc.collect()
        os.write(1, b"%d\\n" % resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw)
        os._exit(0)
    os.wait()
"""


@pytest.fixture
def python():
    return program("system", "python3")


def test_a_child_that_never_collects_has_no_output(python):
    trace("summary", [python, "-c", FORKING, 20, 0])
    assert summary()["command"] == "python3"


@pytest.mark.parametrize("container", [(), (BUILD / "workloads/sandbox", "--mild")])
def test_children_that_come_and_go_while_gctap_is_stopped_are_traced_in_full(python, start, container, monkeypatch):
    if container and SANITIZED:  # LeakSanitizer needs ptrace, which the sandbox kills for.
        monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")
    running = start(*container, GCTAP, "run", "-t", "summary,mmu", "-o", "out", "--format", "json", "--",
                    python, "-c", FORKING, 5, 3).ready()
    os.kill(running.tracing_child(), signal.SIGSTOP)
    assert running.finish() == 0
    # A page fault can put a child to sleep too, but not every one of them.
    assert "0" in running.process.stdout.read().split()
    forked = [each for each in records("summary", "summary") if each["pid"] != running.service_pid]
    found = [(each["command"], each["pauses"]["count"], each["events_lost"]) for each in forked]
    assert found == [("python3", 3, 0)] * 5
    assert sum(cycle["pid"] != running.service_pid for cycle in records("mmu", "cycle")) == 15


def test_a_childs_work_before_its_first_collection_counts(python):
    done = trace("mmu", [python, "-c", """
import gc, os, time
gc.disable()
if os.fork() == 0:
    sum(range(10**7))
    print(os.getpid(), 1000 * time.process_time(), flush=True)
    gc.collect()
    os._exit(0)
os.wait()"""])
    pid, computing = done.stdout.split()
    cycles = [cycle for cycle in records("mmu", "cycle") if cycle["pid"] == int(pid)]
    assert cpu_ms("mu_percent", cycles) == pytest.approx(float(computing), rel=0.1)


def test_many_live_children_keep_their_files_under_a_low_descriptor_limit(python):
    done = gctap("run", "-t", FIVE, "-o", "out", "--", python, "-c", """
import gc, os
hold, release = os.pipe()
wait, collected = os.pipe()
for _ in range(140):
    if os.fork() == 0:
        os.close(release)
        gc.collect(0)
        os.write(collected, b"x")
        os._exit(len(os.read(hold, 1)))
    os.read(wait, 1)
# gctap takes connections in order, and this one waits for its answer.
os.system("python3 -c 0")
os.close(release)
for _ in range(140):
    os.wait()""", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
    assert done.stderr == ""
    assert len([file for file in Path("out").iterdir() if file.stat().st_size > 0]) == 142 * len(FIVE.split(","))
