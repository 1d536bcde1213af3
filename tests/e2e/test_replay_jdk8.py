"""Logs of JDK 7 and 8: those that a real JDK 8 writes, and short ones in the forms that it cannot be made to."""
import gzip
import itertools
import re
from collections import Counter
from pathlib import Path
from random import Random

import pytest

import jdk8
from harness import gctap, other_version, parse_records, run, the
from test_replay_logs import figures, of_text, replay, summaries, young as unified

K = 1024
STOPPED = "Total time for which application threads were stopped: "
HEADER = """OpenJDK 64-Bit Server VM (25.1-b01) for linux-amd64 JRE (1.8.0_1-b01), built on Jan  1 2020 by "x" with gcc
Memory: 4k page, physical 2097152k(1000k free), swap 0k(0k free)
CommandLine flags: -XX:MaxHeapSize=16777216 -XX:OnOutOfMemoryError=page-the-admin -XX:+PrintGC -XX:+UseParallelGC
"""

CMS = f"""1.000: [GC (Allocation Failure) 1.000: [ParNew
Desired survivor size 512 bytes, new threshold 2 (max 6)
- age   1:        400 bytes,        400 total
: 900K->100K(1000K), 0.0090000 secs] 2900K->2400K(5000K), 0.0100000 secs] [Times: user=0.03 sys=0.01, real=0.01 secs]
1.011: {STOPPED}0.0120000 seconds, Stopping threads took: 0.0010000 seconds
2.000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 2300K(4000K)] 2500K(5000K), 0.0010000 secs]
2.001: [CMS-concurrent-mark-start]
2.100: [GC (Allocation Failure) 2.100: [ParNew2.101: [CMS-concurrent-mark: 0.090/0.100 secs] \
[Times: user=0.10 sys=0.00, real=0.10 secs]
: 900K->100K(1000K), 0.0020000 secs] 3200K->2500K(5000K), 0.0030000 secs]
2.200: [GC (CMS Final Remark) [YG occupancy: 500 K (1000 K)]2.200: [GC (CMS Final Remark) 2.200: [ParNew: \
500K->50K(1000K), 0.0010000 secs] 2900K->2450K(5000K), 0.0020000 secs] [Times: user=0.00 sys=0.00, real=0.00 secs]
2.202: [Rescan (parallel) , 0.0010000 secs]2.203: [weak refs processing2.203: [FinalReference, 9 refs, 0.0010000 secs]\
, 0.0020000 secs][1 CMS-remark: 2400K(4000K)] 2450K(5000K), 0.0060000 secs] [Times: user=0.01 sys=0.00, real=0.01 secs]
2.500: [CMS-concurrent-reset: 0.001/0.001 secs] [Times: user=0.00 sys=0.00, real=0.00 secs]
2.700: {STOPPED}0.0050000 seconds, Stopping threads took: 0.0040000 seconds
3.000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 3800K(4000K)] 3900K(5000K), 0.0010000 secs]
3.100: [GC (Allocation Failure) 3.100: [ParNew (promotion failed): 900K->950K(1000K), 0.0100000 secs]3.110: \
[CMS3.120: [CMS-concurrent-mark: 0.100/0.119 secs] [Times: user=0.10 sys=0.00, real=0.12 secs]
 (concurrent mode failure): 3950K->1000K(4000K), 0.0800000 secs] 4700K->1000K(5000K), \
[Metaspace: 300K->200K(9000K)], 0.1000000 secs] [Times: user=0.09 sys=0.01, real=0.10 secs]
"""

G1 = """2020-02-03T04:05:01.000+0100: [GC pause (G1 Humongous Allocation) (young)2020-02-03T04:05:01.001+0100: \
[GC concurrent-string-deduplication, 9.0K->1.0K(8.0K), avg 80.0%, 0.0000100 secs]
 (initial-mark), 0.0100000 secs]
   [Parallel Time: 8.0 ms, GC Workers: 2]
      [GC Worker Start (ms): Min: 1000.1, Avg: 1000.1, Max: 1000.1, Diff: 0.0]
      [Scan RS (ms): Min: 1.0, Avg: 1.5, Max: 2.0, Diff: 1.0, Sum: 3.0]
      [Object Copy (ms): Min: 5.0, Avg: 6.0, Max: 7.0, Diff: 2.0, Sum: 12.0]
      [Ref Proc: 0.5 ms]
   [Eden: 4096.0K(4096.0K)->0.0B(3072.0K) Survivors: 0.0B->1024.0K Heap: 10.5M(16.0M)->8192.0K(16.0M)]
 [Times: user=0.02 sys=0.00, real=0.01 secs]
2020-02-03T04:05:01.010+0100: [GC concurrent-mark-start]
2020-02-03T04:05:01.100+0100: [GC remark [GC ref-proc, 0.0010000 secs], 0.0020000 secs]
2020-02-03T04:05:01.200+0100: [GC cleanup 9M->8M(16M), 0.0010000 secs]
2020-02-03T04:05:02.000+0100: [GC pause (G1 Evacuation Pause) (mixed) (to-space exhausted), 0.0200000 secs]
2020-02-03T04:05:02.020+0100: [Full GC (Allocation Failure)  15M->4M(16M), 0.0500000 secs]
"""


