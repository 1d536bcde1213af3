"""HotSpot's settings, memory outside the heap, failures, promotion, phases and waits, against the JVM's own word."""
import fcntl
import os
import re
import threading
import time
from pathlib import Path

import pytest

from harness import GCTAP, JDKS, gctap, java, jdk, needs_jdk, on_jdks, run, the, until
from jvm_events import events, line_of, own_frame
from jvm_log import GENERATIONAL_SHENANDOAH

HEAP, METADATA, DIRECT, NATIVE = 1, 2, 3, 4
USER, RUNTIME = 1, 2
LIMITS = "-XX:MaxDirectMemorySize=8m", "-XX:MaxMetaspaceSize=16m"
FAILURES = {"heap": HEAP, "metaspace": METADATA, "direct": DIRECT, "thread": NATIVE}


@pytest.fixture
def tapped(tap):
    def trace(hooks, details, command, **options):
        return gctap("run", "-t", tap(hooks, details), "-o", "out", "--", *command, **options)
    return trace


@pytest.mark.parametrize("version", JDKS)
def test_settings_are_the_jvms_final_flags(tapped, version):
    given = "-XX:+PrintFlagsFinal", "-XX:SurvivorRatio=5", "-XX:+DisableExplicitGC", "-version"
    printed = tapped("", "", java(*given, version=version, heap="65m")).stdout
    final = dict(re.findall(r"^ *\w+ (\w+) += (\S+)", printed, re.M))
    settings = {each["name"]: each for each in the(events("process_start"))["settings"]}
    assert len(settings) >= 23
    for name, setting in settings.items():
        number = int({"true": "1", "false": "0"}.get(final[name], final[name]))
        assert setting.get("number", setting.get("text")) == (number if number < 2 ** 63 else "unlimited"), name
    assert {name for name, setting in settings.items() if setting["chosen_by"] == USER} == {
        "UseG1GC", "MaxHeapSize", "InitialHeapSize", "SurvivorRatio", "DisableExplicitGC"}


def test_a_collector_that_the_jvm_chose_is_marked_so(tapped):
    tapped("", "", [java()[0], "-XX:ActiveProcessorCount=1", "-version"])
    assert [(each["name"], each["chosen_by"]) for each in the(events("process_start"))["settings"]
            if re.fullmatch("Use.*GC", each["name"])] == [("UseSerialGC", RUNTIME)]


@pytest.mark.parametrize("version, collector", on_jdks((17, "G1"), (17, "Z"), (17, "Shenandoah"), (21, "Serial"),
                                                       (25, "G1"), (25, "Z"), (25, "Parallel")))
def test_memory_use_is_what_the_jvms_beans_say(tapped, version, collector):
    # The JIT would add its profiles to metaspace between the collection and the bean's reading.
    done = tapped("memory_use", "", java("-Xcheck:jni", "-Xint", *LIMITS, "Troubles", "gauges", version=version,
                                         collector=collector))
    metaspace, direct, finalizers, classes = map(int, done.stdout.split())
    last = events("memory_use")[-1]
    assert (last["direct_bytes"], last["pending_finalizers"]) == (direct, finalizers)
    assert (last["direct_limit_bytes"], last["metadata_limit_bytes"]) == (8 << 20, 16 << 20)
    assert last["classes"] == pytest.approx(classes, abs=10)
    assert last["metadata_bytes"] == pytest.approx(metaspace, rel=0.1)


