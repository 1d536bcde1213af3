"""Flight recordings of real JVMs, against the JDK's jfr tool and the same run's GC log."""
import gzip
import os
import statistics
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from flight_files import EVERY_COLLECTOR, OLDER, chunks_of, nanoseconds, printed, record
from harness import JDKS, gctap, java, needs_jdk, parse_records, run, the
from jvm_events import line_of
from replays import replay, summaries

MB = 1 << 20
HOOKS = ("cycle_start cycle_end pause_start pause_end stop stall threads cpu_sample allocation_sample survivors "
         "memory_use resident_memory heap_holders process_end")
NAMES = {"ConcMarkSweep": "CMS", "Z": "ZGC", "Z -XX:+ZGenerational": "Generational ZGC",
         "Shenandoah -XX:ShenandoahGCMode=generational": "Generational Shenandoah"}
ORACLE = ("GarbageCollection GCPhasePause GCHeapSummary SafepointBegin ExecuteVMOperation ObjectAllocationSample "
          "ObjectAllocationInNewTLAB ObjectAllocationOutsideTLAB ThreadAllocationStatistics ResidentSetSize GCCPUTime "
          "ZAllocationStall MetaspaceSummary JVMInformation")


@pytest.fixture
def events_in(tap):
    """events_in(FILE...) gives each hook's events, with every field."""
    def read(*files):
        done = replay(*files, tracers=str(tap(HOOKS, "phases stacks sampling requester")))
        found = {hook: [] for hook in (*HOOKS.split(), "process_start", "unavailable", "lost")}
        for event in parse_records(done.stdout):
            found[event["type"]].append(event)
        return found

    return read


def on(version, *values):
    return pytest.param(version, *values, marks=needs_jdk(version))


def check_against_tool(ours, theirs):
    assert sorted((pause["cycle"], pause["duration"]) for pause in ours["pause_end"]) == sorted(
        (pause["gcId"], nanoseconds(pause["duration"])) for pause in theirs["GCPhasePause"])
    ended = Counter((cycle["cycle"], cycle["cause"]) for cycle in ours["cycle_end"] if "cause" in cycle)
    assert ended == Counter((cycle["gcId"], cycle["cause"]) for cycle in theirs["GarbageCollection"])

    heaps = {(heap["gcId"], heap["when"], heap["heapUsed"]) for heap in theirs["GCHeapSummary"]}
    measured = [cycle for cycle in ours["cycle_end"] if "heap_before_bytes" in cycle]
    assert measured
    for cycle in measured:
        assert {(cycle["cycle"], "Before GC", cycle["heap_before_bytes"]),
                (cycle["cycle"], "After GC", cycle["heap_used_bytes"])} <= heaps

    waits = {stop["safepointId"]: nanoseconds(stop["duration"]) for stop in theirs["SafepointBegin"]}
    dumps = [waits[each["safepointId"]] for each in theirs["ExecuteVMOperation"]
             if each["operation"] == "ThreadDump" and each["caller"]["javaName"] == "main"]
    assert len(dumps) == 3
    # Before JDK 17, a dump can share its stop with a pause or another operation.
    alone = Counter(each["safepointId"] for each in theirs["ExecuteVMOperation"])
    assert {waits[each["safepointId"]] for each in theirs["ExecuteVMOperation"]
            if each["operation"] == "ThreadDump" and alone[each["safepointId"]] == 1} <= {
        stop["time_to_stop"] for stop in ours["stop"] if stop.get("operation") == "ThreadDump"}
    reached = [each["time_to_stop"] for each in ours["stop"] + ours["pause_end"] if "time_to_stop" in each]
    assert not Counter(reached) - Counter(waits.values())

    assert sorted(stall["duration"] for stall in ours["stall"] if stall["kind"] == "allocation") == sorted(
        nanoseconds(stall["duration"]) for stall in theirs["ZAllocationStall"])
    assert [each["resident_bytes"] for each in ours["resident_memory"][:-1]] == [
        each["size"] for each in sorted(theirs["ResidentSetSize"], key=lambda each: each["startTime"])]
    assert sorted(use["metadata_bytes"] for use in ours["memory_use"] if "metadata_bytes" in use) == sorted(
        each["metaspace"]["used"] for each in theirs["MetaspaceSummary"] if each["when"] == "After GC")
    times = {(each["gcId"], nanoseconds(each["userTime"]), nanoseconds(each["systemTime"]))
             for each in theirs["GCCPUTime"]}
    for pause in ours["pause_end"] if times else ():
        assert (pause["cycle"], pause["user_cpu"], pause["system_cpu"]) in times