def young(first, last, stamp="{:.3f}: ".format):
    """Pauses of 2 ms, one each second."""
    return "".join(f"{stamp(n + 1)}[GC (Allocation Failure) [PSYoungGen: 900K->100K(1000K)] 1000K->300K(4000K), "
                   "0.0020000 secs]\n" for n in range(first, last))


def kinds_and_lengths(text):
    return [(pause["kind"], pause["duration_ms"]) for pause in of_text(text, "pause", "verbose")]


def sizes(pause):
    return {space["name"]: (space["before_bytes"] // K, space["after_bytes"] // K) for space in pause["spaces"]}


@other_version
@pytest.mark.parametrize("flags", [[], jdk8.EVERYTHING], ids=["plain", "everything"])
@pytest.mark.parametrize("collector", jdk8.COLLECTORS)
def test_a_real_log_agrees_with_the_jvms_own_counts(collector, flags):
    printed = run(*jdk8.churn(collector, "-Xloggc:gc.log", *flags)).stdout
    counted_young, counted_old = map(int, re.findall(r"^collections (\d+)", printed, re.MULTILINE))
    log = Path("gc.log").read_text()
    summary = the(summaries("gc.log"))
    pauses = parse_records(replay("gc.log", tracers="verbose").stdout, "pause")
    kinds = Counter(pause["kind"] for pause in pauses)

    assert (summary["collector"], summary["lines_unparsed"]) == (collector, 0)
    assert summary["version"] in run(jdk8.HOME / "bin/java", "-version").stderr
    assert summary["pauses"]["count"] == len(re.findall(r"\[(Full GC|GC \(|GC pause|GC remark|GC cleanup)", log))
    assert sum(pause.get("cause") == "System.gc()" and pause["kind"] == "full" for pause in pauses) == 2
    # Serial and CMS count a young collection that goes on as a full one twice, and CMS counts its concurrent cycles.
    both = len(re.findall(r"\[GC \([^[]*\[(?:DefNew|ParNew)(?:(?!\[Times)[\s\S])*?\[(?:Tenured|CMS(?!-))", log))
    assert counted_young - both <= kinds["young"] + kinds["mixed"] <= counted_young and counted_young > 10
    if collector in ("Parallel", "G1") or (collector == "Serial" and flags):
        assert kinds["full"] == counted_old
    if collector in ("CMS", "G1"):
        assert kinds["remark"] == len(re.findall(r"\[GC (remark|\(CMS Final Remark)", log))
    if flags:
        stops = [float(seconds) * 1000 for seconds in re.findall(STOPPED + r"([\d.]+)", log)]
        assert summary["stopped_ms"] == pytest.approx(sum(stops), rel=0.001)
    else:
        lengths = re.findall(r"^(?!.*concurrent-.*secs).*, ([\d.]+) secs\]$", log, re.MULTILINE)
        assert summary["pauses"]["total_ms"] == pytest.approx(1000 * sum(map(float, lengths)), rel=0.001)


@other_version
def test_a_real_logs_rotated_parts_replay_as_one_run():
    flags = "-XX:+UseGCLogFileRotation", "-XX:NumberOfGCLogFiles=99", "-XX:GCLogFileSize=8K", "-XX:+PrintHeapAtGC"
    printed = run(*jdk8.churn("Parallel", "-Xloggc:gc.log", "-XX:+PrintGCDetails", *flags)).stdout
    parts = sorted(Path().glob("gc.log.*"), reverse=True)
    assert len(parts) > 3
    assert the(summaries(*parts))["pauses"]["count"] == sum(map(int, re.findall(r"collections (\d+)", printed)))


@other_version
def test_an_error_in_the_programs_output_reaches_the_doctor():
    command = jdk8.churn("Serial", "-XX:+PrintGCDetails", "-XX:+PrintGCTimeStamps", "-Dlive=200", "-Dmb=2000")
    printed = run("sh", "-c", '"$@" 2>&1', "sh", *command, status=1).stdout
    first = of_text(printed, "finding", "doctor")[0]
    assert (first["finding"], first["stack"][0]["function"]) == ("out-of-memory", "CountedChurn.main")


def test_cms_with_records_inside_each_other():
    assert kinds_and_lengths(CMS) == [("young", 10), ("initial mark", 1), ("young", 3), ("remark", 6),
                                      ("initial mark", 1), ("full", 100)]
    pauses = of_text(CMS, "pause", "verbose")
    assert sizes(pauses[0]) == {"young": (900, 100), "old": (2000, 2300)}
    assert sizes(pauses[5]) == {"young": (900, 0), "old": (3800, 1000)}
    assert (pauses[0]["t_ms"], pauses[0]["time_to_stop_ms"]) == (1010, 1)
    summary = the(of_text(CMS))
    assert (summary["collector"], summary["version"], summary["lines_unparsed"]) == ("CMS", "1.8", 0)
    assert summary["stopped_ms"] == 12 + 1 + 3 + 6 + 5 + 1 + 100
    assert (summary["promoted_bytes"], summary["metaspace"]["used_bytes"]) == ((300 + 100) * K, 200 * K)
    assert (summary["tenuring_threshold"], summary["evacuation_failures"]) == (2, 1)


def test_cms_may_begin_and_end_its_precleaning_anywhere_among_the_pauses():
    pieces = ["1.000: [GC (Allocation Failure) ", "1.000: [ParNew", "1.001: [SoftReference",
              ", 0 refs, 0.0010000 secs]", ": 900K->100K(1000K), 0.0090000 secs]",
              " 2900K->2400K(5000K), 0.0100000 secs]\n",
              f"1.011: {STOPPED}0.0110000 seconds\n", "2.000: [Full GC (System.gc()) ", "2.000: [CMS",
              ": 2300K->1000K(4000K), 0.0800000 secs]", " 2500K->1000K(5000K), 0.1000000 secs]\n",
              f"2.101: {STOPPED}0.1010000 seconds\n"]
    clean = of_text("".join(pieces), "pause", "verbose")
    assert [(pause["t_ms"], pause["duration_ms"]) for pause in clean] == [(1010, 10), (2100, 100)]
    for begin, end in itertools.combinations_with_replacement(range(len(pieces) + 1), 2):
        text = "".join([*pieces[:begin], "0.999: [Preclean SoftReferences", *pieces[begin:end], ", 0.0001000 secs]",
                        *pieces[end:]])
        assert of_text(text, "pause", "verbose") == clean, text
        summary = the(of_text(text))
        assert (summary["stopped_ms"], summary["lines_unparsed"]) == (112, 0), text


@pytest.mark.parametrize("point", ".,")
def test_g1_with_dates_alone(point):
    text = re.sub(r"(?<=\d)\.(?=\d)(?!\d{3}\+)", point, G1)
    assert kinds_and_lengths(text) == [("young", 10), ("remark", 2), ("cleanup", 1), ("mixed", 20), ("full", 50)]
    first = of_text(text, "pause", "verbose")[0]
    assert (first["time"], first["cause"]) == ("2020-02-03T03:05:01.010Z", "G1 Humongous Allocation")
    assert sizes(first) == {"eden": (4096, 0), "survivor": (0, 1024), "old": (6656, 7168)}
    assert the(of_text(text, "cards", "cardcleaning"))["time_ms"] == 3


def test_jdk_7_without_details_or_causes():
    text = """1.000: [GC 900K->300K(5000K), 0.0010000 secs]
2.000: [GC 900K(5000K), 0.0020000 secs]
3.000: [GC3.000: [GC 990K->400K(5000K), 0.0010000 secs]
 400K(5000K), 0.0030000 secs]
4.000: [GC 900K(5000K), 0.0040000 secs]
5.000: [Full GC (System) 900K->300K(5000K), 0.0050000 secs]
6.000: [GC 900K(5000K), 0.0060000 secs]
7.000: [GC 900K(5000K), 0.0070000 secs]
"""
    assert kinds_and_lengths(text) == [("young", 1), ("initial mark", 2), ("remark", 3), ("initial mark", 4),
                                       ("full", 5), ("initial mark", 6), ("remark", 7)]
    assert [pause.get("cause") for pause in of_text(text, "pause", "verbose")][::4] == [None, "System.gc()"]


@pytest.mark.parametrize("text, version", [
    (HEADER + young(0, 9), "1.8.0_1-b01"),
    (young(0, 9), "1.8 or earlier"),
    (young(0, 9) + "10.000: [Full GC [PSYoungGen: 9K->0K(9K)] [ParOldGen: 9K->9K(20K)] 18K->9K(29K) "
                   "[PSPermGen: 5K->5K(8K)], 0.1 secs]\n", "1.7 or earlier"),
])
def test_the_version_is_as_exact_as_the_log_allows(text, version):
    assert the(of_text(text))["version"] == version


def test_stops_without_stamps_are_placed_by_the_application_times():
    text = young(0, 1) + (f"{STOPPED}0.0030000 seconds\nApplication time: 0.5000000 seconds\n"
                          f"{STOPPED}0.1000000 seconds\n")
    summary = the(of_text(text))
    assert (summary["stopped_ms"], summary["t_ms"]) == (103, 1602)


def test_a_stop_that_is_stamped_late_still_belongs_to_its_pause():
    assert the(of_text(young(0, 1) + f"1.500: {STOPPED}0.0030000 seconds\n"))["stopped_ms"] == 3


def test_reasons_name_the_flags_of_jdk_8():
    plain = "1.000: [GC pause (G1 Evacuation Pause) (young) 9M->3M(16M), 0.0020000 secs]\n"
    done = gctap("replay", "-t", "summary,doctor,cardcleaning,mmu", "-", input=plain)
    assert "-XX:+PrintGCApplicationStoppedTime" in done.stdout and "-XX:+PrintGCDetails" in done.stdout
    assert "-Xlog" not in done.stdout + done.stderr
    done = replay("-", input=young(0, 3, lambda _: ""))
    assert figures(the(parse_records(done.stdout, "summary"))) == (3, 6, 0)
    assert "has no times" in done.stderr and "-XX:+PrintGCTimeStamps" in done.stderr


def test_only_the_collectors_flags_reach_a_recording():
    replay("-", input=HEADER + young(0, 3), flags=("--record", "run.gctap"))
    recorded = Path("run.gctap").read_bytes()
    assert b"MaxHeapSize" in recorded and b"page-the-admin" not in recorded


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    lambda text: gzip.compress(text.encode()),
    lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    lambda text: text.replace("\n", "\x1b[0m\n\x1b[32m").encode(),
    lambda text: re.sub("(?m)^(?=.)", "2024-02-03T04:05:06.123456789Z stdout F ", text).encode(),
    lambda text: text.replace("\n", "\n[GC thread] [WARN] caf\xe9 (took 2 secs)\n").encode("latin-1"),
    lambda text: text.rstrip().encode(),
])
@pytest.mark.parametrize("text", [CMS, G1], ids=["CMS", "G1"])
def test_a_log_reads_the_same_however_it_was_saved(text, save):
    Path("gc.log").write_bytes(save(text))
    assert parse_records(replay("gc.log", tracers="verbose").stdout, "pause") == of_text(text, "pause", "verbose")
    assert the(summaries("gc.log"))["lines_unparsed"] == 0


