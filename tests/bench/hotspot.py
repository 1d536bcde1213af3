#!/usr/bin/python3
"""What gctap costs a JVM's work and its start, and what gctap's own processes use."""
import contextlib
import functools
import math
import os
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from jvms import DEFAULT, FIVE, PRODUCTION, footprint, java, next_figure, run_cases, running
from pairs import GCTAP, in_slices, in_turns, mean_ratio, median, ratio, report, with_interval


def in_scratch(command, then):
    with running(*command) as process:
        return then(process)


def lasting(*command):
    def milliseconds():
        began = time.perf_counter()
        return in_scratch(command, lambda process: (process.wait(), (time.perf_counter() - began) * 1e3)[1])
    return milliseconds


def throughput(count):
    with tempfile.TemporaryDirectory() as folder:
        pairs = [in_slices(PRODUCTION, java("-Xms256m", "-Xmx256m", "Database"), folder) for _ in range(count)]
    report("H2's time for fixed work: production / bare", mean_ratio(pairs, "wall"), "target 1.01",
           f"bare {statistics.median(bare.wall for bare, _ in pairs):.3f} s")


@contextlib.contextmanager
def sampled_by_gctap(pid):
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen([GCTAP, "attach", "-t", "sites", "-o", folder, str(pid)],
                              stderr=subprocess.DEVNULL) as attached:
            yield
            attached.send_signal(signal.SIGINT)
        if not any("org.h2" in file.read_text() for file in Path(folder).iterdir()):
            raise SystemExit("gctap took no samples")


@contextlib.contextmanager
def sampled_by_recorder(pid):
    def jcmd(*words):
        subprocess.run(["jcmd", str(pid), *words, "name=peer"], stdout=subprocess.DEVNULL, check=True)

    jcmd("JFR.start", "settings=profile")
    yield
    jcmd("JFR.stop")


def crossover(count, sampled):
    """Two warm JVMs work in short turns, and each is sampled for half of them. That cancels both the host's drift and
    the difference between the code that two JVMs compile. Returns `count` ratios of sampled to bare time."""
    command = java("-Xms256m", "-Xmx256m", "Database", "turns")
    with running(*command) as first, running(*command) as second:
        def time_ratio(traced, bare, warming=70):
            with sampled(traced.pid):
                rounds = in_turns(warming + 100, traced=functools.partial(next_figure, traced),
                                  bare=functools.partial(next_figure, bare))[warming:]
            return sum(each["traced"] for each in rounds) / sum(each["bare"] for each in rounds)

        next_figure(first), next_figure(second)
        # The first start of Flight Recorder throws away compiled code.
        time_ratio(first, second, 250), time_ratio(second, first)
        return [math.sqrt(time_ratio(first, second) * time_ratio(second, first)) for _ in range(count)]


