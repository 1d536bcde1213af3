"""Strikes gctap with seeded faults, and checks that the traced program cannot tell. Run N has the seed SEED + N.

usage: torture.py [RUNS [SEED [FAULT...]]]
"""
import collections
import contextlib
import ctypes
import functools
import os
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, FIVE, GCTAP, gctap, parse_records
from plan import FATAL, JVM, C, Plan
from trial import Trial

PR_SET_CHILD_SUBREAPER = 36
PAUSE_END, STOP, ALLOCATION_SAMPLE = 7, 8, 22

# What the loader says of a library that it cannot read. docs/safety.md lists it.
LOADER_COMPLAINT = re.compile(r"ERROR: ld.so: object .*/preload.* from LD_PRELOAD cannot be preloaded.*\n")


def pack_service(folder):
    with zipfile.ZipFile(Path(folder) / "service.jar", "w") as jar:
        jar.write(BUILD / "workloads/Service.class", "Service.class")


def install_apart(folder):
    """Returns a gctap whose probes can be taken away, as they are reached through the link `probes`."""
    (folder / "bin").mkdir()
    (folder / "lib/gctap").mkdir(parents=True)
    for part in BUILD / "share", *(BUILD / "lib/gctap").iterdir():
        (folder / part.relative_to(BUILD)).symlink_to(part)
    return shutil.copy(GCTAP, folder / "bin")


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
    """Also returns whether the target wrote an archive of its classes."""
    with tempfile.TemporaryDirectory() as folder:
        if "service.jar" in command:
            pack_service(folder)
        with contextlib.closing(Trial(command, folder, None)) as trial:
            return *follow(trial, script, ending), Path(folder, "classes.jsa").exists()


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
        if plan.has("kill_judge"):
            others += ", {name: budget, output: budget.txt, options: {max_pause: 1h}}"
        (folder / "config").write_text(f"plugins: [{{name: summary, output: {output}}}{others}]")
        if plan.has("archive_classes"):
            pack_service(folder)
        limit = ["prlimit", "--nofile=160:160"] * plan.has("fork_with_few_descriptors")
        program = install_apart(folder) if plan.has("remove_probes") else GCTAP
        trial = Trial([*limit, program, "run", "-c", "config", "--stats", "--record", "recording", "--", *plan.command],
                      folder, plan.random)
        stack.callback(trial.close)
        trial.await_command()
        ring = []

        def strike(step):
            if step == 1:
                ring.append(trial.ring_address())
            time.sleep(plan.random.uniform(0, 0.04) if step > 0 or plan.target == JVM else 0)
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
    """Returns how many events the recording holds or reports lost, and how many samples of allocations."""
    frames = count_frames((folder / "recording").read_bytes())
    replay = gctap("replay", "-t", "summary", "--format", "json", folder / "recording")
    summaries = parse_records(replay.stdout, "summary")
    replayed = [sum(summary.get(key, {}).get("count", 0) for summary in summaries) for key in ("pauses", "stops")]
    assert replayed == [frames[PAUSE_END], frames[STOP]], f"replayed {replayed} of {frames}\n{replay.stderr}"
    return sum(replayed) + sum(summary.get("events_lost", 0) for summary in summaries), frames[ALLOCATION_SAMPLE]


def check(plan, folder):
    """Returns the names of what it could check."""
    stdout, stderr, status, had_ring = traced(plan, folder)
    checked = ["runs", f"runs of {plan.target}", *set(plan.faults)]
    own = re.sub(r"(?m)^gctap: .*\n", "", stderr)
    if plan.has("remove_probes"):
        own = LOADER_COMPLAINT.sub("", own)
    expected = list(bare(plan.command, plan.script, plan.ending))
    # Where `gctap run` itself is dead, the status is the target's own.
    if plan.has("kill_judge") and not plan.has("kill_parent", "kill_both") and expected[2] == 0:
        expected[2] = 1
        checked.append("judged runs that failed for lack of tracing")
    found = [stdout, own, status, (folder / "classes.jsa").exists()]
    assert found == expected, f"traced: {found}\nbare: {expected}\n{stderr}"

    recorded, samples = check_replay(folder)
    checked += ["archives of classes"] * found[3] + ["runs with samples of allocations"] * (samples > 0)
    if plan.has(*FATAL, "kill_judge"):
        return checked + ["recordings with events, replayed up to the cut"] * (recorded > 0)
    if plan.faults == ["fork_with_few_descriptors"]:
        assert "Too many open files" not in stderr, stderr
    assert "tracing process died" not in stderr, stderr
    if not had_ring:
        return checked + ["targets that gave up waiting for gctap"]
    stats = re.search(r"(\d+) records read \(.*\), (\d+) dropped", stderr)
    assert stats, stderr
    if plan.has("break_ring") and not plan.has("scribble", "close_descriptors"):
        assert "wrote over its ring" in stderr, stderr
        checked.append("broken rings reported")
    if plan.target != C or plan.has("break_ring", "scribble"):
        return checked
    attempts = int.from_bytes((folder / "attempts").read_bytes(), sys.byteorder)
    read, dropped = map(int, stats.groups())
    assert read + dropped == attempts, f"{attempts} attempts\n{stderr}"
    assert plan.has("fill_disk") or recorded + 1 == attempts, f"{recorded} in the recording, of {attempts}\n{stderr}"
    return checked + ["counts of records that add up"] + ["of those, with drops"] * (dropped > 0)


def outcome(named, seed):
    plan = Plan(seed, named)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return check(plan, Path(folder))
        except Exception:
            print(f"seed {seed}: {plan}\n{traceback.format_exc()}", flush=True)
            return ["FAILED"]


def main(runs=1000, seed=1, named=()):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A run mostly waits.
    with ThreadPoolExecutor(4) as pool:
        outcomes = pool.map(functools.partial(outcome, named), range(seed, seed + runs))
        tally = collections.Counter(name for names in outcomes for name in names)
    for name, count in sorted(tally.items()):
        print(f"{count:6} {name}")
    return "FAILED" in tally


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:3]), named=sys.argv[3:]))
