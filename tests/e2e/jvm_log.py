"""The oracle: what a JVM says of itself in its own log."""
import re
from pathlib import Path

import pytest

from harness import JDKS, records, summary, the
from runtimes import assert_durations_match

COLLECTORS = {
    17: ["Serial", "Parallel", "G1", "Z", "Shenandoah"],
    21: ["Serial", "Parallel", "G1", "Z", "Z -XX:+ZGenerational", "Shenandoah"],
    25: ["Serial", "Parallel", "G1", "Z", "Shenandoah", "Shenandoah -XX:ShenandoahGCMode=generational"],
}
# A version that is not listed has the five collectors that every version has.
EVERY_COLLECTOR = [(version, collector) for version in JDKS for collector in COLLECTORS.get(version, COLLECTORS[17])]
GENERATIONAL_SHENANDOAH = COLLECTORS[25][-1]


def logging(tags="", file="jvm.log"):
    """The flag for a log with the pauses, the safepoints and these further tags."""
    return f"-Xlog:gc,gc+phases,safepoint{',' if tags else ''}{tags}:file={file}:uptimenanos:filecount=0"


def find(pattern, file="jvm.log"):
    return re.findall(pattern, Path(file).read_text("utf-8", "replace"), re.MULTILINE)


def pauses_ms(file="jvm.log"):
    return [float(ms) for ms in find(r"GC\(\d+\) (?:\w: )?Pause .* ([\d.]+)ms$", file)]


def safepoints_ms(file="jvm.log"):
    """Leaves out the stop in which JDK 21 and later let the probe in, since tracing begins after it."""
    return [int(ns) / 1e6 for ns in find(r'Safepoint "(?!SetNotifyJvmtiEventsMode).*Total: (\d+) ns', file)]


def within(expected, count):
    """5%, and 0.1 ms for each of the things added up."""
    return pytest.approx(expected, abs=0.05 * expected + 0.1 * count)


def assert_pauses_match(reported=None, file="jvm.log"):
    reported = reported or summary()
    logged = pauses_ms(file)
    assert logged
    assert reported["pauses"]["count"] == len(logged)
    assert reported["pauses"]["total_ms"] == within(sum(logged), len(logged))


def assert_jvmtis_pauses_match():
    """Without the private log, the probe times TimedChurn's pauses with a clock of its own, on the VM thread."""
    waited_ms = int(the(find(r"^\d+ (\d+) VM Thread$", "cpu-after.txt"))) / 1e6
    durations = [pause["duration_ms"] for pause in records("verbose", "pause")]
    assert_durations_match(durations, pauses_ms(), waited_ms, share=0.05, each_ms=0.1)
    assert summary()["pauses"]["count"] == len(durations)
    assert summary()["pauses"]["total_ms"] == pytest.approx(sum(durations), abs=0.001 * len(durations))
