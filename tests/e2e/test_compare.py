"""`gctap compare`, on logs whose figures are known by construction and on recordings of real JVMs."""
import json
import lzma
import re
import sys
from pathlib import Path

import pytest

from harness import gctap, java, parse_records, records, the, tool, trace
from planted import RECORDINGS
from replays import summaries


def write_log(name, pause_ms, seconds=20, safepoints=True, slow_until=0):
    """Two pauses a second, between which 50 MB are allocated. Those up to `slow_until` seconds take 200 ms."""
    lines = ["[0.000s][info][gc] Using Serial"]
    for cycle in range(2 * seconds):
        at = (cycle + 1) / 2
        length = 200 if at <= slow_until else pause_ms
        lines.append(f"[{at:.3f}s][info][gc] GC({cycle}) Pause Young (Allocation Failure) "
                     f"60M->10M(128M) {length:.3f}ms")
        if safepoints:
            lines.append(f'[{at:.3f}s][info][safepoint] Safepoint "GenCollectForAllocation", Time since last: 1 ns, '
                         f"Reaching safepoint: 0 ns, At safepoint: {length * 1e6:.0f} ns, Total: {length * 1e6:.0f} ns")
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def write_runs(folder, *pauses_ms):
    for index, pause_ms in enumerate(pauses_ms):
        write_log(f"{folder}/run{index}.log", pause_ms)
    return folder


def compare(*arguments, **options):
    return parse_records(gctap("compare", "--format", "json", *arguments, **options).stdout)


def of_type(kind, found):
    return [record for record in found if record["type"] == kind]


def differences(found):
    return {record["figure"]: record for record in of_type("difference", found)}


def test_figures_are_rates_and_one_run_a_side_is_said_to_prove_little():
    found = compare(write_log("a.log", 10), write_log("b.log", 40, seconds=60))
    expected = {"stopped_percent": (2, 8, "worse"), "pause_p99_ms": (10, 40, "worse"),
                "pause_max_ms": (10, 40, "worse"), "mmu_100ms_percent": (90, 60, "worse"),
                "heap_after_gc_bytes": (10 << 20, 10 << 20, "same"),
                "allocation_bytes_per_s": (100 << 20, 100 << 20, "same")}
    for figure, (before, after, verdict) in expected.items():
        record = differences(found)[figure]
        assert (record["before"], record["after"]) == pytest.approx((before, after), rel=0.03), figure
        assert record["verdict"] == verdict and "low_percent" not in record, figure
    assert "gcu_percent" not in differences(found)
    assert "One run a side proves little" in the(of_type("note", found))["text"]


def test_the_gate_fails_only_for_a_change_that_is_certain_and_large():
    baseline = write_runs("baseline", 9.8, 10, 10.2)
    worse = write_runs("worse", 14.7, 15, 15.3)
    stopped = differences(compare(baseline, worse))["stopped_percent"]
    # The logarithms scatter by 0.02 on each side, and t is 2.999 for 4 degrees of freedom and a risk of 0.02.
    assert (stopped["low_percent"], stopped["high_percent"]) == pytest.approx((42.8, 57.5), abs=0.1)
    done = gctap("compare", "--fail-on-worse", baseline, worse, status=1)
    assert re.search(r"Stopped +2\.00% +3\.00% +\+50% +\+43% to \+58% +worse", done.stdout)
    assert "stopped_percent" in done.stderr and "proves little" not in done.stdout
    gctap("compare", "--fail-on-worse", worse, baseline)
    for other, verdict in (write_runs("slightly", 10.9, 11, 11.1), "same"), (write_runs("noisy", 6, 13, 26), "unclear"):
        assert differences(compare("--fail-on-worse", baseline, other))["stopped_percent"]["verdict"] == verdict


def test_a_figure_that_one_side_lacks_is_not_compared():
    found = compare(write_log("a.log", 10), write_log("b.log", 30, safepoints=False))
    assert "stopped_percent" not in differences(found)
    assert {record["name"]: record["reason"] for record in of_type("not_compared", found)}["stopped_percent"] == \
        "not known after"
    assert differences(found)["paused_percent"]["after"] == pytest.approx(6)


def test_from_and_to_leave_out_start_up():
    sides = write_log("a.log", 10), write_log("b.log", 10, slow_until=5)
    assert differences(compare(*sides))["pause_max_ms"]["after"] == 200
    assert differences(compare("--from", "6s", "--fail-on-worse", *sides))["pause_max_ms"]["after"] == 10
    assert differences(compare("--to", "5s", *sides))["pause_p50_ms"]["after"] == pytest.approx(200, rel=0.01)


