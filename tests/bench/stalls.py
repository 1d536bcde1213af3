#!/usr/bin/python3
"""What gctap adds to each pause of a JVM, beside what the JVM's own log and Flight Recorder add."""
import contextlib
import functools
import getpass
import os
import struct
from pathlib import Path

from jvms import DEFAULT, FIVE, PRODUCTION, RECORDER, SAME_FACTS_LOG, USUAL_LOG, java, next_figure, run_cases, running
from pairs import in_turns, median, with_interval

VERSIONS = 17, 25
SMALL_HEAP = "-Xms64m", "-Xmx64m", "-Xmn4m"
# In a virtual machine, waking another CPU can take longer than all the rest of a short pause.
ONE_CPU = "taskset", "-c", max(os.sched_getaffinity(0))
# What stands before the JVM, and its further flags. The second bare JVM shows the noise that is left.
CASES = {"bare": ((), ()), "bare again": ((), ()), "production": (PRODUCTION, ()), "default": (DEFAULT, ()),
         "five": (FIVE, ()), "usual log": ((), (USUAL_LOG,)), "same-facts log": ((), (SAME_FACTS_LOG,)),
         "Flight Recorder": ((), RECORDER)}
TARGETS = {("production", "usual log"): 0.25, ("production", "Flight Recorder"): 0.5, ("five", "same-facts log"): 0.25,
           ("default", "bare"): 1}


def stall_of_allocation(process):
    return functools.partial(next_figure, process)


def counter(pid, name):
    """One of the JVM's own counters. The four bytes before its name say where, in its entry, the value is."""
    counters = Path(f"/tmp/hsperfdata_{getpass.getuser()}/{pid}").read_bytes()
    at = counters.index(name.encode() + b"\0")
    return struct.unpack_from("q", counters, at - 20 + struct.unpack_from("i", counters, at - 4)[0])[0]


def length_of_stops(process):
    """A concurrent collector's pauses do not fall on an allocation, so the JVM's count of stopped time is read."""
    pid = int(process.stdout.readline().split()[1])

    def microseconds():
        time, stops = counter(pid, "sun.rt.safepointTime"), counter(pid, "sun.rt.safepoints")
        for _ in range(2):
            print("gc", file=process.stdin, flush=True)
            process.stdout.readline()
        return (counter(pid, "sun.rt.safepointTime") - time) / (counter(pid, "sun.rt.safepoints") - stops) / 1e3
    return microseconds


def launch(turns, meter, pin, *arguments, **jvm):
    """Starts a JVM for each case, and has them work in short turns, as a shared host's speed drifts within a second.
    Gives the bare one's median figure, and for each of the others its median difference from that."""
    with contextlib.ExitStack() as stack:
        processes = {name: stack.enter_context(running(*prefix, *pin, *java(*flags, *arguments, **jvm)))
                     for name, (prefix, flags) in CASES.items()}
        warm = in_turns(turns + turns // 4, **{name: meter(process) for name, process in processes.items()})[-turns:]
    return {name: median(warm, name, None if name == "bare" else "bare") for name in CASES}


def report(title, launches, targets):
    print(f"{title}: microseconds")
    digits = 0 if median(launches, "bare") > 99 else 1
    for name in launches[0]:
        figure = with_interval(functools.partial(median, name=name), launches, digits)
        print(f"    {name} {'is stopped for' if name == 'bare' else 'adds'} {figure}")
    for (ours, peer), target in targets.items():
        def share(some):
            return median(some, ours) / max(median(some, peer), 1e-3)
        print(f"    {ours} / {peer}: {with_interval(share, launches, 2)}" + (f"; target {target}" if target else ""),
              flush=True)


def measure_g1(title, count, turns, pin, flags, targets, version=17):
    launches = [launch(turns, stall_of_allocation, pin, *flags, "Stalls", version=version) for _ in range(count)]
    report(f"Young pauses of G1 on JDK {version}, {title}", launches, targets)


def one_cpu(count):
    for version in VERSIONS:
        measure_g1("on one CPU", count, 24, ONE_CPU, SMALL_HEAP, TARGETS, version)


def all_cpus(count):
    for version in VERSIONS:
        measure_g1("on all CPUs", count, 24, (), SMALL_HEAP, TARGETS, version)


def zgc(count):
    for version in VERSIONS:
        launches = [launch(16, length_of_stops, ONE_CPU, "-Xms64m", "-Xmx64m", "Service", version=version,
                           collector="Z") for _ in range(count)]
        report(f"Stops of ZGC on JDK {version}, on one CPU", launches, dict.fromkeys(TARGETS))


def threads(count):
    for version in VERSIONS:
        measure_g1("with 500 threads", count, 8, ONE_CPU, (*SMALL_HEAP, "-Dthreads=500"),
                   {**dict.fromkeys(TARGETS), ("production", "usual log"): 0.5}, version)


def size(_):
    for title, flags in [("with 2,500 threads", (*SMALL_HEAP, "-Dthreads=2500")),
                         ("with a 32 GB reserved heap", ("-Xms64m", "-Xmx32g", "-Xmn32m"))]:
        measure_g1(title, 3, 4, ONE_CPU, flags, {})


if __name__ == "__main__":
    run_cases(__doc__, 11, one_cpu, all_cpus, zgc, threads, size)