def check_samples(ours, theirs):
    """The second thread began within the recording, so all of its samples count in full."""
    weights = {"ObjectAllocationSample": "weight", "ObjectAllocationInNewTLAB": "tlabSize",
               "ObjectAllocationOutsideTLAB": "allocationSize"}
    expected = sum(sample[weight] for name, weight in weights.items() for sample in theirs[name]
                   if sample["eventThread"]["javaName"].startswith("litterer"))
    its = [sample for sample in ours["allocation_sample"] if sample["thread"] == "litterer é🗑"]
    assert sum(sample["bytes"] for sample in its) == expected
    tops = [(sample["stackTrace"] or {"frames": []})["frames"][:1] for name in weights for sample in theirs[name]]
    lines = [frame["lineNumber"] for top in tops for frame in top if frame["method"]["type"]["name"] == "Recorded"]
    own = {(sample["object_class"], frame["function"], frame["line"]) for sample in ours["allocation_sample"]
           for frame in sample["stack"][:1] if not frame.get("builtin")}
    # The recorder's throttle can give all its samples to one thread, and a thread's first one may be left out.
    sites = {("byte[]", "Recorded.main", line_of("Recorded", "the line that churns")),
             ("int[]", "Recorded.litter", line_of("Recorded", "the line that litters"))}
    assert set() < {site for site in sites if lines.count(site[2]) > 1} <= own
    assert {line for _, _, line in own} <= set(lines)


def by_role(pause, role):
    return sum(space["used_bytes"] for space in pause["spaces"] if space["role"] == role)


def check_against_log(ours, logged, collector):
    """Of the cycles that lie wholly within the recording."""
    start = the(ours["process_start"])["time"]
    whole = {cycle["cycle"] for cycle in ours["cycle_end"] if "cause" in cycle} - {
        cycle["cycle"] for cycle in ours["cycle_start"] if cycle["time"] <= start}
    # Before JDK 13 the log has one pause for a young collection that went on as a full one.
    whole &= {cycle["cycle"] for cycle in logged["cycle_end"]}
    mine, its = ([pause for pause in events["pause_end"] if pause["cycle"] in whole] for events in (ours, logged))
    assert len(mine) >= 4
    assert [(each["cycle"], each["kind"], each.get("concurrent")) for each in mine] == [
        (each["cycle"], each["kind"], each.get("concurrent")) for each in its]
    # The two clocks are read a little apart, and a busy machine can come between any one pair of readings.
    assert statistics.median(abs(a["duration"] - b["duration"]) - b["duration"] / 20 for a, b in zip(mine, its)) < 5e5
    for pause, other in zip(mine, its):
        if pause.get("concurrent") or collector.startswith("Shenandoah"):
            continue
        assert (pause["cause"], pause["trigger"], pause["scope"]) == (other["cause"], other["trigger"], other["scope"])
        assert abs(pause["heap_used_bytes"] - other["heap_used_bytes"]) <= MB
        if "spaces" in pause and "spaces" in other and collector != "G1":
            for role in 1, 2:
                assert by_role(pause, role) // 1024 == pytest.approx(by_role(other, role) // 1024, abs=1)


@pytest.mark.parametrize("version, collector", [on(*case) for case in EVERY_COLLECTOR])
def test_figures_equal_the_tools_and_the_logs(version, collector, events_in):
    heap = 256 if (version, collector) == (11, "Z") else 64
    record("-Xmn8m" if collector in OLDER[8] else "-Dmb=120", version=version, collector=collector, heap=f"{heap}m")
    ours, theirs = events_in("run.jfr"), printed(ORACLE, version=version)
    check_against_tool(ours, theirs)
    check_samples(ours, theirs)
    check_against_log(ours, events_in("run.log"), collector)

    process = the(ours["process_start"])
    name = "Generational ZGC" if collector == "Z" and version >= 23 else NAMES.get(collector, collector)
    assert (process["title"], process["collector"], process["heap_max_bytes"]) == ("Recorded", name, heap * MB)
    assert process["version"].startswith("1.8.0" if version == 8 else str(version))
    assert process.get("pid") == the(theirs["JVMInformation"]).get("pid")
    settings = {each["name"]: (each.get("number", each.get("text")), each.get("chosen_by"))
                for each in process["settings"]}
    assert settings[f"Use{collector.split()[0]}GC"] == (1, 1)
    assert settings["MaxMetaspaceSize"] == ("unlimited", 2)
    if collector in OLDER[8]:
        assert settings["MaxNewSize"][0] == 8 * MB
        full = [pause for pause in ours["pause_end"] if pause["kind"] == "full"][-1]
        assert {"Phase 1: Mark live objects", "Marking Phase"} & {phase["name"] for phase in full["phases"]}
        assert full["requester"] == "main"
    for pause in ours["pause_end"]:
        assert sum(phase["duration"] for phase in pause.get("phases", ())) <= pause["duration"]
    assert the(ours["process_end"])["ending"] == 1