def sampling(count):
    for name, sampled, target in (("sites", sampled_by_gctap, "target 1.02"),
                                  ("Flight Recorder's profile settings", sampled_by_recorder, "the peer")):
        ratios = crossover(count // 2, sampled)
        report(f"Warm H2's time for fixed work: {name} / bare", with_interval(statistics.geometric_mean, ratios),
               target, f"{len(ratios)} crossovers")


def sampling_from_start(count):
    """A run of a few seconds, in which the compilers keep both processors busy and every frame is new."""
    recorder = "-XX:StartFlightRecording=settings=profile,filename=profile.jfr"
    peers = {"sites": [GCTAP, "run", "-t", "sites", "-o", "out", "--"],
             "Flight Recorder's profile settings": ["env", f"JAVA_TOOL_OPTIONS={recorder}"]}
    with tempfile.TemporaryDirectory() as folder:
        for name, prefix in peers.items():
            pairs = [in_slices(prefix, java("-Xms256m", "-Xmx256m", "Database"), folder) for _ in range(count // 3 + 1)]
            report(f"H2's time for fixed work, from its start: {name} / bare", mean_ratio(pairs, "wall"), "no target",
                   f"bare {statistics.median(bare.wall for bare, _ in pairs):.3f} s; "
                   f"the JVM's CPU time {mean_ratio(pairs, 'cpu')}")


def virtual_threads(count):
    """Two JVMs compile different code, so a launch gives one ratio, and a second bare JVM shows the noise. On
    several CPUs, where the scheduler's queues happen to lie in the heap changes the time by a fifth either way."""
    one_cpu = "taskset", "-c", max(os.sched_getaffinity(0))
    cases = {"bare": (), "bare again": (), "production": PRODUCTION, "default": DEFAULT}

    def launch(version):
        command = java("-Xmx256m", "Switches", version=version)
        with contextlib.ExitStack() as stack:
            jvms = {name: stack.enter_context(running(*prefix, *one_cpu, *command))
                    for name, prefix in cases.items()}
            warm = in_turns(24, **{name: functools.partial(next_figure, jvm) for name, jvm in jvms.items()})[8:]
        return {name: median(warm, name) for name in cases}

    for version in 21, 25:
        launches = [launch(version) for _ in range(count)]
        for name in list(cases)[1:]:
            report(f"Switches of virtual threads on JDK {version}: {name} / bare", ratio(launches, name, "bare"),
                   "target 1.03" if name == "production" else "no target", f"bare {median(launches, 'bare'):.1f} ms")


def start(count):
    rounds = in_turns(3 * count, bare=lasting("java", "-version"), five=lasting(*FIVE, "java", "-version"),
                      production=lasting(*PRODUCTION, "java", "-version"))
    for name in "production", "five":
        report(f"java -version, start to exit: {name} / bare", ratio(rounds, name, "bare"), "target 1.15",
               f"bare {median(rounds, 'bare'):.1f} ms, {name} {median(rounds, name):.1f} ms")


def watch(process, jvms, seconds, after=2):
    """gctap's share of a core in each second, in percent, and its megabytes at the end."""
    for _ in range(jvms):
        process.stdout.readline()
    time.sleep(after)
    readings = []
    for _ in range(seconds + 1):
        readings.append(footprint(process.pid))
        time.sleep(1)
    return [100 * (after[0] - before[0]) for before, after in zip(readings, readings[1:])], readings[-1][1]


def idle(count):
    """The first readings of memory have a credit of time, which is spent well within half a minute."""
    for after in 2, 30:
        shares, megabytes = in_scratch([GCTAP, "run", "--", *java("Service")],
                                       lambda process: watch(process, 1, count, after))
        report(f"gctap with default.yaml beside an idle JVM, after {after} s: percent of a core",
               with_interval(statistics.mean, shares), "target 0.2, and 20 MB", f"{megabytes:.1f} MB")


def many(_):
    for jvms in 5, 50:
        script = f'exec 3<&0; for _ in $(seq {jvms}); do "$@" <&3 & done; wait'
        command = [*FIVE, "sh", "-c", script, "-", *java("-Xmx16m", "Service")]
        shares, megabytes = in_scratch(command, lambda process: watch(process, jvms, 3))
        print(f"gctap beside {jvms} idle JVMs: {sum(shares) / len(shares):.2f}% of a core, {megabytes:.1f} MB",
              flush=True)


def top(count):
    with contextlib.ExitStack() as stack:
        for jvm in [stack.enter_context(running(*java("-Xmx16m", "Service"))) for _ in range(50)]:
            jvm.stdout.readline()
        with subprocess.Popen([GCTAP, "top"], stdout=subprocess.PIPE) as table:
            threading.Thread(target=table.stdout.read).start()
            shares, megabytes = watch(table, 0, count)
            table.terminate()
    report("gctap top beside 50 JVMs: percent of a core", with_interval(statistics.mean, shares), "target 1",
           f"{megabytes:.1f} MB")


def events(_):
    """Each of Python's collections makes four events."""
    program = "import gc, sys\nfor line in sys.stdin:\n for _ in range(int(line)): gc.collect(0)\n print(flush=True)"

    def megabytes_after_each(process):
        for collections in 250_000, 2_250_000:
            print(collections, file=process.stdin, flush=True)
            process.stdout.readline()
            time.sleep(1)
            yield footprint(process.pid)[1]

    few, many = in_scratch([*PRODUCTION, "/usr/bin/python3", "-c", program],
                           lambda run: list(megabytes_after_each(run)))
    print(f"gctap after a million events: {few:.1f} MB; after ten million: {many:.1f} MB", flush=True)


if __name__ == "__main__":
    run_cases(__doc__, 21, throughput, sampling, sampling_from_start, virtual_threads, start, idle, many, top, events)
