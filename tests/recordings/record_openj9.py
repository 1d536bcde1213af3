"""Captures what the probe sends from a real OpenJ9, beside the JVM's own log and tracers, for test_openj9.py.

usage: PYTHONPATH=tests/e2e record_openj9.py JAVA_HOME [NAME...]
"""
import lzma
import mmap
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, GCTAP
from openj9_oracle import tracers_of
from openj9_records import HEADER_BYTES, as_ring, moved, records_in, times_in

FOLDER = Path(__file__).resolve().parent / "openj9"
MIXTURE = "-Xms32m", "-Xmx32m", "-Dmb=40", "Mixture"
RUNS = {
    **{policy: (f"-Xgcpolicy:{policy}", tracers_of(policy), *MIXTURE)
       for policy in ("gencon", "optthruput", "optavgpause", "metronome")},
    "balanced": ("-Xgcpolicy:balanced", tracers_of("balanced"), "-Xnuma:none", "-XXgc:fvtest_tarokSimulateNUMA=2",
                 *MIXTURE),
    "switched-off": ("-verbose:gc", "-Dverbose=false", *MIXTURE),
    "direct-memory": ("-XX:MaxDirectMemorySize=8m", "Troubles", "die", "direct"),
    "out-of-memory": ("-Xmx16m", "ServiceIlls", "out-of-memory"),
}
FIXED = "-Xms128m", "-Xmx128m"
UNLOADING = *FIXED, "-Xgc:classUnloadingKickoffThreshold=200", "OpenJ9Ills", "metaspace-growth"
CARD_STORM = *FIXED, "-Xgcpolicy:balanced", "Ills", "card-storm"
# Of these, only the log is kept.
LOGS = {
    "card-storm": CARD_STORM,
    "card-storm-control": (*CARD_STORM, "control"),
    "evacuation-failure": (*FIXED, "-Xmn48m", "-Xgcpolicy:balanced", "OpenJ9Ills", "evacuation-failure"),
    "slow-references": (*FIXED, "ServiceIlls", "slow-references"),
    "metaspace-growth": ("-Xgc:noConcurrentMark", *UNLOADING),
    "concurrent-unloading": UNLOADING,
    "calls-in-a-mark": ("-Xms64m", "-Xmx64m", "OpenJ9Ills", "calls-in-a-mark"),
}


def capture(command, folder):
    """Stands in for gctap, wants everything, and reads nothing until the JVM has ended."""
    capacity = 4 << 20
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server, open(os.memfd_create("ring"), "r+b") as file:
        file.truncate(HEADER_BYTES + capacity)
        ring = mmap.mmap(file.fileno(), 0)
        struct.pack_into("Qqq", ring, 0, capacity, -1, -1)
        server.bind(f"\0gctap-capture-{os.getpid()}")
        server.listen()
        server.settimeout(60)
        address = f"GCTAP_ADDRESS={'0' * 32}:@gctap-capture-{os.getpid()}"
        process = subprocess.Popen([GCTAP, "run", "-t", "summary", "--", "sh", "-c", 'env "$@" 2>stderr', "sh", address,
                                    *command], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL)
        with server.accept()[0] as probe:
            probe.recv(64)
            socket.send_fds(probe, [struct.pack("Q", capacity)], [file.fileno()])
        process.wait()
    # The probe names its own path.
    records = list(records_in(ring[HEADER_BYTES:].replace(bytes(BUILD), b"/".ljust(len(bytes(BUILD)), b"x"))))
    first = min(times_in(records))
    return as_ring((kind, moved(kind, body, -first)) for kind, body in records)


def main(home, *names):
    FOLDER.mkdir(exist_ok=True)
    for name, arguments in (RUNS | LOGS).items():
        if names and name not in names:
            continue
        with tempfile.TemporaryDirectory() as folder:
            java = [Path(home, "bin/java").absolute(), "-Xdump:none", "-Dcom.ibm.tools.attach.enable=no",
                    "-Xverbosegclog:gc.xml", "-cp", BUILD / "workloads"]
            files = {"ring": capture([*java, *arguments], folder), "tgc": Path(folder, "stderr").read_bytes(),
                     # The other options name this machine's folders.
                     "xml": re.sub(rb' *<vmarg name="(?!-Xm|-Xgc).*\n', b"", Path(folder, "gc.xml").read_bytes())}
        for kind, content in files.items():
            if {"xml": name != "direct-memory", "ring": name in RUNS,
                    "tgc": any(word.startswith("-Xtgc") for word in arguments)}[kind]:
                (FOLDER / f"{name}.{kind}.xz").write_bytes(lzma.compress(content))


if __name__ == "__main__":
    main(*sys.argv[1:])
