"""What the benchmarks share: runs in turns, and figures with a 95% bootstrap interval."""
import os
import random
import select
import signal
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GCTAP_BUILD", ROOT / "build"))
GCTAP = BUILD / "bin/gctap"


def in_turns(rounds, **cases):
    """Calls each case once a round, in shuffled order, so that drift falls on all alike. Returns a dict a round."""
    order = random.Random(1)
    return [{name: cases[name]() for name in order.sample(list(cases), len(cases))} for _ in range(rounds)]


class Sliced:
    """A command that runs only when it is given a slice. `wall` and `cpu` are its own seconds, without the start and
    end of what stands before it in `prefix`; `all_cpu` is that of every process."""

    SHELL = "bash", "-c", 'echo; read; TIMEFORMAT="%U %S"; { time "$@" >/dev/null 2>&1; } 2>&1', "bash"

    def __init__(self, prefix, command, folder):
        self.process = subprocess.Popen([str(word) for word in (*prefix, *self.SHELL, *command)], cwd=folder, bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                        env={**os.environ, "LC_NUMERIC": "C", "LOGS_DIRECTORY": str(folder)},
                                        start_new_session=True)
        self.wall, self.cpu, self.all_cpu = 0, None, None
        self.process.stdout.readline()
        os.killpg(self.process.pid, signal.SIGSTOP)
        self.process.stdin.close()

    def run_for(self, seconds):
        began = time.perf_counter()
        os.killpg(self.process.pid, signal.SIGCONT)
        has_ended = select.select([self.process.stdout], [], [], seconds)[0]
        self.wall += time.perf_counter() - began
        if not has_ended:
            return os.killpg(self.process.pid, signal.SIGSTOP)
        self.cpu = sum(map(float, self.process.stdout.readline().split()))
        _, self.process.returncode, usage = os.wait4(self.process.pid, 0)
        self.all_cpu = usage.ru_utime + usage.ru_stime
        if self.process.returncode != 0:
            raise SystemExit(f"this failed: {self.process.args}")


def in_slices(prefix, command, folder):
    """Runs a command bare and behind `prefix`, each for 20 ms in turn, as a shared host's speed drifts by far more
    between two whole runs than a tracer adds. Returns the two, ended."""
    both = Sliced((), command, folder), Sliced(prefix, command, folder)
    order = random.sample(both, 2)
    try:
        while order := [each for each in order if each.cpu is None]:
            for each in order:
                each.run_for(0.02)
    finally:
        for each in order:
            if each.process.poll() is None:
                os.killpg(each.process.pid, signal.SIGKILL)
    return both


def mean_ratio(pairs, figure):
    return with_interval(statistics.geometric_mean,
                         [getattr(traced, figure) / getattr(bare, figure) for bare, traced in pairs])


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
