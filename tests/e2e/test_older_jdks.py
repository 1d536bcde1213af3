"""JDK 8 and 11, live, against their own logs and beans."""
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import (FIVE, GCTAP, ROOT, gctap, java, jdk, other_version, parse_records, records, run, summary, the,
                     trace, until)
from jdk8 import COLLECTORS
from jvm_events import events, line_of, own_frame
from jvm_log import within

pytestmark = other_version
VERSIONS = 8, 11
LOGGING = {8: ["-Xloggc:gc.log", "-XX:+PrintGCDetails", "-XX:+PrintGCApplicationStoppedTime"],
           11: ["-Xlog:gc*,safepoint:gc.log::filecount=0"]}
MEGABYTE = 1 << 20
USER = 1


def older(version, collector, *arguments):
    return java("-Xmn8m", *LOGGING[version], *arguments, version=version,
                collector=COLLECTORS[collector], heap="48m")


def replayed(kind):
    return parse_records(gctap("replay", "-t", "summary,verbose", "--format", "json", "gc.log").stdout, kind)


def names_of(pauses):
    """On JDK 8, a mixed pause that fails and frees no old region cannot be told from a young one."""
    return [("young" if pause["kind"] == "mixed" and pause.get("evacuation_failed") else pause["kind"],
             pause.get("cause")) for pause in pauses]


def site(errand, function="run"):
    return f"Errands.{function}", line_of("Errands", errand)


@pytest.mark.parametrize("collector", COLLECTORS)
@pytest.mark.parametrize("version", VERSIONS)
def test_pauses_are_those_of_the_log_and_of_the_beans(version, collector):
    done = trace(f"summary,doctor,{FIVE}", older(version, collector, "-Dlive=16", "CountedChurn"))
    assert re.sub(".*UseConcMarkSweepGC was deprecated.*\n", "", done.stderr) == ""
    live, logged = records("verbose", "pause"), replayed("pause")
    assert summary()["pauses"]["count"] == len(live) == len(logged) > 20
    assert names_of(live) == names_of(logged)
    assert (summary()["runtime"], summary()["collector"]) == ("HotSpot", collector)
    assert f"(build {summary()['version']})" in run(jdk(version) / "bin/java", "-version").stderr
    assert summary()["events_lost"] == 0

    # The log of JDK 11 is in whole megabytes, and G1's of JDK 8 in tenths of them.
    precision = MEGABYTE if version == 11 else MEGABYTE // 10 if collector == "G1" else 1024
    for ours, theirs in zip(live, logged):
        if ours["kind"] in ("young", "mixed", "full") and "heap_after_bytes" in ours:
            assert ours["heap_after_bytes"] == pytest.approx(theirs["heap_after_bytes"], abs=precision)
    stops = [float(seconds) * 1000 for seconds in re.findall(r"were stopped: ([\d.]+)", Path("gc.log").read_text())]
    assert summary()["stopped_ms"] == within(sum(stops), len(stops))

    beans = {name: int(count) for count, name in re.findall(r"^collections (\d+) (.*)", done.stdout, re.MULTILINE)}
    young = the([count for name, count in beans.items() if re.search("Copy|Scavenge|ParNew|Young", name)])
    kinds = Counter(pause["kind"] for pause in live)
    # Serial and CMS count a young collection that goes on as a full one twice.
    nested = names_of(live).count(("full", "Allocation Failure")) if collector in ("Serial", "CMS") else 0
    assert young - nested <= kinds["young"] + kinds["mixed"] <= young
    # CMS also counts each concurrent cycle that it finishes or gives up.
    assert kinds["full"] <= sum(beans.values()) - young <= kinds["full"] + kinds["initial mark"]

    assert the(records("doctor", "verdict"))
    for tracer in "numa", "allocctx", "mmu":
        assert {record["type"] for record in records(tracer)} - {"unavailable"}
        assert not records(tracer, "unavailable")


@pytest.mark.parametrize("collector, flags", [
    ("CMS", ["-XX:+ExplicitGCInvokesConcurrent", "-XX:+CMSScavengeBeforeRemark", "-XX:+PrintHeapAtGC"]),
    ("G1", ["-XX:+ExplicitGCInvokesConcurrent", "-XX:-UsePerfData"])])
