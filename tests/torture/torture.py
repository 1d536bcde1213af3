"""Strikes gctap with seeded faults, and checks that the traced program cannot tell. Run N has the seed SEED + N.

usage: torture.py [RUNS [SEED]]
"""
import collections
import contextlib
import ctypes
import functools
import os
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from harness import BUILD, FIVE, GCTAP, SANITIZED, gctap, java, parse_records
from trial import Trial

PR_SET_CHILD_SUBREAPER = 36
PAUSE_END, STOP = 7, 8

FATAL = "kill_child", "kill_parent", "kill_both", "starve_of_memory"
AT_ANY_TIME = "kill_child", "kill_parent", "kill_both", "pause_child", "pause_parent", "starve_of_cpu"
ONCE_READY = "stop_child", "fill_disk", "break_ring", "scribble"
# The sanitizers need descriptors and memory of their own, and report faults that are not there when they get none.
ONCE_READY += () if SANITIZED else ("starve_of_descriptors", "starve_of_memory")
ARRANGED = "fill_ring", "fill_pipe", "full_device", "close_descriptors"
FAULTS = AT_ANY_TIME + ONCE_READY + ARRANGED

# What any JVM says when the descriptor of a log is closed under it. docs/safety.md has it among the exceptions.
LOG_COMPLAINT = re.compile(r"Could not (flush|write|close) log.*/proc/self/fd/\d+.*Bad file descriptor.*\n")