def test_a_folder_counts_runs_not_files():
    lines = Path(write_log("whole.log", 10)).read_text().splitlines(keepends=True)
    write_runs("runs", 10)
    Path("runs/gc.log.0").write_text("".join(lines[:41]))
    Path("runs/gc.log").write_text("".join(lines[41:]))
    Path("runs/restarts.log").write_text("".join(lines * 2))
    Path("runs/notes.txt").write_text("Four runs.\n")
    done = gctap("compare", "--format", "json", "runs", "-", input="".join(lines))
    assert the(parse_records(done.stdout, "pair"))["runs_before"] == 4
    assert "notes.txt" in done.stderr
    assert differences(parse_records(done.stdout))["stopped_percent"]["before"] == pytest.approx(2)


def test_bad_input_is_named_and_leaves_nothing_behind(monkeypatch):
    Path("empty").mkdir()
    monkeypatch.setenv("TMPDIR", "empty")
    write_log("a.log", 10)
    assert "absent.log" in gctap("compare", "a.log", "absent.log", status=1).stderr
    assert "soon" in gctap("compare", "--from", "soon", "a.log", "a.log", status=1).stderr
    assert "overwrite" in gctap("compare", "--html", "a.log", "a.log", "a.log", status=1).stderr
    assert "no run to compare" in gctap("compare", "a.log", "empty", status=1).stderr
    assert not list(Path("empty").iterdir())


def test_the_page_has_both_sides_and_keeps_names_as_text():
    before = write_runs("<script>", 9, 10, 30)
    gctap("compare", "--html", "page.html", before, write_log("b.log", 40))
    script = re.search(r'id="data">(.*?)</script>', Path("page.html").read_text(), re.S)[1]
    data = json.loads(script)["comparison"]
    pair = the(data["pairs"])
    assert "<" not in script and data["before"] == "<script>"
    assert [{**row, "type": "difference", "cells": None} for row in pair["differences"]] == [
        {**record, "cells": None} for record in of_type("difference", compare(before, "b.log"))]
    for side, log in ("before", f"{before}/run1.log"), ("after", "b.log"):
        alone = gctap("replay", "-t", "report", "--format", "json", log).stdout
        assert pair[side] == the(parse_records(alone, "report"))


def recorded(name):
    return RECORDINGS / f"{name}.gctap.xz"


def record(name, *commands):
    script = "; ".join(" ".join(map(str, command)) for command in commands)
    trace("summary,mmu,doctor,sites", ["sh", "-c", script], "--record", f"{name}.gctap")
    Path("out").rename(name)
    return f"{name}.gctap"


def test_processes_pair_by_title_whatever_their_collectors():
    churn = "-Dmb=100", "-Xmn8m", "Churn"
    before = record("a", java(*churn, collector="Serial"), java("Settings"))
    after = record("b", java("Batch"), java(*churn, collector="Parallel"))
    found = compare(before, after)
    assert the(of_type("pair", found))["title"] == "Churn"
    notes = " ".join(note["text"] for note in of_type("note", found))
    assert "Only before, so not compared: Settings" in notes and "Only after, so not compared: Batch" in notes
    for side, folder in ("before", "a"), ("after", "b"):
        live = the([each for each in records("summary", "summary", folder) if each["title"] == "Churn"])
        gc_time = sum(cycle["gcu_percent"] * cycle["period_ms"] for cycle in records("mmu", "cycle", folder)
                      if cycle["pid"] == live["pid"])
        expected = {"stopped_percent": 100 * live["stopped_ms"] / live["duration_ms"],
                    "pause_max_ms": live["pauses"]["max_ms"], "gcu_percent": gc_time / live["duration_ms"],
                    "allocation_bytes_per_s": live["allocation_bytes_per_s"]}
        assert {figure: differences(found)[figure][side] for figure in expected} == pytest.approx(expected, abs=0.001)


def test_a_fix_shows_as_a_finding_that_went_and_a_site_that_shrank():
    before, after = recorded("large-objects-Ills"), recorded("large-objects-Ills-control")
    found = compare(before, after)
    assert {each["finding"]: each["change"] for each in of_type("finding_change", found)}["large-objects"] == "went"
    site = of_type("site_change", found)[0]
    assert (site["class"], site["stack"][0]["function"]) == ("int[]", "Ills.largeObjects")
    seconds = the(summaries(before))["duration_ms"] / 1000
    assert site["before"] == pytest.approx(2400 * 5_200_000 / seconds, rel=0.05)


