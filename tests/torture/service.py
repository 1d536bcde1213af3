"""Does what each line of its input says, as the Service workload does."""
import gc
import os
import resource
import subprocess
import sys


def allocate(thousands):
    kept = [[number] for number in range(1000 * thousands)]
    kept.append(kept)


def fork(count):
    """Every other child collects. All are alive at once."""
    hold, release = os.pipe()
    for number in range(count):
        if os.fork() == 0:
            os.close(release)
            if number % 2:
                gc.collect(0)
            os._exit(len(os.read(hold, 1)))
    os.close(release)
    print("children ended with", {os.wait()[1] for _ in range(count)})


def exhaust(megabytes):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    slots = [None] * 1_000_000
    resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, limits[1]))
    try:
        for place in range(len(slots)):
            slots[place] = [[]]
    except MemoryError:
        gc.collect()
        slots.clear()
        print("recovered")
    resource.setrlimit(resource.RLIMIT_AS, limits)


VERBS = {"allocate": allocate, "gc": gc.collect, "fork": fork, "exhaust": exhaust, "exit": sys.exit, "halt": os._exit,
         "spawn": lambda: subprocess.run([sys.executable, "-c", "print(6 * 7)"], stdin=subprocess.DEVNULL)}

print("ready", os.getpid())
for line in sys.stdin:
    verb, *numbers = line.split()
    VERBS[verb](*map(int, numbers))
    print("ok", verb)
