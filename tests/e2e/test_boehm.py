"""Programs that use libgc, against Guile's (gc-stats) and libgc's own log."""
import os
import re
import shutil
import statistics
from pathlib import Path

import pytest

from harness import records, run, summary, the, tool, trace
from runtimes import (BOEHM, WORKLOADS, assert_durations_match, await_gc_threads, between_markers, campaign, cpu_ms,
                      program, reasons, text_reports)

LOGGED = {"GC_PRINT_STATS": "1", "GC_LOG_FILE": "gc.log"}


def guile(rounds, *flags):
    return [tool("guile"), "--no-auto-compile", *flags, WORKLOADS / "churn.scm", rounds]


def test_guiles_counts_and_times_match_its_own():
    # Guile's callback runs inside a pause, but before libgc starts its timer. It reads a CPU clock, and on a busy
    # machine that system call often costs the thread its processor.
    Path("no-callback.scm").write_text("""(use-modules (system foreign))
        ((pointer->procedure void (dynamic-func "GC_set_start_callback" (dynamic-link)) '(*)) %null-pointer)""")
    done = trace("summary,verbose", guile(600_000, "-l", "no-callback.scm"), env={**os.environ, **LOGGED})
    before, after, heap_size, waited_ns = map(int, done.stdout.split())
    pauses = records("verbose", "pause")
    marked = between_markers(pauses, "GC_gcollect")
    assert [pause["cycle"] for pause in marked] == list(range(before + 1, after)) and len(marked) > 5
    assert the(pauses[-1]["spaces"])["total_bytes"] == heap_size
    log = re.findall(r"Complete collection took (\d+) ms (\d+) ns", Path("gc.log").read_text())
    assert summary()["pauses"]["count"] == len(log) and summary()["unobserved_cycles"] == 0
    durations = [pause["duration_ms"] for pause in pauses]
    assert_durations_match(durations, [int(ms) + int(ns) / 1e6 for ms, ns in log], waited_ns / 1e6)
    assert summary()["pauses"]["total_ms"] == pytest.approx(sum(durations), abs=0.001 * len(durations))


def test_each_tracer_prints_figures_or_its_reason():
    texts = text_reports(guile(50_000))
    assert "only in incremental mode" in texts["cardcleaning"]
    assert "GCEND pointer-free regionCount" in texts["allocctx"]
    assert "<loa " in texts["verbose"]


def test_its_markers_count_as_gc_threads(start):
    await_gc_threads(start, 2, ["env", "GC_MARKERS=3", tool("guile"), "-c", "(while #t (gc) (usleep 50000))"])


def test_gc_time_holds_the_markers_and_the_collecting_thread():
    Path("busy.scm").write_text("""
        (define kept (make-vector 2000 #f))
        (do ((index 0 (+ index 1))) ((= index 2000)) (vector-set! kept index (make-list 1000 index)))
        (gc)
        (define began (get-internal-run-time))
        (do ((count 0 (+ count 1))) ((= count 20)) (gc))
        (display (/ (- (get-internal-run-time) began) 1e6))""")
    done = trace("mmu", [tool("guile"), "--no-auto-compile", "busy.scm"], env={**os.environ, "GC_MARKERS": "3"})
    assert cpu_ms("gcu_percent", records("mmu", "cycle")[-20:]) == pytest.approx(float(done.stdout), rel=0.1)


def test_the_last_thread_to_stop_is_named():
    trace("verbose", [BOEHM, "laggard"])
    pause = records("verbose", "pause")[-1]
    assert (pause["last_thread"], pause["threads"]) == ("laggard", 3)
    assert 300 <= pause["time_to_stop_ms"] <= pause["duration_ms"]


