"""Holds memory in each of the usual ways, in known amounts. Each line of input is a word and a count."""
import gc
import os
import select
import sys
import threading


class Session:
    def __init__(self, number):
        self.cart = bytes(1000 + number % 2)


class Shop:
    def __init__(self):
        self.opened = True
        self.orders = []


sessions = {}
shop = Shop()


def import_rows(count, done):
    rows = [bytearray(1000) for _ in range(count)]
    done.set()
    threading.Event().wait()
    return rows


def add(what, count):
    if what == "sessions":
        for number in range(count):
            sessions[f"hunter2-{len(sessions)}"] = Session(number)
    elif what == "orders":
        shop.orders += [Session(number) for number in range(count)]
    elif what == "rows":
        done = threading.Event()
        threading.Thread(target=import_rows, args=(count, done), name="importer", daemon=True).start()
        done.wait()
    elif what == "measure":
        print(sys.getsizeof(shop.orders[0]), sys.getrefcount(shop.orders[0]), sys.getrefcount(sessions), gc.isenabled())


print("ready", os.getpid(), flush=True)
while True:
    # Like a server's loop, it wakes now and then.
    if select.select([sys.stdin], [], [], 0.05)[0]:
        words = sys.stdin.readline().split()
        if not words:
            break
        add(words[0], int(words[1]))
        print("ok", words[0], flush=True)
