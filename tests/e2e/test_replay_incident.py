"""replay --from, --to and --follow."""
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import GCTAP, gctap, java, parse_records, run, the, until
from jvm_log import pauses_ms
from replays import counts, replay, summaries, young


def at_night(seconds):
    """A JVM that started at 23:59:30, an hour east of Greenwich."""
    day, clock = ("03T23:59", 30 + seconds) if seconds < 30 else ("04T00:00", seconds - 30)
    return f"[2024-02-{day}:{clock:06.3f}+0100][{seconds:.3f}s][gc] "


@pytest.mark.parametrize("flags, first, last", [
    ("--from 10.5s --to 20.5s", 11, 20),
    ("--from 23:59:40.5 --to 00:00:10.5", 11, 40),
    ("--from 00:00", 31, 60),
    ("--from 23:00", 1, 60),
    ("--from 23:59 --to 5.5s", 1, 5),
    ("--to 00:00:05.5", 1, 35),
    ("--from 2024-02-03T22:59:40.5Z --to 2024-02-04t00:00:00.5+01:00", 11, 30),
    ("--from 2024-02-04T00:00:20.5", 51, 60),
    # The pause that ends at 10 s began 2 ms earlier, so it lies before the limit.
    ("--from 9.999s --to 11.999s", 11, 12),
])
def test_a_window_holds_the_pauses_that_begin_in_it(flags, first, last):
    Path("gc.log").write_text(young(0, 60, at_night))
    pauses = parse_records(replay("gc.log", tracers="verbose", flags=flags.split()).stdout, "pause")
    assert [pause["t_ms"] / 1000 for pause in pauses] == list(range(first, last + 1))


@pytest.mark.parametrize("flags, complaint", [
    ("--from 2min", "covers 0.000s to 60.000s, or 2024-02-03 23:59:30.000 to 2024-02-04 00:00:30.000"),
    ("--from 16:18 --to 16:20", "is outside the input"),
    ("--to 23:00", "is outside the input"),
    ("--from 20s --to 10s", "is not before"),
    ("--from 00:00:20 --to 00:00:10", "is not before"),
    ("--from 25:00", "is not a time"),
    ("--from 2024-02-30T10:00:00Z", "is not a time"),
])
def test_a_window_that_holds_nothing_is_an_error(flags, complaint):
    Path("gc.log").write_text(young(0, 60, at_night))
    done = replay("gc.log", flags=flags.split(), status=1)
    assert complaint in done.stderr and not done.stdout


def test_a_time_of_day_needs_dates():
    assert "needs dates" in replay("-", input=young(0, 3), flags=["--from", "16:18"], status=1).stderr


@pytest.mark.parametrize("collector", ["G1", "Shenandoah"])
def test_adjoining_windows_add_up_to_the_whole(collector):
    command = java("-Xlog:gc*,safepoint:jvm.log", "-Dmb=400", "Churn", collector=collector)
    gctap("run", "-t", "summary", "-o", "out", "--record", "run.gctap", "--", *command)
    for file in "jvm.log", "run.gctap":
        whole = the(summaries(file))
        limits = [f"{whole['t_ms'] - whole['duration_ms'] * (7 - share) / 7:.3f}ms" for share in range(1, 7)]
        windows = [["--to", limits[0]], *(["--from", a, "--to", b] for a, b in zip(limits, limits[1:])),
                   ["--from", limits[-1]]]
        parts = [the(summaries(file, flags=window)) for window in windows]
        assert sum(counts(parts)) == whole["pauses"]["count"] == len(pauses_ms())
        for key in "stopped_ms", "duration_ms":
            assert sum(part[key] for part in parts) == pytest.approx(whole[key], abs=0.01)


class Follower:
    """`replay --follow`, whose output shows how far it has read."""

    def __init__(self, start, *files):
        with open("followed", "w") as output:
            self.running = start(GCTAP, "replay", "--follow", "-t", "verbose,summary", "--format", "json", *files,
                                 stdout=output)

    def records(self, kind):
        return parse_records(Path("followed").read_text(), kind)

    def await_pauses(self, count):
        until(lambda: len(self.records("pause")) == count, f"{count} pauses")

    def interrupt(self):
        os.kill(self.running.pid, signal.SIGINT)
        assert self.running.finish() == 0, self.running.stderr()
        return counts(self.records("summary"))


def test_a_followed_log_that_rotates_gives_the_count_of_the_whole(start):
    follower = Follower(start, "gc.log")
    until(lambda: "waiting for it" in follower.running.stderr())
    run(*java("-Xmn2m", "-Xlog:gc*,safepoint:gc.log::filecount=99,filesize=20k", "-Xlog:gc:jvm.log", "-Dlive=1",
              "Churn", collector="Serial"))
    assert len(list(Path().glob("gc.log.*"))) >= 5
    assert follower.interrupt() == [len(pauses_ms())]


def append(text):
    with open("gc.log", "a") as log:
        log.write(text)


def test_following_goes_through_half_lines_truncation_and_copies(start):
    Path("gc.log.1").write_text(young(0, 2))
    append(young(2, 4))
    follower = Follower(start, "gc.log", "gc.log.1")
    append(young(4, 5)[:40])
    follower.await_pauses(4)
    append(young(4, 5)[40:])
    follower.await_pauses(5)

    # Emptied and grown longer than it was, between two looks.
    os.kill(follower.running.pid, signal.SIGSTOP)
    Path("gc.log").write_text(young(5, 15))
    os.kill(follower.running.pid, signal.SIGCONT)
    follower.await_pauses(15)

    # As logrotate's copytruncate does it, with lines that only the copy has.
    os.kill(follower.running.pid, signal.SIGSTOP)
    append(young(15, 18))
    Path("gc.log.1").rename("gc.log.2")
    shutil.copy("gc.log", "gc.log.1")
    Path("gc.log").write_text(young(18, 20))
    os.kill(follower.running.pid, signal.SIGCONT)
    follower.await_pauses(20)
    assert follower.interrupt() == [20]


def test_following_ends_with_its_window_and_takes_one_log():
    append(young(0, 10))
    assert counts(summaries("gc.log", flags=["--follow", "--to", "5.5s"])) == [5]
    assert "takes one file" in replay("gc.log", "other.log", flags=["--follow"], status=1).stderr
