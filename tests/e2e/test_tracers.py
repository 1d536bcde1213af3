"""Each tracer's own figures, on a real JVM, against an oracle outside gctap."""
import os
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import FIVE, GCTAP, JDKS, gctap, java, jdk, on_jdks, records, run, summary, the, tool, trace, until
from jvm_log import assert_pauses_match, find, logging, pauses_ms, safepoints_ms, within

ODD_NAME = "</a>\"&' \x1b[31m café \U0001F600 " + "long " * 20 + "end"


def straggler(collector, *flags, version=None):
    return java("-XX:-UseCountedLoopSafepoints", "-Xbatch", *flags, "Straggler", collector=collector, version=version)


@pytest.mark.parametrize("version", JDKS)
def test_cards_equal_g1s_own_for_each_worker(version):
    tags = "gc+phases=debug,gc+phases+task=trace,gc+refine+stats=debug"
    flags = "-XX:ParallelGCThreads=3", "-XX:-UseDynamicNumberOfGCThreads", "-XX:G1UpdateBufferSize=16"
    trace("cardcleaning", java(logging(tags), *flags, "-Dexplicit=0", "Churn", version=version))
    logged = {}
    for cycle, row in find(r"GC\((\d+)\) +Scanned Cards:.*\n.*GC\(\d+\) +([-\d ]+)$"):
        for worker, cards in enumerate(row.split()):
            if cards != "-":
                logged[int(cycle), worker] = logged.get((int(cycle), worker), 0) + int(cards)
    reports = records("cardcleaning", "cards")
    assert {(r["cycle"], worker["id"]): worker["cards"] for r in reports for worker in r["workers"]} == logged
    assert sum(r["cards"] for r in reports) == sum(logged.values()) > 1000

    refined = find(r"GC\((\d+)\) Concurrent refinement: .*refined: (\d+)")
    assert [(r["cycle"], r["cards"]) for r in records("cardcleaning", "refinement")] == \
        [(int(cycle), int(cards)) for cycle, cards in refined] != []


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("collector", ["Serial", "Parallel"])
def test_dirty_cards_are_those_that_the_program_dirtied(version, collector):
    trace("cardcleaning", java("-XX:MaxTenuringThreshold=0", "Cards", version=version, collector=collector))
    counts = [report["cards"] for report in records("cardcleaning", "cards")]
    assert {report["counted"] for report in records("cardcleaning", "cards")} == {"dirty cards"}
    # The workload's last collection follows stores to 3,000 cards. The JVM's own objects add a few.
    assert 3000 <= counts[-1] <= 3050


@pytest.mark.parametrize("version, collector", on_jdks((17, "G1"), (21, "Parallel"), (25, "Z"), (25, "Shenandoah")))
def test_allocctx_adds_up_to_each_threads_own_count(version, collector):
    done = trace("allocctx", java("Allocators", version=version, collector=collector))
    own = {name: int(count) for count, name in map(str.split, done.stdout.splitlines()[1:])}
    for name in "brief", "steady", "greedy":
        reported = sum(r["allocated_bytes"] for r in records("allocctx", "allocator") if r.get("thread") == name)
        assert reported == pytest.approx(own[name], rel=0.02)


@pytest.mark.parametrize("version, collector", on_jdks((17, "G1"), (17, "Serial"), (21, "G1"), (25, "Serial")))
def test_verbose_names_the_last_thread_to_stop(version, collector):
    gctap("run", "-t", "verbose", "-o", "out", "--", *straggler(collector, version=version))
    document = the(list(Path("out").glob("verbose-*.xml")))
    run(tool("xmllint"), "--noout", document)
    slowest = max(ElementTree.parse(document).iterfind("sys/time[@exclusiveaccessms]"),
                  key=lambda time: float(time.get("exclusiveaccessms")))
    assert slowest.get("lastthreadname") == "straggler"
    assert 0 < float(slowest.get("meanexclusiveaccessms")) <= float(slowest.get("exclusiveaccessms"))