def test_a_fragment_is_a_log_and_a_pause_that_is_cut_off_is_counted():
    done = replay("-", input=CMS[CMS.index("- age"):CMS.index(" (concurrent mode")])
    assert figures(the(parse_records(done.stdout, "summary"))) == (4, 11, 1)
    assert "3.100: [GC (Allocation Failure)" in done.stderr


def test_runs_in_one_file_are_told_apart():
    text = young(0, 30) + young(0, 2) + HEADER + HEADER + young(5, 8) + unified(0, 4)
    assert [each["pauses"]["count"] for each in of_text(text)] == [30, 2, 3, 4]


def test_a_missing_part_is_not_taken_for_idle_time():
    for part in range(3):
        line = "2020-02-03 04:05:{}0 GC log file {} gc.log.{}\n".format
        Path(f"gc.log.{part}").write_text((line(part, "created", part) if part else "") + HEADER
                                          + young(10 * part, 10 * part + 10)
                                          + line(part + 1, "has reached the maximum size. Saved as", part))
    assert figures(the(summaries("gc.log.2", "gc.log.0", "gc.log.1"))) == (30, 60, 0)
    done = replay("gc.log.2", "gc.log.0")
    assert [each["pauses"]["count"] for each in parse_records(done.stdout, "summary")] == [10, 10]
    assert "a rotated part is missing before gc.log.2" in done.stderr


