"""Counts how often `compare --fail-on-worse` is wrong, with three real runs a side. No run is used for two baselines.

It must fail an unchanged workload at most once in 20, and miss one that is 1.5 times worse at most once in 20.

usage: gate.py [COMPARISONS]
"""
import sys
import tempfile
from pathlib import Path

from harness import gctap, java, parse_records

# More live data lengthens the pauses and leaves the allocation rate as it is.
# The JVM keeps 400 KB of its own beside the workload's 2,000.
PLANTED = ("allocation", "-Drate=300"), ("live data", "-Dlive=3200")


def record_side(folder, *properties):
    """The runs follow one another, as those of a stored baseline do."""
    folder.mkdir()
    command = java("-Xmn24m", "-XX:SurvivorRatio=1", *properties, "Steady", collector="Serial")
    for index in range(3):
        gctap("run", "-t", "summary", "--record", folder / f"{index}.gctap", "--", *command)
    return folder


def gate(before, after):
    """The figures that failed the gate, and a line that says so."""
    done = gctap("compare", "--fail-on-worse", "--format", "json", before, after, status=None)
    differences = {record["figure"]: record for record in parse_records(done.stdout, "difference")}
    worse = [figure for figure, record in differences.items() if record["verdict"] == "worse"]
    assert differences and done.returncode == (1 if worse else 0), done.stderr
    return worse, f"stopped {differences['stopped_percent']['change_percent']:+4.0f}%, worse: {worse}"


def main(comparisons=20):
    false_alarms = misses = by_time = 0
    for index in range(comparisons):
        name, setting = PLANTED[index % len(PLANTED)]
        with tempfile.TemporaryDirectory() as folder:
            baseline = record_side(Path(folder, "baseline"))
            alarm, unchanged = gate(baseline, record_side(Path(folder, "unchanged")))
            found, planted = gate(baseline, record_side(Path(folder, "planted"), setting))
        false_alarms += bool(alarm)
        misses += not found
        by_time += any("bytes" not in figure for figure in found)
        print(f"{index + 1:3}. unchanged: {unchanged}; 1.5 times the {name}: {planted}", flush=True)
    print(f"Of {comparisons}: {false_alarms} unchanged failed the gate, and {comparisons - misses} planted were found, "
          f"{by_time} of them by a figure of time")
    return max(false_alarms, misses) * 20 > comparisons


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
