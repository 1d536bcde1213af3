"""mmu against the two collectors that measure the same things themselves."""
import pytest

from harness import JDKS, java, needs_jdk, records, trace
from jvm_log import GENERATIONAL_SHENANDOAH, find, logging

RUNS_ALONE = True


@pytest.mark.parametrize("version", sorted({JDKS[0], JDKS[-1]}))
def test_gc_work_only_matches_zgcs_mmu(version):
    trace("mmu", java(logging("gc+mmu"), "-Dmb=600", "Churn", version=version, collector="Z", heap="128m"))
    ours = {window["window_ms"]: window["gc_only_percent"] for window in records("mmu", "mmu")[-1]["windows"]}
    theirs = [pair.rstrip("%").split("ms/") for pair in find(r"MMU: (.*)")[-1].split(", ")]
    assert len(theirs) == 6
    for window, percent in theirs:
        assert ours[int(window)] == pytest.approx(float(percent), abs=1.5)


@needs_jdk(25)
def test_gcu_and_mu_match_generational_shenandoahs():
    flags = "-XX:ShenandoahGuaranteedOldGCInterval=1500", "-XX:ShenandoahGuaranteedYoungGCInterval=700"
    command = java(logging("gc+ergo"), "-XX:+UnlockExperimentalVMOptions", *flags, "-Dseconds=12", "Tides", version=25,
                   collector=GENERATIONAL_SHENANDOAH, heap="700m")
    trace("mmu", command)
    ours = {cycle["cycle"]: cycle for cycle in records("mmu", "cycle")}
    theirs = find(r"GC\((\d+)\) At end of (.*): GCU: (-?[\d.]+)%, MU: (-?[\d.]+)% "
                  r"(?:during period of|for duration) ([\d.]+)s")
    compared = set()
    for number, kind, gcu, mu, seconds in theirs:
        cycle = ours[int(number)]
        assert cycle["kind"] == kind
        # The JVM does not divide its old-marking lines by the processors.
        share = cycle["processors"] if "OLD" in kind else 1
        if float(seconds) >= 0.1:
            compared.add(kind)
            assert cycle["gcu_percent"] == pytest.approx(float(gcu) / share, abs=1), cycle
        # The JVM reads the process's user and system time in ticks of 10 ms, too coarse for the MU of a short period.
        if float(seconds) * cycle["processors"] >= 1:
            compared.add("MU")
            assert cycle["mu_percent"] == pytest.approx(float(mu) / share, abs=2), cycle
    print("kinds seen:", sorted({row[1] for row in theirs}), "compared:", sorted(compared))
    assert {"Concurrent Young GC", "Concurrent Global GC", "MU"} <= compared
