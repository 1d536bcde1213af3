"""Plays what OpenJ9's probe sent in a real run to the gctap that has started this script, as that probe would.

A capture holds the records of the ring, with times that count from the first. tests/recordings/record_openj9.py makes
them, and must make them again when the probe's records change.

usage: openj9_records.py CAPTURE
"""
import lzma
import mmap
import os
import socket
import struct
import sys
import time

HEADER_BYTES, PRIVATE = 4096, 0x100
# The private records that begin with their time: stacks, sweeps, stanzas, edges and threads.
TIMED = {PRIVATE + number for number in (0, 1, 3, 4, 10)}


def records_in(ring):
    at = 0
    while at < len(ring) and (size := struct.unpack_from("I", ring, at)[0]) > 0:
        yield struct.unpack_from("I", ring, at + 4)[0], bytes(ring[at + 8:at + size])
        at += (size + 7) // 8 * 8


def as_ring(records):
    return b"".join(struct.pack("II", 8 + len(body), kind) + body + bytes(-len(body) % 8) for kind, body in records)


def time_and_rest(kind, body):
    """An event begins with its time too, as a zigzag varint."""
    if kind >= PRIVATE:
        return (struct.unpack_from("q", body)[0], body[8:]) if kind in TIMED else (None, body)
    length = next(index for index, byte in enumerate(body) if byte < 0x80) + 1
    return sum((byte & 0x7f) << 7 * index for index, byte in enumerate(body[:length])) >> 1, body[length:]


def moved(kind, body, by):
    when, rest = time_and_rest(kind, body)
    if when is None or kind >= PRIVATE:
        return body if when is None else struct.pack("q", when + by) + rest
    return bytes((when + by) << 1 >> 7 * index & 0x7f | (0x80 if index < 8 else 0) for index in range(9)) + rest


def times_in(records):
    return [when for record in records if (when := time_and_rest(*record)[0]) is not None]


def play(capture):
    token, address = os.environ["GCTAP_ADDRESS"].split(":", 1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as gctap:
        gctap.connect(address.replace("@", "\0", 1))
        gctap.send(struct.pack("HHI32s24s", 1, 2, 0, token.encode(), b"openj9"))
        ring = mmap.mmap(socket.recv_fds(gctap, 8, 1)[1][0], 0)
    records = list(records_in(lzma.open(capture).read()))
    now = time.monotonic_ns()
    written = as_ring((kind, moved(kind, body, now)) for kind, body in records)
    # gctap reads nothing until the first record has a size.
    ring[HEADER_BYTES + 8:HEADER_BYTES + len(written)] = written[8:]
    struct.pack_into("Q", ring, 128, len(written))
    ring[HEADER_BYTES:HEADER_BYTES + 8] = written[:8]
    time.sleep(max(times_in(records)) / 1e9)


if __name__ == "__main__":
    play(sys.argv[1])