def failures():
    return [(each["memory"], "fatal" in each, each["thread"], own_frame(each.get("stack", [])))
            for each in events("out_of_memory") if each["thread"] == "culprit"]


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("memory", FAILURES)
@pytest.mark.parametrize("fate", ["die", "survive"])
def test_running_out_of_memory_is_fatal_only_if_it_ends_the_thread(tapped, version, memory, fate):
    tapped("out_of_memory", "stacks", java(*LIMITS, "Troubles", fate, memory, version=version, heap="32m"))
    first = FAILURES[memory], False, "culprit", ("Troubles.exhaust", line_of("Troubles", memory))
    assert failures()[0] == first
    assert [each for each in failures() if each[1]] == ([(first[0], True, *first[2:])] if fate == "die" else [])


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("flags", [[], ["-Xlog:disable", "-Xlog:all=warning:stderr", "-Xlog:all=error:stdout:none"]])
def test_running_out_of_memory_adds_nothing_to_the_programs_output(tapped, version, flags):
    command = java(*flags, *LIMITS, "Troubles", "survive", "heap", version=version, heap="32m")
    traced, bare = tapped("out_of_memory", "stacks", command), run(*command)
    assert traced.stdout == bare.stdout and failures()
    assert re.sub("Lambda.*", "", traced.stderr) == re.sub("Lambda.*", "", bare.stderr)


def test_watching_for_that_keeps_the_users_decorators(tapped):
    command = java("-Xlog:gc:stdout:pid", *LIMITS, "Troubles", "survive", "heap", heap="32m")
    assert re.search(r"^\[\d+\] GC\(1\) ", tapped("out_of_memory", "", command).stdout, re.MULTILINE)


@pytest.mark.parametrize("version, collector", on_jdks((17, "Serial"), (17, "Z"), (25, "G1")))
def test_a_heap_too_full_for_the_handler_is_fatal_too(tapped, version, collector):
    command = java("Troubles", "die", "full", version=version, collector=collector, heap="8m")
    tapped("out_of_memory", "", command, status=None)
    assert [each for each in failures() if each[1]] == [(HEAP, True, "culprit", None)]


def test_the_probes_own_thread_is_not_reported_and_a_thread_of_the_same_name_is(tap, start):
    """A new plugin makes the probe give the JVM a command, for which there is no room."""
    config = f"plugins:\n  - {{path: {tap('out_of_memory')}}}\n"
    Path("c.yaml").write_text(config)
    service = start(GCTAP, "run", "-c", "c.yaml", "-o", "out", "--",
                    *java("-Xint", "-XX:-UseTLAB", "Service", heap="8m")).ready()
    service.tell("rename gctap")
    service.tell("fill", answered=False)
    assert service.process.stdout.readline() == "full\n"
    Path("c.yaml").write_text(config + "  - cardcleaning\n")
    until(lambda: any("heap was too full" in log.read_text() for log in Path("out").glob("cardcleaning-*")))
    assert service.finish() == 0
    assert the(events("out_of_memory"))["thread"] == "gctap"


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("memory", ["heap", "metaspace"])
def test_a_jvm_that_exits_on_the_error_reports_it_first(tapped, version, memory):
    command = java("-XX:+ExitOnOutOfMemoryError", *LIMITS, "Troubles", "survive", memory, version=version, heap="32m")
    assert "Terminating due to" in tapped("out_of_memory", "stacks", command, status=3).stdout
    assert failures() == [(FAILURES[memory], True, "culprit", ("Troubles.exhaust", line_of("Troubles", memory)))]


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_promoted_bytes_and_the_tenuring_threshold(tapped, version, collector):
    flags = "-Xmn8m", "-XX:MaxTenuringThreshold=1", "-XX:InitialTenuringThreshold=1"
    done = tapped("pause_end", "", java(*flags, "Troubles", "promote", version=version, collector=collector))
    full = the([pause for pause in events("pause_end") if pause["kind"] == "full"])
    pauses = [pause for pause in events("pause_end") if pause["time"] > full["time"]]
    assert sum(pause["promoted_bytes"] for pause in pauses) == pytest.approx(int(done.stdout), rel=0.02)
    assert {pause["tenuring_threshold"] for pause in pauses} == {1}


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("collector, name", [("Serial", "Phase 3: Adjust pointers"), ("Parallel", "Compaction Phase"),
                                             ("G1", "Phase 3: Adjust pointers")])
