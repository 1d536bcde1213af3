"""`gctap top`, against jstat and the JVM's own log."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import GCTAP, JDKS, gctap, java, jdk, parse_records, run, the, tool, until
from jvm_log import logging, safepoints_ms


def rows(*pids):
    return parse_records(gctap("top", "--once", "--format", "json", *pids).stdout, "process")


def row_of(pid):
    return next((row for row in rows() if row["pid"] == pid), None)


def jstat(pid, version):
    names, values = run(jdk(version) / "bin/jstat", "-gc", pid).stdout.splitlines()
    return {name: float(value) for name, value in zip(names.split(), values.split()) if value != "-"}


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("collector, name", [("G1", "G1"), ("Serial", "Serial"), ("Parallel", "Parallel")])
def test_it_agrees_with_jstat_and_the_log(start, version, collector, name):
    service = start(*java(logging(), "Service", version=version, collector=collector)).ready()
    service.tell("allocate 200")
    service.tell("gc")
    # The JVM updates some counters on a timer.
    row, theirs = until(lambda: (lambda before, row, after: before == after and (row, after))(
        jstat(service.pid, version), the(rows(service.pid)), jstat(service.pid, version)), "steady counters")
    assert (row["title"], row["runtime"], row["collector"], row["traced"]) == ("Service", "HotSpot", name, False)
    assert row["pauses"] == theirs["YGC"] + theirs["FGC"] + theirs.get("CGC", 0) > 1
    assert row["young_used_bytes"] == pytest.approx(1024 * (theirs["EU"] + theirs["S0U"] + theirs["S1U"]), abs=200)
    assert row["old_used_bytes"] == pytest.approx(1024 * theirs["OU"], abs=60)
    assert row["heap_used_bytes"] == row["young_used_bytes"] + row["old_used_bytes"]
    stops = safepoints_ms()
    assert row["stopped_ms"] == pytest.approx(sum(stops), abs=0.01 + 0.001 * len(stops))


def test_with_one_pid_it_prints_a_row_a_second_until_the_process_ends(start):
    service = start(*java("Service", collector="Serial")).ready()
    other = start(GCTAP, "run", "-t", "summary", "--", *java("Service")).ready()
    top = start(GCTAP, "top", "--format", "json", service.pid)
    seen = parse_records(top.process.stdout.readline())
    # A gctap that no longer answers delays the rows, and must not shift their times.
    os.kill(other.tracing_child(), signal.SIGSTOP)
    service.tell("allocate 500")
    seen += parse_records(top.process.stdout.readline() + top.process.stdout.readline())
    while seen[-1].get("allocation_bytes_per_s") != 0 or seen[-1]["pauses"] == 0:
        seen += parse_records(top.process.stdout.readline())
    service.finish()
    assert top.process.wait(60) == 0
    seconds = [sum(float(part) * unit for part, unit in zip(row["time"][11:-1].split(":"), (3600, 60, 1)))
               for row in seen]
    allocated = sum(row["allocation_bytes_per_s"] * ((now - before) % 86400)
                    for row, before, now in zip(seen[1:], seconds, seconds[1:]))
    assert allocated == pytest.approx(500 << 20, rel=0.1)


def test_it_shows_what_a_gctap_traces_with_that_gctaps_count(start):
    program = "import gc, os, sys; gc.disable(); print('ready', os.getpid(), flush=True); input(); " \
              "[gc.collect() for _ in range(7)]; print('ok go', flush=True); sys.stdin.read()"
    traced = start(GCTAP, "run", "-t", "summary", "--", "python3", "-c", program).ready()
    before = until(lambda: row_of(traced.service_pid))
    traced.tell("go")
    until(lambda: row_of(traced.service_pid)["pauses"] == before["pauses"] + 7, "seven more pauses")
    assert (before["runtime"], before["traced"]) == ("CPython", True)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:200],
                                    lambda data: data[:24] + b"\xff" * (len(data) - 24)],
                         ids=["empty", "cut short", "overwritten"])
def test_a_damaged_counters_file_is_skipped(start, damage):
    damaged, sound = (start(*java("Service")).ready() for _ in range(2))
    # The JVM would die of a file that is cut short under it.
    os.kill(damaged.pid, signal.SIGSTOP)
    file = Path(re.search(r"/\S*hsperfdata_\S+", Path(f"/proc/{damaged.pid}/maps").read_text())[0])
    file.write_bytes(damage(file.read_bytes()))
    pids = {row["pid"] for row in rows()}
    file.unlink()
    assert sound.pid in pids and damaged.pid not in pids


def test_a_jvm_without_counters_gets_a_reason_and_no_figures(start):
    row = the(rows(start(*java("-XX:-UsePerfData", "Service")).ready().pid))
    assert "counters" in row["reason"] and not {"pauses", "heap_used_bytes", "stopped_percent"} & set(row)


def test_a_process_that_it_cannot_show_is_an_error():
    assert "is neither a JVM" in gctap("top", "--once", os.getpid(), status=1).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make these namespaces")
def test_it_sees_a_jvm_that_has_its_own_pids_and_tmp(start):
    script = 'mount -t tmpfs none /tmp && cd / && exec "$@"'
    classes = Path(java()[-1])
    if classes.is_relative_to("/tmp"):
        script = f'exec 3<{classes} && mount -t tmpfs none /tmp && mkdir -p {classes} && ' \
                 f'mount --no-canonicalize --bind /proc/self/fd/3 {classes} && cd / && exec "$@"'
    outer = start("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh", *java("Service")).ready()
    pid = int(run("pgrep", "-P", outer.pid).stdout)
    assert outer.service_pid == 1 and row_of(pid)["title"] == "Service"


def test_on_a_terminal_it_sorts_follows_the_width_and_quits(start, tmp_path):
    first, second = (start(*java("Service")).ready() for _ in range(2))
    second.tell("allocate 300")

    def tmux(*arguments):
        return run(tool("tmux"), "-u", "-S", tmp_path / "tmux", *arguments).stdout

    def screen_with(text):
        return until(lambda: text in (screen := tmux("capture-pane", "-p")) and screen, text)

    def order(screen):
        return [int(pid) for pid in re.findall(r"^ *(\d+) .* Service \(HotSpot", screen, re.MULTILINE)]

    tmux("new-session", "-d", "-x", 170, "-y", 20, f"{GCTAP} top {first.pid} {second.pid}; echo status $?; sleep 60")
    try:
        screen_with("LIMIT  PROGRAM")
        tmux("send-keys", "n")
        assert order(screen_with("by PAUSES")) == [second.pid, first.pid]
        tmux("send-keys", "p")
        assert order(screen_with("by PID")) == sorted([first.pid, second.pid])
        tmux("resize-window", "-x", 60, "-y", 20)
        assert len(order(screen_with("HEAP  PROGRAM"))) == 2
        tmux("send-keys", "q")
        assert "PROGRAM" not in screen_with("status 0")
    finally:
        tmux("kill-server")