@pytest.mark.parametrize("version", [on(8), on(JDKS[-1])])
def test_the_default_settings_give_pauses_and_say_what_they_lack(version):
    record(options="settings=default", version=version)
    summary = the(summaries("run.jfr"))
    theirs = printed("GCPhasePause", version=version)
    pauses = [nanoseconds(pause["duration"]) / 1e6 for pause in theirs["GCPhasePause"]]
    assert summary["pauses"]["count"] == len(pauses)
    assert summary["pauses"]["total_ms"] == pytest.approx(sum(pauses), abs=0.001)
    assert "stopped_ms" not in summary
    text = gctap("replay", "-t", "summary,sites", "run.jfr").stdout
    assert "this recording holds only stops of 10 ms or more; record with settings=profile" in text
    assert ("this recording has no samples of allocation" in text) == (version == 8)


@pytest.mark.parametrize("version", [on(8), on(JDKS[-1])])
def test_a_leak_gets_its_line_and_its_holder(version, events_in):
    record("-Dmb=360", "-Dleak=256", "-Dlive=1", "-Dexplicit=12", "-Drest=2", version=version,
           options="settings=profile,path-to-gc-roots=true", heap="160m")
    ours = events_in("run.jfr")
    # A line has a site for each way in which its method was compiled.
    leaked = sum(site["bytes"] for site in the(ours["survivors"])["sites"] if site["object_class"] == "long[]"
                 and site["stack"][0]["line"] == line_of("Recorded", "the line that leaks"))
    assert leaked == pytest.approx(90 * MB, rel=0.25)
    holder = the(ours["heap_holders"])["holders"][0]
    assert [holder[key] for key in ("name", "object_class", "element_class")] == [
        "Recorded.LEDGER", "ArrayList", "long[]"]
    assert holder["elements"] == pytest.approx(360 * 256, rel=0.02)
    assert holder["retained_bytes"] == pytest.approx(leaked, rel=0.1)

    text = " ".join(gctap("replay", "-t", "doctor", "run.jfr").stdout.split())
    assert "heap-growth" in text
    assert f"at Recorded.leak (line {line_of('Recorded', 'the line that leaks')})" in text
    assert "By the paths to sampled objects, Recorded.LEDGER, of type ArrayList" in text


def test_what_g1s_remark_frees_is_not_taken_to_survive(events_in):
    # No young pause frees a large array of references.
    Path("Large.java").write_text("""class Large { static volatile Object last;
        public static void main(String[] arguments) throws Exception {
            for (int i = 0; i < 40; i++) last = new Object[1 << 20];
            System.gc();
            Thread.sleep(500);
        } }""")
    run(*java("-XX:StartFlightRecording=filename=run.jfr", "-XX:+ExplicitGCInvokesConcurrent", "Large.java", heap="1g"))
    marked = [cycle for cycle in events_in("run.jfr")["cycle_end"] if cycle.get("cause") == "System.gc()"][-1]
    heaps = {heap["when"]: heap["heapUsed"] for heap in printed("GCHeapSummary")["GCHeapSummary"]
             if heap["gcId"] == marked["cycle"]}
    assert marked["concurrent"] and marked["heap_used_bytes"] == heaps["After GC"] < heaps["Before GC"] - 100 * MB


def test_an_explicit_collection_has_its_callers_line(events_in):
    record(collector="Parallel")
    full = [cycle for cycle in events_in("run.jfr")["cycle_end"] if cycle["trigger"] == 3]
    assert [(cycle["kind"], cycle["requester"], cycle["requester_stack"][-1]["line"]) for cycle in full] == [
        ("full", "main", line_of("Recorded", "the line that collects"))] * 2


def test_what_was_allocated_before_the_recording_is_no_sites():
    record("-Dmb=1100", "-Dexplicit=0", "-Dlive=1", "-Dat.1000=jfrStart settings=profile filename=run.jfr",
           options=None, collector="Serial")
    profile = parse_records(replay("run.jfr", tracers="sites").stdout, "profile")[0]
    # The main thread had 100 MB to go, and the other, which is far ahead, 275 MB in all.
    assert 0 < profile["bytes"] < 400 * MB
    assert 50 * MB < the(summaries("run.jfr"))["allocated_bytes"] < 400 * MB


