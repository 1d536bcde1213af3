"""Short logs in the forms that no JVM here can write, and files as users really have them."""
import gzip
import io
import json
import random
import re
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import GCTAP, parse_records, run, the
from replays import of_text, replay, summaries, young


def figures(summary):
    return summary["pauses"]["count"], summary["pauses"]["total_ms"], summary["lines_unparsed"]


@pytest.mark.parametrize("decorate", [
    "[{:.3f}s] ".format,
    lambda s: f"[{s:.3f}s][info ][gc      ] ".replace(".", ","),
    lambda s: f"[2024-02-03T04:05:{s:06.3f}-0330][gc] ",
    lambda s: f"[{1706933100000 + int(s * 1000)}ms][{int(s * 1000)}ms][host-1][12][13][info][gc] ",
    lambda s: f"[{7 * 10**14 + int(s * 1e9)}ns][info][gc] ",
    lambda s: f"2024-02-03T04:05:06Z stdout F [main] half a line[{s:.3f}s][info][gc] ",
])
def test_any_decorators_give_the_same_pauses_and_times(decorate):
    times = [pause["t_ms"] for pause in of_text(young(0, 3, decorate), "pause", "verbose")]
    assert [time - times[0] for time in times] == [0, 1000, 2000]
    assert times[0] == pytest.approx(1000, abs=11)


def test_a_date_is_read_with_its_zone():
    [pause] = of_text(young(0, 1, lambda s: f"[2024-02-03T04:05:{s:06.3f}-0330][gc] "), "pause", "verbose")
    assert pause["time"] == "2024-02-03T07:35:01.000Z"


def test_a_log_without_times_gives_durations_and_says_so():
    done = replay("-", input=young(0, 3, lambda s: ""))
    summary = the(parse_records(done.stdout, "summary"))
    assert figures(summary) == (3, 6, 0)
    assert "allocation_bytes_per_s" not in summary and "has no times" in done.stderr


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    lambda text: gzip.compress(text.encode()),
    lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    lambda text: text.replace("\n", "\x1b[0m\n\x1b[32m").encode(),
    lambda text: "".join(f"a-json.log:{json.dumps({'log': line})}\n" for line in text.splitlines(True)).encode(),
    lambda text: bytes(100_000) + text.encode(),
    lambda text: b"x" * 3_000_000 + b"\n" + text.replace("\n", "\n[WARN] [1s] caf\xe9\n").encode("latin-1"),
])
def test_a_log_reads_the_same_however_it_was_saved(save):
    Path("gc.log").write_bytes(save(young(0, 2000)))
    assert figures(the(summaries("gc.log"))) == (2000, 4000, 0)


def test_rotated_parts_of_two_runs_find_their_order_as_files_folders_and_archives():
    parts = {"a": young(10, 25), "b": young(0, 4), "c": young(25, 30), "d": young(0, 10), "e": young(4, 7), "f": ""}
    Path("set").mkdir()
    with zipfile.ZipFile("set.zip", "w") as packed:
        for name, text in parts.items():
            Path("set", name).write_text(text)
            packed.writestr(f"logs/{name}.gz", gzip.compress(text.encode()))
        packed.writestr("notes.txt", "from last night")
    with tarfile.open("set.tar.gz", "w:gz") as packed:
        packed.add("set")
    for files in [f"set/{name}" for name in parts], ["set"], ["set.zip"], ["set.tar.gz"]:
        assert sorted(map(figures, summaries(*files))) == [(7, 14, 0), (30, 60, 0)]


@pytest.mark.parametrize("temporary", [".", "absent"])
def test_an_archive_is_read_a_few_times_however_many_files_it_has(monkeypatch, temporary):
    monkeypatch.setenv("TMPDIR", temporary)
    noise = random.Random(1)
    with tarfile.open("set.tgz", "w:gz") as packed:
        for part in noise.sample(range(100), 100):
            content = (young(3 * part, 3 * part + 3) + noise.randbytes(5000).hex()).encode()
            member = tarfile.TarInfo(f"gc.log.{part}")
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))
    # A shell's counts include those of the commands that it has waited for.
    done = run("sh", "-c", '"$@" && cat /proc/$$/io >&2', "-", GCTAP, "replay", "-t", "summary", "--format", "json",
               "set.tgz")
    assert figures(the(parse_records(done.stdout, "summary"))) == (300, 600, 0)
    if temporary == ".":
        assert int(re.search(r"rchar: (\d+)", done.stderr)[1]) < 20 * Path("set.tgz").stat().st_size


