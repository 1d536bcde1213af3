"""No stop is lost, and no report covers time or lines that are not its JVM's."""
import json
import random
from pathlib import Path

import pytest

from harness import gctap, java, parse_records, run, the
from jvm_log import find, pauses_ms, safepoints_ms
from replays import counts, details, of_text, replay, summaries, young


def windows(file):
    found = parse_records(replay(file, tracers="mmu").stdout, "mmu")[-1]["windows"]
    return {each["window_ms"]: each["percent"] for each in found}


def dense_log(stamp, with_safepoints=True):
    """2,000 stops of about 0.2 ms, as far apart. Returns the log, and the sums of its pauses and stops in ms."""
    dice = random.Random(1)
    now, paused, stopped, lines = 10**7, 0, 0, [f"[{stamp(10**7)}][gc] Using Serial"]
    for n in range(2000):
        ran, work, other = dice.randrange(20_000, 400_000), dice.randrange(50, 300) * 1000, n % 5 == 0
        total = work + 30_000
        now += ran + total
        stopped += total
        if not other:
            paused += work
            lines.append(f"[{stamp(now - 9000)}][gc] GC({n - n // 5 - 1}) Pause Young (Allocation Failure) "
                         f"2M->1M(9M) {work / 1e6:.3f}ms")
        if with_safepoints:
            lines.append(f'[{stamp(now)}][safepoint] Safepoint "Op", Time since last: {ran} ns, Reaching safepoint: '
                         f"20000 ns, At safepoint: {work + 2000} ns, Leaving safepoint: 8000 ns, Total: {total} ns")
    return "\n".join(lines) + "\n", paused / 1e6, stopped / 1e6


@pytest.mark.parametrize("stamp", [lambda ns: f"{ns / 1e9:.3f}s", lambda ns: f"{ns // 10**6}ms"])
def test_stops_that_share_a_stamp_all_count(stamp):
    text, paused, stopped = dense_log(stamp)
    Path("coarse.log").write_text(text)
    Path("fine.log").write_text(dense_log("{}ns".format)[0])
    summary = the(summaries("coarse.log"))
    assert (summary["pauses"]["total_ms"], summary["stopped_ms"]) == pytest.approx((paused, stopped), abs=0.001)
    for window in 20, 50, 100:
        assert windows("coarse.log")[window] == pytest.approx(windows("fine.log")[window], abs=100 / window)


def test_pauses_without_safepoints_never_overlap():
    pauses = details("pause", "-", input=dense_log(lambda ns: f"{ns / 1e9:.3f}s", with_safepoints=False)[0])
    assert len(pauses) == 1600
    assert all(b["t_ms"] - b["duration_ms"] > a["t_ms"] - 0.0011 for a, b in zip(pauses, pauses[1:]))


def test_a_real_jvms_short_stops_add_up_to_its_own_sums():
    run(*java("-Xmn1m", "-Xlog:gc*,safepoint:jvm.log", "-Dmb=200", "-Dlive=1", "Churn", collector="Serial"))
    summary = the(summaries("jvm.log"))
    assert summary["pauses"]["count"] == len(pauses_ms()) > 100
    assert summary["stopped_ms"] == pytest.approx(sum(safepoints_ms()), abs=0.001)
    # Some window is at least as bad as the mean of those that tile the run.
    mean = 100 - 100 * sum(safepoints_ms()) / (summary["duration_ms"] + 20)
    assert windows("jvm.log")[20] <= mean
    replay("jvm.log", tracers="budget", flags=["-s", f"budget.min_mmu={mean + 0.1}", "-s", "budget.mmu_window=20ms"],
           status=1)


def test_a_young_pause_that_ends_as_a_remark_starts_is_counted():
    text = """[0.010s][gc] Using Concurrent Mark Sweep
[1.000s][gc] GC(0) Pause Initial Mark 9M->9M(16M) 1.000ms
[1.100s][gc] GC(1) Pause Young (Allocation Failure) 9M->5M(16M) 0.500ms
[1.101s][gc] GC(0) Pause Remark 5M->5M(16M) 1.500ms
"""
    assert counts(of_text(text)) == [3]


def test_leaving_a_safepoint_is_the_time_to_resume():
    assert {each["time_to_resume_ms"] for each in details("pause", "-", input=dense_log("{}ns".format)[0])} == {0.008}


def test_a_missing_part_is_not_watched_time():
    Path("a").write_text(young(0, 10))
    Path("c").write_text(young(100, 105))
    done = replay("a", "c")
    found = parse_records(done.stdout, "summary")
    assert [each["duration_ms"] for each in found] == [10_000, 4002]
    assert "c gets a report of its own" in done.stderr
    assert counts(of_text(young(0, 10) + young(100, 105))) == [10, 5]


def test_a_part_may_open_with_an_old_concurrent_cycle_or_hold_only_the_exit():
    Path("a").write_text(young(0, 50))
    Path("b").write_text("[50.5s][info][gc] GC(3) Concurrent Mark From Roots 1.0ms\n" + young(50, 60))
    Path("c").write_text("[99.0s][info][gc,heap,exit] Heap\n")
    assert counts(summaries("c", "b", "a")) == [60]


