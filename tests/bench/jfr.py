#!/usr/bin/env python3
"""Times `gctap replay -t summary` beside `jfr view gc-pauses` on flight recordings of real programs, and measures its
memory on a recording and on two of its chunks."""
import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flight_files import chunks_of
from harness import BUILD, GCTAP, jdk
from pairs import in_turns, with_interval

REPLAY = [GCTAP, "replay", "-t", "summary", "--format", "json"]
LEAST_RATIO = 10

# The first is a database at work for a minute, with the JDK's settings. The second collects hundreds of times a second
# until its recording is large, so that nearly all of that is for gctap to read.
PROGRAMS = {
    "database": ["-Xmx256m", "-cp", f"{BUILD / 'workloads'}:/usr/share/java/h2.jar", "Database", "turns"],
    "collections": ["-Xmx64m", "-Xmn2m", "-Dmb=2000000000", "-Dlive=1", "-Dexplicit=0", "-cp", BUILD / "workloads",
                    "Recorded"],
}


def write_recording(file: Path, name: str, options: argparse.Namespace) -> None:
    repository = file.with_suffix("")
    began = time.monotonic()

    def is_long_enough() -> bool:
        if name == "database":
            return time.monotonic() - began >= options.seconds
        return sum(chunk.stat().st_size for chunk in repository.glob("*/*.jfr")) >= options.megabytes * 10**6

    with open("/dev/zero", "rb") as turns, subprocess.Popen(
            [jdk(25) / "bin/java", "-XX:+UseG1GC", f"-XX:FlightRecorderOptions=repository={repository}",
             f"-XX:StartFlightRecording=filename={file},settings=profile,maxsize=0", *PROGRAMS[name]],
            stdin=turns, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as jvm:
        while not is_long_enough():
            if jvm.poll() is not None:
                sys.exit("the JVM ended before its recording was long enough")
            time.sleep(0.2)
        jvm.terminate()


def timed(command: list) -> tuple[float, float, str]:
    """Its seconds, its megabytes and its output. A child's peak memory starts at its parent's, so `time` is that."""
    began = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024, done.stdout


def measure(name: str, options: argparse.Namespace, folder: Path) -> bool:
    file = folder / f"{name}.jfr"
    if not file.exists():
        write_recording(file, name, options)
    chunks = chunks_of(file)
    rounds = in_turns(options.pairs, ours=lambda: timed([*REPLAY, file]),
                      theirs=lambda: timed([jdk(25) / "bin/jfr", "view", "gc-pauses", file]))
    (_, memory, records), (_, their_memory, view) = rounds[0]["ours"], rounds[0]["theirs"]
    [pauses] = [record["pauses"] for record in map(json.loads, records.splitlines()) if record["type"] == "summary"]
    viewed = int(re.sub(r"\D", "", re.search(r"Number of Pauses: (.*)", view)[1]))
    print(f"{name}: {file.stat().st_size / 1e6:.1f} MB in {len(chunks)} chunks, {pauses['count']} pauses")

    ratios = [each["theirs"][0] / each["ours"][0] for each in rounds]
    ours, theirs = (statistics.median(each[side][0] for each in rounds) for side in ("ours", "theirs"))
    print(f"time: gctap {ours:.3f} s, jfr {theirs:.3f} s; ratio {with_interval(statistics.median, ratios, 1)}")

    # Memory goes by the largest chunk, and a run's first chunk waits for none before it.
    largest = chunks.index(max(chunks, key=len))
    part = b"".join(chunks[max(largest - 1, 0):][:2])
    (folder / "part.jfr").write_bytes(part)
    less = timed([*REPLAY, folder / "part.jfr"])[1]
    print(f"memory: gctap {memory:.0f} MB, and {less:.0f} MB for {len(part) / 1e6:.0f} MB; jfr {their_memory:.0f} MB")

    checks = {"every pause is counted": pauses["count"] == viewed,
              f"at least {LEAST_RATIO} times as fast": statistics.median(ratios) >= LEAST_RATIO,
              "the same memory for all chunks as for two": memory < 1.2 * less}
    for claim, holds in checks.items():
        print("holds:" if holds else "FAILS:", claim)
    return all(checks.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", choices=PROGRAMS, help="only this one")
    parser.add_argument("--folder", type=Path, help="keep the recordings here, and use them again if they are there")
    parser.add_argument("--megabytes", type=int, default=60)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--pairs", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        results = [measure(name, options, folder) for name in ([options.program] if options.program else PROGRAMS)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
