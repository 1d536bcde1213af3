"""What logs tell beyond their pauses, checked against the logs' own lines."""
import re
import xml.etree.ElementTree as ElementTree
from collections import Counter
from pathlib import Path

import pytest

from harness import JDKS, gctap, java, parse_records, run, the
from jvm_log import EVERY_COLLECTOR, find
from replays import counts, details, of_text, summaries, young

PAUSING = [(version, collector) for version in JDKS for collector in ("Serial", "Parallel", "G1")]
OF_Z = [case for case in EVERY_COLLECTOR if case[1].startswith("Z")]


def logged(tags, *arguments, **options):
    run(*java(f"-Xlog:gc*,safepoint{tags}:jvm.log:uptime,pid,tid,level,tags", *arguments, **options))


def by_cycle(pattern):
    return {int(cycle): rest for cycle, *rest in find(r"GC\((\d+)\) +" + pattern)}


@pytest.mark.parametrize("version, collector", PAUSING)
def test_the_facts_inside_pauses_are_the_logs(version, collector):
    logged(",gc+phases=debug,gc+age=debug,vmthread=debug", "-Dmb=120", "-Dlive=8", "Churn", version=version,
           collector=collector)
    found = details(None, "jvm.log")
    pauses = {each["cycle"]: each for each in found if each["type"] == "pause" and each["kind"] in ("young", "full")}
    assert {each["kind"] for each in pauses.values()} == {"young", "full"}
    times = by_cycle(r"User=(\S+)s Sys=(\S+)s Real=(\S+)s")
    thresholds = by_cycle(r"Desired survivor size \d+ bytes, new threshold (\d+)")
    old = by_cycle(r"(?:Tenured|ParOldGen|Old regions): (\d+)\S*?->(\d+)")
    copying = by_cycle(r"(?:Object Copy \(ms\):.*Avg: +|Scavenge )([\d.]+)")
    marking = by_cycle(r"(?:Phase 1: Mark live objects|Marking Phase) ([\d.]+)ms")
    for cycle, pause in pauses.items():
        def phases(*roles):
            return sum(each["duration_ms"] for each in pause.get("phases", []) if each.get("role") in roles)

        assert [pause[key] for key in ("user_ms", "system_ms", "real_ms")] == [
            round(float(seconds) * 1000) for seconds in times[cycle]]
        assert sum(each["duration_ms"] for each in pause.get("phases", [])) < pause["duration_ms"] + 0.01
        if pause["kind"] == "full":
            assert phases("marking", "references", "roots", "weak_roots", "unloading") == \
                pytest.approx(float(*marking[cycle]), abs=0.003)
            assert min(phases("compacting"), phases("references")) > 0
            continue
        before, after = map(int, old[cycle])
        assert pause["promoted_bytes"] == (after - before) * (1 << 20 if collector == "G1" else 1024)
        assert pause["tenuring_threshold"] == int(*thresholds[cycle])
        if collector != "Serial":
            # G1's rounded phases are scaled down where they add up to more than the pause.
            assert phases("copying") == pytest.approx(float(*copying[cycle]), abs=0.3 if collector == "G1" else 0)

    metaspace = {each["cycle"]: each["metadata_bytes"] for each in found if each["type"] == "memory"}
    assert {cycle: metaspace[cycle] for cycle in pauses} == {
        cycle: int(*used) << 10 for cycle, used in by_cycle(r"Metaspace: \S+?->(\d+)K").items() if cycle in pauses}
    dumps = [each["requester_tid"] for each in found if each.get("operation") == "ThreadDump"]
    assert dumps == [int(tid) for tid in find(r"\[(\d+) *\]\[debug.*Adding VM operation: ThreadDump")] != []


