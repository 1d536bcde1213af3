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
from harness import BUILD, FIVE, GCTAP, JDKS, ROOT, SANITIZED, gctap, java, records, run, summary, until

needs_plain_memory = pytest.mark.skipif(SANITIZED, reason="the sanitizers need memory of their own")


def torture(runs, seed, faults=()):
    return run(sys.executable, "-B", ROOT / "tests/torture/torture.py", runs, seed, *faults,
               env={**os.environ, "PYTHONPATH": str(ROOT / "tests/e2e")})


def test_a_slice_of_the_fault_runs():
    done = torture(runs=48, seed=1)
    for checked in "48 runs", "counts of records that add up", "of those, with drops", "replayed up to the cut":
        assert checked in done.stdout


@needs_plain_memory
def test_running_out_of_memory_and_then_of_disk_adds_only_lines_that_begin_with_our_name():
    """The tracing child cannot start the thread that would report the full disk."""
    assert "8 runs of the C source" in torture(runs=8, seed=1, faults=["starve_of_memory", "fill_disk"]).stdout


@needs_plain_memory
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
    command = java("--add-opens", "java.base/java.io=ALL-UNNAMED", *flags, "Service", **options)
    return start(GCTAP, "run", "-t", FIVE, "-o", "out", "--stats", "--", *command).ready()


def our_memory(pid):
    """The bytes of the ring, counted as full, and of the private log."""
    ring = re.search(r"gctap-ring.*?^Size: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_text(), re.DOTALL | re.MULTILINE)
    log = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            if "gctap-log" in os.readlink(link):
                log = link.stat().st_blocks * 512
        except FileNotFoundError:
            continue
    return int(ring[1]) * 1024 if ring else 0, log


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_our_memory_in_a_busy_jvm_stays_small_while_nobody_reads(start, fate):
    running = service(start, "-Xmn2m", heap="1g")
    running.tell("threads 200")
    seen = [our_memory(running.service_pid)]
    assert seen[0][0] > 0
    os.kill(running.tracing_child(), fate)

    def has_settled():
        running.tell("allocate 4")
        seen.append(our_memory(running.service_pid))
        return seen[-1] == (0, 0) if fate == signal.SIGKILL else seen[-10:] == seen[-1:] * 10

    until(has_settled, "the memory to stop growing")
    print("most bytes in the ring, the log and both:", *map(max, zip(*seen)), max(map(sum, seen)))
    assert max(map(sum, seen)) < 16 << 20
    assert running.finish() == 0


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("count", [20, 70])
def test_files_that_a_program_opens_after_closing_our_descriptors_stay_its_own(start, count, version):
    running = service(start, version=version)
    files = [Path(f"file{number}") for number in range(count)]
    running.tell("close " + " ".join(map(str, files)))

    def log_has_stopped():
        sizes = [file.stat().st_size for file in files]
        running.tell("gc")
        return sizes == [file.stat().st_size for file in files]

    until(log_has_stopped, "the probe to notice")
    running.tell("write mine")
    running.tell("gc")
    assert running.finish() == 0
    texts = [file.read_text() for file in files]
    assert all(text.endswith("mine") for text in texts)
    # The JVM's log has descriptor 63, and goes on until the probe's next turn.
    assert len([text for text in texts if text != "mine"]) <= count // 63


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
