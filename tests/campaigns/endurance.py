#!/usr/bin/python3
"""Traces a busy JVM and a stream of short processes under production.yaml, and fails if gctap's use of memory,
descriptors or disk still grows in the last third of the time."""
import argparse
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jvms import PRODUCTION, footprint, gctap_processes, java
from pairs import ROOT

FILE_LIMIT = int(re.search(r"files: (\d+)", (ROOT / "config/production.yaml").read_text())[1])
# A figure is flat if the last third's median is at most this factor, and this much more, above the second third's.
SLACK = {"megabytes": (1.05, 0), "descriptors": (1, 2), "kilobytes on disk": (1.05, 0)}


def churn():
    """A shell script that keeps one JVM busy, and starts others that end well, end badly or are killed. A log grows
    until it has all its rotated parts, so one more process collects often enough to get there in minutes."""
    jvm = shlex.join(map(str, java("-Xmx64m", "-XX:TieredStopAtLevel=1", "Service")))
    python = "/usr/bin/python3 -S -c"
    return f"""
        (echo busy; exec sleep infinity) | {jvm} &
        {python} 'import gc, time\nwhile True: gc.collect(0); gc.collect(0); gc.collect(0); time.sleep(0.001)' &
        while :; do
            printf 'allocate 100\\ngc\\n' | {jvm}
            printf 'allocate 20\\nhalt 3\\n' | {jvm}
            for _ in 1 2 3 4 5 6 7 8; do
                {python} 'import gc; gc.collect()'
                {python} 'import gc, os; gc.collect(); os.kill(os.getpid(), 9)'
                sleep 0.5
            done
        done"""


def reading(pid, folder):
    sizes = []
    for file in Path(folder).iterdir():
        try:
            sizes.append(file.stat().st_size)
        except FileNotFoundError:
            pass
    return {"megabytes": footprint(pid)[1], "files": len(sizes), "kilobytes on disk": sum(sizes) / 1024,
            "descriptors": sum(len(os.listdir(f"/proc/{each}/fd")) for each in gctap_processes(pid))}


def watch(minutes):
    """Gives a reading for every five seconds, and the number of processes that gctap reported on."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen([*PRODUCTION, "sh", "-c", churn()], env={**os.environ, "LOGS_DIRECTORY": folder},
                              stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True) as run:
            try:
                readings = []
                for _ in range(minutes * 12):
                    time.sleep(5)
                    readings.append(reading(run.pid, folder))
            finally:
                os.killpg(run.pid, signal.SIGTERM)
        errors.seek(0)
        counted = re.search(r"summary: (\d+) processes in all", errors.read())
        return readings, int(counted[1]) if counted else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=int, nargs="?", default=60)
    readings, processes = watch(parser.parse_args().minutes)
    third = len(readings) // 3
    faults = [] if processes else ["No process was traced."]
    print(f"{processes} processes were traced. The medians of each third of the time, and the highest reading:")
    for name in readings[0]:
        values = [each[name] for each in readings]
        first, second, last = (statistics.median(values[start:start + third]) for start in (0, third, 2 * third))
        print(f"    {name}: {first:.1f}, {second:.1f}, {last:.1f}; {max(values):.1f}")
        if name in SLACK and last > second * SLACK[name][0] + SLACK[name][1]:
            faults.append(f"The number of {name} grows.")
    if max(each["files"] for each in readings[:third]) < 0.9 * FILE_LIMIT:
        faults.append("The first third was too short to reach the limit on files, so the disk could not be flat.")
    sys.exit(" ".join(faults) or None)


if __name__ == "__main__":
    main()
