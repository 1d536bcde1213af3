"""The account of resident memory, against the kernel's smaps, Native Memory Tracking and the programs' own counts."""
import glob
import math
import os
import re
import signal
from pathlib import Path

import pytest

from cgroups import memory_limit
from harness import (GCTAP, JDKS, SHIPPED, children, gctap, java, jdk, missing, needs_jdk, needs_no_sanitizer, on_jdks,
                     parse_records, records, run, summary, the, trace, until)
from runtimes import WORKLOADS

MB = 1 << 20
HOLDER = "python3", WORKLOADS / "holder.py"
FLAGS = "-t", "memory", "-s", "memory.interval=200ms", "-o", "out", "--format", "json"


def kernel_bytes(pid, label="Rss"):
    return int(re.search(rf"^{label}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1]) << 10


def parts_of(record):
    parts = {part["name"]: part["bytes"] for part in record.get("parts", [])}
    assert not parts or sum(parts.values()) == record["resident_bytes"]
    return parts


def await_account(pid, holds=lambda parts: True):
    """The parts, once a reading agrees with the kernel. Readings are paced, so the one that `holds` can come late."""
    def latest():
        record = [{}, *(each for each in records("memory", "memory") if each["pid"] == pid)][-1]
        parts = parts_of(record)
        agrees = parts and record["resident_bytes"] == pytest.approx(kernel_bytes(pid), rel=0.02)
        return agrees and holds(parts) and parts

    return until(latest, "an account that agrees", timeout=200)


def has_grown(before, part, megabytes, share=0.03):
    return lambda parts: parts.get(part, 0) - before.get(part, 0) == pytest.approx(megabytes * MB, rel=share)


@pytest.mark.parametrize("command, grown", [
    ("small 200", {"malloc": 200}), ("large 200", {"malloc": 200}), ("shared 200", {"shared": 200}),
    ("private 200", {"other": 200}), ("half-free 100", {"malloc": 100, "malloc-free": 100}),
])
def test_what_a_program_takes_is_booked_to_its_part(start, command, grown):
    running = start(GCTAP, "run", *FLAGS, "--", *HOLDER).ready()
    running.tell("untouched 500")
    before = await_account(running.service_pid)
    assert sum(before.values()) < 100 * MB
    running.tell(command)
    await_account(running.service_pid, lambda parts: all(has_grown(before, *each)(parts) for each in grown.items()))


def test_cpythons_small_objects_are_its_heap(start):
    running = start(GCTAP, "run", *FLAGS, "--", *HOLDER).ready()
    before = await_account(running.service_pid)
    running.tell("objects 200")
    # A pool of 16 KB holds 63 blocks of 256 bytes.
    await_account(running.service_pid, has_grown(before, "heap", 200 * 64 / 63))


def resident_between(pid, start, end):
    areas = re.findall(r"^(\w+)-(\w+) .*?^Rss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S)
    return sum(int(size) << 10 for low, high, size in areas if start <= int(low, 16) and int(high, 16) <= end)


@pytest.mark.parametrize("version, collector", on_jdks(*((each, "G1") for each in JDKS), (17, "Serial"),
                                                       (21, "Parallel"), (25, "Shenandoah")))
def test_a_jvms_parts_are_those_of_its_tracking_and_of_smaps(start, version, collector):
    command = java("-XX:NativeMemoryTracking=detail", "-XX:+AlwaysPreTouch", "Service", version=version,
                   collector=collector, heap="256m")
    running = start(GCTAP, "run", *FLAGS, "--", *command).ready()
    running.tell("direct 100")
    pid = running.service_pid
    tracked = run(jdk(version) / "bin/jcmd", pid, "VM.native_memory", "detail").stdout
    heap = sum(resident_between(pid, int(low, 16), int(high, 16))
               for low, high in re.findall(r"^\[(0x\w+) - (0x\w+)\] reserved.* for Java Heap", tracked, re.M))
    parts = await_account(pid, lambda parts: parts.get("buffers", 0) >= 100 * MB)
    assert parts["buffers"] == pytest.approx(int(re.search(r"Other \(reserved=(\d+)KB", tracked)[1]) << 10, rel=0.01)
    assert parts["heap"] + parts.get("heap-free", 0) == pytest.approx(heap, rel=0.01)
    assert parts.get("other", 0) < 0.1 * sum(parts.values())


@pytest.mark.parametrize("version, collector", [(None, "G1"), pytest.param(25, "Z", marks=needs_jdk(25))])
def test_attach_gives_an_account_with_no_flag(start, version, collector):
    running = start(*java("-XX:+AlwaysPreTouch", "Service", version=version, collector=collector)).ready()
    running.tell("direct 50")
    running.tell("threads 500")
    start(GCTAP, "attach", *FLAGS, running.pid)
    parts = await_account(running.pid, lambda parts: "buffers" in parts)
    assert parts["buffers"] == pytest.approx(50 * MB, rel=0.01)
    assert parts["heap"] + parts.get("heap-free", 0) == pytest.approx(64 * MB, rel=0.01)
    assert parts["stacks"] >= 500 * 2 * os.sysconf("SC_PAGESIZE")


def test_a_total_counts_the_pages_that_forks_share_once(start):
    running = start(GCTAP, "run", *FLAGS, "--", *HOLDER).ready()
    running.tell("large 200")
    running.tell("fork 3")
    forks = children(running.service_pid)

    def shares():
        latest = {record["pid"]: record.get("proportional_bytes", 0) for record in records("memory", "memory")}
        return [latest.get(pid, 0) for pid in (running.service_pid, *forks)]

    until(lambda: all(50 * MB < share < 70 * MB for share in shares()), "each to have a quarter", timeout=200)
    assert shares()[1] == pytest.approx(kernel_bytes(forks[0], "Pss"), rel=0.1)


def test_the_peak_is_the_kernels_and_a_budget_holds_it(start):
    with memory_limit(900 * MB) as enter:
        running = start(GCTAP, "run", *FLAGS, "-t", "summary,budget", "-s", "budget.max_resident=100MB", "--",
                        *enter, *HOLDER).ready()
        running.tell("large 150")
        await_account(running.service_pid, lambda parts: parts["malloc"] > 150 * MB)
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{running.service_pid}/status").read_text())[1]) << 10
        assert running.finish() == 1
    assert summary()["peak_resident_bytes"] == pytest.approx(peak, rel=0.01)
    assert summary()["memory_limit_bytes"] == 900 * MB
    assert "max_resident" in running.stderr()


@needs_no_sanitizer
@pytest.mark.parametrize("config", SHIPPED)
def test_a_kill_of_everything_leaves_the_last_account_on_disk(start, config):
    with memory_limit(300 * MB) as enter:
        running = start(*enter, *SHIPPED[config], *HOLDER).ready()
        running.tell("large 265")
        until(lambda: "of the memory limit of 300.0 MB is in use" in running.stderr(), "a warning")
        until(lambda: re.search(r"malloc +26\d\.\d MB", the(list(Path("logs").glob("memory-*"))).read_text()),
              "the account in its file", timeout=200)
        running.kill_all()


def test_what_survives_the_kernels_kill_says_where_the_memory_was(start):
    """Beside another process, the program is too small for the kernel to choose it before gctap's tracing process."""
    with memory_limit(300 * MB) as enter:
        neighbour = start(*enter, *HOLDER).ready()
        neighbour.tell("large 80")
        running = start(*enter, GCTAP, "run", *FLAGS, "--", *HOLDER).ready()
        running.tell("large 150")
        await_account(running.service_pid, lambda parts: parts["malloc"] > 150 * MB)
        running.tell("grow 2", answered=False)
        assert running.finish() == -signal.SIGKILL
        neighbour.kill_all()
    last = re.search(r"last seen at .* under a limit of 300.0 MB; at .* were malloc (\d+)", running.stderr())
    assert 150 <= int(last[1]) <= 220


def native_sites():
    return [site for site in records("sites", "site") if site["profile"] == "native"]


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2"])
@pytest.mark.parametrize("command, order, size, function", [
    (HOLDER, "small 400", 400 * MB, "allocate"),
    # zlib asks for four blocks of 64 KB, and one of 6.
    (None, "deflaters 1500", 1500 * 262 << 10, "Service.obey"),
    (None, "direct 400", 400 * MB, "ByteBuffer.allocateDirect"),
], ids=["cpython", "deflaters", "buffers"])
def test_native_names_the_code_whose_blocks_are_alive(start, allocator, command, order, size, function):
    preload = allocator and (glob.glob(f"/usr/lib/*/{allocator}") or missing(allocator))[0]
    running = start(GCTAP, "run", "-t", "sites", "-s", "sites.native=true", "-o", "out", "--format", "json", "--",
                    *command or java("Service", heap="512m"), env={**os.environ, "LD_PRELOAD": preload}).ready()
    running.tell(order)
    assert running.finish() == 0
    sites = [site for site in native_sites() if any(function in frame["function"] for frame in site.get("stack", []))]
    error = math.hypot(*(site["error_bytes"] for site in sites))
    assert sites and sum(site["bytes"] for site in sites) == pytest.approx(size, abs=5 * error + size / 100)


def test_a_log_has_no_account_and_says_why():
    run(*java("-Xlog:gc*:file=gc.log", "Service"), input="gc\n")
    output = gctap("replay", "-t", "memory,summary", "--format", "json", "gc.log").stdout
    assert "resident_bytes" not in the(parse_records(output, "summary"))
    assert not parse_records(output, "memory")
    assert "resident_memory" in [record["name"] for record in parse_records(output, "unavailable")]


def test_a_recording_replays_the_same_account():
    trace("memory", java("Service"), "--record", "run.gctap", input="allocate 2000\n")
    replayed = gctap("replay", "-t", "memory", "--format", "json", "run.gctap").stdout
    assert parse_records(replayed, "memory") == records("memory", "memory")
