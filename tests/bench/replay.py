#!/usr/bin/env python3
"""Times `gctap replay -t summary` beside mawk on a log that a real JVM writes, and measures its memory."""
import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pairs import BUILD, with_interval

REPLAY = [str(BUILD / "bin/gctap"), "replay", "-t", "summary", "--format", "json"]
MOST_RATIO = 3
MOST_MEGABYTES = 50

# Prints the log again and again as one long run, with later times and cycle numbers.
LENGTHEN = r"""
FNR == 1 { later += seconds; further += cycles }
NR > FNR && !/ GC\(/ { next }
{
    seconds = substr($0, 2, index($0, "s]") - 2) + 0
    rest = substr($0, index($0, "s]"))
    if (match(rest, /GC\([0-9]+/)) {
        cycle = substr(rest, RSTART + 3, RLENGTH - 3) + 0
        if (cycle >= cycles) cycles = cycle + 1
        rest = substr(rest, 1, RSTART + 2) (cycle + further) substr(rest, RSTART + RLENGTH)
    }
    printf "[%.3f%s\n", seconds + later, rest
}
"""


def write_log(log: Path, megabytes: int) -> None:
    jvm = subprocess.Popen(["java", "-XX:+UseG1GC", "-Xms64m", "-Xmx64m", "-Xmn2m", f"-Xlog:gc*:{log}::filecount=0",
                            "-Dmb=2000000000", "-Dlive=1", "-cp", str(BUILD / "workloads"), "Churn"])
    while not log.exists() or log.stat().st_size < megabytes * 10**6:
        if jvm.poll() is not None:
            sys.exit("the JVM ended before its log was long enough")
        time.sleep(0.1)
    jvm.terminate()
    jvm.wait()


def seconds_of(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def megabytes_and_pauses(feeder: list[str]) -> tuple[float, int]:
    """Replays what a command prints. A child's peak memory starts at its parent's, so `time` is the parent."""
    with subprocess.Popen(feeder, stdout=subprocess.PIPE) as source:
        done = subprocess.run(["time", "-f", "%M", *REPLAY, "-"], stdin=source.stdout, capture_output=True, text=True,
                              check=True)
    [summary] = [record for record in map(json.loads, done.stdout.splitlines()) if record["type"] == "summary"]
    return int(done.stderr.split()[-1]) / 1024, summary["pauses"]["count"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path, help="keep the log here, and use it again if it is there")
    parser.add_argument("--megabytes", type=int, default=90)
    parser.add_argument("--pairs", type=int, default=21)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = options.log or Path(folder, "gc.log")
        if not log.exists():
            write_log(log, options.megabytes)
        logged = len(re.findall(rb"\) Pause .*ms\n", log.read_bytes()))
        print(f"log: {log.stat().st_size / 1e6:.0f} MB, {logged} pauses")

        pairs = [(seconds_of([*REPLAY, str(log)]), seconds_of(["mawk", "/Pause/{n++}", str(log)]))
                 for _ in range(options.pairs)]
        ratios = [ours / theirs for ours, theirs in pairs]
        ours, theirs = (statistics.median(times) for times in zip(*pairs))
        ratio = statistics.median(ratios)
        print(f"time: gctap {ours:.3f} s, mawk {theirs:.3f} s; ratio {with_interval(statistics.median, ratios, 2)}")

        once, pauses = megabytes_and_pauses(["cat", str(log)])
        tenfold, more_pauses = megabytes_and_pauses(["mawk", LENGTHEN, *[str(log)] * 10])
        print(f"memory: {once:.1f} MB for {pauses} pauses, {tenfold:.1f} MB for {more_pauses}")

    checks = {"every pause is counted": (pauses, more_pauses) == (logged, 10 * logged),
              f"at most {MOST_RATIO} times mawk's time": ratio <= MOST_RATIO,
              f"under {MOST_MEGABYTES} MB": once < MOST_MEGABYTES,
              "the same memory for ten times the size": tenfold < once + 1}
    for claim, holds in checks.items():
        print("holds:" if holds else "FAILS:", claim)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
