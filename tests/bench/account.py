#!/usr/bin/python3
"""What the account of memory costs a very large process, and what the profile `native` costs one that calls malloc."""
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Running, children, jdk, run
from pairs import GCTAP, in_slices, mean_ratio, report, with_interval

# It maps, touches and unmaps a page each 100 us, which needs the lock that a reader of its maps holds.
LARGE = """
import mmap, os, sys, time
flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
kept = [mmap.mmap(-1, 4096 if each % 2 else (8 << 30) // 5000 // 4096 * 4096, flags | mmap.MAP_POPULATE,
                  mmap.PROT_READ | (0 if each % 2 else mmap.PROT_WRITE)) for each in range(10_000)]
print("ready", os.getpid(), flush=True)
for line in sys.stdin:
    times, end = [], time.perf_counter() + float(line)
    while (began := time.perf_counter()) < end:
        with mmap.mmap(-1, 4096, flags) as page:
            page[0] = 1
        times.append(time.perf_counter() - began)
        time.sleep(0.0001)
    print(*times, flush=True)"""
# Between its calls of malloc it searches a text, or adds up numbers, each of which is an object.
ALLOCATING = """
import sys, time
work = int(sys.argv[2])
step = (b"ab" * 20 * work).count if sys.argv[1] == "text" else lambda _: sum(range(work))
began = time.process_time()
for number in range(3_000_000):
    block = bytes(600 + number % 1000)
    step(b"ba")
print("rate", 3 / (time.process_time() - began))"""
JAVA = """class Allocating {
    public static void main(String[] args) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var memory = (sun.misc.Unsafe) field.get(null);
        long work = Long.parseLong(args[0]), state = 1, began = System.nanoTime();
        for (int number = 0; number < 5_000_000; number++) {
            long block = memory.allocateMemory(600 + number % 1000);
            for (int step = 0; step < work; step++) state = Long.rotateLeft(state, 7) * 31 + step;
            memory.putLong(block, state);
            memory.freeMemory(block);
        }
        System.out.println("rate " + 5e9 / (System.nanoTime() - began));
    }
}"""


def cpu_seconds(pid):
    return sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def large_process(folder, turns=60):
    traced = Running([GCTAP, "run", "-t", "memory", "-o", folder, "--", sys.executable, "-c", LARGE])
    bare = Running([sys.executable, "-c", LARGE])

    def latencies(running):
        running.tell("1", answered=False)
        return sorted(map(float, running.process.stdout.readline().split()))

    def percentile(rounds, side):
        tails = sorted(each for turn in rounds for each in turn[side][-100:])
        return tails[-sum(len(turn[side]) for turn in rounds) // 1000]

    try:
        own = [traced.pid, *(pid for pid in children(traced.ready().pid) if pid != traced.service_pid)]
        bare.ready()
        time.sleep(5)
        before, began = sum(map(cpu_seconds, own)), time.monotonic()
        rounds = [(latencies(bare), latencies(traced)) for _ in range(turns)]
        share = (sum(map(cpu_seconds, own)) - before) / (time.monotonic() - began)
    finally:
        traced.kill_all()
        bare.kill_all()
    tail = with_interval(lambda some: percentile(some, 1) / percentile(some, 0), rounds)
    report("The account of 8 GB in 10,000 mappings", f"{share:.2%} of a core", "target 0.5%",
           f"99.9th percentile over bare {tail}, which is {percentile(rounds, 0) * 1e6:.0f} us")


def sampling(folder, pairs=5):
    def rate(command, *prefix):
        done = subprocess.run([*prefix, *command], capture_output=True, text=True)
        return float(re.search(r"^rate (.*)", done.stdout, re.MULTILINE)[1])

    native = GCTAP, "run", "-t", "sites", "-s", "sites.native=true", "-o", folder, "--"
    Path(folder, "Allocating.java").write_text(JAVA)
    run(jdk() / "bin/javac", f"{folder}/Allocating.java")
    for kind, trial, start in (("HotSpot", 500, [jdk() / "bin/java", "-cp", folder, "Allocating"]),
                               ("CPython", 10, [sys.executable, "-c", ALLOCATING, "text"]),
                               ("CPython, among many objects", 100, [sys.executable, "-c", ALLOCATING, "objects"])):
        idle, busy = (1 / rate([*start, str(work)]) for work in (0, trial))
        command = [*start, str(round(trial * (1 - idle) / (busy - idle)))]
        ours = mean_ratio([in_slices(native, command, folder) for _ in range(pairs)], "cpu")
        bare = rate(command)
        report(f"`native` at {bare:.2f} million calls of malloc a second, on {kind}", f"{ours} of bare",
               "target 1.03", f"heaptrack {bare / rate(command, 'heaptrack', '-o', f'{folder}/peer'):.2f} of bare")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for each in large_process, sampling:
            if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
                each(folder)


if __name__ == "__main__":
    main()
