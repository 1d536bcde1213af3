"""Every tracer on every collector of every JDK, against that JVM's own log of the same run."""
import re
from datetime import datetime
from pathlib import Path

import pytest

from harness import FIVE, JDKS, java, records, summary, trace
from jvm_log import EVERY_COLLECTOR, assert_pauses_match, find, logging, safepoints_ms, within
from runtimes import cpu_ms

HEAP_MB = 96
MB = 1 << 20
# The collectors that hold up single threads when memory is short.
STALLING = "Z", "Shenandoah"
GC_THREAD = re.compile(r"VM Thread|(Par)?GC Thread|G1 |[XZ][A-Z]|RuntimeWorker|Shenandoah")


@pytest.mark.parametrize("version, collector", EVERY_COLLECTOR)
def test_figures_match_the_jvms_own(version, collector):
    command = java(logging("gc+stats,gc+jni=debug"), "-Dlive=35", "TimedChurn", version=version,
                   collector=collector, heap=f"{HEAP_MB}m")
    done = trace(f"summary,{FIVE}", command, "-s", "verbose.extended=true", "-s", "allocctx.cycles=all")
    assert (done.stdout, done.stderr) == ("done\n", "")

    assert_pauses_match()
    stops = safepoints_ms()
    assert summary()["stopped_ms"] == within(sum(stops), len(stops))
    assert summary()["stops"]["count"] >= len(find('Safepoint "ThreadDump"')) == 3
    assert summary()["events_lost"] == 0
    check_stalls()
    assert collector.startswith(STALLING) or ("stalls" in summary()) == bool(logged_stalls_ms())
    check_occupancy()
    check_regions()
    check_cycles()
    check_gc_cpu()


@pytest.mark.parametrize("version, collector", [case for case in EVERY_COLLECTOR if case[1].startswith(STALLING)])
def test_stalls_that_must_happen_match_the_jvms_own(version, collector):
    trace("summary", java(logging("gc+stats"), "Oversized", version=version, collector=collector))
    assert logged_stalls_ms()
    check_stalls()


def logged_stalls_ms():
    """A stall that the log gives a cycle's number is a GC worker's, and holds up no thread of the program."""
    stalls = find(r"\] (?:Allocation|Relocation) Stall \(.*\) ([\d.]+)ms$")
    # From JDK 25, a thread checks for JNI critical sections before a pause, which takes long on a busy machine.
    stalls += find(r"Thread blocked to start GC\. Resumed after ([1-9]\d*)ms")
    return [float(ms) for ms in stalls + find(r" ([1-9]\d*) of +\d+ ms \(.*%\): [^<]")]


def check_stalls():
    logged = logged_stalls_ms()
    stalls = summary().get("stalls", {"count": 0, "total_ms": 0})
    assert (stalls["count"], stalls["total_ms"]) == (len(logged), pytest.approx(sum(logged), abs=0.01))


def check_occupancy():
    """The log rounds down to megabytes."""
    pauses = {pause["cycle"]: pause for pause in records("verbose", "pause")}
    logged = find(r"GC\((\d+)\) Pause (?:Young|Full|Degenerated).* (\d+)M->(\d+)M\((\d+)M\)")
    for cycle, before, after, total in logged:
        pause = pauses[int(cycle)]
        assert pause["heap_before_bytes"] / MB == pytest.approx(int(before), abs=2), pause
        assert pause["heap_after_bytes"] / MB == pytest.approx(int(after), abs=2), pause
        assert pause["heap_total_bytes"] / MB == pytest.approx(int(total), abs=1), pause
    assert all(0 < pause["heap_after_bytes"] <= pause["heap_total_bytes"] <= HEAP_MB * MB for pause in pauses.values())


def check_regions():
    moments = {}
    for node in records("numa", "node"):
        moments.setdefault((node["cycle"], node["at"], node["t_ms"]), []).append(node)
    assert {at for _, at, _ in moments} == {"start", "end"}
    for nodes in moments.values():
        assert all(node["regions"] >= node["committed"] >= node["free"] for node in nodes)
        assert 0 < sum(node["gc_threads"] for node in nodes) < sum(node["threads"] for node in nodes)

    # What a context's regions hold is what the spaces hold, which the probe reads from other structures.
    # A young collection empties eden, though the allocation that failed may be there by the pause's end.
    used = {}
    for context in records("allocctx", "context"):
        if context["at"] == "end" and context["name"] != "eden":
            used[context["t_ms"]] = used.get(context["t_ms"], 0) + context["used_bytes"]
    for pause in records("verbose", "pause"):
        spaces = [space["after_bytes"] for space in pause["spaces"]
                  if space["name"] != "eden" and "after_bytes" in space]
        if pause["kind"] in ("young", "mixed", "full") and pause["t_ms"] in used and spaces:
            assert used[pause["t_ms"]] / MB == pytest.approx(sum(spaces) / MB, abs=2), pause
    assert 30 * MB < max(used.values()) <= HEAP_MB * MB


def check_cycles():
    cycles = records("mmu", "cycle")
    assert {cycle["cycle"] for cycle in cycles} <= {int(number) for number in find(r"GC\((\d+)\)")}
    measured = [cycle for cycle in cycles if cycle["period_ms"] > 0]
    assert all(cycle["gcu_percent"] >= 0 and cycle["mu_percent"] >= 0 for cycle in measured)


def gc_threads_ms(file):
    threads = [line.split(" ", 2) for line in Path(file).read_text().splitlines()]
    return sum(int(nanoseconds) for nanoseconds, _, name in threads if GC_THREAD.match(name)) / 1e6


def check_gc_cpu():
    """GCU adds up to the kernel's count for the GC threads, which the workload read around its last collection."""
    # The time of an old-marking increment is also in the cycle that follows it.
    cycles = [cycle for cycle in records("mmu", "cycle") if "OLD" not in cycle["kind"]]
    # Cycles can end after the second reading. A concurrent collector starts some by itself, and generational
    # Shenandoah's System.gc() can return after one of those, before its own has begun.
    read_at = int(Path("cpu-after-time.txt").read_text()) / 1000
    cycles = [cycle for cycle in cycles if datetime.fromisoformat(cycle["time"]).timestamp() < read_at]
    before, after = gc_threads_ms("cpu-before.txt"), gc_threads_ms("cpu-after.txt")
    print("GC threads' milliseconds before, by GCU and after:", before, cpu_ms("gcu_percent", cycles), after)
    assert 0 < 0.98 * before <= cpu_ms("gcu_percent", cycles) <= 1.02 * after


@pytest.mark.parametrize("collector, threads", [("G1", 0), ("G1", 100), ("Z", 0), ("Shenandoah", 0)])
def test_figures_hold_when_the_probe_does_least_inside_pauses(collector, threads):
    command = java(logging(), "-Dlive=35", f"-Dthreads={threads}", "TimedChurn", version=JDKS[-1], collector=collector,
                   heap=f"{HEAP_MB}m")
    trace("summary,mmu", command)
    assert_pauses_match()
    assert summary()["events_lost"] == 0
    assert summary()["allocated_bytes"] == pytest.approx(int(Path("allocated.txt").read_text()), rel=0.02)
    check_cycles()
    check_gc_cpu()