def test_jdk_8s_concurrent_cycles_hold_their_pauses(tap, collector, flags):
    gctap("run", "-t", tap("pause_end cycle_end"), "-o", "out", "--",
          *older(8, collector, *flags, "-Dmb=30", "-Dlive=4", "CountedChurn"))
    pauses = events("pause_end")
    assert [pause["kind"] for pause in pauses] == [pause["kind"] for pause in replayed("pause")]
    held = [[pause["kind"] for pause in pauses if pause["cycle"] == cycle["cycle"]]
            for cycle in events("cycle_end") if cycle["kind"] == "concurrent"]
    assert held[:2] == [["initial mark", "remark"] if collector == "CMS" else ["remark", "cleanup"]] * 2


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_and_lines_are_named(tap, version):
    hooks = "cycle_end pause_end stop out_of_memory memory_use threads allocation_sample"
    errands = "dump", "collect", "dawdle", "allocate", "buffer", "hoard"
    command = older(version, "G1", "-Xcheck:jni", "-Xbatch", "-XX:-UseCountedLoopSafepoints", "Errands")
    done = gctap("run", "-t", tap(hooks, "stacks last_thread requester sampling"), "-o", "out", "--", *command,
                 input="\n".join(errands))
    assert done.stdout.splitlines()[1:] == [f"ok {errand}" for errand in errands]

    asked = the([cycle for cycle in events("cycle_end") if cycle.get("cause") == "System.gc()"])
    assert (asked["requester"], own_frame(asked["requester_stack"])) == ("collect", site("collect"))
    late = [stop for stop in events("stop") if stop.get("last_thread") == "dawdle" and stop["time_to_stop"] > 5e6]
    assert any(site("dawdle", "dawdle") in [(frame["function"], frame["line"]) for frame in stop["last_stack"][:2]]
               for stop in late), late
    assert [(failure["thread"], own_frame(failure["stack"])) for failure in events("out_of_memory")
            if failure.get("fatal")] == [("hoard", site("hoard"))]
    assert events("memory_use")[-1]["direct_bytes"] == 3 * MEGABYTE
    allocated = {thread["name"]: thread["allocated_bytes"] for each in events("threads") for thread in each["threads"]}
    assert allocated["allocate"] == pytest.approx(64 * MEGABYTE, rel=0.01)
    settings = {each["name"]: (each.get("number"), each.get("chosen_by"))
                for each in the(events("process_start"))["settings"]}
    assert (settings["UseG1GC"], settings["UseCountedLoopSafepoints"]) == ((1, USER), (0, USER))
    assert settings["MaxHeapSize"][0] == 48 * MEGABYTE

    assert any(pause.get("evacuation_failed") for pause in events("pause_end"))
    assert [bool(pause.get("evacuation_failed")) for pause in events("pause_end")] == [
        bool(pause.get("evacuation_failed")) for pause in replayed("pause")]
    if version == 11:
        dump = [stop for stop in events("stop") if stop["operation"] == "ThreadDump"][0]
        assert (dump["requester"], own_frame(dump["requester_stack"])) == ("dump", site("dump"))
        assert site("allocate") in {own_frame(cycle.get("requester_stack", [])) for cycle in events("cycle_end")}
        assert site("allocate") in {own_frame(sample.get("stack", [])) for sample in events("allocation_sample")}


@pytest.mark.parametrize("version, collector, first", [
    (8, "Parallel", "unname"), (8, "G1", "unname"), (11, "CMS", "dump")])
def test_attach_sees_the_pauses_between_its_start_and_end(tap, start, version, collector, first):
    service = start(*older(version, collector, "Errands")).ready()
    service.tell(first)
    for folder in "out", "again":
        # With eden empty, attaching cannot itself start a collection.
        service.tell("collect")
        before = len(replayed("pause"))
        attached = start(GCTAP, "attach", "-t", tap("pause_end cpu_sample"), "-o", folder, service.pid)
        until(lambda: "attached to" in attached.stderr() or attached.process.poll() is not None)
        service.tell("allocate")
        service.tell("collect")
        # JVMTI does not report this collection on JDK 8.
        run(jdk(version) / "bin/jmap", "-histo:live", service.pid)
        attached.process.send_signal(signal.SIGINT)
        assert attached.process.wait(60) == 0
        pauses = events("pause_end", folder)
        assert names_of(pauses) == names_of(replayed("pause")[before:])
        assert ("full", "Heap Inspection Initiated GC") in names_of(pauses)
        assert not events("unavailable", folder)
        assert all(pause["gc_cpu"] > 0 for pause in pauses if pause.get("cause") != "Heap Inspection Initiated GC")
        until(lambda: "memfd:gctap" not in Path(f"/proc/{service.pid}/maps").read_text(), "the probe to let go")
    assert service.finish() == 0
    assert service.process.stdout.read() == ""


def test_the_doctor_names_jdk_8s_caller_and_gives_a_flag_that_it_takes():
    done = gctap("run", "-t", "doctor", "--", *older(8, "Parallel", "-Dexplicit=40", "-Dmb=80", "CountedChurn"))
    assert 'explicit-gc, thread "main"' in done.stderr and "the thread behind explicit-gc" not in done.stderr
    run(*older(8, "Parallel", *re.search(r"Flags: (.*)", done.stderr)[1].split(), "-version"))


@pytest.mark.parametrize("column", ["8, G1", "8, others", "11, G1", "11, others"])
def test_the_manual_lists_what_they_lack(tap, column):
    table, page = ((ROOT / f"docs/reference/{name}.md").read_text() for name in ("runtimes", "hotspot"))
    names = re.findall(r"^\| `(\w+)` \|", table.split("\n## ")[0], re.MULTILINE)
    first_detail = names.index("last_thread")
    version, collector = column.split(", ")
    gctap("run", "-t", tap(" ".join(names[:first_detail]), " ".join(names[first_detail:])), "-o", "out", "--",
          *older(int(version), "G1" if collector == "G1" else "CMS", "-version"))
    listed = re.findall(r"`(\w+)`", re.search(rf"^\| {column} \|(.*)", page, re.MULTILINE)[1])
    assert sorted(each["name"] for each in events("unavailable")) == sorted(listed)