def test_parts_with_dates_show_that_they_are_of_two_jvms():
    for name, first, hour in ("a", 0, 4), ("b", 10, 5):
        Path(name).write_text(young(first, first + 10, lambda s: f"[2024-02-03T0{hour}:05:{s:06.3f}Z][{s:.3f}s][gc] "))
    assert [(each["pauses"]["count"], each["events_lost"]) for each in summaries("a", "b")] == [(10, 0), (10, 0)]


def test_the_rotated_parts_of_two_real_jvms_give_two_reports():
    flags = "-Xmn1m", "-Xlog:gc*,safepoint:file=gc.log::filecount=9,filesize=20k", "-Dlive=1"
    run(*java(*flags, "-Dmb=600", "Churn", collector="Serial"))
    run(*java(*flags, "-Xlog:gc:second.log", "-Dmb=30", "Churn", collector="Serial"))
    files = sorted(Path().glob("gc.log*"))
    second = len(pauses_ms("second.log"))
    assert counts(summaries(*files)) == [second, sum(len(pauses_ms(file)) for file in files) - second]


def in_turn(decorate):
    first, second = (young(0, 20, decorate(pid).format).splitlines(True) for pid in (7, 8))
    return "".join(line for pair in zip(first, second) for line in pair)


def test_jvms_that_write_in_turn_are_refused_unless_they_have_pids():
    done = replay("-", input=in_turn(lambda pid: "[{:.3f}s][info][gc] "), status=1)
    assert "add the decorator pid" in done.stderr
    assert not any(each["pauses"]["count"] for each in parse_records(done.stdout, "summary"))
    found = of_text(in_turn(lambda pid: f"[{{:.3f}}s][{pid}][info][gc] "))
    assert [(each["pid"], each["pauses"]["count"]) for each in found] == [(7, 20), (8, 20)]


def test_a_child_jvm_in_its_parents_log_gets_its_own_report():
    assert counts(of_text(young(0, 30) + young(0, 3) + young(30, 40))) == [30, 3, 10]


def test_a_log_filtered_down_to_some_cycles_stays_whole():
    assert counts(of_text("".join(young(n, n + 1) for n in range(50, 1000, 50)))) == [19]


def test_each_part_of_a_recording_counts_only_its_own_bytes():
    Path("gctap.yaml").write_text("plugins: [summary]\nrecord: {output: run.gctap, rotate: {size: 8KB, keep: 99}}\n")
    gctap("run", "-c", "gctap.yaml", "-o", "out", "--", *java("-Xmn4m", "-Dmb=600", "-Dlive=1", "Churn"))
    parts = list(Path().glob("run.gctap*"))
    assert len(parts) > 5
    for part in parts:
        report = the(parse_records(replay(part, tracers="report").stdout, "report"))
        assert sum(each["allocated_bytes"] for each in report["allocators"]) < 300 << 20, "of the 600 MB in all"


@pytest.mark.parametrize("text", [
    young(0, 3).replace("2.000ms", "2.000 msec"),
    '<verbosegc>\n<exclusive-start id="2" timestamp="2024-02-03T04:05:01.000" />\n<exclusive-end took="2" />\n',
], ids=["HotSpot", "OpenJ9"])
def test_pauses_that_are_all_not_understood_are_unknown(text):
    assert "pauses" not in the(of_text(text))
    replay("-", input=text, tracers="budget", flags=["-s", "budget.max_pause=1s"], status=1)


def test_dockers_json_log_replays_as_the_plain_one():
    def entry(text, stream="stdout"):
        line = json.dumps({"log": text, "stream": stream, "time": "2024-02-03T04:05:06.1Z"}, separators=(",", ":"))
        return line.replace(">", "\\u003e") + "\n"

    run(*java("-Xlog:gc*,safepoint:jvm.log", "-Dmb=100", "Churn"))
    plain = Path("jvm.log").read_text()
    wrapped = "".join(entry(line[:60]) + entry("a warning\n", "stderr") + entry(line[60:]) if len(line) > 60
                      else entry(line) for line in plain.splitlines(True))
    assert counts(of_text(wrapped)) == [len(pauses_ms())]
    assert of_text(wrapped, None, "summary,verbose") == of_text(plain + "a warning\n", None, "summary,verbose")


def test_the_optional_scan_counts_with_the_cards():
    text = """[1.0s][gc,phases] GC(0)     Scan Heap Roots (ms):   Min: 1.0, Avg: 1.5, Max: 2.0
[1.0s][gc,phases,task] GC(0)        1.0  2.0
[1.0s][gc,phases] GC(0)     Optional Scan Heap Roots (ms):   Min: 0.5, Avg: 0.5, Max: 0.5
[1.0s][gc,phases,task] GC(0)        0.5  0.5
[1.0s][gc] GC(0) Pause Young (Mixed) (G1 Evacuation Pause) 9M->3M(16M) 5.000ms
"""
    assert the(of_text(text, "cards", "cardcleaning"))["time_ms"] == 4


def test_a_rotated_log_with_tids_alone_is_one_jvms():
    run(*java("-Xlog:gc*,safepoint:gc.log:uptime,tid,tags:filecount=50,filesize=8k", "-Xlog:gc:jvm.log", "Churn"))
    assert counts(summaries(*Path().glob("gc.log*"))) == [len(find(r"Pause .*ms$"))]
