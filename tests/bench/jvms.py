"""What the benchmarks of JVMs share: the commands that they compare, and how they run them."""
import argparse
import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness import jdk
from pairs import BUILD, GCTAP, ROOT

PRODUCTION = [GCTAP, "run", "-c", ROOT / "config/production.yaml", "--"]
DEFAULT = [GCTAP, "run", "-c", ROOT / "config/default.yaml", "--"]
FIVE = [GCTAP, "run", "-t", "numa,cardcleaning,allocctx,mmu,verbose", "-o", "out", "--"]
USUAL_LOG = "-Xlog:gc*,safepoint:file=gc.log"
SAME_FACTS_LOG = ("-Xlog:gc,safepoint=trace,gc+phases=debug,gc+phases+task=trace,"
                  "gc+tlab=trace,gc+heap+region=trace:file=gc.log")
RECORDER = "-XX:StartFlightRecording=settings=default,filename=default.jfr", "-Xlog:jfr+startup=off"


def java(*arguments, version=None, collector="G1"):
    return [jdk(version) / "bin/java", f"-XX:+Use{collector}GC", "-cp", f"{BUILD}/workloads:/usr/share/java/h2.jar",
            *arguments]


@contextlib.contextmanager
def running(*command):
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen([str(word) for word in command], cwd=folder, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              env={**os.environ, "LOGS_DIRECTORY": folder}) as process:
            yield process
            process.stdin.close()
            if process.wait() != 0:
                raise SystemExit(f"this failed: {command}")


def next_figure(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def gctap_processes(parent):
    found = [parent]
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{child}/comm").read_text() == "gctap\n":
                found.append(int(child))
    return found


def footprint(parent):
    """The CPU seconds and the megabytes of gctap's processes, with shared pages divided among their users."""
    ours = gctap_processes(parent)
    seconds = sum(int(task.read_text().split()[0]) for pid in ours
                  for task in Path(f"/proc/{pid}").glob("task/*/schedstat"))
    kilobytes = sum(int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) for pid in ours)
    return seconds / 1e9, kilobytes / 1024


def run_cases(description, pairs, *cases):
    """Runs the cases that the command line names, or all. Each is given the number of pairs."""
    by_name = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", default=list(by_name), metavar="CASE", help=", ".join(by_name))
    parser.add_argument("--pairs", type=int, default=pairs)
    options = parser.parse_args()
    for name in options.cases:
        by_name[name](options.pairs)