def test_cpu_time_is_what_the_loads_add_up_to(events_in):
    record("-Dmb=700", "-Drest=3", version=JDKS[-1], collector="Serial")
    samples = events_in("run.jfr")["cpu_sample"]
    theirs = printed("CPULoad GCCPUTime CPUInformation", version=JDKS[-1])
    loads = sorted(theirs["CPULoad"], key=lambda load: load["startTime"])
    assert len(samples) == len(loads) >= 2
    in_pauses = sum(nanoseconds(each["userTime"]) + nanoseconds(each["systemTime"]) for each in theirs["GCCPUTime"]
                    if loads[0]["startTime"] < each["startTime"] <= loads[-1]["startTime"])
    in_all = the(theirs["CPUInformation"])["hwThreads"] * sum(
        (load["jvmUser"] + load["jvmSystem"]) * (now["time"] - before["time"])
        for load, before, now in zip(loads[1:], samples, samples[1:]))
    assert samples[-1]["gc_cpu"] == in_pauses
    assert samples[-1]["mutator_cpu"] >= in_all - in_pauses - 1e3
    assert samples[-1]["mutator_cpu"] <= in_all + 1e3


@pytest.mark.parametrize("version, collector", [on(8, "G1"), on(JDKS[-1], "Z")])
def test_chunks_read_as_one_run_however_they_are_packed(version, collector, events_in):
    dumps = [f"-Dat.{mb}=jfrDump name=1 filename=at-{mb}.jfr" for mb in (30, 70, 100)]
    record(*dumps, version=version, collector=collector)
    chunks = chunks_of()
    assert len(chunks) == 4
    ours = events_in("run.jfr")
    check_against_tool(ours, printed(ORACLE, version=version))
    assert [each for each in ours["lost"] if each["where"] != "a pause of a cycle that had not ended"] == []
    # No event was moved to keep the order of time.
    starts = {(each["cycle"], each["time"]) for each in ours["pause_start"]}
    assert starts == {(each["cycle"], each["time"] - each["duration"]) for each in ours["pause_end"]}

    def figures(*files, **options):
        return [{key: value for key, value in each.items() if key != "file"} for each in summaries(*files, **options)]

    whole = figures("run.jfr")
    Path("parts").mkdir()
    for number, chunk in enumerate(chunks):
        Path(f"parts/{9 - number}.jfr").write_bytes(chunk)
    Path("run.jfr.gz").write_bytes(gzip.compress(Path("run.jfr").read_bytes(), 1))
    with zipfile.ZipFile("run.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write("run.jfr")
    assert figures("parts") == figures("run.jfr.gz") == figures("run.zip") == whole
    with open("run.jfr.gz", "rb") as file:
        assert figures("-", stdin=file) == whole
    assert figures("at-70.jfr", "run.jfr") == whole
    assert "repeats a stretch that has been read, which counts once" in replay("at-70.jfr", "run.jfr").stderr
    # The time of a missing chunk is no watched time.
    os.remove("parts/8.jfr")
    first, rest = summaries("parts")
    assert first["duration_ms"] + rest["duration_ms"] < whole[0]["duration_ms"]
    assert the(summaries("at-70.jfr"))["ending"] == "detached"


def test_secrets_stay_in_the_file(tap):
    record("-Dtoken=hush-property", arguments=["hush-argument"], env={**os.environ, "TOKEN": "hush-variable"},
           options="settings=profile,path-to-gc-roots=true")
    assert all(f"hush-{kind}".encode() in Path("run.jfr").read_bytes() for kind in ("property", "argument", "variable"))
    done = gctap("replay", "-t", f"{tap(HOOKS, 'phases stacks sampling requester')},report,doctor,sites,summary,trace",
                 "-o", "out", "--record", "out/run.gctap", "run.jfr")
    written = [file.read_bytes() for file in Path("out").iterdir()]
    assert len(written) >= 7 and any(b"Recorded" in content for content in written)
    assert [content for content in (*written, (done.stdout + done.stderr).encode()) if b"hush" in content] == []


def test_compare_finds_the_line_that_allocates_more():
    for name, leak in ("before", 0), ("after", 512):
        record(f"-Dleak={leak}", "-Dmb=200", "-Dlive=1", "-XX:TLABSize=64k", "-XX:-ResizeTLAB", collector="Serial",
               heap="256m", options="settings=profile,jdk.ObjectAllocationInNewTLAB#enabled=true")
        os.rename("run.jfr", f"{name}.jfr")
    text = gctap("compare", "before.jfr", "after.jfr").stdout
    assert f"long[] at Recorded.leak (line {line_of('Recorded', 'the line that leaks')})" in text