def test_shenandoahs_pauses_are_unavailable_and_not_zero():
    done = replay("-", input=HEADER.replace("Parallel", "Shenandoah") + "1.000: [Pause Init Mark, 0.300 ms]\n")
    assert "pauses" not in the(parse_records(done.stdout, "summary"))


def test_damage_costs_only_the_pauses_that_it_touches():
    random = Random(1)
    pieces = re.findall(r"\d+|\W|[^\W\d]+", HEADER + CMS + G1)
    spare = [*pieces, "9" * 18, "9" * 40, "-1", "[GC ", "[" * 50, ", 288230376.0 secs]", "\0"]
    for turn in range(60):
        damaged = [random.choice(spare) if random.random() < 0.03 else piece for piece in pieces]
        Path(f"gc.log.{turn}").write_text(HEADER + "".join(damaged) + "\n" + HEADER + young(0, 77))
    done = replay(*Path().glob("gc.log.*"))
    reports = [each for each in parse_records(done.stdout, "summary") if "pauses" in each]
    assert [figures(each) for each in reports if each["pauses"]["count"] > 20] == [(77, 154, 0)] * 60


def test_the_advice_for_a_full_permanent_generation_is_of_that_jdk():
    full = "{}.0: [Full GC [PSYoungGen: 9K->0K(99K)] [PSOldGen: 9K->9K(99K)] 18K->9K(198K) " \
           "[PSPermGen: 65535K->65535K(65536K)], 0.2 secs]\n"
    error = 'Exception in thread "deployer" java.lang.OutOfMemoryError: PermGen space\n'
    findings = of_text("".join(map(full.format, range(1, 5))) + error, "finding", "doctor")
    assert (findings[0]["finding"], findings[0]["thread"]) == ("out-of-memory", "deployer")
    assert "-XX:MaxPermSize" in findings[0]["advice"]
    assert not [each for each in findings if "etaspace" in each["advice"] + each["evidence"] or each.get("remedy")]


