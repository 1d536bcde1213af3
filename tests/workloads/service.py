"""Does what each line of its input says, as the Service workload does. It logs its collections to stderr."""
import gc
import os
import sys

gc.set_debug(gc.DEBUG_STATS)
print("ready", os.getpid(), flush=True)
for line in sys.stdin:
    verb, argument = line.split()
    for _ in range(500 * int(argument)):
        cycle = []
        cycle.append(cycle)
    print("ok", verb, flush=True)
os._exit(0)
