"""Takes the memory that each line of its input names, in megabytes, and answers as Service.java does."""
import ctypes
import gc
import mmap
import os
import sys
import time

# Calls through this keep the GIL.
libc = ctypes.PyDLL(None)
libc.malloc.restype = ctypes.c_void_p
kept = []


def allocate(size, count):
    blocks = [libc.malloc(size) for _ in range(count)]
    for block in blocks:
        ctypes.memset(block, 1, size)
    return blocks


def touch(area):
    for page in range(0, len(area), mmap.PAGESIZE):
        area[page] = 1
    kept.append(area)


def free_between_others(megabytes):
    for block in allocate(64 << 10, 32 * megabytes)[::2]:
        libc.free(ctypes.c_void_p(block))


def fork(count):
    for _ in range(count):
        if os.fork() == 0:
            gc.collect()
            time.sleep(1000)


def grow(step):
    while True:
        allocate(step << 20, 1)
        time.sleep(0.05)


VERBS = {
    "small": lambda megabytes: allocate(4 << 10, 256 * megabytes),
    "large": lambda megabytes: allocate(1 << 20, megabytes),
    "untouched": lambda megabytes: libc.malloc(megabytes << 20),
    "half-free": free_between_others,
    "objects": lambda megabytes: kept.append([bytes(223) for _ in range(4096 * megabytes)]),
    "shared": lambda megabytes: touch(mmap.mmap(-1, megabytes << 20)),
    "private": lambda megabytes: touch(mmap.mmap(-1, megabytes << 20, mmap.MAP_PRIVATE)),
    "fork": fork,
    "grow": grow,
}
print("ready", os.getpid(), flush=True)
for line in sys.stdin:
    verb, amount = line.split()
    VERBS[verb](int(amount))
    print("ok", verb, flush=True)
os._exit(0)