def test_phases_are_those_of_the_jvms_log(tapped, version, collector, name):
    tapped("pause_end", "phases", java("-Xlog:gc+phases:file=gc.log", "Troubles", "ask", version=version,
                                       collector=collector))
    logged = [float(ms) for ms in re.findall(rf"{name} ([\d.]+)ms", Path("gc.log").read_text())]
    ours = [phase["duration"] / 1e6 for pause in events("pause_end") for phase in pause.get("phases", [])
            if phase["name"] == name]
    assert len(logged) == 3 and ours == pytest.approx(logged, abs=0.001)


def stopped_share(part):
    pauses = events("pause_end")
    return sum(pause[part] for pause in pauses) / sum(pause["stopped"] - pause["time_to_stop"] for pause in pauses)


@pytest.mark.parametrize("version", JDKS)
def test_a_pause_that_waits_to_write_its_log_is_blocked(tapped, version):
    os.mkfifo("log")
    slept = []

    def read_slowly():
        with open("log", "rb", buffering=0) as fifo:
            fcntl.fcntl(fifo, fcntl.F_SETPIPE_SZ, 4096)
            while fifo.read(4096):
                slept.append(time.sleep(0.1))

    reader = threading.Thread(target=read_slowly, daemon=True)
    reader.start()
    tapped("pause_end", "pause_waits", java("-Xlog:gc*=debug:file=log::filecount=0", "-Xmn4m", "-Dmb=12", "-Dlive=1",
                                            "Churn", version=version))
    assert stopped_share("blocked") > 0.5
    assert all("major_faults" in pause for pause in events("pause_end"))


def test_a_pause_that_shares_its_processor_waits_for_it(tapped, start):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0))
    for _ in range(3):
        start(*pinned, "sh", "-c", "while :; do :; done")
    tapped("pause_end", "pause_waits", [*pinned, *java("-Dmb=60", "-Dexplicit=6", "Churn", collector="Serial")])
    assert stopped_share("cpu_wait") > 0.5
    assert stopped_share("blocked") < 0.1


def test_waits_are_unavailable_when_the_log_is_written_late(tapped):
    tapped("pause_end", "pause_waits", java("-Xlog:async", "Churn"))
    assert "-Xlog:async" in the(events("unavailable"))["reason"]
    assert not any("blocked" in pause for pause in events("pause_end"))


@needs_jdk(25)
@pytest.mark.parametrize("collector", ["Z", GENERATIONAL_SHENANDOAH])
def test_a_concurrent_cycle_gives_its_generations(tapped, collector):
    tapped("cycle_end", "", java("-Xlog:gc*:file=gc.log", "-Dexplicit=3", "Churn", version=25, collector=collector,
                                 heap="128m"))
    ours = [space["used_bytes"] for cycle in events("cycle_end") for space in cycle.get("spaces", [])
            if space["name"] == "old"]
    log = Path("gc.log").read_text()
    if collector == "Z":
        row = r"O: Old Generation Statistics:.*?O: +Used:(?: +\d+M \(\d+%\)){3} +(\d+)M"
        logged = [int(size) << 20 for size in re.findall(row, log, re.S)]
    else:
        logged = [int(size) << 10 * "BKM".index(unit)
                  for size, unit in re.findall(r"At end of .*? Old generation used: (\d+)([BKM])", log)]
    # ZGC logs this table for its major cycles alone. Shenandoah can exit in the middle of the last cycle that it logs.
    assert max(logged) in ours if collector == "Z" else max(ours) > 0 and set(ours) <= set(logged)


@pytest.mark.parametrize("version", JDKS)
def test_the_main_thread_keeps_its_name_when_it_dies_of_a_heap_that_stays_full(tapped, version):
    Path("Hoard.java").write_text("class Hoard { static Object kept; public static void main(String[] none) {"
                                  " for (;;) kept = new Object[] {kept}; } }")
    run(jdk() / "bin/javac", "--release", "17", "Hoard.java")
    tapped("out_of_memory", "", [jdk(version) / "bin/java", "-XX:+UseG1GC", "-Xmx8m", "Hoard"], status=1)
    assert {each["thread"] for each in events("out_of_memory")} == {"main"}
