"""Whatever happens to gctap, the traced program runs on. `./dev torture` is the long form of the first test."""
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import extremes
from harness import BUILD, FIVE, GCTAP, ROOT, gctap, java, needs_no_sanitizer, records, run, summary, until


def torture(runs, seed, faults=()):
    return run(sys.executable, "-B", ROOT / "tests/torture/torture.py", runs, seed, *faults,
               env={**os.environ, "PYTHONPATH": str(ROOT / "tests/e2e")})


def test_a_slice_of_the_fault_runs():
    done = torture(runs=48, seed=1)
    for checked in "48 runs", "counts of records that add up", "of those, with drops", "replayed up to the cut":
        assert checked in done.stdout


@needs_no_sanitizer
def test_running_out_of_memory_and_then_of_disk_adds_only_lines_that_begin_with_our_name():
    """The tracing child cannot start the thread that would report the full disk."""
    assert "8 runs of the C source" in torture(runs=8, seed=1, faults=["starve_of_memory", "fill_disk"]).stdout


@needs_no_sanitizer
def test_an_exception_that_nothing_can_catch_is_reported_under_our_name(start):
    """Here that thread is first needed as an output is closed, in a destructor."""
    Path("gctap.yaml").write_text("plugins: [{name: summary, output: summary.txt}]")
    running = start(GCTAP, "run", "-c", "gctap.yaml", "--", BUILD / "workloads/counted", stderr=subprocess.PIPE).ready()
    until(Path("summary.txt").exists, "the output")
    for limit, value in (resource.RLIMIT_AS, 1 << 20), (resource.RLIMIT_FSIZE, 1):
        resource.prlimit(running.tracing_child(), limit, (value, value))
    assert running.finish() == 0
    said = running.process.stderr.read()
    assert "gctap: cannot go on" in said and all(line.startswith("gctap: ") for line in said.splitlines()), said


def service(start, *flags, **options):
    command = java(*flags, "Service", **options)
    return start(GCTAP, "run", "-t", FIVE, "-o", "out", "--stats", "--", *command).ready()


def ring_bytes(pid):
    ring = re.search(r"gctap-ring.*?^Size: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_text(), re.DOTALL | re.MULTILINE)
    return int(ring[1]) * 1024 if ring else 0


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_our_memory_in_a_busy_jvm_stays_small_while_nobody_reads(start, fate):
    running = service(start, "-Xmn2m", heap="1g")
    assert ring_bytes(running.service_pid) > 0
    os.kill(running.tracing_child(), fate)
    running.tell("allocate 600")
    if fate == signal.SIGKILL:
        until(lambda: ring_bytes(running.service_pid) == 0, "the probe to let go")
    assert ring_bytes(running.service_pid) < 5 << 20
    assert running.finish() == 0
    assert fate == signal.SIGKILL or re.search(r"[1-9]\d* dropped", running.stderr())


def test_events_dated_in_the_future_cannot_fill_our_memory(start):
    running = start(GCTAP, "run", "-t", "summary", "-o", "out", "--format", "json", "--record", "recording", "--",
                    BUILD / "workloads/counted").ready()
    running.tell("postdate 55")

    def some_are_dropped():
        running.tell("flood 80")
        return b"too many events waited" in Path("recording").read_bytes()

    until(some_are_dropped, "the limit", timeout=50)
    assert running.finish() == 0
    assert summary()["events_lost"] > 0


@pytest.mark.parametrize("seed", range(5))
def test_plugins_come_through_figures_that_overflow_their_totals(seed):
    Path("recording").write_bytes(extremes.recording(Random(seed)))
    plugins = [*FIVE.split(","), "summary", "doctor"]
    done = gctap("replay", "-t", ",".join(plugins), "-o", "out", "--format", "json", "recording")
    assert "damaged" not in done.stderr
    assert all(records(plugin) for plugin in plugins)
