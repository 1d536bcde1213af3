"""Recordings and logs of real JVMs replay to what the live run showed."""
import contextlib
import os
import pty
import select
import subprocess
from pathlib import Path

import pytest

from harness import FIVE, GCTAP, gctap, java, parse_records, records, run, the, trace
from jvm_log import EVERY_COLLECTOR, pauses_ms

WORK = ("-Dmb=150", "Churn")


def outputs(folder):
    """By plugin, as one that sees the whole run names its file after gctap's own pid."""
    return {file.name.split("-")[0]: file.read_bytes() for file in Path(folder).iterdir()}


def replayed(*files, tracer="summary", kind="summary"):
    return parse_records(gctap("replay", "-t", tracer, "--format", "json", *files).stdout, kind)


@pytest.mark.parametrize("version, collector", EVERY_COLLECTOR)
def test_a_recording_gives_the_live_output_and_the_jvms_log_the_live_pauses(version, collector):
    flags = ["-t", f"{FIVE},summary,budget,prometheus,doctor,report", "-s", "budget.max_pause=1h", "-s",
             "mmu.interval=50ms",
             "-s", "verbose.extended=true", "--format", "json" if version == 21 else "text"]
    command = java("-Xlog:gc*,safepoint:full.log", "-Xlog:gc,gc+phases:plain.log:time", *WORK,
                   version=version, collector=collector)
    gctap("run", *flags, "-o", "live", "-s", "prometheus.textfile=live.prom", "--record", "run.gctap", "--", *command)
    gctap("replay", *flags, "-o", "again", "-s", "prometheus.textfile=again.prom", "run.gctap")
    assert len(outputs("live")) == 10
    assert outputs("again") == outputs("live")
    assert Path("again.prom").read_bytes() == Path("live.prom").read_bytes() != b""

    live = the(replayed("run.gctap"))
    for log in "full.log", "plain.log":
        logged = the(replayed(log))
        assert logged["pauses"]["count"] == live["pauses"]["count"] > 0
        assert logged["pauses"]["total_ms"] == pytest.approx(sum(pauses_ms(log)), abs=0.002)
        assert (logged["collector"], logged["lines_unparsed"]) == (live["collector"], 0)


def test_rotated_parts_of_a_recording_of_two_processes_replay_in_any_order():
    Path("c.yaml").write_text("record: {output: parts/run.gctap, rotate: {size: 4KB, keep: 999}}\n"
                              "plugins: [{name: summary, output: stdout, options: {interval: 20ms}}]\n")
    jvm = " ".join(map(str, java(*WORK))) + " >/dev/null"
    live = gctap("run", "-c", "c.yaml", "--", "sh", "-c", f"{jvm} & {jvm}; wait").stdout
    parts = sorted(Path("parts").iterdir())
    assert len(parts) > 2 and "interval" in live
    assert gctap("replay", "-t", "summary", "-s", "summary.interval=20ms", *parts).stdout == live
    assert replayed("parts/run.gctap.1")


def test_what_was_not_recorded_is_unavailable_and_no_file_is_overwritten():
    Path("run.gctap").write_text("an earlier run")
    assert "run-2.gctap" in trace("summary", java(*WORK), "--record", "run.gctap").stderr
    assert Path("run.gctap").read_text() == "an earlier run"
    reasons = replayed("run-2.gctap", tracer="cardcleaning", kind="unavailable")
    assert reasons and all("not recorded" in each["reason"] for each in reasons)
    assert replayed("run-2.gctap", tracer="mmu", kind="cycle")


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_verbose_output_replays_to_the_same_pauses(collector):
    trace("verbose", java(*WORK, collector=collector), "--record", "run.gctap")
    keys = ("cycle", "kind", "cause", "duration_ms", "time_to_stop_ms", "threads", "last_thread", "last_tid",
            "heap_before_bytes", "heap_after_bytes", "pid")
    live = records("verbose", "pause")
    for dialect in "classic", "modern":
        Path("c.yaml").write_text(f"plugins: [{{name: verbose, output: {dialect}/gc.xml,"
                                  " rotate: {size: 8KB, keep: 999}}]")
        gctap("replay", "-c", "c.yaml", "-s", f"verbose.dialect={dialect}", "run.gctap")
        again = replayed(dialect, tracer="verbose", kind="pause")
        assert len(again) == len(live) > 0
        assert len(replayed(dialect)) == 1
        for ours, theirs in zip(again, live):
            assert [ours.get(key) for key in keys] == [theirs.get(key) for key in keys]
            assert ours["t_ms"] == pytest.approx(theirs["t_ms"], abs=0.0021)


def test_a_jvms_rotated_log_and_its_stdout_give_all_its_pauses():
    command = java("-Xlog:gc:whole.log", "-Xlog:gc*:gc.log::filecount=99,filesize=4k", "-Xlog:gc*:stdout:none", *WORK)
    printed = run(*command).stdout
    parts = sorted(Path().glob("gc.log*"), reverse=True)
    assert len(parts) > 2
    assert the(replayed(*parts))["pauses"]["count"] == len(pauses_ms("whole.log"))
    piped = gctap("replay", "-t", "summary", "--format", "json", "-", input=printed).stdout
    assert the(parse_records(piped, "summary"))["pauses"]["count"] == len(pauses_ms("whole.log"))


def test_a_log_with_the_card_tags_gives_the_live_cards():
    trace("cardcleaning", java("-Xlog:gc*,gc+phases=debug,gc+phases+task=trace:gc.log", *WORK))
    logged = replayed("gc.log", tracer="cardcleaning", kind="cards")
    assert logged
    assert [each["workers"] for each in logged] == [each["workers"] for each in records("cardcleaning", "cards")]


def test_a_long_replay_shows_progress_on_a_terminal_and_erases_it():
    ours, theirs = pty.openpty()
    with subprocess.Popen([GCTAP, "replay", "-t", "summary", "-"], stdin=subprocess.PIPE, stdout=theirs,
                          stderr=theirs, bufsize=0) as replay:
        os.close(theirs)
        while not select.select([ours], [], [], 0.05)[0]:
            replay.stdin.write(b"[0.1s][info][gc] Heuristics are at work\n")
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert b"gctap: reading stdin" in shown and b"\r\x1b[Ksummary" in shown


def test_only_replay_loads_the_libraries_that_read_files():
    needed = run("ldd", GCTAP).stdout
    assert "libc.so" in needed and "libarchive" not in needed
