"""First inputs for the fuzzers, most of them from real runs. It works in the current folder."""
import json
import mmap
import os
import re
import socket
import struct
import subprocess
import time
from pathlib import Path
from random import Random

import dotnet
import extremes
import flight_files
import jdk8
from harness import BUILD, FIVE, GCTAP, JDKS, ROOT, RUNTIMES, gctap, java, run
from heap_seeds import heap  # noqa: F401
from test_replay_go import TRACE
from test_replay_jdk8 import CMS, G1, HEADER
from test_replay_logs import CLASSIC, MODERN
from test_replay_v8 import PAIRS, PLAIN, REPORT

AUDIENCES = 26
LOG_LINES = b"R\x0a"
SEED_BYTES = 12_000
WORKLOADS = ROOT / "tests/workloads"
COLLECTORS = "Serial", "Parallel", "G1", "Z", "Shenandoah"
ADAPTERS = [b"", b"hotspot", b"node", b"cpython", b"boehm", b"ruby", b"dotnet", b"openj9"]


def churn(collector, *flags):
    version = JDKS[-1] if (RUNTIMES / f"jdk{JDKS[-1]}").exists() else None
    return java(*flags, "-Dmb=12", "-Dlive=2", "-Ddumps=1", "Churn", version=version, collector=collector, heap="24m")


def for_each_plugin(contents):
    """Each content goes to a few audiences, and each audience gets some."""
    return [bytes([(index * 7 + turn * 3) % AUDIENCES]) + content[:SEED_BYTES]
            for index, content in enumerate(contents) for turn in range(7)]


