"""`sizing` and `gctap tune --smallest` on real runtimes, with programs that keep a known amount alive."""
import re
import signal
from pathlib import Path

import pytest

import dotnet
from harness import GCTAP, gctap, java, jdk, other_version, parse_records, records, run, the, tool, trace, until

MB = 1 << 20
HOLDER = """public class Holder {
    static volatile Object sink;
    public static void main(String[] args) {
        byte[][] kept = new byte[40 * 1024][];
        for (int i = 0; i < kept.length; i++) kept[i] = new byte[1008];
        for (int i = 0; i < 1_000_000; i++) sink = new byte[1008];
        java.util.concurrent.locks.LockSupport.parkNanos(Long.getLong("rest", 0));
        System.gc();
        java.lang.ref.Reference.reachabilityFence(kept);
        System.out.println("kept " + kept.length);
    }
}"""
SCRIPT = """const kept = Array.from({length: 5000}, () => new Array(1022).fill(0.5));
for (let i = 0; i < 40000; i++) globalThis.sink = new Array(1022).fill(i);
console.log("kept", kept.length);"""


@pytest.fixture
def holder():
    Path("Holder.java").write_text(HOLDER)
    run(jdk() / "bin/javac", "Holder.java")
    return lambda collector, *flags: [jdk() / "bin/java", f"-XX:+Use{collector}GC", "-Xms256m", "-Xmx256m",
                                      *flags, "Holder"]


def recommended():
    return the([size for size in records("sizing", "size") if size["recommended"]])


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial"])
def test_the_live_data_is_the_programs_own_and_the_recommended_heap_holds_it(holder, collector):
    # It rests for long enough that its memory is read, however fast it works.
    trace("sizing,summary,verbose", holder(collector, "-Drest=2000000000"), "-s", "sizing.max_stopped_percent=100",
          "--record", "run.gctap")
    verdict, summary = the(records("sizing", "sizing")), the(records("summary", "summary"))
    assert 40 * MB <= verdict["least_live_bytes"] <= min(46 * MB, verdict["most_live_bytes"])
    began_ms = verdict["t_ms"] - verdict["duration_ms"]
    seconds = (max(pause["t_ms"] for pause in records("verbose", "pause")) - began_ms) / 1000
    assert verdict["allocation_bytes_per_s"] * seconds == pytest.approx((1_000_000 + 40_960) * 1024, rel=0.03)
    today = the([size for size in records("sizing", "size") if size["today"]])
    assert today["stopped_percent"] == pytest.approx(100 * summary["stopped_ms"] / summary["duration_ms"], abs=0.01)
    assert 52 * MB <= verdict.get("least_heap_bytes", verdict["heap_bytes"]) <= 112 * MB
    assert verdict["heap_bytes"] == recommended()["heap_bytes"] < min(256 * MB, recommended()["memory_limit_bytes"])
    assert run(*holder(collector, *recommended()["flags"])).stdout == "kept 40960\n"
    replayed = gctap("replay", "-t", "sizing", "-s", "sizing.max_stopped_percent=100", "--format", "json", "run.gctap")
    assert parse_records(replayed.stdout, "size") == records("sizing", "size")


def test_a_plain_log_is_enough_but_for_the_container_limit(holder):
    run(*holder("Serial", "-Drest=1500000000", "-Xlog:gc:file=gc.log"))
    text = gctap("replay", "-t", "sizing", "-s", "sizing.max_stopped_percent=100%", "gc.log").stdout
    assert re.search(r"Recommended: -Xms(128|160)m -Xmx\1m\n", text) and "There is no container limit" in text


@other_version
def test_dotnet_gets_a_limit_in_which_it_runs():
    trace("sizing", dotnet.managed("premature-promotion", settings=["GCgen0size=800000"]),
          "-s", "sizing.max_stopped_percent=100")
    limit = recommended()["environment"]["DOTNET_GCHeapHardLimit"]
    assert int(limit, 16) == recommended()["heap_bytes"] < 128 * MB
    run(*dotnet.managed("premature-promotion", settings=[f"GCHeapHardLimit={limit}"]))


def smallest(command, *flags, **options):
    done = gctap("tune", "--smallest", "--format", "json", *flags, "--", *command, **options)
    return parse_records(done.stdout, "size_trial"), the(parse_records(done.stdout, "best"))


def as_slow_at_first(command):
    """The two runs as it is take three seconds more, so that no trial is slower on a busy machine."""
    return ["sh", "-c", 'echo >> runs; [ "$(wc -l < runs)" -gt 2 ] || sleep 3; "$@"', "sh", *command]


def test_the_smallest_heap_of_a_job_that_hides_its_failure_keeps_a_margin():
    trials, best = smallest(as_slow_at_first(java("-Dmb=60", "Batch", heap="512m")), "--max-stopped", "100%")
    assert best["confirmed"] and best["runs"] == len(Path("runs").read_text()) == 2 + len(trials) <= 12
    assert all((trial["verdict"] == "failed") == (trial["heap_bytes"] <= best["failed_bytes"]) for trial in trials)
    assert 55 * MB < best["failed_bytes"] < 66 * MB and 1.2 * best["failed_bytes"] <= best["heap_bytes"] <= 84 * MB
    assert best["flags"] == [f"{flag}{best['heap_bytes'] // MB}m" for flag in ("-Xms", "-Xmx")]
    assert best["memory_limit_bytes"] > best["max_resident_bytes"] > 60 * MB


def test_the_smallest_old_space_of_node_holds_its_data():
    Path("main.js").write_text(SCRIPT)
    _, best = smallest(as_slow_at_first([tool("node"), "main.js"]), "--max-stopped", 100, "--runs", 1)
    assert 40 * MB < best["heap_bytes"] < 128 * MB
    run(tool("node"), *best["flags"], "main.js")


def test_a_goal_that_no_size_meets_is_said_so(holder):
    text = gctap("tune", "--smallest", "--max-pause", "1us", "--", *holder("Serial")).stdout
    assert text.endswith("No heap size was found that meets the goal of at most 5% stopped, and no pause over 1us.\n")


def test_a_runtime_without_a_heap_size_is_refused_after_one_run():
    done = gctap("tune", "--smallest", "--", tool("python3"), "-c", "print(file=open('runs', 'a'))", status=None)
    assert done.returncode != 0 and "CPython has no heap size to set" in done.stderr
    assert Path("runs").read_text() == "\n"


def test_ctrl_c_gives_the_best_so_far(start):
    script = 'echo >> runs; case $(wc -l < runs) in 1|2) sleep 3;; 4) touch waits; sleep 100;; esac; "$@"'
    running = start(GCTAP, "tune", "--smallest", "--max-stopped", 100, "--", "sh", "-c", script, "sh", *java("Batch"))
    until(Path("waits").exists, "the fourth run")
    running.process.send_signal(signal.SIGINT)
    assert running.finish() == 130
    text = running.process.stdout.read()
    assert "Best: -Xms" in text and "is not confirmed" in text and "interrupted" in text
