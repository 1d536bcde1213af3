#!/usr/bin/python3
"""What the probes for Node, CPython, Ruby and Boehm add to programs that mostly make garbage, with summary and mmu
on. `--tracers sites` measures what stacks and sampling cost.

Each case runs in pairs, bare and traced, in alternating slices. A ratio is the geometric mean over the pairs, with a
95% bootstrap interval. Wall and CPU time are the program's own; the last column adds gctap's process.
"""
import argparse
import json
import statistics
import tempfile
from pathlib import Path

import dotnet
from pairs import BUILD, GCTAP, ROOT, in_slices, mean_ratio

WORKLOADS = ROOT / "tests/workloads"

# The "young" cases keep almost nothing alive, so their collections are as short and as frequent as they get.
CASES = {
    "node": ["node", WORKLOADS / "churn.js", 1_000_000],
    "node-young": ["node", "--max-semi-space-size=1", "-e", f"require('{WORKLOADS}/churn.js')(2e7, 100)"],
    "cpython": ["/usr/bin/python3", WORKLOADS / "churn.py", 200_000],
    "cpython-young": ["/usr/bin/python3", WORKLOADS / "churn.py", 500_000, 1],
    "cpython-forks": ["/usr/bin/python3", "-c",
                      "import os\nfor _ in range(600): os.wait() if os.fork() else os._exit(0)"],
    "ruby": ["ruby", WORKLOADS / "churn.rb", 1_500_000],
    "ruby-young": ["ruby", "--disable-gems", "-e", "20_000_000.times { [] }"],
    "guile": ["guile", "--no-auto-compile", WORKLOADS / "churn.scm", 1_500_000],
    "boehm": [BUILD / "workloads/boehm", "churn", 5_000_000],
    "no-collector": ["sh", "-c", "for count in $(seq 1000); do /bin/true; done"],
}
if dotnet.installed():
    # With tiered compilation, two bare runs differ by more than the probe costs.
    CASES["dotnet"] = dotnet.managed("work", 2000, settings=["TieredCompilation=0"])
    CASES["dotnet-young"] = dotnet.managed("garbage", 20_000, settings=["GCgen0size=400000"])


def measure(command: list, tracers: str) -> tuple[tuple, int]:
    """A bare and a traced run, and the number of pauses."""
    with tempfile.TemporaryDirectory() as out:
        pair = in_slices([GCTAP, "run", "-t", f"summary,{tracers}", "-o", out, "--format", "json", "--"],
                         command, out)
        found = [json.loads(line) for file in Path(out).glob("summary-*") for line in file.read_text().splitlines()]
    summaries = [record for record in found if record["type"] == "summary"]
    if any(summary["events_lost"] for summary in summaries):
        raise SystemExit("events were lost, so this run did not pay the whole cost")
    return pair, sum(summary["pauses"]["count"] for summary in summaries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--pairs", type=int, default=21)
    parser.add_argument("--tracers", default="mmu", help="the plugins to run beside summary")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    row = "{:<14} {:>7} {:>7}  {:<23} {:<23} {}"
    print(row.format("case", "bare s", "pauses", "wall", "CPU", "CPU with gctap's own"))
    for name in options.cases:
        pairs, pauses = zip(*(measure(CASES[name], options.tracers) for _ in range(options.pairs)))
        print(row.format(name, f"{statistics.median(bare.wall for bare, _ in pairs):.3f}", pauses[-1],
                         *(mean_ratio(pairs, figure) for figure in ("wall", "cpu", "all_cpu"))), flush=True)


if __name__ == "__main__":
    main()
