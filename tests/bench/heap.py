#!/usr/bin/env python3
"""Times `gctap heap` beside VisualVM's library and memlab on dumps of H2 and TypeScript, and compares their answers."""
import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import GCTAP, RUNTIMES, jdk, parse_records, run, the

PEERS = Path(__file__).parent / "heap_peers"
VISUALVM = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"
NODE = RUNTIMES / "node24/bin/node"
PACKAGES = {**os.environ, "NODE_PATH": str(RUNTIMES / "npm/node_modules")}
LEAST_RATIO = 10
MOST_SHARE = 0.6
MOST_BYTES_PER_OBJECT = 40
# How much longer a byte of the largest dump may take than one of the smallest, which fits the caches better.
MOST_SLOWDOWN = 1.25

H2_ROWS_PER_MB = 2400
H2_SCRIPT = """
create table orders(id int primary key, customer varchar, total decimal, placed timestamp) as
  select x, 'customer ' || mod(x * 7919, {rows}), x / 7.0, dateadd(second, x, timestamp '2020-01-01 00:00:00')
  from system_range(1, {rows});
create index by_customer on orders(customer);
create alias dump as 'void dump() throws Exception {{ java.lang.management.ManagementFactory.getPlatformMXBean(
  com.sun.management.HotSpotDiagnosticMXBean.class).dumpHeap("{file}", true); }}';
call dump();
"""
# Like an editor's language server, it keeps the trees of the files that it has parsed and bound.
TYPESCRIPT_MB_PER_FILE = 32
TYPESCRIPT_SCRIPT = """
const ts = require('typescript');
const text = require('fs').readFileSync(require.resolve('typescript/lib/lib.dom.d.ts'), 'utf8');
globalThis.documents = new Map();
for (let number = 0; number < {files}; number++) {{
  const file = ts.createSourceFile(`${{number}}.d.ts`, text, ts.ScriptTarget.Latest, true);
  ts.bindSourceFile(file, {{}});
  documents.set(file.fileName, file);
}}
require('v8').writeHeapSnapshot('{file}');
"""


class Run(NamedTuple):
    seconds: float
    cpu: float
    peak: int
    output: str
    finished: bool


def measure(command, limit=3600):
    with tempfile.NamedTemporaryFile("r") as figures:
        began = time.monotonic()
        done = run("/usr/bin/time", "-o", figures.name, "-f", "%U %S %M", "timeout", limit, *command, status=None,
                   timeout=None, env=PACKAGES)
        seconds = time.monotonic() - began
        user, system, peak = map(float, figures.read().splitlines()[-1].split())
    if done.returncode != 0:
        print(f"    {Path(command[0]).name} {'ran out of time' if done.returncode == 124 else 'failed'}:",
              done.stderr.strip()[:200])
    return Run(seconds, user + system, int(peak) << 10, done.stdout, done.returncode == 0)


def dump_h2(file, megabytes):
    script = file.with_suffix(".sql")
    script.write_text(H2_SCRIPT.format(rows=megabytes * H2_ROWS_PER_MB, file=file))
    run(jdk() / "bin/java", "-Xmx8g", "-XX:+UseParallelGC", "-cp", "/usr/share/java/h2.jar", "org.h2.tools.RunScript",
        "-url", "jdbc:h2:mem:shop", "-script", script, timeout=None)


