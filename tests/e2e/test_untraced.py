"""Runs that gctap could trace only with some trouble, or not at all: what it says, and how it exits."""
import lzma
import os
import resource
import shlex
import signal
import sys
from pathlib import Path

import pytest

from harness import GCTAP, gctap, java, needs_no_sanitizer, run, summary, tool, trace
from planted import RECORDINGS
from runtimes import program

WAITING = "import os, sys; print('ready', os.getpid(), flush=True); sys.stdin.read()"


def budget(isolated):
    Path("gctap.yaml").write_text(f"plugins: [{{name: budget, isolate: {isolated}, options: {{max_pause: 1h}}}}]")
    return "run", "-c", "gctap.yaml"


@pytest.mark.parametrize("isolated", ["false", "true"])
def test_a_judged_run_that_traced_nothing_fails(isolated):
    command = "--", "env", "-i", program("system", "python3"), "-c"
    assert "--fail-open" in gctap(*budget(isolated), *command, "0", status=1).stderr
    gctap(*budget(isolated), *command, "exit(7)", status=7)
    gctap(*budget(isolated), "--fail-open", *command, "0")
    gctap(*budget(isolated), "--", program("system", "python3"), "-c", "0")


@pytest.mark.parametrize("isolated, flags, status", [("false", [], 1), ("true", [], 1), ("false", ["--fail-open"], 0)])
def test_a_judged_run_whose_tracing_child_is_killed_fails(start, isolated, flags, status):
    running = start(GCTAP, *budget(isolated), *flags, "--", program("system", "python3"), "-c", WAITING).ready()
    os.kill(running.tracing_child(), signal.SIGKILL)
    assert running.finish() == status


@pytest.mark.parametrize("flags, status", [([], 1), (["--fail-open"], 0), (["-s", "budget.unavailable=pass"], 0)])
def test_a_judged_run_fails_if_one_of_its_processes_ran_untraced(start, flags, status):
    python = program("system", "python3")
    running = start(GCTAP, *budget("false"), *flags, "--", "sh", "-c", '"$0" -c "$1"; "$0" -c 0', python, WAITING)
    # From here on, the tracing process can make no ring.
    resource.prlimit(running.ready().tracing_child(), resource.RLIMIT_FSIZE, (65536, 65536))
    assert running.finish() == status
    assert "runs untraced" in running.stderr()


@needs_no_sanitizer
@pytest.mark.parametrize("flags, status", [([], 1), (["--fail-open"], 0)])
def test_a_judged_run_fails_if_gctap_had_no_descriptor_to_accept_a_process_with(start, flags, status):
    python = program("system", "python3")
    running = start(GCTAP, *budget("false"), *flags, "--", "sh", "-c", '"$0" -c "$1"; "$0" -c 0', python, WAITING)
    resource.prlimit(running.ready().tracing_child(), resource.RLIMIT_NOFILE, (3, 3))
    assert running.finish() == status
    assert "a process ran untraced: gctap had no descriptor left" in running.stderr()


def test_a_recording_whose_checksum_fails_passes_no_gate():
    Path("gc.log").write_text("[0.000s][info][gc] Using Serial\n" + "".join(
        f"[{cycle + 1}.000s][info][gc] GC({cycle}) Pause Young (Allocation Failure) 60M->10M(128M) 5.000ms\n"
        for cycle in range(40)))
    gctap("replay", "-t", "summary,verbose,mmu", "--record", "whole.gctap", "gc.log")
    # A letter of the last cause changes, so that only the checksum can tell.
    before, _, after = Path("whole.gctap").read_bytes().rpartition(b"Allocation Failure")
    Path("damaged.gctap").write_bytes(before + b"Allocation Failurd" + after)
    judge = "replay", "-t", "budget", "-s", "budget.max_pause=1h"
    gctap(*judge, "whole.gctap")
    assert "cannot judge what is missing" in gctap(*judge, "damaged.gctap", status=1).stderr
    gctap("compare", "--fail-on-worse", "whole.gctap", "whole.gctap")
    done = gctap("compare", "--fail-on-worse", "whole.gctap", "damaged.gctap", status=1)
    assert "cut off or damaged" in done.stdout + done.stderr


def test_a_judged_recording_that_is_cut_off_fails():
    whole = RECORDINGS / "explicit-gc-Ills.gctap.xz"
    flags = "replay", "-t", "budget", "-s", "budget.max_pause=1h"
    gctap(*flags, whole)
    Path("cut.gctap").write_bytes(lzma.decompress(whole.read_bytes())[:20_000])
    assert "cannot judge what is missing" in gctap(*flags, "cut.gctap", status=1).stderr
    gctap(*flags, "-s", "budget.unavailable=pass", "cut.gctap")


@pytest.mark.parametrize("command", [["true"], [sys.executable, "-c", "0"]])
def test_a_budget_without_a_limit_fails(command):
    gctap("run", "-t", "budget", "-s", "budget.unavailable=pass", "--", *command, status=1)


def test_wait_all_follows_a_runtime_that_starts_after_the_command_has_ended():
    late = f"while kill -0 $0 2>/dev/null; do sleep 0.05; done; sleep 0.3; exec {program('system', 'python3')} -c 0"
    done = trace("summary", ["sh", "-c", f"nohup setsid sh -c {shlex.quote(late)} $$ >/dev/null &"], "--wait-all")
    assert (summary()["runtime"], done.stderr) == ("CPython", "")


def test_without_wait_all_it_suggests_that_and_guesses_no_cause():
    said = trace("summary", ["sh", "-c", "sleep 0.1 &"]).stderr
    assert "add --wait-all" in said and "statically" not in said and "cleared" not in said


def test_of_a_jvm_that_rejects_its_flags_it_gives_only_the_status():
    done = trace("summary", java("-XX:+NoSuchFlag", "Churn"), status=1)
    assert done.stderr.endswith("java before it exited with status 1\n")


def test_a_static_program_is_called_so():
    run(tool("gcc"), "-static", "-x", "c", "-", input="int main(void) { return 0; }")
    assert "it is linked statically" in trace("summary", ["./a.out"]).stderr


@pytest.mark.parametrize("runtime", ["CPython", "HotSpot"])
def test_a_child_in_another_network_namespace_is_traced(runtime, tmp_path_factory):
    apart = tool("unshare"), "--user", "--map-root-user", "--net"
    if run(*apart, "true", status=None).returncode != 0:
        pytest.skip("this user can make no network namespace")
    folder = tmp_path_factory.mktemp("t")
    command = java("-Dmb=10", "Churn") if runtime == "HotSpot" else [program("system", "python3"), "-c", "0"]
    trace("summary", [*apart, *command], env={**os.environ, "TMPDIR": str(folder)})
    assert summary()["runtime"] == runtime
    assert not list(folder.iterdir())