PASTED = ["Pause Young (Concurrent Start) (G1 Humongous Allocation) 200M->190M(247M) 5.000ms",
          "Pause Remark 195M->195M(247M) 2.000ms", "Pause Cleanup 196M->196M(247M) 1.000ms",
          "Pause Full (Allocation Failure) 247M->240M(247M) 610.204ms"]


@pytest.mark.parametrize("margin", ["", "    ", "> ", "gc.log.0:12:"])
@pytest.mark.parametrize("numbered", [False, True])
def test_pasted_lines_read_as_the_jvm_wrote_them(margin, numbered):
    whole = [f"GC({cycle}) {line}" for cycle, line in zip((0, 1, 1, 2), PASTED)]
    text = "It hangs, see:\n" + "".join(f"{margin}{line}\n" for line in (whole if numbered else PASTED))
    assert figures(the(of_text(text))) == (4, 618.204, 0)
    assert of_text(text, "pause", "verbose") == of_text("\n".join(whole), "pause", "verbose")


@pytest.mark.parametrize("first", [PASTED[3], "GC(7) " + PASTED[3], "INFO: Using Parallel streams"])
def test_a_bare_first_line_does_not_cost_a_log_its_times(first):
    assert of_text(f"{first}\n{young(8, 12)}") == of_text(young(8, 12))


def test_a_missing_part_is_counted():
    Path("a").write_text(young(0, 10))
    Path("c").write_text(young(25, 30))
    assert [(each["pauses"]["count"], each["events_lost"]) for each in summaries("c", "a")] == [(10, 0), (5, 15)]


def test_runs_in_one_file_are_told_apart():
    assert [each["pauses"]["count"] for each in of_text(young(0, 3) + young(0, 5))] == [3, 5]
    first, second = (young(0, 3, f"[{{:.3f}}s][{pid}][9][gc] ".format).splitlines(True) for pid in (7, 8))
    mixed = "".join(line for pair in zip(first, second) for line in pair)
    assert [(each["pid"], each["pauses"]["count"]) for each in of_text(mixed)] == [(7, 3), (8, 3)]


def test_lines_that_are_not_understood_are_counted_and_the_first_is_shown():
    odd = "[3.5s][info][gc] GC(3) Novel Thing\n[4.0s][info][gc] GC(4) Pause Young (Normal) 9M->3M(16M) 2.0"
    done = replay("-", input=young(0, 3) + odd)
    assert figures(the(parse_records(done.stdout, "summary"))) == (3, 6, 2)
    assert "GC(3) Novel Thing" in done.stderr


