#!/usr/bin/python3
"""What the probes for Node, CPython and Boehm add to programs that mostly make garbage, with summary and mmu on.

Each case runs in pairs, bare and traced, in alternating order. A ratio is the geometric mean over the pairs, with a
95% bootstrap interval. Wall and CPU time are the program's own; the last column adds gctap's process.
"""
import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from pairs import BUILD, ROOT, with_interval

WORKLOADS = ROOT / "tests/workloads"

# The "young" cases keep almost nothing alive, so their collections are as short and as frequent as they get.
CASES = {
    "node": ["node", WORKLOADS / "churn.js", 1_000_000],
    "node-young": ["node", "--max-semi-space-size=1", "-e", f"require('{WORKLOADS}/churn.js')(2e7, 100)"],
    "cpython": ["/usr/bin/python3", WORKLOADS / "churn.py", 200_000],
    "cpython-young": ["/usr/bin/python3", WORKLOADS / "churn.py", 500_000, 1],
    "guile": ["guile", "--no-auto-compile", WORKLOADS / "churn.scm", 1_500_000],
    "boehm": [BUILD / "workloads/boehm", "churn", 5_000_000],
    "no-collector": ["sh", "-c", "for count in $(seq 1000); do /bin/true; done"],
}


def measure(prefix: list, command: list) -> tuple[float, float, float]:
    """The program's wall and CPU time, and the CPU time of all processes."""
    timed = ["bash", "-c", 'TIMEFORMAT="%R %U %S"; { time "$@" >/dev/null 2>&1; } 2>&1', "bash"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([str(word) for word in prefix + timed + command], capture_output=True, text=True, check=True,
                          env={**os.environ, "LC_NUMERIC": "C"})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall, user, system = map(float, done.stdout.split())
    return wall, user + system, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_traced(command: list) -> tuple[tuple[float, float, float], int]:
    """The same, and the number of pauses."""
    with tempfile.TemporaryDirectory() as out:
        times = measure([BUILD / "bin/gctap", "run", "-t", "summary,mmu", "-o", out, "--format", "json", "--"], command)
        found = [json.loads(line) for file in Path(out).glob("summary-*") for line in file.read_text().splitlines()]
    summaries = [record for record in found if record["type"] == "summary"]
    if any(summary["events_lost"] for summary in summaries):
        raise SystemExit("events were lost, so this run did not pay the whole cost")
    return times, sum(summary["pauses"]["count"] for summary in summaries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--pairs", type=int, default=21)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    row = "{:<14} {:>7} {:>7}  {:<23} {:<23} {}"
    print(row.format("case", "bare s", "pauses", "wall", "CPU", "CPU with gctap's own"))
    for name in options.cases:
        bare, traced, pauses = [], [], 0
        for turn in range(2 * options.pairs):
            if turn % 4 in (0, 3):
                bare.append(measure([], CASES[name]))
            else:
                times, pauses = measure_traced(CASES[name])
                traced.append(times)
        ratios = [with_interval(statistics.geometric_mean, [ours[at] / its[at] for ours, its in zip(traced, bare)])
                  for at in range(3)]
        print(row.format(name, f"{statistics.median(times[0] for times in bare):.3f}", pauses, *ratios), flush=True)


if __name__ == "__main__":
    main()