def test_large_objects_and_their_kind_are_counted():
    trace("verbose,allocctx,numa", [BOEHM, "large"])
    blocks = 100 * -(-100_000 // 4096)
    spaces = {space["name"]: space for space in records("verbose", "pause")[-1]["spaces"]}
    assert spaces["large objects"]["after_bytes"] == blocks * 4096
    context = the([each for each in records("allocctx", "context") if each["at"] == "exit"])
    assert (context["name"], context["states"]) == ("pointer-free", {"small": 0, "large": blocks})
    in_use = sum(node["committed"] - node["free"] for node in records("numa", "node")
                 if (node["cycle"], node["at"]) == (2, "end"))
    assert in_use * 65536 == pytest.approx(blocks * 4096, rel=0.1)


@pytest.mark.parametrize("limit", [{}, {"GC_PAUSE_TIME_TARGET": "5"}])
def test_dirty_pages_match_the_log_in_incremental_mode(limit):
    env = {**os.environ, "GC_ENABLE_INCREMENTAL": "1", **limit}
    done = trace("summary,cardcleaning,mmu", [BOEHM, "churn", 300_000], env={**env, **LOGGED})
    log = Path("gc.log").read_text()
    pages = sum(map(int, re.findall(r"Marked from (\d+) dirty pages", log[:log.rindex("World-stopped marking")])))
    assert sum(record["cards"] for record in records("cardcleaning", "cards")) == pages > 0
    assert len(records("mmu", "cycle")) == int(done.stdout)
    assert summary()["pauses"]["count"] == log.count("--> Marking for collection")


def test_the_log_that_gctap_reads_is_not_printed():
    done = trace("cardcleaning", [BOEHM, "churn", 100_000], env={**os.environ, "GC_ENABLE_INCREMENTAL": "1"})
    assert records("cardcleaning", "cards") and "card_cleaning" not in reasons("cardcleaning")
    assert all(line.startswith("gctap: ") for line in done.stderr.splitlines())


def test_a_collection_that_is_called_off_is_not_a_cycle():
    done = trace("mmu,verbose", [BOEHM, "abandon"], env={**os.environ, "GC_MARKERS": "1"})
    assert len(records("mmu", "cycle")) == int(done.stdout)
    assert [pause["cause"] for pause in records("verbose", "pause")[-2:]] == ["GC_try_to_collect", "GC_gcollect"]


def test_the_programs_own_listener_and_dumps_work():
    def without_addresses(done):
        return re.sub(r"0x[0-9a-f]{8,}", "", done.stdout)

    assert without_addresses(trace("summary,numa", [BOEHM, "listen"])) == without_addresses(run(BOEHM, "listen"))
    assert summary()["pauses"]["count"] == 3


def test_a_libgc_that_is_loaded_later_is_found():
    load = "import ctypes; gc = ctypes.CDLL('libgc.so.1'); gc.GC_malloc(8); gc.GC_gcollect(); print(gc.GC_get_gc_no())"
    command = [program("system", "python3"), "-c", load]
    assert trace("summary", command, "--only", "boehm").stdout == "2\n"
    assert (summary()["runtime"], summary()["pauses"]["count"]) == ("Boehm", 2)
    # A process has one runtime: the first to start.
    shutil.rmtree("out")
    assert trace("summary", command).stdout == "2\n"
    assert summary()["runtime"] == "CPython"


def test_forking_closing_and_exec_give_one_output_for_each_process():
    campaign([BOEHM, "fork"])


@pytest.mark.parametrize("tracers", ["summary", "sites"])
def test_an_explicit_collection_frees_what_it_would_untraced(tracers):
    script = "(define g (make-guardian)) (do ((i 0 (+ i 1))) ((= i 20)) (g (make-vector 1000 0)) (gc) " \
             "(display (let count ((n 0)) (if (g) (count (+ n 1)) n))))"
    Path("guard.scm").write_text(script)
    command = [tool("guile"), "--no-auto-compile", "guard.scm"]
    # In one bare run of a hundred, a word that looks like a pointer keeps a vector for one more collection.
    traced, bare = zip(*((trace(tracers, command).stdout, run(*command).stdout) for _ in range(5)))
    assert statistics.mode(traced) == statistics.mode(bare)