@pytest.mark.parametrize("lines", [
    ["Pause Young (System.gc()) 9M->8M(16M) 100.0ms", "Pause Full (System.gc()) 8M->3M(16M) 300.0ms"],
    ["Pause Young (Concurrent Start) (System.gc()) 9M->3M(16M) 300.0ms", "Concurrent Mark Cycle 1.0ms"],
], ids=["Parallel", "G1"])
def test_a_call_that_runs_two_collections_is_one_request(lines):
    text = "".join(f"[{1 + n / 2:.3f}s][gc] GC({n}) {lines[n % 2]}\n" for n in range(2 * 23))
    finding = the([each for each in of_text(text, "finding", "doctor") if each["finding"] == "explicit-gc"])
    assert re.search(r"\b23\b", finding["evidence"]) and not re.search(r"\b46\b", finding["evidence"])


@pytest.mark.parametrize("version", JDKS)
def test_the_thread_that_asks_for_a_collection_is_known(version):
    logged(",vmthread=debug", "-Dmb=20", "-Ddumps=0", "Churn", version=version)
    full = the([each for each in details("pause", "jvm.log") if each["kind"] == "full"])
    assert [str(full["requester_tid"])] == find(r"\[(\d+) *\]\[debug.*Adding VM operation: G1CollectFull")


@pytest.mark.parametrize("version, collector", EVERY_COLLECTOR)
def test_settings_are_the_jvms_flags(version, collector):
    done = run(*java("-Xlog:gc*:jvm.log", "-XX:+PrintFlagsFinal", "-version", version=version, collector=collector))
    flags = dict(re.findall(r"(\w+) += (\S+)", done.stdout.replace("true", "1").replace("false", "0")))
    document = ElementTree.fromstring(gctap("replay", "-t", "verbose", "jvm.log").stdout)
    settings = {each.get("name"): each.get("value") for each in document.iter("setting")}
    assert {"MaxHeapSize", "InitialHeapSize", f"Use{collector.split()[0]}GC"} <= settings.keys()
    # Shenandoah works out its least heap from the size of a region, and leaves both flags as they were.
    compared = settings.keys() - ({"MinHeapSize", "ShenandoahRegionSize"} if "Shenandoah" in collector else set())
    assert {name: settings[name] for name in compared} == {name: flags[name] for name in compared}
    assert ("G1HeapRegionSize" in settings) == (collector == "G1")


@pytest.mark.parametrize("version, collector", OF_Z)
def test_zgcs_allocation_is_what_the_program_allocated(version, collector):
    logged("", "-Dmb=5000", "-Dlive=4", "-Dexplicit=0", "TimedChurn", version=version, collector=collector,
           heap="512m")
    summary = the(summaries("jvm.log"))
    # A hundred arrays of 3 MB take 4 MB each. The program ends with a collection, so that the log has all its bytes.
    assert 5400 * 0.95 < summary["allocated_bytes"] / 2**20 < 5400 * 1.1
    assert not summary["allocation_estimated"]


@pytest.mark.parametrize("version", JDKS)
def test_waits_for_a_critical_section_are_stalls(version):
    logged(",gc+jni=debug", "-Xmn4m", "Critical", version=version, collector="Serial")
    stalls = [each for each in details("stall", "jvm.log") if each["thread"] == "main"]
    text = Path("jvm.log").read_text()
    if version >= 25:
        waits = [int(ms) for ms in find(r'to start GC. Resumed after (\d+)ms. Thread "main"')]
    else:
        pairs = re.findall(r'^\[([\d.]+)s[^\n]*stalled by JNI[^\n]*"main" [1-9].*?^\[([\d.]+)s[^\n]*Performing GC',
                           text, re.MULTILINE | re.DOTALL)
        waits = [round((float(end) - float(start)) * 1000) for start, end in pairs]
        assert {each["holder"] for each in stalls} == {"packer"}
    # Since JDK 25, main can also wait to enter a critical section of its own.
    entering = len(find(r'to enter critical region.*"main"'))
    ours, theirs = Counter(each["duration_ms"] for each in stalls), Counter(ms for ms in waits if ms > 0)
    assert theirs and not theirs - ours and (ours - theirs).total() <= entering
    assert {each["kind"] for each in stalls} == {"critical section"}


