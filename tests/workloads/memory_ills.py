"""Has the problem that its first argument names. With a second argument, "control", it does like work without harm."""
import sys
import threading
import time

faulty = len(sys.argv) == 2


def cache():
    pages = {}
    for request in range(6000):
        pages[request if faulty else request % 10] = [b"%d" % request * 8000]
        time.sleep(0.001)
    print(len(pages))


class Upload:
    def __init__(self):
        self.body = b"x" * (1 << 20)
        self.on_done = self.close if faulty else None

    def close(self):
        self.body = None


def cycles():
    received = 0
    for _ in range(1500):
        received += len(Upload().body)
        time.sleep(0.002)
    print(received)


def convert(captions, together):
    """Each caption lies between two images, and so keeps malloc from giving their memory back."""
    images = []
    for number in range(80):
        images.append(b"x" * (512 << 10))
        captions.append(b"%03d" % number * 20_000)
        if not faulty:
            images.clear()
    together.wait()


def retention():
    # To free a large block makes malloc take blocks of that size from its arenas.
    bytearray(4 << 20)
    captions = []
    together = threading.Barrier(4)
    for _ in range(together.parties):
        threading.Thread(target=convert, args=[captions, together]).start()
    time.sleep(4.5)
    print(len(captions))


{"cache": cache, "cyclic-garbage": cycles, "malloc-retention": retention}[sys.argv[1]]()
