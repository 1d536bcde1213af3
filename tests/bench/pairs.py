"""What the benchmarks share: runs in turns, and figures with a 95% bootstrap interval."""
import os
import random
import statistics
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GCTAP_BUILD", ROOT / "build"))
GCTAP = BUILD / "bin/gctap"


def in_turns(rounds, **cases):
    """Calls each case once a round, in shuffled order, so that drift falls on all alike. Returns a dict a round."""
    order = random.Random(1)
    return [{name: cases[name]() for name in order.sample(list(cases), len(cases))} for _ in range(rounds)]


def with_interval(statistic, rounds, digits=3):
    draws = random.Random(1)
    again = sorted(statistic(draws.choices(rounds, k=len(rounds))) for _ in range(2000))
    return f"{statistic(rounds):.{digits}f} ({again[50]:.{digits}f} to {again[-50]:.{digits}f})"


def median(rounds, name, less=None):
    return statistics.median(each[name] - (each[less] if less else 0) for each in rounds)


def ratio(rounds, ours, peer):
    return with_interval(lambda some: statistics.median(each[ours] / each[peer] for each in some), rounds)


def report(work, result, target, detail):
    print(f"{work}\n    {result}; {target}\n    {detail}", flush=True)