@pytest.mark.parametrize("locked", [0, 1], ids=["the holder has just left", "the holder's line is lost"])
def test_a_wait_for_a_critical_section_does_not_run_on_to_the_next_collection(locked):
    def line(seconds, message):
        return f"[{seconds:.3f}s][debug][gc,jni] {message}\n"

    stalled = 'Allocation failed. Thread stalled by JNI critical section. Thread "main" {} locked.'
    log = (young(0, 3) + line(4, stalled.format(locked)) + line(5, 'Setting _needs_gc. Thread "VM Thread" 1 locked.')
           + line(5.001, stalled.format(1))
           + line(5.041, 'Performing GC after exiting critical section. Thread "packer" 0 locked.'))
    assert [each["duration_ms"] for each in details("stall", "-", input=log)] == [40]


def test_a_real_jvm_that_runs_out_of_memory_says_so_in_its_output():
    done = run("sh", "-c", 'exec "$@" 2>&1', "-", *java("-Xlog:gc", "-Dlive=99", "Churn", heap="16m"), status=1)
    failure = the(details("out_of_memory", "-", input=done.stdout))
    assert [failure[key] for key in ("memory", "fatal", "thread")] == ["heap", True, "main"]


@pytest.mark.parametrize("lines, expected", [
    ("WARN java.lang.OutOfMemoryError: Metaspace", [("metadata", False, None)]),
    ("Terminating due to java.lang.OutOfMemoryError: Java heap space", [("heap", True, None)]),
    ('Exception in thread "io 1" [3.1s][info][gc] GC(3) Concurrent Undo Cycle\n'
     "java.lang.OutOfMemoryError: Cannot reserve 8 bytes of direct buffer memory", [("direct", True, "io 1")]),
    ("[3.1s][info][gc] Out Of Memory (pool-1)", [("heap", False, "pool-1")]),
    ("[3.1s][info][class,load] java.lang.OutOfMemoryError source: shared objects file", []),
])
def test_the_forms_of_running_out_of_memory(lines, expected):
    found = details("out_of_memory", "-", input=young(0, 3) + lines + "\n")
    assert [(each["memory"], each["fatal"], each.get("thread")) for each in found] == expected


def test_a_log_says_which_tags_would_give_more():
    text = young(0, 3).replace("G1 Evacuation Pause", "GCLocker Initiated GC")
    reasons = {each["name"]: each["reason"] for each in details("unavailable", "-", input=text)}
    for name, tag in ("phases", "gc+phases"), ("memory_use", "gc+metaspace"), ("stall", "gc+jni=debug"):
        assert tag in reasons[name]


@pytest.mark.parametrize("metaspace", ["", "[3.1s][info][gc,metaspace] Metaspace: 74K(320K)->74K(320K)\n"])
def test_no_tag_lets_the_doctor_find_direct_memory_in_a_log(metaspace):
    text = " ".join(gctap("replay", "-t", "doctor", "-", input=young(0, 3) + metaspace).stdout.split())
    assert re.search(r"direct-memory[^(]* \(a GC log does not hold it; gctap run", text)


def scavenge(number, inside="", held=0.0):
    """One pause of OpenJ9's, with 20 ms of work."""
    at, first = f'timestamp="2024-02-03T04:{number // 60:02}:{number % 60:02}.000"', number * 12 + 2
    return f"""<exclusive-start id="{first}" {at}><response-info timems="4.0" idlems="1.0" threads="3" />
</exclusive-start>
<cycle-start id="{first + 1}" type="scavenge" contextid="0" {at} />
<gc-start id="{first + 2}" type="scavenge" contextid="{first + 1}"><mem-info free="10" total="100" /></gc-start>
{inside}
<gc-end type="scavenge" contextid="{first + 1}" durationms="20.0" usertimems="35.0" systemtimems="2.0">
  <mem-info free="70" total="100"><pending-finalizers system="5" default="2" reference="9" /></mem-info>
</gc-end>
<cycle-end type="scavenge" contextid="{first + 1}" />
<exclusive-end id="{first + 11}" {at} durationms="{20 + held}" />
"""