def steps_of(command):
    """Stands in for gctap's tracing child, and returns what the command's probe sent, as ring_fuzzer.cpp reads it."""
    header, capacity = 4096, 4 << 20
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server, open(os.memfd_create("ring"), "r+b") as file:
        file.truncate(header + capacity)
        ring = mmap.mmap(file.fileno(), 0)
        struct.pack_into("Qqq", ring, 0, capacity, -1, -1)
        name = f"gctap-seeds-{os.getpid()}"
        server.bind("\0" + name)
        server.listen()
        server.settimeout(60)
        process = subprocess.Popen([GCTAP, "run", "-t", "summary", "--", "env", f"GCTAP_ADDRESS={'0' * 32}:@{name}",
                                    *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        with server.accept()[0] as probe:
            hello, gifts, _, _ = socket.recv_fds(probe, 64, 1)
            if gifts:
                ring = mmap.mmap(gifts.pop(), 0)
                struct.pack_into("qq", ring, 8, -1, -1)
            else:
                socket.send_fds(probe, [struct.pack("Q", capacity)], [file.fileno()])
        process.wait()
    steps, at = [], header
    while (size := struct.unpack_from("I", ring, at)[0]) > 0:
        kind = struct.unpack_from("I", ring, at + 4)[0]
        if size < SEED_BYTES / 4:
            steps.append((b"R" if kind >= 256 else b"E") + bytes([kind % 256]) + ring[at + 8:at + size])
        at += (size + 7) // 8 * 8
    # Samples would fill a seed before the first collection.
    samples = [step for step in steps if hello[40:].startswith(b"dotnet") and step[:2] == b"R\2" and step[10] == 10]
    steps = [step for step in steps if step not in samples[3:]]
    records = b"\n@@".join(steps)[:SEED_BYTES - 20]
    return bytes([ADAPTERS.index(hello[40:].rstrip(b"\0"))]) + records + b"\n@@P0"


def ring():
    commands = [*map(churn, COLLECTORS), [BUILD / "authors/marksweep", "200"],
                [BUILD / "workloads/boehm", "churn", "100000"],
                ["/usr/bin/python3", "-c", "import gc; gc.collect()"],
                ["/usr/bin/ruby", "--disable-gems", "-e", "GC.start; 30_000.times { [] }"],
                ["/usr/bin/node", "--expose-gc", WORKLOADS / "churn.js", "1000"]]
    for settings in (["GCgen0size=1000000"], ["gcServer=1"]) if dotnet.installed() else ():
        commands += [dotnet.managed("churn", "20", settings=settings),
                     dotnet.managed("out-of-memory", "control", settings=[*settings, "GCHeapHardLimit=1000000"])]
    if jdk8.HOME.exists():
        commands += [jdk8.churn(collector, "-Dmb=40", "-Dlive=12") for collector in ("CMS", "G1")]
    damage = b"\0E\1\0\0\n@@U0abc\n@@S\1\xff\n@@P0\n@@H\x10\x08"
    real = list(map(steps_of, commands))
    random = Random(1)

    def stretched(step):
        change = extremes.in_text if step[:2] == LOG_LINES else {b"R": extremes.in_words}.get(step[:1])
        return step[:2] + change(random, step[2:]) if change else step

    def invented():
        events = extremes.events(random, time.monotonic_ns())
        return b"\0" + b"\n@@".join(b"E" + bytes([hook]) + event for hook, event in events)

    return [*for_each_plugin([*real, damage]),
            *(bytes([turn]) + b"\n@@".join(map(stretched, random.choice(real).split(b"\n@@"))) for turn in range(40)),
            *(bytes([turn]) + invented() for turn in range(40))]


def v8_traces():
    traces = [PLAIN + REPORT, PAIRS]
    for node in ["/usr/bin/node", *RUNTIMES.glob("node*/bin/node")]:
        for flag in "--trace-gc", "--trace-gc-nvp":
            lines = run(node, flag, "--expose-gc", WORKLOADS / "churn.js", 300_000, 1).stdout.splitlines(True)
            traces.append("".join(lines if flag == "--trace-gc" else lines[:2] + lines[-4:]))
    return [trace.encode() for trace in traces]


def replay():
    contents = [MODERN.encode(), CLASSIC.encode(), (HEADER + CMS).encode(), G1.encode(), TRACE.encode()]
    for collector in jdk8.COLLECTORS if jdk8.HOME.exists() else ():
        for flags in [], ["-XX:+PrintGCDetails"], jdk8.EVERYTHING:
            run(*jdk8.churn(collector, "-Xloggc:old.log", "-Dmb=20", "-Dlive=2", *flags))
            contents.append(Path("old.log").read_bytes())
    for collector in COLLECTORS:
        flags = (f"-Xlog:gc*,safepoint:{collector}.log:time,uptime,pid,tid,level,tags",
                 f"-Xlog:gc,gc+phases,safepoint:{collector}.short.log:uptimenanos")
        gctap("run", "-t", FIVE, "-o", "out", "--record", f"{collector}.gctap", "--", *churn(collector, *flags))
        contents += [file.read_bytes() for file in sorted(Path().glob(collector + ".*"))]
    run(*churn("G1", "-Xlog:gc,gc+phases*=trace,gc+refine+stats=debug,safepoint=trace:cards.log"))
    contents += [Path("cards.log").read_bytes(), gctap("replay", "-t", "verbose", "G1.gctap").stdout.encode()]
    run(*churn("Parallel", "-Xlog:gc*,gc+phases=debug,gc+age=debug,vmthread=debug:facts.log:uptime,tid,tags"))
    failure = b'Exception in thread "a" java.lang.OutOfMemoryError: Metaspace\n\tat m/A.b(A.java:1)\n'
    facts = Path("facts.log").read_bytes()[:SEED_BYTES // 2] + b"\n" + failure
    contents += [facts, "".join(json.dumps({"log": line}) + "\n" for line in facts.decode().splitlines(True)).encode()]
    contents += v8_traces()
    texts = [content[:SEED_BYTES] for content in contents if not content.startswith(extremes.MAGIC)]
    random = Random(1)
    return [*for_each_plugin(contents),
            *(bytes([turn]) + extremes.in_text(random, random.choice(texts)) for turn in range(40)),
            *(bytes([turn]) + extremes.recording(random) for turn in range(AUDIENCES))]


def jfr():
    """Real recordings with a few events of each type, alone, as two chunks of one run, and with extreme figures."""
    small = []
    for version, collector in flight_files.EVERY_COLLECTOR:
        if version in (8, JDKS[-1]) and (version != 8 or jdk8.HOME.exists()):
            flight_files.record("-Dleak=100", "-Dat.60=jfrDump name=1 filename=early.jfr", version=version,
                                collector=collector, options="settings=profile,path-to-gc-roots=true")
            small.append([flight_files.Chunk.read(chunk).shrunk() for chunk in flight_files.chunks_of()])
    random = Random(1)
    return [*(chunks[-1].content() for chunks in small),
            *(b"".join(chunk.shrunk(2).content() for chunk in chunks) for chunks in small),
            *(random.choice(small)[-1].stretched(random).content() for _ in range(200))]


def assembly():
    """An assembly and its PDB, with the line between them that assembly_fuzzer.cpp looks for."""
    if not dotnet.installed():
        return []
    return [dotnet.assembly().read_bytes() + b"\n@@PDB\n" + dotnet.assembly().with_suffix(".pdb").read_bytes()]


def config():
    examples = [text for page in sorted((ROOT / "docs").rglob("*.md"))
                for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    every_key = ("plugin_path: [&here a, *here]\nrecord: {output: r, rotate: {size: 1MB, keep: 2}}\nplugins:\n"
                 "- {name: mmu, enabled: yes, isolate: no, format: json, output: '%L/%p', options: {windows: [1ms]}}\n"
                 "\0plugins: [{path: x.so, enabled: false}]\0mmu.interval=1.5s")
    shipped = [file.read_text() for file in sorted((ROOT / "config").glob("*.yaml"))]
    return [text.encode() for text in [*examples, *shipped, every_key]]
