"""Are the predictions of `sizing` true, and does `gctap tune --smallest` find the smallest heap?

Each program runs once in a roomy heap, under `sizing`. Stopped time is then measured at three smaller sizes: the
recommended one, and two more between that and the roomy one, or the least that is predicted to fit. A prediction is
right within 1.5 times or one point. The oracle for `tune` is a sweep down, in steps of 8%.

The goal is 5% stopped, or twice what the program has in the roomy heap if that is more. Nearer to that figure the curve
is so flat that noise, and no size, decides whether a run meets the goal.
"""
import argparse
import contextlib
import math
import statistics
import sys
import tempfile
import time

from cgroups import memory_limit
from harness import gctap, parse_records, records, the, trace
from sized_programs import PROGRAMS

SWEEP_STEP = 1.08


def measure(program, megabytes, enter=()):
    """Gives the percentage stopped and the seconds taken, or None if it failed."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        done = gctap("run", "-t", "summary", "-o", folder, "--format", "json", "--", *enter, "timeout", "120",
                     *program.command(megabytes), status=None)
        seconds = time.monotonic() - began
        summaries = records("summary", "summary", folder)
    if done.returncode or any("out_of_memory" in summary for summary in summaries):
        return None
    summary = max(summaries, key=lambda each: each["duration_ms"])
    return 100 * summary["stopped_ms"] / summary["duration_ms"], seconds


def median_of(program, megabytes, runs):
    results = [measure(program, megabytes) for _ in range(runs)]
    return None if None in results else tuple(map(statistics.median, zip(*results)))


def check_predictions(name, program, runs):
    """Gives whether each prediction was right, and whether the recommended size was safe."""
    trace("sizing", program.command(program.roomy_mb), "-s", "sizing.steps=4")
    sizes = [size for size in records("sizing", "size") if size["heap_bytes"] < program.roomy_mb << 20]
    verdict = the(records("sizing", "sizing"))
    if "reason" in verdict:
        print(f"FAIL {name}: no size was recommended:", verdict["reason"], flush=True)
        return [False] * 3, False
    # The recommended size may be the roomy one, or larger.
    at = next((index for index, size in enumerate(sizes) if size["recommended"]), len(sizes) - 2)
    others = [at // 2, (at + len(sizes)) // 2] if at > 1 else [at + (len(sizes) - at) * part // 3 for part in (1, 2)]
    verdicts, is_safe = [], True
    for size in (sizes[index] for index in sorted([at, *others])):
        predicted, result = size["stopped_percent"], median_of(program, size["heap_bytes"] >> 20, runs)
        verdicts.append(bool(result) and (abs(predicted - result[0]) <= 1 or 1 / 1.5 <= predicted / result[0] <= 1.5))
        is_safe = is_safe and not (size["recommended"] and result is None)
        print("right" if verdicts[-1] else "WRONG", f"{name} at {size['heap_bytes'] >> 20} MB:",
              f"predicted {predicted:.1f}%,", f"measured {result[0]:.1f}%" if result else "and it failed",
              "(recommended)" * size["recommended"], flush=True)
    return verdicts, is_safe


def sweep(program, start_mb, goal, seconds, runs):
    """The smallest size that meets the goal. It goes on until two in a row miss it, or one fails."""
    def meets(megabytes):
        result = median_of(program, megabytes, runs)
        print(f"     sweep {megabytes} MB:", f"{result[0]:.1f}%, {result[1]:.1f} s" if result else "failed", flush=True)
        # A shared machine's speed drifts, so a slow run is also set beside a roomy one that follows it.
        return result and result[0] <= goal and (result[1] <= 1.1 * seconds or
                                                 result[1] <= 1.1 * median_of(program, program.roomy_mb, runs)[1])

    while not meets(start_mb):
        if start_mb >= program.roomy_mb:
            return None
        start_mb = round(start_mb * 1.3)
    smallest, misses, size = start_mb, 0, start_mb
    while misses < 2:
        size = math.floor(size / SWEEP_STEP)
        met = meets(size)
        smallest, misses = (size, 0) if met else (smallest, misses + (2 if met is None else 1))
    return smallest


def check_search(name, program, runs):
    roomy = [measure(program, program.roomy_mb) for _ in range(3)]
    stopped, seconds = statistics.median(run[0] for run in roomy), max(run[1] for run in roomy)
    goal = max(5, round(2 * stopped, 1))
    output = gctap("tune", "--smallest", "--max-stopped", goal, "--format", "json", "--",
                   *program.command(program.roomy_mb), timeout=1800).stdout
    best = the(parse_records(output, "best"))
    print(f"     {name}: {stopped:.1f}% in {seconds:.1f} s; goal {goal}%; tried",
          *(f"{each['heap_bytes'] >> 20} {each.get('reason', each['verdict'])[:20]};"
            for each in parse_records(output, "size_trial")), flush=True)
    if not best.get("confirmed"):
        print(f"FAIL {name}: no size was confirmed", flush=True)
        return False
    found = best["heap_bytes"] >> 20
    with memory_limit(best["memory_limit_bytes"]) as enter:
        survives = measure(program, found, enter) is not None
    swept = sweep(program, round(found * 1.2), goal, seconds, runs)
    passed = bool(swept) and abs(found - swept) <= 0.2 * swept and best["runs"] <= 12 and survives
    print("ok  " if passed else "FAIL", f"{name}: tune gave {found} MB in {best['runs']} runs,",
          f"and the sweep {swept} MB;",
          "it ran" if survives else "it failed", f"under a limit of {best['memory_limit_bytes'] >> 20} MB", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="*", help="of " + ", ".join(each.__name__ for each in PROGRAMS))
    parser.add_argument("--part", choices=["predictions", "search"], help="just this")
    parser.add_argument("--runs", type=int, default=3, help="at each size, of which the median counts")
    options = parser.parse_args()
    verdicts, passed = [], True
    for lay_out in (each for each in PROGRAMS if each.__name__ in (options.only or [each.__name__])):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            program = lay_out()
            if options.part != "search":
                right, is_safe = check_predictions(lay_out.__name__, program, options.runs)
                verdicts, passed = verdicts + right, passed and is_safe
            if options.part != "predictions":
                passed = check_search(lay_out.__name__, program, options.runs) and passed
    if verdicts:
        print(f"{sum(verdicts)} of {len(verdicts)} predictions were right")
    return passed and 5 * sum(verdicts) >= 4 * len(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