def why_the_gate_fails(before, after):
    """Without the gate it succeeds, and claims no gain."""
    assert "better" not in [each["verdict"] for each in differences(compare(before, after)).values()]
    return gctap("compare", "--fail-on-worse", before, after, status=1).stderr


def test_a_log_that_is_only_a_header_or_ends_early_does_not_pass():
    baseline = write_runs("baseline", 9.8, 10, 10.2)
    header = Path(write_runs("mixed", 10, 10), "header.log")
    header.write_text("[0.003s][info][gc] Using Serial\n[0.004s][info][gc,init] Heap Max Capacity: 128M\n")
    assert "header.log holds no collection" in gctap("compare", "--fail-on-worse", baseline, header, status=1).stderr
    assert "not compared: mixed/header.log" in why_the_gate_fails(baseline, "mixed")
    short = write_log("short.log", 1, seconds=4)
    assert "ran for 4.00 s after and for at least 20.00 s before" in why_the_gate_fails(baseline, short)
    gctap("compare", "--fail-on-worse", "--to", "4s", baseline, short)


def test_a_log_with_pauses_that_were_not_understood_does_not_pass():
    after = Path(write_log("b.log", 10))
    after.write_text(after.read_text().replace("10.000ms", "a long time", 1))
    assert "lines were missed" in why_the_gate_fails(write_log("a.log", 10), after)


def test_a_recording_that_is_cut_off_does_not_pass():
    whole = recorded("explicit-gc-Ills")
    gctap("compare", "--fail-on-worse", whole, whole)
    data = lzma.decompress(whole.read_bytes())
    for size in len(data) // 3, len(data) - 1:
        Path("cut.gctap").write_bytes(data[:size])
        assert "Cut off or damaged: cut.gctap" in why_the_gate_fails(whole, "cut.gctap")
    assert "Cut off or damaged" in gctap("compare", "--fail-on-worse", "cut.gctap", whole, status=1).stderr


def test_running_out_of_memory_in_one_run_of_three_does_not_pass():
    for side, names in ("a", ["-control"] * 3), ("b", ["-control", "", "-control"]):
        Path(side).mkdir()
        for index, name in enumerate(names):
            Path(side, f"run{index}.xz").symlink_to(recorded(f"out-of-memory-ServiceIlls{name}"))
    assert "ran out of memory in 1 of 3 runs after, and in 0 of 3 before" in why_the_gate_fails("a", "b")
    gctap("compare", "--fail-on-worse", "b", "b")


def record_command(name, *command):
    gctap("run", "-t", "summary", "--record", name, "--", *command, status=None)
    return name


@pytest.mark.parametrize("code, said", [("exit(3)", "exited with status 3"),
                                        ("import os; os.kill(os.getpid(), 9)", "died of signal 9")])
def test_a_program_that_now_fails_does_not_pass(code, said):
    before, after = record_command("a", sys.executable, "-c", "0"), record_command("b", sys.executable, "-c", code)
    assert f"{said} in 1 of 1 run after" in why_the_gate_fails(before, after)
    gctap("compare", "--fail-on-worse", after, after)


def test_a_program_that_is_renamed_or_absent_or_in_another_runtime_does_not_pass():
    def run_of(name, *scripts):
        Path(name).parent.mkdir(exist_ok=True)
        for script in scripts:
            Path(script).touch()
        return record_command(name, "sh", "-c", "".join(f"{sys.executable} {script}; " for script in scripts))

    before = run_of("a/1.gctap", "helper.py", "shop-1.py")
    said = gctap("compare", "--fail-on-worse", before, run_of("b", "helper.py", "shop-2.py"), status=1).stderr
    assert "Only before, so not compared: shop-1.py" in said and "Only after, so not compared: shop-2.py" in said
    alone = run_of("c/1.gctap", "helper.py")
    Path("c/2.gctap").write_bytes(Path(before).read_bytes())
    said = gctap("compare", "--fail-on-worse", "a", "c", status=1).stderr
    assert "shop-1.py is in every run before, and in only 1 of 2 after" in said
    node = record_command("d", tool("node"), "-e", "0")
    assert "was CPython before, and Node after" in why_the_gate_fails(alone, node)


def test_an_interval_that_says_nothing_is_not_printed():
    text = gctap("compare", write_runs("a", 0.5, 400), write_runs("b", 0.6, 300)).stdout
    assert re.search(r"Longest pause .* too wide +unclear", text) and "-100% to" not in text
