#!/usr/bin/python3
"""The bus and the ring beside raw calls, Boost.Signals2 and LTTng-UST."""
import json
import os
import subprocess
import tempfile
import time

from pairs import BUILD, median, ratio, report, with_interval

PAIRS = 21


def lttng(*arguments):
    return subprocess.run(["lttng", "--no-sessiond", *arguments], capture_output=True).returncode == 0


def measure():
    """A snapshot session keeps the tracepoint's records in memory, as the ring does."""
    if not (lttng("create", "gctap-bench", "--snapshot") and lttng("enable-event", "--userspace", "gctap_bench:pause")
            and lttng("start")):
        raise SystemExit("could not start an LTTng session")
    try:
        flags = f"repetitions={PAIRS}", "enable_random_interleaving=true", "min_time=0.05", "format=json"
        found = subprocess.check_output([BUILD / "tests/bench/micro", *(f"--benchmark_{flag}" for flag in flags)])
    finally:
        lttng("destroy", "gctap-bench")
    rounds = [{} for _ in range(PAIRS)]
    for run in json.loads(found)["benchmarks"]:
        if run.get("error_occurred"):
            raise SystemExit(run["error_message"])
        if run["run_type"] == "iteration":
            rounds[run["repetition_index"]][run["name"]] = run["cpu_time"]
    return rounds


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ["LTTNG_HOME"] = home
        # It ends at once where a daemon runs already, and that one serves.
        daemon = subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"])
        try:
            while not lttng("list") and daemon.poll() is None:
                time.sleep(0.1)
            rounds = measure()
        finally:
            daemon.terminate()
            daemon.wait()

    def times(*names):
        return ", ".join(f"{name} {median(rounds, name):.1f} ns" for name in names)

    report("Publishing to a hook that nobody wants: nanoseconds",
           with_interval(lambda some: median(some, "unwanted"), rounds), "target 1", times("unwanted"))
    report("Dispatch to five plugins: bus / raw_calls", ratio(rounds, "bus", "raw_calls"), "target 1.5",
           times("bus", "raw_calls", "signals2"))
    report("Ring push: ring / lttng", ratio(rounds, "ring", "lttng"), "target 0.5", times("ring", "lttng"))


if __name__ == "__main__":
    main()