class Plan:
    """All that a seed decides. The script and the faults are independent of timing."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.faults = [FAULTS[seed % len(FAULTS)], *random.sample(FAULTS, random.randrange(2))]
        self.is_jvm = random.random() < 0.3 and "fill_ring" not in self.faults
        if self.is_jvm:
            collector = random.choice(("Serial", "Parallel", "G1", "G1", "Z", "Shenandoah"))
            self.command = tuple(java("-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "--add-opens",
                                      "java.base/java.io=ALL-UNNAMED", "Service", collector=collector, heap="24m"))
            script = ["allocate 20", "gc", "allocate 20", "threads 3"]
            self.ending = random.choice(("", "exit 3", "halt 4", "hoard", signal.SIGABRT, signal.SIGKILL))
        else:
            self.command = (BUILD / "workloads/counted",)
            script = ["publish 50", "complain", "publish 300", *random.choice(([], ["abandon 40"])), "publish 50"]
            self.ending = random.choice(("", "exit 3", "halt 4", "abort", signal.SIGKILL))
        if "close_descriptors" in self.faults:
            script.insert(2, "close /dev/null")
        if "fill_ring" in self.faults:
            script.insert(1, "flood 200")
        self.script = tuple(script)
        # Step 0 is the start of the command, and step N the Nth line of its script.
        self.strikes = [(random.randint(fault not in AT_ANY_TIME, len(script)), fault)
                        for fault in self.faults if fault not in ARRANGED]
        if "fill_ring" in self.faults:
            self.strikes.append((1, "stop_child"))

    def __str__(self):
        return f"{self.faults} at {self.strikes}: {' '.join(map(str, self.command))} {self.script} {self.ending!r}"

    def has(self, *faults):
        return any(fault in self.faults for fault in faults)


def follow(trial, script, ending, strike=lambda step: None):
    strike(0)
    trial.await_line("ready")
    for step, line in enumerate(script, 1):
        trial.say(line)
        strike(step)
        trial.await_line("ok")
    if isinstance(ending, signal.Signals):
        trial.target.send(ending)
    elif ending:
        trial.say(ending)
    return trial.finish()


@functools.cache
def bare(command, script, ending):
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Trial(command, folder, None)) as trial:
        return follow(trial, script, ending)


def traced(plan, folder):
    """Also returns whether the target had a ring."""
    output = "/dev/full" if plan.has("full_device") else "summary.txt"
    with contextlib.ExitStack() as stack:
        if plan.has("fill_pipe"):
            os.mkfifo(output := folder / "pipe")
            pipe = os.open(output, os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, pipe)
            os.write(pipe, bytes(1 << 20))
        others = "".join(f", {{name: {name}, output: {name}.txt}}" for name in FIVE.split(","))
        (folder / "config").write_text(f"plugins: [{{name: summary, output: {output}}}{others}]")
        trial = Trial([GCTAP, "run", "-c", "config", "--stats", "--record", "recording", "--", *plan.command],
                      folder, plan.random)
        stack.callback(trial.close)
        trial.await_command()
        ring = []

        def strike(step):
            if step == 1:
                ring.append(trial.ring_address())
            time.sleep(plan.random.uniform(0, 0.04) if step > 0 or plan.is_jvm else 0)
            for fault in (fault for when, fault in plan.strikes if when == step):
                getattr(trial, fault)()

        return *follow(trial, plan.script, plan.ending, strike), ring[0] is not None


def count_frames(recording):
    """The whole frames of each type, read as docs/recording-format.md says."""
    at = 9  # past the magic and the version

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (recording[at] & 0x7f) << shift, shift + 7, at + 1
            if recording[at - 1] < 0x80:
                return value

    counts = collections.Counter()
    with contextlib.suppress(IndexError):
        while True:
            kind, _, size = varint(), varint(), varint()
            at += size
            counts[kind] += at <= len(recording)
    return counts


def check_replay(folder):
    """Returns how many events the recording holds or reports lost."""
    frames = count_frames((folder / "recording").read_bytes())
    replay = gctap("replay", "-t", "summary", "--format", "json", folder / "recording")
    summary, = parse_records(replay.stdout, "summary") or [{}]
    replayed = [summary.get(key, {}).get("count", 0) for key in ("pauses", "stops")]
    assert replayed == [frames[PAUSE_END], frames[STOP]], f"replayed {replayed} of {frames}\n{replay.stderr}"
    return sum(replayed) + summary.get("events_lost", 0)


def check(plan, folder):
    """Returns the names of what it could check."""
    stdout, stderr, status, had_ring = traced(plan, folder)
    checked = ["runs", "runs of a JVM" if plan.is_jvm else "runs of the C source", *set(plan.faults)]
    own = re.sub(r"(?m)^gctap: .*\n", "", stderr)
    if plan.has("close_descriptors") and LOG_COMPLAINT.search(own):
        own = LOG_COMPLAINT.sub("", own)
        checked.append("JVMs that complained of their closed log")
    expected = bare(plan.command, plan.script, plan.ending)
    assert (stdout, own, status) == expected, f"traced: {stdout, stderr, status}\nbare: {expected}"

    recorded = check_replay(folder)
    if plan.has(*FATAL):
        return checked + ["recordings with events, replayed up to the cut"] * (recorded > 0)
    assert "tracing process died" not in stderr, stderr
    if not had_ring:
        return checked + ["targets that gave up waiting for gctap"]
    stats = re.search(r"(\d+) records read \(.*\), (\d+) dropped", stderr)
    assert stats, stderr
    if plan.has("break_ring") and not plan.has("scribble", "close_descriptors"):
        assert "wrote over its ring" in stderr, stderr
        checked.append("broken rings reported")
    if plan.is_jvm or plan.has("break_ring", "scribble"):
        return checked
    attempts = int.from_bytes((folder / "attempts").read_bytes(), sys.byteorder)
    read, dropped = map(int, stats.groups())
    assert read + dropped == attempts, f"{attempts} attempts\n{stderr}"
    assert plan.has("fill_disk") or recorded + 1 == attempts, f"{recorded} in the recording, of {attempts}\n{stderr}"
    return checked + ["counts of records that add up"] + ["of those, with drops"] * (dropped > 0)


def outcome(seed):
    plan = Plan(seed)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return check(plan, Path(folder))
        except Exception:
            print(f"seed {seed}: {plan}\n{traceback.format_exc()}", flush=True)
            return ["FAILED"]


def main(runs=1000, seed=1):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A run mostly waits.
    with ThreadPoolExecutor(4) as pool:
        tally = collections.Counter(name for names in pool.map(outcome, range(seed, seed + runs)) for name in names)
    for name, count in sorted(tally.items()):
        print(f"{count:6} {name}")
    return "FAILED" in tally


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