def test_a_heap_dump_inside_a_pause_is_blamed_on_its_flag():
    log = ("5.0: [Full GC (Allocation Failure) 5.0: [Heap Dump (before full gc): , 9.0 secs]"
           "14.0: [CMS: 900K->800K(999K), 0.5 secs] 990K->800K(1999K), 9.5 secs]\n")
    assert "HeapDumpBeforeFullGC" in the(of_text(log, "finding", "doctor"))["advice"]


def test_a_heap_dump_is_not_booked_as_collecting():
    legacy = ("5.000: [Full GC (System.gc()) 5.000: [Heap Dump (before full gc): , 9.0 secs]14.000: [CMS: 900K->800K("
              "999K), 2.5 secs]16.500: [Class Histogram (after full gc): , 2.0 secs] 990K->800K(1999K), 13.5 secs]\n")
    later = ("[14.000s][gc] GC(0) Heap Dump (before full gc) 9000.000ms\n"
             "[18.500s][gc] GC(0) Heap Dump (after full gc) 2000.000ms\n"
             "[18.500s][gc] GC(0) Pause Full (System.gc()) 9M->8M(19M) 13500.000ms\n")
    for log in legacy, later:
        shown = gctap("replay", "-t", "doctor", "-", input=log)
        assert re.findall(r"^ +(\d+) ms  (\w+ \w+)", shown.stdout, re.M) == [("11000", "heap dumps"),
                                                                             ("2500", "collections that")]
        assert "not understood" not in shown.stderr


@pytest.mark.parametrize("last, collector", [
    ("[GC [1 CMS-initial-mark: 900K(4000K)] 950K(5000K), 0.0010000 secs]", "CMS"),
    ("[Full GC [Tenured: 900K->800K(4000K), 0.1000000 secs] 950K->800K(5000K), 0.1000000 secs]", "Serial")])
def test_thousands_of_young_pauses_of_defnew_do_not_decide_the_collector(last, collector):
    text = "".join(f"{n}.000: [GC {n}.000: [DefNew: 900K->100K(1000K), 0.0010000 secs] 1000K->300K(5000K), "
                   "0.0020000 secs]\n" for n in range(1, 5000))
    summary = the(of_text(f"{text}5000.000: {last}\n"))
    assert (summary["collector"], summary["pauses"]["count"]) == (collector, 5000)


@pytest.mark.parametrize("margin", ["gc.log.0:", "gc.log.10:{}:", "{}:", "logs/gc.log.0-", "app_1  |", ">"])
def test_what_grep_puts_before_each_line_changes_nothing(margin):
    text = CMS + young(0, 3, lambda n: f"{100 * n}.000: ")
    marked = "".join(margin.format(number) + line for number, line in enumerate(text.splitlines(True), 1))
    assert of_text(marked, "pause", "verbose") == of_text(text, "pause", "verbose")
    assert of_text(marked) == of_text(text) and the(of_text(marked))["t_ms"] == 300_002