def test_openj9s_work_inside_a_long_exclusive_access_is_a_phase():
    found = details(None, "-", input=scavenge(0, held=400))
    pause = the([each for each in found if each["type"] == "pause"])
    assert (pause["duration_ms"], pause["user_ms"], pause["system_ms"], pause["real_ms"]) == (420, 35, 2, 20)
    assert pause["phases"] == [{"name": "scavenge", "role": "copying", "duration_ms": 20}]
    assert (pause["mean_idle_ms"], pause["mean_time_to_stop_ms"]) == (1, 4)
    assert [each["pending_finalizers"] for each in found if each["type"] == "memory"] == [7]


@pytest.mark.parametrize("element, failures", [
    ('<copy-failed type="nursery" objects="9" bytes="900" />', 0),
    ('<warning details="aborted collection due to insufficient free space" />', 1),
    ('<warning details="operation aborted due to insufficient free space" />', 1),
])
@pytest.mark.parametrize("dialect", ["classic", "modern"])
def test_only_an_aborted_copy_has_failed_and_verbose_passes_it_on(element, failures, dialect):
    text = scavenge(0, f"""<gc-op type="scavenge" timems="19.5"><scavenger-info tenureage="3" />
<memory-copied type="nursery" bytes="11" /><memory-copied type="tenure" bytes="22" />{element}</gc-op>""")
    written = gctap("replay", "-t", "verbose", "-s", f"verbose.dialect={dialect}", "-", input=text).stdout
    for log in text, written:
        pause = the(details("pause", "-", input=log))
        assert pause.get("evacuation_failed", False) == failures
        promoted = 0 if "aborted collection" in element else 22
        assert (pause["promoted_bytes"], pause["tenuring_threshold"], pause["mean_idle_ms"]) == (promoted, 3, 1)
        assert pause["phases"] == [{"name": "scavenge", "role": "copying", "duration_ms": 19.5}]


def test_a_missing_part_of_an_openj9_log_is_not_watched_time():
    header = '<verbosegc version="v">\n<initialized id="1" timestamp="2024-02-03T04:00:00.000" />\n'
    for name, first in ("a", 0), ("b", 3), ("d", 600):
        Path(name).write_text(header + "".join(map(scavenge, range(first, first + 3))))
    found = summaries("d", "b", "a")
    assert counts(found) == [6, 3]
    assert [each["duration_ms"] for each in found] == [5020, 2024]


def test_jdk_11s_list_of_all_threads_names_only_those_that_ran_on(tap):
    thread = "Thread: 0x00007f0000001000  [0x{}] State: _{} _has_called_back 0 _at_poll_safepoint 0".format
    lines = [(0, "Safepoint synchronization initiated. (3 threads)"), (0, thread("a", "running")),
             (0, thread("b", "at_safepoint")), (0, thread("c", "call_back")), (49, thread("a", "running")),
             (50, thread("a", "at_safepoint")), (50, "Entering safepoint region: ThreadDump"),
             (60, "Total time for which application threads were stopped: 0.0600000 seconds, "
                  "Stopping threads took: 0.0500000 seconds")]
    Path("gc.log").write_text("[0.010s][gc] Using G1\n"
                              + "".join(f"[1.{ms:03}s][safepoint] {text}\n" for ms, text in lines))
    stop = the(parse_records(gctap("replay", "-t", tap("stop", "last_thread"), "gc.log").stdout, "stop"))
    assert (stop["last_tid"], stop["threads_waited"], stop["threads_total"]) == (10, 1, 3)