def dump_typescript(file, megabytes):
    script = TYPESCRIPT_SCRIPT.format(files=megabytes // TYPESCRIPT_MB_PER_FILE, file=file)
    run(NODE, "--max-old-space-size=8000", "-e", script, env=PACKAGES, timeout=None)


def visualvm(file, limit):
    with tempfile.TemporaryDirectory() as classes:
        run(jdk() / "bin/javac", "-cp", VISUALVM, "-d", classes, PEERS / "VisualVm.java")
        result = measure([jdk() / "bin/java", "-Xmx8g", "-cp", f"{VISUALVM}:{classes}", "VisualVm", file], limit)
    shutil.rmtree(f"{file}.hwcache", ignore_errors=True)
    return result


def memlab(file, limit):
    return measure([NODE, "--max-old-space-size=12000", PEERS / "memlab.js", file], limit)


PROGRAMS = {"h2": (dump_h2, "hprof", "VisualVM", visualvm),
            "typescript": (dump_typescript, "heapsnapshot", "memlab", memlab)}


def compare_answers(ours, theirs):
    """Prints what the first holders that are single objects retain, and the first classes, beside the peer's."""
    rows = [line.split("\t") for line in theirs.splitlines() if line.count("\t") == 3]
    holders = [each for each in parse_records(ours, "holder")[:3] if each["instances"] == 1]
    for each in holders + parse_records(ours, "class")[:6]:
        kind = "object" if each["type"] == "holder" else "class"
        sizes = [int(row[2]) for row in rows if row[:2] == [kind, each["class"]]]
        if sizes:
            nearest = min(sizes, key=lambda size: abs(size - each["retained_bytes"]))
            print(f"    {kind} {each['class']} retains {each['retained_bytes']:,}; by the peer, {nearest:,}")


def bench(program, file, arguments):
    """Returns gctap's CPU time for a byte, and whether it met its targets."""
    _, _, peer_name, peer = PROGRAMS[program]
    size = file.stat().st_size
    reading = min(measure(["dd", f"if={file}", "of=/dev/null", "bs=128k"]).seconds for _ in range(2))
    runs = [measure([GCTAP, "heap", "--format", "json", file]) for _ in range(arguments.runs)]
    seconds, cpu = (statistics.median(getattr(each, key) for each in runs) for key in ("seconds", "cpu"))
    peak = max(each.peak for each in runs)
    objects = the(parse_records(runs[0].output, "heap"))["objects"]
    allowed = max(MOST_SHARE * size, MOST_BYTES_PER_OBJECT * objects)
    print(f"{program}, {size >> 20} MB, {objects:,} objects\n"
          f"  gctap: {seconds:.2f} s, {cpu:.2f} s of CPU, {seconds / reading:.0f} times a plain read; "
          f"{peak >> 20} MB, {peak / size:.0%} of the file, {peak / objects:.0f} bytes an object", flush=True)
    if arguments.limit == 0:
        return cpu / size, peak <= allowed
    theirs = peer(file, arguments.limit)
    print(f"  {peer_name}: {theirs.seconds:.1f} s, {theirs.cpu:.1f} s of CPU, {theirs.peak >> 20} MB; "
          f"{'' if theirs.finished else 'at least '}{theirs.seconds / seconds:.0f} times as long, "
          f"{theirs.cpu / cpu:.0f} times the CPU")
    compare_answers(runs[0].output, theirs.output)
    return cpu / size, peak <= allowed and (theirs.seconds >= LEAST_RATIO * seconds or not theirs.finished)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--megabytes", type=json.loads, default=[200, 2000], help="the sizes, as in [200,2000]")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--limit", type=int, default=300, help="each peer's seconds; 0 leaves the peers out")
    parser.add_argument("--folder", type=Path, help="keep the dumps here, and use those that are there")
    arguments = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        for program in arguments.programs:
            dump, suffix, _, _ = PROGRAMS[program]
            costs = []
            for megabytes in arguments.megabytes:
                file = (arguments.folder or Path(scratch)).resolve() / f"{program}-{megabytes}.{suffix}"
                if not file.exists():
                    dump(file, megabytes)
                cost, met = bench(program, file, arguments)
                costs.append(cost)
                passed = passed and met
            print(f"{program}: the largest dump takes {costs[-1] / costs[0]:.2f} times the CPU for each byte")
            passed = passed and costs[-1] <= MOST_SLOWDOWN * costs[0]
    return 0 if passed else "a target was missed"


if __name__ == "__main__":
    sys.exit(main())