def test_a_threads_name_stays_whole_and_stays_text(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    trace("verbose", straggler("Serial", f"-Dname={ODD_NAME}"), "--record", "run.gctap")
    assert ODD_NAME in {pause.get("last_thread") for pause in records("verbose", "pause")}
    document = ElementTree.fromstring(gctap("replay", "-t", "verbose", "run.gctap").stdout)
    assert ODD_NAME.replace("\x1b", "\\x1b") in {time.get("lastthreadname") for time in document.iter("time")}


def test_stopped_time_shows_what_the_gc_log_hides():
    trace("summary,mmu", straggler("Serial", logging()))
    assert_pauses_match()
    stops = safepoints_ms()
    assert summary()["stopped_ms"] == within(sum(stops), len(stops))
    assert summary()["stopped_ms"] > sum(pauses_ms()) + 100
    windows = {window["window_ms"]: window for window in records("mmu", "mmu")[-1]["windows"]}
    assert windows[100]["percent"] == 0
    # The worst 100 ms hold the longest pause, and at most all of them. A millisecond is one percent.
    assert 100 - sum(pauses_ms()) - 0.1 <= windows[100]["gc_only_percent"] <= max(0, 100 - max(pauses_ms())) + 0.1


@pytest.mark.parametrize("version", JDKS)
def test_extended_gives_g1s_remembered_set_and_buffers(version):
    command = java(logging("gc+tlab=debug,gc+remset=debug"), "-Dexplicit=0", "Churn", version=version)
    trace("verbose", command, "-s", "verbose.extended=true")
    pauses = {pause["cycle"]: pause for pause in records("verbose", "pause") if pause["kind"] == "young"}
    totals = [row for row in find(r"GC\((\d+)\) TLAB totals: .*refills: (\d+) .*slow allocs: (\d+)")
              if int(row[0]) in pauses]
    assert len(totals) > 3
    for cycle, refills, outside in totals:
        assert (pauses[int(cycle)]["buffer_count"], pauses[int(cycle)]["outside_count"]) == (int(refills), int(outside))
    for cycle, cards in find(r"GC\((\d+)\) Visited cards (\d+)"):
        assert int(cycle) not in pauses or pauses[int(cycle)]["remembered_set"] == int(cards)
    # Eden holds the buffers, and those of the workload's kilobyte blocks that did not fit in one.
    for pause in pauses.values():
        eden = the([space for space in pause["spaces"] if space["name"] == "eden"])
        assert pause["buffer_bytes"] + 1024 * pause["outside_count"] == pytest.approx(eden["before_bytes"], abs=2 << 20)


@pytest.mark.parametrize("version", JDKS)
def test_g1s_heap_before_a_pause_has_the_region_that_was_being_filled(version):
    trace("verbose", java(logging(), "-XX:G1HeapRegionSize=32m", "-Dmb=120", "-Dexplicit=6", "Churn", heap="512m",
                          version=version))
    logged = [int(before) for before in find(r"Pause (?:Young|Full).* (\d+)M->")]
    assert len(logged) >= 6
    assert [pause["heap_before_bytes"] >> 20 for pause in records("verbose", "pause")] == logged


def test_numa_adds_up_to_the_heaps_regions_and_the_jvms_threads(start):
    flags = "-XX:G1HeapRegionSize=1m", "-XX:-UseDynamicNumberOfGCThreads", "-XX:-UseDynamicNumberOfCompilerThreads"
    command = java(*flags, "-Xms24m", logging(), "Service", heap="100m")
    service = start(GCTAP, "run", "-t", "numa", "-o", "out", "--format", "json", "--", *command).ready()
    service.tell("threads 20")
    tasks = list(Path(f"/proc/{service.service_pid}/task").iterdir())
    gc_threads = [task for task in tasks if re.match("GC Thread|G1 |VM Thread", (task / "comm").read_text())]

    def last_report_counts_every_thread():
        service.tell("gc")
        nodes = records("numa", "node")
        nodes = [node for node in nodes if (node["cycle"], node["at"]) == (nodes[-1]["cycle"], "end")]
        return sum(node["threads"] for node in nodes) == len(tasks) and nodes

    nodes = until(last_report_counts_every_thread)
    assert sum(node["gc_threads"] for node in nodes) == len(gc_threads)
    assert sum(node["regions"] for node in nodes) == 100
    assert sum(node["committed"] for node in nodes) == int(the(find(rf"GC\({nodes[0]['cycle']}\) Pause .*\((\d+)M\)")))


def test_mmu_reports_each_cycle_and_samples_on_its_timer(start):
    service = start(GCTAP, "run", "-t", "mmu", "-s", "mmu.interval=200ms", "--", *java("Service")).ready()
    service.tell("gc")
    # A tick that gctap misses on a busy machine is not made up, so some samples can cover more than one interval.
    until(lambda: service.stderr().count("during most recent 0.2s\n") >= 3, "three periodic samples")
    assert service.finish() == 0
    text = service.stderr()
    assert len(re.findall(r"^At end of Full GC: GCU: [\d.]+%, MU: [\d.]+% during period of [\d.]+s$", text, re.M)) == 1
    assert re.search(r"^Periodic Sample: GCU = [\d.]+%, MU = [\d.]+% during most recent 0\.2s$", text, re.M)
    assert re.search(r"^MMU: 2ms/[\d.]+%, 5ms/", text, re.M)


def test_usable_processors_follow_affinity():
    trace("mmu", [tool("taskset"), "-c", min(os.sched_getaffinity(0)), *java("-Dmb=50", "Churn")])
    assert {cycle["processors"] for cycle in records("mmu", "cycle")} == {1}


def test_a_second_reader_of_cards_takes_nothing_from_the_first():
    trace("cardcleaning,verbose", java("Cards", collector="Serial"), "-s", "verbose.extended=true")
    assert records("verbose", "pause")[-1]["remembered_set"] == records("cardcleaning", "cards")[-1]["cards"] >= 3000


WORK = {
    "numa": ["regions", "placement"],
    "allocctx": ["regions", "placement"],
    "cardcleaning": ["task", "refine"],
    "mmu": ["cpu_sample", "CPU time"],
    "verbose": ["safepoint"],
}


@pytest.mark.parametrize("on", [[name] for name in WORK] + [[]], ids=str)
def test_a_tracer_that_the_yaml_turns_off_costs_nothing(start, on):
    entries = [f"  - {{name: {name}, enabled: {name in on}, output: out/%n}}" for name in FIVE.split(",")]
    Path("gctap.yaml").write_text("\n".join(["plugins:", "  - {name: summary, output: out/%n}", *entries]))
    service = start(GCTAP, "run", "-c", "gctap.yaml", "--stats", "--", *java("Service")).ready()
    service.tell("allocate 100")
    outputs = run(jdk() / "bin/jcmd", service.service_pid, "VM.log", "list").stdout
    assert service.finish() == 0

    assert sorted(file.name for file in Path("out").iterdir()) == sorted(["summary", *on])
    stats = the(re.findall(r"process \d+: .*", service.stderr()))
    counted = re.findall(r"(?:regions|cpu_sample) [1-9]|[1-9]\d* (?:samples of CPU time|of placement)", stats)
    tags = re.findall(r"\S+?=(?:debug|trace)", the(re.findall(r"/proc/self/gctap.*", outputs)).replace(",", " "))
    evidence = " ".join(tags + counted)
    done = {work for works in WORK.values() for work in works if work in evidence}
    assert done == {work for name in on for work in WORK[name]}
