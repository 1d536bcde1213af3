#!/usr/bin/env python3
"""Times `gctap replay -t summary` beside mawk on logs that real JVMs write, and measures its memory."""
import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from pairs import BUILD, with_interval

REPLAY = [str(BUILD / "bin/gctap"), "replay", "-t", "summary", "--format", "json"]
JDK8 = Path(os.environ.get("GCTAP_RUNTIMES", Path.home() / ".cache/gctap"), "jdk8")
MOST_RATIO = 3
MOST_MEGABYTES = 50

# Prints the log again and again as one long run, with later times and cycle numbers.
LENGTHEN = r"""
FNR == 1 { later += seconds; further += cycles }
/heap,exit/ || NR > FNR && !/ GC\(/ { next }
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
LENGTHEN_JDK8 = r"""
FNR == 1 { later += seconds }
NR > FNR && FNR <= 3 { next }
{
    # Two threads can write their stamps side by side.
    for (rest = $0; match(rest, /^[0-9]+\.[0-9]+: /); rest = substr(rest, RLENGTH + 1)) {
        seconds = substr(rest, 1, RLENGTH - 2) + 0
        printf "%.3f: ", seconds + later
    }
    print rest
}
"""


class Kind(NamedTuple):
    """A kind of log. `java` writes it to LOG, and each pause has one match of `pause` and a line with `word`."""
    java: list[str]
    pause: bytes
    word: str
    lengthen: str


KINDS = {
    "unified": Kind(["java", "-Xlog:gc*:LOG::filecount=0", "-cp", str(BUILD / "workloads")],
                    rb"\) Pause .*ms\n", "Pause", LENGTHEN),
    "jdk8": Kind([str(JDK8 / "bin/java"), "-Xloggc:LOG", "-XX:+PrintGCDetails", "-cp", str(BUILD / "workloads")],
                 rb"\[(?:GC pause|GC remark|GC cleanup|Full GC)", "GC pause", LENGTHEN_JDK8),
}


def write_log(log: Path, megabytes: int, name: str, folder: str) -> None:
    java, *flags = (word.replace("LOG", str(log.resolve())) for word in KINDS[name].java)
    jvm = subprocess.Popen([java, "-XX:+UseG1GC", "-Xms64m", "-Xmx64m", "-Xmn2m", *flags, "-Dmb=2000000000", "-Dlive=1",
                            "CountedChurn" if name == "jdk8" else "Churn"], cwd=folder)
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


def measure(name: str, options: argparse.Namespace) -> bool:
    kind = KINDS[name]
    with tempfile.TemporaryDirectory() as folder:
        log = options.log or Path(folder, "gc.log")
        if not log.exists():
            write_log(log, options.megabytes, name, folder)
        logged = len(re.findall(kind.pause, log.read_bytes()))
        print(f"{name} log: {log.stat().st_size / 1e6:.0f} MB, {logged} pauses")

        pairs = [(seconds_of([*REPLAY, str(log)]), seconds_of(["mawk", f"/{kind.word}/{{n++}}", str(log)]))
                 for _ in range(options.pairs)]
        ratios = [ours / theirs for ours, theirs in pairs]
        ours, theirs = (statistics.median(times) for times in zip(*pairs))
        ratio = statistics.median(ratios)
        print(f"time: gctap {ours:.3f} s, mawk {theirs:.3f} s; ratio {with_interval(statistics.median, ratios, 2)}")

        once, pauses = megabytes_and_pauses(["cat", str(log)])
        tenfold, more_pauses = megabytes_and_pauses(["mawk", kind.lengthen, *[str(log)] * 10])
        print(f"memory: {once:.1f} MB for {pauses} pauses, {tenfold:.1f} MB for {more_pauses}")

    checks = {"every pause is counted": (pauses, more_pauses) == (logged, 10 * logged),
              f"at most {MOST_RATIO} times mawk's time": ratio <= MOST_RATIO,
              f"under {MOST_MEGABYTES} MB": once < MOST_MEGABYTES,
              "the same memory for ten times the size": tenfold < once + 1}
    for claim, holds in checks.items():
        print("holds:" if holds else "FAILS:", claim)
    return all(checks.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=KINDS, help="only this kind of log")
    parser.add_argument("--log", type=Path, help="keep the log of one kind here, and use it again if it is there")
    parser.add_argument("--megabytes", type=int, default=90)
    parser.add_argument("--pairs", type=int, default=21)
    options = parser.parse_args()
    names = [options.kind or "unified"] if options.kind or options.log else list(KINDS)
    if "jdk8" in names and not JDK8.exists():
        sys.exit(f"JDK 8 is not in {JDK8}; ./dev bench fetches it if micromamba is installed")
    return 0 if all([measure(name, options) for name in names]) else 1


if __name__ == "__main__":
    sys.exit(main())