def test_a_cut_gzip_is_replayed_up_to_the_cut():
    packed = gzip.compress(young(0, 20000).encode())
    Path("gc.log.gz").write_bytes(packed[:len(packed) // 2])
    done = replay("gc.log.gz")
    assert 5000 < the(parse_records(done.stdout, "summary"))["pauses"]["count"] < 15000
    assert "only as far as it can be read" in done.stderr


@pytest.mark.parametrize("text, complaint", [
    ("<AF[1]: Allocation Failure. need 528 bytes, 0 ms since last AF>\n", "Java 1.4"),
    ("[INFO] [12:00] started\n", "holds no GC log"),
    ("", "is empty"),
])
def test_other_files_are_refused_by_name(text, complaint):
    Path("gc.log").write_text(text)
    done = replay("gc.log", status=1)
    assert "gc.log" in done.stderr and complaint in done.stderr and not done.stdout


def test_cms_with_a_pause_inside_another_and_the_old_safepoint_lines():
    stopped = "Total time for which application threads were stopped: {} seconds, Stopping threads took: {} seconds"
    text = f"""[0.010s][gc] Using Concurrent Mark Sweep
[1.000s][gc] GC(0) Pause Initial Mark 9M->9M(16M) 1.000ms
[1.100s][gc] GC(1) Pause Young (CMS Final Remark) 9M->5M(16M) 4.000ms
[1.102s][gc] GC(0) Pause Remark 9M->5M(16M) 6.000ms
[1.200s][gc] GC(0) Concurrent Reset 1.000ms
[2.000s][gc] GC(3) Pause Full (Allocation Failure) 15M->4M(16M) 20.000ms
[2.000s][gc,heap] GC(2) CMS: 8192K->4096K(8192K)
[2.000s][gc] GC(2) Pause Young (Allocation Failure) 14M->4M(16M) 22.000ms
[2.000s][safepoint] {stopped.format("0,0250000", "0,0030000")}
[3.000s][safepoint] Entering safepoint region: RevokeBias
[3.001s][safepoint] {stopped.format("0,0010000", "0,0000100")}
"""
    pauses = of_text(text, "pause", "verbose")
    assert {each["kind"]: each["duration_ms"] for each in pauses} == {"initial mark": 1, "remark": 6, "full": 22}
    assert pauses[2]["time_to_stop_ms"] == 3
    assert pauses[2]["spaces"] == [{"name": "old", "before_bytes": 8 << 20, "after_bytes": 4 << 20,
                                    "total_bytes": 8 << 20}]
    assert the(of_text(text))["stopped_ms"] == 1 + 6 + 25 + 1


def test_zgc_without_phases_has_unknown_pauses():
    text = "[0.1s][gc] Using The Z Garbage Collector\n[1.0s][gc] GC(0) Garbage Collection (Warmup) 9M(9%)->3M(3%)\n"
    assert "pauses" not in the(of_text(text))
    assert any("gc+phases" in each["reason"] for each in of_text(text, "unavailable"))


def test_a_plugin_that_fails_the_run_fails_the_replay():
    Path("gc.log").write_text(young(0, 3))
    replay("gc.log", tracers="budget", flags=["-s", "budget.max_pause=3ms"])
    replay("gc.log", tracers="budget", flags=["-s", "budget.max_pause=1ms"], status=1)


MODERN = """<?xml version="1.0" ?>
<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="v">
<initialized id="1" timestamp="2024-02-03T04:05:00.000"><attribute name="gcPolicy" value="-Xgcpolicy:gencon" />
</initialized>
<exclusive-start id="2" timestamp="2024-02-03T04:05:01.000"><response-info timems="0.1" /></exclusive-start>
<cycle-start id="3" type="global" contextid="0" timestamp="2024-02-03T04:05:01.000" />
<exclusive-end id="4" timestamp="2024-02-03T04:05:01.001" durationms="1.000" />
    at Shop.<init>(Shop.java) & more of the program's output
<exclusive-start id="5" timestamp="2024-02-03T04:05:02.000">
  <response-info timems="3.5" idlems="2.0" threads="27" lastid="00A0" lastname="a &lt;b&gt; > c" />
</exclusive-start>
<concurrent-global-final id="6"><concurrent-trace-info cardsCleaned="11" /></concurrent-global-final>
<gc-start id="7" type="global" contextid="3"><mem-info free="10" total="100" /></gc-start>
<gc-op id="8" type="card-cleaning" timems="4.5" contextid="3"><card-cleaning cardsCleaned="48" /></gc-op>
<gc-end id="9" type="global" contextid="3"><mem-info free="70" total="100" /></gc-end>
<cycle-end id="10" type="global" contextid="3" />
<exclusive-end id="11" timestamp="2024-02-03T04:05:02.020" durationms="20.000" />
"""

CLASSIC = """<verbosegc version="v">
<con event="kickoff" timestamp="Feb 03 04:05:01 2024"><stats tenurefreebytes="9" /></con>
<con event="collection" id="1" timestamp="Feb 03 04:05:02 2024" intervalms="0.000">
  <time exclusiveaccessms="3.5" threads="27" lastthreadtid="0x00A0" />
  <tenured freebytes="10" totalbytes="100" />
  <con event="final card cleaning"><stats cardscleaned="48" durationms="4.5" /></con>
  <gc type="global" id="1" totalid="1"><tenured freebytes="70" totalbytes="100" /></gc>
  <time totalms="20.000" />
</con>
"""


@pytest.mark.parametrize("text", [MODERN, CLASSIC])
def test_openj9_passes_on_time_to_stop_and_cards(text):
    pause = of_text(text, "pause", "verbose")[-1]
    assert (pause["duration_ms"], pause["time_to_stop_ms"], pause["threads"]) == (20, 3.5, 27)
    assert (pause["heap_before_bytes"], pause["heap_after_bytes"]) == (90, 30)
    assert pause.get("last_thread") == ("a <b> > c" if text is MODERN else None)
    cards = the(of_text(text, "cards", "cardcleaning"))
    assert (cards["cards"], cards["time_ms"], cards["cycle"]) == (48, 4.5, pause["cycle"])


def test_openj9_logs_that_are_cut_damaged_or_restarted():
    cut = MODERN[:MODERN.index("lastid")]
    damaged = MODERN.replace("&lt;", "&")
    runs = of_text(cut + damaged + MODERN.replace("\n", ""))
    assert [figures(run)[:2] for run in runs] == [(1, 1), (2, 21), (2, 21)]
    assert [run["lines_unparsed"] > 0 for run in runs] == [True, True, False]
